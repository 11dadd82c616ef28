"""Storing a page of a sheet's rows, by the rules that docs/sheets.md gives."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from app.core.errors import Conflict
from app.core.typed import quote
from app.db.audit_log import note_actions
from app.db.connection import transaction
from app.ledger.billing.drafts import Change, ChargeDraft, Registered, SameReference, SheetRow
from app.ledger.billing.identity import Identities, WholeSheet
from app.ledger.billing.instalments import charge_name, has_its_day, is_the_same, place_rows
from app.ledger.billing.page_rows import PageRow
from app.ledger.billing.registration import Registration, as_boleto
from app.ledger.billing.row_statuses import CANCELLED, RowStatuses, check_statuses
from app.ledger.billing.rows import BillingRows, ChargeRow
from app.ledger.matching import drafted
from app.ledger.matching.boletos import Boleto, differ, lock_matching, numbers_differ


def register_rows(
    rows: Sequence[SheetRow], sheet: WholeSheet, choice: SameReference | None, *, by: str, dry_run: bool
) -> list[Registered]:
    """One transaction, and one outcome for each row. The page has all the rows of each of its references."""
    page_rows = list(map(PageRow, rows))
    with transaction():
        if not dry_run:
            lock_matching()
        references = list({name for row in rows for name in (row.reference, charge_name(row))})
        stored = BillingRows(references, [row.customer for row in rows], [row.boleto for row in rows])
        page = _Page(stored, sheet, choice)
        for same_reference in _grouped(page_rows, lambda row: row.said.reference):
            page.take(same_reference)
        if not dry_run:
            stored.write()
            page.statuses.record_payments(by)
            note_actions(by, "sheet.change", page.logged(page_rows))
    return [row.outcome() for row in page_rows]


class _Plan(NamedTuple):
    """How a row that has passed every check is to be stored."""

    row: PageRow
    draft: ChargeDraft
    boleto: Boleto
    stored: Boleto | None
    giving_up: Boleto | None
    """The one that has its nosso número, until its own row corrects that."""


class _Page:
    def __init__(self, stored: BillingRows, sheet: WholeSheet, choice: SameReference | None) -> None:
        self.statuses = RowStatuses(stored)
        self._stored, self._sheet, self._choice = stored, sheet, choice
        self._registration, self._identities = Registration(stored), Identities(stored, sheet)
        self._given_up: dict[Boleto, str | None] = {}
        """The numbers that were taken from boletos whose own rows have yet to come."""
        self._families: defaultdict[str | None, list[ChargeRow]] = defaultdict(list)
        for charge in stored.charges.values():
            for reference in {charge.reference, charge.instalment_of}:
                self._families[reference].append(charge)

    def take(self, same_reference: list[PageRow]) -> None:
        """The rows of one instalment, or of a reference that has none, are stored or refused together."""
        family = self._families.get(same_reference[0].said.reference, [])
        for rows in _grouped(same_reference, lambda row: row.said.instalment):
            named = self._stored.charges.get(charge_name(rows[0].said))
            if plans := self._check(rows, family if named is None or named in family else [*family, named]):
                for plan in plans:
                    self._store(plan)
                for of_charge in _grouped([plan.row for plan in plans], lambda row: row.reference):
                    self._finish_charge(of_charge, family)

    def logged(self, rows: Sequence[PageRow]) -> list[tuple[str, dict[str, object]]]:
        changed: list[tuple[int | None, list[Change]]] = [
            (self._stored.charges[row.reference].id, changes)
            for row in rows
            if row.changes and (changes := [change for change in row.changes if change != CANCELLED])
        ]
        changed += [(b.charge_id, [Change("boleto", "nosso_numero", old, None)]) for b, old in self._given_up.items()]
        return [(f"charge:{id_}", {"changes": [each._asdict() for each in changes]}) for id_, changes in changed]

    def _check(self, rows: list[PageRow], family: list[ChargeRow]) -> list[_Plan]:
        """Nothing if they are refused: without one of them, a reissue could pass for the charge itself."""
        plans: list[_Plan] = []
        culprits = rows
        try:
            if (customer := self._identities.customer_of(rows[0].said, family)) is not rows[0].said.customer:
                for row in rows:
                    row.said = row.said._replace(customer=customer)
            rows[0].warnings += self._identities.doubts_about(customer)
            place_rows(self._stored, family, rows, self._choice)
            for of_charge in _grouped(rows, lambda row: row.reference):
                culprits = of_charge
                check_statuses(of_charge)
                valor = self._valor(of_charge)
                for row in of_charge:
                    culprits = [row]
                    plans += self._plan(row, valor, plans)
        except Conflict as refusal:
            for row in rows:
                if row in culprits:
                    row.refuse(str(refusal), refusal.field)
                else:
                    row.refuse(f"Outra linha da referência {quote(charge_name(row.said))} precisa ser corrigida.")
            return []
        return plans

    def _valor(self, rows: list[PageRow]) -> Decimal:
        """A charge's is that of the row of its first boleto. A reissue, which may have juros in it, leaves it."""
        for row in rows:
            self._keep_the_banks_word(row)
        charge = self._stored.charges.get(rows[0].reference)
        live = [row for row in rows if row.said.status != "cancelled"]
        if 0 < len(live) < len(rows) and not (charge and charge.is_fixed):  # It takes a cancelled one's place.
            return live[0].said.boleto.valor
        rows = live or rows
        if charge is None or not (boletos := self._stored.boletos_of(charge)):
            return rows[0].said.boleto.valor
        first = min(boletos, key=lambda boleto: boleto.id)
        its_own = [row for row in rows if row.boleto is first and is_the_same(row.said.boleto, first)]
        its_rows = its_own or [row for row in rows if has_its_day(self._stored, row.said.boleto, first)]
        return its_rows[0].said.boleto.valor if its_rows else charge.valor

    def _keep_the_banks_word(self, row: PageRow) -> None:
        """A sheet that still has what the bank has since changed does not change it back."""
        if (boleto := row.boleto) is None:
            return
        for name in ("valor", "data_vencimento"):
            ours, stated = getattr(boleto, name), getattr(row.said.boleto, name)
            if ours != stated and self._stored.bank_changed(boleto, name, stated):
                row.said = row.said._replace(boleto=replace(row.said.boleto, **{name: ours}))
                if boleto.status == "pendente":
                    row.warnings.append(
                        "O banco alterou o valor ou o vencimento deste boleto: vale o que ele informou."
                    )

    def _plan(self, row: PageRow, valor: Decimal, others: list[_Plan]) -> list[_Plan]:
        """Its one plan, or none if it is to be left alone. Raises Conflict."""
        said, charge = row.said, self._stored.charges.get(row.reference)
        is_cancelled = charge is not None and charge.status == "cancelled"
        if is_cancelled and said.status == "cancelled":
            return []
        draft = ChargeDraft(reference=row.reference, valor=valor, customer=said.customer, description=said.description)
        self._registration.check(draft)

        boleto = as_boleto(said.boleto, row.reference)
        if said.status == "paid":  # So its number is free for another.
            boleto.status = "recebido"
        likely = row.boleto if row.boleto and is_the_same(said.boleto, row.boleto) else None
        holder = drafted.number_holder(self._stored.boletos, boleto)
        giving_up = holder if holder and holder is not likely and self._gives_up(holder) else None
        stored = drafted.match(self._stored.boletos, boleto, [], self._registration.named, likely, giving_up)
        if stored and any(plan.stored is stored for plan in others):
            raise Conflict(f"O mesmo boleto da cobrança {quote(row.reference)} está em duas linhas.")
        if is_cancelled and stored is None:
            raise Conflict(
                f"A cobrança {quote(row.reference)} foi cancelada ou substituída, e este boleto é novo. "
                "Reabra-a, ou dê-lhe outra referência."
            )
        return [_Plan(row, draft, boleto, stored, giving_up)]

    def _gives_up(self, holder: Boleto) -> bool:
        """Whether this sheet, on whichever page, gives that boleto another number."""
        if holder in self._registration.named or not (owner := self._stored.owner_of(holder)):
            return False
        drafts = [
            row.boleto
            for row in self._sheet.rows_of(owner.reference)
            if row.customer.reference in (owner.customer, owner.document)
            and not differ(row.customer.document, owner.document)
            and row.boleto.data_vencimento == holder.data_vencimento
        ]
        repeats_it = any(not numbers_differ(draft.nosso_numero, holder.nosso_numero) for draft in drafts)
        return not repeats_it and any(is_the_same(draft, holder) for draft in drafts)

    def _store(self, plan: _Plan) -> None:
        row, draft, boleto, stored, giving_up = plan
        if giving_up and giving_up not in self._registration.named:
            self._given_up[giving_up] = giving_up.nosso_numero
            self._stored.change_boleto(giving_up, nosso_numero=None)
        if stored and stored.status != "pendente" and stored.charge_reference != row.reference:
            row.warnings.append(f"O pagamento deste boleto está em {quote(str(stored.charge_reference))}: mova-o.")
        row.result, row.changes = self._registration.store(draft, [(boleto, stored)])
        row.boleto = stored or boleto
        if row.boleto in self._given_up:
            old = self._given_up.pop(row.boleto)
            row.changes = [each._replace(old=old) if each.field == "nosso_numero" else each for each in row.changes]

    def _finish_charge(self, rows: list[PageRow], family: list[ChargeRow]) -> None:
        charge, said = self._stored.charges[rows[0].reference], rows[0].said
        if said.instalment is not None and charge.instalment is None:
            self._stored.change(charge, instalment_of=said.reference, instalment=said.instalment)
        elif charge.reference != said.reference and charge.instalment_of is None:
            self._stored.change(charge, instalment_of=said.reference)
        self.statuses.follow(charge, rows)

        # Neither of these is refused, as an earlier sheet or a person may have meant it so.
        for row in rows[1:] if self._choice is None else ():
            if row.said.boleto.data_vencimento != said.boleto.data_vencimento:
                row.warnings.append(
                    f"Vale como segunda via de {quote(charge.reference)}, como já constava. "
                    "Se é outra parcela, importe de novo dizendo que são parcelas."
                )
        for whole in family if said.instalment and charge in self._stored.new else ():
            if (whole.reference, whole.instalment, whole.status) == (said.reference, None, "pending"):
                rows[0].warnings.append(
                    f"{quote(whole.reference)}, sem parcela, segue em aberto. Se é a mesma dívida, cancele-a."
                )


def _grouped(rows: list[PageRow], key: Callable[[PageRow], Hashable]) -> Iterable[list[PageRow]]:
    if len(rows) == 1:
        return [rows]
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups.values()

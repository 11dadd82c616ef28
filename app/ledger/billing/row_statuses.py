"""Rows that a sheet says are paid or cancelled. A payment is history: nothing is sent, and its bank's replaces it."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from app.core.clock import today
from app.core.errors import Conflict
from app.core.ids import new_id
from app.core.money import ZERO, brl
from app.core.typed import quote
from app.db.statement import Statement
from app.ledger.billing.drafts import Change, RowStatus, SheetRow
from app.ledger.billing.page_rows import PageRow
from app.ledger.billing.rows import BillingRows, ChargeRow
from app.ledger.matching.boletos import Boleto
from app.ledger.matching.reported import DAYS_APART
from app.ledger.recording import evidence
from app.ledger.recording.payments import HELD, Payment
from app.ledger.recording.save import save
from app.ledger.recording.working_set import WorkingSet

LARGE_DIFFERENCE = Decimal("0.2")

CANCELLED = Change("charge", "status", "pending", "cancelled")
"""Among a row's changes, this one is left to the importer: cancelling a stored charge is a correction."""


_TAKEN_BACK = Statement(
    "statuses_taken_back",
    """
    select id, 'paid' from unnest(:ids::bigint[]) c (id) where (
        select true from allocations where charge_id = c.id
          and (select paid_by is not null and hold = 'voided' from payments where id = payment_id) limit 1)
    union all select id, 'cancelled' from unnest(:ids::bigint[]) c (id)
    where (select true from audit_log where subject = 'charge:' || c.id and action = 'charge.reopen' limit 1)
    """,
)


def check_statuses(rows: Sequence[PageRow]) -> None:
    """Of one charge's. Paying any of its boletos pays it, which cannot be meant of one that is for less."""
    paid = [row.said.boleto.valor for row in rows if row.said.status == "paid"]
    if paid and any(row.said.status == "open" and row.said.boleto.valor > max(paid) for row in rows):
        raise Conflict(
            f"{quote(rows[0].reference)} tem uma linha paga, e outra em aberto de valor maior. "
            "Se são dívidas diferentes, dê a cada uma a sua parcela ou a sua referência."
        )


class RowStatuses:
    def __init__(self, stored: BillingRows) -> None:
        self._stored = stored
        self._paid: list[tuple[SheetRow, ChargeRow, Boleto]] = []
        self._taken_back: set[tuple[object, ...]] | None = None

    def follow(self, charge: ChargeRow, rows: Sequence[PageRow]) -> None:
        """Once the charge's rows are stored. A sheet never overrules what Liquida itself has seen or done."""
        paid = next((row for row in rows if row.said.status == "paid"), None)
        is_cancelled = all(row.said.status == "cancelled" for row in rows)
        if charge.status == "cancelled":
            rows[0].warnings.append("Esta cobrança foi cancelada ou substituída no Liquida, e continua assim.")
        elif (paid or is_cancelled) and self._was_taken_back(charge, "paid" if paid else "cancelled"):
            rows[0].warnings.append("Alguém já desfez esta situação no Liquida, e a cobrança continua em aberto.")
        elif paid:
            self._pay(charge, paid)
        elif is_cancelled:
            self._cancel(charge, rows)
        elif charge.paid_by_sheet and any(row.said.status == "open" for row in rows):
            rows[0].warnings.append("Outra planilha deu esta cobrança como paga. Se não foi, anule o pagamento dela.")

    def record_payments(self, by: str) -> None:
        """Once their charges are written, where a payment that was held may just have found one."""
        if not self._paid:
            return
        rows = WorkingSet(len(self._paid))
        rows.load_boletos(charge_ids=[charge.id for _, charge, _ in self._paid])
        rows.load_payments()
        kept: defaultdict[str, dict[evidence.Fingerprint, tuple[int | None, object]]] = defaultdict(dict)
        for row, charge, boleto in self._paid:
            if rows.on_charge(charge.id) or any(other.is_money for other in rows.of_boleto(boleto)):
                continue
            rows.add_payment(payment := _payment(row, charge, boleto))
            payment.move(HELD, charge.id)
            said = {"by": by, "note": "Paga, segundo a planilha.", "day": row.data_pagamento, "valor": row.valor_pago}
            kept[payment.source][evidence.Fingerprint(str(payment.manual_key), "typed")] = payment.id, said
        save(rows, at_once=False)
        for source, reports in kept.items():
            evidence.keep(source, "manual", by, reports)

    def _was_taken_back(self, charge: ChargeRow, status: RowStatus) -> bool:
        """A person voided the payment that a sheet had stated, or reopened the charge."""
        if charge in self._stored.new or charge.is_fixed:
            return False
        if self._taken_back is None:
            self._taken_back = set(_TAKEN_BACK.rows(ids=[each.id for each in self._stored.charges.values()]))
        return (charge.id, status) in self._taken_back

    def _pay(self, charge: ChargeRow, row: PageRow) -> None:
        assert row.boleto
        if charge.is_fixed:
            if charge.status == "pending" and not charge.paid_by_sheet:
                row.warnings.append("Esta cobrança já tem um pagamento, que ainda não a quitou. Nada mais foi lançado.")
            elif charge.paid_by_sheet and row.said.valor_pago not in (None, charge.paid_by_sheet):
                row.warnings.append(
                    f"Outra planilha deu esta cobrança como paga com {brl(charge.paid_by_sheet)}, e assim continua. "
                    "Para corrigir, anule esse pagamento e registre o certo."
                )
        elif row.boleto.status == "pendente" or row.boleto in self._stored.new:
            self._stored.change_boleto(row.boleto, status="recebido")
            self._paid.append((row.said, charge, row.boleto))
            if row.said.data_pagamento is None:
                row.warnings.append("Paga, mas sem data de pagamento: no relatório conta no vencimento, ou hoje.")
            if abs((valor := row.said.valor_pago or charge.valor) - charge.valor) > charge.valor * LARGE_DIFFERENCE:
                row.warnings.append(
                    f"Paga com {brl(valor)}, longe do seu valor de {brl(charge.valor)}. "
                    "A diferença conta como juros ou desconto: confira."
                )
            if charge not in self._stored.new:
                row.note(Change("charge", "status", "pending", "paid"))
        else:
            row.warnings.append("O pagamento deste boleto está retido, ou em outra cobrança. Nada mais foi lançado.")

    def _cancel(self, charge: ChargeRow, rows: Sequence[PageRow]) -> None:
        boletos = self._stored.boletos_of(charge)
        if charge.is_fixed or not {row.boleto for row in rows}.issuperset(boletos):
            rows[0].warnings.append("Não foi cancelada: tem um pagamento, ou outro boleto que a planilha não traz.")
            return
        if charge not in self._stored.new:
            rows[0].note(CANCELLED)
        charge.status = "cancelled"
        for boleto in boletos:
            boleto.charge_cancelled = True


def _payment(row: SheetRow, charge: ChargeRow, boleto: Boleto) -> Payment:
    """The sheet says that it settled the charge, so what it brought over or under that is juros or desconto."""
    valor = row.valor_pago or row.boleto.valor
    return Payment(
        source=boleto.source,
        boleto_id=boleto.id,
        manual_key=new_id(),
        method="boleto",
        valor_pago=valor,
        juros=max(valor - charge.valor, ZERO),
        desconto=max(charge.valor - valor, ZERO),
        data_pagamento=row.data_pagamento or min(row.boleto.data_vencimento, today()),
        paid_by=row.data_pagamento + DAYS_APART if row.data_pagamento else today(),
        history=True,
    )

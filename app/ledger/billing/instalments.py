"""Which charge each row of one reference is of: one that is stored, or a new instalment."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import count

from app.core.errors import Conflict
from app.core.typed import quote
from app.ledger.billing.drafts import BoletoDraft, SameReference, SheetRow
from app.ledger.billing.page_rows import PageRow
from app.ledger.billing.rows import BillingRows, ChargeRow
from app.ledger.matching.boletos import Boleto, differ, numbers_differ
from app.ledger.matching.reported import DAYS_APART


def charge_name(row: SheetRow) -> str:
    return row.reference if row.instalment is None else f"{row.reference}/{row.instalment}"


def place_rows(
    stored: BillingRows, family: Sequence[ChargeRow], rows: Sequence[PageRow], choice: SameReference | None
) -> None:
    """Give each its `reference`, and its `boleto` if that is stored. Raises Conflict where a person has to choose.

    The rows have one reference, and one instalment number or none. `family` are the charges of that reference.
    """
    name, number = charge_name(rows[0].said), rows[0].said.instalment
    if not family and len(rows) == 1:
        rows[0].reference = name
        return
    if len(family) == len(rows) == 1 and _is_as_stored(rows[0], name, stored.boletos_of(family[0])):
        return
    own = [charge for charge in family if number in (None, charge.instalment) or charge.reference == name]
    boletos = [boleto for charge in own for boleto in stored.boletos_of(charge)]
    _find_boletos(stored, boletos if own else list(_unnumbered(stored, family)), rows)

    names = _charges_by_day(stored, rows, None if own else name, split=choice == "instalments")
    new_days = sorted({row.said.boleto.data_vencimento for row in rows} - names.keys())
    has_days = names or any(boleto.data_vencimento for boleto in boletos)
    if not has_days and (len(new_days) == 1 or (own and choice)):
        names[new_days.pop(0)] = own[0].reference if own else name
    if choice == "instalments":
        names |= {day: _dated_name(stored, name, day) for day in new_days}
    elif new_days:
        names |= dict.fromkeys(new_days, _reissued(name, own, set(names.values()), choice))
    for row in rows:
        row.reference = names[row.said.boleto.data_vencimento]


def _is_as_stored(row: PageRow, name: str, boletos: list[Boleto]) -> bool:
    """Most rows of a sheet that comes again are their charge's only boleto, with its due date. Places one that is."""
    if [(boleto.charge_reference, boleto.data_vencimento) for boleto in boletos] != [
        (name, row.said.boleto.data_vencimento)
    ]:
        return False
    row.reference, row.boleto = name, boletos[0]
    return True


def is_the_same(draft: BoletoDraft, boleto: Boleto) -> bool:
    """Of one that has the row's keys or its due date. Another number on an unpaid boleto corrects it."""
    if _has_its_id(draft, boleto) or _has_its_number(draft, boleto):
        return True
    if draft.source != boleto.source or differ(draft.external_id, boleto.external_id):
        return False
    return boleto.status == "pendente" or not numbers_differ(draft.nosso_numero, boleto.nosso_numero)


def has_its_day(stored: BillingRows, draft: BoletoDraft, boleto: Boleto) -> bool:
    """Or had, until its bank changed it, or moved it off a weekend on reporting it paid. One with none may be any."""
    day, theirs = draft.data_vencimento, boleto.data_vencimento or draft.data_vencimento
    moved_at_most = timedelta() if boleto.status == "pendente" else DAYS_APART
    return day <= theirs <= day + moved_at_most or stored.bank_changed(boleto, "data_vencimento", day)


def _has_its_id(draft: BoletoDraft, boleto: Boleto) -> bool:
    return draft.source == boleto.source and draft.external_id is not None and draft.external_id == boleto.external_id


def _has_its_number(draft: BoletoDraft, boleto: Boleto) -> bool:
    """Banks reuse the number of a paid boleto, so a later due date under it is not that boleto's."""
    if draft.source != boleto.source or not (draft.nosso_numero and boleto.nosso_numero):
        return False
    is_later = draft.data_vencimento > (boleto.data_vencimento or draft.data_vencimento) + DAYS_APART
    is_reused = boleto.status != "pendente" and (is_later or differ(draft.external_id, boleto.external_id))
    return not (is_reused or numbers_differ(draft.nosso_numero, boleto.nosso_numero))


def _find_boletos(stored: BillingRows, boletos: list[Boleto], rows: Sequence[PageRow]) -> None:
    """Each is one row's, by the surest sign that is left."""
    free = dict.fromkeys(boletos)
    signs: list[Callable[[BoletoDraft, Boleto], bool]] = [_has_its_id, _has_its_number, partial(has_its_day, stored)]
    for sign in signs:
        pairs = [(row, b) for row in rows if not row.boleto for b in free if sign(row.said.boleto, b)]
        for row, boleto in sorted(pairs, key=_unlikeness) if pairs[1:] else pairs:
            if not row.boleto and boleto in free:
                row.boleto = boleto
                del free[boleto]


def _unlikeness(pair: tuple[PageRow, Boleto]) -> tuple[bool, ...]:
    draft, boleto = pair[0].said.boleto, pair[1]
    return (
        not is_the_same(draft, boleto),
        draft.data_vencimento != boleto.data_vencimento,
        bool(draft.external_id or draft.nosso_numero) != bool(boleto.external_id or boleto.nosso_numero),
        draft.valor != boleto.valor,
    )


def _unnumbered(stored: BillingRows, family: Sequence[ChargeRow]) -> Iterator[Boleto]:
    """The boletos that a sheet with no instalment column loaded, and that no numbered row has claimed since."""
    for charge in family:
        if charge.instalment is None:
            yield from stored.boletos_of(charge)
        elif charge.reference == charge.instalment_of:
            yield from (boleto for boleto in stored.boletos_of(charge) if _is_further(stored, boleto))


def _is_further(stored: BillingRows, boleto: Boleto) -> bool:
    """It has another due date than the boleto of its charge that was paid first or, with none paid, loaded first."""
    main = min(stored.boletos.of_charge(boleto.charge_id), key=lambda each: (each.paid_on or date.max, each.id))
    return boleto.data_vencimento != main.data_vencimento


def _charges_by_day(
    stored: BillingRows, rows: Sequence[PageRow], numbered: str | None, *, split: bool
) -> dict[date, str]:
    """The charge for each due date that a stored boleto answers to.

    Boletos that were loaded as alternatives may prove to be instalments: the further ones then leave their charge.
    `numbered` is the name of an instalment that has no charge yet.
    """
    found = [(row.said, row.boleto) for row in rows if row.boleto]
    days_of_charge = defaultdict(set)
    for row, boleto in found:
        days_of_charge[boleto.charge_id].add(row.boleto.data_vencimento)
    names: dict[date, str] = {}
    for row, boleto in found:
        day, name = row.boleto.data_vencimento, str(boleto.charge_reference)
        may_leave = numbered or (split and len(days_of_charge[boleto.charge_id]) > 1)
        if may_leave and _is_further(stored, boleto):
            name = numbered or _dated_name(stored, charge_name(row), day)
        names.setdefault(day, name)
    return names


def _reissued(name: str, own: Sequence[ChargeRow], named: set[str], choice: SameReference | None) -> str:
    if choice is None:
        raise Conflict(
            f"A referência {quote(name)} tem mais de um vencimento, nesta planilha ou em uma anterior. "
            "Diga se são parcelas ou meses, cada um uma dívida (--same-reference instalments), "
            "ou segundas vias de uma só dívida (--same-reference reissues).",
            field="same_reference",
        )
    still_open = [charge for charge in own if charge.status == "pending"] or own
    first, *others = {charge.reference for charge in still_open} or named or {name}
    if others:
        raise Conflict(f"{quote(name)} tem várias parcelas: escreva a referência daquela de que esta é a segunda via.")
    return first


def _dated_name(stored: BillingRows, name: str, day: date) -> str:
    """An instalment keeps its name when its due date changes, so another may come to want the same one."""
    names = (f"{name}/{day}" + (f"-{turn}" if turn > 1 else "") for turn in count(1))
    return next(free for free in names if free not in stored.charges)

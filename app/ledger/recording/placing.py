"""Gives a held payment to its boleto's charge where that is certain, and tries again when it may have become so."""

from dataclasses import replace
from datetime import date

from app.core.clock import today
from app.core.statuses import Hold
from app.ledger.matching import reported
from app.ledger.matching.boletos import Boleto, Keys
from app.ledger.matching.reported import Match
from app.ledger.recording import merging, pairing, questions, refunds
from app.ledger.recording.payments import HELD, Payment
from app.ledger.recording.working_set import WorkingSet
from app.sources.reports import Reversed, keys_of


def place(
    rows: WorkingSet, payment: Payment, found: Match | None = None, stated: Keys | None = None, *, quietly: bool = False
) -> None:
    """`found` is the match of the `stated` keys. `quietly`, one that has no charge is held with no review."""
    boleto = rows.boleto_of(payment)
    if found and found.conflict:
        questions.hold(rows, payment, "conflict", found.candidate_id, stated)
    elif boleto.charge_id and not payment.charge_ids and (same := pairing.same_payment(rows, payment, boleto)):
        merging.merge(rows, payment, same)
    elif why := _why_it_waits(rows, payment, boleto):
        if not (quietly and why == "unmatched"):
            questions.hold(rows, payment, why)
    else:
        payment.move(HELD, boleto.charge_id)
        rows.index(payment)
        boleto.paid_on = max(payment.data_pagamento, boleto.paid_on or date.min)


def retry_waiting(rows: WorkingSet) -> None:
    """What was recorded may have given an orphan its charge, a reversal its payment, or a near miss its answer."""
    for orphan in [boleto for boleto in rows.boletos.by_id.values() if boleto.charge_id is None]:
        _rematch(rows, orphan)
    for (source, key), reversal in list(rows.reversals.items()):
        if payment := _reversed_payment(rows, source, reversal):
            payment.api_key = key
            rows.index(payment)
            del rows.reversals[source, key]
            day = reversal.day or (today() if payment in rows.payments_as_read else None)
            refunds.raise_total(rows, payment, payment.valor_pago, day)
    retry_near_misses(rows)


def retry_near_misses(rows: WorkingSet) -> None:
    """A doubt goes only when a stored payment gains or loses a channel, or its money moves."""
    if any(_standing(payment) != _standing(before) for payment, before in rows.payments_as_read.items()):
        rows.load_every_channels()
        for payment in [payment for payment in rows.payments.values() if payment.hold == "near_miss"]:
            place(rows, payment)


def match(rows: WorkingSet, payment: Payment, keys: Keys) -> Match:
    principal = payment.valor_pago - payment.juros + payment.desconto
    return reported.match(rows.boletos, payment.source, keys, payment.data_pagamento, principal)


def learn_keys(rows: WorkingSet, boleto: Boleto, keys: Keys, *, overwrite: bool = False) -> None:
    """Keep the keys that it lacked, so that another channel finds it by them."""
    ours, stated = keys_of(boleto), keys_of(keys)
    first, second = (stated, ours) if overwrite else (ours, stated)
    values = {name: first[name] or second[name] for name in first}
    if overwrite:
        values["reference"] = keys.reference
    elif boleto.data_vencimento and keys.data_vencimento:
        brought_forward = not boleto.paid_on and boleto.data_vencimento - keys.data_vencimento > reported.DAYS_APART
        values["data_vencimento"] = (min if brought_forward else max)(boleto.data_vencimento, keys.data_vencimento)
    rows.boletos.change(boleto, **values)


def _standing(payment: Payment) -> tuple[object, ...]:
    return payment.api_key, payment.file_key, payment.hold, payment.valor_pago, payment.data_pagamento, payment.kept()


def _why_it_waits(rows: WorkingSet, payment: Payment, boleto: Boleto) -> Hold | None:
    if payment.data_pagamento > today():
        return "future"
    if boleto.charge_id is None:
        return "unmatched"
    if boleto.assigned:
        rows.load_every_channels()
        if not any(boleto.charge_id in other.charge_ids for other in rows.of_boleto(boleto)):
            return "conflict"  # The payment that brought this boleto to its charge has left it.
    return "near_miss" if pairing.near_miss(rows, payment, boleto) else None


def _rematch(rows: WorkingSet, orphan: Boleto) -> None:
    if not rows.of_boleto(orphan):
        rows.load_every_channels()
    first = min(rows.of_boleto(orphan), key=lambda payment: payment.data_pagamento, default=None)
    if first is None or (found := match(rows, first, orphan)) == Match():
        return
    rows.load_every_channels()
    stated = replace(orphan)
    if found.boleto:
        rows.boletos.change(orphan, external_id=None, nosso_numero=None, reference=None)
        if not found.conflict:
            learn_keys(rows, found.boleto, stated)
    elif found.charge_id:
        rows.boletos.change(orphan, charge_id=found.charge_id)
    if first.file_key:
        rows.note_changes(first.file_key, found.boleto or orphan)
    for payment in rows.of_boleto(orphan):
        payment.boleto_id = (found.boleto or orphan).id
        rows.index(payment)
        if payment.is_money and payment.hold and not (payment.charge_ids and found.conflict):
            place(rows, payment, found, stated)
        questions.ask_if_elsewhere(rows, payment, None if found.conflict else found.charge_id)


def _reversed_payment(rows: WorkingSet, source: str, reversal: Reversed) -> Payment | None:
    """By its id or, if only a file has told of it, as the one such payment that its boleto had by then."""
    if payment := rows.with_key(source, "api", reversal.key):
        return payment
    found = reported.match(rows.boletos, source, reversal, today())
    orphans = reported.orphans_by_nosso_numero(rows.boletos, source, reversal) if found == Match() else []
    possible = [
        payment
        for boleto in ([found.boleto] if found.boleto and not found.conflict else orphans)
        for payment in rows.of_boleto(boleto)
        if payment.file_key and not payment.api_key and _came_before(payment, boleto, reversal)
    ]
    return possible[0] if len(possible) == 1 else None


def _came_before(payment: Payment, boleto: Boleto, reversal: Reversed) -> bool:
    """A reversal with no day may be from before Liquida's time, when its nosso número was another boleto's."""
    if reversal.day:
        return payment.data_pagamento <= reversal.day
    return payment.history or (boleto.external_id is not None and boleto.external_id == reversal.external_id)

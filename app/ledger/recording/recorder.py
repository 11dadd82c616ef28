"""Finds the payment that a report tells of, or makes it, and gives it its boleto."""

from typing import Any

from app.core.clock import today
from app.core.statuses import Channel
from app.ledger.matching import reported
from app.ledger.matching.boletos import Boleto, differ
from app.ledger.matching.reported import Match
from app.ledger.recording import merging, pairing, questions, refunds
from app.ledger.recording.evidence import Earlier
from app.ledger.recording.payments import Payment
from app.ledger.recording.placing import learn_keys, match, place
from app.ledger.recording.working_set import WorkingSet
from app.sources.reports import Paid, Reversed


def record_payment(
    rows: WorkingSet, source: str, channel: Channel, paid: Paid, *, history: bool, earlier: Earlier
) -> Payment:
    paid = reported.known_spelling(rows.boletos, source, paid)
    heard = _as_payment(source, channel, paid, history)
    payment = rows.with_key(source, channel, paid.key)
    if payment and not earlier.was_reported and not pairing.alike(payment, heard):
        return_reversal(rows, payment)
        payment = None
    if payment:
        _hear_again(rows, payment, heard, paid, earlier)
    else:
        payment = _hear_first(rows, heard, paid)
    if payment.hold == "future" and heard.data_pagamento <= today():
        payment.data_pagamento = heard.data_pagamento
        place(rows, payment, match(rows, payment, rows.boleto_of(payment)))
    if payment.duplicate_of:
        payment = rows.payments[payment.duplicate_of]
    refunds.record_reported(rows, payment, paid, with_history=payment is heard and history)
    return payment


def _as_payment(source: str, channel: Channel, paid: Paid, history: bool) -> Payment:
    payment = Payment(
        source=source,
        valor_pago=paid.valor_pago,
        data_pagamento=paid.data_pagamento,
        method=paid.method,
        juros=paid.juros,
        desconto=paid.desconto,
        tarifa=paid.tarifa,
        data_credito=paid.data_credito,
        revocable=paid.revocable,
        history=history,
    )
    setattr(payment, f"{channel}_key", paid.key)
    return payment


def return_reversal(rows: WorkingSet, payment: Payment, **keys: Any) -> None:
    """A reversal had been taken for this payment's, by its boleto. It waits again, under those keys."""
    assert payment.api_key
    day = next((refund.day for refund in refunds.give_up_reported(payment)), None)
    rows.reversals[payment.source, payment.api_key] = Reversed(key=payment.api_key, day=day, **keys)
    payment.api_key = None


def _hear_first(rows: WorkingSet, heard: Payment, paid: Paid) -> Payment:
    """It is new to its channel, though another may have told of it."""
    boleto, found = _boleto_for(rows, heard, paid)
    heard.boleto_id = boleto.id
    is_doubted = found.conflict and boleto.charge_id
    if not is_doubted and (same := pairing.same_payment(rows, heard, boleto)):
        typed = [other for other in rows.on_charge(boleto.charge_id) if other.is_typed and other is not same]
        unlike = [other for other in typed if not pairing.alike(same, other)]
        merging.pair(rows, same, heard)
        for other in unlike:  # The API's day may bring it close to one that it was never compared with.
            if same.charge_ids and pairing.alike(same, other):
                questions.ask_if_reported(rows, other)
        return same
    if boleto.paid_on and paid.key == paid.external_id and paid.valor_estornado >= paid.valor_pago:
        _ask_if_it_names_another(rows, heard, boleto)
    rows.add_payment(heard)
    place(rows, heard, found, paid, quietly=heard.history or paid.maybe_foreign)
    return heard


def _ask_if_it_names_another(rows: WorkingSet, refunded: Payment, boleto: Boleto) -> None:
    """It came refunded and with no id but its boleto's, so it may be the refund of a payment that had one."""
    rows.load_every_channels()
    for other in rows.of_boleto(boleto):
        if other.kept() and pairing.alike(refunded, other):
            questions.ask_if_refunded(rows, other)


def _hear_again(rows: WorkingSet, payment: Payment, heard: Payment, paid: Paid, earlier: Earlier) -> None:
    # With no earlier word, its reversal came first, and found it as a file had told of it.
    if not earlier.was_reported or payment.hold == "future":
        payment.data_pagamento = heard.data_pagamento
    if payment.valor_pago != heard.valor_pago or (earlier.had_other_terms and pairing.contradicts(payment, heard)):
        questions.ask_which_stands(rows, payment, heard)
    merging.pair(rows, payment, heard)
    payment.data_credito = heard.data_credito or payment.data_credito  # A provider first gives an estimate.

    if earlier.had_other_keys:
        _follow_keys(rows, payment, paid)


def _follow_keys(rows: WorkingSet, payment: Payment, paid: Paid) -> None:
    named = reported.named_charge(rows.boletos, payment.source, paid)
    charge_id = named.id if named else match(rows, payment, paid).charge_id
    if charge_id and charge_id in payment.parts:  # It is there, or a person has taken it from there.
        return
    if payment.charge_ids:
        questions.ask_if_elsewhere(rows, payment, charge_id)
    else:
        boleto, found = _boleto_for(rows, payment, paid, correcting=True)
        payment.boleto_id = boleto.id
        rows.index(payment)
        place(rows, payment, found, paid, quietly=payment.hold == "unmatched")


def _boleto_for(rows: WorkingSet, payment: Payment, paid: Paid, *, correcting: bool = False) -> tuple[Boleto, Match]:
    """An orphan that has its external id keeps it, and is matched again when the page ends."""
    if orphan := reported.orphan_by_external_id(rows.boletos, payment.source, paid):
        learn_keys(rows, orphan, paid, overwrite=correcting)
        return orphan, Match()
    found = match(rows, payment, paid)
    if found.boleto and found.conflict:
        return found.boleto, found
    boleto = found.boleto or (None if found.charge_id else _orphan_by_number(rows, payment, paid))
    boleto = boleto or rows.new_boleto(payment.source, found.charge_id)
    learn_keys(rows, boleto, paid)
    return boleto, found


def _orphan_by_number(rows: WorkingSet, payment: Payment, paid: Paid) -> Boleto | None:
    """All of a boleto's payments will go to one charge, so one that names another joins it only as the same payment."""
    for orphan in reported.orphans_by_nosso_numero(rows.boletos, payment.source, paid):
        agrees = not (differ(orphan.reference, paid.reference) or differ(orphan.valor, paid.valor))
        if agrees or pairing.same_payment(rows, payment, orphan):
            return orphan
    return None

"""Finds the payment that a report tells of, or makes it, and gives it its boleto."""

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
from app.sources.reports import Paid


def record_payment(
    rows: WorkingSet, source: str, channel: Channel, paid: Paid, *, history: bool, earlier: Earlier
) -> Payment:
    paid = reported.known_spelling(rows.boletos, source, paid)
    heard = _as_payment(source, channel, paid, history)
    if payment := rows.with_key(source, channel, paid.key):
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


def _hear_first(rows: WorkingSet, heard: Payment, paid: Paid) -> Payment:
    """It is new to its channel, though another may have told of it."""
    boleto, found = _boleto_for(rows, heard, paid)
    heard.boleto_id = boleto.id
    is_doubted = found.conflict and boleto.charge_id
    if not is_doubted and (same := pairing.same_payment(rows, heard, boleto)):
        merging.pair(rows, same, heard)
        return same
    rows.add_payment(heard)
    place(rows, heard, found, paid, quietly=heard.history or paid.maybe_foreign)
    return heard


def _hear_again(rows: WorkingSet, payment: Payment, heard: Payment, paid: Paid, earlier: Earlier) -> None:
    # With no earlier word, its reversal came first, and found it as a file had told of it.
    if earlier == "never" or payment.hold == "future":
        payment.data_pagamento = heard.data_pagamento
    if payment.valor_pago != heard.valor_pago or (earlier != "never" and pairing.contradicts(payment, heard)):
        questions.ask_which_stands(rows, payment, heard)
    payment.set_facts(pairing.combine(payment.facts(), heard.facts()))
    payment.data_credito = heard.data_credito or payment.data_credito  # A provider first gives an estimate.

    if earlier != "with_other_keys":
        return
    if payment.charge_ids:
        named = rows.boletos.named_charges.get((payment.source, paid.reference))
        questions.ask_if_elsewhere(rows, payment, named.id if named else match(rows, payment, paid).charge_id)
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

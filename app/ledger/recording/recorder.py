"""Puts each reported payment on its boleto and charge, once, or holds it. All of it happens in a working set."""

from dataclasses import replace
from datetime import date

from app.core import jsontext
from app.core.clock import day_of, today
from app.core.money import ZERO
from app.core.statuses import Channel, Hold, ReviewReason
from app.ledger.matching import reported
from app.ledger.matching.boletos import Boleto, Keys, differ
from app.ledger.matching.reported import Match
from app.ledger.recording import merging, pairing, refunds
from app.ledger.recording.evidence import Earlier
from app.ledger.recording.payments import HELD, Payment
from app.ledger.recording.working_set import WorkingSet
from app.ledger.reviews import NewReview
from app.sources.reports import Paid, Reversed, keys_of


def record_payment(
    rows: WorkingSet, source: str, channel: Channel, paid: Paid, *, history: bool, earlier: Earlier
) -> Payment:
    """The payment that the report tells of."""
    paid = reported.known_spelling(rows.boletos, source, paid)
    heard = _as_payment(source, channel, paid, history)
    if payment := rows.with_key(source, channel, paid.key):
        _hear_again(rows, payment, heard, paid, earlier)
    else:
        boleto, found = _boleto_for(rows, heard, paid)
        heard.boleto_id = boleto.id
        if payment := None if found.conflict and boleto.charge_id else pairing.same_payment(rows, heard, boleto):
            merging.pair(rows, payment, heard)
            _retry_if_dated(rows, payment, heard)
        else:
            rows.add_payment(payment := heard)
            _place(rows, payment, found, paid, quietly=history or paid.maybe_foreign)
    _record_refunds(rows, payment, paid, is_new=payment is heard)
    return payment


def retry_waiting(rows: WorkingSet) -> None:
    """What was recorded may have given an orphan its charge, a reversal its payment, or a near miss its answer."""
    for orphan in [boleto for boleto in rows.boletos.by_id.values() if boleto.charge_id is None]:
        _rematch(rows, orphan)
    for (source, key), reversal in list(rows.reversals.items()):
        if payment := _reversed_payment(rows, source, reversal):
            payment.api_key = key
            rows.index(payment)
            del rows.reversals[source, key]
            refunds.raise_total(rows, payment, payment.valor_pago, _refund_day(payment, reversal.day))
    retry_near_misses(rows)


def retry_near_misses(rows: WorkingSet) -> None:
    for payment in [payment for payment in rows.payments.values() if payment.hold == "near_miss"]:
        _place(rows, payment)


def hold(rows: WorkingSet, payment: Payment, why: Hold, found: Match | None = None, stated: Keys | None = None) -> None:
    """Ask a person. In a conflict, the review keeps the keys as they were stated, to suggest both sides."""
    payment.hold = why
    rows.reviews.append(review_of_held(rows, payment, found.candidate_id if found else None, stated))


def review_of_held(
    rows: WorkingSet, payment: Payment, candidate_id: int | None = None, stated: Keys | None = None
) -> NewReview:
    assert payment.hold in ("unmatched", "conflict", "near_miss", "future")
    return NewReview(
        key=f"held:{payment.id}",
        reason=payment.hold,
        source=payment.source,
        valor=payment.kept().get(HELD) or payment.valor_pago,
        payment_id=payment.id,
        charge_id=candidate_id or (rows.boleto_of(payment).charge_id if payment.boleto_id else None),
        evidence=jsontext.dumps(keys_of(stated)) if stated else None,
        history=payment.history,
    )


def ask_if_elsewhere(rows: WorkingSet, payment: Payment, charge_id: int | None) -> None:
    """Its boleto's keys have come to point at that charge, while its money is on others."""
    if charge_id and payment.charge_ids and charge_id not in payment.charge_ids and payment.kept():
        _ask(rows, f"other:{payment.id}", "other_charge", payment, payment, charge_id)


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


def _hear_again(rows: WorkingSet, payment: Payment, heard: Payment, paid: Paid, earlier: Earlier) -> None:
    if payment.valor_pago != heard.valor_pago:
        charge_id = next(iter(payment.charge_ids), rows.boleto_of(payment).charge_id)
        _ask(rows, f"amount:{payment.id}:{heard.valor_pago}", "amount_changed", payment, heard, charge_id)
    payment.set_facts(pairing.combine(payment.facts(), heard.facts()))
    if earlier == "never":  # Its reversal came first, and found it as a file had told of it.
        payment.data_pagamento = heard.data_pagamento
    if earlier == "with_other_keys" and payment.hold in ("unmatched", "conflict") and not payment.charge_ids:
        boleto, found = _boleto_for(rows, payment, paid, correcting=True)
        payment.boleto_id = boleto.id
        rows.index(payment)
        _place(rows, payment, found, paid, quietly=True)
    elif earlier == "with_other_keys":
        named = rows.boletos.named_charges.get((payment.source, paid.reference))
        ask_if_elsewhere(rows, payment, named.id if named else _match(rows, payment, paid).charge_id)
    _retry_if_dated(rows, payment, heard)


def _retry_if_dated(rows: WorkingSet, payment: Payment, heard: Payment) -> None:
    if payment.hold == "future" and heard.data_pagamento <= today():
        payment.data_pagamento = heard.data_pagamento
        _place(rows, payment, _match(rows, payment, rows.boleto_of(payment)))


def _match(rows: WorkingSet, payment: Payment, keys: Keys) -> Match:
    principal = payment.valor_pago - payment.juros + payment.desconto
    return reported.match(rows.boletos, payment.source, keys, payment.data_pagamento, principal)


def _boleto_for(rows: WorkingSet, payment: Payment, paid: Paid, *, correcting: bool = False) -> tuple[Boleto, Match]:
    """An orphan that has its external id keeps it, and is matched again when the page ends."""
    if orphan := reported.orphan_by_external_id(rows.boletos, payment.source, paid):
        _learn(rows, orphan, paid, overwrite=correcting)
        return orphan, Match()
    found = _match(rows, payment, paid)
    if found.boleto and found.conflict:
        return found.boleto, found
    boleto = found.boleto or (None if found.charge_id else _orphan_by_number(rows, payment, paid))
    boleto = boleto or rows.new_boleto(payment.source, found.charge_id)
    _learn(rows, boleto, paid)
    return boleto, found


def _orphan_by_number(rows: WorkingSet, payment: Payment, paid: Paid) -> Boleto | None:
    """All of a boleto's payments will go to one charge, so one that names another joins it only as the same payment."""
    for orphan in reported.orphans_by_nosso_numero(rows.boletos, payment.source, paid):
        agrees = not (differ(orphan.reference, paid.reference) or differ(orphan.valor, paid.valor))
        if agrees or pairing.same_payment(rows, payment, orphan):
            return orphan
    return None


def _learn(rows: WorkingSet, boleto: Boleto, keys: Keys, *, overwrite: bool = False) -> None:
    """Keep the keys that it lacked, so that another channel finds it by them."""
    ours, stated = keys_of(boleto), keys_of(keys)
    first, second = (stated, ours) if overwrite else (ours, stated)
    values = {name: first[name] or second[name] for name in first}
    if not overwrite:
        values["data_vencimento"] = max(filter(None, (boleto.data_vencimento, keys.data_vencimento)), default=None)
    rows.boletos.change(boleto, **values)


def _place(
    rows: WorkingSet, payment: Payment, found: Match | None = None, stated: Keys | None = None, *, quietly: bool = False
) -> None:
    """Give what is held of it to its boleto's charge, if that is certain."""
    boleto = rows.boleto_of(payment)
    why: Hold
    if found and found.conflict:
        why = "conflict"
    elif payment.data_pagamento > today():
        why = "future"
    elif boleto.charge_id is None:
        why = "unmatched"
    elif not payment.charge_ids and (same := pairing.same_payment(rows, payment, boleto)):
        merging.merge(rows, payment, same)
        return
    elif boleto.assigned and not any(boleto.charge_id in other.charge_ids for other in rows.of_boleto(boleto)):
        why = "conflict"  # The payment that brought this boleto to its charge has left it.
    elif pairing.near_miss(rows, payment, boleto):
        why = "near_miss"
    else:
        payment.move(HELD, boleto.charge_id)
        rows.index(payment)
        rows.boletos.change(boleto, paid_on=max(payment.data_pagamento, boleto.paid_on or date.min))
        return
    is_news = why != payment.hold or payment not in rows.as_read
    if is_news and not (quietly and why == "unmatched"):
        hold(rows, payment, why, found, stated if why == "conflict" else None)


def _rematch(rows: WorkingSet, orphan: Boleto) -> None:
    payments = rows.of_boleto(orphan)
    if not payments:
        return
    stated = replace(orphan)
    found = _match(rows, min(payments, key=lambda payment: payment.data_pagamento), orphan)
    if found.boleto:
        rows.boletos.change(orphan, external_id=None, nosso_numero=None, reference=None)
        if not found.conflict:
            _learn(rows, found.boleto, stated)
    elif found.charge_id:
        rows.boletos.change(orphan, charge_id=found.charge_id)
    elif not found.conflict:
        return
    for payment in payments:
        payment.boleto_id = (found.boleto or orphan).id
        rows.index(payment)
        if payment.is_money and payment.hold and not (payment.charge_ids and found.conflict):
            _place(rows, payment, found, stated)
        ask_if_elsewhere(rows, payment, None if found.conflict else found.charge_id)


def _reversed_payment(rows: WorkingSet, source: str, reversal: Reversed) -> Payment | None:
    """By its id or, if only a file has told of it, as its boleto's one such payment."""
    if payment := rows.with_key(source, "api", reversal.key):
        return payment
    found = reported.match(rows.boletos, source, reversal, today())
    orphans = reported.orphans_by_nosso_numero(rows.boletos, source, reversal) if found == Match() else []
    boletos = [found.boleto] if found.boleto and not found.conflict else orphans
    possible = [p for boleto in boletos for p in rows.of_boleto(boleto) if p.file_key and not p.api_key]
    return possible[0] if len(possible) == 1 else None


def _record_refunds(rows: WorkingSet, payment: Payment, paid: Paid, *, is_new: bool) -> None:
    if not (paid.valor_estornado or paid.chargeback_won):
        return
    if paid.as_of and payment.refunds_as_of and paid.as_of < payment.refunds_as_of:
        return
    payment.refunds_as_of = paid.as_of
    in_full = paid.valor_estornado >= paid.valor_pago
    total = payment.valor_pago if in_full else min(paid.valor_estornado, payment.valor_pago)
    heard_on = day_of(paid.as_of) if paid.as_of else None if is_new and payment.history else today()
    if paid.chargeback_won:
        refunds.lower_total(rows, payment, min(total, refunds.provider_total(payment)), _refund_day(payment, heard_on))
    so_far = ZERO
    for day, valor in sorted(paid.refunds):
        so_far += valor
        refunds.raise_total(rows, payment, min(so_far, total), _refund_day(payment, day))
    refunds.raise_total(rows, payment, total, _refund_day(payment, heard_on))


def _refund_day(payment: Payment, stated: date | None) -> date:
    """One that came with history, and has no day, takes its payment's."""
    return min(max(stated or date.min, payment.data_pagamento), today())


def _ask(
    rows: WorkingSet, key: str, reason: ReviewReason, payment: Payment, stated: Payment, charge_id: int | None
) -> None:
    rows.reviews.append(
        NewReview(
            key=key,
            reason=reason,
            source=payment.source,
            valor=stated.valor_pago,
            payment_id=payment.id,
            charge_id=charge_id,
            history=payment.history,
        )
    )

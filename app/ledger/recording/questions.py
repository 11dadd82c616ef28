"""The reviews that recording opens about a payment, and keeping them in step with it."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from app.core import jsontext
from app.core.money import ZERO, brl
from app.core.statuses import Hold, ReviewReason
from app.ledger.matching.boletos import Keys
from app.ledger.recording.lookalikes import like_a_typed_one
from app.ledger.recording.payments import HELD, Payment, Refund
from app.ledger.recording.working_set import WorkingSet
from app.ledger.reviews import NewReview, open_reviews, update_reviews
from app.sources.reports import keys_of

RESTATED = {
    "valor_pago": "valor",
    "data_pagamento": "data",
    "juros": "juros",
    "desconto": "desconto",
    "tarifa": "tarifa",
}
"""What a source may state otherwise than before, with its name in Portuguese."""


def hold(
    rows: WorkingSet, payment: Payment, why: Hold, candidate_id: int | None = None, stated: Keys | None = None
) -> None:
    """In a conflict, the review names the candidate and keeps the keys as they were stated, to suggest both sides."""
    payment.hold = why
    before = rows.payments_as_read.get(payment)
    if before is None or not _is_same_question(payment, before):
        rows.ask(review_of_held(rows, payment, candidate_id, stated))


def review_of_held(
    rows: WorkingSet, payment: Payment, candidate_id: int | None = None, stated: Keys | None = None
) -> NewReview:
    assert payment.hold in ("unmatched", "conflict", "near_miss", "future")
    charge_id = candidate_id or (rows.boleto_of(payment).charge_id if payment.boleto_id else None)
    review = _review(f"held:{payment.id}", payment.hold, payment, _held(payment) or payment.valor_pago, charge_id)
    return replace(review, evidence=jsontext.dumps(keys_of(stated))) if stated else review


def ask_if_elsewhere(rows: WorkingSet, payment: Payment, charge_id: int | None) -> None:
    """Its boleto's keys have come to point at that charge, while its money is on others."""
    if charge_id and payment.charge_ids and charge_id not in payment.charge_ids and payment.kept():
        rows.ask(_review(f"other:{payment.id}", "other_charge", payment, payment.valor_pago, charge_id))


def ask_if_reported(rows: WorkingSet, typed: Payment) -> None:
    """Both are posted already, so neither is held."""
    rows.ask(_review(f"typed:{typed.id}", "typed_and_reported", typed, typed.valor_pago, typed.charge_ids[0]))


def ask_if_refunded(rows: WorkingSet, payment: Payment) -> None:
    kept, charge_id = sum(payment.kept().values(), ZERO), next(iter(payment.charge_ids), None)
    rows.ask(_review(f"refunded:{payment.id}", "unmatched_refund", payment, kept, charge_id))


def ask_which_stands(rows: WorkingSet, payment: Payment, heard: Payment) -> None:
    """Its channel now says otherwise. Reports come out of order, so the later need not be the truer."""
    stated = {name: value for name in RESTATED if (value := getattr(heard, name)) and value != getattr(payment, name)}
    said = ", ".join(
        f"{RESTATED[name]} {brl(value) if isinstance(value, Decimal) else f'{value:%d/%m/%Y}'}"
        for name, value in stated.items()
    )
    charge_id = next(iter(payment.charge_ids), rows.boleto_of(payment).charge_id)
    key = f"amount:{payment.id}:{stated.get('valor_pago', said)}"
    review = _review(key, "amount_changed", payment, heard.valor_pago, charge_id)
    detail = f"O mesmo pagamento foi informado de novo, agora com {said}."
    rows.ask(replace(review, detail=detail, evidence=jsontext.dumps({"stated": stated})))


def ask_about_refund(rows: WorkingSet, reason: ReviewReason, payment: Payment, refund: Refund, valor: Decimal) -> None:
    charge_id = refund.charge_id or next(iter(payment.charge_ids), None)
    review = _review(f"{reason}:{refund.id}", reason, payment, valor, charge_id)
    rows.ask(replace(review, refund_id=refund.id, history=False))


def write_reviews(rows: WorkingSet, changed: Sequence[Payment]) -> None:
    """Close those that the changes have answered, bring the others' amounts up to date, and open the new ones."""
    stakes: dict[str, Decimal] = {}
    may_be_typed = like_a_typed_one(changed)
    for payment in changed:
        before = rows.payments_as_read.get(payment)
        if payment.hold or (before and before.hold) or f"held:{payment.id}" in rows.reviews:
            stakes |= _follow_held(rows, payment, before, payment.id in may_be_typed)
        if payment.refunds:
            stakes |= _follow_refunds(rows, payment, before)
        if before and before.charge_ids != payment.charge_ids:
            stakes |= {f"other:{payment.id}": ZERO, f"typed:{payment.id}": ZERO}
    update_reviews(stakes)
    open_reviews(list(rows.reviews.values()))


def _follow_held(rows: WorkingSet, payment: Payment, before: Payment | None, may_be_typed: bool) -> dict[str, Decimal]:
    key, held = f"held:{payment.id}", _held(payment)
    if payment.hold == "near_miss" or may_be_typed:
        held = held or payment.valor_pago  # Were it the same payment, its refund would be the other's too.
    asked = rows.reviews.pop(key, None)
    if asked and held and asked.reason == payment.hold:
        rows.ask(replace(asked, valor=held))
    elif held and (payment.hold != before.hold or _held(payment) > _held(before) if before else may_be_typed):
        rows.ask(review_of_held(rows, payment))
    if before is None:
        return {}
    return {key: held if _is_same_question(payment, before) else ZERO}


def _follow_refunds(rows: WorkingSet, payment: Payment, before: Payment | None) -> dict[str, Decimal]:
    was = {refund.id: refund.status for refund in before.refunds} if before else {}
    came_back = any(refund.valor < 0 and refund.id not in was for refund in payment.refunds)
    answered = []
    for refund in payment.refunds:
        if refund.status == "held" and was.get(refund.id) != "held":
            ask_about_refund(rows, "like_refund", payment, refund, refund.valor)
        if refund.status != "held":
            answered.append(f"like_refund:{refund.id}")
        if refund.status == "voided" or came_back:
            answered += [f"{reason}:{refund.id}" for reason in ("split_refund", "chargeback_won", "typed_and_reported")]
    for key in answered:
        rows.reviews.pop(key, None)
    return dict.fromkeys(answered, ZERO) if before else {}


def _is_same_question(payment: Payment, before: Payment) -> bool:
    """A near miss on another boleto is like another payment."""
    return payment.hold == before.hold and (payment.hold != "near_miss" or payment.boleto_id == before.boleto_id)


def _held(payment: Payment) -> Decimal:
    return payment.kept().get(HELD, ZERO)


def _review(key: str, reason: ReviewReason, payment: Payment, valor: Decimal, charge_id: int | None) -> NewReview:
    return NewReview(
        key=key,
        reason=reason,
        source=payment.source,
        valor=valor,
        payment_id=payment.id,
        charge_id=charge_id,
        history=payment.history,
    )

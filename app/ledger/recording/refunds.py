"""Taking refunds out of a payment's parts, and telling a provider's refunds from those that were typed."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from app.core.money import ZERO
from app.core.statuses import Channel
from app.ledger.matching.reported import DAYS_APART
from app.ledger.recording.payments import HELD, Payment, Refund
from app.ledger.recording.working_set import WorkingSet
from app.ledger.reviews import NewReview


def provider_total(payment: Payment) -> Decimal:
    return _sum(refund for refund in payment.refunds if refund.channel == "api" and refund.status != "voided")


def raise_total(rows: WorkingSet, payment: Payment, total: Decimal, day: date) -> None:
    """A provider's running total is compared only with its own earlier total."""
    if (increase := total - provider_total(payment)) > 0:
        add(rows, payment, "api", increase, day)


def lower_total(rows: WorkingSet, payment: Payment, total: Decimal, day: date) -> None:
    """The money comes back on its own day, to the parts that it left. What never left the ledger is just dropped."""
    for refund in reversed(payment.refunds):
        if refund.channel == "api" and refund.status in ("held", "excess") and provider_total(payment) > total:
            refund.status = "voided"
    for charge_id in dict.fromkeys(r.charge_id for r in reversed(payment.refunds) if r.status == "standing"):
        if (back := min(provider_total(payment) - total, payment.refunded(charge_id))) > 0:
            came_back = rows.new_refund(payment, "api", -back, day)
            came_back.status, came_back.charge_id = "standing", charge_id
    raise_total(rows, payment, total, day)


def add(rows: WorkingSet, payment: Payment, channel: Channel, valor: Decimal, day: date | None) -> None:
    """One that may have been typed in already is held for a person."""
    refund = rows.new_refund(payment, channel, valor, day)
    if channel == "manual" or not _may_be_typed(payment, refund):
        take(rows, payment, refund)


def take(
    rows: WorkingSet, payment: Payment, refund: Refund, origin: dict[int | None, Decimal] | None = None
) -> list[Refund]:
    """Make it count, as one refund for each part that it comes out of. What no part has left is an excess."""
    valor = refund.valor
    guessed = origin is None and not origin_is_certain(payment, valor)
    origin = origin or _origin(payment, valor)
    pieces = [refund]
    for charge_id, amount in origin.items():
        piece = pieces[-1]
        piece.status, piece.charge_id, piece.valor = "standing", charge_id, amount
        if valor := valor - amount:
            pieces.append(rows.new_refund(payment, refund.channel, valor, refund.day))
    if valor:
        pieces[-1].status = "excess"
    if guessed:
        last = pieces[-1]
        rows.reviews.append(
            NewReview(
                key=f"split:{last.id}",
                reason="split_refund",
                source=payment.source,
                valor=last.valor,
                payment_id=payment.id,
                refund_id=last.id,
                charge_id=last.charge_id,
            )
        )
    return pieces


def origin_is_certain(payment: Payment, valor: Decimal) -> bool:
    """There is one part, or all of them go, or what is held is enough."""
    kept = payment.kept()
    return len(kept) < 2 or valor >= sum(kept.values()) or valor <= kept.get(HELD, ZERO)


def mark_duplicate(rows: WorkingSet, payment: Payment, refund: Refund) -> None:
    """The provider's refund is the typed one. If it is more than was typed, the rest is new."""
    rest = refund.valor - _unconfirmed(payment)
    refund.status = "duplicate"
    if rest > 0:
        refund.valor -= rest
        take(rows, payment, rows.new_refund(payment, refund.channel, rest, refund.day))


def void(rows: WorkingSet, payment: Payment, typed: Refund) -> None:
    """If the provider reported it too, the provider's now counts."""
    typed.status = "voided"
    duplicates = [refund for refund in payment.refunds if refund.status == "duplicate"]
    for duplicate in sorted(duplicates, key=lambda refund: refund.valor != typed.valor):
        if _unconfirmed(payment) < 0:
            duplicate.status = "held"
    retry_held(rows, payment)


def retry_held(rows: WorkingSet, payment: Payment) -> None:
    for refund in [refund for refund in payment.refunds if refund.status in ("held", "excess")]:
        if refund.status == "excess" or not _may_be_typed(payment, refund):
            take(rows, payment, refund)


def hand_over(rows: WorkingSet, refunds: Iterable[Refund], taker: Payment) -> None:
    """They were another payment's: each is recorded anew, on its own day."""
    for refund in refunds:
        if refund.valor < 0:
            lower_total(rows, taker, provider_total(taker) + refund.valor, refund.day or taker.data_pagamento)
        else:
            add(rows, taker, refund.channel, refund.valor, refund.day)


def reported_alike(payment: Payment, valor: Decimal, day: date) -> date | None:
    """The day of a provider's refund that a typed one may repeat. One that came out of several parts is their sum."""
    reported = [r for r in payment.refunds if r.channel != "manual" and r.status != "voided" and _close(r.day, day)]
    by_day = {refund.day: _sum(other for other in reported if other.day == refund.day) for refund in reported}
    return next((r.day or day for r in reported if valor in (r.valor, by_day[r.day])), None)


def _may_be_typed(payment: Payment, refund: Refund) -> bool:
    """It is like a typed refund, or there is no room for both."""
    if _unconfirmed(payment) <= 0:
        return False
    typed = _typed(payment)
    alike = sum(other.valor == refund.valor and _close(other.day, refund.day) for other in typed)
    answered = sum(other.valor == refund.valor for other in payment.refunds if other.status == "duplicate")
    no_room = refund.valor > sum(payment.kept().values())
    return alike > answered or no_room or any(other.maybe_reported for other in typed)


def _typed(payment: Payment) -> list[Refund]:
    return [refund for refund in payment.refunds if refund.channel == "manual" and refund.status == "standing"]


def _unconfirmed(payment: Payment) -> Decimal:
    """How much was typed that the provider is not known to have reported."""
    return _sum(_typed(payment)) - _sum(refund for refund in payment.refunds if refund.status == "duplicate")


def _origin(payment: Payment, valor: Decimal) -> dict[int | None, Decimal]:
    """First from money that no charge needs, and then from the charges, the newest first."""
    kept, origin = payment.kept(), dict[int | None, Decimal]()
    newest_first = sorted(kept.items(), key=lambda part: -(part[0] or 0))
    for charge_id, available in (*_unneeded(payment).items(), *newest_first):
        taken = origin.get(charge_id, ZERO)
        if amount := min(valor, available - taken):
            origin[charge_id], valor = taken + amount, valor - amount
    return origin


def _unneeded(payment: Payment) -> dict[int | None, Decimal]:
    return {
        charge_id: kept if charge_id is HELD else min(kept, payment.parts[charge_id].credito)
        for charge_id, kept in sorted(payment.kept().items(), key=lambda part: part[0] or 0)
    }


def _close(one: date | None, other: date | None) -> bool:
    return one is None or other is None or abs(one - other) <= DAYS_APART


def _sum(refunds: Iterable[Refund]) -> Decimal:
    return sum((refund.valor for refund in refunds), ZERO)

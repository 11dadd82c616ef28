"""Taking refunds out of a payment's parts, and telling a provider's refunds from those that were typed."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from app.core.clock import day_of, today
from app.core.money import ZERO
from app.core.statuses import Channel
from app.ledger.matching.reported import DAYS_APART
from app.ledger.recording import questions
from app.ledger.recording.payments import HELD, Payment, Refund
from app.ledger.recording.working_set import WorkingSet
from app.sources.reports import Paid


def provider_total(payment: Payment) -> Decimal:
    return _sum(refund for refund in payment.refunds if refund.channel == "api" and refund.status != "voided")


def record_reported(rows: WorkingSet, payment: Payment, paid: Paid, *, with_history: bool) -> None:
    """Bring the provider's refunds to the total that it states, each on its own day where it gives one."""
    newer = paid.as_of - payment.refunds_as_of if paid.as_of and payment.refunds_as_of else timedelta()
    may_fall = paid.chargeback_won or newer > timedelta()
    if newer < timedelta() or not (paid.valor_estornado or may_fall):
        return
    payment.refunds_as_of = paid.as_of
    in_full = paid.valor_estornado >= paid.valor_pago
    total = payment.valor_pago if in_full else min(paid.valor_estornado, payment.valor_pago)
    heard_on = day_of(paid.as_of) if paid.as_of else None if with_history else today()
    if may_fall:
        lower_total(rows, payment, min(total, provider_total(payment)), heard_on)
    for day, valor in _not_yet_recorded(payment, paid, total):
        add(rows, payment, "api", valor, _possible_day(payment, day))
    raise_total(rows, payment, total, heard_on)


def _not_yet_recorded(payment: Payment, paid: Paid, total: Decimal) -> list[tuple[date, Decimal]]:
    """Of the refunds that the provider dates, the latest that are unknown, up to the rise in its total."""
    listed = sorted(paid.refunds)
    for known in _reported(payment):
        listed.sort(key=lambda refund: (refund[1] != known.valor, refund[0] != known.day, refund[0]))
        if listed and listed[0][1] == known.valor:
            del listed[0]
    new, rise = [], total - provider_total(payment)
    for day, valor in sorted(listed, reverse=True):
        if (valor := min(valor, rise)) > 0:
            new.append((day, valor))
            rise -= valor
    return new[::-1]


def raise_total(rows: WorkingSet, payment: Payment, total: Decimal, day: date | None) -> None:
    """A provider's running total is compared only with its own earlier total."""
    if (increase := total - provider_total(payment)) > 0:
        add(rows, payment, "api", increase, _possible_day(payment, day))


def lower_total(rows: WorkingSet, payment: Payment, total: Decimal, day: date | None) -> None:
    """The money comes back on its own day, to the parts that it left. What never left the ledger is just dropped."""
    for refund in reversed(payment.refunds):
        if refund.channel == "api" and refund.status in ("held", "excess") and provider_total(payment) > total:
            if refund.status == "held":  # If it was the one that was typed, that one is now untrue.
                typed = min(_typed(payment), key=lambda other: other.valor != refund.valor)
                questions.ask_about_refund(rows, "chargeback_won", payment, typed, typed.valor)
            refund.status = "voided"
    standing = [refund for refund in reversed(payment.refunds) if refund.status == "standing"]
    for channel in ("api", "manual"):  # What the provider's own do not cover was typed, and then reported.
        for charge_id in dict.fromkeys(refund.charge_id for refund in standing):
            left = _sum(refund for refund in standing if (refund.channel, refund.charge_id) == (channel, charge_id))
            if (back := min(provider_total(payment) - total, left, payment.refunded(charge_id))) > 0:
                came_back = rows.new_refund(payment, "api", -back, _possible_day(payment, day))
                came_back.status, came_back.charge_id = "standing", charge_id
    raise_total(rows, payment, total, day)


def add(rows: WorkingSet, payment: Payment, channel: Channel, valor: Decimal, day: date | None) -> None:
    """One that may have been typed in already is held for a person."""
    refund = rows.new_refund(payment, channel, valor, day)
    if channel == "manual" or not _may_be_typed(payment, refund):
        take(rows, payment, refund)
        if channel != "manual":
            _ask_if_typed_on_a_like_payment(rows, payment, valor, day)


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
            pieces.append(_cut(rows, payment, refund, valor))
    if valor:
        pieces[-1].status = "excess"
    for piece in pieces if guessed else ():
        elsewhere = [kept for charge_id, kept in payment.kept().items() if charge_id != piece.charge_id]
        if piece.charge_id and elsewhere:
            questions.ask_about_refund(rows, "split_refund", payment, piece, min(piece.valor, max(elsewhere)))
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
        take(rows, payment, _cut(rows, payment, refund, rest))


def hold_again(rows: WorkingSet, payment: Payment, answered: Refund) -> Refund | None:
    """With the pieces that its answer cut from it. None if there is no longer a typed refund that it could be."""
    pieces = [refund for refund in payment.refunds if answered.id in (refund.id, refund.piece_of)]
    if any(piece.status in ("voided", "held") for piece in pieces):
        return None
    for piece in pieces:
        piece.status = "voided"
    held = rows.new_refund(payment, answered.channel, _sum(pieces), answered.day)
    return held if _may_be_typed(payment, held) and not payment.is_overdrawn else None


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


def give_up_reported(payment: Payment) -> list[Refund]:
    """The provider's refunds, which prove to be another payment's."""
    reported = [refund for refund in payment.refunds if refund.channel == "api" and refund.status != "voided"]
    for refund in reported:
        refund.status = "voided"
    return reported


def hand_over(rows: WorkingSet, refunds: Iterable[Refund], taker: Payment) -> None:
    """They were another payment's: each is recorded anew, on its own day."""
    for refund in refunds:
        if refund.valor < 0:
            lower_total(rows, taker, provider_total(taker) + refund.valor, refund.day)
        else:
            add(rows, taker, refund.channel, refund.valor, refund.day)


def reported_alike(payment: Payment, valor: Decimal, day: date) -> date | None:
    """The day of a provider's refund that a typed one may repeat."""
    alike = [refund for refund in _reported(payment) if refund.valor == valor and _close(refund.day, day)]
    return alike[0].day or day if alike else None


def ask_if_reported_on_a_like_payment(rows: WorkingSet, payment: Payment) -> None:
    """Its typed refunds are new to it, and the provider's may be on the boleto's other payments already."""
    for other in rows.of_boleto(rows.boleto_of(payment)):
        for refund in _reported(other):
            _ask_if_typed_on_a_like_payment(rows, other, refund.valor, refund.day)


def _may_be_typed(payment: Payment, refund: Refund) -> bool:
    """It is like a typed refund, or like several together, or there is no room for both."""
    if _unconfirmed(payment) <= 0:
        return False
    typed = _typed(payment)
    alike = sum(other.valor == refund.valor and _close(other.day, refund.day) for other in typed)
    duplicates = [other for other in payment.refunds if other.status == "duplicate"]
    answered = sum(other.valor == refund.valor and _close(other.day, refund.day) for other in duplicates)
    together = refund.valor == _sum(other for other in typed if _close(other.day, refund.day)) == _unconfirmed(payment)
    no_room = refund.valor > sum(payment.kept().values())
    return alike > answered or together or no_room or any(other.maybe_reported for other in typed)


def _ask_if_typed_on_a_like_payment(rows: WorkingSet, payment: Payment, valor: Decimal, day: date | None) -> None:
    """Nothing tells two like payments of a boleto apart, so a person may have typed the refund on the other."""
    rows.load_with_typed_refunds(rows.boleto_of(payment))
    for other in rows.of_boleto(rows.boleto_of(payment)):
        if other is not payment and other.valor_pago == payment.valor_pago and _unconfirmed(other) > 0:
            for typed in _typed(other):
                if typed.valor == valor and _close(typed.day, day):
                    questions.ask_about_refund(rows, "typed_and_reported", other, typed, valor)


def _cut(rows: WorkingSet, payment: Payment, refund: Refund, valor: Decimal) -> Refund:
    piece = rows.new_refund(payment, refund.channel, valor, refund.day)
    piece.piece_of = refund.piece_of or refund.id
    return piece


def _possible_day(payment: Payment, stated: date | None) -> date:
    """One that came with history, and has no day, takes its payment's."""
    return min(max(stated or date.min, payment.data_pagamento), today())


def _reported(payment: Payment) -> list[Refund]:
    """The provider's, each whole again if it was cut into pieces."""
    pieces = [refund for refund in payment.refunds if refund.channel == "api" and refund.status != "voided"]
    return [
        replace(refund, valor=_sum(piece for piece in pieces if refund.id in (piece.id, piece.piece_of)))
        for refund in pieces
        if refund.piece_of is None
    ]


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

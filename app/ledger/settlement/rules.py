"""The money rules, as one pure function. Every channel and every correction ends in `decide`.

Record all real money. Apply it only when certain. Ask a person about the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from app.core.money import ZERO
from app.core.statuses import ChargeStatus, EntryType, EventType, Method, ReviewReason

Cause = Literal["mistake", "reopen"]
"""What the amounts alone do not show: money leaves as it should never have come, or the charge was reopened."""


class UnpostedRefund(NamedTuple):
    id: int
    cash: Decimal
    """What it does to the charge: negative, unless it was voided or is a chargeback that was won."""
    day: date


@dataclass(frozen=True, slots=True, kw_only=True)
class Allocation:
    """The part of one payment that is on the charge."""

    payment_id: int
    valor: Decimal
    valor_estornado: Decimal = ZERO
    juros: Decimal = ZERO
    desconto: Decimal = ZERO
    waiver: Decimal = ZERO
    refunds: Sequence[UnpostedRefund] = ()
    moved: bool = False
    """What it gained or lost since it was settled went between charges."""
    # Its payment.
    valor_pago: Decimal
    data_pagamento: date
    method: Method | None = None
    account: str = ""
    history: bool = False
    # The boleto that was paid or, for money that came another way, the charge's latest.
    boleto_id: int | None = None
    source: str = ""
    external_id: str | None = None
    data_vencimento: date | None = None
    face_value: Decimal | None = None
    """Only if this payment paid that boleto."""
    # As last settled.
    transaction_id: int | None = None
    posted: Decimal = ZERO
    coberto: Decimal = ZERO
    credito: Decimal = ZERO

    @property
    def kept(self) -> Decimal:
        return self.valor - self.valor_estornado


@dataclass(frozen=True, slots=True, kw_only=True)
class Charge:
    id: int
    reference: str
    version: int
    customer: dict[str, Any]
    status: ChargeStatus
    valor: Decimal
    valor_coberto: Decimal = ZERO
    valor_substituido: Decimal | None = None
    covered_by_history: bool = True
    """Nothing but history covers it so far."""
    allocations: Sequence[Allocation]
    """Those that may change, in the order of their posting and new ones last. The others keep what they cover."""

    @property
    def due(self) -> Decimal:
        """What had been paid before an agreement took over the rest stays paid."""
        if self.valor_substituido is not None:
            return self.valor - self.valor_substituido
        return ZERO if self.status == "cancelled" else self.valor


class Entry(NamedTuple):
    """A line for the ledger. With no day of its own, it takes today's."""

    tipo: EntryType
    valor: Decimal
    day: date | None = None
    refund_id: int | None = None


class Share(NamedTuple):
    """What an allocation now does for its charge."""

    allocation: Allocation
    entries: list[Entry]
    coberto: Decimal = ZERO
    """How much of the charge it covers."""
    spare: Decimal = ZERO
    """How much more it could cover, were another allocation refunded."""
    juros_inferido: Decimal = ZERO
    credito: Decimal = ZERO
    """Cash that the charge does not need."""
    abono: Decimal = ZERO
    """How much of its waiver the charge needs."""


class Event(NamedTuple):
    type: EventType
    share: Share
    history: bool


class Review(NamedTuple):
    reason: ReviewReason
    share: Share
    valor: Decimal
    history: bool


class Decision(NamedTuple):
    status: ChargeStatus
    valor_coberto: Decimal
    balance: Decimal
    shares: list[Share]
    events: list[Event]
    reviews: list[Review]


def decide(charge: Charge, juros_max_percent: int, cause: Cause | None = None) -> Decision:
    covered_by_others = charge.valor_coberto - sum(allocation.coberto for allocation in charge.allocations)
    shares, balance = [], charge.due - covered_by_others
    for allocation in charge.allocations:
        shares.append(share := _share(allocation, _entries(allocation), balance, juros_max_percent))
        balance -= share.coberto
    covered = charge.due - balance
    status: ChargeStatus = "cancelled" if charge.status == "cancelled" else "pending" if balance else "paid"

    # What came with a payment from before the start day is history too, but a later refund of it is news.
    events = [
        Event("boleto.estornado", share, share.allocation.history and (share.allocation.moved or _is_new(share)))
        for share in shares
        if share.entries and share.entries[-1].valor < 0
    ]
    reviews = [
        Review(_credit_reason(charge, share), share, share.credito, share.allocation.history)
        for share in shares
        if share.credito > share.allocation.credito
    ]
    arrived = [s for s in shares if s.allocation.kept > s.allocation.posted or (cause == "reopen" and s.coberto)]

    if status == "paid" and charge.status == "pending":
        covering = [share for share in shares if share.coberto]
        history = charge.covered_by_history and all(share.allocation.history for share in covering)
        events.append(Event("boleto.processado", covering[-1], history))
    elif balance and charge.status != "pending" and covered < charge.valor_coberto:
        if not events:  # A waiver was withdrawn, or a second channel stated juros that had counted as principal.
            events.append(Event("boleto.parcial", shares[-1], shares[-1].allocation.history))
        # With all its payments voided, a charge is simply unpaid. One that was replaced shows no balance, so it asks.
        if cause != "mistake" or covered or status == "cancelled":
            reviews.append(
                Review("short" if cause == "mistake" else "reopened", events[-1].share, balance, events[-1].history)
            )
    elif status == "pending" and arrived:
        events.append(Event("boleto.parcial", arrived[-1], arrived[-1].allocation.history))
        reviews.append(Review("short", arrived[-1], balance, arrived[-1].allocation.history))
    return Decision(status, covered, balance, shares, events, reviews)


def _entries(allocation: Allocation) -> list[Entry]:
    """What brings the ledger to the cash that is kept. Money enters before its refunds, and leaves after them."""
    refunds = [
        Entry("reversal" if refund.cash < 0 else "correction", refund.cash, refund.day, refund.id)
        for refund in allocation.refunds
    ]
    rest = allocation.kept - allocation.posted - sum(entry.valor for entry in refunds)
    if not rest:
        return refunds
    if allocation.moved:
        entry = Entry("transfer", rest)
    else:
        entry = Entry("correction" if allocation.transaction_id else "payment", rest, allocation.data_pagamento)
    return [entry, *refunds] if rest > 0 else [*refunds, entry]


def _share(allocation: Allocation, entries: list[Entry], balance: Decimal, juros_max_percent: int) -> Share:
    if not allocation.kept:  # A full refund cancels its juros, desconto and waiver too.
        return Share(allocation, entries)
    cash = max(ZERO, allocation.kept - allocation.juros)
    worth = cash + allocation.desconto
    covers = min(worth + allocation.waiver, balance)
    if balance:
        excess = min(max(ZERO, worth - covers), cash)
        juros = min(excess, _juros_in(allocation, worth, balance, juros_max_percent))
        credit = excess - juros
    else:
        juros, credit = ZERO, allocation.kept
    spare, waived = worth + allocation.waiver - covers, max(ZERO, covers - worth)
    return Share(allocation, entries, covers, spare, juros, credit, waived)


def _juros_in(allocation: Allocation, worth: Decimal, balance: Decimal, juros_max_percent: int) -> Decimal:
    """A little more than was asked for, paid late. A boleto asks for its face value, whatever else has been paid."""
    if allocation.data_vencimento is None or allocation.data_pagamento <= allocation.data_vencimento:
        return ZERO
    face = allocation.face_value
    asked = face if face and balance < face <= worth else balance
    # Judged on all that was first paid, so that refunding or moving part of a credit does not turn the rest into juros.
    first_excess = worth - asked + allocation.valor_pago - allocation.kept
    return max(ZERO, worth - asked) if first_excess * 100 <= asked * juros_max_percent else ZERO


def _is_new(share: Share) -> bool:
    return share.allocation.transaction_id is None


def _credit_reason(charge: Charge, share: Share) -> ReviewReason:
    if charge.status == "cancelled":
        return "cancelled_charge"
    return "overpaid" if share.coberto else "second_payment"

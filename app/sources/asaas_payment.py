"""What an Asaas payment means.

Real money is known by the payment's id. A cash receipt is the merchant's own word, which can be taken back and given
again, and the boleto can then still be paid. So each receipt is a payment of its own, under a key of its own.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field

from app.core.fields import Day, Key, Money, PositiveMoney
from app.core.money import ZERO
from app.core.statuses import Method
from app.sources.items import (
    IF_READABLE,
    Fee,
    Fields,
    as_desconto,
    as_reference,
    as_tarifa,
    read_items,
    reversal,
    text_at,
)
from app.sources.paging import Rows
from app.sources.reports import Paid, Report, Reversed, keys_of
from app.sources.source import Page, Revocable

CASH = "RECEIVED_IN_CASH"
UNPAID = ("PENDING", "OVERDUE", "DUNNING_REQUESTED", "AWAITING_RISK_ANALYSIS", "AUTHORIZED")
CARDS = ("CREDIT_CARD", "DEBIT_CARD")
METHODS: dict[str, Method] = {"BOLETO": "boleto", "PIX": "pix", "TRANSFER": "transfer", **dict.fromkeys(CARDS, "card")}
DAYS_PAID = ("clientPaymentDate", "confirmedDate", "paymentDate")

_CASH_MARK = ":cash:"
_KEYS = {"nosso_numero": "nossoNumero", "reference": "externalReference", "data_vencimento": "dueDate"}


class _Refund(Fields):
    status: str
    value: Money
    dateCreated: Annotated[Day | None, IF_READABLE] = None


class _Discount(Fields):
    value: Fee = ZERO
    type: str = "FIXED"

    def off(self, face: Decimal) -> Decimal:
        return face * self.value / 100 if self.type == "PERCENTAGE" else self.value


class _Payment(Fields):
    id: Key
    # Money that is disputed, or on its way back, is still ours.
    status: Literal[
        "CONFIRMED",
        "RECEIVED",
        "DUNNING_RECEIVED",
        "RECEIVED_IN_CASH",
        "REFUND_REQUESTED",
        "REFUND_IN_PROGRESS",
        "REFUNDED",
        "CHARGEBACK_REQUESTED",
        "CHARGEBACK_DISPUTE",
        "AWAITING_CHARGEBACK_REVERSAL",
    ]
    billingType: str = "UNDEFINED"
    value: PositiveMoney
    originalValue: Money | None = None
    interestValue: Money = ZERO
    netValue: Fee | None = None
    discount: _Discount = _Discount()
    refunds: list[_Refund] = Field(default_factory=list)
    paid_on: Day = Field(validation_alias=AliasChoices(*DAYS_PAID))
    creditDate: Day | None = None
    dueDate: Day | None = None
    nossoNumero: Key | None = None
    externalReference: str | None = None


def id_of(item: Any) -> str | None:
    return text_at(item, "id")


def is_cash(item: Any) -> bool:
    status = text_at(item, "status")
    return status == CASH or (status == "RECEIVED" and text_at(item, "billingType") == CASH)


class Reader:
    """Reads payments in the light of the cash receipts that Liquida knew before it asked for them."""

    def __init__(self, revocable: Revocable) -> None:
        self._revocable = revocable
        self._standing: dict[str, list[str]] = defaultdict(list)
        for key, stands in revocable.items():
            if stands:
                self._standing[key.rpartition(_CASH_MARK)[0]].append(key)

    def standing_cash(self) -> set[str]:
        """The ids of the payments that have a receipt which still stands."""
        return set(self._standing)

    def read(self, items: Rows) -> Page:
        return read_items(items, self._read, id_of)

    def read_refunded(self, items: Rows, oldest: date) -> Page:
        """A payment from before that day is reversed only if Liquida has it."""
        return [_if_known(report) if _may_be_older(report, oldest) else report for report in self.read(items)]

    def _read(self, item: Any) -> list[Report]:
        status, payment_id = text_at(item, "status"), id_of(item) or ""
        news: Paid | Reversed | None
        if status in UNPAID:
            news = None
        elif status == "REFUNDED" and not any(item.get(day) for day in DAYS_PAID):
            keys = {"external_id": payment_id} | {name: item.get(theirs) for name, theirs in _KEYS.items()}
            news = reversal(payment_id, item, keys)
        elif is_cash(item):
            paid = _paid(item)
            news = replace(paid, key=self._cash_key(paid), revocable=True, desconto=ZERO, method=None)
        else:
            news = _paid(item)
        undone = [key for key in self._standing.get(payment_id, ()) if not news or key != news.key]
        return [*(Reversed(key=key, evidence=item) for key in undone), *([news] if news else [])]

    def _cash_key(self, paid: Paid) -> str:
        """The first key for this day and amount that has not been taken back."""
        keys = (f"{paid.key}{_CASH_MARK}{paid.data_pagamento}:{paid.valor_pago}:{number}" for number in count(1))
        return next(key for key in keys if self._revocable.get(key, True))


def _may_be_older(report: Report, oldest: date) -> bool:
    if isinstance(report, Paid):
        return report.data_pagamento < oldest and report.valor_estornado == report.valor_pago
    return isinstance(report, Reversed) and (report.data_vencimento or date.min) < oldest


def _if_known(report: Report) -> Reversed:
    assert isinstance(report, Paid | Reversed)
    day = max((day for day, _ in report.refunds), default=None) if isinstance(report, Paid) else None
    return Reversed(key=report.key, day=day, maybe_old=True, evidence=report.evidence, **keys_of(report))


def _paid(item: Any) -> Paid:
    payment = _Payment.model_validate(item)
    gross, face = payment.value, payment.originalValue or payment.value
    if payment.netValue is not None and payment.netValue > gross:  # Then `value` cannot have the interest in it.
        gross += payment.interestValue
    done = [refund for refund in payment.refunds if refund.status == "DONE"]
    refunded = sum((refund.value for refund in done), ZERO)
    if payment.status == "REFUNDED" and not refunded:
        refunded = gross
    return Paid(
        key=payment.id,
        external_id=payment.id,
        nosso_numero=payment.nossoNumero,
        reference=as_reference(payment.externalReference),
        valor=None if payment.interestValue and face == gross else face,
        data_vencimento=payment.dueDate,
        valor_pago=gross,
        juros=min(payment.interestValue, max(gross - face, ZERO)),
        desconto=as_desconto(face - gross, payment.discount.off(face)),
        tarifa=ZERO if payment.netValue is None else as_tarifa(gross - payment.netValue),
        valor_estornado=min(refunded, gross),
        refunds=tuple((refund.dateCreated, refund.value) for refund in done if refund.dateCreated),
        method=METHODS.get(payment.billingType),
        data_pagamento=payment.paid_on,
        data_credito=payment.creditDate,
        # A boleto that is paid by its QR code may come back as PIX, and is told by its nosso número.
        maybe_foreign=payment.billingType in CARDS or (payment.billingType != "BOLETO" and not payment.nossoNumero),
        evidence=item,
    )

"""The money: payments as sources reported them, the ledger's entries, and what a person may record."""

from datetime import date, datetime

from fastapi import Request
from pydantic import BaseModel, Field

from app.core.errors import NotFound
from app.core.fields import Key
from app.core.statuses import Channel, EntryType, Hold, Method, RefundStatus
from app.db.connection import one_moment
from app.db.rows import Row
from app.ledger.corrections import assignments, payments, refunds
from app.ledger.corrections.gate import Corrected
from app.ledger.details import read_payments
from app.web.api.corrections import ChargeCorrection, MayBeAnother, PaymentCorrection, TypedPayment
from app.web.api.fields import Amount, Day, Id, Money, Number, OfCharge, Reference
from app.web.api.paging import Cursor, Limit, Page, select_page
from app.web.api.routing import api_router

router = api_router("Payments")

_ON_CHARGE = """
    id = any(array(select payment_id from allocations
                   where charge_id = (select id from charges where reference = %s) and valor > 0))
"""


class Part(BaseModel):
    charge_id: int
    reference: str
    valor: Money
    valor_estornado: Money
    credito: Money
    transaction_id: int | None


class Refund(BaseModel):
    id: int
    channel: Channel
    valor: Money = Field(description="Negative for a chargeback that was won.")
    day: date | None
    status: RefundStatus
    reference: str | None = Field(description="The charge whose part it came out of.")


class Payment(BaseModel):
    id: int
    version: int
    source: str = Field(description="The account that it came into; `manual` if it was typed in with none.")
    boleto_id: int | None = Field(description="Null if it was typed in as paid some other way.")
    method: Method | None
    charge_id: int | None = Field(description="Of its largest part, as are `reference` and `transaction_id`.")
    reference: str | None
    hold: Hold | None = Field(description="Why it, or a part of it, is on no charge.")
    duplicate_of: int | None
    transaction_id: int | None = Field(description="Null until it is posted.")
    valor_pago: Money = Field(description="Gross: what the payer paid.")
    juros: Money
    desconto: Money
    tarifa: Money
    valor_estornado: Money = Field(description="The total refunded so far.")
    credito: Money = Field(description="What its charges did not need.")
    held: Money = Field(description="What is neither refunded nor on a charge.")
    data_pagamento: date
    data_credito: date | None
    history: bool
    parts: list[Part]
    refunds: list[Refund]
    created_at: datetime


class Transaction(BaseModel):
    id: int
    charge_id: int
    reference: str
    boleto_id: int | None
    payment_id: int
    tipo: EntryType
    valor: Money = Field(description="Negative for money that left the charge.")
    data_transacao: date
    status: str
    created_at: datetime


class PaymentIn(TypedPayment, ChargeCorrection):
    valor: Amount
    day: Day


class RefundIn(MayBeAnother, PaymentCorrection):
    valor: Amount
    day: Day | None = Field(None, description="Today, if left out.", examples=[None])
    reference: Key | None = Field(None, description="For a split payment: whose part it was.", examples=[None])


class Unassignment(PaymentCorrection):
    valor: Amount | None = Field(None, description="By default all of it.", examples=[None])
    origin: Key | None = Field(None, description="For a split payment: the charge that it leaves.", examples=[None])


class Assignment(Unassignment):
    reference: Key
    day: Day | None = Field(None, description="For one dated in the future: its true day.", examples=[None])


class Merge(PaymentCorrection):
    original_id: Number = Field(description="The payment that this one repeats.")


@router.get("/transactions", response_model=Page[Transaction])
def list_transactions(reference: OfCharge = None, cursor: Cursor = None, limit: Limit = 100) -> Row:
    """The ledger. Its entries never change."""
    select = "select t.*, c.reference from transactions t join charges c on c.id = t.charge_id"
    return select_page(select, "t.id", cursor, limit, {"c.reference = %s": reference})


@router.get("/payments", response_model=Page[Payment])
def list_payments(reference: OfCharge = None, cursor: Cursor = None, limit: Limit = 100) -> Row:
    with one_moment():
        page = select_page("select id from payments", "id", cursor, limit, {_ON_CHARGE: reference})
        return page | {"data": read_payments([row["id"] for row in page["data"]])}


@router.get("/payments/{id}", response_model=Payment)
def get_payment(id: Id) -> Row:
    with one_moment():
        for payment in read_payments([id]):
            return payment
    raise NotFound("Este pagamento não existe.")


@router.post("/charges/{reference:path}/payments", response_model=Payment, status_code=201)
def record_payment(request: Request, reference: Reference, body: PaymentIn) -> Row:
    """Record a payment that no source has reported, such as a Pix or cash."""
    return _payment_of(payments.pay(body.caller(request), reference, **body.options()))


@router.post("/payments/{id}/void", response_model=Payment)
def void_payment(request: Request, id: Id, body: PaymentCorrection) -> Row:
    """Take back a typed payment. If a source has since reported it too, that report stands."""
    return _payment_of(payments.void(body.caller(request), id, body.note))


@router.post("/payments/{id}/refunds", response_model=Payment)
def record_refund(request: Request, id: Id, body: RefundIn) -> Row:
    """Record that you returned this much more of the payment. Liquida itself moves no money."""
    return _payment_of(refunds.refund(body.caller(request), id, **body.options()))


@router.post("/payments/{id}/refunds/{refund_id}/void", response_model=Payment)
def void_refund(request: Request, id: Id, refund_id: Id, body: PaymentCorrection) -> Row:
    """Take back a typed refund."""
    return _payment_of(refunds.void_refund(body.caller(request), id, refund_id, body.note))


@router.post("/payments/{id}/assign", response_model=Payment)
def assign_payment(request: Request, id: Id, body: Assignment) -> Row:
    """Put the payment, or that much of it, on this charge. A duplicate becomes a payment of its own again."""
    return _payment_of(assignments.assign(body.caller(request), id, **body.options()))


@router.post("/payments/{id}/unassign", response_model=Payment)
def unassign_payment(request: Request, id: Id, body: Unassignment) -> Row:
    """Take the payment, or that much of it, off its charge. It is held, and goes to review."""
    return _payment_of(assignments.unassign(body.caller(request), id, **body.options()))


@router.post("/payments/{id}/merge", response_model=Payment)
def merge_payment(request: Request, id: Id, body: Merge) -> Row:
    """Say that it only repeats another. The reply is the one that stands."""
    return _payment_of(payments.merge(body.caller(request), id, **body.options()))


def _payment_of(result: Corrected) -> Row:
    assert result.payment_id
    return get_payment(result.payment_id)

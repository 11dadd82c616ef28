"""What settlement could not decide by itself."""

from datetime import date, datetime
from typing import Any

from fastapi import Request
from pydantic import BaseModel, Field

from app.core.fields import Key
from app.core.statuses import ReviewAction, ReviewReason
from app.db.rows import Row
from app.ledger import review_queue
from app.ledger.corrections import reviews
from app.web.api.corrections import PaymentCorrection, TypedPayment
from app.web.api.fields import Amount, Day, Id, Money
from app.web.api.paging import Cursor, Limit, Page, page_of
from app.web.api.routing import api_router

router = api_router("Reviews")


class Review(BaseModel):
    id: int
    reason: ReviewReason
    detail: str = Field(description="For finance staff, in Portuguese.")
    valor: Money | None = Field(description="What is at stake.")
    source: str
    payment_id: int | None
    refund_id: int | None
    charge_id: int | None
    reference: str | None
    external_id: str | None
    nosso_numero: str | None
    valor_pago: Money | None
    data_pagamento: date | None
    resolution: str | None
    closed_by: str | None
    closed_at: datetime | None
    created_at: datetime


class Evidence(BaseModel):
    channel: str | None
    origin: str | None
    evidence: Any = Field(description="As the source gave it.")
    created_at: datetime


class Suggestion(BaseModel):
    reference: str
    customer_name: str
    status: str
    valor: Money
    saldo: Money
    why: str


class ReviewDetail(Review):
    evidence: list[Evidence]
    suggestions: list[Suggestion] = Field(description="Charges that a held payment might belong to.")
    actions: list[ReviewAction] = Field(description="Those that can resolve it.")
    can_reopen: bool
    payment_version: int | None
    charge_version: int | None


class Resolution(TypedPayment, PaymentCorrection):
    """A field that the action does not use is refused."""

    action: ReviewAction
    reference: Key | None = Field(None, description="The charge, for `assign` and `pay`.")
    valor: Amount | None = Field(None, description="By default the whole payment, credit or balance.")
    day: Day | None = Field(None, description="For `pay` and `refund`; by default today.")
    origin: Key | None = Field(None, description="For `assign`: the charge that the money leaves.", examples=[None])


@router.get("/reviews", response_model=Page[Review])
def list_reviews(cursor: Cursor = None, limit: Limit = 100) -> Row:
    """The open ones."""
    return page_of(review_queue.list_open(int(cursor or 0), limit + 1), limit)


@router.get("/reviews/{id}", response_model=ReviewDetail)
def get_review(id: Id) -> Row:
    return review_queue.review_detail(id)


@router.post("/reviews/{id}/resolve", response_model=ReviewDetail)
def resolve_review(request: Request, id: Id, body: Resolution) -> Row:
    """It stays open while money is still at stake in it."""
    reviews.resolve(body.caller(request), id, **body.options())
    return get_review(id)


@router.post("/reviews/{id}/reopen", response_model=ReviewDetail)
def reopen_review(request: Request, id: Id, body: PaymentCorrection) -> Row:
    """Take back its answer. The reply is the review that now asks, which may be a new one."""
    return get_review(reviews.reopen(body.caller(request), id, body.note).review_id or id)

"""Mercado Pago's Payments API: polling by last update, and signed notices that only name a payment."""

import hmac
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from app.core import clock
from app.core.fields import Day, Key, Money, PositiveMoney
from app.core.log import log
from app.core.money import ZERO
from app.core.statuses import Method
from app.sources.client import Client
from app.sources.items import (
    IF_READABLE,
    Fee,
    Fields,
    as_reference,
    as_tarifa,
    notice_json,
    read_items,
    reversal,
    text_at,
)
from app.sources.paging import Pager, Slice, not_a_page
from app.sources.reports import Paid, Report
from app.sources.session import tls_context
from app.sources.source import Notice, Page, Poll, Request, RevocableOf, Source, Unverified
from app.sources.variables import HttpsUrl, Secret, Variables

OVERLAP = timedelta(hours=1)
SEARCHABLE = timedelta(days=364)
CLOCK_SKEW = timedelta(minutes=1)
BRASILIA = timezone(timedelta(hours=-3))
PAGE_SIZE = 100
UNPAID = ("pending", "in_process", "authorized", "cancelled", "rejected")
RETURNED = ("refunded", "charged_back")
METHODS: dict[str, Method] = {"ticket": "boleto", "bank_transfer": "pix", "credit_card": "card", "debit_card": "card"}


class MercadoPagoVariables(Variables):
    url: HttpsUrl = "https://api.mercadopago.com"
    token: Secret


class MercadoPago(Source):
    variables_model = MercadoPagoVariables
    polled = True

    def __init__(self, name: str, variables: MercadoPagoVariables) -> None:
        super().__init__(name, variables)
        token = variables.token.get_secret_value()
        self._testing = token.startswith("TEST-")
        self._client = Client(
            name,
            variables.url,
            credentials=self.variable("TOKEN"),
            headers={"Authorization": f"Bearer {token}"},
            tls=partial(tls_context, variables.ca_certificate),
        )

    def poll(self, poll: Poll) -> Iterator[Page]:
        start, end = poll.start(OVERLAP), clock.now() + CLOCK_SKEW
        if start < end - SEARCHABLE:
            start = end - SEARCHABLE
            log.warning("fetch.cut_short", source=self.name, since=start, reason="Only a year can be searched.")
        if start <= end:
            for rows in Pager(self.name, _id_of).read_range(self._slice, int(start.timestamp()), int(end.timestamp())):
                yield read_items(rows, self._read, _id_of)

    def verify(self, request: Request) -> Notice:
        """The time is signed but not judged: a retry may carry its first one, and a replay is only a repeat."""
        proof = dict(re.findall(r"(\w+)\s*=\s*([^,\s]+)", request.headers.get("x-signature", "")[:500]))
        subject = request.query.get("data.id", "")
        if not ("ts" in proof and any(self._signs(proof, form, request) for form in {subject, subject.lower()})):
            raise Unverified(f"The x-signature header was not made with {self.variable('WEBHOOK_SECRET')}.")
        # The body is not signed, so it names neither the payment nor the event.
        topic = request.query.get("type") or text_at(notice_json(request.body), "type") or "payment"
        payment_id = subject if topic == "payment" and re.fullmatch(r"[0-9]{1,30}", subject) else ""
        return Notice(f"{payment_id}:{proof['v1']}", payment_id.encode())

    def read_notice(self, body: bytes, revocable_of: RevocableOf) -> Page:
        payment = self._client.read_back(f"/v1/payments/{body.decode()}") if body.isdigit() else None
        return [] if payment is None else read_items([payment], self._read, _id_of)

    def _signs(self, proof: dict[str, str], subject: str, request: Request) -> bool:
        pairs = {"id": subject, "request-id": request.headers.get("x-request-id"), "ts": proof["ts"]}
        signed = "".join(f"{name}:{value};" for name, value in pairs.items() if value).encode(errors="replace")
        expected = hmac.digest(self.webhook_secret().encode(), signed, "sha256").hex()
        return hmac.compare_digest(expected.encode(), proof.get("v1", "").encode(errors="replace"))

    def _slice(self, first_second: int, last_second: int, offset: int) -> Slice:
        query = {
            "range": "date_last_updated",
            "begin_date": _instant(first_second),
            "end_date": _instant(last_second + 1),  # Ranges touch, whichever of their ends the provider includes.
            "sort": "id",
            "criteria": "asc",
            "limit": PAGE_SIZE,
            "offset": offset,
        }
        match self._client.get("/v1/payments/search", query):
            case {"results": list(rows), "paging": {"total": int(total), "limit": int(limit)}}:
                # The total has been seen to waver, so a full page is never taken for the last.
                following = offset + len(rows)
                return Slice(rows, total, bool(rows) and (following < total or len(rows) >= limit), following)
        raise not_a_page(self.name)

    def _read(self, item: Any) -> list[Report]:
        status = text_at(item, "status")
        if status in UNPAID or (status and item.get("live_mode") is False and not self._testing):
            return []
        if status in RETURNED and not item.get("date_approved"):
            keys = {"external_id": _id_of(item), "reference": item.get("external_reference")}
            won = text_at(item, "status_detail") == "reimbursed"
            return [] if won else [reversal(_id_of(item) or "", item, keys)]
        return [_paid(item)]


class _Details(Fields):
    total_paid_amount: Money = ZERO


class _Fee(Fields):
    amount: Fee = ZERO
    fee_payer: str = "collector"


class _Refund(Fields):
    status: str
    amount: Money
    date_created: Day


class _Payment(Fields):
    id: Key
    status: Literal["approved", "in_mediation", "refunded", "charged_back"]
    status_detail: str = ""
    currency_id: Literal["BRL"] = "BRL"
    payment_type_id: str = "ticket"
    external_reference: str | None = None
    transaction_amount: PositiveMoney
    transaction_amount_refunded: Money = ZERO
    transaction_details: _Details = _Details()
    fee_details: list[_Fee] = Field(default_factory=list)
    refunds: Annotated[list[_Refund] | None, IF_READABLE] = None
    date_last_updated: Annotated[AwareDatetime | None, IF_READABLE] = None
    date_approved: Day
    date_of_expiration: Day | None = None
    money_release_date: Day | None = None


def _id_of(item: Any) -> str | None:
    return text_at(item, "id")


def _instant(second: int) -> str:
    return datetime.fromtimestamp(second, BRASILIA).isoformat(timespec="milliseconds")


def _paid(item: Any) -> Paid:
    payment = _Payment.model_validate(item)
    boleto = payment.payment_type_id == "ticket"
    # On a card, the total also has the interest on instalments, which is never the merchant's.
    gross = (boleto and payment.transaction_details.total_paid_amount) or payment.transaction_amount
    won = payment.status_detail == "reimbursed"
    returned = payment.status in RETURNED and not won
    return Paid(
        key=payment.id,
        external_id=payment.id,
        reference=as_reference(payment.external_reference),
        valor=payment.transaction_amount,
        data_vencimento=payment.date_of_expiration if boleto else None,
        valor_pago=gross,
        tarifa=as_tarifa(sum((fee.amount for fee in payment.fee_details if fee.fee_payer == "collector"), ZERO)),
        valor_estornado=gross if returned else min(payment.transaction_amount_refunded, gross),
        refunds=tuple((made.date_created, made.amount) for made in payment.refunds or () if made.status == "approved"),
        chargeback_won=won,
        as_of=payment.date_last_updated,
        method=METHODS.get(payment.payment_type_id),
        data_pagamento=payment.date_approved,
        data_credito=payment.money_release_date,
        maybe_foreign=not boleto,
        evidence=item,
    )

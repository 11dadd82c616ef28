"""The generic source: a small protocol that any system can speak, with a cursor and Standard Webhooks."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, timedelta
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, SecretStr, ValidationError
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

from app.core.fields import Day, Key
from app.sources.client import Client
from app.sources.items import (
    IF_READABLE,
    Fields,
    is_blank,
    notice_json,
    read_items,
    reversal,
    text_at,
    unreadable_notice,
)
from app.sources.paging import never_ends, not_a_page
from app.sources.reports import KEY_NAMES, Paid, Report
from app.sources.session import tls_context
from app.sources.source import Notice, Page, Poll, Request, RevocableOf, Source, Unverified
from app.sources.variables import Secret, Url, Variables

OVERLAP = timedelta(hours=1)
PAGE_SIZE = 100
MOST_IDLE_PAGES = 200  # A server that filters after it pages may well send a few empty ones.

_KEYS = ("external_id", "nosso_numero", "reference")
_AMOUNTS = ("valor", "valor_pago", "valor_estornado", "juros", "desconto", "tarifa")
_DAYS = ("data_vencimento", "data_pagamento", "data_credito")


def _signing_secret(secret: SecretStr) -> SecretStr:
    try:
        Webhook(secret.get_secret_value())
    except (ValueError, EmptyWebhookSecretError):
        raise ValueError("must be a Standard Webhooks secret: whsec_ and then base64") from None
    return secret


class GenericVariables(Variables):
    url: Url
    token: Secret
    webhook_secret: Annotated[Secret, AfterValidator(_signing_secret)] | None = None


class Generic(Source):
    variables_model = GenericVariables
    polled = True

    def __init__(self, name: str, variables: GenericVariables) -> None:
        super().__init__(name, variables)
        self._client = Client(
            name,
            variables.url,
            credentials=self.variable("TOKEN"),
            headers={"Authorization": f"Bearer {variables.token.get_secret_value()}"},
            tls=partial(tls_context, variables.ca_certificate),
        )

    def poll(self, poll: Poll) -> Iterator[Page]:
        since = poll.start(OVERLAP).astimezone(UTC)
        query = {"updated_since": f"{since:%Y-%m-%dT%H:%M:%SZ}", "limit": PAGE_SIZE}
        cursors: set[str] = set()
        previous, idle = None, 0
        while True:
            reply = self._client.get("/boletos", query)
            items, cursor = reply.get("data"), reply.get("next_cursor")
            if not isinstance(items, list):
                raise not_a_page(self.name)
            yield read_items(items, _read, _id_of)
            if is_blank(cursor):
                return
            previous, idle = items, 0 if items and items != previous else idle + 1
            if str(cursor) in cursors or idle >= MOST_IDLE_PAGES:
                raise never_ends(self.name)
            cursors.add(str(cursor))
            query["cursor"] = str(cursor)

    def verify(self, request: Request) -> Notice:
        try:
            Webhook(self.webhook_secret()).verify(request.body, dict(request.headers), json_parse=False)
        except WebhookVerificationError as error:
            raise Unverified(f"{error}.") from None
        return Notice(request.headers["webhook-id"], request.body)

    def read_notice(self, body: bytes, revocable_of: RevocableOf) -> Page:
        notice = notice_json(body)
        if notice is None:
            return [unreadable_notice(body)]
        if notice.get("type") != "boleto.updated":
            return []
        return read_items([notice.get("data")], _read, _id_of)


class _Status(Fields):
    status: Key


class _Identity(Fields):
    external_id: Key
    payment_id: Key | None = None
    data_estorno: Annotated[Day | None, IF_READABLE] = None


def _id_of(item: Any) -> str | None:
    return text_at(item, "payment_id") or text_at(item, "external_id")


def _read(item: Any) -> list[Report]:
    status = text_at(item, "status") or _Status.model_validate(item).status
    if status not in ("paid", "refunded"):
        return []
    identity = _Identity.model_validate(item)
    key = identity.payment_id or identity.external_id
    stated = {name: value for name in (*_AMOUNTS, *_DAYS) if not is_blank(value := item.get(name))}
    stated |= {name: text_at(item, name) or value for name in _KEYS if not is_blank(value := item.get(name))}
    try:
        paid = Paid(key=key, evidence=item, **stated)
    except ValidationError:
        if status == "paid":
            raise
        keys = {name: stated.get(name) for name in KEY_NAMES}  # A refund need not repeat its payment.
        return [reversal(key, item, keys | {"day": identity.data_estorno})]
    if status == "refunded":
        paid = replace(paid, valor_estornado=paid.valor_pago)
    if identity.data_estorno:
        paid = replace(paid, refunds=((identity.data_estorno, paid.valor_estornado),))
    return [paid]

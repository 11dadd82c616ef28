"""Charges and payments with a past, made by the real ledger and outbox, for the tests of what displays them."""

from contextlib import suppress
from datetime import date
from decimal import Decimal

from app.broker.retries import GiveUp, RetryLater
from app.core.clock import today
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.recording.record import record
from app.outbox.deliver import deliver
from app.outbox.listeners import LISTENERS
from app.sources.reports import Paid
from tests.support import scalar, sql
from tests.support.ledger import settle_all

ANA = CustomerDraft(reference="C-7", name="Ána Conceição", email="Ana@example.com", document="52998224725")


def bill(number, valor="100.00", customer=ANA):
    """Charge INV-n, whose boleto has the external id bol_n and the nosso número n. Returns its id."""
    boleto = BoletoDraft(
        source="main",
        valor=Decimal(valor),
        data_vencimento=date(2090, 1, 10),
        external_id=f"bol_{number}",
        nosso_numero=f"{number:08}",
    )
    draft = ChargeDraft(reference=f"INV-{number}", valor=Decimal(valor), customer=customer, boletos=(boleto,))
    assert register([draft])[0].result == "created"
    return scalar("select id from charges where reference = %s", draft.reference)


def hear(number, valor="100.00", *, key=None, channel="api", **fields):
    """A poll reports a payment of boleto n."""
    fields.setdefault("data_pagamento", today())
    paid = Paid(key=key or f"pay_{number}", external_id=f"bol_{number}", valor_pago=valor, **fields)
    record("main", [paid], channel=channel, origin="poll", start_day=date(2020, 1, 1))


def pay(number, valor="100.00", **fields):
    hear(number, valor, **fields)
    settle_all()


def attempt_all():
    """One attempt at each pending delivery, due or not."""
    for listener, delivery_id in sql(
        "update deliveries set next_attempt_at = now() where status = 'pending' returning listener, id::text"
    ):
        with suppress(RetryLater, GiveUp):
            deliver(LISTENERS[listener], delivery_id)

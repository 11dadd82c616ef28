"""Many payments that all name one charge, as a plan with a single reference brings: recorded, settled and refunded."""

import secrets
import time
from decimal import Decimal
from unittest.mock import patch

from app.core.clock import today
from app.db.connection import connection, db
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import ChargeDraft, CustomerDraft
from app.ledger.recording.record import record
from app.ledger.settlement.settle import settle
from app.sandbox.environment import isolated
from app.sandbox.postgres import Postgres
from app.sources.reports import Paid

PAYMENTS = 1500
PAGE = 100
VALOR = Decimal("100.00")


def run(scale: float) -> dict[str, object]:
    count = round(PAYMENTS * scale)
    with (
        Postgres() as postgres,
        postgres.database() as url,
        isolated(DATABASE_URL=url, AMQP_URL="amqp://unused.invalid", SECRET_KEY=secrets.token_hex()),
        patch("app.ledger.recording.save.wake"),
    ):
        register([ChargeDraft(reference="PLAN", valor=VALOR, customer=CustomerDraft(reference="C", name="Ana"))])
        figures: dict[str, object] = {"payments": count}
        for name, refunded in (("paid", Decimal(0)), ("refunded", VALOR)):
            started = time.monotonic()
            slowest = max(_hear(range(first, min(first + PAGE, count)), refunded) for first in range(0, count, PAGE))
            figures[f"{name}: recorded and settled, s"] = round(time.monotonic() - started, 1)
            figures[f"{name}: longest that a page kept other payments waiting, ms"] = round(slowest * 1000)
        return figures


def _hear(numbers: range, refunded: Decimal) -> float:
    shared = {"reference": "PLAN", "valor_pago": VALOR, "valor_estornado": refunded, "data_pagamento": today()}
    page = [Paid(key=f"pay_{n}", external_id=f"bol_{n}", **shared) for n in numbers]
    started = time.monotonic()
    record("main", page, channel="api", origin="poll", start_day=today())
    seconds = time.monotonic() - started
    with connection():
        waiting = db.execute_sql("select id from boletos where status = 'aguardando_processamento' order by id")
        for (boleto_id,) in waiting.fetchall():
            settle(boleto_id)
    return seconds

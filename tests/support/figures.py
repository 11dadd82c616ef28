"""Rows of a chosen age, for the tests of what counts and times them."""

from uuid import uuid4

from app.core.ids import new_id
from tests.support import scalar, sql

AGO = "now() - make_interval(secs => %s)"


def posted(valor="100.00", *, took=0.0, ago=0.0, history=False):
    """A payment that was posted so many seconds ago, so many after it arrived. Returns its id."""
    reference = str(uuid4())
    customer = scalar("insert into customers (reference, name) values (%s, 'Ana') returning id", reference)
    charge = scalar(
        "insert into charges (customer_id, reference, valor) values (%s, %s, %s) returning id",
        customer,
        reference,
        valor,
    )
    return scalar(
        f"""
        with boleto as (insert into boletos (source, charge_id) values ('main', %s) returning id, charge_id),
        payment as (
            insert into payments (source, boleto_id, valor_pago, data_pagamento, history, created_at)
            select 'main', id, %s, current_date, %s, {AGO} from boleto returning *
        ), part as (
            insert into allocations (payment_id, charge_id, valor, posted)
            select payment.id, charge_id, valor_pago, valor_pago from payment, boleto
        )
        insert into transactions (charge_id, boleto_id, payment_id, tipo, valor, data_transacao, created_at)
        select charge_id, boleto_id, payment.id, 'payment', valor_pago, data_pagamento, {AGO} from payment, boleto
        returning payment_id
        """,
        *(charge, valor, history, ago + took, ago),
    )


def refunded(payment_id, valor):
    sql(
        """
        with payment as (update payments set valor_estornado = %s where id = %s returning *), part as (
            update allocations a set valor_estornado = p.valor_estornado, posted = a.valor - p.valor_estornado
            from payment p where p.id = a.payment_id returning a.*
        )
        insert into transactions (charge_id, payment_id, tipo, valor, data_transacao)
        select charge_id, payment_id, 'reversal', -valor_estornado, current_date from part
        """,
        *(valor, payment_id),
    )


def waiting_boleto(ago):
    sql(f"insert into boletos (source, status, waiting_since) values ('main', 'aguardando_processamento', {AGO})", ago)


def endpoint(status="active"):
    url = "https://erp.test/hunter2"
    return scalar("insert into webhook_endpoints (url, secret, status) values (%s, '', %s) returning id", url, status)


def delivery(listener, *, endpoint_id=None, status="pending", ago=0, due_ago=0):
    return scalar(
        f"""
        with event as (insert into events (id, type, body, deliveries) values (%s, 'test', '{{}}', 1) returning id)
        insert into deliveries (id, event_id, listener, endpoint_id, status, created_at, next_attempt_at, give_up_at)
        select id, id, %s, %s, %s, {AGO}, {AGO}, now() from event returning id::text
        """,
        *(new_id(), listener, endpoint_id, status, ago, due_ago),
    )


def attempt(listener, error=None, *, ago=0):
    sql(
        "insert into delivery_attempts (delivery_id, number, duration_ms, reply, error, created_at)"
        f" values (%s, 1, 1, '', %s, {AGO})",
        *(delivery(listener, status="delivered"), error, ago),
    )


def review():
    sql("insert into reviews (key, reason, detail, source) values (%s, 'unmatched', '', 'main')", str(uuid4()))

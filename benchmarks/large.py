"""A year of settled boletos, written straight into the tables, for the benchmarks that need a large ledger.

Boleto n has the reference OLD-n, the external id old_n and the nosso número 10,000,000,000 + n. Its customer, K-k,
has one a month and the address payerk@example.com. The last was paid yesterday. Nothing is left to settle or send.
"""

from app.core.clock import today
from app.core.secrets import encrypt
from app.db.connection import WHOLE_TABLES, connection, db, transaction

# One boleto in 8 is late, with juros; one in 20 has a desconto; one in 500 is overpaid, and the excess refunded.
_PLAN = """
    create temporary view plan as
    select n, k, day, valor, juros, desconto, refund, valor + juros - desconto + refund as gross,
           day + case when juros > 0 then -(1 + n %% 9) else n %% 5 end as due,
           (day + time '12:00') at time zone 'UTC' + (n %% 36000) * interval '1 second' as at
    from generate_series(1, %(boletos)s) as n,
         lateral (select 1 + (n - 1) %% %(customers)s,
                         %(today)s - 1 - ((%(boletos)s - n) * 365::bigint / %(boletos)s)::int) as who (k, day),
         lateral (select round(49.9 + (k::bigint * 7919 %% 150000) / 100.0, 2)) as price (valor),
         lateral (select case when n %% 8 = 3 then round(valor * 0.023, 2) else 0 end,
                         case when n %% 20 = 6 then round(valor * 0.05, 2) else 0 end,
                         case when n %% 500 = 0 then 10 else 0 end) as parts (juros, desconto, refund);

    create function pg_temp.uuid7(at timestamptz) returns uuid language sql as $$
        select (lpad(to_hex((extract(epoch from at) * 1000)::bigint), 12, '0') || '7'
                || right(replace(gen_random_uuid()::text, '-', ''), 19))::uuid
    $$;
    create function pg_temp.check_digit(digits text) returns text language sql as $$
        select (sum(substr(digits, i, 1)::int * (length(digits) + 2 - i)) * 10 %% 11 %% 10)::text
        from generate_series(1, length(digits)) as i
    $$
"""

_LEDGER = """
    insert into sources (name, start_day) values (%(source)s, %(today)s - 366) on conflict do nothing;

    insert into customers (id, reference, name, email, document)
    select k, 'K-' || k,
           concat_ws(' ', ('{Ana,João,Maria,José,Luíza,Pedro,Beatriz,Caio,Helena,Otávio,Yara}'::text[])[1 + k %% 11],
                     ('{Souza,Lima,Conceição,Araújo,Barros,Gonçalves,Nunes}'::text[])[1 + k %% 7],
                     ('{Silva,Santos,Oliveira,Pereira,Costa,Ribeiro,Almeida,Simões,Rocha}'::text[])[1 + k %% 9]),
           'payer' || k || '@example.com', ten || pg_temp.check_digit(ten)
    from generate_series(1, %(customers)s) as k,
         lateral (select (200000000 + k)::text || pg_temp.check_digit((200000000 + k)::text)) as cpf (ten);

    insert into charges (id, customer_id, reference, valor, valor_coberto, status, version, created_at, updated_at)
    select n, k, 'OLD-' || n, valor, valor, 'paid', 2 + sign(refund), at - interval '15 days', at from plan;

    insert into boletos (id, source, external_id, charge_id, nosso_numero, valor, data_vencimento, data_pagamento,
                         valor_pago, status, processed_at, created_at, updated_at)
    select n, %(source)s, 'old_' || n, n, 10000000000 + n, valor, due, day, gross, 'recebido', at,
           at - interval '15 days', at
    from plan;

    {payments};

    insert into reports (id, source, channel, key, digest, payment_id, origin, evidence, created_at)
    select id, source, 'api', api_key, md5(api_key), id, 'poll',
           json_build_object('external_id', api_key, 'status', 'paid', 'valor_pago', valor_pago::text,
                             'juros', juros::text, 'desconto', desconto::text, 'tarifa', tarifa::text,
                             'data_pagamento', data_pagamento, 'data_credito', data_credito), created_at
    from payments;

    insert into transactions (id, charge_id, boleto_id, payment_id, tipo, valor, data_transacao, created_at, updated_at)
    select n, n, n, n, 'payment', gross, day, at, at from plan
    union all
    select %(boletos)s + n / 500, n, n, n, 'reversal', -refund, day, at, at from plan where refund > 0
"""

_PAYMENTS = """
    insert into payments (id, source, boleto_id, api_key, method, valor_pago, juros, desconto, tarifa, valor_estornado,
                          data_pagamento, data_credito, created_at, updated_at)
    select n, %(source)s, n, 'old_' || n, 'boleto', gross, juros, desconto, 1.99, refund, day, day + 1, at, at
    from plan;

    insert into allocations (payment_id, charge_id, valor, valor_estornado, juros, desconto, unsettled, posted,
                             transaction_id, coberto)
    select n, n, gross, refund, juros, desconto, false, gross - refund, n, valor from plan;

    insert into refunds (payment_id, charge_id, channel, valor, day, status, posted, created_at)
    select n, n, 'api', refund, day, 'standing', true, at from plan where refund > 0
"""
PAYMENTS_OF_SCHEMA_1 = """
    insert into payments (id, source, boleto_id, api_key, valor_pago, juros, desconto, tarifa, valor_estornado,
                          estorno_lancado, data_pagamento, data_credito, charge_id, transaction_id,
                          created_at, updated_at)
    select n, %(source)s, n, 'old_' || n, gross, juros, desconto, 1.99, refund, refund, day, day + 1, n, n, at, at
    from plan
"""

_OUTBOX = """
    insert into events (id, type, charge_id, charge_version, customer_id, payment_id, body, deliveries, created_at)
    select pg_temp.uuid7(t.created_at), type, t.charge_id, kinds.version, c.id, t.payment_id,
           json_build_object('type', type, 'timestamp', t.created_at, 'data', json_build_object(
               'boleto_id', t.boleto_id, 'charge_id', t.charge_id, 'transaction_id', t.id, 'source', p.source,
               'external_id', p.api_key, 'reference', 'OLD-' || t.charge_id, 'charge_status', 'paid',
               'charge_version', kinds.version, 'valor_pago', p.valor_pago::text,
               'data_pagamento', p.data_pagamento,
               'customer', json_build_object('id', c.id, 'reference', c.reference, 'name', c.name, 'email', c.email,
                                             'document', c.document))),
           deliveries, t.created_at
    from transactions as t
    join payments as p on p.id = t.payment_id
    join customers as c on c.id = 1 + (t.charge_id - 1) %% %(customers)s
    join (values ('payment', 'boleto.processado', 2, 2), ('reversal', 'boleto.estornado', 3, 1))
         as kinds (tipo, type, version, deliveries) using (tipo)
    order by t.id;

    insert into deliveries (id, event_id, listener, endpoint_id, recipient, status, attempts, next_attempt_at,
                            give_up_at, delivered_at, created_at)
    select pg_temp.uuid7(created_at), id, listener, endpoint_id, recipient, 'delivered', 1, created_at,
           created_at + interval '72 hours', created_at + interval '1 second', created_at
    from events, lateral (values ('webhook', %(endpoint_id)s::bigint, null),
                                 ('email', null, 'payer' || customer_id || '@example.com'))
                 as sent (listener, endpoint_id, recipient)
    where listener = 'webhook' or type = 'boleto.processado';

    insert into delivery_attempts (delivery_id, number, status_code, duration_ms, reply, created_at)
    select id, 1, case listener when 'webhook' then 200 else 250 end, 40, 'OK', delivered_at from deliveries
"""


def fill(boletos: int, *, source: str = "main", endpoint_id: int | None = None, payments: str = _PAYMENTS) -> None:
    """Fill the configured database, whose ledger must be empty and whose user must be a superuser.

    The webhooks went to `endpoint_id`, or else to an endpoint that has since been removed.
    """
    with transaction():
        db.execute_sql(
            "set local session_replication_role = replica;"  # Checking foreign keys would take most of the time.
            f"{WHOLE_TABLES}; set local work_mem = '128MB'"
        )
        values = {
            "boletos": boletos,
            "customers": max(1, boletos // 12),
            "source": source,
            "today": today(),
            "endpoint_id": endpoint_id or _removed_endpoint(),
        }
        for script in (_PLAN, _LEDGER.replace("{payments}", payments), _OUTBOX):
            db.execute_sql(script, values)
        for table in ("customers", "charges", "boletos", "payments", "reports", "transactions"):
            db.execute_sql(f"select setval(pg_get_serial_sequence('{table}', 'id'), max(id)) from {table}")
        db.execute_sql("drop view plan; drop function pg_temp.uuid7, pg_temp.check_digit")
    with connection():
        db.execute_sql("set statement_timeout = 0")
        db.execute_sql("vacuum analyze")
        db.connection().close()  # The pool must not hand out a session with no time limit.


def _removed_endpoint() -> int:
    [(endpoint_id,)] = db.execute_sql(
        "insert into webhook_endpoints (url, secret, status) values (%s, %s, 'removed') returning id",
        ("https://erp.invalid/liquida", encrypt("whsec_unused")),
    )
    return int(endpoint_id)

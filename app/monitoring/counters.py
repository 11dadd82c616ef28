"""Counters for the whole fleet, at no cost to the work that they count.

Settlement and delivery write no counter. The monitor job adds their new rows up by the minute, and a reader adds
the few rows that have come since. So counters are exact, cheap to read, and outlive the rows that are pruned.
"""

import time
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from app.db.connection import connection, db, take_turn, transaction

BATCH = 20_000
KEPT_HOURS = 48
WRITERS_WAIT_SECONDS = 2

PROCESSING_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 150, 300, 900, 3600)
"""The histogram of processing time: `processing_bucket_N` counts what was slower than N of these."""

# What the rows `new` of each table add to which counters, as (instant, name, value).
_TALLIES = {
    "payments": "select created_at, 'boletos_synced', 1 from new",
    "transactions": f"""
        select new.created_at, tally.*
        from new
        join payments on payments.id = new.payment_id
        left join boletos on boletos.id = new.boleto_id,
        -- A payment that was held for its charge waits for a worker only from when it is released.
        lateral (select case when boletos.waiting_since between payments.created_at and new.created_at
                             then boletos.waiting_since else least(payments.created_at, new.created_at) end)
            as waiting (since),
        lateral (select extract(epoch from new.created_at - since), tipo = 'payment', not payments.history)
            as fact (seconds, paid, live),
        lateral (
            select 'boletos_processed', 1 where paid
            union all select 'pagamentos', 1 where paid and live
            union all select 'valor_recebido', new.valor where paid and live
            union all select 'valor_estornado', -new.valor where tipo = 'reversal'
            union all select 'processing_seconds', seconds where paid and live
            union all select 'processing_bucket_' || width_bucket(seconds, array{list(PROCESSING_BOUNDS)}), 1
                      where paid and live
        ) as tally
        -- A correction counts at the time of what it corrects.
        union all
        select coalesce(refunds.created_at, payments.created_at), tally.*
        from new join payments on payments.id = new.payment_id left join refunds on refunds.id = new.refund_id,
        lateral (
            select 'valor_estornado', -new.valor where refund_id is not null
            union all select 'valor_recebido', new.valor where refund_id is null and not history
            union all select 'pagamentos', -1
                      where refund_id is null and not history and hold in ('voided', 'duplicate')
        ) as tally
        where tipo = 'correction'
    """,
    "delivery_attempts": """
        select created_at, (select listener from deliveries where deliveries.id = delivery_id)
                           || case when error is null then 's_sent' else '_errors' end, 1
        from new
    """,
    "failed_jobs": "select created_at, 'failed_jobs', 1 from new",
}


def roll_up() -> None:
    """Safe to run twice at once."""
    for table in _TALLIES:
        if last_id := _last_final_id(table):
            while _count_batch(table, last_id):
                pass
    with connection():
        db.execute_sql(
            """
            with old as (
                delete from counters where minute > '-infinity' and minute < now() - make_interval(hours => %s)
                returning name, value
            )
            insert into counters select '-infinity', name, sum(value) from old group by name
            on conflict (minute, name) do update set value = counters.value + excluded.value
            """,
            (KEPT_HOURS,),
        )


def read(day_start: datetime, recent_start: datetime) -> Iterator[tuple[str, datetime | None, Decimal, Decimal]]:
    """(name, minute, value, the part of it since `day_start`). All before `recent_start` is one row, of no minute.

    Call this inside `one_moment()`, lest a roll-up move rows between its two statements.
    """
    counted = dict(db.execute_sql("select name, last_id from counted_tables").fetchall())
    tails = " union all ".join(f"({_by_minute(table, f'id > {counted.get(table, 0):d}')})" for table in _TALLIES)
    yield from db.execute_sql(
        f"""
        select name, case when minute >= %s then minute end, sum(value),
               coalesce(sum(value) filter (where minute >= %s), 0)
        from (select minute, name, value from counters union all {tails}) as everything
        group by 1, 2
        """,
        (recent_start, day_start),
    )


def _by_minute(table: str, condition: str) -> str:
    return f"""
        with new as (select * from {table} where {condition})
        select date_trunc('minute', instant), name, sum(value)
        from ({_TALLIES[table]}) as tallies (instant, name, value) group by 1, 2
    """


def _last_final_id(table: str) -> int | None:
    """An id below which no more rows will appear, or None if that cannot be known just now.

    Ids are drawn before their transactions commit, so the highest in sight may be ahead of some that are not.
    Whoever holds such an id also holds the table's write lock, and is waited for.
    """
    with connection():
        (last_id,) = db.execute_sql(f"select max(id) from {table}").fetchall()[0]
        writers = _writers(table)
    give_up = time.monotonic() + WRITERS_WAIT_SECONDS
    while writers:
        if time.monotonic() > give_up:
            return None
        time.sleep(0.05)
        writers &= _writers(table)
    return last_id and int(last_id)


def _writers(table: str) -> set[str]:
    with connection():
        locks = db.execute_sql(
            """
            select virtualtransaction from pg_locks
            where relation = %s::regclass and mode = 'RowExclusiveLock'
              and database = (select oid from pg_database where datname = current_database())
            """,
            (table,),
        )
        return {writer for (writer,) in locks}


def _count_batch(table: str, last_id: int) -> bool:
    with transaction():
        take_turn("liquida.counters")
        mark = db.execute_sql("select last_id from counted_tables where name = %s", (table,)).fetchone()
        after = mark[0] if mark else 0
        if after >= last_id:
            return False
        until = min(after + BATCH, last_id)
        db.execute_sql(
            f"""
            insert into counters ({_by_minute(table, "id > %(after)s and id <= %(until)s")})
            on conflict (minute, name) do update set value = counters.value + excluded.value;
            insert into counted_tables values (%(table)s, %(until)s)
            on conflict (name) do update set last_id = excluded.last_id
            """,
            {"table": table, "after": after, "until": until},
        )
    return True

"""Pruning what only explains the past. The ledger, and whatever knows money when it comes again, is never pruned."""

from datetime import timedelta

from app.core.clock import now
from app.core.log import log
from app.core.settings import settings
from app.db.connection import connection, db
from app.db.leases import exclusive

BATCH = 1000

# Each statement prunes one batch, and finds it through an index.
_PRUNERS = {
    # Ids rise with time, so the old attempts are the first ones.
    "attempts": """
        delete from delivery_attempts
        where id = any(array(select id from delivery_attempts order by id limit %(batch)s)) and created_at < %(before)s
    """,
    "notice_bodies": """
        update processed_webhooks set body = null where id = any(array(
            select id from processed_webhooks where processed_at < %(before)s and body is not null limit %(batch)s))
    """,
    "failures": """
        delete from failed_jobs
        where id = any(array(select id from failed_jobs where closed_at < %(before)s limit %(batch)s))
    """,
    "idempotency_keys": """
        delete from idempotency_keys where (key, caller) in (
            select key, caller from idempotency_keys where started_at < %(before)s limit %(batch)s)
    """,
    # They hold payers' data, and serve only until their preview has been answered.
    "uploads": """
        delete from uploads where id = any(array(
            select id from uploads where updated_at < now() - interval '1 day' order by id limit %(batch)s))
    """,
    "suspects": """
        delete from suspects where (subject, actor) in (
            select subject, actor from suspects where unfinished = 0 and started_at < now() - interval '1 day'
            limit %(batch)s)
    """,
}


def prune() -> None:
    values = {"before": now() - timedelta(days=settings().retention_days), "batch": BATCH}
    with exclusive("prune", settings().lease_seconds) as lease:
        if not lease:
            return
        pruned = dict.fromkeys(_PRUNERS, 0)
        for name, statement in _PRUNERS.items():
            count = BATCH
            while count == BATCH and lease.renew():
                with connection():
                    count = db.execute_sql(statement, values).rowcount
                pruned[name] += count
        log.info("retention.pruned", **pruned)

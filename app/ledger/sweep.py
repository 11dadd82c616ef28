"""`process_boletos`: enqueues the boletos that wait with no message on its way."""

from app.broker.enqueue import enqueue, ready_count
from app.broker.jobs import PROCESS_BOLETO, PROCESS_BOLETOS
from app.broker.retries import RetryLater
from app.core.log import log
from app.core.settings import settings
from app.db.connection import connection
from app.db.leases import exclusive
from app.db.statement import Statement
from app.ledger.recording.rematch import rematch_all

BUSY_WAIT_SECONDS = 2
BATCH = 1000
"""One run enqueues no more than this, so that a year of history never stands before a new payment."""

_MARK = Statement(
    "mark_enqueued",
    """
    update boletos set enqueued_at = now()
    where id = any(array(
        select id from boletos
        where status = 'aguardando_processamento' and id > :after
          and (enqueued_at is null or :again and enqueued_at <= now() - make_interval(secs => :lease))
        order by id limit :chunk for no key update skip locked))
    returning id
    """,
)


def sweep() -> None:
    """A boleto that has a message gets another only when its lease has passed and the queue is empty."""
    with exclusive(PROCESS_BOLETOS.actor, settings().lease_seconds) as lease:
        if lease is None:  # The run under way may already have passed what this one was woken for.
            raise RetryLater(BUSY_WAIT_SECONDS)
        ready = ready_count(PROCESS_BOLETO.queue)
        count = _enqueue(again=ready == 0) if ready < BATCH else 0
        if count < BATCH:
            rematch_all()
    log.info("boletos.swept", enqueued=count, ready=ready)
    if count >= BATCH:  # From the back of the queue, it runs again when what it has just sent is done.
        enqueue([PROCESS_BOLETOS()])


def _enqueue(*, again: bool) -> int:
    config, count, after = settings(), 0, 0
    while count < BATCH:
        with connection():
            rows = _MARK.rows(after=after, again=again, lease=config.lease_seconds, chunk=config.process_chunk_size)
        if not rows:
            break
        chunk = sorted(boleto_id for (boleto_id,) in rows)
        enqueue([PROCESS_BOLETO(boleto_id) for boleto_id in chunk])
        count, after = count + len(chunk), chunk[-1]
    return count

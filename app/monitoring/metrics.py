"""The fleet's figures, from PostgreSQL and RabbitMQ. `liquida status`, `/metrics` and the console all show these."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import accumulate

from app.broker import publisher
from app.broker.jobs import QUEUES
from app.broker.queues import dead_letter_queue
from app.broker.ticks import scheduler_silence
from app.core import clock
from app.core.errors import TransientError
from app.core.money import CENT
from app.core.settings import settings
from app.db.connection import db, one_moment
from app.monitoring import counters
from app.monitoring.backlog import Stage, stages
from app.monitoring.counters import PROCESSING_BOUNDS
from app.sources.registry import sources

RECENT_MINUTES = 60

COUNTERS = {
    "boletos_synced": "Payments learned from a source, each once however often it was heard.",
    "boletos_processed": "Payments posted to the ledger.",
    "webhooks_sent": "Webhooks that a receiver accepted.",
    "emails_sent": "E-mails that the mail server accepted.",
    "webhook_errors": "Attempts at a webhook that failed.",
    "email_errors": "Attempts at an e-mail that failed.",
    "failed_jobs": "Failed jobs that were opened.",
}

Tally = defaultdict[str, Decimal]


@dataclass(frozen=True)
class Money:
    """What was posted today, whatever the day it was paid on. Payments that are history are left out."""

    pagamentos: int
    valor_recebido: Decimal
    valor_estornado: Decimal


@dataclass(frozen=True)
class Processing:
    """Seconds from a payment's arrival to its posting. Percentiles are estimated from the buckets."""

    count: int
    seconds: float
    mean: float | None
    p50: float | None
    p95: float | None
    p99: float | None
    buckets: list[int]
    """How many took up to each of PROCESSING_BOUNDS, and then how many in all."""


@dataclass(frozen=True)
class Queue:
    ready: int
    consumers: int
    dead_letters: int


@dataclass(frozen=True)
class SourceStatus:
    kind: str
    last_success_at: datetime | None = None
    last_error: str | None = None
    first_seen_at: datetime | None = None


@dataclass(frozen=True)
class Metrics:
    taken_at: datetime
    totals: dict[str, int]
    """Each of COUNTERS, since the installation began."""
    today: dict[str, int]
    history: dict[str, list[int]]
    """Each of COUNTERS by the minute, for RECENT_MINUTES. The last is the minute that is running."""
    money: Money
    processing: Processing
    """In the last RECENT_MINUTES."""
    processing_total: Processing
    stages: dict[str, Stage]
    """inbox, settlement, webhooks, emails and review."""
    open_failures: int
    open_reviews: int
    endpoints: dict[str, int]
    """How many are active, failing (active, but sent only probes), paused and disabled."""
    sources: dict[str, SourceStatus]
    queues: dict[str, Queue] | None
    """None while RabbitMQ does not answer."""
    scheduler_silence: float | None
    """Seconds since a scheduler was last seen; None if none ever was."""
    email_enabled: bool


def metrics() -> Metrics:
    """Call this outside any transaction."""
    depths = queues()
    taken_at = clock.now()
    this_minute = taken_at.replace(second=0, microsecond=0)
    minutes = [this_minute - timedelta(minutes=ago) for ago in reversed(range(RECENT_MINUTES))]
    total, today, recent = Tally(Decimal), Tally(Decimal), Tally(Decimal)
    by_minute = {}
    with one_moment():
        for name, minute, value, of_today in counters.read(clock.start_of(clock.day_of(taken_at)), minutes[0]):
            total[name] += value
            today[name] += of_today
            if minute:
                recent[name] += value
                by_minute[name, minute] = int(value)
        backlog = stages()
        return Metrics(
            taken_at=taken_at,
            totals={name: int(total[name]) for name in COUNTERS},
            today={name: int(today[name]) for name in COUNTERS},
            history={name: [by_minute.get((name, minute), 0) for minute in minutes] for name in COUNTERS},
            money=Money(
                int(today["pagamentos"]),
                today["valor_recebido"].quantize(CENT),
                today["valor_estornado"].quantize(CENT),
            ),
            processing=_processing(recent),
            processing_total=_processing(total),
            stages=backlog,
            open_failures=db.execute_sql("select count(*) from failed_jobs where closed_at is null").fetchall()[0][0],
            open_reviews=backlog["review"].waiting,
            endpoints=_endpoints(),
            sources=_sources(),
            queues=depths,
            scheduler_silence=scheduler_silence(),
            email_enabled=settings().email_url is not None,
        )


def queues() -> dict[str, Queue] | None:
    try:
        return {name: Queue(*publisher.depth(name), publisher.depth(dead_letter_queue(name)).ready) for name in QUEUES}
    except TransientError:
        return None


def _processing(tally: Tally) -> Processing:
    buckets = list(accumulate(int(tally[f"processing_bucket_{n}"]) for n in range(len(PROCESSING_BOUNDS) + 1)))
    count, seconds = buckets[-1], float(tally["processing_seconds"])
    if not count:
        return Processing(0, 0, None, None, None, None, buckets)
    p50, p95, p99 = (_percentile(buckets, share) for share in (0.5, 0.95, 0.99))
    return Processing(count, seconds, seconds / count, p50, p95, p99, buckets)


def _percentile(buckets: list[int], share: float) -> float:
    """Interpolated within its bucket, as Prometheus does."""
    rank = share * buckets[-1]
    low, below = 0.0, 0
    for high, within in zip(PROCESSING_BOUNDS, buckets, strict=False):
        if within >= rank:
            return low + (high - low) * (rank - below) / (within - below)
        low, below = high, within
    return low


def _endpoints() -> dict[str, int]:
    found = db.execute_sql(
        """
        select case when status = 'active' and next_probe_at is not null then 'failing' else status end, count(*)
        from webhook_endpoints where status <> 'removed' group by 1
        """
    )
    return dict.fromkeys(("active", "failing", "paused", "disabled"), 0) | dict(found.fetchall())


def _sources() -> dict[str, SourceStatus]:
    """The last success of a source that is not polled is its last return file."""
    rows = db.execute_sql(
        """
        select name, last_error, created_at, case when name = any(%s) then last_success_at
            else (select max(finished_at) from return_files where source = sources.name and undone_at is null) end
        from sources
        """,
        ([name for name, source in sources().items() if source.polled],),
    )
    stored = {name: (success, error, first_seen) for name, error, first_seen, success in rows}
    return {name: SourceStatus(source.kind, *stored.get(name, ())) for name, source in sources().items()}

"""What needs a person. A problem is a condition, never a row: a thousand failed webhooks are one problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from app.core.settings import settings
from app.db.connection import connection, db
from app.monitoring.metrics import Metrics
from app.sources.registry import sources

STALLED_SECONDS = 900
STILL_MINUTES = 5
MISSED_POLLS = 4
DAYS_WITHOUT_FILES = 7

_WORKERS = {"inbox": "fetch", "settlement": "process"}  # The other stages are named as their queues.

# A long line that moves, as after a large import, is no stall.
_PROGRESS = {
    "settlement": ["boletos_processed"],
    "webhooks": ["webhooks_sent", "webhook_errors"],
    "emails": ["emails_sent", "email_errors"],
}


@dataclass(frozen=True)
class Problem:
    key: str
    summary: str
    advice: str
    grew_at: datetime | None = None
    """When its latest failed job was opened."""


def problems(figures: Metrics) -> list[Problem]:
    with connection():
        return [
            *_stalls(figures),
            *_quiet_sources(figures),
            *_interrupted_files(),
            *_failed_jobs(),
            *_endpoints(),
            *_reviews(figures),
        ]


def duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds * 1000:.0f} ms"


def _stalls(figures: Metrics) -> Iterator[Problem]:
    config = settings()
    # Work whose message was lost rightly waits for a sweep.
    patience = max(STALLED_SECONDS, 2 * max(config.process_interval_seconds, config.relay_interval_seconds))
    for name, stage in figures.stages.items():
        moving = any(any(figures.history[counter][-STILL_MINUTES:]) for counter in _PROGRESS.get(name, ()))
        if stage.overdue_seconds > patience and not moving:
            yield Problem(
                f"stalled:{name}",
                f"Work has stalled at the {name} stage",
                f"Some of it has been due for {duration(stage.overdue_seconds)}, with {stage.waiting:,} waiting. "
                f"`liquida doctor` shows whether the {_WORKERS.get(name, name)} queue has workers.",
            )


def _quiet_sources(figures: Metrics) -> Iterator[Problem]:
    for name, source in sources().items():
        status = figures.sources[name]
        if not source.polled:
            since, patience = status.last_success_at, DAYS_WITHOUT_FILES * 86400.0
            advice = "Import the bank's return files."
        else:
            since = status.last_success_at or status.first_seen_at
            patience = max(MISSED_POLLS * settings().fetch_interval_seconds, STALLED_SECONDS)
            advice = f"{status.last_error or 'No poll has failed.'} `liquida doctor` tries it now."
        if since and (silence := (figures.taken_at - since).total_seconds()) > patience:
            summary = f"The source {name} has gone quiet"
            yield Problem(f"quiet:{name}", summary, f"It has not been read for {duration(silence)}. {advice}")


def _interrupted_files() -> Iterator[Problem]:
    files = db.execute_sql(
        """
        select id, source, name, undone_by is not null from return_files
        where undone_at is null and (finished_at is null or undone_by is not null)
          and created_at < now() - make_interval(secs => %s) order by id
        """,
        (STALLED_SECONDS,),
    )
    for file_id, source, name, is_being_undone in files:
        yield Problem(
            f"interrupted:{file_id}",
            f"A return file of the source {source} was only partly {'undone' if is_being_undone else 'imported'}",
            f"Run `liquida cnab undo {file_id}` again."
            if is_being_undone
            else f"Import {name} again: what was already recorded does not post twice.",
        )


def _failed_jobs() -> Iterator[Problem]:
    queues = db.execute_sql(
        """
        select open.queue, count, error, created_at
        from (select queue, count(*), max(id) as latest from failed_jobs where closed_at is null group by 1) as open
        join failed_jobs on id = latest
        order by 1
        """
    )
    for queue, count, error, opened_at in queues:
        yield Problem(
            f"failed:{queue}",
            f"Jobs have failed on the {queue} queue",
            f"{count:,} open; see `liquida failed list --queue {queue}`. The latest: {error}",
            opened_at,
        )


def _endpoints() -> Iterator[Problem]:
    # Its URL is left out, as it may hold a secret.
    for (endpoint_id,) in db.execute_sql("select id from webhook_endpoints where status = 'disabled' order by id"):
        yield Problem(
            f"disabled:{endpoint_id}",
            f"Webhook endpoint {endpoint_id} is disabled",
            f"It answered 410. Mend it and run `liquida endpoints resume {endpoint_id}`, or remove it.",
        )


def _reviews(figures: Metrics) -> Iterator[Problem]:
    if figures.open_reviews:
        advice = f"{figures.open_reviews:,} open. Decide them in the console, or see `liquida review list`."
        yield Problem("reviews", "Payments are waiting for review", advice)

"""Taking a delivery, and recording how its attempt went. `attempts` fences off a claim that outlived its lease.

The claims of a worker's threads share one statement and one commit, and so do their successes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from app.core.batcher import Batcher
from app.db.bulk import BulkInsert
from app.db.connection import connection, transaction
from app.db.statement import Statement
from app.outbox.listener import Claim
from app.outbox.listeners import LISTENERS
from app.senders.reply import Reply

# With a plain "=", a plan made while nothing was pending would look for the id all through the index of pending rows.
_IS_PENDING = "(d.status || '') = 'pending'"

_CLAIM = Statement(
    "claim_deliveries",
    f"""
    update deliveries d
    set attempts = d.attempts + 1, step = d.step + 1, leased_until = now() + make_interval(secs => :lease),
        in_doubt_since = coalesce(d.in_doubt_since, d.leased_until - make_interval(secs => :lease))
    from deliveries claimed
    join events e on e.id = claimed.event_id
    left join webhook_endpoints w on w.id = claimed.endpoint_id
    where claimed.id = any(:ids::text[]::uuid[]) and d.id = claimed.id
      and {_IS_PENDING} and d.next_attempt_at <= now() and coalesce(d.leased_until <= now(), true)
      and (w.id is null or w.status = 'active' and coalesce(w.next_probe_at <= now(), true))
    returning d.id::text, d.attempts, d.step, d.listener, d.recipient, d.content, d.in_doubt_since,
        e.id::text, e.charge_id, e.body, w.id, w.url,
        array_remove(array[w.secret, case when w.previous_secret_until > now() then w.previous_secret end], null),
        coalesce(w.failures, 0), w.next_probe_at is not null
    """,
)
_RELEASE = Statement(
    "release_delivery",
    """
    update deliveries set attempts = attempts - 1, step = step - 1, leased_until = null, enqueued_at = null
    where id = :id and attempts = :attempt
    """,
)
_INSERT_ATTEMPTS = BulkInsert(
    "insert_attempts", "delivery_attempts", "delivery_id, number, status_code, duration_ms, reply, error"
)
# Also where it was cancelled in mid-send: it did go out.
_DELIVERED = Statement(
    "mark_delivered",
    """
    update deliveries d
    set status = 'delivered', delivered_at = now(), leased_until = null, last_error = null, content = null
    from unnest(:ids::text[], :attempts::integer[]) sent (id, attempt)
    where d.id = sent.id::uuid and d.attempts = sent.attempt
    """,
)
_NOT_DELIVERED = Statement(
    "mark_not_delivered",
    f"""
    update deliveries d
    set status = case when :permanent or :may_expire and give_up_at <= now() then 'failed' else 'pending' end,
        next_attempt_at = now() + make_interval(secs => :wait),
        enqueued_at = case when :in_broker then now() + make_interval(secs => :wait) end,
        leased_until = null, last_error = :error, content = coalesce(:content, content),
        in_doubt_since = coalesce(in_doubt_since, case when :in_doubt then now() end)
    where id = :id and attempts = :attempt and {_IS_PENDING}
    returning status
    """,
)


class Attempt(NamedTuple):
    claim: Claim
    reply: Reply
    duration_ms: int


def claim_delivery(delivery_id: str, lease: float) -> Claim | None:
    """None if it is finished, not due, held by another, or bound for an endpoint that must be left alone."""
    return _claims.submit((str(UUID(delivery_id)), lease)).result()  # A malformed id fails alone, not its batch.


def record_success(attempt: Attempt) -> None:
    """Returns once it is committed."""
    _successes.submit(attempt).result()


def release(claim: Claim) -> None:
    """Hand it back untried, for the relay."""
    with connection():
        _RELEASE.run(id=claim.id, attempt=claim.attempt)


def insert_attempts(attempts: Sequence[Attempt]) -> None:
    _INSERT_ATTEMPTS(
        [
            {
                "delivery_id": claim.id,
                "number": claim.attempt,
                "status_code": reply.status_code,
                "duration_ms": duration_ms,
                "reply": reply.text,
                "error": reply.error,
            }
            for claim, reply, duration_ms in attempts
        ]
    )


def mark_not_delivered(
    claim: Claim, reply: Reply, content: str | None, *, wait: float, in_broker: bool, may_expire: bool
) -> str | None:
    """The row's new status, or None if it has moved on without this claim."""
    row = _NOT_DELIVERED.row(
        id=claim.id,
        attempt=claim.attempt,
        error=reply.error,
        permanent=reply.permanent,
        in_doubt=reply.in_doubt,
        content=content,
        wait=wait,
        in_broker=in_broker,
        may_expire=may_expire,
    )
    return row[0] if row else None


def _claim_all(wanted: list[tuple[str, float]]) -> list[Claim | None]:
    """Of two messages for one delivery, only the first gets it."""
    ids, leases = zip(*wanted, strict=True)
    with connection():
        claims = [Claim(*row) for row in _CLAIM.rows(ids=list(ids), lease=max(leases))]
        claimed = {claim.id: claim for claim in _with_facts(claims)}
    return [claimed.pop(delivery_id, None) for delivery_id in ids]


def _with_facts(claims: list[Claim]) -> Iterator[Claim]:
    for name in {claim.listener for claim in claims}:
        theirs, look_up = [claim for claim in claims if claim.listener == name], LISTENERS[name].look_up
        facts = look_up([claim.charge_id for claim in theirs if claim.charge_id]) if look_up else {}
        yield from (claim._replace(facts=facts.get(claim.charge_id or 0)) for claim in theirs)


def _record_successes(attempts: list[Attempt]) -> None:
    sent = sorted((attempt.claim.id, attempt.claim.attempt) for attempt in attempts)
    with transaction():
        insert_attempts(attempts)
        _DELIVERED.run(ids=[delivery_id for delivery_id, _ in sent], attempts=[number for _, number in sent])


_claims: Batcher[tuple[str, float], Claim | None] = Batcher(_claim_all)
_successes: Batcher[Attempt, None] = Batcher(_record_successes)

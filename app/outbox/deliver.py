"""One attempt at one delivery: claim it, send it with nothing held, record the result."""

import time

from app.broker.retries import LONGEST_BROKER_WAIT_SECONDS, GiveUp, RetryLater
from app.core.errors import describe
from app.core.ladder import wait_after
from app.core.log import log
from app.core.settings import settings
from app.db.connection import transaction
from app.db.failed_jobs import close_failure, open_failure
from app.outbox import claims, endpoint_health
from app.outbox.lanes import lanes
from app.outbox.listener import Claim, Listener, Sent
from app.outbox.relay import call_forward
from app.senders.reply import Reply

LEASE_MARGIN_SECONDS = 2


def deliver(listener: Listener, delivery_id: str) -> None:
    lease = max(settings().lease_seconds, listener.longest_send() + LEASE_MARGIN_SECONDS)
    claim = claims.claim_delivery(delivery_id, lease)
    if claim is None:
        log.info("delivery.skipped", delivery_id=delivery_id, listener=listener.name)
    elif claim.endpoint_id is None:
        _attempt(listener, claim)
    elif (claim.is_probe and not endpoint_health.take_probe(claim, lease)) or not lanes.enter(
        claim.endpoint_id, failing=claim.endpoint_failures >= endpoint_health.FAILURES_BEFORE_PROBING
    ):
        claims.release(claim)
        log.info("delivery.deferred", delivery_id=delivery_id, endpoint_id=claim.endpoint_id)
    else:
        try:
            _attempt(listener, claim)
        finally:
            if lanes.leave(claim.endpoint_id) and not call_forward(claim.endpoint_id):
                lanes.none_waiting(claim.endpoint_id)


def _attempt(listener: Listener, claim: Claim) -> None:
    started = time.monotonic()
    try:
        sent = listener.send(claim)
    except Exception as error:  # A broken template or a changed SECRET_KEY: it waits on the ladder to be mended.
        sent = Sent(Reply(None, "", error=describe(error)))
    if sent is None:
        log.info("delivery.cancelled", delivery_id=claim.id, listener=listener.name)
        close_failure(listener.job.actor, claim.id, "cancelled")
        return
    duration_ms = round((time.monotonic() - started) * 1000)

    write = log.warning if sent.reply.error else log.info
    write(
        f"{listener.name}.{'failed' if sent.reply.error else 'sent'}",
        delivery_id=claim.id,
        event_id=claim.event_id,
        charge_id=claim.charge_id,
        endpoint_id=claim.endpoint_id,
        attempt=claim.attempt,
        status_code=sent.reply.status_code,
        duration_ms=duration_ms,
        error=sent.reply.error,
    )
    if sent.reply.error:
        _record_failure(listener, claim, sent, duration_ms)
    else:
        _record_success(listener, claim, sent.reply, duration_ms)


def _record_success(listener: Listener, claim: Claim, reply: Reply, duration_ms: int) -> None:
    claims.record_success(claims.Attempt(claim, reply, duration_ms))
    if claim.attempt > 1 or claim.endpoint_failures:
        with transaction():
            endpoint_health.note_success(claim)
            close_failure(listener.job.actor, claim.id)


def _record_failure(listener: Listener, claim: Claim, sent: Sent, duration_ms: int) -> None:
    """The first waits are Dramatiq's. From the last of those attempts on there is a failed job, and the relay's."""
    reply, limit = sent.reply, settings().retry_attempts
    wait = wait_after(claim.step, reply.retry_after)
    exhausted = reply.permanent or claim.step >= limit
    in_broker = not exhausted and wait <= LONGEST_BROKER_WAIT_SECONDS
    with transaction():
        if claim.endpoint_id is not None:
            endpoint_health.note_failure(claim, reply)
        claims.insert_attempts([claims.Attempt(claim, reply, duration_ms)])
        status = claims.mark_not_delivered(
            claim, reply, sent.content, wait=wait, in_broker=in_broker, may_expire=exhausted
        )
        if status == "failed":  # No sweep looks at it again, so it must be listed even if this worker dies now.
            open_failure(
                listener.job.queue, listener.job.actor, [claim.id], str(reply.error), claim.attempt, in_all=True
            )
    if status and exhausted:
        raise GiveUp(str(reply.error), attempts=claim.attempt)
    if status and in_broker:
        raise RetryLater(wait)

from actors.declare import actor
from app.broker.jobs import PRUNE, RELAY, TIDY_FAILURES
from app.core.settings import settings
from app.db.leases import exclusive
from app.failures import retention, tidy
from app.intake.inbox import relay_notices
from app.intake.uploads.run import relay_uploads
from app.outbox.relay import relay_deliveries


@actor(RELAY)
def relay() -> None:
    with exclusive(RELAY.actor, settings().lease_seconds) as lease:
        if lease:
            relay_deliveries()
            relay_notices()
            relay_uploads()


@actor(TIDY_FAILURES)
def tidy_failures() -> None:
    tidy.tidy_failures()


@actor(PRUNE)
def prune() -> None:
    retention.prune()

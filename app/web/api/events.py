"""What happened, and how each listener was told."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from fastapi import Query
from pydantic import BaseModel, Field

from app.core.clock import start_of
from app.core.errors import Conflict
from app.core.fields import Key
from app.core.ids import first_id_at
from app.core.statuses import DeliveryStatus
from app.db.audit_log import note_action
from app.db.connection import connection, transaction
from app.db.rows import Row, select_rows
from app.outbox import relay, replay
from app.web.api.fields import Count, Day, Input, Number, OfCharge
from app.web.api.paging import Limit, Page, UuidCursor, select_one, select_page
from app.web.api.routing import By, api_router

router = api_router("Events and deliveries")

_EVENTS = """
    select id, type, charge_id, history, body::json -> 'timestamp' as timestamp, body::json -> 'data' as data
    from events
"""


class Event(BaseModel):
    id: UUID
    type: str
    timestamp: datetime
    data: dict[str, Any] = Field(description="As in the webhook.")
    charge_id: int | None
    history: bool = Field(description="Recorded, but not sent.")


class Delivery(BaseModel):
    id: UUID = Field(description="The `webhook-id`.")
    event_id: UUID
    listener: str = Field(examples=["webhook", "email"])
    endpoint_id: int | None
    recipient: str | None
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime
    last_error: str | None
    delivered_at: datetime | None
    created_at: datetime


class Attempt(BaseModel):
    number: int
    status_code: int | None
    duration_ms: int
    reply: str
    error: str | None
    created_at: datetime


class DeliveryWithHistory(Delivery):
    history: list[Attempt]


class Replay(Input):
    since: Day
    endpoint_id: Number | None = Field(None, description="All endpoints, if left out.", examples=[None])
    dry_run: bool = Field(False, strict=True)


@router.get("/events", response_model=Page[Event])
def list_events(
    type: Annotated[Key | None, Query(examples=["boleto.processado"])] = None,
    reference: OfCharge = None,
    since: Day | None = None,
    cursor: UuidCursor = None,
    limit: Limit = 100,
) -> Row:
    filters = {
        "type = %s": type,
        "charge_id = (select id from charges where reference = %s)": reference,
        "id >= %s": since and first_id_at(start_of(since)),
    }
    return select_page(_EVENTS, "id", cursor, limit, filters)


@router.get("/events/{id}", response_model=Event)
def get_event(id: UUID) -> Row:
    return select_one(_EVENTS, "id", id, "There is no such event.")


@router.post("/events/replay", status_code=202)
def replay_events(body: Replay, by: By) -> Count:
    """Send recorded events again, by webhook, and count the webhooks. No e-mail is repeated."""
    return Count(count=replay.replay(body.since, body.endpoint_id, by=by, dry_run=body.dry_run))


@router.get("/deliveries", response_model=Page[Delivery])
def list_deliveries(
    event_id: UUID | None = None,
    endpoint_id: Number | None = None,
    status: DeliveryStatus | None = None,
    cursor: UuidCursor = None,
    limit: Limit = 100,
) -> Row:
    filters = {"event_id = %s": event_id, "endpoint_id = %s": endpoint_id, "status = %s": status}
    return select_page("select * from deliveries", "id", cursor, limit, filters)


@router.get("/deliveries/{id}", response_model=DeliveryWithHistory)
def get_delivery(id: UUID) -> Row:
    with connection():
        delivery = select_one("select * from deliveries", "id", id, "There is no such delivery.")
        attempts = select_rows("select * from delivery_attempts where delivery_id = %(id)s order by number", id=id)
    return delivery | {"history": attempts}


@router.post("/deliveries/{id}/retry", response_model=DeliveryWithHistory, status_code=202)
def retry_delivery(id: UUID, by: By) -> Row:
    """Try a pending or failed delivery now, from the foot of the retry ladder."""
    with transaction():
        if not relay.retry_delivery(str(id)):
            raise Conflict("It was delivered or cancelled. To send a webhook again, replay its event.")
        note_action(by, "delivery.retry", f"delivery:{id}")
    return get_delivery(id)

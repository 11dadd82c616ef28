"""What a listener is given, and what it supplies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from app.broker.jobs import Job
from app.core.ids import new_id
from app.core.statuses import EventType
from app.senders.reply import Reply


@dataclass(frozen=True, slots=True)
class NewEvent:
    type: EventType
    data: Mapping[str, Any]
    charge_id: int | None = None
    charge_version: int | None = None
    customer_id: int | None = None
    payment_id: int | None = None
    history: bool = False
    """Recorded, but given to no listener."""
    id: str = field(default_factory=new_id)


class Envelope(NamedTuple):
    """One delivery that a listener asks for."""

    event_id: str
    endpoint_id: int | None = None
    recipient: str | None = None
    at_once: bool = True
    """False leaves it waiting in PostgreSQL, for the relay."""


class Claim(NamedTuple):
    """A delivery that this thread holds the lease of, with all that its send needs."""

    id: str
    attempt: int
    step: int
    listener: str
    recipient: str | None
    content: str | None
    in_doubt_since: datetime | None
    event_id: str
    charge_id: int | None
    body: str
    endpoint_id: int | None
    url: str
    secrets: list[str]
    """Still encrypted."""
    endpoint_failures: int
    is_probe: bool
    facts: dict[str, Any] | None = None
    """What its listener looked up about its charge, as it was claimed."""


class Sent(NamedTuple):
    reply: Reply
    content: str | None = None
    """What was sent, where later attempts could not be sure to make it again."""


class Listener(NamedTuple):
    name: str
    job: Job
    address: Callable[[Sequence[NewEvent]], Iterable[Envelope]]
    """Runs inside the transaction that raises the events, so it only decides who must know."""
    send: Callable[[Claim], Sent | None]
    """Runs in a worker, with no lock or connection held. None says that it has cancelled the delivery instead."""
    longest_send: Callable[[], float]
    """In seconds. A claim's lease outlasts it."""
    look_up: Callable[[Sequence[int]], Mapping[int, dict[str, Any]]] | None = None
    """For one that must say how charges stand now. It is given the ids of a whole batch of claims."""

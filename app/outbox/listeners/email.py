"""Sends the payer a receipt. It is true when it is sent: the charge and the address are read then."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter
from typing import Any

from app.broker.jobs import SEND_EMAIL
from app.core import jsontext
from app.core.errors import TransientError
from app.core.settings import settings
from app.db.connection import connection, take_turn, transaction
from app.db.models.outbox import Delivery, Event
from app.db.statement import Statement
from app.outbox.listener import Claim, Envelope, Listener, NewEvent, Sent
from app.senders.mail import Mail, send_mail
from app.senders.receipt import render_receipt

_PAID_BY = Statement(
    "charges_paid_by",
    """
    select c.id, a.unsettled, c.version, u.other_emails, u.id, u.reference, u.name, u.email, u.document,
           a.transaction_id, a.credito, a.posted, p.data_pagamento, p.method
    from charges c join customers u on u.id = c.customer_id,
    lateral (select * from allocations where charge_id = c.id and coberto > 0 offset 0) a
    join payments p on p.id = a.payment_id
    where c.id = any(:ids::bigint[]) and c.status = 'paid' and u.email || '' is not null
    order by c.id, p.data_pagamento, a.transaction_id
    """,
)
_CUSTOMER = ("id", "reference", "name", "email", "document")
_PAYMENT = ("transaction_id", "credito", "valor", "data_pagamento", "method")


def address(events: Sequence[NewEvent]) -> Iterator[Envelope]:
    """A charge that is no longer paid loses the receipts that have not gone out."""
    for event in events:
        if event.type == "boleto.processado":
            if settings().email_url and event.data["customer"]["email"] and not _repeats_a_receipt(event):
                customer = event.data["customer"]
                for recipient in _addresses(customer["email"], customer["other_emails"]):
                    yield Envelope(event.id, recipient=recipient)
        elif event.data.get("charge_status", "paid") != "paid":
            _cancel(_receipts(Event.charge_id == event.charge_id))


def look_up(charge_ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    """What their receipts would say now. One that is no longer paid, or whose customer has no address, is left out."""
    return {
        charge_id: _facts(list(rows)) for charge_id, rows in groupby(_PAID_BY.rows(ids=list(charge_ids)), itemgetter(0))
    }


def send(claim: Claim) -> Sent | None:
    """A retry sends what the first attempt rendered, even if the templates have changed, unless the facts have."""
    if claim.facts is None or not (recipient := _recipient(claim, claim.facts["addresses"])):
        _cancel(Delivery.id == claim.id)
        return None
    if claim.facts["unsettled"]:
        raise TransientError("A refund or a change of this charge's payment has yet to be settled.")
    announced = jsontext.loads(claim.body)["data"]
    data = announced | claim.facts
    announced_to = _addresses(announced["customer"]["email"], announced["customer"].pop("other_emails", None))

    key = claim.id
    addresses = data.pop("addresses")
    has_changed = any(data[name] != announced[name] for name in ("customer", "charge_version"))
    if has_changed or recipient not in announced_to:  # It is another mail now.
        to_another = "" if recipient == addresses[0] else recipient
        key += "." + hashlib.sha256((jsontext.dumps(data) + to_another).encode()).hexdigest()[:12]
    earlier = jsontext.loads(claim.content) if claim.content else None
    mail = Mail(**earlier) if earlier and earlier.pop("key", claim.id) == key else render_receipt(data)
    reply = send_mail(mail, recipient, key, claim.in_doubt_since)
    return Sent(reply, jsontext.dumps(asdict(mail) | {"key": key}) if reply.error else None)


def _addresses(first: str, others: Sequence[str] | None) -> list[str]:
    return [first, *(other for other in dict.fromkeys(others) if other != first)] if others else [first]


def _recipient(claim: Claim, addresses: Sequence[str]) -> str | None:
    """Where its address was corrected, one that none of the charge's other receipts is for, if there is any."""
    if claim.recipient in addresses:
        return claim.recipient
    with transaction():
        take_turn(f"liquida.receipts:{claim.event_id}")
        others = Delivery.select(Delivery.recipient).where(Delivery.event_id == claim.event_id)
        taken = {delivery.recipient for delivery in others.where(Delivery.status != "cancelled")}
        if vacant := next((address for address in addresses if address not in taken), None):
            Delivery.update(recipient=vacant).where(Delivery.id == claim.id).execute()
    return vacant


def _facts(rows: list[tuple[Any, ...]]) -> dict[str, Any]:
    payments = [dict(zip(_PAYMENT, row[-len(_PAYMENT) :], strict=True)) for row in rows]
    _, _, version, other_emails, *values = rows[0]
    customer = dict(zip(_CUSTOMER, values, strict=False))
    return {
        "unsettled": any(unsettled for _, unsettled, *_ in rows),
        "charge_version": version,
        "customer": customer,
        "addresses": _addresses(customer["email"], other_emails),
        "transaction_id": max(payment["transaction_id"] for payment in payments),
        "valor_pago": str(sum(payment["valor"] for payment in payments)),
        "credito": sum(payment["credito"] for payment in payments),
        "data_pagamento": str(payments[-1]["data_pagamento"]),
        "pagamentos": payments,
    }


def _repeats_a_receipt(event: NewEvent) -> bool:
    """A refund was taken back, and the payer already has the receipt of that payment."""
    if event.data["tipo"] != "correction":
        return False
    of_payment = _receipts((Event.charge_id == event.charge_id) & (Event.payment_id == event.payment_id))
    return Delivery.select().where(of_payment, Delivery.status == "delivered").exists()


def _receipts(of_events: Any) -> Any:
    return Delivery.event_id.in_(Event.select(Event.id).where(of_events)) & (Delivery.listener == LISTENER.name)


def _cancel(receipts: Any) -> None:
    unsent = Delivery.status.in_(["pending", "failed"])
    with connection():
        Delivery.update(status="cancelled", content=None, leased_until=None).where(receipts, unsent).execute()


LISTENER = Listener("email", SEND_EMAIL, address, send, lambda: settings().email_timeout_seconds, look_up)

"""All that is known of one charge, or of a payment that has none: the answer to "I already paid"."""

from dataclasses import dataclass
from typing import Any

from app.core.errors import NotFound
from app.db.connection import one_moment
from app.db.rows import Row, nest, select_rows
from app.ledger.details import add_agreements, add_bank_events, read_payments

# Queries here sort by `id + 0`, which the primary key cannot serve: walking it would read the whole table.

# A transfer's other side is the entry of the opposite sign that was made with it.
_ENTRIES = """
    select t.*, (select reference from charges where id = (
        select charge_id from transactions
        where payment_id = t.payment_id and tipo = 'transfer' and t.tipo = 'transfer' and created_at = t.created_at
          and valor * t.valor < 0 limit 1)) as other_reference
    from transactions t where charge_id = %(id)s order by id + 0
"""


@dataclass(frozen=True)
class Story:
    """Every list is oldest first."""

    charge: Row | None
    """With the `agreement` that replaced it, the charges that it `replaces`, and whether it `is_settled`."""
    customer: Row | None
    invoice: Row | None
    boletos: list[Row]
    """Each with its `bank_events` and its `bank_status`."""
    payments: list[Row]
    """Each with its `decision`, its `parts` and `refunds`, and the `reports` of it that channels gave."""
    transactions: list[Row]
    reviews: list[Row]
    events: list[Row]
    """Each with its `deliveries`, and each of those with its `attempts`."""
    actions: list[Row]
    """What people did, from the audit log."""


def charge_story(charge_id: int) -> Story:
    with one_moment():
        charges = select_rows("select *, valor - valor_coberto as saldo from charges where id = %(id)s", id=charge_id)
        if not charges:
            raise NotFound("Esta cobrança não existe.")
        add_agreements(charges)
        return _story(charges[0], select_rows("select * from boletos where charge_id = %(id)s", id=charge_id))


def boleto_story(boleto_id: int) -> Story:
    """The story of the boleto's charge or, while it has none, its own."""
    with one_moment():
        boletos = select_rows("select * from boletos where id = %(id)s", id=boleto_id)
        if not boletos:
            raise NotFound("Este boleto não existe, ou já foi incorporado a uma cobrança.")
        if boletos[0]["charge_id"] is None:
            return _story(None, boletos)
    return charge_story(boletos[0]["charge_id"])


def payment_story(payment_id: int) -> Story:
    """One payment, with its boleto, apart from any charge."""
    with one_moment():
        query = "select * from boletos where id = (select boleto_id from payments where id = %(id)s)"
        return _story(None, select_rows(query, id=payment_id), payment_id)


def _story(charge: Row | None, boletos: list[Row], payment_id: int | None = None) -> Story:
    charge_id = charge["id"] if charge else None
    customers = select_rows("select * from customers where id = %(id)s", id=charge["customer_id"]) if charge else []
    invoices = select_rows("select * from invoices where reference = %(key)s", key=charge and charge["reference"])
    add_bank_events(boletos)
    payments = _payments(charge_id, boletos, payment_id)
    reviews = select_rows(
        """
        select id, reason, detail, valor, payment_id, resolution, closed_by, closed_at, created_at from reviews
        where charge_id = %(id)s or payment_id = any(%(payments)s) and (charge_id is null or %(id)s is null)
        order by id + 0
        """,
        id=charge_id,
        payments=_ids(payments),
    )
    subjects = {"charge": [charge] if charge else [], "boleto": boletos, "payment": payments, "review": reviews}
    actions = select_rows(
        "select * from audit_log where subject = any(%(subjects)s) order by id + 0",
        subjects=[f"{kind}:{row['id']}" for kind, rows in subjects.items() for row in rows],
    )
    return Story(
        charge=charge,
        customer=customers[0] if customers else None,
        invoice=invoices[0] if invoices else None,
        boletos=sorted(boletos, key=lambda boleto: boleto["id"]),
        payments=payments,
        transactions=select_rows(_ENTRIES, id=charge_id),
        reviews=reviews,
        events=_events(charge_id),
        actions=actions,
    )


def _payments(charge_id: int | None, boletos: list[Row], payment_id: int | None) -> list[Row]:
    """Those that are or were on the charge, and those of its boletos. `here` is the part that is on it."""
    related = select_rows(
        "select payment_id as id from allocations where charge_id = %(id)s"
        " union select id from payments where boleto_id = any(%(boletos)s)",
        id=charge_id,
        boletos=_ids(boletos),
    )
    payments = read_payments([payment_id] if payment_id else _ids(related))
    reports = select_rows(
        "select payment_id, channel, origin, evidence, created_at from reports"
        " where payment_id = any(%(ids)s) order by id + 0",
        ids=_ids(payments),
    )
    nest(payments, "reports", reports, "payment_id")
    for payment in payments:
        payment["here"] = next((part for part in payment["parts"] if part["charge_id"] == charge_id), None)
        payment["decision"] = _decision(payment, payment["here"])
    return payments


def _decision(payment: Row, here: Row | None) -> str:
    """What settlement made of a payment, in a word: why it is held, or where its money went."""
    if here is None:
        return str(payment["hold"] or "elsewhere")
    kept = here["valor"] - here["valor_estornado"]
    if here["unsettled"]:
        return "waiting"
    if not kept:
        return "refunded"
    if here["credito"]:
        return "credit" if here["credito"] >= kept else "applied_with_credit"
    return "applied"


def _events(charge_id: int | None) -> list[Row]:
    events = select_rows(
        "select id, type, history, charge_version, created_at from events where charge_id = %(id)s", id=charge_id
    )
    deliveries = select_rows(
        """
        select d.id, d.event_id, d.listener, d.endpoint_id, coalesce(e.url, d.recipient) as recipient, d.status,
               d.next_attempt_at, d.last_error, d.delivered_at
        from deliveries d left join webhook_endpoints e on e.id = d.endpoint_id
        where d.event_id = any(%(ids)s::uuid[]) order by d.listener desc, d.id
        """,
        ids=_ids(events),
    )
    attempts = select_rows(
        "select * from delivery_attempts where delivery_id = any(%(ids)s::uuid[]) order by number", ids=_ids(deliveries)
    )
    nest(deliveries, "attempts", attempts, "delivery_id")
    nest(events, "deliveries", deliveries, "event_id")
    return sorted(events, key=lambda event: event["id"])


def _ids(rows: list[Row]) -> list[Any]:
    return [row["id"] for row in rows]

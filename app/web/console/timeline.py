"""A story as one list, in order of time."""

from datetime import datetime
from typing import NamedTuple

from app.db.rows import Row
from app.ledger.story import Story

# These, like a manual report, come with an action on the charge that says the same.
TOLD_TWICE = ("review.assign", "review.accept", "review.refund", "review.pay")


class Step(NamedTuple):
    at: datetime
    kind: str
    row: Row


def timeline(story: Story) -> list[Step]:
    """What one transaction wrote has one instant, and keeps the order of cause and effect in which it is listed."""
    rows = {
        "charge": [story.charge] if story.charge else [],
        "action": [action for action in story.actions if action["action"] not in TOLD_TWICE],
        "bank": [event for boleto in story.boletos for event in boleto["bank_events"]],
        "report": [
            report | {"payment": payment, "again": place > 0}
            for payment in story.payments
            for place, report in enumerate(payment["reports"])
            if report["channel"] != "manual"
        ],
        "entry": story.transactions,
        "review": story.reviews,
        "event": story.events,
    }
    steps = [Step(row["created_at"], kind, row) for kind in rows for row in rows[kind]]
    steps += [Step(review["closed_at"], "review_closed", review) for review in story.reviews if review["closed_at"]]
    return sorted(steps, key=lambda step: step.at)

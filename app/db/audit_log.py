"""Who did what, when and why."""

from collections.abc import Mapping, Sequence

from app.db.bulk import BulkInsert

_INSERT = BulkInsert("insert_actions", "audit_log", "actor, action, subject, note, details")


def note_action(actor: str, action: str, subject: str, note: str | None = None, **details: object) -> None:
    """Call this inside the transaction that does the action."""
    note_actions(actor, action, [(subject, details)], note)


def note_actions(
    actor: str, action: str, details: Sequence[tuple[str, Mapping[str, object]]], note: str | None = None
) -> None:
    """One action on each of many subjects."""
    shared = {"actor": actor, "action": action, "note": note}
    _INSERT([shared | {"subject": subject, "details": its} for subject, its in details])

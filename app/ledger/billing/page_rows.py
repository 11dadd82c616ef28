"""A sheet's row on its way into the ledger."""

from dataclasses import dataclass, field

from app.ledger.billing.drafts import Change, Registered, Result, SheetRow
from app.ledger.matching.boletos import Boleto


@dataclass(slots=True, eq=False)
class PageRow:
    said: SheetRow
    reference: str = ""
    """Of its charge."""
    boleto: Boleto | None = None
    """The stored one that has its keys or, failing that, its due date. Once it is stored, its own."""
    result: Result = "unchanged"
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refusal: str = ""
    question: str | None = None

    def refuse(self, why: str, question: str | None = None) -> None:
        self.result, self.refusal, self.question = "refused", why, question

    def note(self, change: Change) -> None:
        self.changes.append(change)
        self.result = "created" if self.result == "created" else "updated"

    def outcome(self) -> Registered:
        return Registered(self.result, self.refusal, self.question, self.reference, self.changes, self.warnings)

"""What an import did, or would do."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import cast

from typing_extensions import TypedDict  # Pydantic describes only this one in OpenAPI, before Python 3.12.

from app.core.money import ZERO
from app.intake.sheets.staging import Staged
from app.intake.sheets.table import Column
from app.ledger.billing.drafts import Registered

MOST_LISTED = 10_000
MOST_CAUSES = 100
EXAMPLES = 5

_PARTICULARS = re.compile(r'"[^"]*"|[0-9][0-9.,/]*')


class Remark(TypedDict):
    row: int
    message: str


class Cause(TypedDict):
    """The rows that have one thing wrong."""

    message: str
    """Of the first of them."""
    count: int
    rows: list[int]
    """The first few."""


class RowChange(TypedDict):
    row: int
    reference: str
    customer: str
    of: str
    """One of "customer", "charge" and "boleto"."""
    field: str
    old: str | None
    new: str | None


class Totals(TypedDict):
    """The sum of the column of amounts, and its parts."""

    sheet: str
    open: str
    paid: str
    cancelled: str
    alternatives: str
    """Further boletos of one charge, which are not owed again."""
    refused: str


class SheetImported(TypedDict):
    """Each row of data is counted once: as created, updated, unchanged or refused. The lists stop at 10,000."""

    created: int
    updated: int
    unchanged: int
    refused: int
    totals: Totals
    changes: list[RowChange]
    errors: list[Remark]
    warnings: list[Remark]
    error_causes: list[Cause]
    warning_causes: list[Cause]
    asks_same_reference: bool
    """Some rows were refused until `same_reference` is given."""
    asks_source: bool
    """Some name no bank or account, and were refused until `source` is given."""
    columns: list[Column]
    statuses: dict[str, str | None]
    """Each text of the status column, with what it was taken to mean. So with the accounts."""
    accounts: dict[str, str | None]


class Remarks:
    def __init__(self) -> None:
        self.listed: list[Remark] = []
        self._causes: dict[str, Cause] = {}

    def add(self, row: int, messages: Sequence[str]) -> None:
        if len(self.listed) < MOST_LISTED:
            self.listed.append(Remark(row=row, message=" ".join(messages)))
        for message in messages:
            key = _PARTICULARS.sub("", message)
            if key in self._causes or len(self._causes) < MOST_CAUSES:
                cause = self._causes.setdefault(key, Cause(message=message, count=0, rows=[]))
                cause["count"] += 1
                cause["rows"] += [row] if cause["count"] <= EXAMPLES else []

    def causes(self) -> list[Cause]:
        return sorted(self._causes.values(), key=lambda cause: -cause["count"])


class Summary:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.errors, self.warnings = Remarks(), Remarks()
        self._totals = dict.fromkeys(("open", "paid", "cancelled", "alternatives", "refused"), ZERO)
        self._changes: list[RowChange] = []
        self._asks_same_reference = False

    def add_page(self, page: Sequence[Staged], outcomes: Sequence[Registered]) -> None:
        """Refused rows are left for `add_errors`."""
        charges = set()
        for (number, row, warnings), outcome in zip(page, outcomes, strict=True):
            if outcome.result == "refused":
                self._asks_same_reference |= outcome.field == "same_reference"
                continue
            self.counts[outcome.result] += 1
            is_counted = outcome.reference in charges and row.status != "cancelled"
            self._totals["alternatives" if is_counted else row.status or "open"] += row.boleto.valor
            if row.status != "cancelled":
                charges.add(outcome.reference)
            if warnings or outcome.warnings:
                self.warnings.add(number, [*warnings, *outcome.warnings])
            if outcome.changes and len(self._changes) < MOST_LISTED:
                self._changes += [
                    RowChange(
                        row=number,
                        reference=outcome.reference,
                        customer=row.customer.name,
                        of=of,
                        field=name,
                        old=_text(old),
                        new=_text(new),
                    )
                    for of, name, old, new in outcome.changes
                ]

    def add_repeats(self, repeats: Iterable[tuple[int, str]]) -> None:
        for number, valor in repeats:
            self.counts["unchanged"] += 1
            self._totals["alternatives"] += Decimal(valor)
            self.warnings.add(number, ["Repete uma linha anterior, e conta uma só vez."])

    def add_errors(self, errors: Iterable[tuple[int, str, str | None]]) -> None:
        for number, problems, valor in errors:
            self.counts["refused"] += 1
            self._totals["refused"] += Decimal(valor or 0)
            self.errors.add(number, problems.split("\n"))

    def result(
        self, columns: list[Column], statuses: dict[str, str | None], accounts: dict[str, str | None]
    ) -> SheetImported:
        totals = {"sheet": sum(self._totals.values()), **self._totals}
        return SheetImported(
            created=self.counts["created"],
            updated=self.counts["updated"],
            unchanged=self.counts["unchanged"],
            refused=self.counts["refused"],
            totals=cast(Totals, {name: str(total) for name, total in totals.items()}),
            changes=sorted(self._changes[:MOST_LISTED], key=lambda change: change["row"]),
            errors=self.errors.listed,
            warnings=sorted(self.warnings.listed, key=lambda warning: warning["row"]),
            error_causes=self.errors.causes(),
            warning_causes=self.warnings.causes(),
            asks_same_reference=self._asks_same_reference,
            asks_source=accounts.get("", "") is None,
            columns=columns,
            statuses=statuses,
            accounts={text: source for text, source in accounts.items() if text},
        )


def _text(value: object) -> str | None:
    return None if value is None else ", ".join(value) if isinstance(value, list) else str(value)

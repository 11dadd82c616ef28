"""A dry run stores no page, so each is tried behind the earlier rows that it would have met in the ledger."""

from collections.abc import Iterator, Sequence

from app.intake.sheets.staging import StagedSheet
from app.ledger.billing.drafts import Change, Registered, SameReference, SheetRow
from app.ledger.billing.sheet_rows import register_rows
from app.ledger.matching.boletos import strip_zeros


def try_page(rows: Sequence[SheetRow], sheet: StagedSheet, choice: SameReference | None) -> list[Registered]:
    claimed = sheet.claimed([key for row in rows for key in _keys(row)])
    earlier = [row for reference in dict.fromkeys(claimed.values()) for row in sheet.rows_of(reference)]
    outcomes = register_rows([*earlier, *rows], sheet, choice, by="", dry_run=True)[len(earlier) :]
    sheet.claim(
        (key, row.reference)
        for row, outcome in zip(rows, outcomes, strict=True)
        if outcome.result in ("created", "updated")
        for key in _keys(row, outcome.changes)
    )
    return [_once_for_a_customer(row, outcome, sheet) for row, outcome in zip(rows, outcomes, strict=True)]


def _keys(row: SheetRow, changes: Sequence[Change] = ()) -> Iterator[str]:
    """The id and the number that it takes, and those that it gives up."""
    boleto = row.boleto
    keys = [("external_id", boleto.external_id), ("nosso_numero", boleto.nosso_numero)]
    for name, key in keys + [(each.field, each.old) for each in changes if each.field in dict(keys)]:
        if key:
            yield f"{name} {boleto.source} {strip_zeros(str(key))}"


def _once_for_a_customer(row: SheetRow, outcome: Registered, sheet: StagedSheet) -> Registered:
    """Only the first row that changes a customer would find anything to change."""
    others = [change for change in outcome.changes if change.of != "customer"]
    if len(others) == len(outcome.changes):
        return outcome
    if not sheet.claimed([key := f"customer {row.customer.reference}"]):
        sheet.claim([(key, row.reference)])
        return outcome
    return outcome._replace(
        result="unchanged" if outcome.result == "updated" and not others else outcome.result, changes=others
    )

"""Imports a sheet: all of it is read first, and then its good rows are stored, a page at a time."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import BinaryIO

from app.db.audit_log import note_action
from app.db.connection import transaction
from app.intake.progress import Progress, unheard
from app.intake.sheets.dry_run import try_page
from app.intake.sheets.header import Header
from app.intake.sheets.lines import LineReader
from app.intake.sheets.mappings import Mappings, SheetMapping
from app.intake.sheets.refused import write_refused
from app.intake.sheets.staging import PAGE_ROWS, StagedSheet
from app.intake.sheets.summary import SheetImported, Summary
from app.intake.sheets.table import Table, open_table
from app.ledger.billing.drafts import Registered, SameReference, SheetRow
from app.ledger.billing.row_statuses import CANCELLED
from app.ledger.billing.sheet_rows import register_rows
from app.ledger.corrections.charges import cancel_unpaid
from app.ledger.corrections.gate import Caller
from app.sources.registry import choose_source, sources


def import_sheet(
    file: BinaryIO,
    source: str | None,
    *,
    by: str,
    name: str | None = None,
    same_reference: SameReference | None = None,
    mapping: SheetMapping | None = None,
    dry_run: bool = False,
    refused_to: BinaryIO | None = None,
    progress: Progress = unheard,
) -> SheetImported:
    """`source` is that of the rows that name none. The refused rows are written to `refused_to`, as a CSV.

    Raises InvalidInput, having written nothing, for an unknown source or a file that cannot be read as a whole.
    """
    mappings, summary = Mappings(mapping or SheetMapping()), Summary()
    with (
        open_table(file, lambda number, cells: Header(number, cells, mappings.of(cells).columns)) as table,
        closing(StagedSheet()) as sheet,
    ):
        header = table.header
        mappings.check_titles(header)
        if source or len(sources()) < 2 or "account" not in header.columns:
            source = choose_source(source)
        if unknown := ", ".join(map(header.label, header.unknown())):
            summary.warnings.add(header.number, [f"Colunas ignoradas: {unknown}."])
        reader = LineReader(table, mappings.of(header.cells), source, summary.warnings.add)
        _read(table, reader, sheet, progress)

        for done, page in sheet.pages():
            rows = [staged.row for staged in page]
            outcomes = try_page(rows, sheet, same_reference) if dry_run else _store(rows, sheet, same_reference, by)
            results = zip(page, outcomes, strict=True)
            sheet.refuse((staged.number, outcome.message) for staged, outcome in results if outcome.result == "refused")
            summary.add_page(page, outcomes)
            progress("importing", done / max(sheet.count, 1))

        summary.add_repeats(sheet.repeats())
        summary.add_errors(sheet.errors())
        if refused_to:
            write_refused(table, sheet.errors(), refused_to)
        imported = summary.result(table.columns(), reader.statuses, reader.sources)
    if not dry_run:
        mappings.remember(header)
        _log(imported, by, name, sorted(filter(None, set(reader.sources.values()))))
    return imported


def _read(table: Table, reader: LineReader, sheet: StagedSheet, progress: Progress) -> None:
    rows = table.rows()
    while batch := list(islice(rows, PAGE_ROWS)):
        sheet.add([line for row in batch if (line := reader.read(*row))])
        progress("reading", table.position() / table.size)
    sheet.finish(month_first=reader.puts_month_first, accounts=reader.doubtful_accounts())


def _store(rows: Sequence[SheetRow], sheet: StagedSheet, choice: SameReference | None, by: str) -> list[Registered]:
    outcomes = register_rows(rows, sheet, choice, by=by, dry_run=False)
    if cancelled := [outcome.reference for outcome in outcomes if CANCELLED in outcome.changes]:
        cancel_unpaid(Caller(by), cancelled, "Cancelada, segundo a planilha.")
    return outcomes


def _log(imported: SheetImported, by: str, name: str | None, its_sources: Sequence[str]) -> None:
    if imported["created"] or imported["updated"]:
        with transaction():
            counts = {"created": imported["created"], "updated": imported["updated"], "refused": imported["refused"]}
            note_action(by, "sheet.import", f"source:{', '.join(its_sources)}", None, file=name, **counts)

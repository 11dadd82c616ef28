from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli import output

if TYPE_CHECKING:
    from app.intake.sheets import SheetImported

commands = typer.Typer()

CHANGES_SHOWN = 50

Meanings = list[str] | None


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A CSV or XLSX with one boleto a row.", exists=True, dir_okay=False)],
    source: Annotated[str | None, typer.Option(help="Whose boletos these are, where a row names no bank.")] = None,
    same_reference: Annotated[
        Literal["instalments", "reissues"] | None,
        typer.Option(case_sensitive=False, help="What one reference with several due dates is: debts, or one debt."),
    ] = None,
    column: Annotated[Meanings, typer.Option(metavar="TITLE=FIELD", help="What a column is, or `ignore`.")] = None,
    status: Annotated[Meanings, typer.Option(metavar="WORD=open|paid|cancelled", help="What a status means.")] = None,
    account: Annotated[Meanings, typer.Option(metavar="TEXT=SOURCE", help="Whose a bank or account is.")] = None,
    refused: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the refused rows to this CSV.")] = None,
    dry_run: output.DryRun = False,
    json: output.Json = False,
) -> None:
    """Load customers, charges and boletos from a sheet.

    Good rows load even when others are bad, and the file can be run again safely. Exits 1 if any row is bad.
    What --column, --status and --account say is remembered for sheets with the same columns.
    """
    from app.cli.progress import progress_bar
    from app.core.errors import InvalidInput
    from app.intake.sheets import SheetMapping, UnknownColumns, import_sheet

    mapping = SheetMapping.from_pairs(column or [], status or [], account or [])
    if refused and refused.exists() and refused.samefile(file):
        raise InvalidInput("--refused would overwrite the sheet: name another file.")
    try:
        with ExitStack() as stack:
            imported = import_sheet(
                stack.enter_context(output.open_input(file)),
                source,
                by=output.operator(),
                name=file.name,
                same_reference=same_reference,
                mapping=mapping,
                dry_run=dry_run,
                refused_to=stack.enter_context(refused.open("wb")) if refused else None,
                progress=stack.enter_context(progress_bar()),
            )
    except UnknownColumns as error:
        titles = ", ".join(column["title"] for column in error.columns)
        raise InvalidInput(f"{error} Diga qual é qual com --column TÍTULO=CAMPO. Os títulos são: {titles}.") from None
    if json:
        output.print_json(imported)
    else:
        _print_imported(imported, dry_run)
    if imported["refused"]:
        raise typer.Exit(1)


@commands.command()
def template(file: Annotated[Path, typer.Argument(help="Such as cobrancas.xlsx.", dir_okay=False)]) -> None:
    """Write a workbook to fill in and import."""
    from app.core.errors import InvalidInput
    from app.intake.sheets.template import blank_sheet

    if file.exists():
        raise InvalidInput(f"{file} already exists.")
    file.write_bytes(blank_sheet())


def _print_imported(imported: "SheetImported", dry_run: bool) -> None:
    if changes := imported["changes"]:
        output.print_table(
            ("row", "reference", "customer", "of", "field", "old", "new"),
            (list(each.values()) for each in changes[:CHANGES_SHOWN]),
        )
        print("There are more changes: --json lists them.\n" if changes[CHANGES_SHOWN:] else "")
    for label, causes in (("Aviso", imported["warning_causes"]), ("Erro", imported["error_causes"])):
        for cause in causes:
            rows = ", ".join(map(str, cause["rows"])) + (", …" if cause["count"] > len(cause["rows"]) else "")
            where = f"linha {rows}" if cause["count"] == 1 else f"{cause['count']} linhas ({rows}), como esta"
            output.print_text(f"{label}, {where}: {cause['message']}")
    if None in imported["statuses"].values():
        print("Diga o que é cada situação com --status PALAVRA=open, paid ou cancelled.")
    if None in imported["accounts"].values():
        print("Diga de qual fonte é cada conta com --account TEXTO=FONTE.")
    total, *parts = imported["totals"].items()
    shown = ", ".join(f"{name} {valor}" for name, valor in parts if valor != "0.00")
    print(f"Amounts in the sheet: {total[1]}{f' ({shown})' if shown else ''}.")
    print(
        f"{'Dry run, nothing written: ' if dry_run else ''}{imported['created']} created, "
        f"{imported['updated']} updated, {imported['unchanged']} unchanged, {imported['refused']} refused."
    )

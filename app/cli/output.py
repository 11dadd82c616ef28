"""What commands print: one JSON value for programs, or text and tables for people."""

import getpass
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from app.core.text import printable

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")]
DAY_FORMATS = ["%Y-%m-%d", "%d/%m/%Y"]


def operator() -> str:
    """Who the audit log names for an action taken by command."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # A container may run under a user id with no name.
        return "cli"


def open_input(file: Path) -> BinaryIO:
    from app.core.errors import InvalidInput

    try:
        if file.is_fifo():
            raise InvalidInput(f"{file} é lido mais de uma vez, e não pode ser um pipe: salve-o em um arquivo.")
        return file.open("rb")
    except OSError as error:
        raise InvalidInput(f"Não foi possível abrir {file}: {error.strerror}.") from None


def print_json(value: object) -> None:
    from app.core import jsontext

    print(jsontext.dumps(value))


def print_text(text: str) -> None:
    """Other people's text cannot move the cursor or recolour the terminal."""
    print("\n".join(map(printable, text.split("\n"))))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    if not cells and empty:
        print(empty)
        return
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    for row in (columns, *cells):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        from app.core.settings import settings

        return f"{value.astimezone(settings().time_zone):%Y-%m-%d %H:%M:%S}"
    return "-" if value is None else printable(str(value))

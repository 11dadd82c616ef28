"""The rows that were refused, as a sheet that can be corrected and imported."""

import codecs
import csv
import re
from collections.abc import Iterable
from typing import BinaryIO

from app.intake.sheets.table import Table, shown
from app.intake.sheets.workbook import Cell

# What a spreadsheet would turn into another number, or into a date.
_FRAGILE = re.compile(r"0[0-9]+|[0-9]{12,}|[0-9]{1,2}[-/][0-9]{1,4}|[0-9]+[Ee][0-9]+")


def write_refused(table: Table, errors: Iterable[tuple[int, str, str | None]], file: BinaryIO) -> None:
    """A CSV that Brazilian Excel opens as it is, with each row's number and problems before its cells."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), delimiter=";")
    writer.writerow(["Linha", "Problema", *map(_cell, table.header.cells)])
    rows = table.rows()
    for number, problems, _ in errors:
        cells = next(cells for at, cells in rows if at == number)
        writer.writerow([number, problems.replace("\n", " "), *map(_cell, cells)])


def _cell(cell: Cell) -> str:
    text = shown(cell)
    if isinstance(cell, str) and _FRAGILE.fullmatch(text):
        return f'="{text}"'
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # Or it would be a formula.

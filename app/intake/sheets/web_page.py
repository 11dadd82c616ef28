"""Many systems export an HTML table and call it .xls, since Excel opens it."""

from collections.abc import Iterator
from html.parser import HTMLParser
from typing import TextIO

from app.core.errors import InvalidInput
from app.intake.sheets.workbook import MEGABYTE, Cell, Row

_WIDEST_CELL = 100  # In columns.


class _Tables(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        """Those that have ended since this was last emptied."""
        self.number = 0
        self._cells: list[Cell] = []
        self._text: list[str] | None = None
        self._span = 1

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.end_row()
            self.number += 1
        elif tag in ("td", "th"):
            self._end_cell()
            span = dict(attrs).get("colspan") or ""
            self._text, self._span = [], min(int(span), _WIDEST_CELL) if span.isdecimal() and len(span) < 5 else 1
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("tr", "table"):
            self.end_row()
        elif tag in ("td", "th"):
            self._end_cell()

    def handle_data(self, data: str) -> None:
        if self._text is not None:
            self._text.append(data)

    def end_row(self) -> None:
        self._end_cell()
        if any(self._cells):
            self.rows.append((self.number, self._cells))
        self._cells = []

    def _end_cell(self) -> None:
        if self._text is not None:
            self._cells += [" ".join("".join(self._text).split()), *[""] * (self._span - 1)]
        self._text = None


def read_rows(text: TextIO) -> Iterator[Row]:
    tables = _Tables()
    while block := text.read(MEGABYTE):
        before = tables.number
        tables.feed(block)
        if tables.number == before and len(block) == MEGABYTE:
            raise InvalidInput(f"Linha {before + 1}: a página tem mais de 1 MB sem uma linha de tabela.")
        yield from tables.rows
        tables.rows.clear()
    tables.close()
    tables.end_row()
    yield from tables.rows

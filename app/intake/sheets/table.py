"""From a file to its header and its numbered rows, which are read a few at a time."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple, TextIO

from typing_extensions import TypedDict  # Pydantic describes only this one in OpenAPI, before Python 3.12.

from app.core.errors import InvalidInput
from app.core.text import open_text, printable
from app.core.typed import quote
from app.intake.sheets import web_page, workbook
from app.intake.sheets.header import LABELS, REQUIRED, Header
from app.intake.sheets.workbook import MEGABYTE, Cell, Row

MAX_BYTES = 300 * MEGABYTE
MAX_ROWS = 2_000_000
MAX_COLUMNS = 16_384  # As in Excel.
MAX_LINE = MEGABYTE
HEADER_WITHIN_ROWS = 50
SAMPLE_ROWS = 3
MOST_COLUMNS_SHOWN = 300

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITERS = ";,\t|"
_DELIMITER_HINT = re.compile(r'"?sep=.{1,3}?[\r\n]*', re.IGNORECASE)
_RETURN_FILE = re.compile(r"02retorno|[0-9]{3}00000 ")
_ENCODING = "windows-1252"


class Column(TypedDict):
    title: str
    field: str
    """Or "ignore"."""
    samples: list[str]


class UnknownColumns(InvalidInput):
    """The file has a table, and a person can say which column is which."""

    def __init__(self, message: str, columns: list[Column]) -> None:
        super().__init__(message, field="column")
        self.columns = columns


class Reading(NamedTuple):
    """One tab of a workbook, or a text as one delimiter would split it."""

    name: str
    file: BinaryIO
    read: Callable[[BinaryIO], Iterator[Row]]


@dataclass(frozen=True, slots=True)
class Table:
    header: Header
    reading: Reading
    size: int

    @property
    def is_split_at_commas(self) -> bool:
        return self.reading.name == ","

    def rows(self) -> Iterator[Row]:
        """Those below the header. Raises InvalidInput where the file cannot be trusted from there on."""
        for row in self.reading.read(self.reading.file):
            if row[0] > MAX_ROWS:
                raise InvalidInput(f"A planilha tem mais de {MAX_ROWS:_} linhas: divida-a em partes.".replace("_", "."))
            if len(row[1]) > MAX_COLUMNS:
                raise InvalidInput(f"Linha {row[0]}: há mais de {MAX_COLUMNS} colunas.")
            if row[0] > self.header.number:
                yield row

    def position(self) -> int:
        """How much of `size` has been read."""
        return self.reading.file.tell()

    def columns(self) -> list[Column]:
        samples: list[list[Cell]] = []
        with suppress(InvalidInput):
            samples += (cells for _, cells in islice(self.rows(), SAMPLE_ROWS))
        return [
            Column(
                title=title,
                field=self.header.field_at(place),
                samples=[printable(shown(cells[place]))[:60] if place < len(cells) else "" for cells in samples],
            )
            for place, title in enumerate(self.header.titles[:MOST_COLUMNS_SHOWN])
        ]


def shown(cell: Cell) -> str:
    """As a Brazilian spreadsheet shows it."""
    if isinstance(cell, float):
        return f"{cell:.15g}".replace(".", ",")
    return f"{cell:%d/%m/%Y}" if isinstance(cell, date) else str(cell)


@contextmanager
def open_table(file: BinaryIO, as_header: Callable[[int, list[Cell]], Header]) -> Iterator[Table]:
    """Raises InvalidInput for whatever is wrong with the file as a whole."""
    if _size(file) > MAX_BYTES:
        raise InvalidInput(f"O arquivo tem mais de {MAX_BYTES // MEGABYTE} MB: divida-o em partes.")
    file.seek(0)
    is_workbook = file.read(4) in _WORKBOOK_SIGNATURES
    with ExitStack() as temporary:
        readings = _tabs(file, temporary) if is_workbook else _splittings(file)
        tables = [Table(top, each, _size(each.file)) for each in readings if (top := _likeliest(each, as_header))]
        whole = [table for table in tables if not table.header.missing()]
        if is_workbook and len(whole) > 1:
            tabs = " e ".join(quote(table.reading.name) for table in whole[:2])
            raise InvalidInput(f"As abas {tabs} têm cobranças. Junte-as, ou salve cada uma em um arquivo.")
        table = next(iter(whole), None) or max(tables, key=lambda table: _likeness(table.header), default=None)
        if table is None:
            raise InvalidInput(
                f"Não há cabeçalho nas primeiras {HEADER_WITHIN_ROWS} linhas. Envie um CSV ou XLSX com as colunas "
                f"{', '.join(LABELS[field] for field in REQUIRED)} e {LABELS['customer_reference']} ou CPF/CNPJ."
            )
        if problem := table.header.problem():
            raise UnknownColumns(problem, table.columns())
        yield table


def _likeliest(reading: Reading, as_header: Callable[[int, list[Cell]], Header]) -> Header | None:
    """The first row that names all that is required, or else the one that is most like a header."""
    headers = []
    with suppress(InvalidInput):  # Split at the wrong delimiter, a file's quotes make no sense.
        for number, cells in islice(reading.read(reading.file), HEADER_WITHIN_ROWS):
            header = as_header(number, cells[:MAX_COLUMNS])
            if not header.missing():
                return header
            if len(header.columns) > 1 or _likeness(header)[1] >= len(REQUIRED):
                headers.append(header)
    return max(headers, key=_likeness, default=None)


def _likeness(header: Header) -> tuple[int, int]:
    """How many of its titles are known, if several are; and how many begin with a letter, as titles do."""
    texts = [cell.strip() for cell in header.cells if isinstance(cell, str)]
    words = sum(text[:1].isalpha() and "\0" not in text for text in texts)
    return len(header.columns) if len(header.columns) > 1 else 0, words


def _size(file: BinaryIO) -> int:
    return file.seek(0, io.SEEK_END)


def _tabs(file: BinaryIO, temporary: ExitStack) -> list[Reading]:
    try:
        tabs = temporary.enter_context(workbook.open_tabs(file))
    except workbook.Damaged:
        raise InvalidInput(
            "O arquivo está danificado, tem senha ou não é uma planilha. Salve-o de novo como XLSX ou CSV, sem senha."
        ) from None
    except workbook.TooLarge:
        raise InvalidInput(
            "A planilha é grande demais depois de aberta. Apague as células distantes dos dados, ou salve-a como CSV."
        ) from None
    return [Reading(name, tab, workbook.read_rows) for name, tab in tabs.items()]


def _splittings(file: BinaryIO) -> list[Reading]:
    """The right one is that which yields a header."""
    with open_text(file, _ENCODING) as text:
        start = text.read(2048).lstrip().lower()
    if _RETURN_FILE.match(start):
        raise InvalidInput("Este é um arquivo de retorno do banco, e não uma planilha: importe-o como retorno.")
    if start.startswith("%pdf"):
        raise InvalidInput("Este arquivo é um PDF. Exporte o relatório como XLSX ou CSV.")
    if start.startswith("mime-version") or (start.startswith("<") and "<workbook" in start):
        raise InvalidInput("Este arquivo é um XML ou uma página que o Excel abre. Abra-o, e salve-o como XLSX ou CSV.")
    if start.startswith("<"):
        return [Reading("html", file, partial(_text_rows, web_page.read_rows))]
    return [Reading(each, file, partial(_text_rows, partial(_csv_rows, delimiter=each))) for each in _DELIMITERS]


def _text_rows(read: Callable[[TextIO], Iterator[Row]], file: BinaryIO) -> Iterator[Row]:
    with open_text(file, _ENCODING) as text:
        yield from read(text)


def _csv_rows(text: TextIO, delimiter: str) -> Iterator[Row]:
    lines = _lines(text)
    first = [line for line in islice(lines, 1) if not _DELIMITER_HINT.fullmatch(line)]  # Excel does not show that one.
    # Strict, or a quote left open would swallow the rows after it without a word.
    records: Iterator[list[Any]] = csv.reader(
        chain(first, lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(records, 1):
            if any(cells):
                yield number, cells
    except csv.Error:
        raise InvalidInput(
            f"Linha {number + 1}: há aspas abertas e não fechadas, ou um texto longo demais. Nada foi importado."
        ) from None


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise csv.Error
        yield line

"""Checks a whole return file, or refuses it, and then reads its titles one at a time."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import BinaryIO, Literal, NamedTuple

from app.core.errors import InvalidInput
from app.core.text import printable
from app.sources.cnab.banks import LAYOUTS, bank_name
from app.sources.cnab.layout import Layout, Part
from app.sources.cnab.lines import Header, Lines, Refused
from app.sources.cnab.titles import Title, check_title, read_day, read_title


class OtherBank(InvalidInput):
    def __init__(self, found: str, expected: str) -> None:
        super().__init__(f"Este arquivo é de outro banco: {bank_name(found)}, e não {bank_name(expected)}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class ReturnFile:
    bank: str
    layout: str
    account: str | None
    """Such as agency/account/convênio, with no check digits or leading zeros."""
    mixes_accounts: bool
    company: str | None
    """The name in the header, or the CPF or CNPJ where it has no name."""
    date: date | None
    sequence: str | None
    digest: str
    """The same for every copy of the file, whatever its name, encoding and line ends."""
    title_count: int
    other_lines: int
    """Headers, trailers, and records that hold no title, such as QR codes."""
    warning: str | None
    _read_titles: Callable[[], Iterator[Title]]

    def titles(self) -> Iterator[Title]:
        """Reads the file again from its start. It must be open, and nothing else may read it meanwhile."""
        return self._read_titles()


class Heading(NamedTuple):
    bank: str
    layout: Literal["240", "400"]
    date: date | None
    sequence: int


def read_heading(file: BinaryIO) -> Heading:
    """From the header alone. Raises InvalidInput, in Portuguese."""
    header = Header(file)
    layout = _layout(header, header.bank, force=False)
    return Heading(header.bank, header.format, _date(header, layout), as_number(_sequence(header, layout)))


def as_number(sequence: str | None) -> int:
    """Zero where a bank does not number its files."""
    return int(sequence) if sequence and sequence.isdigit() else 0


def read_return_file(
    file: BinaryIO, bank: str | None = None, *, force: bool = False, paid_omits: frozenset[Part] | None = None
) -> ReturnFile:
    """Raises InvalidInput, in Portuguese. A file that is not of `bank` is refused, unless `force` reads it as one."""
    header = Header(file)
    layout = _layout(header, bank or header.bank, force)
    if paid_omits is not None:
        layout = replace(layout, paid_omits=paid_omits, paid_may_omit=frozenset())
    lines = Lines(file, header)

    title_count = title_lines = 0
    accounts = _InnerAccounts(layout)
    skipped_line = None
    digest = hashlib.sha256(f"{layout.bank}{header.text.rstrip()}".encode())
    for record in lines.records(layout.u_only_for):
        digest.update(f"\n{record.text.rstrip()}".encode())
        if record.type in layout.titles:
            check_title(record, header.text, layout)
            title_count += 1
            title_lines += 2 if record.type == "T" and len(record.text) > 240 else 1
            if layout.inner_account_in == "title":
                accounts.note(record.text)
        elif record.type != "batch":
            skipped_line = skipped_line or record.line
        elif layout.inner_account_in == "batch":
            accounts.note(record.text)
    if skipped_line and not title_count:
        raise Refused(skipped_line, f"não é um retorno de cobrança de {bank_name(layout.bank)}: não há títulos")

    company = printable(header.text[layout.company]).strip()
    return ReturnFile(
        bank=layout.bank,
        layout=layout.format,
        account=_account(header.text, layout.account) or accounts.lowest,
        mixes_accounts=accounts.are_mixed,
        company=company if company.strip("0") else None,
        date=_date(header, layout),
        sequence=_sequence(header, layout),
        digest=digest.hexdigest(),
        title_count=title_count,
        other_lines=lines.count - title_lines,
        warning=_count_warning(lines),
        _read_titles=partial(_titles, lines, header.text, layout),
    )


class _InnerAccounts:
    """The accounts that a file's batches or titles name, in the same memory however many they are."""

    def __init__(self, layout: Layout) -> None:
        self._fields = layout.inner_account
        starts, stops = [field.start for field in self._fields], [field.stop for field in self._fields]
        self._span = slice(min(starts, default=0), max(stops, default=0))
        self._previous = ""
        self.lowest: str | None = None
        self.are_mixed = False

    def note(self, line: str) -> None:
        written = line[self._span]
        if written == self._previous:
            return
        self._previous = written
        if account := _account(line, self._fields):
            self.are_mixed |= self.lowest not in (None, account)
            self.lowest = min(self.lowest or account, account)


def _titles(lines: Lines, header: str, layout: Layout) -> Iterator[Title]:
    for record in lines.records(layout.u_only_for):
        if record.type in layout.titles:
            yield read_title(record, header, layout)


def _layout(header: Header, bank: str, force: bool) -> Layout:
    layout = LAYOUTS.get((bank, header.format))
    if bank != header.bank and not force and not (layout and layout.also_headed == header.bank):
        raise OtherBank(header.bank, bank)
    if layout is None:
        others = [f"CNAB {format}" for code, format in LAYOUTS if code == bank]
        advice = f"; peça ao banco o retorno em {others[0]}" if others else ""
        raise Refused(header.line, f"o Liquida não lê o CNAB {header.format} de {bank_name(bank)}{advice}")
    return layout


def _date(header: Header, layout: Layout) -> date | None:
    return read_day(header.text[layout.date], layout.year_first)


def _sequence(header: Header, layout: Layout) -> str | None:
    return _numbers(header.text[layout.sequence]) or None


def _account(line: str, fields: tuple[slice, ...]) -> str | None:
    return "/".join(filter(None, (_numbers(line[field]) for field in fields))) or None


def _numbers(field: str) -> str:
    field = field.strip().lstrip("0")
    return field if field.isascii() and field.isalnum() else ""


def _count_warning(lines: Lines) -> str | None:
    """The lines that are there are sound, so a wrong count refuses none of them."""
    declared = lines.declared_count()
    if declared is None or declared <= lines.count:
        return None
    return f"O trailer conta {declared} linhas, mas o arquivo tem {lines.count}: podem faltar pagamentos."

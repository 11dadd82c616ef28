"""A sheet's lines, kept on disk while they are held against each other, so that memory does not grow with the file.

Where rows differ the first one stands. So the result does not depend on where a page ends, and a second run finds
nothing to change.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from app.core import jsontext
from app.core.typed import quote
from app.intake.sheets.lines import Line
from app.ledger.billing.drafts import BoletoDraft, CustomerDraft, SheetRow
from app.ledger.matching.boletos import strip_zeros

PAGE_ROWS = 2000
MAX_ROWS_PER_CHARGE = 200

_COLUMNS = ", ".join(Line._fields[1:])
_SETUP = f"""
    pragma journal_mode = off; pragma cache_size = -20000;
    create table lines (number integer primary key, {_COLUMNS});
    create table refusals (number integer primary key, refusal);
    create table claims (key text primary key, reference) without rowid;
"""
_THEIR_ROWS = "from lines where customer_reference = code and error is null"
# Only what repeats is gathered: in a large sheet, most references and many customers do not.
_GATHER = f"""
    create index by_reference on lines (reference);
    create index by_customer on lines (customer_reference);

    create table shared (reference primary key, first) without rowid;
    insert into shared select reference, min(number) from lines
    where reference is not null group by 1 having count(*) > 1;

    create table customers (code primary key, name, document, email) without rowid;
    insert into customers (code) select customer_reference from lines
    where customer_reference is not null group by 1 having count(*) > 1;
    update customers set
        name = (select customer_name {_THEIR_ROWS} order by number),
        document = (select customer_document {_THEIR_ROWS} and customer_document is not null order by number);
    update customers set email = (
        select customer_email {_THEIR_ROWS} and customer_email is not null
          and (customer_document is null or customer_document = document) order by number);
"""
_SELECT = """
    select lines.*, first, name, document, email
    from lines left join shared using (reference) left join customers on code = customer_reference
"""


class Staged(NamedTuple):
    """A row that is ready for the ledger."""

    number: int
    row: SheetRow
    warnings: Sequence[str]


class StagedSheet:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # A temporary file, which only this connection can open.
        self._db.executescript(_SETUP)
        self.count = 0

    def close(self) -> None:
        self._db.close()

    def add(self, lines: Sequence[Line]) -> None:
        self._db.executemany(f"insert into lines values ({', '.join('?' * len(Line._fields))})", lines)
        self.count += len(lines)

    def refuse(self, refusals: Iterable[tuple[int, str | None]]) -> None:
        """Rows that could be read, each with why it is refused all the same; or with None, if it is a mere repeat."""
        self._db.executemany("insert into refusals values (?, ?)", refusals)

    def finish(self, *, month_first: bool, accounts: Mapping[str, str]) -> None:
        """All lines are in. `accounts` has the error of each text that no source is certain for."""
        if month_first:
            ambiguous = "A data é ambígua, pois a planilha tem datas em mês/dia/ano: use dia/mês/ano."
            self._db.execute("update lines set error = ? where either_order and error is null", (ambiguous,))
        if accounts:
            self._db.create_function("error_of", 1, accounts.get)
            self._db.execute("update lines set error = error_of(account) where error is null")
        self._db.executescript(_GATHER)

    def pages(self) -> Iterator[tuple[int, list[Staged]]]:
        """The rows of a reference come together. With each page comes the count of all rows so far, good or bad."""
        page: list[Staged] = []
        done = after = 0
        while found := self._db.execute(f"{_SELECT} where number > ? limit ?", (after, PAGE_ROWS)).fetchall():
            for record in found:
                number, reference, first = record[0], record[1], record[len(Line._fields)]
                if first in (None, number):
                    good, errors = _check(self._records_of(reference) if first else [record])
                    page += good
                    if errors:
                        self.refuse(errors)
                done, after = done + 1, number
                if len(page) >= PAGE_ROWS:
                    yield done, page
                    page = []
        yield done, page

    def rows_of(self, reference: str) -> list[SheetRow]:
        good, _ = _check(self._records_of(reference))
        is_refused = "select 1 from refusals where number = ?"
        return [row for number, row, _ in good if not self._db.execute(is_refused, (number,)).fetchone()]

    def has_customer(self, reference: str) -> bool:
        return bool(self._db.execute("select 1 from lines where customer_reference = ?", (reference,)).fetchone())

    def errors(self) -> Iterator[tuple[int, str, str | None]]:
        """In order: each refused row's number, its problems, and its amount if that could be read."""
        return self._db.execute(
            """
            select number, error, valor from lines where error is not null
            union all select number, refusal, valor from refusals join lines using (number) where refusal is not null
            order by number
            """
        )

    def repeats(self) -> Iterator[tuple[int, str]]:
        """The number and the amount of each row that says just what an earlier one does."""
        return self._db.execute("select number, valor from refusals join lines using (number) where refusal is null")

    def claim(self, keys: Iterable[tuple[str, str]]) -> None:
        """A dry run stores nothing, so it notes here which reference would have taken each id or number."""
        self._db.executemany("insert or replace into claims values (?, ?)", keys)

    def claimed(self, keys: Sequence[str]) -> dict[str, str]:
        query = "select key, reference from claims where key in (select value from json_each(?))"
        return dict(self._db.execute(query, (jsontext.dumps(keys),)))

    def _records_of(self, reference: str) -> Iterator[tuple[Any, ...]]:
        return self._db.execute(f"{_SELECT} where reference = ? order by number", (reference,))


def _check(records: Iterable[tuple[Any, ...]]) -> tuple[list[Staged], list[tuple[int, str | None]]]:
    """The good rows of one reference, and the errors of those that do not agree with the others."""
    good: list[Staged] = []
    errors: list[tuple[int, str | None]] = []
    earlier: defaultdict[int | None, list[Staged]] = defaultdict(list)
    unread: dict[int | None, int] = {}
    for *values, _, name, document, email in records:
        line = Line._make(values)
        if line.error:
            unread.setdefault(line.instalment, line.number)
            continue
        error: str | None
        staged, siblings = _staged(line, name, document, email), earlier[line.instalment]
        if good and good[0].row.customer.reference != line.customer_reference:
            error = f"A referência {quote(staged.row.reference)} já é de outro cliente, na linha {good[0].number}."
        elif document and line.customer_document not in (None, document):
            error = f"O cliente {quote(staged.row.customer.reference)} tem outro CPF ou CNPJ em uma linha anterior."
        elif len(siblings) >= MAX_ROWS_PER_CHARGE:
            error = f"A referência {quote(staged.row.reference)} tem mais de {MAX_ROWS_PER_CHARGE} boletos."
        elif twin := next((other for other in siblings if _is_one_boleto(other.row, staged.row)), None):
            error = _repeat_error(staged.row, twin)
        else:
            good.append(staged)
            siblings.append(staged)
            continue
        errors.append((line.number, error))
    if unread:  # Without it, a reissue could pass for the charge itself, or another boleto for a correction.
        message = "A linha {} tem a mesma referência, e precisa ser corrigida."
        errors += [(n, message.format(unread[row.instalment])) for n, row, _ in good if row.instalment in unread]
        good = [staged for staged in good if staged.row.instalment not in unread]
    return good, errors


def _repeat_error(row: SheetRow, earlier: Staged) -> str | None:
    """With no key, two rows that say the same may well be two debts."""
    if row == earlier.row and (row.boleto.external_id or row.boleto.nosso_numero):
        return None
    return f"Este boleto já está na linha {earlier.number}. Se é outro, dê-lhe a sua parcela ou o seu nosso número."


def _is_one_boleto(row: SheetRow, other: SheetRow) -> bool:
    """By a key, or by all that they say. The number of one that was paid may be used again."""
    ours, theirs = row.boleto, other.boleto
    is_reused = "paid" in (row.status, other.status) and ours.data_vencimento != theirs.data_vencimento
    same_number = ours.nosso_numero and strip_zeros(ours.nosso_numero) == strip_zeros(theirs.nosso_numero)
    same_id = ours.external_id and ours.external_id == theirs.external_id
    return ours.source == theirs.source and bool(same_id or (same_number and not is_reused) or ours == theirs)


def _staged(line: Any, name: str | None, document: str | None, email: str | None) -> Staged:
    """Those three are the customer's first, if they have several rows."""
    warnings = [line.warning] if line.warning else []
    if name and (name != line.customer_name or (line.customer_email or "").lower() not in ("", str(email).lower())):
        warnings.append(f"O cliente {quote(line.customer_reference)} tem outro nome ou e-mail acima; vale o primeiro.")
    address, *others = (email or line.customer_email or "").split(" ")
    customer = CustomerDraft(
        reference=line.customer_reference,
        name=name or line.customer_name,
        email=address or None,
        other_emails=tuple(others) if address else None,
        document=document or line.customer_document,
    )
    boleto = BoletoDraft(
        source=line.source,
        valor=Decimal(line.valor),
        data_vencimento=date.fromisoformat(line.data_vencimento),
        external_id=line.external_id,
        nosso_numero=line.nosso_numero,
    )
    paid = line.valor_pago and Decimal(line.valor_pago), line.data_pagamento and date.fromisoformat(line.data_pagamento)
    row = SheetRow(line.reference, line.instalment, customer, boleto, line.description, line.status, *paid)
    return Staged(line.number, row, warnings)

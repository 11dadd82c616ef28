"""From a row of cells to a boleto's line, with all that is wrong with it."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from app.core.clock import today
from app.core.emails import MAX_EMAILS
from app.core.errors import InvalidInput
from app.core.typed import quote
from app.intake.sheets import cells
from app.intake.sheets.header import REQUIRED
from app.intake.sheets.mappings import SheetMapping, word_key
from app.intake.sheets.row_sources import RowSources
from app.intake.sheets.table import Table, shown
from app.intake.sheets.workbook import Cell

EXAMPLE_REFERENCE = "EXEMPLO (esta linha não é importada)"
MOST_WORDS = 1000  # Different texts in a column of statuses or accounts.

_TOTAL = re.compile(r"(?:(?:sub-?|valor )?tota(?:l|is)|soma|qtde?\.?|quantidade)(?: [^0-9:]*)?(?::.*)?", re.IGNORECASE)
_FIGURE = re.compile(r"(?:R\$ ?)?[0-9][0-9.,]*(?: [^\W\d]+(?:\(s\))?)?")  # A sum, or a count such as "3 títulos".
_REST_OF_AMOUNT = re.compile(r"[0-9]{1,2}|[0-9]{3}(?:\.[0-9]{2})?")
_IDENTITY = ("reference", "customer_reference", "customer_name", "customer_document", "nosso_numero", "external_id")


class Line(NamedTuple):
    """In the types that SQLite keeps. One with an `error` has whatever could be read."""

    number: int
    reference: str | None = None
    instalment: int | None = None
    valor: str | None = None
    data_vencimento: str | None = None
    description: str | None = None
    customer_reference: str | None = None
    customer_name: str | None = None
    customer_email: str | None = None
    """With a space between two."""
    customer_document: str | None = None
    external_id: str | None = None
    nosso_numero: str | None = None
    account: str | None = None
    source: str | None = None
    status: str | None = None
    valor_pago: str | None = None
    data_pagamento: str | None = None
    either_order: bool | None = None
    """One of its dates would be another day with the month first."""
    warning: str | None = None
    error: str | None = None
    """One problem on each line."""


Reader = tuple[str, int, Callable[[Cell], object]]


class LineReader:
    def __init__(
        self, table: Table, mapping: SheetMapping, source: str | None, warn: Callable[[int, list[str]], None]
    ) -> None:
        self._warn = warn
        self.statuses: dict[str, str | None] = {}
        self.sources: dict[str, str | None] = {}
        """These two have each text of their column, with its meaning if that is known."""
        self._header, self._is_split_at_commas = table.header, table.is_split_at_commas
        self._said, self._row_sources = mapping.statuses, RowSources(source, mapping.accounts)
        self._today = str(today())
        self._day_orders: Counter[cells.DayOrder | None] = Counter()

        remember = lru_cache(maxsize=4096, typed=True)  # Amounts and days repeat all through a sheet.
        money, day = remember(lambda cell: str(cells.money(cell))), remember(lambda cell: str(cells.day(cell)))
        self._day_order = remember(self._note_day_order)
        self._readers = self._at_their_columns(
            reference=cells.code,
            instalment=remember(cells.instalment),
            valor=money,
            data_vencimento=day,
            description=remember(cells.description),
            customer_reference=cells.code,
            customer_name=cells.name,
            customer_email=cells.emails,
            customer_document=remember(cells.document),
            external_id=cells.identifier,
            nosso_numero=cells.identifier,
            account=remember(cells.description),
            status=remember(self._status),
        )
        self._of_paid_rows = self._at_their_columns(valor_pago=remember(cells.money_paid), data_pagamento=day)
        self._due, self._paid_on = (
            table.header.columns["data_vencimento"][0],
            table.header.columns.get("data_pagamento", []),
        )

    @property
    def puts_month_first(self) -> bool:
        """More of the sheet's dates can be read only as month/day than only as day/month."""
        return self._day_orders["month"] > self._day_orders["day"]

    def doubtful_accounts(self) -> dict[str, str]:
        """Once all rows are read: the texts whose source proves uncertain, each with its error."""
        doubtful = self._row_sources.in_doubt()
        self.sources |= dict.fromkeys(doubtful)
        return {text: _unknown_source(text) for text in doubtful}

    def read(self, number: int, row: list[Cell]) -> Line | None:
        """None for a row that is no boleto: an empty one, a total, the header again, or the template's example."""
        if len(row) > (width := len(self._header.cells)) and self._is_shifted(row):
            return Line(number, error="Há mais colunas que no cabeçalho: ponha entre aspas o que contém o separador.")
        if len(row) < width:
            row = [*row, *[""] * (width - len(row))]
        values: dict[str, Any] = {}
        problems = self._read_cells(row, self._readers, values)
        if "data_vencimento" not in values and self._is_layout(row[:width], has_valor="valor" in values):
            return None
        if problems and _is_a_heading(row):
            self._warn(number, ["Tem só um texto, como um título ou um rodapé, e foi ignorada."])
            return None
        if values.get("reference") == EXAMPLE_REFERENCE:
            return None
        either_order = self._day_order(row[self._due]) == "either"
        if self._of_paid_rows:
            problems += self._read_payment(row, values)
            either_order |= "data_pagamento" in values and self._day_order(row[self._paid_on[0]]) == "either"
        problems += self._complete_customer(values, problems)
        if "account" in values or not problems:
            problems += self._complete_boleto(values)
        return Line(number, **values, either_order=either_order, error="\n".join(problems) or None)

    def _at_their_columns(self, **readers: Callable[[Cell], object]) -> list[Reader]:
        columns = self._header.columns
        found = [(field, position, read) for field, read in readers.items() for position in columns.get(field, ())]
        return sorted(found, key=lambda reader: reader[1])

    def _read_cells(self, row: list[Cell], readers: list[Reader], values: dict[str, Any]) -> list[str]:
        problems = []
        for field, position, read in readers:
            try:
                if (cell := cells.tidy(row[position])) != "":
                    value = read(cell)
                    values[field] = _joined(field, values[field], value) if field in values else value
                elif field in REQUIRED:
                    typed = str(row[position]).strip()
                    raise InvalidInput(f"Preencha esta célula{f', que tem só {quote(typed)}' if typed else ''}.")
            except InvalidInput as error:
                problems.append(f"Coluna {self._header.label(position)}: {error}")
        return problems

    def _read_payment(self, row: list[Cell], values: dict[str, Any]) -> list[str]:
        """With no column of statuses, a day of payment says that the row is paid, unless its amount falls short."""
        paid: dict[str, Any] = {}
        problems = self._read_cells(row, self._of_paid_rows, paid)
        is_past = paid.get("data_pagamento", "") <= self._today
        if "status" not in self._header.columns and "data_pagamento" in paid and is_past:
            falls_short = Decimal(paid.get("valor_pago") or "Infinity") < Decimal(values.get("valor", 0))
            values["status"] = "open" if falls_short else "paid"
        if values.get("status") == "paid":
            values |= paid
            return problems if is_past else ["A data de pagamento ainda não chegou."]
        if any(paid.values()) and values.get("status") != "cancelled":
            values["warning"] = "Tem data ou valor de pagamento, mas não consta como paga: fica em aberto por inteiro."
        return []

    def _complete_customer(self, values: dict[str, Any], problems: list[str]) -> list[str]:
        addresses = values.get("customer_email") or ()
        if len(addresses) > 1:
            first_spellings = {address.lower(): address for address in reversed(addresses)}
            addresses = list(dict.fromkeys(first_spellings[address.lower()] for address in addresses))
        values["customer_email"] = " ".join(addresses) or None
        if len(addresses) > MAX_EMAILS:
            return [f"O cliente tem mais de {MAX_EMAILS} endereços de e-mail."]
        if values.setdefault("customer_reference", values.get("customer_document")) is None and not problems:
            return ["Preencha o código do cliente, ou o seu CPF ou CNPJ."]
        return []

    def _complete_boleto(self, values: dict[str, Any]) -> list[str]:
        if (text := values.get("account", "")) not in self.sources and len(self.sources) < MOST_WORDS:
            self.sources[text] = self._row_sources.source_of(text)
        if (source := self.sources.get(text)) is None:
            return [_unknown_source(text)]
        values["source"] = source
        if printed := values.get("nosso_numero"):
            values["nosso_numero"], doubt = self._row_sources.read_number(printed, source, text)
            values["warning"] = doubt or values.get("warning")
        return []

    def _status(self, cell: Cell) -> str:
        text = cells.description(cell)
        status = self._said.get(word_key(text)) or cells.status(text)
        if len(self.statuses) < MOST_WORDS and text not in self._header.titles:
            self.statuses[text] = status
        if status is None:
            raise InvalidInput(f"Diga se {quote(text)} é em aberto, paga ou cancelada.")
        return status

    def _note_day_order(self, cell: Cell) -> cells.DayOrder | None:
        self._day_orders[order := cells.day_order(cells.tidy(cell))] += 1
        return order

    def _is_shifted(self, row: list[Cell]) -> bool:
        """Whether a delimiter inside a cell has split it. Empty cells at the end are harmless unless 150,25 was."""
        if any(str(cell).strip() for cell in row[len(self._header.cells) :]):
            return True
        after_valor = row[self._header.columns["valor"][0] + 1]
        return self._is_split_at_commas and bool(_REST_OF_AMOUNT.fullmatch(str(after_valor)))

    def _is_layout(self, row: list[Cell], *, has_valor: bool) -> bool:
        """A total has a label and figures. A customer called Total Express has a reference and a code too."""
        texts = [shown(cells.tidy(cell)).strip("-=_ ") for cell in row]
        filled = [position for position, text in enumerate(texts) if text]
        if all(texts[position] == shown(cells.tidy(self._header.cells[position])).strip("-=_ ") for position in filled):
            return True
        has_label = bool(_TOTAL.fullmatch(texts[filled[0]]))
        identity = {position for field in _IDENTITY for position in self._header.columns.get(field, ())}
        figures = filled[1:] if has_label else filled
        if not all(_FIGURE.fullmatch(texts[position]) for position in figures):
            return False
        return len(identity.intersection(figures)) <= has_label and (has_label or has_valor)


def _is_a_heading(row: list[Cell]) -> bool:
    """Such as "Turma: 1º ano" or "Emitido por Maria". A code that stands alone is a row that was left unfinished."""
    texts = [text for cell in row if (text := str(cell).strip())]
    return len(texts) == 1 and " " in texts[0]


def _joined(field: str, first: Any, second: Any) -> Any:
    """The values of two columns of one field."""
    if field == "account":
        return f"{first} {second}"
    if field == "customer_email":
        return first + second
    if first and second and first != second:
        raise InvalidInput("A linha tem dois CPF ou CNPJ diferentes: deixe só o de quem paga.")
    return first or second


def _unknown_source(text: str) -> str:
    return (
        f"Diga de qual fonte é {quote(text)}." if text else "Falta o banco ou a conta: preencha-o, ou escolha a fonte."
    )

"""What one cell means, and what a spreadsheet may have done to it. Every reader raises InvalidInput."""

import re
import unicodedata
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from app.core.documents import is_document, read_document
from app.core.emails import MAX_EMAIL_LENGTH, MAX_EMAILS, read_email
from app.core.errors import InvalidInput
from app.core.fields import MAX_DESCRIPTION, MAX_KEY_LENGTH
from app.core.text import plain_words, printable
from app.core.typed import check_money, quote, read_day, read_money
from app.intake.sheets.workbook import Cell
from app.ledger.billing.drafts import RowStatus

DayOrder = Literal["day", "month", "either"]

EXACT_DIGITS = 15  # A spreadsheet keeps no more of a number.

_NOTHING = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "n/d", "N/A", "N/D", "NA", "NULL", "null", "None"}
_NOTHING |= {"NaN", "nan", "\\N"}
_NONE_GIVEN = re.compile(r"0|n[aã]o (?:tem|possui|consta|informad[oa])|sem(?: e-?mail| cpf| cnpj)?", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0x2060, 0xFEFF])
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_AS_IT_LOOKS = _INVISIBLE | _FULL_WIDTH | {0xA0: 0x20}
_LOOKS_OTHERWISE = re.compile(f"[{''.join(map(chr, _AS_IT_LOOKS))}]")
_UNREADABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffd]|Ã[¡-¿]")  # The last is how "ã" and its kin look once garbled.
_FORMULA_ERROR = re.compile(r"#(?:N/[AD]|[A-ZÚ/0_]+[!?]|#+)")
_SCIENTIFIC = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+")
_WHOLE_WITH_DECIMALS = re.compile(r"([0-9]+)[.,]00?")
_WITH_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[.,\s][0-9]{3})+(?:[.,]00?)?")
_PLAIN_CODE = re.compile(rf"[0-9]{{1,{MAX_KEY_LENGTH}}}|[A-Za-z][ -~]{{0,{MAX_KEY_LENGTH - 1}}}")
_BARE_ADDRESS = re.compile(r"[^\s;,/|<:]*[^\s;,/|<:.]")
_NAMED_ADDRESS = re.compile(r"(?:^|(?<=[>;,]))[^<>@;]*<([^<>]*)>")
_BETWEEN_ADDRESSES = re.compile(r"[\s;,/|]+")
_DAY_AND_MONTH = re.compile(r"[0-9]{1,2}[-/](?:[a-z]{3}\.?|[0-9]{1,2}[-/][0-9]{2,4})", re.IGNORECASE)
_INSTALMENT = re.compile(r"(?:parc(?:ela)? |p ?)?([0-9]{1,3})[ao]?(?: (?:de )?([0-9]{1,3}))?(?: parcela)?")
_STATUSES: dict[RowStatus, re.Pattern[str]] = {
    "open": re.compile(
        r"(?:em )?(?:aberto|atraso|dia|cobranca|cartorio)|a (?:vencer|receber|pagar)|pendente|vencido|atrasado|emitido"
        r"|gerado|registrado|enviado|ativo|protestado|inadimplente|nao pago|aguardando(?: pagamento)?"
        r"|open|pending|overdue"
    ),
    "paid": re.compile(r"(?:pago|quitado|liquidado|recebido)(?: (?:com|em) atraso| em dia)?|compensado|paid|received"),
    "cancelled": re.compile(r"cancelado|excluido|anulado|renegociado|substituido|cancell?ed"),
}
_TWO_NUMBERS_FIRST = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]")
_SERIAL_DAY = re.compile(r"[3-6][0-9]{4}(?:[.,]0+)?")
_SERIAL_DAY_ZERO = date(1899, 12, 30)


class _Marked(str):
    """Written as '81 or ="81", so that no spreadsheet has taken it for a number."""


def tidy(cell: Cell) -> Cell:
    """Without padding, and without the marks that keep a number as text. A cell that says "nothing" becomes ""."""
    if not isinstance(cell, str):
        return cell
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_AS_IT_LOOKS) if _LOOKS_OTHERWISE.search(cell) else cell)
    cell = cell.strip()
    if cell.startswith(("'", '="')):
        cell = _Marked((cell[2:].removesuffix('"') if cell[0] == "=" else cell[1:].removesuffix("'")).strip())
    return "" if cell in _NOTHING else cell


def money(cell: Cell) -> Decimal:
    if type(cell) in (int, float):
        # As the spreadsheet shows it: 0.1 + 0.2 is stored as 0.30000000000000004.
        return check_money(Decimal(f"{cell:.{EXACT_DIGITS}g}"))
    return read_money(_text(cell))


def money_paid(cell: Cell) -> str | None:
    """A system that does not keep it says zero."""
    return str(money(cell)) if str(cell).strip("R$ 0.,") else None


def day(cell: Cell) -> date:
    text = str(cell)
    if _SERIAL_DAY.fullmatch(text):  # A date whose cell lost its format.
        text = str(_SERIAL_DAY_ZERO + timedelta(days=int(text[:5])))
    return read_day(text)


def day_order(cell: Cell) -> DayOrder | None:
    """Which of day and month must come first in it. None for a date that cannot be misread."""
    parts = _TWO_NUMBERS_FIRST.match(cell) if isinstance(cell, str) else None
    if not parts or (first := int(parts[1])) == (second := int(parts[2])):
        return None
    return "either" if max(first, second) <= 12 else "day" if first > second else "month"


def instalment(cell: Cell) -> int | None:
    """None for a charge that is paid at once."""
    if isinstance(cell, date) or _DAY_AND_MONTH.fullmatch(str(cell)):
        raise InvalidInput(
            "A planilha transformou esta parcela em data: formate a coluna como texto e digite-a de novo."
        )
    text = " ".join(plain_words(identifier(cell)))
    if text in ("unica", "parcela unica", "u", "a vista"):
        return None
    if not (parts := _INSTALMENT.fullmatch(text)):
        raise InvalidInput(f"{quote(str(cell))} não é o número de uma parcela, como 2 ou 2/12.")
    number, of = int(parts[1]), parts[2] and int(parts[2])
    return None if number == of == 1 or number == 0 == (of or 0) else number


def status(text: str) -> RowStatus | None:
    """None for a word that may mean more than one thing, such as "baixado", or that is not known."""
    words = re.sub(r"(?<=[dgtv])a\b", "o", " ".join(plain_words(text))).lstrip("0123456789 ")  # "2 - Paga" is "pago".
    return next((meaning for meaning, pattern in _STATUSES.items() if pattern.fullmatch(words)), None)


def identifier(cell: Cell) -> str:
    if type(cell) is str and _PLAIN_CODE.fullmatch(cell):
        return cell
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        if abs(cell) >= 10**EXACT_DIGITS or cell % 1:
            raise _turned_into_number(cell)
        return str(int(cell))
    text = _text(cell)
    if text[0].isdigit() and not text.isdigit() and not isinstance(text, _Marked):
        if _WITH_THOUSANDS.fullmatch(text):
            raise InvalidInput(
                f"{quote(text)} parece um número com separador de milhar: remova-o, ou, se ele faz parte do código, "
                f'escreva ="{text}".'
            )
        if _SCIENTIFIC.fullmatch(text):
            raise _turned_into_number(cell)
        if whole := _WHOLE_WITH_DECIMALS.fullmatch(text):
            return whole[1]
    return str(text)


def code(cell: Cell) -> str:
    """A charge's or a customer's. Zero would make one of all the rows that have it."""
    if cell == 0:
        raise InvalidInput("A célula vale zero. Se é uma fórmula, salve a planilha como XLSX ou CSV, e não como XLS.")
    return identifier(cell)


def name(cell: Cell) -> str:
    return _text(" ".join(cell.split())) if isinstance(cell, str) else identifier(cell)


def description(cell: Cell) -> str:
    """No charge is refused for it: one that is too long is cut."""
    text = " ".join(printable(f"{cell:%d/%m/%Y}" if isinstance(cell, date) else str(cell)).split())
    text = text.removesuffix(".0") if isinstance(cell, float) else text
    return text if len(text) <= MAX_DESCRIPTION else text[: MAX_DESCRIPTION - 1] + "…"


def emails(cell: Cell) -> list[str]:
    if (text := str(cell)).count("@") == 1 and _BARE_ADDRESS.fullmatch(text):
        return [read_email(text)]
    if _none_given(cell):
        return []
    listed = _BETWEEN_ADDRESSES.split(_NAMED_ADDRESS.sub(r" \1 ", text[: MAX_EMAILS * MAX_EMAIL_LENGTH]))
    return [read_email(part.removeprefix("mailto:").rstrip(".")) for part in listed if part not in ("", "e", "ou", "-")]


def document(cell: Cell) -> str | None:
    if _none_given(cell):
        return None
    if isinstance(cell, str) and "-" in cell and len(cell) < 20:  # Written in full, as most are.
        return read_document(cell)
    text = cell if isinstance(cell, str) and _WITH_THOUSANDS.fullmatch(cell) else identifier(cell)
    if text.isdigit() and 8 <= len(text) < 14:  # As a number, it lost the zeros that it began with.
        if len(text) == 11 and is_document(text):
            return text
        readings = {padded for size in (11, 14) if is_document(padded := text.zfill(size))}
        if len(readings) > 1:
            raise InvalidInput("Sem os zeros à esquerda, pode ser um CPF ou um CNPJ: escreva-o com a pontuação.")
        if readings:
            return readings.pop()
    return read_document(text)


def _none_given(cell: Cell) -> bool:
    """A formula that looks up an empty cell gives 0."""
    return cell == 0 or bool(_NONE_GIVEN.fullmatch(str(cell)))


def _text(cell: Cell) -> str:
    if not isinstance(cell, str):
        kind = "verdadeiro ou falso" if isinstance(cell, bool) else "data ou hora"
        raise InvalidInput(f"A planilha guardou esta célula como {kind}: mude o formato da coluna e digite-a de novo.")
    if len(cell) > MAX_KEY_LENGTH:
        raise InvalidInput(f"Tem mais de {MAX_KEY_LENGTH} caracteres.")
    if not cell or _UNREADABLE.search(cell):
        raise InvalidInput(f"{quote(cell)} tem uma quebra de linha ou um caractere ilegível.")
    if cell[0] == "#" and _FORMULA_ERROR.fullmatch(cell):
        raise InvalidInput(f"A célula tem o erro de fórmula {cell}.")
    return cell


def _turned_into_number(cell: Cell) -> InvalidInput:
    return InvalidInput(
        f"{quote(str(cell))} virou número e pode ter perdido dígitos: formate a coluna como texto e digite-o de novo."
    )

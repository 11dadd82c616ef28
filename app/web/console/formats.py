"""Values as a Brazilian reads them. These are the templates' filters."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from babel.dates import format_date
from babel.numbers import format_decimal
from stdnum.br import cnpj, cpf

from app.core import jsontext
from app.core.clock import now
from app.core.money import ZERO, brl, reais
from app.core.settings import settings
from app.intake.sheets.header import LABELS
from app.ledger.recording.sources import NO_SOURCE
from app.sources.cnab.banks import bank_name
from app.web.console import words

ABSENT = "\N{EM DASH}"
LONGEST_EVIDENCE = 20_000

_FIELD_WITH_LABEL = re.compile(rf"\b(?:{'|'.join(LABELS)}) \(([^)]*)\)")


def money(amount: Decimal | str | None) -> str:
    return ABSENT if amount is None else brl(Decimal(amount)).replace(" ", "\N{NO-BREAK SPACE}")


def total(amounts: Iterable[str]) -> Decimal:
    return sum(map(Decimal, amounts), ZERO)


def typed(amount: Decimal | None) -> str:
    """As a form's field holds it."""
    return reais(amount) if amount else ""


def number(value: float | None, places: int = 0) -> str:
    return ABSENT if value is None else format_decimal(round(value, places), locale="pt_BR")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{number(count)} {one if count == 1 else many or one + 's'}"


def day(value: date | None) -> str:
    return f"{value:%d/%m/%Y}" if value else ABSENT


def long_day(value: date) -> str:
    return format_date(value, "full", locale="pt_BR").capitalize()


def moment(value: datetime | None, pattern: str = "%d/%m/%Y %H:%M:%S") -> str:
    return value.astimezone(settings().time_zone).strftime(pattern) if value else ABSENT


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{number(seconds, 1 if seconds < 10 else 0)} s"
    if seconds < 3600:
        return f"{seconds // 60:.0f} min"
    return f"{seconds // 3600:.0f} h" if seconds < 48 * 3600 else f"{seconds // 86400:.0f} dias"


def ago(value: datetime | None) -> str:
    if value is None:
        return "nunca"
    seconds = (now() - value).total_seconds()
    return "agora" if seconds < 5 else f"há {duration(round(seconds))}"


def document(value: str | None) -> str:
    if not value:
        return ABSENT
    return str({11: cpf.format, 14: cnpj.format}.get(len(value), str)(value))


def account(source: str) -> str:
    return "Não informada" if source == NO_SOURCE else source


def bank(code: str) -> str:
    return bank_name(code)


def changed(value: object, field: str) -> str:
    """One side of a change that a sheet made."""
    if value is None:
        return ABSENT
    text = ", ".join(value) if isinstance(value, list) else str(value)
    shown: dict[str, Callable[[str], str]] = {
        "valor": money,
        "data_vencimento": lambda text: day(date.fromisoformat(text)),
        "document": document,
        "status": lambda text: words.CHARGES[text].text,
    }
    return shown.get(field, str)(text)


def without_options(message: str) -> str:
    """Where a page asks with a form, a message need not name a command's options or a field's code."""
    return re.sub(r" \(--[a-z -]+\)", "", _FIELD_WITH_LABEL.sub(r"\1", message))


def evidence(value: object) -> str:
    """JSON, or text that holds JSON, laid out to be read. Amounts keep their digits."""
    try:
        text = value if isinstance(value, str) else jsontext.dumps(value)
        parsed = jsontext.loads(text)
        shown = parsed if isinstance(parsed, str) else json.dumps(parsed, indent=2, ensure_ascii=False, default=str)
    except (ValueError, TypeError, RecursionError):
        shown = str(value)
    shown = shown.encode(errors="replace").decode()  # JSON can spell half a character, which a page cannot hold.
    return shown if len(shown) <= LONGEST_EVIDENCE else shown[:LONGEST_EVIDENCE] + "\n…"


def person(actor: str | None) -> str:
    """Who the audit log names."""
    kind, _, name = (actor or "").partition(":")
    known = {"console": name, "cli": f"{name} (terminal)".strip(), "key": f"API ({name})"}
    return known.get(kind) or "Liquida"


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        money,
        total,
        typed,
        number,
        counted,
        day,
        long_day,
        moment,
        duration,
        ago,
        document,
        account,
        bank,
        changed,
        without_options,
        evidence,
        person,
    )
}

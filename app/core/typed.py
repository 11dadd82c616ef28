"""Amounts and days as Brazilians type them. What could mean two things is refused, never guessed."""

import re
from datetime import date, datetime
from decimal import Decimal

from app.core.clock import day_of
from app.core.errors import InvalidInput
from app.core.fields import MAX_MONEY
from app.core.money import CENT, ZERO, brl, reais
from app.core.text import printable

YEARS = range(1990, 2100)

_CURRENCY = re.compile(r"^(?:R\$|BRL) ?| ?(?:R\$|BRL|reais)$", re.IGNORECASE)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_AMOUNT = re.compile(
    r"(?P<whole>[0-9]{1,20}|[1-9][0-9]{0,2}(?P<group>[., ])[0-9]{3}(?:(?P=group)[0-9]{3}){0,5})"
    r"(?:(?!(?P=group))[.,](?P<fraction>[0-9]{1,20}))?"
)

_TIME = r"(?:[ T][0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?(?: ?[AP]M)?)?"
_DAYS = [
    re.compile(pattern + _TIME, re.IGNORECASE)
    for pattern in (
        r"(?P<year>[0-9]{4})([-/.])(?P<month>[0-9]{1,2})\2(?P<day>[0-9]{1,2})",
        r"(?P<day>[0-9]{1,2})([-/.])(?P<month>[0-9]{1,2})\2(?P<year>[0-9]{4})",
        # With hyphens, the year might come first.
        r"(?P<day>[0-9]{1,2})([/.])(?P<month>[0-9]{1,2})\2(?P<year>[0-9]{2})",
        r"(?P<day>[0-9]{1,2})(?:[-/ ]| de )(?P<month>[a-zç]{3,9})\.?(?:[-/ ]| de )(?P<year>[0-9]{4}|[0-9]{2})",
    )
]
_WEEKDAY_OR_ORDINAL = re.compile(r"^(?:seg|ter|qua|qui|sex|s[aá]b|dom)[a-zç-]{0,10}\.?, |(?<=\b1)[º°]", re.IGNORECASE)
_INSTANT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]{5,18}(?:Z|[-+][0-9:]{2,5})")
_MONTHS = {
    spelling: number
    for names in (
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        "january february march april may june july august september october november december",
    )
    for number, name in enumerate(names.split(), 1)
    for spelling in (name, name[:3])
}


def read_money(text: str) -> Decimal:
    """A positive amount, such as `R$ 1.234,56` or `1234.56`. Raises InvalidInput."""
    number = _CURRENCY.sub("", " ".join(text.split()))
    if _THOUSANDS_OR_DECIMALS.fullmatch(number):
        thousands = reais(Decimal(number[:-4] + number[-3:]))
        raise InvalidInput(
            f"{quote(text)} é ambíguo: pode ser milhar ou decimal. Escreva os centavos, como {thousands}."
        )
    if not (parts := _AMOUNT.fullmatch(number)):
        raise InvalidInput(f"{quote(text)} não é um valor positivo em reais, como 1.234,56.")
    whole = parts["whole"].replace(parts["group"] or " ", "")
    return check_money(Decimal(f"{whole}.{parts['fraction'] or 0}"))


def read_money_or_zero(text: str) -> Decimal:
    return read_money(text) if _CURRENCY.sub("", text.strip()).strip("0,. ") else ZERO


def check_money(amount: Decimal) -> Decimal:
    """The amount with two places, if it is one that can be charged or paid. Raises InvalidInput."""
    if not amount.is_finite() or amount > MAX_MONEY:
        raise InvalidInput(f"O valor deve ser de no máximo {brl(MAX_MONEY)}.")
    if amount <= 0:
        raise InvalidInput("O valor deve ser maior que zero.")
    if (cents := amount.quantize(CENT)) != amount:
        raise InvalidInput(f"{quote(f'{amount:f}'.replace('.', ','))} tem frações de centavo: arredonde o valor.")
    return cents


def read_day(text: str) -> date:
    """A day, such as `31/01/2027` or `2027-01-31`. The month never comes first. Raises InvalidInput."""
    try:
        day = _day(_WEEKDAY_OR_ORDINAL.sub("", " ".join(text.split())))
    except (ValueError, OverflowError):
        raise InvalidInput(f"{quote(text)} não é uma data válida: use dia/mês/ano, como 31/01/2027.") from None
    if day.year not in YEARS:
        raise InvalidInput(f"{quote(text)} tem um ano fora do intervalo de {YEARS[0]} a {YEARS[-1]}.")
    return day


def _day(text: str) -> date:
    if _INSTANT.fullmatch(text):
        instant = datetime.fromisoformat(text)
        if day_of(instant) != instant.date():
            raise InvalidInput(f"{quote(text)} cai em outro dia no horário local: escreva só a data.")
        return instant.date()
    for pattern in _DAYS:
        if parts := pattern.fullmatch(text):
            year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
            return date(year, _MONTHS.get(parts["month"].lower()) or int(parts["month"]), int(parts["day"]))
    raise ValueError(text)


def quote(text: str) -> str:
    """What someone typed, fit for one line of a message."""
    shown = printable(text.strip()[:40])
    return f'"{shown}{"…" if len(text.strip()) > 40 else ""}"'

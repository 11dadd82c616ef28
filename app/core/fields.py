"""Validated values. What passes here fits its column, so it cannot fail the page that it is stored with."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from app.core.clock import day_of
from app.core.money import CENT

MAX_MONEY = Decimal("999999999999.99")
MAX_KEY_LENGTH = 200
LARGEST_ID = 2**63 - 1
MAX_DESCRIPTION = 500


def _day(value: Any) -> Any:
    if isinstance(value, str):
        value = datetime.fromisoformat(value.strip())
    if isinstance(value, datetime):
        if not 1900 <= value.year < 3000:
            raise ValueError("the year is out of range")
        return day_of(value)
    return value


def _to_cents(amount: Decimal) -> Decimal:
    return abs(amount.quantize(CENT))  # abs() turns -0.00 into 0.00.


Money = Annotated[Decimal, Field(ge=0, le=MAX_MONEY, decimal_places=2), AfterValidator(_to_cents)]
PositiveMoney = Annotated[Decimal, Field(gt=0, le=MAX_MONEY, decimal_places=2), AfterValidator(_to_cents)]

Day = Annotated[date, Field(strict=True), BeforeValidator(_day)]
"""An ISO day, kept as it is, or an ISO instant, taken as its day in TIME_ZONE."""

Key = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_KEY_LENGTH, pattern=r"^[^\x00-\x1f\x7f]*$"),
]
"""An identifier or a name: one line of text."""


def unless_zeros(nosso_numero: str | None) -> str | None:
    """Banks and spreadsheets fill a missing nosso número with zeros."""
    return nosso_numero if nosso_numero and nosso_numero.strip("0") else None


NossoNumero = Annotated[Key | None, AfterValidator(unless_zeros)]

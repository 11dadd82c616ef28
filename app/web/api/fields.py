"""The values that requests and replies are made of."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, WithJsonSchema

from app.core.documents import read_document
from app.core.emails import read_email
from app.core.errors import InvalidInput
from app.core.fields import MAX_DESCRIPTION, Key, PositiveMoney
from app.core.fields import Money as AnyMoney
from app.core.typed import YEARS

_AMOUNT = r"^[0-9]{1,12}(\.[0-9]{1,2})?$"


class Input(BaseModel):
    """A misspelt key is an error, rather than a value silently left out."""

    model_config = ConfigDict(extra="forbid")


class Count(BaseModel):
    count: int


def _plain_amount(value: Any) -> Any:
    # Decimal would read "1.500" as one and a half.
    if isinstance(value, str) and not re.fullmatch(_AMOUNT, value):
        raise ValueError('Write an amount with a point and at most two decimals, such as "1500.00"')
    return value


def _iso_day(value: Any) -> date:
    # Pydantic would read a number as a Unix time.
    if not (isinstance(value, str) and re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value)):
        raise ValueError("Write a day as YYYY-MM-DD")
    day = date.fromisoformat(value)
    if day.year not in YEARS:
        raise ValueError(f"The year must be from {YEARS[0]} to {YEARS[-1]}")
    return day


def _blank_or(read: Callable[[str], str]) -> AfterValidator:
    def check(text: str) -> str:
        try:
            return read(text) if text.strip() else ""
        except InvalidInput as error:
            raise ValueError(str(error)) from None  # So that pydantic adds the field's whole path.

    return AfterValidator(check)


Amount = Annotated[
    PositiveMoney,
    BeforeValidator(_plain_amount),
    WithJsonSchema(
        {
            "anyOf": [{"type": "string", "pattern": _AMOUNT}, {"type": "number", "exclusiveMinimum": 0}],
            "examples": ["150.25"],
        }
    ),
]
AmountOrZero = Annotated[
    AnyMoney,
    BeforeValidator(_plain_amount),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": _AMOUNT}, {"type": "number", "minimum": 0}]}),
]
Money = Annotated[Decimal, WithJsonSchema({"type": "string", "examples": ["150.25"]})]
Day = Annotated[date, BeforeValidator(_iso_day)]
Email = Annotated[str, Field(max_length=320, examples=["ana@example.com"]), _blank_or(read_email)]
Document = Annotated[str, Field(max_length=40, examples=["529.982.247-25"]), _blank_or(read_document)]
Description = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_DESCRIPTION, pattern=r"^[^\x00-\x1f\x7f]*$")
]
OptionalKey = Annotated[Key | None, BeforeValidator(lambda value: None if value == "" else value)]
Note = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=1000, pattern=r"^[^\x00]*$"),
    Field(description="Why. The audit log keeps it."),
]
Number = Annotated[int, Field(ge=1, lt=10**18)]

OfCharge = Annotated[Key | None, Query(description="A charge's reference.")]
Id = Annotated[Number, Path()]
Reference = Annotated[Key, Path(description="The merchant's own key. It may hold slashes.", examples=["INV-81"])]

"""Reading a provider's items. One that cannot be read becomes a doubt, and the rest of its page goes on."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from app.core import jsontext
from app.core.fields import MAX_KEY_LENGTH, MAX_MONEY
from app.core.money import CENT, ZERO
from app.sources.reports import Doubt, Report, Reversed

# Providers compute fees in floating point, and a stray digit there must not hold up a payment.
Fee = Annotated[Decimal, Field(ge=-MAX_MONEY, le=MAX_MONEY)]


def _or_none(value: Any, read: ValidatorFunctionWrapHandler) -> Any:
    try:
        return read(value)
    except ValidationError:
        return None


IF_READABLE = WrapValidator(_or_none)
"""For a field that only adds detail, and so must not hold up a payment."""


class Fields(BaseModel):
    """The part of an item that Liquida reads. Null or empty is the same as absent, and an id may be a number."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _stated(cls, item: Any) -> Any:
        if not isinstance(item, dict):
            return item
        return {name: value for name, value in item.items() if not is_blank(value)}


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_tarifa(fee: Decimal) -> Decimal:
    return max(fee, ZERO).quantize(CENT)


def as_desconto(shortfall: Decimal, offered: Decimal) -> Decimal:
    """Providers state the discount that was offered, not the one taken. A shortfall within the offer is that."""
    return shortfall if 0 < shortfall < offered + CENT else ZERO


def as_reference(text: str | None) -> str | None:
    """The field is free text at a provider. What cannot be a charge's reference is left out, and the money is read."""
    return text if text and len(text) <= MAX_KEY_LENGTH and text.strip().isprintable() else None


def text_at(item: object, *path: str) -> str | None:
    """An id or a status, if the item has one there, whatever else is wrong with it."""
    for name in path:
        item = item.get(name) if isinstance(item, dict) else None
    return str(item).strip() or None if type(item) in (str, int) else None


def reversal(key: str, item: Any, stated: Mapping[str, Any]) -> Reversed:
    """With those of the stated values that can be read: a reversal counts whatever else is wrong with its item."""
    try:
        return Reversed(key=key, evidence=item, **stated)
    except ValidationError as error:
        unreadable = {fault["loc"][0] for fault in error.errors()}
        return Reversed(key=key, evidence=item, **{name: stated[name] for name in stated.keys() - unreadable})


def read_items(
    items: Iterable[Any], read: Callable[[Any], Iterable[Report]], id_of: Callable[[Any], str | None]
) -> list[Report]:
    reports: list[Report] = []
    for item in items:
        try:
            reports += read(item)
        except ValidationError as error:
            reports.append(_unreadable(item, id_of(item), error))
    return reports


def notice_json(body: bytes) -> dict[str, Any] | None:
    try:
        notice = jsontext.loads(body)
    except ValueError:
        return None
    return notice if isinstance(notice, dict) else None


def unreadable_notice(body: bytes) -> Doubt:
    return Doubt(
        reason="unreadable",
        key=f"notice:{digest(body)}",
        detail="O provedor enviou um aviso que não pôde ser lido. Confira no painel dele se houve um pagamento.",
        evidence=body.decode(errors="replace"),
    )


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _unreadable(item: Any, identity: str | None, error: ValidationError) -> Doubt:
    """Its key is the item's id and what is wrong with it, so that a change elsewhere in the item asks nothing anew."""
    faults = {
        ".".join(map(str, fault["loc"])): None if fault["type"] == "missing" else fault["input"]
        for fault in error.errors()
    }
    which = f"O item {identity[:100]}" if identity and identity.isprintable() else "Um item"
    fields = ", ".join([name for name in faults if name][:10])
    return Doubt(
        reason="unreadable",
        key=f"item:{digest((identity, faults) if identity else item)}",
        detail=f"{which} do provedor não pôde ser lido{f' (falta ou é inválido: {fields})' if fields else ''}. "
        "Nada foi lançado.",
        evidence=item,
    )

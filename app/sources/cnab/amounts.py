"""A title's amounts, and what the payer paid where the paid field leaves something out."""

from decimal import Decimal
from functools import lru_cache

from app.core.fields import MAX_MONEY
from app.sources.cnab.layout import Fields, Part
from app.sources.cnab.lines import Record, Refused

# In the order of `Fields.amounts`.
_NAMES = ("o valor do título", "a tarifa", "o valor dos juros", "a multa", "o desconto", "o abatimento", "o valor pago")


def read_amounts(record: Record, fields: Fields) -> list[Decimal | None]:
    """In the order of `Fields.amounts`. Raises Refused for one that cannot be read."""
    amounts = []
    try:
        for written in fields.cut_amounts(record.text.ljust(480)):  # Padded, so that a field cut short is no number.
            amounts.append(_cents(written))
    except ValueError:
        line = record.line_of(fields.amounts[len(amounts)])
        raise Refused(line, f"não foi possível ler {_NAMES[len(amounts)]}") from None
    return amounts


def are_plain(text: str, fields: Fields) -> bool:
    """A quick proof that the amounts can be read and are of a likely size. Those that fail it may still be sound."""
    amounts = fields.cut_amounts(text.ljust(480))
    digits = "".join(amounts)
    return digits.isascii() and digits.encode().isdigit() and max(amounts) < "01"


def read_total(*written: str) -> Decimal | None:
    """None if every field is blank. Raises ValueError where one cannot be read or the sum cannot be true."""
    total = None
    for amount in map(_cents, written):
        if amount is not None:
            total = total + amount if total else amount
    if total and total > MAX_MONEY:
        raise ValueError(total)
    return total


def add_omitted(paid: Decimal, owed: Decimal, parts: dict[Part, Decimal], omitted: frozenset[Part]) -> Decimal:
    """For a paid field that is known to leave those parts out."""
    if "tarifa" in omitted:
        paid += parts["tarifa"]
    # What the field holds varies by contract: where it already adds up, juros and multa are in it.
    return paid if paid == owed else paid + sum(parts[part] for part in omitted - {"tarifa"})


def prove_paid(paid: Decimal, owed: Decimal, parts: dict[Part, Decimal], doubtful: frozenset[Part]) -> Decimal | None:
    """For a paid field that may leave those parts out. None if it matters, and no reading equals what was owed."""
    readings = {paid}
    for part in doubtful:
        readings |= {reading + parts[part] for reading in readings}
    if len(readings) == 1:
        return paid
    return owed if owed in readings else None


@lru_cache(maxsize=4096)  # Most amounts in a file are zero or alike, and one object serves them all.
def _cents(field: str) -> Decimal | None:
    digits = field.lstrip(" ")
    if digits.isascii() and digits.isdigit():
        return Decimal(digits).scaleb(-2)
    if field.strip():
        raise ValueError(field)
    return None

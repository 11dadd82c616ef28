"""A nosso número as a spreadsheet has it, turned into the number that return files give."""

import re
from collections.abc import Collection
from typing import NamedTuple

from app.sources.cnab.printed_forms import BANKS, Form

WRONG_DIGIT = "O dígito verificador do nosso número não confere."
OTHER_CONVENIO = "O nosso número começa por um convênio que não é o desta conta."
SEVERAL_READINGS = "O nosso número pode ser lido de mais de um modo; informe-o sem carteira, convênio nem dígito."
UNKNOWN_FORM = "O nosso número não está em um formato conhecido; informe-o sem carteira, convênio nem dígito."
TOO_LONG = "O nosso número é mais longo do que os deste banco; informe-o sem carteira, convênio nem dígito."

_LOOKS_PRINTED = re.compile(r"[0-9][0-9 ./-]*[PXpx]?")
_PARTS = re.compile(r"(?:([0-9][0-9/-]*)/)?([0-9]+[PX]?)(?:-([0-9]{1,2}|[PX]))?")
_EVERY_FORM = list(dict.fromkeys(form for bank in BANKS.values() for form in bank.forms))


class Printed(NamedTuple):
    number: str
    doubt: str | None
    """Why a text that looks printed was left as it is. It is the same sentence for every text with that cause."""


class _Parts(NamedTuple):
    prefix: str
    number: str
    digit: str


def read_printed(text: str, bank: str | None, accounts: Collection[str]) -> Printed:
    """Drops the carteira, convênio and check digit where the form is certain. Any other text comes back unchanged."""
    known = BANKS.get(bank or "")
    is_plain = text.isdigit() and (known is None or len(text) <= known.longest)
    if is_plain or not _LOOKS_PRINTED.fullmatch(trimmed := text.strip()):
        return Printed(text, None)
    if trimmed.isalnum() and (known is None or (trimmed.isdigit() and len(trimmed) <= known.longest)):
        return Printed(text, None)

    written = _PARTS.fullmatch(re.sub(" ?([/-]) ?", r"\1", trimmed.upper()))
    if written is None:
        return Printed(text, UNKNOWN_FORM)
    before, middle, after = written.groups("")
    parts = _Parts(before.replace("/", "").replace("-", ""), middle, after)
    may_be_padded = known is not None and trimmed.isdigit() and len(trimmed.lstrip("0")) <= known.longest
    readings = [
        _reading(form, found, accounts, may_be_padded)
        for form in (known.forms if known else _EVERY_FORM)
        if (found := _fit(form, parts, any_width=known is not None))
    ]
    numbers = {reading.number for reading in readings if not reading.doubt}
    if numbers:
        return Printed(numbers.pop(), None) if len(numbers) == 1 else Printed(text, SEVERAL_READINGS)
    if readings:
        doubts = {reading.doubt for reading in readings}
        return Printed(text, WRONG_DIGIT if WRONG_DIGIT in doubts else readings[0].doubt)
    if may_be_padded:
        return Printed(text, None)
    return Printed(text, TOO_LONG if trimmed.isdigit() else UNKNOWN_FORM)


def _fit(form: Form, written: _Parts, *, any_width: bool) -> _Parts | None:
    """The parts as this form divides them. `any_width` lets a number set off by its hyphen lose or gain zeros."""
    prefix, number, digit = written
    if digit and any_width and not form.prefix_is_kept and len(number.lstrip("0")) <= form.width:
        number = number.lstrip("0").zfill(form.width)
    lacks_digit = bool(prefix) and not digit and len(number) == form.width
    if form.digits and not digit and not lacks_digit:
        number, digit = number[: -form.digits], number[-form.digits :]
    if not prefix:
        prefix, number = number[: -form.width], number[-form.width :]
    fits = len(number) == form.width and number.isdigit() and (lacks_digit or len(digit) == form.digits)
    return _Parts(prefix, number, digit) if fits and re.fullmatch(form.prefix, prefix) else None


def _reading(form: Form, parts: _Parts, accounts: Collection[str], may_be_padded: bool) -> Printed:
    prefix, number, digit = parts
    if form.prefix_is_convenio:
        convenios = {convenio for account in accounts for convenio in account.split("/")[2:]}
        if convenios and prefix.lstrip("0") not in convenios:
            return Printed("", OTHER_CONVENIO)
    expected = form.check(prefix, number, accounts) if digit else set()
    if expected and digit not in expected:
        return Printed("", WRONG_DIGIT)
    if may_be_padded and not expected:  # Nothing shows that its last digit is not part of the number.
        return Printed("", SEVERAL_READINGS)
    return Printed((prefix + number if form.prefix_is_kept else number).lstrip("0") or "0", None)

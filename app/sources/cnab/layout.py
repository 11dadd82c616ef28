"""How a bank's file is described, and the positions that most banks share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Literal

from app.sources.cnab.occurrences import Occurrence
from app.sources.cnab.reasons import FEBRABAN_REASONS, Reasons

ABSENT = slice(0, 0)

Part = Literal["juros", "multa", "tarifa"]
NossoNumero = Callable[[str, str], str]
"""Cuts the number from a title's record and the file's header."""


def at(first: int, last: int) -> slice:
    """Positions as manuals give them: from 1, both included."""
    return slice(first - 1, last)


def in_u(first: int, last: int) -> slice:
    """Positions in a U segment. In CNAB 240 a title's record is its T segment followed by its U."""
    return at(240 + first, 240 + last)


def number_at(first: int, last: int) -> NossoNumero:
    field = at(first, last)
    return lambda record, header: record[field]


def number_within(first: int, last: int, part: slice) -> NossoNumero:
    """A part of whatever stands in a field that is padded with blanks."""
    field = at(first, last)
    return lambda record, header: record[field].strip()[part]


@dataclass(frozen=True, kw_only=True)
class Fields:
    """Where a title's values stand in its record."""

    nosso_numero: NossoNumero
    """With no carteira, convênio or check digit."""
    other_spelling: NossoNumero | None
    parcela: slice
    code: slice
    reasons: slice
    instruction: slice
    """The instruction that the line answers. Where there is one, it refines the code in place of the reasons."""
    seu_numero: slice
    valor: slice
    paid: slice
    juros: slice
    multa: slice
    desconto: slice
    abatimento: slice
    tarifa: slice
    custas: slice
    data_vencimento: slice
    data_pagamento: slice
    data_credito: slice
    data_tarifa: slice

    @property
    def amounts(self) -> tuple[slice, ...]:
        return self.valor, self.tarifa, self.juros, self.multa, self.desconto, self.abatimento, self.paid

    @cached_property
    def cut_amounts(self) -> Callable[[str], tuple[str, ...]]:
        return itemgetter(*self.amounts)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)  # Hashed by identity, so that it can key a cache.
class Layout:
    """One bank's file in one of the two formats."""

    bank: str
    format: Literal["240", "400"]
    titles: Mapping[str, Fields]
    """By the type of record (400) or segment (240) that holds a title. Other types are skipped."""
    codes: Mapping[str, Occurrence]
    reasons: Reasons
    company: slice
    date: slice
    sequence: slice
    account: tuple[slice, ...]
    """In the header: the numbers within which a nosso número is unique."""
    inner_account: tuple[slice, ...]
    """In each batch header or title, to notice a file that mixes accounts."""
    inner_account_in: Literal["batch", "title"]
    paid_omits: frozenset[Part] = frozenset()
    """What must be added to the paid field to get what the payer paid."""
    paid_may_omit: frozenset[Part] = frozenset()
    """What the paid field is not known to hold or to omit. Each line's own sums must tell."""
    u_only_for: frozenset[str] | None = None
    """The codes whose T segment must have a U, where not all must."""
    year_first: bool = False
    """Dates of eight digits are YYYYMMDD."""
    also_headed: str | None = None
    """Another bank's code, which this bank's headers may carry."""


_RARE_FIELDS = dict.fromkeys(("parcela", "instruction", "custas", "data_tarifa"), ABSENT)


def fields_240(nosso_numero: NossoNumero, other_spelling: NossoNumero | None = None, /, **differences: slice) -> Fields:
    febraban = {
        "code": at(16, 17),
        "seu_numero": at(59, 73),
        "data_vencimento": at(74, 81),
        "valor": at(82, 96),
        "tarifa": at(199, 213),
        "reasons": at(214, 223),
        "juros": in_u(18, 32),
        "multa": ABSENT,  # It is within juros.
        "desconto": in_u(33, 47),
        "abatimento": in_u(48, 62),
        "paid": in_u(78, 92),
        "data_pagamento": in_u(138, 145),
        "data_credito": in_u(146, 153),
    }
    return Fields(nosso_numero=nosso_numero, other_spelling=other_spelling, **_RARE_FIELDS | febraban | differences)


def fields_400(nosso_numero: NossoNumero, other_spelling: NossoNumero | None = None, /, **differences: slice) -> Fields:
    usual = {
        "code": at(109, 110),
        "reasons": ABSENT,
        "data_pagamento": at(111, 116),
        "seu_numero": at(117, 126),
        "data_vencimento": at(147, 152),
        "valor": at(153, 165),
        "tarifa": at(176, 188),
        "abatimento": at(228, 240),
        "desconto": at(241, 253),
        "paid": at(254, 266),
        "juros": at(267, 279),
        "multa": at(280, 292),
        "data_credito": at(296, 301),
    }
    return Fields(nosso_numero=nosso_numero, other_spelling=other_spelling, **_RARE_FIELDS | usual | differences)


# What most banks put in their headers. A bank's own layout is one of these with its differences.
CNAB_240 = Layout(
    bank="",
    format="240",
    titles={},
    codes={},
    reasons=FEBRABAN_REASONS,
    company=at(73, 102),
    date=at(144, 151),
    sequence=at(158, 163),
    account=(at(53, 57), at(59, 70)),
    inner_account=(at(54, 58), at(60, 71)),
    inner_account_in="batch",
)
CNAB_400 = Layout(
    bank="",
    format="400",
    titles={},
    codes={},
    reasons=Reasons(),
    company=at(47, 76),
    date=at(95, 100),
    sequence=at(109, 113),
    account=(at(27, 30), at(32, 39)),
    inner_account=(at(18, 21), at(23, 30)),
    inner_account_in="title",
)

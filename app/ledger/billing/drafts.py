"""What a sheet or the API asks the ledger to hold. `app.ledger.billing.charges.register` stores it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from app.core.fields import unless_zeros
from app.core.statuses import ChargeType


@dataclass(slots=True, kw_only=True)
class CustomerDraft:
    reference: str
    name: str
    email: str | None = None
    """None leaves what is stored as it is, and "" removes it. So with the document."""
    document: str | None = None
    other_emails: tuple[str, ...] | None = None
    """None leaves them too, unless `email` changes."""


@dataclass(slots=True, kw_only=True)
class BoletoDraft:
    source: str
    valor: Decimal
    data_vencimento: date
    external_id: str | None = None
    nosso_numero: str | None = None

    def __post_init__(self) -> None:
        self.nosso_numero = unless_zeros(self.nosso_numero)


@dataclass(slots=True, kw_only=True)
class ChargeDraft:
    """A charge and some of its boletos. Boletos that it does not name are left as they are."""

    reference: str
    valor: Decimal
    customer: CustomerDraft
    boletos: tuple[BoletoDraft, ...] = ()
    tipo: ChargeType | None = None
    """None keeps what is stored; a new charge is a boleto."""
    description: str | None = None
    """None keeps what is stored, and "" removes it."""


Result = Literal["created", "updated", "unchanged", "refused"]
RowStatus = Literal["open", "paid", "cancelled"]
SameReference = Literal["instalments", "reissues"]
"""What one reference with several due dates means."""


class SheetRow(NamedTuple):
    """One boleto. Which charge it is of depends on the other rows of its reference, and on what is stored."""

    reference: str
    instalment: int | None
    customer: CustomerDraft
    boleto: BoletoDraft
    description: str | None = None
    status: RowStatus | None = None
    valor_pago: Decimal | None = None
    data_pagamento: date | None = None


class Change(NamedTuple):
    of: Literal["customer", "charge", "boleto"]
    field: str
    old: object
    new: object


class Registered(NamedTuple):
    """What became of one draft. A refused one wrote nothing."""

    result: Result
    message: str = ""
    """Why it was refused, in Portuguese."""
    field: str | None = None
    reference: str = ""
    """Of its charge."""
    changes: Sequence[Change] = ()
    warnings: Sequence[str] = ()

"""What a sheet or the API asks the ledger to hold. `app.ledger.billing.charges.register` stores it."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from app.core.fields import unless_zeros
from app.core.statuses import ChargeType


@dataclass(frozen=True, slots=True, kw_only=True)
class CustomerDraft:
    reference: str
    name: str
    email: str | None = None
    """None leaves what is stored as it is, and "" removes it. So with the document."""
    document: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class BoletoDraft:
    source: str
    valor: Decimal
    data_vencimento: date
    external_id: str | None = None
    nosso_numero: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "nosso_numero", unless_zeros(self.nosso_numero))


@dataclass(frozen=True, slots=True, kw_only=True)
class ChargeDraft:
    """A charge and some of its boletos. Boletos that it does not name are left as they are."""

    reference: str
    valor: Decimal
    customer: CustomerDraft
    boletos: tuple[BoletoDraft, ...] = ()
    tipo: ChargeType | None = None
    """None keeps what is stored; a new charge is a boleto."""


@dataclass(frozen=True, slots=True)
class Registered:
    """What became of one draft. A refused one wrote nothing."""

    result: Literal["created", "updated", "unchanged", "refused"]
    message: str = ""
    """Why it was refused, in Portuguese."""
    field: str | None = None

"""What a source can say. Every channel is read into these, and `app.ledger.recording.record` stores them."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any, Literal

from pydantic import AwareDatetime
from pydantic import dataclasses as validated

from app.core.fields import Day, Key, Money, NossoNumero, PositiveMoney
from app.core.money import ZERO
from app.core.statuses import Method


@validated.dataclass(frozen=True, slots=True, kw_only=True)
class BoletoKeys:
    """What a source says of the boleto. Building one validates it, and raises pydantic's ValidationError."""

    external_id: Key | None = None
    nosso_numero: NossoNumero = None
    reference: Key | None = None
    """Left out where the bank may have cut it short."""
    valor: Money | None = None
    """The face value."""
    data_vencimento: Day | None = None
    parcela: int | None = None
    """From the second on, where a bank's instalments may share one nosso número."""


KEY_NAMES = tuple(field.name for field in fields(BoletoKeys))


def keys_of(boleto: object) -> dict[str, Any]:
    """The keys of a report, or of a stored boleto."""
    return {name: getattr(boleto, name) for name in KEY_NAMES}


@validated.dataclass(frozen=True, slots=True, kw_only=True)
class Paid(BoletoKeys):
    """Money arrived."""

    key: Key
    """The payment's identity in its channel: the provider's id, or a file line's title, day, amount and rank."""
    valor_pago: PositiveMoney
    """Gross: what the payer paid."""
    data_pagamento: Day
    method: Method | None = "boleto"
    juros: Money = ZERO
    """With multa."""
    desconto: Money = ZERO
    """With abatimento."""
    tarifa: Money = ZERO
    data_credito: Day | None = None
    other_spelling: Key | None = None
    """The nosso número as the bank's other channel gives it, or as a merchant may have copied it."""

    valor_estornado: Money = ZERO
    """The total that the provider has refunded so far, chargebacks included."""
    refunds: tuple[tuple[Day, Money], ...] = ()
    """Those within that total that the provider dates."""
    chargeback_won: bool = False
    """Only then, or in a report with a later `as_of`, may the total be lower than before."""
    as_of: AwareDatetime | None = None
    """When the provider last changed the payment, if it says."""

    maybe_foreign: bool = False
    """Not known to be a boleto, such as a card or plain Pix payment: with no charge, it opens no review."""
    revocable: bool = False
    """The provider may withdraw it without listing a refund, so polls are told to look for it again."""
    evidence: Any = None
    """The item or line as the source gave it."""


@validated.dataclass(frozen=True, slots=True, kw_only=True)
class Reversed(BoletoKeys):
    """The payment with that key was returned in full, and the source does not say how much it was."""

    key: Key
    day: Day | None = None
    maybe_old: bool = False
    """It may be from before Liquida's time: if its payment is unknown, it opens no review."""
    evidence: Any = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Doubt:
    """Something that may be money, but that only a person can judge. It opens one review."""

    reason: Literal["unreadable", "bank_code", "repeated_lines"]
    key: str
    """The same doubt under the same key is raised only once."""
    detail: str
    """A sentence for finance staff, in Portuguese."""
    valor: Money | None = None
    day: date | None = None
    """When it happened, if known. Before the source's start day, its review is opened but not announced."""
    about: BoletoKeys | None = None
    reverses: bool = False
    """It says that the boleto's payment was taken back, so its review is of that payment."""
    evidence: Any = None


@validated.dataclass(frozen=True, slots=True, kw_only=True)
class BankEvent(BoletoKeys):
    """What a bank says of a boleto other than that it was paid, and the fee that it charges for that."""

    key: str
    kind: str
    """One of `app.sources.cnab.occurrences.MEANINGS`."""
    code: str
    detail: str
    """The meaning and its reasons, in Portuguese."""
    day: date
    tarifa: Money = ZERO
    data_tarifa: date
    other_spelling: Key | None = None
    evidence: Any = None


Report = Paid | Reversed | Doubt | BankEvent

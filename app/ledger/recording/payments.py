"""A payment in memory: what was said of it, which charges its money is on, and what was given back."""

from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from decimal import Decimal

from app.core.errors import Conflict
from app.core.money import ZERO, brl
from app.core.statuses import NOT_MONEY, Channel, Hold, Method, RefundStatus

CHANNEL_KEYS = ("api_key", "file_key", "manual_key")

HELD = None
"""In place of a charge's id: the part of a payment that is on no charge."""


@dataclass(slots=True, kw_only=True)
class Part:
    """Juros and desconto stay with the part that they came in, until all of it moves."""

    valor: Decimal = ZERO
    juros: Decimal = ZERO
    desconto: Decimal = ZERO
    credito: Decimal = ZERO
    """As last settled."""


@dataclass(slots=True, kw_only=True, eq=False)
class Refund:
    id: int
    channel: Channel
    valor: Decimal
    """Negative for money that came back: a chargeback that was won."""
    day: date | None
    status: RefundStatus = "held"
    charge_id: int | None = HELD
    piece_of: int | None = None
    """The refund that it was cut from, as one part could not bear it all."""
    maybe_reported: bool = False


@dataclass(slots=True, kw_only=True, eq=False)
class Facts:
    """What sources, or a person, said of a payment."""

    source: str
    """The account that it came into."""
    valor_pago: Decimal
    data_pagamento: date
    boleto_id: int | None = None
    # Its identity in each kind of channel that has told of it.
    api_key: str | None = None
    file_key: str | None = None
    manual_key: str | None = None
    method: Method | None = None
    juros: Decimal = ZERO
    desconto: Decimal = ZERO
    tarifa: Decimal = ZERO
    data_credito: date | None = None
    revocable: bool = False
    paid_by: date | None = None
    """A sheet says that it was paid, and may be loose about when and how much: this is the last day it can be of."""

    @property
    def is_typed(self) -> bool:
        """No source has reported it."""
        return not (self.api_key or self.file_key)

    def told_apart(self, other: "Facts") -> bool:
        """Two payments that one channel has told of are two payments."""
        return any(getattr(self, name) and getattr(other, name) for name in CHANNEL_KEYS)


FACTS = tuple(field.name for field in fields(Facts))


@dataclass(slots=True, eq=False)
class Merge:
    """What two payments were just before they were made one."""

    original: Facts
    duplicate: Facts


@dataclass(slots=True, kw_only=True, eq=False)
class Payment(Facts):
    id: int = 0
    history: bool = False
    hold: Hold | None = "unmatched"
    refunds_as_of: datetime | None = None
    duplicate_of: int | None = None
    before_merge: Merge | None = None
    without_file: Facts | None = None
    """Where a file and another channel have both told of it: what it would be if that file were undone."""
    parts: dict[int | None, Part] = field(default_factory=dict)
    """By charge. Their `valor` adds up to `valor_pago`, or to nothing if the payment is not money."""
    refunds: list[Refund] = field(default_factory=list)

    @property
    def is_money(self) -> bool:
        return self.hold not in NOT_MONEY

    @property
    def charge_ids(self) -> list[int]:
        return [charge_id for charge_id, part in self.parts.items() if charge_id and part.valor]

    @property
    def valor_estornado(self) -> Decimal:
        return sum((refund.valor for refund in self.refunds if refund.status == "standing"), ZERO)

    @property
    def is_overdrawn(self) -> bool:
        """More has come back to one of its parts than was refunded from it."""
        return any(self.refunded(charge_id) < 0 for charge_id in self.parts)

    def refunded(self, charge_id: int | None) -> Decimal:
        return sum((r.valor for r in self.refunds if r.status == "standing" and r.charge_id == charge_id), ZERO)

    def kept(self) -> dict[int | None, Decimal]:
        """The cash that is left, in each part that has any."""
        left = {charge_id: part.valor - self.refunded(charge_id) for charge_id, part in self.parts.items()}
        return {charge_id: valor for charge_id, valor in left.items() if valor}

    def set_parts(self, allocated: dict[int | None, Part]) -> None:
        """What those leave is held."""
        self.parts = allocated
        held = Part(
            valor=self.valor_pago - sum(part.valor for part in allocated.values()),
            juros=self.juros - sum(part.juros for part in allocated.values()),
            desconto=self.desconto - sum(part.desconto for part in allocated.values()),
        )
        if self.is_money and held.valor:
            self.parts[HELD] = held

    def move(self, origin: int | None, target: int | None, valor: Decimal | None = None) -> None:
        """With all of a part's cash go its refunds, juros and desconto."""
        old, new = self.parts[origin], self.parts.setdefault(target, Part())
        if valor is not None and valor < self.kept()[origin]:
            old.valor, new.valor = old.valor - valor, new.valor + valor
        else:
            new.valor, new.juros, new.desconto = (
                new.valor + old.valor,
                new.juros + old.juros,
                new.desconto + old.desconto,
            )
            self.parts[origin] = Part()
            for refund in self.refunds:
                if refund.charge_id == origin and refund.status == "standing":
                    refund.charge_id = target
        self.hold = (self.hold or "unmatched") if self.parts.get(HELD, Part()).valor else None

    def set_amounts(self, valor_pago: Decimal, juros: Decimal, desconto: Decimal) -> None:
        """The difference goes to what is held or else to the first charge, unless only another can bear it."""
        if (valor_pago, juros, desconto) == (self.valor_pago, self.juros, self.desconto):
            return
        kept = self.kept()
        less = self.valor_pago - valor_pago
        charge_id = max(self.parts, key=lambda id_: (kept.get(id_, 0) >= less, self.parts[id_].valor > 0, id_ is HELD))
        part = self.parts[charge_id]
        if (shortfall := less - kept.get(charge_id, ZERO)) > 0:
            raise Conflict(
                f"O pagamento não pode passar a valer {brl(valor_pago)}: antes, anule um estorno"
                f" ou desfaça a divisão de pelo menos {brl(shortfall)}."
            )
        part.valor -= less
        if (juros, desconto) != (self.juros, self.desconto):
            for other in self.parts.values():
                other.juros = other.desconto = ZERO
            part.juros, part.desconto = juros, desconto
        self.valor_pago, self.juros, self.desconto = valor_pago, juros, desconto
        if not self.parts.get(HELD, Part()).valor:
            self.hold = None

    def set_facts(self, facts: Facts) -> None:
        self.set_amounts(facts.valor_pago, facts.juros, facts.desconto)
        for name in FACTS:
            setattr(self, name, getattr(facts, name))

    def facts(self) -> Facts:
        return Facts(**{name: getattr(self, name) for name in FACTS})

    def copy(self) -> "Payment":
        parts = {charge_id: replace(part) for charge_id, part in self.parts.items()}
        return replace(self, parts=parts, refunds=[replace(refund) for refund in self.refunds])

    def withdraw(self, hold: Hold) -> None:
        """It was never money, so neither were its refunds."""
        self.hold, self.parts = hold, {charge_id: Part() for charge_id in self.parts}
        for refund in self.refunds:
            refund.status = "voided"

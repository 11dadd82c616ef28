"""What really happened to one family's charges: who paid what and when, and what they got back.

It knows nothing of Liquida. The same seed gives the same history.
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal

D = Decimal
ZERO = D("0.00")
ROUNDS = 2
FACE_VALUES = [D("100.00"), D("100.00"), D("400.00")]  # Few amounts and close days, so that things look alike.
REFUNDS = [D("10.00"), D("10.00"), D("25.00")]
TARIFA = D("2.00")


@dataclass(eq=False)
class Charge:
    reference: str
    number: int
    valor: Decimal
    due: date


@dataclass(eq=False)
class Refund:
    valor: Decimal
    """Negative for a chargeback that was won."""
    day: date
    round: int
    by_provider: bool
    """If not, it went by Pix, and only a person can tell of it."""
    is_chargeback: bool = False


@dataclass(eq=False)
class Payment:
    key: str
    how: str
    valor: Decimal
    day: date
    round: int
    charge: Charge
    """Whose boleto it paid, or whom it is mainly for. Partial refunds come out of this charge's share."""
    juros: Decimal = ZERO
    stray: bool = False
    """Its boleto was issued apart, and the merchant never registered it."""
    sibling: Charge | None = None
    sibling_share: Decimal = ZERO
    refunds: list[Refund] = field(default_factory=list)

    def kept(self, round):
        """By charge, once that round has happened."""
        left = self.valor - sum(refund.valor for refund in self.refunds if refund.round <= round)
        if self.round > round or not left:
            return {}
        shares = {self.charge: left - self.sibling_share, self.sibling: self.sibling_share}
        return {charge: valor for charge, valor in shares.items() if valor}


class World:
    def __init__(self, seed, month_start):
        """Everything happens within a few days of that first of a month."""
        self.chance = chance = random.Random(seed)
        self.channels = chance.choice([["api"], ["file"], ["api", "file"], ["api", "file"]])
        self.charges = [
            Charge(f"H{seed}-{n}", n, chance.choice(FACE_VALUES), month_start + timedelta(chance.randint(-4, 4)))
            for n in range(1, chance.choice([1, 2, 2]) + 1)
        ]
        self.payments = [self._payment(f"p{n}", month_start) for n in range(chance.randint(1, 3))]
        # Three like payments of one boleto can pair across channels so that no single review has a true answer.
        if len({(p.how, p.charge, p.valor) for p in self.payments}) == 1 and len(self.channels) == 2:
            del self.payments[2:]

    def cash_by_charge(self, round):
        cash = Counter()
        for payment in self.payments:
            cash.update({charge.reference: valor for charge, valor in payment.kept(round).items()})
        return cash

    def cash_by_month(self, round):
        """Keyed by month and column, as the report names them."""
        cash = Counter()
        for payment in (payment for payment in self.payments if payment.round <= round):
            cash[payment.day.month, "gross"] += payment.valor
            cash[payment.day.month, "tarifa"] += TARIFA if payment.how == "boleto" and "file" in self.channels else 0
            for refund in (refund for refund in payment.refunds if refund.round <= round):
                cash[refund.day.month, "refunds"] += refund.valor
        return cash

    def _payment(self, key, month_start):
        chance = self.chance
        charge, round = chance.choice(self.charges), chance.randrange(ROUNDS)
        day = month_start + timedelta(chance.randint(-5, 5))
        valor = chance.choice([charge.valor] * 4 + [charge.valor / 2, charge.valor + 30])
        payment = Payment(key, chance.choice(["boleto"] * 4 + ["pix", "pix", "cash"]), valor, day, round, charge)
        if payment.how == "boleto":
            payment.stray = chance.random() < 0.15
            payment.juros = D("3.00") if day > charge.due and chance.random() < 0.3 else payment.juros
            payment.valor += payment.juros
        if len(self.charges) > 1 and chance.random() < 0.2:
            payment.sibling = next(other for other in self.charges if other is not charge)
            payment.sibling_share = payment.sibling.valor
            payment.valor += payment.sibling_share
        self._give_back(payment)
        return payment

    def _give_back(self, payment):
        chance = self.chance
        has_provider = payment.how == "boleto" and "api" in self.channels
        day, round = payment.day, payment.round

        def later():
            nonlocal day, round
            day, round = day + timedelta(chance.randint(0, 4)), chance.randint(round, ROUNDS - 1)
            return day, round

        match chance.choice(["none"] * 4 + ["partial"] * 3 + ["full", "chargeback"]):
            case "partial":
                for valor in chance.sample(REFUNDS, chance.randint(1, 3)):
                    payment.refunds.append(Refund(valor, *later(), has_provider and chance.random() < 0.6))
            case "full":
                payment.refunds.append(Refund(payment.valor, *later(), has_provider and chance.random() < 0.8))
            case "chargeback" if has_provider and not payment.sibling:
                payment.refunds.append(lost := Refund(payment.valor, *later(), True, is_chargeback=True))
                later()
                # A provider shows only how things stand. A loss that it never showed cannot be put in its own month.
                if chance.random() < 0.7 and (round > lost.round or day.month == lost.day.month):
                    payment.refunds.append(Refund(-payment.valor, day, round, True, is_chargeback=True))

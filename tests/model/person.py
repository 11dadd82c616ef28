"""Someone in finance. They type what the bank does not report, slip and correct themselves, and answer reviews.

They know the truth, as one who reads the bank's statement would, but look again only at what a review points to.
"""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import count

from app.core.errors import Conflict, InvalidInput, MayRepeat
from app.db.connection import connection
from app.ledger.corrections import assignments, payments, refunds, reviews
from app.ledger.corrections.gate import Caller
from app.ledger.details import read_payments
from tests.model.world import D
from tests.support import column

ME = Caller("ana")


class Person:
    def __init__(self, world, source):
        self.world, self.source, self.chance = world, source, world.chance
        self.typed = {}
        """The real payment that each typed one stands for, by id."""
        self.heard = set()
        """The provider's refunds that Liquida has been told of."""
        self.typed_refunds = set()
        self.notes = (f"{source} {n}" for n in count())

    def work_on(self, payment, round):
        """A step at a time: other things happen at each `yield`. Yielding False waits for the bank."""
        if payment.round == round:
            if payment.how != "boleto" or (self.chance.random() < 0.3 and self._is_first_of_its_kind(payment)):
                yield from self._type_payment(payment)
            if payment.sibling:
                yield from self._split(payment)
        for refund in payment.refunds:
            may_type = refund.round == round and not refund.is_chargeback
            if may_type and (not refund.by_provider or self.chance.random() < 0.3):
                yield from self._type_refund(payment, refund)

    def answer(self, review, round):
        note, seen = next(self.notes), self._look()
        row = next((row for row in seen if row["id"] == review["payment_id"]), None)
        if review["reason"] == "like_refund":
            reviews.resolve(ME, review["id"], "dismiss" if self._typed_too(row, review) else "refund", note)
        elif review["reason"] == "typed_and_reported" and review["refund_id"]:
            if self._counts_twice(row, review, seen, round):
                refunds.void_refund(ME, row["id"], review["refund_id"], note)
            else:
                reviews.resolve(ME, review["id"], "dismiss", note)
        elif twins := self._twins(seen, row, review):
            is_only_typed_one = [other["id"] for other in seen if _is_typed(other)] == [twins[1]["id"]]
            if review["reason"] == "near_miss" and twins[0] is row and is_only_typed_one and len(seen) == 2:
                reviews.resolve(ME, review["id"], "dismiss", note)
            else:
                payments.merge(ME, twins[0]["id"], twins[1]["id"], note)
        elif review["reason"] == "near_miss":
            reviews.resolve(ME, review["id"], "assign", note)
            while self._put_in_place(next(other for other in self._look() if other["id"] == row["id"]), round):
                pass
        elif not (row and self._put_in_place(row, round)):
            reviews.resolve(ME, review["id"], "dismiss", note)

    def real_of(self, payment_id):
        return next((row["real"] for row in self._look() if row["id"] == payment_id), None)

    def _is_first_of_its_kind(self, payment):
        """Two like boletos of one charge, both typed, could each merge with the other's report: nothing tells."""
        alike = [other for other in self.world.payments if other.how == "boleto" and other.charge is payment.charge]
        return payment is next(other for other in alike if abs(other.valor - payment.valor) <= 3)

    def _type_payment(self, payment):
        chance, others = self.chance, [charge for charge in self.world.charges if charge is not payment.charge]
        method = chance.choice([payment.how, payment.how, None, "pix"])
        valor, day = payment.valor, payment.day
        if payment.how == "boleto":  # From the payer's word: the bank's day and amount will put it right.
            day += timedelta(chance.randint(-2, 0 if payment.refunds else 2))
            if method != "pix" and not payment.refunds and not self._rows_of(payment):
                valor -= payment.juros

        slip = chance.choice([None] * 5 + ["amount", "charge" if others else None])
        if slip:
            charge = others[0] if slip == "charge" else payment.charge
            wrong = self._pay(charge, valor * (100 if slip == "amount" else 1), day, method, another=True)
            yield
            if slip == "charge" and payment.how != "boleto":
                assignments.assign(ME, wrong, payment.charge.reference, next(self.notes))
                self.typed[wrong] = payment
                return
            payments.void(ME, wrong, next(self.notes))
            yield
            valor = payment.valor

        try:
            typed = self._pay(payment.charge, valor, day, method)
        except MayRepeat:
            if self._rows_of(payment):
                return
            typed = self._pay(payment.charge, valor, day, method, another=True)
        self.typed[typed] = payment
        yield

    def _pay(self, charge, valor, day, method, *, another=False):
        note, options = next(self.notes), {"method": method, "source": self.source, "another": another}
        return self._maybe_twice(lambda: payments.pay(ME, charge.reference, valor, day, note, **options)).payment_id

    def _split(self, payment):
        while not (rows := self._rows_of(payment)):
            yield False
        row, note = rows[0], next(self.notes)
        if row["valor_estornado"] < row["valor_pago"] and len(row["parts"]) < 2:
            share, reference = payment.sibling_share, payment.sibling.reference
            self._maybe_twice(lambda: assignments.assign(ME, row["id"], reference, note, valor=share))
        yield

    def _type_refund(self, payment, refund):
        while not (rows := self._rows_of(payment)):
            yield False
        if self.chance.random() < 0.15:
            with suppress(InvalidInput):
                [wrong] = self._refund(
                    rows[0], payment, refund.day, self.chance.choice([D("1.00"), D("10.00")]), another=True
                )
                yield
                refunds.void_refund(ME, rows[0]["id"], wrong, next(self.notes))
                yield

        while not (rows := self._rows_of(payment)):
            yield False
        row = rows[0]
        try:
            self._refund(row, payment, refund.day, refund.valor)
        except InvalidInput as refusal:
            if refund in self.heard:
                return
            assert isinstance(refusal, MayRepeat), refusal
            self._refund(row, payment, refund.day, refund.valor, another=True)
        self.typed_refunds.add(refund)
        yield

    def _refund(self, row, payment, day, valor, *, another=False):
        is_split = len(row["parts"]) > 1 and valor < payment.valor
        options = {"reference": payment.charge.reference if is_split else None, "another": another}
        note = next(self.notes)
        return self._maybe_twice(lambda: refunds.refund(ME, row["id"], valor, note, day=day, **options)).refund_ids

    def _maybe_twice(self, command):
        """Unsure that it went through, they run it again, and do not read the answer."""
        result = command()
        if self.chance.random() < 0.25:
            with suppress(Conflict):
                command()
        return result

    def _typed_too(self, row, review):
        [asked] = [refund for refund in row["refunds"] if refund["id"] == review["refund_id"]]
        alike = (asked["valor"], asked["day"])
        typed = sum(r.by_provider and (r.valor, r.day) == alike for r in self.typed_refunds & {*row["real"].refunds})
        answered = sum(r["status"] == "duplicate" and (r["valor"], r["day"]) == alike for r in row["refunds"])
        return typed > answered

    def _counts_twice(self, row, review, seen, round):
        """The boleto's payments show more refunds of that amount than the statement has."""
        of_boleto = [other for other in seen if other["boleto_id"] == row["boleto_id"]]
        shown = [refund for other in of_boleto for refund in other["refunds"] if refund["status"] == "standing"]
        real = [r for payment in {other["real"] for other in of_boleto} for r in payment.refunds if r.round <= round]
        return sum(r["valor"] == review["valor"] for r in shown) > sum(r.valor == review["valor"] for r in real)

    def _twins(self, seen, row, review):
        """Two entries for one real payment, among those that the review's page shows."""
        shown = [other for other in seen if review["charge_id"] in [part["charge_id"] for part in other["parts"]]]
        for one in filter(None, [row, *shown]):
            for other in seen:
                if other is not one and _are_one(one, other):
                    return one, other
        return None

    def _put_in_place(self, row, round):
        """Move some of it to where it belongs. False if all of it is there."""
        gaps = Counter({charge.reference: valor for charge, valor in row["real"].kept(round).items()})
        gaps.subtract({part["reference"]: part["valor"] - part["valor_estornado"] for part in row["parts"]})
        gaps[None] -= row["held"]
        (target, lacking), *_, (origin, surplus) = [*gaps.most_common(), (None, 0)][: max(2, len(gaps))]
        if not (lacking > 0 > surplus):
            return False
        assignments.assign(ME, row["id"], target, next(self.notes), valor=min(lacking, -surplus), origin=origin)
        return True

    def _rows_of(self, payment):
        """Those that are on a charge come first."""
        return sorted((row for row in self._look() if row["real"] is payment), key=lambda row: not row["parts"])

    def _look(self):
        """The payments that count, each with the real one that it stands for."""
        real = {payment.key: payment for payment in self.world.payments}
        with connection():
            rows = read_payments(column("select id from payments where (source = %s) is true", self.source))
        for row in rows:
            row["real"] = real.get(row["api_key"] or row["file_key"]) or self.typed.get(row["id"])
        return [row for row in rows if row["hold"] not in ("duplicate", "voided")]


def _are_one(one, other):
    """Two like payments of a boleto may pair across each other, and leave one's API report and the other's line."""
    if _is_typed(one) or _is_typed(other):
        return one["real"] is other["real"]
    halves = {(bool(row["api_key"]), bool(row["file_key"])) for row in (one, other)} == {(True, False), (False, True)}
    return halves and (one["boleto_id"], one["valor_pago"]) == (other["boleto_id"], other["valor_pago"])


def _is_typed(row):
    return not (row["api_key"] or row["file_key"])

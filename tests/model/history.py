"""Plays one history through the real ledger, and holds the result against the world's cash."""

from collections import Counter
from datetime import timedelta
from functools import partial

from app.core.clock import today
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.recording.record import record
from app.ledger.report import report
from app.ledger.review_queue import list_open
from tests.model import bank
from tests.model.person import Person
from tests.model.world import ROUNDS, World
from tests.support import sql
from tests.support.ledger import settle_all

MOST_ANSWERS = 40


class Untrue(AssertionError):
    """The ledger differs from the cash, and says nothing of it."""


class History:
    def __init__(self, seed):
        self.month_start = (today() - timedelta(days=60)).replace(day=1)
        self.world = World(seed, self.month_start)
        self.seed, self.source, self.chance = seed, f"h{seed}", self.world.chance
        self.person = Person(self.world, self.source)
        self.counts = Counter()
        sql("insert into sources (name, start_day) values (%s, %s)", self.source, self.month_start - timedelta(60))

    def play(self):
        """Returns how often each thing happened."""
        for round in range(ROUNDS):
            self._run(round)
            self._check(round, at_the_end=False)
            if round == ROUNDS - 1 or self.chance.random() < 0.5:
                self._answer_all(round)
        return self.counts + Counter(histories=1, payments=len(self.world.payments))

    def _run(self, round):
        """Reports come late, repeated and in any order, between a person's steps."""
        chance = self.chance
        steps = []
        for payment in self.world.payments:
            for channel, origin, said, shown in bank.reports(self.world, payment, round):
                for one in said if isinstance(said, list) else [said]:
                    steps += [partial(self._hear, channel, origin, one, shown)] * chance.choice([1, 1, 1, 2])
        steps += [settle_all] * chance.randint(0, 2)
        chance.shuffle(steps)
        if round == 0:  # A payment may come before its charge.
            early = chance.choice([0, 0, 0, 1, 2])
            for step in steps[:early]:
                step()
            steps = steps[early:]
            self._register()

        threads = [(step() for step in steps), *(self.person.work_on(paid, round) for paid in self.world.payments)]
        while threads:
            thread = chance.choice(threads)
            if next(thread, "done") == "done":
                threads.remove(thread)
        settle_all()

    def _register(self):
        payer = CustomerDraft(reference=self.source, name="Ana Souza")
        drafts = []
        for charge in self.world.charges:
            keys = {"external_id": f"bol_{charge.number}", "nosso_numero": str(charge.number)}
            boleto = BoletoDraft(source=self.source, valor=charge.valor, data_vencimento=charge.due, **keys)
            drafts.append(
                ChargeDraft(reference=charge.reference, valor=charge.valor, customer=payer, boletos=(boleto,))
            )
        register(drafts)

    def _hear(self, channel, origin, said, shown):
        record(self.source, [said], channel=channel, origin=origin, start_day=self.month_start - timedelta(60))
        self.person.heard.update(shown)

    def _answer_all(self, round):
        for _ in range(MOST_ANSWERS):
            if not (waiting := self._open_reviews()):
                return self._check(round, at_the_end=True)
            # Whether a payment or a refund is there twice comes before where it belongs.
            review = min(waiting, key=lambda review: (review["reason"] != "like_refund", self.chance.random()))
            self.counts[f"reviews: {review['reason']}"] += 1
            self.person.answer(review, round)
        raise Untrue(f"history {self.seed}: the reviews never end: {waiting}")

    def _open_reviews(self):
        return [review for review in list_open(limit=None) if review["source"] == self.source]

    def _check(self, round, *, at_the_end):
        wrong_charges = _differences(self._cash_by_charge(), self.world.cash_by_charge(round))
        wrong_months = _differences(self._cash_by_month(), self.world.cash_by_month(round))
        if not at_the_end and (wrong_charges or wrong_months):
            self.counts["rests with a difference, under review"] += 1
            charges, months = self._under_review(round)
            wrong_charges = {key: both for key, both in wrong_charges.items() if key not in charges}
            wrong_months = {key: both for key, both in wrong_months.items() if key[0] not in months}
        if wrong_charges or wrong_months:
            when = "with its reviews answered" if at_the_end else "with no review of it"
            raise Untrue(f"history {self.seed}, round {round}, {when}, (ledger, cash): {wrong_charges} {wrong_months}")

    def _under_review(self, round):
        """The charges and months of the payments that open reviews are about."""
        charges, months = set(), set()
        for review in self._open_reviews():
            charges.add(review["reference"])
            if real := self.person.real_of(review["payment_id"]):
                charges |= {charge.reference for charge in (real.charge, real.sibling) if charge}
                days = [real.day + timedelta(2), real.day - timedelta(2), *(refund.day for refund in real.refunds)]
                months |= {day.month for day in days}
        return charges, months

    def _cash_by_charge(self):
        references = [charge.reference for charge in self.world.charges]
        query = "select reference, (select sum(valor) from transactions where charge_id = c.id) from charges c"
        return {reference: cash or 0 for reference, cash in sql(f"{query} where reference = any(%s)", references)}

    def _cash_by_month(self):
        cash = Counter()
        for line in report(self.month_start - timedelta(40), today(), source=self.source, daily=True).lines:
            cash.update({(line.day.month, name): getattr(line, name) for name in ("gross", "tarifa", "refunds")})
        return cash


def _differences(ledger, truth):
    both = {key: (ledger.get(key, 0), truth.get(key, 0)) for key in {*ledger, *truth}}
    return {key: (str(ours), str(true)) for key, (ours, true) in both.items() if ours != true}

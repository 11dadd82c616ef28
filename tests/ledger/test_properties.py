"""Any order and repetition of reports, refunds, imports and review actions keeps the money whole."""

import contextlib
import random
from functools import partial
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.clock import now
from app.core.errors import InvalidInput
from app.core.statuses import ReviewAction
from app.ledger.corrections import assignments, charges
from app.ledger.corrections import reviews as answers
from app.ledger.corrections.payments import merge
from app.ledger.settlement import rules
from app.sources.reports import Reversed
from tests.support import scalar, sql
from tests.support.ledger import (
    ANA,
    NOTE,
    D,
    assign,
    broken_invariants,
    day,
    figures,
    line,
    load,
    paid,
    refund,
    report,
    resolve,
    settle_all,
    type_in,
    void,
)

CHARGES = 4

money = st.integers(0, 30_000).map(lambda cents: D(cents) / 100)


@st.composite
def payments(draw):
    gross = draw(money.filter(bool))
    return {
        "valor_pago": gross,
        "juros": draw(st.just(D(0)) | money),
        "desconto": draw(st.just(D(0)) | money),
        "valor_estornado": min(gross, draw(st.just(D(0)) | money)),
        "data_pagamento": day(draw(st.integers(-3, 3))),
    }


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(money.filter(bool), st.lists(payments(), max_size=4), st.randoms(use_true_random=False))
def test_the_rules_follow_their_formula_in_any_order(valor, drawn, shuffler):
    made = [
        rules.Allocation(payment_id=n, valor=fields["valor_pago"], data_vencimento=day(), **fields)
        for n, fields in enumerate(drawn)
    ]
    shuffler.shuffle(made)
    charge = rules.Charge(id=1, reference="", version=1, customer={}, status="pending", valor=valor, allocations=made)
    decision = rules.decide(charge, 20)

    worth = sum(max(p.kept - p.juros, 0) + p.desconto for p in made if p.kept)
    assert (decision.status == "paid", decision.valor_coberto) == (worth >= valor, min(worth, valor))
    assert sum(entry.valor for share in decision.shares for entry in share.entries) == sum(p.kept for p in made)
    assert all(0 <= share.credito + share.juros_inferido <= share.allocation.kept for share in decision.shares)
    assert [event.type for event in decision.events].count("boleto.processado") == (worth >= valor)


def a_month(chance):
    """What happens, as steps that may come in any order; and the cash that the bank holds at the end."""
    steps, cash = [partial(load, n) for n in range(1, CHARGES + 1)], 0
    for number in range(10):
        n, gross = chance.randint(1, CHARGES + 1), D(chance.choice(["100.00", "100.00", "60.00", "40.00", "104.00"]))
        told = {"valor": "100.00", "key": f"p{number}", "data_pagamento": day(-chance.randint(0, 3))}
        by_api = partial(paid, n, gross, nosso_numero=chance.choice([str(n), None]) if n <= CHARGES else str(n), **told)
        steps += [partial(report, by_api()), partial(report, line(n, gross, tarifa="2.00", **told), channel="file")]
        refunded = chance.choice([0, 0, 0, D("10.00"), gross])
        if refunded == gross:
            steps.append(partial(report, Reversed(key=told["key"])))
        elif refunded:
            steps += [partial(report, by_api(valor_estornado=total)) for total in (refunded / 2, refunded)]
        cash += gross - refunded
    return steps, cash


def act_at_random(chance):
    """Anything that a person can ask for, on anything."""
    reference, other = (f"INV-{chance.randint(1, CHARGES)}" for _ in range(2))
    payment, original, review, refund_id = (chance.randint(1, most) for most in (14, 14, 12, 4))
    valor = chance.choice([None, D("7.00"), D("40.00")])
    actions = [
        lambda: resolve(chance.choice(get_args(ReviewAction)), review),
        lambda: resolve("assign", review, reference=reference, valor=valor),
        lambda: resolve("dismiss", review),
        lambda: answers.reopen(ANA, review, NOTE),
        lambda: type_in(chance.choice(["100.00", "40.00"]), reference, method=chance.choice([None, "pix", "boleto"])),
        lambda: refund(payment, valor or "10.00"),
        lambda: report(paid(chance.randint(1, 5), key=f"p{review}", chargeback_won=True, as_of=now())),
        lambda: report(paid(chance.randint(1, 5), key=f"p{review}", data_pagamento=day(chance.choice([-40, 0, 3])))),
        lambda: void(payment),
        lambda: void(scalar("select max(payment_id) from refunds where id = %s", refund_id) or 1, refund_id),
        lambda: assign(payment, reference, valor),
        lambda: assignments.unassign(ANA, payment, NOTE, valor=valor),
        lambda: merge(ANA, payment, original, NOTE),
        lambda: charges.cancel(ANA, reference),
        lambda: charges.accept(ANA, reference, NOTE),
        lambda: charges.replace(ANA, [reference], other, NOTE),
        lambda: charges.reopen(ANA, reference, NOTE),
    ]
    with contextlib.suppress(InvalidInput):
        chance.choice(actions)()


def play(steps, chance):
    steps = steps + chance.sample(steps, len(steps) // 3) + [settle_all] * 12
    chance.shuffle(steps)
    for step in steps:
        step()
    settle_all()
    assert broken_invariants() == []


def ledger_and_held():
    return scalar("select coalesce(sum(valor), 0) from transactions") + D(*figures("held"))


@pytest.mark.parametrize("seed", range(16))
def test_the_order_of_arrival_does_not_change_the_cash(database, seed):
    steps, cash = a_month(random.Random(seed // 2))
    play(steps, random.Random(seed))

    assert ledger_and_held() == cash
    assert scalar("select count(*) from payments where hold is distinct from 'duplicate'") == 10
    assert sql("select distinct hold from payments where hold in ('near_miss', 'conflict')") == []


@pytest.mark.parametrize("seed", range(16))
def test_money_in_is_in_the_ledger_or_held_whatever_a_person_does(database, seed):
    chance = random.Random(seed)
    steps, _ = a_month(chance)
    play([*steps, *[partial(act_at_random, chance)] * 120], chance)

    gross, returned, applied, credit, held = map(D, figures("gross", "returned", "applied", "credit", "held"))
    assert gross - returned == ledger_and_held() == applied + credit + held

"""Splitting, agreements, and the gate that every correction passes."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from app.core.errors import Conflict, InvalidInput
from app.ledger.corrections import assignments, charges, refunds
from app.ledger.corrections import reviews as answers
from app.ledger.corrections.gate import Caller
from app.ledger.story import charge_story
from tests.support import column, scalar, sql
from tests.support.ledger import (
    ANA,
    NOTE,
    D,
    assign,
    cancel,
    charge,
    day,
    entries,
    figures,
    hear,
    line,
    load,
    paid,
    refund,
    report,
    resolve,
    review_id,
    reviews,
    type_in,
    void,
)

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture(autouse=True)
def three_charges(audited):
    for n in (1, 2, 3):
        load(n)


def balances():
    return [charge(f"INV-{n}")[1] for n in (1, 2, 3)]


def test_a_held_payment_is_shared_out_and_its_review_follows_what_is_left():
    hear(paid(9, "250.00"))
    assign(1, "INV-1", "100.00")
    assert (reviews(), figures("applied", "held")) == ([("unmatched", "150.00")], ("100.00", "150.00"))

    assign(1, "INV-2", "100.00")
    assign(1, "INV-3")
    assert (balances(), reviews()) == (["0.00", "0.00", "50.00"], [("short", "50.00")])
    assert entries() == [("payment", "100.00"), ("payment", "100.00"), ("payment", "50.00")]


def test_each_charge_of_a_split_payment_hears_of_its_own_part():
    hear(paid(1, "180.00"))
    assign(1, "INV-2", "80.00")
    bodies = [json.loads(body) for body in column("select body from events where type like 'boleto.%%' order by id")]
    told = [(b["type"], *map(b["data"].get, ("reference", "valor_pago", "valor_estornado"))) for b in bodies[1:]]
    assert told == [("boleto.estornado", "INV-1", "180.00", "80.00"), ("boleto.parcial", "INV-2", "80.00", "0.00")]


def test_moving_part_of_a_late_payments_credit_does_not_turn_the_rest_into_juros():
    load(4, due=day(-9))
    hear(paid(4, "210.00"))
    assign(1, "INV-1", "100.00")
    assert figures("juros", "credit") == ("0.00", "10.00")


def test_a_part_of_a_split_payment_moves_only_when_it_is_plain_from_where():
    hear(paid(1, "200.00"))
    assign(1, "INV-2", "100.00")
    with pytest.raises(InvalidInput, match="dividido"):
        assign(1, "INV-3", "40.00")
    with pytest.raises(Conflict, match="apenas R\\$ 100,00"):
        assign(1, "INV-3", "100.01", origin="INV-2")
    assign(1, "INV-3", "40.00", origin="INV-2")
    assert balances() == ["0.00", "40.00", "60.00"]

    assign(1, "INV-3")
    assert (balances(), figures("credit")) == (["100.00", "100.00", "0.00"], ("100.00",))


def test_an_assignment_is_taken_back_with_its_boleto_and_the_real_charge_then_finds_it():
    hear(paid(9, reference="INV-9"))
    assign(1, "INV-1")
    assignments.unassign(ANA, 1, NOTE)
    assert (balances()[0], figures("held")) == ("100.00", ("100.00",))

    load(9)
    hear()
    assert (charge("INV-9")[0], reviews()) == ("paid", [("reopened", "100.00")])


def test_a_payment_dated_in_the_future_is_held_until_its_source_or_a_person_gives_its_day():
    assert hear(paid(1, data_pagamento=day(1)), paid(2, data_pagamento=day(300))) == ["held", "held"]
    hear(paid(1, data_pagamento=day(-1)))
    resolve("assign", review_id("future"), day=day(-1))
    assert (balances()[:2], figures("gross", since=-1, until=-1), reviews()) == (["0.00"] * 2, ("200.00",), [])


def test_a_changed_amount_is_accepted_and_that_can_be_taken_back():
    hear(paid(1, "10.00"))
    hear(paid(1, "100.00"))
    question = review_id("amount_changed")
    resolve("accept", question)
    assert (charge()[0], figures("gross", "refunds"), reviews()) == ("paid", ("100.00", "0.00"), [])

    answers.reopen(ANA, question, NOTE)
    resolve("dismiss", question)
    assert charge() == ("pending", "90.00")


def test_a_posted_payment_whose_keys_come_to_name_another_charge_is_asked_about():
    hear(paid(1, reference="INV-1"))
    hear(paid(1, reference="INV-2"))
    resolve("assign", review_id("other_charge"))
    assert balances()[:2] == ["100.00", "0.00"]


def test_replaced_charges_keep_what_they_had_and_are_settled_when_the_agreement_is_paid():
    hear(paid(1, "60.00"))
    charges.replace(ANA, ["INV-1", "INV-2"], "INV-3", NOTE)
    assert (reviews(), figures("applied", "credit")) == ([], ("60.00", "0.00"))
    assert [old["valor_substituido"] for old in charge_story(3).charge["replaces"]] == [40, 100]

    load(4)
    charges.replace(ANA, ["INV-3"], "INV-4", NOTE)
    assert not charge_story(1).charge["is_settled"]
    hear(paid(4), paid(2))
    assert [charge_story(n).charge["is_settled"] for n in (1, 2, 3)] == [True] * 3
    assert reviews() == [("cancelled_charge", "100.00")]


def test_a_refund_of_what_a_replaced_charge_had_received_is_not_hidden():
    hear(paid(1, "60.00"))
    charges.replace(ANA, ["INV-1"], "INV-3", NOTE)
    hear(paid(1, "60.00", valor_estornado="60.00"))
    assert reviews() == [("reopened", "60.00")]


def test_cancelling_an_agreement_makes_what_it_replaced_owed_again():
    charges.replace(ANA, ["INV-1", "INV-2"], "INV-3", NOTE)
    cancel("INV-3")
    assert column("select status from charges order by id") == ["pending", "pending", "cancelled"]


@pytest.mark.parametrize(
    ("old", "new"), [("INV-1", "INV-1"), ("INV-3", "INV-2"), ("INV-2", "INV-1"), ("INV-9", "INV-1")]
)
def test_an_agreement_makes_no_circle_and_replaces_only_what_is_owed(old, new):
    charges.replace(ANA, ["INV-2"], "INV-3", NOTE)
    with pytest.raises(InvalidInput):
        charges.replace(ANA, [old], new, NOTE)


def test_reopening_takes_back_a_waiver():
    hear(paid(1, "90.00"))
    resolve("accept")
    charges.reopen(ANA, "INV-1", NOTE)
    assert (charge(), figures("abono")) == (("pending", "10.00"), ("0.00",))
    with pytest.raises(Conflict):
        charges.reopen(ANA, "INV-1", NOTE)


def test_a_repeated_partial_move_is_refused_but_one_that_was_taken_back_may_be_made_again():
    hear(paid(1, "300.00"))
    assign(1, "INV-2", "100.00")
    with pytest.raises(Conflict, match="já foi registrado"):
        assign(1, "INV-2", "100.00")
    assign(1, "INV-1", origin="INV-2")
    assign(1, "INV-2", "100.00")
    assert balances()[:2] == ["0.00", "0.00"]


def test_a_stale_view_of_the_charge_that_money_goes_to_is_refused():
    hear(paid(1), paid(2))
    with pytest.raises(Conflict, match="mudaram"):
        assignments.assign(Caller("ana", charge_versions={"INV-1": 2, "INV-2": 1}), 1, "INV-2", NOTE)


def test_money_that_waits_is_settled_first_unless_the_caller_decided_without_it():
    report(paid(1, "60.00"))
    with pytest.raises(Conflict, match="a processar"):
        charges.cancel(Caller("ana", charge_versions={"INV-1": 1}), "INV-1")
    type_in("40.00", method="pix")
    assert charge()[0] == "paid"


@pytest.mark.parametrize(
    ("action", "options"),
    [
        ("dismiss", {"valor": D(1)}),
        ("accept", {"valor": D(1)}),
        ("refund", {"valor": D(1), "method": "pix"}),
        ("assign", {"reference": "INV-2", "day": 0}),
        ("pay", {"origin": "INV-2"}),
    ],
)
def test_an_option_that_an_action_would_ignore_is_refused(action, options):
    hear(paid(1, "60.00"))
    with pytest.raises(InvalidInput):
        resolve(action, **options | ({"day": day()} if "day" in options else {}))
    assert entries() == [("payment", "60.00")]


def test_each_action_is_one_row_of_the_log():
    hear(paid(1, "200.00"))
    resolve("assign", reference="INV-2", valor=D("100.00"))
    assert sql("select actor, action, subject, note, details from audit_log") == [
        ("ana", "payment.assign", "payment:1", NOTE, {"valor": "100.00", "reference": "INV-2"})
    ]


def test_refunds_that_race_from_one_view_are_recorded_once(configure):
    configure(DATABASE_POOL_SIZE="10")
    hear(paid())

    def from_a_tab(n):
        with suppress(Conflict):
            refunds.refund(Caller("ana", payment_version=1), 1, D("10.00"), f"Aba {n}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(from_a_tab, range(8)))
    assert scalar("select count(*) from refunds") == 1


@pytest.mark.parametrize("held_as", ["future", "near_miss"])
def test_a_held_payment_that_comes_again_with_other_keys_goes_to_their_charge(held_as):
    if held_as == "near_miss":
        type_in(method="pix")
    hear(paid(1, data_pagamento=day(30 if held_as == "future" else 0)))
    hear(paid(1, external_id="bol_2"))
    assert (balances()[1], reviews()) == ("0.00", [])


@pytest.mark.parametrize("name", ["desconto", "tarifa", "juros"])
def test_a_part_that_is_stated_otherwise_is_asked_about(name):
    hear(paid(1, **{name: "9.00"}))
    hear(paid(1, **{name: "2.00"}))
    assert figures(name) == ("9.00",)
    resolve("accept", review_id("amount_changed"))
    assert figures(name) == ("2.00",)


def test_a_day_that_is_stated_otherwise_is_asked_about_and_a_credit_day_replaced():
    hear(paid(data_pagamento=day(-40), data_credito=day(-39)))
    hear(paid(data_credito=day(1)))
    resolve("accept")
    assert sql("select data_pagamento, data_credito from payments") == [(day(), day(1))]


def test_a_waiver_that_a_desconto_makes_needless_is_no_credit():
    hear(paid(1, "95.00"))
    resolve("accept")
    hear(paid(1, "95.00", desconto="5.00"))
    assert (figures("credit", "abono", "desconto"), reviews()) == (("0.00", "0.00", "5.00"), [])


def test_a_move_is_still_a_repeat_after_some_of_it_has_moved_on():
    hear(paid(1, "300.00"))
    assign(1, "INV-2", "100.00", origin="INV-1")
    assign(1, "INV-3", "10.00", origin="INV-2")
    with pytest.raises(Conflict, match="já foi registrado"):
        assign(1, "INV-2", "100.00", origin="INV-1")


def test_an_answer_that_moved_money_is_taken_back_by_moving_it_and_not_by_asking_again():
    hear(paid(1, reference="INV-1"))
    hear(paid(1, reference="INV-2"))
    question = review_id("other_charge")
    resolve("assign", question)
    with pytest.raises(Conflict, match="desfazer"):
        answers.reopen(ANA, question, NOTE)


def test_another_customers_paid_charge_is_no_agreement():
    hear(paid(2))
    with pytest.raises(Conflict, match="outro cliente"):
        charges.replace(ANA, ["INV-1"], "INV-2", NOTE)


def test_voiding_what_a_replaced_charge_had_received_is_not_hidden():
    typed = type_in("40.00", method="pix")
    charges.replace(ANA, ["INV-1"], "INV-3", NOTE)
    void(typed)
    assert reviews() == [("short", "40.00")]


def test_reopening_a_cancelled_agreement_replaces_again_what_is_still_owed():
    charges.replace(ANA, ["INV-1", "INV-2"], "INV-3", NOTE)
    cancel("INV-3")
    hear(paid(2))
    charges.reopen(ANA, "INV-3", NOTE)
    stored = sql("select status, replaced_by from charges order by id")
    assert stored == [("cancelled", 3), ("paid", None), ("pending", None)]


def test_a_change_of_keys_does_not_bring_a_payment_back_to_the_charge_that_it_was_taken_from():
    hear(paid(1), paid(2))
    assignments.unassign(ANA, 1, NOTE)
    assign(2, "INV-3")
    before = balances(), reviews()
    hear(paid(1, data_vencimento=day(6)), paid(2, nosso_numero="2"))
    assert (balances(), reviews()) == before


def test_a_conflict_ends_when_the_wrong_reference_is_removed():
    keys = {"external_id": "x", "nosso_numero": "4", "valor": "100.00"}
    load(4, external_id=None)
    hear(paid(reference="INV-2", **keys))
    hear(paid(**keys))
    assert (charge("INV-4")[0], reviews()) == ("paid", [])


def test_a_repeat_is_known_though_only_one_of_the_two_spells_out_todays_date():
    hear(paid())
    refund(1, "10.00")
    with pytest.raises(Conflict, match="já foi registrado"):
        refund(1, "10.00", day=day())


def test_a_channel_that_only_adds_a_credit_day_is_not_held_to_the_other_channels_tarifa():
    hear(line(tarifa="2.50"), channel="file")
    hear(paid(tarifa="2.00"))
    hear(paid(tarifa="2.00", data_credito=day(1)))
    assert reviews() == []


def test_a_waiver_goes_with_the_payment_that_it_mainly_excused():
    hear(paid(1, "80.00"), paid(1, "10.00", key="more"))
    resolve("accept")
    refund(1, "80.00")
    assert (charge()[1], figures("abono")) == ("90.00", ("0.00",))

from datetime import date

import pytest

from app.core.errors import Conflict, InvalidInput, MayRepeat
from app.ledger.corrections.payments import pay
from app.ledger.review_queue import review_detail
from app.sources.reports import Doubt, Reversed
from tests.support import scalar, sql
from tests.support.ledger import (
    ANA,
    NOTE,
    D,
    assign,
    charge,
    day,
    entries,
    events,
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
)

pytestmark = pytest.mark.usefixtures("audited", "email_on")


def test_likely_charges_are_suggested_but_never_applied():
    load(1, "70.00")
    load(2)
    load(137, "55.00")
    hear(paid(9, nosso_numero="1376", evidence={"id": "pay_9"}))

    detail = review_detail(review_id())
    assert [suggestion["reference"] for suggestion in detail["suggestions"]] == ["INV-137", "INV-2"]
    assert [report["evidence"] for report in detail["evidence"]] == [{"id": "pay_9"}]
    assert entries() == []


def test_assigning_a_held_payment_settles_it_and_says_who_and_why():
    load()
    hear(paid(9))
    resolve("assign", reference="INV-1")

    assert (charge()[0], reviews(), events()[-1]) == ("paid", [], "boleto.processado")
    assert sql("select closed_by, resolution from reviews") == [("ana", "assign")]
    assert ("ana", "payment.assign", NOTE) in sql("select actor, action, note from audit_log")


def test_an_assigned_payment_is_not_posted_again_by_its_line_in_the_return_file():
    load(external_id=None)
    hear(paid(9))
    resolve("assign", reference="INV-1")
    hear(line(), channel="file")
    assert reviews() == [("near_miss", "100.00")]

    resolve("dismiss")
    assert entries() == [("payment", "100.00")]


@pytest.mark.parametrize("keys", [{"reference": "INV-2"}, {"nosso_numero": "2"}])
def test_keys_that_disagree_suggest_both_sides(keys):
    load(1)
    load(2, "70.00")
    hear(paid(1, **keys))
    assert {likely["reference"] for likely in review_detail(review_id())["suggestions"]} == {"INV-1", "INV-2"}


def test_keys_that_disagree_are_settled_by_naming_the_charge():
    load(1)
    load(2)
    hear(paid(1, reference="INV-2"))
    with pytest.raises(InvalidInput, match="referência"):
        resolve("assign")
    resolve("assign", reference="INV-2")
    assert (charge("INV-1")[0], charge("INV-2")[0]) == ("pending", "paid")


def test_a_second_payment_moves_to_another_charge_and_its_refund_follows_it():
    load(1)
    load(2)
    hear(paid(), paid(key="again"))
    resolve("assign", reference="INV-2")
    assert (charge("INV-1")[0], charge("INV-2")[0], reviews()) == ("paid", "paid", [])
    assert entries()[2:] == [("transfer", "-100.00"), ("transfer", "100.00")]

    hear(Reversed(key="again"))
    assert (charge("INV-1")[0], charge("INV-2")[0]) == ("paid", "pending")


def test_moving_the_only_payment_reopens_its_charge_and_cancels_the_receipt():
    load(1)
    load(2)
    hear(paid())
    assign(scalar("select id from payments"), "INV-2")

    assert (charge("INV-1"), reviews()) == (("pending", "100.00"), [("reopened", "100.00")])
    assert sql("select recipient, status from deliveries order by id") == [
        ("payer1@example.com", "cancelled"),
        ("payer2@example.com", "pending"),
    ]


def test_a_review_never_acts_on_a_payment_that_has_left_its_charge():
    load(1)
    load(2)
    hear(paid())
    assign(scalar("select id from payments"), "INV-2")

    assert review_detail(review_id())["actions"] == ["pay", "dismiss"]
    with pytest.raises(InvalidInput):
        resolve("refund", valor=D("10.00"))


def test_an_accepted_shortfall_pays_the_charge_until_the_payment_is_refunded():
    load()
    hear(paid(1, "98.00"))
    resolve("accept")
    assert (charge()[0], reviews(), events()[-1]) == ("paid", [], "boleto.processado")
    assert entries() == [("payment", "98.00")]

    hear(Reversed(key="pay_1"))
    assert charge() == ("pending", "100.00")


def test_a_credit_is_refunded_in_parts():
    load()
    hear(paid(1, "130.00"))
    resolve("refund", valor=D("10.00"))
    assert reviews() == [("overpaid", "20.00")]
    resolve("refund")
    assert (charge()[0], reviews(), scalar("select sum(valor) from transactions")) == ("paid", [], 100)


def test_no_more_can_be_refunded_than_was_kept():
    load()
    hear(paid())
    with pytest.raises(Conflict, match="100,00"):
        refund(scalar("select id from payments"), "100.01")


def test_the_balance_paid_elsewhere_in_the_same_amount_is_asked_about():
    load()
    hear(paid(1, "50.00"))
    with pytest.raises(MayRepeat):
        resolve("pay", method="pix")
    resolve("pay", method="pix", another=True)
    hear(line(1, "50.00", valor="100.00"), channel="file")
    assert (charge()[0], entries(), reviews()) == ("paid", [("payment", "50.00")] * 2, [])


@pytest.mark.parametrize(
    ("gross", "news", "action"),
    [("130.00", {"valor_estornado": "30.00"}, "refund"), ("50.00", {"key": "rest"}, "accept")],
)
def test_a_review_is_not_acted_on_while_its_answer_waits_to_be_posted(gross, news, action):
    load()
    hear(paid(1, gross))
    report(paid(1, gross, **news))
    with pytest.raises(Conflict, match="a processar"):
        resolve(action)
    hear()
    assert (charge()[0], reviews(), scalar("select sum(valor) from transactions")) == ("paid", [], 100)


@pytest.mark.parametrize("how", [{"action": "refund", "valor": D("60.00")}, {"action": "assign", "reference": "INV-2"}])
def test_the_review_of_a_short_payment_closes_when_the_payment_is_gone(how):
    load(1)
    load(2, "60.00")
    hear(paid(1, "60.00"))
    resolve(**how)
    assert (charge(), reviews()) == (("pending", "100.00"), [])


def test_the_review_of_a_held_payment_shows_what_is_left_of_it():
    hear(paid(valor_estornado="30.00"))
    assert review_detail(review_id())["valor"] == D("70.00")


@pytest.mark.parametrize("when", [date.min, date.max])
def test_a_typed_payment_needs_a_possible_day(when):
    load()
    with pytest.raises(InvalidInput, match="data"):
        pay(ANA, "INV-1", D("100.00"), when, NOTE)


@pytest.mark.parametrize(("action", "posted"), [("dismiss", 1), ("assign", 2)])
def test_a_near_miss_is_either_the_same_payment_or_another(action, posted):
    load()
    hear(line(data_pagamento=day(-9)), channel="file")
    hear(paid())
    resolve(action)
    assert len(entries()) == posted

    hear(Reversed(key="pay_1"))
    assert scalar("select sum(valor) from transactions") == 100 * (posted - 1)


def test_an_unreadable_item_can_be_typed_in():
    load()
    hear(Doubt(reason="unreadable", key="x", detail="Item ilegível."))
    resolve("pay", reference="INV-1", valor=D("100.00"))
    assert (charge()[0], reviews()) == ("paid", [])


def test_a_dismissed_payment_stays_held_and_still_settles_when_its_charge_arrives():
    hear(paid())
    dismissed = review_id()
    resolve("dismiss", dismissed)
    with pytest.raises(Conflict, match="encerrada"):
        resolve("dismiss", dismissed)
    load()
    hear()
    assert charge()[0] == "paid"


@pytest.mark.parametrize("note", [" ", "a\x00", "a" * 3000])
def test_every_action_needs_a_reason(note):
    load()
    hear(paid(9))
    with pytest.raises(InvalidInput, match="motivo"):
        resolve("dismiss", note=note)
    with pytest.raises(InvalidInput, match="motivo"):
        type_in("1.00", note=note)


def test_the_queue_is_worked_by_command(liquida):
    load()
    hear(paid(1, "60.00"))
    [review] = liquida("review", "list", "--json").json()
    assert (review["reason"], review["valor"]) == ("short", "40.00")

    assert "INV-1" in liquida("review", "show", review["id"]).stdout
    assert "stays open" in liquida("review", "resolve", review["id"], "pay", "--valor", "15,50", "--note", "Pix").stdout
    assert charge() == ("pending", "24.50")

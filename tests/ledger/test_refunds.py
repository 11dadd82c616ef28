"""A provider's refunds and typed ones, side by side."""

from datetime import timedelta

import pytest

from app.core.clock import now
from app.core.errors import Conflict, InvalidInput, MayRepeat
from app.ledger.corrections import reviews as answers
from app.sources.reports import Reversed
from tests.support import column, sql
from tests.support.ledger import (
    ANA,
    NOTE,
    assign,
    charge,
    day,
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
    void,
)
from tests.support.stories import attempt_all

pytestmark = pytest.mark.usefixtures("audited")


def provider_says(total="0.00", gross="200.00", **fields):
    hear(paid(1, gross, data_pagamento=day(-30), valor_estornado=total, **fields))


@pytest.fixture(autouse=True)
def overpaid(audited, mailbox):
    """Payment 1, of 200.00, paid INV-1 and left 100.00 of credit."""
    load(1, due=day(5))
    load(2)
    provider_says()


def refunded():
    return figures("refunds")[0]


def test_each_refund_that_a_provider_dates_is_an_entry_on_that_day():
    provider_says("45.00", refunds=[(day(-9), "25.00"), (day(-20), "10.00")])
    assert sql("select -valor, data_transacao from transactions where tipo = 'reversal' order by id") == [
        (10, day(-20)),
        (25, day(-9)),
        (10, day()),
    ]


@pytest.mark.parametrize(("answer", "total"), [("dismiss", "30.00"), ("refund", "60.00")])
def test_a_providers_refund_that_is_like_a_typed_one_is_a_question_whose_answer_can_be_taken_back(answer, total):
    refund(1, "30.00", day=day(-5))
    provider_says("30.00")
    question = review_id("like_refund")
    assert refunded() == "30.00"

    resolve(answer, question)
    provider_says("30.00", tarifa="1.00")
    assert refunded() == total

    answers.reopen(ANA, question, NOTE)
    assert (refunded(), reviews()[-1]) == ("30.00", ("like_refund", "30.00"))


def test_equal_refunds_further_apart_are_two():
    refund(1, "30.00", day=day(-6))
    provider_says("30.00")
    assert (refunded(), reviews()) == ("60.00", [("overpaid", "40.00")])


def test_typing_a_refund_that_is_like_the_providers_needs_confirming():
    provider_says("30.00")
    with pytest.raises(MayRepeat):
        refund(1, "30.00")
    refund(1, "30.00", another=True)
    assert refunded() == "60.00"


@pytest.mark.parametrize(("answer", "total"), [("dismiss", "200.00"), ("refund", "240.00")])
def test_a_full_refund_after_a_typed_one_either_includes_it_or_exceeds_the_payment(answer, total):
    refund(1, "40.00", day=day(-20))
    provider_says("200.00")
    resolve(answer, review_id("like_refund"))
    assert (figures("refunds", "returned"), charge()) == ((total, "200.00"), ("pending", "100.00"))


@pytest.mark.parametrize("answered", [False, True])
def test_voiding_a_typed_refund_lets_the_providers_count(answered):
    typed = refund(1, "30.00")
    provider_says("30.00")
    if answered:
        resolve("dismiss", review_id("like_refund"))
    void(1, typed)
    assert (refunded(), "like_refund" in dict(reviews())) == ("30.00", False)


def test_a_providers_refund_cannot_be_voided():
    provider_says("30.00")
    with pytest.raises(Conflict, match="provedor"):
        void(1, 1)


def test_a_voided_refund_pays_the_charge_again_sends_no_second_receipt_and_may_be_typed_anew(mailbox):
    attempt_all()
    void(1, refund(1, "150.00"))
    attempt_all()
    assert (charge()[0], refunded(), len(mailbox.messages)) == ("paid", "0.00", 1)
    refund(1, "150.00")


@pytest.mark.parametrize("when", [-31, 1])
def test_a_refund_is_neither_before_its_payment_nor_in_the_future(when):
    with pytest.raises(InvalidInput, match="data do estorno"):
        refund(1, "1.00", day=day(when))


def test_a_typed_refund_of_a_split_payment_says_whose_it_is_unless_it_is_all():
    assign(1, "INV-2", "100.00")
    with pytest.raises(InvalidInput, match="dividido"):
        refund(1, "10.00")
    refund(1, "10.00", reference="INV-1")
    assert (charge("INV-1")[1], charge("INV-2")[1]) == ("10.00", "0.00")

    refund(1, "190.00")
    assert column("select valor_coberto from charges") == [0, 0]


def test_a_providers_refund_of_a_split_payment_asks_whose_it_was():
    assign(1, "INV-2", "100.00")
    provider_says("10.00")
    assert (charge("INV-1")[1], charge("INV-2")[1]) == ("0.00", "10.00")

    resolve("assign", review_id("split_refund"))
    assert (charge("INV-1")[1], charge("INV-2")[1], reviews()) == ("10.00", "0.00", [("reopened", "10.00")])


def test_an_answer_that_cut_a_refund_in_two_is_taken_back_whole():
    refund(1, "120.00")
    provider_says("120.00")
    question = review_id("like_refund")
    resolve("refund", question)
    answers.reopen(ANA, question, NOTE)
    resolve("dismiss", review_id("like_refund"))
    assert refunded() == "120.00"


def test_an_answer_is_not_taken_back_once_the_typed_refund_is_gone():
    typed = refund(1, "30.00")
    provider_says("30.00")
    question = review_id("like_refund")
    resolve("refund", question)
    void(1, typed)
    with pytest.raises(Conflict, match="mudaram"):
        answers.reopen(ANA, question, NOTE)


def test_a_refund_that_empties_one_part_and_bites_another_can_be_moved_to_the_other():
    assign(1, "INV-2", "100.00")
    provider_says("150.00")
    resolve("assign", review_id("split_refund"))
    assert (charge("INV-1")[1], charge("INV-2")[1]) == ("100.00", "50.00")


def test_a_chargeback_that_is_won_returns_to_the_part_that_it_left():
    assign(1, "INV-2", "100.00")
    provider_says("100.00", as_of=now() - timedelta(hours=1))
    refund(1, "30.00", reference="INV-1")
    provider_says(chargeback_won=True, as_of=now())
    assert (charge("INV-1")[1], charge("INV-2")[1], reviews()) == ("30.00", "0.00", [("reopened", "30.00")])


@pytest.mark.parametrize("answered", [False, True])
def test_a_chargeback_that_was_also_typed_and_then_won_comes_back_or_is_asked_about(answered):
    typed = refund(1, "200.00")
    provider_says("200.00", as_of=now() - timedelta(hours=1))
    if answered:
        resolve("dismiss", review_id("like_refund"))
    provider_says(chargeback_won=True, as_of=now())
    assert ("chargeback_won" in dict(reviews())) == (not answered)

    void(1, typed)
    assert (charge()[0], refunded(), reviews()) == ("paid", "0.00", [("overpaid", "100.00")])


@pytest.mark.parametrize("keys", [{"external_id": "bol_2", "day": -60}, {"nosso_numero": "2", "maybe_old": True}])
def test_a_reversal_that_waits_does_not_claim_a_later_payment(keys):
    hear(Reversed(key="old", valor="100.00", **keys | ({"day": day(-60)} if "day" in keys else {})))
    hear(line(2), channel="file")
    assert (charge("INV-2")[0], refunded()) == ("paid", "0.00")


def test_no_receipt_goes_out_while_a_refund_waits_to_be_settled(mailbox):
    report(paid(1, "200.00", data_pagamento=day(-30), valor_estornado="200.00"))
    attempt_all()
    hear()
    attempt_all()
    assert (mailbox.messages, column("select status from deliveries")) == ([], ["cancelled"])


def test_a_providers_refund_that_is_like_two_typed_ones_together_is_a_question():
    refund(1, "20.00")
    refund(1, "30.00")
    provider_says("50.00")
    resolve("dismiss", review_id("like_refund"))
    assert refunded() == "50.00"


def test_a_lower_total_counts_if_the_provider_dates_it_as_the_newer():
    provider_says(as_of=now() - timedelta(hours=2))
    provider_says("200.00", as_of=now() - timedelta(hours=1))
    provider_says(as_of=now())
    assert (refunded(), charge()[0]) == ("0.00", "paid")


def test_a_refunded_item_that_has_lost_its_payments_id_is_asked_about():
    provider_says("200.00", key="bol_1")
    assert reviews()[-1] == ("unmatched_refund", "200.00")

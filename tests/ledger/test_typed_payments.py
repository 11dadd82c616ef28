"""Payments that a person types in, and what becomes of the bank's reports beside them."""

import json

import pytest

from app.core.errors import Conflict, InvalidInput, MayRepeat
from app.ledger.corrections import payments
from app.ledger.corrections import reviews as answers
from app.ledger.review_queue import review_detail
from app.monitoring.metrics import metrics
from app.sources.reports import Reversed
from tests.support import column, scalar, sql
from tests.support.ledger import (
    ANA,
    NOTE,
    D,
    assign,
    charge,
    day,
    entries,
    events,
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

pytestmark = pytest.mark.usefixtures("audited", "email_on")


def test_it_has_its_own_method_account_credit_day_and_juros(bank):
    load(source="other")
    type_in("103.00", on=-1, method="pix", source="main", credit_day=day(), juros=D("3.00"))
    assert figures("gross", "juros", "applied", by="credit", source="main", since=0) == ("103.00", "3.00", "103.00")
    assert (charge()[0], column("select status from boletos")) == ("paid", ["pendente"])


def test_its_event_still_names_the_charges_boleto_and_says_how_it_was_paid():
    load()
    type_in(method="cash")
    data = json.loads(scalar("select body from events"))["data"]
    assert [data[name] for name in ("source", "external_id", "method", "account")] == [
        "main",
        "bol_1",
        "cash",
        "manual",
    ]


@pytest.mark.parametrize(
    "wrong",
    [{"source": "nowhere"}, {"juros": D("100.00")}, {"credit_day": -1}, {"method": "boleto", "source": "manual"}],
    ids=str,
)
def test_what_cannot_be_true_of_it_is_refused(wrong):
    load()
    with pytest.raises(InvalidInput):
        type_in(**wrong | ({"credit_day": day(-1)} if "credit_day" in wrong else {}))


@pytest.mark.parametrize(
    ("method", "gross", "days", "result"),
    [
        ("boleto", "100.00", 5, "one"),
        ("boleto", "100.00", 6, "asked"),
        ("boleto", "103.00", 20, "asked"),
        (None, "100.00", 0, "asked"),
        (None, "103.00", 20, "asked"),
        ("pix", "100.00", 5, "asked"),
        ("cash", "100.00", 6, "two"),
        ("pix", "103.00", 0, "two"),
    ],
)
def test_the_banks_report_after_a_typed_payment(method, gross, days, result):
    load()
    type_in(on=-days, method=method)
    hear(paid(1, gross))
    expected = {"one": ("1", []), "asked": ("2", ["near_miss"]), "two": ("2", ["second_payment"])}
    assert (*figures("payments"), [reason for reason, _ in reviews()]) == expected[result]


def test_the_same_payment_takes_the_banks_amount_day_and_account_until_the_answer_is_taken_back():
    load(due=day(-9))
    type_in(on=-3)
    hear(paid(1, "103.00", juros="3.00", tarifa="2.00", valor_estornado="1.00"))
    question = review_id("near_miss")
    apart = figures("payments", "gross", "refunds"), figures("gross", source="manual", until=-3)

    resolve("dismiss")
    assert figures("payments", "gross", "tarifa", "refunds", source="main", since=0) == ("1", "103.00", "2.00", "1.00")
    hear(line(1, "103.00", valor="100.00"), channel="file")

    answers.reopen(ANA, question, NOTE)
    assert (figures("payments", "gross", "refunds"), figures("gross", source="manual", until=-3)) == apart
    assert reviews() == [("near_miss", "102.00")]
    resolve("assign")
    hear(Reversed(key="pay_1"))
    assert (charge()[0], figures("applied", "returned")) == ("paid", ("100.00", "103.00"))


def test_another_payment_is_taken_back_too_and_the_payer_gets_one_receipt():
    load()
    type_in(method="pix")
    hear(paid())
    question = review_id()
    resolve("assign")
    answers.reopen(ANA, question, NOTE)
    assert (reviews(), figures("credit", "held")) == ([("near_miss", "100.00")], ("0.00", "100.00"))

    resolve("dismiss")
    assert (figures("gross"), reviews(), events().count("boleto.processado")) == (("100.00",), [], 1)


def test_assigning_a_duplicate_makes_it_a_payment_again():
    load()
    type_in(method="pix")
    hear(paid())
    resolve("dismiss")
    assign(2, "INV-1")
    assert figures("payments", "gross", "credit") == ("2", "200.00", "100.00")


def test_a_near_miss_that_is_refunded_in_full_is_still_asked_about():
    load()
    type_in(method="pix")
    hear(paid(valor_estornado="100.00"))
    resolve("dismiss", review_id("near_miss"))
    assert (charge()[0], figures("gross", "refunds")) == ("pending", ("100.00", "100.00"))


@pytest.mark.parametrize("typed_first", [True, False])
def test_a_providers_plain_pix_that_is_like_a_typed_one_is_asked_about_though_it_has_no_charge(typed_first):
    load()
    steps = [lambda: type_in(method="pix"), lambda: hear(paid(9, maybe_foreign=True))]
    for step in steps if typed_first else reversed(steps):
        step()
    assert "digitado" in review_detail(review_id("unmatched"))["suggestions"][0]["why"]

    payments.merge(ANA, 1, 2, NOTE)
    assert (charge()[0], figures("gross", source="main"), figures("gross"), reviews()) == (
        "paid",
        ("100.00",),
        ("100.00",),
        [],
    )


def test_two_payments_that_one_channel_told_apart_cannot_be_merged():
    load()
    hear(paid(), paid(key="again"))
    with pytest.raises(Conflict, match="distintos"):
        payments.merge(ANA, 2, 1, NOTE)


def test_a_reported_payment_that_waits_to_be_posted_is_not_typed_in_too():
    load()
    report(paid())
    with pytest.raises(MayRepeat):
        type_in(method="boleto")


def test_a_second_typed_payment_needs_no_confirmation_while_it_fits_the_balance():
    load()
    type_in("50.00", note="Primeira.")
    type_in("50.00", note="Segunda.")
    with pytest.raises(MayRepeat):
        type_in("50.00", note="Terceira.")


def test_a_voided_payment_leaves_no_trace_but_its_entries_and_may_be_typed_again(broker):
    load()
    typed = type_in(method="boleto")
    refund(typed, "10.00")
    void(typed)

    assert (figures("payments", "gross", "refunds"), reviews()) == (("0", "0.00", "0.00"), [])
    assert (tuple(vars(metrics().money).values()), column("select status from boletos")) == ((0, 0, 0), ["pendente"])
    last = json.loads(column("select body from events order by id")[-1])["data"]
    assert (last["tipo"], last["charge_status"], last["saldo"]) == ("correction", "pending", "100.00")
    assert load(1, "90.00").result == "updated"
    type_in(method="boleto")


def test_voiding_releases_the_report_that_it_held_up():
    load()
    typed = type_in(method="pix")
    hear(paid())
    void(typed)
    assert (charge()[0], figures("gross", "held"), reviews()) == ("paid", ("100.00", "0.00"), [])


def test_voiding_what_the_bank_has_since_reported_leaves_the_report():
    load()
    typed = type_in(method="boleto")
    hear(paid())
    assert void(typed).report_stands
    assert entries() == [("payment", "100.00")]
    with pytest.raises(Conflict, match="à mão"):
        void(typed)


def test_a_boleto_is_unpaid_again_though_its_number_was_reused_meanwhile():
    load(1)
    typed = type_in(method="boleto")
    load(2, nosso_numero="1")
    void(typed)
    assert column("select status from boletos") == ["pendente"] * 2


def test_a_boleto_typed_on_the_wrong_charge_and_moved_merges_only_with_the_right_report():
    load(1)
    load(2)
    assign(type_in(method="boleto"), "INV-2")
    hear(paid(1), paid(2))
    assert (sql("select status from charges"), figures("gross"), reviews()) == ([("paid",)] * 2, ("200.00",), [])


def test_a_reversal_never_claims_a_payment_that_was_only_typed():
    load()
    type_in("10000.00", method="boleto")
    hear(Reversed(key="pay_1", external_id="bol_1"))
    assert (figures("refunds"), reviews()[-1][0]) == (("0.00",), "unmatched_refund")


def test_the_banks_report_replaces_typed_juros_and_credit_day():
    load()
    type_in(method="boleto", juros=D("10.00"), credit_day=day(60))
    hear(paid())
    assert (charge()[0], sql("select juros, data_credito from payments")) == ("paid", [(0, None)])


def test_a_report_dated_in_the_future_is_held_though_it_is_like_a_typed_boleto():
    load()
    type_in(method="boleto")
    hear(paid(data_pagamento=day(4)))
    assert reviews() == [("future", "100.00")]
    hear(paid(valor_estornado="1.00"))
    assert figures("payments", "refunds") == ("1", "1.00")


def test_a_report_that_only_a_typed_payment_tied_to_a_charge_is_held_again_when_that_is_voided():
    load()
    typed = type_in(method="pix")
    hear(paid(9))
    payments.merge(ANA, 2, typed, NOTE)
    void(typed)
    assert (charge()[0], reviews()) == ("pending", [("unmatched", "100.00")])


def test_parting_two_payments_leaves_the_reported_one_all_that_sources_have_said_since():
    load()
    hear(paid())
    typed = type_in(method="pix", another=True)
    payments.merge(ANA, typed, 1, NOTE)
    hear(line(tarifa="2.00"), channel="file")
    assign(typed, "INV-1")
    stored = sql("select api_key, file_key, manual_key is not null, tarifa from payments order by id")
    assert stored == [("pay_1", "line_1", False, 2), (None, None, True, 0)]


def test_two_unmatched_payments_can_be_parted_after_their_charge_has_come():
    hear(paid(9))
    hear(line(9), channel="file")
    payments.merge(ANA, 2, 1, NOTE)
    load(9)
    assign(2, "INV-9")
    assert figures("gross", "credit") == ("200.00", "100.00")


def test_voiding_a_typed_payment_does_not_keep_two_reported_ones_from_being_parted():
    load()
    typed = type_in(method="boleto", on=-20)
    hear(paid(data_pagamento=day(-20)))
    hear(line(), channel="file")
    question = review_id()
    resolve("dismiss")
    void(typed)
    answers.reopen(ANA, question, NOTE)
    assert reviews() == [("near_miss", "100.00")]


def test_payments_that_share_neither_amount_nor_charge_cannot_be_merged():
    load(1)
    load(2)
    hear(paid(1))
    with pytest.raises(Conflict, match="nem o valor"):
        payments.merge(ANA, type_in("7.00", "INV-2", method="cash"), 1, NOTE)


def test_moving_a_typed_payment_does_not_hide_that_the_bank_may_be_reporting_it():
    load(1)
    load(2)
    assign(type_in(method="pix"), "INV-2")
    hear(paid(1))
    assert ("near_miss", "100.00") in reviews()


def test_moving_a_reported_payment_does_not_let_it_be_typed_in_unasked():
    load(1)
    load(2)
    hear(paid(1))
    assign(1, "INV-2")
    with pytest.raises(MayRepeat):
        type_in(method="boleto")

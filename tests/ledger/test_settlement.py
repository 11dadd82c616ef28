"""The table of docs/money-rules.md, through the real intake and settlement."""

import json
from datetime import date

import pytest

from app.sources.reports import Doubt, Reversed
from tests.support import scalar, sql
from tests.support.ledger import (
    D,
    cancel,
    charge,
    day,
    entries,
    events,
    hear,
    line,
    load,
    paid,
    report,
    reviews,
)

pytestmark = pytest.mark.usefixtures("audited", "email_on")


def receipts():
    return [status for (status,) in sql("select status from deliveries where listener = 'email' order by id")]


def test_an_exact_payment_pays_its_charge():
    load()
    assert report(paid(tarifa="1.99")) == ["paid"]
    assert scalar("select status from boletos") == "aguardando_processamento"
    hear()

    assert (charge(), entries(), events()) == (("paid", "0.00"), [("payment", "100.00")], ["boleto.processado"])
    assert sql("select status, valor_pago, data_pagamento, processed_at is not null from boletos") == [
        ("recebido", 100, day(), True)
    ]
    assert (receipts(), reviews()) == (["pending"], [])
    assert json.loads(scalar("select body from events"))["data"] == {
        "boleto_id": 1,
        "charge_id": 1,
        "payment_id": 1,
        "transaction_id": 1,
        "tipo": "payment",
        "method": "boleto",
        "account": "main",
        "source": "main",
        "external_id": "bol_1",
        "reference": "INV-1",
        "charge_status": "paid",
        "charge_version": 2,
        "valor_pago": "100.00",
        "data_pagamento": str(day()),
        "customer": {
            "id": 1,
            "reference": "C-1",
            "name": "Ana Souza",
            "email": "payer1@example.com",
            "document": None,
            "other_emails": None,
        },
    }


@pytest.mark.parametrize(
    ("gross", "stated", "days_late", "balance", "inferred", "review"),
    [
        ("103.15", {"juros": "3.15"}, 9, "0.00", "0", []),
        ("95.00", {"desconto": "5.00"}, 0, "0.00", "0", []),
        ("100.00", {}, 30, "0.00", "0", []),
        ("120.00", {}, 1, "0.00", "20", []),
        ("120.01", {}, 1, "0.00", "0", [("overpaid", "20.01")]),
        ("100.01", {}, 0, "0.00", "0", [("overpaid", "0.01")]),
        ("105.00", {"juros": "3.00"}, 9, "0.00", "2", []),
        ("99.99", {}, 0, "0.01", "0", [("short", "0.01")]),
        ("100.00", {"juros": "3.00"}, 9, "3.00", "0", [("short", "3.00")]),
    ],
)
def test_amounts_that_differ_from_the_charge(gross, stated, days_late, balance, inferred, review):
    load(due=day(-days_late))
    hear(paid(1, gross, **stated))

    assert charge() == ("paid" if balance == "0.00" else "pending", balance)
    assert (entries(), reviews()) == ([("payment", gross)], review)
    assert scalar("select juros_inferido from allocations") == D(inferred)
    assert receipts() == (["pending"] if balance == "0.00" else [])


def test_the_share_that_counts_as_juros_is_a_setting(configure):
    configure(JUROS_MAX_PERCENT="5")
    load(due=day(-9))
    hear(paid(1, "106.00"))
    assert reviews() == [("overpaid", "6.00")]


def test_a_boleto_due_on_saturday_is_paid_in_full_on_tuesday():
    load(1, "300.00", due=date(2026, 10, 10))
    hear(paid(1, "300.00", data_pagamento=date(2026, 10, 13)), start_day=date(2026, 1, 1))
    assert (charge(), reviews()) == (("paid", "0.00"), [])


def test_later_payments_complete_a_charge_and_close_its_review():
    load()
    hear(paid(1, "60.00"))
    hear(paid(1, "30.00", key="second"))
    assert (charge(), reviews(), receipts()) == (("pending", "10.00"), [("short", "10.00")], [])

    hear(paid(1, "10.00", key="third"))
    assert (charge(), reviews(), receipts()) == (("paid", "0.00"), [], ["pending"])
    assert events() == ["boleto.parcial", "revisao.aberta", "boleto.parcial", "boleto.processado"]
    assert scalar("select version from charges") == 4


def test_the_same_report_again_writes_nothing():
    load()
    hear(paid())
    versions = "select (select xmin::text || xmax::text from boletos), (select xmin::text || xmax::text from payments)"
    before = sql(versions)

    assert hear(paid(), paid()) == ["known", "known"]
    assert sql(versions) == before


def test_a_page_may_hold_the_same_payment_twice():
    load()
    assert hear(paid(), paid(), paid(tarifa="2.00")) == ["paid", "known", "updated"]
    assert entries() == [("payment", "100.00")]


def test_the_same_payment_again_adds_only_what_was_missing():
    load()
    hear(paid(tarifa="1.99"))
    hear(paid(data_credito=day(1)))

    assert sql("select tarifa, data_credito, data_pagamento from payments") == [(D("1.99"), day(1), day())]
    assert events() == ["boleto.processado"]


def test_a_desconto_that_only_the_second_channel_states_completes_the_charge():
    load(1, "800.00")
    hear(paid(1, "760.00"))
    assert charge() == ("pending", "40.00")

    hear(line(1, "760.00", desconto="40.00"), channel="file")
    assert (charge(), entries(), reviews()) == (("paid", "0.00"), [("payment", "760.00")], [])


def test_the_same_payment_with_another_amount_is_asked_about_once():
    load()
    hear(paid())
    hear(paid(1, "110.00"))
    assert (entries(), reviews()) == ([("payment", "100.00")], [("amount_changed", "110.00")])

    sql("update reviews set closed_at = now()")
    hear(paid(1, "110.00", data_credito=day(1)))
    assert reviews() == []


def test_a_second_payment_is_credit_and_refunds_take_it_back_first():
    load(1, "200.00")
    hear(paid(1, "200.00"))
    hear(paid(1, "200.00", key="again"))
    assert (charge(), reviews()) == (("paid", "0.00"), [("second_payment", "200.00")])

    hear(paid(1, "200.00", key="again", valor_estornado="200.00"))
    assert (charge(), reviews(), receipts()) == (("paid", "0.00"), [], ["pending"])

    hear(paid(1, "200.00", valor_estornado="50.00"))
    assert (charge(), reviews(), receipts()) == (("pending", "50.00"), [("reopened", "50.00")], ["cancelled"])
    assert [valor for _, valor in entries()] == ["200.00", "200.00", "-200.00", "-50.00"]
    assert events().count("boleto.processado") == 1
    assert events().count("boleto.estornado") == 2


def test_refunding_the_first_payment_puts_the_second_in_its_place():
    load()
    hear(paid(), paid(key="again"))
    hear(Reversed(key="pay_1"))
    assert (charge(), reviews(), scalar("select sum(credito) from allocations")) == (("paid", "0.00"), [], 0)


def test_a_refunded_total_never_falls():
    load()
    for refunded in ("30.00", "10.00", "45.00", "0.00"):
        hear(paid(valor_estornado=refunded))
    assert entries() == [("payment", "100.00"), ("reversal", "-30.00"), ("reversal", "-15.00")]


def test_a_full_refund_cancels_juros_and_desconto_too():
    load()
    hear(paid(1, "92.00", juros="2.00", desconto="10.00"))
    hear(Reversed(key="pay_1"))
    assert charge() == ("pending", "100.00")


def test_a_charge_that_reopens_is_announced_again_when_paid_again():
    load()
    hear(paid())
    hear(Reversed(key="pay_1"))
    hear(paid(key="again"))
    assert (charge(), reviews(), receipts()) == (("paid", "0.00"), [], ["cancelled", "pending"])


@pytest.mark.parametrize("states_its_amount", [False, True])
def test_a_refund_heard_before_its_payment_nets_to_zero(states_its_amount):
    load()
    hear(paid(valor_estornado="100.00") if states_its_amount else Reversed(key="pay_1"))
    hear(paid())

    assert (charge(), entries()) == (("pending", "100.00"), [("payment", "100.00"), ("reversal", "-100.00")])
    assert ("boleto.processado" in events(), receipts(), reviews()) == (False, [], [])


def test_money_for_a_cancelled_charge_is_credit():
    load()
    cancel()
    hear(paid())
    assert (charge()[0], entries(), receipts()) == ("cancelled", [("payment", "100.00")], [])
    assert reviews() == [("cancelled_charge", "100.00")]


def test_cancelling_a_partly_paid_charge_turns_what_it_received_into_credit():
    load()
    hear(paid(1, "60.00"))
    cancel()
    assert reviews() == [("cancelled_charge", "60.00")]


def test_a_doubt_opens_one_review_and_the_rest_of_its_page_goes_on():
    load()
    doubt = Doubt(reason="unreadable", key="x\x00", detail="Item ilegível.\x00", evidence={"valor": "\x00\ud800"})
    assert hear(doubt, paid()) == ["doubt", "paid"]
    assert hear(doubt) == ["known"]
    assert (charge()[0], reviews()) == ("paid", [("unreadable", "None")])


def test_history_is_posted_and_recorded_but_not_sent_until_it_is_refunded():
    load()
    sql("insert into webhook_endpoints (url, secret) values ('https://example.com', '')")
    old = {"data_pagamento": day(-30)}
    assert hear(paid(**old), paid(2, **old), start_day=day(-3)) == ["history", "history"]
    assert (charge()[0], events(), reviews()) == ("paid", ["boleto.processado"], [])
    assert scalar("select count(*) from deliveries") == 0

    hear(paid(valor_estornado="100.00", **old), start_day=day(-3))
    assert sql("select type from events join deliveries on event_id = events.id order by events.id") == [
        ("boleto.estornado",),
        ("revisao.aberta",),
    ]


def test_a_dry_run_tells_the_outcomes_and_writes_nothing():
    load()
    assert report(paid(), paid(2), dry_run=True) == ["paid", "held"]
    assert sql("select status from boletos") == [("pendente",)]
    assert scalar("select count(*) from payments") == 0

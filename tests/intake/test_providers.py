"""Each provider's stories, from its stand-in to the ledger."""

import pytest

from app.intake.fetch import fetch
from tests.support import scalar, sql
from tests.support.intake import ledger, open_reviews, owe, receive
from tests.support.ledger import events, refund
from tests.support.providers import Asaas, Inter, MercadoPago, days_ago, serve

pytestmark = pytest.mark.usefixtures("database", "broker")


@pytest.fixture
def asaas(configure, database):
    owe([1], "pay_{}")
    yield from serve(Asaas(), configure)


@pytest.fixture
def mercado_pago(configure, database):
    owe([1], "{}")
    yield from serve(MercadoPago(), configure)


@pytest.fixture
def inter(configure, database):
    owe([1], "code-{:05}")
    yield from serve(Inter(), configure)


@pytest.fixture(params=["poll", "webhook"])
def tell(request, asaas):
    """Have Liquida learn of a change by one channel alone, and give the ledger as it then stands."""
    numbers = iter(range(100))

    def tell(event, payment):
        if request.param == "poll":
            fetch("main")
        else:
            receive(asaas.notice(event, payment, next(numbers)))
        return ledger()

    return tell


def test_confirmed_on_one_day_and_received_on_the_next_is_settled_on_the_first(asaas, tell):
    confirmed = asaas.pay(1, days_ago(1), status="CONFIRMED", paymentDate=None, creditDate=None)
    assert tell("CONFIRMED", confirmed) == ([80], ["paid"])
    received = asaas.pay(1, clientPaymentDate=str(days_ago(1)))
    assert tell("RECEIVED", received) == ([80], ["paid"])
    assert sql("select data_pagamento, data_credito from payments") == [(days_ago(1), days_ago(0))]
    assert (events(), open_reviews()) == (["boleto.processado"], [])


def test_notices_that_come_as_received_overdue_and_created_leave_it_paid(asaas):
    created, overdue, received = asaas.unpay(1), asaas.unpay(1, "OVERDUE"), asaas.pay(1)
    for number, (event, payment) in enumerate({"RECEIVED": received, "OVERDUE": overdue, "CREATED": created}.items()):
        receive(asaas.notice(event, payment, number))
        assert ledger() == ([80], ["paid"])
    assert (events(), open_reviews()) == (["boleto.processado"], [])


def test_a_partial_and_then_a_whole_refund_post_each_increase(asaas, tell):
    tell("RECEIVED", asaas.pay(1, days_ago(2)))
    part = asaas.pay(1, days_ago(2), refunds=[{"status": "DONE", "value": 30}])
    assert tell("PARTIALLY_REFUNDED", part) == ([80, -30], ["pending"])
    assert tell("REFUNDED", asaas.pay(1, days_ago(2), status="REFUNDED")) == ([80, -30, -50], ["pending"])


def test_cash_that_is_undone_given_again_undone_and_then_really_paid_counts_once(asaas, tell):
    assert tell("RECEIVED", asaas.receive_in_cash(1)) == ([80], ["paid"])
    assert tell("RECEIVED_IN_CASH_UNDONE", asaas.unpay(1)) == ([80, -80], ["pending"])
    assert tell("RECEIVED", asaas.receive_in_cash(1)) == ([80, -80, 80], ["paid"])
    assert tell("UPDATED", asaas.receive_in_cash(1)) == ([80, -80, 80], ["paid"])
    assert tell("RECEIVED_IN_CASH_UNDONE", asaas.unpay(1)) == ([80, -80, 80, -80], ["pending"])
    assert tell("RECEIVED", asaas.pay(1)) == ([80, -80, 80, -80, 80], ["paid"])
    assert open_reviews() == []


def test_cash_that_is_undone_unseen_and_really_paid_counts_once(asaas, tell):
    tell("RECEIVED", asaas.receive_in_cash(1))
    entries, statuses = tell("RECEIVED", asaas.pay(1))
    assert (sorted(entries), statuses, open_reviews()) == ([-80, 80, 80], ["paid"], [])
    assert events().count("boleto.processado") == 1


def test_a_late_notice_of_cash_that_was_since_undone_pays_nothing(asaas):
    cash = asaas.receive_in_cash(1)
    receive(asaas.notice("RECEIVED_IN_CASH_UNDONE", asaas.unpay(1), 2))
    receive(asaas.notice("RECEIVED", cash, 1))
    assert ledger() == ([], ["pending"])


def test_a_late_notice_of_an_undoing_does_not_reverse_the_cash_given_since(asaas):
    undone = asaas.unpay(1)
    receive(asaas.notice("RECEIVED", asaas.receive_in_cash(1), 2))
    receive(asaas.notice("RECEIVED_IN_CASH_UNDONE", undone, 1))
    assert ledger() == ([80], ["paid"])


def test_cash_that_a_person_refunded_is_not_posted_again_while_asaas_still_lists_it(asaas, tell):
    tell("RECEIVED", asaas.receive_in_cash(1))
    refund(scalar("select id from payments"), "80.00", note="Devolvido no balcão.")
    assert tell("UPDATED", asaas.receive_in_cash(1)) == ([80, -80], ["pending"])


def test_a_poll_finds_the_refund_of_history_and_passes_over_refunds_from_before_it(asaas):
    asaas.pay(1, days_ago(200))
    asaas.pay(2, days_ago(900), status="REFUNDED")
    fetch("main", days_ago(365))
    assert ledger() == ([80], ["paid"])
    asaas.pay(1, days_ago(200), status="REFUNDED")
    fetch("main")
    assert (ledger(), scalar("select count(*) from payments")) == (([80, -80], ["pending"]), 1)


def test_of_payments_with_no_charge_only_boletos_go_to_review(asaas):
    asaas.pay(2, billingType="CREDIT_CARD", nossoNumero=None)
    asaas.pay(3, billingType="PIX", nossoNumero=None)
    asaas.pay(4, billingType="PIX")
    fetch("main")
    assert (scalar("select count(*) from payments"), open_reviews()) == (3, ["unmatched"])


def test_mercado_pago_is_heard_by_notice_and_poll_and_its_refunds_add_up(mercado_pago):
    mercado_pago.pay(1)
    receive(mercado_pago.notice(1))
    fetch("main")
    assert ledger() == ([80], ["paid"])
    mercado_pago.update(1, transaction_amount_refunded=10)
    receive(mercado_pago.notice(1, "r-2"))
    assert ledger() == ([80, -10], ["pending"])
    mercado_pago.update(1, transaction_amount_refunded=25)
    fetch("main")
    assert ledger() == ([80, -10, -15], ["pending"])


def test_inter_is_read_again_for_as_long_as_it_answers_404(inter):
    inter.pay(1, days_ago(3))
    inter.before = lambda number, _: number == 1 and (404, "")
    fetch("main")
    assert sql("select checkpoint, last_error from sources") == [(None, None)]
    fetch("main")
    fetch("main")
    assert ledger() == ([80], ["paid"])


def test_a_chargeback_that_mercado_pago_reimburses_brings_the_money_back(mercado_pago):
    mercado_pago.pay(1)
    fetch("main")
    mercado_pago.update(1, status="charged_back", status_detail="in_process")
    fetch("main")
    assert ledger() == ([80, -80], ["pending"])
    mercado_pago.update(1, status_detail="reimbursed")
    fetch("main")
    assert (ledger(), open_reviews()) == (([80, -80, 80], ["paid"]), [])


def test_mercado_pagos_refunds_count_on_their_own_days_and_an_odd_list_holds_nothing_up(mercado_pago):
    made = {"status": "approved", "amount": 10, "date_created": f"{days_ago(1)}T12:00:00.000-04:00"}
    mercado_pago.pay(1, date_approved=str(days_ago(3)), transaction_amount_refunded=10, refunds=[made])
    fetch("main")
    mercado_pago.update(1, transaction_amount_refunded=25, refunds="?")
    fetch("main")
    assert sql("select valor, day from refunds order by id") == [(10, days_ago(1)), (15, days_ago(0))]


def test_asaas_says_how_it_was_paid_and_when_it_was_refunded(asaas, tell):
    made = {"status": "DONE", "value": 10, "dateCreated": f"{days_ago(1)} 10:28:40"}
    tell("PARTIALLY_REFUNDED", asaas.pay(1, days_ago(2), billingType="PIX", refunds=[made]))
    assert sql("select method, day from payments join refunds on payment_id = payments.id") == [("pix", days_ago(1))]

"""Twenty-one ways in which a ledger can be wrong about money while its audit is clean."""

from datetime import timedelta

import pytest

from app.broker.retries import GiveUp, RetryLater
from app.core.clock import now
from app.core.errors import Conflict, MayRepeat
from app.db.connection import db, transaction
from app.ledger.billing.charges import register, save_customer
from app.ledger.billing.drafts import CustomerDraft
from app.ledger.corrections import assignments, charges, refunds
from app.ledger.corrections.gate import Caller
from app.ledger.search import held_payments
from app.ledger.story import charge_story
from app.outbox.deliver import deliver
from app.outbox.listeners import email
from app.outbox.relay import retry_delivery
from app.sources.reports import Reversed
from tests.support import column, scalar, sql
from tests.support.ledger import (
    ANA,
    NOTE,
    D,
    assign,
    cancel,
    charge,
    day,
    draft,
    entries,
    figures,
    hear,
    line,
    load,
    paid,
    refund,
    report,
    resolve,
    reviews,
    settle_all,
    type_in,
    void,
)
from tests.support.stories import attempt_all

pytestmark = pytest.mark.usefixtures("audited")


def test_01_a_typed_pix_does_not_swallow_the_boletos_payment():
    load(1, "400.00")
    type_in("400.00", on=-3, method="pix")
    hear(paid(1, "400.00"))
    assert (figures("gross", "held"), reviews()) == (("800.00", "400.00"), [("near_miss", "400.00")])


def test_02_a_second_payment_by_pix_is_credit_once_confirmed():
    load(1, "400.00")
    hear(paid(1, "400.00"))
    with pytest.raises(MayRepeat):
        type_in("400.00", method="pix")
    type_in("400.00", method="pix", another=True)
    assert figures("gross", "credit") == ("800.00", "400.00")


@pytest.mark.parametrize("due", [5, -5], ids=["in time", "late"])
@pytest.mark.parametrize("deposit", ["100.00", "20.00"])
def test_03_a_deposit_and_then_the_whole_boleto_pay_the_charge_and_leave_credit(due, deposit):
    load(1, "400.00", due=day(due))
    type_in(deposit, on=-1, method="transfer")
    hear(paid(1, "400.00"))
    assert (charge()[0], figures("credit", "held", "juros")) == ("paid", (deposit, "0.00", "0.00"))


def test_04_an_assignment_never_makes_a_duplicate():
    load(1, "260.00", external_id=None, nosso_numero=None)
    type_in("260.00", on=-1, method="pix")
    hear(paid(9, "260.00"))
    resolve("assign", reference="INV-1")
    assert figures("payments", "gross", "credit") == ("2", "520.00", "260.00")


def test_05_the_providers_refunds_and_a_persons_add_up():
    load()
    hear(paid(valor_estornado="10.00"))
    refund(1, "40.00")
    hear(paid(valor_estornado="35.00"))
    assert figures("refunds") == ("75.00",)
    assert [valor for tipo, valor in entries() if tipo == "reversal"] == ["-10.00", "-40.00", "-25.00"]


def test_06_a_command_that_is_run_twice_refunds_once(liquida):
    load()
    hear(paid())
    first, second = (liquida("payments", "refund", 1, "--valor", "30,00", "--note", "Bolsa") for _ in range(2))
    assert (first.returncode, second.returncode, figures("refunds")) == (0, 1, ("30.00",))
    assert "já foi registrado" in second.stderr


@pytest.mark.parametrize("refund_first", [False, True])
@pytest.mark.parametrize(
    "keys", [{"external_id": "bol_1"}, {"nosso_numero": "1", "valor": "100.00"}, {"reference": "INV-1"}]
)
def test_07_a_reversal_with_no_amount_finds_a_payment_that_only_a_file_reported(keys, refund_first):
    load()
    told = [(line(), "file"), (Reversed(key="pay_1", **keys), "api")]
    for said, channel in reversed(told) if refund_first else told:
        hear(said, channel=channel)
    assert (charge()[0], figures("refunds")) == ("pending", ("100.00",))
    assert "unmatched_refund" not in dict(reviews())


def test_07_a_reversal_that_could_be_either_of_two_payments_is_asked_about():
    load()
    hear(line(), line(key="again"), channel="file")
    hear(Reversed(key="pay_1", external_id="bol_1"))
    assert (figures("refunds"), reviews()[-1]) == (("0.00",), ("unmatched_refund", "100.00"))


def test_08_a_chargeback_that_is_won_brings_the_money_back_on_its_own_day():
    load()
    approved = {"data_pagamento": day(-60)}
    lost = paid(valor_estornado="100.00", as_of=now() - timedelta(days=40), **approved)
    hear(paid(**approved))
    hear(lost)
    assert charge()[0] == "pending"

    hear(paid(chargeback_won=True, as_of=now(), **approved))
    hear(paid(valor_estornado="100.00", as_of=now() - timedelta(days=39), **approved))  # A late echo of the loss.
    assert (charge()[0], reviews()) == ("paid", [])
    assert (figures("refunds", until=-1), figures("refunds", since=0)) == (("100.00",), ("-100.00",))

    hear(paid(valor_estornado="100.00", as_of=now() + timedelta(seconds=5), **approved))
    assert charge()[0] == "pending"


@pytest.mark.parametrize("wrong", [None, "INV 1"])
def test_09_an_unmatched_payment_that_is_sent_again_with_the_right_reference_settles(wrong):
    load(external_id=None, nosso_numero=None)
    hear(paid(9, reference=wrong))
    hear(paid(9, reference="INV-1"))
    assert (charge()[0], reviews()) == ("paid", [])


def test_10_a_part_of_a_payment_moves_and_both_siblings_are_paid(liquida):
    load(1, "1150.00")
    load(2, "980.00")
    type_in("2130.00", method="pix")
    moved = liquida("review", "resolve", 1, "assign", "--charge", "INV-2", "--valor", "980,00", "--note", "Irmãos")

    assert (moved.returncode, charge("INV-1")[0], charge("INV-2")[0], reviews()) == (0, "paid", "paid", [])
    assert entries() == [("payment", "2130.00"), ("transfer", "-980.00"), ("transfer", "980.00")]
    assert figures("payments", "gross", "applied") == ("1", "2130.00", "2130.00")


def test_11_a_typo_is_voided_and_leaves_the_report():
    """tests/web/console/test_corrections.py has the console's warning."""
    load(1, "450.00")
    void(type_in("45000.00", method="pix"))
    assert (charge(), reviews()) == (("pending", "450.00"), [])
    assert figures("payments", "gross", "refunds") == ("0", "0.00", "0.00")
    assert entries() == [("payment", "45000.00"), ("correction", "-45000.00")]


@pytest.mark.parametrize("seen", [{"payment_version": 1}, {"charge_versions": {"INV-1": 2}}])
def test_12_a_second_tab_cannot_act_on_a_payment_that_the_first_has_moved(seen):
    for n in (1, 2, 3):
        load(n)
    hear(paid())
    tab = Caller("ana", **seen)
    assignments.assign(tab, 1, "INV-2", NOTE)

    with pytest.raises(Conflict, match="mudaram"):
        assignments.assign(tab, 1, "INV-3", NOTE)
    with pytest.raises(Conflict, match="mudaram"):
        refunds.refund(tab, 1, D("10.00"), NOTE)
    assert charge("INV-2") == ("paid", "0.00")


def test_13_the_charge_that_a_payment_moves_to_is_simply_paid_and_names_the_other():
    load(1)
    load(2)
    hear(paid())
    assign(1, "INV-2")

    story = charge_story(2)
    assert (story.charge["status"], story.reviews) == ("paid", [])
    assert [entry["other_reference"] for entry in story.transactions] == ["INV-1"]
    assert [review["reason"] for review in charge_story(1).reviews] == ["reopened"]


def test_14_the_boleto_that_an_assignment_adopted_moves_with_its_payment():
    load(1)
    load(2)
    hear(paid(9))
    assign(1, "INV-1")
    assign(1, "INV-2")
    hear(paid(9, key="again"))
    assert (charge("INV-1")[0], sql("select sum(valor) from transactions where charge_id = 2")) == ("pending", [(200,)])


def test_15_a_refund_keeps_its_day_while_its_payment_is_held_assigned_and_moved():
    load(1, "400.00")
    load(2, "400.00")
    hear(paid(9, "500.00", data_pagamento=day(-30)))
    steps = [lambda: refund(1, "100.00", day=day(-2)), lambda: assign(1, "INV-1"), lambda: assign(1, "INV-2")]
    for step in steps:
        step()
        assert (figures("net", until=-3), figures("net", since=-2, until=-2)) == (("500.00",), ("-100.00",))
    assert scalar("select data_transacao from transactions where tipo = 'reversal'") == day(-2)


def test_16_a_full_refund_cancels_the_waiver_everywhere_and_its_voiding_restores_it():
    load(1, "500.00")
    hear(paid(1, "400.00"))
    resolve("accept")
    refunded = refund(1, "400.00")
    assert (figures("abono"), charge_story(1).payments[0]["abono"], charge()[1]) == (("0.00",), 0, "500.00")

    void(1, refunded)
    assert (figures("abono"), charge()[0]) == (("100.00",), "paid")


def test_17_the_held_list_shows_what_is_left():
    hear(paid(9, "1000.00"))
    refund(1, "400.00")
    assert ([row["valor"] for row in held_payments(99, 10)], reviews()) == ([600], [("unmatched", "600.00")])


def test_18_a_difference_is_accepted_after_its_review_was_dismissed():
    load()
    hear(paid(1, "98.00"))
    resolve("dismiss")
    charges.accept(ANA, "INV-1", NOTE)
    assert charge()[0] == "paid"


def test_18_a_charge_that_was_cancelled_by_mistake_is_reopened_and_its_credit_pays_it():
    load()
    cancel()
    hear(paid())
    charges.reopen(ANA, "INV-1", NOTE)
    assert (charge()[0], reviews(), figures("credit")) == ("paid", [], ("0.00",))


def test_19_a_receipt_gives_all_that_paid_the_charge_and_how(mailbox):
    load(1, "900.00")
    hear(paid(1, "850.00", data_pagamento=day(-1)))
    type_in("50.00", method="pix")
    attempt_all()

    [receipt] = mailbox.messages
    assert "Valor pago: R$ 900,00" in receipt.text
    for part in (receipt.text, receipt.html):
        assert all(said in part for said in ("R$ 900,00", "R$ 850,00", "boleto", "R$ 50,00", "Pix"))
        assert "do seu boleto" not in part


@pytest.mark.parametrize("first_reply", [None, 451, 550], ids=["waits", "put off", "bounced"])
@pytest.mark.parametrize(("address", "sent_to"), [("certo@example.com", ["certo@example.com"]), ("", [])])
def test_20_a_receipt_goes_to_the_corrected_address_or_to_none(mailbox, first_reply, address, sent_to):
    load()
    hear(paid())
    receipt = scalar("select id::text from deliveries")
    if first_reply:
        mailbox.fail(first_reply, times=1)
        with pytest.raises((RetryLater, GiveUp)):
            deliver(email.LISTENER, receipt)

    save_customer(CustomerDraft(reference="C-1", name="Ana Souza", email=address))
    retry_delivery(receipt)
    attempt_all()
    assert [message.to for message in mailbox.messages] == sent_to
    assert column("select recipient from deliveries where status <> 'cancelled'") == sent_to


@pytest.mark.parametrize(
    ("addresses", "sent_to"), [("a b", "a b"), ("a c", "a c"), ("c b", "b c"), ("c d", "c d"), ("b", "b"), ("c", "c")]
)
def test_20_each_of_two_addresses_gets_one_receipt_and_one_that_was_corrected_gets_none(mailbox, addresses, sent_to):
    def give(names):
        first, *others = (f"{name}@example.com" for name in names.split())
        save_customer(CustomerDraft(reference="C-1", name="Ana Souza", email=first, other_emails=tuple(others) or None))

    load()
    give("a b")
    hear(paid())

    give(addresses)
    attempt_all()

    assert sorted(message.to[0] for message in mailbox.messages) == sent_to.split()


@pytest.mark.parametrize("boletos", ["one each", "all the same"])
def test_21_the_last_of_many_payments_on_one_charge_writes_no_more_than_the_first(boletos):
    def rows_written_by(numbers):
        with transaction():
            before = written()
            for n in numbers:
                report(paid(n, "10.00", external_id=f"bol_{n}" if boletos == "one each" else "bol", reference="INV-1"))
                settle_all()
            return written() - before

    def written():
        query = "select sum(n_tup_ins + n_tup_upd) from pg_stat_xact_user_tables"
        return db.execute_sql(query).fetchone()[0]

    register([draft(1, external_id=None, nosso_numero=None)])
    rows_written_by(range(20))
    early, _, late = rows_written_by(range(20, 30)), rows_written_by(range(30, 200)), rows_written_by(range(200, 210))
    assert (late, figures("payments", "credit")) == (early, ("210", "2000.00"))

"""What the first release stored takes the corrections and the news that came after it."""

from dataclasses import replace
from datetime import date

import pytest

from app.ledger.billing.charges import register
from app.ledger.corrections import charges
from app.sources.reports import Paid
from tests.support import scalar, sql
from tests.support.ledger import ANA, NOTE, D, assign, charge, draft, hear, resolve, settle_all, void
from tests.support.stories import attempt_all

pytestmark = pytest.mark.usefixtures("upgraded", "audited")


def payment_on(reference):
    query = "select min(payment_id) from transactions t join charges c on c.id = charge_id where reference = %s"
    return scalar(query, reference)


def cash(reference):
    query = "select sum(t.valor) from transactions t join charges c on c.id = charge_id where reference = %s"
    return scalar(query, reference)


def as_stored(payment_id):
    columns = "api_key, external_id, p.valor_pago, p.data_pagamento"
    [row] = sql(f"select {columns} from payments p join boletos b on b.id = boleto_id where p.id = %s", payment_id)
    return Paid(**dict(zip(("key", "external_id", "valor_pago", "data_pagamento"), row, strict=True)))


def test_each_refund_knows_its_channel():
    refunds = "select channel, valor from refunds where payment_id = %s order by id"
    assert sql(refunds, payment_on("REFUND-MIXED")) == [("api", 10), ("manual", 40)]
    assert [channel for channel, _ in sql(refunds, payment_on("HELD-REFUND-ASSIGNED"))] == ["manual"]


def test_a_typed_payment_and_a_typed_refund_can_be_voided():
    void(payment_on("TYPED"))
    refunded = payment_on("TYPED-REFUND")
    void(refunded, scalar("select id from refunds where payment_id = %s", refunded))
    assert (charge("TYPED"), charge("TYPED-REFUND")) == (("pending", "100.00"), ("paid", "0.00"))


def test_a_providers_total_that_may_hold_a_typed_refund_is_asked_about():
    payment, before = payment_on("TYPED-REFUND-REPORTED"), cash("TYPED-REFUND-REPORTED")
    typed = scalar("select valor_estornado from payments where id = %s", payment)
    hear(replace(as_stored(payment), valor_estornado=typed + 5))
    resolve("dismiss", scalar("select id from reviews where reason = 'like_refund'"))
    assert cash("TYPED-REFUND-REPORTED") == before - 5


def test_a_duplicate_can_be_made_a_payment_again():
    before = cash("NEAR-MISS-SAME")
    [(duplicate, valor)] = sql("select id, valor_pago from payments where hold = 'duplicate'")
    assign(duplicate, "NEAR-MISS-SAME")
    assert cash("NEAR-MISS-SAME") == before + valor


def test_a_waiver_can_be_taken_back_and_a_credit_split():
    charges.reopen(ANA, "SHORT-ACCEPTED", NOTE)
    credit = scalar("select id from reviews where reason = 'second_payment' and closed_at is null order by id limit 1")
    resolve("assign", credit, reference="UNPAID", valor=D("100.00"))
    assert (charge("SHORT-ACCEPTED")[0], charge("UNPAID")[0]) == ("pending", "paid")
    assert scalar("select resolution from reviews where id = %s", credit) == "assign"


def test_an_unmatched_payment_settles_when_it_comes_again_with_a_reference(old):
    register([draft(77, external_id=None, nosso_numero=None)])
    hear(replace(as_stored(*old["payment_ids"]["bol_UNMATCHED"]), reference="INV-77"))
    assert cash("INV-77") > 0


def test_a_boleto_whose_assigned_payment_was_moved_does_not_pay_its_first_charge_again():
    hear(Paid(key="new", external_id="bol_STRAY-MOVED", valor_pago="100.00", data_pagamento=date(2026, 12, 28)))
    assert (cash("ASSIGNED-MOVED-FROM"), scalar("select hold from payments where api_key = 'new'")) == (0, "conflict")


def test_a_waiting_receipt_gives_all_that_paid_its_charge(mailbox):
    settle_all()
    attempt_all()
    [receipt] = [letter for letter in mailbox.messages if letter.to.startswith("two-payments")]
    assert "Valor pago: R$ 900,00" in receipt.text


def test_a_reversal_that_was_passed_over_is_put_to_a_person():
    resolve("refund", scalar("select id from reviews where reason = 'unmatched_refund'"), valor=D("100.00"))
    assert cash("REVERSED-FILED") == 0

import pytest

from app.core.fields import MAX_MONEY
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import ChargeDraft, CustomerDraft
from app.ledger.recording.rematch import rematch_all
from app.sources.reports import Reversed
from tests.support import scalar, sql
from tests.support.ledger import (
    D,
    charge,
    day,
    draft,
    entries,
    events,
    hear,
    line,
    load,
    paid,
    reviews,
    settle_all,
)

BY_EACH_KEY = pytest.mark.parametrize(
    "keys",
    [
        {},
        {"external_id": None, "nosso_numero": "1"},
        {"external_id": None, "reference": "INV-1", "valor": "100.00"},
        {"external_id": "other", "nosso_numero": "001", "reference": "INV-1"},
    ],
    ids=["external id", "nosso número", "reference", "two of three"],
)

pytestmark = pytest.mark.usefixtures("audited")


@BY_EACH_KEY
def test_a_payment_finds_its_boleto(keys):
    load()
    hear(paid(**keys))
    assert (charge()[0], sql("select status from boletos"), reviews()) == ("paid", [("recebido",)], [])


@BY_EACH_KEY
def test_a_payment_that_comes_first_is_held_and_settles_when_its_charge_arrives(keys):
    assert hear(paid(**keys)) == ["held"]
    assert (sql("select status from boletos"), entries()) == ([("erro",)], [])
    assert reviews() == [("unmatched", "100.00")]

    assert load().result == "created"
    settle_all()
    assert (charge()[0], reviews()) == ("paid", [])
    assert sql("select external_id, status from boletos") == [("bol_1", "recebido")]
    assert events() == ["revisao.aberta", "boleto.processado"]
    assert load().result == "unchanged"


def test_the_sweep_adopts_for_a_charge_that_arrived_by_plain_sql():
    hear(paid(reference="INV-1"))
    sql("insert into customers (id, reference, name) values (7, 'C-1', 'Ana')")
    sql("insert into charges (customer_id, reference, valor) values (7, 'INV-1', 100)")
    rematch_all()
    settle_all()
    assert (charge()[0], reviews()) == ("paid", [])


def test_a_charge_with_no_boleto_is_found_by_its_reference_from_any_source():
    register([ChargeDraft(reference="INV-1", valor=D("100.00"), customer=CustomerDraft(reference="C", name="Ana"))])
    hear(paid(reference="INV-1"), source="other")
    assert (charge()[0], sql("select source, external_id from boletos")) == ("paid", [("other", "bol_1")])


@pytest.mark.parametrize(
    ("keys", "source"),
    [
        ({"external_id": "x"}, "main"),
        ({"external_id": "x", "reference": "INV-1", "valor": "99.00"}, "main"),
        ({"nosso_numero": "1", "reference": "INV-1"}, "other"),
        ({"external_id": None, "nosso_numero": "1", "data_vencimento": "2020-01-10"}, "main"),
    ],
    ids=["amount alone", "another face value", "another source", "an older boleto's number"],
)
def test_what_is_not_certain_is_not_applied(keys, source):
    load()
    hear(paid(**keys), source=source)
    assert (charge()[0], reviews()) == ("pending", [("unmatched", "100.00")])


@pytest.mark.parametrize(
    "keys",
    [
        {"nosso_numero": "2"},
        {"reference": "INV-2"},
        {"external_id": None, "nosso_numero": "1", "reference": "INV-2"},
        {"external_id": "other", "nosso_numero": "1"},
    ],
)
def test_keys_that_disagree_go_to_review_unposted(keys):
    load(1)
    load(2)
    assert hear(paid(**keys)) == ["held"]
    assert (entries(), reviews()) == ([], [("conflict", "100.00")])


def test_an_extended_due_date_still_matches_and_is_not_late():
    load(due=day(-20))
    hear(line(1, "105.00", valor="100.00", data_vencimento=day(10)), channel="file")
    assert (charge()[0], reviews()) == ("paid", [("overpaid", "5.00")])


def test_the_due_date_tells_a_reused_nosso_numero_from_the_old_boleto():
    load(1, due=day(-300))
    hear(line(data_pagamento=day(-300)), channel="file")
    hear(line(key="early", data_vencimento=day(5)), channel="file")
    assert reviews() == [("unmatched", "100.00")]

    load(2, nosso_numero="1")
    settle_all()
    assert (charge("INV-2")[0], reviews()) == ("paid", [])

    hear(line(key="old again", data_vencimento=day(-300)), channel="file")
    assert sql("select reference from charges join reviews on charge_id = charges.id where closed_at is null") == [
        ("INV-1",)
    ]


@pytest.mark.parametrize(("old_paid", "status"), [(-300, "paid"), (-1, "pending")])
def test_with_no_due_date_a_reused_number_pays_the_new_boleto_unless_the_old_was_just_paid(old_paid, status):
    load(1)
    hear(paid(data_pagamento=day(old_paid)))
    load(2, nosso_numero="1")
    hear(line(), channel="file")
    assert (charge("INV-2")[0], reviews()) == (status, [] if status == "paid" else [("conflict", "100.00")])


@pytest.mark.parametrize("api_first", [True, False])
@pytest.mark.parametrize("charge_first", [True, False])
def test_one_payment_heard_by_api_and_by_file_posts_once(api_first, charge_first):
    if charge_first:
        load()
    told = [(paid(data_pagamento=day(-5)), "api"), (line(tarifa="2.50"), "file")]
    for item, channel in told if api_first else reversed(told):
        hear(item, channel=channel)
    load()
    settle_all()

    assert (entries(), reviews()) == ([("payment", "100.00")], [])
    assert sql("select api_key, file_key, tarifa from payments where hold is null") == [("pay_1", "line_1", D("2.5"))]
    hear(Reversed(key="pay_1"))
    assert charge()[0] == "pending"


def test_a_line_whose_boleto_is_named_later_in_its_page_pairs_all_the_same():
    load(nosso_numero=None)
    hear(paid())
    page = line(7), line(7, key="later", reference="INV-1", data_pagamento=day(-30), valor_pago="5.00")
    assert hear(*page, channel="file") == ["updated", "paid"]
    assert entries() == [("payment", "100.00"), ("payment", "5.00")]


def test_channels_pair_one_to_one():
    load()
    hear(paid(), paid(key="second"))
    hear(line(), line(key="second"), line(key="third"), channel="file")
    assert entries() == [("payment", "100.00")] * 3


@pytest.mark.parametrize(("gross", "days"), [("100.00", 6), ("99.00", 0)])
def test_a_near_miss_goes_to_review_unposted(gross, days):
    load()
    hear(paid(data_pagamento=day(-days)))
    hear(line(1, gross, valor="100.00"), channel="file")
    assert (entries(), reviews()) == ([("payment", "100.00")], [("near_miss", gross)])


def test_a_near_miss_posts_once_a_channel_tells_the_two_apart():
    load()
    hear(paid(1, "60.00"))
    hear(line(1, "40.00", valor="100.00"), channel="file")
    hear(paid(1, "40.00", key="second"))
    assert (charge()[0], reviews()) == ("paid", [])


def test_a_nosso_numero_of_zeros_is_no_number():
    zeros = {"external_id": None, "nosso_numero": "0000"}
    hear(*(paid(n, reference=f"INV-{n}", **zeros) for n in (1, 2)))
    results = register([draft(n, **zeros) for n in (1, 2, 3)])
    settle_all()
    assert [registered.result for registered in results] == ["created"] * 3
    assert [charge(f"INV-{n}")[0] for n in (1, 2, 3)] == ["paid", "paid", "pending"]


def test_a_nosso_numero_of_zeros_does_not_keep_two_channels_apart():
    load(external_id=None)
    hear(paid(nosso_numero="0", reference="INV-1"))
    hear(line(), channel="file")
    assert (entries(), reviews()) == ([("payment", "100.00")], [])


def test_held_payments_that_share_a_number_but_name_two_charges_each_find_their_own():
    hear(line(reference="INV-1"), line(key="other", reference="INV-2"), channel="file")
    register([draft(n, nosso_numero=None) for n in (1, 2)])
    settle_all()
    assert sql("select reference from charges where status = 'paid'") == [("INV-1",)]
    assert (entries(), reviews()) == ([("payment", "100.00")], [("conflict", "100.00")])


def test_a_held_payment_is_counted_once_though_two_channels_give_it_two_references():
    hear(paid(nosso_numero="1", reference="INV-1"))
    hear(line(reference="DOC 1"), channel="file")
    assert reviews() == [("unmatched", "100.00")]


def test_a_conflict_is_not_forgotten_when_another_payment_brings_its_boleto_into_view():
    load(1, due=day(5), external_id=None)
    load(2)
    hear(line(reference="INV-2", data_vencimento=day(5)), channel="file")
    hear(paid(9, nosso_numero="1", data_vencimento=day(-200)))
    hear(paid(9, nosso_numero=None, tarifa="1.00"))
    assert (entries(), [reason for reason, _ in reviews()]) == ([], ["conflict", "unmatched"])


@pytest.mark.parametrize("api_first", [True, False])
def test_a_payment_put_on_the_wrong_one_of_a_charges_boletos_does_not_post_twice(api_first):
    for n in (1, 2):
        load(n, reference="INV-1", customer="C-1", nosso_numero=None)
    told = [(paid(2), "api"), (line(7, reference="INV-1"), "file")]
    for item, channel in told if api_first else reversed(told):
        hear(item, channel=channel)
    assert (entries(), reviews()) == ([("payment", "100.00")], [("near_miss", "100.00")])


def test_boletos_with_different_numbers_are_paid_by_different_payments():
    for n in (1, 2):
        load(n, reference="INV-1", customer="C-1")
    hear(paid(1))
    hear(line(2), channel="file")
    assert reviews() == [("second_payment", "100.00")]


def test_payments_that_add_up_to_more_than_any_amount_do_not_fail_their_page():
    load(2)
    hear(paid(1, MAX_MONEY), paid(1, MAX_MONEY, key="again"), paid(2))
    assert (charge("INV-2")[0], scalar("select max(valor_pago) from boletos")) == ("paid", 2 * MAX_MONEY)


def test_a_payment_that_may_be_foreign_is_kept_without_a_review():
    hear(paid(maybe_foreign=True))
    assert (reviews(), scalar("select hold from payments")) == ([], "unmatched")
    load()
    settle_all()
    assert charge()[0] == "paid"


def test_refunding_a_held_payment_closes_its_review():
    hear(paid())
    hear(Reversed(key="pay_1"))
    assert reviews() == []


@pytest.mark.parametrize(
    ("stated", "matches"),
    [
        ({"valor": "100.00", "valor_pago": "40.00"}, True),
        ({"valor": "90.00", "reference": "INV-1"}, True),
        ({"valor_pago": "103.00", "juros": "3.00"}, True),
        ({"valor": "90.00"}, False),
        ({"valor_pago": "90.00"}, False),
    ],
)
@pytest.mark.parametrize("charge_first", [True, False])
def test_a_nosso_numero_needs_one_more_fact_to_agree(stated, matches, charge_first):
    if charge_first:
        load()
    hear(line(**stated), channel="file")
    load()
    settle_all()
    conflicts = sql("select charge_id from reviews where reason = 'conflict' and closed_at is null")
    assert (len(entries()), conflicts) == ((1, []) if matches else (0, [(1,)]))


@pytest.mark.parametrize(("moved", "matches"), [(-36, False), (-21, True), (150, True), (186, False)])
def test_an_unpaid_boleto_matches_a_due_date_that_was_moved(moved, matches):
    load(due=day())
    hear(line(valor="100.00", data_vencimento=day(moved)), channel="file")
    assert (charge()[0] == "paid") == matches


@pytest.mark.parametrize("api_first", [True, False])
def test_a_payment_that_two_channels_date_differently_takes_the_apis_day(api_first):
    load()
    told = [(paid(data_pagamento=day(-2)), "api"), (line(), "file")]
    for item, channel in told if api_first else reversed(told):
        hear(item, channel=channel)
    assert scalar("select data_pagamento from payments") == day(-2)


def test_a_due_date_that_was_brought_forward_serves_the_second_channel_too():
    load(due=day(20))
    stated = {"valor": "100.00", "data_vencimento": day(-1)}
    hear(paid(1, "103.00", **stated))
    hear(line(1, "103.00", **stated), channel="file")
    assert (entries(), reviews()) == ([("payment", "103.00")], [])

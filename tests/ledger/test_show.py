from dataclasses import replace
from decimal import Decimal

import pytest

from app.ledger import search
from app.ledger.corrections.assignments import assign
from app.ledger.corrections.gate import Caller
from app.ledger.story import boleto_story, charge_story
from app.outbox import endpoints
from tests.support import scalar
from tests.support.stories import ANA, attempt_all, bill, hear, pay

pytestmark = pytest.mark.usefixtures("database", "broker", "bank")

ACME = replace(ANA, reference="C-8", name="Acme Ltda", email=None, document="12ABC34501DE35")


def references(text):
    return [charge["reference"] for charge in search.search(text).charges]


def decisions(story):
    return [payment["decision"] for payment in story.payments]


def test_a_charge_is_found_by_each_of_its_keys_however_it_is_typed():
    bill(81)
    bill(82, customer=ACME)
    pay(81)
    keys = {
        "INV-81": "INV-81, inv-81, bol_81, pay_81, 81, 00000081, 109/00000081-3, C-7, ana@EXAMPLE.com, "
        "529.982.247-25, 52998224725, ANA CONCEIÇ, ána  c",
        "INV-82": "12.abc.345/01de-35, 12ABC34501DE35, acme",
    }

    for reference, texts in keys.items():
        assert {text: references(f" {text}\n") for text in texts.split(", ")} == {
            text: [reference] for text in texts.split(", ")
        }


def test_what_is_no_key_finds_nothing():
    bill(81)

    for text in ("", "  ", "INV-8", "8", "%", "An%", "___", "'; --", "0", "-", "a\x00b", "an", "9" * 1000):
        assert search.search(text) == search.Matches([], []), text


def test_a_customers_charges_come_newest_first_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(search, "LIMIT", 2)
    for number in (1, 2, 3):
        bill(number)

    assert references(ANA.email) == ["INV-3", "INV-2"]
    assert search.search(ANA.email).more


def test_a_payment_with_no_charge_is_found_and_its_story_becomes_the_charges():
    pay(9, nosso_numero="0009", reference="INV-9")

    for text in ("bol_9", "9", "INV-9", "pay_9"):
        [held] = search.search(text).held
    story = boleto_story(held["boleto_id"])
    assert (story.charge, decisions(story)) == (None, ["unmatched"])
    assert [review["reason"] for review in story.reviews] == ["unmatched"]

    bill(9)

    assert (references("pay_9"), search.search("pay_9").held) == (["INV-9"], [])
    assert boleto_story(scalar("select boleto_id from payments")).charge["reference"] == "INV-9"


def test_the_story_says_what_became_of_each_payment():
    charge = bill(1)
    pay(1, "60.00", key="first")
    pay(1, "50.00", key="second")
    pay(1, "30.00", key="third")
    pay(1, "20.00", key="fourth", valor_estornado="20.00")
    hear(1, "10.00", key="fifth")

    assert decisions(charge_story(charge)) == ["applied", "applied_with_credit", "credit", "refunded", "waiting"]


def test_a_payment_that_was_moved_is_in_the_story_of_both_charges():
    wrong, right = bill(1), bill(2)
    pay(1)

    assign(Caller("console:bia"), scalar("select id from payments"), "INV-2", "Pagou o boleto do irmão")

    left, reached = charge_story(wrong), charge_story(right)
    assert (decisions(left), decisions(reached)) == (["elsewhere"], ["applied"])
    assert [entry["valor"] for entry in left.transactions] == [Decimal(100), Decimal(-100)]
    assert [action["note"] for action in reached.actions] == ["Pagou o boleto do irmão"]


def test_show_tells_the_story_from_the_report_to_each_attempt(liquida, receiver, mailbox):
    endpoints.add(receiver.url, by="test")
    bill(81, customer=replace(ANA, name="Ana \x1b[2JSouza"))
    pay(81, "103.15", juros="3.15")
    receiver.fail(503, times=1)
    attempt_all()
    attempt_all()

    text = liquida("show", "529.982.247-25").stdout
    story = liquida("show", "INV-81", "--json").json()["story"]

    for part in ("Charge INV-81: paid", "00000081", "poll", "juros 3.15", "applied", "boleto.processado", "503"):
        assert part in text
    assert f"email to {ANA.email}: delivered" in text
    assert "\x1b" not in text
    assert [entry["valor"] for entry in story["transactions"]] == ["103.15"]
    assert [attempt["status_code"] for attempt in story["events"][0]["deliveries"][0]["attempts"]] == [503, 200]


def test_show_lists_several_matches_and_fails_on_none(liquida):
    bill(1)
    bill(2)

    several, none = liquida("show", "C-7"), liquida("show", "INV-3")

    assert [line.split()[0] for line in several.stdout.splitlines() if "pending" in line] == ["INV-2", "INV-1"]
    assert (none.returncode, none.stderr) == (1, "No charge or held payment matches 'INV-3'.\n")

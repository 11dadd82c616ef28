from dataclasses import replace

import pytest

from app.core.errors import Conflict, NotFound
from app.ledger.billing.charges import register, save_customer
from app.ledger.billing.drafts import CustomerDraft
from tests.support import scalar, sql
from tests.support.ledger import cancel, charge, day, draft, hear, line, load, paid

pytestmark = pytest.mark.usefixtures("database")

NO_KEYS = {"external_id": None, "nosso_numero": None}


def results(*drafts, **options):
    return [registered.result for registered in register(drafts, **options)]


def test_registering_again_changes_nothing():
    drafts = [
        draft(1),
        draft(2, reference="INV-1", customer="C-1", email="payer1@example.com"),
        draft(3, **NO_KEYS),
        draft(3, due=day(30), **NO_KEYS),
    ]
    assert results(*drafts) == ["created"] * 4
    assert results(*drafts) == results(*reversed(drafts)) == ["unchanged"] * 4
    assert sql("select count(distinct charge_id), count(*) from boletos") == [(2, 4)]


def test_two_drafts_cannot_take_turns_overwriting_one_boleto():
    drafts = [draft(1), draft(1, external_id=None, due=day(9))]
    assert (results(*drafts), results(*drafts)) == (["created", "refused"], ["unchanged", "refused"])


def test_boletos_with_no_keys_keep_their_places_after_one_has_learnt_a_key():
    drafts = [draft(1, **NO_KEYS), draft(1, due=day(30), **NO_KEYS)]
    results(*drafts)
    hear(paid(reference="INV-1", data_vencimento=day(5)))
    assert results(*drafts) == ["unchanged"] * 2


def test_a_change_updates_in_place_and_raises_the_version():
    load(**NO_KEYS)
    assert load(1, "120.00", due=day(9)).result == "updated"
    assert sql("select external_id, valor, data_vencimento from boletos") == [("bol_1", 120, day(9))]
    assert sql("select valor, version from charges") == [(120, 2)]


def test_a_nosso_numero_is_unique_among_a_sources_unpaid_boletos():
    first, second, third = register(
        [draft(1, nosso_numero="4512"), draft(2, nosso_numero="004512"), draft(3, nosso_numero="4512", source="other")]
    )
    assert (first.result, second.result, third.result) == ("created", "refused", "created")
    assert "4512" in second.message
    assert "INV-1" in second.message
    assert sql("select reference from customers order by 1") == [("C-1",), ("C-3",)]


def test_a_number_given_up_may_be_taken_in_the_same_page():
    results(draft(1), draft(2))
    assert results(draft(2, nosso_numero="9"), draft(1, nosso_numero="2"), draft(3, nosso_numero="1")) == [
        "updated",
        "updated",
        "created",
    ]


def test_an_external_id_belongs_to_one_charge_unless_that_was_cancelled():
    load(1)
    assert load(1, reference="INV-2").field == "external_id"
    cancel("INV-1")
    assert load(1, reference="INV-2").result == "created"
    hear(paid())
    assert charge("INV-2")[0] == "paid"


@pytest.mark.parametrize("change", [{"valor": "90.00"}, {"customer": "C-2"}])
def test_the_amount_and_customer_of_a_charge_with_postings_never_change(change):
    load()
    hear(paid(1, "10.00"))
    assert load(**change).result == "refused"
    assert sql("select valor, customer_id from charges") == [(100, 1)]


def test_keys_that_a_boleto_learnt_from_its_payment_survive_the_next_import():
    load(external_id=None)
    hear(paid(nosso_numero="1"))
    assert load(external_id=None).result == "unchanged"
    assert sql("select external_id from boletos") == [("bol_1",)]
    assert hear(line(), channel="file") == ["updated"]


def test_a_refused_batch_writes_nothing():
    assert results(draft(1), draft(2, nosso_numero="1"), all_or_nothing=True) == ["created", "refused"]
    assert scalar("select count(*) from customers") == 0


def test_a_customers_address_is_kept_unless_it_is_given():
    ana = CustomerDraft(reference="C-1", name="Ana", email="ana@example.com")
    changes = [ana, replace(ana, email=None), replace(ana, email="")]
    assert [save_customer(change).result for change in changes] == ["created", "unchanged", "updated"]
    assert scalar("select email from customers") is None


def test_only_an_existing_unpaid_charge_can_be_cancelled():
    load()
    hear(paid())
    with pytest.raises(Conflict):
        cancel("INV-1")
    with pytest.raises(NotFound):
        cancel("INV-2")


def test_cancelling_twice_is_logged_once_and_an_import_does_not_undo_it():
    load()
    cancel("INV-1", note="Desistiu.")
    cancel("INV-1")
    load()
    assert sql("select status, version from charges") == [("cancelled", 2)]
    assert sql("select actor, action, note from audit_log") == [("ana", "charge.cancel", "Desistiu.")]

import pytest

from app.sandbox.return_files import Title, cnab_400
from tests.support import scalar
from tests.support.ledger import charge, day, entries, figures, hear, load, paid, review_id, type_in
from tests.support.web import a_charge, refusal

pytestmark = pytest.mark.usefixtures("bank", "audited")

KEY = "Idempotency-Key"
SHEET = b"reference;valor;data_vencimento;customer_reference;customer_name\nINV-9;10,00;04/01/2030;C-9;Bia\n"


@pytest.fixture
def post(api):
    """Sends a correction. INV-1 is paid by payment 1, and INV-2 is open."""
    load(1)
    load(2)
    hear(paid())

    def send(path, key=None, **body):
        return api.post(path, json={"note": "Conferido."} | body, headers={KEY: key})

    return send


def pix(valor="40.00"):
    return {"valor": valor, "day": str(day()), "method": "pix"}


def test_a_payment_is_typed_in_and_voided(post):
    typed = post("/charges/INV-2/payments", **pix(), source="main", credit_day=str(day(1)), juros="5.00").json()
    assert (typed["method"], typed["source"], typed["data_credito"]) == ("pix", "main", str(day(1)))
    assert charge("INV-2") == ("pending", "65.00")

    assert post(f"/payments/{typed['id']}/void").json()["hold"] == "voided"
    assert figures("gross") == ("100.00",)
    assert post("/payments/1/void").status_code == 409


def test_a_refund_is_recorded_once_and_again_only_after_it_is_voided(post):
    [refund] = post("/payments/1/refunds", valor="10.00").json()["refunds"]
    assert refusal(post("/payments/1/refunds", valor="10")) == (409, "note")

    assert post(f"/payments/1/refunds/{refund['id']}/void").json()["valor_estornado"] == "0.00"
    assert post("/payments/1/refunds", valor="10.00").json()["valor_estornado"] == "10.00"


def test_a_payment_is_split_and_a_part_is_taken_off(post):
    parts = post("/payments/1/assign", reference="INV-2", valor="30.00").json()["parts"]
    assert {part["reference"]: part["valor"] for part in parts} == {"INV-1": "70.00", "INV-2": "30.00"}

    assert refusal(post("/payments/1/refunds", valor="10.00")) == (422, "reference")
    assert refusal(post("/payments/1/unassign", valor="10.00")) == (422, "origin")
    assert post("/payments/1/unassign", origin="INV-2").json()["held"] == "30.00"


def test_a_like_payment_needs_another_and_can_be_merged_afterwards(post):
    assert refusal(post("/charges/INV-1/payments", **pix("100.00"))) == (409, "another")
    typed = post("/charges/INV-1/payments", **pix("100.00"), another=True).json()

    assert post(f"/payments/{typed['id']}/merge", original_id=1).json()["id"] == 1
    assert figures("gross") == ("100.00",)


def test_a_waiver_and_an_agreement_are_made_and_taken_back(post, api):
    load(3)
    hear(paid(2, "60.00"))
    assert post("/charges/INV-2/accept").json()["status"] == "paid"
    assert post("/charges/INV-2/reopen").json()["saldo"] == "40.00"

    assert post("/charges/INV-3/replace", references=["INV-2", "INV-1"]).status_code == 409
    assert post("/charges/INV-3/replace", references=["INV-2"]).status_code == 200
    assert api.get("/charges/INV-2").json()["agreement"] == "INV-3"
    assert post("/charges/INV-2/reopen").json()["agreement"] is None


def test_an_answer_to_a_review_is_taken_back(post):
    type_in(reference="INV-2", method="pix")
    hear(paid(2))
    asked = review_id()
    assert post(f"/reviews/{asked}/resolve", action="dismiss").json()["can_reopen"]

    again = post(f"/reviews/{asked}/reopen").json()
    assert (again["reason"], again["closed_at"], figures("gross")) == ("near_miss", None, ("300.00",))


def test_a_version_that_is_out_of_date_is_refused(post, api):
    def seen():
        versions = {reference: api.get(f"/charges/{reference}").json()["version"] for reference in ("INV-1", "INV-2")}
        return {"payment_version": api.get("/payments/1").json()["version"], "charge_versions": versions}

    before = seen()
    type_in("10.00", "INV-2")
    assert refusal(post("/payments/1/assign", reference="INV-2", **before)) == (409, "charge_versions")
    assert post("/payments/1/assign", reference="INV-2", **seen()).status_code == 200
    assert refusal(post("/payments/1/unassign", payment_version=before["payment_version"])) == (409, "payment_version")


def test_an_option_that_would_be_ignored_is_refused(post):
    hear(paid(2, "60.00"))
    resolve = f"/reviews/{review_id()}/resolve"

    assert refusal(post(resolve, action="dismiss", valor="10.00")) == (422, "valor")
    assert refusal(post(resolve, action="refund", valor="10.00", method="pix")) == (422, "method")
    assert refusal(post("/payments/1/assign", reference="INV-2", day=str(day()))) == (422, "day")
    assert refusal(post("/payments/1/void", valor="10.00")) == (422, "valor")
    assert refusal(post("/charges/INV-2/accept", payment_version=1)) == (422, "payment_version")
    assert len(entries()) == 2


def test_a_key_is_spent_only_by_success_and_only_on_one_request(post):
    def refund(key, valor="10.00"):
        return post("/payments/1/refunds", key, valor=valor)

    assert refusal(refund("a", "500.00")) == (409, "valor")
    assert refund("a").status_code == 200
    assert refusal(refund("a")) == (409, KEY)
    assert refusal(refund("a", "20.00")) == refusal(refund("a b")) == (422, KEY)
    assert refund("b").json()["valor_estornado"] == "20.00"


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PUT", "/charges/INV-9", {"json": a_charge(9)}),
        ("POST", "/charges/batch", {"json": {"charges": [a_charge(9, reference="INV-9")]}}),
        ("POST", "/charges/INV-2/cancel", {}),
        ("PUT", "/customers/C-1", {"json": {"name": "Ana Lima"}}),
        ("POST", "/sheets", {"files": {"file": SHEET}}),
        ("POST", "/return-files", {"files": {"file": cnab_400([Title(81)])}}),
    ],
)
def test_every_kind_of_write_is_done_once_for_its_key(post, api, method, path, body):
    assert api.request(method, path, headers={KEY: "a"}, **body).ok
    assert refusal(api.request(method, path, headers={KEY: "a"}, **body)) == (409, KEY)


def test_an_upload_with_a_key_is_read_whole_and_is_told_from_another_file(api):
    assert api.post("/sheets", files={"file": SHEET}, headers={KEY: "a"}).json()["created"] == 1
    other = api.post("/sheets", files={"file": SHEET.replace(b"INV-9", b"INV-8")}, headers={KEY: "a"})

    assert (refusal(other), scalar("select count(*) from charges")) == ((422, KEY), 1)

import pytest

from app.core.errors import Conflict, InvalidInput, NotFound
from app.web import keys
from tests.support import sql
from tests.support.web import Client, a_charge, refusal


def test_a_key_is_shown_once_works_and_stops_when_revoked(web, database, liquida):
    key = liquida("keys", "add", "loja", "--json").json()["key"]
    client = Client(web.url, key)

    assert client.get("/api/v1/charges").status_code == 200
    [listed] = liquida("keys", "list", "--json").json()
    assert (listed["name"], listed["revoked_at"]) == ("loja", None)
    assert listed["last_used_at"]
    assert key.removeprefix(keys.PREFIX) not in str([listed, sql("table api_keys"), sql("table audit_log")])

    assert liquida("keys", "revoke", "loja").returncode == 0
    assert refusal(client.get("/api/v1/charges")) == (401, None)


def test_a_name_belongs_to_one_key_at_a_time(database):
    first = keys.add("loja", by="test")
    with pytest.raises(Conflict):
        keys.add("loja", by="test")

    keys.revoke("loja", by="test")
    second = keys.add("loja", by="test")

    assert (keys.find(first), keys.find(second).name) == (None, "loja")
    with pytest.raises(NotFound):
        keys.revoke("another", by="test")
    with pytest.raises(InvalidInput):
        keys.add("two\nlines", by="test")


def operations(web):
    for path, methods in web.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, path.format(id=1, refund_id=1, reference="INV-1")


def test_every_operation_needs_a_key(web, database, monkeypatch):
    monkeypatch.setattr("app.web.auth.FAILURES_LIMIT", "1000/minute")

    assert {web.request(*operation).status_code for operation in operations(web)} == {401}


def test_a_read_only_key_reads_and_can_do_nothing_else(web, database):
    reader = Client(web.url, keys.add("reports", read_only=True, by="test"))

    for method, path in operations(web):
        assert reader.request(method, path).status_code in ((200, 404, 422) if method == "get" else (403,)), path


@pytest.mark.parametrize("header", ["", "Bearer", "Basic YTpi", "Bearer lqd_" + "a" * 43, "Bearer ação".encode()])
def test_anything_but_a_key_is_unauthorized(web, database, header):
    response = web.put("/api/v1/charges/INV-1", json=a_charge(), headers={"Authorization": header})

    assert refusal(response) == (401, None)
    assert response.headers["WWW-Authenticate"] == "Bearer"

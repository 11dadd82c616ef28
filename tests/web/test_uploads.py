"""Files that a worker imports, through the API."""

import pytest

from app.core.stopping import stopping
from app.failures.retention import prune
from app.intake.sheets import staging
from app.intake.uploads import run
from tests.support import scalar, sql
from tests.support.ledger import load
from tests.support.return_files import bradesco, title
from tests.support.sheets import row, sheet

pytestmark = pytest.mark.usefixtures("audited", "broker", "bank")

SHEET = sheet(row(1), row(2, valor="muito"), row(3))


def send(api, query="", data=SHEET):
    queued = api.post(f"/uploads/sheets{query}", files={"file": ("janeiro.csv", data)})
    assert (queued.status_code, queued.json()["status"]) == (202, "waiting"), queued.text
    return f"/uploads/{queued.json()['id']}"


def finished(api, path):
    run.run_uploads()
    return api.get(path).json()


def charges():
    return scalar("select count(*) from charges")


def test_a_sheet_is_previewed_and_then_imported_once_without_being_sent_again(api):
    path = send(api, "?dry_run=true")
    assert api.post(f"{path}/import", json={"version": 1}).status_code == 409

    preview = finished(api, path)
    assert (preview["status"], preview["result"]["created"], charges()) == ("done", 2, 0)
    assert "muito" in api.get(f"{path}/refused").text

    answers = [api.post(f"{path}/import", json={"version": preview["version"]}).status_code for _ in range(2)]
    assert (answers, finished(api, path)["dry_run"], charges()) == ([202, 409], False, 2)
    assert sql("select actor from audit_log where action = 'sheet.import'") == [("key:erp",)]


def test_unknown_columns_come_back_with_samples_and_can_be_named(api):
    data = SHEET.replace(b"reference;valor", b"Chave;Quanto")

    refused = finished(api, send(api, data=data))
    assert (refused["status"], refused["result"]["columns"][0]["samples"][0]) == ("refused", "INV-1")

    assert finished(api, send(api, "?column=Chave=reference&column=Quanto=valor", data))["result"]["created"] == 2


def test_many_return_files_are_imported_listed_and_undone(api):
    load()
    files = [("file", ("a.ret", bradesco(title(1, "03", reason="48")))), ("file", ("b.ret", b"nada"))]

    done = finished(api, f"/uploads/{api.post('/uploads/return-files', files=files).json()['id']}")

    assert ["error" in each for each in done["result"]] == [False, True]
    assert api.get("/charges/INV-1").json()["boletos"][0]["bank_status"]["kind"] == "rejected"
    [listed] = api.get("/return-files?source=main").json()["data"]
    answers = [api.post(f"/return-files/{listed['id']}/undo", json={"note": "Engano."}).status_code for _ in range(2)]
    assert (answers, api.get("/charges/INV-1").json()["boletos"][0]["bank_status"]) == ([200, 409], None)


def test_an_import_shows_its_progress_and_is_finished_after_its_worker_stops(api, monkeypatch):
    monkeypatch.setattr(staging, "PAGE_ROWS", 1)
    monkeypatch.setattr(run, "PROGRESS_SECONDS", 0)
    monkeypatch.setattr(stopping, "is_set", lambda: charges() == 2)
    path = send(api, data=sheet(*map(row, range(1, 5))))

    stopped = finished(api, path)
    assert [stopped[name] for name in ("status", "stage", "percent")] == ["running", "importing", 25]
    monkeypatch.undo()

    assert (finished(api, path)["status"], charges()) == ("done", 4)


def test_one_that_keeps_stopping_its_worker_is_given_up_and_the_next_goes_on(api):
    poison, path = send(api), send(api)
    sql("update uploads set status = 'running', starts = %s where id = 1", run.MOST_STARTS)

    assert (finished(api, poison)["error"], finished(api, path)["status"]) == (run.KEPT_STOPPING, "done")


def test_the_relay_finds_one_whose_message_was_lost(api, broker):
    run.relay_uploads()
    assert broker.depth("fetch") == 0
    sql("insert into uploads (kind, names, options, dry_run, created_by) values ('sheet', '{a}', '{}', true, 'test')")

    run.relay_uploads()

    assert broker.depth("fetch") == 1


def test_an_upload_is_gone_after_a_day(api):
    path = send(api)
    run.run_uploads()
    sql("update uploads set updated_at = now() - interval '25 h'")

    prune()

    assert (api.get(path).status_code, scalar("select count(*) from upload_blocks")) == (404, 0)

"""Upgrading from the first release. These use only what is public, so that the ledger's inside may change."""

import json
from collections import Counter
from io import BytesIO

import pytest
from standardwebhooks.webhooks import Webhook

from app.intake.fetch import fetch
from app.intake.inbox import read_notice, store_notice
from app.intake.return_files import import_return_file
from app.ledger.corrections.files import undo_file
from app.sandbox.return_files import Title, cnab_400
from app.sources.cnab.reader import read_return_file
from app.sources.source import Notice
from tests.support import column, scalar, sql
from tests.support.ledger import broken_invariants, settle_all
from tests.support.web import Client


@pytest.fixture
def api(upgraded, fleet, old):
    """A client with the key that the first release issued."""
    fleet.start("web")
    with Client(f"{fleet.url}/api/v1", key=old["api_key"]) as client:
        yield client


def rows(table):
    return column(f"select to_jsonb(t) from {table} t order by id")


def narrowed(new, old):
    """Without the keys that `old` lacks, as a later release may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: narrowed(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list):
        return [*map(narrowed, new, old), *new[len(old) :]]
    return new


def outcomes():
    return {table: rows(table) for table in ("transactions", "charges", "events", "deliveries", "reviews")}


def finish_intake():
    for notice_id in column("select id from processed_webhooks where processed_at is null order by id"):
        read_notice(notice_id)
    settle_all()


def is_idle():
    return not scalar(
        """select exists (select from boletos where status = 'aguardando_processamento')
               or exists (select from processed_webhooks where processed_at is null)
               or exists (select from deliveries where status = 'pending')"""
    )


def test_the_public_tables_are_unchanged(database, liquida):
    before = {table: rows(table) for table in ("transactions", "charges", "boletos")}
    assert all(before.values())

    done = liquida("migrate")

    assert done.returncode == 0, done.stderr
    for table, old_rows in before.items():
        assert narrowed(rows(table), old_rows) == old_rows, table


def test_the_reports_give_the_same_figures(upgraded, old, liquida):
    for report in old["reports"]:
        output = liquida("report", *report["options"], "--json").json()
        assert narrowed(output, report["output"]) == report["output"], report["options"]


def test_the_audit_is_clean(upgraded, liquida):
    done = liquida("audit")
    assert done.returncode == 0, done.stdout + done.stderr


def test_open_reviews_stay_open_and_can_be_shown(api, old, liquida):
    listed = {
        review["id"]: (review["reason"], review["valor"]) for review in liquida("review", "list", "--json").json()
    }
    for review in old["reviews"]:
        assert listed.get(review["id"]) == (review["reason"], review["valor"]), review
        shown = api.get(f"/reviews/{review['id']}")
        assert shown.status_code == 200, review
        assert shown.json()["evidence"], review
        assert shown.json()["actions"], review


def test_waiting_work_is_done_once_and_keeps_its_ids(upgraded, old, broker, fleet, receiver, mailbox, liquida):
    last_entry = scalar("select max(id) from transactions")
    finished = column("select id::text from deliveries where status in ('delivered', 'cancelled')")
    waiting = column("select id::text from deliveries where status = 'pending'")
    bounced = scalar("select id::text from deliveries where status = 'failed'")
    bodies = dict(sql("select d.id::text, body from deliveries d join events e on e.id = event_id"))
    with broker.channel() as channel:
        for name, queue in old["queues"].items():
            channel.queue_declare(name, durable=True, arguments=queue["arguments"])
            for message in queue["messages"]:
                channel.basic_publish("", name, json.dumps(message))

    fleet.start(without=["web"])
    fleet.wait_for(is_idle, "the waiting work")
    [failure] = liquida("failed", "list", "--json").json()  # A message that no actor understood would be another.
    assert failure["subject"] == bounced
    assert liquida("failed", "retry", failure["id"]).returncode == 0
    fleet.wait_for(is_idle, "the bounced receipt")

    assert sql(
        """select reference, c.status, t.tipo, t.valor::text from transactions t join charges c on c.id = charge_id
           where t.id > %s order by reference""",
        last_entry,
    ) == [
        ("WAITING-FILE", "paid", "payment", "100.00"),
        ("WAITING-NOTICE", "paid", "payment", "100.00"),
        ("WAITING-PAYMENT", "paid", "payment", "100.00"),
        ("WAITING-REFUND", "pending", "reversal", "-45.00"),
    ]
    sent = Counter(request.headers["webhook-id"] for request in receiver.received)
    sent.update(letter.message_id.strip("<>").partition("@")[0] for letter in mailbox.messages)
    assert {*waiting, bounced} <= set(sent)
    assert sent == Counter(column("select id::text from deliveries where id::text <> all(%s)", finished))
    for request in receiver.received:
        Webhook(old["webhook_secret"]).verify(request.body, request.headers)
        if request.headers["webhook-id"] in waiting:
            assert request.body.decode() == bodies[request.headers["webhook-id"]]
    assert sorted(letter.to.removesuffix("@example.com") for letter in mailbox.messages) == [
        "failed-once",
        "never-tried",
        "receipt-bounced",
        "two-payments",
        "waiting-file",
        "waiting-notice",
        "waiting-payment",
    ]
    assert broken_invariants() == []


@pytest.mark.parametrize("way", ["poll", "notice", "file"])
def test_hearing_every_report_again_changes_nothing(way, upgraded, old, bank):
    finish_intake()
    before = outcomes()

    if way == "poll":
        for item in old["items"]:  # One at a time, as the bank lists only its latest word on a payment.
            bank.forget()
            bank.put(item)
            fetch("main")
    elif way == "notice":
        for number, item in enumerate(old["items"]):  # Under a new id, or the inbox would not read it.
            store_notice("main", Notice(f"again_{number}", bank.notice(item)[0].encode()))
    else:
        for file in old["files"]:
            # A known file's payments are passed over, so each also comes with another header, to have them heard.
            for text, known in ((file["text"], True), (file["text"].replace("LTDA", "S.A."), False)):
                data = BytesIO(text.encode("latin-1"))
                imported = import_return_file(data, file["source"], name=file["name"], by="test")
                assert imported["already_imported"] is known
    finish_intake()

    assert outcomes() == before
    assert broken_invariants() == []


def test_the_apis_old_money_requests_are_still_refused(api, old):
    before = outcomes()
    for request in old["money_requests"]:
        assert api.post(request["path"], json=request["body"]).status_code == 409, request
    assert outcomes() == before


def test_an_old_return_file_can_be_undone(upgraded, old):
    [(file_id, charge_id)] = sql(
        """
        select file_id, a.charge_id from return_file_lines join payments p on file_key = key
        join allocations a on a.payment_id = p.id join charges c on c.id = a.charge_id and c.status = 'paid'
        where coalesce(api_key, manual_key) is null and a.coberto = c.valor and credito = 0 order by 1 limit 1
        """
    )
    assert scalar("select count(distinct file_id) from return_file_lines") == len(old["files"])

    assert undo_file("ana", file_id, "Era de outra conta.").payments == 1

    assert scalar("select status from charges where id = %s", charge_id) == "pending"
    assert broken_invariants() == []


def test_importing_an_old_file_again_adds_its_fees_and_nothing_else(upgraded, old):
    titles = [Title(7001, code="02", tarifa="1.80"), Title(7002, paid="97.50", tarifa="2.50")]
    digest = read_return_file(BytesIO(data := cnab_400(titles))).digest
    sql(
        "update return_files set digest = %s where id = (select min(id) from return_files where source = 'main')",
        digest,
    )
    payments = rows("payments")

    first, second = (import_return_file(BytesIO(data), "main", name="a.ret", by="test") for _ in range(2))

    assert [(each["already_imported"], each["adds_fees"]) for each in (first, second)] == [(True, True), (True, False)]
    assert (column("select tarifa::text from bank_events"), rows("payments")) == (["1.80"], payments)

"""One delivery's way up the ladder, with real receivers. Waits are skipped by moving the row's times."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from standardwebhooks import Webhook

from app.broker.retries import GiveUp, RetryLater
from app.core.errors import InvalidInput, NotFound
from app.core.settings import settings
from app.db.connection import connection
from app.db.failed_jobs import open_failure
from app.outbox import claims, endpoints
from app.outbox.deliver import deliver
from app.outbox.listeners import email, webhook
from app.outbox.relay import relay_deliveries, retry_delivery
from app.outbox.replay import replay
from app.senders.reply import Reply
from tests.support import scalar, sql
from tests.support.ledger import charge, day, hear, load, paid


@pytest.fixture
def secret(database, receiver):
    return endpoints.add(receiver.url, by="test")[1]


def pay(*numbers, **options):
    for n in numbers:
        load(n)
    hear(*map(paid, numbers), **options)
    return [str(delivery_id) for (delivery_id,) in sql("select id from deliveries order by id")]


def send(delivery_id, listener=webhook):
    """What Dramatiq would be told: RetryLater, GiveUp or nothing."""
    try:
        deliver(listener.LISTENER, delivery_id)
    except (RetryLater, GiveUp) as signal:
        return type(signal)
    return None


def let_pass(**time):
    sql(
        "update deliveries set next_attempt_at = next_attempt_at - %s, give_up_at = give_up_at - %s,"
        " enqueued_at = enqueued_at - %s, leased_until = leased_until - %s, created_at = created_at - %s,"
        " in_doubt_since = in_doubt_since - %s;"
        "update webhook_endpoints set next_probe_at = next_probe_at - %s, stopped_at = stopped_at - %s,"
        " previous_secret_until = previous_secret_until - %s",
        *[timedelta(**time)] * 9,
    )


def statuses():
    return [status for (status,) in sql("select status from deliveries order by id")]


def verifies(secret, request):
    with contextlib.suppress(Exception):
        return bool(Webhook(secret).verify(request.body, request.headers))
    return False


def test_a_webhook_is_signed_sent_once_and_recorded(secret, receiver):
    [delivery] = pay(1)
    send(delivery)
    send(delivery)

    [request] = receiver.requests
    assert (verifies(secret, request), request.headers["webhook-id"]) == (True, delivery)
    assert sql("select number, status_code, reply, error from delivery_attempts") == [(1, 200, '{"ok":true}', None)]
    assert secret not in scalar("select secret from webhook_endpoints")


def test_listeners_act_only_where_they_have_an_address(database, mailbox):
    load(1)
    sql("update customers set email = null")
    hear(paid(1))
    assert (charge()[0], statuses()) == ("paid", [])


def test_a_customers_endpoint_hears_only_that_customers_boleto_events(database, receiver):
    load(1)
    load(2)
    endpoints.add(receiver.url, "C-1", by="test")
    hear(paid(1, "60.00"), paid(2))
    assert sql("select type, customer_id from events join deliveries on event_id = events.id") == [
        ("boleto.parcial", 1)
    ]


def test_a_private_address_and_an_unknown_customer_are_refused(database, receiver, configure):
    with pytest.raises(NotFound):
        endpoints.add(receiver.url, "nobody", by="test")
    configure(WEBHOOK_ALLOWED_NETWORKS=None)
    with pytest.raises(InvalidInput):
        endpoints.add(receiver.url, by="test")


def test_an_address_that_has_become_forbidden_fails_at_once(secret, receiver, configure):
    [delivery] = pay(1)
    configure(WEBHOOK_ALLOWED_NETWORKS=None)
    assert (send(delivery), statuses(), receiver.requests) == (GiveUp, ["failed"], [])


def test_a_receiver_that_is_down_for_48_hours_is_served_afterwards_under_the_same_id(secret, receiver, mailbox):
    receiver.fail(503)
    hook, receipt = pay(1)
    send(receipt, email)
    signals, waits = [], []
    for _ in range(48):
        signals.append(send(hook))
        send(hook)  # Not yet due, so this is no attempt.
        waits.append(scalar("select extract(epoch from next_attempt_at - now()) from deliveries where id = %s", hook))
        let_pass(hours=1)
    assert signals == [RetryLater, RetryLater] + [GiveUp] * 46
    assert all(base - 5 < wait <= base * 1.2 for base, wait in zip([30, 60, 120, 240], waits, strict=False))
    assert all(2870 < wait <= 3600 for wait in waits[7:])

    open_failure("webhooks", "send_webhook", [hook], "503", 48)
    receiver.recover()
    send(hook)
    assert (statuses(), len(receiver.requests), len(mailbox.messages)) == (["delivered"] * 2, 49, 1)
    assert len({(request.headers["webhook-id"], request.body) for request in receiver.requests}) == 1
    assert scalar("select resolution from failed_jobs") == "succeeded"


@pytest.mark.parametrize(("horizon", "attempts"), [("0", 3), ("72", 4)])
def test_past_the_horizon_a_delivery_fails_until_an_operator_retries_it(secret, receiver, configure, horizon, attempts):
    configure(RETRY_HORIZON_HOURS=horizon)
    receiver.fail()
    [delivery] = pay(1)
    for _ in range(6):
        send(delivery)
        let_pass(hours=25)
    assert (statuses(), len(receiver.requests)) == (["failed"], attempts)

    receiver.recover()
    retry_delivery(delivery)
    send(delivery)
    assert statuses() == ["delivered"]


def test_a_long_retry_after_is_honoured_and_waited_out_in_postgres(secret, receiver):
    receiver.fail(429)
    receiver.reply_headers["Retry-After"] = "7200"
    [delivery] = pay(1)
    assert send(delivery) is None
    assert sql("select next_attempt_at > now() + '119 minutes', enqueued_at from deliveries") == [(True, None)]


def test_a_claim_that_outlived_its_lease_cannot_overwrite_a_newer_result(secret):
    [delivery] = pay(1)
    stale = claims.claim_delivery(delivery, 60)
    assert claims.claim_delivery(delivery, 60) is None
    let_pass(seconds=61)
    send(delivery)

    late = Reply(None, "", "Timed out.", permanent=True)
    with connection():
        assert not claims.mark_not_delivered(stale, late, None, wait=1, in_broker=False, may_expire=True)
    assert statuses() == ["delivered"]


def test_after_five_failures_in_a_row_an_endpoint_gets_one_probe_a_step(secret, receiver, broker):
    receiver.fail()
    deliveries = pay(*range(1, 11))
    for seconds, requests in [(0, 5), (20, 5), (20, 6), (40, 6), (40, 7)]:
        let_pass(seconds=seconds)
        for delivery in deliveries:
            send(delivery)
        assert len(receiver.requests) == requests

    receiver.recover()
    let_pass(hours=1)
    broker.take("webhooks")
    assert relay_deliveries() == 1
    send(deliveries[-1])
    broker.take("webhooks")
    let_pass(seconds=61)
    assert relay_deliveries() == 9


def test_rows_that_wait_behind_a_failing_endpoint_fail_visibly_at_the_horizon(secret, receiver, broker):
    receiver.fail()
    deliveries = pay(*range(1, 8))
    for delivery in deliveries:
        send(delivery)
    open_failure("webhooks", "send_webhook", deliveries[:1], "HTTP 500.", 1)
    let_pass(hours=73)
    relay_deliveries()
    assert statuses() == ["failed"] * 7
    assert sql("select attempts from failed_jobs order by subject") == [(1,)] * 5 + [(0,)] * 2


def test_probes_first_make_the_outage_a_failed_job_and_then_try_the_other_rows(secret, receiver, broker):
    receiver.fail()
    deliveries = pay(*range(1, 11))
    for delivery in deliveries:
        send(delivery)
    broker.take("webhooks")
    probes = []
    for n in range(11, 14):
        let_pass(hours=1)
        pay(n)  # A new payment does not take the probe's turn.
        relay_deliveries()
        [message] = broker.take("webhooks")
        [delivery] = message["args"]
        probes.append((deliveries.index(delivery), send(delivery)))
    assert probes == [(0, RetryLater), (0, GiveUp), (5, RetryLater)]


def test_with_no_horizon_every_delivery_gets_its_three_attempts_at_once(secret, receiver, configure):
    configure(RETRY_HORIZON_HOURS="0")
    receiver.fail()
    deliveries = pay(*range(1, 11))
    for signal in (RetryLater, RetryLater, GiveUp):
        assert [send(delivery) for delivery in deliveries] == [signal] * 10
        let_pass(seconds=75)
    assert statuses() == ["failed"] * 10


def test_a_delivery_that_fails_for_good_is_listed_though_its_worker_dies_before_the_dead_letter(secret, receiver):
    receiver.fail(410)
    [delivery] = pay(1)
    send(delivery)
    assert sql("select subject, error, attempts from failed_jobs") == [(delivery, "HTTP 410.", 1)]


def test_410_disables_the_endpoint_and_resuming_sends_what_waited(secret, receiver, broker):
    receiver.fail(410)
    gone, waiting = pay(1, 2)
    assert (send(gone), send(waiting), len(receiver.requests)) == (GiveUp, None, 1)
    assert [(row["status"], row["waiting"]) for row in endpoints.listing()] == [("disabled", 1)]

    receiver.recover()
    endpoints.resume(1, by="test")
    assert relay_deliveries() == 1
    send(waiting)
    assert statuses() == ["failed", "delivered"]


def test_a_pause_stops_the_clock(secret, receiver, broker):
    endpoints.pause(1, by="test")
    [delivery] = pay(1)
    let_pass(days=10)
    assert (send(delivery), relay_deliveries(), broker.depth("webhooks"), receiver.requests) == (None, 0, 0, [])

    endpoints.resume(1, by="test")
    assert scalar("select give_up_at - now() between '71 hours' and '72 hours' from deliveries")


def test_removing_an_endpoint_cancels_what_it_was_not_sent(secret):
    pay(1)
    endpoints.remove(1, by="test")
    pay(2)
    assert (statuses(), endpoints.listing()) == (["cancelled"], [])


def test_both_secrets_sign_for_a_day_after_rotation(secret, receiver):
    first, second = pay(1, 2)
    new = endpoints.rotate(1, by="test")
    send(first)
    let_pass(hours=24, seconds=1)
    send(second)
    assert [(verifies(secret, r), verifies(new, r)) for r in receiver.requests] == [(True, True), (False, True)]


def test_a_changed_secret_key_is_named_and_loses_nothing(secret, receiver, configure):
    old = settings().secret_key.get_secret_value()
    [delivery] = pay(1)
    configure(SECRET_KEY="another key, also of more than 32 characters")
    assert (send(delivery), endpoints.unreadable()) == (RetryLater, [1])
    assert "PREVIOUS_SECRET_KEY" in scalar("select last_error from deliveries")

    configure(PREVIOUS_SECRET_KEY=old)
    endpoints.rekey(by="test")
    configure(PREVIOUS_SECRET_KEY=None)
    let_pass(minutes=1)
    send(delivery)
    assert verifies(secret, *receiver.requests)


def test_a_retried_receipt_is_the_same_mail_to_the_same_payer(database, mailbox, configure):
    mailbox.fail(451, times=1)
    [receipt] = pay(1)
    assert send(receipt, email) is RetryLater

    configure(EMAIL_FROM="novo@example.com")
    let_pass(minutes=1)
    send(receipt, email)
    assert len({(m.to, m.message_id, m.message["From"], m.html) for m in mailbox.attempts}) == 1
    assert (len(mailbox.messages), scalar("select content from deliveries")) == (1, None)


@pytest.mark.parametrize(
    ("mishap", "hours", "status"),
    [("crash", 23, "delivered"), ("crash", 25, "failed"), ("hang", 25, "failed"), ("stop", 25, "delivered")],
)
def test_a_receipt_that_resend_may_have_taken_is_repeated_only_while_its_key_lives(
    database, receiver, configure, mishap, hours, status
):
    configure(EMAIL_URL="resend://re_key", EMAIL_FROM="cobranca@example.com", RESEND_URL=receiver.url)
    configure(EMAIL_TIMEOUT_SECONDS="1", RESEND_REQUESTS_PER_SECOND="100")
    [receipt] = pay(1)
    if mishap == "crash":
        claims.claim_delivery(receipt, 60)
    else:
        getattr(receiver, mishap)()
        send(receipt, email)
        receiver.recover()
    configure(EMAIL_TIMEOUT_SECONDS=None)
    let_pass(hours=hours)
    send(receipt, email)
    assert statuses() == [status]

    retry_delivery(receipt)
    send(receipt, email)
    assert [request.headers["idempotency-key"] for request in receiver.received] == [receipt]


def test_a_receipt_withdrawn_by_a_refund_is_never_sent(database, mailbox):
    [receipt] = pay(1)
    hear(paid(valor_estornado="100.00"))
    send(receipt, email)
    assert mailbox.attempts == []


def test_the_relay_does_not_multiply_a_backlog_but_refills_a_wiped_queue(secret, broker):
    pay(1, 2, 3)
    for _ in range(5):
        let_pass(minutes=5)
        relay_deliveries()
    assert len(broker.take("webhooks")) == 3
    assert (relay_deliveries(), relay_deliveries(), broker.depth("webhooks")) == (3, 0, 3)


def test_replay_sends_history_for_the_first_time_and_the_rest_under_their_old_ids(secret, receiver, mailbox, broker):
    pay(1, start_day=day(1))
    hook, _ = pay(2)
    send(hook)
    assert (replay(day(1), by="test"), replay(day(), by="test", dry_run=True), len(statuses())) == (0, 2, 2)

    assert replay(day(), 1, by="test") == 2
    for (delivery,) in sql("select id::text from deliveries where listener = 'webhook'"):
        send(delivery)
    assert (len(receiver.requests), len(receiver.events())) == (3, 2)
    assert scalar("select count(*) from deliveries where listener = 'email'") == 1


def test_endpoints_are_managed_by_command(database, receiver, liquida):
    added = liquida("endpoints", "add", receiver.url, "--json").json()
    assert "200" in liquida("endpoints", "test", added["id"]).stdout
    assert verifies(added["secret"], *receiver.requests)

    receiver.fail(500)
    assert liquida("endpoints", "test", added["id"]).returncode == 1
    assert "no endpoint 9" in liquida("endpoints", "pause", 9).stderr


def test_many_messages_for_the_same_deliveries_at_once_send_each_once(secret, receiver):
    deliveries = pay(*range(1, 11))
    with ThreadPoolExecutor(20) as pool:
        malformed = pool.submit(send, "not an id")
        list(pool.map(send, sorted(deliveries * 4)))
    assert isinstance(malformed.exception(), ValueError)
    assert (len(receiver.requests), statuses()) == (10, ["delivered"] * 10)

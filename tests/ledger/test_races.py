"""Settlement under concurrency and under faults, on real PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import peewee
import pytest

from app.db.connection import db, transaction
from app.db.statement import Statement
from app.ledger.recording import record
from app.ledger.settlement import locking
from app.ledger.settlement import settle as settlement
from app.ledger.settlement.posting import post
from app.ledger.settlement.settle import settle
from app.sandbox.waiting import wait_for
from tests.support import scalar, sql
from tests.support.ledger import (
    assign,
    broken_invariants,
    charge,
    entries,
    events,
    hear,
    line,
    load,
    paid,
    refund,
    report,
    reviews,
    settle_all,
)


@pytest.fixture(autouse=True)
def room_for_twenty(database, email_on, configure):
    configure(DATABASE_POOL_SIZE="22")


def together(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def overlapping(first, second):
    """Run `second` while `first` is done but uncommitted, and commit once `second` has finished or is blocked."""
    with ThreadPoolExecutor(1) as pool:
        with transaction():
            first()
            db.execute_sql("select 1")  # Sends what was deferred.
            other = pool.submit(second)
            wait_for(lambda: other.done() or scalar(BLOCKED))
        return other.result()


BLOCKED = "select count(*) from pg_locks where not granted"


def test_twenty_threads_racing_for_one_boleto_settle_it_once():
    load()
    report(paid())
    assert sum(together(*[partial(settle, 1)] * 20)) == 1
    assert (entries(), events()) == ([("payment", "100.00")], ["boleto.processado"])


def test_a_boleto_that_is_being_settled_is_skipped_without_waiting():
    load()
    report(paid())
    assert overlapping(partial(settle, 1), partial(settle, 1)) is False


def test_without_its_locks_the_schema_still_refuses_a_second_posting(monkeypatch):
    monkeypatch.setattr(settlement, "_LOCK_WAITING", Statement("no_boleto_lock", "select :id::bigint"))
    monkeypatch.setattr(locking, "_LOCK_OF_BOLETO", Statement("no_charge_lock", "select 1"))
    load()
    report(paid())
    with pytest.raises(peewee.IntegrityError, match="transactions_post_once"):
        overlapping(partial(settle, 1), partial(settle, 1))


def two_boletos_of_one_charge_paid_at_once():
    load(1, "250.00")
    load(2, "250.00", reference="INV-1", customer="C-1")
    report(paid(1, "250.00"), paid(2, "250.00"))
    overlapping(partial(settle, 1), partial(settle, 2))


def test_two_boletos_of_one_charge_paid_at_once_announce_it_once():
    two_boletos_of_one_charge_paid_at_once()
    assert (events().count("boleto.processado"), reviews()) == (1, [("second_payment", "250.00")])
    assert broken_invariants() == []


def test_without_the_charges_lock_both_boletos_would_announce_it(monkeypatch):
    monkeypatch.setattr(locking, "_LOCK_OF_BOLETO", Statement("no_charge_lock", "select 1"))
    with pytest.raises(peewee.IntegrityError, match="events_paid_once"):
        two_boletos_of_one_charge_paid_at_once()


@pytest.mark.parametrize("intake_first", [True, False])
def test_a_refund_heard_during_settlement_is_not_lost(intake_first):
    load()
    report(paid())
    steps = [partial(report, paid(valor_estornado="30.00")), partial(settle, 1)]
    overlapping(*(steps if intake_first else reversed(steps)))

    assert scalar("select status from boletos") == "aguardando_processamento"
    settle_all()
    assert (charge(), broken_invariants()) == (("pending", "30.00"), [])


def test_a_refund_recorded_while_its_charge_is_being_settled_does_not_deadlock():
    for n in (1, 2):
        load(n, reference="INV-1", customer="C-1")
    hear(paid(1))
    report(paid(2))
    refund_it = partial(refund, scalar("select payment_id from transactions"), "100.00")

    with ThreadPoolExecutor(1) as pool:
        with transaction():
            [account] = locking.lock_charges_of(2)
            refunding = pool.submit(refund_it)
            wait_for(lambda: scalar(BLOCKED))
            post(account)
        refunding.result()
    settle_all()
    assert (charge()[0], reviews(), broken_invariants()) == ("paid", [], [])


def two_channels_at_once():
    load()
    overlapping(partial(report, paid()), partial(report, line(), channel="file"))
    settle_all()
    return entries()


def test_two_channels_reporting_at_once_make_one_payment():
    assert two_channels_at_once() == [("payment", "100.00")]


def test_without_the_matching_lock_they_would_make_two(monkeypatch):
    monkeypatch.setattr(record, "lock_matching", lambda: None)
    assert len(two_channels_at_once()) == 2


@pytest.mark.parametrize("charge_first", [True, False])
def test_a_charge_and_its_payment_arriving_at_once_find_each_other(charge_first):
    steps = [load, partial(report, paid())]
    overlapping(*(steps if charge_first else reversed(steps)))
    settle_all()
    assert (charge()[0], reviews()) == ("paid", [])


@pytest.mark.parametrize("table", ["transactions", "allocations", "charges", "events", "deliveries", "boletos"])
@pytest.mark.parametrize("when", ["immediate", "deferred"])
def test_a_fault_at_any_step_rolls_everything_back(table, when):
    load()
    report(paid())
    sql(
        "create function fault() returns trigger language plpgsql as $$ begin raise 'injected'; end $$;"
        f"create constraint trigger fault after insert or update on {table}"
        f" deferrable initially {when} for each row execute function fault()"
    )
    with pytest.raises(peewee.PeeweeException, match="injected"):
        settle(1)
    assert (charge(), entries(), events()) == (("pending", "100.00"), [], [])
    assert scalar("select status from boletos") == "aguardando_processamento"

    sql("drop function fault cascade")
    assert settle(1)
    assert (charge()[0], scalar("select count(*) from deliveries")) == ("paid", 1)


def test_a_correction_does_not_deadlock_with_a_worker_on_two_split_payments():
    for n in (1, 2, 3):
        load(n)
    hear(paid(1, "150.00"), paid(2, "150.00"))
    assign(1, "INV-3", "50.00")
    assign(2, "INV-3", "50.00")
    report(paid(1, "150.00", valor_estornado="120.00"), paid(2, "150.00", valor_estornado="120.00"))

    with ThreadPoolExecutor(1) as pool:
        with transaction():
            sql("select from boletos where id = 2 for no key update")
            moving = pool.submit(assign, 2, "INV-1", origin="INV-2")
            wait_for(lambda: scalar(BLOCKED))
            assert settle(2)
        moving.result()
    assert broken_invariants() == []

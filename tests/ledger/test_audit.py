"""The schema refuses what it can, and the audit finds the rest."""

import peewee
import pytest

from app.ledger.audit import CHECKS
from tests.support import sql
from tests.support.ledger import broken_invariants, hear, load, paid

ENTRY = "insert into transactions (charge_id, boleto_id, payment_id, tipo, valor, data_transacao) values "


@pytest.fixture(autouse=True)
def ledger(database, email_on):
    """Charge 1 is paid, charge 2 overpaid and partly refunded, and payment 3 held."""
    load(1)
    load(2)
    hear(paid(1), paid(2, "150.00", valor_estornado="10.00"), paid(3))
    assert broken_invariants() == []


@pytest.mark.parametrize(
    "statement",
    [
        ENTRY + "(1, 1, 1, 'payment', 100, now())",
        ENTRY + "(2, 2, 2, 'reversal', -10, now())",
        ENTRY + "(2, 1, 1, 'transfer', 100, now())",
        ENTRY + "(1, 1, 1, 'correction', -100, now())",
        "update allocations set valor = 90 where payment_id = 1",
        "update allocations set valor_estornado = 0",
        "insert into allocations (payment_id, charge_id, valor) values (1, 2, 1)",
        "insert into allocations (payment_id, charge_id, valor) values (3, 2, 101)",
        "delete from allocations",
        "update payments set hold = null",
        "update payments set hold = 'voided' where id = 1",
        "update transactions set valor = 1",
        "delete from transactions",
        "truncate transactions",
        "delete from audit_log",
        "update payments set api_key = 'pay_1' where id = 2",
        "update boletos set external_id = 'bol_1' where id = 2",
    ],
)
def test_the_schema_refuses_to_post_twice_or_to_forget(statement):
    with pytest.raises(peewee.IntegrityError):
        sql(statement)


UNCHECKED = "set session_replication_role = replica;"  # Turns triggers off.
CORRUPTIONS = [
    ("parts add up", "update payments set valor_pago = 101 where id = 1"),
    ("parts add up", "delete from allocations where payment_id = 1"),
    ("posts once", "drop index transactions_post_once;" + ENTRY + "(1, 1, 1, 'payment', 100, now())"),
    ("posts once", ENTRY + "(1, 1, 3, 'payment', 100, now())"),
    ("posts once", "update allocations set charge_id = 2 where payment_id = 1"),
    ("by transfer", ENTRY + "(1, 1, 1, 'transfer', -1, now())"),
    ("refunds add up", "update refunds set valor = 20"),
    ("refunds add up", "update refunds set charge_id = 1"),
    ("paid exactly when", "update charges set status = 'pending' where id = 1"),
    ("paid exactly when", "update charges set valor = 200, valor_coberto = 200 where id = 1"),
    ("did not need", "update allocations set credito = 0 where payment_id = 2"),
    ("did not need", "update allocations set coberto = 0 where payment_id = 1"),
    ("not yet posted", "update allocations set unsettled = true"),
    ("not yet posted", "update refunds set posted = false"),
    (
        "An agreement",
        "update charges set status = 'cancelled', replaced_by = nullif(2, id), valor_substituido = nullif(id, 2)",
    ),
    ("boleto's status", "update boletos set status = 'pendente' where id = 1"),
    ("its evidence", "delete from reports where payment_id = 1"),
    ("put to a person", "delete from reviews"),
    ("was announced", "delete from deliveries; delete from events where charge_id = 1"),
    ("its deliveries", "delete from deliveries"),
    ("mails nobody", "update events set history = true"),
]


@pytest.mark.parametrize(("invariant", "corruption"), CORRUPTIONS)
def test_the_audit_catches_each_kind_of_corruption(invariant, corruption):
    sql(UNCHECKED + corruption)
    assert any(invariant in broken for broken in broken_invariants())


def test_every_invariant_is_shown_to_break():
    assert [name for name in CHECKS if not any(part in name for part, _ in CORRUPTIONS)] == []


def test_the_command_exits_1_when_an_invariant_is_broken(liquida):
    assert liquida("audit").returncode == 0
    sql("delete from deliveries")
    result = liquida("audit", "--json")
    assert (result.returncode, result.json()["ok"]) == (1, False)

"""Each command that corrects the ledger, as an operator types it."""

import pytest

from tests.support import sql
from tests.support.ledger import charge, day, figures, hear, load, paid, review_id, type_in

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture
def run(liquida):
    """Runs a command with a note, and gives what it said. INV-1 and INV-2 are open."""
    load(1)
    load(2)

    def run(command, status=0):
        done = liquida(*command.split(), "--note", "Conferido.")
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_a_payment_is_typed_in_and_voided(run, bank):
    said = run(f"charges pay INV-1 --valor 1.000,00 --method PIX --source main --credit-day {day(1):%d/%m/%Y}")
    assert "with 900.00 of credit" in said
    assert sql("select method, source, data_credito from payments") == [("pix", "main", day(1))]

    assert "is pending, 100.00 still open" in run("payments void 1")
    assert figures("gross") == ("0.00",)


def test_a_refund_that_is_run_twice_is_made_once_and_can_be_voided(run):
    hear(paid())
    assert "Refund 1 is recorded" in run("payments refund 1 --valor 10")
    assert "já foi registrado" in run("payments refund 1 --valor 10", status=1)
    assert "is paid" in run("payments void 1 --refund 1")


def test_a_payment_is_split_and_a_part_is_taken_off_unless_the_view_is_stale(run):
    hear(paid(1, "200.00"))
    assert run("payments assign 1 INV-2 --valor 100").count("is paid") == 2
    assert "mudaram" in run("payments unassign 1 --from INV-2 --charge-version INV-2=1", status=1)

    run("payments unassign 1 --from INV-2")
    assert (charge()[0], charge("INV-2")) == ("paid", ("pending", "100.00"))


def test_a_like_payment_needs_another_and_can_be_merged_afterwards(run):
    hear(paid())
    assert "--another" in run("charges pay INV-1 --valor 100 --method cash", status=1)
    typed = type_in(method="cash", another=True)

    assert "They are one payment, 1." in run(f"payments merge {typed} 1")
    assert figures("gross") == ("100.00",)


def test_a_waiver_is_taken_back_and_a_cancelled_agreement_leaves_its_charges_owed(run):
    hear(paid(1, "60.00"))
    assert "is paid" in run("charges accept INV-1")
    assert "40.00 still open" in run("charges reopen INV-1")
    assert "is replaced" in run("charges replace INV-1 --by INV-2")

    run("charges cancel INV-2")
    assert (charge(), charge("INV-2")[0]) == (("pending", "40.00"), "cancelled")


def test_an_answer_refuses_an_option_that_it_would_ignore_and_is_taken_back(run):
    type_in(method="pix")
    hear(paid())
    asked = review_id()

    assert "não usa valor" in run(f"review resolve {asked} dismiss --valor 10", status=1)
    assert "is closed" in run(f"review resolve {asked} dismiss")
    assert "asks again" in run(f"review reopen {asked}")
    assert figures("gross") == ("200.00",)

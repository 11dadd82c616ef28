import os
import pty
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from app.core.errors import InvalidInput
from tests.support import scalar, sql
from tests.support.sheets import as_xlsx, counts, grid, row, run, sheet


def stored():
    return [sql(f"select * from {table} order by id") for table in ("customers", "charges", "boletos", "audit_log")]


def test_a_row_becomes_a_customer_a_charge_and_a_boleto():
    assert counts(run(row(1, customer_document="123.456.789-09"))) == (1, 0, 0, [])
    assert sql("select reference, name, email, document from customers") == [
        ("C-1", "João Conceição", "payer1@example.com", "12345678909")
    ]
    assert sql("select reference, valor::text, status from charges") == [("INV-1", "150.25", "pending")]
    assert sql("select source, external_id, nosso_numero, valor::text, data_vencimento::text from boletos") == [
        ("main", "bol_1", "00000001", "150.25", "2027-01-04")
    ]
    assert sql("select actor, action, subject from audit_log") == [("test", "sheet.import", "source:main")]


def test_good_rows_load_among_bad_ones_and_every_bad_row_is_reported_in_order():
    rows = [row(1), row(2, nosso_numero="1"), row(3, valor="1.234"), row(4), row(5, external_id="bol_1")]
    assert counts(run(*rows)) == (2, 0, 0, [3, 4, 6])
    assert sql("select reference from charges order by id") == [("INV-1",), ("INV-4",)]


def test_the_first_row_of_a_reference_sets_its_valor_across_pages():
    run(row(1), row(2), row(3), row(4, reference="INV-1", customer_reference="C-1", valor="160,00"))
    assert sql(
        "select c.valor::text, b.valor::text from charges c join boletos b on b.charge_id = c.id"
        " where c.reference = 'INV-1' order by b.id"
    ) == [("150.25", "150.25"), ("150.25", "160.00")]


def test_a_reissue_does_not_set_the_valor_when_the_first_row_is_bad():
    reissue = row(2, reference="INV-1", customer_reference="C-1", valor="160,00")
    assert counts(run(row(1, valor="150.250"), reissue)) == (0, 0, 0, [2, 3])
    assert counts(run(row(1, customer_email="none"), reissue)) == (0, 0, 0, [2, 3])


def test_a_customer_keeps_the_first_of_each_detail_and_a_second_run_changes_nothing():
    rows = [
        row(1, customer_email=""),
        row(2, customer_reference="C-1"),
        row(3, customer_reference="C-1", customer_name="J. Conceição", customer_document="12345678909"),
    ]
    assert [warning["row"] for warning in run(*rows)["warnings"]] == [4]
    assert sql("select name, email, document from customers") == [
        ("João Conceição", "payer2@example.com", "12345678909")
    ]
    before = stored()
    assert counts(run(*rows)) == (0, 0, 3, [])
    assert stored() == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"reference": "INV-1"}, "já é de outro cliente, na linha 2"),
        ({"customer_reference": "C-1", "customer_document": "98765432100"}, "outro CPF"),
        ({"external_id": "bol_1"}, 'já é de um boleto da cobrança "INV-1"'),
        ({"reference": "INV-1", "customer_reference": "C-1", "nosso_numero": "1"}, "já está na linha 2"),
    ],
)
def test_a_row_that_contradicts_an_earlier_one_is_refused(changes, cause):
    [error] = run(row(1, customer_document="12345678909"), row(2), row(3, **changes))["errors"]
    assert error["row"] == 4
    assert cause in error["message"]


def test_a_row_that_comes_twice_counts_once_unless_no_key_shows_that_it_is_one_boleto():
    bare = row(2, external_id="", nosso_numero="")
    assert counts(run(row(1), row(1), bare, bare)) == (2, 0, 1, [5])


def test_an_empty_cell_leaves_the_stored_address_and_document():
    run(row(1, customer_document="12345678909"))
    assert counts(run(row(1, customer_email="", customer_name="Ana"))) == (0, 1, 0, [])
    assert sql("select name, email, document from customers") == [("Ana", "payer1@example.com", "12345678909")]


def tangled(pick):
    """Rows that share references, customers and ids in every way."""
    charge = pick(range(8))
    return row(
        charge,
        customer_reference=f"C-{charge % 3}",
        customer_name=pick(["Ana", "Bia"]),
        customer_email=pick(["", "ana@example.com", "bia@example.com"]),
        valor=pick(["10,00", "10,00", "20,00"]),
        data_vencimento=pick(["04/01/2027", "04/02/2027"]),
        external_id=pick(["", f"bol_{charge}", f"bol_{pick(range(12))}"]),
        nosso_numero=pick(["", f"{charge + 1}", f"0{pick(range(1, 12))}"]),
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_dry_run_foretells_the_real_one_and_a_second_changes_nothing(seed):
    pick = random.Random(seed).choice
    for _ in range(3):
        rows = [tangled(pick) for _ in range(10)]
        before = stored()
        choice = {"same_reference": pick([None, "instalments", "reissues"])}
        foretold = run(*rows, dry_run=True, **choice)
        assert stored() == before
        real = run(*rows, **choice)
        assert (counts(real), real["totals"]) == (counts(foretold), foretold["totals"])
        assert run(*rows, **choice)["unchanged"] >= len(rows) - foretold["refused"]


def test_a_dry_run_knows_that_an_earlier_page_gives_up_a_number():
    run(row(1))
    rows = [row(1, nosso_numero="9"), row(2), row(3, nosso_numero="1")]
    assert counts(run(*rows, dry_run=True)) == counts(run(*rows)) == (2, 1, 0, [])


def test_boletos_with_no_ids_stay_apart_however_far_apart_their_rows_are():
    bare = {"external_id": "", "nosso_numero": ""}
    rows = [row(1, **bare), row(2), row(3), row(1, data_vencimento="04/02/2027", **bare)]
    assert counts(run(*rows, same_reference="reissues")) == (4, 0, 0, [])
    assert counts(run(*rows)) == (0, 0, 4, [])


def test_progress_is_told_after_each_page():
    told = []
    run(row(1), row(2), row(3), progress=lambda *figures: told.append(figures))
    assert told == [("reading", 1), ("importing", 2 / 3), ("importing", 1)]


def test_the_source_must_be_configured_and_named_when_there_are_several(configure):
    configure(SOURCES__ITAU__KIND="cnab")
    for source in (None, "bradesco"):
        with pytest.raises(InvalidInput, match="itau, main"):
            run(row(1), source=source)
    run(row(1), source="itau")
    assert scalar("select source from boletos") == "itau"


def test_the_command_reports_bad_rows_and_fails_until_they_are_fixed(liquida, tmp_path):
    file = tmp_path / "cobranças.xlsx"
    file.write_bytes(as_xlsx(grid(row(1), row(2, valor="1.234"))))
    first = liquida("import", file)
    assert (first.returncode, first.stderr) == (1, "")
    assert 'Erro, linha 3: Coluna B (valor): "1.234" é ambíguo' in first.stdout
    assert "1 created, 0 updated, 0 unchanged, 1 refused." in first.stdout

    file.write_bytes(as_xlsx(grid(row(1), row(2))))
    second = liquida("import", file, "--json")
    assert second.returncode == 0
    assert counts(second.json()) == (1, 0, 1, [])


def test_a_terminal_shows_a_progress_bar(tmp_path):
    (tmp_path / "charges.csv").write_bytes(sheet(row(1)))
    screen, terminal = pty.openpty()
    command, environment = [sys.executable, "-m", "app", "import", "charges.csv"], os.environ | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=terminal), suppress(OSError):
        os.close(terminal)
        while chunk := os.read(screen, 4096):  # Linux ends it with an error.
            shown += chunk
    os.close(screen)
    assert b"Importing" in shown
    assert b"100%" in shown

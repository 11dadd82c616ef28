"""A sheet never pays or overwrites the wrong person."""

import pytest

from app.intake.sheets import SheetMapping
from tests.support import scalar, sql
from tests.support.ledger import cancel, charge, hear, line
from tests.support.sheets import as_xlsx, counts, errors_of, grid, load, numbers, owed, row, run, warnings_of

ANA, BRUNO = "123.456.789-09", "987.654.321-00"


def unkeyed(n, **changes):
    return row(n, external_id="", **changes)


def test_a_known_code_with_another_document_is_refused():
    run(row(1, customer_reference="77", customer_name="Ana", customer_document=ANA))

    imported = run(row(2, customer_reference="77", customer_name="Bruno", customer_document=BRUNO))

    assert 'já é de "Ana", com outro CPF' in errors_of(imported)[2]
    assert sql("select name, email from customers") == [("Ana", "payer1@example.com")]


@pytest.mark.parametrize("source", ["main", "other"])
def test_a_known_reference_with_another_customer_is_refused(configure, source):
    configure(SOURCES__OTHER__KIND="cnab")
    run(row(1, reference="NF-9", customer_name="Davi"), source="main")

    imported = run(row(2, reference="NF-9", customer_name="Elisa"), source=source)

    assert 'já é de outro cliente: "Davi"' in errors_of(imported)[2]
    assert sql("select name from charges join customers u on u.id = customer_id") == [("Davi",)]
    assert scalar("select count(*) from customers") == 1


@pytest.mark.parametrize(("stored", "again"), [("000123", 123), ("123", "000123")])
@pytest.mark.parametrize("more", [{}, {"parcela": "2"}])
def test_a_reference_that_lost_its_zeros_is_a_question(stored, again, more):
    run(unkeyed(1, reference=stored, nosso_numero="", **more))

    imported = load(as_xlsx(grid(unkeyed(1, reference=again, nosso_numero="", **more))))

    assert f'só difere de "{stored}" nos zeros' in errors_of(imported)[2]
    assert len(owed()) == 1


def test_a_customers_code_that_lost_its_zeros_is_a_question_unless_the_document_is_anothers():
    run(row(1, customer_reference="0077", customer_document=ANA))

    assert 'só difere de "0077"' in errors_of(run(row(2, customer_reference="77")))[2]
    assert counts(run(row(2, customer_reference="77", customer_document=BRUNO))) == (1, 0, 0, [])


def test_a_sheet_that_has_both_spellings_has_lost_no_zeros():
    rows = [row(1, reference="007", customer_reference="01"), row(2), row(3, reference="7", customer_reference="01")]
    assert counts(run(*rows, row(4, customer_reference="1"))) == (4, 0, 0, [])


def test_with_no_code_the_document_serves_and_finds_the_customer_that_has_it():
    run(row(1, customer_document=ANA))

    rows = [row(n, customer_reference="", customer_document=document) for n, document in enumerate([ANA, BRUNO, ""], 1)]
    imported = run(*rows)

    assert counts(imported) == (1, 0, 1, [4])
    assert sql("select reference from customers order by id") == [("C-1",), ("98765432100",)]


@pytest.mark.parametrize("order", [[3, 1, 2, 4], [4, 1, 2, 3], [3, 4, 1, 2], [4, 3, 1, 2]])
def test_a_wrong_number_is_corrected_and_its_payment_reaches_its_owner(order):
    assert counts(run(unkeyed(3, nosso_numero="454"), unkeyed(4, nosso_numero="454"))) == (1, 0, 0, [3])
    rows = [unkeyed(n, nosso_numero=f"45{n}") for n in order]

    assert counts(run(*rows, dry_run=True)) == counts(run(*rows)) == (3, 1, 0, [])
    hear(line(454, "150.25"), channel="file")

    assert (numbers()["INV-3"], charge("INV-3")[0], charge("INV-4")[0]) == (["453"], "pending", "paid")


@pytest.mark.parametrize("between", [[], [5, 6]])
def test_two_swapped_numbers_are_put_right(between):
    run(unkeyed(1, nosso_numero="2"), unkeyed(2, nosso_numero="1"))
    rows = [unkeyed(n) for n in (1, *between, 2)]

    preview = run(*rows, dry_run=True)
    run(*rows)

    assert [(change["old"], change["new"]) for change in preview["changes"]] == [("2", "00000001"), ("1", "00000002")]
    assert (numbers()["INV-1"], numbers()["INV-2"]) == (["1"], ["2"])


def test_a_row_of_another_customer_does_not_free_a_boletos_number():
    run(unkeyed(1))

    imported = run(unkeyed(2, nosso_numero="1"), unkeyed(1, customer_reference="C-9", nosso_numero="9"))

    assert (counts(imported), numbers()) == ((0, 0, 0, [2, 3]), {"INV-1": ["1"]})


def test_another_number_is_an_alternative_where_the_old_one_is_repeated_or_paid():
    run(unkeyed(1), unkeyed(2))
    hear(line(2, "150.25"), channel="file")

    run(unkeyed(1, nosso_numero="11"), unkeyed(1), unkeyed(2, nosso_numero="12"))

    assert numbers() == {"INV-1": ["1", "11"], "INV-2": ["2", "12"]}


def test_a_cancelled_reference_says_so():
    run(row(1))
    cancel()

    assert "cancelada" in warnings_of(run(row(1)))[2]
    assert "foi cancelada" in errors_of(run(row(1, external_id="bol_9", nosso_numero="9")))[2]
    assert numbers() == {"INV-1": ["1"]}


def test_every_change_is_previewed_with_old_beside_new_and_logged():
    run(row(1, descrição="Janeiro"))
    changed = row(1, valor="160,00", data_vencimento="11/01/2027", customer_email="a@example.com", descrição="Março")

    preview = run(changed, dry_run=True)
    assert run(changed)["changes"] == preview["changes"]

    assert [(each["of"], each["field"], each["old"], each["new"]) for each in preview["changes"]] == [
        ("customer", "email", "payer1@example.com", "a@example.com"),
        ("charge", "valor", "150.25", "160.00"),
        ("charge", "description", "Janeiro", "Março"),
        ("boleto", "valor", "150.25", "160.00"),
        ("boleto", "data_vencimento", "2027-01-04", "2027-01-11"),
    ]
    logged = scalar("select details -> 'changes' from audit_log where action = 'sheet.change' and subject = 'charge:1'")
    assert [change["new"] for change in logged] == [change["new"] for change in preview["changes"]]


def test_a_row_goes_to_the_source_of_its_bank_or_account(configure):
    configure(SOURCES__ITAU__KIND="cnab", SOURCES__MAIN__BANK="237", SOURCES__MAIN__ACCOUNT="1234/56789")
    banks = ["Banco Itaú S.A.", "341", "BRADESCO", "56789-0", "main", "Santander", ""]
    rows = [row(n, banco=bank) for n, bank in enumerate(banks, 1)]

    imported = run(*rows)

    assert (counts(imported), imported["asks_source"]) == ((5, 0, 0, [7, 8]), True)
    assert [source for (source,) in sql("select source from boletos order by id")] == ["itau"] * 2 + ["main"] * 3
    assert counts(run(*rows, source="main", mapping=SheetMapping(accounts={"santander": "itau"}))) == (2, 0, 5, [])


@pytest.mark.parametrize("texts", [["Itaú", "Bradesco"], ["Itaú 12345-6", "Itaú 99999-9"]])
def test_two_banks_or_accounts_are_never_both_taken_for_the_only_source(texts):
    rows = [row(n, conta=text) for n, text in enumerate(texts, 1)]

    assert counts(run(*rows)) == (0, 0, 0, [2, 3])
    assert counts(run(rows[0], row(3, conta="Mensalidades"))) == (2, 0, 0, [])


def test_a_printed_number_is_stored_as_the_banks_file_gives_it_or_draws_a_warning(configure):
    configure(SOURCES__MAIN__BANK="237")

    imported = run(row(1, nosso_numero="19/00000000002-8"), row(2, nosso_numero="19/00000000003-8"))

    assert numbers() == {"INV-1": ["2"], "INV-2": ["19/00000000003-8"]}
    assert list(warnings_of(imported)) == [3]


@pytest.mark.parametrize(("stored", "stated", "refused"), [(ANA, "", 1), ("", BRUNO, 1), ("", "", 0)])
def test_a_code_with_another_name_and_address_is_never_taken_over_in_silence(stored, stated, refused):
    run(row(1, customer_reference="77", customer_name="Ana Lima", customer_document=stored))

    imported = run(row(2, customer_reference="77", customer_name="Bruno Lima", customer_document=stated))

    assert (imported["refused"], len(imported["warnings"])) == (refused, 1 - refused)


def test_while_a_sources_bank_is_unknown_a_long_number_goes_by_its_rows_bank_or_draws_a_warning():
    imported = run(row(1, nosso_numero="109000000813", banco="Itaú"), row(2, nosso_numero="109000000821", banco=""))

    assert (numbers()["INV-1"], list(warnings_of(imported))) == (["81"], [3])

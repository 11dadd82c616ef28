"""One reference with several due dates is several debts or one, and Liquida never guesses which."""

from datetime import date

import pytest

from tests.support import scalar
from tests.support.ledger import charge, hear, line, reviews
from tests.support.sheets import counts, errors_of, numbers, owed, row, run, warnings_of

DAYS = {1: date(2027, 1, 4), 2: date(2027, 2, 3), 3: date(2027, 3, 5)}


def part(n, **changes):
    same = {"reference": "NF", "customer_reference": "C-1", "customer_email": "", "valor": "100,00", "external_id": ""}
    return row(n, **same | {"data_vencimento": str(DAYS[n])} | changes)


def numbered(n, **changes):
    return part(n, parcela=f"{n}/3", **changes)


def test_an_instalment_column_makes_a_charge_of_each_and_paying_one_leaves_the_others():
    imported = run(*map(numbered, DAYS))
    hear(line(1), channel="file")

    assert (counts(imported), imported["totals"]["open"]) == ((3, 0, 0, []), "300.00")
    assert owed() == {"NF/2": "100.00", "NF/3": "100.00"}
    assert counts(run(*map(numbered, DAYS))) == (0, 0, 3, [])


@pytest.mark.parametrize("loaded_number", [True, False])
@pytest.mark.parametrize("rows", [numbered, part])
def test_a_payment_that_names_the_shared_reference_reaches_its_own_instalment(rows, loaded_number):
    run(rows(1, **{} if loaded_number else {"nosso_numero": ""}))
    run(rows(2, **{} if loaded_number else {"nosso_numero": ""}), same_reference="instalments")

    hear(line(2, reference="NF", valor="100.00", data_vencimento=DAYS[2]), channel="file")

    assert (len(owed()), reviews()) == (1, [])
    assert scalar("select data_vencimento from boletos where status = 'recebido'") == DAYS[2]


def test_a_payment_that_names_only_the_shared_reference_is_held():
    run(numbered(1, nosso_numero=""), numbered(2, nosso_numero=""))

    assert hear(line(9, reference="NF"), channel="file") == ["held"]


def test_several_due_dates_in_a_file_are_refused_until_the_choice_is_made():
    imported = run(*map(part, DAYS))

    assert (counts(imported), imported["asks_same_reference"], owed()) == ((0, 0, 0, [2, 3, 4]), True, {})
    [cause] = imported["error_causes"]
    assert "--same-reference instalments" in cause["message"]


def test_instalments_are_named_by_due_date_and_are_not_asked_about_again():
    run(*map(part, DAYS), same_reference="instalments")

    assert list(owed()) == ["NF/2027-01-04", "NF/2027-02-03", "NF/2027-03-05"]
    assert counts(run(*map(part, DAYS))) == (0, 0, 3, [])


def test_reissues_are_one_debt_of_the_first_rows_amount():
    imported = run(part(1), part(2, valor="105,00"), same_reference="reissues")

    assert (owed(), numbers()) == ({"NF": "100.00"}, {"NF": ["1", "2"]})
    assert [imported["totals"][name] for name in ("sheet", "open", "alternatives")] == ["205.00", "100.00", "105.00"]
    assert counts(run(part(2, valor="105,00"))) == (0, 0, 1, [])
    assert owed() == {"NF": "100.00"}


@pytest.mark.parametrize("keys", [{}, {"nosso_numero": ""}])
@pytest.mark.parametrize(("choice", "debts"), [("instalments", 2), ("reissues", 1)])
def test_a_new_month_under_an_old_reference_is_a_question(keys, choice, debts):
    run(part(1, **keys))

    assert "mais de um vencimento" in errors_of(run(part(2, **keys)))[2]
    assert run(part(2, **keys), same_reference=choice)["refused"] == 0
    assert len(owed()) == debts
    assert counts(run(part(2, **keys))) == (0, 0, 1, [])


@pytest.mark.parametrize("keys", [{"nosso_numero": "1"}, {"nosso_numero": "", "external_id": "bol_1"}])
def test_the_same_boleto_with_another_due_date_is_a_plain_change(keys):
    run(part(1, **keys))

    assert counts(run(part(2, **keys))) == (0, 1, 0, [])
    assert scalar("select data_vencimento from boletos") == DAYS[2]


def test_a_paid_boletos_number_with_a_later_due_date_is_a_question_and_not_that_boleto():
    run(part(1))
    hear(line(1), channel="file")

    assert run(part(2, nosso_numero="1"))["asks_same_reference"]
    run(part(2, nosso_numero="1"), same_reference="instalments")

    assert owed() == {"NF/2027-02-03": "100.00"}


def test_a_due_date_that_the_bank_moved_off_a_weekend_is_still_the_rows():
    run(part(1, nosso_numero="", data_vencimento="02/01/2027"))
    hear(line(1, reference="NF", data_vencimento=DAYS[1]), channel="file")

    assert counts(run(part(1, nosso_numero="", data_vencimento="02/01/2027"))) == (0, 0, 1, [])


def test_a_reissue_must_name_its_instalment_where_several_are_open():
    run(part(1), part(2), same_reference="instalments")

    assert "várias parcelas" in errors_of(run(part(3), same_reference="reissues"))[2]
    run(part(3, reference="NF/2027-01-04"), same_reference="reissues")

    assert numbers() == {"NF/2027-01-04": ["1", "3"], "NF/2027-02-03": ["2"]}


@pytest.mark.parametrize("keys", [{}, {"nosso_numero": ""}])
@pytest.mark.parametrize(
    ("rows", "choice", "others"),
    [(numbered, None, ["NF/2", "NF/3"]), (part, "instalments", ["NF/2027-02-03", "NF/2027-03-05"])],
)
def test_instalments_that_were_loaded_as_alternatives_get_their_debts_back(keys, rows, choice, others):
    alternatives = [part(n, **keys) for n in DAYS]
    run(*alternatives, same_reference="reissues")
    assert list(warnings_of(run(*alternatives))) == [3, 4]

    run(*(rows(n, **keys) for n in DAYS), same_reference=choice)

    assert list(owed()) == ["NF", *others]
    assert scalar("select count(*) from boletos") == 3
    assert counts(run(*(rows(n, **keys) for n in DAYS))) == (0, 0, 3, [])


def test_of_alternatives_that_prove_instalments_the_charge_stays_with_the_one_that_paid_it():
    run(*map(part, DAYS), same_reference="reissues")
    hear(line(2), channel="file")
    hear(line(3), channel="file")

    imported = run(*map(numbered, DAYS))

    assert (charge("NF")[0], numbers()) == ("paid", {"NF": ["2"], "NF/1": ["1"], "NF/3": ["3"]})
    assert warnings_of(imported) == {4: 'O pagamento deste boleto está em "NF": mova-o.'}


def test_instalments_of_a_debt_that_is_also_stored_whole_draw_a_warning():
    run(part(3, valor="200,00", nosso_numero="9"))

    assert "sem parcela, segue em aberto" in warnings_of(run(numbered(1), numbered(2)))[2]

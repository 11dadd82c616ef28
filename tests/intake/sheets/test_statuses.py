"""A row that is paid or cancelled is not owed."""

import pytest

from app.intake.sheets import SheetMapping
from app.ledger.corrections.charges import reopen
from tests.support import scalar, sql
from tests.support.ledger import ANA, NOTE, charge, day, figures, hear, line, reviews, settle_all, type_in, void
from tests.support.sheets import counts, errors_of, numbers, owed, row, run, warnings_of

pytestmark = pytest.mark.usefixtures("email_on", "broker")


def said(status, n=1, **changes):
    return row(n, **{"valor": "100,00", "data_vencimento": str(day(-20)), "situação": status} | changes)


def loaded(*rows, **options):
    imported = run(*rows, **options)
    settle_all()
    return imported


def test_only_open_rows_are_owed_and_nothing_is_sent_about_the_others():
    words = ["Em aberto", "VENCIDA", "Pago", "2 - Liquidada", "Cancelado", ""]

    imported = loaded(*(said(word, n) for n, word in enumerate(words, 1)))

    assert list(owed()) == ["INV-1", "INV-2", "INV-6"]
    assert [imported["totals"][name] for name in ("open", "paid", "cancelled")] == ["300.00", "200.00", "100.00"]
    assert (scalar("select count(*) from deliveries"), reviews()) == (0, [])
    assert counts(loaded(*(said(word, n) for n, word in enumerate(words, 1)))) == (0, 0, 6, [])
    assert figures("gross") == ("200.00",)


def test_a_word_that_may_mean_either_is_asked_about_and_then_remembered():
    imported = loaded(said("Baixado"))
    assert ("Baixado" in errors_of(imported)[2], imported["statuses"]) == (True, {"Baixado": None})

    loaded(said("Baixado"), mapping=SheetMapping(statuses={"baixado": "paid"}))
    loaded(said("BAIXADO", 2))

    assert sql("select status from charges") == [("paid",), ("paid",)]


@pytest.mark.parametrize("file_first", [False, True])
def test_a_paid_row_and_the_banks_report_are_one_payment_with_the_banks_figures(file_first):
    late = line(1, "104.00", juros="4.00", data_pagamento=day(-2), valor="100.00")
    if file_first:
        hear(late, channel="file")
    loaded(said("Pago"))
    hear(late, channel="file")

    assert (figures("payments", "gross", "juros"), charge(), reviews()) == (
        ("1", "104.00", "4.00"),
        ("paid", "0.00"),
        [],
    )
    assert scalar("select data_pagamento from payments") == day(-2)


def test_a_payment_long_after_the_day_that_the_sheet_states_is_a_question():
    loaded(said("Pago", **{"data de pagamento": str(day(-20))}))

    hear(line(1), channel="file")

    assert (figures("gross"), reviews()) == (("200.00",), [("near_miss", "100.00")])


@pytest.mark.parametrize(
    ("cell", "expected"), [("95,00", ("95.00", "0.00", "5.00")), ("103,00", ("103.00", "3.00", "0.00"))]
)
def test_a_paid_row_keeps_its_day_and_amount_and_settles_the_charge(cell, expected):
    rows = [said("Pago", **{"pago em": str(day(-3)), "valor pago": cell})]
    rows.append(said("Aberto", 2, **{"pago em": "00/00/0000", "valor pago": "0,00"}))

    assert loaded(*rows)["warnings"] == []
    assert (figures("gross", "juros", "desconto", since=-3, until=-3), charge()[0]) == (expected, "paid")


@pytest.mark.parametrize(("word", "status"), [("Paga", "paid"), ("Cancelada", "cancelled")])
def test_a_stored_charge_follows_its_rows_new_status(word, status):
    loaded(said("Aberta"))

    preview = loaded(said(word), dry_run=True)
    assert charge()[0] == "pending"
    loaded(said(word))

    assert [(each["field"], each["old"], each["new"]) for each in preview["changes"]] == [("status", "pending", status)]
    assert charge()[0] == status


@pytest.mark.parametrize("word", ["Paga", "Cancelada"])
def test_a_sheet_does_not_overrule_money_that_liquida_has_seen(word):
    loaded(said("Aberta"))
    type_in("40.00", method="pix")

    assert "pagamento" in warnings_of(loaded(said(word)))[2]
    assert charge() == ("pending", "60.00")


def test_a_row_that_was_wrongly_paid_says_how_to_take_that_back():
    loaded(said("Paga"))

    assert "anule o pagamento" in warnings_of(loaded(said("Aberta")))[2]
    void(scalar("select id from payments"))

    assert (owed(), figures("gross")) == ({"INV-1": "100.00"}, ("0.00",))


@pytest.mark.parametrize("order", [[1, 2], [2, 1]])
def test_the_number_of_a_paid_row_may_be_an_open_rows_too(order):
    rows = {1: said("Paga", nosso_numero="7"), 2: said("Aberta", 2, nosso_numero="7", data_vencimento=str(day(10)))}

    assert counts(loaded(*map(rows.get, order))) == (2, 0, 0, [])
    assert counts(loaded(*map(rows.get, order))) == (0, 0, 2, [])
    assert (numbers(), list(owed())) == ({"INV-1": ["7"], "INV-2": ["7"]}, ["INV-2"])


def test_one_cancelled_boleto_does_not_cancel_a_charge_that_has_another():
    other = {"external_id": "bol_2", "nosso_numero": "2"}
    loaded(said("Cancelado"), said("Aberto", **other))

    assert "outro boleto" in warnings_of(loaded(said("Cancelado")))[2]
    assert list(owed()) == ["INV-1"]


@pytest.mark.parametrize("loaded_before", [True, False])
def test_a_cancelled_boleto_does_not_set_the_amount_of_the_one_that_replaces_it(loaded_before):
    if loaded_before:
        loaded(said("Aberto"))

    imported = loaded(said("Cancelado"), said("Aberto", valor="450,00", external_id="bol_2", nosso_numero="2"))

    assert owed() == {"INV-1": "450.00"}
    assert (imported["totals"]["open"], imported["totals"]["cancelled"]) == ("450.00", "100.00")


def test_a_paid_row_does_not_settle_a_larger_open_one():
    rest = said("Aberto", valor="940,00", external_id="bol_2", nosso_numero="2")

    assert "dívidas diferentes" in errors_of(loaded(said("Pago", valor="60,00"), rest))[2]


@pytest.mark.parametrize("valor", ["10,00", "1.000,00"])
def test_a_paid_row_that_is_far_from_its_amount_draws_a_warning_and_so_does_its_correction(valor):
    assert f"Paga com R$ {valor}" in warnings_of(loaded(said("Pago", **{"valor pago": valor})))[2]
    assert "Para corrigir" in warnings_of(loaded(said("Pago", **{"valor pago": "100,00"})))[2]


def test_with_no_status_column_a_day_of_payment_says_paid_unless_the_amount_falls_short():
    cells = [(day(-1), "100,00"), (day(-1), ""), ("", "0,00"), (day(-1), "60,00"), (day(3), "")]
    rows = [
        row(n, valor="100,00", **{"pago em": str(on), "valor pago": valor}) for n, (on, valor) in enumerate(cells, 1)
    ]

    assert list(warnings_of(loaded(*rows))) == [5, 6]
    assert list(owed()) == ["INV-3", "INV-4", "INV-5"]


def test_an_open_row_with_something_paid_draws_a_warning():
    assert "em aberto por inteiro" in warnings_of(loaded(said("Aberto", **{"valor pago": "60,00"})))[2]


@pytest.mark.parametrize(
    ("word", "take_back"), [("Paga", lambda: void(1)), ("Cancelada", lambda: reopen(ANA, "INV-1", NOTE))]
)
def test_the_same_sheet_does_not_undo_a_persons_correction(word, take_back):
    loaded(said(word))
    take_back()

    assert "já desfez" in warnings_of(loaded(said(word)))[2]
    assert list(owed()) == ["INV-1"]

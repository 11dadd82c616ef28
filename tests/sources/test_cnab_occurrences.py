"""What the lines that are not payments say."""

from decimal import Decimal

import pytest

from app.sources.cnab.banks import LAYOUTS
from tests.sources.test_cnab_layouts import CREDITED_ON, DUE, PAID_ON, read_one

KINDS = "registered rejected instruction_rejected written_off at_notary protested due_changed valor_changed rebate fee"


@pytest.mark.parametrize(
    ("bank", "layout", "codes"),
    [
        ("001", "240", "02 03 26 09 23 25 14 -- 12 28"),
        ("033", "240", "02 03 30 09 23 25 14 61 12 28"),
        ("104", "240", "02 03 26 09 23 25 14 61 12 28"),
        ("208", "240", "02 03 26 09 23 25 14 61 12 28"),
        ("341", "240", "02 03 17 09 23 32 14 -- 12 29"),
        ("001", "400", "02 03 -- 10 23 -- 14 -- 12 96"),
        ("004", "400", "02 51 52 15 -- 10 14 -- 12 --"),
        ("033", "400", "02 03 01 10 21 -- 14 61 12 24"),
        ("041", "400", "47 03 -- 10 23 40 14 -- 12 45"),
        ("104", "400", "01 99 -- 02 26 25 05 -- 03 34"),
        ("133", "400", "02 03 26 09 23 25 14 -- 12 28"),
        ("237", "400", "02 24 32 10 23 -- 14 -- 12 28"),
        ("336", "400", "02 03 90 10 23 32 14 -- 12 36"),
        ("422", "400", "02 03 -- 10 23 40 14 51 12 43"),
        ("707", "400", "01 03 16 09 23 43 14 -- 12 28"),
        ("748", "400", "02 24 27 10 23 -- 14 -- 12 28"),
        ("756", "400", "02 -- -- 10 23 -- 14 -- -- --"),
    ],
)
def test_each_banks_codes_have_their_kinds(bank, layout, codes):
    for kind, code in zip(KINDS.split(), codes.split(), strict=True):
        if code != "--":
            assert read_one(bank, layout, code=code).occurrence.kind == kind, code


@pytest.mark.parametrize(
    ("bank", "layout", "code", "over", "kind"),
    [
        ("756", "240", "09", {214: "0000000014"}, "protested"),
        ("001", "240", "03", {214: "60"}, "instruction_rejected"),
        ("001", "240", "03", {214: "63"}, "instruction_rejected"),
        ("001", "240", "03", {214: "48"}, "rejected"),
        ("041", "240", "09", {214: "AA"}, "paid_elsewhere"),
        ("136", "240", "02", {222: "01"}, "registered"),
        ("136", "240", "02", {214: "01", 222: "06"}, "due_changed"),
        ("136", "400", "02", {327: "25"}, "written_off"),
        ("136", "400", "02", {327: "05"}, "rebate_cancelled"),
        ("136", "400", "03", {327: "01"}, "rejected"),
        ("136", "400", "03", {319: "01", 327: "06"}, "instruction_rejected"),
        ("001", "400", "10", {87: "15"}, "protested"),
        ("237", "400", "10", {319: "14"}, "protested"),
        ("237", "400", "28", {319: "12"}, "monthly_fee"),
        ("341", "400", "54", {}, "monthly_fee"),
    ],
)
def test_a_second_number_may_change_what_a_code_means(bank, layout, code, over, kind):
    assert read_one(bank, layout, code=code, over=over).occurrence.kind == kind


@pytest.mark.parametrize(
    ("bank", "layout", "code", "over", "reason"),
    [
        ("756", "240", "03", {214: "480000ZZ48"}, "CEP inválido (48); motivo ZZ"),
        ("756", "240", "28", {214: "04"}, "tarifa de protesto (04)"),
        ("756", "240", "02", {214: "A4"}, None),
        ("756", "240", "03", {214: "0000000000"}, None),
        ("237", "400", "03", {319: "4800000000"}, "CEP inválido (48)"),
        ("237", "400", "32", {319: "48"}, "motivo 48"),
        ("237", "400", "28", {319: "13"}, "tarifa de pagamento (13)"),
        ("341", "400", "03", {378: "08"}, "nome do pagador ausente ou inválido (08)"),
        ("748", "400", "03", {319: "48"}, "motivo 48"),
        ("033", "400", "03", {137: "048000101"}, "motivo 048; motivo 101"),
        ("336", "400", "03", {378: "9005"}, "motivo 9005"),
        ("004", "400", "51", {280: "0010" + "0" * 111}, "motivo 03"),
        ("077", "400", "03", {90: "03", 241: "CEP não\x1b  encontrado"}, "CEP não encontrado"),
    ],
)
def test_a_reason_is_named_only_by_its_own_banks_table(bank, layout, code, over, reason):
    assert read_one(bank, layout, code=code, over=over).reason == reason


def test_a_long_list_of_reasons_is_cut():
    assert len(read_one("004", "400", code="51", over={280: "1" * 115}).reason) == 200


@pytest.mark.parametrize(("bank", "layout"), [key for key in LAYOUTS if key[0] != "077"])
def test_a_line_that_moves_no_money_still_tells_its_title_day_and_fee(bank, layout):
    title = read_one(bank, layout, code="02")

    assert (title.occurrence.effect, title.valor_pago) == ("none", None)
    assert (title.nosso_numero, title.seu_numero, title.valor, title.tarifa) == ("137", "INV-7", 100, Decimal("2.50"))
    assert (title.data_vencimento, title.data_pagamento, title.data_tarifa) == (DUE, PAID_ON, PAID_ON)


def test_what_is_unreadable_on_a_line_that_moves_no_money_is_left_out():
    title = read_one("341", "400", code="02", over={63: "ABC", 111: "99", 147: "X", 160: "O", 260: "O"})

    assert title.occurrence.kind == "registered"
    assert (title.nosso_numero, title.valor, title.data_pagamento, title.data_vencimento) == (None,) * 4


def test_an_unreadable_fee_is_left_to_a_person():
    title = read_one("341", "400", code="02", over={187: "O"})

    assert title.occurrence == ("unknown", "review", "entrada confirmada, com tarifa ilegível")
    assert (title.nosso_numero, title.tarifa) == ("137", None)


@pytest.mark.parametrize(
    ("bank", "code", "tarifa"),
    [
        ("237", "28", "42.50"),
        ("748", "28", "42.50"),
        ("237", "06", "2.50"),
        ("104", "31", "2.50"),
        ("341", "09", "2.50"),
    ],
)
def test_custas_count_as_a_fee_where_the_bank_has_a_field_for_them(bank, code, tarifa):
    assert read_one(bank, "400", code=code, over={189: f"{4000:013}"}).tarifa == Decimal(tarifa)


def test_caixa_tells_the_day_on_which_it_debits_a_fee():
    assert read_one("104", "400", over={195: "031126"}).data_tarifa == CREDITED_ON

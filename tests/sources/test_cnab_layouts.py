"""Each bank's positions and codes, written here a second time from the layouts."""

import io
from datetime import date
from decimal import Decimal

import pytest

from app.core.errors import InvalidInput
from app.sandbox.return_files import Title, cnab_240, cnab_400
from app.sources.cnab.banks import LAYOUTS
from app.sources.cnab.reader import read_return_file

PAID_ON, CREDITED_ON, DUE = date(2026, 10, 30), date(2026, 11, 3), date(2026, 10, 28)
BB_CREDIT_AND_FEE = {176: "0311260000250", 296: "000000"}
BLANK = " " * 20

# How each bank writes nosso número 137, paid 103.00 on a face of 100.00, with a fee of 2.50.
BANKS = {
    ("001", "240"): {"texts": {38: "12345670000000137   "}},
    ("033", "240"): {
        "texts": {38: "   00000000013762INV-7          28102026000000000010000033", 194: "000000000000250" + BLANK}
    },
    ("041", "240"): {"texts": {38: "0000013799          "}, "paid": "100.00"},
    ("085", "240"): {"texts": {38: "87654321000000137   "}},
    ("104", "240"): {"texts": {38: "  140000000000001379"}},
    ("133", "240"): {"texts": {38: "0000000000000000137P"}},
    ("136", "240"): {"texts": {38: " 0000000000000001379"}},
    ("208", "240"): {"texts": {38: "00000000000000001379"}},
    ("237", "240"): {"texts": {38: "0090000000000000137P"}},
    ("341", "240"): {"texts": {38: "109000001379        "}, "paid": "100.50"},
    ("748", "240"): {"texts": {38: "000001379           "}},
    ("756", "240"): {"texts": {38: "000000137901011     "}},
    ("001", "400"): {"texts": {1: "7", 63: " 12345670000000137", **BB_CREDIT_AND_FEE}},
    ("004", "400"): {"texts": {63: "00001379"}},
    ("033", "400"): {"texts": {63: "00001376"}},
    ("041", "400"): {"texts": {63: "0000013799"}, "paid": "100.00"},
    ("077", "400"): {
        "texts": {
            63: "0000000000000001379     11006301026INV-7     000000013792810260000000010000",
            138: "077000101             0000000010300031126" + " " * 130,
        }
    },
    ("104", "400"): {"texts": {57: "14000000000000137", 294: "031126  "}, "code": "21", "paid": "100.00"},
    ("133", "400"): {"texts": {71: "00000000137P"}},
    ("136", "400"): {
        "texts": {46: "00000000000001379" + BLANK, 117: " " * 10, 280: "INV-7" + BLANK, 176: "0311260000250"}
    },
    ("237", "400"): {"texts": {71: "00000000137P"}},
    ("336", "400"): {"texts": {63: "000000001379"}},
    ("341", "400"): {"texts": {63: "00000137"}, "paid": "100.50"},
    ("422", "400"): {"texts": {63: "000001379"}},
    ("707", "400"): {"texts": {63: "00000001379", 296: " " * 6, 386: "031126"}},
    ("756", "400"): {"texts": {63: "00000000137901", **BB_CREDIT_AND_FEE}},
    ("748", "400"): {"texts": {48: "000001379" + BLANK, 296: " " * 6, 329: "20261103"}},
}


def read(data, **options):
    return read_return_file(io.BytesIO(data), **options)


def read_one(bank, layout, header=None, paid_omits=None, over=None, **changes):
    """`over` is written on top of the bank's usual line."""
    if over:
        changes["texts"] = BANKS[bank, layout]["texts"] | over
    usual = {"paid": "103.00", "juros": "3.00", "tarifa": "2.50", "seu_numero": "INV-7", "due": DUE}
    title = Title(0, credited=CREDITED_ON, **usual | BANKS[bank, layout] | changes)
    data = (cnab_240 if layout == "240" else cnab_400)([title], bank=bank, header=header)
    [title] = read(data, paid_omits=paid_omits).titles()
    return title


@pytest.mark.parametrize(("bank", "layout"), LAYOUTS)
def test_every_layout_gives_the_same_payment(bank, layout):
    title = read_one(bank, layout)

    assert title.occurrence.effect == "payment"
    assert (title.nosso_numero, title.seu_numero) == ("137", "INV-7")
    assert (str(title.valor), str(title.valor_pago)) == ("100.00", "103.00")
    assert (title.data_vencimento, title.data_pagamento, title.data_credito) == (DUE, PAID_ON, CREDITED_ON)
    assert (title.juros, title.tarifa) == ((0, None) if bank == "077" else (3, Decimal("2.50")))


@pytest.mark.parametrize(
    ("layout", "header", "texts"),
    [
        ("240", {33: "000001234"}, {38: "12340000137X        "}),
        ("240", {33: "000123456"}, {38: "123456001379        "}),
        ("400", None, {63: "12345600137X"}),
    ],
)
def test_banco_do_brasil_drops_an_older_convenio_and_the_check_digit(layout, header, texts):
    assert read_one("001", layout, header, texts=texts).nosso_numero == "137"


@pytest.mark.parametrize("bank", ["041", "104"])
def test_juros_is_not_added_to_a_paid_field_that_already_holds_it(bank):
    assert read_one(bank, "400", paid="103.00").valor_pago == 103


def test_a_contract_may_say_what_the_paid_field_omits():
    assert read_one("041", "400", paid="97.50", paid_omits=frozenset({"juros", "tarifa"})).valor_pago == 103
    assert read_one("341", "400", paid="103.00", paid_omits=frozenset()).valor_pago == 103


@pytest.mark.parametrize(
    ("bank", "layout", "payments", "reviews", "others"),
    [
        ("001", "240", "06 17", "44 45 50 99", "02 03 09 25 26 28 30"),
        ("033", "240", "06 17", "07 08", "02 09 93 94"),
        ("104", "240", "06", "17 44 46 47", "02 09 28 45 61"),
        ("341", "240", "06 08", "07 10", "02 09 17 32"),
        ("041", "240", "06 17", "AA AB", "02 03 09 28"),
        ("133", "240", "06 17", "15 44 45 50", "02 03 09 28"),
        ("136", "240", "01 06 09", "07 17", "02 03"),
        ("208", "240", "06 17", "44 45 50", "02 03 09 28 61"),
        ("237", "240", "06 17", "44 45 50", "02 03 09 28"),
        ("133", "400", "06 17", "15 44 45 50", "02 03 09 28"),
        ("336", "400", "06 07 08 75", "65 69 72 74", "02 03 09 10 17"),
        ("422", "400", "06 07 15 41", "17", "02 03 09 10 40"),
        ("707", "400", "06 08", "10 17", "01 02 03 09 15"),
        ("756", "400", "05 06 15", "03 17", "02 09 10"),
        ("001", "400", "05 06 07 08 15", "44 46", "02 03 09 10"),
        ("004", "400", "06 07 08", "", "02 09 10 15 51 56"),
        ("033", "400", "06 07 08 17", "16", "02 03 09 10 15 93 94"),
        ("041", "400", "06 07 08 15", "04 25", "02 03 09 10 30 31 40"),
        ("104", "400", "21 22", "33 35 36", "01 02 06 23 25 99"),
        ("136", "400", "01 06 09", "07", "02 03"),
        ("237", "400", "06 15 17", "16 22 40", "02 03 09 10 24 27 28 30 32"),
        ("341", "400", "06 07 08", "10 59 65 69 72", "02 03 09 15 17 32 60 95"),
        ("748", "400", "06 15 17", "16", "02 03 09 10 24 28"),
    ],
)
def test_the_code_decides_although_every_line_has_a_paid_amount(bank, layout, payments, reviews, others):
    for effect, codes in {"payment": payments, "review": reviews, "none": others}.items():
        for code in codes.split():
            assert read_one(bank, layout, code=code).occurrence.effect == effect, code


@pytest.mark.parametrize(
    ("code", "reason", "effect"), [("06", "61", "payment"), ("09", "92", "review"), ("09", "09", "none")]
)
def test_santander_may_report_a_pix_payment_as_a_write_off(code, reason, effect):
    texts = BANKS["033", "240"]["texts"] | {209: f"00{reason}"}

    assert read_one("033", "240", code=code, texts=texts).occurrence.effect == effect


def test_desconto_includes_abatimento_and_juros_includes_multa():
    title = read_one("237", "400", desconto="4.00", texts={71: "00000000137P", 228: f"{150:013}", 280: f"{200:013}"})

    assert (title.desconto, title.juros) == (Decimal("5.50"), 5)


def test_sicredi_dates_its_header_year_first():
    file = read(cnab_400([], bank="748", header={27: "8111111222333000181", 95: "20261102        0000471"}))

    assert (file.date, file.sequence, file.account) == (date(2026, 11, 2), "471", "81111")
    assert file.company == "11222333000181"


@pytest.mark.parametrize(
    ("bank", "header", "detail", "account", "sequence"),
    [
        ("133", {27: f"{4455:020}", 109: "00000"}, {}, "4455", None),
        ("336", {27: " " * 20, 95: " " * 19, 125: "021126"}, {18: "000000004455        "}, "4455", None),
        ("422", {27: "00400000004455", 392: "017"}, {}, "400000004455", "17"),
        ("707", {27: f"{4455:020}", 109: "00017"}, {}, "4455", "17"),
        ("756", {27: "30390000489810", 101: "0000017"}, {}, "3039/48981", "17"),
    ],
)
def test_each_cnab_400_names_its_account_day_and_sequence_in_its_own_place(bank, header, detail, account, sequence):
    file = read(cnab_400([Title(0, texts=BANKS[bank, "400"]["texts"] | detail)], bank=bank, header=header))

    assert (file.account, file.date, file.sequence) == (account, date(2026, 11, 2), sequence)


def test_unicred_240_names_its_account_in_every_title():
    titles = [Title(0, texts={24: f"{account:014} 0000000000000001379"}) for account in (4455, 4456)]

    file = read(cnab_240(titles, bank="136", header={59: f"{4455:014}"}))

    assert (file.account, file.mixes_accounts) == ("4455", True)


def test_banrisul_240_needs_a_u_segment_only_for_some_codes():
    def t_alone(code):
        return f"T {code}{BLANK}0000013899"

    file = read(cnab_240([t_alone("02"), Title(0, **BANKS["041", "240"]), t_alone("AB")], bank="041"))

    assert [(title.line, title.nosso_numero, title.occurrence.kind) for title in file.titles()] == [
        (3, "138", "registered"),
        (4, "137", "paid"),
        (6, "138", "intraday"),
    ]
    assert file.other_lines == 4
    with pytest.raises(InvalidInput, match="Linha 3: o segmento T não é seguido"):
        read(cnab_240([t_alone("06")], bank="041"))


@pytest.mark.parametrize(
    ("bank", "layout", "over", "spelling"),
    [
        ("001", "240", {}, "12345670000000137"),
        ("001", "240", {38: "12340000137X        "}, "12340000137"),
        ("001", "400", {}, "12345670000000137"),
        ("001", "400", {1: "1", 63: "12345600137X"}, "12345600137"),
        ("077", "400", {}, "00000001379"),
        ("085", "240", {}, "87654321000000137"),
        ("104", "240", {}, "14000000000000137"),
        ("104", "400", {}, "14000000000000137"),
        ("422", "400", {}, "000001379"),
        ("341", "400", {}, None),
    ],
)
def test_some_banks_numbers_have_another_spelling(bank, layout, over, spelling):
    assert read_one(bank, layout, over=over).other_spelling == spelling


@pytest.mark.parametrize(("layout", "position"), [("240", 48), ("400", 75)])
@pytest.mark.parametrize(("written", "parcela"), [("02", 2), ("12", 12), ("01", None), ("00", None), ("  ", None)])
def test_sicoob_tells_an_instalment_after_the_first(layout, position, written, parcela):
    title = read_one("756", layout, over={position: written})

    assert (title.nosso_numero, title.parcela) == ("137", parcela)


@pytest.mark.parametrize("bank", ["336", "422", "707"])
@pytest.mark.parametrize("paid", ["103.00", "100.50", "100.00", "97.50"])
def test_a_paid_field_of_unknown_make_up_is_read_as_the_lines_sums_prove(bank, paid):
    title = read_one(bank, "400", paid=paid)

    assert (title.occurrence.kind, title.valor_pago) == ("paid", 103)


@pytest.mark.parametrize(("bank", "layout"), [("756", "400"), ("136", "240")])
def test_where_only_juros_is_in_doubt_the_fee_is_never_added(bank, layout):
    assert read_one(bank, layout, paid="100.00").valor_pago == 103
    assert read_one(bank, layout, paid="100.50").occurrence.kind == "paid_unclear"
    assert read_one(bank, layout, paid="60.00", juros="0").occurrence.kind == "paid"


def test_a_payment_that_no_reading_proves_is_held_unless_the_contract_is_known():
    held = read_one("422", "400", paid="60.00")
    settled = read_one("422", "400", paid="60.00", paid_omits=frozenset({"tarifa"}))
    as_it_stands = read_one("422", "400", paid="60.00", paid_omits=frozenset())

    assert (held.occurrence.kind, held.occurrence.effect, held.valor_pago) == ("paid_unclear", "review", 60)
    assert (settled.occurrence.kind, settled.valor_pago) == ("paid", Decimal("62.50"))
    assert (as_it_stands.occurrence.kind, as_it_stands.valor_pago) == ("paid", 60)


def test_a_partial_payment_with_no_fee_or_juros_has_only_one_reading():
    title = read_one("422", "400", paid="60.00", juros="0", tarifa="0")

    assert (title.occurrence.kind, title.valor_pago) == ("paid", 60)

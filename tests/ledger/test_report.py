import csv
import io
import random
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from app.core.clock import today
from app.core.errors import InvalidInput, NotFound
from app.intake.sheets import import_sheet
from app.ledger import report as report_module
from app.ledger import report_files
from app.ledger.corrections.charges import accept
from app.ledger.recording.record import record
from app.ledger.report import FIGURES, Line, Report, period, report
from app.sources.reports import Paid
from tests.support import scalar, sql
from tests.support.ledger import ANA, NOTE, assign, cancel, refund, resolve, settle_all
from tests.support.sheets import row, sheet

MARCH = date(2026, 3, 1), date(2026, 3, 31)
APRIL = date(2026, 4, 1), date(2026, 4, 30)
BY = {"by": "test", "note": "test"}


@pytest.fixture
def charges(database, broker, configure):
    """INV-1 to INV-9, of 100.00 and due on 10 March."""
    configure(SOURCES__MAIN__KIND="cnab", SOURCES__ITAU__KIND="cnab")
    rows = [row(n, valor="100,00", data_vencimento="10/03/2026") for n in range(1, 10)]
    import_sheet(io.BytesIO(sheet(*rows)), "main", by="test")


def hear(n, valor="100.00", day="2026-03-10", *, source="main", channel="api", key=None, **fields):
    paid = Paid(key=key or f"pay_{n}", external_id=f"bol_{n}", valor_pago=valor, data_pagamento=day, **fields)
    record(source, [paid], channel=channel, origin="test", start_day=date(2020, 1, 1))


def pay(*args, **fields):
    hear(*args, **fields)
    settle_all()


def figures(line):
    """Those that are not zero."""
    return {name: str(getattr(line, name)) for name in FIGURES if getattr(line, name)}


def adds_up(line):
    return (
        line.net == line.gross - line.tarifa - line.refunds
        and line.gross == line.applied + line.credit + line.held + line.waiting + line.returned
    )


def test_each_kind_of_money_lands_in_its_column(charges):
    pay(1, tarifa="1.99")
    pay(2, "103.15", "2026-03-20", juros="3.15")
    pay(3, "102.00", "2026-03-31")  # Late, so the 2.00 is taken as juros.
    pay(4, "95.00", "2026-03-01", desconto="5.00")
    pay(5, "130.00")
    pay(6, "99.50")
    accept(ANA, "INV-6", NOTE)
    pay(404, "60.00", tarifa="2.50")
    pay(7, day="2026-02-28")
    pay(8, day="2026-04-01")
    hear(9)
    assert figures(report(*MARCH).total) == {
        "payments": "8",
        "gross": "789.65",
        "juros": "5.15",
        "desconto": "5.00",
        "abono": "0.50",
        "tarifa": "4.49",
        "net": "785.16",
        "applied": "599.65",
        "credit": "30.00",
        "held": "60.00",
        "waiting": "100.00",
    }


def test_a_refund_counts_on_its_own_day_and_leaves_the_net_of_a_closed_month(charges):
    pay(1, tarifa="2.00")
    pay(1, tarifa="2.00", valor_estornado="30.00")
    assert figures(report(*MARCH).total) == {
        "payments": "1",
        "gross": "100.00",
        "tarifa": "2.00",
        "net": "98.00",
        "applied": "70.00",
        "returned": "30.00",
    }
    for by in ("payment", "credit"):
        assert figures(report(APRIL[0], today(), by=by).total) == {"refunds": "30.00", "net": "-30.00"}


def test_the_refund_of_a_held_payment_counts_though_it_has_no_entry(charges):
    pay(404, "60.00", valor_estornado="60.00", refunds=[(MARCH[1], "60.00")])
    assert figures(report(*MARCH).total) == {"payments": "1", "gross": "60.00", "refunds": "60.00", "returned": "60.00"}


def test_a_duplicate_is_no_money_and_a_transfer_moves_none(charges):
    pay(1)
    alone = report(*MARCH)
    pay(1, "99.00", channel="file", key="line")
    assert report(*MARCH).total.held == 99
    resolve("dismiss")
    assign(scalar("select id from payments where hold is null"), "INV-2")
    assert report(MARCH[0], today()).total == alone.total


def test_by_credit_date_a_payment_with_none_is_shown_apart(charges):
    pay(1, day="2026-03-31", data_credito="2026-04-01")
    pay(2, "40.00")
    march, april = report(*MARCH, by="credit"), report(*APRIL, by="credit")
    assert (march.total.gross, april.total.gross) == (0, 100)
    assert [(line.source, line.gross) for line in march.without_credit_date] == [("main", 40)]
    assert april.without_credit_date == []


def test_lines_are_by_source_and_on_request_by_day(charges):
    pay(1)
    pay(2, day="2026-03-11")
    pay(3, "7.00", source="itau")
    assert [(line.source, line.gross) for line in report(*MARCH).lines] == [("itau", 7), ("main", 200)]
    daily = report(*MARCH, source="main", daily=True)
    assert [(line.day.day, line.gross) for line in daily.lines] == [(10, 100), (11, 100)]
    with pytest.raises(NotFound):
        report(*MARCH, source="mian")


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_every_line_adds_up_and_agrees_with_the_ledger(charges, seed):
    pick = random.Random(seed).choice
    for step in range(40):
        day = MARCH[0] + timedelta(days=pick(range(60)))
        pay(
            pick(range(1, 13)),
            pick(["100.00", "33.33", "104.07", "250.00"]),
            day,
            key=f"pay_{step}",
            channel=pick(["api", "file"]),
            tarifa=pick(["0", "1.99"]),
            valor_estornado=pick(["0", "0", "10.01"]),
            data_credito=pick([None, day + timedelta(days=2)]),
        )
        [payment_id], reference = pick(sql("select id from payments order by id")), f"INV-{pick(range(1, 10))}"
        with suppress(InvalidInput):
            match pick(range(6)):
                case 0:
                    refund(payment_id, "20.50")
                case 1:
                    assign(payment_id, reference)
                case 2:
                    cancel(reference)

    whole = report(MARCH[0], today(), daily=True)
    by_credit = report(MARCH[0], today(), by="credit")
    assert all(map(adds_up, [*whole.lines, whole.total, by_credit.total, *by_credit.without_credit_date]))
    assert whole.total.applied + whole.total.credit == scalar("select sum(valor) from transactions")
    assert whole.total.refunds == whole.total.returned > 0
    parts = [report(*MARCH).total, report(APRIL[0], today()).total]
    for name in FIGURES:
        expected = getattr(whole.total, name)
        assert sum(getattr(line, name) for line in parts) == expected
        assert sum(getattr(line, name) for line in [by_credit.total, *by_credit.without_credit_date]) == expected


@pytest.mark.parametrize(
    ("given", "days"),
    [
        ({}, "2026-12-01 2026-12-31"),
        ({"month": "2024-02"}, "2024-02-01 2024-02-29"),
        ({"month": "3/2026"}, "2026-03-01 2026-03-31"),
        ({"since": date(2027, 1, 5)}, "2027-01-05 2027-01-15"),
        ({"until": date(2026, 3, 20)}, "2026-03-01 2026-03-20"),
    ],
)
def test_a_period_is_filled_in(monkeypatch, given, days):
    monkeypatch.setattr(report_module, "today", lambda: date(2027, 1, 15))
    assert " ".join(map(str, period(**given))) == days


@pytest.mark.parametrize(
    "given", [{"month": "2026-13"}, {"month": "2026-03", "since": MARCH[0]}, {"since": APRIL[0], "until": MARCH[1]}]
)
def test_an_impossible_period_is_refused(given):
    with pytest.raises(InvalidInput):
        period(**given)


def made(source):
    line = Line(source=source, payments=1, gross=Decimal("1234.50"), net=Decimal("-0.10"))
    total = replace(line, source=None)
    return Report(since=MARCH[0], until=MARCH[1], by="credit", lines=[line], total=total, without_credit_date=[line])


def test_the_csv_is_as_brazilian_excel_reads_it():
    header, first, total, undated = report_files.to_csv(made("main")).decode().split("\r\n")[:-1]
    assert header.startswith("\N{BYTE ORDER MARK}Fonte;Por;De;Até;Pagamentos;Bruto;")
    assert first.startswith("main;data de crédito;01/03/2026;31/03/2026;1;1234,50;0,00;0,00;0,00;0,00;0,00;-0,10;")
    assert total.startswith("Total;data de crédito;")
    assert undated.startswith("main (sem data de crédito);data de pagamento;")


@pytest.mark.parametrize("source", ["=1+1", "-a1", "+a1", "@sum(a1)", "\t=1", "{=1+1}"])
def test_no_cell_can_run_as_a_formula(source):
    _, first, *_ = csv.reader(io.StringIO(report_files.to_csv(made(source)).decode()), delimiter=";")
    assert first[0] == f"'{source}"

    workbook = report_files.to_xlsx(made(source))
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(workbook)).read("xl/worksheets/sheet1.xml")
    tab = CalamineWorkbook.from_filelike(io.BytesIO(workbook)).get_sheet_by_index(0, load_merged_cells=False)
    _, first, *_ = tab.to_python()
    assert first[:6] == [source, "data de crédito", *MARCH, 1, 1234.5]


def test_the_command_prints_a_table_or_json_and_writes_files(charges, liquida, tmp_path):
    pay(1, "1234.56", tarifa="1.99")
    table = [line.split() for line in liquida("report", "--month", "2026-03").stdout.splitlines()]
    assert ["Total", "1", "1.234,56", "0,00", "0,00", "0,00", "1,99", "0,00", "1.232,57"] in table
    assert ["Total", "1.234,56", "100,00", "1.134,56", "0,00", "0,00", "0,00"] in table

    printed = liquida("report", "--since", "01/03/2026", "--until", "2026-03-31", "--json").json()
    assert (printed["until"], printed["total"]["net"], printed["total"]["held"]) == ("2026-03-31", "1232.57", "0.00")

    assert liquida("report", "--month", "03/2026", "-o", "março.csv").returncode == 0
    assert (tmp_path / "março.csv").read_bytes() == report_files.to_csv(report(*MARCH))
    assert ".xlsx" in liquida("report", "-o", "março.pdf").stderr

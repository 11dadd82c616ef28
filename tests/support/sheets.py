"""Sheets for tests: rows as dictionaries, saved as a CSV or a workbook, and imported."""

import csv
import io

import xlsxwriter

from app.intake.sheets import import_sheet
from tests.support import sql


def row(n, **changes):
    return {
        "reference": f"INV-{n}",
        "valor": "150,25",
        "data_vencimento": "04/01/2027",
        "customer_reference": f"C-{n}",
        "customer_name": "João Conceição",
        "customer_email": f"payer{n}@example.com",
        "customer_document": "",
        "external_id": f"bol_{n}",
        "nosso_numero": f"{n:08d}",
    } | changes


def grid(*rows):
    return [list(rows[0]), *(list(each.values()) for each in rows)]


def as_csv(cells, delimiter=";", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(cells)
    return text.getvalue().encode(encoding)


def as_xlsx(*tabs, first_row=0, first_column=0, finish=lambda book: None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for cells in tabs:
            tab = book.add_worksheet()
            for number, values in enumerate(cells, first_row):
                tab.write_row(number, first_column, values)
        finish(book)
    return file.getvalue()


def sheet(*rows):
    return as_csv(grid(*rows))


def load(data, source=None, **options):
    return import_sheet(io.BytesIO(data), source, by="test", **options)


def run(*rows, **options):
    return load(sheet(*rows), **options)


def counts(imported):
    """With the numbers of the refused rows."""
    return imported["created"], imported["updated"], imported["unchanged"], [each["row"] for each in imported["errors"]]


def errors_of(imported):
    return {error["row"]: error["message"] for error in imported["errors"]}


def warnings_of(imported):
    return {warning["row"]: warning["message"] for warning in imported["warnings"]}


def owed():
    """The balance of each open charge."""
    return dict(
        sql("select reference, (valor - valor_coberto)::text from charges where status = 'pending' order by id")
    )


def numbers():
    query = """
        select c.reference, array_agg(ltrim(nosso_numero, '0') order by b.id)
        from charges c join boletos b on b.charge_id = c.id group by c.id
    """
    return dict(sql(query))

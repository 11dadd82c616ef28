"""A workbook to fill in. Its codes are in text columns, so that no spreadsheet drops their zeros."""

import io
from datetime import date

import xlsxwriter

from app.intake.sheets.header import LABELS
from app.intake.sheets.lines import EXAMPLE_REFERENCE

FILE_NAME = "modelo-de-cobrancas.xlsx"

_EXAMPLE = {
    "reference": EXAMPLE_REFERENCE,
    "instalment": "1/12",
    "valor": 1234.56,
    "data_vencimento": date(2027, 1, 15),
    "description": "Mensalidade de janeiro",
    "customer_reference": "000123",
    "customer_name": "Ana Souza",
    "customer_document": "529.982.247-25",
    "customer_email": "ana@example.com; rui@example.com",
    "nosso_numero": "00000081",
    "external_id": "",
}
_FORMATS = {"valor": "#,##0.00", "data_vencimento": r"dd\/mm\/yyyy"}


def blank_sheet() -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        tab = book.add_worksheet("Cobranças")
        title = book.add_format({"bold": True, "bottom": 1})
        for column, (field, example) in enumerate(_EXAMPLE.items()):
            cells = book.add_format({"num_format": _FORMATS.get(field, "@")})
            tab.set_column(column, column, max(len(LABELS[field]), len(str(example))) + 3, cells)
            tab.write_string(0, column, LABELS[field], title)
            tab.write(1, column, example, cells)
        tab.freeze_panes(1, 0)
    return file.getvalue()

"""Customers, charges and boletos from a CSV or a workbook."""

from app.intake.sheets.load import import_sheet
from app.intake.sheets.mappings import SheetMapping
from app.intake.sheets.summary import SheetImported
from app.intake.sheets.table import UnknownColumns

__all__ = ["SheetImported", "SheetMapping", "UnknownColumns", "import_sheet"]

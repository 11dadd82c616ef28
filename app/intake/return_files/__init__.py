"""Importing the bank's return files, listing them, and finding one to undo."""

from app.intake.return_files.batch import GivenFile, RefusedFile, import_return_files
from app.intake.return_files.load import import_return_file
from app.intake.return_files.register import find_file, list_files
from app.intake.return_files.summary import FileImported

__all__ = [
    "FileImported",
    "GivenFile",
    "RefusedFile",
    "find_file",
    "import_return_file",
    "import_return_files",
    "list_files",
]

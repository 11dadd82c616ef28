"""Reads a workbook in a process of its own, under limits on memory and time.

A few kilobytes can unpack to gigabytes: a zip bomb, a cell far from the rest, a long text shared by a million cells.
The library answers those by aborting its process, which must not be the web server's. This file is also the script
of that process, so it imports nothing from the application.
"""

import io
import pickle
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

Cell = str | int | float | date | time | timedelta
Row = tuple[int, list[Cell]]
"""The number that the spreadsheet shows, and the cells from column A on."""

MEGABYTE = 2**20
BASE_MEMORY, MEMORY_PER_BYTE = 512 * MEGABYTE, 64
BASE_SECONDS, SECONDS_PER_MEGABYTE = 10, 3
BATCH_ROWS = 1000
DAMAGED, TOO_LARGE = 3, 4  # The script's exit statuses. Past a limit, it may also just be killed.


class Damaged(Exception):
    """Not a workbook, or cut short, or behind a password."""


class TooLarge(Exception):
    """Far larger unpacked than any real workbook of its size."""


@contextmanager
def open_tabs(file: BinaryIO) -> Iterator[dict[str, BinaryIO]]:
    """For each visible tab, a temporary file that `read_rows` reads."""
    with tempfile.TemporaryDirectory(prefix="liquida-") as folder, ExitStack() as files:
        with Path(folder, "book").open("wb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
        reader = subprocess.run([sys.executable, "-P", __file__, folder], capture_output=True, check=False)
        if reader.returncode:
            raise Damaged if reader.returncode == DAMAGED else TooLarge
        names: list[str] = pickle.loads(reader.stdout)
        yield {name: files.enter_context(Path(folder, str(place)).open("rb")) for place, name in enumerate(names)}


def read_rows(tab: BinaryIO) -> Iterator[Row]:
    """Those that are not empty."""
    tab.seek(0)
    while batch := pickle.load(tab):
        yield from batch


def _rows(tab: Any) -> Iterator[Row]:
    if tab.start is None:
        return
    margin = [""] * tab.start[1]  # The library leaves out empty columns on the left, though not rows at the top.
    for number, cells in enumerate(tab.iter_rows(preserve_errors=True), 1):
        if cells.count("") < len(cells):
            # An error, such as #REF!, becomes the text that a CSV would have in its place.
            yield number, margin + [getattr(cell, "value", cell) for cell in cells]


def _write(rows: Iterator[Row], path: Path) -> None:
    with path.open("wb") as file:
        while batch := list(islice(rows, BATCH_ROWS)):
            pickle.dump(batch, file)
        pickle.dump([], file)


def _main(folder: Path) -> None:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    size = (folder / "book").stat().st_size
    for kind, limit in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_AS, BASE_MEMORY + MEMORY_PER_BYTE * size),
        (resource.RLIMIT_CPU, BASE_SECONDS + SECONDS_PER_MEGABYTE * size // MEGABYTE),
    ):
        with suppress(ValueError):  # The platform's own limit is already lower.
            resource.setrlimit(kind, (limit, limit))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO((folder / "book").read_bytes()))
        names = [
            tab.name
            for tab in book.sheets_metadata
            if tab.typ == SheetTypeEnum.WorkSheet and tab.visible == SheetVisibleEnum.Visible
        ]
        for place, name in enumerate(names):
            _write(_rows(book.get_sheet_by_name(name, load_merged_cells=False)), folder / str(place))
    except (CalamineError, OSError) as error:
        sys.exit(TOO_LARGE if "limit exceeded" in str(error) else DAMAGED)
    pickle.dump(names, sys.stdout.buffer)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))

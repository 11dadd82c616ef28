"""Reads a workbook in a process of its own, under limits on memory, disk and time.

A few kilobytes can unpack to gigabytes: a zip bomb, a cell far from the rest, a long text shared by a million cells.
The library answers those by aborting its process, which must not be the web server's. This file is also the script
of that process, so it imports nothing from the application.
"""

import errno
import pickle
import resource
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from zipfile import BadZipFile, ZipFile

if TYPE_CHECKING:
    from app.intake.sheets import xlsx_slices
elif __name__ == "__main__":
    sys.path.append(str(Path(__file__).parent))  # Last, so that no file here hides a library.
    import xlsx_slices

Cell = str | int | float | date | time | timedelta
Row = tuple[int, list[Cell]]
"""The number that the spreadsheet shows, and the cells from column A on."""

MEGABYTE = 2**20
BASE_MEMORY, MEMORY_PER_BYTE = 512 * MEGABYTE, 64
BASE_SECONDS, SECONDS_PER_MEGABYTE = 10, 3
BASE_DISK, DISK_PER_BYTE = 512 * MEGABYTE, 16
WHOLE_BYTES, SLICE_BYTES = 8 * MEGABYTE, MEGABYTE  # An XLSX that unpacks to more than the first is read in slices.
BATCH_ROWS = 1000
WIDTH_BYTES = 4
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
        command = [sys.executable, "-P", __file__, folder, *map(str, (WHOLE_BYTES, SLICE_BYTES, BASE_DISK))]
        reader = subprocess.run(command, capture_output=True, check=False)
        if reader.returncode:
            raise Damaged if reader.returncode == DAMAGED else TooLarge
        names: list[str] = pickle.loads(reader.stdout)
        yield {name: files.enter_context(Path(folder, str(place)).open("rb")) for place, name in enumerate(names)}


def read_rows(tab: BinaryIO) -> Iterator[Row]:
    """Those that are not empty, all of one length, or a note beside the table would look like a shifted cell."""
    tab.seek(0)
    width = int.from_bytes(tab.read(WIDTH_BYTES))
    while batch := pickle.load(tab):
        for number, cells in batch:
            yield number, cells + [""] * (width - len(cells))


def _rows(tab: Any, *, is_slice: bool = False) -> Iterator[Row]:
    if tab.start is None:
        return
    margin = [""] * tab.start[1]  # The library leaves out empty columns on the left.
    if is_slice:  # `iter_rows` would go through all the empty rows above each slice.
        rows = enumerate(tab.to_python(preserve_errors=True), tab.start[0] + 1)
    else:
        rows = enumerate(tab.iter_rows(preserve_errors=True), 1)
    for number, cells in rows:
        if cells.count("") < len(cells):
            # An error, such as #REF!, becomes the text that a CSV would have in its place.
            yield number, margin + [getattr(cell, "value", cell) for cell in cells]


def _sliced_rows(slices: Iterable[BinaryIO], name: str) -> Iterator[Row]:
    from python_calamine import CalamineWorkbook

    last = 0
    for file in slices:
        tab = CalamineWorkbook.from_filelike(file).get_sheet_by_name(name, load_merged_cells=False)
        for number, cells in _rows(tab, is_slice=True):
            if number <= last:
                raise ValueError("The rows are out of order")
            last = number
            yield number, cells


def _visible_tabs(file: BinaryIO) -> Iterator[tuple[str, Any]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    for tab in book.sheets_metadata:
        if tab.typ == SheetTypeEnum.WorkSheet and tab.visible == SheetVisibleEnum.Visible:
            yield tab.name, book.get_sheet_by_name(tab.name, load_merged_cells=False)


def _tabs(folder: Path, whole_bytes: int, slice_bytes: int) -> Iterator[tuple[str, Iterator[Row]]]:
    with (folder / "book").open("rb") as file:
        if not (parts := xlsx_slices.large_parts(file, whole_bytes)):
            for name, tab in _visible_tabs(file):
                yield name, _rows(tab)
                del tab  # Before the next one is loaded.
            return
        _limit(resource.RLIMIT_AS, BASE_MEMORY)
        with (folder / "strings").open("w+b") as strings:
            slicer = xlsx_slices.Slicer(ZipFile(file), parts, slice_bytes, strings)
            for name, tab in _visible_tabs(slicer.index()):
                yield name, _sliced_rows(slicer.slices(int(tab.to_python()[0][0])), name)


def _write(rows: Iterator[Row], path: Path) -> None:
    width = 0
    with path.open("wb") as file:
        file.seek(WIDTH_BYTES)  # Slices differ in width, so the tab's is known only at the end.
        while batch := list(islice(rows, BATCH_ROWS)):
            width = max(width, *(len(cells) for _, cells in batch))
            pickle.dump(batch, file)
        pickle.dump([], file)
        file.seek(0)
        file.write(width.to_bytes(WIDTH_BYTES))


def _limit(kind: int, limit: int) -> None:
    with suppress(ValueError):  # The platform's own limit is already lower.
        resource.setrlimit(kind, (limit, limit))


def _main(folder: Path, whole_bytes: int, slice_bytes: int, base_disk: int) -> None:
    from python_calamine import CalamineError

    size = (folder / "book").stat().st_size
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_AS, BASE_MEMORY + MEMORY_PER_BYTE * size)
    _limit(resource.RLIMIT_CPU, BASE_SECONDS + SECONDS_PER_MEGABYTE * size // MEGABYTE)
    disk = base_disk + DISK_PER_BYTE * size
    _limit(resource.RLIMIT_FSIZE, disk)
    names: list[str] = []
    try:
        for name, rows in _tabs(folder, whole_bytes, slice_bytes):
            used = sum(file.stat().st_size for file in folder.iterdir()) - size
            _limit(resource.RLIMIT_FSIZE, max(disk - used, 0))  # The limit is for each file.
            _write(rows, folder / str(len(names)))
            names.append(name)
    except (CalamineError, OSError) as error:
        is_too_large = "limit exceeded" in str(error) or getattr(error, "errno", None) == errno.EFBIG
        sys.exit(TOO_LARGE if is_too_large else DAMAGED)
    except (BadZipFile, EOFError, IndexError, RuntimeError, ValueError, zlib.error):  # RuntimeError: a password.
        sys.exit(DAMAGED)
    pickle.dump(names, sys.stdout.buffer)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

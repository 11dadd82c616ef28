"""Many return files at once, loose or in ZIP files. One that is refused does not stop the others."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import date
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple, final

from typing_extensions import TypedDict  # Pydantic describes only this one in OpenAPI, before Python 3.12.

from app.core.errors import InvalidInput
from app.core.text import printable
from app.intake.progress import Progress, Stage, unheard
from app.intake.return_files.load import import_return_file
from app.intake.return_files.preview import Preview
from app.intake.return_files.summary import FileImported
from app.sources import registry
from app.sources.cnab.lines import MAX_BYTES
from app.sources.cnab.reader import read_heading

MOST_IN_A_ZIP = 2000
MOST_UNPACKED = 10 * MAX_BYTES


class GivenFile(NamedTuple):
    name: str
    open: Callable[[], AbstractContextManager[BinaryIO]]
    """Raises InvalidInput if it cannot be opened."""


@final
class RefusedFile(TypedDict):
    file: str
    error: str
    field: str | None


def import_return_files(
    given: Sequence[GivenFile],
    source: str | None,
    *,
    by: str,
    source_of_unknown: str | None = None,
    bank: str | None = None,
    dry_run: bool = False,
    progress: Progress = unheard,
) -> list[FileImported | RefusedFile]:
    """With no `source`, each finds its own. They are imported in the bank's order, and answered in the one given."""
    if source or not registry.sources():
        registry.choose_source(source)
    results: dict[int, FileImported | RefusedFile] = {}
    preview = Preview()
    with ExitStack() as archives:
        files = [file for each in given for file in _unpacked(each, archives)]
        for done, place in enumerate(sorted(range(len(files)), key=lambda place: _bank_order(files[place]))):

            def overall(stage: Stage, fraction: float, done: int = done) -> None:
                progress("importing" if done else stage, (done + fraction) / len(files))

            name = printable(files[place].name)
            try:
                with files[place].open() as data:
                    results[place] = import_return_file(
                        data,
                        source,
                        name=name,
                        by=by,
                        source_of_unknown=source_of_unknown,
                        bank=bank,
                        dry_run=dry_run,
                        preview=preview,
                        progress=overall,
                    )
            except InvalidInput as error:
                results[place] = RefusedFile(file=name, error=str(error), field=error.field)
    return [results[place] for place in sorted(results)]


def _bank_order(file: GivenFile) -> tuple[date, int]:
    try:
        with file.open() as data:
            heading = read_heading(data)
    except InvalidInput:
        return date.max, 0
    return heading.date or date.max, heading.sequence


def _unpacked(file: GivenFile, archives: ExitStack) -> list[GivenFile]:
    """The file itself, or those that it holds. A ZIP that cannot be read stands for itself, and says why if opened."""
    try:
        with file.open() as data:
            if data.read(2) != b"PK":
                return [file]
        with _zip_errors():
            archive = archives.enter_context(zipfile.ZipFile(archives.enter_context(file.open())))
        members = [member for member in archive.infolist() if _is_a_file_of_its_owner(member)]
        if not 0 < len(members) <= MOST_IN_A_ZIP or sum(member.file_size for member in members) > MOST_UNPACKED:
            raise InvalidInput(f"Um ZIP deve ter de 1 a {MOST_IN_A_ZIP} arquivos, e até 1 GB depois de aberto.")
        if "[Content_Types].xml" in archive.namelist():
            raise InvalidInput("Este arquivo é uma planilha ou um documento, e não um retorno.")
    except InvalidInput as error:
        return [GivenFile(file.name, partial(_refuse, error))]
    return [GivenFile(PurePosixPath(each.filename).name, partial(_extracted, archive, each)) for each in members]


def _is_a_file_of_its_owner(member: zipfile.ZipInfo) -> bool:
    """Not a folder, nor what an operating system leaves in one."""
    name = PurePosixPath(member.filename).name.lower()
    return not (member.is_dir() or name.startswith(".") or name in ("thumbs.db", "desktop.ini"))


@contextmanager
def _extracted(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[BinaryIO]:
    if member.file_size > MAX_BYTES:
        raise InvalidInput(f"O arquivo passa do limite de {MAX_BYTES // 1_000_000} MB.")
    with tempfile.TemporaryFile() as copy:
        with _zip_errors(), archive.open(member) as packed:
            shutil.copyfileobj(packed, copy)
        copy.seek(0)
        yield copy


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):  # RuntimeError: it has a password.
        raise InvalidInput("O ZIP está danificado ou tem senha. Abra-o, e envie os arquivos.") from None


def _refuse(error: InvalidInput) -> AbstractContextManager[BinaryIO]:
    raise error

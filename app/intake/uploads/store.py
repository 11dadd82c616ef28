"""Keeping an upload, and asking for its preview or its import."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO, Literal

from pydantic import TypeAdapter

from app.broker.enqueue import wake
from app.broker.jobs import RUN_UPLOADS
from app.core import jsontext
from app.core.errors import Conflict, NotFound
from app.core.text import printable
from app.db.connection import after_commit, connection, db, transaction
from app.db.rows import Row, select_rows
from app.intake.sheets import SheetMapping
from app.ledger.billing.drafts import SameReference
from app.sources import registry

BLOCK = 2**20
REFUSED_ROWS = -1
"""In place of a file's number."""

Kind = Literal["sheet", "return_files"]

_STATE = (
    "id, version, kind, names, options, dry_run, status, stage, percent, error, error_field, created_by, created_at"
)


@dataclass(frozen=True)
class Options:
    source: str | None = None
    bank: str | None = None
    same_reference: SameReference | None = None
    mapping: SheetMapping = field(default_factory=SheetMapping)
    source_of_unknown: str | None = None
    """Of the return files whose account is no source's yet."""


def options_of(upload: Row) -> Options:
    return TypeAdapter(Options).validate_python(upload["options"])


def add_upload(kind: Kind, files: Sequence[tuple[str, BinaryIO]], options: Options, *, by: str, dry_run: bool) -> int:
    if options.source or not registry.sources():
        registry.choose_source(options.source)
    with transaction():
        ((upload_id,),) = db.execute_sql(
            "insert into uploads (kind, names, options, dry_run, created_by) values (%s, %s, %s, %s, %s) returning id",
            (kind, [printable(name)[:200] for name, _ in files], jsontext.dumps(options), dry_run, by),
        )
        for number, (_, file) in enumerate(files):
            keep_file(upload_id, number, file)
        after_commit(lambda: wake([RUN_UPLOADS()]))
    return int(upload_id)


def find_upload(upload_id: int, *, with_result: bool = True) -> Row:
    with connection():
        query = f"select {_STATE}{', result' * with_result} from uploads where id = %(id)s"
        for upload in select_rows(query, id=upload_id):
            return upload
    raise NotFound("Este envio não existe, ou já foi apagado: envie o arquivo de novo.")


def latest_uploads(limit: int) -> list[Row]:
    with connection():
        return select_rows(f"select {_STATE} from uploads order by id desc limit %(limit)s", limit=limit)


def preview_again(upload_id: int, version: int, options: Options, *, by: str) -> None:
    for source in filter(None, (options.source, options.source_of_unknown)):
        registry.source(source)
    _run_again(upload_id, version, "status in ('done', 'refused') and dry_run", by=by, dry_run=True, options=options)


def import_previewed(upload_id: int, version: int, *, by: str) -> None:
    """`version` is that of the preview which the caller saw."""
    _run_again(upload_id, version, "status = 'done' and dry_run", by=by, dry_run=False)


def _run_again(
    upload_id: int, version: int, condition: str, *, by: str, dry_run: bool, options: Options | None = None
) -> None:
    find_upload(upload_id, with_result=False)
    with transaction():
        asked = db.execute_sql(
            f"""
            update uploads set status = 'waiting', version = version + 1, starts = 0, stage = null, percent = null,
                               result = null, error = null, error_field = null, dry_run = %s,
                               options = coalesce(%s, options), created_by = %s, updated_at = now()
            where id = %s and version = %s and {condition}
            """,
            (dry_run, options and jsontext.dumps(options), by, upload_id, version),
        )
        if not asked.rowcount:
            raise Conflict("Este envio mudou desde que você o viu, ou já está sendo importado. Abra-o de novo.")
        after_commit(lambda: wake([RUN_UPLOADS()]))


def keep_file(upload_id: int, number: int, file: BinaryIO) -> None:
    """Inside a transaction."""
    db.execute_sql("delete from upload_blocks where upload_id = %s and file = %s", (upload_id, number))
    file.seek(0)
    for place, data in enumerate(iter(partial(file.read, BLOCK), b"")):
        db.execute_sql("insert into upload_blocks values (%s, %s, %s, %s)", (upload_id, number, place, data))


def blocks_of(upload_id: int, number: int) -> Iterator[bytes]:
    """No connection is held between two of them."""
    query = "select data from upload_blocks where (upload_id, file, place) = (%s, %s, %s)"
    for place in range(2**31):
        with connection():
            found = db.execute_sql(query, (upload_id, number, place)).fetchone()
        if found is None:
            return
        yield bytes(found[0])


def refused_rows(upload_id: int) -> Iterator[bytes]:
    """As a CSV."""
    upload = find_upload(upload_id, with_result=False)
    if (upload["kind"], upload["status"]) != ("sheet", "done"):
        raise Conflict("Só uma planilha que já foi lida tem linhas recusadas.")
    return blocks_of(upload_id, REFUSED_ROWS)


@contextmanager
def open_file(upload_id: int, number: int) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(blocks_of(upload_id, number))
        copy.seek(0)
        yield copy

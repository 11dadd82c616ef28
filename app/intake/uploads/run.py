"""`run_uploads`: previews and imports what was uploaded, one at a time in the whole fleet."""

import tempfile
import time
from functools import partial

from app.broker.enqueue import enqueue
from app.broker.jobs import RUN_UPLOADS
from app.core import jsontext
from app.core.errors import InvalidInput, TransientError, trace
from app.core.log import log
from app.core.settings import settings
from app.core.stopping import stopping
from app.db.connection import connection, db, transaction
from app.db.errors import UNREACHABLE, explain
from app.db.leases import Lease, exclusive
from app.db.rows import Row, select_rows
from app.intake.progress import Progress, Stage
from app.intake.return_files import GivenFile, import_return_files
from app.intake.sheets import UnknownColumns, import_sheet
from app.intake.uploads.store import REFUSED_ROWS, keep_file, open_file, options_of

MOST_STARTS = 3
LEASES = 3  # Opening a large workbook shows no progress, and may outlast one.
PROGRESS_SECONDS = 0.3

BROKE = "Algo deu errado no Liquida. Avise quem o administra: o motivo está no log. Enviar de novo é seguro."
KEPT_STOPPING = "O trabalho foi interrompido várias vezes. Divida o arquivo, ou envie-o de novo: isso é seguro."

_UNFINISHED = "select id from uploads where status in ('waiting', 'running') order by id limit 1"


class _Interrupted(Exception):
    """The process is stopping, or another has taken over."""


def run_uploads() -> None:
    """One that is found running was left by a worker that went away. It starts again, which repeats nothing."""
    while _any_unfinished():  # One may come just as the lease is given back.
        with exclusive(RUN_UPLOADS.actor, LEASES * settings().lease_seconds) as lease:
            if lease is None:
                return
            try:
                _run_next(lease)
            except _Interrupted:
                return


def relay_uploads() -> None:
    """For those whose message was lost."""
    if _any_unfinished():
        enqueue([RUN_UPLOADS()])


def _any_unfinished() -> bool:
    with connection():
        return bool(select_rows(_UNFINISHED))


def _run_next(lease: Lease) -> None:
    with connection():
        started = select_rows(
            f"""
            update uploads set status = 'running', starts = starts + 1, updated_at = now() where id = ({_UNFINISHED})
            returning id, version, kind, names, options, dry_run, starts, created_by
            """
        )
    for upload in started:
        try:
            if upload["starts"] > MOST_STARTS:
                raise InvalidInput(KEPT_STOPPING)
            _finish(upload, _import(upload, _progress_of(upload, lease)))
        except InvalidInput as error:
            _finish(upload, {"columns": error.columns} if isinstance(error, UnknownColumns) else None, error)
        except (_Interrupted, TransientError, *UNREACHABLE):
            raise
        except Exception as error:
            log.error("upload.failed", upload_id=upload["id"], error=explain(error), traceback=trace(error))
            _finish(upload, None, InvalidInput(BROKE))


def _import(upload: Row, progress: Progress) -> object:
    options = options_of(upload)
    by, dry_run = upload["created_by"], upload["dry_run"]
    files = [GivenFile(name, partial(open_file, upload["id"], number)) for number, name in enumerate(upload["names"])]
    if upload["kind"] == "return_files":
        return import_return_files(
            files,
            options.source,
            by=by,
            source_of_unknown=options.source_of_unknown,
            bank=options.bank,
            dry_run=dry_run,
            progress=progress,
        )
    with files[0].open() as file, tempfile.TemporaryFile() as refused:
        imported = import_sheet(
            file,
            options.source,
            by=by,
            name=files[0].name,
            same_reference=options.same_reference,
            mapping=options.mapping,
            dry_run=dry_run,
            refused_to=refused,
            progress=progress,
        )
        with transaction():
            keep_file(upload["id"], REFUSED_ROWS, refused)
    return imported


def _progress_of(upload: Row, lease: Lease) -> Progress:
    last_told = 0.0

    def tell(stage: Stage, fraction: float) -> None:
        nonlocal last_told
        if time.monotonic() - last_told < PROGRESS_SECONDS:
            return
        last_told = time.monotonic()
        if stopping.is_set() or not lease.renew():
            raise _Interrupted
        with connection():
            db.execute_sql(
                "update uploads set stage = %s, percent = %s, updated_at = now() where id = %s",
                (stage, int(fraction * 100), upload["id"]),
            )

    return tell


def _finish(upload: Row, result: object, error: InvalidInput | None = None) -> None:
    status = "refused" if error else "done"
    with connection():
        db.execute_sql(
            "update uploads set status = %s, result = %s, error = %s, error_field = %s, stage = null, percent = null,"
            " updated_at = now() where id = %s and version = %s",
            (
                status,
                jsontext.dumps(result),
                error and str(error),
                error and error.field,
                upload["id"],
                upload["version"],
            ),
        )
    log.info("upload.finished", upload_id=upload["id"], status=status, dry_run=upload["dry_run"])

"""Sheets and return files, as `liquida import` and `liquida cnab` take them: at once, or by a worker."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Query, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.core.fields import LARGEST_ID, Key
from app.db.rows import Row
from app.intake import return_files, sheets
from app.intake.progress import Stage
from app.intake.return_files import FileImported, RefusedFile
from app.intake.sheets import SheetImported, SheetMapping
from app.intake.sheets.table import Column
from app.intake.uploads import store
from app.ledger.billing.drafts import SameReference
from app.ledger.corrections.files import undo_file
from app.web.api.fields import Id, Input, Money, Note, Number
from app.web.api.paging import Cursor, Limit, Page, page_of
from app.web.api.routing import By, UploadRoute, api_router

files_router = api_router("Files", UploadRoute)
router = api_router("Files")

Source = Annotated[Key | None, Query(description="Needed only where neither the file nor its account says which.")]
Bank = Annotated[str | None, Query(pattern=r"^[0-9]{1,3}$", description="Its code, if the file's header has another.")]
DryRun = Annotated[bool, Query(description="Say what would happen, and write nothing.")]

# An import keeps a core busy, so the others wait, on disk.
_ONE_AT_A_TIME = CapacityLimiter(1)


class UnknownColumns(BaseModel):
    columns: list[Column]


class Upload(BaseModel):
    id: int
    version: int
    kind: store.Kind
    names: list[str]
    dry_run: bool
    status: Literal["waiting", "running", "done", "refused"]
    stage: Stage | None
    percent: int | None = Field(description="Of its stage.")
    error: str | None = Field(description="Why it was refused.")
    result: SheetImported | list[FileImported | RefusedFile] | UnknownColumns | None
    created_at: datetime


class Previewed(Input):
    version: Number = Field(description="That of the preview which you saw. If it has changed, the answer is 409.")


class ReturnFile(BaseModel):
    id: int
    source: str
    name: str
    status: Literal["imported", "partly_imported", "undone", "partly_undone"]
    bank: str
    layout: str | None
    account: str | None
    company: str | None
    file_date: date | None
    sequence: int | None
    titles: int | None
    counts: dict[str, int] | None
    valor: Money | None = Field(description="Of all the payments that it states, as with the fees.")
    tarifa: Money | None
    imported_by: str
    created_at: datetime
    undone_by: str | None
    undone_at: datetime | None


class Undo(Input):
    note: Note


class Undone(BaseModel):
    payments: int
    valor: Money
    tarifa: Money


async def _sheet_options(
    source: Source = None,
    same_reference: Annotated[SameReference | None, Query(description="One reference with several due dates.")] = None,
    column: Annotated[list[Key] | None, Query(description="TITLE=FIELD, as `liquida import --column`.")] = None,
    status: Annotated[list[Key] | None, Query(description="WORD=open, paid or cancelled.")] = None,
    account: Annotated[list[Key] | None, Query(description="TEXT=SOURCE.")] = None,
) -> store.Options:
    return store.Options(
        source, None, same_reference, SheetMapping.from_pairs(column or [], status or [], account or [])
    )


SheetOptions = Annotated[store.Options, Depends(_sheet_options)]


@files_router.post("/sheets")
async def upload_sheet(file: UploadFile, by: By, options: SheetOptions, dry_run: DryRun = False) -> SheetImported:
    """Load customers, charges and boletos from a CSV or a workbook. Good rows load even when others are in `errors`."""

    def run() -> SheetImported:
        return sheets.import_sheet(
            file.file,
            options.source,
            by=by,
            name=file.filename,
            same_reference=options.same_reference,
            mapping=options.mapping,
            dry_run=dry_run,
        )

    return await to_thread.run_sync(run, limiter=_ONE_AT_A_TIME)


@files_router.post("/return-files")
async def upload_return_file(
    file: UploadFile, by: By, source: Source = None, bank: Bank = None, dry_run: DryRun = False
) -> FileImported:
    """Import a CNAB 240 or 400 return file. A damaged one is refused whole, and a repeated one adds nothing."""

    def run() -> FileImported:
        name = file.filename or "upload"
        return return_files.import_return_file(file.file, source, name=name, by=by, bank=bank, dry_run=dry_run)

    return await to_thread.run_sync(run, limiter=_ONE_AT_A_TIME)


@router.get("/return-files", response_model=Page[ReturnFile])
def list_return_files(source: Annotated[Key | None, Query()] = None, cursor: Cursor = None, limit: Limit = 100) -> Row:
    """Newest first."""
    return page_of(return_files.list_files(source, int(cursor or LARGEST_ID), limit + 1), limit)


@router.post("/return-files/{id}/undo", response_model=Undone)
def undo_return_file(id: Id, body: Undo, by: By) -> dict[str, Any]:
    """Take back the payments, fees and changes that only this file reported."""
    return undo_file(by, id, body.note)._asdict()


@files_router.post("/uploads/sheets", status_code=202, response_model=Upload)
def queue_sheet(file: UploadFile, by: By, options: SheetOptions, dry_run: DryRun = False) -> Row:
    """As `/sheets`, but a worker does it. Ask for the upload until it is `done` or `refused`."""
    files = [(file.filename or "upload", file.file)]
    return get_upload(store.add_upload("sheet", files, options, by=by, dry_run=dry_run))


@files_router.post("/uploads/return-files", status_code=202, response_model=Upload)
def queue_return_files(
    file: list[UploadFile], by: By, source: Source = None, bank: Bank = None, dry_run: DryRun = False
) -> Row:
    """As `/return-files`, but a worker does it, and there may be many files or ZIP files of them."""
    files = [(each.filename or "upload", each.file) for each in file]
    return get_upload(store.add_upload("return_files", files, store.Options(source, bank), by=by, dry_run=dry_run))


@router.get("/uploads/{id}", response_model=Upload)
def get_upload(id: Id) -> Row:
    """It is kept for a day."""
    return store.find_upload(id)


@router.post("/uploads/{id}/import", status_code=202, response_model=Upload)
def import_upload(id: Id, body: Previewed, by: By) -> Row:
    """Import what a dry run has previewed, without sending it again."""
    store.import_previewed(id, body.version, by=by)
    return get_upload(id)


@router.get("/uploads/{id}/refused", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def get_refused_rows(id: Id) -> StreamingResponse:
    """A sheet's refused rows, each with its number and its problem."""
    return StreamingResponse(store.refused_rows(id), media_type="text/csv")

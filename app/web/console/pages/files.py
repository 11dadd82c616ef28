"""Sending sheets and return files, and the list of return files with their undo."""

from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from app.core.errors import InvalidInput
from app.core.fields import LARGEST_ID
from app.core.money import brl
from app.intake.return_files import find_file, list_files
from app.intake.return_files.register import lines_of
from app.intake.return_files.summary import LABELS
from app.intake.sheets import template
from app.intake.uploads import store
from app.ledger.corrections.files import at_stake, undo_file
from app.sources import registry
from app.web.console.paging import PAGE_AND_ONE, Cursor, paged
from app.web.console.rendering import download, page, redirect
from app.web.console.routing import By, Id, Reason, ShutRoute, console_router
from app.web.edge import MAX_UPLOAD_BYTES

UPLOADS_SHOWN = 5
LINES_SHOWN = 300


class UploadRoute(ShutRoute):
    body_limit = MAX_UPLOAD_BYTES


router = console_router(UploadRoute)

Source = Annotated[str, Form()]


@router.get("/arquivos")
def files(request: Request, antes: Cursor = LARGEST_ID) -> Response:
    imported = paged(request, list_files(before=antes, limit=PAGE_AND_ONE), "antes")
    uploads = store.latest_uploads(UPLOADS_SHOWN)
    return page(request, "files.html", sources=registry.sources(), limit=MAX_UPLOAD_BYTES, uploads=uploads, **imported)


@router.get("/arquivos/modelo.xlsx")
def blank_sheet() -> Response:
    return download([template.blank_sheet()], template.FILE_NAME)


@router.post("/arquivos/planilha")
def send_sheet(request: Request, by: By, arquivo: UploadFile, fonte: Source = "") -> Response:
    return _preview(request, "sheet", [arquivo], fonte, by)


@router.post("/arquivos/retorno")
def send_return_files(request: Request, by: By, arquivo: list[UploadFile], fonte: Source = "") -> Response:
    return _preview(request, "return_files", arquivo, fonte, by)


@router.get("/arquivos/retornos/{file_id}")
def return_file(request: Request, file_id: Id) -> Response:
    file = find_file(str(file_id), None)
    lines = lines_of(file, LINES_SHOWN)
    return page(request, "return_file.html", file=file, lines=lines, at_stake=at_stake(file_id), outcomes=LABELS)


@router.post("/arquivos/retornos/{file_id}/desfazer")
def undo(request: Request, file_id: Id, by: By, motivo: Reason) -> Response:
    undone = undo_file(by, file_id, motivo)
    notice = f"Arquivo desfeito: saíram {brl(undone.valor)} de pagamentos e {brl(undone.tarifa)} de tarifas."
    return redirect(request, f"/arquivos/retornos/{file_id}", notice)


def _preview(request: Request, kind: store.Kind, sent: list[UploadFile], source: str, by: str) -> Response:
    if source and source not in registry.sources():
        raise InvalidInput("Escolha uma das fontes da lista.")
    given = [(each.filename or "arquivo", each.file) for each in sent]
    upload_id = store.add_upload(kind, given, store.Options(source or None), by=by, dry_run=True)
    return redirect(request, f"/arquivos/envios/{upload_id}")

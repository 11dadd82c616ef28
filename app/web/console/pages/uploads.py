"""What was sent: its progress, its preview with the questions that it raises, and its import."""

from dataclasses import replace
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import HTMLResponse

from app.core.errors import InvalidInput
from app.intake.sheets import SheetMapping
from app.intake.sheets.header import IGNORED, LABELS
from app.intake.uploads import store
from app.ledger.billing.drafts import SameReference
from app.web.console.rendering import download, fragment, page, redirect
from app.web.console.routing import By, Id, console_router

router = console_router()

Version = Annotated[int, Form(ge=1, le=2**31 - 1)]
Texts = Annotated[list[str], Form(default_factory=list)]


@router.get("/arquivos/envios/{upload_id}")
def upload(request: Request, upload_id: Id) -> Response:
    return page(request, "upload.html", upload=store.find_upload(upload_id), fields={IGNORED: "Não usar", **LABELS})


@router.get("/arquivos/envios/{upload_id}/andamento")
def progress(upload_id: Id) -> Response:
    found = store.find_upload(upload_id, with_result=False)
    if found["status"] in ("done", "refused"):
        return Response(status_code=204)
    return HTMLResponse(fragment("upload/progress.html", upload=found))


@router.get("/arquivos/envios/{upload_id}/recusadas.csv")
def refused_rows(upload_id: Id) -> Response:
    return download(store.refused_rows(upload_id), f"linhas-recusadas-{upload_id}.csv")


@router.post("/arquivos/envios/{upload_id}/ajuste")
def adjust(
    request: Request,
    upload_id: Id,
    by: By,
    versao: Version,
    titulo: Texts,
    campo: Texts,
    palavra: Texts,
    situacao: Texts,
    conta: Texts,
    fonte: Texts,
    mesma_referencia: Annotated[SameReference | None, Form()] = None,
    padrao: Annotated[str | None, Form()] = None,
) -> Response:
    """Each form sends only what it asks about, and what was said before stays."""
    options = store.options_of(found := store.find_upload(upload_id, with_result=False))
    if padrao:
        options = (
            replace(options, source=padrao) if found["kind"] == "sheet" else replace(options, source_of_unknown=padrao)
        )
    said = options.mapping
    mapping = SheetMapping(
        said.columns | _answers(titulo, campo),
        said.statuses | _answers(palavra, situacao),
        said.accounts | _answers(conta, fonte),
    )
    choice = mesma_referencia or options.same_reference
    store.preview_again(upload_id, versao, replace(options, same_reference=choice, mapping=mapping), by=by)
    return redirect(request, f"/arquivos/envios/{upload_id}")


@router.post("/arquivos/envios/{upload_id}/importacao")
def confirm(request: Request, upload_id: Id, by: By, versao: Version, conferida: Texts) -> Response:
    result = store.find_upload(upload_id)["result"]
    new_accounts = {file["source"] for file in result if file.get("is_new_account")} if isinstance(result, list) else ()
    if not set(conferida).issuperset(new_accounts):
        raise InvalidInput("Confirme que a conta do arquivo é mesmo a da fonte.")
    store.import_previewed(upload_id, versao, by=by)
    return redirect(request, f"/arquivos/envios/{upload_id}")


def _answers(asked: list[str], answers: list[str]) -> dict[str, str]:
    return {text: answer for text, answer in zip(asked, answers, strict=False) if answer}

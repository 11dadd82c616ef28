"""The review queue."""

from fastapi import Request, Response

from app.core.errors import InvalidInput, NotFound
from app.core.statuses import ReviewAction
from app.db.connection import connection
from app.db.rows import Row
from app.ledger.corrections import reviews
from app.ledger.corrections.gate import Caller, Corrected
from app.ledger.details import read_payments
from app.ledger.review_queue import list_open, review_detail
from app.ledger.story import charge_story
from app.web.console.confirming import CorrectionForm, Look, Posted, correct
from app.web.console.paging import PAGE_AND_ONE, Cursor, paged
from app.web.console.rendering import page, redirect
from app.web.console.routing import Id, console_router

router = console_router()


@router.get("/revisoes")
def queue(request: Request, depois: Cursor = 0) -> Response:
    return page(request, "reviews.html", **paged(request, list_open(depois, PAGE_AND_ONE), "depois"))


@router.get("/revisoes/{review_id}")
def review(request: Request, review_id: Id) -> Response:
    found = _find(review_id)
    story = charge_story(found["charge_id"]) if found["charge_id"] else None
    with connection():
        payments = read_payments([found["payment_id"]]) if found["payment_id"] else []
    elsewhere = [part for payment in payments for part in payment["parts"] if part["charge_id"] != found["charge_id"]]
    return page(request, "review.html", review=found, story=story, elsewhere=elsewhere, following=_after(review_id))


@router.post("/revisoes/{review_id}/reabertura")
def reopen(request: Request, review_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return reviews.reopen(caller, review_id, form.motivo)

    def then(result: Corrected) -> Response:
        if result.review_id is None:
            return redirect(request, f"/pagamentos/{result.payment_id}", "A resposta foi desfeita, e já não há dúvida.")
        return redirect(request, f"/revisoes/{result.review_id}", "A resposta foi desfeita. Decida de novo.")

    return correct(request, form, act, then)


@router.post("/revisoes/{review_id}/{action}")
def decide(request: Request, review_id: Id, action: ReviewAction, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        if action == "pay" and not form.forma:
            raise InvalidInput("Informe a forma do pagamento.")
        return reviews.resolve(caller, review_id, action, form.motivo, **form.options())

    def then(_: Corrected) -> Response:
        if not _find(review_id)["closed_at"]:
            return redirect(
                request, f"/revisoes/{review_id}", "Registrado. A revisão continua aberta, com o que resta."
            )
        if following := _after(review_id):
            return redirect(request, following, f"Revisão nº {review_id} encerrada. Esta é a próxima.")
        return redirect(request, "/revisoes", f"Revisão nº {review_id} encerrada.")

    # One wrong digit in a reference would send a stranger the receipt.
    look: Look = "always" if form.referencia else "if_credit" if action == "pay" else "never"
    return correct(request, form, act, then, look)


def _find(review_id: int) -> Row:
    try:
        return review_detail(review_id)
    except NotFound:
        raise NotFound("Esta revisão não existe.") from None


def _after(review_id: int) -> str | None:
    following = list_open(review_id, 1)
    return f"/revisoes/{following[0]['id']}" if following else None

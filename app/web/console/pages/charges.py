"""Search, and the story of a charge or of money that has none."""

from fastapi import Request, Response

from app.core.errors import NotFound
from app.core.fields import LARGEST_ID
from app.db.connection import connection
from app.ledger.details import other_open_charges, read_payments
from app.ledger.search import held_payments, latest_charges, search
from app.ledger.story import Story, boleto_story, charge_story, payment_story
from app.web.console.paging import PAGE_AND_ONE, Cursor, paged
from app.web.console.rendering import page, redirect
from app.web.console.routing import Id, console_router
from app.web.console.timeline import timeline

router = console_router()


@router.get("/busca")
def find(request: Request, q: str = "", antes: Cursor = LARGEST_ID) -> Response:
    if not q.strip():
        latest = paged(request, latest_charges(antes, PAGE_AND_ONE), "antes")
        return page(request, "search.html", q="", held=[], cut=False, **latest)
    found = search(q)
    if len(found.charges) == 1 and not found.held:
        return redirect(request, f"/cobrancas/{found.charges[0]['id']}")
    return page(request, "search.html", q=q.strip(), rows=found.charges, held=found.held, cut=found.more, more=None)


@router.get("/retidos")
def held(request: Request, antes: Cursor = LARGEST_ID) -> Response:
    return page(request, "held.html", **paged(request, held_payments(antes, PAGE_AND_ONE), "antes"))


@router.get("/cobrancas/{charge_id}")
def charge(request: Request, charge_id: Id) -> Response:
    return _tell(request, charge_story(charge_id))


@router.get("/boletos/{boleto_id}")
def boleto(request: Request, boleto_id: Id) -> Response:
    return _tell(request, boleto_story(boleto_id))


@router.get("/pagamentos/{payment_id}")
def payment(request: Request, payment_id: Id) -> Response:
    home = home_of(payment_id)
    return _tell(request, payment_story(payment_id)) if home == request.url.path else redirect(request, home)


def home_of(payment_id: int) -> str:
    """The page of the charge that has most of it or, while any of it is held, its own."""
    with connection():
        found = read_payments([payment_id])
    if not found:
        raise NotFound("Este pagamento não existe.")
    [payment] = found
    is_placed = payment["charge_id"] and not payment["held"]
    return f"/cobrancas/{payment['charge_id']}" if is_placed else f"/pagamentos/{payment_id}"


def _tell(request: Request, story: Story) -> Response:
    others = other_open_charges(story.charge) if story.charge else []
    return page(request, "story.html", story=story, steps=timeline(story), others=others)

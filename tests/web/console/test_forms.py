"""What a browser does not show: forms sent twice, stale or wrong."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from bs4 import BeautifulSoup

from app.core.clock import today
from app.db.connection import transaction
from app.db.failed_jobs import open_failure
from app.outbox import endpoints
from app.sandbox.waiting import wait_for
from app.web.console import paging
from app.web.console.pages.files import UploadRoute
from tests.support import scalar, sql
from tests.support.console import alert
from tests.support.stories import bill, hear, pay

pytestmark = pytest.mark.usefixtures("broker", "bank")


def at_once(console, path, fields):
    with ThreadPoolExecutor(4) as pool:
        return sorted(pool.map(lambda _: console.submit(path, fields).status_code, range(4)))


def test_a_payment_or_a_refund_that_is_sent_several_times_is_recorded_once(console):
    charge = bill(1)

    payment = {"valor": "40,00", "dia": today(), "forma": "pix", "motivo": "Pix", "visto": "INV-1=1"}
    assert at_once(console, f"/cobrancas/{charge}/pagamento", payment) == [303, 409, 409, 409]
    refund = {"valor": "10,00", "motivo": "Engano", "versao": 1}
    assert at_once(console, "/pagamentos/1/estorno", refund) == [303, 409, 409, 409]

    assert sql("select valor from transactions order by id") == [(Decimal(40),), (Decimal(-10),)]


def test_a_payment_is_not_typed_on_top_of_one_that_the_bank_is_reporting(console):
    charge = bill(1)
    payment = {"valor": "100,00", "dia": today(), "forma": "pix", "motivo": "Comprovante", "visto": "INV-1=1"}

    with ThreadPoolExecutor(1) as pool, transaction():
        hear(1, "102.00")
        sent = pool.submit(console.submit, f"/cobrancas/{charge}/pagamento", payment)
        wait_for(lambda: scalar("select count(*) from pg_locks where locktype = 'advisory' and not granted"))

    assert sent.result().status_code == 409
    assert sql("select valor_pago from payments") == [(Decimal(102),)]


def test_a_part_of_a_credit_is_refunded_once_and_its_review_stays_open(console):
    bill(1)
    pay(1, "150.00")
    seen = console.html("/revisoes/1").find(attrs={"name": "visto"})["value"]

    statuses = at_once(console, "/revisoes/1/refund", {"valor": "20,00", "motivo": "Devolvido", "visto": seen})

    assert statuses == [303, 409, 409, 409]
    assert sql("select valor, closed_at from reviews") == [(Decimal(30), None)]


def test_a_payment_moves_only_to_the_charge_that_was_shown(console):
    first, _, third = bill(1), bill(2), bill(3)
    pay(1)

    def move(**fields):
        response = console.submit("/pagamentos/1/cobranca", {"motivo": "Boleto trocado", **fields})
        return response, scalar("select charge_id from allocations where valor > 0")

    def shown(reference):
        return BeautifulSoup(move(referencia=reference)[0].text, "html.parser").find(attrs={"name": "conferido"})[
            "value"
        ]

    attempts = [
        {"referencia": "INV-9"},
        {"referencia": "INV-3", "conferido": shown("INV-2")},
        {"referencia": " INV-3", "conferido": shown(" INV-3")},
    ]
    results = [(response.status_code, charge) for response, charge in (move(**fields) for fields in attempts)]
    assert results == [(404, first), (200, first), (303, third)]
    assert "para a cobrança INV-3" in console.html(f"/cobrancas/{first}").text


def test_a_wrong_form_is_refused_with_its_reason_and_writes_nothing(console):
    charge = bill(1)
    right = {"valor": "40,00", "dia": today(), "forma": "pix", "motivo": "Pix", "visto": "INV-1=1"}
    wrongs = [
        ({"valor": "-5"}, "não é um valor positivo"),
        ({"dia": "31/02/2027"}, "não é uma data válida"),
        ({"dia": "2095-01-01"}, "futur"),
        ({"forma": ""}, "a forma do pagamento"),
        ({"juros": "40,00"}, "menores"),
        ({"motivo": "  "}, "Diga o motivo"),
        ({"motivo": "a\x00b"}, "caractere inválido"),
    ]

    for wrong, reason in wrongs:
        status, message = alert(console.submit(f"/cobrancas/{charge}/pagamento", right | wrong))
        assert (status, reason in message) == (422, True), message
    assert scalar("select count(*) from payments") == 0


def test_what_does_not_exist_is_a_page_that_says_so(console):
    paths = ["/cobrancas/7", "/cobrancas/x", f"/cobrancas/{10**30}", "/boletos/7", "/pagamentos/7", "/revisoes/7"]

    for path in [*paths, "/endpoints/7", f"/entregas/{'0' * 32}", "/relatorio.pdf", "/console/x.js"]:
        status, message = alert(console.get(path))
        assert (status, "não existe" in message) == (404, True), path


def test_an_unknown_address_is_a_page_for_a_browser_and_json_for_a_program(visitor):
    browser = {"Accept": "text/html,*/*"}

    page = visitor.get("/revisao", headers=browser)

    assert alert(page) == (404, "Esta página não existe.")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    for response in (visitor.get("/revisao"), visitor.get("/api/v1/nothing", headers=browser)):
        assert (response.status_code, response.json()["error"]["code"]) == (404, "not_found")


def test_a_file_past_the_limit_is_refused(console, monkeypatch):
    monkeypatch.setattr(UploadRoute, "body_limit", 2**20)

    response = console.submit("/arquivos/planilha", {"fonte": "main"}, files={"arquivo": ("a.csv", b"x" * 2**20)})

    assert alert(response) == (413, "O envio passa do limite de 1 MB.")


def test_each_long_list_shows_every_row_once_across_its_pages(console, receiver, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 2)
    for number in range(1, 6):
        endpoints.add(f"{receiver.url}/{number}", by="test")
    for number in range(1, 6):
        bill(number)
        pay(number, "1.00")
    for (delivery,) in sql("select id::text from deliveries where endpoint_id = 2"):
        open_failure("webhooks", "send_webhook", [delivery], "HTTP 503", 3)
    expected = {"/busca": 5, "/revisoes": 5, "/endpoints": 5, "/falhas": 10, "/endpoints/1?ver=falhas": 0}
    expected |= {f"/endpoints/2?ver={choice}": 10 for choice in ("todas", "pendentes", "falhas")}

    def links(path):
        page = console.html(path)
        more = page.select_one("footer a")
        rest = links(path.partition("?")[0] + more["href"]) if more else []
        return [link["href"] for link in page.select("a.cover")] + rest

    for path, count in expected.items():
        found = links(path)
        assert (len(found), len(set(found))) == (count, count), path

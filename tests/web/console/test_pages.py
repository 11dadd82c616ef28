"""The pages of the less common states."""

from typing import get_args

import pytest

from app.core.clock import today
from app.core.statuses import ReviewReason
from app.ledger import review_queue
from app.ledger.billing.invoices import record_invoice
from app.ledger.recording.record import record
from app.sources.nfe import InvoiceNews
from app.sources.reports import Doubt, Reversed
from app.web.console import words
from tests.support import scalar, sql
from tests.support.ledger import assign, cancel, day, payment_id, refund
from tests.support.return_files import bradesco, import_file, title
from tests.support.stories import attempt_all, bill, hear, pay

pytestmark = pytest.mark.usefixtures("broker", "bank")


def test_every_kind_of_review_is_shown_open_and_closed_and_leaves_no_code_untranslated(console):
    for number in range(1, 9):
        bill(number)
    cancel("INV-5")
    for number, valor in [(1, "60.00"), (2, "150.00"), (3, "100"), (4, "100"), (5, "100"), (6, "100"), (7, "100")]:
        pay(number, valor)
    pay(3, key="again")
    pay(4, valor_estornado="100.00")
    pay(6, "101.00")
    pay(7, "99.00", key="line", channel="file")
    pay(8, reference="INV-1")
    pay(99)
    doubt = Doubt(reason="unreadable", key="x", detail="Ilegível.", evidence={"valor": "?"})
    record("main", [doubt], channel="api", origin="poll", start_day=today())
    for number in range(11, 16):
        bill(number)
    pay(11, data_pagamento=day(3))
    pay(12)
    refund(payment_id("pay_12"), "10.00")
    pay(12, valor_estornado="10.00")
    pay(12, reference="INV-11")
    pay(13, "200.00")
    assign(payment_id("pay_13"), "INV-14", "100.00")
    pay(13, "200.00", valor_estornado="10.00")
    record("main", [Reversed(key="pay_15", external_id="bol_15")], channel="api", origin="poll", start_day=today())
    import_file(bradesco(title(15, "03", reason="48")))
    reviews = review_queue.list_open()
    assert {found["reason"] for found in reviews} == set(get_args(ReviewReason)) - {
        "bank_code",
        "repeated_lines",
        "chargeback_won",
        "typed_and_reported",
    }

    for found in reviews:
        path = f"/revisoes/{found['id']}"
        seen = [field["value"] for field in console.html(path).select("#dismiss [name=visto]")]
        assert console.submit(f"{path}/dismiss", {"motivo": "Conferido", "visto": seen}).status_code == 303
        assert ", por bia, em" in console.html(path).text

    for (boleto,) in sql("select id from boletos"):
        console.html(f"/boletos/{boleto}")
    for (payment,) in sql("select id from payments"):
        console.html(f"/pagamentos/{payment}")
    assert {action for (action,) in sql("select action from audit_log")} <= set(words.ACTIONS)
    assert [link.text for link in console.html("/retidos").select("a.cover")] == ["bol_11", "bol_99", "bol_8"]


def test_a_review_shows_what_is_needed_to_decide_it(console):
    bill(1)
    bill(2)
    pay(99, reference="INV 1", data_vencimento="2090-01-10")
    pay(1)
    pay(1, valor_estornado="100.00")
    pay(2)
    pay(2, "101.00")

    unmatched, reopened, changed = (console.html(f"/revisoes/{number}") for number in (1, 2, 3))

    assert [fact.text for fact in unmatched.select(".facts dd")][-2:] == ["INV 1", "10/01/2090"]
    assert reopened.select_one("#pay [name=valor]")["value"] == "100,00"
    assert changed.select_one("#pay [name=valor]")["value"] == ""
    assert "só a diferença" in changed.select_one("#pay").text


def test_a_charges_page_has_its_invoice_and_leads_to_its_receipt(console, mailbox):
    charge = bill(1)
    pay(1)
    record_invoice(InvoiceNews(reference="INV-1", status="autorizado", numero="4512"))
    attempt_all()

    page = console.html(f"/cobrancas/{charge}")

    assert "Nota fiscal 4512Autorizada" in page.text
    assert "Entregue" in console.html(page.select_one(".delivery a")["href"]).h1.text
    assert "Nota fiscal atualizada" in console.html("/").select_one("#feed").text


def test_the_overview_says_what_stands_in_the_moneys_way(console, configure, refused_port):
    bill(1)
    hear(1)
    sql("update boletos set waiting_since = now() - interval '2 hours'")
    assert scalar("select status from boletos") == "aguardando_processamento"
    configure(AMQP_URL=f"amqp://127.0.0.1:{refused_port}")

    page = console.html("/")

    for trouble in ("O RabbitMQ não responde", "O agendador está parado", "A etapa Baixa está parada, com 1 item"):
        assert trouble in page.select_one("#verdict").text
    assert not page.select("#verdict .good")
    assert [row["data-stage"] for row in page.select("[data-stalled]")] == ["settlement"]


def test_a_report_that_cannot_be_made_keeps_its_form(console):
    page = console.html("/relatorio?de=2027-02-01&ate=2027-01-01")

    assert "posterior ao fim" in page.find(role="alert").text
    assert page.find(attrs={"name": "de"})["value"] == "2027-02-01"

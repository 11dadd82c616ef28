"""Writes schema_1.sql and schema_1.json: what the first release leaves behind, made by that release's own code.

The tests need only those two files. To add a case, add it here and run this on that release:

    git worktree add ../first 27f1b05 && make -C ../first .venv/installed-dev
    ../first/.venv/bin/python tests/upgrade/make_schema_1.py

That environment supplies `app`, and the files are written beside this script.
"""

import json
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import requests

from app.broker.queues import declarations
from app.core.clock import today
from app.db import migrate
from app.db.connection import connection, db
from app.intake.fetch import fetch
from app.intake.inbox import read_notice, store_notice
from app.intake.return_files import import_return_file
from app.ledger import corrections, review
from app.ledger.billing.charges import cancel, register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.settlement.settle import settle
from app.outbox import endpoints
from app.sandbox.rabbitmq import VirtualHost
from app.sandbox.return_files import Title, cnab_240, cnab_400
from app.sandbox.stack import private_stack
from app.sources.source import Notice
from app.web import keys

HERE = Path(__file__).parent
SETTINGS = {
    "SECRET_KEY": "the key of the first release's test data",
    "SOURCES__MAIN__START_DAY": "2026-11-10",
    "SOURCES__SICOOB__KIND": "cnab",
    "SOURCES__SICOOB__START_DAY": "2026-11-10",
}
HISTORY, NOVEMBER, DAY = date(2026, 11, 3), date(2026, 11, 25), date(2026, 12, 7)
DUE, LATE = date(2026, 12, 10), date(2026, 12, 21)
PAYERS = ("Ana Souza", "Bruno Lima", "Célia Conceição", "Davi D'Ávila")
BY = {"by": "marta", "note": "Conferido no extrato."}


def sql(query, *values):
    with connection():
        cursor = db.execute_sql(query, values)
        return cursor.fetchall() if cursor.description else []


def liquida(*args):
    return json.loads(subprocess.check_output([sys.executable, "-m", "app", *args, "--json"], cwd=HERE))


def item(name, valor="100.00", day=DAY, **more):
    return {"external_id": f"bol_{name}", "status": "paid", "valor_pago": valor, "data_pagamento": str(day)} | more


def reversal(name, **more):
    return {"external_id": f"bol_{name}", "status": "refunded"} | more


def last_payment():
    return sql("select max(id) from payments")[0][0]


def last_review():
    return sql("select max(id) from reviews where closed_at is null")[0][0]


def type_payment(reference, valor="100.00", day=DAY):
    return corrections.record_payment(reference, Decimal(valor), day, **BY)


def type_refund(valor):
    corrections.record_refund(last_payment(), Decimal(valor), **BY)


class Company:
    """Uses Liquida, and remembers what it was told."""

    def __init__(self, stack):
        self.bank, self.fleet = stack.bank, stack.fleet
        self.numbers, self.items, self.files, self.requests = {}, [], [], []
        self.api_key = keys.add("erp", by="marta")
        self.settling = True

    def owe(self, reference, valor="100.00", source="main"):
        number = self.numbers[reference] = 1001 + len(self.numbers)
        payer = CustomerDraft(
            reference=f"C-{number}", name=PAYERS[number % len(PAYERS)], email=f"{reference.lower()}@example.com"
        )
        ids = {"external_id": f"bol_{reference}", "nosso_numero": f"{number:08}"}
        boletos = (BoletoDraft(source=source, valor=Decimal(valor), data_vencimento=DUE, **ids),) if source else ()
        [done] = register([ChargeDraft(reference=reference, valor=Decimal(valor), customer=payer, boletos=boletos)])
        assert done.result == "created", done
        self.settle()
        return reference

    def poll(self, *items):
        for each in items:
            self.items.append(self.bank.put(each))
            fetch("main")
            self.bank.forget()
            self.settle()

    def notice(self, item, read=True):
        self.items.append(item)
        store_notice("main", Notice(f"msg_{len(self.items)}", self.bank.notice(item)[0].encode()))
        if read:
            read_notice(sql("select max(id) from processed_webhooks")[0][0])
            self.settle()

    def file(self, reference, day=DAY, source="main", **more):
        title = Title(self.numbers.get(reference, 9999), day=day, due=DUE, credited=day + timedelta(1), **more)
        write = cnab_400 if source == "main" else cnab_240
        sequence = len(self.files) + 1
        data, name = write([title], day=title.credited, sequence=sequence), f"retorno-{sequence}.ret"
        self.files.append({"source": source, "name": name, "text": data.decode("latin-1")})
        import_return_file(data, source, name=name, by="marta")
        self.settle()

    def post(self, path, **body):
        body["note"] = "Lançado pelo ERP."
        self.requests.append({"path": path, "body": body})
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {self.api_key}"
            session.post(f"{self.fleet.url}/api/v1{path}", json=body, timeout=60).raise_for_status()

    def settle(self):
        if self.settling:
            for (boleto_id,) in sql("select id from boletos where status = 'aguardando_processamento' order by id"):
                settle(boleto_id)


def payments(c):
    c.owe("UNPAID")
    c.poll(item(c.owe("POLLED"), day=NOVEMBER))
    c.notice(item(c.owe("NOTIFIED")))
    c.file(c.owe("FILED"), day=NOVEMBER)
    c.file(c.owe("OTHER-SOURCE", source="sicoob"), source="sicoob")
    c.poll(item(c.owe("POLLED-THEN-FILED")))
    c.file("POLLED-THEN-FILED", paid="98.10", tarifa="1.90")  # Itaú states the amount net of its tarifa.
    c.file(c.owe("FILED-THEN-NOTIFIED"))
    c.notice(item("FILED-THEN-NOTIFIED", day=DAY + timedelta(1)))

    c.poll(item(c.owe("JUROS"), "103.50", LATE, juros="3.50"))
    c.poll(item(c.owe("JUROS-INFERRED"), "104.00", LATE))
    c.poll(item(c.owe("DESCONTO"), "95.00", desconto="5.00"))
    c.poll(item(c.owe("TARIFA"), day=date(2026, 11, 30), tarifa="2.49", data_credito="2026-12-01"))

    c.poll(item(c.owe("SHORT"), "60.00"))
    c.poll(item(c.owe("SHORT-DISMISSED"), "70.00"))
    review.resolve(last_review(), "dismiss", **BY)
    c.poll(item(c.owe("SHORT-ACCEPTED"), "92.00"))
    review.resolve(last_review(), "accept", **BY)
    c.poll(item(c.owe("OVERPAID"), "150.00"))
    c.poll(item(c.owe("SECOND-PAYMENT")), item("SECOND-PAYMENT", day=LATE, payment_id="pay_second"))
    cancel(c.owe("CANCELLED"), **BY)
    c.poll(item("CANCELLED"))
    c.poll(item(c.owe("HISTORY"), day=HISTORY))
    c.poll(item(c.owe("HISTORY-REFUNDED"), day=HISTORY, valor_estornado="20.00"))


def doubts(c):
    c.poll(item("UNMATCHED", "31.00"))
    c.file("UNMATCHED-FILED", valor="32.00")
    c.poll(item("UNMATCHED-HISTORY", "33.00", HISTORY))
    c.poll(item("UNMATCHED-DISMISSED", "34.00"))
    review.resolve(last_review(), "dismiss", **BY)
    c.poll(item("PAID-BEFORE-LOADED"))
    c.owe("PAID-BEFORE-LOADED")
    c.poll(item(c.owe("CONFLICT-A"), reference=c.owe("CONFLICT-B")))

    for reference, answer in (("NEAR-MISS", None), ("NEAR-MISS-SAME", "dismiss"), ("NEAR-MISS-ANOTHER", "assign")):
        c.poll(item(c.owe(reference), day=NOVEMBER))
        c.file(reference)
        if answer:
            review.resolve(last_review(), answer, **BY)

    c.poll(item(c.owe("AMOUNT-CHANGED")), item("AMOUNT-CHANGED", "110.00"))
    c.poll(item(c.owe("UNREADABLE"), "cem reais"))
    c.file(c.owe("BANK-CODE-CHEQUE"), code="65")
    c.file(c.owe("BANK-CODE-REVERSED"))
    c.file("BANK-CODE-REVERSED", day=LATE, code="69")
    c.file(c.owe("REPEATED-LINE"))
    c.file("REPEATED-LINE")


def by_hand(c):
    type_payment(c.owe("TYPED"))
    type_payment(c.owe("TYPED-NO-BOLETO", source=None))
    type_payment(c.owe("TYPED-MERGED"))
    c.poll(item("TYPED-MERGED", day=DUE))
    type_payment(c.owe("TYPED-NEAR-MISS", "400.00"))
    c.poll(item("TYPED-NEAR-MISS", "400.00", DUE))

    c.poll(item(c.owe("MOVED-FROM")))
    corrections.assign(last_payment(), c.owe("MOVED-TO"), **BY)
    c.poll(item("STRAY-ASSIGNED"))
    review.resolve(last_review(), "assign", reference=c.owe("ASSIGNED"), **BY)
    c.poll(item("STRAY-MOVED"))
    corrections.assign(last_payment(), c.owe("ASSIGNED-MOVED-FROM"), **BY)
    corrections.assign(last_payment(), c.owe("ASSIGNED-MOVED-TO"), **BY)


def refunds(c):
    c.poll(item(c.owe("REFUND-PARTIAL"), day=NOVEMBER), item("REFUND-PARTIAL", day=NOVEMBER, valor_estornado="30.00"))
    c.owe("REFUND-SEVERAL")
    c.poll(*(item("REFUND-SEVERAL", valor_estornado=total) for total in ("0.00", "10.00", "35.00")))
    c.poll(item(c.owe("REFUND-FULL")), item("REFUND-FULL", status="refunded"))
    c.poll(item(c.owe("REVERSED")))
    c.notice(reversal("REVERSED"))
    c.poll(reversal(c.owe("REVERSED-UNKNOWN")))
    c.file(c.owe("REVERSED-FILED"))
    c.poll(reversal("REVERSED-FILED", nosso_numero=str(c.numbers["REVERSED-FILED"])))

    c.poll(item(c.owe("TYPED-REFUND")))
    type_refund("15.00")
    c.poll(item(c.owe("REFUND-MIXED")), item("REFUND-MIXED", valor_estornado="10.00"))
    type_refund("40.00")
    c.poll(item("REFUND-MIXED", valor_estornado="35.00"))
    c.poll(item(c.owe("TYPED-REFUND-REPORTED")))
    type_refund("25.00")
    c.poll(item("TYPED-REFUND-REPORTED", valor_estornado="25.00"))
    c.poll(item("HELD-REFUND", "1000.00"))
    type_refund("400.00")
    c.poll(item("STRAY-REFUND", "200.00"))
    type_refund("100.00")
    corrections.assign(last_payment(), c.owe("HELD-REFUND-ASSIGNED"), **BY)


def by_api(c):
    """Each leaves room for another like it, so that only its row in money_requests can refuse a repeat."""
    c.post(f"/charges/{c.owe('API-PAYMENT', '400.00')}/payments", valor="100.00", day=str(DAY))
    c.poll(item(c.owe("API-REFUND")))
    c.post(f"/payments/{last_payment()}/refunds", valor="10.00")
    c.poll(item(c.owe("API-REVIEW"), "160.00"))
    c.post(f"/reviews/{last_review()}/resolve", action="refund", valor="20.00")


def waiting_work(c, stack):
    def until(count, condition):
        c.fleet.wait_for(lambda: len(sql(f"select id from deliveries where {condition}")) == count, condition)

    c.poll(item(c.owe("WAITING-REFUND")))
    c.fleet.start("fetch", "process", "webhooks", "emails")
    until(0, "status = 'pending'")
    broker = VirtualHost("/", stack.rabbitmq.url())
    c.fleet.wait_for(lambda: not broker.depth("fetch") and not broker.depth("process"), "the spent messages")
    c.fleet.stop("web", "fetch", "process")

    stack.mailbox.fail(550)
    c.poll(item(c.owe("RECEIPT-BOUNCED")))
    until(1, "status = 'failed'")
    until(0, "status = 'pending'")
    stack.mailbox.fail()
    stack.receiver.fail()
    c.poll(item(c.owe("FAILED-ONCE")))
    until(2, "status = 'pending' and last_error is not null")
    c.fleet.stop()

    c.poll(item(c.owe("NEVER-TRIED")))
    c.poll(item(c.owe("TWO-PAYMENTS", "900.00"), "850.00"))
    type_payment("TWO-PAYMENTS", "50.00", LATE)

    c.settling = False
    c.poll(item(c.owe("WAITING-PAYMENT")), item("WAITING-REFUND", valor_estornado="45.00"))
    c.file(c.owe("WAITING-FILE"))
    c.notice(item(c.owe("WAITING-NOTICE")), read=False)

    queues = {name: {"arguments": arguments, "messages": broker.take(name)} for name, arguments in declarations()}
    for queue in queues.values():
        for message in queue["messages"]:
            message["options"].pop("traceback", None)  # It names this machine's folders.
    return queues


def dump():
    yield "-- The first release's data, written by make_schema_1.py. Its schema is migration 0001.\n"
    # In order of creation, a table comes after those that it refers to.
    tables = "select relname from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r' order by oid"
    for (table,) in sql(tables):
        query = "select attname from pg_attribute where attrelid = %s::regclass and attnum > 0 order by attnum"
        columns = [name for (name,) in sql(query, table)]
        literals = ", ".join(f"quote_nullable({name})" for name in columns)
        rows = [f"({','.join(row)})" for row in sql(f"select {literals} from {table} order by {columns[0]}")]
        if rows and table != "schema_migration":
            yield f"\ninsert into {table} ({', '.join(columns)}) values\n" + ",\n".join(rows) + ";\n"
    yield "\n"
    for name, value in sql("select sequencename, last_value from pg_sequences where last_value > 0 order by 1"):
        if not name.startswith("schema_migration"):
            yield f"select setval('{name}', {value});\n"


def main():
    assert [path.stem for path in migrate.FOLDER.glob("0*.py")] == ["0001_schema"], "This is not the first release."
    with private_stack(**SETTINGS) as stack:
        company = Company(stack)
        for part in (payments, doubts, by_hand):
            part(company)
        # Only now, as a delivered webhook for every event would add much size and nothing else.
        _, webhook_secret = endpoints.add(stack.receiver.url, by="marta")
        refunds(company)
        stack.fleet.start("web")
        by_api(company)
        queues = waiting_work(company, stack)
        sql("update webhook_endpoints set url = 'https://erp.invalid/liquida'")  # The receiver's port goes with it.

        assert liquida("audit")["ok"]
        period = ["--since", "2026-11-01", "--until", str(today())]
        options = [[*period, "--by", by, *daily] for by in ("payment", "credit") for daily in ([], ["--daily"])]
        on_boletos = """
            select coalesce(external_id, nosso_numero, 'no boleto'), array_agg(p.id order by p.id)
            from payments p join boletos b on b.id = boleto_id group by 1 order by 2
        """
        known = {
            "settings": SETTINGS,
            "api_key": company.api_key,
            "webhook_secret": webhook_secret,
            "payment_ids": dict(sql(on_boletos)),
            "reports": [{"options": each, "output": liquida("report", *each)} for each in options],
            "reviews": liquida("review", "list"),
            "queues": queues,
            "items": company.items,
            "files": company.files,
            "money_requests": company.requests,
        }
        (HERE / "schema_1.sql").write_text("".join(dump()), encoding="utf-8")
        (HERE / "schema_1.json").write_text(json.dumps(known, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

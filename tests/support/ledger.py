"""Short ways to load charges, report payments and read what came of them."""

from datetime import timedelta
from decimal import Decimal

from app.core.clock import today
from app.ledger.audit import audit
from app.ledger.billing.charges import register
from app.ledger.billing.drafts import BoletoDraft, ChargeDraft, CustomerDraft
from app.ledger.corrections import assignments, charges, payments, refunds
from app.ledger.corrections import reviews as answers
from app.ledger.corrections.gate import Caller
from app.ledger.recording.record import record
from app.ledger.report import report as money_report
from app.ledger.settlement.settle import settle
from app.sources.reports import Paid
from tests.support import column, scalar, sql

D = Decimal
ANA, NOTE = Caller("ana"), "Conferido no extrato."


def day(offset=0):
    return today() + timedelta(days=offset)


def draft(n=1, valor="100.00", *, reference=None, source="main", due=None, email="", customer=None, **keys):
    """Charge INV-n, of customer C-n, with one boleto: bol_n, nosso número n."""
    keys = {"external_id": f"bol_{n}", "nosso_numero": f"{n:08d}"} | keys
    payer = CustomerDraft(reference=customer or f"C-{n}", name="Ana Souza", email=email or f"payer{n}@example.com")
    boleto = BoletoDraft(source=source, valor=D(valor), data_vencimento=due or day(5), **keys)
    return ChargeDraft(reference=reference or f"INV-{n}", valor=D(valor), customer=payer, boletos=(boleto,))


def load(*args, **kwargs):
    [registered] = register([draft(*args, **kwargs)])
    return registered


def paid(n=1, valor_pago="100.00", **fields):
    return Paid(
        **{"key": f"pay_{n}", "external_id": f"bol_{n}", "data_pagamento": day(), "valor_pago": valor_pago} | fields
    )


def line(n=1, valor_pago="100.00", **fields):
    """As a return file tells it."""
    return paid(n, valor_pago, **{"key": f"line_{n}", "external_id": None, "nosso_numero": str(n)} | fields)


def report(*reports, channel="api", source="main", start_day=None, **options):
    return record(source, reports, channel=channel, origin="test", start_day=start_day or day(-400), **options)


def settle_all():
    for (boleto_id,) in sql("select id from boletos where status = 'aguardando_processamento' order by id"):
        settle(boleto_id)


def hear(*reports, **options):
    outcomes = report(*reports, **options)
    settle_all()
    return outcomes


def type_in(valor="100.00", reference="INV-1", on=0, *, note=NOTE, **options):
    """A person types in a payment, made so many days from today. Returns its id."""
    return payments.pay(ANA, reference, D(valor), day(on), note, **options).payment_id


def refund(payment_id, valor, *, note=NOTE, **options):
    """Returns the refund's id."""
    return refunds.refund(ANA, payment_id, D(valor), note, **options).refund_ids[0]


def assign(payment_id, reference, valor=None, *, note=NOTE, **options):
    return assignments.assign(ANA, payment_id, reference, note, valor=valor and D(valor), **options)


def void(payment_id, refund_id=None):
    return refunds.void_refund(ANA, payment_id, refund_id, NOTE) if refund_id else payments.void(ANA, payment_id, NOTE)


def cancel(reference="INV-1", note=None):
    return charges.cancel(ANA, reference, note)


def resolve(action, review=None, *, note=NOTE, **options):
    """Answer that review, or the only open one."""
    return answers.resolve(ANA, review or review_id(), action, note, **options)


def payment_id(key="pay_1"):
    return scalar("select id from payments where %s in (api_key, file_key)", key)


def figures(*names, since=-400, until=400, **options):
    """Of the report's total, for the days so far from today."""
    total = money_report(day(since), day(until), **options).total
    return tuple(str(getattr(total, name)) for name in names)


def charge(reference="INV-1"):
    """Its status and its balance."""
    [(status, balance)] = sql("select status, valor - valor_coberto from charges where reference = %s", reference)
    return status, str(balance)


def entries():
    return [(tipo, str(valor)) for tipo, valor in sql("select tipo, valor from transactions order by id")]


def events():
    return column("select type from events order by id")


def reviews():
    return [
        (why, str(valor)) for why, valor in sql("select reason, valor from reviews where closed_at is null order by id")
    ]


def review_id(reason=None):
    return scalar("select id from reviews where closed_at is null and reason = coalesce(%s, reason)", reason)


def broken_invariants():
    return [finding.invariant for finding in audit() if finding.broken]

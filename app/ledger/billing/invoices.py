"""The state of each charge's NF-e or NFS-e. One heard of before its charge is kept, and announced with it."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace

from app.db.connection import transaction
from app.db.models.base import NOW
from app.db.models.ledger import Invoice
from app.db.statement import Statement
from app.ledger.matching.boletos import differ, lock_matching
from app.outbox.events import NewEvent, publish
from app.sources.nfe import InvoiceNews

# Notices arrive in any order, up to a day late, so an invoice only moves along this list.
STATUSES = ("processando_autorizacao", "erro_autorizacao", "denegado", "autorizado", "cancelado")

_PARTICULARS = ("issuer", "numero", "serie", "chave", "url")
_ANNOUNCED = ("charge_id", "reference", "status", "numero", "serie", "chave", "url", "message")
_ATTACH = Statement(
    "attach_invoices",
    f"""
    update invoices i set charge_id = (select id from charges where reference = i.reference)
    where reference = any(:references::text[]) and charge_id is null
      and (select true from charges where reference = i.reference)
    returning {", ".join(_ANNOUNCED)}
    """,
)


def record_invoice(news: InvoiceNews) -> bool:
    """False if it told nothing new."""
    if news.status not in STATUSES:
        return False
    with transaction():
        lock_matching()  # As `register` does, so that of an invoice and its charge the later sees the earlier.
        columns = [getattr(Invoice, field.name) for field in fields(InvoiceNews)]
        known = Invoice.select(*columns).where(Invoice.reference == news.reference).objects(InvoiceNews).first()
        state = _combine(known, news) if known else news
        if state == known:
            return False
        values = asdict(state) | {"charge_id": None, "updated_at": NOW}
        Invoice.insert(values).on_conflict(conflict_target=[Invoice.reference], update=values).execute()
        attach_invoices([news.reference])
    return True


def attach_invoices(references: Sequence[str]) -> None:
    """Announce the invoices that were waiting for these charges. Call it under `lock_matching`."""
    attached = [dict(zip(_ANNOUNCED, row, strict=True)) for row in _ATTACH.rows(references=list(references))]
    publish([NewEvent("nfe.atualizada", invoice, charge_id=invoice["charge_id"]) for invoice in attached])


def _combine(known: InvoiceNews, news: InvoiceNews) -> InvoiceNews:
    """What holds once both have been heard."""
    is_later = STATUSES.index(news.status) > STATUSES.index(known.status)
    if differ(known.issuer, news.issuer) or differ(known.numero, news.numero):
        # Another invoice under the same reference: one that is in force is the one to show.
        return news if news.status == "autorizado" or (is_later and known.status != "autorizado") else known
    refused_anew = news.status == known.status == "erro_autorizacao"
    latest, other = (news, known) if is_later or refused_anew else (known, news)
    return replace(latest, **{name: getattr(latest, name) or getattr(other, name) for name in _PARTICULARS})

"""Storing the merchant's customers, charges and boletos, as a program states them."""

from collections.abc import Sequence
from typing import Any

from app.core.errors import NotFound
from app.db.connection import connection, transaction
from app.db.statement import Statement
from app.ledger.billing.drafts import ChargeDraft, CustomerDraft, Registered
from app.ledger.billing.registration import Registration
from app.ledger.billing.rows import BillingRows
from app.ledger.matching.boletos import lock_matching

_CHARGE_COLUMNS = ("id", "reference", "customer_id", "status", "valor", "valor_coberto", "replaced_by", "version")
_CHARGE = Statement("find_charge", f"select {', '.join(_CHARGE_COLUMNS)} from charges where reference = :reference")


def register(drafts: Sequence[ChargeDraft], *, all_or_nothing: bool = False) -> list[Registered]:
    """Store a page of drafts in one transaction. Doing it again changes nothing."""
    with transaction():
        lock_matching()
        boletos = [boleto for draft in drafts for boleto in draft.boletos]
        rows = BillingRows([draft.reference for draft in drafts], [draft.customer for draft in drafts], boletos)
        results = list(map(Registration(rows).take, drafts))
        if not (all_or_nothing and any(result.result == "refused" for result in results)):
            rows.write()
    return results


def save_customer(draft: CustomerDraft) -> Registered:
    with transaction():
        lock_matching()
        rows = BillingRows([], [draft], [])
        Registration(rows).take_customer(draft)
        rows.write()
    return Registered("created" if rows.new else "updated" if rows.changed else "unchanged")


def find_charge(reference: str, field: str = "reference") -> dict[str, Any]:
    with connection():
        found = None if "\x00" in reference else _CHARGE.row(reference=reference.strip())
    if found is None:
        raise NotFound(f"Não há cobrança com a referência {reference}.", field=field)
    return dict(zip(_CHARGE_COLUMNS, found, strict=True))

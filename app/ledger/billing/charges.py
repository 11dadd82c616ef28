"""Storing the merchant's customers, charges and boletos."""

from collections.abc import Iterable, Sequence
from typing import Any

from app.core.errors import NotFound
from app.db.bulk import BulkInsert, BulkUpdate, fresh_ids
from app.db.connection import connection, transaction
from app.db.statement import Statement
from app.ledger.billing.drafts import ChargeDraft, CustomerDraft, Registered
from app.ledger.billing.invoices import attach_invoices
from app.ledger.billing.registration import ChargeRow, CustomerRow, Registration, Row
from app.ledger.matching.boletos import Boleto, BoletoIndex, lock_matching
from app.ledger.recording.rematch import rematch_for

_CHARGE_COLUMNS = ("id", "reference", "customer_id", "status", "valor", "valor_coberto", "replaced_by", "version")
_CHARGE = Statement("find_charge", f"select {', '.join(_CHARGE_COLUMNS)} from charges where reference = :reference")

# A sheet of a million rows passes through these.
_CUSTOMERS = Statement(
    "stored_customers",
    "select id, reference, name, email, document from customers where reference = any(:references::text[])",
)
_CHARGES = Statement(
    "stored_charges",
    """
    select id, reference, customer_id, valor, tipo,
           coalesce((select true from allocations where charge_id = c.id and valor > 0 limit 1),
                    replaced_by is not null)
    from charges c where reference = any(:references::text[])
    """,
)
_BOLETO_COLUMNS = "charge_id, external_id, nosso_numero, valor, data_vencimento"
_INSERT_CUSTOMERS = BulkInsert("insert_customers", "customers", "id, reference, name, email, document")
_INSERT_CHARGES = BulkInsert("insert_charges", "charges", "id, reference, customer_id, valor, tipo")
_INSERT_BOLETOS = BulkInsert("insert_boletos", "boletos", f"id, source, {_BOLETO_COLUMNS}")
_UPDATE_CUSTOMERS = BulkUpdate("update_customers", "customers", "name, email, document")
_UPDATE_CHARGES = BulkUpdate(
    "update_charges", "charges", "customer_id, valor, tipo", "version = charges.version + 1, updated_at = now()"
)
_UPDATE_BOLETOS = BulkUpdate("update_boletos", "boletos", _BOLETO_COLUMNS)
_FREE_NUMBERS = Statement("free_numbers", "update boletos set nosso_numero = null where id = any(:ids::bigint[])")


def register(drafts: Sequence[ChargeDraft], *, dry_run: bool = False, all_or_nothing: bool = False) -> list[Registered]:
    """Store a page of drafts in one transaction. Doing it again changes nothing."""
    with transaction():
        if not dry_run:
            lock_matching()
        boletos = BoletoIndex()
        registration = _read(drafts, [draft.customer for draft in drafts], boletos)
        results = [registration.take(draft) for draft in drafts]
        if not dry_run and not (all_or_nothing and any(result.result == "refused" for result in results)):
            _write(registration)
            attach_invoices([row.reference for row in registration.new if isinstance(row, ChargeRow)])
            if registration.new or registration.changed:
                rematch_for([draft.reference for draft in drafts], boletos)
    return results


def save_customer(draft: CustomerDraft) -> Registered:
    with transaction():
        lock_matching()
        registration = _read([], [draft], BoletoIndex())
        registration.take_customer(draft)
        _write(registration)
    return Registered("created" if registration.new else "updated" if registration.changed else "unchanged")


def find_charge(reference: str, field: str = "reference") -> dict[str, Any]:
    with connection():
        found = None if "\x00" in reference else _CHARGE.row(reference=reference.strip())
    if found is None:
        raise NotFound(f"Não há cobrança com a referência {reference}.", field=field)
    return dict(zip(_CHARGE_COLUMNS, found, strict=True))


def _read(drafts: Sequence[ChargeDraft], customers: Sequence[CustomerDraft], boletos: BoletoIndex) -> Registration:
    stored_customers = [CustomerRow(*row) for row in _CUSTOMERS.rows(references=[c.reference for c in customers])]
    charges = [ChargeRow(*row) for row in _CHARGES.rows(references=[draft.reference for draft in drafts])]
    drafted = [boleto for draft in drafts for boleto in draft.boletos]
    stored = [b for b in boletos.load(drafted, charge_ids=[charge.id for charge in charges]) if b.charge_id]
    expected = {
        "customers": len({customer.reference for customer in customers}) - len(stored_customers),
        "charges": len({draft.reference for draft in drafts}) - len(charges),
        "boletos": len(drafted) - len(stored),
    }
    fresh = {table: fresh_ids(table, count) for table, count in expected.items()}
    return Registration(stored_customers, charges, boletos, lambda table: next(fresh[table]))


def _write(registration: Registration) -> None:
    """Stored boletos are locked before stored charges, as everywhere."""
    new, changed = registration.new, registration.changed
    _INSERT_CUSTOMERS(_only(new, CustomerRow))
    _UPDATE_CUSTOMERS(_only(changed, CustomerRow))
    _INSERT_CHARGES(_only(new, ChargeRow))
    if boletos := _only(changed, Boleto):
        _FREE_NUMBERS.run(ids=[boleto.id for boleto in boletos])  # One may take the number that another gives up.
        _UPDATE_BOLETOS(boletos)
    _INSERT_BOLETOS(_only(new, Boleto))
    _UPDATE_CHARGES(_only(changed, ChargeRow))


def _only(rows: Iterable[Row], kind: type) -> list[Row]:
    return [row for row in rows if isinstance(row, kind)]

"""Payments and charges with what hangs on them, as the API, the console and the commands show them."""

from collections.abc import Sequence
from datetime import date

from app.core.errors import NotFound
from app.core.money import ZERO
from app.core.statuses import NOT_MONEY
from app.db.connection import connection
from app.db.rows import Row, nest, select_rows

MOST_OTHERS = 60

_OF_STANDING = (
    *("registered", "rejected", "instruction_rejected", "written_off", "at_notary", "protested", "protest"),
    *("due_changed", "valor_changed", "rebate", "rebate_cancelled"),
)

_PAYMENTS = """
    select id, version, source, boleto_id, method, hold, duplicate_of, before_merge is not null as can_separate,
           api_key, file_key, manual_key, valor_pago, juros, desconto, tarifa, valor_estornado, data_pagamento,
           data_credito, history, created_at, updated_at
    from payments where id = any(%(ids)s) order by id
"""
_PARTS = """
    select a.payment_id, a.charge_id, c.reference, a.valor, a.valor_estornado,
           a.juros_inferido, a.abono, a.credito, a.transaction_id, a.unsettled
    from allocations a join charges c on c.id = a.charge_id
    where payment_id = any(%(ids)s) order by a.payment_id, a.transaction_id
"""
_REFUNDS = """
    select id, payment_id, channel, valor, day, status, created_at,
           (select reference from charges where id = charge_id and r.status = 'standing') as reference
    from refunds r where payment_id = any(%(ids)s) order by id + 0
"""
# An agreement may itself be replaced by a later one: the last in the chain says whether the debt is settled.
_AGREEMENTS = """
    with recursive chain (id, agreement_id, is_first) as (
        select id, replaced_by, true from charges where id = any(%(ids)s) and replaced_by is not null
        union all
        select chain.id, c.replaced_by, false from chain join charges c on c.id = chain.agreement_id
        where c.replaced_by is not null
    )
    select chain.id, min(c.reference) filter (where is_first) as reference, bool_or(c.status = 'paid') as is_paid
    from chain join charges c on c.id = chain.agreement_id group by 1
"""


def read_payments(ids: Sequence[int]) -> list[Row]:
    """In order of id. `charge_id`, `reference` and `transaction_id` are those of each one's largest part."""
    payments = select_rows(_PAYMENTS, ids=list(ids))
    allocations = select_rows(_PARTS, ids=list(ids))
    nest(payments, "parts", [part for part in allocations if part["valor"]], "payment_id")
    nest(payments, "former_parts", [part for part in allocations if not part["valor"]], "payment_id")
    nest(payments, "refunds", select_rows(_REFUNDS, ids=list(ids)), "payment_id")
    for payment in payments:
        parts = payment["parts"]
        largest: Row = max(parts, key=lambda part: part["valor"], default={})
        payment |= {name: largest.get(name) for name in ("charge_id", "reference", "transaction_id")}
        payment |= {name: sum((part[name] for part in parts), ZERO) for name in ("juros_inferido", "abono", "credito")}
        kept = ZERO if payment["hold"] in NOT_MONEY else payment["valor_pago"] - payment["valor_estornado"]
        payment["held"] = kept - sum(part["valor"] - part["valor_estornado"] for part in parts)
    return payments


def reference_of(charge_id: int) -> str:
    with connection():
        for charge in select_rows("select reference from charges where id = %(id)s", id=charge_id):
            return str(charge["reference"])
    raise NotFound("Esta cobrança não existe.")


def other_open_charges(charge: Row) -> list[Row]:
    """Its customer's, oldest first."""
    with connection():
        return select_rows(
            "select reference, valor - valor_coberto as saldo from charges"
            " where customer_id = %(customer_id)s and status = 'pending' and id <> %(id)s"
            " order by id + 0 limit %(most)s",
            id=charge["id"],
            customer_id=charge["customer_id"],
            most=MOST_OTHERS,
        )


def add_bank_events(boletos: list[Row]) -> None:
    """Give each its `bank_events`, oldest first, and its `bank_status`: the last of them that says how it stands."""
    events = select_rows(
        "select boleto_id, kind, code, detail, day, tarifa, valor, data_vencimento, created_at from bank_events"
        " where boleto_id = any(%(ids)s::bigint[]) order by day, id",
        ids=[boleto["id"] for boleto in boletos],
    )
    nest(boletos, "bank_events", events, "boleto_id")
    for boleto in boletos:
        since = boleto["data_pagamento"] or date.min
        standing = [e for e in boleto["bank_events"] if e["kind"] in _OF_STANDING and e["day"] > since]
        boleto["bank_status"] = standing[-1] if standing else None


def add_agreements(charges: list[Row]) -> None:
    """Give each its `agreement`'s reference, the charges that it `replaces`, and whether it `is_settled`."""
    ids = [charge["id"] for charge in charges]
    agreements = {row["id"]: row for row in select_rows(_AGREEMENTS, ids=ids)}
    replaced = select_rows(
        "select id, reference, replaced_by, valor_substituido from charges where replaced_by = any(%(ids)s)"
        " order by id + 0",
        ids=ids,
    )
    nest(charges, "replaces", replaced, "replaced_by")
    for charge in charges:
        agreement = agreements.get(charge["id"], {})
        charge["agreement"] = agreement.get("reference")
        charge["is_settled"] = charge["status"] == "paid" or agreement.get("is_paid", False)

"""Writes what differs in a working set from what was read, and keeps the reviews of held money in step."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from app.broker.enqueue import wake
from app.broker.jobs import PROCESS_BOLETO, PROCESS_BOLETOS
from app.core import jsontext
from app.core.log import log
from app.core.money import ZERO
from app.db.bulk import BulkInsert, BulkUpdate
from app.db.connection import after_commit
from app.db.statement import Statement
from app.ledger.matching.boletos import Boleto
from app.ledger.recording import bank_events
from app.ledger.recording.payments import CHANNEL_KEYS, Payment
from app.ledger.recording.questions import write_reviews
from app.ledger.recording.working_set import PAYMENT_COLUMNS, REFUND_COLUMNS, WorkingSet
from app.ledger.reviews import update_reviews
from app.ledger.settlement.locking import lock_charges
from app.sources.reports import KEY_NAMES, keys_of

Row = dict[str, Any]

_PAYMENT = ", ".join([*PAYMENT_COLUMNS, "valor_estornado"])
_PART = "valor, valor_estornado, juros, desconto"

_LOCK_BOLETOS = Statement(
    "lock_boletos", "select from boletos where id = any(:ids::bigint[]) order by id for no key update"
)
_INSERT_BOLETOS = BulkInsert("insert_unknown_boletos", "boletos", "id, source, status")
_INSERT_PAYMENTS = BulkInsert("insert_payments", "payments", _PAYMENT)
_FREE_KEYS = BulkUpdate("free_payment_keys", "payments", ", ".join(CHANNEL_KEYS))
_UPDATE_PAYMENTS = BulkUpdate(
    "update_payments", "payments", _PAYMENT.replace(" id,", ""), "version = payments.version + 1, updated_at = now()"
)
_INSERT_PARTS = BulkInsert("insert_parts", "allocations", f"payment_id, charge_id, {_PART}")
_UPDATE_PARTS = Statement(
    "update_parts",
    f"""
    update allocations a set ({_PART}, unsettled) = (n.valor, n.valor_estornado, n.juros, n.desconto, true)
    from json_populate_recordset(null::allocations, :rows) n
    where a.payment_id = n.payment_id and a.charge_id + 0 = n.charge_id
    """,
)
_SAVE_REFUNDS = BulkInsert(
    "save_refunds",
    "refunds",
    ", ".join(["payment_id", *REFUND_COLUMNS]),
    "on conflict (id) do update set (charge_id, valor, status) = (excluded.charge_id, excluded.valor, excluded.status)",
)
_INSERT_REVERSALS = BulkInsert("insert_reversals", "reversals", ", ".join(["source, key, day", *KEY_NAMES]))
_DELETE_REVERSAL = Statement("delete_reversal", "delete from reversals where key = :key and source = :source")

# A boleto that this has locked may have been skipped meanwhile, so every one that waits is enqueued again.
_UPDATE_BOLETOS = Statement(
    "update_reported_boletos",
    """
    update boletos b
    set charge_id = n.charge_id, external_id = n.external_id, nosso_numero = n.nosso_numero, valor = n.valor,
        reference = case when n.charge_id is null or n.assigned then n.reference end, assigned = n.assigned,
        data_vencimento = n.data_vencimento, parcela = n.parcela,
        data_pagamento = paid.day, updated_at = now(),
        valor_pago = coalesce(paid.valor, case when paid.heard or b.valor_pago is not null then 0 end),
        status = case when n.waits then 'aguardando_processamento'
                      when b.status = 'aguardando_processamento' then b.status
                      when paid.applied then 'recebido' when paid.heard then 'erro' else 'pendente' end,
        processed_at = case when not n.waits and paid.applied then coalesce(b.processed_at, now())
                            else b.processed_at end,
        waiting_since = case when not n.waits or b.status = 'aguardando_processamento' then b.waiting_since
                             else now() end,
        enqueued_at = case when not n.waits then b.enqueued_at when n.is_live then now() end
    from json_to_recordset(:rows) n (
        id bigint, charge_id bigint, external_id text, nosso_numero text, reference text, valor numeric,
        data_vencimento date, parcela integer, assigned boolean, waits boolean, is_live boolean),
    lateral (
        select max(data_pagamento) filter (where counts), sum(valor_pago) filter (where counts), count(*) > 0,
               bool_or(hold is null or (select true from allocations where payment_id = p.id and valor > 0 limit 1))
        from payments p, lateral (select coalesce(hold not in ('near_miss', 'duplicate'), true)) money (counts)
        where boleto_id = n.id and hold is distinct from 'voided'
    ) paid (day, valor, heard, applied)
    where b.id = n.id
    returning b.id, b.status = 'aguardando_processamento' and b.enqueued_at is not null
    """,
)
# One that the ledger's entries may name is kept.
_DELETE_EMPTY_ORPHANS = Statement(
    "delete_empty_orphans",
    """
    delete from boletos
    where id = any(:ids::bigint[]) and (charge_id is null and status = 'pendente' and processed_at is null) is true
    """,
)


class Change(NamedTuple):
    payment: Payment
    before: Payment | None
    parts: list[Row]
    refunds: list[Row]


def save(rows: WorkingSet, *, at_once: bool = True) -> None:
    """Leave settlement to the workers. `process_boletos` feeds in history and, without `at_once`, the rest too."""
    changes = list(_changes(rows))
    to_settle = {change.payment.boleto_id for change in changes if change.parts}
    live = {change.payment.boleto_id for change in changes if change.parts and at_once and _is_live(change)}
    calls = [PROCESS_BOLETO(boleto_id) for boleto_id in _write(rows, changes, to_settle, live)]
    if to_settle - live:
        calls.append(PROCESS_BOLETOS())
    if calls:
        after_commit(lambda: log.info("boletos.waiting", boleto_ids=sorted(filter(None, to_settle))))
        after_commit(lambda: wake(calls))


def save_unsettled(rows: WorkingSet) -> list[int]:
    """For a caller that will itself settle the charges, which this names."""
    changes = list(_changes(rows))
    _write(rows, changes)
    return sorted({part["charge_id"] for change in changes for part in change.parts})


def _is_live(change: Change) -> bool:
    """What happens to a payment once it is posted is news, even if the payment is history."""
    return not change.payment.history or bool(change.before and change.before.charge_ids)


def _changes(rows: WorkingSet) -> Iterator[Change]:
    for payment in rows.payments.values():
        before = rows.payments_as_read.get(payment)
        old_parts, old_refunds = (_part_rows(before), _refund_rows(before)) if before else ({}, [])
        refunds = [row for row in _refund_rows(payment) if row not in old_refunds]
        parts = []
        for charge_id, row in _part_rows(payment).items():
            if charge_id not in old_parts:
                parts += [row | {"is_new": True}] if row["valor"] else []
            elif row != old_parts[charge_id] or any(refund["charge_id"] == charge_id for refund in refunds):
                parts.append(row | {"is_new": False})
        if not before or parts or refunds or _payment_row(payment) != _payment_row(before):
            yield Change(payment, before, parts, refunds)


def _write(
    rows: WorkingSet, changes: list[Change], to_settle: Container[int | None] = (), live: Container[int | None] = ()
) -> list[int]:
    """Locks as settlement does: boletos, and then charges. Returns the boletos that need a message."""
    paid = {payment.boleto_id for change in changes for payment in (change.payment, change.before) if payment}
    boletos = [b for b in rows.boletos.by_id.values() if b.id in paid or _has_changed(b, rows.boletos_as_read.get(b))]
    parts = [part for change in changes for part in change.parts]
    stored = [(change.payment, change.before) for change in changes if change.before]
    if stored:
        _LOCK_BOLETOS.run(ids=[boleto.id for boleto in boletos])
        lock_charges({part["charge_id"] for part in parts})

    bank_events.follow_face_values(rows, rows.boleto_changes)
    _INSERT_BOLETOS([boleto for boleto in boletos if boleto not in rows.boletos_as_read])
    # A payment gives up its keys before another takes them.
    _FREE_KEYS([{"id": payment.id} for payment, before in stored if _lost_a_key(payment, before)])
    _INSERT_PAYMENTS([_payment_row(change.payment) for change in changes if not change.before])
    _UPDATE_PAYMENTS([_payment_row(payment) for payment, _ in stored])
    _INSERT_PARTS([part for part in parts if part["is_new"]])
    if changed := [part for part in parts if not part["is_new"]]:
        _UPDATE_PARTS.run(rows=jsontext.dumps(changed))
    _SAVE_REFUNDS([refund for change in changes for refund in change.refunds])

    values = [
        _boleto_row(boleto) | {"waits": boleto.id in to_settle, "is_live": boleto.id in live} for boleto in boletos
    ]
    updated = _UPDATE_BOLETOS.rows(rows=jsontext.dumps(values)) if values else []
    if orphans := [boleto.id for boleto in boletos if boleto.charge_id is None]:
        _DELETE_EMPTY_ORPHANS.run(ids=orphans)
    _write_reversals(rows)
    write_reviews(rows, [change.payment for change in changes])
    bank_events.write(rows, paid_by_file=[change.payment.boleto_id for change in changes if change.payment.file_key])
    return sorted(boleto_id for boleto_id, needs_message in updated if needs_message)


def _write_reversals(rows: WorkingSet) -> None:
    _INSERT_REVERSALS(
        [
            {"source": source, "key": key, "day": reversal.day} | keys_of(reversal)
            for (source, key), reversal in rows.reversals.items()
            if (source, key) not in rows.reversals_as_read
        ]
    )
    for source, key in rows.reversals_as_read - rows.reversals.keys():
        _DELETE_REVERSAL.run(source=source, key=key)
        update_reviews({f"reversal:{source}:{key}": ZERO})


def _has_changed(boleto: Boleto, before: Boleto | None) -> bool:
    return before is None or _boleto_row(boleto) != _boleto_row(before)


def _lost_a_key(payment: Payment, before: Payment) -> bool:
    return any(getattr(before, name) not in (None, getattr(payment, name)) for name in CHANNEL_KEYS)


def _boleto_row(boleto: Boleto) -> Row:
    return {"id": boleto.id, "charge_id": boleto.charge_id, "assigned": boleto.assigned} | keys_of(boleto)


def _payment_row(payment: Payment) -> Row:
    return {name: getattr(payment, name) for name in (*PAYMENT_COLUMNS, "valor_estornado")}


def _part_rows(payment: Payment) -> dict[int, Row]:
    return {
        charge_id: {
            "payment_id": payment.id,
            "charge_id": charge_id,
            "valor": part.valor,
            "valor_estornado": payment.refunded(charge_id),
            "juros": part.juros,
            "desconto": part.desconto,
        }
        for charge_id, part in payment.parts.items()
        if charge_id
    }


def _refund_rows(payment: Payment) -> list[Row]:
    return [
        {"payment_id": payment.id} | {name: getattr(refund, name) for name in REFUND_COLUMNS}
        for refund in payment.refunds
    ]

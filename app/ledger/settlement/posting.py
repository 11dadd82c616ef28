"""Stores what the rules decide about one charge: ledger entries, shares, reviews and events."""

from decimal import Decimal

from app.core.clock import today
from app.core.money import ZERO
from app.core.settings import settings
from app.db.statement import Statement
from app.ledger.reviews import OF_A_BALANCE, NewReview, open_reviews, update_reviews
from app.ledger.settlement.rules import Cause, Charge, Decision, Event, Review, Share, decide
from app.outbox.events import NewEvent, publish

_INSERT_ENTRY = Statement(
    "insert_entry",
    """
    insert into transactions (charge_id, boleto_id, payment_id, refund_id, tipo, valor, data_transacao)
    values (:charge_id, :boleto_id, :payment_id, :refund_id, :tipo, :valor, :day) returning id
    """,
)
_MARK_REFUND = Statement("mark_refund", "update refunds set posted = status = 'standing', day = :day where id = :id")
_UPDATE_ALLOCATION = Statement(
    "update_allocation",
    """
    update allocations
    set unsettled = false, posted = :posted, transaction_id = :transaction_id, coberto = :coberto, spare = :spare,
        juros_inferido = :juros_inferido, credito = :credito, waiver = :waiver, abono = :abono
    where payment_id = :payment_id and charge_id + 0 = :charge_id
    """,
)
_UPDATE_CHARGE = Statement(
    "update_charge",
    """
    update charges set status = :status, valor_coberto = :coberto, version = :version, updated_at = now()
    where id = :id
    """,
)


def post(charge: Charge, cause: Cause | None = None, *, changed: bool = False) -> Decision:
    """`changed` says that the caller has itself altered the charge, so that its version must rise."""
    decision = decide(charge, settings().juros_max_percent, cause)
    entry_ids = {share.allocation.payment_id: _store(charge, share) for share in decision.shares}

    version = charge.version
    if changed or decision.valor_coberto != charge.valor_coberto or any(share.entries for share in decision.shares):
        version += 1
        _UPDATE_CHARGE.run(id=charge.id, status=decision.status, coberto=decision.valor_coberto, version=version)

    if charge.version > 1:  # Before its first change, a charge has no review of a balance or a credit.
        _update_reviews(charge, decision, cause)
    publish(
        [
            _event(charge, decision, event, version, *entry_ids[event.share.allocation.payment_id])
            for event in decision.events
        ]
    )
    open_reviews([_review(charge, review) for review in decision.reviews])
    return decision


def _store(charge: Charge, share: Share) -> tuple[int | None, int | None]:
    """The ids of the entry that put the money on the charge, and of the last one made now."""
    allocation = share.allocation
    arrival, last = allocation.transaction_id, None
    for entry in share.entries:
        ((last,),) = _INSERT_ENTRY.rows(
            charge_id=charge.id,
            boleto_id=allocation.boleto_id,
            payment_id=allocation.payment_id,
            refund_id=entry.refund_id,
            tipo=entry.tipo,
            valor=entry.valor,
            day=entry.day or today(),
        )
        if entry.refund_id:
            _MARK_REFUND.run(id=entry.refund_id, day=entry.day)
        elif entry.valor > 0 and not allocation.posted:
            arrival = last
    _UPDATE_ALLOCATION.run(
        payment_id=allocation.payment_id,
        charge_id=charge.id,
        posted=allocation.kept,
        transaction_id=arrival,
        coberto=share.coberto,
        spare=share.spare,
        juros_inferido=share.juros_inferido,
        credito=share.credito,
        waiver=allocation.waiver if allocation.valor else ZERO,
        abono=share.abono,
    )
    return arrival, last


def _update_reviews(charge: Charge, decision: Decision, cause: Cause | None) -> None:
    stakes: dict[str, Decimal] = {
        _credit_key(charge, share): share.credito
        for share in decision.shares
        if share.credito != share.allocation.credito
    }
    update_reviews(stakes | {_balance_key(charge): decision.balance})
    if decision.status == "pending" and not decision.valor_coberto:  # With its payments gone, it is simply unpaid.
        update_reviews({_balance_key(charge): ZERO}, reason=None if cause == "mistake" else "short")


def _event(
    charge: Charge, decision: Decision, event: Event, version: int, arrival: int | None, last: int | None
) -> NewEvent:
    allocation, entries = event.share.allocation, event.share.entries
    leaves = event.type == "boleto.estornado"
    gross = max(allocation.valor_pago, allocation.posted) if leaves else allocation.valor
    data = {
        "boleto_id": allocation.boleto_id,
        "charge_id": charge.id,
        "payment_id": allocation.payment_id,
        "transaction_id": last if leaves else arrival,
        "tipo": entries[-1 if leaves else 0].tipo if entries else None,
        "source": allocation.source,
        "external_id": allocation.external_id,
        "reference": charge.reference,
        "charge_status": decision.status,
        "charge_version": version,
        "valor_pago": gross,
        "data_pagamento": allocation.data_pagamento,
        "method": allocation.method,
        "account": allocation.account,
        "customer": charge.customer,
    }
    if event.type != "boleto.processado":
        data["saldo"] = decision.balance if decision.status == "pending" else ZERO
        data["valor_estornado"] = gross - allocation.kept
    return NewEvent(event.type, data, charge.id, version, charge.customer["id"], allocation.payment_id, event.history)


def _review(charge: Charge, review: Review) -> NewReview:
    return NewReview(
        key=_balance_key(charge) if review.reason in OF_A_BALANCE else _credit_key(charge, review.share),
        reason=review.reason,
        source=review.share.allocation.account,
        valor=review.valor,
        payment_id=review.share.allocation.payment_id,
        charge_id=charge.id,
        history=review.history,
    )


def _balance_key(charge: Charge) -> str:
    return f"balance:{charge.id}"


def _credit_key(charge: Charge, share: Share) -> str:
    return f"credit:{share.allocation.payment_id}:{charge.id}"

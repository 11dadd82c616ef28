"""Ending what a charge owes without its payment, and taking that back."""

from collections.abc import Sequence

from app.core.errors import Conflict, InvalidInput
from app.db.connection import db
from app.db.rows import Row, select_rows
from app.ledger.corrections.gate import Correction, correction
from app.ledger.settlement.locking import lock_charge
from app.ledger.settlement.posting import post
from app.ledger.settlement.rules import Cause

MOST_REPLACED = 500


@correction("cancel")
def cancel(work: Correction, reference: str, note: str | None = None) -> None:
    """Money that it has, or gets later, becomes credit. The charges that it replaced are owed again."""
    charge = work.charge(reference)
    if charge["status"] == "paid":
        raise Conflict(f"A cobrança {reference} está paga: antes de cancelá-la, estorne, mova ou anule o pagamento.")
    if charge["replaced_by"]:
        raise Conflict(f"A cobrança {reference} foi substituída por um acordo: reabra-a antes de cancelá-la.")
    work.touched.setdefault(charge["id"], charge["version"])
    if charge["status"] == "pending":
        _change(work, charge, "status = 'cancelled'")
        rows = select_rows("select reference from charges where replaced_by = %(id)s order by id + 0", id=charge["id"])
        replaced = [row["reference"] for row in rows]
        work.log("charge.cancel", f"charge:{charge['id']}", note, replaced=replaced or None)
        for old in replaced:
            reopen(work, old, f"O acordo {reference} foi cancelado.")


@correction("cancel_unpaid")
def cancel_unpaid(work: Correction, references: Sequence[str], note: str) -> None:
    """For a sheet, which goes on past a charge that has meanwhile been paid or replaced."""
    for reference in references:
        if (charge := work.charge(reference))["status"] == "pending" and not charge["valor_coberto"]:
            cancel(work, reference, note)


@correction("replace")
def replace(work: Correction, references: Sequence[str], by: str, note: str) -> None:
    """An agreement: the charge `by` takes over what those still owe."""
    if not 0 < len(references) <= MOST_REPLACED:
        raise InvalidInput(f"Informe de 1 a {MOST_REPLACED} cobranças a substituir.", field="references")
    if by in references:
        raise InvalidInput(f"A cobrança {by} não pode substituir a si mesma.", field="references")
    agreement = work.charge(by)
    if agreement["status"] == "cancelled":
        raise Conflict(f"A cobrança {by} foi cancelada ou substituída, e não pode substituir outras.")
    for reference in dict.fromkeys(references):
        charge = work.charge(reference, "references")
        if charge["status"] != "pending":
            raise Conflict(f"A cobrança {reference} não está em aberto.", field="references")
        if agreement["status"] == "paid" and charge["customer_id"] != agreement["customer_id"]:
            raise Conflict(f"A cobrança {by} já está paga, e é de outro cliente: confira a referência do acordo.")
        _replace(work, charge, agreement, note)
    work.touched[agreement["id"]] = agreement["version"]


@correction("accept")
def accept(work: Correction, reference: str, note: str) -> None:
    """Waive the balance. The waiver hangs on the largest payment, so refunding that in full cancels it."""
    charge = work.charge(reference)
    balance = charge["valor"] - charge["valor_coberto"]
    waived = (
        charge["status"] == "pending"
        and db.execute_sql(
            """
        update allocations set waiver = waiver + %(balance)s where charge_id = %(id)s and transaction_id = (
            select transaction_id from allocations where charge_id = %(id)s and valor > valor_estornado
            order by valor - valor_estornado desc, transaction_id desc limit 1)
        """,
            {"id": charge["id"], "balance": balance},
        ).rowcount
    )
    if not waived:
        raise Conflict("Só se aceita a diferença de uma cobrança em aberto que já recebeu parte do valor.")
    _settle(work, charge)
    work.log("charge.accept", f"charge:{charge['id']}", note, valor=balance)


@correction("reopen")
def reopen(work: Correction, reference: str, note: str) -> None:
    """Take back a cancellation, an agreement or a waiver. Credit that reached the charge meanwhile now pays it."""
    charge = work.charge(reference)
    if charge["status"] == "cancelled":
        _change(work, charge, "status = 'pending', replaced_by = null, valor_substituido = null", cause="reopen")
        if not charge["replaced_by"]:
            _replace_again(work, charge, note)
    elif db.execute_sql(
        "update allocations set waiver = 0 where charge_id = %s and waiver > 0", (charge["id"],)
    ).rowcount:
        _settle(work, charge)
    else:
        raise Conflict(f"A cobrança {reference} não foi cancelada nem substituída, nem teve diferença aceita.")
    work.log("charge.reopen", f"charge:{charge['id']}", note)


def _replace_again(work: Correction, agreement: Row, note: str) -> None:
    """Cancelling an agreement made what it replaced owed again, and the log says which charges those were."""
    cancellations = select_rows(
        "select details from audit_log where subject = %(subject)s and action = 'charge.cancel' order by id + 0",
        subject=f"charge:{agreement['id']}",
    )
    replaced = cancellations[-1]["details"].get("replaced", []) if cancellations else []
    for old in map(work.charge, replaced):
        if old["status"] == "pending":
            _replace(work, old, agreement, note)


def _replace(work: Correction, charge: Row, agreement: Row, note: str) -> None:
    assignments = "status = 'cancelled', replaced_by = %s, valor_substituido = valor - valor_coberto"
    _change(work, charge, assignments, agreement["id"])
    balance = charge["valor"] - charge["valor_coberto"]
    work.log("charge.replace", f"charge:{charge['id']}", note, reference=agreement["reference"], valor=balance)


def _change(work: Correction, charge: Row, assignments: str, *values: object, cause: Cause | None = None) -> None:
    db.execute_sql(f"update charges set {assignments} where id = %s", (*values, charge["id"]))
    _settle(work, charge, cause)


def _settle(work: Correction, charge: Row, cause: Cause | None = None) -> None:
    db.execute_sql("update allocations set unsettled = true where charge_id = %s and valor > 0", (charge["id"],))
    post(lock_charge(charge["id"]), cause, changed=True)
    work.touched.setdefault(charge["id"], charge["version"])

"""Settlement: one boleto, one transaction."""

from functools import partial

from app.broker.jobs import PROCESS_BOLETO
from app.core.log import log
from app.db.connection import after_commit, transaction
from app.db.failed_jobs import close_failure
from app.db.statement import Statement
from app.ledger.settlement.locking import lock_charges_of
from app.ledger.settlement.posting import post

# NO KEY, because a plain FOR UPDATE also skips a row that another transaction merely refers to.
_LOCK = "select id from boletos where id = :id and status = 'aguardando_processamento' for no key update"
_LOCK_WAITING = Statement("lock_waiting_boleto", f"{_LOCK} skip locked")
_WAIT_FOR_LOCK = Statement("wait_for_boleto", _LOCK)
_RECEIVED = Statement(
    "mark_received",
    "update boletos set status = 'recebido', processed_at = now(), updated_at = now() where id = :id",
)


def settle(boleto_id: int, *, wait: bool = False) -> bool:
    """Post all that is unposted on a boleto. Any error rolls everything back, and the boleto still waits."""
    with transaction():
        # Otherwise it is done, or held elsewhere; the sweep covers a holder that crashes.
        if waiting := bool((_WAIT_FOR_LOCK if wait else _LOCK_WAITING).row(id=boleto_id)):
            _settle_locked(boleto_id)
    if not waiting:
        log.info("boleto.skipped", boleto_id=boleto_id)
    return waiting


def _settle_locked(boleto_id: int) -> None:
    for charge in lock_charges_of(boleto_id):
        decision = post(charge)
        logged = {
            "boleto_id": boleto_id,
            "charge_id": charge.id,
            "charge_status": decision.status,
            "payment_ids": [share.allocation.payment_id for share in decision.shares if share.entries],
            "events": [event.type for event in decision.events],
        }
        after_commit(partial(log.info, "boleto.settled", **logged))
    _RECEIVED.run(id=boleto_id)
    close_failure(PROCESS_BOLETO.actor, boleto_id)

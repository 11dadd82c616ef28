"""A payment that matches no charge may be the very one that a person typed in on some charge, so it is asked about."""

from collections.abc import Sequence

from app.db.statement import Statement
from app.ledger.matching.reported import DAYS_APART
from app.ledger.recording.payments import Payment
from app.ledger.recording.sources import NO_SOURCE

_WITH_A_TYPED_ONE = Statement(
    "like_a_typed_payment",
    f"""
    select held.id from unnest(:ids::bigint[], :sources::text[], :amounts::numeric[], :days::date[])
        held (id, source, valor, day),
    lateral (
        select from payments
        where api_key is null and file_key is null and valor_pago = held.valor and hold is null
          and data_pagamento between held.day - {DAYS_APART.days} and held.day + {DAYS_APART.days}
          and (source in (held.source, '{NO_SOURCE}')) is true
        limit 1
    ) typed
    """,
)
_WITH_NO_CHARGE = Statement(
    "unmatched_and_alike",
    f"""
    select id from payments
    where hold in ('unmatched', 'conflict') and valor_pago = :valor and not history and manual_key is null
      and abs(data_pagamento - :day::date) <= {DAYS_APART.days} and (:source in (source, '{NO_SOURCE}')) is true
    """,
)


def like_a_typed_one(payments: Sequence[Payment]) -> set[int]:
    """The ids of those that have no charge, and are."""
    held = [p for p in payments if p.hold in ("unmatched", "conflict") and not (p.history or p.is_typed)]
    if not held:
        return set()
    rows = _WITH_A_TYPED_ONE.rows(
        ids=[payment.id for payment in held],
        sources=[payment.source for payment in held],
        amounts=[payment.valor_pago for payment in held],
        days=[payment.data_pagamento for payment in held],
    )
    return {payment_id for (payment_id,) in rows}


def unmatched_like(typed: Payment) -> list[int]:
    rows = _WITH_NO_CHARGE.rows(source=typed.source, valor=typed.valor_pago, day=typed.data_pagamento)
    return [payment_id for (payment_id,) in rows]

"""Whether two kinds of channel tell of one payment, and making one payment of what they say."""

from dataclasses import replace

from app.core.clock import today
from app.ledger.matching.boletos import Boleto, numbers_differ
from app.ledger.matching.reported import DAYS_APART
from app.ledger.recording.payments import CHANNEL_KEYS, Facts, Payment
from app.ledger.recording.working_set import WorkingSet


def same_payment(rows: WorkingSet, payment: Payment, boleto: Boleto) -> Payment | None:
    """The one that it surely is: alike, and of the same boleto. Of several, the earliest leaves most for the others."""
    same = [
        other
        for other in rows.unpaired(payment, boleto)
        if (alike(payment, other) or _is_what_a_sheet_said(payment, other)) and _is_certain(payment, boleto, other)
    ]
    return min(
        same,
        key=lambda other: (other.is_typed, other.data_pagamento != payment.data_pagamento, other.data_pagamento),
        default=None,
    )


def near_miss(rows: WorkingSet, payment: Payment, boleto: Boleto) -> Payment | None:
    """A payment already on a charge that it may be, which only a person can tell."""
    others = rows.unpaired(payment, boleto)
    return min(
        (other for other in others if other.charge_ids and _may_be(rows, payment, boleto, other)),
        key=lambda other: (not alike(payment, other), abs(other.data_pagamento - payment.data_pagamento), other.id),
        default=None,
    )


def alike(one: Facts, other: Facts) -> bool:
    return one.valor_pago == other.valor_pago and _close(one, other)


def contradicts(known: Facts, again: Facts) -> bool:
    """It states another juros, desconto or tarifa, or a day that would put the money in another month or far off."""
    parts = [(getattr(known, name), getattr(again, name)) for name in ("juros", "desconto", "tarifa")]
    same_month = known.data_pagamento.replace(day=1) == again.data_pagamento.replace(day=1)
    return any(old and new and old != new for old, new in parts) or not (same_month and _close(known, again))


def combine(known: Facts, again: Facts) -> Facts:
    """A source's word replaces what was typed, and an API's day a file's. Otherwise only what was lacking is added."""
    first, second = (again, known) if known.is_typed and not again.is_typed else (known, again)
    missing = [*CHANNEL_KEYS, "method"]
    if not second.is_typed:
        missing += ["tarifa", "data_credito", "revocable"]
        missing += ["juros", "desconto"] if first.valor_pago == second.valor_pago else []
    combined = replace(first, **{name: getattr(first, name) or getattr(second, name) for name in missing})
    if second.api_key and not first.api_key and second.data_pagamento <= today():  # A file may give the clearing day.
        combined.data_pagamento = second.data_pagamento
    return combined


def _is_what_a_sheet_said(payment: Payment, other: Payment) -> bool:
    return other.is_typed and other.paid_by is not None and payment.data_pagamento <= other.paid_by


def _is_certain(payment: Payment, boleto: Boleto, other: Payment) -> bool:
    """A person's split or refund hangs on the other, so pairing it wrongly would move their money."""
    if other.is_typed:
        untouched = other.kept() == {boleto.charge_id: other.valor_pago}
        return other.method == "boleto" and untouched and payment.data_pagamento <= today()
    corrected = len(other.charge_ids) > 1 or any(refund.channel == "manual" for refund in other.refunds)
    return other.boleto_id == boleto.id and (other.data_pagamento == payment.data_pagamento or not corrected)


def _may_be(rows: WorkingSet, payment: Payment, boleto: Boleto, other: Payment) -> bool:
    is_here = boleto.charge_id in other.charge_ids or other.boleto_id == boleto.id
    if other.is_typed:  # Unless it is known to have come another way, it stands for this boleto's payment.
        return alike(payment, other) or (is_here and other.method in ("boleto", None))
    assert other.boleto_id
    theirs = rows.boletos.by_id[other.boleto_id]
    # A report that is matched by its reference names only the charge, so it may be on the wrong one of its boletos.
    maybe_same_boleto = theirs.source == boleto.source and not numbers_differ(theirs.nosso_numero, boleto.nosso_numero)
    return is_here and maybe_same_boleto and (payment.valor_pago == other.valor_pago or _close(payment, other))


def _close(one: Facts, other: Facts) -> bool:
    return abs(one.data_pagamento - other.data_pagamento) <= DAYS_APART

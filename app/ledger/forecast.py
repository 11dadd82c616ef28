"""What settlement will make of a file's payments. It asks the same rules, and stores nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from app.core.money import ZERO
from app.core.settings import settings
from app.db.statement import Statement
from app.ledger.recording.payments import Payment
from app.ledger.recording.working_set import WorkingSet
from app.ledger.settlement.locking import peek_at_charges
from app.ledger.settlement.rules import Allocation, Charge, decide

_CHARGES = Statement(
    "charges_to_forecast",
    """
    select id, valor, status = 'pending' and (select false from allocations where charge_id = c.id limit 1) is null,
           reference, (select name from customers where id = customer_id)
    from charges c where id = any(:ids::bigint[])
    """,
)


class Forecast(NamedTuple):
    effect: str | None
    """Of a payment: "settles", or the reason of the review that it will get."""
    reference: str | None = None
    payer: str | None = None
    difference: Decimal | None = None
    """What will be left owing, or be kept as credit."""


class Forecaster:
    def __init__(self, *, dry_run: bool) -> None:
        self._covered: dict[int, Decimal] | None = {} if dry_run else None
        """A dry run stores no page, so this has how much of each charge the earlier ones would have covered."""

    def of_page(self, rows: WorkingSet) -> Iterator[tuple[str, Forecast]]:
        """By the key of each line that is a new payment, or that speaks of a charge's boleto."""
        arriving, named = defaultdict(list), defaultdict(list)
        for payment in rows.payments.values():
            if payment.file_key and payment not in rows.payments_as_read:
                if payment.charge_ids:
                    arriving[payment.charge_ids[0]].append(payment)
                else:
                    named[rows.boleto_of(payment).charge_id].append((payment.file_key, payment.hold))
        for _, event, boleto in rows.bank_events:
            named[boleto.charge_id if boleto else None].append((event.key, None))

        yield from ((key, Forecast(effect)) for key, effect in named.pop(None, ()))
        new_valor = {
            (rows.boletos.by_id[change.boleto_id].charge_id, change.old): change.new
            for change in rows.boleto_changes
            if change.field == "valor"
        }
        intricate = []
        for charge_id, valor, is_untouched, *who in _CHARGES.rows(ids=list({*arriving, *filter(None, named)})):
            yield from ((key, Forecast(effect, *who)) for key, effect in named.get(charge_id, ()))
            payments = arriving.get(charge_id, [])
            if is_untouched and not new_valor and self._is_exact(charge_id, valor, payments):
                yield str(payments[0].file_key), Forecast("settles", *who)
            elif payments:
                intricate.append(charge_id)
        for charge in peek_at_charges(intricate) if intricate else ():
            if isinstance(valor := new_valor.get((charge.id, charge.valor)), Decimal) and not charge.valor_coberto:
                charge = replace(charge, valor=valor)
            yield from self._of_charge(rows, charge, arriving[charge.id])

    def _is_exact(self, charge_id: int, valor: Decimal, payments: Sequence[Payment]) -> bool:
        """Most are the only payment of their charge, and just its amount. Asking the rules would take far longer."""
        if [(each.valor_pago, each.juros, each.desconto) for each in payments] != [(valor, ZERO, ZERO)]:
            return False
        if self._covered is None:
            return True
        is_first = charge_id not in self._covered
        self._covered.setdefault(charge_id, valor)
        return is_first

    def _of_charge(self, rows: WorkingSet, charge: Charge, payments: list[Payment]) -> Iterator[tuple[str, Forecast]]:
        if self._covered and (covered := self._covered.get(charge.id)):
            status = "paid" if (charge.status, covered) == ("pending", charge.valor) else charge.status
            charge = replace(charge, status=status, valor_coberto=covered, allocations=[])
        new = [_allocation(rows, payment) for payment in payments]
        decision = decide(replace(charge, allocations=[*charge.allocations, *new]), settings().juros_max_percent)
        if self._covered is not None:
            self._covered[charge.id] = decision.valor_coberto
        reviews = {review.share.allocation.payment_id: review for review in decision.reviews}
        for payment in payments:
            review = reviews.get(payment.id)
            effect = review.reason if review else "short" if decision.status == "pending" else "settles"
            difference = review.valor if review else None
            yield str(payment.file_key), Forecast(effect, charge.reference, charge.customer["name"], difference)


def _allocation(rows: WorkingSet, payment: Payment) -> Allocation:
    boleto = rows.boleto_of(payment)
    return Allocation(
        payment_id=payment.id,
        valor=payment.valor_pago,
        juros=payment.juros,
        desconto=payment.desconto,
        valor_pago=payment.valor_pago,
        data_pagamento=payment.data_pagamento,
        data_vencimento=boleto.data_vencimento,
        face_value=boleto.valor,
    )

"""What the provider and the return files say of the world's payments, a round at a time."""

from dataclasses import replace
from datetime import timedelta

from app.core.clock import start_of
from app.sources.reports import Paid, Reversed
from tests.model.world import TARIFA


def reports(world, payment, round):
    """Each thing that is said in this round, as (channel, origin, report, the provider's refunds that it shows)."""
    if payment.how != "boleto":
        return
    chance = world.chance
    paid = _paid(payment)
    if "file" in world.channels and payment.round == round:
        yield "file", "cnab", replace(paid, external_id=None, tarifa=TARIFA), []
    if "api" not in world.channels:
        return

    refunds = [refund for refund in payment.refunds if refund.by_provider]
    states = [[]] if payment.round == round else []
    states += [refunds[: count + 1] for count, refund in enumerate(refunds) if refund.round == round]
    for shown in states:
        if shown is states[-1] or chance.random() < 0.7:  # A poll may miss how things stood for a while.
            yield "api", chance.choice(["poll", "webhook"]), _with_refunds(paid, shown, chance), shown
    if payment.stray and not refunds and payment.round == round and chance.random() < 0.3:
        yield "api", "poll", replace(paid, reference=payment.charge.reference), []  # The merchant mended it there.


def _paid(payment):
    number = 900 + int(payment.key[1:]) if payment.stray else payment.charge.number
    return Paid(
        key=payment.key,
        external_id=f"bol_{number}",
        nosso_numero=str(number),
        valor=payment.charge.valor,
        data_vencimento=payment.charge.due,
        valor_pago=payment.valor,
        juros=payment.juros,
        data_pagamento=payment.day,
    )


def _with_refunds(paid, shown, chance):
    if not shown:
        return paid
    total = sum(refund.valor for refund in shown)
    if shown[-1].is_chargeback:
        as_of = start_of(shown[-1].day) + timedelta(hours=len(shown))
        return replace(paid, valor_estornado=total, chargeback_won=shown[-1].valor < 0, as_of=as_of)
    if total == paid.valor_pago and chance.random() < 0.3:
        return [Reversed(key=paid.key, external_id=paid.external_id, day=shown[-1].day), paid]
    return replace(paid, valor_estornado=total, refunds=tuple((refund.day, refund.valor) for refund in shown))

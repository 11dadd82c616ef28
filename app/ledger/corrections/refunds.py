"""Typing in a refund, and voiding it. Liquida itself moves no money."""

from datetime import date
from decimal import Decimal

from app.core.clock import today
from app.core.errors import Conflict, InvalidInput, MayRepeat, NotFound
from app.core.money import ZERO, brl
from app.ledger.corrections import repeats
from app.ledger.corrections.checks import check_amount, check_is_money, past_day
from app.ledger.corrections.gate import Correction, correction
from app.ledger.recording import refunds


@correction("refund")
def refund(
    work: Correction,
    payment_id: int,
    valor: Decimal,
    note: str,
    *,
    day: date | None = None,
    reference: str | None = None,
    another: bool = False,
) -> None:
    """Record money that was given back. `reference` says whose part of a split payment it was."""
    check_amount(valor)
    payment = work.payment(payment_id)
    check_is_money(payment)
    day = past_day(day, "estorno", min(payment.data_pagamento, today()))
    kept = payment.kept()
    charge_id = work.charge(reference)["id"] if reference else None
    if valor > (left := kept.get(charge_id, ZERO) if reference else sum(kept.values(), ZERO)):
        where = f" na cobrança {reference}" if reference else ""
        raise Conflict(f"Deste pagamento restam apenas {brl(left)} a estornar{where}.", field="valor")
    if not reference and not refunds.origin_is_certain(payment, valor):
        raise InvalidInput("Este pagamento está dividido: informe de qual cobrança sai o estorno.", field="reference")
    if not another and (known := refunds.reported_alike(payment, valor, day)):
        raise MayRepeat(
            f"O provedor já informou um estorno de {brl(valor)} em {known:%d/%m/%Y}. Se este é outro, confirme."
        )

    typed = work.rows.new_refund(payment, "manual", valor, day)
    pieces = refunds.take(work.rows, payment, typed, {charge_id: valor} if reference else None)
    work.save()
    work.result.refund_ids, work.adds = [piece.id for piece in pieces], f"refund:{typed.id}"
    work.log("payment.refund", f"payment:{payment_id}", note, valor=valor, day=day, refund_id=typed.id)


@correction("void_refund")
def void_refund(work: Correction, payment_id: int, refund_id: int, note: str) -> None:
    """Take back a typed refund."""
    payment = work.payment(payment_id)
    typed = next((refund for refund in payment.refunds if refund.id == refund_id), None)
    if typed is None:
        raise NotFound(f"O pagamento {payment_id} não tem o estorno {refund_id}.", field="refund_id")
    if typed.channel != "manual":
        raise Conflict("Só se anula um estorno registrado à mão, e este foi informado pelo provedor.")
    if typed.status == "voided":
        raise Conflict(f"O estorno {refund_id} já foi anulado.")

    refunds.void(work.rows, payment, typed)
    if payment.is_overdrawn:
        raise Conflict("Este estorno já voltou, com a contestação ganha. Se voltou à cobrança errada, mova o valor.")
    work.save()
    repeats.forget([f"refund:{refund_id}"])
    work.log("refund.void", f"payment:{payment_id}", note, valor=typed.valor, refund_id=refund_id)

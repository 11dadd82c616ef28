"""Moving a payment, or a part of it, to a charge or off it."""

from datetime import date
from decimal import Decimal

from app.core.clock import today
from app.core.errors import Conflict, InvalidInput
from app.core.money import ZERO, brl
from app.ledger.corrections import repeats
from app.ledger.corrections.checks import check_amount, check_is_money, past_day
from app.ledger.corrections.gate import Correction, correction
from app.ledger.recording import merging
from app.ledger.recording.payments import HELD, Payment
from app.ledger.recording.questions import ask_if_elsewhere
from app.ledger.recording.working_set import WorkingSet


@correction("assign")
def assign(
    work: Correction,
    payment_id: int,
    reference: str,
    note: str,
    *,
    valor: Decimal | None = None,
    origin: str | None = None,
    day: date | None = None,
) -> None:
    """Put that much on the charge: by default what is held, or else all. `origin` names the charge that it leaves.

    A duplicate becomes a payment of its own again. One dated in the future takes `day`, by default today.
    """
    target = work.charge(reference)["id"]
    payment = work.payment(payment_id)
    work.load([target])
    if payment.hold == "duplicate":
        separate(work, payment)
    if payment.data_pagamento > today() or (day and payment.hold == "future"):
        payment.data_pagamento = past_day(day, "pagamento")
    elif day:
        raise InvalidInput("Só se informa a data ao atribuir um pagamento com data no futuro.", field="day")
    if payment.hold in ("near_miss", "future"):  # That is now answered, whatever may be left of it.
        payment.hold = "unmatched"
    valor = _move(work, payment, target, valor, origin)
    work.log("payment.assign", f"payment:{payment_id}", note, valor=valor, reference=reference)


@correction("unassign")
def unassign(
    work: Correction, payment_id: int, note: str, *, valor: Decimal | None = None, origin: str | None = None
) -> None:
    """Take it off its charge, to be held until someone knows whose it is."""
    valor = _move(work, work.payment(payment_id), HELD, valor, origin)
    work.log("payment.unassign", f"payment:{payment_id}", note, valor=valor)


def separate(work: Correction, duplicate: Payment) -> None:
    if not (duplicate.duplicate_of and duplicate.before_merge):
        check_is_money(duplicate)
    assert duplicate.duplicate_of
    original = work.payment(duplicate.duplicate_of)
    check_is_money(original)
    assert duplicate.before_merge
    work.rows.load_boletos(ids=filter(None, [duplicate.before_merge.original.boleto_id]))
    merging.separate(work.rows, duplicate, original)


def _move(work: Correction, payment: Payment, target: int | None, valor: Decimal | None, origin: str | None) -> Decimal:
    """Returns how much was moved."""
    check_is_money(payment)
    if valor is not None:
        check_amount(valor)
    origins = _origins(payment, target, valor, work.charge(origin, "origin")["id"] if origin else None)
    available = sum((payment.kept().get(charge_id, ZERO) for charge_id in origins), ZERO)
    if valor and valor > available:
        raise Conflict(f"Há apenas {brl(available)} deste pagamento para mover.", field="valor")

    for charge_id in origins:
        payment.move(charge_id, target, valor)
    work.rows.index(payment)
    follow_with_boleto(work.rows, payment)
    work.save(moved=payment if target and HELD not in origins else None, last=target)
    repeats.forget([f"part:{payment.id}:{charge_id}" for charge_id in origins if charge_id not in payment.kept()])
    work.adds = f"part:{payment.id}:{target}"
    return valor or available


def _origins(payment: Payment, target: int | None, valor: Decimal | None, named: int | None) -> list[int | None]:
    """The parts that the money leaves."""
    kept = payment.kept()
    if not kept and target and payment.hold:  # Refunded in full, it still belongs in that charge's story.
        return [HELD]
    if not kept:
        raise Conflict("Este pagamento foi estornado por inteiro.")
    elsewhere = [charge_id for charge_id in kept if charge_id != target]
    if not elsewhere or (named and named == target):
        raise Conflict(f"Este pagamento já está {'nessa cobrança' if target else 'retido'}.", field="reference")
    if named:
        if named not in kept:
            raise Conflict("Nada deste pagamento está na cobrança de origem.", field="origin")
        return [named]
    if HELD in elsewhere:
        return [HELD]
    if valor is None or len(elsewhere) == 1:
        return elsewhere
    with_credit = [charge_id for charge_id in elsewhere if payment.parts[charge_id].credito >= valor]
    if len(with_credit) != 1:
        raise InvalidInput("Este pagamento está dividido: informe de qual cobrança sai o valor.", field="origin")
    return with_credit


def follow_with_boleto(rows: WorkingSet, payment: Payment) -> None:
    """A boleto that no key ties to a charge goes where all of its payment went, so that its next payment does too."""
    if payment.boleto_id is None:
        return
    boleto = rows.boleto_of(payment)
    if boleto.charge_id in payment.charge_ids:
        return
    home = payment.charge_ids[0] if len(payment.charge_ids) == 1 and not payment.hold else None
    if payment.is_typed:  # It was never that boleto's payment.
        theirs = rows.boletos.of_charge(home) if payment.method == "boleto" else []
        payment.boleto_id, payment.source = (theirs[-1].id, theirs[-1].source) if theirs else (None, payment.source)
    elif boleto.assigned or boleto.charge_id is None:
        rows.boletos.change(boleto, charge_id=home, assigned=home is not None)
        for other in rows.of_boleto(boleto):
            ask_if_elsewhere(rows, other, home)

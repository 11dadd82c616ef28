"""What a typed amount or day must be, whichever way it came."""

from datetime import date
from decimal import Decimal

from app.core.clock import today
from app.core.errors import Conflict, InvalidInput
from app.core.fields import MAX_MONEY
from app.ledger.recording.payments import Payment

EARLIEST_DAY = date(1900, 1, 1)


def check_amount(valor: Decimal, field: str = "valor") -> None:
    if not valor.is_finite() or not 0 < valor <= MAX_MONEY or valor != round(valor, 2):
        raise InvalidInput("O valor deve ser maior que zero, em reais e centavos.", field=field)


def past_day(day: date | None, what: str, earliest: date = EARLIEST_DAY) -> date:
    """Today, if none is given."""
    if day and not earliest <= day <= today():
        raise InvalidInput(f"A data do {what} não pode estar no futuro, nem antes de {earliest:%d/%m/%Y}.", field="day")
    return day or today()


def check_is_money(payment: Payment) -> None:
    if payment.hold == "voided":
        raise Conflict(f"O pagamento {payment.id} foi anulado.")
    if payment.hold == "duplicate":
        original = f"do pagamento {payment.duplicate_of}" if payment.duplicate_of else "de outro"
        raise Conflict(f"O pagamento {payment.id} é uma repetição {original}, e não conta como dinheiro.")

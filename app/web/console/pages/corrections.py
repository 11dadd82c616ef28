"""What a person can do to a charge or a payment."""

from collections.abc import Callable

from fastapi import Request, Response

from app.core.errors import InvalidInput
from app.core.money import brl
from app.core.typed import read_money
from app.db.connection import connection
from app.ledger.corrections import assignments, charges, payments, refunds
from app.ledger.corrections.gate import Caller, Corrected
from app.ledger.details import read_payments, reference_of
from app.web.console.confirming import CorrectionForm, Posted, correct
from app.web.console.pages.charges import home_of
from app.web.console.rendering import redirect
from app.web.console.routing import Id, console_router

router = console_router()


@router.post("/cobrancas/{charge_id}/pagamento")
def record_payment(request: Request, charge_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        options = form.options("day", "method", "source", "credit_day", "juros", "another")
        if not (form.forma and form.dia):
            raise InvalidInput("Informe a data e a forma do pagamento.")
        return payments.pay(caller, reference_of(charge_id), read_money(form.valor), note=form.motivo, **options)

    notice = f"Pagamento de {brl(read_money(form.valor))} registrado."
    return correct(request, form, act, _to_charge(request, charge_id, notice), "if_credit")


@router.post("/cobrancas/{charge_id}/cancelamento")
def cancel(request: Request, charge_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return charges.cancel(caller, reference_of(charge_id), form.motivo)

    return correct(request, form, act, _to_charge(request, charge_id, "Cobrança cancelada."))


@router.post("/cobrancas/{charge_id}/abono")
def accept(request: Request, charge_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return charges.accept(caller, reference_of(charge_id), form.motivo)

    return correct(request, form, act, _to_charge(request, charge_id, "Diferença aceita."))


@router.post("/cobrancas/{charge_id}/acordo")
def replace(request: Request, charge_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return charges.replace(caller, [reference_of(charge_id), *form.outras], form.referencia.strip(), form.motivo)

    return correct(request, form, act, _to_charge(request, charge_id, "Acordo registrado."), "always")


@router.post("/cobrancas/{charge_id}/reabertura")
def reopen(request: Request, charge_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return charges.reopen(caller, reference_of(charge_id), form.motivo)

    return correct(request, form, act, _to_charge(request, charge_id, "Cobrança reaberta."))


@router.post("/pagamentos/{payment_id}/estorno")
def record_refund(request: Request, payment_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        options = form.options("day", "reference", "another")
        return refunds.refund(caller, payment_id, read_money(form.valor), form.motivo, **options)

    return correct(request, form, act, _to_payment(request, f"Estorno de {brl(read_money(form.valor))} registrado."))


@router.post("/pagamentos/{payment_id}/estornos/{refund_id}/anulacao")
def void_refund(request: Request, payment_id: Id, refund_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return refunds.void_refund(caller, payment_id, refund_id, form.motivo)

    return correct(request, form, act, _to_payment(request, "Estorno anulado."))


@router.post("/pagamentos/{payment_id}/anulacao")
def void(request: Request, payment_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return payments.void(caller, payment_id, form.motivo)

    return correct(request, form, act, _to_payment(request, "Pagamento anulado."), "if_several")


@router.post("/pagamentos/{payment_id}/cobranca")
def assign(request: Request, payment_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        options = form.options("valor", "origin", "day")
        return assignments.assign(caller, payment_id, form.referencia.strip(), form.motivo, **options)

    return correct(request, form, act, _to_payment(request, "Pagamento atribuído a esta cobrança."), "always")


@router.post("/pagamentos/{payment_id}/retencao")
def unassign(request: Request, payment_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return assignments.unassign(caller, payment_id, form.motivo, **form.options("valor", "origin"))

    return correct(request, form, act, _to_payment(request, "O valor saiu da cobrança, e está em Revisões."))


@router.post("/pagamentos/{payment_id}/repeticao")
def merge(request: Request, payment_id: Id, form: Posted) -> Response:
    def act(caller: Caller, form: CorrectionForm) -> Corrected:
        return payments.merge(caller, payment_id, form.original, form.motivo)

    with connection():  # One wrong digit names a stranger's payment, so the second look shows both.
        both = read_payments([payment_id, form.original])
    then = _to_payment(request, "Os dois agora contam como um só pagamento.")
    return correct(request, form, act, then, "always", both)


def _to_charge(request: Request, charge_id: int, notice: str) -> Callable[[Corrected], Response]:
    return lambda _: redirect(request, f"/cobrancas/{charge_id}", notice)


def _to_payment(request: Request, notice: str) -> Callable[[Corrected], Response]:
    """To the charge that changed last or, if none did, to wherever the payment is."""

    def go(result: Corrected) -> Response:
        assert result.payment_id
        path = f"/cobrancas/{result.charges[-1]['id']}" if result.charges else home_of(result.payment_id)
        return redirect(request, path, notice)

    return go

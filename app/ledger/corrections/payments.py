"""Typing in a payment, voiding it, and saying that two payments are one."""

from datetime import date, timedelta
from decimal import Decimal

from app.core.errors import Conflict, InvalidInput, MayRepeat
from app.core.ids import new_id
from app.core.money import ZERO, brl
from app.core.statuses import Method
from app.db.connection import db
from app.db.rows import Row
from app.ledger.corrections import repeats
from app.ledger.corrections.checks import check_amount, check_is_money, past_day
from app.ledger.corrections.gate import Correction, correction
from app.ledger.matching.boletos import Boleto
from app.ledger.recording import evidence, merging, pairing
from app.ledger.recording.lookalikes import unmatched_like
from app.ledger.recording.payments import HELD, Payment
from app.ledger.recording.questions import ask_if_elsewhere, review_of_held
from app.ledger.recording.sources import NO_SOURCE, check_source, start_day

LONGEST_WAIT_FOR_CREDIT = timedelta(days=730)  # A card's instalments.


@correction("payment")
def pay(
    work: Correction,
    reference: str,
    valor: Decimal,
    day: date | None,
    note: str,
    *,
    method: Method | None = None,
    source: str | None = None,
    credit_day: date | None = None,
    juros: Decimal | None = None,
    another: bool = False,
) -> None:
    """Record a payment that no source has reported. `source` is the account that it came into."""
    payment = _typed(valor, past_day(day, "pagamento"), method, source, credit_day, juros)
    charge = work.charge(reference)
    work.load([charge["id"]])
    boletos = work.rows.boletos.of_charge(charge["id"])
    if method == "boleto":
        boleto = _boleto_paid(boletos, source)
        payment.boleto_id, payment.source = boleto.id, boleto.source
    if sources := [name for name in (payment.source, *(b.source for b in reversed(boletos))) if name != NO_SOURCE]:
        payment.history = payment.data_pagamento < start_day(sources[0])
    if not another:
        _ask_if_known(work, payment, charge, boletos)

    work.rows.add_payment(payment)
    payment.move(HELD, charge["id"])
    if unmatched := unmatched_like(payment):
        work.rows.load_payments(unmatched)
    for other in unmatched:
        work.rows.ask(review_of_held(work.rows, work.rows.payments[other]))
    work.save()
    assert payment.manual_key
    typed = {"by": work.caller.name, "note": note}
    evidence.keep(
        payment.source,
        "manual",
        work.caller.name,
        {evidence.Fingerprint(payment.manual_key, "typed"): (payment.id, typed)},
    )
    work.result.payment_id, work.adds = payment.id, f"payment:{payment.id}"
    work.log("payment.record", work.adds, note, valor=valor, reference=reference, method=method)


@correction("void")
def void(work: Correction, payment_id: int, note: str) -> None:
    """Take back a typed payment, with its refunds. If a source has since reported it too, that report stands."""
    payment = work.payment(payment_id)
    check_is_money(payment)
    if not payment.manual_key:
        raise Conflict(
            "Só se anula um pagamento registrado à mão, e este foi informado pela fonte."
            " Mova-o para outra cobrança, marque-o como repetido ou registre o estorno."
        )
    if payment.is_typed:
        payment.withdraw("voided")
    else:
        _leave_the_report(work, payment)
    work.save("mistake")
    repeats.forget([f"payment:{payment_id}"])
    work.log("payment.void", f"payment:{payment_id}", note, valor=payment.valor_pago)


@correction("merge")
def merge(work: Correction, payment_id: int, original_id: int, note: str) -> None:
    """The payment only repeats the other. Assigning the duplicate to a charge parts them again."""
    duplicate, original = work.payment(payment_id), work.payment(original_id, "original_id")
    check_is_money(duplicate)
    check_is_money(original)
    if duplicate is original:
        raise InvalidInput("Informe o outro pagamento, aquele que este repete.", field="original_id")
    if duplicate.manual_key and original.manual_key:
        raise Conflict("Os dois foram registrados à mão: anule um deles.")
    both_reported = not (duplicate.is_typed or original.is_typed)
    if duplicate.told_apart(original) or (both_reported and duplicate.source != original.source):
        raise Conflict("As fontes informaram estes dois como pagamentos distintos.")
    on_other_charges = (
        duplicate.charge_ids and original.charge_ids and {*duplicate.charge_ids}.isdisjoint(original.charge_ids)
    )
    if on_other_charges and duplicate.valor_pago != original.valor_pago:
        raise Conflict(
            "Estes pagamentos não têm nem o valor nem a cobrança em comum. Se um foi digitado errado, anule-o."
        )
    if duplicate.charge_ids and not original.charge_ids:  # The money stays on the charge that has it.
        duplicate, original = original, duplicate

    for charge_id in duplicate.charge_ids:  # A person had put some of it there, and may have been right.
        ask_if_elsewhere(work.rows, original, charge_id)
    merging.merge(work.rows, duplicate, original)
    work.save("mistake")
    repeats.forget([f"part:{duplicate.id}:{charge_id}" for charge_id in duplicate.parts])
    work.result.payment_id = original.id
    work.log("payment.merge", f"payment:{duplicate.id}", note, valor=duplicate.valor_pago, original_id=original.id)


def _leave_the_report(work: Correction, payment: Payment) -> None:
    payment.manual_key, work.result.report_stands = None, True
    for (duplicate_id,) in db.execute_sql("select id from payments where duplicate_of = %s", (payment.id,)).fetchall():
        duplicate = work.payment(duplicate_id)
        if (merge := duplicate.before_merge) and (merge.original.is_typed or merge.duplicate.is_typed):
            duplicate.before_merge = None  # There is no typed payment left to part it from.
    if work.rows.boleto_of(payment).charge_id not in payment.charge_ids:  # Only what was typed put it where it is.
        for charge_id in payment.charge_ids:
            payment.move(charge_id, HELD)


def _typed(
    valor: Decimal, day: date, method: Method | None, source: str | None, credit_day: date | None, juros: Decimal | None
) -> Payment:
    check_amount(valor)
    if juros:
        check_amount(juros, "juros")
        if juros >= valor:
            raise InvalidInput("Os juros fazem parte do valor pago, e devem ser menores do que ele.", field="juros")
    if credit_day and not day <= credit_day <= day + LONGEST_WAIT_FOR_CREDIT:
        raise InvalidInput("O crédito deve ser no dia do pagamento, ou até dois anos depois.", field="credit_day")
    if source is not None:
        check_source(source)
    return Payment(
        source=source or NO_SOURCE,
        manual_key=new_id(),
        method=method,
        valor_pago=valor,
        juros=juros or ZERO,
        data_pagamento=day,
        data_credito=credit_day,
    )


def _boleto_paid(boletos: list[Boleto], source: str | None) -> Boleto:
    """The latest that is unpaid. The bank's report will say which it really was."""
    possible = [boleto for boleto in boletos if source in (None, boleto.source)]
    if not possible:
        where = f" na fonte {source}" if source else ""
        raise InvalidInput(f"Esta cobrança não tem boleto{where}. Escolha outra forma de pagamento.", field="method")
    if len(sources := sorted({boleto.source for boleto in possible})) > 1:
        raise InvalidInput(f"Informe a conta do boleto que foi pago: {' ou '.join(sources)}.", field="source")
    return max(possible, key=lambda boleto: (boleto.status == "pendente", boleto.id))


def _ask_if_known(work: Correction, payment: Payment, charge: Row, boletos: list[Boleto]) -> None:
    """Whoever types a second time what still fits the balance means new money. A source's report is never so plain."""
    fits = charge["status"] == "pending" and charge["valor"] - charge["valor_coberto"] >= payment.valor_pago
    of_boletos = [other for boleto in boletos for other in work.rows.of_boleto(boleto)]
    for other in (*work.rows.on_charge(charge["id"]), *of_boletos):
        if other.is_money and pairing.alike(payment, other) and not (other.is_typed and (fits or not other.kept())):
            raise MayRepeat(
                f"Já consta um pagamento de {brl(other.valor_pago)} em {other.data_pagamento:%d/%m/%Y}."
                " Se este é outro, confirme."
            )

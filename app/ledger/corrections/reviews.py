"""Answering a review, and taking the answer back."""

from dataclasses import asdict, replace
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter

from app.core import jsontext
from app.core.errors import Conflict, InvalidInput
from app.core.statuses import Method, ReviewAction
from app.db.connection import db
from app.db.rows import Row, select_rows
from app.ledger.corrections import assignments, charges, payments, repeats
from app.ledger.corrections.checks import check_amount, check_is_money
from app.ledger.corrections.gate import Correction, correction
from app.ledger.corrections.refunds import refund
from app.ledger.recording import pairing, refunds
from app.ledger.recording.payments import HELD, Facts, Payment, Refund
from app.ledger.review_queue import actions_for, can_reopen, find_review
from app.ledger.reviews import OF_A_BALANCE, OF_CREDIT, OF_HELD_MONEY

_OPTIONS: dict[ReviewAction, tuple[str, ...]] = {
    "assign": ("reference", "valor", "day", "origin"),
    "refund": ("reference", "valor", "day", "another"),
    "pay": ("reference", "valor", "day", "method", "source", "credit_day", "juros", "another"),
}


@correction("resolve")
def resolve(
    work: Correction,
    review_id: int,
    action: ReviewAction,
    note: str,
    reference: str | None = None,
    valor: Decimal | None = None,
    day: date | None = None,
    *,
    origin: str | None = None,
    method: Method | None = None,
    source: str | None = None,
    credit_day: date | None = None,
    juros: Decimal | None = None,
    another: bool = False,
) -> None:
    """Do the action, and close the review unless money is still at stake in it."""
    review = find_review(review_id)
    if review["closed_at"]:
        raise Conflict(f"A revisão {review_id} já foi encerrada.")
    if action not in (possible := actions_for(review)):
        raise InvalidInput(f"Esta revisão aceita apenas: {', '.join(possible)}.", field="action")
    given: dict[str, Any] = {"reference": reference, "valor": valor, "day": day, "origin": origin, "method": method}
    given |= {"source": source, "credit_day": credit_day, "juros": juros, "another": another or None}
    options = {name: value for name, value in given.items() if value is not None}
    for name in options:
        if name not in _options_of(review, action):
            raise InvalidInput(
                f"Nesta revisão, {action} não usa {'a cobrança' if name == 'reference' else name}.", field=name
            )

    work.relies_on_a_view = work.relies_on_a_view or action != "dismiss"
    work.require_settled([review["charge_id"]] if review["charge_id"] else [])
    payment = work.payment(review["payment_id"]) if review["payment_id"] else None
    work.result.payment_id, work.result.review_id = review["payment_id"], review_id
    _act(work, review, payment, action, note, options)

    ends_here = action == "dismiss" or review["reason"] not in (*OF_HELD_MONEY, *OF_CREDIT, *OF_A_BALANCE)
    db.execute_sql(
        "update reviews set closed_at = now(), closed_by = %s, resolution = %s"
        " where id = %s and (%s or closed_at is not null)",
        (work.caller.name, action, review_id, ends_here),
    )


@correction("reopen_review")
def reopen(work: Correction, review_id: int, note: str) -> None:
    """Take back the answer to "the same or another?", or to a doubt, and ask again."""
    review = find_review(review_id)
    if not can_reopen(review):
        raise Conflict("Esta revisão não tem resposta a desfazer. O que for preciso, corrija na própria cobrança.")
    key, payment = review["key"], work.payment(review["payment_id"]) if review["payment_id"] else None
    if payment and review["reason"] == "near_miss":
        _hold_again(work, payment)
    elif payment and review["reason"] == "like_refund":
        held = refunds.hold_again(work.rows, payment, _refund_of(payment, review))
        if held is None:
            raise Conflict("Os estornos deste pagamento já mudaram depois da resposta.")
        work.save()
        key = f"like_refund:{held.id}"
    else:
        if payment and review["resolution"] == "accept":
            _restate(work, payment, jsontext.loads(review["evidence"])["was"])
        db.execute_sql(
            "update reviews set closed_at = null, closed_by = null, resolution = null where id = %s"
            " and not exists (select from reviews where key = %s and closed_at is null)",
            (review_id, key),
        )
    asking = select_rows("select id from reviews where key = %(key)s and closed_at is null", key=key)
    work.result.review_id = asking[0]["id"] if asking else None  # The doubt may have gone meanwhile.
    work.log("review.reopen", f"review:{review_id}", note)


def _options_of(review: Row, action: ReviewAction) -> tuple[str, ...]:
    if review["reason"] == "like_refund":
        return ()
    return ("valor",) if (review["reason"], action) == ("amount_changed", "accept") else _OPTIONS.get(action, ())


def _act(
    work: Correction, review: Row, payment: Payment | None, action: ReviewAction, note: str, options: dict[str, Any]
) -> None:
    reason = review["reason"]
    # A review of a credit or a balance is of the part of its payment that is on its charge.
    own = review["reference"] if reason in (*OF_CREDIT, *OF_A_BALANCE) else None
    if payment and reason == "like_refund":
        _answer_refund(work, payment, review, note, is_same=action == "dismiss")
    elif payment and (reason, action) == ("near_miss", "dismiss"):
        original = pairing.near_miss(work.rows, payment, work.rows.boleto_of(payment))
        if original is None:
            raise Conflict("Já não há outro pagamento que este possa repetir: atribua-o à cobrança.")
        payments.merge(work, payment.id, original.id, note)
    elif payment and (reason, action) == ("amount_changed", "accept"):
        _accept_restated(work, payment, review, options.get("valor"), note)
    elif payment and action == "assign":
        likely = review["reference"] if reason in ("near_miss", "future", "other_charge", "split_refund") else None
        target = _required(options.pop("reference", likely), "reference")
        defaults = {"origin": own, "valor": review["valor"] if reason == "split_refund" else None}
        assignments.assign(work, payment.id, target, note, **defaults | options)
    elif payment and action == "refund":
        spare = review["valor"] if reason in (*OF_HELD_MONEY, *OF_CREDIT) else None
        options.setdefault("reference", own)
        refund(work, payment.id, _required(options.pop("valor", spare), "valor"), note, **options)
    elif action == "pay":
        target = _required(options.pop("reference", review["reference"]), "reference")
        amount = _required(options.pop("valor", review["valor"] if reason in OF_A_BALANCE else None), "valor")
        payments.pay(work, target, amount, options.pop("day", None), note, **options)
    elif action == "accept":
        charges.accept(work, review["reference"], note)
    else:
        work.log("review.dismiss", f"review:{review['id']}", note)


def _answer_refund(work: Correction, payment: Payment, review: Row, note: str, *, is_same: bool) -> None:
    reported = _refund_of(payment, review)
    (refunds.mark_duplicate if is_same else refunds.take)(work.rows, payment, reported)
    refunds.retry_held(work.rows, payment)
    work.save()
    action = "refund.same" if is_same else "refund.another"
    work.log(action, f"payment:{payment.id}", note, valor=review["valor"], refund_id=reported.id)


def _accept_restated(work: Correction, payment: Payment, review: Row, valor: Decimal | None, note: str) -> None:
    """The review keeps what the payment was, so that this can be taken back."""
    evidence = jsontext.loads(review["evidence"] or "{}")
    stated = evidence.get("stated", {}) | {"valor_pago": valor or review["valor"]}
    check_amount(stated["valor_pago"])
    evidence["was"] = {name: getattr(payment, name) for name in stated}
    db.execute_sql("update reviews set evidence = %s where id = %s", (jsontext.dumps(evidence), review["id"]))
    _restate(work, payment, stated)
    work.log("payment.amount", f"payment:{payment.id}", note, valor=payment.valor_pago, was=evidence["was"])


def _restate(work: Correction, payment: Payment, values: Row) -> None:
    check_is_money(payment)
    payment.set_facts(TypeAdapter(Facts).validate_python(asdict(payment.facts()) | values))
    if payment.without_file:
        payment.without_file = replace(payment.without_file, **{name: getattr(payment, name) for name in values})
    work.save()


def _hold_again(work: Correction, payment: Payment) -> None:
    if payment.hold == "duplicate":
        assignments.separate(work, payment)
    check_is_money(payment)
    repeats.forget([f"part:{payment.id}:{charge_id}" for charge_id in payment.charge_ids])
    for charge_id in payment.charge_ids:
        payment.move(charge_id, HELD)
    payment.hold = "near_miss"
    assignments.follow_with_boleto(work.rows, payment)
    work.save("mistake")


def _refund_of(payment: Payment, review: Row) -> Refund:
    return next(refund for refund in payment.refunds if refund.id == review["refund_id"])


def _required(value: Any, name: str) -> Any:
    if value is None:
        raise InvalidInput(f"Informe {'o valor' if name == 'valor' else 'a referência da cobrança'}.", field=name)
    return value

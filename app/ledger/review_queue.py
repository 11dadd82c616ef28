"""The review queue, as a person reads it. `corrections.reviews` answers it."""

from app.core import jsontext
from app.core.errors import NotFound
from app.core.statuses import ReviewAction
from app.db.connection import connection, one_moment
from app.db.rows import Row, select_rows
from app.ledger.reviews import OF_A_BALANCE, OF_CREDIT, OF_HELD_MONEY
from app.ledger.suggestions import likely_charges

_REVIEWS = """
    select r.id, r.reason, r.valor, r.detail, r.source, r.payment_id, r.refund_id, r.charge_id, c.reference,
           c.valor_coberto, u.name as customer_name, b.external_id, b.nosso_numero, p.valor_pago, p.valor_estornado,
           p.data_pagamento, p.hold, r.created_at, r.closed_at, r.closed_by, r.resolution {more}
    from reviews r
    left join charges c on c.id = r.charge_id
    left join customers u on u.id = c.customer_id
    left join payments p on p.id = r.payment_id
    left join boletos b on b.id = p.boleto_id
"""
_OPEN = _REVIEWS.format(more="") + "where r.closed_at is null and r.id > %(after)s order by r.id limit %(limit)s"
_ONE = (
    _REVIEWS.format(
        more=""", r.key, r.evidence, c.status as charge_status, c.version as charge_version,
        p.version as payment_version, b.reference as stated_reference, b.data_vencimento,
        (select valor - valor_estornado from allocations where payment_id = p.id and charge_id + 0 = c.id) as on_charge
        """
    )
    + "where r.id = %(id)s"
)
_ACTIONS: dict[str, list[ReviewAction]] = {
    **{reason: ["assign", "refund", "dismiss"] for reason in (*OF_HELD_MONEY, *OF_CREDIT)},
    "amount_changed": ["accept", "pay", "refund", "dismiss"],
    "like_refund": ["refund", "dismiss"],
    "other_charge": ["assign", "dismiss"],
    "split_refund": ["assign", "dismiss"],
    "chargeback_won": ["dismiss"],
    "typed_and_reported": ["dismiss"],
    "rejected": ["dismiss"],
}


def list_open(after: int = 0, limit: int | None = 100) -> list[Row]:
    with connection():
        return select_rows(_OPEN, after=after, limit=limit)


def find_review(review_id: int) -> Row:
    for review in select_rows(_ONE, id=review_id):
        return review
    raise NotFound(f"Não há revisão {review_id}.")


def review_detail(review_id: int) -> Row:
    """With what each channel reported, the charges that it might belong to, and what can be done."""
    with one_moment():
        review = find_review(review_id)
        own = {"channel": None, "origin": None, "created_at": review["created_at"], "evidence": review["evidence"]}
        reports = select_rows(
            "select channel, origin, created_at, evidence from reports where payment_id = %(id)s order by id + 0",
            id=review["payment_id"],
        )
        evidence = [own, *reports] if review["evidence"] or not reports else reports
        unplaced = not review["closed_at"] and review["reason"] in ("unmatched", "conflict")
        stated = jsontext.loads(review["evidence"] or "{}")
        return review | {
            "evidence": [report | {"evidence": jsontext.loads(report["evidence"] or "null")} for report in evidence],
            "suggestions": likely_charges(review["payment_id"], stated) if unplaced else [],
            "actions": actions_for(review),
            "can_reopen": can_reopen(review),
        }


def actions_for(review: Row) -> list[ReviewAction]:
    if review["closed_at"]:
        return []
    if review["reason"] in _ACTIONS:
        return _ACTIONS[review["reason"]]
    if review["reason"] in ("bank_code", "unmatched_refund") and review["payment_id"]:
        return ["refund", "dismiss"]
    if review["reason"] == "unmatched_refund":
        return ["dismiss"]
    actions: list[ReviewAction] = ["pay", "dismiss"]
    if review["reason"] in OF_A_BALANCE:
        if review["on_charge"]:
            actions[1:1] = ["assign", "refund"]
        if review["valor_coberto"] and review["charge_status"] == "pending":
            actions.insert(0, "accept")
    return actions


def can_reopen(review: Row) -> bool:
    """A payment, a refund or a move that answered any other review is taken back on the payment itself."""
    answers = {"near_miss": "assign", "like_refund": "refund", "amount_changed": "accept"}
    if review["reason"] in answers:
        return review["resolution"] in ("dismiss", answers[review["reason"]])
    return review["resolution"] == "dismiss" and review["reason"] not in (*OF_HELD_MONEY, *OF_CREDIT, *OF_A_BALANCE)

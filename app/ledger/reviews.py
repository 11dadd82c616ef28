"""Opening reviews, and keeping them in step with the money. A person answers them in `corrections.reviews`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from functools import partial

from app.core import jsontext
from app.core.log import log
from app.core.statuses import ReviewReason
from app.db.connection import after_commit
from app.db.statement import Statement
from app.outbox.events import NewEvent, publish

DETAILS: dict[ReviewReason, str] = {
    "unmatched": "Este dinheiro não está em nenhuma cobrança, e nada diz de qual é.",
    "conflict": "Os dados deste pagamento não confirmam uma única cobrança.",
    "near_miss": "Parece um pagamento que já consta nesta cobrança. É o mesmo, ou é outro?",
    "future": "O pagamento foi informado com uma data que ainda não chegou.",
    "other_charge": "Os dados deste pagamento agora apontam para outra cobrança.",
    "short": "O pagamento não cobre a cobrança.",
    "reopened": "A cobrança voltou a ter saldo em aberto.",
    "overpaid": "Foi pago mais do que o devido, sem explicação.",
    "second_payment": "A cobrança já estava paga quando chegou este pagamento.",
    "cancelled_charge": "Há um pagamento em uma cobrança cancelada ou substituída.",
    "like_refund": "O provedor informou um estorno que pode ser o que já foi registrado à mão. É o mesmo, ou é outro?",
    "split_refund": "O estorno é de um pagamento dividido, e o provedor não diz de qual cobrança. Saiu desta.",
    "chargeback_won": "Uma contestação foi ganha. Se este estorno, registrado à mão, era ela, anule-o.",
    "typed_and_reported": "Este pagamento ou estorno foi digitado, e a fonte informou um igual. Se é o mesmo, anule-o.",
    "unmatched_refund": "O provedor informou um estorno, mas não se sabe de qual pagamento. Nada foi lançado.",
}

# These close by themselves once the money at stake is accounted for, and stay open until then.
OF_HELD_MONEY: tuple[ReviewReason, ...] = ("unmatched", "conflict", "near_miss", "future")
OF_CREDIT: tuple[ReviewReason, ...] = ("overpaid", "second_payment", "cancelled_charge")
OF_A_BALANCE: tuple[ReviewReason, ...] = ("short", "reopened")


@dataclass(frozen=True, slots=True, kw_only=True)
class NewReview:
    key: str
    """While a review with this key is open, another is not."""
    reason: ReviewReason
    source: str
    valor: Decimal | None
    detail: str | None = None
    payment_id: int | None = None
    refund_id: int | None = None
    charge_id: int | None = None
    evidence: str | None = None
    history: bool = False


_INSERT = Statement(
    "insert_reviews",
    """
    with opened as (
        insert into reviews (key, reason, detail, valor, source, payment_id, refund_id, charge_id, evidence)
        select key, reason, detail, valor, source, payment_id, refund_id, charge_id, evidence
        from json_populate_recordset(null::reviews, :rows)
        on conflict do nothing returning id, key, charge_id
    )
    select id, key, (select reference from charges where id = charge_id) from opened order by id
    """,
)
_UPDATE = Statement(
    "update_reviews",
    """
    update reviews r
    set valor = coalesce(nullif(stake, 0), valor),
        closed_at = case when stake = 0 then now() end,
        closed_by = case when stake = 0 then 'liquida' end,
        resolution = case when stake = 0 then 'settled' end
    from unnest(:keys::text[], :stakes::numeric[]) given (key, stake)
    where r.key = any(:keys::text[]) and r.key || '' = given.key and (closed_at is null) is true
      and reason = coalesce(:reason, reason)
    """,
)


def doubt_key(source: str, report_key: str) -> str:
    """Of the one review that a report may open by itself."""
    return f"doubt:{source}:{report_key}"


def open_reviews(reviews: Sequence[NewReview]) -> None:
    if not reviews:
        return
    by_key = {review.key: review for review in reviews}
    rows = [asdict(review) | {"detail": review.detail or DETAILS[review.reason]} for review in by_key.values()]
    events = []
    for review_id, key, reference in _INSERT.rows(rows=jsontext.dumps(rows)):
        review = by_key[key]
        ids = {"review_id": review_id, "payment_id": review.payment_id, "charge_id": review.charge_id}
        data = ids | {"reference": reference, "reason": review.reason, "source": review.source, "valor": review.valor}
        events.append(
            NewEvent("revisao.aberta", data, review.charge_id, payment_id=review.payment_id, history=review.history)
        )
        after_commit(partial(log.info, "review.opened", reason=review.reason, **ids))
    publish(events)


def update_reviews(stakes: Mapping[str, Decimal], *, reason: ReviewReason | None = None) -> None:
    """Set what is at stake in the open reviews with those keys, and close the ones where that is nothing."""
    if stakes:
        _UPDATE.run(keys=list(stakes), stakes=list(stakes.values()), reason=reason)

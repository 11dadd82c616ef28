"""Reading a charge under its lock, with only those allocations that a settlement may change."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from app.core.clock import day_of
from app.db.statement import Statement
from app.ledger.settlement.rules import Allocation, Charge, UnpostedRefund

_OF_BOLETO = """
    select a.* from payments p join allocations a on a.payment_id = p.id where p.boleto_id = :boleto_id and unsettled
"""
_LOCK_OF_BOLETO = Statement(
    "lock_boletos_charges",
    f"select from charges where id = any(array(select charge_id from ({_OF_BOLETO}) a)) order by id for no key update",
)
_LOCK = Statement("lock_charges", "select from charges where id = any(:ids::bigint[]) order by id for no key update")

_CHARGE = {
    "id": "c.id",
    "reference": "c.reference",
    "version": "c.version",
    "status": "c.status",
    "valor": "c.valor",
    "valor_coberto": "c.valor_coberto",
    "valor_substituido": "c.valor_substituido",
    "covered_by_history": """case when c.status = 'pending' and c.valor_coberto > 0 then (
        select false from allocations where charge_id = c.id and coberto > 0
          and not (select history from payments where id = payment_id) limit 1) end is null""",
}
_CUSTOMER = {name: f"u.{name}" for name in ("id", "reference", "name", "email", "document", "other_emails")}
_ALLOCATION = {
    **{name: f"a.{name}" for name in ("payment_id", "valor", "valor_estornado", "juros", "desconto", "waiver")},
    **{name: f"a.{name}" for name in ("transaction_id", "posted", "coberto", "credito")},
    **{name: f"p.{name}" for name in ("valor_pago", "data_pagamento", "method", "history")},
    "account": "p.source",
    "boleto_id": "b.id",
    "source": "coalesce(b.source, p.source)",
    "external_id": "b.external_id",
    "data_vencimento": "b.data_vencimento",
    "face_value": "case when b.id = p.boleto_id and b.charge_id = c.id then b.valor end",
}
_COLUMNS = ", ".join([*_CHARGE.values(), *_CUSTOMER.values(), *_ALLOCATION.values()])
_FIRST_OF_CUSTOMER, _FIRST_OF_ALLOCATION = len(_CHARGE), len(_CHARGE) + len(_CUSTOMER)


def _read(name: str, charges_with_allocations: str) -> Statement:
    """A statement apart from the lock's, so that it sees what the lock's last holder committed."""
    return Statement(
        name,
        f"""
        select {_COLUMNS}, (select true from refunds where payment_id = a.payment_id limit 1)
        from {charges_with_allocations}
        join customers u on u.id = c.customer_id
        left join payments p on p.id = a.payment_id
        left join boletos b on b.id = coalesce(p.boleto_id, (select max(id + 0) from boletos where charge_id = c.id))
        order by c.id
        """,
    )


_READ_OF_BOLETO = _read("read_boletos_charges", f"({_OF_BOLETO}) a join charges c on c.id = a.charge_id")
_READ_ONE = _read(
    "read_charge",
    "(select * from charges where id = :id) c left join allocations a on a.charge_id = c.id and unsettled",
)
_READ_MANY = _read(
    "read_charges",
    """
    (select * from charges where id = any(:ids::bigint[])) c
    left join lateral (select * from allocations where charge_id = c.id and unsettled offset 0) a on true
    """,
)
# Enough to cover the charge by themselves. One that is unsettled is left for its own boleto's settlement.
_READ_SPARE = _read(
    "read_spare_allocations",
    """
    (select *, sum(spare) over (order by transaction_id) - spare as spare_before
     from allocations where charge_id = :id and spare > 0 and not unsettled) a
    join charges c on c.id = :id and a.spare_before < c.valor
    """,
)
_UNPOSTED_REFUNDS = Statement(
    "unposted_refunds",
    """
    select payment_id, id, case when posted then valor else -valor end, day, created_at from refunds
    where payment_id = any(:payment_ids::bigint[]) and charge_id = :charge_id and posted <> (status = 'standing')
    order by id + 0
    """,
)


def lock_charges(charge_ids: Collection[int]) -> None:
    _LOCK.run(ids=list(charge_ids))


def lock_charge(charge_id: int) -> Charge:
    lock_charges([charge_id])
    return _with_spare(_READ_ONE.rows(id=charge_id))


def lock_charges_of(boleto_id: int) -> list[Charge]:
    """Those that the boleto has something to post to. The caller holds the boleto's lock."""
    _LOCK_OF_BOLETO.run(boleto_id=boleto_id)
    return [_with_spare(list(rows)) for _, rows in groupby(_READ_OF_BOLETO.rows(boleto_id=boleto_id), itemgetter(0))]


def peek_at_charges(charge_ids: Collection[int]) -> list[Charge]:
    """With no lock, for one who only foresees a settlement."""
    return [_charge(list(rows)) for _, rows in groupby(_READ_MANY.rows(ids=list(charge_ids)), itemgetter(0))]


def _with_spare(unsettled: list[tuple[Any, ...]]) -> Charge:
    """If an allocation may come to cover less, credit may take its place."""
    charge = _charge(unsettled)
    if any(allocation.coberto for allocation in charge.allocations):
        return _charge(unsettled + _READ_SPARE.rows(id=charge.id))
    return charge


def _charge(rows: list[tuple[Any, ...]]) -> Charge:
    first = rows[0]
    allocations = [
        Allocation(**dict(zip(_ALLOCATION, row[_FIRST_OF_ALLOCATION:], strict=False)))
        for row in rows
        if row[_FIRST_OF_ALLOCATION] is not None
    ]
    if refunded := [row[_FIRST_OF_ALLOCATION] for row in rows if row[-1]]:
        refunds = _unposted_refunds(first[0], refunded)
        allocations = [replace(allocation, refunds=refunds[allocation.payment_id]) for allocation in allocations]
    allocations.sort(key=lambda a: (a.transaction_id is None, a.transaction_id, a.data_pagamento, a.payment_id))
    return Charge(
        **dict(zip(_CHARGE, first, strict=False)),
        customer=dict(zip(_CUSTOMER, first[_FIRST_OF_CUSTOMER:], strict=False)),
        allocations=allocations,
    )


def _unposted_refunds(charge_id: int, payment_ids: list[int]) -> dict[int, list[UnpostedRefund]]:
    refunds = defaultdict(list)
    for payment_id, id_, cash, day, created_at in _UNPOSTED_REFUNDS.rows(charge_id=charge_id, payment_ids=payment_ids):
        refunds[payment_id].append(UnpostedRefund(id_, cash, day or day_of(created_at)))
    return refunds

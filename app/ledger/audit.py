"""The invariants, checked in SQL and apart from the code that keeps them. Each query lists the ids that break one."""

from typing import NamedTuple

from app.db.connection import db, snapshot

EXAMPLES = 10

CHECKS = {
    "A payment's parts add up to it, but for what is held": """
        select p.id from payments p
        left join (select payment_id, sum(valor) as valor from allocations group by 1) a on a.payment_id = p.id
        where not case when hold is null then coalesce(a.valor, 0) = valor_pago
                       when hold in ('duplicate', 'voided') then coalesce(a.valor, 0) = 0
                       else coalesce(a.valor, 0) < valor_pago end
    """,
    "A payment posts once on a charge, and its entries add up to what it kept there": """
        select payment_id from (
            select payment_id, charge_id, valor, (tipo = 'payment')::int as postings from transactions
            union all
            select payment_id, charge_id, case when unsettled then -posted else valor_estornado - valor end, 0
            from allocations
        ) cash group by payment_id, charge_id having sum(valor) <> 0 or sum(postings) > 1
    """,
    "What leaves one charge by transfer reaches another": """
        select payment_id from transactions where tipo = 'transfer' group by 1 having sum(valor) <> 0
    """,
    "A payment's refunds add up to its refunded total, and to each part's": """
        select id from (
            select payment_id, 0, valor from refunds where status = 'standing'
            union all select id, 0, -valor_estornado from payments where valor_estornado > 0
            union all select payment_id, charge_id, valor from refunds where status = 'standing' and charge_id > 0
            union all select payment_id, charge_id, -valor_estornado from allocations where valor_estornado > 0
        ) refunded (id, part, valor) group by id, part having sum(valor) <> 0
    """,
    "A charge is paid exactly when its payments cover it": """
        select c.id from charges c left join worth on worth.charge_id = c.id,
        lateral (select case when status = 'cancelled' then coalesce(c.valor - valor_substituido, 0) else c.valor end)
            owed (valor)
        where not coalesce(worth.unsettled, false)
          and (c.valor_coberto <> least(owed.valor, coalesce(worth.valor, 0))
               or (c.status = 'paid') <> (c.valor_coberto = c.valor))
    """,
    "What a charge did not need is credit or juros, and nothing else is": """
        select c.id from charges c join worth on worth.charge_id = c.id
        where c.valor_coberto <> worth.coberto
           or not worth.unsettled and c.valor_coberto not between worth.applied and worth.applied + worth.forgiven
    """,
    "Money that is not yet posted has a boleto that waits": """
        select p.id from payments p left join boletos b on b.id = p.boleto_id
        where b.status is distinct from 'aguardando_processamento' and p.id in (
            select payment_id from allocations where unsettled
            union all select payment_id from refunds where charge_id is not null and status = 'standing' and not posted)
    """,
    "A boleto's status agrees with its payments": """
        select b.id from boletos b
        left join (select boleto_id, bool_or(a.valor > 0) is true as applied
                   from payments p left join allocations a on a.payment_id = p.id
                   where hold is distinct from 'voided' group by 1) p on p.boleto_id = b.id
        where b.status <> 'aguardando_processamento'
          and b.status <> case when p.applied then 'recebido' when not p.applied then 'erro' else 'pendente' end
    """,
    "A payment has its evidence": """
        select id from payments p
        where hold is distinct from 'duplicate' and not exists (select from reports where payment_id = p.id)
    """,
    "Credit, and a payment or refund held in doubt, have been put to a person": """
        select payment_id from (
            select payment_id from allocations where credito > 0
            union all select payment_id from refunds where status = 'held'
            union all select id from payments
                      where hold in ('conflict', 'near_miss', 'future') and valor_estornado < valor_pago
        ) doubtful where not exists (select from reviews where payment_id = doubtful.payment_id)
    """,
    "An agreement that replaced a charge has not simply been cancelled": """
        select c.id from charges c join charges agreement on agreement.id = c.replaced_by
        where agreement.status = 'cancelled' and agreement.replaced_by is null
    """,
    "A paid charge was announced, and never twice without reopening": """
        select c.id from charges c
        left join (select charge_id, count(*) filter (where type = 'boleto.processado') as paid,
                          count(*) filter (where type in ('boleto.estornado', 'boleto.parcial')) as reopenings
                   from events group by 1) e on e.charge_id = c.id
        where c.status = 'paid' and coalesce(e.paid, 0) = 0 or e.paid > e.reopenings + 1
    """,
    "Every event has its deliveries": """
        select e.id from events e
        left join (select event_id, count(*) as made from deliveries group by 1) d on d.event_id = e.id
        where coalesce(d.made, 0) < e.deliveries
    """,
    "History mails nobody": """
        select d.id from deliveries d join events e on e.id = d.event_id where e.history and d.recipient is not null
    """,
}

# Each charge's allocations. One that is unsettled holds news that settlement has yet to count.
_WORTH = """
    with worth as (
        select charge_id, bool_or(unsettled) as unsettled, sum(coberto) as coberto,
               sum(case when posted > 0 then greatest(posted - juros, 0) + desconto + waiver else 0 end) as valor,
               sum(case when credito = posted then 0
                   else greatest(posted - juros, 0) - juros_inferido - credito end) as applied,
               sum(case when posted > 0 then desconto else 0 end + abono) as forgiven
        from allocations group by 1
    )
"""


class Finding(NamedTuple):
    invariant: str
    broken: int
    examples: list[str]


def audit() -> list[Finding]:
    """One finding for each invariant, all from one snapshot, so it may run beside a working fleet."""
    findings = []
    with snapshot():
        for invariant, query in CHECKS.items():
            ((broken, examples),) = db.execute_sql(
                f"{_WORTH} select count(*), (array_agg(id::text))[:{EXAMPLES}] from ({query}) breaches (id)"
            )
            findings.append(Finding(invariant, broken, examples or []))
    return findings

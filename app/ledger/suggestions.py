"""The charges that a held payment might belong to. They are shown to a person, and never applied."""

from app.db.rows import Row, select_rows

MOST = 5

_LIKELY = """
    with held as (
        select b.*, p.valor_pago as gross, p.data_pagamento as paid_on,
               coalesce(b.data_vencimento, p.data_pagamento) as around,
               ltrim(coalesce(%(nosso_numero)s, b.nosso_numero), '0') as number,
               coalesce(%(reference)s, b.reference) as named
        from payments p left join boletos b on b.id = p.boleto_id where p.id = %(payment_id)s
    ), clues (charge_id, weight, clue) as (
        select charge_id, 8, 'mesmo id externo' from held
        union all
        select c.id, 8, 'mesma referência' from held join charges c on c.reference = held.named
        union all
        select b.charge_id, 8, 'mesmo id externo, em outra fonte'
        from held join boletos b on b.external_id = held.external_id and b.id <> held.id
        union all
        select b.charge_id, 4, 'mesmo nosso número, ou quase'
        from held, lateral (
            select charge_id from boletos
            where ltrim(nosso_numero, '0') in (held.number, nullif(left(held.number, -1), ''))
              and nosso_numero is not null and id <> held.id limit 20) b
        union all
        select a.charge_id, 4, 'tem um pagamento igual, digitado, o nº ' || typed.id || ': veja se é o mesmo'
        from held, lateral (
            select id from payments where api_key is null and file_key is null and valor_pago = held.gross
              and data_pagamento between held.paid_on - 5 and held.paid_on + 5 limit 20) typed
        join allocations a on a.payment_id = typed.id and a.valor > 0
        union all
        select b.charge_id, 2, 'mesmo valor, em aberto'
        from held, lateral (
            select charge_id from boletos
            where status = 'pendente' and valor = coalesce(held.valor, held.gross)
              and data_vencimento between held.around - 45 and held.around + 45
            order by abs(data_vencimento - held.around) limit 20) b
    )
    select c.reference, u.name as customer_name, c.valor, c.valor - c.valor_coberto as saldo, c.status,
           string_agg(distinct clue, '; ') as why
    from clues join charges c on c.id = clues.charge_id join customers u on u.id = c.customer_id
    group by c.id, u.id
    having c.status = 'pending' or max(weight) > 2
    order by sum(distinct weight) desc, c.status <> 'pending', c.id
    limit %(most)s
"""


def likely_charges(payment_id: int, stated: Row) -> list[Row]:
    """`stated` has the keys that the source gave, where they may differ from its boleto's."""
    keys = {name: stated.get(name) for name in ("nosso_numero", "reference")}
    return select_rows(_LIKELY, payment_id=payment_id, most=MOST, **keys)

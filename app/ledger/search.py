"""Finding a charge, or money that has none, from whatever a payer can tell over the phone."""

import re
from dataclasses import dataclass

from app.db.connection import connection
from app.db.rows import Row, select_rows

LIMIT = 50
LONGEST_TEXT = 320
SHORTEST_NAME = 3

# As a boleto prints it, with the carteira before and the check digit after: 109/00000081-3.
_PRINTED_NOSSO_NUMERO = re.compile(r"(?:\d{1,3}/)?(\d+)(?:-\w)?")

_COLUMNS = """
    c.id, c.reference, c.status, c.valor, c.valor_coberto, c.replaced_by,
    u.name as customer_name, u.email as customer_email,
    (select min(data_vencimento) from boletos where charge_id = c.id) as data_vencimento
"""

# Each key has its own index, and its own limit.
_BOLETOS = """
    (select id, charge_id from boletos where external_id = %(text)s limit %(limit)s)
    union (select id, charge_id from boletos
           where nosso_numero is not null and ltrim(nosso_numero, '0') = any(%(numbers)s) limit %(limit)s)
    union (select id, charge_id from boletos where charge_id is null and reference = %(text)s limit %(limit)s)
    union (select b.id, b.charge_id from payments p join boletos b on b.id = p.boleto_id where p.api_key = %(text)s)
"""

_CHARGES = f"""
    with named as ({_BOLETOS}),
    payers as (
        select id from customers where reference = %(text)s
        union (select id from customers where document = %(document)s limit %(limit)s)
        union (select id from customers where email is not null and lower(email) = lower(%(text)s) limit %(limit)s)
        union (select id from customers where folded(name) collate "C" ^@ folded(%(name)s)
               order by folded(name) collate "C" limit %(limit)s)
    ),
    hits as (
        select id, (reference <> %(text)s)::int as rank from charges where reference = any(%(references)s)
        union (select id, 1 from charges where instalment_of is not null
                 and ltrim(instalment_of, '0') = ltrim(%(text)s, '0')
               order by id + 0 desc limit %(limit)s)
        union select charge_id, 1 from named
        union select a.charge_id, 1 from named join payments p on p.boleto_id = named.id
              join allocations a on a.payment_id = p.id and a.valor > 0
        union select theirs.id, 2 from payers, lateral (
            select id from charges where customer_id = payers.id order by id + 0 desc limit %(limit)s
        ) theirs
    ),
    best as (
        select id, min(rank) as rank from hits where id is not null group by id order by 2, 1 desc limit %(limit)s
    )
    select {_COLUMNS}, best.rank = 0 as exact
    from best join charges c using (id) join customers u on u.id = c.customer_id
    order by best.rank, c.id desc
"""

# `valor` is what is held: neither refunded nor on a charge.
_HELD = """
    select p.id, held.valor, p.valor_pago, p.data_pagamento, p.source, p.boleto_id, b.external_id, b.nosso_numero,
           b.reference
    from payments p left join boletos b on b.id = p.boleto_id,
    lateral (select p.valor_pago - p.valor_estornado - coalesce(sum(a.valor - a.valor_estornado), 0)
             from allocations a where a.payment_id = p.id) held (valor)
    where p.hold not in ('duplicate', 'voided')
"""
_HELD_NAMED = f"""
    {_HELD} and p.boleto_id = any(array(select id from ({_BOLETOS}) named where charge_id is null))
    order by p.id + 0 desc limit %(limit)s
"""
_HELD_BEFORE = f"{_HELD} and held.valor > 0 and p.id < %(before)s order by p.id desc limit %(limit)s"


@dataclass(frozen=True)
class Matches:
    charges: list[Row]
    """The one with that very reference first, then those of a boleto, then a customer's, newest first."""
    held: list[Row]
    """Payments that have no charge."""
    more: bool = False

    @property
    def best_charge(self) -> Row | None:
        """The charge with that very reference, or else the only thing found."""
        if self.charges and (self.charges[0]["exact"] or len(self.charges) + len(self.held) == 1):
            return self.charges[0]
        return None


def search(text: str) -> Matches:
    """By a charge's reference, a boleto's nosso número or external id, or a customer's document, e-mail or name."""
    text = text.strip()
    if not text or len(text) > LONGEST_TEXT or "\x00" in text:
        return Matches([], [])
    compact = re.sub(r"[\s./-]", "", text).upper()
    printed = _PRINTED_NOSSO_NUMERO.fullmatch(text)
    keys = {
        "text": text,
        "references": [text, text.upper(), text.lower()],
        "document": compact,
        "numbers": [number.lstrip("0") for number in (text, compact, printed[1] if printed else text)],
        "name": " ".join(text.split()) if len(text) >= SHORTEST_NAME else None,
        "limit": LIMIT + 1,
    }
    with connection():
        charges, held = select_rows(_CHARGES, **keys), select_rows(_HELD_NAMED, **keys)
    return Matches(charges[:LIMIT], held[:LIMIT], more=max(len(charges), len(held)) > LIMIT)


def latest_charges(before: int, limit: int) -> list[Row]:
    """Newest first, from below that id."""
    with connection():
        return select_rows(
            f"select {_COLUMNS} from charges c join customers u on u.id = c.customer_id"
            " where c.id < %(before)s order by c.id desc limit %(limit)s",
            before=before,
            limit=limit,
        )


def held_payments(before: int, limit: int) -> list[Row]:
    """All money that is on no charge, with or without an open review. Newest first, from below that id."""
    with connection():
        return select_rows(_HELD_BEFORE, before=before, limit=limit)

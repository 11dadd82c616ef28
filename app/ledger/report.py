"""The money of a period, by source. On every line, to the cent:

    net   = gross - tarifa - refunds
    gross = applied + credit + held + waiting + returned

The first says what moved in the period. The second says where that period's payments stand today.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from app.core.clock import today
from app.core.errors import InvalidInput
from app.core.money import ZERO
from app.core.typed import quote
from app.db.connection import snapshot
from app.db.rows import select_rows
from app.ledger.recording.sources import check_source

Basis = Literal["payment", "credit"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    source: str | None = None
    """None on the total."""
    day: date | None = None
    """None where the line is for the whole period."""
    payments: int = 0
    gross: Decimal = ZERO
    juros: Decimal = ZERO
    """Already within gross, as desconto and abono are already off it."""
    desconto: Decimal = ZERO
    abono: Decimal = ZERO
    tarifa: Decimal = ZERO
    """Those of the period's payments, and all others that the bank charged in it."""
    refunds: Decimal = ZERO
    """Made in the period, whenever their payments were, less the chargebacks that were won in it."""
    net: Decimal = ZERO
    applied: Decimal = ZERO
    credit: Decimal = ZERO
    held: Decimal = ZERO
    waiting: Decimal = ZERO
    returned: Decimal = ZERO
    """Of the period's payments, whenever they were refunded."""


FIGURES = [field.name for field in fields(Line) if field.name not in ("source", "day")]


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    since: date
    until: date
    by: Basis
    lines: list[Line]
    total: Line
    without_credit_date: list[Line]
    """By credit date only: what was paid in the period and has none. It is in no period's total until it has."""


_PAYMENTS = """
    select source, {day} as day, count(*) as payments, sum(valor_pago) as gross,
           sum(juros + parts.juros_inferido) as juros, sum(desconto) as desconto, sum(parts.abono) as abono,
           sum(tarifa) as tarifa, sum(valor_pago - tarifa) as net,
           sum(parts.posted - parts.credit) as applied, sum(parts.credit) as credit, sum(parts.waiting) as waiting,
           sum(valor_pago - valor_estornado - parts.posted - parts.waiting) as held, sum(valor_estornado) as returned
    from payments p, lateral (
        select coalesce(sum(juros_inferido), 0) as juros_inferido, sum(abono) as abono,
               coalesce(sum(kept) filter (where not waits), 0) as posted,
               coalesce(sum(least(credito, kept)), 0) as credit,
               coalesce(sum(kept) filter (where waits), 0) as waiting
        from allocations a, lateral (select a.valor - a.valor_estornado, transaction_id is null) its (kept, waits)
        where payment_id = p.id
    ) parts
    where {day} between %(since)s and %(until)s and {condition} and {of_source}
          and coalesce(hold not in ('duplicate', 'voided'), true)
    group by 1, 2
"""
_REFUNDS = """
    select source, {day} as day, sum(valor) as refunds, -sum(valor) as net
    from refunds r join payments p on p.id = r.payment_id
    where {day} between %(since)s and %(until)s and {condition} and {of_source} and status in ('standing', 'excess')
    group by 1, 2
"""
_FEES = """
    select source, data_tarifa as day, sum(tarifa) as tarifa, -sum(tarifa) as net from bank_events
    where tarifa > 0 and data_tarifa between %(since)s and %(until)s and {of_source} group by 1, 2
"""
_OF_SOURCE = "(%(source)s is null or source = %(source)s)"
_WITH_THEIR_OWN_DAYS = [
    _REFUNDS.format(day="r.day", condition="true", of_source=_OF_SOURCE),
    _FEES.format(of_source=_OF_SOURCE),
]


def _of_payments(day: str, condition: str = "true") -> list[str]:
    """A refund that has no day of its own counts with its payment."""
    return [
        _PAYMENTS.format(day=day, condition=condition, of_source=_OF_SOURCE),
        _REFUNDS.format(day=day, condition=f"{condition} and r.day is null", of_source=_OF_SOURCE),
    ]


_BY_DAY_OF = {"payment": _of_payments("data_pagamento"), "credit": _of_payments("data_credito")}
_WITHOUT_CREDIT_DATE = _of_payments("data_pagamento", "data_credito is null")


def period(month: str | None = None, since: date | None = None, until: date | None = None) -> tuple[date, date]:
    """The first and last day. With nothing given, last month; with only `since`, up to today."""
    if month and (since or until):
        raise InvalidInput("Informe um mês ou um intervalo de datas, não os dois.", field="month")
    if month:
        parts = re.fullmatch(r"([12][0-9]{3})-(0?[1-9]|1[0-2])", "-".join(reversed(month.strip().split("/"))))
        if not parts:
            raise InvalidInput(f"{quote(month)} não é um mês, como 2027-01 ou 01/2027.", field="month")
        year, number = int(parts[1]), int(parts[2])
        return date(year, number, 1), date(year, number, calendar.monthrange(year, number)[1])
    until = until or (today() if since else today().replace(day=1) - timedelta(days=1))
    since = since or until.replace(day=1)
    if since > until:
        raise InvalidInput(f"O início, {since:%d/%m/%Y}, é posterior ao fim, {until:%d/%m/%Y}.", field="since")
    return since, until


def report(
    since: date, until: date, *, by: Basis = "payment", source: str | None = None, daily: bool = False
) -> Report:
    """Both days are included. `daily` gives each source a line for each day on which money moved."""
    scope = {"since": since, "until": until, "source": source}
    with snapshot():
        if source is not None:
            check_source(source)  # A misspelt one must not pass for an empty month.
        days = _select([*_BY_DAY_OF[by], *_WITH_THEIR_OWN_DAYS], scope)
        undated = _select(_WITHOUT_CREDIT_DATE, scope) if by == "credit" else []
    return Report(
        since=since,
        until=until,
        by=by,
        lines=_group(days, daily),
        total=_add(days),
        without_credit_date=_group(undated, daily),
    )


def _select(queries: Iterable[str], scope: Mapping[str, object]) -> list[Line]:
    rows = [row for query in queries for row in select_rows(query, **scope)]
    return [Line(**{name: value for name, value in row.items() if value is not None}) for row in rows]


def _group(days: Iterable[Line], daily: bool) -> list[Line]:
    groups = defaultdict(list)
    for line in days:
        groups[line.source, line.day if daily else None].append(line)
    return [_add(groups[key], *key) for key in sorted(groups)]


def _add(lines: list[Line], source: str | None = None, day: date | None = None) -> Line:
    nothing = Line()
    sums = {name: sum((getattr(line, name) for line in lines), getattr(nothing, name)) for name in FIGURES}
    return Line(source=source, day=day, **sums)

"""Stored boletos, read by their keys and indexed in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple, Protocol

from app.core.statuses import BoletoStatus
from app.db.statement import Statement


class Ids(Protocol):
    """What a boleto is looked up by."""

    @property
    def external_id(self) -> str | None: ...
    @property
    def nosso_numero(self) -> str | None: ...


class Keys(Ids, Protocol):
    """A report and a stored boleto both have these."""

    @property
    def reference(self) -> str | None: ...
    @property
    def valor(self) -> Decimal | None: ...
    @property
    def data_vencimento(self) -> date | None: ...
    @property
    def parcela(self) -> int | None: ...


@dataclass(slots=True, eq=False)
class Boleto:
    """One with no charge is an orphan: it was made from the keys of a payment that matched nothing."""

    id: int
    source: str
    charge_id: int | None = None
    external_id: str | None = None
    nosso_numero: str | None = None
    reference: str | None = None
    """As the source stated it. It is kept only until a key finds the charge."""
    valor: Decimal | None = None
    data_vencimento: date | None = None
    parcela: int | None = None
    assigned: bool = False
    """It has its charge only because a person assigned its payment there."""
    status: BoletoStatus = "pendente"
    paid_on: date | None = None
    """The day of its latest payment, once one has gone to a charge."""
    charge_reference: str | None = None
    charge_cancelled: bool = False


class NamedCharge(NamedTuple):
    id: int
    face_values: list[Decimal]
    """Its own amount, and those of its boletos."""
    due_dates: list[date | None] | None
    is_instalment: bool


_INDEXED = frozenset({"external_id", "nosso_numero", "charge_id"})

_LOCK = Statement("lock_matching", "select pg_advisory_xact_lock(hashtext('liquida.matching'))")

_CHARGES = Statement(
    "named_charges",
    """
    select name, id, valor || faces, days, name is not distinct from instalment_of from (
        select reference, id, valor, instalment_of from charges where reference = any(:references::text[])
        union select instalment_of, id, valor, instalment_of from charges
              where ltrim(instalment_of, '0') = any(:stripped::text[]) and instalment_of is not null
    ) c (name),
    lateral (select array_agg(distinct valor), array_agg(data_vencimento), bool_or(source = :source)
             from boletos where charge_id = c.id) its (faces, days, in_source)
    where in_source is not false
    """,
)
_BOLETOS = Statement(
    "boletos_by_keys",
    """
    with wanted as (
        select id from boletos where external_id = any(:external_ids::text[])
        union select id from boletos where ltrim(nosso_numero, '0') = any(:numbers::text[]) and nosso_numero is not null
        union select id from boletos where charge_id = any(:charge_ids::bigint[])
              and (:any_id or external_id is null) and (:any_number or nosso_numero is null)
        union select unnest(:ids::bigint[])
    )
    select b.id, source, charge_id, external_id, nosso_numero, b.reference, b.valor,
           data_vencimento, parcela, assigned, b.status,
           case when b.status in ('aguardando_processamento', 'recebido') then data_pagamento end,
           c.reference, c.status is not distinct from 'cancelled'
    from boletos b left join lateral (select reference, status from charges where id = b.charge_id offset 0) c on true
    where b.id = any(array(select id from wanted))
    order by b.id
    """,
)


def lock_matching() -> None:
    """Intake, imports and corrections take turns, a page each, so that two cannot both find a key missing.

    Settlement does not take this lock.
    """
    _LOCK.run()


def strip_zeros(nosso_numero: str | None) -> str:
    """A nosso número is compared without its leading zeros."""
    return (nosso_numero or "").lstrip("0")


def differ(one: object, other: object) -> bool:
    """What is not stated differs from nothing."""
    return one is not None and other is not None and one != other


def numbers_differ(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and strip_zeros(one) != strip_zeros(other)


class BoletoIndex:
    def __init__(self) -> None:
        self.by_id: dict[int, Boleto] = {}
        self.named_charges: defaultdict[tuple[str, str | None], dict[int, NamedCharge]] = defaultdict(dict)
        """By source and reference: its charge or instalments, with a boleto in that source or with none at all."""
        self._by_key: defaultdict[tuple[object, ...], dict[Boleto, None]] = defaultdict(dict)

    def with_external_id(self, source: str, external_id: str | None) -> list[Boleto]:
        return list(self._by_key.get(("id", source, external_id), ()))

    def with_number(self, source: str, nosso_numero: str | None) -> list[Boleto]:
        return list(self._by_key.get(("number", source, strip_zeros(nosso_numero)), ()))

    def of_charge(self, charge_id: int | None) -> list[Boleto]:
        return list(self._by_key.get(("charge", charge_id), ()))

    def add(self, boleto: Boleto) -> Boleto:
        self.by_id[boleto.id] = boleto
        for key in _keys(boleto):
            self._by_key[key][boleto] = None
        return boleto

    def change(self, boleto: Boleto, **values: object) -> bool:
        """False if it already had those values."""
        changed = [name for name, value in values.items() if getattr(boleto, name) != value]
        is_moved = not _INDEXED.isdisjoint(changed)
        for key in _keys(boleto) if is_moved else ():
            del self._by_key[key][boleto]
        for name in changed:
            setattr(boleto, name, values[name])
        if is_moved:
            self.add(boleto)
        return bool(changed)

    def load(
        self,
        keys: Sequence[Ids] = (),
        *,
        ids: Iterable[int] = (),
        charge_ids: Iterable[int] = (),
        any_id: bool = True,
        any_number: bool = True,
    ) -> list[Boleto]:
        """Read the boletos with those keys, ids or charges, and return the ones that were not yet here."""
        rows = _BOLETOS.rows(
            external_ids=[key.external_id for key in keys if key.external_id],
            numbers=[strip_zeros(key.nosso_numero) for key in keys if key.nosso_numero],
            ids=list(ids),
            charge_ids=list(charge_ids),
            any_id=any_id,
            any_number=any_number,
        )
        return [self.add(Boleto(*row)) for row in rows if row[0] not in self.by_id]

    def load_reported(self, source: str, keys: Sequence[Keys], ids: Iterable[int] = ()) -> list[Boleto]:
        """Also the charges that the keys name, with those of their boletos that no key would rule out."""
        naming = [key for key in keys if key.reference]
        references = [key.reference for key in naming]
        stripped = list(map(strip_zeros, references))
        charges = _CHARGES.rows(source=source, references=references, stripped=stripped) if naming else []
        for reference, *charge in charges:
            self.named_charges[source, reference][charge[0]] = NamedCharge(*charge)
        return self.load(
            keys,
            ids=ids,
            charge_ids=[charge_id for _, charge_id, *_ in charges],
            any_id=not all(key.external_id for key in naming),
            any_number=not all(key.nosso_numero for key in naming),
        )


def _keys(boleto: Boleto) -> Iterator[tuple[object, ...]]:
    if boleto.external_id is not None:
        yield "id", boleto.source, boleto.external_id
    if boleto.nosso_numero is not None:
        yield "number", boleto.source, strip_zeros(boleto.nosso_numero)
    if boleto.charge_id is not None:
        yield "charge", boleto.charge_id

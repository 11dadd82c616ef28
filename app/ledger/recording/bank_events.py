"""What a bank says of a boleto other than that it was paid: kept, acted on, and told to a person if it is a refusal."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import date
from itertools import groupby
from operator import itemgetter

from app.core.money import ZERO
from app.db.bulk import BulkInsert
from app.db.statement import Statement
from app.ledger.matching import reported
from app.ledger.matching.boletos import Boleto, strip_zeros
from app.ledger.recording.evidence import as_text
from app.ledger.recording.working_set import BoletoChange, WorkingSet
from app.ledger.reviews import NewReview, doubt_key, update_reviews
from app.sources.reports import BankEvent

CHANGES = {"due_changed": "data_vencimento", "valor_changed": "valor"}
_REJECTIONS = {
    "rejected": "Sem registro, ele não pode ser pago: corrija-o e envie-o de novo ao banco.",
    "instruction_rejected": "O que foi pedido ao banco não foi feito.",
}
_COLUMNS = [
    field.name for field in fields(BankEvent) if field.name not in ("external_id", "other_spelling", "evidence")
]

_SAVE = BulkInsert(
    "save_bank_events",
    "bank_events",
    ", ".join(["source", "boleto_id", *_COLUMNS]),
    "on conflict (key, source) do update set boleto_id = excluded.boleto_id",
)
_INSERT_CHANGES = BulkInsert("insert_boleto_changes", "boleto_changes", "source, key, boleto_id, field, old, new")
_HAS_LATER = Statement(
    "has_later_bank_event", "select true from bank_events where boleto_id = :id and kind = :kind and day > :day limit 1"
)
_WAITING = Statement(
    "waiting_bank_events",
    f"""
    select source, {", ".join(_COLUMNS)} from bank_events where id = any(array(
        select id from bank_events
        where boleto_id is null and nosso_numero is not null and nosso_numero = any(:numbers::text[])
        union all select id from bank_events
        where boleto_id is null and reference is not null and reference = any(:references::text[])))
    order by source, day, id
    """,
)
# With no other boleto and no money, a charge is what its boleto asks for.
_FOLLOW_FACE_VALUE = Statement(
    "follow_face_value",
    """
    update charges c set valor = :new, version = version + 1, updated_at = now()
    where id = :charge_id and valor = :old and status = 'pending'
      and (select count(*) from boletos where charge_id = c.id) = 1
      and (select true from allocations where charge_id = c.id and valor > 0 limit 1) is null
    """,
)
_OF_BOLETOS = """
    select source, key from bank_events e
    where boleto_id = any(:ids::bigint[]) and kind in ('rejected', 'instruction_rejected')
"""
_REJECTIONS_OF = Statement("rejections_of_boletos", _OF_BOLETOS)
# A rejected boleto that was paid, or that the bank has since registered, needs nobody.
_PAST_REJECTIONS = Statement(
    "past_rejections",
    f"""
    {_OF_BOLETOS}
      and ((select status <> 'pendente' from boletos where id = e.boleto_id)
           or (select e.kind = 'rejected' from bank_events
               where boleto_id = e.boleto_id and kind = 'registered' and (day, id) > (e.day, e.id) limit 1))
    """,
)
_REOPEN = Statement(
    "reopen_rejection",
    "update reviews set closed_at = null, closed_by = null, resolution = null"
    " where key = :key and closed_by = 'liquida'",
)
_NAME_CHARGE = Statement("name_reviews_charge", "update reviews set charge_id = :charge_id where key = :key")


def record_event(rows: WorkingSet, source: str, event: BankEvent, start_day: date) -> None:
    event = reported.known_spelling(rows.boletos, source, event)
    boleto = _apply(rows, source, event)
    if event.kind in _REJECTIONS and not (boleto and (boleto.status != "pendente" or boleto.charge_cancelled)):
        detail = f"Boleto de nosso número {event.nosso_numero or 'em branco'}, com {event.detail}."
        rows.ask(
            NewReview(
                key=doubt_key(source, event.key),
                reason="rejected",
                source=source,
                valor=None,
                charge_id=boleto.charge_id if boleto else None,
                detail=f"{detail} {_REJECTIONS[event.kind]}",
                evidence=as_text(event.evidence),
                history=event.day < start_day,
            )
        )


def attach_waiting(written: Sequence[Boleto]) -> Iterator[WorkingSet]:
    """The bank may speak of a boleto before it is loaded. The caller saves what this yields."""
    numbers = [strip_zeros(boleto.nosso_numero) for boleto in written if boleto.nosso_numero]
    references = [boleto.charge_reference for boleto in written]
    found = _WAITING.rows(numbers=numbers, references=references) if written else []
    for source, its in groupby(found, itemgetter(0)):
        events = [BankEvent(**dict(zip(_COLUMNS, values, strict=True))) for _, *values in its]
        rows = WorkingSet()
        rows.load_reported(source, "file", [], events)
        for event in events:
            if (boleto := _apply(rows, source, event)) and event.kind in _REJECTIONS:
                _NAME_CHARGE.run(key=doubt_key(source, event.key), charge_id=boleto.charge_id)
        yield rows


def follow_face_values(rows: WorkingSet, changes: Sequence[BoletoChange]) -> None:
    for change in changes:
        if change.field == "valor" and change.old and change.new:
            charge_id = rows.boletos.by_id[change.boleto_id].charge_id
            _FOLLOW_FACE_VALUE.run(charge_id=charge_id, old=change.old, new=change.new)


def write(rows: WorkingSet, paid_by_file: Sequence[int | None]) -> None:
    """After the boletos and the reviews."""
    _SAVE(
        [
            {name: getattr(event, name) for name in _COLUMNS} | {"source": source, "boleto_id": boleto and boleto.id}
            for source, event, boleto in rows.bank_events
        ]
    )
    _INSERT_CHANGES(rows.boleto_changes)
    if ids := [*filter(None, paid_by_file), *(boleto.id for _, _, boleto in rows.bank_events if boleto)]:
        update_reviews({doubt_key(*rejection): ZERO for rejection in _PAST_REJECTIONS.rows(ids=ids)})


def reopen_rejections(boleto_ids: Sequence[int]) -> None:
    """The payment or the registration that had answered them may have been undone."""
    standing = set(_REJECTIONS_OF.rows(ids=list(boleto_ids))) - set(_PAST_REJECTIONS.rows(ids=list(boleto_ids)))
    for rejection in standing:
        _REOPEN.run(key=doubt_key(*rejection))


def _apply(rows: WorkingSet, source: str, event: BankEvent) -> Boleto | None:
    found = reported.match(rows.boletos, source, event, event.day)
    boleto = None if found.conflict else found.boleto
    if field := CHANGES.get(event.kind):
        if rows.boletos.with_number(source, event.nosso_numero):
            boleto = reported.match_change(rows.boletos, source, event)
        # Files may be imported in any order.
        is_last_word = boleto and not _HAS_LATER.row(id=boleto.id, kind=event.kind, day=event.day)
        if boleto and is_last_word and boleto.status == "pendente" and (value := getattr(event, field)):
            rows.boletos.change(boleto, **{field: value})
    if boleto:
        rows.boletos.change(boleto, parcela=boleto.parcela or event.parcela)
        rows.note_changes(event.key, boleto)
    rows.bank_events.append((source, event, boleto))
    return boleto

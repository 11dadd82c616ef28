"""Undoing a return file: what only it reported is taken back, as though it had never been imported."""

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from pydantic import TypeAdapter

from app.core.errors import Conflict, NotFound
from app.db.audit_log import note_actions
from app.db.connection import connection, db
from app.db.rows import Row, select_rows
from app.ledger.corrections.gate import Caller, Correction, correction
from app.ledger.matching.boletos import Boleto
from app.ledger.recording import bank_events
from app.ledger.recording.evidence import REVERSED
from app.ledger.recording.payments import Payment
from app.ledger.recording.recorder import return_reversal
from app.ledger.recording.working_set import BoletoChange, WorkingSet
from app.ledger.reviews import OF_A_BALANCE, doubt_key
from app.sources.reports import keys_of

PAGE = 200

_ONLY_ITS = """
    (select true from return_file_lines other join return_files f on f.id = other.file_id
     where other.key = line.key and other.file_id <> %(id)s and f.source = %(source)s limit 1) is null
"""
_TAKE_LINES = f"""
    delete from return_file_lines line where file_id = %(id)s
      and key = any(array(select key from return_file_lines where file_id = %(id)s limit {PAGE}))
    returning key, {_ONLY_ITS} as is_only_its
"""
_AT_STAKE = f"""
    select count(p.id) as payments, coalesce(sum(p.valor_pago), 0.00) as valor,
           coalesce(sum(p.tarifa), 0.00) + coalesce(sum(e.tarifa), 0.00) as tarifa
    from return_file_lines line
    left join payments p on p.file_key = line.key and p.source = %(source)s and coalesce(api_key, manual_key) is null
    left join bank_events e on e.key = line.key and e.source = %(source)s
    where line.file_id = %(id)s and {_ONLY_ITS}
"""
_MARK_CHANGES = """
    with marked as (update boleto_changes set key = null where key = any(%(keys)s) and source = %(source)s
                    returning boleto_id)
    select boleto_id from marked
    union select boleto_id from bank_events where key = any(%(keys)s) and source = %(source)s
"""
# A payment keeps its evidence. With their keys gone, the same lines are news when they come again.
_FORGET = """
    delete from bank_events where key = any(%(keys)s) and source = %(source)s;
    delete from reports where key = any(%(keys)s) and source = %(source)s and channel = 'file' and payment_id is null;
    update reports set key = 'undone:' || id, origin = 'undone'
    where key = any(%(keys)s) and source = %(source)s and channel = 'file';
    update reviews set key = 'undone:' || id, closed_at = coalesce(closed_at, now()),
                       closed_by = coalesce(closed_by, %(by)s), resolution = coalesce(resolution, 'undone')
    where id = any(array(
        select id from reviews where key = any(%(reviews)s)
        union select id from reviews
              where payment_id = any(%(voided)s::bigint[]) and closed_at is null and reason <> all(%(of_balance)s)))
"""
_BOLETO = TypeAdapter(Boleto)


class AtStake(NamedTuple):
    """What leaves the report. A payment that another file, the API or a person has told of too stands."""

    payments: int
    valor: Decimal
    tarifa: Decimal


def at_stake(file_id: int) -> AtStake:
    with connection():
        return AtStake(**select_rows(_AT_STAKE, **_find(file_id))[0])


def undo_file(by: str, file_id: int, note: str) -> AtStake:
    """A page to a transaction. If it is interrupted, doing it again finishes it."""
    taken_back = at_stake(file_id)
    if _find(file_id)["undone_at"]:
        raise Conflict("Este arquivo já foi desfeito.")
    while not _find(file_id)["undone_at"]:
        _undo_page(Caller(by), file_id, note)
    return taken_back


def _find(file_id: int) -> Row:
    with connection():
        for file in select_rows("select id, source, name, undone_at from return_files where id = %(id)s", id=file_id):
            return file
    raise NotFound(f"Não há arquivo de retorno {file_id}.")


@correction("undo_file")
def _undo_page(work: Correction, file_id: int, note: str) -> None:
    if (file := _find(file_id))["undone_at"]:
        return
    lines = select_rows(_TAKE_LINES, **file)
    if keys := [line["key"] for line in lines if line["is_only_its"]]:
        _take_back(work, file, keys, note)
    db.execute_sql(
        "update return_files set undone_by = %s, undo_note = %s, undone_at = case when %s then now() end where id = %s",
        (work.caller.name, note, len(lines) < PAGE, file_id),
    )
    if len(lines) < PAGE:
        work.log("return_file.undo", f"source:{file['source']}", note, file=file["name"], file_id=file_id)


def _take_back(work: Correction, file: Row, keys: list[str], note: str) -> None:
    rows, source = work.rows, file["source"]
    rows.load_reported(source, "file", keys, [])
    payments = [payment for key in keys if (payment := rows.with_key(source, "file", key))]
    values: Row = {"keys": keys, "source": source}
    spoken_of = [row["boleto_id"] for row in select_rows(_MARK_CHANGES, **values)]
    earlier = [payment.without_file.boleto_id for payment in payments if payment.without_file]
    rows.load_boletos(ids=filter(None, [*spoken_of, *earlier]))
    work.load([charge_id for payment in payments for charge_id in payment.charge_ids])

    boletos = {payment: rows.boleto_of(payment) for payment in payments}
    for payment in payments:
        _leave_the_file(rows, payment)
    _skip_the_queue(work, boletos)
    restored = _restore(rows)
    for payment, boleto in boletos.items():
        if boleto.assigned and not _has_money(rows, boleto):
            rows.boletos.change(boleto, charge_id=None, assigned=False)
        if boleto.charge_id is None and not payment.is_money:
            payment.boleto_id = None
    work.save("mistake")
    bank_events.follow_face_values(rows, restored)

    voided = [payment for payment in payments if not payment.is_money]
    reviews = [doubt_key(source, key) for key in keys]
    values |= {"by": work.caller.name, "reviews": reviews}
    db.execute_sql(_FORGET, values | {"voided": [each.id for each in voided], "of_balance": list(OF_A_BALANCE)})
    bank_events.reopen_rejections(list(rows.boletos.by_id))
    logged = [(f"payment:{payment.id}", {"valor": payment.valor_pago, "file": file["name"]}) for payment in voided]
    note_actions(work.caller.name, "payment.undo", logged, note)


def _leave_the_file(rows: WorkingSet, payment: Payment) -> None:
    """It becomes what its other channels say of it. With none, it is void."""
    if payment.api_key and not payment.without_file and not _was_reported_by_api(payment):
        return_reversal(rows, payment, **keys_of(rows.boleto_of(payment)))
    said, payment.file_key, payment.without_file = payment.without_file, None, None
    if not (payment.api_key or payment.manual_key):
        payment.withdraw("voided")
    elif said:
        boleto_id = said.boleto_id if payment.is_typed else payment.boleto_id
        _gather(payment, rows.boleto_of(payment).charge_id, payment.valor_pago - said.valor_pago)
        try:
            payment.set_facts(
                replace(said, api_key=payment.api_key, manual_key=payment.manual_key, boleto_id=boleto_id)
            )
        except Conflict as refusal:
            raise Conflict(f"Pagamento nº {payment.id}: {refusal} Depois, desfaça o arquivo de novo.") from None
        rows.index(payment)
    for other in rows.payments.values() if payment.is_money else ():
        if other.duplicate_of == payment.id:
            other.before_merge = None  # What they were before no longer holds, so they cannot be parted.


def _gather(payment: Payment, home: int | None, excess: Decimal) -> None:
    """What only the file said that it brought goes first from the charges that a person passed it on to."""
    for charge_id, kept in payment.kept().items():
        if charge_id != home and home in payment.charge_ids and (valor := min(excess, kept)) > 0:
            payment.move(charge_id, home, valor)
            excess -= valor


def _was_reported_by_api(payment: Payment) -> bool:
    """Otherwise it has its key only because the provider said that its boleto's payment was returned."""
    query = "select from reports where key = %s and source = %s and channel = 'api' and digest <> %s"
    return db.execute_sql(query, (payment.api_key, payment.source, REVERSED)).rowcount > 0


def _skip_the_queue(work: Correction, boletos: dict[Payment, Boleto]) -> None:
    """A void payment that no worker has posted yet never is, so its payer gets no receipt."""
    emptied = {boleto.id for boleto in boletos.values() if not _has_money(work.rows, boleto)}
    as_read = [work.rows.payments_as_read[payment] for payment, boleto in boletos.items() if boleto.id not in emptied]
    work.require_settled([charge_id for payment in as_read for charge_id in payment.charge_ids])
    db.execute_sql(
        """
        update boletos set status = 'erro' where status = 'aguardando_processamento'
          and id = any(array(select id from boletos where id = any(%s::bigint[]) order by id for no key update))
        """,
        (list(emptied),),
    )


def _restore(rows: WorkingSet) -> list[BoletoChange]:
    """Put back what undone lines changed in boletos. One that has changed again, or was since paid, has to wait."""
    query = "select * from boleto_changes where boleto_id = any(%(ids)s::bigint[]) and key is null order by id + 0 desc"
    restored = {}
    for change in select_rows(query, ids=list(rows.boletos.by_id)):
        boleto, name = rows.boletos.by_id[change["boleto_id"]], change["field"]
        if str(value := getattr(boleto, name)) == change["new"] and not _has_money(rows, boleto):
            old = getattr(_BOLETO.validate_python({"id": 0, "source": "", name: change["old"]}), name)
            rows.boletos.change(boleto, **{name: old})
            restored[change["id"]] = BoletoChange(boleto.source, "", boleto.id, name, value, old)
    db.execute_sql("delete from boleto_changes where id = any(%s::bigint[])", (list(restored),))
    return list(restored.values())


def _has_money(rows: WorkingSet, boleto: Boleto) -> bool:
    return any(payment.is_money for payment in rows.of_boleto(boleto))

"""The register of return files: which were imported, by whom, and what they did."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import BinaryIO

from app.core import jsontext
from app.core.errors import Conflict, InvalidInput, NotFound
from app.core.fields import LARGEST_ID
from app.core.typed import quote
from app.db.audit_log import note_action
from app.db.connection import connection, db, transaction
from app.db.rows import Row, select_rows
from app.ledger.recording.sources import check_source
from app.sources.cnab.reader import ReturnFile, as_number, read_return_file

STEPS_COMPARED = 5

_FILES = """
    select id, source, name, bank, layout, account, company, file_date, sequence, titles, result -> 'counts' as counts,
           (result ->> 'valor')::numeric as valor, (result ->> 'tarifa')::numeric as tarifa, imported_by, created_at,
           undone_by, undone_at, undo_note,
           case when undone_at is not null then 'undone' when undone_by is not null then 'partly_undone'
                when finished_at is null then 'partly_imported' else 'imported' end as status
    from return_files
"""
_LINES = """
    select p.id as payment_id, p.valor_pago, coalesce(p.data_pagamento, e.day) as day, e.kind, e.detail,
           coalesce(p.tarifa, e.tarifa) as tarifa, coalesce(e.nosso_numero, b.nosso_numero) as nosso_numero,
           c.id as charge_id, c.reference, u.name as customer_name
    from (select key from return_file_lines where file_id = %(id)s order by key limit %(limit)s) line
    left join payments p on p.file_key = line.key and p.source = %(source)s
    left join bank_events e on e.key = line.key and e.source = %(source)s
    left join boletos b on b.id = coalesce(p.boleto_id, e.boleto_id)
    left join charges c on c.id = coalesce(
        (select charge_id from allocations where payment_id = p.id and valor > 0 order by valor desc limit 1),
        b.charge_id)
    left join customers u on u.id = c.customer_id
    where coalesce(p.id, e.id) is not null order by p.id, e.id
"""
_OF_SOURCE = "source = coalesce(%(source)s, source)"
_FACTS = ("bank", "layout", "account", "company", "file_date", "sequence", "titles", "is_whole")
# A file that was cut short is answered by a whole one of its date and sequence that has all of its lines.
_CLOSE_SHORT = """
    update reviews r set closed_at = now(), closed_by = 'liquida', resolution = 'settled'
    from return_file_lines doubt join return_files short on short.id = doubt.file_id
    where r.closed_at is null and r.reason = 'unreadable' and r.source = %(source)s
      and doubt.key = split_part(r.key, ':', 3) and exists (
        select from return_files whole
        where whole.source = r.source and whole.is_whole and whole.finished_at is not null and whole.undone_by is null
          and (select origin from reports where key = doubt.key and source = r.source)
              = concat_ws(':', 'cnab', whole.bank, coalesce(whole.file_date::text, '-'),
                          coalesce(nullif(whole.sequence, 0)::text, '-'))
          and whole.titles > coalesce(short.titles, 0) and not exists (
            select from return_file_lines line where line.file_id = short.id and line.key like '%%:%%'
              and not exists (select from return_file_lines where file_id = whole.id and key = line.key)))
"""


def list_files(source: str | None = None, before: int = LARGEST_ID, limit: int | None = None) -> list[Row]:
    """Newest first, from below that id."""
    if source is not None:
        check_source(source)
    with connection():
        query = f"{_FILES} where id < %(before)s and {_OF_SOURCE} order by id desc limit %(limit)s"
        return select_rows(query, source=source, before=before, limit=limit)


def find_file(file: str | BinaryIO, source: str | None) -> Row:
    """By its id or its name, or by its contents. Raises InvalidInput unless that is one file's."""
    wanted: dict[str, object] = {"id": None, "name": None, "digests": []}
    if not isinstance(file, str):
        banks = {each["bank"] for each in list_files(source)}
        wanted["digests"] = [digest for bank in banks if (digest := _digest_as(file, bank))]
    elif file.isascii() and file.isdigit() and len(file) < 19:
        wanted["id"] = int(file)
    else:
        wanted["name"] = file
    with connection():
        found = select_rows(
            f"{_FILES} where {_OF_SOURCE}"
            " and (id = %(id)s or (name = %(name)s or digest = any(%(digests)s::text[])) and undone_at is null)"
            " order by id",
            source=source,
            **wanted,
        )
    if not found:
        what = quote(file) if isinstance(file, str) else "com este conteúdo"
        raise NotFound(f"Não há arquivo {what} importado{f' na fonte {source}' if source else ''}.")
    if len(found) > 1:
        raise InvalidInput(f"Há mais de um: informe o id, que é {' ou '.join(str(each['id']) for each in found)}.")
    return found[0]


def lines_of(file: Row, limit: int) -> list[Row]:
    """Some of its payments and other events, each with its charge and payer as they are now."""
    with connection():
        return select_rows(_LINES, id=file["id"], source=file["source"], limit=limit)


def facts_of(file: ReturnFile, source: str) -> Row:
    values = file.bank, file.layout, file.account, file.company, file.date, as_number(file.sequence), file.title_count
    return dict(zip(_FACTS, (*values, not file.warning), strict=True)) | {"source": source, "digest": file.digest}


def earlier_import(facts: Row) -> Row | None:
    """Of that file into that source, unless it was undone. Raises Conflict if another source has it."""
    copies = select_rows("select * from return_files where digest = %(digest)s and undone_at is null", **facts)
    ours = next((copy for copy in copies if copy["source"] == facts["source"]), None)
    if copies and not ours and facts["titles"]:
        raise Conflict(f"Este arquivo já foi importado na fonte {copies[0]['source']}. Se foi engano, desfaça-o lá.")
    if ours and ours["undone_by"]:
        raise Conflict("Este arquivo começou a ser desfeito. Desfaça-o de novo, até o fim, antes de importá-lo.")
    return ours


def begin(facts: Row, name: str, by: str) -> int:
    columns = ("source", "digest", *_FACTS)
    insert = f"insert into return_files (name, imported_by, {', '.join(columns)}) values %s returning id"
    return int(db.execute_sql(insert, ((name, by, *map(facts.get, columns)),)).fetchall()[0][0])


def note_lines(file_id: int, keys: Sequence[str]) -> None:
    """Under the matching lock, which an undo takes too."""
    if select_rows("select undone_by from return_files where id = %(id)s", id=file_id)[0]["undone_by"]:
        raise Conflict("Alguém desfez este arquivo enquanto ele era importado.")
    db.execute_sql(
        "insert into return_file_lines select %s, json_array_elements_text(%s) on conflict do nothing",
        (file_id, jsontext.dumps(keys)),
    )


def finish(file_id: int, facts: Row, result: Mapping[str, object], name: str, by: str) -> None:
    assignments = ", ".join(f"{name} = %({name})s" for name in _FACTS)
    with transaction():
        db.execute_sql(
            f"update return_files set {assignments}, result = %(result)s, finished_at = coalesce(finished_at, now())"
            " where id = %(id)s",
            facts | {"id": file_id, "result": jsontext.dumps(result)},
        )
        db.execute_sql(_CLOSE_SHORT, facts)
        note_action(by, "return_file.import", f"source:{facts['source']}", file=name, digest=facts["digest"])


def gap_warning(facts: Row, previewed: Sequence[Row]) -> str | None:
    """A gap is only a hint, as some banks skip numbers. So it is told only where the last files stepped by one."""
    alike = ("source", "account", "layout")
    stored = select_rows(
        f"""
        select distinct sequence from (
            select sequence from return_files
            where source = %(source)s and account is not distinct from %(account)s and layout = %(layout)s
              and sequence > 0 and undone_at is null
            order by file_date desc nulls last, sequence desc limit {STEPS_COMPARED + 1}) latest
        """,
        **facts,
    )
    others = [*stored, *(file for file in previewed if all(file[name] == facts[name] for name in alike))]
    last = sorted({file["sequence"] for file in others} - {0})[-STEPS_COMPARED - 1 :]
    if len(last) < 2 or any(b - a != 1 for a, b in pairwise(last)) or facts["sequence"] <= last[-1] + 1:
        return None
    first, final = last[-1] + 1, facts["sequence"] - 1
    missing = f"Pode faltar o arquivo {first}" if first == final else f"Podem faltar os arquivos {first} a {final}"
    return f"{missing} da sequência do banco: o último importado é o {last[-1]}, e este é o {facts['sequence']}."


def _digest_as(file: BinaryIO, bank: str) -> str | None:
    try:
        return read_return_file(file, bank).digest
    except InvalidInput:
        return None

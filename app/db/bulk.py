"""Writing a page of rows, dicts or dataclasses, in one statement. They travel as JSON, which is quick to build."""

from collections.abc import Iterator, Sequence

from app.core import jsontext
from app.db.statement import Statement

_RESERVE = Statement(
    "reserve_ids",
    """
    with ids as materialized (select pg_get_serial_sequence(:table, 'id')::regclass as sequence)
    select array(select nextval(sequence) from generate_series(1, :count::integer)) from ids
    """,
)


def fresh_ids(table: str, expected: int) -> Iterator[int]:
    """Ids for rows that refer to one another before they are written, fetched `expected` at a time."""
    while True:
        yield from _RESERVE.rows(table=table, count=max(1, expected))[0][0]


class BulkInsert:
    def __init__(self, name: str, table: str, columns: str, on_conflict: str = "") -> None:
        rows = f"json_populate_recordset(null::{table}, :rows)"
        self._statement = Statement(name, f"insert into {table} ({columns}) select {columns} from {rows} {on_conflict}")

    def __call__(self, rows: Sequence[object]) -> None:
        if rows:
            self._statement.run(rows=jsontext.dumps(rows))


class BulkUpdate:
    """Sets those columns of the rows with the same ids."""

    def __init__(self, name: str, table: str, columns: str, also: str = "updated_at = now()") -> None:
        changes = ", ".join(f"{column} = given.{column}" for column in columns.replace(",", " ").split())
        rows = f"json_populate_recordset(null::{table}, :rows)"
        self._statement = Statement(
            name, f"update {table} set {changes}, {also} from {rows} given where {table}.id = given.id"
        )

    def __call__(self, rows: Sequence[object]) -> None:
        if rows:
            self._statement.run(rows=jsontext.dumps(rows))

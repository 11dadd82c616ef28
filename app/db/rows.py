"""Reading SQL's result by column name, for pages and commands."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, cast

from peewee import BaseQuery

from app.db.connection import db

Row = dict[str, Any]


def select_rows(sql: str, **values: object) -> list[Row]:
    """Parameters are written `%(name)s`."""
    cursor = db.execute_sql(sql, values)
    names = [column.name for column in cursor.description or ()]
    return [dict(zip(names, row, strict=True)) for row in cursor]


def nest(parents: list[Row], name: str, children: list[Row], key: str) -> None:
    """Give each parent, under that name, the children whose `key` is its id."""
    by_parent = defaultdict(list)
    for child in children:
        by_parent[child[key]].append(child)
    for parent in parents:
        parent[name] = by_parent[parent["id"]]


def dicts(query: BaseQuery) -> list[Row]:
    """peewee's type stubs go on promising models after `.dicts()` and `.tuples()`."""
    return list(cast(Iterable[Row], query.dicts()))


def tuples(query: BaseQuery) -> list[tuple[Any, ...]]:
    return list(cast(Iterable[tuple[Any, ...]], query.tuples()))

"""Named SQL for the hot paths, where building and planning a query would cost more than running it.

A plan is made once, perhaps while its tables are tiny, when any index seems as good as another. So some queries write
`id + 0`, `text || ''` or `(condition) is true` to keep a condition off the wrong index, and `offset 0` to keep a
subquery a lookup of its own. tests/db/test_plans.py fails where one is missing.
"""

import re
from typing import Any

from app.core import jsontext
from app.db.connection import db

LONG_LIST = 20

_PARAMETER = re.compile(r"(?<![:\w']):([a-z_]+)")


class Statement:
    """SQL with `:name` parameters, which each connection prepares once."""

    def __init__(self, name: str, sql: str) -> None:
        parameters = list(dict.fromkeys(_PARAMETER.findall(sql)))
        self.name = name
        self._prepare = f"prepare {name} as " + _PARAMETER.sub(lambda found: f"${parameters.index(found[1]) + 1}", sql)
        self._execute = f"execute {name}" + (f"({', '.join(f'%({p})s' for p in parameters)})" if parameters else "")

    def rows(self, **values: object) -> list[tuple[Any, ...]]:
        self._ensure_prepared()
        return db.execute_sql(self._execute, _with_literals(values)).fetchall()

    def row(self, **values: object) -> tuple[Any, ...] | None:
        self._ensure_prepared()
        return db.execute_sql(self._execute, _with_literals(values)).fetchone()

    def run(self, **values: object) -> None:
        """Inside a transaction, this travels with the next statement or the commit, and its error is raised there."""
        self._ensure_prepared()
        if db.in_transaction():
            db.connection().deferred.append(db.cursor().mogrify(self._execute, _with_literals(values)))
        else:
            db.execute_sql(self._execute, _with_literals(values))

    def _ensure_prepared(self) -> None:
        prepared = db.connection().prepared
        if self.name not in prepared:
            db.execute_sql(self._prepare)
            prepared.add(self.name)


def _with_literals(values: dict[str, object]) -> dict[str, object]:
    """A long list is several times quicker to send and to parse as one literal than as psycopg2's ARRAY[...]."""
    for name, value in values.items():
        # With nothing escaped in it, JSON's array differs from PostgreSQL's only in its brackets.
        if type(value) is list and len(value) > LONG_LIST and "\\" not in (text := jsontext.dumps(value)):
            values[name] = f"{{{text[1:-1]}}}"
    return values

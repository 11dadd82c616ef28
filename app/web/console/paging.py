"""Long lists, a page at a time. A page starts from an id, so the thousandth costs no more than the first."""

from typing import Annotated

from fastapi import Query, Request

from app.core.fields import LARGEST_ID
from app.db.rows import Row

PAGE = 50
PAGE_AND_ONE = PAGE + 1
"""What to ask for: the row past the page tells that there is another."""

Cursor = Annotated[int, Query(ge=0, le=LARGEST_ID)]


def paged(request: Request, rows: list[Row], cursor: str) -> dict[str, object]:
    """For a template: the page's `rows`, and the address of `more`."""
    more = "?" + request.url.include_query_params(**{cursor: rows[PAGE - 1]["id"]}).query if rows[PAGE:] else None
    return {"rows": rows[:PAGE], "more": more}

"""The audit log."""

from fastapi import Request, Response

from app.core.fields import LARGEST_ID
from app.db.connection import connection
from app.db.rows import select_rows
from app.web.console.paging import PAGE_AND_ONE, Cursor, paged
from app.web.console.rendering import page
from app.web.console.routing import console_router

router = console_router()


@router.get("/atividade")
def activity(request: Request, antes: Cursor = LARGEST_ID) -> Response:
    with connection():
        rows = select_rows(
            "select * from audit_log where id < %(before)s order by id desc limit %(limit)s",
            before=antes,
            limit=PAGE_AND_ONE,
        )
    return page(request, "activity.html", **paged(request, rows, "antes"))

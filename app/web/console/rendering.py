"""Turning a template into a page. Every value is escaped, so a payer's name or a receiver's reply stays text."""

from collections.abc import Iterable
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from app.core.clock import today
from app.core.settings import settings
from app.db.connection import connection
from app.db.rows import select_rows
from app.web.console import browser, formats, words
from app.web.console.assets import asset_url

# The menu shows "99+" past this, so that a flood of failures slows no page.
_MENU_COUNTS = """
    select (select count(*) from (select from reviews where closed_at is null limit 100) r) as reviews,
           (select count(*) from (select from failed_jobs where closed_at is null limit 100) f) as failures
"""

_MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= formats.FILTERS
_templates.globals |= {
    "asset_url": asset_url,
    "words": words,
    "today": today,
    "source_names": lambda: {name: name for name in sorted(settings().sources)},
}


def fragment(template: str, **values: object) -> Markup:
    """HTML that is escaped already, and may go into another template as it is."""
    return Markup(_templates.get_template(template).render(values))


def _menu_counts() -> dict[str, int]:
    with connection():
        return select_rows(_MENU_COUNTS)[0]


def page(request: Request, template: str, **values: object) -> Response:
    """A page for an operator who has logged in."""
    notice = browser.read_notice(request)
    html = fragment(
        template,
        login=request.state.login,
        csrf=browser.csrf_token(browser.cookie(request, browser.SESSION)),
        counts=_menu_counts(),
        notice=notice,
        **values,
    )
    response = HTMLResponse(html)
    if notice:
        browser.forget_cookie(request, response, browser.NOTICE)
    return response


def error_page(request: Request, status: int, message: str) -> Response:
    """It asks nothing of the database, which may be the cause. The script shows its message inside the form."""
    return HTMLResponse(fragment("error.html", status=status, message=message), status)


def download(content: Iterable[bytes], name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(content, headers=headers, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


def redirect(request: Request, path: str, notice: str | None = None) -> Response:
    """The script cannot see where a redirect leads without following it, which would use up the notice."""
    by_script = request.headers.get("x-requested-with") == "console"
    response = Response(None, 204, {"Location": path}) if by_script else RedirectResponse(path, 303)
    if notice:
        browser.leave_notice(request, response, notice)
    return response

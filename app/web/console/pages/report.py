"""The money of a period, on screen and as a file."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Request, Response

from app.core.clock import today
from app.core.errors import InvalidInput
from app.core.settings import settings
from app.core.typed import read_day
from app.ledger import report_files
from app.ledger.recording.sources import NO_SOURCE
from app.ledger.report import Basis, Report, period, report
from app.web.console.rendering import download, page
from app.web.console.routing import console_router

WRITERS = {"csv": report_files.to_csv, "xlsx": report_files.to_xlsx}

router = console_router()


@dataclass(frozen=True)
class Choice:
    """The form's fields. Left empty, they mean this month so far."""

    de: str = ""
    ate: str = ""
    por: Basis = "payment"
    fonte: str = ""
    diario: bool = False

    def report(self) -> Report:
        until = read_day(self.ate) if self.ate else today()
        since, until = period(since=read_day(self.de) if self.de else None, until=until)
        return report(since, until, by=self.por, source=self.fonte or None, daily=self.diario)


Chosen = Annotated[Choice, Depends()]


@router.get("/relatorio")
def on_screen(request: Request, choice: Chosen) -> Response:
    try:
        made, problem = choice.report(), None
    except InvalidInput as error:
        made, problem = None, str(error)
    return page(
        request,
        "report.html",
        choice=choice,
        report=made,
        problem=problem,
        sources=sorted({*settings().sources, NO_SOURCE}),
        last_month=period(),
        titles=report_files.TITLES,
    )


@router.get("/relatorio.{extension}")
def as_file(extension: Literal["csv", "xlsx"], choice: Chosen) -> Response:
    made = choice.report()
    return download([WRITERS[extension](made)], report_files.file_name(made, extension))

from datetime import date

from actors.declare import actor
from app.broker.jobs import FETCH_BOLETOS, READ_NOTICE, RUN_UPLOADS
from app.intake import fetch, inbox
from app.intake.uploads import run


@actor(FETCH_BOLETOS)
def fetch_boletos(source: str, since: str | None = None) -> None:
    fetch.fetch(source, date.fromisoformat(since) if since else None)


@actor(READ_NOTICE)
def read_notice(notice_id: int) -> None:
    inbox.read_notice(notice_id)


@actor(RUN_UPLOADS)
def run_uploads() -> None:
    run.run_uploads()

"""What the ledger remembers of each source."""

from datetime import date, timedelta

from app.core.clock import today
from app.core.errors import NotFound
from app.core.settings import settings
from app.core.typed import quote
from app.db.connection import connection
from app.db.models.operations import SourceState
from app.db.statement import Statement
from app.ledger.recording.evidence import REVERSED

HEAD_START = timedelta(days=3)
NO_SOURCE = "manual"
"""The account of a typed payment that names none."""

# Every notice asks for this.
_START_DAY = Statement("source_start_day", "select start_day from sources where name = :name")

# A refund that a person recorded does not count: the source still lists that payment, under the same key.
_STANDING = """
    select api_key, not exists (
        select from reports where key = api_key and source = :name and channel = 'api' and digest = :reversed
    )
    from payments where api_key is not null and
"""
_REVOCABLE = Statement("revocable_keys", _STANDING + "revocable and source = :name")
_REVOCABLE_OF_BOLETO = Statement(
    "revocable_keys_of_boleto",
    # "is true" keeps the planner off the index of all revocable payments.
    _STANDING
    + "revocable is true and boleto_id = (select id from boletos where external_id = :external_id and source = :name)",
)


def start_day(name: str, *, dry_run: bool = False) -> date:
    """Payments dated earlier are history. Unless it is set, it is fixed when the source is first seen."""
    with connection():
        while (row := _START_DAY.row(name=name)) is None and not dry_run:
            SourceState.insert(name=name, start_day=today() - HEAD_START).on_conflict_ignore().execute()
    configured = settings().sources.get(name)
    day: date = (configured and configured.start_day) or (row[0] if row else today() - HEAD_START)
    return day


def check_source(name: str) -> None:
    """One that is no longer configured still has a past."""
    with connection():
        if name not in (NO_SOURCE, *settings().sources) and ("\x00" in name or not _START_DAY.row(name=name)):
            raise NotFound(f"Não há fonte chamada {quote(name)}.", field="source")


def revocable_keys(name: str, external_id: str | None = None) -> dict[str, bool]:
    """Those of a source, or of one of its boletos, each with whether the source has yet to take it back."""
    statement = _REVOCABLE if external_id is None else _REVOCABLE_OF_BOLETO
    with connection():
        return dict(statement.rows(name=name, external_id=external_id, reversed=REVERSED))

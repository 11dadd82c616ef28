"""A boleto that was paid before its charge arrived settles by itself when it does."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from app.db.connection import connection, db, transaction
from app.db.statement import Statement
from app.ledger.matching.boletos import Boleto, BoletoIndex, lock_matching
from app.ledger.recording import bank_events
from app.ledger.recording.placing import retry_waiting
from app.ledger.recording.save import save
from app.ledger.recording.working_set import WorkingSet

PAGE = 1000

_ORPHANS_NAMING = Statement(
    "orphans_naming", "select source, id from boletos where charge_id is null and reference = any(:references::text[])"
)


def rematch_for(references: Sequence[str], written: Sequence[Boleto], boletos: BoletoIndex) -> None:
    """Inside the transaction that has stored those charges. The index has all that shares a key with their boletos."""
    for rows in bank_events.attach_waiting(written):
        save(rows)
    sharing_a_key = [(boleto.source, boleto.id) for boleto in boletos.by_id.values() if boleto.charge_id is None]
    _rematch([*sharing_a_key, *_ORPHANS_NAMING.rows(references=list(references))])


def rematch_all() -> None:
    """The sweep, for charges that arrived by some other way. History is left to the import that brings its key."""
    with connection():
        orphans = db.execute_sql(
            """
            select distinct o.source, o.id from payments p join boletos o on o.id = p.boleto_id
            where p.hold in ('unmatched', 'conflict') and not p.history and o.charge_id is null
              and ((select true from charges where reference = o.reference)
                   or (select true from boletos b
                       where ltrim(b.nosso_numero, '0') = ltrim(o.nosso_numero, '0') and b.nosso_numero is not null
                         and b.source = o.source and b.id <> o.id limit 1))
            order by 1, 2
            """
        ).fetchall()
    for first in range(0, len(orphans), PAGE):
        with transaction():
            lock_matching()
            _rematch(orphans[first : first + PAGE])


def _rematch(orphans: Iterable[tuple[Any, ...]]) -> None:
    for source, group in groupby(sorted(orphans), itemgetter(0)):
        rows = WorkingSet()
        rows.load_orphans(source, [boleto_id for _, boleto_id in group])
        retry_waiting(rows)
        save(rows)

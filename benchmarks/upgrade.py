"""`liquida migrate` on a million boletos that the first release settled."""

import secrets
import time

from playhouse.migrations import Runner

from app.db.connection import db, transaction
from app.db.migrate import FOLDER, migrate
from app.ledger.audit import audit
from app.sandbox.environment import isolated
from app.sandbox.postgres import Postgres
from benchmarks.large import PAYMENTS_OF_SCHEMA_1, fill

BOLETOS = 1_000_000


def run(scale: float) -> dict[str, object]:
    boletos = round(BOLETOS * scale)
    with (
        Postgres() as postgres,
        postgres.database(migrated=False) as url,
        isolated(DATABASE_URL=url, AMQP_URL="amqp://unused.invalid", SECRET_KEY=secrets.token_hex()),
    ):
        with transaction():
            Runner(db, str(FOLDER)).up("0001_schema")
        fill(boletos, payments=PAYMENTS_OF_SCHEMA_1)
        started = time.monotonic()
        migrate()
        seconds = time.monotonic() - started
        broken = sum(finding.broken for finding in audit())
        return {"boletos": boletos, "migration, s": round(seconds, 1), "rows that break an invariant": broken}

from pathlib import Path

from playhouse.migrations import Runner

from app.db.connection import WHOLE_TABLES, connection, db, take_turn, transaction

FOLDER = Path(__file__).with_name("migrations")


def migrate() -> list[str]:
    """Apply what is pending, and name it. A second run waits for the first, and then finds nothing to do."""
    with transaction():
        db.execute_sql(WHOLE_TABLES)
        take_turn("liquida.migrate")
        return list(Runner(db, str(FOLDER)).up())


def pending_migrations() -> list[str]:
    with connection():
        return [migration.name for migration in Runner(db, str(FOLDER)).status() if not migration.applied]

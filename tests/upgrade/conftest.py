"""A database as the first release left it. make_schema_1.py says what each charge stands for."""

import json
from pathlib import Path

import pytest
from playhouse.migrations import Runner

from app.db.connection import db, transaction
from app.db.migrate import FOLDER, migrate
from tests.support import sql

HERE = Path(__file__).parent


@pytest.fixture
def old():
    """What the first release printed, heard and left in its queues."""
    return json.loads((HERE / "schema_1.json").read_text(encoding="utf-8"))


@pytest.fixture
def database(postgres, configure, old, bank, receiver, mailbox):
    """Not yet upgraded. It replaces the usual empty one, so that `fleet` and `audited` use it too."""
    with postgres.database(migrated=False) as url:
        configure(DATABASE_URL=url, **old["settings"])
        with transaction():
            Runner(db, str(FOLDER)).up("0001_schema")
            sql((HERE / "schema_1.sql").read_text(encoding="utf-8"))
            sql("update webhook_endpoints set url = %s", receiver.url)
        yield url


@pytest.fixture
def upgraded(database):
    """That database, migrated to this release. Its waiting work still waits."""
    migrate()
    return database

"""Knowing a request that is sent again: by its caller's Idempotency-Key or, failing that, by its content."""

import hashlib
from collections.abc import Sequence

from app.core import jsontext
from app.core.errors import Conflict, InvalidInput, TransientError
from app.db.connection import connection, db

KEY = "Idempotency-Key"
ABANDONED_AFTER = "5 minutes"
"""A request that began this long ago, and neither finished nor failed, is taken to have died with its process."""

_DONE = f"A request with this {KEY} was already carried out. Nothing more was done."


def digest(request: object) -> str:
    return hashlib.sha256(jsontext.dumps(request).encode()).hexdigest()


def refuse_identical(content: str) -> None:
    if db.execute_sql("select from money_requests where digest = %s", (content,)).rowcount:
        raise Conflict("Isto já foi registrado. Para registrar outro igual, escreva outro motivo.", field="note")


def remember(content: str, subject: str) -> None:
    db.execute_sql(
        "insert into money_requests (digest, subject) values (%s, %s) on conflict do nothing", (content, subject)
    )


def forget(subjects: Sequence[str]) -> None:
    """What was taken back may be done again."""
    db.execute_sql("delete from money_requests where subject = any(%s)", (list(subjects),))


def reserve_key(caller: str, key: str, content: str) -> None:
    """Before the work. Whoever reserves a key then finishes or releases it."""
    with connection():
        reserved = db.execute_sql(
            """
            insert into idempotency_keys as earlier (key, caller, digest) values (%s, %s, %s)
            on conflict (key, caller) do update set started_at = now()
            where not earlier.done and earlier.digest = excluded.digest and earlier.started_at < now() - %s::interval
            """,
            (key, caller, content, ABANDONED_AFTER),
        ).rowcount
        if reserved:
            return
        query = "select digest, done from idempotency_keys where key = %s and caller = %s"
        earlier, done = db.execute_sql(query, (key, caller)).fetchone() or (content, False)
    if earlier != content:
        raise InvalidInput(f"This {KEY} was used for another request. Give each request its own.", field=KEY)
    if done:
        raise Conflict(_DONE, field=KEY)
    raise TransientError(f"A request with this {KEY} is still running.")


def finish_key(caller: str, key: str) -> bool:
    """False if it was already finished."""
    with connection():
        query = "update idempotency_keys set done = true where key = %s and caller = %s and not done"
        return bool(db.execute_sql(query, (key, caller)).rowcount)


def finish_key_once(caller: str, key: str) -> None:
    """In the transaction that does the work, so that both happen or neither."""
    if not finish_key(caller, key):
        raise Conflict(_DONE, field=KEY)


def release_key(caller: str, key: str) -> None:
    """The request failed, so it may be sent again."""
    with connection():
        db.execute_sql("delete from idempotency_keys where key = %s and caller = %s and not done", (key, caller))

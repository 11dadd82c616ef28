"""Any write may carry an Idempotency-Key. A second request with it gets 409, so a retry after a time-out is safe."""

import hashlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from app.core.errors import InvalidInput
from app.ledger.corrections import repeats

PATTERN = r"^[!-~]{1,200}$"
IDEMPOTENCY_KEY = {
    "name": repeats.KEY,
    "in": "header",
    "required": False,
    "description": "Any text of your own, such as a UUID. A request that repeats it is refused with 409.",
    "schema": {"type": "string", "pattern": PATTERN},
}


@asynccontextmanager
async def once_for_its_key(request: Request) -> AsyncIterator[None]:
    """A correction finishes its key in its own transaction. Any other write's is finished here, just after."""
    key = request.state.idempotency_key = None if request.method == "GET" else request.headers.get(repeats.KEY)
    if key is None:
        yield
        return
    if not re.fullmatch(PATTERN, key):
        raise InvalidInput("Send 1 to 200 ASCII letters, digits or signs, with no spaces.", field=repeats.KEY)
    actor = request.state.actor
    await run_in_threadpool(repeats.reserve_key, actor, key, await _digest(request))
    try:
        yield
    except Exception:
        await run_in_threadpool(repeats.release_key, actor, key)
        raise
    await run_in_threadpool(repeats.finish_key, actor, key)


async def _digest(request: Request) -> str:
    """An upload is known by its file, as its form's boundary changes from one request to the next."""
    if request.headers.get("content-type") == "application/json":
        content = hashlib.sha256(await request.body())
    elif isinstance(upload := (await request.form()).get("file"), UploadFile):
        content = await run_in_threadpool(hashlib.file_digest, upload.file, "sha256")  # type: ignore[arg-type]
        await upload.seek(0)
    else:
        content = hashlib.sha256()
    return repeats.digest([request.method, request.url.path, request.url.query, content.hexdigest()])

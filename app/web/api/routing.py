"""What every API route shares: the key is checked before the body is read, and no number becomes a float."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from app.core import jsontext
from app.web.api.idempotency import IDEMPOTENCY_KEY, once_for_its_key
from app.web.api.strays import refuse_strays
from app.web.auth import authenticate
from app.web.edge import MAX_UPLOAD_BYTES, MEGABYTE, allow_body
from app.web.errors import Error

PREFIX = "/api/v1"


class _JsonRequest(Request):
    """The body is JSON whatever its Content-Type says, as `curl -d` calls it a form."""

    def __init__(self, request: Request) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)

    async def json(self) -> Any:
        try:
            return jsontext.loads(await self.body())
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON: {error}.") from None


class JsonRoute(APIRoute):
    """FastAPI reads the body before it runs any dependency, so the key cannot be checked in one."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if "GET" not in options["methods"]:
            options["openapi_extra"] = {"parameters": [IDEMPOTENCY_KEY]}
        super().__init__(path, endpoint, **options)

    def prepare(self, request: Request) -> Request:
        allow_body(request, 4 * MEGABYTE)
        return _JsonRequest(request)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            caller = await run_in_threadpool(authenticate, request)
            request.state.actor = f"key:{caller.name}"
            if caller.read_only and request.method not in ("GET", "HEAD"):
                raise HTTPException(403, "This key is read-only.")
            if request.scope["raw_path"].endswith(b"/"):  # It would become part of a reference, unnoticed.
                raise HTTPException(404, "The URL ends with a slash. If that is part of the reference, write %2F.")
            request = self.prepare(request)
            async with once_for_its_key(request):
                response = await handle(request)
            response.headers["Cache-Control"] = "no-store"
            return response

        return guarded


class UploadRoute(JsonRoute):
    def prepare(self, request: Request) -> Request:
        allow_body(request, MAX_UPLOAD_BYTES)
        return request


# This only tells OpenAPI of the key.
_BEARER = HTTPBearer(scheme_name="key", description="From `liquida keys add NAME`.", auto_error=False)


def api_router(tag: str, route_class: type[APIRoute] = JsonRoute) -> APIRouter:
    return APIRouter(
        prefix=PREFIX,
        tags=[tag],
        route_class=route_class,
        dependencies=[Depends(_BEARER), Depends(refuse_strays)],
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": Error, "description": "Refused. Nothing was written."},
            503: {"model": Error, "description": "A server that Liquida needs is away. Send the request again."},
        },
    )


async def _actor(request: Request) -> str:
    return str(request.state.actor)


By = Annotated[str, Depends(_actor)]
"""Who the audit log names."""

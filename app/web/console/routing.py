"""What every console route has: a login, a CSRF check, strict headers, and errors as pages in Portuguese."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ClassVar
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.core.errors import InvalidInput, TransientError, trace
from app.core.fields import LARGEST_ID
from app.core.log import log
from app.db.errors import UNREACHABLE, explain
from app.web.console import browser
from app.web.console.rendering import error_page, redirect
from app.web.edge import MAX_BODY_BYTES, MEGABYTE, allow_body
from app.web.errors import error_response, status_of
from app.web.rate_limit import RateLimited

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
}

NOT_OUR_FORM = (
    "Este formulário expirou. Recarregue a página e tente de novo. "
    "Se continuar, confira se o endereço começa com https:// e se o navegador aceita cookies."
)


class OpenRoute(APIRoute):
    """A route that needs no login."""

    body_limit: ClassVar[int] = MAX_BODY_BYTES

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                response = await self.turn_away(request) or await handle(request)
            except ClientDisconnect:
                raise
            except Exception as error:
                response = self._explain(request, error)
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded

    async def turn_away(self, request: Request) -> Response | None:
        if request.method == "GET":
            return None
        allow_body(request, self.body_limit)
        form = await request.form()
        if not browser.is_own_form(request, form.get("csrf")):
            return error_page(request, 403, NOT_OUR_FORM)
        if any(isinstance(value, str) and "\x00" in value for value in form.values()):
            raise InvalidInput("O texto tem um caractere inválido. Digite-o de novo, em vez de colar.")
        return None

    def _explain(self, request: Request, error: Exception) -> Response:
        match error:
            case InvalidInput():
                return error_page(request, status_of(error), str(error))
            case RequestValidationError() if error.errors()[0]["loc"][0] == "path":
                return error_page(request, 404, "Esta página não existe.")
            case RateLimited():
                response = error_page(request, 429, f"Muitas tentativas. Tente de novo em {error.seconds} s.")
                response.headers["Retry-After"] = str(error.seconds)
                return response
            case HTTPException(status_code=413):
                return error_page(request, 413, f"O envio passa do limite de {self.body_limit // MEGABYTE} MB.")
            case RequestValidationError() | HTTPException():
                return error_page(request, 422, "Um campo está vazio ou não foi entendido. Confira e tente de novo.")
        if isinstance(error, (TransientError, *UNREACHABLE)):
            log.error("web.unavailable", error=explain(error))
            return error_page(request, 503, "O banco de dados ou a fila não respondeu. Tente de novo em instantes.")
        log.error("web.failed", error=explain(error), traceback=trace(error))
        return error_page(request, 500, "Algo deu errado no Liquida. Avise quem o administra: o motivo está no log.")


class ShutRoute(OpenRoute):
    """The login is checked before the body is read."""

    async def turn_away(self, request: Request) -> Response | None:
        request.state.login = await run_in_threadpool(browser.logged_in, request)
        if request.state.login:
            return await super().turn_away(request)
        if request.method != "GET":
            return error_page(request, 401, "Sua sessão terminou. Entre de novo, em outra aba, e recarregue esta.")
        here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return redirect(request, "/entrar" if here == "/" else "/entrar?" + urlencode({"volta": here}))


async def unknown_address(request: Request, error: HTTPException) -> Response:
    """A person who mistypes an address gets a page, and a program the API's error."""
    if "text/html" not in request.headers.get("accept", "") or request.url.path.startswith(("/api/", "/hooks/")):
        return error_response(404, error.detail)
    response = error_page(request, 404, "Esta página não existe.")
    response.headers.update(HEADERS)
    return response


def console_router(route_class: type[OpenRoute] = ShutRoute) -> APIRouter:
    return APIRouter(route_class=route_class, include_in_schema=False)


async def _who(request: Request) -> str:
    return f"console:{request.state.login}"


By = Annotated[str, Depends(_who)]
"""Who the audit log names."""

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]

Text = Annotated[str, Form(max_length=1000)]
Reason = Annotated[str, Form(max_length=2000, pattern=r"\S")]
"""Why a person did something, for the audit log."""

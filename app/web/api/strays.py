"""FastAPI passes over what a route does not ask for, and a `dry_run` or a filter that is passed over does harm."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import get_args, get_origin

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic.fields import FieldInfo

from app.core.errors import InvalidInput


async def refuse_strays(request: Request) -> None:
    """A JSON body's own model refuses its stray keys."""
    route: APIRoute = request.scope["route"]
    query = [field.field_info for field in get_flat_params(route.dependant)]
    known = {str(info.alias): _is_list(info) for info in query if isinstance(info, params.Query)}
    hint = f"This route's query takes {', '.join(known) or 'nothing'}."
    _check((name for name, _ in request.query_params.multi_items()), known, hint)

    if route.body_field is None:
        if await request.body() and await request.json():
            raise InvalidInput(f"This route takes no body. {hint}", field="body")
    elif "file" in (form := await request.form()):
        only_file = {"file": _is_list(route.dependant.body_params[0].field_info)}
        _check((name for name, _ in form.multi_items()), only_file, f"The form takes only the file. {hint}")


def _check(names: Iterable[str], known: Mapping[str, bool], hint: str) -> None:
    """`known` says of each name whether it may repeat."""
    for name, times in Counter(names).items():
        if name not in known:
            raise InvalidInput(hint, field=name)
        if times > 1 and not known[name]:
            raise InvalidInput("Send only one in a request.", field=name)


def _is_list(info: FieldInfo) -> bool:
    return list in map(get_origin, (info.annotation, *get_args(info.annotation)))

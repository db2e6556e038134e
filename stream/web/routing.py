"""Routes whose types both read a request and describe it.

A handler takes the request, and may take `query` and `body`, which are checked against their
annotations. What it returns is sent as JSON, unless it is already a response.
"""

import functools
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec
from aiohttp import web

from stream.web.context import RefusedError, json_response

_Handler = TypeVar("_Handler", bound=Callable[..., Awaitable[Any]])

_FLAG_WORDS = {"": True, "yes": True, "on": True, "no": False, "off": False}


class Operation(NamedTuple):
    """An answer is a type, or the media type of a text. Any other status has a Refusal."""

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    answers: Mapping[int, Any]
    query: Any
    body: Any


OPERATIONS = web.AppKey("operations", list[Operation])


class Routes:
    def __init__(self) -> None:
        self._operations: list[Operation] = []
        self.get = functools.partial(self._route, "GET")
        self.post = functools.partial(self._route, "POST")

    def _route(
        self, method: str, path: str, answers: Mapping[int, Any] | None = None, reads: Any = None
    ) -> Callable[[_Handler], _Handler]:
        """A handler that makes its own response states its `answers`, and one that reads its own
        body states what it `reads`."""

        def add(handler: _Handler) -> _Handler:
            types = get_type_hints(handler)
            query, body = types.get("query"), types.get("body", reads)
            self._operations.append(
                Operation(method, path, handler, answers or {200: types["return"]}, query, body)
            )
            return handler

        return add

    def add_to(self, app: web.Application) -> None:
        app.setdefault(OPERATIONS, []).extend(self._operations)
        app.add_routes(web.route(op.method, op.path, _served(op)) for op in self._operations)


def _served(operation: Operation) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    takes_body = "body" in get_type_hints(operation.handler)
    fields = msgspec.structs.fields(operation.query or msgspec.Struct)
    known = [field.encode_name for field in fields]
    flags = {field.encode_name for field in fields if field.type is bool}

    async def serve(request: web.Request) -> web.StreamResponse:
        arguments = {}
        if operation.path.startswith("/api/"):
            _refuse_what_would_be_ignored([name for name, _ in request.query.items()], known)
        if operation.query:
            try:
                query = {
                    name: _FLAG_WORDS.get(value.lower(), value) if name in flags else value
                    for name, value in request.query.items()
                }
                arguments["query"] = msgspec.convert(query, operation.query, strict=False)
            except msgspec.ValidationError as error:
                raise RefusedError(400, f"in the query: {error}") from error
        if takes_body:
            try:
                body = await request.read() or b"{}"
                arguments["body"] = msgspec.json.decode(body, type=operation.body)
            except (ValueError, RecursionError) as error:
                raise RefusedError(400, str(error)) from error
        answer = await operation.handler(request, **arguments)
        return answer if isinstance(answer, web.StreamResponse) else json_response(answer)

    return serve


def _refuse_what_would_be_ignored(given: list[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            takes = ", ".join(f"`{each}`" for each in known) or "none"
            raise RefusedError(400, f"unknown query parameter `{name}`; this route takes {takes}")
        if given.count(name) > 1:
            raise RefusedError(400, f"the query parameter `{name}` is given more than once")

"""Describes the routes in OpenAPI. Each gives its own types, and words in its docstring."""

import inspect
import re
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct

from stream.web.context import RefusedError
from stream.web.guard import OPEN_PATHS
from stream.web.routing import OPERATIONS, Operation, Routes
from stream.web.schemas import EVENTS, SCHEMAS, json_schema, one_of, plain

routes = Routes()

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"


class Refusal(Struct):
    error: str


@routes.get("/api/openapi.json")
async def get_openapi(request: web.Request) -> dict[str, Any]:
    """This description."""
    return describe(request.app)


@routes.get("/api/schemas/{name}.json")
async def get_schema(request: web.Request) -> dict[str, Any]:
    """The JSON Schema named event, record or settings."""
    name = request.match_info["name"]
    if name not in SCHEMAS:
        raise RefusedError(404, f"there is no schema {name!r}; there are {', '.join(SCHEMAS)}")
    return json_schema(name)


_MEANINGS = {
    200: "Done",
    202: "Stored, and waiting behind a backlog",
    422: "Every event was rejected",
    503: "Not ready",
}


def describe(app: web.Application) -> dict[str, Any]:
    schemas = _Schemas()
    paths: dict[str, dict[str, Any]] = {}
    for operation in app[OPERATIONS]:
        path = re.sub(r":.*?}", "}", operation.path)  # without the patterns of its parts
        paths.setdefault(path, {})[operation.method.lower()] = _described(operation, path, schemas)
    which = "DEFECTWATCH_TOKEN, if it is set. Reads also take DEFECTWATCH_READ_TOKEN."
    token = {"type": "http", "scheme": "bearer", "description": which}
    return plain(
        {
            "openapi": "3.1.0",
            "info": {"title": "defectwatch", "version": version("defectwatch")},
            "paths": paths,
            "components": {"schemas": schemas.named, "securitySchemes": {"token": token}},
        }
    )


class _Schemas:
    """Gathers the named schemas that the others refer to."""

    def __init__(self) -> None:
        self.named: dict[str, Any] = {}

    def of(self, kind: Any) -> dict[str, Any]:
        (schema,), named = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
        self.named |= named
        return schema

    def content(self, kind: Any) -> dict[str, Any]:
        if isinstance(kind, str):
            return {kind: {"schema": {"type": "string"}}}
        if kind is not EVENTS:
            return {_JSON: {"schema": self.of(kind)}}
        event = one_of(*map(self.of, EVENTS))
        return {
            _JSON: {"schema": one_of(event, {"type": "array", "items": event})},
            "application/x-ndjson": {"schema": {"type": "string"}},
        }


def _described(route: Operation, path: str, schemas: _Schemas) -> dict[str, Any]:
    answers, query, body = route.answers, route.query, route.body
    responses = {
        str(status): {"description": _MEANINGS[status], "content": schemas.content(kind)}
        for status, kind in answers.items()
    }
    responses["default"] = {"description": "Refused", "content": schemas.content(Refusal)}
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", path)
    ]
    parameters += [
        {
            "name": each.encode_name,
            "in": "query",
            "required": each.required,
            "schema": schemas.of(each.type),
        }
        for each in (msgspec.structs.fields(query) if query else ())
    ]
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": inspect.getdoc(route.handler),
        "parameters": parameters,
        "responses": responses,
    }
    if body:
        operation["requestBody"] = {"required": True, "content": schemas.content(body)}
    if path not in OPEN_PATHS:
        operation["security"] = [{"token": []}, {}]
    return operation

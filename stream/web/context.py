"""What the routes work with, and how they answer."""

from typing import Any, NamedTuple

import msgspec
from aiohttp import web

from stream.sources.intake import Intake
from stream.view import View
from stream.worker import Worker


class Context(NamedTuple):
    worker: Worker
    view: View
    intake: Intake
    rejects_topic: str | None  # None where rejects are kept in the store


CONTEXT = web.AppKey("context", Context)


class RefusedError(Exception):
    """Becomes `{"error": reason}` with this status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json"
    )

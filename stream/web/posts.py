"""The route that takes events."""

import asyncio
import codecs
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

import msgspec
from aiohttp import web

from defectwatch.limits import MAX_REQUEST_BYTES, MAX_REQUEST_EVENTS
from stream.sources.receipt import Receipt
from stream.web.context import CONTEXT, RefusedError, json_response
from stream.web.routing import Routes
from stream.web.schemas import EVENTS

routes = Routes()

_JSON_LINES = {"application/x-ndjson", "application/jsonl", "application/x-jsonlines"}
_UPLOAD_S = 60
# Each holds a body and its events in memory, so further large requests wait their turn.
_LARGE_REQUESTS = web.AppKey("large_requests", asyncio.Semaphore)
_SMALL_BYTES = 2**16
_HELD_BYTES = 2**20  # of a body that is arriving or waits; a longer one is in a file

_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class EventsQuery(msgspec.Struct):
    topic: Annotated[str | None, msgspec.Meta(description="Read them as from this topic")] = None


def add_to(app: web.Application) -> None:
    app[_LARGE_REQUESTS] = asyncio.Semaphore(4)
    routes.add_to(app)


@routes.post("/api/events", {200: Receipt, 422: Receipt}, reads=EVENTS)
async def post_events(request: web.Request, query: EventsQuery) -> web.Response:
    """Count one event, an array of them, or JSON Lines. Answers once they are durable."""
    with SpooledTemporaryFile(_HELD_BYTES) as body:
        # A request takes its turn only once it has arrived, so a stalled one holds up no other.
        if await _receive(request, body) <= _SMALL_BYTES:
            return await _take_events(request, body.read(), query.topic)
        async with request.app[_LARGE_REQUESTS]:
            return await _take_events(request, body.read(), query.topic)


async def _receive(request: web.Request, body: IO[bytes]) -> int:
    """Returns the body's size."""
    size = 0
    try:
        async with asyncio.timeout(_UPLOAD_S):
            async for part in request.content.iter_any():
                if (size := size + len(part)) > MAX_REQUEST_BYTES:
                    raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, size)
                body.write(part)
        body.seek(0)
    except TimeoutError:
        raise RefusedError(408, f"the body did not arrive within {_UPLOAD_S} s") from None
    except OSError as error:
        raise RefusedError(503, f"the body could not be taken in: {error}") from error
    return size


async def _take_events(request: web.Request, body: bytes, topic: str | None) -> web.Response:
    values = _messages(body.removeprefix(codecs.BOM_UTF8), request.content_type)
    receipt = await request.app[CONTEXT].intake.submit_events(values, topic)
    nothing_counted = receipt.rejected and not receipt.accepted and not receipt.repeats
    return json_response(receipt, 422 if nothing_counted else 200)


def _messages(body: bytes, content_type: str) -> list[bytes | None]:
    """Any other body than an array or JSON Lines is one message, kept whole if it is broken."""
    if not body.strip():
        raise RefusedError(400, "the body is empty: send an event, or an array of them, as JSON")
    if content_type in _JSON_LINES or _begins_with_an_event_on_one_line(body):
        _refuse_past_limit(body.count(b"\n", 0, -1) + 1)
        return [line if line.strip() else None for line in body.rstrip(b"\n").split(b"\n")]
    # A rough count first, as splitting millions of bare values would take a gigabyte.
    _refuse_past_limit(body.count(b",") - body.count(b":"))
    try:
        parts = _split_array(body)
    except (ValueError, RecursionError):
        return [body]
    _refuse_past_limit(len(parts))
    return list(map(bytes, parts))


def _begins_with_an_event_on_one_line(body: bytes) -> bool:
    first = body.partition(b"\n")[0].strip()
    return (
        first.startswith(b"{") and first.endswith(b"}") and first.count(b"{") == first.count(b"}")
    )


def _refuse_past_limit(events: int) -> None:
    if events > MAX_REQUEST_EVENTS:
        raise RefusedError(
            413, f"a request may hold {MAX_REQUEST_EVENTS:,} events: send it in parts"
        )

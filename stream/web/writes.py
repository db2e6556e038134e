"""The routes that change something."""

import asyncio
import codecs
import time
import uuid
from typing import Annotated

import msgspec
from aiohttp import web

from defectwatch.events import Ack, Name, Reason, Reset
from defectwatch.limits import MAX_NAME_CHARS, MAX_REQUEST_EVENTS
from defectwatch.records import Action
from state import keys
from stream.sources.receipt import Receipt
from stream.web.context import CONTEXT, Context, RefusedError, json_response
from stream.web.reads import find_line, lines_asked_for
from stream.web.routing import Routes
from stream.web.schemas import EVENTS

routes = Routes()

_JSON_LINES = {"application/x-ndjson", "application/jsonl", "application/x-jsonlines"}
_CONFIRM_S = 5
_UPLOAD_S = 60
# Each holds a body and its events in memory, so further large requests wait their turn.
_LARGE_REQUESTS = web.AppKey("large_requests", asyncio.Semaphore)
_SMALL_BYTES = 2**16

_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class ResetRequest(msgspec.Struct, forbid_unknown_fields=True):
    by: Name = ""
    why: Reason = ""


class AckRequest(msgspec.Struct, forbid_unknown_fields=True):
    by: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_CHARS)]
    why: Reason = ""


class AckQuery(msgspec.Struct):
    line: Annotated[str | None, msgspec.Meta(description="Its line, which saves a search")] = None


class EventsQuery(msgspec.Struct):
    topic: Annotated[str | None, msgspec.Meta(description="Read them as from this topic")] = None


class Waiting(msgspec.Struct):
    id: str
    message: str


def add_to(app: web.Application) -> None:
    app[_LARGE_REQUESTS] = asyncio.Semaphore(4)
    routes.add_to(app)


@routes.post("/api/events", {200: Receipt, 422: Receipt}, reads=EVENTS)
async def post_events(request: web.Request, query: EventsQuery) -> web.Response:
    """Count one event, an array of them, or JSON Lines. Answers once they are durable."""
    if request.content_length is not None and request.content_length <= _SMALL_BYTES:
        return await _take_events(request, query.topic)
    async with request.app[_LARGE_REQUESTS]:
        return await _take_events(request, query.topic)


async def _take_events(request: web.Request, topic: str | None) -> web.Response:
    try:
        body = await asyncio.wait_for(request.read(), _UPLOAD_S)
    except TimeoutError:
        raise RefusedError(408, f"the body did not arrive within {_UPLOAD_S} s") from None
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


@routes.post(r"/api/lines/{line:[\s\S]+}/reset", {200: Action, 202: Waiting})
async def reset_line(request: web.Request, body: ResetRequest) -> web.Response:
    """Start a line from its prior again, and resolve its alerts."""
    view = await find_line(request)
    line, now_s = view.estimate.line, time.time()
    reset = Reset(id=_new_id(), line=line, time_s=now_s, by=body.by, why=body.why)
    return await _submit(request.app[CONTEXT], reset, view.home)


@routes.post("/api/alerts/{alert}/ack", {200: Action, 202: Waiting})
async def acknowledge_alert(
    request: web.Request, query: AckQuery, body: AckRequest
) -> web.Response:
    """Acknowledge an open alert, by its id. Naming its `line` saves looking through all."""
    context, episode = request.app[CONTEXT], request.match_info["alert"]
    for view in await lines_asked_for(request, query.line):
        if any(alert.episode == episode for alert in view.open_alerts):
            line, now_s = view.estimate.line, time.time()
            ack = Ack(
                id=_new_id(), line=line, episode=episode, time_s=now_s, by=body.by, why=body.why
            )
            return await _submit(context, ack, view.home)
    raise RefusedError(
        404, f"no open alert has the id {episode!r}; `defectwatch status` lists them"
    )


def _new_id() -> str:
    return uuid.uuid4().hex[:20]


async def _submit(context: Context, control: Reset | Ack, home: str) -> web.Response:
    """200 with the action's record once it has been applied; 202 if it waits behind a backlog."""
    await context.intake.submit_control(control, home)
    deadline_s = time.monotonic() + _CONFIRM_S
    while time.monotonic() < deadline_s:
        (log,) = await asyncio.to_thread(
            context.worker.store.read_logs, [keys.alerts_log(control.line)]
        )
        for record in log:
            if control.id.encode() in record:
                return json_response(msgspec.Raw(record))
        await asyncio.sleep(0.03)
    waiting = f"{control.line}: stored, and will be applied after the events that came before it"
    return json_response(Waiting(control.id, waiting), 202)

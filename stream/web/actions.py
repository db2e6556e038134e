"""The routes by which people act on a line."""

import asyncio
import time
import uuid
from typing import Annotated

import msgspec
from aiohttp import web

from defectwatch.controls import Ack, Name, Reason, Reset
from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.records import Action
from state import keys
from stream.web.context import CONTEXT, Context, RefusedError, json_response
from stream.web.reads import find_line, lines_asked_for
from stream.web.routing import Routes

routes = Routes()

_CONFIRM_S = 5


class ResetRequest(msgspec.Struct, forbid_unknown_fields=True):
    by: Name = ""
    why: Reason = ""


class AckRequest(msgspec.Struct, forbid_unknown_fields=True):
    by: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_CHARS)]
    why: Reason = ""


class AckQuery(msgspec.Struct):
    line: Annotated[str | None, msgspec.Meta(description="Its line, which saves a search")] = None


class Waiting(msgspec.Struct):
    id: str
    message: str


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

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
from defectwatch.rules import Rule
from state import keys
from stream.web.alert_history import find_alert
from stream.web.context import CONTEXT, Context, RefusedError, json_response
from stream.web.reads import find_line, lines_asked_for
from stream.web.routing import Routes

routes = Routes()

_CONFIRM_S = 5
_ACTIONS_WATCHED = 100


class ResetRequest(msgspec.Struct, forbid_unknown_fields=True):
    by: Name = ""
    why: Reason = ""

    def __post_init__(self) -> None:
        _refuse_blank(self.by)


class AckRequest(msgspec.Struct, forbid_unknown_fields=True):
    by: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_CHARS)]
    why: Reason = ""

    def __post_init__(self) -> None:
        _refuse_blank(self.by)


def _refuse_blank(name: str) -> None:
    if name.isspace():
        raise ValueError("`by` must be a name, not only spaces")


class AckQuery(msgspec.Struct):
    line: Annotated[str | None, msgspec.Meta(description="Its line, which saves a search")] = None
    cause: Annotated[
        Name | None, msgspec.Meta(description="With `line`, for an alert that has left the history")
    ] = None
    saw: Annotated[
        Rule | None, msgspec.Meta(description="Leave alerts that are graver than this rule new")
    ] = None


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
    """Acknowledge an alert, open or not, and with it its cause. Again, to add a note."""
    context, episode = request.app[CONTEXT], request.match_info["alert"]
    views = {view.estimate.line: view for view in await lines_asked_for(request, query.line)}
    line, cause = query.line, query.cause
    if not (line and cause):
        open_alerts = [alert for view in views.values() for alert in view.open_alerts]
        store = context.worker.store
        if alert := await asyncio.to_thread(find_alert, store, open_alerts, line, episode):
            line, cause, episode = alert.line, alert.cause, alert.episode
    if not (line in views and cause and len(episode) <= MAX_NAME_CHARS):
        raise RefusedError(
            404, f"no alert has the id {episode!r}; `defectwatch status` lists the open ones"
        )
    ack = Ack(
        id=_new_id(),
        line=line,
        episode=episode,
        cause=cause,
        saw=query.saw,
        time_s=time.time(),
        by=body.by,
        why=body.why,
    )
    return await _submit(context, ack, views[line].home)


def _new_id() -> str:
    return uuid.uuid4().hex[:20]


async def _submit(context: Context, control: Reset | Ack, home: str) -> web.Response:
    """200 with the action's record once it has been applied; 202 if it waits behind a backlog."""
    await context.intake.submit_control(control, home)
    deadline_s = time.monotonic() + _CONFIRM_S
    while time.monotonic() < deadline_s:
        (log,) = await asyncio.to_thread(
            context.worker.store.read_logs, [keys.actions_log(control.line)], _ACTIONS_WATCHED
        )
        for record in log:
            if control.id.encode() in record:
                return json_response(msgspec.Raw(record))
        await asyncio.sleep(0.03)
    waiting = f"{control.line}: stored, and will be applied after the events that came before it"
    return json_response(Waiting(control.id, waiting), 202)

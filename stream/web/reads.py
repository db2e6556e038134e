"""The routes that only look. Each shows the whole deployment, whichever worker answers."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from defectwatch.records import Action, Alert, Estimate, Reject
from state import keys
from state.store import StoreUnavailableError
from stream.view import LineView
from stream.web.alert_history import alert_history
from stream.web.context import CONTEXT, Context, RefusedError, json_response
from stream.web.line_series import line_series, most_important
from stream.web.routing import Routes

routes = Routes()


class LogQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=10**9, description="The newest so many")] = 10_000


class AlertsQuery(Struct):
    limit: Annotated[int, Meta(ge=1, le=10**9, description="The newest so many")] | None = None
    line: Annotated[str | None, Meta(description="Only this line's")] = None
    open: bool = False


class Liveness(Struct):
    events: int


class Readiness(Struct):
    ready: bool
    troubles: list[str]
    lag: int


@routes.get("/api/lines")
async def list_lines(request: web.Request) -> list[Estimate]:
    """Every line's latest estimate, by name."""
    return [view.estimate for view in await lines_asked_for(request, None)]


@routes.get(r"/api/lines/{line:[\s\S]+}")
async def get_line(request: web.Request) -> Estimate:
    """One line's latest estimate."""
    return (await find_line(request)).estimate


async def find_line(request: web.Request) -> LineView:
    line = request.match_info["line"]
    views = await asyncio.to_thread(request.app[CONTEXT].view.read, [line])
    if line not in views:
        raise RefusedError(404, f"there is no line {line!r}")
    return views[line]


@routes.get("/api/alerts", {200: list[Alert | Action]})
async def list_alerts(request: web.Request, query: AlertsQuery) -> web.Response:
    """The latest alerts and actions, oldest first; or with `open=true`, the alerts open now."""
    if not query.open:
        context = request.app[CONTEXT]
        asked = (context.worker.store, context.view, query.line, query.limit)
        return json_response(await asyncio.to_thread(alert_history, *asked))
    views = await lines_asked_for(request, query.line)
    return json_response([alert for view in views for alert in view.open_alerts])


async def lines_asked_for(request: web.Request, line: str | None) -> list[LineView]:
    """That one, or else all."""
    view = request.app[CONTEXT].view
    if line is None:
        return await asyncio.to_thread(view.all)
    return list((await asyncio.to_thread(view.read, [line])).values())


@routes.get("/api/rejects", {200: list[Reject]})
async def list_rejects(request: web.Request, query: LogQuery) -> web.Response:
    """The latest rejects of the embedded service, oldest first."""
    if topic := request.app[CONTEXT].rejects_topic:
        raise RefusedError(
            404, f"rejects are on the topic {topic}: use `rejects --kafka HOST:PORT`"
        )
    return await _log(request, keys.REJECTS, query.limit)


async def _log(request: web.Request, log: str, newest: int) -> web.Response:
    pages = request.app[CONTEXT].worker.store.read_pages(log, newest)
    first = await asyncio.to_thread(next, pages, None)  # a store that is down still gets its 503
    return web.Response(body=_as_array(first, pages), content_type="application/json")


async def _as_array(page: list[bytes] | None, rest: Iterator[list[bytes]]) -> AsyncIterator[bytes]:
    """One record on each line, so that a client need not hold all of them either."""
    yield b"["
    while page:
        yield b",\n".join(page)
        if page := await asyncio.to_thread(next, rest, None):
            yield b",\n"
    yield b"]"


@routes.get("/metrics", {200: "text/plain"})
async def get_metrics(request: web.Request) -> web.Response:
    """Prometheus metrics."""
    body = await asyncio.to_thread(_metrics_text, request.app[CONTEXT])
    return web.Response(
        body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    )


def _metrics_text(context: Context) -> bytes:
    """While the store is down there are no line series, rather than stale ones."""
    worker = context.worker
    metrics, settings = worker.metrics, worker.settings
    lines = ""
    try:
        views = context.view.all()
        metrics.outbox.set(worker.store.queue_length(keys.OUTBOX))
    except StoreUnavailableError:
        metrics.store_up.set(0)
    else:
        shown = most_important(views, settings.service.max_metric_lines, settings.lines)
        lines = "".join(line_series(shown))
        metrics.store_up.set(1)
        metrics.lines.set(len(views))
        metrics.lines_left_out.set(len(views) - len(shown))
    metrics.ready.set(not worker.health.why_not_ready())
    return metrics.text(worker.backlog.events) + lines.encode()


@routes.get("/healthz")
async def get_health(request: web.Request) -> Liveness:
    """The number of events that this worker has committed since it started."""
    return Liveness(request.app[CONTEXT].worker.metrics.event_count)


@routes.get("/readyz", {200: Readiness, 503: Readiness})
async def get_readiness(request: web.Request) -> web.Response:
    """200 if this worker can count and publish, or else 503 with what is wrong."""
    worker = request.app[CONTEXT].worker
    troubles = worker.health.why_not_ready()
    answer = Readiness(not troubles, troubles, worker.backlog.total)
    return json_response(answer, 503 if troubles else 200)

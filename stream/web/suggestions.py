"""`GET /api/suggest`: settings that suit the archive's counts."""

import asyncio
import time
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct, field

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.suggest import suggest
from defectwatch.analysis.suggesting.history import history_of
from defectwatch.errors import ReportError
from stream.web.context import CONTEXT, RefusedError
from stream.web.routing import Routes
from stream.worker import Worker

routes = Routes()


class SuggestQuery(Struct, kw_only=True):
    false_alerts: Annotated[float, Meta(ge=0.001, le=1e6, description="A week, plant-wide")] = 1
    from_: str | None = field(default=None, name="from")
    to: str | None = None


@routes.get("/api/suggest", {200: "text/plain"})
async def get_suggestion(request: web.Request, query: SuggestQuery) -> web.Response:
    """Limits, priors and the sensitivity, as TOML. `from` and `to` are as in a report."""
    try:
        text = await asyncio.to_thread(_suggestion, request.app[CONTEXT].worker, query)
    except ReportError as error:
        raise RefusedError(400, str(error)) from error
    return web.Response(text=text, headers={"X-Content-Type-Options": "nosniff"})


def _suggestion(worker: Worker, query: SuggestQuery) -> str:
    calendar = Calendar(worker.settings.plant)
    period = calendar.period(from_=query.from_, to=query.to, now_s=time.time())
    with worker.archive.reading() as snapshot:
        history = history_of(snapshot, period)
    return suggest(history, worker.settings_in_force(), query.false_alerts)

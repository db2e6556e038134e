"""The routes that answer for a period, from the archive: summaries, funnels and control charts."""

import asyncio
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import Meta, Struct, structs

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.funnel import Funnel, funnel_of
from defectwatch.analysis.laney import LaneyChart, laney_chart
from defectwatch.analysis.report import Question, Report, Row, make_report
from defectwatch.analysis.reporting.document import field_of
from defectwatch.analysis.summary import Summary, shift_named
from defectwatch.errors import ReportError
from defectwatch.events import MODEL_NAMES
from defectwatch.labels import KEYS
from defectwatch.settings.load import Settings
from defectwatch.settings.lookup import LineSettingsLookup
from defectwatch.units import Model
from defectwatch.values import shown
from stream.shift_summary import read_summary
from stream.web.context import CONTEXT
from stream.web.routing import Routes
from stream.worker import Worker

MAX_SUBGROUPS = 2000

routes = Routes()


class SummaryQuery(Struct):
    day: Annotated[str | None, Meta(description="On which the shift began: 2027-03-31")] = None
    shift: Annotated[str | None, Meta(description="A shift's name, last or current")] = None
    area: str | None = None


class FunnelQuery(Question, kw_only=True):
    by: Literal["line"] = "line"


class ControlQuery(Question, kw_only=True):
    by: Literal["shift", "day", "week", "month"] = "day"


class OfPeriod(Struct):
    period: str
    start: str | None
    end: str | None
    timezone: str
    complete_from: str | None  # set if the archive may lack some of the period


class Funnels(OfPeriod):
    """One for the lines that count items, and one for those that count defects per exposure."""

    funnels: list[Funnel]


class ControlCharts(OfPeriod):
    """Of the chosen lines together: one for items, and one for exposure."""

    by: str
    charts: list[LaneyChart]


class Choices(Struct):
    """What the board's forms offer. Each of `keys` comes with its field in a report's rows."""

    timezone: str
    shifts: list[str]
    areas: list[str]
    keys: list[tuple[str, str]]


@routes.get("/api/summary")
async def get_summary(request: web.Request, query: SummaryQuery) -> Summary:
    """A shift's totals, its worst lines, what fired and who reacted. By default, the last shift."""
    worker = request.app[CONTEXT].worker
    settings = await asyncio.to_thread(worker.settings_in_force)
    shift = shift_named(Calendar(settings.plant), query.day, query.shift, time.time())
    if query.area and query.area not in (areas := _areas(settings)):
        known = ", ".join(map(shown, areas)) or "none"
        raise ReportError(f"there is no area {shown(query.area)}; there are {known}")
    settings_of = LineSettingsLookup(settings)
    wants = (lambda line: settings_of(line).area == query.area) if query.area else None
    return await asyncio.to_thread(read_summary, worker, shift, wants)


@routes.get("/api/funnel")
async def get_funnels(request: web.Request, query: FunnelQuery) -> Funnels:
    """Each line's rate in a period, within limits that allow for how lines ordinarily differ."""

    def work() -> Funnels:
        report = _report(request.app[CONTEXT].worker, query)
        names = [row["line"] for row in report.rows]
        return Funnels(
            *_period(report), [funnel_of(*each) for each in _by_model(names, report.rows)]
        )

    return await asyncio.to_thread(work)


@routes.get("/api/control-chart")
async def get_control_charts(request: web.Request, query: ControlQuery) -> ControlCharts:
    """The Laney p' or u' chart of a `line`, with a subgroup for each shift, day, week or month."""
    by = "day,shift" if query.by == "shift" else query.by
    question = Question(**structs.asdict(query) | {"by": by})
    report = await asyncio.to_thread(_report, request.app[CONTEXT].worker, question)
    if len(report.rows) > MAX_SUBGROUPS:
        raise ReportError(
            f"a control chart has {MAX_SUBGROUPS:,} subgroups at most: "
            "ask for longer ones, or for a shorter period"
        )
    names = [" ".join(row[key] or "no shift" for key in report.by) for row in report.rows]
    charts = [laney_chart(*each) for each in _by_model(names, report.rows)]
    return ControlCharts(*_period(report), query.by, charts)


@routes.get("/api/board/plant")
async def get_choices(request: web.Request) -> Choices:
    """The plant's zone, shifts, areas and keys. Its form may change with the board."""
    settings = await asyncio.to_thread(request.app[CONTEXT].worker.settings_in_force)
    calendar = Calendar(settings.plant)
    mappings = [settings.input, *map(settings.input.for_topic, settings.input.topics)]
    tags = sorted({tag for mapping in mappings for tag in mapping.tags or ()})
    keys = [(key, field_of(key)) for key in (*KEYS, *tags)]
    return Choices(calendar.zone.key, calendar.shift_names, _areas(settings), keys)


def _areas(settings: Settings) -> list[str]:
    tables = [settings.defaults, *settings.lines.values()]
    return sorted({table["area"] for table in tables if table.get("area")})


def _report(worker: Worker, question: Question) -> Report:
    settings = worker.settings_in_force()
    with worker.archive.reading() as snapshot:
        return make_report(
            snapshot,
            settings,
            question,
            time.time(),
            complete_from_s=snapshot.complete_from_s,
            with_summary=False,
        )


def _period(report: Report) -> tuple[str, str | None, str | None, str, str | None]:
    return report.period, report.start, report.end, report.timezone, report.complete_from


def _by_model(names: list[str], rows: list[Row]) -> Iterator[tuple[Any, Any, Any, Model]]:
    """The names, counts and sizes of the rows that have a rate."""
    for model in MODEL_NAMES.values():
        its = [
            (name, row["count"], row["size"])
            for name, row in zip(names, rows, strict=True)
            if row["model"] == model and row["size"]
        ]
        if its:
            its_names, counts, sizes = zip(*its, strict=True)
            yield its_names, counts, sizes, model

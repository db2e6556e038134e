"""What the overview and a line's page are sent, and which lines come first."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from defectwatch.engine.estimates import estimates_of
from defectwatch.engine.lines import Lines
from defectwatch.records import Action, Alert, Estimate, Status
from defectwatch.rules import Rule
from defectwatch.units import Model
from stream.notify.troubles import Trouble
from stream.web.board.counts import Observed
from stream.web.board.series import (
    LONGEST_STEP_S,
    Curve,
    Points,
    Window,
    curve_of,
    judged,
    seconds,
    thin,
)
from stream.web.board.shape import Shape, shape_of
from stream.web.board.windows import Range

TILES_PER_PAGE = 48
_TREND_POINTS = 40
_NEEDS_ATTENTION: tuple[Status, ...] = ("alert", "warn", "silent")

ShownStatus = Literal[Status, "no_limit"]
Rank = tuple[int, bool, float, str]


class Tile(Struct, kw_only=True):
    """A line in brief. `rate` is its mean and interval; `waiting` are alerts not acknowledged."""

    line: str
    area: str | None = None
    model: Model
    status: ShownStatus
    rate: tuple[float, float, float] | None
    is_true_rate: bool
    has_defects: bool
    limit: float | None
    firing: list[Rule]
    waiting: list[Rule]
    acknowledged_by: str | None
    last_s: float | None
    clock_off_s: float | None
    quiet_s: float | None = None  # since its last event came, if the next is overdue
    trend: Curve | None = None


class Freshness(Struct, kw_only=True):
    """Why the figures may be out of date, at `now_s` on the service's clock."""

    now_s: float
    troubles: list[str]
    behind: int  # events waiting to be counted, if they are many
    quiet_s: float | None  # set when even the line heard from last is overdue
    undelivered: list[Trouble]


class Area(Struct):
    """`status` is the gravest among its lines that needs attention."""

    name: str
    lines: int
    status: ShownStatus | None


class Overview(Struct, kw_only=True):
    """One page of the lines that match a search, worst first. `statuses` counts all lines
    of the chosen area."""

    statuses: dict[ShownStatus, int]
    areas: list[Area]
    matches: int
    page: int
    pages: int
    tiles: list[Tile]
    timezone: str | None = None
    freshness: Freshness | None = None


class LinePage(Struct, kw_only=True):
    """Everything about one line. `records` are its latest alerts and actions, oldest first."""

    tile: Tile
    estimate: Estimate
    open_alerts: Sequence[Alert]
    records: Sequence[Alert | Action]
    curve: Curve
    observed: Observed
    shape: Shape | None
    range: Range | None = "all"  # null between two given times
    timezone: str | None = None
    freshness: Freshness | None = None


def shown_status(estimate: Estimate) -> ShownStatus:
    """A line with no limit has nothing to be within, so the board does not call it OK."""
    return "no_limit" if estimate.status == "ok" and estimate.limit is None else estimate.status


def tile_of(estimate: Estimate, open_alerts: Sequence[Alert]) -> Tile:
    return Tile(
        line=estimate.line,
        model=estimate.model,
        status=shown_status(estimate),
        rate=judged(estimate) if estimate.total.size else None,
        is_true_rate=estimate.true_rate is not None,
        has_defects=estimate.total.count > 0,
        limit=estimate.limit,
        firing=estimate.firing,
        waiting=list(dict.fromkeys(alert.rule for alert in open_alerts if not alert.ack)),
        acknowledged_by=next((alert.ack.by for alert in open_alerts[::-1] if alert.ack), None),
        last_s=seconds(estimate.ts) if estimate.ts else None,
        clock_off_s=estimate.clock_off_s,
    )


def trend_of(points: Points, window: Window) -> Curve:
    first = max(0, int((points[window.axis] < window.start).sum()) - 1)
    step_s = max(LONGEST_STEP_S, 4 * (window.end - window.start) / _TREND_POINTS)
    return curve_of(thin(points[first:], _TREND_POINTS, window.axis), window, (), step_s)


def line_page(
    lines: Lines, slot: int, curve: Curve, observed: Observed, records: Sequence[Alert | Action]
) -> LinePage:
    (estimate,) = estimates_of(lines, [slot])
    open_alerts = lines.notes(slot).open_alerts
    return LinePage(
        tile=tile_of(estimate, open_alerts),
        estimate=estimate,
        open_alerts=open_alerts,
        records=records,
        curve=curve,
        observed=observed,
        shape=shape_of(lines, slot, estimate),
    )


def areas_of(statuses: Mapping[tuple[str | None, ShownStatus], int]) -> list[Area]:
    """From the number of lines of each area and status."""
    lines: Counter[str] = Counter()
    for (area, _), count in statuses.items():
        if area:
            lines[area] += count
    return [
        Area(area, lines[area], next((s for s in _NEEDS_ATTENTION if (area, s) in statuses), None))
        for area in sorted(lines, key=_natural)
    ]


def rank(estimate: Estimate, open_alerts: Sequence[Alert]) -> Rank:
    """Lowest for the worst line. It is coarse, so that tiles do not keep changing places."""
    status, rate = estimate.status, judged(estimate)
    is_waiting = any(not alert.ack for alert in open_alerts)
    if status in _NEEDS_ATTENTION:
        group = _NEEDS_ATTENTION.index(status)
    else:
        group = len(_NEEDS_ATTENTION) + (not is_waiting) * (1 + (status == "ok"))
    doublings = -math.inf
    if status != "ok" and estimate.limit and estimate.total.count and rate and rate[0] > 0:
        doublings = math.floor(math.log2(rate[0] / estimate.limit))
    return group, not is_waiting, -doublings, _natural(estimate.line)


@lru_cache(maxsize=2**17)
def _natural(name: str) -> str:
    """Sorts smt-2 before smt-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())

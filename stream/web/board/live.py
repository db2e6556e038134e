"""Fills the board's pages from the store. Not safe to share between threads."""

import math
import time
from typing import NamedTuple

import msgspec
import numpy as np

from defectwatch.engine.estimates import estimates_of
from defectwatch.engine.history import TIERS
from defectwatch.records import Action, Alert, Estimate, Status
from state import keys
from state.forms.arrays import POINTS
from state.forms.lines import read_lines
from stream.view import LineView
from stream.web.board import pages
from stream.web.board.pages import TILES_PER_PAGE, Freshness, LinePage, Overview, Range, Tile
from stream.web.board.ranking import Ranking
from stream.web.board.series import Curve, Points, Window, longest_usual_pause_s, points_of, seconds
from stream.web.context import Context, RefusedError

_SPANS_S: dict[Range, float] = {"hour": 3600, "shift": 12 * 3600, "week": 7 * 86_400}
_LEAST_OVERDUE_S = 300
_TRENDS_KEPT_S = 10
_TREND_LEAST_POINTS = 12  # a slow line's trend reaches back past the hour for this many

_decode_record = msgspec.json.Decoder(Alert | Action).decode


class _Recent(NamedTuple):
    status: Status
    trend: Curve
    overdue_after_s: float


class LiveBoard:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.worker.store
        self._ranking = Ranking(self._store, context.view)
        self._recent: dict[str, _Recent] = {}
        self._recent_since_s = -math.inf

    def overview(self, search: str, status: Status | None, page: int) -> Overview:
        ranking = self._ranking
        ranking.refresh()
        names = ranking.matching(search, status)
        last_page = max(1, math.ceil(len(names) / TILES_PER_PAGE))
        page = min(page, last_page)
        shown = ranking.worst(names, page * TILES_PER_PAGE)[(page - 1) * TILES_PER_PAGE :]
        views = self._context.view.read(list({*shown, ranking.newest_line()}))
        ranking.update(views.values())
        tiles = {name: self._tile(view) for name, view in views.items()}
        return Overview(
            statuses=ranking.statuses(),
            matches=len(names),
            page=page,
            pages=last_page,
            tiles=[tiles[name] for name in ranking.worst(shown, len(shown)) if name in tiles],
            freshness=self._freshness(tiles.get(ranking.newest_line())),
        )

    def line(self, name: str, span: Range | None) -> LinePage:
        """Without a range, the shortest that shows something."""
        (stored,) = read_lines(self._store, [name])
        if not stored:
            raise RefusedError(404, f"there is no line {name!r}")
        (log,) = self._store.read_logs([keys.alerts_log(name)])
        records = list(map(_decode_record, log))
        with self._context.view.holding(stored) as lines:
            points = self._points(estimates_of(lines, [0])[0])
            span = span or _fitting_range(points)
            page = pages.line_page(lines, 0, points, _window(points, span), records)
        page.range = span
        page.tile.overdue = _is_overdue(page.estimate, longest_usual_pause_s(points))
        page.freshness = self._freshness(page.tile)
        return page

    def _points(self, estimate: Estimate, newest: int | None = None) -> Points:
        logs = [keys.history_log(tier, estimate.line) for tier in range(len(TIERS))]
        tiers = self._store.read_logs(logs, newest)
        return points_of(POINTS.decode(point for tier in tiers for point in tier), estimate)

    def _tile(self, view: LineView) -> Tile:
        if time.monotonic() > self._recent_since_s + _TRENDS_KEPT_S:
            self._recent, self._recent_since_s = {}, time.monotonic()
        estimate = view.estimate
        recent = self._recent.get(estimate.line)
        if recent is None or recent.status != estimate.status:
            points = self._points(estimate, TIERS[0].points)
            hour = _window(points, "hour")
            start_s = np.fmin.reduce(points["time_s"][-_TREND_LEAST_POINTS:], initial=hour.start)
            trend = pages.trend_of(points, hour._replace(start=float(start_s)))
            recent = _Recent(estimate.status, trend, longest_usual_pause_s(points))
            self._recent[estimate.line] = recent
        tile = pages.tile_of(estimate, view.open_alerts)
        tile.trend, tile.overdue = recent.trend, _is_overdue(estimate, recent.overdue_after_s)
        return tile

    def _freshness(self, newest: Tile | None) -> Freshness:
        worker = self._context.worker
        return Freshness(
            now_s=time.time(),
            troubles=worker.health.why_not_ready(),
            behind=worker.backlog.total if worker.backlog.is_long else 0,
            quiet_since_s=newest.last_s if newest and newest.overdue else None,
        )


def _is_overdue(estimate: Estimate, after_s: float) -> bool:
    return time.time() - seconds(estimate.ts) > max(after_s, _LEAST_OVERDUE_S)


def _window(points: Points, span: Range) -> Window:
    # A plant's clock may be ahead of ours.
    end_s = float(np.fmax.reduce(points["time_s"][-1:], initial=time.time()))
    if span != "all":
        return Window("time_s", end_s - _SPANS_S[span], end_s)
    times_s = points["time_s"][np.isfinite(points["time_s"])]
    if not len(times_s):
        return Window("time_s", end_s - _SPANS_S["hour"], end_s)
    last_s = float(times_s[-1])
    return Window("time_s", min(float(times_s.min()), last_s - 60), last_s)


def _fitting_range(points: Points) -> Range:
    wanted = min(len(points), _TREND_LEAST_POINTS)
    for span in _SPANS_S:
        if (points["time_s"] >= _window(points, span).start).sum() >= wanted:
            return span
    return "all"

"""Fills the board's pages from the store. Not safe to share between threads."""

import math
import time
from typing import NamedTuple
from zoneinfo import ZoneInfo

from defectwatch.engine.estimates import estimates_of
from defectwatch.engine.history import TIERS
from defectwatch.records import Estimate, Status
from defectwatch.settings.lookup import LineSettingsLookup
from state import keys
from state.forms.arrays import POINTS
from state.forms.lines import read_lines
from state.forms.settings import decode_settings
from stream.notify.routes import addresses
from stream.notify.troubles import trouble_of
from stream.view import LineView
from stream.web.alert_history import folded_history
from stream.web.board import pages
from stream.web.board.archived import Archived
from stream.web.board.counts import Counts, observed_of
from stream.web.board.gaps import gaps_of
from stream.web.board.pages import (
    TILES_PER_PAGE,
    Freshness,
    LinePage,
    Overview,
    ShownStatus,
    Tile,
)
from stream.web.board.ranking import Ranking
from stream.web.board.series import (
    Curve,
    Window,
    curve_of,
    longest_usual_pause_s,
    points_of,
    shortest_gap_s,
)
from stream.web.board.windows import Range, Timeline, timeline
from stream.web.context import Context, RefusedError

_LEAST_OVERDUE_S = 300
_TRENDS_KEPT_S = 10
_ACTIONS_SHOWN = 500


class _Recent(NamedTuple):
    status: Status
    trend: Curve
    overdue_after_s: float


class LiveBoard:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.worker.store
        self._addresses = addresses(context.worker.settings.notify)
        self._timezone = context.worker.settings.plant.timezone
        self._settings_of = LineSettingsLookup(context.worker.settings)
        self._generation = b""
        self._ranking = Ranking(self._store, context.view, self._area_of)
        self._recent: dict[str, _Recent] = {}
        self._recent_since_s = -math.inf

    def overview(
        self, search: str, status: ShownStatus | None, area: str | None, page: int
    ) -> Overview:
        self._follow_settings()
        ranking = self._ranking
        ranking.refresh()
        names = ranking.matching(search, status, area)
        last_page = max(1, math.ceil(len(names) / TILES_PER_PAGE))
        page = min(page, last_page)
        shown = ranking.worst(names, page * TILES_PER_PAGE)[(page - 1) * TILES_PER_PAGE :]
        views = self._context.view.read(list({*shown, ranking.newest_line()}))
        ranking.update(views.values())
        tiles = {name: self._tile(view) for name, view in views.items()}
        return Overview(
            statuses=ranking.statuses(area),
            areas=ranking.areas(),
            matches=len(names),
            page=page,
            pages=last_page,
            tiles=[tiles[name] for name in ranking.worst(shown, len(shown)) if name in tiles],
            timezone=self._timezone,
            freshness=self._freshness(tiles.get(ranking.newest_line())),
        )

    def line(self, name: str, span: Range | Window | None, archived: Archived) -> LinePage:
        """Without a range, the shortest that shows something."""
        (stored,) = read_lines(self._store, [name])
        if not stored:
            raise RefusedError(404, f"there is no line {name!r}")
        self._follow_settings()
        state = stored[name].state
        notes = state.notes
        records = folded_history(
            self._store, name, notes.open_alerts, notes.repeats, _ACTIONS_SHOWN
        )
        with self._context.view.holding(stored) as lines:
            (estimate,) = estimates_of(lines, [0])
            counts = archived.counts.get(estimate.model, Counts())
            past = self._timeline(estimate, counts)
            span = span or past.fitting_range()
            window = span if isinstance(span, Window) else past.window(span)
            curve = curve_of(past.points, window, records)
            zone = ZoneInfo(self._timezone or "UTC")
            observed = observed_of(counts if span == window else past.counts, window, zone)
            page = pages.line_page(lines, 0, curve, observed, records)
        least_s, complete_s = shortest_gap_s(past.points, window), archived.complete_from_s
        curve.gaps = gaps_of(curve.gaps, past.counts, window, least_s, complete_s)
        observed.trouble = archived.trouble
        observed.strays = past.strays if span == "all" else []
        if complete_s is not None and (span == "all" or complete_s > window.start):
            observed.complete_from_s = complete_s
        page.range = None if isinstance(span, Window) else span
        page.timezone = self._timezone
        page.tile.area = self._area_of(name)
        page.tile.quiet_s = _overdue_s(state.heard_s, longest_usual_pause_s(past.points))
        page.freshness = self._freshness(page.tile)
        return page

    def _follow_settings(self) -> None:
        """Areas are those in the store, whichever worker put them there."""
        stored = self._store.settings()
        if stored and stored.version != self._generation:
            self._settings_of = LineSettingsLookup(decode_settings(stored))
            self._generation = stored.version

    def _area_of(self, line: str) -> str | None:
        return self._settings_of(line).area

    def _timeline(self, estimate: Estimate, counts: Counts, newest: int | None = None) -> Timeline:
        logs = [keys.history_log(tier, estimate.line) for tier in range(len(TIERS))]
        tiers = self._store.read_logs(logs, newest)
        points = points_of(POINTS.decode(point for tier in tiers for point in tier), estimate)
        return timeline(points, counts, time.time(), estimate.clock_off_s)

    def _tile(self, view: LineView) -> Tile:
        if time.monotonic() > self._recent_since_s + _TRENDS_KEPT_S:
            self._recent, self._recent_since_s = {}, time.monotonic()
        estimate = view.estimate
        recent = self._recent.get(estimate.line)
        if recent is None or recent.status != estimate.status:
            past = self._timeline(estimate, Counts(), TIERS[0].points)
            trend = pages.trend_of(past.points, past.trend_window())
            recent = _Recent(estimate.status, trend, longest_usual_pause_s(past.points))
            self._recent[estimate.line] = recent
        tile = pages.tile_of(estimate, view.open_alerts)
        tile.area = self._area_of(estimate.line)
        tile.trend, tile.quiet_s = recent.trend, _overdue_s(view.heard_s, recent.overdue_after_s)
        return tile

    def _freshness(self, newest: Tile | None) -> Freshness:
        worker = self._context.worker
        failing = (trouble_of(self._store, address) for address in self._addresses)
        return Freshness(
            now_s=time.time(),
            troubles=worker.health.why_not_ready(),
            behind=worker.backlog.total if worker.backlog.is_long else 0,
            quiet_s=newest.quiet_s if newest else None,
            undelivered=[trouble for trouble in failing if trouble],
        )


def _overdue_s(heard_s: float, after_s: float) -> float | None:
    """By the service's clock alone, as a line's may be wrong."""
    quiet_s = time.time() - heard_s
    return round(quiet_s) if quiet_s > max(after_s, _LEAST_OVERDUE_S) else None

"""The board as one HTML file, filled from a replayed file instead of the store."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec import structs

from defectwatch.engine.causes import folded
from defectwatch.engine.plant import Outcome, Plant
from defectwatch.errors import DefectwatchError
from defectwatch.records import Alert, Estimate
from defectwatch.settings.load import Settings
from defectwatch.settings.lookup import LineSettingsLookup
from defectwatch.tallies.in_memory import TalliesInMemory
from defectwatch.tallies.table import QUARTER_S, UNDATED, Tallies
from stream.web.board.counts import Counts, Observed, id_of, observed_of
from stream.web.board.gaps import gaps_of
from stream.web.board.pages import (
    Area,
    LinePage,
    ShownStatus,
    areas_of,
    line_page,
    rank,
    shown_status,
    trend_of,
)
from stream.web.board.sampling import MAX_LINE_POINTS, WholeSpan, axis_of
from stream.web.board.series import Curve, Window, curve_of, points_of, shortest_gap_s, thin
from stream.web.board.windows import whole_span

MAX_LINES = 200
MAX_ALERTS = 5000  # shared among the lines
_MAX_POINTS = 30_000  # likewise
_MAX_LINE_ALERTS = 1000
_LONGEST_STEPS = 6  # the curve joins points that are up to so many even steps apart
_STATIC = Path(__file__).with_name("static")


class Contents(msgspec.Struct, kw_only=True):
    """`alerts` counts those fired on each line that has a page. `left_out` are the other lines."""

    title: str
    events: int
    rejected: int
    timezone: str
    areas: list[Area]
    alerts: list[int]
    pages: list[LinePage]
    left_out: list[tuple[str, ShownStatus, str | None]]  # each with its status and area


class Report:
    """Give `history` to the Plant, `add` each outcome that it gives, and then `write`."""

    def __init__(self, title: str, settings: Settings) -> None:
        self.history = WholeSpan()
        self._title = title
        # Where the plant has no zone, times show as the file has them.
        self._timezone = settings.plant.timezone or settings.input.timezone or "UTC"
        self._settings_of = LineSettingsLookup(settings)
        self._tallies = TalliesInMemory(max_new_values=0)
        self._fired: Counter[str] = Counter()
        self._alerts: defaultdict[str, dict[str, Alert]] = defaultdict(dict)  # each line's, by id

    def add(self, outcome: Outcome) -> None:
        for counted in outcome.counted:
            self._tallies.add(structs.replace(counted.events, label=None, typed=[]))
        for alert in outcome.records:
            if not isinstance(alert, Alert):
                continue
            self._fired[alert.line] += alert.state == "firing" and not alert.for_information
            kept = self._alerts[alert.line]
            if not alert.repeat_of:
                kept[alert.id] = alert
            elif first := kept.get(alert.repeat_of):
                kept[first.id] = folded(first, alert)
            if len(kept) > _MAX_LINE_ALERTS:
                del kept[next(iter(kept))]

    def write(self, path: Path, plant: Plant, rejected: int = 0) -> None:
        try:
            path.write_text(_html(self.contents(plant, rejected)), "utf-8", newline="\n")
        except OSError as error:
            raise DefectwatchError(f"cannot write the report {path}: {error.strerror}") from error

    def contents(self, plant: Plant, rejected: int = 0) -> Contents:
        estimates = sorted(plant.estimates(), key=self._rank)
        shown = estimates[:MAX_LINES]
        listed = [(e.line, shown_status(e), self._settings_of(e.line).area) for e in estimates]
        alerting = sum(estimate.line in self._alerts for estimate in shown)
        most_points = min(MAX_LINE_POINTS, _MAX_POINTS // max(1, len(shown)))
        most_alerts = MAX_ALERTS // max(1, alerting)
        return Contents(
            title=self._title,
            events=sum(estimate.seq for estimate in estimates),
            rejected=rejected,
            timezone=self._timezone,
            areas=areas_of(Counter((area, status) for _, status, area in listed)),
            alerts=[self._fired[estimate.line] for estimate in shown],
            pages=[
                self._page(plant, estimate, counts, most_points, most_alerts)
                for estimate, counts in zip(shown, self._counts(shown), strict=True)
            ],
            left_out=listed[MAX_LINES:],
        )

    def _rank(self, estimate: Estimate) -> tuple[object, ...]:
        """As on the board, but a fault that was mended before the file ends counts too."""
        group, _, *rest = rank(estimate, ())
        fired = self._fired[estimate.line]
        return group if estimate.firing else np.inf, -fired, group, *rest

    def _chart(
        self, estimate: Estimate, counts: Counts, records: list[Alert], most: int
    ) -> tuple[Curve, Observed, Curve]:
        """The curve, the bars and the tile's trend."""
        points = points_of(self.history.stored(estimate.line), estimate)
        if axis_of(points) == "seq" or UNDATED * QUARTER_S in counts.start_s:
            window, kept = Window("seq", 0, estimate.seq), thin(points, most)
            observed = self.history.by_event(points, most)
            return curve_of(kept, window, records), observed, trend_of(kept, window)
        window, kept = whole_span(points, counts), thin(points, most, "time_s")
        step_s = _LONGEST_STEPS * (window.end - window.start) / self.history.points_a_line(most)
        curve = curve_of(kept, window, records, step_s)
        curve.gaps = gaps_of(curve.gaps, counts, window, shortest_gap_s(kept, window), None)
        observed = observed_of(counts, window, ZoneInfo(self._timezone), most)
        return curve, observed, trend_of(kept, window)

    def _counts(self, shown: list[Estimate]) -> list[Counts]:
        """In one reading for all of the lines."""
        ids = [id_of(self._tallies.names, each.line, each.model) for each in shown]
        tallies = Tallies.joined(list(self._tallies.read(lines=ids)))
        return [Counts.of(tallies.take(np.flatnonzero(tallies.line == each))) for each in ids]

    def _page(
        self, plant: Plant, estimate: Estimate, counts: Counts, points: int, alerts: int
    ) -> LinePage:
        name = estimate.line
        slot = int(plant.lines.slots_of([name])[0])
        latest = list(self._alerts.get(name, {}).values())[-alerts:]
        listed = {alert.id for alert in latest}
        standing = [a for a in plant.lines.notes(slot).open_alerts if a.rule in estimate.firing]
        records = [alert for alert in standing if alert.id not in listed] + latest
        curve, observed, trend = self._chart(estimate, counts, records, points)
        page = line_page(plant.lines, slot, curve, observed, records)
        page.tile.trend, page.tile.area = trend, self._settings_of(name).area
        return page


def _html(contents: Contents) -> str:
    """The board's own page, with everything that it links to put inside."""
    # A data: URL has no folder, so the modules find each other by name, through an import map.
    modules = {
        path.name: _data_url(path.read_bytes().replace(b'from "./', b'from "'), "text/javascript")
        for path in sorted(_STATIC.glob("*.js"))
    }
    import_map = msgspec.json.encode({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(import_map).digest()).decode()
    policy = (
        f"default-src 'none'; script-src data: 'sha256-{digest}'; style-src data:; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    # With no "<" in it, no text of the user's can end the element.
    data = msgspec.json.encode(contents).decode().replace("<", "\\u003c")
    licence = (_STATIC / "vendor" / "uPlot.LICENSE.txt").read_text("utf-8")
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<!-- The charts are drawn by uPlot.\n{licence}-->\n"
        f'<script type="importmap">{import_map.decode()}</script>\n'
        f'<script type="application/json" id="report">{data}</script>'
    )
    types = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
    page = re.sub(
        r'(?<=")board/(\S+\.(\w+))(?=")',
        lambda link: (
            modules.get(link[1]) or _data_url((_STATIC / link[1]).read_bytes(), types[link[2]])
        ),
        (_STATIC / "index.html").read_text("utf-8"),
    )
    return page.replace("<!-- report -->", head)


def _data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(content).decode()}"

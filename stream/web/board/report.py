"""The board as one HTML file, filled from a replayed file instead of the store."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from defectwatch.engine.causes import folded
from defectwatch.engine.counting import Record
from defectwatch.engine.plant import Plant
from defectwatch.errors import DefectwatchError
from defectwatch.records import Alert, Estimate
from stream.web.board.pages import LinePage, ShownStatus, line_page, rank, shown_status, trend_of
from stream.web.board.sampling import MAX_LINE_POINTS, WholeSpan
from stream.web.board.series import Points, Window, points_of, thin

MAX_LINES = 200
MAX_ALERTS = 5000  # shared among the lines
_MAX_POINTS = 30_000  # likewise
_MAX_LINE_ALERTS = 1000
_DISORDER = 0.05  # times may step back by this share of their span, and still be the axis
_STATIC = Path(__file__).with_name("static")


class Contents(msgspec.Struct, kw_only=True):
    """`statuses` counts every line, and `alerts` those fired on each line that has a page."""

    title: str
    events: int
    rejected: int
    statuses: dict[ShownStatus, int]
    alerts: list[int]
    pages: list[LinePage]


class Report:
    """Give `history` to the Plant, `add` the records that it gives, and then `write`."""

    def __init__(self, title: str) -> None:
        self.history = WholeSpan()
        self._title = title
        self._fired: Counter[str] = Counter()
        self._alerts: defaultdict[str, dict[str, Alert]] = defaultdict(dict)  # each line's, by id

    def add(self, records: Iterable[Record]) -> None:
        for alert in records:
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
        estimates = plant.estimates()
        shown = sorted(estimates, key=self._rank)[:MAX_LINES]
        alerting = sum(estimate.line in self._alerts for estimate in shown)
        most_points = min(MAX_LINE_POINTS, _MAX_POINTS // max(1, len(shown)))
        most_alerts = MAX_ALERTS // max(1, alerting)
        return Contents(
            title=self._title,
            events=sum(estimate.seq for estimate in estimates),
            rejected=rejected,
            statuses=Counter(map(shown_status, estimates)),
            alerts=[self._fired[estimate.line] for estimate in shown],
            pages=[self._page(plant, estimate, most_points, most_alerts) for estimate in shown],
        )

    def _rank(self, estimate: Estimate) -> tuple[object, ...]:
        """As on the board, but a fault that was mended before the file ends counts too."""
        group, _, *rest = rank(estimate, ())
        fired = self._fired[estimate.line]
        return group if estimate.firing else np.inf, -fired, group, *rest

    def _page(self, plant: Plant, estimate: Estimate, points: int, alerts: int) -> LinePage:
        name = estimate.line
        kept = thin(points_of(self.history.stored(name), estimate), points)
        window = _whole_span(kept, estimate)
        slot = int(plant.lines.slots_of([name])[0])
        latest = list(self._alerts.get(name, {}).values())[-alerts:]
        listed = {alert.id for alert in latest}
        standing = [a for a in plant.lines.notes(slot).open_alerts if a.rule in estimate.firing]
        records = [alert for alert in standing if alert.id not in listed] + latest
        page = line_page(plant.lines, slot, kept, window, records)
        page.tile.trend = trend_of(kept, window)
        return page


def _whole_span(points: Points, estimate: Estimate) -> Window:
    times_s = points["time_s"]
    if len(times_s) and np.isfinite(times_s).all():
        start_s, end_s = float(times_s.min()), float(times_s.max())
        back_s = (np.maximum.accumulate(times_s) - times_s).max()
        if back_s < _DISORDER * (end_s - start_s):
            return Window("time_s", start_s, end_s)
    return Window("seq", 0, estimate.seq)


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

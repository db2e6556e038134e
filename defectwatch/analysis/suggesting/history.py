"""Each line's past, quarter hour by quarter hour, and how many weeks it covers."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from defectwatch.analysis.calendar import Period
from defectwatch.analysis.reporting.sums import Sums
from defectwatch.events import MODEL_NAMES
from defectwatch.tallies.table import QUARTER_S, UNDATED, Floats, Tallies, TallySource
from defectwatch.units import Model

_WEEK = 7 * 86_400 // QUARTER_S
_LONGEST_PAUSE = 2 * _WEEK  # a longer one is a shutdown or a wrong clock, and no working time


class Cells(NamedTuple):
    """What one line counted of each product in each quarter hour, in the order of time."""

    quarter: NDArray[Any]
    product: NDArray[Any]  # ids in the source's names
    defects: Floats
    size: Floats
    events: Floats

    def take(self, which: NDArray[Any]) -> Self:
        return type(self)._make(column[which] for column in self)

    @property
    def rate(self) -> float:
        return float(self.defects.sum() / self.size.sum())


class LineHistory(NamedTuple):
    name: str
    model: Model
    cells: Cells
    weeks: float | None  # from its first count to the plant's last; None if it has no times


class History(NamedTuple):
    lines: list[LineHistory]  # by name
    products: list[str]  # by id
    span_s: tuple[int, int] | None
    weeks: float


def history_of(source: TallySource, period: Period) -> History:
    start, end = (None if at_s is None else at_s // QUARTER_S for at_s in period[:2])
    parts = [Tallies.joined([]), *source.read(start, end)]
    everything = Sums.joined(list(map(_without_tags, parts)))
    line, quarter = everything.keys["line"], everything.keys["quarter"]
    cells = Cells(quarter, everything.keys["product"], **everything.values)
    dated = np.unique(quarter[quarter != UNDATED])
    weeks_left = _weeks_from_each(dated)
    weeks = float(weeks_left.max(initial=0))

    order = np.argsort(line, kind="stable")
    ids, starts = np.unique(line[order], return_index=True)
    rows_of = dict(zip(ids.tolist(), np.split(order, starts[1:]), strict=False))
    lines = []
    for model in MODEL_NAMES.values():
        for name, its_id in source.names.of_kind(model).items():
            if its_id not in rows_of:
                continue
            its, its_weeks = cells.take(rows_of[its_id]), None
            if model == "beta":  # a counter's defects may come a little after their items
                its = its._replace(defects=np.minimum(its.defects, its.size))
            if its.quarter[-1] != UNDATED:
                its = its.take(its.quarter != UNDATED)
                since_first = float(weeks_left[np.searchsorted(dated, its.quarter[0])])
                its_weeks = max(since_first, min(weeks, 1))
            lines.append(LineHistory(name, model, its, its_weeks))
    # A line that has had both models goes by the later one.
    latest = {each.name: each for each in sorted(lines, key=lambda each: each.cells.quarter[-1])}
    return History(
        [latest[name] for name in sorted(latest)],
        [name.text for name in source.names.all],
        (int(dated[0]) * QUARTER_S, int(dated[-1]) * QUARTER_S) if len(dated) else None,
        weeks,
    )


def _without_tags(part: Tallies) -> Sums:
    keys = {"quarter": part.quarter, "line": part.line, "product": part.product}
    sums = Sums(keys, {"defects": part.defects, "size": part.size, "events": part.events}).summed()
    return sums.take(sums.values["size"] > 0)


def _weeks_from_each(quarters: NDArray[Any]) -> Floats:
    """To the end of the last, which is taken to last as long as most."""
    if len(quarters) < 2:
        return np.full(len(quarters), 1 / _WEEK)
    gaps = np.diff(quarters)
    usual = float(np.quantile(gaps, 0.5, method="lower"))
    gaps = np.where(gaps > max(_LONGEST_PAUSE, 3 * usual), usual, gaps)
    weeks: Floats = np.cumsum(np.append(gaps, usual)[::-1])[::-1] / _WEEK
    return weeks

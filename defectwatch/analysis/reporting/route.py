"""First-pass yield along a route: the product of its stations' shares of items that pass."""

import math
from collections.abc import Sequence

import numpy as np

from defectwatch.analysis.reporting.document import RouteYield, Station
from defectwatch.analysis.reporting.intervals import dispersion, interval
from defectwatch.analysis.reporting.keys import MODEL
from defectwatch.analysis.reporting.sums import Sums, ratio
from defectwatch.analysis.reporting.survey import Survey
from defectwatch.errors import ReportError
from defectwatch.tallies.table import Floats
from defectwatch.values import shown


def yield_along(survey: Survey, route: Sequence[str]) -> RouteYield:
    """A station is a line, or a pattern for lines that work side by side."""
    sums, has_items = _sums_of(survey, route), np.ones(len(route), bool)
    count, size = sums["count"], sums["size"]
    lower, upper = interval(count, size, dispersion(sums, has_items), has_items)
    passing = np.maximum(1 - ratio(count, size), 0)
    rolled = np.cumprod(passing)
    # Each bound adds up the stations' own margins in quadrature (Zou and Donner's MOVER).
    others = np.array([np.delete(passing, at).prod() for at in range(len(route))])
    below, above = (np.linalg.norm((1 - bound - passing) * others) for bound in (upper, lower))
    if np.count_nonzero(passing == 0) > 1:
        above = np.prod(1 - lower)
    return RouteYield(
        first_pass_yield=_known(rolled[-1]),
        lower=_known(np.maximum(rolled[-1] - below, 0)),
        upper=_known(np.minimum(rolled[-1] + above, 1)),
        stations=[
            Station(name, int(count[at]), int(size[at]), _known(passing[at]), _known(rolled[at]))
            for at, name in enumerate(route)
        ],
    )


def _sums_of(survey: Survey, route: Sequence[str]) -> dict[str, Floats]:
    keys, station_of = survey.keys, {}
    for at, station in enumerate(route):
        ids = np.array(keys.line_ids([station]))
        if not survey.has_items[ids].any():
            raise ReportError(f"{shown(station)} counts defects in an exposure, so has no yield")
        for line in set(keys.values("line", keys.plain_codes("line", {"line": ids}))):
            if line in station_of:
                raise ReportError(f"the line {shown(line)} is in the route twice")
            station_of[line] = at
    lines = survey.weighed(["line"])
    lines = lines.take(survey.have_items(lines.keys[MODEL]))
    stations = np.array([station_of[line] for line in keys.values("line", lines.keys["line"])], int)
    return Sums({"station": stations}, lines.values).at({"station": np.arange(len(route))})


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)

"""The density of `current`, the mixture that the rules judge."""

import numpy as np
from msgspec import Struct

from defectwatch.engine.lines import Lines
from defectwatch.records import Estimate
from stream.web.board.series import judged

_STEPS = 160


class Shape(Struct):
    """The probability that the rate is in each of equal steps from `start` to `end`."""

    start: float
    end: float
    probabilities: list[float]


def shape_of(lines: Lines, slot: int, estimate: Estimate) -> Shape | None:
    rate = judged(estimate)
    if rate is None or not estimate.total.size or not rate[1] < rate[2]:
        return None
    _, lower, upper = rate
    width = upper - lower
    start, end = lower - 0.6 * width, upper + 0.6 * width
    limit = estimate.limit
    if limit is not None and start - 2 * width < limit < end + 2 * width:
        start, end = min(start, limit - 0.2 * width), max(end, limit + 0.2 * width)
    start, end = max(start, 0.0), min(end, 1.0) if estimate.model == "beta" else end

    edges = np.linspace(start, end, _STEPS + 1)
    above = lines.probabilities_above(slot, edges)
    above = np.where(edges > 0, above, 1.0)
    return Shape(start, end, np.nan_to_num(-np.diff(above)).clip(0).round(6).tolist())

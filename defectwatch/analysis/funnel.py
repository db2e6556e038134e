"""A funnel plot: which lines differ from the others by more than lines ordinarily do.

Spiegelhalter, "Funnel plots for comparing institutional performance", Statistics in Medicine 24
(2005), with his additive allowance for over-dispersion. On Anscombe's scale a line's rate has a
variance that depends only on its size, and lines differ by a further `spread`. The centre and the
spread are Huber's proposal 2, which winsorises, so that a bad line hides neither itself nor others.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from defectwatch.units import Model

Floats = NDArray[np.float64]
Side = Literal["above", "below"]

LEAST_LINES = 5  # fewer cannot tell how much lines ordinarily differ
LEVELS = (0.95, 0.998)

_CLIP = 1.0  # up to a third of the lines can be bad
_CLIPPED_VARIANCE = 0.5161  # of a standard normal value
_DEGREES_PER_LINE = 0.65  # of freedom, in the spread; set by simulation
_CURVE_POINTS = 60


class Dot(Struct):
    """`outside` says whether it is above or below the 99.8% limits, and `doubtful` the 95% ones."""

    line: str
    count: float
    size: float
    rate: float
    outside: Side | None = None
    doubtful: Side | None = None


class Limits(Struct):
    level: float
    lower: list[float]
    upper: list[float]


class Funnel(Struct):
    """`centre` is a typical line's rate. `limits` are at `sizes`; too few lines have none."""

    model: Model
    lines: list[Dot]
    centre: float
    is_overdispersed: bool = False
    sizes: list[float] = []
    limits: list[Limits] = []


class _Scale(NamedTuple):
    """Anscombe's, for lines of these sizes."""

    model: Model
    size: Floats

    @property
    def variance(self) -> Floats:
        return 1 / (4 * self.size + 2 * (self.model == "beta"))

    def of(self, rate: Floats | float) -> Floats:
        if self.model == "gamma":
            return np.sqrt(rate + 0.375 / self.size)
        return np.arcsin(np.sqrt((np.minimum(rate, 1) * self.size + 0.375) / (self.size + 0.75)))

    def rate(self, value: Floats) -> Floats:
        if self.model == "gamma":
            count = np.maximum(value, 0) ** 2 * self.size
        else:
            share = np.sin(np.clip(value, 0, np.pi / 2)) ** 2
            count = np.minimum(share * (self.size + 0.75), self.size + 0.375)
        return np.asarray(np.maximum(count - 0.375, 0) / self.size)


def funnel_of(
    lines: Sequence[str], counts: Sequence[float], sizes: Sequence[float], model: Model
) -> Funnel:
    """Of at least one line. Each size is above 0."""
    dots = [Dot(line, k, n, k / n) for line, k, n in zip(lines, counts, sizes, strict=True)]
    if len(dots) < LEAST_LINES:
        return Funnel(model, dots, sum(counts) / sum(sizes))
    scale, rates = _Scale(model, np.array(sizes, float)), np.divide(counts, sizes)
    centre, spread = _fit(scale, rates)

    def limits(at: _Scale, level: float) -> Limits:
        # The centre is an estimate too; and the fewer the lines, the less sure is the spread.
        tail, of_centre = (1 + level) / 2, 1 / (1 / (scale.variance + spread**2)).sum()
        by_chance = ndtri(tail) * np.sqrt(at.variance + of_centre)
        width = np.hypot(by_chance, stdtrit(_DEGREES_PER_LINE * (len(dots) - 1), tail) * spread)
        return Limits(level, *(at.rate(at.of(centre) + s * width).tolist() for s in (-1, 1)))

    inner, outer = (limits(scale, level) for level in LEVELS)
    for at, dot in enumerate(dots):
        dot.doubtful, dot.outside = (_side(dot.rate, each, at) for each in (inner, outer))
    along = _Scale(model, np.geomspace(min(sizes) / 1.5, max(sizes) * 1.5, _CURVE_POINTS))
    curves = [limits(along, level) for level in LEVELS]
    return Funnel(model, dots, centre, spread > 0, along.size.tolist(), curves)


def _side(rate: float, limits: Limits, at: int) -> Side | None:
    return "above" if rate > limits.upper[at] else "below" if rate < limits.lower[at] else None


def _fit(scale: _Scale, rates: Floats) -> tuple[float, float]:
    """The centre, and the spread at which the clipped scores vary as normal ones would."""
    values, lowest, highest = scale.of(rates), float(rates.min()), float(rates.max())
    if lowest == highest:
        return lowest, 0.0

    def centred(spread: float) -> tuple[float, Floats]:
        errors = np.sqrt(scale.variance + spread**2)

        def scores(centre: float) -> Floats:
            return np.clip((values - scale.of(centre)) / errors, -_CLIP, _CLIP)

        centre = brentq(lambda c: (scores(c) / errors).sum(), lowest, highest, xtol=1e-9 * highest)
        return centre, scores(centre)

    def surplus(spread: float) -> float:
        return float((centred(spread)[1] ** 2).sum() - _CLIPPED_VARIANCE * (len(rates) - 1))

    widest = 2 * float(np.max(scale.of(highest) - scale.of(lowest)))
    spread = brentq(surplus, 0, widest, xtol=1e-7 * widest) if surplus(0) > 0 else 0.0
    return centred(spread)[0], spread

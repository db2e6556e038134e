"""What every kind of question comes back with."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from defectwatch.inference.posterior import IntervalKind, Posterior
from defectwatch.inference.special import Floats
from defectwatch.units import format_number

LogCurve = Callable[[Floats], Floats]


class Summary(NamedTuple):
    mean: float
    mode: float | None
    variance: float
    best: float
    level: float
    kind: IntervalKind
    lower: float
    upper: float


class Curves(NamedTuple):
    """A picture of one unknown number. The prior and likelihood are logs, up to a constant."""

    label: str
    posterior: Posterior
    summary: Summary
    log_prior: LogCurve
    log_likelihood: LogCurve
    limit: float | None
    landmarks: list[float]  # worth showing, if they are not far off
    versus: Posterior | None = None


class Bars(NamedTuple):
    """A picture of named alternatives: for each series, a fraction for each name."""

    label: str
    names: list[str]
    series: dict[str, list[float]]
    intervals: list[tuple[float, float]] | None = None  # of the last series


class Answer(NamedTuple):
    """The first of the `sentences` restates the question, and titles the picture."""

    record: dict[str, Any]
    sentences: list[str]
    picture: Curves | Bars


def summarise(posterior: Posterior, level: float, kind: IntervalKind) -> Summary:
    point = posterior.mean, posterior.mode, posterior.variance, posterior.best
    return Summary(*point, level, kind, *posterior.interval(level, kind))


def digits_for(value: float, spread: float) -> int:
    """Significant digits enough to show a difference of `spread` from `value`."""
    if not 0 < spread < abs(value):
        return 2
    return min(2 + int(math.log10(abs(value) / spread)), 14)


def chance(probability: float) -> str:
    """A probability, never rounded to a certainty."""
    if probability < 0.001:
        return "under 0.1%"
    if probability > 0.999:
        return "over 99.9%"
    return percent(probability, digits=3 if probability > 0.99 else 2)


def percent(fraction: float, digits: int = 6) -> str:
    return f"{format_number(100 * fraction, digits)}%"


def interval_phrase(summary: Summary, show: Callable[[float], str]) -> str:
    where = f"below {show(summary.upper)}"
    if summary.kind != "upper":
        where = f"between {show(summary.lower)} and {show(summary.upper)}"
    return f"{where}, with {percent(summary.level)} probability"

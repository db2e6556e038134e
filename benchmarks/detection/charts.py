"""The classic rivals. Each is told the true base rate, and is set to a given false-alert rate.

A chart turns a stream into scores, and alerts when a score passes its threshold.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from benchmarks.detection.scenarios import LEAD_IN_DEFECTS, Change, Defects, Scenario, joined

Scores = tuple[NDArray[np.int64], NDArray[np.float64]]  # at which events, and the score there
Chart = Callable[[Scenario, np.random.Generator, Defects], Scores]

SUBGROUP_DEFECTS = 5
WINDOW_DEFECTS = 10
EWMA_WEIGHTS = (0.02, 0.05, 0.1, 0.2, 0.4)  # of the newest subgroup
SPELL_DEFECTS = 400  # all scores over the threshold within one such spell are one false alert


def subgroups(
    scenario: Scenario, defects: Defects, expected: float
) -> tuple[int, NDArray[np.int64]]:
    """The events in a subgroup of so many expected defects, and each whole subgroup's count."""
    events = scenario.events_for(expected)
    whole = defects.events // events
    counts = np.bincount(defects.at // events, defects.counts, whole + 1)[:whole]
    return events, counts.astype(np.int64)


def p_chart(scenario: Scenario, rng: np.random.Generator, defects: Defects) -> Scores:
    """Also the u chart. Ties are broken at random, so that any false-alert rate can be met."""
    events, counts = subgroups(scenario, defects, SUBGROUP_DEFECTS)
    return np.arange(1, len(counts) + 1) * events - 1, counts + rng.random(len(counts))


def _z_scores(scenario: Scenario, events: int, counts: NDArray[Any]) -> NDArray[np.float64]:
    expected, good = events * scenario.expected, 1 - scenario.rate * (scenario.model == "beta")
    return (counts - expected) / math.sqrt(expected * good)


@cache
def sigma_z(scenario: Scenario) -> float:
    """Laney's measure of the lots' variation: their z scores' mean moving range, in a long past."""
    past = scenario.draw(np.random.default_rng(0), scenario.events_for(20_000))
    scores = _z_scores(scenario, *subgroups(scenario, past, SUBGROUP_DEFECTS))
    return float(np.abs(np.diff(scores)).mean() / 1.128)


def laney(scenario: Scenario, rng: np.random.Generator, defects: Defects) -> Scores:
    """The p' or u' chart. On lots of one size it is the p or u chart with wider limits."""
    at, counts = p_chart(scenario, rng, defects)
    events = scenario.events_for(SUBGROUP_DEFECTS)
    return at, _z_scores(scenario, events, counts - 0.5) / sigma_z(scenario)


def ewma(weight: float, scenario: Scenario, rng: np.random.Generator, defects: Defects) -> Scores:
    """Of each lot, or of subgroups of one expected defect where lots are smaller."""
    events, counts = subgroups(scenario, defects, 1)
    average = lfilter([weight], [1, weight - 1], _z_scores(scenario, events, counts))
    return np.arange(1, len(counts) + 1) * events - 1, average


def rolling_window(scenario: Scenario, rng: np.random.Generator, defects: Defects) -> Scores:
    total = np.concatenate([[0], np.cumsum(defects.counts)])
    left = np.searchsorted(defects.at, defects.at - scenario.events_for(WINDOW_DEFECTS), "right")
    return defects.at, total[1:] - total[left] + rng.random(len(left))


def cusum(factor: float, scenario: Scenario, rng: np.random.Generator, defects: Defects) -> Scores:
    """Page's CUSUM of the log likelihood ratio, told the new rate too. Nothing is quicker."""
    if scenario.model == "beta":
        per_pass = math.log(max(1 - factor * scenario.rate, 1e-9) / (1 - scenario.rate))
        per_defect, per_event = math.log(factor) - per_pass, per_pass * scenario.size
    else:
        per_defect, per_event = math.log(factor), (1 - factor) * scenario.expected
    after = np.cumsum(defects.counts) * per_defect + (defects.at + 1) * per_event
    before = after - defects.counts * per_defect - per_event
    # The small jitter only breaks ties.
    return defects.at, after - np.minimum.accumulate(before) + 1e-3 * rng.random(len(after))


def told_cusum(change: Change) -> Chart:
    # A ramp has no one new rate; it is found at about 1.25 times the base rate.
    return partial(cusum, 1.25 if change.is_ramp else change.factor)


def thresholds(
    chart: Chart, scenario: Scenario, rng: np.random.Generator, steady: Defects, aims: list[float]
) -> list[float]:
    """The threshold for each aim, in expected defects per false alert on the steady stream."""
    at, scores = chart(scenario, rng, steady)
    spell = scenario.events_for(SPELL_DEFECTS)
    peaks = np.maximum.reduceat(scores, np.flatnonzero(np.diff(at // spell, prepend=-1)))
    return [float(np.quantile(peaks, math.exp(-spell * scenario.expected / aim))) for aim in aims]


def delays(
    chart: Chart,
    scenario: Scenario,
    rng: np.random.Generator,
    change: Change,
    limits: list[float],
    trials: int,
) -> list[float]:
    """Mean expected defects from the change to the alert, for each threshold."""
    found: list[list[int]] = [[] for _ in limits]
    for _ in range(trials):
        lead_in = scenario.events_for(LEAD_IN_DEFECTS + 10 * rng.random())
        stream, after = scenario.draw(rng, lead_in), scenario.after(rng, change)
        scores, blocks, ties = np.empty(0), 2, rng.integers(2**32)
        while not (scores > max(limits)).any():
            stream, blocks = joined([stream, *islice(after, blocks)]), blocks * 2
            at, scores = chart(scenario, np.random.default_rng(ties), stream)
        for times, limit in zip(found, limits, strict=True):
            first = at[np.argmax(scores > limit)]
            if first >= lead_in:  # else it was a false alert
                times.append(first + 1 - lead_in)
    return [float(np.mean(times)) * scenario.expected for times in found]

"""How right young lines are, and how often a drift's forecast holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.detection.ours import new_lines
from benchmarks.detection.scenarios import RAMP_DEFECTS, Scenario
from defectwatch import tracking

YOUNG_LOTS = 150
CALM_DEFECTS = 2000  # before a ramp or a step
RAMP_LIMIT = 3  # times the base rate


class Accuracy(NamedTuple):
    """Of many lines, each after YOUNG_LOTS lots."""

    rate: float  # the median of `current`, over the process average
    coverage: float  # of the 95% interval
    variation: float  # the median
    false_causes: float  # of a line, so far


class Forecasts(NamedTuple):
    given: float  # the share of ramps that have a forecast before they reach the limit
    warning: float  # the median share of the way to the limit that is still to go by then
    coverage: float  # of the 80% range
    steps: float  # the share of doublings that are taken for a drift


def _run(
    scenario: Scenario,
    rng: np.random.Generator,
    lines: int,
    factors: NDArray[np.float64],
    limit: float,
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The alarms and last summaries of new lines, whose events have these factors of the rate."""
    tracks, tunings = new_lines(scenario, lines, limit=limit * scenario.rate)
    events, found = len(factors), []
    sizes, no = np.full(events, float(scenario.size)), np.zeros(events, bool)
    for line in range(lines):
        counts = scenario.counts(rng, events, factors)
        found.append(
            tracking.observe(tracks, tunings, np.full(events, line), counts, sizes, no, no)
        )
    signals = np.concatenate(found)
    alarms = signals[~signals["resolved"] & ~signals["for_information"]]
    return alarms, tracking.summarise(tracks, tunings, np.arange(lines))


def accuracy(scenario: Scenario, rng: np.random.Generator, lines: int) -> Accuracy:
    alarms, now = _run(scenario, rng, lines, np.ones(YOUNG_LOTS), 1.25)
    return Accuracy(
        float(np.median(now["mean"])) / scenario.rate,
        float(np.mean((now["lower"] < scenario.rate) & (scenario.rate < now["upper"]))),
        float(np.median(now["lot_variation"])),
        len(set(alarms[["slot", "cause_seq"]].tolist())) / lines,
    )


def forecasts(scenario: Scenario, rng: np.random.Generator, lines: int) -> Forecasts:
    calm = scenario.events_for(CALM_DEFECTS)
    ramp = scenario.events_for(RAMP_DEFECTS * (RAMP_LIMIT - 1))

    def first_drifts(factors: NDArray[np.float64]) -> NDArray[np.void]:
        alarms, _ = _run(scenario, rng, lines, np.append(np.ones(calm), factors), RAMP_LIMIT)
        is_drift = alarms["rule"] == tracking.RULES.index("drift")
        drifts = alarms[is_drift & (alarms["opened_seq"] > calm)]
        return drifts[np.unique(drifts["slot"], return_index=True)[1]]

    drifts = first_drifts(np.linspace(1, RAMP_LIMIT, ramp))
    drifts = drifts[drifts["events_to_limit"][:, 1] > 0]
    left = calm + ramp - drifts["opened_seq"]
    earliest, _, latest = drifts["events_to_limit"].T
    return Forecasts(
        len(drifts) / lines,
        float(np.median(left)) / ramp,
        float(np.mean((earliest <= left) & (left <= latest))),  # an open end counts as a miss
        len(first_drifts(np.full(ramp // 2, 2.0))) / lines,
    )

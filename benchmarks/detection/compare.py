"""Run defectwatch on a scenario, then each rival at the same false-alert rate."""

from collections.abc import Callable, Collection
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.detection import charts
from benchmarks.detection.ours import SteadyLine
from benchmarks.detection.scenarios import RAMP, Change, Defects, Scenario

OURS, CUSUM, P_CHART, WINDOW = "defectwatch", "told CUSUM", "p or u chart", "rolling window"
LANEY, EWMA, RIVER = "Laney p' or u'", "tuned EWMA", "river"

# Rarer false alerts than this are too few to measure, so the rivals are let off with this many.
MAX_AIM = 50_000

Delays = dict[Change, float]


class Effort(NamedTuple):
    """How long to simulate. Lines with very many events to a defect get less of both."""

    steady_defects: float
    trials: int

    def for_ours(self, scenario: Scenario) -> "Effort":
        share = min(1, 2500 * scenario.expected)
        return Effort(self.steady_defects * share, round(self.trials * share))

    def trials_of(self, change: Change) -> int:
        return self.trials // 4 if change.is_ramp else self.trials


class Result(NamedTuple):
    scenario: Scenario
    defects_per_false_alert: dict[str, float]  # by rule
    delays: dict[str, dict[str, Delays]]  # by watched alert, then by detector

    def ratio(self, watched: str, over: str, under: str) -> float:
        """One detector's delay over another's, as a geometric mean over the jumps."""
        delays = self.delays[watched]
        jumps = [change for change in self.scenario.changes if change != RAMP]
        return float(np.exp(np.mean([np.log(delays[over][j] / delays[under][j]) for j in jumps])))

    def mean_delay(self, watched: str, detector: str) -> float:
        """The geometric mean over all changes."""
        return float(np.exp(np.log([*self.delays[watched][detector].values()]).mean()))

    @property
    def aims(self) -> list[float]:
        return [min(self.defects_per_false_alert[watched], MAX_AIM) for watched in self.delays]

    def note(self, detector: str, change: Change, delays: list[float]) -> None:
        for watched, delay in zip(self.delays, delays, strict=True):
            self.delays[watched].setdefault(detector, {})[change] = delay


def run_ours(
    scenario: Scenario,
    rng: np.random.Generator,
    effort: Effort,
    watched: Collection[str] = ("any",),
    **settings: float,
) -> Result:
    effort, line = effort.for_ours(scenario), SteadyLine(scenario, rng, **settings)
    result = Result(scenario, line.run(effort.steady_defects), {name: {} for name in watched})
    for change in scenario.changes:
        result.note(
            OURS, change, [*line.delays(change, effort.trials_of(change), watched).values()]
        )
    return result


def _add(
    result: Result,
    name: str,
    chart_for: Callable[[Change], charts.Chart],
    rng: np.random.Generator,
    effort: Effort,
    steady: Defects,
) -> None:
    scenario = result.scenario
    limits = cache(lambda chart: charts.thresholds(chart, scenario, rng, steady, result.aims))
    for change in scenario.changes:
        chart, trials = chart_for(change), effort.trials_of(change)
        found = charts.delays(chart, scenario, rng, change, limits(chart), trials)
        result.note(name, change, found)


def _always(chart: charts.Chart) -> Callable[[Change], charts.Chart]:
    return lambda _: chart


def add_charts(result: Result, rng: np.random.Generator, effort: Effort) -> None:
    """The classic rivals: on items the told CUSUM and two charts, on lots Laney's and an EWMA."""
    scenario = result.scenario
    steady = scenario.draw(rng, scenario.events_for(2 * effort.steady_defects))
    if scenario.is_items:
        _add(result, CUSUM, charts.told_cusum, rng, effort, steady)
        _add(result, P_CHART, _always(charts.p_chart), rng, effort, steady)
        _add(result, WINDOW, _always(charts.rolling_window), rng, effort, steady)
        return
    _add(result, LANEY, _always(charts.laney), rng, effort, steady)
    # The weight is chosen on trials of its own, so that luck does not flatter it.
    trial = result._replace(delays={watched: {} for watched in result.delays})
    ewmas = {str(weight): partial(charts.ewma, weight) for weight in charts.EWMA_WEIGHTS}
    for name, chart in ewmas.items():
        _add(trial, name, _always(chart), rng, effort._replace(trials=effort.trials // 3), steady)
    best = min(ewmas, key=lambda name: trial.mean_delay("any", name))
    _add(result, EWMA, _always(ewmas[best]), rng, effort, steady)


def add_river(result: Result, rng: np.random.Generator, effort: Effort) -> None:
    """The better of river's detectors on this scenario."""
    from benchmarks.detection import river_rivals  # river is slow to import

    trial = result._replace(delays={watched: {} for watched in result.delays})
    for name, family in river_rivals.FAMILIES.items():
        rival = river_rivals.Rival(family, result.scenario, rng)
        knobs = rival.knobs_for(result.aims, effort.steady_defects / 4)
        for change in result.scenario.changes:
            trials = effort.trials_of(change) // 2
            trial.note(name, change, [rival.delay(knob, change, trials) for knob in knobs])
    for watched, delays in trial.delays.items():
        result.delays[watched][RIVER] = delays[min(delays, key=partial(trial.mean_delay, watched))]

"""river's drift detectors. They are fed the counts of small subgroups, which suits every line."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, cycle
from typing import Any, NamedTuple

import numpy as np
from river import drift

from benchmarks.detection import charts
from benchmarks.detection.scenarios import LEAD_IN_DEFECTS, Change, Defects, Scenario

SUBGROUP_DEFECTS = 1
WARM_UP_DEFECTS = 3000
WARM_COPIES = 10


class Family(NamedTuple):
    """A detector with one knob, and settings of it that give measurable false-alert rates."""

    make: Callable[[float, float], Any]  # from the knob and a subgroup's expected defects
    knobs: tuple[float, ...]
    is_two_sided: bool  # then its reports of a fall are not held against it
    is_in_counts: bool  # so that its knob must grow with the lots' variance


def _page_hinkley(knob: float, expected: float) -> Any:
    # This allowance is the best one for a doubling.
    return drift.PageHinkley(delta=0.44 * expected, threshold=knob, mode="up")


def _adwin(knob: float, expected: float) -> Any:
    return drift.ADWIN(delta=math.exp(-max(knob, 1e-3)), clock=1)


FAMILIES = {
    "PageHinkley": Family(_page_hinkley, (5.0, 8.0, 11.0), is_two_sided=False, is_in_counts=True),
    "ADWIN": Family(_adwin, (0.5, 1.5, 3.0), is_two_sided=True, is_in_counts=False),
}


class Rival:
    """One family of detectors on one scenario."""

    def __init__(self, family: Family, scenario: Scenario, rng: np.random.Generator) -> None:
        self.family, self.scenario, self.rng = family, scenario, rng
        self.expected = scenario.events_for(SUBGROUP_DEFECTS) * scenario.expected

    def knobs_for(self, aims: list[float], defects: float) -> list[float]:
        """The knob for each aim. It is sought a second time, around the first answer."""
        counts, knobs = self._steady(defects), np.array(self.family.knobs)
        if self.family.is_in_counts:
            knobs *= 1 + self.scenario.variation**2 * self.scenario.expected
        rough = self._interpolate(aims, knobs, counts[: len(counts) // 3])
        if min(rough) <= 0:
            return rough  # it cannot be made as eager as that
        return self._interpolate(aims, np.linspace(0.8 * min(rough), 1.1 * max(rough), 4), counts)

    def _interpolate(self, aims: list[float], knobs: Any, counts: list[int]) -> list[float]:
        """Along a line through the log false-alert rates of these knobs."""
        alerts = []
        for knob in knobs:
            warm, stream, found = self._warm_ones(knob), iter(counts), 0
            # Starting afresh after an alert would add the false alerts of a cold start.
            while read := self._first_alert(next(warm), stream):
                found += read > 0
            alerts.append(found + 0.5)
        between = np.log(len(counts) * self.expected / np.array(alerts))
        slope, at_zero = np.polyfit(knobs, between, 1, w=np.sqrt(alerts))
        return [(math.log(aim) - at_zero) / slope for aim in aims]

    def delay(self, knob: float, change: Change, trials: int) -> float:
        """Mean expected defects from the change to the alert.

        The change comes at the start of a subgroup, which favours the detector a little.
        So does counting a report of a fall.
        """
        warm = self._warm_ones(knob)
        found: list[int] = []
        while len(found) < trials:
            detector = next(warm)
            if not self._first_alert(detector, self._steady(LEAD_IN_DEFECTS)):
                blocks = map(self._counts, self.scenario.after(self.rng, change))
                found.append(abs(self._first_alert(detector, chain.from_iterable(blocks))))
        return float(np.mean(found)) * self.expected

    def _counts(self, defects: Defects) -> list[int]:
        counts: list[int] = charts.subgroups(self.scenario, defects, SUBGROUP_DEFECTS)[1].tolist()
        return counts

    def _steady(self, defects: float) -> list[int]:
        return self._counts(self.scenario.draw(self.rng, self.scenario.events_for(defects)))

    def _warm_ones(self, knob: float) -> Iterator[Any]:
        return map(copy.deepcopy, cycle([self._warm(knob) for _ in range(WARM_COPIES)]))

    def _warm(self, knob: float) -> Any:
        """A detector that has long watched the base rate, and has just had no alert."""
        while True:
            detector = self.family.make(knob, self.expected)
            for count in self._steady(WARM_UP_DEFECTS):
                detector.update(count)
            if not self._first_alert(detector, self._steady(2 * LEAD_IN_DEFECTS)):
                return detector

    def _first_alert(self, detector: Any, counts: Iterable[int]) -> int:
        """How many subgroups it takes to report a rise, or minus that for a fall; else 0."""
        is_two_sided = self.family.is_two_sided
        for read, count in enumerate(counts, 1):
            before = is_two_sided and detector.estimation
            detector.update(count)
            if detector.drift_detected:
                return -read if is_two_sided and detector.estimation < before else read
        return 0

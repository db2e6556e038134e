"""defectwatch on a scenario, with its limit at 1.25 times the base rate."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.detection.scenarios import LEAD_IN_DEFECTS, Change, Defects, Scenario
from defectwatch import tracking
from defectwatch.events import BETA, GAMMA
from defectwatch.rules import Rule
from defectwatch.settings.line import LineSettings

WARM_UP_DEFECTS = 1000
CHUNK_EVENTS = 50_000

# What is timed. "any" is the first alert of any rule that can report a rise.
WATCHED = {
    "limit": ["limit"],
    "shift_up": ["shift_up"],
    "any": ["limit", "shift_up", "outlier", "bad_lot"],
}


def new_lines(
    scenario: Scenario, lines: int, **settings: Any
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """Their tracks and tunings."""
    # Where lots vary, many truly are above the limit, so a `bad_lot` is no false alert.
    off: frozenset[Rule] = frozenset({"bad_lot"} if scenario.variation else ())
    tuning = tracking.tuning_of(LineSettings(rules_off=off, **settings))
    tracks, beta = np.zeros(lines, tracking.TRACK), scenario.model == "beta"
    for slot in range(lines):
        tracking.start(tracks, slot, BETA if beta else GAMMA, 0.5, 0.5 if beta else 0)
    return tracks, np.array([tuning] * lines)


class SteadyLine:
    """A line that runs at its base rate, from which copies branch off to meet a change."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator, **settings: Any) -> None:
        self.scenario, self.rng = scenario, rng
        self._track, self._tunings = new_lines(scenario, 1, limit=scenario.rate / 0.8, **settings)
        self._counts, self._sizes = (
            np.zeros(CHUNK_EVENTS),
            np.full(CHUNK_EVENTS, scenario.size, float),
        )
        self._slots, self._sample = np.zeros(CHUNK_EVENTS, np.intp), np.zeros(CHUNK_EVENTS, bool)
        self._branches: list[NDArray[np.void]] = []
        self._feed(self._track, scenario.draw(rng, scenario.events_for(WARM_UP_DEFECTS)))

    def run(self, defects: float) -> dict[str, float]:
        """Run on for so many expected defects. Returns how many came per false alert, by rule.

        A rule with no false alert is counted as having one.
        """
        stretches, fired = 1000, []
        events = self.scenario.events_for(defects / stretches)
        lead_in = self.scenario.events_for(LEAD_IN_DEFECTS)
        for _ in range(stretches):
            fired += self._feed(self._track, self.scenario.draw(self.rng, events))
            # As for the rivals, a change does not come on the heels of a false alert.
            calm = not fired or self._track[0]["seq"] - fired[-1][1] > lead_in
            if calm and not self._track[0]["firing"]:
                self._branches.append(self._track.copy())
        groups = {rule: [rule] for rule in tracking.RULES} | WATCHED | {"all": tracking.RULES}
        ran = stretches * events * self.scenario.expected
        return {
            name: ran / max(1, len({cause for rule, _, cause in fired if rule in rules}))
            for name, rules in groups.items()
        }

    def delays(
        self, change: Change, trials: int, watched: Iterable[str] = WATCHED
    ) -> dict[str, float]:
        """Mean expected defects (at the base rate) from the change to each watched alert."""
        totals = dict.fromkeys(watched, 0.0)
        for trial in range(trials):
            track = self._branches[trial % len(self._branches)].copy()
            began, waiting = int(track[0]["seq"]), {name: WATCHED[name] for name in totals}
            for block in self.scenario.after(self.rng, change):
                for rule, seq, _ in self._feed(track, block):
                    for name in [name for name, rules in waiting.items() if rule in rules]:
                        totals[name] += (seq - began) * self.scenario.expected
                        del waiting[name]
                if not waiting:
                    break
        return {name: total / trials for name, total in totals.items()}

    def _feed(self, track: NDArray[np.void], defects: Defects) -> list[tuple[str, int, int]]:
        """Returns the rule, seq and cause of each alert that fired."""
        fired = []
        for first in range(0, defects.events, CHUNK_EVENTS):
            n = min(CHUNK_EVENTS, defects.events - first)
            low, high = np.searchsorted(defects.at, [first, first + n])
            at = defects.at[low:high] - first
            self._counts[at] = defects.counts[low:high]
            columns = (self._slots, self._counts, self._sizes, self._sizes, self._sample)
            signals = tracking.observe(track, self._tunings, *(column[:n] for column in columns))
            self._counts[at] = 0
            fired += [
                (tracking.RULES[signal["rule"]], signal["opened_seq"], signal["cause_seq"])
                for signal in signals
                if not (signal["resolved"] or signal["for_information"])
            ]
        return fired

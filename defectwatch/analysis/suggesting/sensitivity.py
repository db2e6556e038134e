"""The `defects_per_false_alert` that gives a plant so many false alerts a week.

On items and small lots that setting means what it says. Large lots are quieter, by a factor that
depends on their size, their variation and the setting itself. So their false alerts are counted,
on simulated healthy twins of the lines that go through the real tracker.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from defectwatch import tracking
from defectwatch.analysis.suggesting.usual import Usual
from defectwatch.events import BETA, GAMMA
from defectwatch.settings.line import LineSettings
from defectwatch.settings.lookup import prior_parameters
from defectwatch.units import Model

LEAST, MOST = 100, 1_000_000  # that the setting can be

_SMALL_LOT_DEFECTS = 3
_FIRST_GUESS_DEFECTS = 12  # the most that one lot counts as
_TWINS = 40
_ALERTS_A_TWIN = 8
_YOUNG_LOTS = 200  # left out, as a line that has learned its history is past them
_MOST_SIMULATED = 10_000  # a quieter setting would take long, and is scaled from this one
_ROUNDS = 2


class HealthyLine(NamedTuple):
    model: Model
    usual: Usual
    lots_a_week: float
    settings: LineSettings

    @property
    def lot_defects(self) -> float:
        return self.usual.rate * self.usual.lot_size


class Sensitivity(NamedTuple):
    setting: int
    false_alerts_a_week: float  # at that setting


def sensitivity_for(lines: Sequence[HealthyLine], false_alerts_a_week: float) -> Sensitivity:
    large = [line for line in lines if line.lot_defects > _SMALL_LOT_DEFECTS]
    small = [line for line in lines if line.lot_defects <= _SMALL_LOT_DEFECTS]
    of_small = sum(line.lots_a_week * line.lot_defects for line in small)
    guesses = np.array([line.lots_a_week * _guess(line) for line in large])
    # The defects a week that the plant counts as: its false alerts, times the setting.
    defects = of_small + float(guesses.sum())
    if large:
        # Each twin stands for an equal share of the guess.
        shares = (np.arange(_TWINS) + 0.5) / _TWINS * guesses.sum()
        twins = [large[at] for at in np.searchsorted(np.cumsum(guesses), shares).tolist()]
        rng = np.random.default_rng(0)
        for _ in range(_ROUNDS):
            tried = float(np.clip(defects / false_alerts_a_week, LEAST, _MOST_SIMULATED))
            found = sum(_false_alerts(twin, tried, rng) for twin in twins)
            defects = of_small + float(guesses.sum()) * found / (_TWINS * _ALERTS_A_TWIN)
    setting = int(float(f"{np.clip(defects / false_alerts_a_week, LEAST, MOST):.2g}"))
    return Sensitivity(setting, defects / setting)


def _guess(line: HealthyLine) -> float:
    return min(line.lot_defects, _FIRST_GUESS_DEFECTS)


def _false_alerts(line: HealthyLine, setting: float, rng: np.random.Generator) -> int:
    """In as many lots as would have _ALERTS_A_TWIN, were the guess right."""
    usual, lots = line.usual, _YOUNG_LOTS + round(_ALERTS_A_TWIN * setting / _guess(line))
    rates, size = np.full(lots, usual.rate), usual.lot_size
    if usual.lot_variation:
        rates *= rng.gamma(usual.lot_variation**-2, usual.lot_variation**2, lots)
    if line.model == "beta":
        counts = rng.binomial(size := round(size), np.minimum(rates, 1))
    else:
        counts = rng.poisson(rates * size)
    tracks, tunings = np.zeros(1, tracking.TRACK), np.zeros(1, tracking.TUNING)
    model = BETA if line.model == "beta" else GAMMA
    tracking.start(tracks, 0, model, *prior_parameters("reference", line.model))
    tunings[0] = tracking.tuning_of(replace(line.settings, defects_per_false_alert=setting))
    zeros = np.zeros(lots)
    signals = tracking.observe(tracks, tunings, zeros, counts, zeros + size, zeros, zeros)
    causes = signals["cause_seq"][~signals["resolved"] & ~signals["for_information"]]
    return len(np.unique(causes[causes > _YOUNG_LOTS]))

"""Lot-to-lot variation: how far a line's lots differ beyond what chance allows.

`variation` is the variance of a lot's own rate on the log-odds scale (Gamma: log). Each step of
a fixed ladder of values is scored by how well it predicts the lots. One lot can move the scores
only so far, so an outlier or a step changes little, while a habit of them is learned.
"""

import math

import numpy as np
from numpy.typing import NDArray

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import log_evidence, variance_of
from defectwatch.tracking.dtypes import VARIATION_STEPS, Track
from defectwatch.tracking.mixture import beta_of, likeliest

# Standard deviations and their prior weights. The last are for units that fail together.
_SD, _PRIOR = np.array(
    [
        *[(0.004, 20), (0.015, 18), (0.03, 15), (0.05, 10), (0.08, 7), (0.12, 5), (0.17, 4)],
        *[(0.24, 3), (0.33, 2), (0.45, 1.4), (0.62, 0.8), (0.85, 0.5), (1.2, 0.3), (1.8, 0.2)],
        *[(3, 0.2), (8, 0.2), (30, 0.2), (1000, 2)],
    ]
).T.copy()
_LADDER, _LOG_SD, _LOG_PRIOR = _SD**2, np.log(_SD), np.log(_PRIOR)

MAX_SCORE = 5.0  # the most that one lot can count against a step, in log likelihood
MAX_DEFICIT = 25.0  # how far behind a step can fall, so that it can come back
MEMORY_LOTS = 100  # of the scores
TYPICAL_LOTS = 30  # the memory of the typical rate
EARLY_LOTS = 10  # up to here, more variation than thought also weakens the lots before
FEW_LOTS = 5  # after these, an outlier is scored only if it comes within HABIT_LOTS of another
HABIT_LOTS = 50
CAUTIOUS_VARIATION = 0.1  # the most that doubt alone can stand for
EARLY_VARIATION = 0.03  # added while few lots have been seen
RESUMED_DOUBT = 0.3  # of the log of a standard deviation that is taken over without its scores


@compiled
def correlation(track: Track, variation: float, rate: float) -> float:
    """Between two items of a lot; for Gamma, the extra variance per unit of exposure."""
    variation += EARLY_VARIATION / (1 + track.lots_scored / 2) ** 2
    if beta_of(track):
        spread = variation * rate * (1 - rate)
        return float(spread / (1 + spread))
    return float(variation * rate)


@compiled
def discount(track: Track, variation: float, rate: float, size: float) -> float:
    """By how much a lot tells less than as many separate items would."""
    return 1 + (size - beta_of(track)) * correlation(track, variation, rate)


@compiled
def typical_rate(track: Track, count: float, size: float) -> float:
    """The rate at which to discount a lot.

    It must be slow to fall. A lower rate gives lots more weight, so following `current` down
    would let one clean lot of a wild line pass for a cure.
    """
    rate = (track.lots_count + count + 0.5) / (track.lots_size + size + beta_of(track))
    return float(max(rate, track.mean) if track.variance < 0.25 * track.mean**2 else rate)


@compiled
def _fit(track: Track, count: float, size: float, sparse: bool, fits: NDArray[np.float64]) -> bool:
    """Each step's log likelihood of a lot, less the best step's. False if there is no telling."""
    beta, rate, run = beta_of(track), track.mean, likeliest(track, 0.0, math.inf)
    good = 1 - beta * rate
    # Young, vague runs swell the mixture's variance, which would hide the lots' own.
    doubt = min(track.variance, 2 * variance_of(beta, run.a, run.b)) / (rate * good) ** 2
    if not doubt < 1e3:
        return False
    best = -math.inf
    for i in range(VARIATION_STEPS):
        strength = 1 / ((_LADDER[i] + doubt) * rate * good)
        a, b = strength * rate, strength * good
        fits[i] = log_evidence(beta, a, b, count, size)
        if sparse:  # given that the lot has a defect
            fits[i] -= math.log(max(-math.expm1(log_evidence(beta, a, b, 0.0, size)), 1e-300))
        best = max(best, fits[i])
    for i in range(VARIATION_STEPS):
        fits[i] -= best
    return True


@compiled
def _score(track: Track, fits: NDArray[np.float64]) -> None:
    scores, top = track.variation_scores, -math.inf
    for i in range(VARIATION_STEPS):
        scores[i] = scores[i] * (1 - 1 / MEMORY_LOTS) + max(fits[i], -MAX_SCORE)
        top = max(top, scores[i])
    total = log_sd = average = 0.0
    for i in range(VARIATION_STEPS):
        scores[i] = max(scores[i] - top, -MAX_DEFICIT)
        weight = math.exp(scores[i] + _LOG_PRIOR[i])
        total += weight
        log_sd += weight * _LOG_SD[i]
        average += weight * min(_LADDER[i], CAUTIOUS_VARIATION)
    track.variation = math.exp(2 * log_sd / total)
    # The runs use a value that errs high while unsure, as too little would pass for a shift.
    track.cautious_variation = max(track.variation, average / total)


@compiled
def learn(
    track: Track, count: float, size: float, is_outlier: bool, scratch: NDArray[np.float64]
) -> None:
    """Score the ladder on a lot, against the rate that was expected for it."""
    # Where most lots are clean, only those with defects are scored, which saves much time.
    is_first, sparse = track.lots_size == 0, track.lots_count < 3 or track.mean * size < 1
    fade = 1 - 1 / TYPICAL_LOTS if track.lots_count > TYPICAL_LOTS else 1.0
    track.lots_count = track.lots_count * fade + count
    track.lots_size = track.lots_size * fade + size
    if sparse and count == 0:
        return
    track.lots_scored += 1
    if is_outlier:
        last, track.scored_at_outlier = track.scored_at_outlier, track.lots_scored
        if track.lots_scored > FEW_LOTS and (last == 0 or track.lots_scored - last > HABIT_LOTS):
            return
    if is_first or (track.lots_scored > MEMORY_LOTS and track.lots_scored % 4):
        return  # scoring is the dearest step for a lot, so in time a sample will do
    if _fit(track, count, size, sparse, scratch):
        _score(track, scratch)


@compiled
def _weakened(track: Track, a: float, b: float, factor: float) -> tuple[float, float]:
    """(a, b) with its data scaled by `factor`, and no less sure than the line's prior."""
    prior_a, prior_b = min(a, max(track.prior_a, 1.0)), min(b, track.prior_b)
    if a > prior_a:  # keep the rate that was measured
        prior_b = max(prior_b, b * prior_a / a)
    return prior_a + (a - prior_a) * factor, prior_b + (b - prior_b) * factor


@compiled
def weaken_past(track: Track, factor: float) -> None:
    """A line's first lots have turned out to vary more than they were discounted for."""
    for i in range(track.run_count):
        run = track.runs[i]
        run.a, run.b = _weakened(track, run.a, run.b, factor)
        if run.before_b:
            run.before_a, run.before_b = _weakened(track, run.before_a, run.before_b, factor)
    track.baseline_a, track.baseline_b = _weakened(
        track, track.baseline_a, track.baseline_b, factor
    )
    track.pool *= factor
    track.clean *= factor


def resume(track: np.void) -> None:
    """Take up a known `variation`, as if it had been learned from the last lots."""
    if not track["variation"] > 0:
        return
    miss = (_LOG_SD - math.log(track["variation"]) / 2) / RESUMED_DOUBT
    track["variation_scores"] = np.maximum(-(miss**2) / 2, -MAX_DEFICIT)
    track["cautious_variation"] = track["variation"]
    track["lots_scored"] = track["lots_count"] = TYPICAL_LOTS
    track["lots_size"] = TYPICAL_LOTS / track["mean"]

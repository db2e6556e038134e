"""The mean, interval and tail of `current`, for the observed rate and for the true one."""

import math

import numpy as np

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import (
    FAR_SCORE,
    exact_cdf,
    mean_of,
    normal_cdf,
    score_of,
    variance_of,
)
from defectwatch.tracking.dtypes import Cuts, Run, Summary, Track, Tuning
from defectwatch.tracking.inspection import floor_and_gain, is_imperfect, true_score
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.variation import correlation

# Which rate is meant. The rules use UNBOUNDED, the true rate with its impossible values left in:
# cutting those off would lift a vague posterior over a low limit with no evidence at all.
OBSERVED, TRUE, UNBOUNDED = range(3)

# Gauss-Legendre points, stretched over (0, infinity) with half of them under 1.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_POINTS, _WIDTHS = (1 + _NODES) / (1 - _NODES), 2 * _WEIGHTS / (1 - _NODES) ** 2


@compiled
def _cut_normal_cdf(score: float, low: float, high: float) -> float:
    """The cdf of a standard normal that is cut off at low and high, however far out."""
    flipped = low + high < 0
    if flipped:
        score, low, high = -score, -high, -low
    score = min(max(score, low), high)
    if low > 20:
        above = math.exp((low - score) * (low + score) / 2) * low / score
    else:
        beyond = normal_cdf(-high)
        above = (normal_cdf(-score) - beyond) / (normal_cdf(-low) - beyond)
    return above if flipped else 1 - above


@compiled
def _run_cdf(beta: float, tuning: Tuning, run: Run, cut: Cuts, rate: int, x: float) -> float:
    if rate == OBSERVED:
        # Exact where the approximation would show: in a lone run, or a heavy one with few defects.
        if min(run.a, run.b if beta else run.a) < (1e5 if run.weight == 1 else 10 * run.weight):
            return exact_cdf(beta, run.a, run.b, x)
        return normal_cdf(score_of(beta, run.a, run.b, x))
    score = true_score(beta, tuning, run.a, run.b, x)
    if rate == UNBOUNDED:
        return normal_cdf(score)
    return _cut_normal_cdf(score, cut[0], cut[1])


@compiled
def cdf(track: Track, tuning: Tuning, cuts: Cuts, rate: int, x: float) -> float:
    beta, below, total = beta_of(track), 0.0, 0.0
    for i in range(track.run_count):
        run = track.runs[i]
        if run.weight > 1e-3 * tuning.tail:
            below += run.weight * _run_cdf(beta, tuning, run, cuts[i], rate, x)
            total += run.weight
    return below / total


@compiled
def _quantile(
    track: Track, tuning: Tuning, cuts: Cuts, rate: int, p: float, guess: float, sd: float
) -> float:
    """Solve cdf = p by secants, with the rate and p both as log odds, where it is near linear."""
    beta = beta_of(track)
    tolerance = 1e-10 if track.run_count == 1 else 2e-3
    target = math.log(p / (1 - p))
    good = max(1 - beta * guess, 1e-16)
    stride = min(sd / (guess * good), 1.0)
    y, slope = math.log(guess / good) + 0.53 * stride * target, 2.4 / stride
    low, high, last_y, last_miss = -math.inf, math.inf, math.nan, math.nan
    for _ in range(100):
        below = min(cdf(track, tuning, cuts, rate, 1 / (math.exp(-y) + beta)), 1.0)
        miss = math.log(max(below, 0.0) / (1 - below)) - target
        low, high = (low, y) if miss > 0 else (y, high)
        if 0 < (miss - last_miss) / (y - last_y) < math.inf:
            slope = (miss - last_miss) / (y - last_y)
        stalled = abs(miss) > 0.7 * abs(last_miss)
        last_y, last_miss = y, miss
        stride *= 3
        y -= min(max(miss / slope, -stride), stride)
        if abs(miss) < tolerance or high - low < 1e-14:
            y = min(max(y, low), high)
            break
        if high - low < math.inf and (stalled or not low < y < high):
            y = (low + high) / 2
        y = min(max(y, -300.0), 100.0)
    return 1 / (math.exp(-y) + beta)


@compiled
def _true_moments(beta: float, tuning: Tuning, run: Run, cut: Cuts) -> tuple[float, float]:
    """The mean and a rough sd of a run's true rate, cut off where that is impossible."""
    floor, gain = floor_and_gain(beta, tuning)
    observed, variance = mean_of(beta, run.a, run.b), variance_of(beta, run.a, run.b)
    mean = (observed - floor) / gain
    sd = math.sqrt(variance + (0.0 if beta else floor / tuning.false_b)) / gain
    if cut[0] < -3.5 and cut[1] > 3.5:
        return mean, sd

    # Integrate the tail inward from the nearer cut, where the log density falls by `slope`.
    from_top = cut[0] + cut[1] < 0
    if beta:
        edge = floor + gain * from_top
        slope = gain * abs(edge - observed) * (run.a + run.b) / (edge * (1 - edge))
    else:
        slope = (floor - observed) * run.b * tuning.false_b / (run.a + tuning.false_a)
    inside = 1 - mean if from_top else mean
    scale = inside + sd / (1 + inside / sd) if inside > 0 else 1 / (slope + 1 / sd)
    scale = min(scale, 0.5 if beta else observed + math.sqrt(variance))
    distance = scale
    if run.weight > 1e-4:
        distance = 0.0
        for i in range(len(_POINTS)):
            x = scale * _POINTS[i]
            below = _run_cdf(beta, tuning, run, cut, TRUE, 1 - x if from_top else x)
            distance += scale * _WIDTHS[i] * (below if from_top else 1 - below)
    return 1 - distance if from_top else distance, min(sd, scale)


@compiled
def _cut_runs(view: Track, tuning: Tuning, cuts: Cuts) -> tuple[float, float]:
    """Cut each run off where the true rate is impossible; return the mean and a rough sd.

    The weights stay as they are. Else a line that is cleaner than its stated false calls would
    hand all its weight to the vaguest run.
    """
    beta, mean, sd = beta_of(view), 0.0, 0.0
    for i in range(view.run_count):
        run, cut = view.runs[i], cuts[i]
        # Scores go astray below a shape of 1/2, which only a prior that has seen nothing can have.
        run.a, run.b = max(run.a, 0.5), max(run.b, 0.5 * beta)
        cut[0] = true_score(beta, tuning, run.a, run.b, 0.0)
        cut[1] = true_score(beta, tuning, run.a, run.b, 1.0) if beta else FAR_SCORE
        run_mean, run_sd = _true_moments(beta, tuning, run, cut)
        mean += run.weight * run_mean
        sd += run.weight * run_sd
    return min(mean, 1.0) if beta else mean, sd


@compiled
def summarise_view(view: Track, tuning: Tuning, cuts: Cuts, out: Summary) -> None:
    """Fill in `out` from a copy of a track that has nothing left in its pool."""
    out.model, out.seq, out.time_s, out.firing = view.model, view.seq, view.time_s, view.firing
    out.prior_a, out.prior_b = view.prior_a, view.prior_b
    out.count, out.count_rest = view.count, view.count_rest
    out.size, out.size_rest = view.size, view.size_rest
    out.mean = out.lower = out.upper = out.p_above_limit = out.lot_variation = math.nan
    out.true_mean = out.true_lower = out.true_upper = out.true_p_above_limit = math.nan
    if view.model == 0 or view.runs[0].b == 0:
        return
    beta, mean, sd = beta_of(view), view.mean, math.sqrt(view.variance)
    if view.lots_size:
        out.lot_variation = math.sqrt(
            correlation(view, view.variation, mean) * max(1 - beta * mean, 0.0) / mean
        )
    for rate in range(2 if is_imperfect(beta, tuning) else 1):
        if rate == TRUE:
            mean, sd = _cut_runs(view, tuning, cuts)
        lower = _quantile(view, tuning, cuts, rate, tuning.tail, mean, sd)
        upper = max(_quantile(view, tuning, cuts, rate, 1 - tuning.tail, mean, sd), lower)
        above = 1 - cdf(view, tuning, cuts, rate, tuning.limit) if tuning.limit > 0 else math.nan
        if view.run_count > 1:
            # An unlikely run at a far higher rate can drag the mean out of the interval.
            mean = min(max(mean, lower), upper)
        if rate == TRUE:
            out.true_mean, out.true_lower, out.true_upper = mean, lower, upper
            out.true_p_above_limit = above
        else:
            out.mean, out.lower, out.upper, out.p_above_limit = mean, lower, upper, above

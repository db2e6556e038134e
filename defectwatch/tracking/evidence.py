"""The evidence that the rate has left its baseline: a mixture of Shiryaev-Roberts statistics.

Each statistic sums, over every moment at which one size of change may have come, the likelihood
ratio of all since. On a steady line their sum grows by 1 for each expected defect, on average and
whatever the lots. So a threshold on it is a number of defects per false alert.
"""

import math

import numpy as np

from defectwatch.tracking import variation
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.dtypes import FALLS, RISES, Track, Tuning
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.signals import MIN_DEFECTS

_FACTORS, _FIRST_FALL = np.array(RISES + FALLS), len(RISES)
_SHARES = np.array(
    [0.17, 0.19, 0.19, 0.19, 0.21, 0.05, 0.3, 0.4, 0.3]
)  # of the rises, of the falls

MAX_LOT_DEFECTS = 25.0  # a larger lot earns no more false alerts than this many defects do
OVERSHOOT = 0.5  # a lot leaps past the threshold, so it takes less to keep to the same rate
OUTLIER_SHARE = 0.4  # of the threshold: as far as an outlier can take the evidence by itself
TAIL_GROWTH = 0.2
CALM_SHARE = 0.05
_MOST = 1e30


@compiled
def _after_pool(statistic: float, added: float, log_ratio: float) -> float:
    """The change may have come anywhere among the clean events."""
    ratio = math.exp(min(log_ratio, 60.0))
    return statistic * ratio + added * ((ratio - 1) / log_ratio if abs(log_ratio) > 1e-8 else 1.0)


@compiled
def _log_ratio(count: float, expected: float, spread: float, factor: float) -> float:
    """The log likelihood ratio of a factor, for a count of variance mean + spread * mean**2.

    That is a negative binomial count, or a binomial one where `spread` is -1 / size.
    """
    spread = spread or 1e-300
    rise = spread * expected * (factor - 1) / max(1 + spread * expected, 1e-300)
    for_defects = count * math.log(factor) if count else 0.0
    return for_defects - (count + 1 / spread) * math.log1p(max(rise, -1 + 1e-15))


@compiled
def _watched(track: Track) -> int:
    """How many of the factors. It takes some defects to know a rate that could fall."""
    return len(_FACTORS) if track.baseline_a >= MIN_DEFECTS else _FIRST_FALL


@compiled
def weigh_item(track: Track, count: float) -> None:
    """Take in the pool, and then an item that is not yet in the baseline."""
    rate, pool = variation.usual_rate(track), track.pool
    pace = min(rate, 1 - rate)  # near 100% it is the passes that are rare
    for i in range(_watched(track)):
        rise, added = rate * (_FACTORS[i] - 1), pace * _SHARES[i]
        per_pass = math.log1p(rise) if abs(rise) > 0.1 else rise / (1 + rise / 2)
        statistic = _after_pool(track.evidence[i], added * pool, -pool * per_pass)
        ratio = (_FACTORS[i] if count else 1.0) / (1 + rise)
        track.evidence[i] = min((statistic + added) * ratio, _MOST)


@compiled
def weigh_lot(track: Track, tuning: Tuning, count: float, size: float, is_outlier: bool) -> None:
    """Take in the pool, and then a lot that is not yet in the baseline."""
    beta, rate = beta_of(track), variation.usual_rate(track)
    good = 1 - beta * rate
    discount = variation.discount(track, track.correlation, size)
    pooled_lots = track.pool * discount / size
    defects = min(size * (min(rate, good) if beta else rate), MAX_LOT_DEFECTS)
    added = defects * (1 + OVERSHOOT * math.sqrt(defects / discount))
    doubt = good / (track.baseline_a + beta * rate)
    clump, more = variation.clump_and_spread(track, discount)
    if count > rate * size and track.power > 2:
        # Only a lot that is far out has its tail widened, as that also costs evidence of a rise.
        far = variation.skew(track, count, size) / (1 + math.sqrt(more / (rate * size)))
        more *= max(far, 1.0) ** (TAIL_GROWTH * (track.power - 2))
    for i in range(_watched(track)):
        if i == _FIRST_FALL:
            clump, more = discount, 0.0  # clean lots are often commoner than any factor explains
        expected, factor = rate * size / clump, _FACTORS[i] / (1 + beta * rate * (_FACTORS[i] - 1))
        spread = (more * good - beta * rate) / expected
        statistic = float(track.evidence[i])
        if pooled_lots:
            clean = pooled_lots * _log_ratio(0.0, expected, spread, factor)
            statistic = _after_pool(statistic, pooled_lots * added * _SHARES[i], clean)
        log_ratio = _log_ratio(count / clump, expected, spread + doubt, factor)
        # Vast ratios are kept in range, and in order.
        ratio = math.exp(log_ratio if log_ratio < 30 else 30 + 8 * math.log(log_ratio / 30))
        track.evidence[i] = min((statistic + added * _SHARES[i]) * ratio, _MOST)
    if is_outlier:
        rising, falling = _progress(track, tuning)
        for i in range(len(_FACTORS)):
            track.evidence[i] /= max((rising if i < _FIRST_FALL else falling) / OUTLIER_SHARE, 1.0)


@compiled
def _progress(track: Track, tuning: Tuning) -> tuple[float, float]:
    """The evidence of a rise and of a fall, as shares of their thresholds."""
    rising = falling = 0.0
    for i in range(_FIRST_FALL):
        rising += track.evidence[i]
    for i in range(_FIRST_FALL, len(_FACTORS)):
        falling += track.evidence[i]
    return rising / tuning.rise_threshold, falling / tuning.fall_threshold


@compiled
def direction(track: Track, tuning: Tuning) -> int:
    """1 or -1 where there is evidence enough of a rise or a fall, else 0."""
    rising, falling = _progress(track, tuning)
    return 1 if rising > 1 else -int(falling > 1)


@compiled
def is_calm(track: Track, tuning: Tuning) -> bool:
    """Whether nothing suggests that a shift is under way."""
    return max(_progress(track, tuning)) < CALM_SHARE


@compiled
def forget(track: Track) -> None:
    for i in range(len(_FACTORS)):
        track.evidence[i] = 0.0

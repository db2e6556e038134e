"""`outlier` and `bad_lot`: the rules that judge one lot on its own."""

import math

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of, normal_cdf, score_above
from defectwatch.tracking.dtypes import (
    BAD_LOT,
    OUTLIER,
    Outbox,
    Track,
    Tuning,
)
from defectwatch.tracking.inspection import true_score
from defectwatch.tracking.mixture import beta_of, likeliest
from defectwatch.tracking.signals import MIN_DEFECTS, fire, is_on

# In lots that expect fewer defects than this, the tail is cut down in proportion. Else a line
# that sends small lots would get many times the false alerts of one that sends large ones.
SMALL_LOT_DEFECTS = 2.0


@compiled
def _lot_tail(beta: float, a: float, b: float, count: float, size: float) -> tuple[float, int]:
    """The predictive mid-p tail of a lot under (a, b), and which side it is on."""
    # More than `count` defects are as likely as the rate is to be above that of count + 1.
    rest = size - beta * count
    over = normal_cdf(score_above(beta, a, b, count + 1, rest)) if rest > 0 else 0.0
    from_count = normal_cdf(score_above(beta, a, b, count, rest + beta)) if count else 1.0
    high = (over + from_count) / 2
    return (high, 1) if high < 0.5 else (1 - high, -1)


@compiled
def _outlier_side(track: Track, count: float, size: float, allowed: float) -> int:
    """1 or -1 for a (discounted) lot that is too high or too low to be chance, else 0."""
    beta = beta_of(track)
    usual = mean_of(beta, track.baseline_a, track.baseline_b)
    if (count - usual * size) ** 2 < 2 * usual * size * (1 - beta * usual):
        return 0  # most lots, and far cheaper than a tail
    tail, side = _lot_tail(beta, track.baseline_a, track.baseline_b, count, size)
    if not tail < allowed:
        return 0
    # A lot that fits the likeliest run is only more of a change that is under way.
    run = likeliest(track, 0.0, math.inf)
    return side if _lot_tail(beta, run.a, run.b, count, size)[0] < allowed else 0


@compiled
def judge_lot(
    track: Track, tuning: Tuning, outbox: Outbox, count: float, size: float, discount: float
) -> bool:
    """Judge a lot before it is folded in. Returns whether it is an outlier."""
    beta, a, b = beta_of(track), track.baseline_a, track.baseline_b
    usual, allowed, side = math.nan, tuning.lot_tail, 0
    if b > beta or a > 1:  # else nothing is known of the line yet
        usual = mean_of(beta, a, b)
        allowed *= min(usual * size / SMALL_LOT_DEFECTS, 1.0)
        if count >= MIN_DEFECTS or count < usual * size:
            side = _outlier_side(track, count / discount, size / discount, allowed)
    if side and is_on(tuning, OUTLIER):
        signal = fire(track, outbox, OUTLIER, side, track.seq, track.time_s)
        signal.rate_before, signal.defects_before = usual, a
        signal.count, signal.size = count, size

    if count >= MIN_DEFECTS and count > tuning.limit * size and is_on(tuning, BAD_LOT):
        score = true_score(beta, tuning, count + 0.5, size + beta * (0.5 - count), tuning.limit)
        is_bad = normal_cdf(score) < tuning.lot_tail
        if is_bad and allowed < tuning.lot_tail:
            is_bad = _lot_tail(beta, a, b, count, size)[0] < allowed
        if is_bad:
            signal = fire(track, outbox, BAD_LOT, 1, track.seq, track.time_s)
            signal.rate_before, signal.defects_before = usual, a
            signal.count, signal.size = count, size
    return side != 0

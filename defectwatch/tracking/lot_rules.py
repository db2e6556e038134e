"""`outlier` and `bad_lot`: the rules that judge one lot on its own."""

import math

from defectwatch.tracking import variation, worst_lots
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of, normal_cdf, score_above
from defectwatch.tracking.dtypes import (
    BAD_LOT,
    OUTLIER,
    Outbox,
    Track,
    Tuning,
)
from defectwatch.tracking.inspection import true_mean_of, true_score
from defectwatch.tracking.mixture import beta_of, likeliest
from defectwatch.tracking.signals import MIN_DEFECTS, fire, inform, is_on

# Verdicts. A lot has MOVED if it is unlike the baseline but fits the likeliest run: it is only
# more of a change that is under way. A FREAK is an outlier that no misjudged tail could explain.
ORDINARY, MOVED, OUTLYING, FREAK = range(4)
FREAK_SHARE = 0.01

FEW_LOTS = 2.5  # with less behind the variation, nothing is known of what is usual
STUDENT_LOTS = 5.5
SKEWED_LOTS = 40.0
TAIL_GROWTH = 0.38  # past a power of 2, this fits a gamma tail to the heavier one


@compiled
def _lot_tail(beta: float, a: float, b: float, count: float, size: float) -> float:
    """The predictive mid-p tail of a lot under (a, b), on whichever side it is."""
    # More than `count` defects are as likely as the rate is to be above that of count + 1.
    rest = size - beta * count
    over = normal_cdf(score_above(beta, a, b, count + 1, rest)) if rest > 0 else 0.0
    from_count = normal_cdf(score_above(beta, a, b, count, rest + beta)) if count else 1.0
    high = (over + from_count) / 2
    return min(high, 1 - high)


@compiled
def _likely_discount(track: Track, rate: float, count: float, size: float) -> float:
    """For judging one lot. Variation that may be chance is left out."""
    beta, lots = beta_of(track), max(track.lots_scored, 1.0)
    found = variation.correlation(track, track.variation * variation.sure_share(track, rate), rate)
    if count > rate * size:  # as Student's t is wider than the normal, with few lots behind it
        # A skewed factor shows its whole variance only in rare lots.
        skewed = SKEWED_LOTS * min(found * (1 - beta * rate) / rate, 1.0)
        found *= math.exp(STUDENT_LOTS / lots) * (1 + skewed / lots)
    return variation.discount(track, min(found, 1.0) if beta else found, size)


@compiled
def _tail_under(track: Track, a: float, b: float, count: float, size: float) -> float:
    """A lot's tail, where the process average is (a, b) and each lot has its own rate."""
    beta = beta_of(track)
    rate = mean_of(beta, a, b)
    discount = _likely_discount(track, rate, count, size)
    if (count - rate * size) ** 2 < 2 * rate * size * (1 - beta * rate) * discount:
        return 0.5  # most lots, and far cheaper than a tail
    clump, more = discount, 0.0
    if count > rate * size:
        if count <= (MIN_DEFECTS - 1) * discount:
            return 0.5
        clump, more = variation.clump_and_spread(track, discount)
        more *= variation.skew(track, count, size) ** (TAIL_GROWTH * max(track.power - 2, 0.0))
    count, size, strength = count / clump, size / clump, b + beta * a
    if a > max(track.prior_a, 1.0):  # the average, too, is surer if its lots varied less
        typical = track.lots_size
        used = variation.discount(track, track.correlation, typical)
        strength *= max(used / _likely_discount(track, rate, 0.0, typical), 1.0)
    strength = 1 / (1 / strength + more / max(size - beta * (1 + more), 1e-3 * size))
    return _lot_tail(beta, strength * rate, strength * b / (b + beta * a), count, size)


@compiled
def _is_beyond_the_worst(track: Track, count: float, size: float, allowed: float) -> bool:
    """However alike the worst lots are, this one must be more than chance for the likeliest run."""
    if count < MIN_DEFECTS or not worst_lots.is_beyond(track, count, size, allowed):
        return False
    beta, run = beta_of(track), likeliest(track, 0.0, math.inf)
    is_high = count > mean_of(beta, run.a, run.b) * size
    return is_high and _lot_tail(beta, run.a, run.b, count, size) < allowed


@compiled
def judge_lot(track: Track, tuning: Tuning, outbox: Outbox, count: float, size: float) -> int:
    """Judge a lot before it is folded in, and return the verdict."""
    beta, a, b = beta_of(track), track.baseline_a, track.baseline_b
    usual, allowed, verdict = math.nan, tuning.lot_tail, ORDINARY
    if b > beta or a > 1:  # else nothing is known of the line yet
        usual = mean_of(beta, a, b)
        allowed = min(usual * size * tuning.tail_per_defect, allowed)
        if track.lots_scored >= FEW_LOTS and _tail_under(track, a, b, count, size) < allowed:
            run = likeliest(track, 0.0, math.inf)
            tail = _tail_under(track, run.a, run.b, count, size)
            verdict = MOVED
            if tail < allowed:
                verdict = FREAK if tail < FREAK_SHARE * allowed else OUTLYING
        elif _is_beyond_the_worst(track, count, size, allowed):
            verdict = OUTLYING
        worst_lots.note(track, count, size)
    if verdict >= OUTLYING and is_on(tuning, OUTLIER):
        if count > usual * size:
            signal = fire(track, outbox, OUTLIER, 1, track.seq, track.time_s)
        else:
            signal = inform(track, outbox, OUTLIER, track.seq, track.time_s)
        signal.rate_before, signal.defects_before = usual, a
        signal.count, signal.size = count, size

    if count >= MIN_DEFECTS and count > tuning.limit * size and is_on(tuning, BAD_LOT):
        score = true_score(beta, tuning, count + 0.5, size + beta * (0.5 - count), tuning.limit)
        is_bad = normal_cdf(score) < tuning.lot_tail
        could_be_false = true_mean_of(beta, tuning, a, b) < tuning.limit
        if is_bad and could_be_false and allowed < tuning.lot_tail:
            is_bad = _lot_tail(beta, a, b, count, size) < allowed
        if is_bad:
            signal = fire(track, outbox, BAD_LOT, 1, track.seq, track.time_s)
            signal.rate_before, signal.defects_before = usual, a
            signal.count, signal.size = count, size
    return verdict

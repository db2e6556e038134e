"""The verdict on a repair: the rate since a reset, against the last healthy baseline."""

import math

from defectwatch.tracking import variation
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of, normal_cdf, score_above, score_of
from defectwatch.tracking.dtypes import LIMIT, REPAIRED, SHIFT_UP, Outbox, Track, Tuning
from defectwatch.tracking.inspection import floor_and_gain
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.shift_rules import note_rates
from defectwatch.tracking.signals import MIN_DEFECTS, fire, inform, is_on

# `Track.repair`. One that seemed to work is still watched, as the new baseline is young.
NOT_WATCHED, AWAITED, WORKED = range(3)

WORSE = 1.2  # times the healthy rate
AS_GOOD = 1.5  # a repair worked when the rate is under this many times the healthy one
SURE_SCORE = 2.0
WATCHED_DEFECTS = 300.0


@compiled
def _observed_limit(track: Track, tuning: Tuning) -> float:
    """NaN where there is none."""
    floor, gain = floor_and_gain(beta_of(track), tuning)
    return float(floor + gain * tuning.limit)


@compiled
def note_healthy(track: Track, tuning: Tuning) -> None:
    """Ahead of a reset. A rise is a fault while it is over the limit, or shorter than the calm."""
    if track.run_count == 0 or track.repair == AWAITED:
        return
    beta, limit = beta_of(track), _observed_limit(track, tuning)
    a, b = track.baseline_a, track.baseline_b
    has_risen = track.normal_a * b < a * track.normal_b
    if has_risen and (track.normal_b > b or mean_of(beta, a, b) > limit):
        a, b = track.normal_a, track.normal_b
    if mean_of(beta, a, b) > limit:
        a = b = 0.0  # it has never been healthy, so only its limit can judge the repair
    track.healthy_a, track.healthy_b, track.repair = a, b, AWAITED


@compiled
def _weighed_at(track: Track, rate: float) -> tuple[float, float]:
    """The baseline, with its lots worth no more than they would be at this rate.

    Lots count for more at a lower rate, so one lucky lot would vouch for itself.
    """
    a, b, size = track.baseline_a, track.baseline_b, track.lots_size
    if size == 0:
        return a, b
    there = variation.discount(track, variation.cautious_correlation(track, rate), size)
    factor = min(variation.discount(track, track.correlation, size) / there, 1.0)
    return variation.scaled(track, a, b, track.baseline_seq, factor)


@compiled
def _has_worked(track: Track, tuning: Tuning) -> bool:
    beta, a, b = beta_of(track), track.baseline_a, track.baseline_b
    limit = _observed_limit(track, tuning)
    if mean_of(beta, a, b) > limit or track.firing >> LIMIT & 1:
        return False
    if track.healthy_a < MIN_DEFECTS:
        if not limit > 0:
            return False
        a, b = _weighed_at(track, limit)
        return score_of(beta, a, b, limit) > SURE_SCORE
    worst_a, worst_b = track.healthy_a, track.healthy_b / AS_GOOD
    a, b = _weighed_at(track, mean_of(beta, worst_a, worst_b))
    return score_above(beta, a, b, worst_a, worst_b) < -SURE_SCORE


@compiled
def judge_repair(track: Track, tuning: Tuning, outbox: Outbox) -> None:
    """A rate that is worse is a `shift_up` from the healthy one; else `repaired` says so."""
    beta, a, b = beta_of(track), track.baseline_a, track.baseline_b
    healthy_a, healthy_b = track.healthy_a, track.healthy_b
    is_worse = (
        track.count - track.late_count >= MIN_DEFECTS
        and a * healthy_b > WORSE * healthy_a * b
        and normal_cdf(-score_above(beta, a, b, healthy_a, healthy_b)) < tuning.lot_tail
    )
    if is_worse:
        track.repair, track.normal_a, track.normal_b = NOT_WATCHED, healthy_a, healthy_b
        if is_on(tuning, SHIFT_UP) and track.shift_direction <= 0:  # else it has been told
            signal = fire(track, outbox, SHIFT_UP, 1, track.first_seq, track.first_time_s)
            note_rates(track, tuning, signal, healthy_a, healthy_b)
            signal.after_reset = True
        track.shift_seq, track.shift_direction = track.seq, 1
    elif track.repair == AWAITED and _has_worked(track, tuning):
        track.repair = WORKED
        if is_on(tuning, REPAIRED):
            signal = inform(track, outbox, REPAIRED, track.first_seq, track.first_time_s)
            note_rates(track, tuning, signal, healthy_a, healthy_b)
            if healthy_a < MIN_DEFECTS:
                signal.rate_before = signal.defects_before = math.nan
            signal.after_reset, signal.unconfirmed = True, track.count == track.late_count
    elif track.repair == WORKED and a > WATCHED_DEFECTS:
        track.repair = NOT_WATCHED

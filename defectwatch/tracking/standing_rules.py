"""`limit`, `warn` and `no_defects`: the rules that stay open until they resolve."""

import math

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import log_evidence, mean_of
from defectwatch.tracking.dtypes import (
    LIMIT,
    NO_DEFECTS,
    Outbox,
    Track,
    Tuning,
)
from defectwatch.tracking.inspection import floor_and_gain, is_imperfect, true_mean_of
from defectwatch.tracking.mixture import beta_of, likeliest
from defectwatch.tracking.signals import MIN_DEFECTS, fire, is_on, resolve, rests_on_silence
from defectwatch.tracking.summary import OBSERVED, UNBOUNDED, cdf


@compiled
def judge_threshold(track: Track, view: Track, tuning: Tuning, outbox: Outbox, rule: int) -> None:
    """`limit` or `warn`, judged on the runs of `view`."""
    beta, firing = beta_of(track), track.firing >> rule & 1
    threshold = tuning.limit if rule == LIMIT else tuning.warn
    if not (threshold > 0 and is_on(tuning, rule)):
        if firing:
            resolve(track, outbox, rule)
        return
    floor, gain = floor_and_gain(beta, tuning)
    observed = floor + gain * threshold
    # The moments settle most cases, as a median is within one sd of the mean.
    if firing:
        if view.mean - math.sqrt(view.variance) > observed:
            return
    elif view.mean < observed or track.count - track.late_count < MIN_DEFECTS:
        return
    rate = UNBOUNDED if is_imperfect(beta, tuning) else OBSERVED
    below = cdf(view, tuning, outbox.cuts, rate, threshold)
    if not firing and below < tuning.tail:
        run = likeliest(view, observed, math.inf)
        signal = fire(track, outbox, rule, 1, run.since_seq, run.since_time_s)
        if run.before_b:
            signal.rate_before = true_mean_of(beta, tuning, run.before_a, run.before_b)
            signal.defects_before = run.before_a
    elif firing and below > (0.5 if view.mean < observed else 1 - tuning.tail):
        # Either way the rate that is shown is under the threshold, as it stays in its interval.
        run, signal = likeliest(view, 0.0, observed), resolve(track, outbox, rule)
        signal.unconfirmed = rests_on_silence(track, run)
    elif firing and below > 0.5:
        track.pool_room /= 4  # look again soon


@compiled
def judge_clean_run(track: Track, tuning: Tuning, outbox: Outbox) -> None:
    """`no_defects`: is the run since the last defect too long for the rate before it?"""
    beta, on = beta_of(track), is_on(tuning, NO_DEFECTS)
    if track.firing >> NO_DEFECTS & 1:
        if track.clean == 0 or not on:
            resolve(track, outbox, NO_DEFECTS)
    elif on and track.clean > 0 and track.clean_a >= MIN_DEFECTS:
        chance = log_evidence(beta, track.clean_a, track.clean_b, 0.0, track.clean)
        if chance < tuning.clean_log_probability:
            signal = fire(track, outbox, NO_DEFECTS, -1, track.clean_seq, track.clean_time_s)
            signal.rate_before = mean_of(beta, track.clean_a, track.clean_b)

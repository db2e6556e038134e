"""`shift_up` and `shift_down`. The evidence says whether; the runs say how far and since when."""

import math

from defectwatch.tracking import evidence
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of, score_of
from defectwatch.tracking.dtypes import SHIFT_DOWN, SHIFT_UP, Outbox, Run, Signal, Track, Tuning
from defectwatch.tracking.inspection import true_mean_of
from defectwatch.tracking.lots import note_shift
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.signals import fire, is_on, rests_on_silence

MIN_SHIFT = 1.15  # in the odds
UNDO_GAIN = 3.0  # a shift is taken back when the odds on the oldest run have grown this much
# Wider than a 95% interval, as an alert comes just when chance has made the change look large.
RANGE_SDS = 2.5
RIVAL_SHARE = 0.05  # of the chosen run's weight: another run with this much may be the true one
RIVAL_RISE = 1.1
SURE = 4.0  # a normal score; high, as the run was picked for being low


@compiled
def _range_end(beta: float, tuning: Tuning, a: float, b: float, sds: float) -> float:
    log_margin = min(max(sds * math.sqrt(1 / a + beta / b), -30.0), 30.0)
    return true_mean_of(beta, tuning, a * math.exp(log_margin), b)


@compiled
def note_rates(
    track: Track, tuning: Tuning, signal: Signal, before_a: float, before_b: float
) -> None:
    """Give a signal the rate before, and the baseline as the rate after."""
    beta, a, b = beta_of(track), track.baseline_a, track.baseline_b
    signal.rate_before = true_mean_of(beta, tuning, before_a, before_b)
    signal.defects_before = before_a
    signal.rate_after = true_mean_of(beta, tuning, a, b)
    signal.after_lower = _range_end(beta, tuning, a, b, -RANGE_SDS)
    signal.after_upper = _range_end(beta, tuning, a, b, RANGE_SDS)


@compiled
def _allow_for_longer_runs(track: Track, tuning: Tuning, signal: Signal, chosen: Run) -> None:
    """A small rise is often found at a burst, so the range takes in the other likely runs."""
    beta = beta_of(track)
    for i in range(track.run_count):
        run = track.runs[i]
        has_risen = true_mean_of(beta, tuning, run.a, run.b) > RIVAL_RISE * signal.rate_before
        is_likely = run.weight > RIVAL_SHARE * chosen.weight
        if has_risen and is_likely and run.since_seq < chosen.since_seq:
            lower = _range_end(beta, tuning, run.a, run.b, -1.0)
            signal.after_lower = min(signal.after_lower, lower)


@compiled
def _make_baseline(track: Track, run: Run) -> None:
    track.baseline_a, track.baseline_b, track.baseline_seq = run.a, run.b, run.since_seq
    for i in range(track.run_count):
        other = track.runs[i]
        is_new = other.since_seq > run.since_seq
        other.before_a, other.before_b = (run.a, run.b) if is_new else (0.0, 0.0)
    evidence.forget(track)


@compiled
def _shifted_run(track: Track, direction: int) -> int:
    """The likeliest run that has left its baseline in this direction, or -1."""
    best, most = -1, 0.0
    for i in range(track.run_count):
        run = track.runs[i]
        if run.before_b and run.weight > most:
            ratio = run.a * run.before_b / (run.b * run.before_a)
            if ratio > MIN_SHIFT if direction > 0 else ratio * MIN_SHIFT < 1:
                best, most = i, run.weight
    return best


@compiled
def _needs_silence(track: Track, run: Run, before_a: float, before_b: float) -> bool:
    """Whether a fall is in doubt without the events since the last defect."""
    if not rests_on_silence(track, run):
        return False
    beta, earlier = beta_of(track), run.b - track.clean
    before = mean_of(beta, before_a, before_b)
    return earlier <= 0 or score_of(beta, run.a, earlier, before) < SURE


@compiled
def _did_not_last(track: Track, oldest: Run) -> bool:
    """Whether the last shift was chance: the line is again likely to be as it was before."""
    if oldest.since_seq >= track.baseline_seq or oldest.weight <= max(track.undo_weight, 0.5):
        return False
    moved = oldest.a / oldest.b / track.undo_odds if track.undo_odds else 1.0
    return bool(1 / MIN_SHIFT < moved**2 < MIN_SHIFT)


@compiled
def judge_shift(track: Track, tuning: Tuning, outbox: Outbox) -> None:
    """The new run becomes the baseline, even if the rule is off."""
    oldest = track.runs[0]
    if _did_not_last(track, oldest):
        _make_baseline(track, oldest)
        track.shift_direction = track.watches_drift = 0
    direction = evidence.direction(track, tuning)
    index = _shifted_run(track, direction) if direction else -1
    if index < 0:
        return
    run = track.runs[index]
    before_a, before_b = run.before_a, run.before_b
    if direction > 0 and before_b > track.normal_b:
        track.normal_a, track.normal_b = before_a, before_b
    _make_baseline(track, run)
    track.undo_odds = before_a / before_b
    track.undo_weight = UNDO_GAIN * oldest.weight / (1 + (UNDO_GAIN - 1) * oldest.weight)
    note_shift(track, direction)
    track.watches_drift = direction > 0
    if direction < 0:
        track.block_count = 0
    # A run that began before the last shift was reported only corrects the size of that shift.
    if direction != track.shift_direction or run.since_seq > track.shift_seq:
        track.shift_seq, track.shift_direction = track.seq, direction
        rule = SHIFT_UP if direction > 0 else SHIFT_DOWN
        if is_on(tuning, rule):
            signal = fire(track, outbox, rule, direction, run.since_seq, run.since_time_s)
            note_rates(track, tuning, signal, before_a, before_b)
            if direction > 0:
                _allow_for_longer_runs(track, tuning, signal, run)
            signal.unconfirmed = direction < 0 and _needs_silence(track, run, before_a, before_b)

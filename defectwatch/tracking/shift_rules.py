"""`shift_up` and `shift_down`: a new run has begun, at a rate unlike the baseline's."""

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import log_evidence, mean_of, normal_cdf, score_above
from defectwatch.tracking.dtypes import (
    SHIFT_DOWN,
    SHIFT_UP,
    Outbox,
    Run,
    Track,
    Tuning,
)
from defectwatch.tracking.inspection import floor_and_gain, true_mean_of
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.signals import fire, is_on, rests_on_silence

MIN_SHIFT = 1.25


@compiled
def _direction(beta: float, floor: float, run: Run) -> int:
    """1 or -1 if the run's true rate is MIN_SHIFT times above or below its baseline, else 0."""
    if run.before_b == 0:
        return 0
    now = max(mean_of(beta, run.a, run.b) - floor, 0.0)
    before = max(mean_of(beta, run.before_a, run.before_b) - floor, 0.0)
    return int(now > MIN_SHIFT * before) - int(now * MIN_SHIFT < before)


@compiled
def _is_confirmed(track: Track, run: Run) -> bool:
    """A shift must not rest on one outlier: the run's other lots have to favour it too."""
    if track.outlier_seq < run.since_seq:
        return True
    if track.earlier_outlier_seq >= max(run.since_seq, track.outlier_seq - 2):
        return True
    if track.outlier_seq == track.seq:
        return False  # it has been reported as an outlier, so the next lot can be waited for
    beta = beta_of(track)
    count = track.baseline_a - run.before_a
    size = track.baseline_b - run.before_b + beta * count
    new = log_evidence(beta, run.a, run.b, count, size)
    return new - log_evidence(beta, run.before_a, run.before_b, count, size) > 1


@compiled
def _make_baseline(track: Track, run: Run) -> None:
    track.baseline_a, track.baseline_b, track.baseline_seq = run.a, run.b, run.since_seq
    for i in range(track.run_count):
        other = track.runs[i]
        is_new = other.since_seq > run.since_seq
        other.before_a, other.before_b = (run.a, run.b) if is_new else (0.0, 0.0)


@compiled
def _shifted_run(track: Track, tuning: Tuning) -> tuple[int, int]:
    """Where a shift is probable enough, its likeliest run and its direction; else direction 0."""
    beta, runs = beta_of(track), track.runs
    floor, _ = floor_and_gain(beta, tuning)
    lean = 0.0
    for i in range(track.run_count):
        lean += runs[i].weight * _direction(beta, floor, runs[i])
    if abs(lean) < 2 * tuning.shift_probability - 1:
        return 0, 0
    direction, probability, best, most = 1 if lean > 0 else -1, 0.0, 0, 0.0
    for i in range(track.run_count):
        run = runs[i]
        if _direction(beta, floor, run) == direction:
            score = score_above(beta, run.a, run.b, run.before_a, run.before_b)
            probability += run.weight * normal_cdf(direction * score)
            if run.weight > most:
                best, most = i, run.weight
    return best, direction if probability > tuning.shift_probability else 0


@compiled
def judge_shift(track: Track, tuning: Tuning, outbox: Outbox) -> None:
    """The new run becomes the baseline, even if the rule is off."""
    beta, oldest = beta_of(track), track.runs[0]
    if oldest.since_seq < track.baseline_seq and oldest.weight > 0.5:
        _make_baseline(track, oldest)  # the last shift did not last
        track.shift_direction = 0
    if oldest.before_b == 0 and oldest.weight > 1 - tuning.shift_probability:
        return
    index, direction = _shifted_run(track, tuning)
    run = track.runs[index]
    if direction == 0 or not _is_confirmed(track, run):
        return
    if direction > 0 and run.before_b > track.normal_b:
        track.normal_a, track.normal_b = run.before_a, run.before_b
    # A run that began before the last shift was reported only corrects the size of that shift.
    if direction != track.shift_direction or run.since_seq > track.shift_seq:
        track.shift_seq, track.shift_direction = track.seq, direction
        rule = SHIFT_UP if direction > 0 else SHIFT_DOWN
        if is_on(tuning, rule):
            signal = fire(track, outbox, rule, direction, run.since_seq, run.since_time_s)
            signal.rate_before = true_mean_of(beta, tuning, run.before_a, run.before_b)
            signal.defects_before = run.before_a
            signal.rate_after = true_mean_of(beta, tuning, run.a, run.b)
            signal.unconfirmed = direction < 0 and rests_on_silence(track, run)
    _make_baseline(track, run)

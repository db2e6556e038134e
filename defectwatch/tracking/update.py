"""What one event does to a line's track."""

import math

from defectwatch.events import BETA
from defectwatch.tracking import drift, evidence, mixture, variation
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.dtypes import Outbox, Track, Tuning
from defectwatch.tracking.lots import take_in_lot
from defectwatch.tracking.repair import judge_repair
from defectwatch.tracking.shift_rules import judge_shift


@compiled
def _add(total: float, rest: float, value: float) -> tuple[float, float]:
    """Add to the sum total + rest, where `rest` keeps what `total` has no digits for."""
    rounded = total + value
    taken = rounded - total
    rest += (total - (rounded - taken)) + (value - taken)
    total = rounded + rest
    return total, rest - (total - rounded)


@compiled
def _is_single_item(track: Track, size: float) -> bool:
    """Any other event is a lot, and so is every event of a Gamma line."""
    return bool(track.model == BETA and size == 1)


@compiled
def _pool(track: Track, size: float) -> bool:
    """Note a clean event, and leave it in the pool if there is room."""
    if track.pool == 0:
        track.pool_seq, track.pool_time_s = track.seq, track.time_s
        if track.clean == 0:
            track.clean_seq, track.clean_time_s = track.seq, track.time_s
    if not track.pool + size < track.pool_room:
        return False
    track.pool += size
    return True


@compiled
def _note_rate_at_defect(track: Track) -> None:
    """Keep the rate that the coming clean run will be held against.

    It is the lowest of three, so that neither a bad spell nor a mended one makes clean look odd.
    The rate before a rise counts until the new rate has lasted as long.
    """
    run = mixture.likeliest(track, 0.0, math.inf)
    if run.a * track.baseline_b < track.baseline_a * run.b:
        track.clean_a, track.clean_b = run.a, run.b
    else:
        track.clean_a, track.clean_b = track.baseline_a, track.baseline_b
    is_lower = track.normal_a * track.clean_b < track.clean_a * track.normal_b
    if is_lower and track.normal_b > track.baseline_b:
        track.clean_a, track.clean_b = track.normal_a, track.normal_b


@compiled
def _learn(track: Track, tuning: Tuning, outbox: Outbox, count: float, size: float) -> bool:
    beta = mixture.beta_of(track)
    is_lot, is_outlier = not _is_single_item(track, size), False
    discount = trust = kept = 1.0
    if is_lot:
        is_outlier = take_in_lot(track, tuning, outbox, count, size)
        discount = variation.discount(track, track.correlation, size)
        if count and track.baseline_b:
            # Lots vary more at a higher rate, so a high one says less than its discount allows.
            factor = variation.skew(track, count, size)
            sure = variation.sure_share(track, variation.usual_rate(track))
            trust = factor ** (sure * (1 - track.power) / 3)
            kept = 1 / factor if is_outlier else 1.0
    if count == 0 and _pool(track, math.inf if is_outlier else size / discount):
        return False

    if not is_lot:
        evidence.weigh_item(track, count)
    elif track.seq > track.first_seq or track.baseline_b > beta:
        evidence.weigh_lot(track, tuning, count, size, is_outlier)
    pool, count, size = track.pool, count / discount, size / discount
    mixture.fold(track, tuning, count, size, trust, is_outlier)
    if kept < 1:
        newest = track.runs[track.run_count - 1]
        newest.a, newest.b = variation.weakened(track, newest.a, newest.b, kept)
    mixture.settle(track)
    track.clean = 0.0 if count else track.clean + pool + size
    track.baseline_b += pool
    if not is_outlier:
        track.baseline_a += count
        track.baseline_b += size - beta * count
        judge_shift(track, tuning, outbox)
        if track.repair:
            judge_repair(track, tuning, outbox)
        if drift.add(track, count, pool + size) and track.watches_drift:
            drift.judge_drift(track, tuning, outbox)
    if count:
        _note_rate_at_defect(track)
    return True


@compiled
def take_late(track: Track, count: float, size: float) -> None:
    """Count an event that tells nothing of the present: it goes into the totals only."""
    track.seq += 1
    track.size, track.size_rest = _add(track.size, track.size_rest, size)
    track.count, track.count_rest = _add(track.count, track.count_rest, count)
    track.late_count += count
    track.late_size += size
    track.late_since_cause += 1


@compiled
def take(
    track: Track, tuning: Tuning, outbox: Outbox, count: float, size: float, time_s: float
) -> bool:
    """Count an event and judge the one-off rules. Returns whether the runs changed."""
    track.seq += 1
    track.time_s = time_s
    track.size, track.size_rest = _add(track.size, track.size_rest, size)
    if size == 0:
        return False
    if count == 0 and _is_single_item(track, size) and _pool(track, size):
        return False  # a pass: most events end here
    track.count, track.count_rest = _add(track.count, track.count_rest, count)
    if track.run_count == 0:
        mixture.begin(track)
    return _learn(track, tuning, outbox, count, size)

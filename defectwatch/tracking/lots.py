"""Which lots teach the model of a lot, and when.

A change of the process must not pass for variation, or it would hide itself. So what is learned
while a shift may be under way is used only when that has blown over, and outliers wait to show
whether they stand alone, begin a shift or are a habit.
"""

from defectwatch.events import BETA
from defectwatch.tracking import evidence, mixture, variation, worst_lots
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.dtypes import Outbox, Track, Tuning
from defectwatch.tracking.lot_rules import FREAK, ORDINARY, OUTLYING, judge_lot
from defectwatch.tracking.signals import MIN_DEFECTS, missing_defects

HABIT_LOTS = 60  # outliers this close together are a habit
HABIT_SHIFTS = 2.5  # and so are more shifts to and fro than this, in about as many lots
MAX_WAIT_LOTS = 15  # a shift that takes longer to show is too small to pass for variation
YOUNG_LOTS = 10  # until then, lots that differ are likelier to vary than to have shifted
SMALL_LOT_DEFECTS = 15  # with more, a lot is large, however few the line has had before
BLIND_DEFECTS = 7.0  # with so many missing, the inspection may have failed
FAR_MORE_VARIED = 0.5  # a fall in the worth of a lot that makes the runs' weights worthless

# `Track.outliers`
NONE, LONE, LONE_FREAK, HABIT = range(4)


@compiled
def _adopt(track: Track, rate: float) -> bool:
    """Returns whether the lots have turned out to vary far more than was thought."""
    size = track.lots_size
    before = variation.discount(track, variation.cautious_correlation(track, rate), size)
    variation.adopt(track, rate)
    variation.reweigh(track, rate)
    return before < FAR_MORE_VARIED * variation.discount(track, track.correlation, size)


@compiled
def _learn(track: Track, count: float, size: float) -> float:
    """Returns the baseline's rate, as it will be with the lot."""
    variation.learn(track, count, size)
    rate = variation.usual_rate(track)
    return rate + (count / size - rate) * variation.pull_of(track, size)


@compiled
def _hold_outlier(track: Track, count: float, size: float, is_freak: bool) -> None:
    is_habit = track.outliers != NONE
    track.outliers = HABIT if is_habit else LONE_FREAK if is_freak else LONE
    track.since_outlier = track.lots_waited = 0.0
    track.outlier_counts[0] = track.outlier_counts[1]
    track.outlier_sizes[0] = track.outlier_sizes[1] if is_habit else 0.0
    track.outlier_counts[1], track.outlier_sizes[1] = count, size


@compiled
def _admit_outliers(track: Track) -> bool:
    """Take them as part of the process after all. Returns as `_adopt` does."""
    is_far_more = False
    for i in range(2):
        count, size = float(track.outlier_counts[i]), float(track.outlier_sizes[i])
        if size:
            is_far_more |= _adopt(track, _learn(track, count, size))
            share = variation.worth(track, size) / size
            track.baseline_a += count * share
            track.baseline_b += max(size - mixture.beta_of(track) * count, 0.0) * share
            track.outlier_sizes[i] = 0.0
    return is_far_more


@compiled
def _settle_outliers(track: Track) -> bool:
    """While no shift is under way. Only a freak that stays alone is never admitted."""
    if track.outliers == HABIT:
        track.outliers = LONE
        return _admit_outliers(track)
    if track.outliers == NONE or track.since_outlier < HABIT_LOTS:
        return False
    is_freak, track.outliers = track.outliers == LONE_FREAK, NONE
    return not is_freak and _admit_outliers(track)


@compiled
def _may_be_blind(track: Track, count: float) -> bool:
    """A dead camera's lots, and its first once mended, would pass for wild variation."""
    if count == 0 and track.clean_a >= MIN_DEFECTS and missing_defects(track) > BLIND_DEFECTS:
        return True
    has_fallen = track.shift_direction < 0 and track.baseline_a < BLIND_DEFECTS
    return bool(has_fallen and track.outliers != HABIT)


@compiled
def note_shift(track: Track, direction: int) -> None:
    """The last lots were the start of a shift, so they tell nothing of variation."""
    track.outliers, track.moments = NONE, track.calm_moments
    if track.lots_seen and direction != track.shift_direction:
        track.recent_shifts += 1


@compiled
def take_in_lot(track: Track, tuning: Tuning, outbox: Outbox, count: float, size: float) -> bool:
    """Judge a lot, and learn from it. Returns whether it is held out of the baseline."""
    variation.note_size(track, size)
    verdict = judge_lot(track, tuning, outbox, count, size)
    if track.seq == track.first_seq:
        rate = (count + 0.5) / (size + mixture.beta_of(track))
        track.correlation = variation.cautious_correlation(track, rate)
        return verdict >= OUTLYING

    is_unsettled = track.recent_shifts > HABIT_SHIFTS
    age = min(variation.usual_rate(track) * size, 1.0)
    track.recent_shifts *= 1 - age / HABIT_LOTS
    # So it is if its first defects are a whole lot: its items may well fail together.
    is_unsettled |= count == size == track.count - track.late_count and track.model == BETA
    if verdict != ORDINARY and not is_unsettled:
        if verdict >= OUTLYING:
            _hold_outlier(track, count, size, verdict == FREAK)
        return verdict >= OUTLYING

    track.since_outlier += age
    if _may_be_blind(track, count):
        variation.reweigh(track, variation.usual_rate(track))
        return False
    # A rise takes several small lots to show, so until lots surely vary, a high one may begin it.
    rate = variation.usual_rate(track)
    is_small = rate * size < MIN_DEFECTS and count < SMALL_LOT_DEFECTS
    may_be_rising = is_small and count > rate * size and not variation.sure_share(track, rate)
    is_calm = evidence.is_calm(track, tuning) and not may_be_rising
    is_calm |= track.lots_waited > MAX_WAIT_LOTS
    track.lots_waited = 0.0 if is_calm else track.lots_waited + age
    is_far_more = is_calm and _settle_outliers(track)
    may_be_shifting = (may_be_rising or track.outliers != NONE) and not is_calm
    if is_unsettled or (track.moments.weight < YOUNG_LOTS and not may_be_shifting):
        is_far_more |= _adopt(track, _learn(track, count, size))
    else:
        if is_calm:
            is_far_more |= _adopt(track, variation.usual_rate(track))
        else:
            variation.reweigh(track, variation.usual_rate(track))
        variation.learn(track, count, size)
    if is_far_more:
        mixture.keep_only_baseline(track)
        evidence.forget(track)
        worst_lots.forget(track)
    return False

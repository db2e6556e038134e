"""`current`: a mixture of posteriors, one for each time the present run may have begun.

This is Bayesian online change-point detection (Adams and MacKay, 2007), with time counted in
expected defects, so that it works alike at 5 ppm and at 20%. Clean events wait in a pool and are
folded in together, at the next defect or when the pool is full.
"""

import math

from defectwatch.events import BETA
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import log_evidence, mean_of, variance_of
from defectwatch.tracking.dtypes import MAX_RUNS, Run, Track, Tuning

POOL_DEFECTS = 0.7  # the pool is full at this many expected defects
NEW_RATE = 2.6  # a new run's prior is exponential, with this many times the present mean
POOL_SHARE = 0.3  # of the passes before a defect, the share that a new run takes as its own

# That prior would take many defects to climb to a rate that is far higher. So defects this many
# times too dense get a prior of their own size, and this share of a defect's chance of a change.
FAR_RATE = 25.0
FAR_SHARE = 0.03

ONE_OFF_ODDS = 0.015  # that an outlier stands alone, against that it begins a run
OLD_DEFECTS = 1000.0  # runs older than this need not be told apart
MAX_BLEND_RATIO = 20.0
NEGLIGIBLE = 1e-12


@compiled
def beta_of(track: Track) -> float:
    return 1.0 if track.model == BETA else 0.0


@compiled
def begin(track: Track) -> None:
    """Start from the prior, at the line's present event."""
    run = track.runs[0]
    run.weight = 1.0
    run.a = track.baseline_a = track.clean_a = track.prior_a
    run.b = track.baseline_b = track.clean_b = track.prior_b
    run.since_seq = track.first_seq = track.seq
    run.since_time_s = track.first_time_s = track.time_s
    track.run_count = 1
    track.mean = mean_of(beta_of(track), run.a, run.b)
    track.variance = variance_of(beta_of(track), run.a, run.b)


@compiled
def keep_only_total(view: Track) -> None:
    """Replace the runs by the exact posterior of all that came in time since the last reset."""
    run, beta = view.runs[0], beta_of(view)
    rest = (view.size - beta * view.count) + (view.size_rest - beta * view.count_rest)
    rest = max(rest - (view.late_size - beta * view.late_count), 0.0)
    run.a, run.b = view.prior_a + max(view.count - view.late_count, 0.0), view.prior_b + rest
    run.weight, run.before_b, view.run_count = 1.0, 0.0, 1
    run.since_seq, run.since_time_s = view.first_seq, view.first_time_s
    view.mean, view.variance = mean_of(beta, run.a, run.b), variance_of(beta, run.a, run.b)


@compiled
def keep_only_baseline(track: Track) -> None:
    """Replace the runs by the baseline, as their weights came from a wrong idea of the lots."""
    run, beta = track.runs[0], beta_of(track)
    if track.baseline_seq <= track.first_seq:
        run.since_seq, run.since_time_s = track.first_seq, track.first_time_s
    else:
        for i in range(track.run_count):
            if track.runs[i].since_seq <= track.baseline_seq:
                run.since_seq, run.since_time_s = track.baseline_seq, track.runs[i].since_time_s
    run.a, run.b = track.baseline_a, track.baseline_b
    run.weight, run.before_b, track.run_count = 1.0, 0.0, 1
    track.mean, track.variance = mean_of(beta, run.a, run.b), variance_of(beta, run.a, run.b)


@compiled
def likeliest(track: Track, low: float, high: float) -> Run:
    """The heaviest run with a mean between low and high, or else the oldest."""
    beta, best, weight = beta_of(track), 0, 0.0
    for i in range(track.run_count):
        run = track.runs[i]
        if run.weight > weight and low <= mean_of(beta, run.a, run.b) <= high:
            best, weight = i, run.weight
    return track.runs[best]


@compiled
def _blend(beta: float, heavy: Run, light: Run) -> tuple[float, float]:
    """The two runs' average (a, b), by weight."""
    if light.weight < NEGLIGIBLE:
        return heavy.a, heavy.b
    share = light.weight / (heavy.weight + light.weight)
    # A vast run is scaled down first, or its past would outvote every small change for good.
    ratio = (light.b + beta * light.a) / (heavy.b + beta * heavy.a)
    of_heavy = (1 - share) * min(MAX_BLEND_RATIO * ratio, 1.0)
    of_light = share * min(MAX_BLEND_RATIO / ratio, 1.0)
    return of_heavy * heavy.a + of_light * light.a, of_heavy * heavy.b + of_light * light.b


@compiled
def _merge_closest(track: Track) -> None:
    """Make room by merging the two neighbours that are nearest in age.

    Dropping the lightest run instead would drop the young ones, which find the next change.
    """
    runs, beta = track.runs, beta_of(track)
    old = OLD_DEFECTS / track.mean
    closest, least = 0, math.inf
    for i in range(MAX_RUNS - 1):
        older, younger = runs[i], runs[i + 1]
        first, second = min(older.b + beta * older.a, old), min(younger.b + beta * younger.a, old)
        cost = max(first, second) / min(first, second)
        if min(older.weight, younger.weight) < NEGLIGIBLE:
            cost = 0.0
        if cost < least:
            closest, least = i, cost
    lighter = closest + int(runs[closest].weight >= runs[closest + 1].weight)
    heavy, light = runs[2 * closest + 1 - lighter], runs[lighter]
    heavy.a, heavy.b = _blend(beta, heavy, light)
    heavy.weight += light.weight
    for i in range(lighter, MAX_RUNS - 1):
        runs[i] = runs[i + 1]
    track.run_count -= 1


@compiled
def _propose(track: Track, tuning: Tuning, count: float, size: float) -> tuple[float, float]:
    """Add the run that begins in the pool or at this event.

    Returns its chance beforehand, and the log probability of the data under it.
    """
    beta, rate = beta_of(track), track.mean
    run = track.runs[track.run_count]
    run.before_a, run.before_b = track.baseline_a, track.baseline_b
    own = track.pool * POOL_SHARE if count else track.pool
    from_pool = count == 0 and track.pool > 0
    run.since_seq = track.pool_seq if from_pool else track.seq
    run.since_time_s = track.pool_time_s if from_pool else track.time_s

    # Near 100% it is the passes that are rare, and so set the pace.
    pace = min(rate, max(1 - rate, 1e-16)) if beta else rate
    chance, new_rate = tuning.hazard * pace * (track.pool + size), NEW_RATE * rate
    if count:
        density = max(count / (track.clean + track.pool + size), (count - 1) / size)
        if density > FAR_RATE * rate:
            chance, new_rate = max(chance, tuning.hazard * FAR_SHARE), density
    prior_b = max(1 / new_rate - beta, beta)
    run.a, run.b = 1 + count, prior_b + own + size - beta * count
    evidence = log_evidence(beta, 1.0, prior_b, count, own + size)
    if own < track.pool:
        evidence += (track.pool - own) * (math.log1p(-min(rate, 0.99)) if beta else -rate)
    return min(chance, tuning.max_hazard), evidence


@compiled
def fold(
    track: Track, tuning: Tuning, count: float, size: float, trust: float, is_outlier: bool
) -> None:
    """Update the runs with the pool, followed by `count` defects in `size`.

    `trust` is how far the event counts in choosing between the runs.
    """
    beta, runs, old_runs = beta_of(track), track.runs, track.run_count
    whole = track.pool + size
    if runs[0].b == 0:  # an improper prior predicts nothing, so nothing can differ from it
        runs[0].a += count
        runs[0].b = whole
    else:
        chance, evidence = _propose(track, tuning, count, size)
        runs[old_runs].weight = odds = chance / (1 - chance)
        one_off = ONE_OFF_ODDS * odds if is_outlier else 0.0
        for i in range(old_runs):
            run = runs[i]
            fit = math.exp(
                min(trust * (log_evidence(beta, run.a, run.b, count, whole) - evidence), 600.0)
            )
            run.weight *= max(fit, one_off)
            if fit >= one_off:
                run.a += count
                run.b += whole - beta * count
        track.run_count += 1
    track.pool = 0.0


@compiled
def settle(track: Track) -> None:
    """After `fold`: scale the weights to sum to 1, note the moments and make room."""
    beta, runs = beta_of(track), track.runs
    total = mean = variance = 0.0
    for i in range(track.run_count):
        total += runs[i].weight
    for i in range(track.run_count):
        run = runs[i]
        run.weight = max(run.weight / total, 1e-100)
        mean += run.weight * mean_of(beta, run.a, run.b)
    for i in range(track.run_count):
        run = runs[i]
        gap = mean_of(beta, run.a, run.b) - mean
        variance += run.weight * (variance_of(beta, run.a, run.b) + gap * gap)
    track.mean, track.variance = mean, variance
    track.pool_room = POOL_DEFECTS / mean
    if track.run_count == MAX_RUNS:
        _merge_closest(track)

"""The model of a lot: its own rate is the process average times a factor whose mean is 1.

Two things are learned of that factor, from the lots' moments about the baseline. `variation` is
its variance on the log-odds scale (Gamma: log). A lot counts as fewer items than it has on that
account, with its rate unchanged, so the average comes out right whatever the factor's shape.

`power` is that shape, as in Tweedie's family, where skewness is `power` times the spread. It is 1
where defects come in clumps of one size, 2 for a gamma factor and about 3 for a lognormal one. It
says how far a high lot can stray by chance.
"""

import numpy as np

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of
from defectwatch.tracking.dtypes import Track
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.signals import MIN_DEFECTS

MEMORY_LOTS = 400  # a lot that expects under one defect ages the rest by that much only
EARLY_VARIATION = 0.03  # assumed before the first lots, and gone after a dozen
CAUTION_LOTS = 4.0  # after this many, the variation is taken as twice what they show
CHANCE_LOTS = 16.0  # after this many lots, chance alone can double their variance
RESUMED_LOTS = 100.0  # the weight of a variation that comes without the moments behind it
TAKEN_OVER_LOTS = 20.0  # the same from format 1, whose tracker often learned too little
FIRST_POWER, FIRST_POWER_LOTS = 3.0, 100.0  # assumed, and with the weight of so many lots
MAX_POWER = 3.15
MAX_MOMENT = 1e38  # that a track has room for
REWEIGH_RATIO = 1.04


@compiled
def usual_rate(track: Track) -> float:
    return mean_of(beta_of(track), track.baseline_a, track.baseline_b)


@compiled
def correlation(track: Track, variation: float, rate: float) -> float:
    """Between two items of a lot; for Gamma, the extra variance per unit of exposure."""
    variation += EARLY_VARIATION / (1 + track.lots_scored / 2) ** 2
    if beta_of(track):
        spread = variation * rate * (1 - rate)
        return float(spread / (1 + spread))
    return float(variation * rate)


@compiled
def cautious_correlation(track: Track, rate: float) -> float:
    """It errs high while lots are few, as too little would pass for a shift."""
    return correlation(
        track, track.variation * (1 + CAUTION_LOTS / max(track.lots_scored, 1)), rate
    )


@compiled
def sure_share(track: Track, rate: float) -> float:
    """How much of the variation is more than chance could have shown."""
    expected = rate * (1 - beta_of(track) * rate) * track.lots_size
    by_chance = CHANCE_LOTS / (max(track.lots_scored, 1.0) * min(expected, 1.0) * expected)
    return float(1 - (by_chance / track.variation) ** 2) if track.variation > by_chance else 0.0


@compiled
def discount(track: Track, correlation: float, size: float) -> float:
    """By how much a lot tells less than as many separate items would."""
    return 1 + (size - beta_of(track)) * correlation


@compiled
def worth(track: Track, size: float) -> float:
    """The size that a lot counts as."""
    return size / discount(track, track.correlation, size)


@compiled
def skew(track: Track, count: float, size: float) -> float:
    """The lot's likeliest factor, where that is above 1. High lots stray further than low ones."""
    excess = count / (usual_rate(track) * size) - 1
    return 1 + max(excess, 0.0) * (1 - worth(track, size) / size)


@compiled
def clump_and_spread(track: Track, discount: float) -> tuple[float, float]:
    """Split a lot's variance, which is `discount` times chance's, by the learned shape.

    Counted in clumps of the first number of defects, it varies by chance and by a gamma factor.
    That factor adds the second number times the variance of chance.
    """
    clump = 1 + (discount - 1) * max(2 - track.power, 0.0)
    return clump, discount / clump - 1


@compiled
def note_size(track: Track, size: float) -> None:
    """Keep `lots_size` at the size of the lot that the typical item comes in."""
    before = track.lots_size
    if track.lots_seen == 0:
        track.lots_size, track.power = size, FIRST_POWER
        if before and track.run_count:
            _take_over(track)
    else:
        track.lots_size += (size - before) * size / (track.lots_seen + size)
        scale = (worth(track, before) / worth(track, track.lots_size)) ** 2
        track.moments.weight *= scale
        track.calm_moments.weight *= scale
    track.lots_seen = track.lots_seen * (1 - 1 / MEMORY_LOTS) + size


@compiled
def _take_over(track: Track) -> None:
    """Go on from a `variation` that another tracker learned."""
    moments = track.moments
    rate = usual_rate(track) if track.seq > track.first_seq else 0.0  # a reset leaves none
    track.correlation = correlation(track, track.variation, rate)
    moments.weight = track.lots_scored = moments.weight or min(track.lots_scored, TAKEN_OVER_LOTS)
    moments.square = track.variation / (1 + beta_of(track) * track.variation * rate * (1 - rate))
    moments.cube = min(FIRST_POWER * moments.square * moments.square, MAX_MOMENT)
    track.calm_moments = moments


@compiled
def pull_of(track: Track, size: float) -> float:
    """The share that a lot will have of the baseline."""
    own = worth(track, size)
    return float(own / (own + track.pool + track.baseline_b + beta_of(track) * track.baseline_a))


@compiled
def learn(track: Track, count: float, size: float) -> None:
    """Welford's update of the moments, for a lot that is about to join the baseline."""
    beta, moments = beta_of(track), track.moments
    seen, of = track.baseline_a, track.pool + track.baseline_b + beta * track.baseline_a
    if track.baseline_seq <= track.first_seq:  # lots are compared with lots, not with the prior
        seen, of = seen - track.prior_a, of - track.prior_b - beta * track.prior_a
    if not of > 0:
        return
    rate, counts_as = max(seen, 0.0) / of, worth(track, size)
    pull = counts_as / (counts_as + of)
    weight = (counts_as / worth(track, track.lots_size) * min(2 - 2 * pull, 1.0)) ** 2
    moments.weight = moments.weight * (1 - min(rate * size, 1) * weight / MEMORY_LOTS) + weight
    # What chance gives is taken out as the lot itself shows it, which leaves the least noise.
    own = count / size
    gap = own - rate
    square = (1 - pull) * gap * gap - (own * (1 - 2 * beta * rate) + beta * rate * rate) / size
    cube = (1 - pull) ** 2 * gap**3 - (3 * gap - 2 / size) * own * (1 - beta * rate) / size
    # Moments are relative to the mean, which this lot moves: the old ones by their share.
    share = weight / moments.weight
    new, moved = rate + gap * pull, gap * min(pull, weight / (moments.weight + 1))
    scale = new * (1 - beta * new)
    old = (1 - moved / new) * (1 + beta * moved / (1 - beta * new))
    square = (1 - share) * moments.square * old**2 + share * square / (1 - beta / size) / scale**2
    cube = (1 - share) * moments.cube * old**3 + share * cube / scale**3
    if scale > 0 and abs(square) + abs(cube) < MAX_MOMENT:
        # It may go a little below 0, or chance alone would lift its average.
        moments.square, moments.cube = max(square, -0.5 / (scale * track.lots_size)), cube


@compiled
def adopt(track: Track, rate: float) -> None:
    """Make the model of a lot from the moments, at this rate of the baseline."""
    beta, moments = beta_of(track), track.moments
    track.calm_moments, track.lots_scored = moments, moments.weight
    square, scale = max(moments.square, 0.0) * min(moments.weight, 1.0), rate * (1 - beta * rate)
    if track.count - track.late_count < MIN_DEFECTS and moments.weight < CAUTION_LOTS:
        square = 0.0  # a new line's first defect or two must fall in some lots and not in others
    track.variation = square / (1 - min(beta * square * scale, 0.999))
    track.power = FIRST_POWER
    if square > 1e-30:
        # The shape shows only as far as the factor, and not chance, makes the lots differ.
        expected = scale * track.lots_size
        lots = moments.weight * min(expected, 1.0) / (1 + 1 / (square * expected)) ** 3
        miss = moments.cube / square**2 - FIRST_POWER
        most = 1 + (MAX_POWER - 1) * max(1 - beta * square * scale, 0.0)  # no lot is over 100%
        track.power = min(max(FIRST_POWER + miss * lots / (lots + FIRST_POWER_LOTS), 1.0), most)


@compiled
def weakened(track: Track, a: float, b: float, factor: float) -> tuple[float, float]:
    """A new run keeps its mean, and the one defect (or pass) that its prior stands for."""
    factor += (1 - factor) / max(min(a, b) if beta_of(track) else a, 1.0)
    return a * factor, b * factor


@compiled
def scaled(track: Track, a: float, b: float, since_seq: int, factor: float) -> tuple[float, float]:
    """A run's (a, b), with its data weighed `factor` times as much."""
    if since_seq <= track.first_seq:
        prior_a, prior_b = min(a, track.prior_a), min(b, track.prior_b)
        return prior_a + (a - prior_a) * factor, prior_b + (b - prior_b) * factor
    return weakened(track, a, b, factor)


@compiled
def reweigh(track: Track, rate: float) -> float:
    """Bring the discount up to what is now known, for past lots too. Returns their factor.

    Else the lots before a spike would count for more than the spike, and the line would read low.
    """
    now, size = cautious_correlation(track, rate), track.lots_size
    factor = discount(track, track.correlation, size) / discount(track, now, size)
    if 1 / REWEIGH_RATIO < factor < REWEIGH_RATIO:
        return 1.0
    track.correlation = now
    if factor > 1:  # no item counts for more than one
        counted = track.baseline_b - track.prior_b + track.pool
        factor = min(factor, max((track.size - track.late_size) / max(counted, 1e-300), 1.0))
    for i in range(track.run_count):
        run = track.runs[i]
        run.a, run.b = scaled(track, run.a, run.b, run.since_seq, factor)
    track.baseline_a, track.baseline_b = scaled(
        track, track.baseline_a, track.baseline_b, track.baseline_seq, factor
    )
    for i in range(track.block_count):
        track.blocks[i].count *= factor
        track.blocks[i].size *= factor
    track.pool *= factor
    track.clean *= factor
    return factor


def resume(track: np.void) -> None:
    """Take up a known `variation`, as if it had been learned from the last lots."""
    if track["variation"] > 0:
        track["moments"]["weight"] = track["lots_scored"] = RESUMED_LOTS
        track["lots_size"] = 1 / track["mean"]  # until the next lot, it only says that lots came

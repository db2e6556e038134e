"""`drift`: a rise that a ramp explains better than a step does, and when it will reach the limit.

The past is kept as a few blocks, longer the older they are. After a `shift_up`, a step and a ramp
are fitted to them by least squares, from each of many onsets.
"""

import math

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.dtypes import DRIFT, LIMIT, MAX_BLOCKS, Outbox, Signal, Track, Tuning
from defectwatch.tracking.inspection import floor_and_gain
from defectwatch.tracking.mixture import beta_of
from defectwatch.tracking.signals import fire, is_on

BLOCK_DEFECTS = 16.0  # expected, in the newest block
ONSETS_PER_BLOCK = 3
RAMP_LOG_ODDS = 2.5  # of a ramp against a step, for an alert
RISE_LOG_ODDS = 9.0  # of a step against no change, at the least
STEP_LOG_ODDS = 6.0  # of a step against a ramp, to stop watching
MIN_RAMP_BLOCKS = 4
RANGE_SDS = 1.4  # 1.28 for 80%, and more as an alert comes when the ramp looks steep


@compiled
def _merge_blocks(track: Track) -> None:
    """Merge the neighbours that are shortest for their age."""
    blocks, age, best, least = track.blocks, 0.0, 0, math.inf
    for i in range(MAX_BLOCKS - 2, -1, -1):
        age += blocks[i + 1].size
        cost = (blocks[i].size + blocks[i + 1].size) / (age + blocks[i].size)
        if cost <= least:
            best, least = i, cost
    blocks[best].count += blocks[best + 1].count
    blocks[best].size += blocks[best + 1].size
    _drop_blocks(track, best + 1, 1)


@compiled
def _drop_blocks(track: Track, first: int, count: int) -> None:
    track.block_count -= count
    for i in range(first, track.block_count):
        track.blocks[i] = track.blocks[i + count]


@compiled
def add(track: Track, count: float, size: float) -> bool:
    """Note discounted data. Returns whether that closed a block."""
    if track.block_count:
        block = track.blocks[track.block_count - 1]
        block.count += count
        block.size += size
        if block.size * track.mean < BLOCK_DEFECTS:
            return False
        if track.block_count == MAX_BLOCKS:
            _merge_blocks(track)
    block = track.blocks[track.block_count]
    block.after_seq, block.after_time_s, block.count, block.size = track.seq, track.time_s, 0, 0
    track.block_count += 1
    return True


@compiled
def _fit(track: Track, age: float, is_ramp: bool) -> tuple[float, float, float, float, float]:
    """Fit a change that began `age` (a size) ago.

    Returns its height (for a ramp, per size) and the precision of that; the blocks' mean rate and
    the precision of that; and how far the shape is now above its own mean.
    """
    beta, start = beta_of(track), 0.0
    total = sum_x = sum_y = sum_xx = sum_xy = 0.0
    for i in range(track.block_count - 2, -1, -1):
        count, size = float(track.blocks[i].count), float(track.blocks[i].size)
        late, early = max(age - start, 0.0), max(age - start - size, 0.0)
        x = (late - early) / size * ((late + early) / 2 if is_ramp else 1.0)
        level = (count + BLOCK_DEFECTS) / (size + BLOCK_DEFECTS / track.mean)
        weight, y = size / (level * max(1 - beta * level, 1e-6)), count / size
        total += weight
        sum_x += weight * x
        sum_y += weight * y
        sum_xx += weight * x * x
        sum_xy += weight * x * y
        start += size
    precision = max(sum_xx - sum_x * sum_x / total, 1e-300)
    height = (sum_xy - sum_x * sum_y / total) / precision
    return height, precision, sum_y / total, total, age - sum_x / total


@compiled
def _onset(track: Track, index: int) -> tuple[int, float]:
    """The block and the age of an onset. They count back from the newest closed block."""
    back, part = divmod(index, ONSETS_PER_BLOCK)
    block, age = track.block_count - 2 - back, 0.0
    for i in range(block + 1, track.block_count - 1):
        age += track.blocks[i].size
    return block, age + track.blocks[block].size * (part + 1) / ONSETS_PER_BLOCK


@compiled
def _moment_of(track: Track, index: int) -> tuple[int, float]:
    """The event and time of an onset, as if its block's events had come evenly."""
    first, share = _onset(track, index)[0], (index % ONSETS_PER_BLOCK + 1) / ONSETS_PER_BLOCK
    start, end = track.blocks[first], track.blocks[first + 1]
    seq = end.after_seq + 1 - math.ceil(share * (end.after_seq - start.after_seq))
    return seq, end.after_time_s - share * (end.after_time_s - start.after_time_s)


@compiled
def _evidence(track: Track, is_ramp: bool) -> tuple[float, int]:
    """The log likelihood ratio of a rise of this shape, summed over onsets, and the best onset."""
    most, total, best = 0.0, 1.0, 0
    for index in range((track.block_count - 1) * ONSETS_PER_BLOCK - 1):
        height, precision, _, _, _ = _fit(track, _onset(track, index)[1], is_ramp)
        fit = max(height, 0.0) ** 2 * precision / 2
        if fit > most:
            most, total, best = fit, total * math.exp(most - fit) + 1, index
        else:
            total += math.exp(fit - most)
    return most + math.log(total), best


@compiled
def _forecast(track: Track, tuning: Tuning, signal: Signal, evidence: float, first: int) -> None:
    """Average the ramps over their onsets, and solve for the limit by Fieller's method."""
    total = level = slope = level_2 = slope_2 = both = 0.0
    for index in range((track.block_count - 1) * ONSETS_PER_BLOCK - 1):
        height, precision, mean, mean_precision, reach = _fit(track, _onset(track, index)[1], True)
        weight, now = (
            math.exp(max(height, 0.0) ** 2 * precision / 2 - evidence),
            mean + height * reach,
        )
        total += weight
        level += weight * now
        slope += weight * height
        level_2 += weight * (now * now + 1 / mean_precision + reach * reach / precision)
        slope_2 += weight * (height * height + 1 / precision)
        both += weight * (now * height + reach / precision)
    level, slope = level / total, slope / total
    level_variance, slope_variance = level_2 / total - level**2, slope_2 / total - slope**2
    covariance = both / total - level * slope

    beta, block, size = beta_of(track), track.blocks[first], 0.0
    for i in range(first, track.block_count):
        size += track.blocks[i].size
    events = track.seq - block.after_seq
    floor, gain = floor_and_gain(beta, tuning)
    signal.rate_after = min(max(level - floor, 0.0) / gain, 1.0 if beta else math.inf)
    signal.rise_per_event = slope / gain * size / events
    signal.event_s = (track.time_s - block.after_time_s) / events
    gap = floor + gain * tuning.limit - level
    if gap > 0 and not track.firing >> LIMIT & 1:
        a = slope**2 - RANGE_SDS**2 * slope_variance
        b = gap * slope + RANGE_SDS**2 * covariance
        c = gap**2 - RANGE_SDS**2 * level_variance
        root = math.sqrt(max(b * b - a * c, 0.0))
        signal.events_to_limit[0] = max(c / (b + root), 0.0) * events / size
        signal.events_to_limit[1] = gap / slope * events / size
        signal.events_to_limit[2] = (b + root) / a * events / size if a > 0 else math.nan


@compiled
def judge_drift(track: Track, tuning: Tuning, outbox: Outbox) -> None:
    """Each `shift_up` can lead to one alert, so a long ramp has its forecast renewed."""
    if track.block_count <= MIN_RAMP_BLOCKS:
        return
    (ramp, ramp_onset), (step, step_onset) = _evidence(track, True), _evidence(track, False)
    first = _onset(track, ramp_onset)[0]
    is_long = track.block_count - first > MIN_RAMP_BLOCKS
    if step - ramp > STEP_LOG_ODDS:
        track.watches_drift = 0
        _drop_blocks(track, 0, _onset(track, step_onset)[0] + 1)
    elif ramp - max(step, RISE_LOG_ODDS) > RAMP_LOG_ODDS and is_long:
        track.watches_drift = 0
        if is_on(tuning, DRIFT):
            since_seq, since_time_s = _moment_of(track, ramp_onset)
            signal = fire(track, outbox, DRIFT, 1, since_seq, since_time_s)
            _forecast(track, tuning, signal, ramp, first)

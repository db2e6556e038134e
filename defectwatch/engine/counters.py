"""Counter readings to lots: which readings to believe, and when.

A reading older than the last is passed over, unless the clock has gone back. One that cannot be
believed is held until the next bears it out. Nothing is lost by either, as counters add up.
"""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from defectwatch.engine import counter_steps as steps
from defectwatch.engine.clocks import LATE, PACED, TOLERANCE_S
from defectwatch.engine.counter_steps import (
    IMPOSSIBLE,
    INCOMPLETE,
    JITTER,
    NO_BASELINE,
    NOT_BORNE_OUT,
    PAST,
    SOUND,
)
from defectwatch.engine.moments import ABSENT, count_and_size, is_whole
from defectwatch.events import BETA
from defectwatch.tracking.compiling import allocating_entry_point, compiled


class Counters(Struct, frozen=True, omit_defaults=True, gc=False):
    """A line's baselines. They are stored by name, so a new one needs a default."""

    model: float = 0  # 0 until the first reading
    size: float = ABSENT  # the highest readings since the last reset, to take differences from
    count: float = 0
    size_before: float = 0  # what they were before a drop that may yet prove to be a glitch, or 0
    count_before: float = 0
    size_since_drop: float = 0  # and what that drop was counted as
    count_since_drop: float = 0
    size_step: float = 0  # about the largest recent difference, or 0 while none is known
    count_step: float = 0
    owed: float = 0  # defects that were read ahead of their items
    advanced: float = 0  # items that were counted before they were made
    is_behind: float = 0  # whether the readings are far below the baselines
    # Each counter's last value, for readings that give only what has changed.
    last_size: float = ABSENT
    last_count: float = ABSENT
    last_good: float = ABSENT
    comes_in_parts: float = 0
    rollover: float = 0  # of the last reading's mapping
    # A reading that waits to be borne out.
    held_size: float = ABSENT
    held_count: float = 0
    held_gap_s: float = 0  # since the reading before it
    held_unread: float = 0  # a bit for each counter that moved in it and has not been read since
    held_for: float = 0  # readings
    # Times, or 0.
    time_s: float = 0  # of the last reading, and of the one before it
    time_before_s: float = 0
    gap_s: float = 0  # usual between readings
    first_s: float = 0
    cleared_s: float = 0  # since then the counters have only risen
    stale: float = 0  # readings passed over in a row


COUNTERS = np.dtype([(name, np.float64) for name in Counters.__struct_fields__])


def new_counters(lines: int) -> NDArray[np.void]:
    return np.full(lines, np.array(astuple(Counters()), COUNTERS))


# What a reading gave: a lot; or, with a doubt, the reading's own numbers; or, if late, nothing.
RESULT = np.dtype(
    [
        *[(name, np.intp) for name in ("reading", "doubt", "order")],
        *[(name, np.float64) for name in ("count", "size", "time_s")],
    ]
)
STALE = -1  # as a doubt: the reading was passed over
RESULTS_PER_READING = 4

_MANY_DEFECTS = 1000.0  # fewer are believed at once if they are possible, so that no alert waits
_LONG_GAP = 20.0  # times the usual one
_WRONG_CLOCK_S = 3600.0
_STALE_TO_SHOW_A_CHANGE = 10
_STALE_TO_REPORT = 15  # by then, a clock that has changed would have shown itself
_READINGS_WAITED = 2


@allocating_entry_point
def take_readings(
    states: NDArray[Any],
    readings: NDArray[Any],
    line: NDArray[np.intp],
    now_s: float,
    results: NDArray[Any],
) -> int:
    """Write what the readings give into `results`, and return how many that is."""
    n = 0
    for i in range(len(readings)):
        first = n
        n = _take(states[line[i]], readings[i], states[line[i]].rollover, now_s, results, n)
        results["reading"][first:n] = i
    return n


@allocating_entry_point
def finish(states: NDArray[Any], results: NDArray[Any]) -> int:
    """No more readings will come. A result's `reading` is then its line."""
    n = 0
    for line in range(len(states)):
        state, first = states[line], n
        if state.held_size >= 0:
            count, size, state.held_size = state.held_count, state.held_size, ABSENT
            if _needs_no_second(state, count, size, state.rollover):
                n = _count(state, count, size, state.time_s, state.rollover, results, n)
            else:
                n = _give(results, n, NOT_BORNE_OUT, count, size, state.time_s)
        if state.owed > 0:  # their items have been counted, so they go into the totals alone
            fits = state.model != BETA or state.owed <= state.size_step - state.count_step
            n = _give(results, n, SOUND if fits else IMPOSSIBLE, state.owed, 0.0, state.time_s)
            results[n - 1].order, state.owed = LATE, 0.0
        results["reading"][first:n] = line
    return n


@compiled
def _give(
    results: NDArray[Any], n: int, doubt: int, count: float, size: float, time_s: float
) -> int:
    result = results[n]
    result.doubt, result.order, result.count, result.size = doubt, 0, count, size
    result.time_s = time_s if time_s > 0 else math.nan
    return n + 1


@compiled
def _take(
    state: Any, reading: Any, rollover: float, now_s: float, results: NDArray[Any], n: int
) -> int:
    time_s = reading.time_s
    count, size = _filled_in(state, reading, rollover)
    if state.size >= 0 and _is_stale(state, count, size, reading, rollover, now_s):
        if state.stale == _STALE_TO_REPORT and time_s < state.first_s:
            n = _give(results, n, PAST, count, size, time_s)
        return _give(results, n, STALE, count, size, time_s)
    has_moved = _note_values(state, reading)
    if math.isnan(size):
        is_lost = state.model and has_moved
        state.model = reading.model
        return _give(results, n, INCOMPLETE, reading.count, reading.size, time_s) if is_lost else n
    if count < 0:
        return _give(results, n, IMPOSSIBLE, count, size, time_s)

    before_s = state.time_s
    gap_s = time_s - before_s if min(time_s, before_s) > 0 else 0.0
    if state.size < 0 and (_is_all_ones(count) or _is_all_ones(size)):
        state.model = reading.model
        return _give(results, n, NOT_BORNE_OUT, count, size, time_s)
    if state.size < 0:
        state.model, state.count, state.size = reading.model, count, size
        state.first_s = state.cleared_s = max(time_s, 0.0)
        _note_time(state, time_s, 0.0)
        return _give(results, n, SOUND, 0.0, 0.0, time_s)
    if state.held_size >= 0:
        if not _can_judge(state, count, size, reading, gap_s):
            return n
        n = _judge_held(state, count, size, gap_s, rollover, results, n)
    is_doubtful = _is_doubtful(state, count, size, gap_s, rollover)
    _note_time(state, time_s, 0.0 if is_doubtful and state.gap_s else gap_s)
    if is_doubtful:
        state.held_count, state.held_size, state.held_gap_s = count, size, gap_s
        state.held_unread, state.held_for = has_moved, 0
        return n
    return _count(state, count, size, time_s, rollover, results, n)


@compiled
def _count(
    state: Any,
    count: float,
    size: float,
    time_s: float,
    rollover: float,
    results: NDArray[Any],
    n: int,
) -> int:
    defects, made, doubt = steps.advance(state, count, size, rollover)
    if doubt:
        n = _give(results, n, doubt, count, size, time_s)
    return _give(results, n, SOUND, defects, made, time_s)


@compiled
def _filled_in(state: Any, reading: Any, rollover: float) -> tuple[float, float]:
    """A counter that is not in the reading keeps its last value."""
    count, size, good = reading.count, reading.size, reading.good
    if not is_whole(reading):
        count = count if count >= 0 else state.last_count
        size = size if size >= 0 else state.last_size
        good = good if good >= 0 else state.last_good
    return count_and_size(count, size, good, rollover)


@compiled
def _note_values(state: Any, reading: Any) -> int:
    """Returns a bit for each counter that has moved."""
    given = _given(reading)
    moved = given & (
        int(reading.count != state.last_count)
        | int(reading.size != state.last_size) << 1
        | int(reading.good != state.last_good) << 2
    )
    state.last_count = reading.count if given & 1 else state.last_count
    state.last_size = reading.size if given & 2 else state.last_size
    state.last_good = reading.good if given & 4 else state.last_good
    state.comes_in_parts = state.comes_in_parts or not is_whole(reading)
    return moved


@compiled
def _given(reading: Any) -> int:
    return int(reading.count >= 0) | int(reading.size >= 0) << 1 | int(reading.good >= 0) << 2


@compiled
def _note_time(state: Any, time_s: float, gap_s: float) -> None:
    if time_s > 0 and time_s != state.time_s:
        state.time_before_s, state.time_s = min(state.time_s, time_s), time_s
    if gap_s > 0:
        state.gap_s = min(gap_s, 2 * state.gap_s or gap_s)


# Old readings


@compiled
def _is_older(state: Any, time_s: float, now_s: float) -> bool:
    """Than the last reading, unless that one's time may have been the wrong one."""
    if not 0 < time_s < state.time_s or time_s <= now_s + TOLERANCE_S < state.time_s:
        return False
    is_near = state.time_s - time_s < max(_WRONG_CLOCK_S, _LONG_GAP * state.gap_s)
    return bool(is_near or time_s <= state.time_before_s)


@compiled
def _is_stale(
    state: Any, count: float, size: float, reading: Any, rollover: float, now_s: float
) -> bool:
    """An older reading has come again or late, unless it shows that the clock went back."""
    time_s = reading.time_s
    if not _is_older(state, time_s, now_s):
        state.stale = 0
        return False
    defects, made = steps.rises(state, count, size, rollover)
    if made == 0:
        return True
    cannot_be_past = time_s > state.cleared_s and size > max(state.size, state.held_size)
    # Before any step is known, the one that is being held shows the pace.
    most = max(steps.reach(state), 0.0 if state.size_step else 4 * (state.held_size - state.size))
    follows_on = 0 < made <= most and defects >= 0 and time_s != state.first_s
    if cannot_be_past or (follows_on and not state.stale):
        state.stale = 0
        return False
    is_new_clock = time_s < state.first_s if math.isnan(now_s) else reading.order == PACED
    is_far_back = time_s < state.time_s - TOLERANCE_S
    if is_new_clock and is_far_back and state.stale >= _STALE_TO_SHOW_A_CHANGE:
        state.size_step *= state.stale + 1  # all that was made meanwhile is in this reading
        state.stale = state.time_s = state.time_before_s = 0
        return False
    state.stale += 1
    return True


# Readings that must be borne out


@compiled
def _is_doubtful(state: Any, count: float, size: float, gap_s: float, rollover: float) -> bool:
    defects, made = steps.rises(state, count, size, rollover)
    if made < 0:  # a drop is believed, unless it may be the baseline or the time that is wrong
        return bool(not state.size_step or gap_s > _LONG_GAP * state.gap_s > 0)
    return made > steps.reach(state) or _are_too_many(state, defects, made)


@compiled
def _are_too_many(state: Any, defects: float, made: float) -> bool:
    is_impossible = state.model == BETA and defects > made + steps.slack(state)
    return bool(is_impossible or defects > max(_MANY_DEFECTS, 10 * state.count_step))


@compiled
def _is_all_ones(value: float) -> bool:
    """What a gateway gives for a register that it could not read."""
    return value >= 2**15 - 1 and value == int(value) and int(value) & int(value) + 1 == 0


@compiled
def _can_judge(state: Any, count: float, size: float, reading: Any, gap_s: float) -> bool:
    if count == state.held_count and size == state.held_size:
        is_sent_twice = gap_s == 0 and reading.time_s > 0
        if is_sent_twice or _is_all_ones(count) or _is_all_ones(size):
            return False
    state.held_unread = 0 if is_whole(reading) else int(state.held_unread) & ~_given(reading)
    state.held_for += 1
    return bool(not state.held_unread or state.held_for > _READINGS_WAITED)


@compiled
def _judge_held(
    state: Any,
    count: float,
    size: float,
    gap_s: float,
    rollover: float,
    results: NDArray[Any],
    n: int,
) -> int:
    """Count the held reading or give it up, by the one that follows it."""
    held_count, held_size, time_s = state.held_count, state.held_size, state.time_s
    state.held_size = ABSENT
    defects, made = steps.rises(state, held_count, held_size, rollover)
    next_defects, next_made = steps.rises(state, count, size, rollover)
    step = steps.difference(held_size, size, max(steps.reach(state), made), rollover)

    if made > steps.reach(state) and (step < -JITTER or 0 <= next_made < made - JITTER):
        return _give(results, n, NOT_BORNE_OUT, held_count, held_size, time_s)
    if made >= 0 and _are_too_many(state, defects, made) and next_defects < defects - JITTER:
        n = _give(results, n, NOT_BORNE_OUT, held_count, held_size, time_s)
        held_count = state.count_before or state.count  # its items stand
    elif (
        not state.size_step and step > 0 and _is_baseline_wrong(state, made, step, gap_s, held_size)
    ):
        state.count, state.size, state.cleared_s = held_count, held_size, max(time_s, 0.0)
        return _give(results, n, NO_BASELINE, held_count, held_size, time_s)
    return _count(state, held_count, held_size, time_s, rollover, results, n)


@compiled
def _is_baseline_wrong(state: Any, made: float, step: float, gap_s: float, size: float) -> bool:
    """The first reading had none to bear it out. The two after it show the line's true pace."""
    reach = max(3 * step, steps.FEW_ITEMS)
    gaps = state.held_gap_s / gap_s if gap_s > 0 else math.nan
    if made >= 0:
        # With no times, it may have been an outage, unless the first reading was a gateway's zeros.
        return bool(made > 7 * reach * (gaps if gaps > 1 else 1.0) and (gaps > 0 or not state.size))
    return bool(gaps > _LONG_GAP or (size + step < state.size and size > reach))


@compiled
def _needs_no_second(state: Any, count: float, size: float, rollover: float) -> bool:
    """Whether the last reading of all can be believed, as the time before it was long enough."""
    defects, made = steps.rises(state, count, size, rollover)
    if _is_all_ones(count) or _is_all_ones(size):
        return False
    if not state.size_step:
        return True
    gaps = max(1.0, state.held_gap_s / state.gap_s) if state.gap_s else 1.0
    return 0 <= made <= steps.reach(state) * gaps and not _are_too_many(state, defects / gaps, made)

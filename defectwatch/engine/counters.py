"""Counter readings to differences.

Where a reading can be taken in two ways, the one that counts less wins: a few items lost widen an
interval a little, while invented ones raise a false alert or hide a true one.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from numba import njit
from numpy.typing import NDArray

from defectwatch.events import BETA


class Counters(Struct, frozen=True, gc=False):
    """A line's baselines. They are stored by name, so a new one needs a default."""

    model: float = 0  # 0 until the first reading
    size: float = 0  # the highest readings since the last reset, which differences are taken from
    count: float = 0
    size_before: float = 0  # what they were before a drop that may yet prove to be a glitch, or 0
    count_before: float = 0
    size_step: float = 0  # about the largest recent difference, or 0 while none is known
    count_step: float = 0
    owed: float = 0  # defects that were counted ahead of their items
    time_s: float = 0  # of the last reading and of the one before it, or 0
    time_before_s: float = 0


COUNTERS = np.dtype([(name, np.float64) for name in Counters.__struct_fields__])

_ALWAYS_A_STEP_BACK = 10.0
_LONGEST_STEP_BACK = 1000.0
_LONGEST_DEFECT_STEP_BACK = 100.0
_FEW_ITEMS = 100.0
_JITTER = 3.0  # two counters are rarely read at the very same moment
_WRONG_CLOCK_S = 3600.0


@njit(cache=True)
def differences(
    states: NDArray[Any],
    line: NDArray[np.intp],
    model: NDArray[np.int8],
    count: NDArray[np.float64],
    size: NDArray[np.float64],
    time_s: NDArray[np.float64],
    rollover: float,
) -> NDArray[np.bool_]:
    """Overwrite readings with what was made since the last. Returns which of them to keep."""
    keep = np.ones(len(line), np.bool_)
    for i in range(len(line)):
        state = states[line[i]]
        if state.model != model[i]:
            _start(state, model[i], count[i], size[i])
            count[i] = size[i] = 0.0
        elif _is_stale(state, size[i], time_s[i]):
            keep[i] = False
            continue
        else:
            defects, made = _advance(state, count[i], size[i], rollover)
            count[i], size[i] = _payable(state, defects, made), made
        if time_s[i] > 0 and time_s[i] != state.time_s:
            state.time_before_s = min(state.time_s or time_s[i], time_s[i])
            state.time_s = time_s[i]
    return keep


@njit(cache=True)
def _start(state: Any, model: int, count: float, size: float) -> None:
    state.model, state.count, state.size = model, count, size
    state.count_before = state.size_before = state.count_step = state.size_step = 0.0
    state.owed = state.time_s = state.time_before_s = 0.0


@njit(cache=True)
def _is_stale(state: Any, size: float, time_s: float) -> bool:
    if not time_s < state.time_s:
        return False
    # One reading dated next year must not silence the line until then.
    last_clock_was_wrong = (
        state.time_before_s < time_s < state.time_s - _WRONG_CLOCK_S
        and size >= state.size
        and state.size_before == 0
    )
    return not last_clock_was_wrong


@njit(cache=True)
def _advance(state: Any, count: float, size: float, rollover: float) -> tuple[float, float]:
    """The defects and items since the last reading."""
    if _is_back_from_glitch(state, count, size):
        state.size, state.size_before = state.size_before, 0.0
        state.count, state.count_before = max(state.count, state.count_before), 0.0

    made = _difference(state.size, size, _wrap_reach(state, count, rollover), rollover)
    count_was_reset = count < state.count / 2 and state.count - count > _JITTER
    fell_far = -made > min(max(state.size / 2, _ALWAYS_A_STEP_BACK), _LONGEST_STEP_BACK)
    if made < 0 and size < state.size and (count_was_reset or fell_far):
        return _restart(state, count, size)
    if made <= 0:
        return _new_defects(state, count, 0.0, rollover), 0.0
    state.size, state.size_before = size, 0.0
    state.size_step = max(made, 0.9 * state.size_step)
    return _new_defects(state, count, made, rollover), made


@njit(cache=True)
def _is_back_from_glitch(state: Any, count: float, size: float) -> bool:
    """A gateway that loses its PLC reports zeros, and then the old readings again."""
    before = state.size_before
    return bool(
        before > 0
        and size >= before - min(before / 10, _LONGEST_STEP_BACK)
        and count >= state.count_before - _JITTER
        and (before <= _FEW_ITEMS or size - state.size > 1.5 * state.size_step)
    )


@njit(cache=True)
def _wrap_reach(state: Any, count: float, rollover: float) -> float:
    """The most items that a drop may stand for, if it is to be a rollover and not a reset."""
    if count >= state.count > 0:  # a reset would have cleared the defects too
        return float(max(10 * state.size_step, 1999.0))
    reach = _reach(state)
    if state.count - count > _JITTER and count + rollover - state.count > reach:
        return 0.0
    return reach


@njit(cache=True)
def _reach(state: Any) -> float:
    """The most items that can be believed to fall between two readings."""
    return float(max(3 * state.size_step, _FEW_ITEMS)) if state.size_step else 1000.0


@njit(cache=True)
def _difference(last: float, reading: float, reach: float, rollover: float) -> float:
    change = reading - last
    if rollover and change < 0 and change + rollover <= min(reach, rollover / 2):
        return change + rollover
    if rollover and rollover - change <= min(_LONGEST_DEFECT_STEP_BACK, rollover / 10):
        return change - rollover  # a step back through zero
    return change


@njit(cache=True)
def _restart(state: Any, count: float, size: float) -> tuple[float, float]:
    """After a reset, the readings are what was made since, if that much can have been."""
    if count < state.count / 2:
        defects, state.count_before, state.count = count, state.count, count
    else:  # only one of the two has been cleared so far
        defects, state.count_before = max(0.0, count - state.count), 0.0
        state.count = max(count, state.count)
    state.size_before, state.size, state.owed = state.size, size, 0.0
    if size > _reach(state) or (defects > size and state.model == BETA):
        return 0.0, 0.0
    return defects, size


@njit(cache=True)
def _new_defects(state: Any, count: float, made: float, rollover: float) -> float:
    if 0 < state.count_before <= count and count - state.count > 1.5 * state.count_step:
        state.count, state.count_before = state.count_before, 0.0  # back from a glitch of its own
    defects = _difference(state.count, count, made + _JITTER, rollover)
    if defects > 0:
        state.count, state.count_before = count, 0.0
        state.count_step = max(min(defects, made), 0.9 * state.count_step)
        return defects
    was_reset = -defects > max(_JITTER, min(state.count / 2, _LONGEST_DEFECT_STEP_BACK))
    if was_reset and count < state.count:
        state.count_before, state.count, state.owed = state.count, count, 0.0
    return 0.0


@njit(cache=True)
def _payable(state: Any, defects: float, made: float) -> float:
    """The defects that this many items can carry. The rest wait for the next reading."""
    is_fraction = state.model == BETA
    defects += state.owed
    room = made if is_fraction or made == 0 else defects
    if is_fraction and defects > made + max(_JITTER, state.count_step):
        # Far more defectives than items: a counter was set by hand, or good was cleared first.
        state.owed = 0.0
        return 0.0
    state.owed = max(0.0, defects - room)
    return float(min(defects, room))

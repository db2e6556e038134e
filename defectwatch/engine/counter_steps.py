"""What was made between two believable readings of a line's counters.

Where a reading can be taken in two ways, the one that counts less wins: a few items lost widen an
interval a little, while invented ones raise a false alert or hide a true one.
"""

from typing import Any

from defectwatch.events import BETA
from defectwatch.tracking.compiling import compiled

JITTER = 3.0  # two counters are rarely read at the very same moment
FEW_ITEMS = 100.0

_ALWAYS_A_STEP_BACK = 10.0
_LONGEST_STEP_BACK = 1000.0
_LONGEST_DEFECT_STEP_BACK = 100.0

# Why a reading, or a part of what it shows, is not counted.
SOUND, NOT_BORNE_OUT, NO_BASELINE, RESTARTED, WENT_BACK, IMPOSSIBLE, INCOMPLETE, PAST = range(8)


@compiled
def rises(state: Any, count: float, size: float, rollover: float) -> tuple[float, float]:
    """By how much the defects and the items have risen, taken at face value."""
    last_size = state.size_before if _is_back_from_glitch(state, count, size) else state.size
    last_count = state.count_before if 0 < state.count_before <= count else state.count
    made = _made(state, last_size, count, size, rollover)
    return difference(last_count, count, max(made, 0.0) + JITTER, rollover), made


@compiled
def advance(state: Any, count: float, size: float, rollover: float) -> tuple[float, float, int]:
    """Move the baselines on. Returns the defects and items to count, and any doubt."""
    defects, made, doubt = _differences(state, count, size, rollover)
    repaid = min(made, state.advanced)
    made, state.advanced = made - repaid, state.advanced - repaid
    defects += state.owed
    if state.model == BETA and defects > made + repaid + slack(state):
        # Far more defectives than items: a counter was set by hand, or good was cleared first.
        state.owed = 0.0
        return 0.0, made, IMPOSSIBLE
    # These items carry what defects they can. The rest wait for the next reading.
    paid = max(0.0, min(defects, made) if state.model == BETA or made == 0 else defects)
    state.owed = defects - paid
    return paid, made, doubt


@compiled
def slack(state: Any) -> float:
    """How many defectives may be read ahead of their items."""
    return float(max(JITTER, 3 * state.count_step, reach(state) if state.comes_in_parts else 0.0))


@compiled
def _differences(
    state: Any, count: float, size: float, rollover: float
) -> tuple[float, float, int]:
    if _is_back_from_glitch(state, count, size):
        # What was counted since the drop was never made, and comes off what is made next.
        state.advanced += state.size_since_drop
        state.owed -= state.count_since_drop
        state.size, state.size_before = state.size_before, 0.0
        state.count, state.count_before = max(state.count, state.count_before), 0.0

    made = _made(state, state.size, count, size, rollover)
    count_was_reset = count < state.count / 2 and state.count - count > JITTER
    fell_far = -made > min(max(state.size / 2, _ALWAYS_A_STEP_BACK), _LONGEST_STEP_BACK)
    cannot_be_new = size > reach(state) or count > 2 * state.count_step + JITTER
    was_too_high = -made < state.size_step and cannot_be_new and count >= state.count
    if made < 0 and size < state.size and (count_was_reset or fell_far) and not was_too_high:
        return _restart(state, count, size)
    if made <= 0:
        doubt = WENT_BACK if -made > reach(state) and not state.is_behind else SOUND
        state.is_behind = -made > reach(state)
        return _new_defects(state, count, 0.0, rollover), 0.0, doubt
    if size < state.size:
        state.cleared_s = state.time_s
    state.size_step = max(made, 0.9 * state.size_step)
    may_have_wrapped = state.size_before and 0 < rollover - state.size_before <= reach(state)
    if may_have_wrapped and _are_defects_back(state, count):
        made += rollover - state.size_before  # so what looked like a reset was a rollover
    state.size, state.size_before, state.is_behind = size, 0.0, False
    return _new_defects(state, count, made, rollover), made, SOUND


@compiled
def _is_back_from_glitch(state: Any, count: float, size: float) -> bool:
    """A gateway that loses its PLC reports zeros, and then the old readings again."""
    before = state.size_before
    return bool(
        before > 0
        and size >= before - min(before / 10, _LONGEST_STEP_BACK)
        and count >= state.count_before - JITTER
        and (before <= FEW_ITEMS or size - state.size > 1.5 * state.size_step)
    )


@compiled
def _are_defects_back(state: Any, count: float) -> bool:
    """From a glitch of their own counter."""
    return bool(0 < state.count_before <= count and count - state.count > 1.5 * state.count_step)


@compiled
def _made(state: Any, last_size: float, count: float, size: float, rollover: float) -> float:
    made = difference(last_size, size, _wrap_reach(state, count, rollover), rollover)
    # A reading that was too high may have taken the baseline through zero.
    is_step_back = made > reach(state) and 0 < rollover - made < state.size_step
    return made - rollover if is_step_back else made


@compiled
def _wrap_reach(state: Any, count: float, rollover: float) -> float:
    """The most items that a drop may stand for, if it is to be a rollover and not a reset."""
    if count >= state.count > 0:  # a reset would have cleared the defects too
        return float(max(10 * state.size_step, 1999.0))
    if state.count - count > JITTER and count + rollover - state.count > reach(state):
        return 0.0
    return reach(state)


@compiled
def reach(state: Any) -> float:
    """The most items that can be believed to fall between two readings."""
    return float(max(3 * state.size_step, FEW_ITEMS)) if state.size_step else 1000.0


@compiled
def difference(last: float, reading: float, most: float, rollover: float) -> float:
    change = reading - last
    if rollover and change < 0 and change + rollover <= min(most, rollover / 2):
        return change + rollover
    if rollover and rollover - change <= min(_LONGEST_DEFECT_STEP_BACK, rollover / 10):
        return change - rollover  # a step back through zero
    return change


@compiled
def _restart(state: Any, count: float, size: float) -> tuple[float, float, int]:
    """After a reset, the readings are what was made since, if that much can have been."""
    if count < state.count / 2:
        defects, state.count_before, state.count = count, state.count, count
    else:  # only one of the two has been cleared so far
        defects, state.count_before = max(0.0, count - state.count), 0.0
        state.count = max(count, state.count)
    state.size_before, state.size, state.owed = state.size, size, 0.0
    state.cleared_s, state.size_since_drop, state.count_since_drop = state.time_s, 0.0, 0.0
    if size > reach(state) or (defects > size and state.model == BETA):
        if not state.count_before:  # these count after all, if the drop proves to be a glitch
            state.count_since_drop = -defects
        return 0.0, 0.0, RESTARTED
    state.size_since_drop = size
    state.count_since_drop = defects if state.count_before else 0.0
    return defects, size, SOUND


@compiled
def _new_defects(state: Any, count: float, made: float, rollover: float) -> float:
    if _are_defects_back(state, count):
        state.count, state.count_before = state.count_before, 0.0
    defects = difference(state.count, count, made + JITTER, rollover)
    if defects > 0:
        state.count, state.count_before = count, 0.0
        state.count_step = max(min(defects, made), 0.9 * state.count_step)
        return defects
    was_reset = -defects > max(JITTER, min(state.count / 2, _LONGEST_DEFECT_STEP_BACK))
    was_too_high = -defects < min(state.count_step, count)
    if was_reset and count < state.count and not was_too_high:
        state.count_before, state.count, state.owed = state.count, count, 0.0
    return 0.0

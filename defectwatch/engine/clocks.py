"""Where each event stands in its line's time, and whether the line's clock is wrong.

An old time has two explanations: the event is late, or the clock has changed. Late events come in a
burst, while a changed clock goes on keeping pace with arrival.
"""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.tracking.compiling import allocating_entry_point, compiled

# How an event's time stands to those before it.
IN_ORDER = 0
BEHIND = 1  # older than the newest, but by no more than sources differ
LATE = 2
PACED = 3  # by a clock that is off, and keeps pace with arrival

TOLERANCE_S = 300.0

_EVENTS_TO_SHOW_A_CHANGE = 10
_STEP_S = 60.0  # of arrival, over which a clock's pace is taken
_JITTER_S = 60.0


class Clock(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a line knows of its times. It is stored by name, and 0 is always "none"."""

    newest_s: float = 0
    off_s: float = 0  # how far its last event's clock was ahead, if that clock is known to be off
    paced_off_s: float = 0  # the offset that last kept pace, as one of two sources may be off
    forgotten_s: float = 0  # the newest time among the ids that it no longer remembers
    # Of the events that are far from their arrival:
    last_s: float = 0
    step_time_s: float = 0  # the one that began this step, and its arrival
    step_arrival_s: float = 0
    events: float = 0  # since they last failed to keep pace
    slow_steps: float = 0  # in a row, that were late and did not gain on arrival


CLOCK = np.dtype([(name, np.float64) for name in Clock.__struct_fields__])


@allocating_entry_point
def place_in_time(
    clocks: NDArray[Any],
    slots: NDArray[np.intp],
    times_s: NDArray[np.float64],
    dated: NDArray[np.bool_],
    or_later_s: NDArray[np.float64],
    arrived_s: float,
    now_s: float,
) -> NDArray[np.int8]:
    """Each event's standing. A time in a repeated hour is settled in place.

    `dated` and `or_later_s` may be empty. The two clocks are NaN where there is no service.
    """
    order = np.zeros(len(slots), np.int8)
    for i in range(len(slots)):
        clock, time_s = clocks[slots[i]], times_s[i]
        if len(or_later_s) and or_later_s[i] and _is_later(clock, time_s, or_later_s[i], arrived_s):
            times_s[i] = time_s = time_s + or_later_s[i]
        if math.isnan(time_s):
            continue
        if not len(dated) or dated[i]:
            order[i] = _place(clock, time_s, arrived_s, now_s)
        if order[i] != LATE and not time_s > now_s + TOLERANCE_S:
            clock.newest_s = max(clock.newest_s, now_s if time_s > now_s else time_s)
    return order


@compiled
def _is_later(clock: Any, time_s: float, by_s: float, arrived_s: float) -> bool:
    if abs(time_s + by_s - arrived_s) < TOLERANCE_S:
        return True
    return bool(time_s + _JITTER_S < clock.newest_s < time_s + by_s + TOLERANCE_S)


@compiled
def _place(clock: Any, time_s: float, arrived_s: float, now_s: float) -> int:
    if time_s > now_s + TOLERANCE_S:
        if clock.off_s > 0:  # no stray, but a clock that is ahead: the line has seen the present
            clock.newest_s = max(clock.newest_s, now_s)
        clock.off_s = time_s - now_s
        return PACED if _keeps_pace(clock, time_s, now_s, False) else IN_ORDER

    is_late = time_s < clock.newest_s - TOLERANCE_S
    if not is_late:
        clock.slow_steps = 0
        if clock.off_s > 0 or time_s > arrived_s - TOLERANCE_S:
            clock.off_s = 0
    if math.isnan(arrived_s):
        if _goes_on_from_further_back(clock, time_s, is_late):
            clock.newest_s = time_s
            return IN_ORDER
    elif is_late or time_s < arrived_s - TOLERANCE_S:  # noqa: SIM102
        if _keeps_pace(clock, time_s, arrived_s, is_late):
            clock.off_s = time_s - arrived_s if time_s < arrived_s - TOLERANCE_S else 0.0
            if is_late:
                clock.newest_s = time_s
            return PACED
    return LATE if is_late else BEHIND if time_s < clock.newest_s else IN_ORDER


@compiled
def _goes_on_from_further_back(clock: Any, time_s: float, is_late: bool) -> bool:
    """With no arrival to go by, late events that keep going forward are all there is to see."""
    clock.events = (clock.events if time_s >= clock.last_s else 0) + 1 if is_late else 0
    clock.last_s = time_s if is_late else 0
    return bool(clock.events > _EVENTS_TO_SHOW_A_CHANGE)


@compiled
def _keeps_pace(clock: Any, time_s: float, arrived_s: float, is_late: bool) -> bool:
    """Or has stopped: times that stay late and never catch up are no backlog either."""
    if clock.paced_off_s and abs(time_s - arrived_s - clock.paced_off_s) <= TOLERANCE_S:
        return True
    passed_s, waited_s = time_s - clock.step_time_s, arrived_s - clock.step_arrival_s
    is_paced = waited_s > 0 and abs(passed_s - waited_s) <= min(waited_s / 4, TOLERANCE_S)
    is_anew = not clock.last_s or time_s < clock.last_s - TOLERANCE_S
    clock.last_s = time_s
    if is_anew or waited_s >= _STEP_S:
        is_slow = is_late and not is_anew and passed_s <= 1.25 * waited_s
        clock.slow_steps = clock.slow_steps + 1 if is_slow else 0
        clock.step_time_s, clock.step_arrival_s = time_s, arrived_s
        if is_anew or not is_paced:
            clock.events = 0
    clock.events += 1
    if is_paced and clock.events > _EVENTS_TO_SHOW_A_CHANGE:
        clock.paced_off_s = time_s - arrived_s
        return True
    return bool(clock.slow_steps >= _EVENTS_TO_SHOW_A_CHANGE)


def describe_offset(off_s: float) -> str:
    unit, length_s = next(
        (unit, length_s)
        for unit, length_s in (("day", 86_400), ("hour", 3600), ("minute", 60))
        if abs(off_s) >= 0.98 * length_s
    )
    amount = round(abs(off_s) / length_s, 1 if abs(off_s) < 10 * length_s else 0)
    return (
        f"its times are about {amount:,g} {unit}{'s' * (amount != 1)} "
        f"{'ahead of' if off_s > 0 else 'behind'} their arrival: "
        "check its source's clock and time zone"
    )

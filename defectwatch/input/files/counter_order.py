"""Finds the lines of a counter file that sorting by time would break, as their clock was wrong.

A file is written forwards, backwards or as a ring. Where the time jumps but a counter simply goes
on from the row before, the rows were made one after the other, whatever their times say.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.input.columns import Codes, Floats, Mask
from defectwatch.input.files.read_rows import ReadRows

MAX_ROWS = 4_000_000  # their readings are held in memory; a longer file goes by its times alone

_JITTER = 3  # a defect counter may fall by so many, as items are reworked

_READING = np.dtype(
    [
        *[(name, np.int32) for name in ("line", "place")],
        *[(name, np.float64) for name in ("time_s", "made", "defects")],
    ]
)


def mended_ranks(parts: Iterable[ReadRows], rollover: int | None) -> NDArray[np.intp] | None:
    """Each row's rank by its place, or None if the times give the right order."""
    times_s, runs = [], []
    codes: dict[str, int] = {}
    for part in parts:
        times_s.append(part.rows["time_s"].copy())
        runs.append(_readings(part, codes))
    ranks = np.argsort(np.argsort(np.concatenate(times_s), kind="stable"))
    readings = np.concatenate(runs)
    readings = readings[np.argsort(readings["line"], kind="stable")]
    is_mended = False
    for own in np.split(readings, np.diff(readings["line"]).nonzero()[0] + 1):
        steps_s = np.diff(own["time_s"])
        is_in_doubt = (steps_s < 0).any() and (steps_s > 0).any()
        if is_in_doubt and (order := _true_order(own, rollover)) is not None:
            ranks[own["place"][order]] = np.sort(ranks[own["place"]])
            is_mended = True
    return ranks if is_mended else None


def _readings(part: ReadRows, codes: dict[str, int]) -> NDArray[Any]:
    events = part.events
    lines = np.array([codes.setdefault(name, len(codes)) for name in events.lines], np.int32)
    readings = np.zeros(len(events), _READING)
    readings["line"] = lines[events.line]
    readings["place"] = part.rows["place"][events.row]
    readings["time_s"] = part.rows["time_s"][events.row].clip(0)
    has_only_good = events.good is not None and np.isnan(events.size).all()
    readings["made"] = events.good if has_only_good else events.size
    readings["defects"] = events.count
    return readings


class _Usual(NamedTuple):
    """The steps that a line's counter, or its clock, mostly takes."""

    least: float
    most: float

    @classmethod
    def of(cls, steps: Floats) -> "_Usual":
        # The quartiles, as a short file has few steps besides its jumps.
        low, high = np.quantile(abs(steps), [0.25, 0.75], method="lower")
        moving = abs(steps[steps != 0])
        high = high or (np.median(moving) if len(moving) else 0)
        return cls(max(0, 2 * low - high) / 2, 2.5 * high)

    def fit(self, steps: Floats) -> Mask:
        return (steps >= self.least) & (steps <= self.most)


def _true_order(own: NDArray[Any], rollover: int | None) -> Codes | None:
    """Of one line's readings, if that is not their order in time."""

    def wrapped(steps: Floats) -> Floats:
        return (steps + rollover / 2) % rollover - rollover / 2 if rollover else steps

    def rises(order: Codes) -> Floats:
        return wrapped(np.diff(own["made"][order]))

    def follow_on(order: Codes) -> Mask:
        """A counter that rolls over often may fit by chance, but then the defects fall."""
        return usual.fit(rises(order)) & ~(wrapped(np.diff(own["defects"][order])) < -_JITTER)

    chain = (~np.isnan(own["made"])).nonzero()[0]
    if len(chain) < 3 or _are_listed_apart(own, chain):
        return None
    usual = _Usual.of(rises(chain))
    direction = 1 if np.sign(rises(chain)).sum() >= 0 else -1
    chain = chain[::direction]
    ring = np.append(chain, chain[0])
    steps_s = np.diff(own["time_s"][ring])
    stands_at = np.arange(len(own))
    stands_at[chain] = chain[
        _originals(own[chain], follow_on(ring), _Usual.of(steps_s).fit(steps_s))
    ]
    # A row that comes twice, or one garbage reading, says nothing about the order.
    chain = chain[stands_at[chain] == chain]
    steps = rises(chain)
    is_far = abs(steps) > usual.most
    is_spike = is_far[:-1] & is_far[1:] & (abs(wrapped(steps[:-1] + steps[1:])) <= usual.most)
    chain = np.delete(chain, is_spike.nonzero()[0] + 1)
    if len(chain) < 3:
        return None

    ring = np.append(chain, chain[0])
    first = _start(rises(ring), np.diff(own["time_s"][ring]), ~follow_on(ring))
    chain = np.roll(chain, -first)
    follows_on = follow_on(chain)
    by_time = np.sort(chain)
    by_time = by_time[np.argsort(own["time_s"][by_time], kind="stable")]
    gain = follows_on.sum() - follow_on(by_time).sum()
    clock_went_back = (follows_on & (np.diff(own["time_s"][chain]) < 0)).any()
    if gain < 0 or (gain == 0 and not clock_went_back):
        return None
    start = chain[0] if first else 0 if direction > 0 else len(own) - 1
    return np.argsort(direction * (stands_at - start) % len(own), kind="stable")


def _are_listed_apart(own: NDArray[Any], chain: Codes) -> bool:
    """Whether the other counter's rows mostly stand before or after all of this one's."""
    outside = len(own) - (chain[-1] - chain[0] + 1)
    return bool(outside > max(2, (len(own) - len(chain)) / 2))


def _originals(readings: NDArray[Any], counter_links: Mask, clock_links: Mask) -> Codes:
    """For each reading, its copy in the longest run: by both kinds of link, or else by either."""
    by_both = _run_lengths(counter_links & clock_links)
    by_either = _run_lengths(counter_links | clock_links)
    is_at_an_end = ~(counter_links & np.roll(counter_links, 1))
    order = np.lexsort((is_at_an_end, -by_either, -by_both, readings["made"], readings["time_s"]))
    is_new = (np.diff(readings["time_s"][order]) != 0) | (np.diff(readings["made"][order]) != 0)
    firsts = np.maximum.accumulate(np.arange(len(order)) * np.append(True, is_new))
    originals = np.empty_like(order)
    originals[order] = order[firsts]
    return originals


def _run_lengths(links: Mask) -> Codes:
    """Of the run that each reading is in. Each link is to the next, and the last to the first."""
    runs = np.append(0, np.cumsum(~links[:-1]))
    if links[-1]:
        runs[runs == runs[-1]] = 0
    return np.bincount(runs).take(runs)


def _start(rises: Floats, steps_s: Floats, counter_jumps: Mask) -> int:
    """Where a ring starts, or 0 if this is none. The last step is from the end to the top."""
    time_jumps = (steps_s < 0) | (steps_s > 2 * _Usual.of(steps_s).most)
    seams = time_jumps & counter_jumps
    if time_jumps[-1] and (counter_jumps[-1] or not seams.any()):
        return 0
    oddness = abs(rises - np.median(rises))
    # In a ring the seam steps back over all the rest, so that the two lengths of time are alike.
    span_s = steps_s[~time_jumps].sum()
    spans_the_rest = abs(steps_s + span_s) < span_s / 4
    seam = np.lexsort((oddness, steps_s < 0, seams, spans_the_rest, time_jumps))[-1]
    return int(seam + 1) % len(rises)

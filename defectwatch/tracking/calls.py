"""What Python asks of the compiled loop."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from defectwatch.tracking.dtypes import (
    CLOSE,
    OBSERVE,
    OUTBOX,
    RETUNE,
    SAMPLE,
    SIGNAL,
    SUMMARISE,
    TRACK,
)
from defectwatch.tracking.loop import run_loop

Records = NDArray[np.void]

_KEPT_FIELDS = (
    *("variation", "power", "correlation", "lots_scored", "lots_size", "lots_seen"),
    *("calm_moments", "healthy_a", "healthy_b", "repair"),
)
_SIGNALS_PER_PASS = 1024
_NO_EVENTS = (np.empty(0), np.empty(0), np.empty(0))


def start(tracks: Records, slot: int, model: int, prior_a: float, prior_b: float) -> None:
    """Give a line its model and prior.

    A line that had one keeps its seq, its lot variation, and what `close` noted of its health.
    """
    track = tracks[slot]
    if track["model"]:
        old = track.copy()
        tracks[slot] = np.zeros((), TRACK)
        for name in ("seq", "time_s", *(_KEPT_FIELDS if old["model"] == model else ())):
            track[name] = old[name]
        track["moments"] = track["calm_moments"]
    track["model"], track["prior_a"], track["prior_b"] = model, prior_a, prior_b


def observe(
    tracks: Records,
    tunings: Records,
    slots: ArrayLike,
    counts: ArrayLike,
    sizes: ArrayLike,
    times_s: ArrayLike,
    sample: ArrayLike,
    late: ArrayLike | None = None,
) -> Records:
    """Count valid events, in order, and return their signals.

    An event flagged in `sample` also gives a signal whose rule is SAMPLE, after its others.
    One flagged in `late` goes into the totals, and steers nothing.
    """
    columns = tuple(_plain(column, np.float64) for column in (counts, sizes, times_s))
    return _run(OBSERVE, tracks, tunings, slots, columns, sample, late)


def retune(tracks: Records, tunings: Records, slots: ArrayLike) -> Records:
    """Judge the standing rules again, after the settings changed."""
    return _run(RETUNE, tracks, tunings, slots, _NO_EVENTS, np.zeros(np.shape(slots), bool))


def close(tracks: Records, tunings: Records, slot: int) -> Records:
    """Resolve every open rule of a line, ahead of a reset, and note its last healthy rate."""
    return _run(CLOSE, tracks, tunings, [slot], _NO_EVENTS, [False])


def summarise(tracks: Records, tunings: Records, slots: ArrayLike) -> Records:
    """One SUMMARY for each slot. This changes nothing."""
    samples = _run(SUMMARISE, tracks, tunings, slots, _NO_EVENTS, np.ones(np.shape(slots), bool))
    return samples["summary"]


def judged(summaries: Any, figure: str) -> Any:
    """`records.judged_rate`, for one figure of one summary or of an array of them."""
    return np.where(has_true_rate(summaries), summaries[f"true_{figure}"], summaries[figure])


def has_true_rate(summaries: Any) -> Any:
    return ~np.isnan(summaries["true_mean"])


def _plain(values: ArrayLike, dtype: Any) -> NDArray[Any]:
    # A strided or read-only array is another type to Numba, which would compile all over again.
    return np.require(values, dtype, ["C", "W", "A"])


def _run(
    action: int,
    tracks: Records,
    tunings: Records,
    slots: ArrayLike,
    columns: tuple[NDArray[Any], ...],
    sample: ArrayLike,
    late: ArrayLike | None = None,
) -> Records:
    slots, sample = _plain(slots, np.intp), _plain(sample, np.bool_)
    late = np.zeros(len(slots), bool) if late is None else _plain(late, np.bool_)
    # Compiled code checks no bounds.
    if len(slots) and not 0 <= slots.min() <= slots.max() < min(len(tracks), len(tunings)):
        raise IndexError("a slot has no track or no tuning")
    if action == OBSERVE and any(len(column) != len(slots) for column in (*columns, sample, late)):
        raise ValueError("the events' columns differ in length")
    counts, sizes, times_s = columns
    given = (action, tracks, _plain(tunings, None), slots, counts, sizes, times_s, sample, late)
    room = min(len(slots), _SIGNALS_PER_PASS) + SAMPLE + 1
    parts: list[Records] = []
    done = 0
    while not parts or done < len(slots):
        out = np.empty(room, SIGNAL)
        done, made = run_loop(*given, done, out, np.empty(1, TRACK), np.zeros(1, OUTBOX))
        parts.append(out[:made])
    return parts[0] if len(parts) == 1 else np.concatenate(parts)

"""The compiled loop: the one place where Python enters."""

from typing import Any

from numpy.typing import NDArray

from defectwatch.tracking import mixture, signals
from defectwatch.tracking.compiling import compiled, entry_point
from defectwatch.tracking.dtypes import (
    CLOSE,
    LIMIT,
    OBSERVE,
    RETUNE,
    SAMPLE,
    STANDING_RULES,
    WARN,
    Outbox,
    Track,
    Tuning,
)
from defectwatch.tracking.repair import note_healthy
from defectwatch.tracking.standing_rules import judge_clean_run, judge_threshold
from defectwatch.tracking.summary import summarise_view
from defectwatch.tracking.update import take, take_late


@compiled
def _judge_standing(track: Track, tuning: Tuning, outbox: Outbox, spare: NDArray[Any]) -> None:
    view = track
    if not tuning.track_changes:
        # The runs are kept up all the same, so that the setting can be turned back on.
        spare[0] = track
        view = spare[0]
        mixture.keep_only_total(view)
    for rule in (WARN, LIMIT):
        judge_threshold(track, view, tuning, outbox, rule)
    judge_clean_run(track, tuning, outbox)


@compiled
def _add_summaries(track: Track, tuning: Tuning, outbox: Outbox, spare: NDArray[Any]) -> None:
    """This works on a copy: when the pool is folded in must not depend on who is looking."""
    spare[0] = track
    view = spare[0]
    if view.run_count == 0 or not tuning.track_changes:
        mixture.keep_only_total(view)
    elif view.pool:
        mixture.fold(view, tuning, 0.0, 0.0, 1.0, False)
        mixture.settle(view)
    summary = outbox.signals[0].summary
    summarise_view(view, tuning, outbox.cuts, summary)
    for i in range(1, outbox.used):
        outbox.signals[i].summary = summary


@entry_point
def run_loop(
    action: int,
    tracks: NDArray[Any],
    tunings: NDArray[Any],
    slots: NDArray[Any],
    counts: NDArray[Any],
    sizes: NDArray[Any],
    times_s: NDArray[Any],
    sample: NDArray[Any],
    late: NDArray[Any],
    first: int,
    out: NDArray[Any],
    spare: NDArray[Any],
    outboxes: NDArray[Any],
) -> tuple[int, int]:
    """Do `action` for slots[first:], until `out` is full. Returns the next index and signals made.

    All actions share this one function, because each entry point would compile everything anew.
    """
    outbox, made = outboxes[0], 0
    for i in range(first, len(slots)):
        track, tuning = tracks[slots[i]], tunings[slots[i]]
        if action == OBSERVE and late[i]:
            take_late(track, counts[i], sizes[i])
            judge = False
        elif action == OBSERVE:
            judge = take(track, tuning, outbox, counts[i], sizes[i], times_s[i])
        else:
            judge = action == RETUNE and track.run_count > 0
        if judge:
            _judge_standing(track, tuning, outbox, spare)
        if action == CLOSE:
            note_healthy(track, tuning)
            for rule in range(STANDING_RULES):
                if track.firing >> rule & 1:
                    signals.resolve(track, outbox, rule)
        if sample[i]:
            signals.blank(outbox, SAMPLE)
        if outbox.used:
            _add_summaries(track, tuning, outbox, spare)
            for j in range(outbox.used):
                signal = outbox.signals[j]
                signal.action, signal.slot = action, slots[i]
                signal.event = i if action == OBSERVE else -1
                out[made + j] = signal
            made += outbox.used
            outbox.used = 0
            if made + SAMPLE >= len(out):
                return i + 1, made
    return len(slots), made

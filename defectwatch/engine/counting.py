"""Runs admitted events through the compiled loop, and turns what it signals into records."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from defectwatch import tracking
from defectwatch.engine import silence
from defectwatch.engine.clocks import LATE
from defectwatch.engine.estimates import add_defects, make_estimates, subject_of
from defectwatch.engine.history import Arrivals, Sampler
from defectwatch.engine.lines import Lines
from defectwatch.engine.signal_alerts import alerts_from_signals
from defectwatch.events import Events, TypedDefects
from defectwatch.records import Action, Alert, Estimate

Record = Alert | Action | Estimate


def count_events(
    lines: Lines,
    events: Events,
    line_slots: NDArray[np.intp],
    now_s: float,
    every: int | None,
    history: Sampler | None,
) -> list[Record]:
    """`line_slots` holds the slot of each of `events.lines`."""
    if not len(events):
        return []
    slots = line_slots[events.line]
    records: list[Record] = [*_end_silences(lines, events, line_slots, now_s)]

    for_estimate = np.zeros(len(events), bool)
    if every:
        for_estimate = (lines.seqs(slots) + places_in_line(events)) % every == 0
    sample = for_estimate.copy()
    for_history = np.zeros(0, np.intp)
    if history:
        last_s = lines.last_times_s(line_slots)
        # A late event does not move the line, so it makes no point.
        times_s = events.time_s
        if events.order is not None and (late := events.order == LATE).any():
            times_s = np.where(late, np.nan, times_s)
        for_history = history.choose(Arrivals(events.line, times_s, line_slots, last_s, now_s))
        sample[for_history] = True

    signals = lines.observe(slots, events, sample)

    is_sample = signals["rule"] == tracking.SAMPLE
    if history and len(for_history):
        samples = signals["summary"][is_sample]
        points = samples[np.searchsorted(np.flatnonzero(sample), for_history)]
        history.record([lines.name(slot) for slot in slots[for_history].tolist()], points)
    reported = ~is_sample | for_estimate[signals["event"]]
    return records + _report(lines, signals[reported], deque(events.typed), slots)


def places_in_line(events: Events) -> NDArray[np.intp]:
    """1 for each line's first event here, 2 for its second, and so on."""
    per_line = np.bincount(events.line)
    places = np.empty(len(events), np.intp)
    places[np.argsort(events.line, kind="stable")] = np.arange(1, len(events) + 1) - np.repeat(
        np.cumsum(per_line) - per_line, per_line
    )
    return places


def _end_silences(
    lines: Lines, events: Events, line_slots: NDArray[np.intp], now_s: float
) -> list[Alert]:
    """Note which lines inspected something, and end their silence."""
    busy = events.size > 0 if events.history is None else (events.size > 0) & ~events.history
    heard = line_slots[np.flatnonzero(np.bincount(events.line[busy]))]
    lines.note_heard(heard, now_s)
    if not lines.are_silent(heard).any():
        return []
    slots, places = line_slots[events.line], places_in_line(events)
    breaking = np.flatnonzero(busy & lines.are_silent(slots))
    _, firsts = np.unique(slots[breaking], return_index=True)
    alerts = []
    for event in breaking[firsts].tolist():
        slot = int(slots[event])
        seq = int(lines.seqs(slot) + places[event])
        alerts += silence.resolve(lines, slot, seq, now_s, "inspecting again")
    return alerts


def _report(
    lines: Lines, signals: NDArray[np.void], typed: deque[TypedDefects], slots: NDArray[np.intp]
) -> list[Record]:
    """Alerts and estimates in event order. An estimate shows its line as it was at that event."""
    samples = np.flatnonzero(signals["rule"] == tracking.SAMPLE).tolist()
    alerts_before: list[list[Alert]] = []
    subjects = []
    done = 0
    for index in samples:
        alerts_before.append(alerts_from_signals(lines, signals[done:index]))
        event = signals["event"][index]
        _count_types(lines, typed, slots, event)
        # The line's clock is known only as it is after the whole run.
        subjects.append(subject_of(lines, slots[event])._replace(clock_off_s=0))
        done = index + 1
    _count_types(lines, typed, slots, len(slots))
    records: list[Record] = []
    if samples:
        estimates = make_estimates(signals["summary"][samples], subjects)
        for alerts, estimate in zip(alerts_before, estimates, strict=True):
            records += [*alerts, estimate]
    return [*records, *alerts_from_signals(lines, signals[done:])]


def _count_types(
    lines: Lines, typed: deque[TypedDefects], slots: NDArray[np.intp], last_event: int
) -> None:
    counts: dict[int, dict[str, int]] = {}
    while typed and typed[0].event <= last_event:
        event, defect_type, defects = typed.popleft()
        if (slot := slots.item(event)) not in counts:
            counts[slot] = dict(lines.notes(slot).defect_types)
        add_defects(counts[slot], defect_type, defects)
    for slot, its_counts in counts.items():
        lines.note(slot, defect_types=its_counts)

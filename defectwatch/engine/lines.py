"""The lines held in memory."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from defectwatch import tracking
from defectwatch.engine.clocks import CLOCK, LATE, TOLERANCE_S, Clock, place_in_time
from defectwatch.engine.counters import Counters, new_counters
from defectwatch.engine.line_state import NO_NOTES, LineState, Notes
from defectwatch.engine.profile import Profile
from defectwatch.events import Events, Tick
from defectwatch.settings.lookup import LineSettingsLookup, LineTables

Slots = NDArray[np.intp]
Records = NDArray[np.void]

_Scalar = TypeVar("_Scalar", bound=np.generic)
_COUNTER_FIELDS = len(Counters.__struct_fields__)
_NO_WORKING_STATE = bytes(tracking.TRACK.itemsize)


class Lines:
    """Columns with one element, its slot, for each line. Whatever changes a line marks it so."""

    def __init__(self, tables: LineTables) -> None:
        self._settings_of = LineSettingsLookup(tables)
        self._profiles_by_settings: dict[int, Profile] = {}
        self.clear()

    def clear(self) -> None:
        self._slots: dict[str, int] = {}
        self._names: list[str] = []
        self._profiles: list[Profile] = []
        self._notes: list[Notes] = []
        self._with_open_lot: set[int] = set()
        self._with_open_model: set[int] = set()
        self._clocks: Records = np.zeros(0, CLOCK)
        self._counters: Records = new_counters(0)  # it grows only once some line has counters
        self._tracks: Records = np.zeros(0, tracking.TRACK)
        self._tunings: Records = np.zeros(0, tracking.TUNING)
        self._heard_s: NDArray[np.float64] = np.zeros(0)
        self._silent_after_s: NDArray[np.float64] = np.zeros(0)
        self._silent: NDArray[np.bool_] = np.zeros(0, bool)
        self._past: NDArray[np.bool_] = np.zeros(0, bool)
        self._changed: NDArray[np.bool_] = np.zeros(0, bool)

    # Finding lines

    def __len__(self) -> int:
        return len(self._names)

    def slot_of(self, name: str) -> int | None:
        return self._slots.get(name)

    def slots_of(self, names: Sequence[str]) -> Slots:
        """With -1 for a line that is not held."""
        return np.fromiter(map(self._slots.get, names, itertools.repeat(-1)), np.intp, len(names))

    def slots_by_name(self) -> list[int]:
        return [slot for _, slot in sorted(self._slots.items())]

    def missing(self, names: Iterable[str]) -> list[str]:
        return list(set(names).difference(self._slots))

    def name(self, slot: int) -> str:
        return self._names[slot]

    # Settings

    def profile(self, slot: int) -> Profile:
        return self._profiles[slot]

    def profile_for(self, name: str) -> Profile:
        """Also of a line that is not held."""
        settings = self._settings_of(name)
        if id(settings) not in self._profiles_by_settings:
            self._profiles_by_settings[id(settings)] = Profile(settings)
        return self._profiles_by_settings[id(settings)]

    def is_named_in_settings(self, name: str) -> bool:
        return name in self._settings_of.tables.lines

    # Notes

    def notes(self, slot: int) -> Notes:
        return self._notes[slot]

    def note(self, slot: int, **changes: Any) -> None:
        self._keep_notes(slot, structs.replace(self._notes[slot], **changes))
        self._changed[slot] = True

    def _keep_notes(self, slot: int, notes: Notes) -> None:
        if notes.open_alerts is not self._notes[slot].open_alerts:
            self._silent[slot] = any(alert.rule == "silent" for alert in notes.open_alerts)
        if notes.carry and notes.carry.is_open:
            self._with_open_lot.add(slot)
        else:
            self._with_open_lot.discard(slot)
        if notes.model_is_open != self._notes[slot].model_is_open:
            self._with_open_model ^= {slot}
        self._past[slot] = notes.is_past
        self._notes[slot] = notes

    def with_open_lot(self, tick: Tick) -> list[int]:
        return list(_spoken_for(np.array(sorted(self._with_open_lot), np.intp), tick).tolist())

    def with_anything_waiting(self) -> list[int]:
        waiting = (self._counters["held_size"] >= 0) | (self._counters["owed"] > 0)
        return sorted({*self._with_open_lot, *np.flatnonzero(waiting).tolist()})

    def have_open_model(self, slots: Slots) -> NDArray[np.bool_]:
        return np.isin(slots, list(self._with_open_model)) if self._with_open_model else slots < -1

    # Time

    def place_in_time(self, slots: Slots, events: Events, now_s: float) -> Events:
        """With their `order`, and times in a repeated hour settled. There is a slot for each."""
        is_sure = events.or_later_s is None
        times_s = events.time_s if is_sure else events.time_s.copy()
        order = place_in_time(
            self._clocks,
            slots,
            times_s,
            np.zeros(0, bool) if events.dated is None else events.dated,
            np.zeros(0) if events.or_later_s is None else events.or_later_s,
            events.arrived_s if events.arrived_s < now_s else now_s,
            now_s,
        )
        return structs.replace(events, time_s=times_s, order=order, or_later_s=None)

    def clock_off_s(self, slot: int) -> float:
        return float(self._clocks["off_s"][slot])

    def forgotten_s(self, slots: Slots) -> NDArray[np.float64]:
        """See `Clock`. A slot of -1 has 0."""
        forgotten_s = np.zeros(len(slots))
        forgotten_s[slots >= 0] = self._clocks["forgotten_s"][slots[slots >= 0]]
        return forgotten_s

    def note_forgotten(self, slots: Slots, times_s: NDArray[np.float64]) -> None:
        self._clocks["forgotten_s"][slots[slots >= 0]] = times_s[slots >= 0]

    # Counters

    @contextmanager
    def counters(self, slots: Slots) -> Iterator[Records]:
        """A record for each slot, to be changed. One of -1 gets a record that is thrown away."""
        if len(self._counters) <= len(self):
            self._counters = np.concatenate([self._counters[:-1], new_counters(len(self) + 1)])
        numbers = self._counters.view(np.float64).reshape(len(self._counters), -1)
        yield (taken := numbers[slots]).ravel().view(self._counters.dtype)
        numbers[slots[slots >= 0]] = taken[slots >= 0]

    def _saved_counters(self, slots: Slots) -> list[Counters | None]:
        if not len(self._counters):
            return [None] * len(slots)
        with self.counters(slots) as records:
            numbers = records.view(np.float64).reshape(len(slots), _COUNTER_FIELDS).tolist()
        return [Counters(*each) if each[0] else None for each in numbers]

    # Tracking

    def models(self, slots: Slots | int) -> Any:
        return self._tracks["model"][slots]

    def seqs(self, slots: Slots | int) -> Any:
        return self._tracks["seq"][slots]

    def last_times_s(self, slots: Slots) -> NDArray[np.float64]:
        return np.where(self.seqs(slots) > 0, self._tracks["time_s"][slots], math.nan)

    def prior(self, slot: int) -> tuple[float, float]:
        return self._tracks["prior_a"][slot], self._tracks["prior_b"][slot]

    def start(self, slot: int, model: int, prior: tuple[float, float]) -> None:
        if model != self.models(slot) and slot < len(self._counters):
            self._counters[slot] = new_counters(1)[0]
        tracking.start(self._tracks, slot, model, *prior)
        self._changed[slot] = True

    def observe(self, slots: Slots, events: Events, sample: NDArray[np.bool_]) -> Records:
        """`slots` has one for each event."""
        self._changed[slots] = True
        late = None if events.order is None else events.order == LATE
        numbers = (events.count, events.size, events.time_s)
        return tracking.observe(self._tracks, self._tunings, slots, *numbers, sample, late)

    def retune(self, slots: Slots) -> Records:
        self._changed[slots] = True
        return tracking.retune(self._tracks, self._tunings, slots)

    def close(self, slot: int) -> Records:
        self._changed[slot] = True
        return tracking.close(self._tracks, self._tunings, slot)

    def summarise(self, slots: Sequence[int] | Slots) -> Records:
        return tracking.summarise(self._tracks, self._tunings, slots)

    def probabilities_above(self, slot: int, rates: NDArray[np.float64]) -> Any:
        """That the judged rate is above each of these; NaN for a rate of 0."""
        copies = np.full(len(rates), slot)
        tunings = self._tunings[copies]
        tunings["limit"] = rates
        summaries = tracking.summarise(self._tracks[copies], tunings, np.arange(len(rates)))
        return tracking.judged(summaries, "p_above_limit")

    # History

    def are_past(self, slots: Slots) -> NDArray[np.bool_]:
        return self._past[slots]

    def are_live(self, slots: Slots) -> NDArray[np.bool_]:
        return np.asarray((self.seqs(slots) > 0) & ~self._past[slots])

    def go_live(self, slot: int) -> None:
        """What held at the end of its history was told to nobody, so it must be able to fire."""
        self._tracks["firing"][slot] = self._tracks["cause_rules"][slot] = 0
        self.note(slot, is_past=False)

    # Silence

    def heard_s(self, slot: int) -> float:
        return float(self._heard_s[slot])

    def note_heard(self, slots: Slots | int, now_s: float) -> None:
        self._heard_s[slots] = now_s
        self._changed[slots] = True

    def are_silent(self, slots: Slots) -> NDArray[np.bool_]:
        return self._silent[slots]

    def newly_overdue(self, tick: Tick) -> Slots:
        """Time when the service was not watching does not count as silence."""
        held = slice(0, len(self))
        quiet_s = tick.now_s - np.maximum(self._heard_s[held], tick.watching_since_s)
        overdue = (quiet_s > self._silent_after_s[held]) & ~(self._silent[held] | self._past[held])
        return _spoken_for(np.flatnonzero(overdue), tick)

    # Adding, loading and saving

    def add(self, names: list[str]) -> slice:
        """Give these new lines the next slots, with empty tracks."""
        added = slice(len(self), len(self) + len(names))
        if added.stop > len(self._tracks):
            self._grow(added.stop + added.start // 2)
        profiles = [self.profile_for(name) for name in names]
        self._slots.update(zip(names, range(added.start, added.stop), strict=True))
        self._names += names
        self._profiles += profiles
        self._notes += [NO_NOTES] * len(names)
        _fill(self._tunings[added], [profile.tuning.tobytes() for profile in profiles])
        self._silent_after_s[added] = [profile.silent_after_s for profile in profiles]
        return added

    def _grow(self, capacity: int) -> None:
        self._clocks = _resized(self._clocks, capacity)
        self._tracks = _resized(self._tracks, capacity)
        self._tunings = _resized(self._tunings, capacity)
        self._heard_s = _resized(self._heard_s, capacity)
        self._silent_after_s = _resized(self._silent_after_s, capacity)
        self._silent = _resized(self._silent, capacity)
        self._past = _resized(self._past, capacity)
        self._changed = _resized(self._changed, capacity)

    def load(self, states: Mapping[str, LineState]) -> Slots:
        """Take in saved lines. Returns those that were last judged under other settings."""
        added, saved = self.add(list(states)), list(states.values())
        _fill(self._tracks[added], [state.working or _NO_WORKING_STATE for state in saved])
        tracking.put_facts(self._tracks[added], [state.facts for state in saved])
        self._heard_s[added] = [state.heard_s for state in saved]
        clocks = [structs.astuple(state.clock or _clock_of(state)) for state in saved]
        self._clocks[added] = np.array(clocks, CLOCK)
        retuned = []
        for slot, state in enumerate(saved, added.start):
            if state.notes != NO_NOTES:
                self._keep_notes(slot, state.notes)
            if state.counters:
                with self.counters(np.array([slot])) as records:
                    records[0] = structs.astuple(state.counters)
            if not state.working:
                tracking.resume(self._tracks[slot], state.notes.open_alerts)
            if state.settings != self._profiles[slot].fingerprint:
                retuned.append(slot)
        return np.array(retuned, np.intp)

    def mark_changed(self, slots: Slots) -> None:
        self._changed[slots] = True

    def take_changed(self) -> dict[str, LineState]:
        """Each line that changed since the last call."""
        slots = np.flatnonzero(self._changed)
        self._changed[slots] = False
        tracks, width = self._tracks.view(np.uint8).data, tracking.TRACK.itemsize
        facts, heard = tracking.facts_of(self._tracks, slots), self._heard_s[slots].tolist()
        clocks = itertools.starmap(Clock, self._clocks.take(slots).tolist())
        return {
            self._names[slot]: LineState(
                its_facts,
                self._notes[slot],
                heard_s,
                self._profiles[slot].fingerprint,
                tracks[slot * width : (slot + 1) * width].tobytes(),
                clock,
                counters,
            )
            for slot, its_facts, heard_s, clock, counters in zip(
                slots.tolist(), facts, heard, clocks, self._saved_counters(slots), strict=True
            )
        }


def _spoken_for(slots: Slots, tick: Tick) -> Slots:
    return slots[tick.speaks_for(slots)] if tick.speaks_for else slots


def _clock_of(state: LineState) -> Clock:
    """For a line that was saved without one: its last event is its newest, unless it was ahead."""
    return Clock(
        newest_s=state.facts.time_s if state.facts.time_s < state.heard_s + TOLERANCE_S else 0
    )


def _fill(records: Records, parts: list[bytes]) -> None:
    # NumPy copies records field by field, which is far slower than copying their bytes.
    records.view(np.uint8)[:] = np.frombuffer(b"".join(parts), np.uint8)


def _resized(column: NDArray[_Scalar], capacity: int) -> NDArray[_Scalar]:
    resized = np.zeros(capacity, column.dtype)
    resized[: len(column)] = column
    return resized

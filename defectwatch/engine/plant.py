"""The engine: (line states, inputs) -> (line states, alerts, rejects).

Replay, the embedded service and the Kafka service all call `Plant.apply`.
"""

import math
from collections.abc import Mapping

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.controls import Ack, Reset
from defectwatch.engine import actions, silence
from defectwatch.engine.admission import admit
from defectwatch.engine.carry import flush, settle
from defectwatch.engine.counting import Record, count_events
from defectwatch.engine.estimates import estimates_of
from defectwatch.engine.history import Sampler
from defectwatch.engine.line_state import LineState
from defectwatch.engine.lines import Lines
from defectwatch.engine.repeats import RecentIds
from defectwatch.engine.signal_alerts import alerts_from_signals
from defectwatch.events import Events, Problem, Tick
from defectwatch.records import Estimate, Reject
from defectwatch.settings.load import Settings, parse_settings

Input = Events | Reset | Ack | Tick

# The rows of one panel come together, so after this long no more of them will.
PANEL_WAIT_S = 10.0


class Outcome(Struct):
    """What one input gave. Each line's records are in the order of its events."""

    records: list[Record] = []
    problems: list[Problem] = []
    accepted_events: Events | None = None
    repeats: int = 0
    slots: NDArray[np.intp] | None = None  # of the lines that the events name
    late: int = 0  # of the accepted events
    rejects: list[Reject] = []  # earlier input that was held back, and is now given up

    @property
    def accepted(self) -> int:
        return len(self.accepted_events or ())


class Plant:
    """The state of some or all of a plant's lines.

    The same events, in the same order within each line, give the same records however they are
    split into calls. With `every`, a line's estimate is recorded after each that many events.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        every: int | None = None,
        history: Sampler | None = None,
    ) -> None:
        settings = settings or parse_settings({})
        self.lines = Lines(settings)
        self.recent_ids = RecentIds(settings.service.id_window)
        self._history = history
        self.lines_elsewhere = 0  # stored but not loaded; they count toward `max_lines`
        self._max_lines = settings.service.max_lines
        self._every = every

    def apply(self, item: Input, now_s: float = math.nan) -> Outcome:
        """Count one input. A service also passes its clock."""
        lines = self.lines
        match item:
            case Events():
                return self._apply_events(item, now_s)
            case Tick():
                quiet_since_s = item.now_s - PANEL_WAIT_S
                quiet = [s for s in lines.with_open_panel() if lines.heard_s(s) < quiet_since_s]
                records = self._close_panels(quiet, now_s)
                return Outcome([*records, *silence.fire_overdue(lines, item)])
        slot = lines.slot_of(item.line)
        if slot is None:
            return Outcome(problems=[Problem(0, f"there is no line {item.line!r}")])
        if isinstance(item, Ack):
            return Outcome([*actions.ack(lines, slot, item)])
        records = self._close_panels([slot], now_s)
        return Outcome([*records, *actions.reset(lines, slot, item)])

    def finish(self) -> Outcome:
        """There are no more events: count the panels that were waiting for more rows."""
        return Outcome(self._close_panels(self.lines.with_open_panel(), math.nan))

    def estimates(self) -> list[Estimate]:
        """The latest estimate of each line, by name."""
        return estimates_of(self.lines, self.lines.slots_by_name())

    def load(self, states: Mapping[str, LineState], now_s: float = math.nan) -> Outcome:
        """Take in saved lines, and judge again those whose settings have changed since."""
        lines = self.lines
        retuned = lines.load(states)
        if not len(retuned):
            return Outcome()
        alerts = alerts_from_signals(lines, lines.retune(retuned), now_s)
        for slot in retuned[lines.are_silent(retuned)].tolist():
            if math.isinf(lines.profile(slot).silent_after_s):
                seq = int(lines.seqs(slot))
                alerts += silence.resolve(lines, slot, seq, now_s, "no longer watched for silence")
        return Outcome([*alerts])

    def _apply_events(self, events: Events, now_s: float) -> Outcome:
        lines = self.lines
        known = len(lines)
        admitted, slots, problems = admit(
            lines, events, self._max_lines - known - self.lines_elsewhere
        )
        lines.note_heard(np.arange(known, len(lines)), now_s)
        # Even by a repeat, so that a commit checks that the ids which it went by are the latest.
        lines.mark_changed(slots[slots >= 0])
        events = accepted = admitted.only(self.recent_ids.first_sightings(admitted))
        if events.cumulative or events.panel is not None:
            events = self._settle(events, slots, now_s)
        records = count_events(lines, events, slots, now_s, self._every, self._history)
        return Outcome(records, problems, accepted, len(admitted) - len(accepted), slots)

    def _settle(self, events: Events, slots: NDArray[np.intp], now_s: float) -> Events:
        lines = self.lines
        before = [lines.notes(slot).carry if slot >= 0 else None for slot in slots.tolist()]
        events, after = settle(events, before)
        for slot, old, new in zip(slots.tolist(), before, after, strict=True):
            if new is not old and slot >= 0:
                lines.note(slot, carry=new)
                if new and new.is_open:
                    lines.note_heard(slot, now_s)
        return events

    def _close_panels(self, slots: list[int], now_s: float) -> list[Record]:
        lines = self.lines
        carries = {s: carry for s in slots if (carry := lines.notes(s).carry) and carry.is_open}
        if not carries:
            return []
        events, after = flush(list(map(lines.name, carries)), list(carries.values()))
        for slot, carry in zip(carries, after, strict=True):
            lines.note(slot, carry=carry)
        flushed = np.array(list(carries), np.intp)
        return count_events(lines, events, flushed, now_s, self._every, self._history)

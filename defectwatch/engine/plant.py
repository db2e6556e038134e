"""The engine: (line states, inputs) -> (line states, alerts, rejects).

Replay, the embedded service and the Kafka service all call `Plant.apply`.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import nullcontext

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.controls import Ack, Reset
from defectwatch.engine import actions, past, silence
from defectwatch.engine.admission import admit
from defectwatch.engine.carry import Settled, flush, needs_settling, settle
from defectwatch.engine.clocks import LATE
from defectwatch.engine.counted import Counted, labelled
from defectwatch.engine.counting import Record, count_events
from defectwatch.engine.estimates import estimates_of
from defectwatch.engine.history import Sampler
from defectwatch.engine.line_state import LineState
from defectwatch.engine.lines import Lines, Slots
from defectwatch.engine.repeats import RecentIds
from defectwatch.engine.sifting import sift
from defectwatch.engine.signal_alerts import alerts_from_signals
from defectwatch.events import Events, Problem, Tick
from defectwatch.records import Estimate, Reject
from defectwatch.settings.load import Settings, parse_settings

Input = Events | Reset | Ack | Tick


class Outcome(Struct):
    """What one input gave. Each line's records are in the order of its events."""

    records: list[Record] = []
    problems: list[Problem] = []
    accepted_events: Events | None = None
    repeats: int = 0
    slots: NDArray[np.intp] | None = None  # of the lines that the events name
    late: int = 0  # of the accepted events
    rejects: list[Reject] = []  # earlier input that was held back, and is now given up
    counted: list[Counted] = []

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
                outcome = self._flush(self._done_waiting(item), now_s)
                outcome.records += silence.fire_overdue(lines, item)
                return outcome
        slot = lines.slot_of(item.line)
        if slot is None:
            return Outcome(problems=[Problem(0, f"there is no line {item.line!r}")])
        if isinstance(item, Ack):
            return Outcome([*actions.ack(lines, slot, item)])
        outcome = self._flush([slot], now_s)
        outcome.records += actions.reset(lines, slot, item)
        return outcome

    def finish(self) -> Outcome:
        """There are no more events: settle all that was waiting for the next."""
        return self._flush(self.lines.with_anything_waiting(), math.nan, is_last=True)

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
        admitted, unjoinable = past.refuse_live_counters(lines, admitted, slots)
        admitted = lines.place_in_time(slots[admitted.line], admitted, now_s)
        accepted, repeats, refused = sift(lines, self.recent_ids, admitted, slots, now_s)
        outcome = Outcome([], sorted(problems + unjoinable + refused), accepted, repeats, slots)
        for run in past.runs_of(accepted):
            self._take(past.note_run(lines, run, slots), slots, now_s, outcome)
        return outcome

    def _take(self, run: Events, slots: Slots, now_s: float, outcome: Outcome) -> None:
        lines = self.lines
        if run and not (run.cumulative or run.in_parts):
            outcome.counted.append(Counted(run, slots, lines.seqs(slots), are_rows=True))
        if needs_settling(run):
            carries = [lines.notes(slot).carry if slot >= 0 else None for slot in slots.tolist()]
            with lines.counters(slots) if run.cumulative else nullcontext() as counters:
                settled = settle(run, carries, counters, now_s)
            if settled.carries is not carries:
                self._keep_carries(settled, slots, now_s)
            self._count_settled(settled, run, slots, now_s, outcome)
        else:
            self._count(run, slots, now_s, outcome)

    def _count(self, events: Events, slots: Slots, now_s: float, outcome: Outcome) -> None:
        outcome.records += count_events(
            self.lines, events, slots, now_s, self._every, self._history
        )
        outcome.late += int(np.count_nonzero(events.order == LATE))

    def _keep_carries(self, settled: Settled, slots: Slots, now_s: float) -> None:
        for slot, carry in zip(slots.tolist(), settled.carries, strict=True):
            if slot >= 0 and carry is not self.lines.notes(slot).carry:
                self.lines.note(slot, carry=carry if carry and carry.is_open else None)
                if carry and carry.is_open:
                    self.lines.note_heard(slot, now_s)

    def _count_settled(
        self, settled: Settled, given: Events | None, slots: Slots, now_s: float, outcome: Outcome
    ) -> None:
        if not settled.are_panels and (lots := labelled(settled.lots, given, self.lines, slots)):
            outcome.counted.append(Counted(lots, slots, self.lines.seqs(slots), are_rows=False))
        outcome.rejects += settled.rejects
        outcome.late += settled.stale
        self._count(settled.lots, slots, now_s, outcome)

    def _done_waiting(self, tick: Tick) -> list[int]:
        lines = self.lines
        return [
            slot
            for slot in lines.with_open_lot(tick)
            if (carry := lines.notes(slot).carry)
            and lines.heard_s(slot) + carry.wait_s < tick.now_s
        ]

    def _flush(self, slots: Iterable[int], now_s: float, *, is_last: bool = False) -> Outcome:
        outcome, lines = Outcome(), self.lines
        for slot in slots:
            one = np.array([slot], np.intp)
            with lines.counters(one) as counters:
                steps = flush(
                    lines.name(slot), lines.notes(slot).carry, counters, now_s, is_last=is_last
                )
            for settled in steps:
                self._keep_carries(settled, one, now_s)
                self._count_settled(settled, None, one, now_s, outcome)
        outcome.late = 0  # no event came
        return outcome

"""A seeded plant whose faults come at known times, for demos, tests and load.

>>> plant = SimulatedPlant(lines=3, seed=1)
>>> [line.name for line in plant.lines]
['smt-1', 'fill-1', 'coil-1']
>>> sum(len(batch.messages) for batch in plant.batches(1000))
1000
"""

import itertools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["item", "lot", "poisson"]

HOUR_S, DAY_S = 3600, 86_400
FIXED_START_S = 1_767_592_800.0  # 2026-01-05T06:00:00Z, a Monday's early shift
_BLOCK_EVENTS = 2**14
_EVENTS_PER_S = {"item": 25.0, "lot": 2.0, "poisson": 2.0}
_LOT_TO_LOT_SHAPE = 100  # of a Gamma factor on each lot's rate, which so varies by a tenth
_TYPE_SHARES = (0.5, 0.3, 0.15, 0.05)
_FAULT_TYPE = 2  # a fault's extra defects are of a type that is usually rare


class Schedule(NamedTuple):
    """When a line runs at `times_limit` times its limit, counted from the plant's start."""

    after_s: float
    lasts_s: float
    every_s: float = math.inf
    times_limit: float = 3.0


class Line(NamedTuple):
    name: str
    kind: Kind
    size: float  # items or exposure in one event
    rate: float
    limit: float
    defect_types: tuple[str, ...]
    schedule: Schedule = Schedule(math.inf, 0)


_PROCESSES = (
    Line("smt", "item", 1, 0.01, 0.02, ("bridge", "open joint", "tombstone", "missing part")),
    Line("fill", "lot", 200, 0.008, 0.02, ("underfill", "label", "loose cap", "crack")),
    Line("coil", "poisson", 12.5, 0.2, 0.5, ("scratch", "dent", "roll mark", "edge crack")),
    Line("weld", "item", 1, 0.005, 0.015, ("spatter", "undercut", "porosity", "burn-through")),
    Line("mould", "lot", 50, 0.02, 0.05, ("flash", "sink mark", "short shot", "warp")),
    Line("paint", "poisson", 8, 0.15, 0.4, ("dust", "run", "crater", "orange peel")),
    Line("stamp", "lot", 5000, 0.0002, 0.0005, ("burr", "wrinkle", "split", "slug mark")),
    Line("assembly", "item", 1, 0.015, 0.04, ("torque", "gap", "cross thread", "wrong part")),
    Line("weave", "poisson", 40, 0.03, 0.08, ("slub", "stain", "broken end", "hole")),
    Line("pack", "lot", 500, 0.002, 0.005, ("misprint", "weight", "open seal", "crushed")),
)
# Two mended faults in the past, one at once, and then some that come and go.
_SCHEDULES = {
    "fill-1": Schedule(-3 * DAY_S, 8 * HOUR_S),
    "weld-1": Schedule(-5 * HOUR_S, HOUR_S),
    "smt-1": Schedule(4, 40, every_s=300, times_limit=7),
    "coil-1": Schedule(70, 45, every_s=420),
    "mould-1": Schedule(160, 40, every_s=370),
}


class Fault(NamedTuple):
    line: str
    start_s: float
    end_s: float
    rate: float
    defect_type: str


class Inspections(NamedTuple):
    """Events in time order: when each happens, its line's name, and its JSON."""

    time_s: NDArray[np.float64]
    keys: list[bytes]
    messages: list[bytes]

    def part(self, start: int, stop: int | None) -> "Inspections":
        return Inspections(
            self.time_s[start:stop], self.keys[start:stop], self.messages[start:stop]
        )

    def json_lines(self) -> bytes:
        return b"\n".join([*self.messages, b""])


def _make_lines(count: int, processes: list[Line], rng: np.random.Generator) -> Iterator[Line]:
    for index, (spread, when) in enumerate(rng.random((count, 2)).tolist()):
        copy, which = divmod(index, len(processes))
        process = processes[which]
        name = f"{process.name}-{copy + 1}"
        schedule = _SCHEDULES.get(name, process.schedule)
        if copy and index % 7 == 0:
            schedule = Schedule(round(10 + 600 * when), 60, every_s=900)
        rate = process.rate * (0.7 + 0.3 * spread)
        yield process._replace(name=name, rate=rate, schedule=schedule)


def defect_types_at(
    rate: NDArray[np.float64], usual_rate: NDArray[np.float64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """For each event, an index into its line's types."""
    defect_type = rng.choice(len(_TYPE_SHARES), len(rate), p=_TYPE_SHARES)
    defect_type[rng.random(len(rate)) * rate > usual_rate] = _FAULT_TYPE
    return defect_type


def _closing_fields(process: Line, count: int, defect_type: int) -> bytes:
    fields = {
        "item": f'"result":"{"fail" if count else "pass"}"',
        "lot": f'"inspected":{process.size},"defective":{count}',
        "poisson": f'"defects":{count},"exposure":{process.size}',
    }[process.kind]
    if count:
        fields += f',"defect_type":"{process.defect_types[defect_type]}"'
    return f'Z",{fields}}}'.encode()


class SimulatedPlant:
    """Lines that inspect single items, lots, or lengths and areas, from `start_s` on.

    With `kind`, all lines are of that one kind.
    """

    def __init__(
        self,
        lines: int = 12,
        seed: int = 0,
        start_s: float = FIXED_START_S,
        kind: Kind | None = None,
    ) -> None:
        if lines < 1:
            raise ValueError("a plant needs at least one line")
        self.start_s = start_s
        self._seed = seed
        self._processes = [each for each in _PROCESSES if kind in (None, each.kind)][:lines]
        self.lines = list(_make_lines(lines, self._processes, self._rng(0)))
        pace = np.array([_EVENTS_PER_S[line.kind] for line in self.lines])
        self.events_per_s = float(pace.sum())
        self._pace_so_far = pace.cumsum()
        self._keys = np.array([line.name.encode() for line in self.lines], dtype=object)
        self._kinds = np.array([line.kind for line in self.lines])
        self._numbers = np.array([(x.size, x.rate, x.limit, *x.schedule) for x in self.lines])

    def settings_toml(self) -> str:
        """A settings file with the limit of every line."""
        return "\n".join(
            f'[lines."{process.name}-*"]\n'
            f"limit = {process.limit:g}\nwarn = {0.8 * process.limit:g}\n"
            for process in self._processes
        )

    def faults(self, from_s: float, until_s: float) -> list[Fault]:
        """The faults that are present at some time in this span, earliest first."""
        found = []
        for line in self.lines:
            after_s, lasts_s, every_s, times_limit = line.schedule
            rate, defect_type = times_limit * line.limit, line.defect_types[_FAULT_TYPE]
            start_s = self.start_s + after_s
            while start_s < until_s:
                if start_s + lasts_s > from_s:
                    found.append(Fault(line.name, start_s, start_s + lasts_s, rate, defect_type))
                start_s += every_s
        return sorted(found, key=lambda fault: fault.start_s)

    def batches(self, events: int | None = None) -> Iterator[Inspections]:
        """The first `events` events from the start on, or events without end."""
        for first in itertools.count(0, _BLOCK_EVENTS):
            if events is not None and first >= events:
                return
            # Always a whole block, so that a short run is the beginning of a longer one.
            offset_s = np.arange(first, first + _BLOCK_EVENTS) / self.events_per_s
            batch = self._inspect(offset_s, self._rng(1, first))
            yield batch.part(0, None if events is None else events - first)

    def past(self, events: int, span_s: float = 7 * DAY_S) -> Inspections:
        """A sample of the time before the start, denser lately, so that any zoom has detail."""
        age_s = span_s * np.linspace(1, 0, events, endpoint=False) ** 2
        return self._inspect(-age_s, self._rng(2))

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])

    def _inspect(self, offset_s: NDArray[np.float64], rng: np.random.Generator) -> Inspections:
        """One event at each of these times after the start."""
        n = len(offset_s)
        line = np.searchsorted(self._pace_so_far, rng.random(n) * self.events_per_s)
        size, usual_rate, limit, after_s, lasts_s, every_s, times_limit = self._numbers[line].T
        since_s = offset_s - after_s
        faulty = (since_s >= 0) & (np.maximum(since_s, 0) % every_s < lasts_s)
        rate = np.where(faulty, times_limit * limit, usual_rate)

        kind = self._kinds[line]
        lot, poisson = kind == "lot", kind == "poisson"
        count = (rng.random(n) < rate).astype(np.int64)
        lot_rate = rate[lot] * rng.gamma(_LOT_TO_LOT_SHAPE, 1 / _LOT_TO_LOT_SHAPE, lot.sum())
        count[lot] = rng.binomial(size[lot].astype(np.int64), lot_rate)
        count[poisson] = rng.poisson((rate * size)[poisson])

        defect_type = defect_types_at(rate, usual_rate, rng)
        return self._encode(self.start_s + offset_s, line, count, defect_type)

    def _encode(
        self,
        time_s: NDArray[np.float64],
        line: NDArray[np.intp],
        count: NDArray[np.int64],
        defect_type: NDArray[np.int64],
    ) -> Inspections:
        # Events end in few different ways, so each ending is formatted only once.
        shape = (len(self._processes), int(count.max(initial=0)) + 1, len(_TYPE_SHARES))
        codes = np.ravel_multi_index((line % len(self._processes), count, defect_type), shape)
        endings = np.empty(math.prod(shape), dtype=object)
        for code in np.flatnonzero(np.bincount(codes)):
            process, its_count, its_type = map(int, np.unravel_index(code, shape))
            endings[code] = _closing_fields(self._processes[process], its_count, its_type)
        stamps = np.floor(time_s * 1000).astype("datetime64[ms]").astype("S23").tolist()
        keys = self._keys[line].tolist()
        parts = zip(keys, stamps, endings[codes].tolist(), strict=True)
        return Inspections(time_s, keys, [b'{"line":"%b","ts":"%b%b' % event for event in parts])


Plant = SimulatedPlant  # its name in the manual of 0.1.0


class Pacer:
    """Hands out a plant's events as their time comes."""

    def __init__(self, plant: SimulatedPlant, events: int | None = None) -> None:
        self._batches = plant.batches(events)
        self._waiting = Inspections(np.empty(0), [], [])
        self.finished = False

    def due(self, now_s: float) -> Inspections:
        """The next events up to `now_s`. After a long pause, it takes several calls to catch up."""
        if not self._waiting.messages:
            self._waiting = next(self._batches, self._waiting)
            self.finished = not self._waiting.messages
        count = int(np.searchsorted(self._waiting.time_s, now_s, side="right"))
        due, self._waiting = self._waiting.part(0, count), self._waiting.part(count, None)
        return due

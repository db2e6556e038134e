"""HTTP requests as a source, committed together when several are waiting."""

import asyncio
import queue
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from defectwatch.controls import Ack, Reset
from defectwatch.engine.plant import Outcome
from defectwatch.events import Messages, Problem, Reading, Tick
from defectwatch.input.rejects import make_reject, skipped_rows
from defectwatch.records import Reject
from stream.sources.intake import refuse_unsafe_to_retry
from stream.sources.readers import Readers
from stream.sources.receipt import Receipt, RejectedEvent
from stream.sources.source import Batch, Parcel, Share

_TICK_S = 0.5
# Small requests are read on the event loop, which saves a hop to a thread.
_READ_AT_ONCE = 100
_POSTED = Share(own=frozenset({""}))


class _Request(NamedTuple):
    position: Mapping[str, str]
    values: Sequence[bytes | None]

    def homes(self, rows: object) -> str:
        return ""

    def places(self, rows: object) -> None:
        return None

    def reject(self, problem: Problem) -> Reject:
        position: dict[str, str | int] = {**self.position, "index": problem.row}
        return make_reject(problem.reason, position, self.values[problem.row] or b"")


class _Requests(Batch, frozen=True, kw_only=True):
    answers: list[Future[Outcome]]  # one for each parcel but the tick


class HttpSource:
    """It is its own intake."""

    name = "http"

    def __init__(self, readers: Readers, id_window: int) -> None:
        self._id_window = id_window
        self._readers = readers
        self._waiting: queue.SimpleQueue[tuple[Parcel, Future[Outcome]]] = queue.SimpleQueue()
        self._watching_since_s = 0.0  # from the first poll, as no post can come before
        self._next_tick_s = 0.0

    async def submit_events(self, values: Sequence[bytes | None], topic: str | None) -> Receipt:
        reader, now_s = self._readers.for_topic(topic), time.time()
        messages = Messages(
            values=values,
            topic=topic or self._readers.topics[0],
            times_s=lambda: np.full(len(values), now_s),
        )
        if len(values) <= _READ_AT_ONCE and not self._readers.may_block:
            events, problems = reader.read(messages)
        else:
            events, problems = await asyncio.to_thread(reader.read, messages)
        refuse_unsafe_to_retry(events, self._id_window)
        position = {"request": uuid.uuid4().hex[:12]} | ({"topic": topic} if topic else {})
        outcome = await self._submit(Parcel(events, _Request(position, values), problems))
        rejected = [RejectedEvent(*problem) for problem in outcome.problems]
        skipped = skipped_rows(Reading(events, problems), len(values))
        return Receipt(outcome.accepted, outcome.repeats, rejected, outcome.late, skipped)

    async def submit_control(self, control: Reset | Ack, home: str) -> None:
        await self._submit(Parcel(control))

    async def _submit(self, parcel: Parcel) -> Outcome:
        future: Future[Outcome] = Future()
        future.set_running_or_notify_cancel()  # it will be counted even if the client hangs up
        self._waiting.put((parcel, future))
        return await asyncio.wrap_future(future)

    def poll(self) -> _Requests:
        self._watching_since_s = self._watching_since_s or time.time()
        waiting = []
        try:
            waiting.append(self._waiting.get(timeout=max(0, self._next_tick_s - time.monotonic())))
            waiting += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
        except queue.Empty:
            pass
        parcels = [parcel for parcel, _ in waiting]
        if time.monotonic() >= self._next_tick_s:
            self._next_tick_s = time.monotonic() + _TICK_S
            parcels.append(Parcel(Tick(now_s=time.time(), watching_since_s=self._watching_since_s)))
        return _Requests(
            parcels=parcels, source=self.name, share=_POSTED, answers=[each for _, each in waiting]
        )

    def confirm(self, batch: _Requests, outcomes: Sequence[Outcome]) -> None:
        for answer, outcome in zip(batch.answers, outcomes, strict=False):
            answer.set_result(outcome)

    def rewind(self, batch: _Requests, why: Exception) -> None:
        self._watching_since_s = time.time()
        for answer in batch.answers:
            answer.set_exception(why)

    def close(self) -> None:
        while not self._waiting.empty():
            self._waiting.get()[1].set_exception(ConnectionError("the service is stopping"))

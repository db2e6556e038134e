"""Sends a file's rows so that each counts once, however often and from wherever it is sent."""

import itertools
import pickle
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from defectwatch.errors import DefectwatchError
from defectwatch.events import Problem, Reading
from defectwatch.input.fields import HISTORY_FIELD, SENT_FIELD, SENT_ID_FIELD, SENT_LINE_FIELD
from defectwatch.input.files.block import Block
from defectwatch.input.files.input_file import InputFile
from defectwatch.input.names import line_keys
from defectwatch.input.rejects import make_reject, skipped_rows
from defectwatch.records import Reject
from defectwatch.settings.input import InputSettings
from defectwatch.units import printable
from stream.cli.sending.destination import Destination, batches, member, with_members
from stream.cli.sending.stamps import Stamper


class Sent(msgspec.Struct, tag="sent"):
    sent: int = 0
    repeats: int = 0  # known only of an embedded service, as is `late`
    rejected: int = 0
    sent_before: int = 0  # left out by `--skip`
    skipped: int = 0
    late: int = 0


class _Run(NamedTuple):
    """A block, with all that is needed to send it later."""

    numbers: Sequence[int]
    texts: list[bytes]
    messages: list[bytes]
    is_object: list[bool]
    keys: list[bytes | None]
    problems: list[Problem]


class RowSender:
    def __init__(
        self, input_file: InputFile, mapping: InputSettings, to: Destination, id_window: int
    ) -> None:
        self.totals = Sent()
        self.lines: set[str] = set()
        self._file = input_file
        self._mapping = mapping
        self._destination = to
        self._id_window = id_window
        self._more = b""  # members that every message gets

    def send(
        self, blocks: Iterable[Block], skip: int, *, anew: bool, history: bool = False
    ) -> Iterator[Reject]:
        """Send all but the first `skip` rows, and yield the rejects."""
        line = self._mapping.default_line
        of_all = {SENT_LINE_FIELD: line, HISTORY_FIELD: history}
        self._more = b"".join(b"," + member(key, value) for key, value in of_all.items() if value)
        if self._file.size is None:  # a pipe may never end, so each is a new one
            name = uuid.uuid4().hex[:16]
            ids = (member(SENT_ID_FIELD, f"{name}-{place}") for place in itertools.count())
            for block in blocks:
                yield from self._send_run(
                    self._signed(self._run_of(block, block.read()), ids), skip
                )
            return
        salt = uuid.uuid4().hex if anew else ""
        stamper = Stamper(Path(self._file.name), self._file.size, self._mapping, salt)
        # The first row's stamp describes the whole file, so the rows wait on disk until it is read.
        with tempfile.TemporaryFile() as waiting:
            runs = 0
            for block in blocks:
                stamper.add(block, (reading := block.read()).events)
                pickle.dump(self._run_of(block, reading), waiting)
                runs += 1
            waiting.seek(0)
            stamps = (member(SENT_FIELD, stamp) for stamp in stamper.stamps(skip))
            for run in _one_ahead(self._signed(pickle.load(waiting), stamps) for _ in range(runs)):
                yield from self._send_run(run, skip)

    def _run_of(self, block: Block, reading: Reading) -> _Run:
        messages, is_object = block.messages()
        self.lines.update(reading.events.lines)
        self.totals.skipped += skipped_rows(reading, len(messages))
        return _Run(
            list(block.numbers),
            list(map(block.raw, range(len(messages)))),
            messages,
            is_object.tolist(),
            line_keys(reading, len(messages), self._mapping),
            [] if self._destination.tells_rejects else reading.problems,
        )

    def _signed(self, run: _Run, members: Iterator[bytes]) -> _Run:
        """Each message gets the next of `members`."""
        more = self._more
        messages = [
            with_members(message, ours + more) if is_object else message
            for message, is_object, ours in zip(run.messages, run.is_object, members, strict=False)
        ]
        return run._replace(messages=messages)

    def _send_run(self, run: _Run, skip: int) -> Iterator[Reject]:
        totals, messages = self.totals, run.messages
        start = min(max(0, skip - totals.sent - totals.sent_before), len(messages))
        totals.sent_before += start
        for batch in batches(messages, run.keys, self._id_window, start):
            try:
                delivery = self._destination.send(messages[batch], run.keys[batch])
            except DefectwatchError as error:
                raise DefectwatchError(f"{error}{self._how_to_go_on()}") from None
            reasons = {row: why for row, why in run.problems if batch.start <= row < batch.stop}
            reasons |= {batch.start + row: why for row, why in delivery.problems}
            totals.sent += batch.stop - batch.start
            totals.repeats += delivery.repeats
            totals.late += delivery.late
            totals.rejected += len(reasons)
            for row, reason in sorted(reasons.items()):
                where: dict[str, str | int] = {"file": printable(self._file.name)}
                yield make_reject(reason, where | {"row": run.numbers[row]}, run.texts[row])

    def _how_to_go_on(self) -> str:
        done = self.totals.sent + self.totals.sent_before
        if self._file.size is not None:
            return "\nRun the same command again: no row will count twice." if done else ""
        return f"\n{done:,} rows were sent. To go on from there, add --skip {done}" if done else ""


def _one_ahead(runs: Iterator[_Run]) -> Iterator[_Run]:
    """The next is made ready while the service is busy with the last."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, runs, None)
        while run := coming.result():
            coming = thread.submit(next, runs, None)
            yield run

"""Puts a file's rows in time order. Each is read once; what is sorted is what was read."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller

import numpy as np

from defectwatch.events import Reading
from defectwatch.input.columns import Mask
from defectwatch.input.fields import SENT_LATER_FIELD
from defectwatch.input.files.block import Block
from defectwatch.input.files.counter_order import MAX_ROWS, mended_ranks
from defectwatch.input.files.input_file import FileError, InputFile
from defectwatch.input.files.read_rows import LATER, ReadRows
from defectwatch.input.files.repeated_hour import RepeatedHours, steps_back
from defectwatch.input.files.row_texts import RowTexts, Texts
from defectwatch.input.files.sorting import Sorter
from defectwatch.input.files.spool import Span, Spool
from defectwatch.input.members import with_member
from defectwatch.settings.input import InputSettings


@dataclass
class _OrderedBlock:
    part: ReadRows
    raws: RowTexts
    sendable: RowTexts

    @cached_property
    def numbers(self) -> Sequence[int]:
        numbers: list[int] = self.part.rows["number"].tolist()
        return numbers

    @cached_property
    def _rejected(self) -> dict[int, bytes]:
        return {problem.row: text for problem, text in self.part.rejected}

    @cached_property
    def _all_raws(self) -> list[bytes]:
        return self.raws.at(self.part.rows["place"])[0]

    def read(self) -> Reading:
        return Reading(self.part.events, [problem for problem, _ in self.part.rejected])

    def raw(self, row: int) -> bytes:
        return self._rejected.get(row) or self._all_raws[row]

    def messages(self) -> tuple[list[bytes], Mask]:
        messages, is_object = self.sendable.at(self.part.rows["place"])
        picks = self.part.rows["pick"]
        for row in picks.nonzero()[0].tolist():
            messages[row] = with_member(messages[row], SENT_LATER_FIELD, bool(picks[row] == LATER))
        return messages, is_object


def ordered_blocks(
    input_file: InputFile,
    from_the_top: Callable[[], Iterator[Block]],
    mapping: InputSettings,
    *,
    as_is: bool,
) -> Iterator[Block]:
    """Even `as_is`, a file's local times in an hour that clocks repeat are settled."""
    blocks = from_the_top()  # at once, so that a fault in the header is found on opening
    ordering = _Ordering(input_file, from_the_top, mapping, as_is=as_is)
    if input_file.size is None:
        return blocks if as_is else ordering.of_pipe(blocks)
    return blocks if as_is and not mapping.timezone else ordering.of_file(blocks)


class _Ordering:
    def __init__(
        self,
        input_file: InputFile,
        from_the_top: Callable[[], Iterator[Block]],
        mapping: InputSettings,
        *,
        as_is: bool,
    ) -> None:
        def again() -> Iterator[Block]:
            yield from from_the_top()

        self._input_file = input_file
        self._as_is = as_is
        self._hours = RepeatedHours() if mapping.timezone else None
        self._mapping = mapping
        self._fault: FileError | None = None
        self._spool = Spool(input_file.cleanup)
        self._raws = RowTexts(again(), _raws_of, input_file.cleanup)
        self._sendable = RowTexts(again(), methodcaller("messages"), input_file.cleanup)

    def of_pipe(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """A pipe may never end, so it is not held up. But one that runs backwards is not live."""
        for first in itertools.islice(blocks, 1):
            whole = itertools.chain([first], blocks)
            if steps_back(first.read().events) >= 2:
                yield from self.of_file(map(self._remembered, whole))
            else:
                yield from whole

    def _remembered(self, block: Block) -> Block:
        self._raws.add(block)
        self._sendable.add(block)
        return block

    def of_file(self, blocks: Iterator[Block]) -> Iterator[Block]:
        parts = self._read(blocks)
        if self._hours:
            parts = self._settled(parts, self._hours)
        for part in parts if self._as_is else self._sorted(parts):
            yield _OrderedBlock(part, self._raws, self._sendable)
        if self._fault:
            raise self._fault

    def _read(self, blocks: Iterator[Block]) -> Iterator[ReadRows]:
        place, time_s = 0, -math.inf
        try:
            for block in blocks:
                part = ReadRows.of(block, place, time_s)
                place, time_s = place + len(part.rows), part.rows["time_s"][-1]
                yield part
        except FileError as fault:
            self._fault = fault  # the rows before it still count

    def _settled(self, parts: Iterator[ReadRows], hours: RepeatedHours) -> Iterator[ReadRows]:
        """From the first time that is in doubt, the rows wait until all have been seen."""
        waiting: list[Span] = []
        for part in parts:
            hours.note(part)
            if waiting or part.events.or_later_s is not None:
                waiting.append(self._spool.put(part))
            else:
                yield part
        for span in waiting:
            yield hours.settle(self._spool.get(span))

    def _sorted(self, parts: Iterator[ReadRows]) -> Iterator[ReadRows]:
        sorter = Sorter(self._spool)
        as_written: list[Span] = []
        for part in parts:
            sorter.add(part)
            if self._mapping.cumulative and sorter.length <= MAX_ROWS:
                as_written.append(self._spool.put(part))
            self._input_file.on_progress("Ordering", self._input_file.done)
        if as_written and not sorter.came_in_order and sorter.length <= MAX_ROWS:
            sorter = self._mended(as_written) or sorter
        done = 0
        for part in sorter.in_order():
            done += len(part.rows)
            self._input_file.done = done / sorter.length
            yield part

    def _mended(self, as_written: list[Span]) -> Sorter | None:
        """Sorted anew, if the counters show that a clock was wrong."""
        ranks = mended_ranks(map(self._spool.get, as_written), self._mapping.rollover)
        if ranks is None:
            return None
        sorter = Sorter(self._spool)
        for part in map(self._spool.get, as_written):
            part.rows["time_s"] = ranks[part.rows["place"]]
            sorter.add(part)
        return sorter


def _raws_of(block: Block) -> Texts:
    return list(map(block.raw, range(len(block.numbers)))), np.ones(len(block.numbers), np.bool_)

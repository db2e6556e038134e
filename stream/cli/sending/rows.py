"""Sends a file's rows, each with an id."""

from collections.abc import Iterable, Iterator

import msgspec

from defectwatch.errors import DefectwatchError
from defectwatch.events import Problem
from defectwatch.input.fields import SENT_ID_FIELD, SENT_LINE_FIELD
from defectwatch.input.files.block import Block
from defectwatch.input.files.reading import OpenFile
from defectwatch.records import Reject
from stream.cli.sending.destination import Destination, batches, line_keys, member, with_members
from stream.cli.sending.ledger import SentRows


class Sent(msgspec.Struct, tag="sent"):
    sent: int = 0
    repeats: int = 0  # known only of an embedded service
    rejected: int = 0
    sent_before: int = 0


class RowSender:
    """A row's id is its place in the unchanged file, so sending it twice counts it once."""

    def __init__(
        self,
        opened: OpenFile,
        destination: Destination,
        id_window: int,
        line: str | None,
        sheet: str | None,
    ) -> None:
        self.totals = Sent()
        self._opened = opened
        self._destination = destination
        self._id_window = id_window
        self._ledger = SentRows(destination, opened.input_file.identity, line, sheet)
        members = [member(SENT_LINE_FIELD, line)] if line else []
        members.append(member(SENT_ID_FIELD, f"{opened.input_file.identity}{sheet or ''}-"))
        self._members_start = b",".join(members)[:-1]  # the id's text is left open for a number

    def send(self, blocks: Iterable[Block], skip: int | None) -> Iterator[Reject]:
        """Send all but the first `skip` rows, by default those sent before. Yields the rejects."""
        if skip is None:
            skip = self._ledger.rows() if self._opened.input_file.size else 0
        for block in blocks:
            seen = self._done
            start = min(max(0, skip - seen), len(block.numbers))
            self.totals.sent_before += start
            if start < len(block.numbers):
                yield from self._send_block(block, seen, start)
        self._note(is_last=True)

    @property
    def _done(self) -> int:
        return self.totals.sent + self.totals.sent_before

    def _note(self, *, is_last: bool = False) -> None:
        if self._opened.input_file.size and self.totals.sent and self._done > self._id_window:
            self._ledger.note(self._done, is_last=is_last)

    def _send_block(self, block: Block, seen: int, start: int) -> Iterator[Reject]:
        plain, is_object = block.messages()
        # Counted, not numbered by line: a JSON array may have all its events on one.
        messages = [
            with_members(message, b'%b%d"' % (self._members_start, place)) if usable else message
            for place, (message, usable) in enumerate(zip(plain, is_object, strict=True), seen)
        ]
        reading = block.read()
        keys = line_keys(reading, len(messages))
        foreseen = [] if self._destination.tells_rejects else reading.problems
        for batch in batches(messages, keys, self._id_window, start):
            try:
                delivery = self._destination.send(messages[batch], keys[batch])
            except DefectwatchError as error:
                raise DefectwatchError(f"{error}{self._how_to_go_on()}") from None
            reasons = {row: why for row, why in foreseen if batch.start <= row < batch.stop}
            reasons |= {batch.start + row: why for row, why in delivery.problems}
            self.totals.sent += batch.stop - batch.start
            self.totals.repeats += delivery.repeats
            self.totals.rejected += len(reasons)
            self._note()
            yield from (self._opened.reject(block, Problem(*r)) for r in sorted(reasons.items()))

    def _how_to_go_on(self) -> str:
        done = self._done
        return f"\n{done:,} rows were sent. To go on from there, add --skip {done}" if done else ""

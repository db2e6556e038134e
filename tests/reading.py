"""Short ways to read messages and files, and to look at what they held."""

import json
import math

import msgspec
from click.testing import CliRunner

from defectwatch.events import Messages
from defectwatch.input.files.reading import open_file
from defectwatch.input.reader import Reader
from defectwatch.settings.input import InputSettings
from defectwatch.units import format_time
from stream.cli.main import main


def mapping(**settings):
    return msgspec.convert(settings, InputSettings)


def encoded(messages):
    return [json.dumps(m).encode() if isinstance(m, dict) else m for m in messages]


def read(messages, source=None, **settings):
    return Reader(mapping(**settings)).read(Messages(values=encoded(messages), **(source or {})))


def given(numbers):
    return [None if math.isnan(number) else number for number in numbers.tolist()]


def counts(events):
    """(line, count, size) of each event, with None for a number that it does not give."""
    lines = [events.lines[line] for line in events.line]
    return list(zip(lines, given(events.count), given(events.size), strict=True))


def outcomes(reading, length):
    """Everything that is known of each row: its event, its reason, or None if it was skipped."""
    events, found = reading.events, [None] * length
    for i, (row, counted) in enumerate(zip(events.row, counts(events), strict=True)):
        hashes = [0 if column is None else int(column[i]) for column in (events.id, events.panel)]
        typed = [(t.defect_type, t.defects) for t in events.typed if t.event == i]
        found[row] = (*counted, format_time(events.time_s[i]), int(events.model[i]), hashes, typed)
    for row, reason in reading.problems:
        assert found[row] is None
        found[row] = reason
    return found


def read_file(path, encoding=None, as_is=False, **settings):
    """(line, count, size, ts) of each event, and (row number, reason, text) of each reject.

    Also checks that a service would count the same, were the file sent to it.
    """
    events, rejects = [], []
    with open_file(str(path), mapping(**settings), encoding, as_is=as_is) as opened:
        for block in opened.blocks:
            reading, length = block.read(), len(block.numbers)
            here = outcomes(reading, length)
            there = outcomes(read(block.messages()[0], **settings), length)
            assert [str if type(o) is str else o for o in here] == [
                str if type(o) is str else o for o in there
            ]
            events += [outcome[:4] for outcome in here if isinstance(outcome, tuple)]
            rejects += [(block.numbers[row], why, block.raw(row)) for row, why in reading.problems]
    return events, rejects


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def records(result, kind):
    return [r for r in map(json.loads, result.stdout.splitlines()) if r["type"] == kind]


def totals(estimates):
    return {e["line"]: (e["total"]["count"], e["total"]["size"]) for e in estimates}

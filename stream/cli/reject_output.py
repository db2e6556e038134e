"""Prints rejects: one by one, and grouped by reason."""

import re
from collections import Counter

import click

from defectwatch.input.rejects import original_bytes
from defectwatch.records import Reject
from defectwatch.units import printable
from stream.cli.output import print_record

_SHOWN = 20
_MAX_GROUPS = 1000
# A field's name is kept; a quoted or numeric value, which differs from row to row, is not.
_NAME_OR_VALUE = re.compile(
    r'(`[^`]*`)|(?<=` is )(?:".*?"|[\[{].*?)(?=, [a-z])|(?<![\w-])-?\d+(?:[.,]\d+)*(?:e-?\d+)?'
)


def kind_of(reason: str) -> str:
    return _NAME_OR_VALUE.sub(lambda match: match[1] or "_", reason)


def describe(reject: Reject) -> str:
    where = ", ".join(f"{name} {value}" for name, value in reject.position.items())
    text = original_bytes(reject).decode(errors="backslashreplace")
    text = text if len(text) <= 2000 else f"{text[:2000]}... (--json has all of it)"
    return f"{printable(f'rejected {where}: {reject.reason}')}\n  {printable(text)}"


class Groups:
    """How many rejects there are of each kind, with the first one's reason."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, reason: str) -> None:
        kind = kind_of(reason)
        if kind not in self._counts and len(self._counts) >= _MAX_GROUPS:
            kind = reason = "other reasons"
        self._counts[kind] += 1
        self._examples.setdefault(kind, reason)

    def largest_first(self) -> list[tuple[int, str]]:
        return [(count, self._examples[kind]) for kind, count in self._counts.most_common()]

    def table(self) -> str:
        rows = [f"{count:>9,}  {printable(reason)}" for count, reason in self.largest_first()]
        return "\n".join([f"{'REJECTS':>9}  REASON (THE FIRST OF ITS KIND)", *rows])


class RejectTally:
    """A file's rejects. People get the first few and a count by reason; programs get them all."""

    def __init__(self, as_json: bool) -> None:
        self.count = 0
        self._as_json = as_json
        self._groups = Groups()

    def add(self, reject: Reject) -> None:
        self.count += 1
        if self._as_json:
            print_record(reject, as_json=True)
            return
        self._groups.add(reject.reason)
        if self.count <= _SHOWN:
            click.echo(describe(reject), err=True)

    def finish(self) -> None:
        """Sum up, and exit with 1 if there were any."""
        if not self.count:
            return
        summary = (
            "1 row was rejected." if self.count == 1 else f"{self.count:,} rows were rejected."
        )
        if self.count > _SHOWN and not self._as_json:
            summary += (
                f" The first {_SHOWN} are above; --json has them all.\n{self._groups.table()}"
            )
        click.echo(summary, err=True)
        raise SystemExit(1)

"""How well an order of rows suits counters, which rise."""

from collections.abc import Iterable

import numpy as np

from defectwatch.events import Events


def count_falls(runs: Iterable[Events]) -> int:
    """How often one of a line's counters reads less than it did before."""
    falls = 0
    last: dict[tuple[str, int], float] = {}
    for events in runs:
        by_line = np.argsort(events.line, kind="stable")
        for counter, column in enumerate((events.size, events.count, events.good)):
            if column is None:
                continue
            given = by_line[~np.isnan(column[by_line])]
            line, readings = events.line[given], column[given]
            falls += int(((np.diff(readings) < 0) & (np.diff(line) == 0)).sum())
            firsts = np.diff(line, prepend=-1).nonzero()[0].tolist()
            for first, end in zip(firsts, [*firsts[1:], len(line)], strict=False):
                key = events.lines[line[first]], counter
                falls += bool(readings[first] < last.get(key, 0))
                last[key] = readings[end - 1]
    return falls

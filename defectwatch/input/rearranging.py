"""Joins runs of events, and picks from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from defectwatch.events import Events
from defectwatch.input.columns import Codes, distinct

# What an optional column holds for the events that lack it, where that is not 0.
_ABSENT = {"dated": True, "good": np.nan, "sent": None, "label": ""}


def _columns(events: Events) -> dict[str, NDArray[Any]]:
    return {name: v for name, v in structs.asdict(events).items() if isinstance(v, np.ndarray)}


def taken(events: Events, kept: Codes) -> Events:
    """These events, in this order."""
    new_index = np.full(len(events), -1)
    new_index[kept] = np.arange(len(kept))
    typed = [t._replace(event=i) for t in events.typed if (i := int(new_index[t.event])) >= 0]
    typed.sort(key=lambda t: t.event)
    columns = {name: column[kept] for name, column in _columns(events).items()}
    return without_unused_lines(structs.replace(events, typed=typed, **columns))


def concatenated(parts: Sequence[Events]) -> Events:
    lines, codes = distinct([name for part in parts for name in part.lines])
    each, typed = [], []
    first_line = first_event = 0
    for part in parts:
        each.append(_columns(part) | {"line": codes[part.line + first_line]})
        typed += [t._replace(event=t.event + first_event) for t in part.typed]
        first_line, first_event = first_line + len(part.lines), first_event + len(part)
    columns = {}
    for name, dtype in {name: c.dtype for own in each for name, c in own.items()}.items():
        columns[name] = np.concatenate(
            [
                own[name] if name in own else np.full(len(part), _ABSENT.get(name, 0), dtype)
                for own, part in zip(each, parts, strict=True)
            ]
        )
    return structs.replace(parts[0], lines=lines, typed=typed, **columns)


def without_unused_lines(events: Events) -> Events:
    """Drop the names that only rejected rows had, lest they become lines."""
    used = np.bincount(events.line, minlength=len(events.lines)) > 0
    if used.all():
        return events
    lines = [name for name, keep in zip(events.lines, used.tolist(), strict=True) if keep]
    return structs.replace(events, lines=lines, line=(np.cumsum(used) - 1)[events.line])

"""The steps of a path such as `values[id=Press1.Total].v`."""

import re
from typing import NamedTuple

_STEP = re.compile(r"\[(?:(?P<index>-?\d+)|(?P<key>[^\]=]+)=(?P<wanted>[^\]]*))?\]")


class Items(NamedTuple):
    """A step into an array: to all its items, to the one at `index`, or to those whose `key` is
    `wanted`. With `apart`, all items are kept apart, as each is an event."""

    index_: int | None = None
    key: str | None = None
    wanted: str = ""
    apart: bool = False


Step = str | Items


def steps_of(path: str, each: str | None = None) -> list[Step]:
    """`each` is the path of the array whose items are events."""
    if each and is_in_item(path, each):
        return [*steps_of(each), Items(apart=True), *steps_of(path[len(each) + 2 :])]
    steps: list[Step] = []
    at = 0
    for match in _STEP.finditer(path):
        steps += _keys(path[at : match.start()])
        index = int(match["index"]) if match["index"] else None
        steps.append(Items(index, match["key"], match["wanted"] or ""))
        at = match.end()
    return steps + _keys(path[at:])


def is_in_item(path: str, each: str) -> bool:
    return path.startswith(f"{each}[]")


def enters_array(path: str) -> bool:
    return bool(_STEP.search(path))


def _keys(text: str) -> list[Step]:
    return [*text.removeprefix(".").split(".")] if text else []

"""Workers of several versions share a store, so each passes over what it cannot read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

_Stored = TypeVar("_Stored")
_Read = TypeVar("_Read")


def readable(stored: Iterable[_Stored], decode: Callable[[_Stored], _Read]) -> Iterator[_Read]:
    for each in stored:
        with suppress(ValueError):
            yield decode(each)

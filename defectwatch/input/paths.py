"""Dotted paths, as a decoder that builds only the parts of a message that they name."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from defectwatch.input.columns import hashable

_EACH = "[]"
_ERRORS = (ValueError, msgspec.DecodeError, RecursionError)
_SCALAR = str | float | bool | None


class PathDecoder:
    """Decodes JSON objects, then gathers a column of values for each path.

    `a.b` is key `b` of the object at `a` or, failing that, a key spelled `a.b`. `a[].b` is a tuple
    with the `b` of each item of the array at `a`.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._root = _Node()
        for path in dict.fromkeys(paths):
            steps = path.replace(_EACH, f".{_EACH}").split(".")
            if len(steps) > 1:
                self._root.add(steps, path)
            self._root.add([path], path, literal=True)
        self._decode_any = msgspec.json.Decoder(self._root.struct()).decode
        self._usual = self._expecting(frozenset())

    def _expecting(self, keys: frozenset[int]) -> "_Expectation":
        return _Expectation(keys, msgspec.json.Decoder(self._root.struct(only=keys)).decode)

    def columns(
        self, values: Sequence[bytes], on_error: Callable[[int, Exception], None]
    ) -> dict[str, Sequence[Any]]:
        """A message that cannot be decoded is reported, and stands as one with no fields."""
        rows, keys = self._rows(values, on_error)
        columns: dict[str, Sequence[Any]] = {}
        for path, column in self._root.gather(rows, only=keys):
            if path in columns:
                pairs = zip(columns[path], column, strict=True)
                column = [second if first is None else first for first, second in pairs]
            columns[path] = column
        return columns

    def _rows(
        self, values: Sequence[bytes], on_error: Callable[[int, Exception], None]
    ) -> tuple[list[Any], frozenset[int]]:
        usual, unread = self._usual, iter(values)
        rows: list[Any] = []
        while len(rows) < len(values):
            with suppress(*_ERRORS):
                # What was decoded before a failure stays in the list, and `unread` goes on after.
                rows.extend(map(usual.decode, unread))
                break
            try:
                row = self._decode_any(values[len(rows)])
            except _ERRORS as error:
                on_error(len(rows), error)
                row = self._decode_any(b"{}")
            rows.append(row)
            keys = {key for key, value in enumerate(astuple(row)) if value is not None}
            if not keys <= usual.keys:
                usual = self._usual = self._expecting(usual.keys | keys)
        return rows, usual.keys


class _Expectation(NamedTuple):
    """A plant uses few of the keys that are looked for. `decode` fails on a message with any other
    than those met so far, which shows for free that the others need not be gathered."""

    keys: frozenset[int]
    decode: Callable[[bytes], Any]


class _Node:
    """A place in a message: the paths that end here, and the ways on."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.keys: dict[str, _Node] = {}
        self.each: _Node | None = None

    def add(self, steps: list[str], path: str, *, literal: bool = False) -> None:
        if not steps:
            self.paths.append(path)
        elif steps[0] == _EACH and not literal:
            self.each = self.each or _Node()
            self.each.add(steps[1:], path)
        else:
            self.keys.setdefault(steps[0], _Node()).add(steps[1:], path)

    def struct(self, only: Collection[int] | None = None) -> type[msgspec.Struct]:
        fields: list[Any] = [
            (f"f{i}", node.type() if only is None or i in only else None, None)
            for i, node in enumerate(self.keys.values())
        ]
        names = {f"f{i}": key for i, key in enumerate(self.keys)}
        return msgspec.defstruct("Part", fields, rename=names, gc=False)

    def type(self) -> Any:
        if not self.keys and self.each is None:
            return Any
        # Any other shape decodes too, so that a filter can still skip a message of another kind.
        item = self.each.type() if self.each else Any
        return self.struct() | list[item] | int | _SCALAR  # type: ignore[valid-type]

    def gather(
        self, values: list[Any], only: Collection[int] | None = None
    ) -> Iterator[tuple[str, list[Any]]]:
        for path in self.paths:
            yield path, list(map(_plain, values)) if self.keys or self.each else values
        nodes = list(self.keys.values())
        for i in range(len(nodes)) if only is None else sorted(only):
            node = nodes[i]
            try:
                inner = list(map(attrgetter(f"f{i}"), values))
            except AttributeError:
                inner = [getattr(value, f"f{i}", None) for value in values]
            if inner[0] is not None or inner[-1] is not None or inner.count(None) < len(inner):
                yield from node.gather(inner)
        if self.each is not None:
            yield from self._gather_each(self.each, values)

    @staticmethod
    def _gather_each(node: "_Node", values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
        are_arrays = set(map(type, values)) == {list}
        arrays = values if are_arrays else [v if isinstance(v, list) else [] for v in values]
        items = list(chain.from_iterable(arrays))
        bounds = [0, *accumulate(map(len, arrays))]
        found = dict(node.gather(items)) if items else {}
        for path, is_nested in node.paths_below():
            column = found.get(path) or [None] * len(items)
            if not set(map(type, column)) <= {str, int, tuple}:
                column = list(map(hashable, column))
            flat = tuple(column)
            tuples: list[Any] = [flat[start:end] for start, end in pairwise(bounds)]
            if is_nested:
                tuples = list(map(_flattened, tuples))
            if not are_arrays:
                pairs = zip(tuples, values, strict=True)
                tuples = [units if isinstance(value, list) else None for units, value in pairs]
            yield path, tuples

    def paths_below(self) -> Iterator[tuple[str, bool]]:
        """Each path through here, and whether it passes through a further array."""
        yield from ((path, False) for path in self.paths)
        for node in self.keys.values():
            yield from node.paths_below()
        if self.each is not None:
            yield from ((path, True) for path, _ in self.each.paths_below())


def _flattened(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(item for part in parts if part for item in part)


def _plain(value: object) -> object:
    return {} if isinstance(value, msgspec.Struct) else [] if isinstance(value, list) else value

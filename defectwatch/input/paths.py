"""Dotted paths, as a decoder that builds only the parts of a message that they name."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, compress, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from defectwatch.input.columns import distinct, hashable
from defectwatch.input.steps import Items, Step, steps_of
from defectwatch.values import Nested, word_of

_ERRORS = (ValueError, msgspec.DecodeError, RecursionError)
_SCALAR = str | float | bool | None


class PathDecoder:
    """Decodes JSON objects, then gathers a column of values for each path.

    `a.b` is key `b` of the object at `a` or, failing that, a key spelled `a.b`. `a[].b` is a tuple
    with the `b` of each item of the array at `a`. `a[0].b` is that of one item, and so is
    `a[id=x].b`; where several have that id it is a tuple, or with `last_wins` the last.
    """

    def __init__(
        self, paths: Sequence[str], each: str | None = None, *, last_wins: bool = False
    ) -> None:
        self._root = _Node(last_wins)
        for path in dict.fromkeys(paths):
            ways: list[tuple[Step, ...]] = [tuple(steps_of(path, each))]
            if "[]" not in path:  # a PLC's tag may be called Count[0]
                ways.append(tuple(path.split(".")))
            for steps in dict.fromkeys([*ways, (path,)]):
                if steps and isinstance(steps[0], str):
                    self._root.add(steps, path)
        self._decode_any = msgspec.json.Decoder(self._root.struct()).decode
        self._usual = self._expecting(frozenset())

    def _expecting(self, keys: frozenset[int]) -> "_Expectation":
        return _Expectation(keys, msgspec.json.Decoder(self._root.struct(only=keys)).decode)

    def columns(
        self, values: Sequence[bytes], on_error: Callable[[int, Exception], None]
    ) -> dict[str, Sequence[Any]]:
        """A message that cannot be decoded is reported, and stands as one with no fields."""
        rows, keys = self._rows(values, on_error)
        return _merged(self._root.gather(rows, only=keys))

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

    def __init__(self, last_wins: bool) -> None:
        self.paths: list[str] = []
        self.keys: dict[str, _Node] = {}
        self.each: _Node | None = None
        self._last_wins = last_wins
        # For each path that goes into the items: to which, and whether each gives a tuple.
        self._entered: dict[str, tuple[Items, bool]] = {}

    def add(self, steps: Sequence[Step], path: str) -> None:
        if not steps:
            self.paths.append(path)
            return
        step, *rest = steps
        if isinstance(step, str):
            self.keys.setdefault(step, _Node(self._last_wins)).add(rest, path)
            return
        self.each = self.each or _Node(self._last_wins)
        self.each.add(rest, path)
        self._entered[path] = step, any(isinstance(s, Items) and s.index_ is None for s in rest)
        if step.key is not None:
            self.each.add(step.key.split("."), _key_path(step))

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
            yield from self._gather_items(self.each, values)

    def _gather_items(self, node: "_Node", values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
        are_arrays = set(map(type, values)) == {list}
        arrays = values if are_arrays else [v if isinstance(v, list) else [] for v in values]
        items = list(chain.from_iterable(arrays))
        bounds = [0, *accumulate(map(len, arrays))]
        found = _merged(node.gather(items)) if items else {}
        for path, (step, is_nested) in self._entered.items():
            column = found.get(path) or [None] * len(items)
            if not step.apart and not set(map(type, column)) <= {str, int, tuple}:
                column = list(map(hashable, column))
            flat = tuple(column)
            tuples: list[Any] = [flat[start:end] for start, end in pairwise(bounds)]
            if step.key is not None:
                fits = _are_called(step.wanted, found.get(_key_path(step)) or [None] * len(items))
                pairs = zip(tuples, pairwise(bounds), strict=True)
                tuples = [self._one(tuple(compress(t, fits[a:b]))) for t, (a, b) in pairs]
            elif (at := step.index_) is not None:
                tuples = [t[at] if -len(t) <= at < len(t) else None for t in tuples]
            elif is_nested and not step.apart:
                tuples = list(map(_flattened, tuples))
            if not are_arrays:
                both = zip(tuples, values, strict=True)
                tuples = [units if isinstance(value, list) else None for units, value in both]
            yield path, tuples

    def _one(self, matches: tuple[Any, ...]) -> Any:
        if len(matches) > 1 and not self._last_wins:
            return _flattened(matches) if tuple in map(type, matches) else matches
        return matches[-1] if matches else None


def _key_path(step: Items) -> str:
    """A name for the column of the items' keys, which no path of a mapping can have."""
    return f"\0{step.key}"


def _are_called(wanted: str, names: Sequence[Any]) -> list[bool]:
    values, codes = distinct(names)
    fits = [not isinstance(v, Nested) and word_of(v) == word_of(wanted) for v in values]
    return list(map(fits.__getitem__, codes.tolist()))


def _merged(found: Iterable[tuple[str, list[Any]]]) -> dict[str, Sequence[Any]]:
    """A path that can be taken in several ways has the first value that one of them gives."""
    columns: dict[str, Sequence[Any]] = {}
    for path, column in found:
        if path in columns:
            pairs = zip(columns[path], column, strict=True)
            column = [second if first is None else first for first, second in pairs]
        columns[path] = column
    return columns


def _flattened(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """A part that is not a tuple is the one item that was picked from an inner array."""
    wholes = (part if isinstance(part, tuple) else (part,) for part in parts if part is not None)
    return tuple(chain.from_iterable(wholes))


def _plain(value: object) -> object:
    return {} if isinstance(value, msgspec.Struct) else [] if isinstance(value, list) else value

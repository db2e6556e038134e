"""The one step from raw columns to events, behind messages and tables alike."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from defectwatch.events import Events, Messages, Reading, TypedDefects
from defectwatch.input.columns import Columns, Mask
from defectwatch.input.counts import CountReader, Counts
from defectwatch.input.fields import HISTORY_FIELD, KEY_FIELD, SENT_FIELD, Fields
from defectwatch.input.items import Items
from defectwatch.input.labelling import read_labels
from defectwatch.input.names import read_hashes, read_ids, read_lines
from defectwatch.input.rearranging import without_unused_lines
from defectwatch.input.time_reader import TimeReader
from defectwatch.settings.input import SOURCE_FIELD, InputSettings
from defectwatch.values import name_of, word_of


class Interpreter:
    """Reads columns by a mapping. What a row means never depends on the other rows."""

    def __init__(self, mapping: InputSettings) -> None:
        self.fields = fields = Fields(mapping)
        self._counts = CountReader(fields)
        self._times = TimeReader(fields)
        self._source_fields = [m for m in map(SOURCE_FIELD.fullmatch, fields.all_paths) if m]

    def read(self, columns: Columns, source: Messages) -> Reading:
        """`source` gives the topic, keys and arrival times; its values are not looked at."""
        items = None
        if each := self.fields.mapping.each:
            items = Items(columns, source, each)
            columns, source = items.columns, items.source
        self._add_source_fields(columns, source)
        undecided = self._filter(columns)
        if items:
            items.reject_messages_without_any()
        # Were these skipped, a slip in the field's name would drop every event without a trace.
        for path, rows in undecided:
            columns.reject(rows, f"`{path}` is missing or empty, and `only` in [input] needs it")
        reading = self._read_rows(columns, source)
        return items.by_message(reading) if items else reading

    def _read_rows(self, columns: Columns, source: Messages) -> Reading:
        fields = self.fields
        self._pivot(columns)
        counts = self._counts.read(columns)
        lines, line = read_lines(columns, fields, partial(_add_keys, columns, source.keys))
        times = self._times.read(columns, source.times_s)
        ids = read_ids(columns, fields)
        panel = read_hashes(columns, fields.panel)
        if fields.panel and panel is None:
            panel = np.zeros(columns.length, np.uint64)
        typed = self._typed(columns, counts)
        label = read_labels(columns, fields)

        events = Events(
            lines=lines,
            line=line,
            model=counts.model,
            count=counts.amount,
            size=counts.size,
            time_s=times.time_s,
            row=np.arange(columns.length),
            id=ids,
            panel=panel,
            label=label,
            sent=_sent(columns),
            history=_history(columns),
            typed=typed,
            dated=times.dated,
            is_date=times.is_date,
            or_later_s=times.or_later_s,
            good=counts.good,
            in_parts=fields.mapping.pivot is not None,
            retests=fields.mapping.retests,
            cumulative=fields.mapping.cumulative,
            rollover=fields.mapping.rollover,
        )
        if len(lines) != 1 or lines[0] is None or not columns.open.all():
            events = without_unused_lines(events.only(columns.open))
        return Reading(events, sorted(columns.problems))

    def _add_source_fields(self, columns: Columns, source: Messages) -> None:
        for match in self._source_fields:
            path, of, index = match.group(0, 1, 2)
            if of == KEY_FIELD:
                _add_keys(columns, source.keys)
                if index is not None and KEY_FIELD in columns.values:
                    keys, codes = columns.distinct(KEY_FIELD)
                    parts = [_part(key, index) for key in keys]
                    columns.values[path] = list(map(parts.__getitem__, codes.tolist()))
            elif (part := _part(source.topic, index)) is not None:
                columns.values[path] = [part] * columns.length

    def _filter(self, columns: Columns) -> list[tuple[str, Mask]]:
        """Skip the rows that are filtered out. Returns those that lack a field of `only`."""
        for path, unwanted in self.fields.ignore.items():
            words, codes = columns.parse(path, word_of)
            columns.skip(np.array([word in unwanted for word in words], np.bool_)[codes])
        undecided = []
        for path, wanted in self.fields.only.items():
            words, codes = columns.parse(path, word_of)
            columns.skip(np.array([bool(w) and w not in wanted for w in words], np.bool_)[codes])
            if "" in words and "" not in wanted:
                undecided.append((path, np.array([word == "" for word in words])[codes]))
        return undecided

    def _pivot(self, columns: Columns) -> None:
        """Turn the rows of a long table, which each name a count, into a column for each."""
        pivot = self.fields.mapping.pivot
        if pivot is None:
            return
        words, codes = columns.parse(pivot.name, word_of)
        columns.reject(
            np.array([not word for word in words])[codes],
            f"`{pivot.name}` is missing or empty, and `pivot` in [input] needs it",
        )
        values = np.fromiter(columns.values.get(pivot.value) or [None] * len(codes), object)
        for name in self.fields.counts.values():
            is_named = np.array([word == word_of(name) for word in words], np.bool_)[codes]
            columns.values[name] = np.where(is_named, values, None).tolist()  # type: ignore[call-overload]

    def _typed(self, columns: Columns, counts: Counts) -> list[TypedDefects]:
        typed = []
        for name, amounts in counts.by_type.items():
            rows = ((amounts > 0) & (counts.amount > 0)).nonzero()[0]
            pairs = zip(rows.tolist(), amounts[rows].tolist(), strict=True)
            typed += [TypedDefects(row, name, int(amount)) for row, amount in pairs]
        for path in filter(columns.values.__contains__, self.fields.defect_type):
            names, codes = columns.parse(path, _type_names)
            rows = (counts.amount > 0).nonzero()[0]
            found = zip(rows.tolist(), codes[rows].tolist(), counts.amount[rows], strict=True)
            for row, code, amount in found:
                name_or_tally = names[code]
                if isinstance(name_or_tally, str):
                    typed.append(TypedDefects(row, name_or_tally, int(amount)))
                elif name_or_tally:
                    typed += [TypedDefects(row, *item) for item in name_or_tally.items()]
        return sorted(typed) if counts.by_type or len(self.fields.defect_type) > 1 else typed


def _type_names(value: object) -> str | Counter[str] | None:
    """One name for all of an event's defects, or a tally where each is listed by itself."""
    if isinstance(value, tuple):
        return Counter(name for name in map(name_of, value) if name)
    return name_of(value)


def _part(name: str | None, index: str | None) -> str | None:
    """One of a name's dot-separated parts, or all of it if there is no index."""
    if name is None or index is None:
        return name
    parts = name.split(".")
    return parts[int(index)] if -len(parts) <= int(index) < len(parts) else None


def _sent(columns: Columns) -> NDArray[np.object_] | None:
    texts = [v if isinstance(v, str) else None for v in columns.values.get(SENT_FIELD, ())]
    return np.array(texts, object) if texts.count(None) < len(texts) else None


def _history(columns: Columns) -> Mask | None:
    flags = columns.values.get(HISTORY_FIELD)
    return np.array([flag is True for flag in flags], np.bool_) if flags else None


def _add_keys(columns: Columns, keys: Callable[[], Sequence[bytes | None]] | None) -> None:
    if keys is not None and KEY_FIELD not in columns.values:
        raw = keys()
        text = {key: (key and key.decode(errors="surrogateescape")) or None for key in set(raw)}
        columns.values[KEY_FIELD] = list(map(text.__getitem__, raw))

"""What a report groups by: each key's values, as integers that sort as the values should."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from fnmatch import fnmatchcase
from functools import cache

import numpy as np

from defectwatch.analysis.reporting.sums import Codes
from defectwatch.analysis.working_time import UNITS, WorkingTime, first_day, name_of
from defectwatch.errors import ReportError
from defectwatch.events import MODEL_NAMES
from defectwatch.labels import KEYS, PRODUCT, values_of
from defectwatch.settings.load import Settings
from defectwatch.settings.lookup import LineSettingsLookup
from defectwatch.tallies.names import DEFECT_TYPE, TAGS, Names
from defectwatch.tallies.table import Tallies
from defectwatch.values import shown

MODEL = " model"  # always a key, so that items are never added to exposure; no tag is so named
# The keys that follow from a tally's line, product and defect type, and from which of those.
PLAIN = {"line": "line", "area": "line", MODEL: "line", PRODUCT: PRODUCT, DEFECT_TYPE: DEFECT_TYPE}

_LISTED = 20


class Keys:
    def __init__(self, names: Names, settings: Settings, calendar: WorkingTime) -> None:
        self._names = names
        self._calendar = calendar
        self._settings_of = LineSettingsLookup(settings)
        self._lines = {
            each: line
            for model in MODEL_NAMES.values()
            for line, each in names.of_kind(model).items()
        }
        mappings = [settings.input, *map(settings.input.for_topic, settings.input.topics)]
        mapped = [tag for mapping in mappings for tag in mapping.tags or ()]
        self._tags = sorted({*names.tag_names, *mapped})
        self._coding = cache(self._coding_uncached)
        self.costs = np.full(len(names.all), np.nan)  # of one defect, by the line's id
        for each, line in self._lines.items():
            if (cost := self._settings_of(line).cost) is not None:
                self.costs[each] = cost

    def check(self, by: Sequence[str]) -> None:
        for key in by:
            if key not in (known := [*KEYS, *self._tags]):
                raise ReportError(f"there is no key {shown(key)}; there are {', '.join(known)}")
            if by.count(key) > 1:
                raise ReportError(f"the key {shown(key)} is given twice")

    def line_ids(self, wanted: Sequence[str]) -> list[int]:
        """Each is a line's name, or else a pattern as in the settings."""
        lines = set(self._lines.values())
        found: set[str] = set()
        for name in wanted:
            fitting = {name} & lines or {line for line in lines if fnmatchcase(line, name)}
            if not fitting:
                listed = ", ".join(map(shown, sorted(lines, key=_naturally)[:_LISTED]))
                more = f" and {len(lines) - _LISTED:,} more" if len(lines) > _LISTED else ""
                raise ReportError(
                    f"no line {shown(name)} has any counts; there are {listed or 'none'}{more}"
                )
            found |= fitting
        return [each for each, line in self._lines.items() if line in found]

    def plain_codes(self, key: str, ids: Mapping[str, Codes]) -> Codes:
        return self._coding(key)[0][ids[PLAIN[key]]]

    def codes(self, key: str, part: Tallies) -> Codes:
        """Of a tag, or of a time: the ordinal of the first day of its day, week or month."""
        if key not in KEYS:
            return self._coding(key)[0][part.tags]
        starts = np.flatnonzero(np.diff(part.quarter, prepend=part.quarter[:1] - 1))
        codes, shifts = self._calendar.places(part.quarter[starts])
        if key in UNITS:
            codes = each_day(codes, lambda day: first_day(key, day))
        else:
            codes = (shifts - 1) % (len(self._calendar.shift_names) + 1)
        return np.repeat(codes, np.diff(starts, append=part.length))

    def values(self, key: str, codes: Codes) -> list[str | None]:
        """None where a count has no such thing: no product, no time, no shift, and so on."""
        if key in UNITS:
            days, codes = np.unique(codes, return_inverse=True)
            values = [name_of(key, date.fromordinal(d)) if d else None for d in days.tolist()]
        elif key == "shift":
            values = [*self._calendar.shift_names, None]
        else:
            values = self._coding(key)[1]
        return list(np.array(values, object)[codes])

    def code_of_none(self, key: str) -> int:
        return len(self._coding(key)[1]) - 1

    def _coding_uncached(self, key: str) -> tuple[Codes, list[str | None]]:
        """The code for each id in the names, and the value for each code."""
        by_id = {each: value for each, value in self._values_by_id(key).items() if value}
        values = sorted(set(by_id.values()), key=_naturally)
        code_of = {value: code for code, value in enumerate(values)}
        codes = np.full(len(self._names.all), len(values), np.int32)
        codes[list(by_id)] = [code_of[value] for value in by_id.values()]
        return codes, [*values, None]

    def _values_by_id(self, key: str) -> Mapping[int, str | None]:
        if key == "line":
            return self._lines
        if key == MODEL:
            return {each: self._names.all[each].kind for each in self._lines}
        if key == "area":
            return {each: self._settings_of(line).area for each, line in self._lines.items()}
        if key in PLAIN:
            return {each: text for text, each in self._names.of_kind(key).items()}
        return {each: values_of(text).get(key) for text, each in self._names.of_kind(TAGS).items()}


def each_day(ordinals: Codes, change: Callable[[date], date]) -> Codes:
    """0, which stands for no day, stays 0."""
    days, which = np.unique(ordinals, return_inverse=True)
    changed = [day and change(date.fromordinal(day)).toordinal() for day in days.tolist()]
    return np.array(changed, np.int32)[which]


def _naturally(text: str) -> tuple[list[str | int], str]:
    """So that cavity 2 comes before cavity 10."""
    pieces = re.split(r"([0-9]+)", text.casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], text

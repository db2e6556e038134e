"""Which of the plant's fields a mapping reads, once its defaults are filled in."""

from defectwatch.settings.input import (
    LOT,
    RATE,
    RESULT,
    ROLES,
    SOURCE_FIELD,
    InputSettings,
    Value,
    by_name,
    listed,
)
from defectwatch.values import word_of

KEY_FIELD = "$key"
# `send` adds these, which every mapping reads where a message has no id or line of its own.
SENT_ID_FIELD = "$id"
SENT_LINE_FIELD = "$line"
SENT_LATER_FIELD = "$later"  # which of two it is, where the time is in an hour that clocks repeat
SENT_DATES_FIELD = "$dates"  # whether its column of times holds only dates
SENT_FIELD = "$sent"  # handed on to the engine as it is
HISTORY_FIELD = "$history"  # true where the event is being loaded as the past
COUNTED_FIELD = "$counted"  # in a reject, the items of the message that have been counted
OUR_FIELDS = [
    COUNTED_FIELD,
    SENT_ID_FIELD,
    SENT_LINE_FIELD,
    SENT_LATER_FIELD,
    SENT_DATES_FIELD,
    SENT_FIELD,
    HISTORY_FIELD,
]


class Fields:
    """A mapping as columns or dotted paths. A role that is not read has "" or an empty list."""

    def __init__(self, mapping: InputSettings) -> None:
        self.mapping = mapping
        self.defect_types = types = by_name(mapping.defect_types)
        self.tags = by_name(mapping.tags)
        self.only = {path: _words(values) for path, values in mapping.only.items()}
        self.ignore = {path: _words(values) for path, values in mapping.ignore.items()}

        self._in_roles = [path for role in ROLES for path in listed(getattr(mapping, role))]
        self._in_roles += [*self.defect_types.values(), *self.tags.values()]
        self._in_roles += [f"{mapping.each}[]"] if mapping.each else []

        self.line = self._paths("line")
        self.id = self._paths("id")
        self.panel = listed(mapping.panel)
        self.product = listed(mapping.product)
        self.ts = self._paths("ts")
        self.defect_type = [] if types or mapping.gives_parts else self._paths("defect_type")
        self.counts = {role: path for role in self._count_roles() if (path := self._path(role))}
        self.results = self._paths("result") if "result" in self.counts else []

    @property
    def named(self) -> list[str]:
        """The paths that the settings spell out, which a table must therefore have."""
        return _in_payload(self._unpivoted([*self._in_roles, *self.only, *self.ignore]))

    @property
    def paths(self) -> list[str]:
        """Every path that is read of a message or row."""
        return _in_payload(self.all_paths)

    @property
    def all_paths(self) -> list[str]:
        """With those of its key and topic."""
        defaults = [*self.line, *self.ts, *self.id, *self.defect_type, *self.counts.values()]
        return self._unpivoted([*defaults, *self._in_roles, *self.only, *self.ignore])

    def _unpivoted(self, paths: list[str]) -> list[str]:
        """In a long table, the counts are names in one column, and not columns of their own."""
        if pivot := self.mapping.pivot:
            paths = [path for path in paths if path not in self.counts.values()]
            paths += [pivot.name, pivot.value]
        return paths

    @property
    def number_paths(self) -> list[str]:
        if self.mapping.pivot:
            return [self.mapping.pivot.value]
        counts = [path for role, path in self.counts.items() if role != "result"]
        return [*counts, *self.defect_types.values()]

    def key_of(self, path: str) -> str:
        """The setting that names this path."""
        keys = [role for role in ROLES if path in listed(getattr(self.mapping, role))]
        keys += [key for key in ("only", "ignore") if path in getattr(self, key)]
        keys += ["tags"] if path in self.tags.values() else []
        keys += ["each"] if path == f"{self.mapping.each}[]" else []
        return keys[0] if keys else "pivot" if self.mapping.pivot else "defect_types"

    def _paths(self, role: str) -> list[str]:
        setting = getattr(self.mapping, role)
        if setting is None:
            # With line = "id", a field called `id` is the line, and must not also be the id.
            return [] if role in self._in_roles else [role]
        return listed(setting)

    def _path(self, role: str) -> str:
        return "".join(self._paths(role)[:1])

    def _count_roles(self) -> list[str]:
        """Naming a count turns off the other ways of counting, so stray fields do no harm."""
        mapping = self.mapping
        ways = [LOT, RATE] if mapping.gives_parts else [RESULT, LOT, RATE]
        named = {role for way in ways for role in way if getattr(mapping, role)}
        named |= set(mapping.when_absent)
        roles = [role for way in ways if not named or named & set(way) for role in way]
        if len(named & set(LOT)) == 2:
            return [role for role in roles if role in named or role not in LOT]
        return roles


def is_in_payload(path: str) -> bool:
    return not SOURCE_FIELD.fullmatch(path)


def _in_payload(paths: list[str]) -> list[str]:
    return [path for path in dict.fromkeys(paths) if path and is_in_payload(path)]


def _words(values: Value | list[Value]) -> frozenset[str]:
    return frozenset(map(word_of, values if isinstance(values, list) else [values]))

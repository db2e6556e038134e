"""How a plant's own fields map to ours."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from defectwatch.labels import KEYS, MAX_TAGS
from defectwatch.limits import MAX_COUNT, MAX_DEFECT_TYPES
from defectwatch.settings.plant import PlantSettings, check_timezone
from defectwatch.values import Unreadable, name_of, word_of

Value = str | int | float | bool
CountName = Literal["inspected", "defective", "good", "defects", "exposure"]

# The three ways in which an event can say what was found.
RESULT = ("result",)
LOT = ("inspected", "defective", "good")
RATE = ("defects", "exposure")
ROLES = ("line", "ts", "id", "panel", "product", "defect_type", *RESULT, *LOT, *RATE)

NUMERIC_TIME_FORMATS = ("epoch_s", "epoch_ms", "epoch_us", "epoch_ns", "epoch_days", "excel")
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
SOURCE_FIELD = re.compile(r"(\$topic|\$key)(?:\[(-?\d+)\])?")


class Pivot(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A long table's two fields: which count a row gives, and its value."""

    name: Annotated[str, Meta(min_length=1)]
    value: Annotated[str, Meta(min_length=1)]


class InputSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[input]` table. A field left unset is looked for under our own name; "" turns it off."""

    line: str | list[str] | None = None
    default_line: str | None = None
    ts: str | list[str] | None = None
    id: str | list[str] | None = None
    retests: bool = False
    panel: str | list[str] | None = None
    product: str | list[str] | None = None  # this and the tags are read only where they are set
    tags: list[str] | dict[str, str] = []
    each: str | None = None
    pivot: Pivot | None = None

    result: str | list[str] | None = None
    inspected: str | None = None
    defective: str | None = None
    good: str | None = None
    defects: str | None = None
    exposure: str | None = None
    when_absent: dict[CountName, Annotated[float, Meta(ge=0, le=MAX_COUNT)]] = {}
    defect_type: str | list[str] | None = None
    defect_types: list[str] | dict[str, str] = []

    pass_values: list[Value] = []
    fail_values: list[Value] = []
    skip_values: list[Value] = []
    only: dict[str, Value | list[Value]] = {}
    ignore: dict[str, Value | list[Value]] = {}

    ts_format: str | None = None
    timezone: str | None = None  # loading the settings puts the plant's here, if it is unset
    plant: PlantSettings | None = None  # no key of the file: loading puts it here, if it has shifts
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None

    cumulative: bool = False
    rollover: Annotated[int, Meta(ge=100, le=MAX_COUNT)] | None = None

    columns: list[str] = []
    sheet: str | None = None
    schema_registry: str | None = None
    topics: dict[str, dict[str, Any]] = {}

    def __post_init__(self) -> None:
        self._check_paths()
        self._check_counts()
        self._check_counters()
        self._check_names()
        self._check_tags()
        self._check_results()
        self._check_ts_format()
        check_timezone(self.timezone)
        for name, overlay in self.topics.items():
            if not _TOPIC_NAME.fullmatch(name):
                raise ValueError(f"topics: {name!r} is not a name that Kafka allows")
            if "topics" in overlay:
                raise ValueError(f"topics.{name} cannot have `topics` of its own")
            try:
                self.for_topic(name)
            except msgspec.ValidationError as error:
                raise ValueError(f"topics.{name}: {error}") from None

    @property
    def gives_parts(self) -> bool:
        """Whether a row may give only some of its numbers, for the engine to put together."""
        return self.cumulative or self.pivot is not None

    @property
    def has_lines_in_items(self) -> bool:
        """Whether one message may be of several lines."""
        return bool(self.each) and any("[]" in path for path in listed(self.line))

    def for_topic(self, name: str | None) -> "InputSettings":
        """This mapping, with the topic's own keys laid over it."""
        if name not in self.topics:
            return self
        merged = msgspec.to_builtins(self) | {"topics": {}}
        if self.topics[name].get("cumulative") is False:
            merged["rollover"] = None
        return msgspec.convert(merged | self.topics[name], InputSettings)

    def _check_paths(self) -> None:
        paths = {role: listed(getattr(self, role)) for role in ROLES}
        paths |= {"only": list(self.only), "ignore": list(self.ignore)}
        paths["defect_types"] = list(by_name(self.defect_types).values())
        paths["tags"] = list(by_name(self.tags).values())
        if self.each and "[]" in self.each:
            raise ValueError(f"each must name one array, with no [] in it; it is {self.each!r}")
        paths["each"] = listed(self.each)
        paths["pivot"] = [self.pivot.name, self.pivot.value] if self.pivot else []
        for key, named in paths.items():
            for path in named:
                if not path.isprintable() or '"' in path or "\\" in path:
                    raise ValueError(
                        f"{key}: a field's name cannot hold quotes, backslashes or control "
                        f"characters (a table's column is found without them); it is {path!r}"
                    )

    def _check_counts(self) -> None:
        for name, value in self.when_absent.items():
            if name != "exposure" and value % 1:
                raise ValueError(f"when_absent.{name} must be a whole number, not {value}")
        if len(self.defect_types) > MAX_DEFECT_TYPES:
            raise ValueError(f"defect_types may name at most {MAX_DEFECT_TYPES} fields")
        if self.defect_type and self.defect_types:
            raise ValueError("set defect_type or defect_types, not both")

    def _check_counters(self) -> None:
        if self.rollover and not self.cumulative:
            raise ValueError("rollover needs cumulative = true")
        if self.rollover and (self.rollover % 100 == 99 or self.rollover & self.rollover + 1 == 0):
            raise ValueError(
                f"rollover is the first value that the counter cannot show: "
                f"write {self.rollover + 1}, not {self.rollover}"
            )
        for key in ("result", "panel", "defect_type", "defect_types", "when_absent"):
            if self.gives_parts and getattr(self, key):
                other = "cumulative = true" if self.cumulative else "pivot"
                raise ValueError(f"{key} cannot be used with {other}")

    def _check_names(self) -> None:
        names = [("defect_types", name) for name in self.defect_types]
        names += [("tags", name) for name in self.tags]
        if self.default_line is not None:
            names.append(("default_line", self.default_line))
        for key, name in names:
            try:
                if name_of(name) is None:
                    raise ValueError(f"{key} cannot be empty")
            except Unreadable as error:
                raise ValueError(f"{key} {error}") from None

    def _check_tags(self) -> None:
        if len(self.tags) > MAX_TAGS:
            raise ValueError(f"tags may name at most {MAX_TAGS} fields")
        for name, path in by_name(self.tags).items():
            if name.casefold() in KEYS or "," in name:
                raise ValueError(
                    f"tags: a report could not tell {name!r} from its own keys. "
                    f'Give it another name: tags = {{ my_tag = "{path}" }}'
                )

    def _check_results(self) -> None:
        listed_in: dict[str, str] = {}
        for key in ("pass_values", "fail_values", "skip_values"):
            for value in getattr(self, key):
                if listed_in.setdefault(word_of(value), key) != key:
                    raise ValueError(f"{value!r} is in both {listed_in[word_of(value)]} and {key}")

    def _check_ts_format(self) -> None:
        if self.ts_format is None or self.ts_format in NUMERIC_TIME_FORMATS:
            return
        sample = datetime(2001, 2, 3, tzinfo=UTC)
        try:
            parsed = datetime.strptime(sample.strftime(self.ts_format), self.ts_format)  # noqa: DTZ007
        except (ValueError, re.error):
            parsed = None
        if parsed is None or parsed.year != sample.year:
            raise ValueError(
                f'ts_format must be a strptime format with a year, such as "%d/%m/%Y %H:%M", or '
                f"one of {', '.join(NUMERIC_TIME_FORMATS)}; it is {self.ts_format!r}"
            )


def listed(setting: str | list[str] | None) -> list[str]:
    """The fields that a setting names."""
    return [path for path in ([setting] if isinstance(setting, str) else setting or []) if path]


def by_name(setting: list[str] | dict[str, str]) -> dict[str, str]:
    """Our names for the fields that a setting lists. In a list, they are the fields' own."""
    return dict(setting) if isinstance(setting, dict) else {path: path for path in setting}

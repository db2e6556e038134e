"""Reads the settings file and refuses anything unknown or impossible, naming the key."""

import itertools
import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from defectwatch.errors import SettingsError
from defectwatch.events import MODEL_NAMES
from defectwatch.settings.input import InputSettings
from defectwatch.settings.kafka import KAFKA_VARIABLES, KafkaSettings
from defectwatch.settings.line import LineSettings
from defectwatch.settings.lookup import LineSettingsLookup, LineTables, Table, prior_for
from defectwatch.settings.notify import Route
from defectwatch.settings.patterns import is_pattern, name_matching, usual_name
from defectwatch.settings.plant import PlantSettings
from defectwatch.settings.service import ServiceSettings
from defectwatch.units import parse_duration_s, parse_rate

_T = TypeVar("_T")

_RATE_KEYS = {"limit", "warn", "level", "false_reject_rate", "escape_rate"}
_PRIOR_KEYS = {"prior", "false_calls", "true_rate_prior"}


class Settings(LineTables, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The whole settings file."""

    plant: PlantSettings = PlantSettings()
    input: InputSettings = msgspec.field(default_factory=InputSettings)
    service: ServiceSettings = ServiceSettings()
    kafka: KafkaSettings = KafkaSettings()
    notify: list[Route] = []

    @property
    def line_tables(self) -> LineTables:
        return LineTables(defaults=self.defaults, lines=self.lines)


def load_settings(path: Path | str | None = None, deployment: str | None = None) -> Settings:
    """Read a TOML file, or none, and lay the `DEFECTWATCH_*` environment variables over it."""
    try:
        written = {} if path is None else tomllib.loads(Path(path).read_text("utf-8-sig"))
        _apply_environment(written, deployment)
        return parse_settings(written)
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path or 'settings'}: {error}") from error


def parse_settings(written: Mapping[str, Any]) -> Settings:
    """Check settings given as nested dictionaries, in the shape of the file."""
    _refuse_line_keys_out_of_place(written)
    settings = _convert(written, Settings, "")
    settings = structs.replace(
        settings,
        input=_in_plant(settings.input, settings.plant),
        kafka=settings.kafka.completed(settings.service.deployment, settings.input.topics),
        defaults=_line_table(settings.defaults, "defaults"),
        lines={key: _line_table(table, f'lines."{key}"') for key, table in settings.lines.items()},
    )
    _check_together(_convert(settings.defaults, LineSettings, "defaults"), "defaults")
    lookup = LineSettingsLookup(settings)
    _check_overlaps(settings.lines, lookup)
    for key in settings.lines:
        if name := usual_name(key) if is_pattern(key) else key:
            _check_together(lookup(name), f'lines."{key}"')
    return settings


def _in_plant(mapping: InputSettings, plant: PlantSettings) -> InputSettings:
    if mapping.plant or any("plant" in overlay for overlay in mapping.topics.values()):
        raise SettingsError("input: unknown key `plant`")
    timezone = mapping.timezone or plant.timezone
    return structs.replace(mapping, timezone=timezone, plant=plant if plant.shifts else None)


def _check_overlaps(lines: dict[str, Table], lookup: LineSettingsLookup) -> None:
    """A line that fits two patterns may get its `warn` from one, and its `limit` from the other."""
    patterns = {key: table for key, table in lines.items() if is_pattern(key)}
    for (warns, first), (limits, second) in itertools.permutations(patterns.items(), 2):
        if first.get("warn", 0) <= second.get("limit", math.inf):
            continue
        name = None if "limit" in first and "warn" in second else name_matching(warns, limits)
        if name is None:
            continue
        warn, limit = first["warn"], second["limit"]
        if (lookup(name).warn, lookup(name).limit) == (warn, limit):
            raise SettingsError(
                f'lines."{warns}".warn: {warn:g} is above the `limit` of lines."{limits}", '
                f"{limit:g}, and a line such as {name!r} gets both"
            )


def _apply_environment(written: dict[str, Any], deployment: str | None) -> None:
    overrides = {("kafka", key): os.environ.get(name) for key, name in KAFKA_VARIABLES.items()}
    overrides["service", "deployment"] = deployment or os.environ.get("DEFECTWATCH_DEPLOYMENT")
    for (table, key), value in overrides.items():
        if value and isinstance(written.setdefault(table, {}), dict):
            written[table][key] = value
    urls = os.environ.get("DEFECTWATCH_NOTIFY", "").split()
    if urls and isinstance(written.setdefault("notify", []), list):
        written["notify"] += [{"url": url} for url in urls]


def _refuse_line_keys_out_of_place(written: Mapping[str, Any]) -> None:
    for key in LineSettings.__struct_fields__:
        if key in written:
            raise SettingsError(f"`{key}` belongs under [defaults] or [lines.NAME]")
    lines = written.get("lines")
    for key, table in lines.items() if isinstance(lines, dict) else ():
        if not isinstance(table, dict):
            raise SettingsError(f"lines.{key}: put it under [defaults] or [lines.NAME]")


def _convert(value: Any, kind: type[_T], where: str) -> _T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        key = (where + path.removesuffix("`")).lstrip(".")
        problem = re.sub("^Object contains unknown field", "unknown key", problem)
        raise SettingsError(f"{key}: {problem}" if key else problem) from error


def _line_table(written: Table, where: str) -> Table:
    """The table with rates and durations as numbers, each key checked on its own."""
    table = {}
    for key, value in written.items():
        try:
            table[key] = _as_number(key, value)
        except ValueError as error:
            raise SettingsError(f"{where}.{key}: {error}") from error
    _convert(table, LineSettings, where)
    return table


def _as_number(key: str, value: Any) -> Any:
    if key in _PRIOR_KEYS and isinstance(value, dict):
        return {name: parse_rate(v) if isinstance(v, str) else v for name, v in value.items()}
    if key in _RATE_KEYS and isinstance(value, str):
        return parse_rate(value)
    if key == "silent_after" and isinstance(value, str):
        return parse_duration_s(value)
    return value


def _check_together(settings: LineSettings, where: str) -> None:
    if settings.limit and settings.warn and settings.warn > settings.limit:
        raise SettingsError(f"{where}.warn: {settings.warn:g} is above `limit`, {settings.limit:g}")
    problems = []
    for model in [settings.model] if settings.model else MODEL_NAMES.values():
        try:
            prior_for(settings, model)
        except ValueError as error:
            problems.append(str(error))
        else:
            return
    raise SettingsError(f"{where}: {'; or else '.join(dict.fromkeys(problems))}")

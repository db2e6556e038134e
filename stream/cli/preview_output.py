"""Shows each row beside what it would be read as."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import click
import msgspec

from defectwatch.events import BETA, Events, Reading
from defectwatch.settings.input import LOT, RATE
from defectwatch.units import format_time, printable

_MAX_FIELDS = 60
_SHOWN_CHARS = 160


def outcomes(reading: Reading, length: int) -> list[dict[str, Any]]:
    """For each of the first rows: its event, why it is rejected, or that it is skipped.

    With `each`, a row has `events`, and may be rejected as well.
    """
    events = reading.events
    found: list[dict[str, Any]] = [{} for _ in range(length)]
    for index, row in enumerate(events.row[events.row < length].tolist()):
        if events.item is None:
            found[row]["event"] = _event(events, index)
        else:
            found[row].setdefault("events", []).append(_event(events, index))
    for row, reason in reading.problems:
        if row < length:
            found[row]["rejected"] = reason
    return [outcome or {"skipped": True} for outcome in found]


def _event(events: Events, index: int) -> dict[str, Any]:
    count, size = float(events.count[index]), float(events.size[index])
    event: dict[str, Any] = {
        "line": events.lines[events.line[index]],
        "ts": format_time(events.time_s[index]),
    }
    if events.model[index] == BETA:
        good = math.nan if events.good is None else float(events.good[index])
        numbers = {"inspected": size, "defective": count, "good": good}
    else:
        numbers = {"defects": count, "exposure": size}
    event |= {
        name: value if name == "exposure" else int(value)
        for name, value in numbers.items()
        if not math.isnan(value)
    }
    if typed := {t.defect_type: t.defects for t in events.typed if t.event == index}:
        event["defect_types"] = typed
    flags = {
        "has_id": events.id is not None and events.id[index],
        "in_panel": events.panel is not None and events.panel[index],
        "counter_reading": events.cumulative,
        "in_parts": events.in_parts,
    }
    return event | {name: True for name, is_set in flags.items() if is_set}


def print_row(position: dict[str, Any], raw: bytes, outcome: dict[str, Any], as_json: bool) -> None:
    text = raw.decode(errors="backslashreplace")
    if as_json:
        click.echo(msgspec.json.encode({"position": position, "raw": text} | outcome))
        return
    where = ", ".join(f"{name} {value}" for name, value in position.items())
    text = " ".join(text.split())
    click.echo(printable(f"{where}: {text[:_SHOWN_CHARS]}{'...' * (len(text) > _SHOWN_CHARS)}"))
    events = outcome.get("events", [outcome["event"]] if "event" in outcome else [])
    for event in events:
        click.secho(f"  -> {printable(_describe(event))}", fg="green")
    if "rejected" in outcome:
        click.secho(f"  -> rejected: {printable(outcome['rejected'])}", fg="red")
    elif not events:
        click.echo("  -> skipped: filtered out, a tombstone, or with no count")


def _describe(event: dict[str, Any]) -> str:
    if "inspected" in event and "defective" in event:
        found = f"{event['defective']:,} defective of {event['inspected']:,}"
    elif "defects" in event and "exposure" in event:
        found = f"{event['defects']:,} defects on {event['exposure']:,.10g}"
    else:
        found = " and ".join(f"{name} {event[name]:,}" for name in (*LOT, *RATE) if name in event)
    if types := event.get("defect_types"):
        found += f" ({', '.join(f'{name} {count:,}' for name, count in types.items())})"
    notes = {
        "has_id": "has an id",
        "in_panel": "joins its panel",
        "counter_reading": "as counter readings",
        "in_parts": "joins the other rows of its time",
    }
    parts = [f"line {event['line']}", found, event["ts"] or "no time"]
    return ", ".join(parts + [note for flag, note in notes.items() if flag in event])


def print_fields(raws: Sequence[bytes]) -> None:
    """The paths that these messages have, for someone who is writing a mapping."""
    paths: dict[str, None] = {}
    for raw in raws:
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            paths |= dict.fromkeys(_paths(msgspec.json.decode(raw, type=dict), ""))
    if paths:
        listed = ", ".join(f'"{path}"' for path in list(paths)[:_MAX_FIELDS])
        click.echo(printable(f"Nothing would be counted. The messages have these fields: {listed}"))
        click.echo('Name the right ones under [input], as in line = "FIELD" and result = "FIELD".')


def _paths(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _paths(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(inner, f"{path}[]")
    else:
        yield path

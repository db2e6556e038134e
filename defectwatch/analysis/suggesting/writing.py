"""Suggested settings as TOML. Names come from the data, so each is escaped."""

import json
import re
from decimal import Decimal
from typing import Any

from defectwatch.analysis.suggesting.lines import LineAdvice, Setting
from defectwatch.units import Model, format_number, format_rate, printable


def comment(text: str) -> str:
    return f"# {printable(text)}"


def entry(setting: Setting, model: Model = "beta") -> str:
    key, value, reason = setting
    if value is None:
        return comment(f"No {key}: {reason}.")
    return f"{key} = {_value(value, model)}  {comment(reason)}"


def line_table(advice: LineAdvice) -> list[str]:
    name, model = advice.history.name, advice.history.model
    only_itself = re.sub(r"[*?[]", r"[\g<0>]", name)  # a table's name is a pattern
    return [
        f"[lines.{_quoted(only_itself)}]",
        *map(comment, _findings(advice)),
        *(entry(setting, model) for setting in advice.settings),
    ]


def _findings(advice: LineAdvice) -> list[str]:
    (_, model, cells, weeks), usual = advice.history, advice.usual
    kept, rest = cells.take(usual.is_kept), cells.take(~usual.is_kept)
    counted = f"{kept.defects.sum():,.0f} in {format_number(kept.size.sum(), 3)}"
    counted += " items" if model == "beta" else " units of exposure"
    found = [f"Usually {format_rate(usual.rate, model)}: {counted}."]
    if usual.lot_variation:
        found[0] += f" Lots vary by {usual.lot_variation:.0%} of that."
    if weeks is None:
        found.append("Its events have no times, so any faults are in that rate.")
    if len(rest.size):
        share = format_number(100 * rest.size.sum() / cells.size.sum())
        rate = format_rate(rest.rate, model)
        found.append(f"Left out as unusual: {share}% of its output, at {rate}.")
    if not usual.is_kept[-1]:
        found.append("So is its latest. If it has changed for good, start the history there.")
    return found


def _value(value: Any, model: Model) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_value(x, model)}' for key, x in value.items())} }}"
    if isinstance(value, float) and model == "beta":
        places, unit = (6, "ppm") if value < 0.001 else (2, "%")
        return f'"{Decimal(repr(value)).scaleb(places):f}{unit}"'
    return json.dumps(value)


def _quoted(text: str) -> str:
    """As in JSON, but TOML also wants DEL escaped, and knows no surrogate pairs."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)

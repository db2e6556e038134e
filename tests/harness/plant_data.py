"""Seeded events that raise many alerts, and what they must come to."""

import json
import tomllib
from collections import defaultdict

import numpy as np

from defectwatch.engine.plant import Plant
from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from defectwatch.settings.input import InputSettings
from defectwatch.settings.load import parse_settings
from state.forms.lines import encode_line

LIMITS = '[defaults]\nlimit = "2%"\nwarn = "1.5%"\n'
SETTINGS = parse_settings(tomllib.loads(LIMITS))


def make_events(count, lines=20, seed=0, ids=False):
    """Single items, lots and Poisson counts, each line at 0.5% with spells at 10%."""
    rng = np.random.default_rng(seed)
    line = rng.integers(lines, size=count)
    is_spell = (np.arange(count) // (lines * 150) + line) % 5 == 0
    size = np.where(line % 4 < 2, 1, rng.integers(20, 60, count))
    defects = rng.binomial(size, np.where(is_spell, 0.1, 0.005))
    events = []
    for index, (number, n, k) in enumerate(
        zip(line.tolist(), size.tolist(), defects.tolist(), strict=True)
    ):
        event = {"line": f"line-{number}", "ts": 1_800_000_000 + index / 100}
        if number % 4 < 2:
            event["result"] = "fail" if k else "pass"
        elif number % 4 == 2:
            event |= {"inspected": n, "defective": k}
        else:
            event |= {"exposure": n / 2, "defects": k}
        if k:
            event["defect_type"] = ("bridge", "void", "scratch")[index % 3]
        if ids:
            event["id"] = f"{seed}-{index}"
        events.append(event)
    return events


def reset_of_format_1(deployment, line, time_s=1.8e9):
    """As workers of that format wrote it to an input topic."""
    reset = {"type": "reset", "id": f"reset-{time_s}", "line": line, "time_s": time_s}
    return json.dumps(["defectwatch", deployment, reset], separators=(",", ":")).encode()


def totals(events):
    """(seq, count, size) of each line, added up without the product's help."""
    sums = defaultdict(lambda: (0, 0, 0))
    for event in events:
        count = event.get("defective", event.get("defects", event.get("result") == "fail"))
        size = event.get("inspected", event.get("exposure", 1))
        seq, counted, inspected = sums[event["line"]]
        sums[event["line"]] = (seq + 1, counted + count, inspected + size)
    return dict(sums)


def totals_of(estimates):
    """The same from estimate records; a line's last one stands."""
    return {e["line"]: (e["seq"], e["total"]["count"], e["total"]["size"]) for e in estimates}


def read(events, mapping=None):
    values = [e if isinstance(e, bytes) else json.dumps(e).encode() for e in events]
    return Reader(mapping or InputSettings()).read(Messages(values=values)).events


def stored_forms(plant):
    """Of the lines that have changed."""
    return {name: encode_line("", state) for name, state in plant.lines.take_changed().items()}


def replayed(events, settings):
    """The alerts of one unbroken run."""
    return [
        {"id": a.id, "line": a.line, "rule": a.rule, "state": a.state, "seq": a.seq}
        for a in Plant(settings).apply(read(events)).records
    ]


def by_line(alerts):
    """Each line's alerts in order. A record that was published twice counts where it was first."""
    lines = defaultdict(dict)
    for alert in alerts:
        lines[alert["line"]].setdefault(alert["id"], (alert["rule"], alert["state"], alert["seq"]))
    return {line: list(found.items()) for line, found in lines.items()}


def left_firing(alerts):
    """The (line, rule) of each standing alert whose last word is `firing`."""
    last = {a["episode"]: a for a in alerts if a["type"] == "alert"}
    standing = ("limit", "warn", "no_defects", "silent")
    return {
        (a["line"], a["rule"])
        for a in last.values()
        if a["state"] == "firing" and a["rule"] in standing
    }

"""The demo's plant: simulated lines, with shifts, products, areas, costs and a quarter's past."""

import tomllib
from functools import cache
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np

from defectwatch import simulation
from defectwatch.settings.load import Settings, parse_settings
from defectwatch.simulation import DAY_S, HOUR_S, Inspections, Line

_LINES = 12
_SHIFTS = {"early": "06:00-14:00", "late": "14:00-22:00", "night": "22:00-06:00"}
_QUARTER_DAYS = 92
_WEEK_DAYS = 7
_WEEK_EVENTS = 300_000
_RUN_H = 20  # of one product, which so meets every shift
# When lines stood still, in hours before the start: a changeover, a repair and a weekend.
_STOPS_H = {b"mould-1": (0.66, 0.35), b"weld-1": (4, 3), b"pack-1": (130, 82)}
# When lines ran at twice their limit on one supplier's material, in days before the start.
_OLD_FAULTS_D = {"paint-1": (66, 64), "mould-1": (41, 38), "smt-2": (24, 23), "pack-1": (13, 12)}
_BAD_SUPPLIER = "C"


class _Process(NamedTuple):
    area: str
    cost: float
    products: tuple[str, ...]


_PROCESSES = {
    "smt": _Process("electronics", 6, ("main board", "sensor board", "display board")),
    "assembly": _Process("electronics", 9, ("controller", "thermostat")),
    "coil": _Process("metal", 1.5, ("strip 0.8 mm", "strip 1.2 mm")),
    "stamp": _Process("metal", 0.6, ("bracket", "clip", "cover")),
    "weld": _Process("metal", 14, ("frame", "tank")),
    "paint": _Process("metal", 3, ("white panel", "grey panel")),
    "mould": _Process("materials", 2.4, ("housing", "lid", "knob")),
    "weave": _Process("materials", 2, ("filter cloth", "mesh")),
    "fill": _Process("packing", 0.8, ("bottle 0.5 l", "bottle 1 l")),
    "pack": _Process("packing", 0.4, ("carton of 6", "carton of 12")),
}


def demo_plant(seed: int, start_s: float) -> simulation.SimulatedPlant:
    return simulation.SimulatedPlant(_LINES, seed, start_s)


def demo_settings() -> Settings:
    written = tomllib.loads(simulation.SimulatedPlant(_LINES).settings_toml())
    for name, process in _PROCESSES.items():
        written["lines"][f"{name}-*"] |= {"area": process.area, "cost": process.cost}
    mapping = {"product": "product", "tags": ["supplier"]}
    return parse_settings(written | {"plant": {"shifts": _SHIFTS}, "input": mapping})


def labelled(events: Inspections) -> list[bytes]:
    """Their messages, each with its product and supplier."""
    ending = cache(lambda key, hour: b"," + msgspec.json.encode(_labels(key.decode(), hour))[1:])
    hours = (events.time_s // HOUR_S).astype(int).tolist()
    endings = map(ending, events.keys, hours)
    return [message[:-1] + end for message, end in zip(events.messages, endings, strict=True)]


def _labels(line: str, hour: int) -> dict[str, str]:
    process, _, number = line.partition("-")
    products = _PROCESSES[process].products
    product = products[(hour // _RUN_H + int(number)) % len(products)]
    return {"product": product, "supplier": "AB"[hour // 7 % 2]}


def past_of(plant: simulation.SimulatedPlant, seed: int) -> list[bytes]:
    """The last week event by event, and the weeks before it, which must be cheap, by the hour."""
    week = plant.past(_WEEK_EVENTS, _WEEK_DAYS * DAY_S)
    lines, age_h = np.array(week.keys), (plant.start_s - week.time_s) / HOUR_S
    running = np.ones(len(lines), bool)
    for key, (from_h, until_h) in _STOPS_H.items():
        running &= (lines != key) | (age_h > from_h) | (age_h < until_h)
    rng = np.random.default_rng(seed)
    hourly = []
    for line in plant.lines:
        events_an_hour = np.count_nonzero(lines == line.name.encode()) / (24 * _WEEK_DAYS)
        hourly.append(_hourly_lots(line, round(events_an_hour * line.size), plant.start_s, rng))
    earlier = [lot for hour in zip(*hourly, strict=True) for lot in hour]
    return [*earlier, *compress(labelled(week), running.tolist())]


def _hourly_lots(line: Line, size: int, start_s: float, rng: np.random.Generator) -> list[bytes]:
    age_d = np.arange(24 * _QUARTER_DAYS, 24 * _WEEK_DAYS, -1) / 24
    from_d, until_d = _OLD_FAULTS_D.get(line.name, (0, 0))
    is_faulty = (until_d < age_d) & (age_d <= from_d)
    rates = np.where(is_faulty, 2 * line.limit, line.rate)
    if line.kind == "poisson":
        names, counts = ("exposure", "defects"), rng.poisson(rates * size)
    else:
        names, counts = ("inspected", "defective"), rng.binomial(size, rates)
    types = simulation.defect_types_at(rates, np.full(len(rates), line.rate), rng)
    lots = []
    columns = (start_s - age_d * DAY_S, counts, types, is_faulty)
    for time_s, count, kind, faulty in zip(*(each.tolist() for each in columns), strict=True):
        lot = {"line": line.name, "ts": round(time_s), names[0]: size, names[1]: count}
        lot |= _labels(line.name, int(time_s // HOUR_S))
        lot |= {"defect_type": line.defect_types[kind]} if count else {}
        lots.append(msgspec.json.encode(lot | ({"supplier": _BAD_SUPPLIER} if faulty else {})))
    return lots

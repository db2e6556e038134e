import json
import tomllib
from collections import Counter
from datetime import datetime
from fnmatch import fnmatchcase

import numpy as np
import pytest
from scipy import stats

from defectwatch.simulation import DAY_S, Pacer, Plant, SimulatedPlant


def messages(plant, events):
    return [message for batch in plant.batches(events) for message in batch.messages]


def count_and_size(event):
    if "result" in event:
        return event["result"] == "fail", 1
    if "inspected" in event:
        return event["defective"], event["inspected"]
    return event["defects"], event["exposure"]


def time_s(event):
    return datetime.fromisoformat(event["ts"]).timestamp()


def test_the_seed_decides_the_events_and_a_short_run_begins_a_longer_one():
    long = messages(SimulatedPlant(seed=3), 40_000)
    assert len(long) == 40_000
    assert messages(SimulatedPlant(seed=3), 20_000) == long[:20_000]
    assert messages(SimulatedPlant(seed=4), 20_000) != long[:20_000]


@pytest.mark.parametrize("lines", [1, 12, 1000])
def test_every_line_sends_events_under_its_own_key_and_has_a_limit(lines):
    plant = SimulatedPlant(lines)
    seen = set()
    for batch in plant.batches(60_000):
        names = [json.loads(message)["line"] for message in batch.messages]
        assert names == [key.decode() for key in batch.keys]
        seen.update(names)
    assert len(seen) == lines
    tables = tomllib.loads(plant.settings_toml())["lines"]
    for line in plant.lines:
        [table] = [table for pattern, table in tables.items() if fnmatchcase(line.name, pattern)]
        assert line.rate < table["warn"] < table["limit"] == line.limit


@pytest.mark.parametrize("when", ["past", "future"])
def test_lines_run_at_their_stated_rates_in_and_out_of_the_listed_faults(when):
    plant = SimulatedPlant(15, seed=1)
    texts = plant.past(100_000).messages if when == "past" else messages(plant, 100_000)
    events = [json.loads(text) for text in texts]
    faults = plant.faults(time_s(events[0]), time_s(events[-1]))
    assert len(faults) >= 2
    usual = {line.name: line.rate for line in plant.lines}
    counts, sizes, fault_types = Counter(), Counter(), Counter()
    for event in events:
        line, at_s = event["line"], time_s(event)
        present = [f for f in faults if f.line == line and f.start_s <= at_s < f.end_s]
        rate = present[0].rate if present else usual[line]
        count, size = count_and_size(event)
        counts[line, rate] += count
        sizes[line, rate] += size
        if present and count:
            fault_types[event["defect_type"] == present[0].defect_type] += 1
    assert len(counts) == len(usual) + len({fault.line for fault in faults})
    for (line, rate), count in counts.items():
        low, high = stats.poisson.interval(0.9999, rate * sizes[line, rate])
        assert low <= count <= high, line
    assert fault_types[True] > 2 * fault_types[False]


def test_the_past_spans_a_week_and_is_denser_lately():
    plant = SimulatedPlant(start_s=1.8e9)
    age_s = plant.start_s - plant.past(10_000).time_s
    assert age_s[0] == 7 * DAY_S
    assert (np.diff(age_s) <= 0).all()
    assert age_s[-1] > 0
    assert (age_s < DAY_S).sum() > 3 * (age_s > 6 * DAY_S).sum()


def test_a_feed_hands_out_each_event_once_and_never_early():
    plant = SimulatedPlant(100, start_s=1000.0)
    pacer, handed, now_s = Pacer(plant, 40_000), [], 999.0
    while not pacer.finished:
        batch = pacer.due(now_s)
        assert (batch.time_s <= now_s).all()
        assert (batch.time_s > now_s - 1.5).all()
        handed += batch.messages
        now_s += 0.7
    assert handed == messages(plant, 40_000)


@pytest.mark.parametrize(
    ("kind", "field"), [("item", "result"), ("lot", "inspected"), ("poisson", "exposure")]
)
def test_a_plant_of_one_kind(kind, field):
    events = [json.loads(message) for message in messages(SimulatedPlant(20, kind=kind), 1000)]
    assert all(field in event for event in events)
    assert len({event["line"] for event in events}) == 20


def test_a_plant_without_lines_is_refused():
    with pytest.raises(ValueError, match="at least one line"):
        SimulatedPlant(0)


def test_the_released_name_gives_the_same_plant():
    assert messages(Plant(seed=3), 100) == messages(SimulatedPlant(seed=3), 100)

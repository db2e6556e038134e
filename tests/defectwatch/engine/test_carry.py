import itertools
import math
from collections import defaultdict

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch.engine.carry import Carry, flush, settle
from defectwatch.engine.counters import new_counters
from defectwatch.engine.panels import MAX_PANEL_ROWS
from tests.reading import counts, outcomes, read

COUNTERS = {"cumulative": True, "default_line": "a"}


def settled(runs, **settings):
    """Each run of messages in turn, with the carries stored in between."""
    stored, found, counters = {}, [], defaultdict(lambda: new_counters(1))

    def add(events):
        numbered = msgspec.structs.replace(events, row=np.arange(len(events)))
        found.extend(outcomes(read([])._replace(events=numbered), len(events)))

    def load(line):
        return msgspec.json.decode(stored.get(line, b"null"), type=Carry | None)

    for run in runs:
        events, problems = read(run, ts_format="epoch_s", **settings)
        assert problems == []
        states = np.concatenate([new_counters(0), *(counters[line] for line in events.lines)])
        events, carries, *_ = settle(events, list(map(load, events.lines)), states)
        counters |= {line: states[at : at + 1] for at, line in enumerate(events.lines)}
        stored |= dict(zip(events.lines, map(msgspec.json.encode, carries), strict=True))
        add(events)
    for line in sorted(stored):
        carries = [load(line)]
        for events, carries, *_ in flush(line, load(line), counters[line], math.nan, is_last=True):  # noqa: B007
            add(events)
        assert not any(carry and carry.is_open for carry in carries)
    return found


def made(readings, keys=("inspected", "defective", "ts"), **settings):
    messages = [dict(zip(keys, reading, strict=False)) for reading in readings]
    found = settled([messages], **COUNTERS, **settings)
    assert "defects" in keys or all(0 <= event[1] <= event[2] for event in found)
    return sum(event[2] for event in found), sum(event[1] for event in found)


@pytest.mark.parametrize(
    ("story", "readings", "rollover", "expected"),
    [
        ("baseline", [(9000, 70)], None, (0, 0)),
        ("steady", [(9000, 70), (9050, 71), (9050, 71), (9100, 73)], None, (100, 3)),
        ("outage", [(100, 1), (110, 1), (50_110, 400), (50_120, 400)], None, (50_020, 399)),
        ("rollover", [(65_500, 7), (65_530, 7), (24, 8)], 65_536, (60, 1)),
        ("rollover, no defects", [(9950, 0), (9990, 0), (30, 0)], 10_000, (80, 0)),
        ("rollover first", [(65_000, 100), (500, 105)], 65_536, (1036, 5)),
        ("both roll over", [(9950, 9998), (9990, 9999), (30, 1)], 10_000, (80, 3)),
        ("signed", [(32_760, 7), (-32_766, 8)], 65_536, (10, 1)),
        ("unstated rollover", [(65_500, 70), (65_530, 70), (24, 71)], None, (54, 1)),
        ("reset", [(5000, 50), (5040, 51), (10, 1), (50, 1)], None, (90, 2)),
        ("reset near the top", [(9900, 50), (9940, 51), (10, 0)], 10_000, (50, 1)),
        ("reset, no defects", [(40_000, 0), (40_040, 0), (10, 0)], 65_536, (50, 0)),
        ("reset in a gap", [(50_000, 50), (50_040, 50), (9000, 9), (9040, 9)], None, (80, 0)),
        ("size first", [(5000, 50), (5040, 50), (0, 50), (40, 0), (80, 1)], 65_536, (120, 1)),
        ("defects first", [(5000, 50), (5040, 0), (40, 1)], None, (80, 1)),
        ("step back", [(5000, 50), (5040, 51), (5038, 50), (5080, 51)], 65_536, (80, 1)),
        ("step back over zero", [(65_530, 9), (2, 9), (65_534, 9), (10, 9)], 65_536, (16, 0)),
        ("jitter", [(10, 0), (20, 1), (30, 0), (40, 1), (50, 0), (60, 1)], None, (50, 1)),
        ("zeros", [(5000, 50), (5040, 50), (0, 0), (0, 0), (5160, 52)], 65_536, (160, 2)),
        ("zeros first", [(5000, 50), (0, 0), (5040, 51)], None, (40, 1)),
        ("zero defects", [(5000, 50), (5100, 0), (5200, 51)], None, (200, 1)),
        ("defect read early", [(100, 1), (100, 2), (101, 2)], None, (1, 1)),
        ("defects set by hand", [(100, 1), (110, 900), (120, 901)], None, (20, 1)),
        ("late", [(50, 1, 20), (90, 2, 30), (10, 0, 10), (95, 2, 40)], None, (45, 1)),
        ("wrong clock", [(5, 0, 1e9), (6, 0, 2e9), (7, 1, 1e9 + 2), (8, 1, 1e9 + 3)], None, (3, 1)),
    ],
)  # fmt: skip
def test_counters(story, readings, rollover, expected):
    assert made(readings, rollover=rollover) == expected


def test_counters_of_good_parts():
    keys = ("inspected", "good")
    assert made([(9980, 9900), (20, 9939), (90, 8)], keys, rollover=10_000) == (110, 2)
    good_cleared_first = [(5000, 4950), (5040, 0), (40, 39), (80, 79)]
    assert made(good_cleared_first, keys) == (120, 1)


def test_counters_of_defects_on_an_exposure():
    readings = [(10.5, 4), (10.5, 6), (12.0, 9), (0.5, 1)]
    assert made(readings, ("exposure", "defects")) == (2.0, 6)


@pytest.mark.parametrize("rollover", [10_000, 32_768, 65_536])
@pytest.mark.parametrize("pace", [2, 40, 400])
def test_a_rough_month_invents_nothing_and_loses_little(rollover, pace):
    rng = np.random.default_rng(rollover + pace)
    readings, total, bad, items, defects = [(0, 0)], 0, 0, 0, 0
    for poll in range(1, 20_000):
        if poll % 480 == 0:
            total = bad = 0
        new = int(rng.poisson(pace))
        new_bad = int(rng.binomial(new, 0.02))
        total, bad, items, defects = total + new, bad + new_bad, items + new, defects + new_bad
        chance = rng.random()
        if chance < 0.005:
            readings.append((0, 0))
        elif chance < 0.02:
            readings.append((max(0, total - pace - 2) % rollover, max(0, bad - 1) % rollover))
        else:
            readings.append((total % rollover, bad % rollover))
    counted_items, counted_defects = made(readings, rollover=rollover)
    assert 0.99 * items <= counted_items <= items
    assert 0.97 * defects <= counted_defects <= defects


def row(line, panel, result="pass", **more):
    return {"line": line, "panel": panel, "result": result, **more}


def test_rows_of_a_panel_are_one_lot():
    rows = [row("a", 1, "fail", defect_type="x"), row("b", 1), row("a", 1, ts=5)]
    rows += [row("a", 1, "fail", defect_type="x"), row("a", 2), row("a", None), row("a", None)]
    found = settled([rows], panel="panel")
    assert [event[:3] for event in found] == [("a", 2, 3), *[("a", 0, 1)] * 3, ("b", 0, 1)]
    assert (found[0][3], found[0][-1]) == ("1970-01-01T00:00:05Z", [("x", 2)])


def test_a_panel_id_that_never_changes_still_gives_lots():
    events, _ = read([row("a", 1)] * (MAX_PANEL_ROWS + 1), panel="panel")
    events, carries, *_ = settle(events, [None])
    assert counts(events) == [("a", 0, MAX_PANEL_ROWS)]
    assert carries[0].is_open


lines = st.sampled_from("ab")
panel_rows = st.builds(
    row,
    lines,
    st.sampled_from([1, 1, 2, None]),
    st.sampled_from(["pass", "fail"]),
    defect_type=st.sampled_from(["x", "y", None]),
    ts=st.none() | st.integers(0, 9),
)
readings = st.fixed_dictionaries(
    {
        "line": lines,
        "inspected": st.integers(0, 999),
        "defective": st.integers(0, 20),
        "ts": st.none() | st.integers(0, 9),
    }
)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"panel": "panel"}, panel_rows), (COUNTERS | {"rollover": 1000}, readings)],
)
@given(data=st.data())
def test_any_split_gives_the_same_events(settings, message, data):
    messages = data.draw(st.lists(message, max_size=20))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(messages)), max_size=6)))
    runs = [messages[a:b] for a, b in itertools.pairwise([0, *cuts, len(messages)])]
    assert settled(runs, **settings) == settled([messages], **settings)

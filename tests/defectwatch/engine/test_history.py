import json

import numpy as np

from defectwatch.engine.history import POINT, TIERS, History
from defectwatch.engine.plant import Plant
from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from defectwatch.settings.input import InputSettings

START_S = 1_800_000_000  # on the hour


def history_of(times_s, lines=("a",), batch=100):
    """The points of each (tier, line), when each line passes an item at each of these times."""
    history = History()
    plant, reader = Plant(history=history), Reader(InputSettings())
    events = [
        {"line": line, "result": "pass", "ts": START_S + t} for t in times_s for line in lines
    ]
    for start in range(0, len(events), batch):
        part = events[start : start + batch]
        messages = Messages(values=[json.dumps(event).encode() for event in part])
        plant.apply(reader.read(messages).events, part[-1]["ts"])
    unsaved = history.take_unsaved()
    return {key: np.frombuffer(b"".join(points), POINT) for key, points in unsaved.items()}


def test_each_tier_has_the_first_event_of_each_of_its_steps():
    points = history_of(range(0, 7200, 10))
    for tier, (step_s, _) in enumerate(TIERS):
        kept = points[tier, "a"]
        assert (kept["time_s"] - START_S).tolist() == list(range(0, 7200, step_s))
        assert kept["size"].tolist() == list(range(1, 721, step_s // 10))


def test_a_point_knows_the_pause_before_it():
    assert history_of([0, 1, 2, 902])[0, "a"]["quiet_s"][-1] == 900


def test_two_clocks_on_one_line_do_not_flush_its_history():
    points = history_of([t + skew_s for t in range(3000, 4200) for skew_s in (0, -100)])
    assert len(points[2, "a"]) <= 3
    assert 40 <= len(points[0, "a"]) <= 46


def test_one_event_from_the_future_does_not_stop_the_history():
    assert len(history_of([0, 10**9, *range(30, 600, 30)])[0, "a"]) == 21


def test_each_of_ten_thousand_lines_gets_its_points():
    lines = [f"line-{n}" for n in range(10_000)]
    points = history_of([0, 30], lines, batch=10_000)
    assert {len(points[0, line]) for line in lines} == {2}


def test_a_long_backfill_leaves_points_for_its_last_week():
    history, hours = History(), 60 * 24
    plant, reader = Plant(history=history), Reader(InputSettings())
    for day in range(0, hours, 24):
        events = [
            {"line": f"line-{n}", "result": "pass", "ts": START_S + 3600 * hour}
            for hour in range(day, day + 24)
            for n in range(20)
        ]
        messages = Messages(values=[json.dumps(event).encode() for event in events])
        plant.apply(reader.read(messages).events, START_S + 3600 * hours)
    kept = np.frombuffer(b"".join(history.take_unsaved()[2, "line-7"]), POINT)
    assert ((kept["time_s"][-192:] - START_S) / 3600).tolist() == list(range(hours - 192, hours))

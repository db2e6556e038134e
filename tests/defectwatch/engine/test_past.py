"""Events that are loaded as history."""

import random

import pytest

from defectwatch.controls import Reset
from defectwatch.engine.plant import Plant
from defectwatch.events import Tick
from defectwatch.settings.load import parse_settings
from tests.harness.clocked import DAY_S, HOUR_S, NOW_S, ClockedService
from tests.harness.plant_data import LIMITS, SETTINGS, make_events, read

PAST = {"$history": True}


def lots(defective, first_s, **more):
    return [
        {"line": "a", "inspected": 500, "defective": count, "ts": first_s + HOUR_S * n, **more}
        for n, count in enumerate(defective)
    ]


def healthy(count):
    rng = random.Random(3)
    return [sum(rng.random() < 0.004 for _ in range(500)) for _ in range(count)]


def rules(service):
    return {(alert.rule, alert.state) for alert in service.alerts}


def test_history_gives_the_estimates_of_a_replay_and_no_alert():
    events, live, loaded = make_events(20_000), Plant(SETTINGS), Plant(SETTINGS)
    assert live.apply(read(events)).records
    assert not loaded.apply(read([event | PAST for event in events])).records
    figures = [[(e.seq, e.current, e.total) for e in p.estimates()] for p in (live, loaded)]
    assert figures[0] == figures[1]
    assert not any(estimate.firing for estimate in loaded.estimates())


@pytest.mark.parametrize("with_history", [True, False])
def test_the_baseline_that_it_teaches_finds_a_rise_under_the_limit_at_once(with_history):
    service = ClockedService(LIMITS)
    service.post(*lots(healthy(200) * with_history, NOW_S - 30 * DAY_S, **PAST))
    service.restart()
    service.post(*lots([7] * 6, NOW_S - 6 * HOUR_S))
    assert (("shift_up", "firing") in rules(service)) == with_history


@pytest.mark.parametrize(("defective", "fires"), [(50, True), (0, False)])
def test_a_fault_at_its_end_alerts_only_if_live_events_bear_it_out(defective, fires):
    service = ClockedService(LIMITS)
    service.post(*lots(healthy(50) + [50] * 5, NOW_S - 3 * DAY_S, **PAST))
    assert not service.alerts
    service.restart()
    service.post(*lots([defective], NOW_S))
    assert (("limit", "firing") in rules(service)) == fires
    assert ("limit", "resolved") not in rules(service)


def test_neither_time_nor_new_limits_nor_a_reset_raise_an_alert_of_the_past():
    service = ClockedService('[defaults]\nsilent_after = "10m"\n[input]\npanel = "board"\n')
    service.post(*lots([50] * 9, NOW_S - DAY_S, board="one", **PAST))
    service.settings = parse_settings({"defaults": {"limit": "1%", "silent_after": "10m"}})
    service.restart()
    service.apply(Tick(now_s=NOW_S + DAY_S, watching_since_s=0))
    assert service.totals() == {"a": (450, 4500)}
    service.apply(Reset(id="r", line="a", time_s=NOW_S))
    assert not service.alerts
    service.post(*lots([0], NOW_S))
    service.apply(Tick(now_s=NOW_S + DAY_S, watching_since_s=0))
    assert ("silent", "firing") in rules(service)


def test_on_a_live_line_it_counts_and_leaves_the_alerts_as_they_are():
    service = ClockedService(LIMITS + 'silent_after = "10m"\n')
    service.post(*lots([50] * 3, NOW_S - 2 * DAY_S))
    service.apply(Tick(now_s=NOW_S + DAY_S, watching_since_s=0))
    before = list(service.alerts)
    assert service.post(*lots([0] * 60, NOW_S - 3 * DAY_S, **PAST)).late == 60
    assert (service.alerts, service.totals()) == (before, {"a": (150, 31_500)})


def test_history_and_live_events_give_the_same_together_as_apart():
    events = lots(healthy(50) + [50] * 5, NOW_S - 3 * DAY_S, **PAST) + lots([50, 0, 0], NOW_S)
    apart = Plant(SETTINGS)
    alerts = [alert for event in events for alert in apart.apply(read([event])).records]
    assert Plant(SETTINGS).apply(read(events)).records == alerts != []


def test_counters_go_on_from_their_history_and_refuse_it_once_they_are_live():
    service = ClockedService(LIMITS + "[input]\ncumulative = true\n")
    readings = [
        {"line": "a", "inspected": 100 * n, "defective": 9 * n, "ts": NOW_S - 600 * (20 - n)}
        for n in range(21)
    ]
    service.post(*(reading | PAST for reading in readings[5:20]))
    assert not service.alerts
    service.post(readings[20])
    assert (service.totals(), ("limit", "firing") in rules(service)) == ({"a": (135, 1500)}, True)
    service.post(readings[0] | PAST)
    assert "before a line's first live reading" in service.rejects[0]

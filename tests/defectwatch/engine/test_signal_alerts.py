"""Signals as the records that people and programs get."""

from defectwatch.engine.plant import Plant
from defectwatch.settings.load import parse_settings
from state.forms.delivery import Queued
from stream.notify.routes import addresses, notifications
from tests.harness.plant_data import read

SETTINGS = parse_settings({"defaults": {"limit": "3%"}, "notify": [{"url": "json://127.0.0.1:1"}]})


def alerts_of(counts, size):
    lots = [{"line": "a", "inspected": size, "defective": count} for count in counts]
    return Plant(SETTINGS).apply(read(lots)).records


def test_an_unusually_good_lot_notifies_nobody_and_an_unusually_bad_one_does():
    good, bad = alerts_of([*[100] * 50, 50, 100, 100, 160], 10_000)
    assert (good.rule, good.for_information) == ("outlier", True)
    assert (bad.rule, bad.for_information) == ("outlier", False)
    to = addresses(SETTINGS.notify)
    assert [len(notifications(to, [Queued(alert, 0)])) for alert in (good, bad)] == [0, 1]


def test_only_a_drift_has_a_forecast():
    alerts = alerts_of([*[1000] * 100, *range(1000, 1600, 10)], 100_000)
    assert {(alert.rule, alert.drift is not None) for alert in alerts} == {
        ("shift_up", False),
        ("drift", True),
    }
    assert 280 < [alert.drift for alert in alerts if alert.drift][-1].likeliest.seq < 320

import numpy as np
import pytest

from defectwatch import tracking
from defectwatch.engine.wording import describe
from defectwatch.events import GAMMA
from tests.defectwatch.tracking.driver import Line


def sentences(line, signals, name="smt-1"):
    return {
        (tracking.RULES[s["rule"]], bool(s["resolved"])): describe(name, s, line.settings)
        for s in signals
    }


def steady(**settings):
    line = Line(**settings)
    line.feed([10] * 100, 1000)
    return line


def test_a_rise_gives_both_rates_and_its_beginning():
    line = steady(limit=0.02, warn=0.015)
    found = sentences(line, line.signals([80, 80], 1000, times_s=[1798876800, 1798876860]))
    when = "2027-01-02 08:00:00 UTC (event 101)"
    lot = f"smt-1: the lot at {when} had 80 defective of 1,000 (8%)"
    assert found["outlier", False] == f"{lot}, far above the usual rate of 1%"
    assert found["bad_lot", False].endswith("clearly above the limit of 2%; the usual rate is 1%")
    assert found["limit", False].endswith(f"is above its limit of 2%, up from 1% since {when}")
    assert "above its warning level of 1.5%" in found["warn", False]
    assert found["shift_up", False] == f"smt-1: defect rate rose from 1% to about 7.9% since {when}"


def test_a_dead_camera_is_doubted():
    line = steady(limit=0.005)
    found = sentences(line, line.signals([0, 0, 0, 0, 9], 1000))
    assert found["no_defects", False] == (
        "smt-1: no defects since event 101, too long for a rate of 1%: check the inspection"
    )
    assert "back under its limit of 0.5%; unconfirmed" in found["limit", True]
    assert "unconfirmed" in found["shift_down", False]
    assert found["no_defects", True] == "smt-1: the inspection is finding defects again"


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({}, "because the limit was removed"),
        ({"limit": 0.05}, "is under its limit of 5%, now that the settings have changed"),
        ({"limit": 0.005, "rules_off": frozenset({"limit"})}, "because the rule was turned off"),
    ],
)
def test_a_change_of_settings_says_why_it_resolved(settings, why):
    line = steady(limit=0.005)
    assert sentences(line, line.retune(**settings))["limit", True].endswith(why)


def test_a_reset_says_so():
    line = steady(limit=0.005)
    found = sentences(line, tracking.close(line.tracks, line.tunings, 0))
    assert found == {("limit", True): "smt-1: limit alert resolved, because the line was reset"}


def test_a_line_with_no_defects_yet_has_a_bound_and_not_a_rate():
    line = Line()
    line.feed(np.zeros(10), 100)
    found = sentences(line, line.signals([30], 100))
    assert "far above the usual rate of under 0." in found["outlier", False]


def test_a_line_with_false_calls_speaks_of_its_true_rate():
    line = Line(GAMMA, limit=0.3, false_calls={"mean": 0.5, "sd": 0.02})
    line.feed([60] * 100, 100)
    found = sentences(line, line.signals([150, 150], 100))
    assert "150 defects in an exposure of 100 (1.5)" in found["outlier", False]
    assert found["shift_up", False].startswith("smt-1: true defect rate rose from 0.1 to about 1 ")


def test_a_name_cannot_forge_a_line_of_output():
    line = steady(limit=0.02)
    assert sentences(line, line.signals([80], 1000), "a\nb")["limit", False].startswith("a\\nb: ")

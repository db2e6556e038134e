import re

import numpy as np
import pytest

from defectwatch import tracking
from defectwatch.engine.forecast import drift_of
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


def test_an_all_clear_gives_a_rate_that_is_under_the_limit():
    line = Line(limit=0.02)
    fired, resolved = (s for s in line.signals([0] * 300 + [1] * 4 + [0] * 200) if s["rule"] == 0)
    assert resolved["summary"]["mean"] < 0.02 < fired["summary"]["mean"]
    assert "is back under its limit of 2%" in describe("a", resolved, line.settings)


def test_a_shift_whose_size_is_still_unsure_gives_a_range_that_holds_it():
    rng, held = np.random.default_rng(13), []
    for _ in range(200):
        line = Line()
        line.feed(rng.random(3000) < 0.97)
        text = sentences(line, line.signals(rng.random(300) < 0.8)[:1]).get(("shift_down", False))
        if text and (ends := re.search(r"between ([\d.]+)% and ([\d.]+)%", text)):
            held.append(float(ends[1]) < 80 < float(ends[2]))
    assert len(held) > 170
    assert np.mean(held) >= 0.85


def test_a_repair_is_judged_against_the_last_healthy_rate():
    for count, rule, text in (
        (30, "shift_up", "up from 1% when the line was last healthy: the repair has not worked"),
        (9, "repaired", "since the reset, against 1% when the line was last healthy"),
    ):
        line = steady()
        line.feed([80] * 5, 1000)
        line.reset()
        assert sentences(line, line.signals([count] * 9, 1000))[rule, False].endswith(text)


@pytest.mark.parametrize(
    ("hour_s", "pace", "when"),
    [
        (3600, "{:.2g} percentage points a day", "1970-01-1"),
        (np.nan, "every 10 events", "event "),
        (0.001, "every 10 events", "event "),
    ],
)
def test_a_drift_gives_its_pace_and_when_the_limit_will_be_reached(hour_s, pace, when):
    line = Line(limit=0.03)
    counts = np.concatenate([np.full(100, 1000), 1000 + 10 * np.arange(60)])
    signals = line.signals(counts, 100_000, times_s=hour_s * np.arange(160))
    signal = signals[signals["rule"] == tracking.RULES.index("drift")][-1]
    assert signal["rise_per_event"] == pytest.approx(1e-4, rel=0.05)
    pace = pace.format(100 * 24 * signal["rise_per_event"])
    assert f"{pace}; at that pace it reaches its limit of 3% around {when}" in describe(
        "a", signal, line.settings
    )
    drift = drift_of(signal)
    assert drift.earliest.seq < drift.likeliest.seq < drift.latest.seq
    assert drift.likeliest.seq == pytest.approx(301, abs=10)


def test_a_range_never_takes_in_the_rate_that_was_left():
    line = steady()
    (rise,) = (s for s in line.signals([20] * 9, 1000) if tracking.RULES[s["rule"]] == "shift_up")
    rise["after_lower"], rise["after_upper"] = 0.01004, 0.04
    assert "rose from 1% to at most 4% since" in describe("a", rise, line.settings)
    rise["rule"], rise["rate_before"] = tracking.RULES.index("shift_down"), 0.03
    assert "fell from 3% to no less than 1% since" in describe("a", rise, line.settings)

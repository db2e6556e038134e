"""Shifts, false alerts, and delays beside the charts of benchmarks/detection."""

import numpy as np
import pytest

from benchmarks.detection import charts, compare
from benchmarks.detection.ours import SteadyLine
from benchmarks.detection.scenarios import ITEMS, Change, Scenario
from defectwatch.events import BETA, GAMMA
from defectwatch.tracking import RULES
from tests.defectwatch.tracking.driver import Line, noisy_lots, rules


def test_alerts_come_nearly_as_soon_as_a_told_cusum_and_twice_as_soon_as_a_p_chart(rng):
    effort = compare.Effort(steady_defects=2e6, trials=600)
    result = compare.run_ours(ITEMS, rng, effort, ["limit", "shift_up"])
    compare.add_charts(result, rng, effort._replace(steady_defects=1e6))
    for rule, most in (("limit", 1.25), ("shift_up", 1.35)):
        assert result.defects_per_false_alert[rule] >= 5000
        assert 1 < result.ratio(rule, compare.OURS, compare.CUSUM) <= most
        assert result.ratio(rule, compare.P_CHART, compare.OURS) >= 2


def test_the_benchmarks_cusum_is_pages_recursion(rng):
    stream = ITEMS.draw(rng, 5000)
    score, expected = 0, []
    for item in range(stream.events):
        defect = item in stream.at
        score = max(score, 0) + np.log(2 if defect else 0.92 / 0.96)
        expected += [score] * defect
    assert charts.cusum(2, ITEMS, rng, stream)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("rate", "size", "defects", "least"),
    [(5e-5, 1, 15_000, 1500), (3e-3, 1, 1e5, 1500), (5e-5, 50, 5e4, 500), (3e-3, 50, 1e5, 500)],
)
def test_a_steady_line_is_quiet(rng, rate, size, defects, least):
    between = SteadyLine(Scenario("steady", "beta", rate, size), rng).run(defects)
    assert sum(1 / between[rule] for rule in RULES) <= 1 / least


def test_the_sensitivity_setting_trades_false_alerts_for_delay(rng):
    delays = []
    for setting in (200, 2000, 20_000):
        line = SteadyLine(ITEMS, rng, defects_per_false_alert=setting)
        assert 0.7 * setting < line.run(40 * setting)["shift_up"] < 2.5 * setting
        delays.append(line.delays(Change(3), 200)["shift_up"])
    assert delays == sorted(delays)


@pytest.mark.parametrize(("factor", "rule"), [(3, "shift_up"), (0.3, "shift_down")])
def test_a_jump_is_one_shift_and_one_cause(rng, factor, rule):
    once = []
    for _ in range(100):
        line = Line(limit=0.03, warn=0.025)
        line.feed(rng.random(20_000) < 0.02)
        fired = line.fired(rng.random(2500) < 0.02 * factor)
        once.append(rules(fired).count(rule) == 1 == len({alert.cause for alert in fired}))
    assert np.mean(once) >= 0.9


def test_a_shift_says_from_what_rate_to_what_rate_and_since_when():
    events = np.concatenate([np.arange(10_000) % 100 == 50, np.arange(1000) % 10 == 0])
    (shift,) = Line().signals(events, times_s=np.arange(11_000) + 1001)
    assert shift["rate_before"] == pytest.approx(0.01, rel=0.02)
    assert shift["rate_after"] == pytest.approx(0.1, rel=0.35)
    assert abs(shift["since_seq"] - 10_001) < 60
    assert shift["since_time_s"] == shift["since_seq"] + 1000


def test_a_slow_ramp_is_reported(rng):
    rates = np.concatenate([np.full(50_000, 0.02), np.linspace(0.02, 0.04, 100_000)])
    assert "shift_up" in rules(Line().fired(rng.random(len(rates)) < rates))


def test_a_change_under_the_least_shift_is_not_reported():
    assert Line().fired(np.repeat([200, 220], 300), 10_000) == []


@pytest.mark.parametrize(
    ("model", "counts", "size"),
    [
        (BETA, [0], 1),
        (BETA, [1], 1),
        (BETA, [0] * 49 + [1], 1),
        (BETA, [0], 1e12),
        (BETA, [1], 1e12),
        (BETA, [1], 50),
        (BETA, [50], 50),
        (BETA, [1e10], 1e12),
        (GAMMA, [0], 1),
        (GAMMA, [5], 1),
        (GAMMA, [1e12], 1e-3),
    ],
)
def test_a_constant_stream_says_nothing(model, counts, size):
    line = Line(model)
    assert line.feed(np.resize(counts, 20_000), size) == []
    rate = np.mean(counts) / size
    assert line.now["mean"] == pytest.approx(rate, rel=0.05, abs=1e-4 / size)


def test_rules_that_are_off_say_nothing_and_change_nothing(rng):
    counts = rng.binomial(500, np.repeat([0.01, 0.08, 0], 50))
    everything = Line(limit=0.02, warn=0.015).feed(counts, 500)
    assert set(rules(everything)) == set(RULES) - {"drift", "repaired"}
    for rule in RULES:
        rest = Line(limit=0.02, warn=0.015, rules_off=frozenset({rule})).feed(counts, 500)
        assert [a[:3] for a in rest] == [a[:3] for a in everything if a.rule != rule]


def test_a_fall_that_many_defects_bear_out_is_confirmed_even_amid_a_clean_stretch():
    line = Line(defects_per_false_alert=1e9)
    line.feed([1, 0, 0, 0] * 2000)
    assert line.feed([1, 0, 0, 0, 0, 0, 0] * 75) == []
    fall, *_ = line.feed([0] * 200)
    assert (fall.rule, fall.unconfirmed) == ("shift_down", False)


def test_the_range_of_a_small_rise_holds_it_though_a_burst_set_off_the_alert(fresh):
    held = []
    for _ in range(300):
        line = Line()
        line.feed(noisy_lots(fresh, 100, 4000, 0.02, 0.4), 4000)
        signals = line.signals(noisy_lots(fresh, 200, 4000, 0.026, 0.4), 4000)
        rises = signals[signals["rule"] == RULES.index("shift_up")]
        held += [rise["after_lower"] < 0.026 < rise["after_upper"] for rise in rises[:1]]
    assert len(held) > 200
    assert np.mean(held) >= 0.8

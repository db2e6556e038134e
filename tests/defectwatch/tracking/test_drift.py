"""`drift` and its forecast."""

import numpy as np
import pytest

from benchmarks.detection.accuracy import forecasts
from benchmarks.detection.scenarios import ITEMS, LOTS, VARYING, Scenario
from tests.defectwatch.tracking.driver import Line, rules


@pytest.mark.parametrize(
    "scenario",
    [ITEMS, LOTS, VARYING, Scenario("Poisson", "gamma", 2, 10, 0.2, "lognormal")],
    ids=lambda scenario: scenario.name,
)
def test_a_ramp_is_forecast_in_good_time_and_a_step_is_seldom_taken_for_one(scenario, fresh):
    found = forecasts(scenario, fresh, 200)
    assert found.given >= 0.9
    assert found.warning >= 0.4
    assert 0.7 <= found.coverage <= 0.92
    assert found.steps <= 0.15


def test_a_drift_has_the_cause_of_the_rise_before_it_and_can_be_turned_off():
    counts = np.round(np.concatenate([np.full(100, 100), np.linspace(100, 200, 100)]))
    rise, drift, *_ = Line().fired(counts, 10_000)
    assert (rise.rule, drift.rule, drift.cause) == ("shift_up", "drift", rise.cause)
    assert 95 <= drift.since <= 110
    assert set(rules(Line(rules_off=frozenset({"drift"})).fired(counts, 10_000))) == {"shift_up"}


def test_a_slow_fall_is_no_drift(fresh):
    rates = np.concatenate([np.full(100, 0.04), np.linspace(0.04, 0.01, 300)])
    assert "drift" not in rules(Line().fired(fresh.binomial(2000, rates), 2000))

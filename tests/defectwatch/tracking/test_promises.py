"""What docs/alerts.md promises of accuracy, false alerts and delay, on fresh seeds."""

import numpy as np
import pytest

from benchmarks.detection import compare
from benchmarks.detection.accuracy import accuracy
from benchmarks.detection.ours import SteadyLine
from benchmarks.detection.scenarios import (
    ITEMS,
    LOTS,
    POISSON_VARYING,
    RAMP,
    SKEWED,
    SPIKY,
    VARYING,
    Scenario,
)

# Other sizes and rates than those of the benchmark, on which the constants were tuned.
EVEN_AND_SKEWED = [
    Scenario(f"{model}, {shape} by {variation}", model, rate, size, variation, shape)
    for model, rate, size in (("beta", 0.03, 250), ("gamma", 0.8, 12.5))
    for variation, shape in (
        (0, "gamma"),
        (0.25, "gamma"),
        (0.5, "gamma"),
        (1, "gamma"),
        (0.25, "lognormal"),
        (0.5, "lognormal"),
        (1, "lognormal"),
    )
]
*LESS_WILD, WILDEST = EVEN_AND_SKEWED
SPIKES = [SPIKY, Scenario("Poisson, spiky by 1", "gamma", 0.8, 12.5, 1, "spiky")]


def each(scenarios):
    return pytest.mark.parametrize("scenario", scenarios, ids=lambda scenario: scenario.name)


@each(EVEN_AND_SKEWED + SPIKES)
def test_after_150_lots_the_rate_and_its_variation_are_right(scenario, fresh):
    found = accuracy(scenario, fresh, 600)
    assert 0.8 <= found.rate <= 1.25
    assert found.coverage >= 0.9
    assert found.variation == pytest.approx(scenario.variation, rel=0.2, abs=0.05)


@each([Scenario("items", "beta", 0.1, 1), Scenario("small lots", "beta", 0.01, 100), *LESS_WILD])
def test_all_false_causes_together_come_at_the_set_rate(scenario, fresh):
    defects = 5e6 if scenario.expected > 1 else 2e6
    assert SteadyLine(scenario, fresh).run(defects)["all"] == pytest.approx(5000, rel=0.2)


@pytest.mark.parametrize(("scenario", "setting"), [(ITEMS, 500), (VARYING, 500), (VARYING, 20_000)])
def test_so_they_do_at_other_settings(scenario, setting, fresh):
    line = SteadyLine(scenario, fresh, defects_per_false_alert=setting)
    assert line.run(400 * setting)["all"] == pytest.approx(setting, rel=0.2)


@each([WILDEST, *SPIKES, Scenario("vast lots", "beta", 0.02, 20_000, 0.25)])
def test_wild_spiky_and_vast_lots_have_no_more_false_causes_than_that(scenario, fresh):
    assert SteadyLine(scenario, fresh).run(2e6)["all"] >= 4000


def test_on_items_jumps_and_the_ramp_take_little_longer_than_for_a_told_cusum(fresh):
    effort = compare.Effort(2e6, 1200)
    result = compare.run_ours(ITEMS, fresh, effort)
    compare.add_charts(result, fresh, effort)
    ours, told = (result.delays["any"][name] for name in (compare.OURS, compare.CUSUM))
    assert 1 < result.ratio("any", compare.OURS, compare.CUSUM) <= 1.2
    assert ours[RAMP] <= 1.2 * told[RAMP]


def test_on_lots_a_rise_is_found_sooner_than_by_laney_an_ewma_or_river(fresh):
    effort, ratios = compare.Effort(1e6, 400), []
    for scenario in (LOTS, VARYING, POISSON_VARYING, SKEWED):
        result = compare.run_ours(scenario, fresh, effort)
        compare.add_charts(result, fresh, effort)
        compare.add_river(result, fresh, effort)
        ours = result.mean_delay("any", compare.OURS)
        rivals = (compare.LANEY, compare.EWMA, compare.RIVER)
        ratios.append([ours / result.mean_delay("any", rival) for rival in rivals])
    assert np.max(ratios) <= 1.15
    assert (np.log(ratios).mean(axis=0) < 0).all()


def test_taller_spikes_are_found_about_as_soon_as_by_laney(fresh):
    effort = compare.Effort(2e6, 600)
    result = compare.run_ours(SPIKY, fresh, effort)
    compare.add_charts(result, fresh, effort)
    assert result.ratio("any", compare.OURS, compare.LANEY) <= 1.15

import numpy as np
import pytest
from scipy import stats

from defectwatch.analysis.funnel import funnel_of

LINES = 30


def funnel(counts, sizes, model="beta"):
    return funnel_of(
        [""] * len(sizes), np.asarray(counts).tolist(), np.asarray(sizes).tolist(), model
    )


def plant(rng, model, spread, bad_lines=0):
    """Lines at about 2%, whose own rates differ by this share. The first few are at 10%."""
    sizes = np.exp(rng.uniform(np.log(1000), np.log(100_000), LINES)).astype(int)
    rates = 0.02 * rng.lognormal(0, spread, LINES)
    rates[:bad_lines] = 0.1
    counts = rng.binomial(sizes, rates) if model == "beta" else rng.poisson(sizes * rates)
    return funnel(counts, sizes, model)


@pytest.mark.parametrize("model", ["beta", "gamma"])
@pytest.mark.parametrize("spread", [0, 0.2])
def test_ordinary_lines_are_seldom_outside_and_bad_ones_do_not_hide_each_other(model, spread):
    rng = np.random.default_rng(11)
    ordinary = [dot.outside for _ in range(100) for dot in plant(rng, model, spread).lines]
    assert np.mean([each is not None for each in ordinary]) < 0.007
    bad = [dot.outside for _ in range(20) for dot in plant(rng, model, spread, 3).lines[:3]]
    assert bad == ["above"] * 60


@pytest.mark.parametrize("model", ["beta", "gamma"])
def test_where_lines_are_alike_the_limits_are_the_exact_quantiles(model):
    sizes = np.repeat([2000, 20_000, 200_000], 300)
    found = funnel(sizes // 50, sizes, model)
    assert (found.centre, found.is_overdispersed) == (0.02, False)
    at = np.round(found.sizes)
    exact = stats.binom(at, 0.02) if model == "beta" else stats.poisson(at * 0.02)
    for limits in found.limits:
        for side, rates in ((-1, limits.lower), (1, limits.upper)):
            assert rates * at == pytest.approx(exact.ppf((1 + side * limits.level) / 2), abs=3)


def test_the_funnel_narrows_with_size_and_widens_where_lines_differ():
    rng = np.random.default_rng(12)
    alike, unlike = (plant(rng, "beta", spread) for spread in (0, 0.3))
    widths = [np.subtract(each.limits[1].upper, each.limits[1].lower) for each in (alike, unlike)]
    assert all((np.diff(each) < 0).all() for each in widths)
    assert unlike.is_overdispersed
    assert widths[1][-1] > 4 * widths[0][-1]


@pytest.mark.parametrize(
    ("counts", "sizes"),
    [
        ([0] * 6, [5] * 6),
        ([0] * 5 + [9], [9] * 6),
        ([30, 1, 1, 0, 1, 12], [10, 1, 10**12, 1, 2, 11]),
    ],
    ids=str,
)
def test_odd_counts_give_limits_that_are_rates(counts, sizes):
    for limits in funnel(counts, sizes).limits:
        assert all(0 <= a <= b <= 1 for a, b in zip(limits.lower, limits.upper, strict=True))


def test_a_few_lines_get_no_limits():
    found = funnel([1, 50], [100, 100])
    assert (found.limits, [dot.outside for dot in found.lines]) == ([], [None, None])

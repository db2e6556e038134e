import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch import Beta, Gamma
from defectwatch.inference.priors import make_prior

models = st.sampled_from(["beta", "gamma"])
rates = st.floats(-9, -0.5).map(lambda exponent: 10**exponent)
spreads = st.floats(-4, -0.1).map(lambda exponent: 10**exponent)


@pytest.mark.parametrize(
    ("spec", "model", "expected"),
    [
        ("reference", "beta", Beta(0.5, 0.5)),
        ("reference", "gamma", Gamma(0.5, 0)),
        ("flat", "beta", Beta(1, 1)),
        ({"b": 200, "a": 2}, "beta", Beta(2, 200)),
        ({"a": 2, "b": 200}, "gamma", Gamma(2, 200)),
        ({"shape": 2, "rate": 200}, "gamma", Gamma(2, 200)),
    ],
)
def test_names_and_parameters(spec, model, expected):
    assert make_prior(spec, model) == expected


@given(models, st.sampled_from(["mean", "mode"]), rates, spreads)
def test_a_centre_and_spread_come_back(model, centre, rate, spread):
    sd = rate * spread
    for width in ({"sd": sd}, {"variance": sd * sd}):
        prior = make_prior({centre: rate, **width}, model)
        assert (getattr(prior, centre), prior.sd) == pytest.approx((rate, sd), rel=1e-9, abs=0)


@given(models, rates, st.one_of(spreads, spreads.map(lambda x: 1 - x)), st.floats(0.5, 0.999))
def test_an_interval_comes_back(model, upper, ratio, level):
    prior = make_prior({"lower": upper * ratio, "upper": upper, "level": level}, model)
    assert prior.interval(level) == pytest.approx((upper * ratio, upper), rel=1e-7, abs=0)


@pytest.mark.parametrize("model", ["beta", "gamma"])
def test_an_interval_from_zero_is_an_upper_bound(model):
    prior = make_prior({"lower": 0, "upper": 4e-4, "level": 0.9}, model)
    assert prior.cdf(4e-4) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("spec", "model", "message"),
    [
        ("flat", "gamma", "cannot be normalised"),
        ({"shape": 1, "rate": 0}, "gamma", "flat prior is refused"),
        ({"mean": 0.1, "sd": 0.5}, "beta", r"below 0.09 \(sd below 0.3\)"),
        ({"mode": 0.1, "variance": 0.1}, "beta", "variance must be above 0 and below 0.0833"),
        ({"mean": 2, "sd": 1}, "beta", "mean must be above 0 and below 1"),
        ({"mean": 2, "sd": -1}, "gamma", "sd must be above 0"),
        ({"mode": -2, "sd": 1}, "gamma", "mode must be 0 or more"),
        ({"a": 0, "b": 1}, "gamma", "^a must be above 0"),
        ({"lower": 0.2, "upper": 0.1, "level": 0.9}, "beta", "upper must be above lower"),
        ({"lower": 0.1, "upper": 0.2, "level": 90}, "gamma", "level must be above 0 and below 1"),
        ({"mean": 0.1}, "beta", "{mean} is not a prior.*{mean, sd}"),
        ({"shape": 1, "rate": 2}, "beta", "not a prior for a beta line"),
        ("uniform", "beta", "'uniform' is not a prior"),
    ],
)
def test_refusals_name_the_key_and_its_range(spec, model, message):
    with pytest.raises(ValueError, match=message):
        make_prior(spec, model)

"""Priors from the forms in which people state them."""

from collections.abc import Callable, Mapping

from defectwatch.inference import checks
from defectwatch.inference.beta import Beta
from defectwatch.inference.gamma import Gamma
from defectwatch.units import Model


def make_prior(spec: str | Mapping[str, float], model: Model) -> Beta | Gamma:
    """The prior that a setting describes, or a ValueError that names the key at fault.

    >>> make_prior({"mean": 2, "sd": 1}, "gamma")
    Gamma(shape=4.0, rate=2.0)
    """
    family: type[Beta | Gamma] = Beta if model == "beta" else Gamma
    if spec == "reference":
        return family.reference()
    if spec == "flat":
        return family.flat()
    forms: dict[tuple[str, ...], Callable[..., Beta | Gamma]] = {
        ("mean", "sd"): lambda mean, sd: family.from_moments(mean, _variance(sd)),
        ("mean", "variance"): family.from_moments,
        ("mode", "sd"): lambda mode, sd: family.from_mode(mode, _variance(sd)),
        ("mode", "variance"): family.from_mode,
        ("lower", "upper", "level"): family.from_interval,
        ("a", "b"): Beta if model == "beta" else _gamma_of_a_b,
    }
    if model == "gamma":
        forms["shape", "rate"] = Gamma
    if not isinstance(spec, str):
        for keys, build in forms.items():
            if spec.keys() == set(keys):
                return build(*(spec[key] for key in keys))
    given = repr(spec) if isinstance(spec, str) else _braced(tuple(spec))
    named = '"reference", "flat"' if model == "beta" else '"reference"'
    raise ValueError(
        f"{given} is not a prior for a {model} line: use {named} or one of "
        + ", ".join(map(_braced, forms))
    )


def _variance(sd: float) -> float:
    return checks.positive("sd", sd) * sd


def _gamma_of_a_b(a: float, b: float) -> Gamma:
    return Gamma(checks.positive("a", a), checks.not_negative("b", b))


def _braced(keys: tuple[str, ...]) -> str:
    return "{" + ", ".join(keys) + "}"

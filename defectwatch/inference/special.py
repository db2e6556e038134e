"""Gamma and Beta functions that stay right, and quick, at any count.

They are SciPy's wherever those can be trusted. In SciPy 1.17:
- `betaincinv` is wrong at a = 1000 with large b, and slow and imprecise past a = 1e8;
- `betainc` slows down near the mean as a grows, and is NaN there from a = 1e16;
- `gammainc` is wrong in the far lower tail past a = 1e6;
- a log density written with `gammaln` loses one digit for each digit of the count.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
Number = float | Floats

# From here on, the asymptotic series below are good to about 1e-11 of a quantile.
_LARGE = 1e5
# From here on, skew alone is correction enough for a tail probability.
_HUGE = 1e9
_LOG_OF_ZERO = -750.0  # its exponential underflows


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


@np.errstate(all="ignore")
def gamma_log_density(shape: Number, x: Number) -> Floats:
    """Of Ga(shape, 1) at x >= 0. It is also log Poisson(shape - 1 | x)."""
    k = floats(shape) - 1
    small = k < _LARGE
    direct = floats(special.xlogy(k, x) - x - special.gammaln(shape))
    if small.all():
        return direct
    # Stirling's series, with the two huge terms cancelled by hand.
    excess = (x - k) / k
    log_ratio = np.where(excess > -0.5, np.log1p(excess), np.log(x / k))
    stirling = k * (log_ratio - excess) - 0.5 * np.log(2 * np.pi * k) - 1 / (12 * k)
    return np.where(small, direct, stirling)


def beta_log_density(a: Number, b: Number, x: Number, complement: Number) -> Floats:
    """`complement` is 1 - x, which the caller may know more exactly than x tells."""
    n = a + b
    joint = gamma_log_density(a, n * x) + gamma_log_density(b, n * complement)
    return floats(joint - gamma_log_density(n, n) + np.log(n))


def gamma_tail(shape: float, x: Floats, *, upper: bool) -> Floats:
    """The mass of Ga(shape, 1) below x >= 0, or above it."""
    if shape < _LARGE:
        return floats(special.gammaincc(shape, x) if upper else special.gammainc(shape, x))
    b = shape * 1e20  # Be(shape, b) is Ga(shape, b) to the last digit
    return beta_tail(shape, b, np.minimum(x / b, 1.0), upper=upper)


@np.errstate(divide="ignore")
def beta_tail(a: float, b: float, x: Floats, *, upper: bool) -> Floats:
    """The mass of Be(a, b) below x, or above it."""
    if min(a, b) < _HUGE:
        return floats(special.betaincc(a, b, x) if upper else special.betainc(a, b, x))
    mean, sd, skew, _ = _log_odds_moments(a, b)
    w = np.clip((np.log(x / (1 - x) * (b / a)) - mean) / sd, -40, 40)
    z = w - skew * (w * w - 1) / 6
    return floats(special.ndtr(-z if upper else z))


def gamma_quantile(shape: Number, q: Number) -> Floats:
    """Of Ga(shape, 1)."""
    shape, q = np.broadcast_arrays(floats(shape), floats(q))
    large = (shape >= _LARGE) & (q > 0) & (q < 1)
    x = floats(special.gammaincinv(shape, np.where(large, 0, q)))  # free at q = 0
    if large.any():
        x[large] = shape[large] * np.exp(_log_odds_offset(shape[large], np.inf, q[large]))
    return x


def beta_quantile(a: Number, b: Number, q: Number) -> Floats:
    a, b, q = np.broadcast_arrays(floats(a), floats(b), floats(q))
    large = (np.minimum(a, b) >= _LARGE) & (q > 0) & (q < 1)
    if not large.any():
        return _checked_beta_quantile(a, b, q)
    x = np.empty(q.shape)
    x[~large] = _checked_beta_quantile(a[~large], b[~large], q[~large])
    a, b = a[large], b[large]
    odds = a / b * np.exp(_log_odds_offset(a, b, q[large]))
    x[large] = odds / (1 + odds)
    return x


def _log_odds_moments(a: Number, b: Number) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean, sd, skew and excess kurtosis of logit Be(a, b) - log(a / b), for large a and b."""
    u, v = 1 / floats(a), 1 / floats(b)
    variance = u + v + (u * u + v * v) / 2
    sd = np.sqrt(variance)
    skew = (v * v * (1 + v) - u * u * (1 + u)) / (variance * sd)
    kurtosis = 2 * (u * u * u + v * v * v) / (variance * variance)
    return (v - u) / 2 + (v * v - u * u) / 12, sd, skew, kurtosis


def _log_odds_offset(a: Floats, b: Number, q: Floats) -> Floats:
    """The q-quantile of logit Be(a, b) - log(a / b), by the Cornish-Fisher expansion."""
    mean, sd, skew, kurtosis = _log_odds_moments(a, b)
    z = special.ndtri(q)
    zz = z * z
    bend = skew * (zz - 1) / 6 + z * (kurtosis * (zz - 3) / 24 - skew * skew * (2 * zz - 5) / 36)
    return floats(mean + sd * (z + bend))


def _checked_beta_quantile(a: Floats, b: Floats, q: Floats) -> Floats:
    """SciPy's quantile where the distribution function bears it out; elsewhere, that one's root."""
    x = floats(special.betaincinv(a, b, q))
    right = np.abs(special.betainc(a, b, x) - q) <= 1e-8 * np.minimum(q, 1 - q) + 1e-15
    if right.all():
        return x
    wrong = ~right & (q > 0) & (q < 1)
    if wrong.any():
        from scipy.optimize.elementwise import find_root  # slow to import, and seldom needed

        def excess(log_x: Floats, a: Floats, b: Floats, q: Floats) -> Floats:
            return floats(special.betainc(a, b, np.exp(log_x)) - q)

        found = find_root(excess, (_LOG_OF_ZERO, 0.0), args=(a[wrong], b[wrong], q[wrong]))
        x[wrong] = np.exp(found.x)
    return x

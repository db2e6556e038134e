"""One Beta or Gamma posterior (a, b), in the few forms that the loop needs.

`beta` is 1.0 for a Beta line and 0.0 for a Gamma line, so that most formulas serve both.

Tails are given as normal scores, by Barndorff-Nielsen's r* saddlepoint formula. It costs the
same at any count, and is within a few percent of the tail even at a single defect.
"""

import math
from typing import Any

from llvmlite import binding
from numba import extending, types

from defectwatch.tracking.compiling import compiled


def _from_scipy(name: str, exported_as: str, arguments: int) -> Any:
    # Linked by name when the code is loaded; an address in the code could not be cached.
    address = extending.get_cython_function_address("scipy.special.cython_special", exported_as)
    binding.add_symbol(f"defectwatch_{name}", address)
    signature = types.float64(*[types.float64] * arguments, types.intc)
    return types.ExternalFunction(f"defectwatch_{name}", signature)


_betainc = _from_scipy("betainc", "__pyx_fuse_0betainc", 3)
_gammainc = _from_scipy("gammainc", "gammainc", 2)

FAR_SCORE = 1e9  # stands for infinity, but can be squared and subtracted


@compiled
def mean_of(beta: float, a: float, b: float) -> float:
    return a / (b + beta * a)


@compiled
def variance_of(beta: float, a: float, b: float) -> float:
    size = b + beta * a
    return a / size * (b / size) / (size + beta)


@compiled
def exact_cdf(beta: float, a: float, b: float, x: float) -> float:
    below: float = _betainc(a, b, min(x, 1.0), 0) if beta else _gammainc(a, b * x, 0)
    return below


@compiled
def normal_cdf(score: float) -> float:
    return 0.5 * math.erfc(-score * math.sqrt(0.5))


@compiled
def _log_rising(x: float, steps: float) -> float:
    """lgamma(x + steps) - lgamma(x), which keeps its digits however large x is."""
    if steps == 0:
        return 0.0
    if steps == 1:
        return math.log(x)
    end = x + steps
    if x < 2:
        return math.lgamma(end) - math.lgamma(x)
    stirling = (x - 0.5) * math.log1p(steps / x) + steps * (math.log(end) - 1)
    return stirling - steps / (12 * x * end)


@compiled
def log_evidence(beta: float, a: float, b: float, count: float, size: float) -> float:
    """Log probability of `count` in `size`, up to a term that (a, b) does not affect."""
    passes = size - count
    few, many = min(a, passes), max(a, passes)
    if (
        beta
        and (count == 0 or count == 1)
        and few < 0.05 * b
        and few * (few / b) ** 4 < 1e-4
        and b > 20
    ):
        # Single items mostly end here, where a series good to 1e-6 saves half the logarithms.
        low = b + (few - 1) / 2
        high = low + many
        bend = (few * few - 1) / 24 * (1 / (low * low) - 1 / (high * high))
        clean = few * (math.log(low / high) - bend)
        return clean + math.log(a / (a + b + passes)) if count else clean
    if not beta:
        rest = -a * math.log1p(size / b) - count * math.log(b + size)
    elif a < size:  # these two are equal; the one with the smaller terms loses fewer digits
        rest = _log_rising(b, a) - _log_rising(b + (size - count), a + count)
    else:
        rest = _log_rising(b, size - count) - _log_rising(a + b, size)
    return _log_rising(a, count) + rest


@compiled
def _deviance(a: float, ratio: float, excess: float) -> float:
    """How unlike a Gamma of shape a is `ratio` times its mean. `excess` is an exact ratio - 1."""
    if abs(excess) < 1e-3:
        return a * excess * excess * (1 / 2 - excess * (1 / 3 - excess * (1 / 4 - excess / 5)))
    return a * (excess - math.log(ratio))


@compiled
def _r_star(deviance: float, wald: float, skew: float) -> float:
    root = math.copysign(math.sqrt(2 * deviance), wald)
    return root + (math.log(wald / root) / root if abs(root) > 1e-5 else skew / 6)


@compiled
def score_of_difference(a: float, b: float, less_a: float, less_b: float, x: float) -> float:
    """The normal score of x under Gamma(a, b) - Gamma(less_a, less_b)."""
    # The saddlepoint t solves a / left - less_a / right = x, where left = b - t and
    # right = less_b + t. Each of the three has its own form of the root, which cannot cancel.
    both, shapes = b + less_b, a + less_a
    root = math.sqrt((x * both + less_a - a) ** 2 + 4 * a * less_a)
    left = 2 * a * both / (root + shapes + x * both)
    spare = shapes - x * both
    right = 2 * less_a * both / (root + spare) if spare > 0 else (root - spare) / (2 * x)
    linear = shapes + x * (less_b - b)
    constant = (x - a / b + less_a / less_b) * b * less_b
    t = 2 * constant / (root + linear) if linear > 0 else (root - linear) / (2 * x)
    variance = a / left**2 + less_a / right**2
    skew = 2 * (a / left**3 - less_a / right**3) / (variance * math.sqrt(variance))
    deviance = _deviance(a, b / left, t / left) + _deviance(less_a, less_b / right, -t / right)
    return _r_star(deviance, t * math.sqrt(variance), skew)


@compiled
def score_of(beta: float, a: float, b: float, x: float) -> float:
    """The normal score of the rate x: its cdf is `normal_cdf` of this."""
    if x <= 0 or beta * x >= 1:
        return math.copysign(FAR_SCORE, x - 1e-300)
    size = b + beta * a
    excess = x * size - a
    deviance = _deviance(a, x * size / a, excess / a)
    if beta:
        deviance += _deviance(b, (1 - x) * size / b, -excess / b)
    spread = math.sqrt(a * b / size)
    return _r_star(deviance, excess / spread, 2 * (b - beta * a) / (size * spread))


@compiled
def score_above(beta: float, a: float, b: float, other_a: float, other_b: float) -> float:
    """The normal score of the probability that the rate (a, b) is above the other one."""
    size, other_size = b + beta * a, other_b + beta * other_a
    both = size + other_size
    excess = (a * other_b - other_a * b) / both
    bad, good = (a + other_a) / both, (b + other_b) / both  # the shares, were the rates equal
    deviance = _deviance(a, bad * size / a, -excess / a)
    deviance += _deviance(other_a, bad * other_size / other_a, excess / other_a)
    if beta:
        deviance += _deviance(b, good * size / b, excess / b)
        deviance += _deviance(other_b, good * other_size / other_b, -excess / other_b)
    pooled = (a + other_a) * good
    apart = a * (b / size) * other_a * (other_b / other_size)
    return _r_star(deviance, excess * math.sqrt(pooled / apart), 0.0)

"""A row's interval: that of fewer counts, which are worth as much as its varying lots."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaincinv, ndtri

from defectwatch.analysis.reporting.sums import ratio
from defectwatch.analysis.reporting.variation import LEVEL
from defectwatch.tallies.table import Floats

_MANY = 30  # from which the approximation is within 0.01% of the quantile, and far quicker


def dispersion(sums: dict[str, Floats], has_items: NDArray[np.bool_]) -> Floats:
    """How many times the variance of the count is what chance alone would give.

    `expected` is the count at the mean rates of the row's lines and products, and `extra` the
    variance that their lots add at those rates. A row that is above those rates varies more.
    """
    count, size, expected = sums["count"], sums["size"], sums["expected"]
    passing = 1 - has_items * ratio(expected, size, 0)
    found = 1 + ratio(sums["extra"] * np.maximum(count, expected), expected**2 * passing, 0)
    return np.where(has_items, np.minimum(found, np.maximum(size, 1)), found)


def interval(
    count: Floats, size: Floats, dispersion: Floats, has_items: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The reference posterior's, widened if need be to hold the plain rate."""
    rate = ratio(count, size)
    of_items, of_exposure = has_items & (rate <= 1), ~has_items & (size > 0)
    bad, good = count / dispersion + 0.5, (size - count) / dispersion + 0.5
    lower, upper = np.full((2, len(count)), np.nan)
    for bound, share in ((lower, (1 - LEVEL) / 2), (upper, (1 + LEVEL) / 2)):
        bound[of_items] = _beta_quantile(bad[of_items], good[of_items], share)
        bound[of_exposure] = gammaincinv(bad[of_exposure], share) / (size / dispersion)[of_exposure]
    return np.minimum(lower, rate), np.maximum(upper, rate)


def _beta_quantile(a: Floats, b: Floats, share: float) -> Floats:
    found = np.empty(len(a))
    is_few = np.minimum(a, b) < _MANY
    found[is_few] = betaincinv(a[is_few], b[is_few], share)
    a, b, z = a[~is_few], b[~is_few], -ndtri(share)
    # Abramowitz and Stegun, 26.5.22.
    over_a, over_b, bend = 1 / (2 * a - 1), 1 / (2 * b - 1), (z * z - 3) / 6
    h = 2 / (over_a + over_b)
    w = z * np.sqrt(h + bend) / h - (over_b - over_a) * (bend + 5 / 6 - 2 / (3 * h))
    found[~is_few] = a / (a + b * np.exp(2 * w))
    return found

"""Laney's p' and u' charts: p and u charts whose limits allow for variation between subgroups.

Laney, "Improved control charts for attributes", Quality Engineering 14 (2002). Each subgroup's
distance from the centre is put in binomial or Poisson standard errors. The mean moving range of
those, over 1.128, is `sigma_z`, by which the usual three-sigma limits are widened or narrowed.

>>> chart = laney_chart(["a", "b", "c"], [10, 30, 20], [1000, 1000, 1000], "beta")
>>> chart.centre, round(chart.sigma_z, 2), round(chart.subgroups[0].upper, 4)
(0.02, 3.0, 0.0599)
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from defectwatch.units import Model

_D2 = 1.128  # the mean range of two standard normal values


class Subgroup(Struct):
    """It has no limits if it is the only one, or if no subgroup has a defect."""

    name: str
    count: float
    size: float
    rate: float
    lower: float | None = None
    upper: float | None = None
    is_outside: bool = False


class LaneyChart(Struct):
    model: Model
    centre: float
    sigma_z: float | None  # 1 if the subgroups vary by chance alone
    subgroups: list[Subgroup]


def laney_chart(
    names: Sequence[str], counts: Sequence[float], sizes: Sequence[float], model: Model
) -> LaneyChart:
    """Of at least one subgroup, in time order. Each size is above 0."""
    subgroups = [
        Subgroup(n, k, size, k / size) for n, k, size in zip(names, counts, sizes, strict=True)
    ]
    centre = sum(counts) / sum(sizes)
    unit_variance = centre * (1 - centre) if model == "beta" else centre
    if len(subgroups) < 2 or unit_variance <= 0:
        return LaneyChart(model, centre, None, subgroups)
    errors = np.sqrt(unit_variance / np.array(sizes))
    scores = (np.divide(counts, sizes) - centre) / errors
    sigma_z = float(np.abs(np.diff(scores)).mean() / _D2)
    for subgroup, width in zip(subgroups, (3 * sigma_z * errors).tolist(), strict=True):
        subgroup.lower = max(0.0, centre - width)
        subgroup.upper = min(1.0, centre + width) if model == "beta" else centre + width
        subgroup.is_outside = abs(subgroup.rate - centre) > width + 1e-12 * centre
    return LaneyChart(model, centre, sigma_z, subgroups)

"""How a line runs when it is healthy, from a history that also has its faults.

Stretches of every length, the shortest first, are held against the usual rate, and those that
neither chance nor the variation of lots explains are left out. The rate and the variation are then
taken from the rest, and the search is made again.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from defectwatch.analysis.reporting.cells import QUARTER
from defectwatch.analysis.reporting.intervals import interval
from defectwatch.analysis.reporting.sums import Sums
from defectwatch.analysis.reporting.variation import Variation
from defectwatch.analysis.suggesting.history import Cells
from defectwatch.tallies.table import Floats

_ROUNDS = 3
_LEAST_CHANGE = 1.25  # a stretch that is nearer to the usual rate is no fault, however sure
_ODDS_AGAINST = 200  # about, that a healthy history has any stretch left out
_MOST_STRETCHES = 21
_DEFECTS_A_STRETCH = 20
_FREAK_SHARE = 0.02  # of the cells: the highest, which at first tell nothing of variation
_DOUBT_LOTS = 2.0  # until lots show otherwise, they may vary as much as their mean


class Usual(NamedTuple):
    rate: float
    upper: float  # of its 95% interval
    worth: float  # in defects that come one by one
    lot_size: float
    lot_variation: float
    is_kept: NDArray[np.bool_]  # for each cell


def usual_of(cells: Cells, *, has_items: bool) -> Usual:
    rates = cells.defects / cells.size
    is_kept = rates <= np.quantile(rates, 1 - _FREAK_SHARE, method="lower")
    rate, spread = _median_rate(cells), _spread(cells.take(is_kept), has_items)
    for _ in range(_ROUNDS):
        is_kept = _healthy(cells, rate, spread)
        kept = cells.take(is_kept)
        rate, spread = kept.rate, _spread(kept, has_items)

    defects, size, lots = (float(each.sum()) for each in (kept.defects, kept.size, kept.events))
    quarters, are_lots = len(np.unique(kept.quarter)), size > lots or not has_items
    doubt = spread + are_lots * _DOUBT_LOTS / lots
    dispersion = 1 + doubt * rate * float((kept.size**2).sum()) / size
    _, upper = interval(*(np.array([each]) for each in (defects, size, dispersion, has_items)))
    # Chance alone gives a spread of about this, either way.
    by_chance = math.sqrt(3 / len(kept.size)) * len(kept.size) / max(defects, 1)
    varies = are_lots and spread > 3 * by_chance and quarters > 1
    variation = math.sqrt(spread * lots / len(kept.size)) if varies else 0.0
    return Usual(rate, float(upper[0]), defects / dispersion, size / lots, variation, is_kept)


def _median_rate(cells: Cells) -> float:
    """Of stretches of equal size, each with enough defects to have a rate."""
    stretches = int(min(cells.defects.sum() / _DEFECTS_A_STRETCH, _MOST_STRETCHES)) | 1
    stretch = ((np.cumsum(cells.size) - cells.size / 2) / cells.size.sum() * stretches).astype(int)
    defects, size = np.bincount(stretch, cells.defects), np.bincount(stretch, cells.size)
    rates = defects[size > 0] / size[size > 0]
    return float(np.quantile(rates, 0.5, method="lower")) or cells.rate


def _spread(cells: Cells, has_items: bool) -> float:
    """The variance of a cell's own rate, over the square of the mean."""
    one = np.zeros(len(cells.size), np.int32)  # a change of product varies the line's rate too
    keys = {"line": one, "product": one}
    values = {"count": cells.defects, "size": cells.size}
    variation = Variation(np.array([has_items]))
    variation.add(Sums(keys | {QUARTER: cells.quarter}, values))
    return float(variation.spreads(Sums(keys, values))[0]) if len(one) > 2 else 0.0


def _healthy(cells: Cells, rate: float, spread: float) -> NDArray[np.bool_]:
    length, width = len(cells.size), 1
    rest = np.arange(length)
    threshold = math.log(_ODDS_AGAINST * length)
    while rate > 0 and 3 * width <= len(rest):
        size = cells.size[rest]
        defects, expected, squares = (
            _moving_sums(each, width) for each in (cells.defects[rest], rate * size, size**2)
        )
        is_far = (defects > _LEAST_CHANGE * expected) | (_LEAST_CHANGE * defects < expected)
        spreads = spread * squares * (rate / expected) ** 2
        is_odd = is_far & (_log_ratio(defects, expected, spreads) > threshold)
        is_in_odd = _moving_sums(np.pad(is_odd, width - 1), width) > 0
        if is_in_odd.all():
            break
        rest, width = rest[~is_in_odd], 2 * width
    return np.bincount(rest, minlength=length) > 0


def _moving_sums(values: NDArray[Any], width: int) -> Floats:
    so_far = np.concatenate([[0.0], np.cumsum(values)])
    # Sums of values that differ vastly lose digits, but none is under its own first value.
    sums: Floats = np.maximum(so_far[width:] - so_far[:-width], values[: len(so_far) - width])
    return sums


def _log_ratio(defects: Floats, expected: Floats, spread: Floats) -> Floats:
    """Of a negative binomial count's likelihood at its own rate, to that at the expected one."""
    shape = 1 / np.maximum(spread, 1e-10)
    of_shape = xlogy(defects + shape, (defects + shape) / (expected + shape))
    return np.asarray(xlogy(defects, defects / expected) - of_shape, np.float64)

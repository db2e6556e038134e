"""How much each line's rate varies from lot to lot, beyond what chance explains.

A cell of n items, whose rate has the mean p, has a count with the variance

    n p (1 - p) + spread p^2 n (n - 1),    or for an exposure n:    n p + spread p^2 n^2

where `spread` is the line's squared coefficient of variation. It is learnt from the differences
between successive cells of the same product, as in Laney's charts (Quality Engineering 14, 2002).
So a lasting change of the rate, or a change of product, is not taken for variation.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from defectwatch.analysis.reporting.cells import QUARTER
from defectwatch.analysis.reporting.sums import Codes, Sums, add_up, ratio
from defectwatch.grouping import group_by
from defectwatch.tallies.table import UNDATED, Floats

LEVEL = 0.95

_TAIL = (1 + LEVEL) / 2
_LEAST_DEGREES = 2


class Variation:
    """Give it cells in the order of time. How they are split into parts makes no difference."""

    def __init__(self, has_items: NDArray[np.bool_]) -> None:
        self._has_items = has_items  # by the line's id
        self._lasts: list[Sums] = []  # the latest cell of each line and product
        self._steps: list[Sums] = []  # sums over pairs of cells, by line and product

    def add(self, cells: Sums) -> None:
        is_used = (cells.values["size"] > 0) & (cells.keys[QUARTER] != UNDATED)
        cells = Sums.joined([*self._lasts, cells if is_used.all() else cells.take(is_used)])
        firsts, series = group_by([cells.keys["line"], cells.keys["product"]])
        narrow = series.astype(np.min_scalar_type(len(firsts)))  # which NumPy sorts by radix
        order = np.argsort(narrow, kind="stable")
        ends = np.cumsum(np.bincount(series))
        self._lasts = [cells.take(order[ends - 1])]
        steps = self._steps_between(cells, order, ends)
        keys = {name: cells.keys[name][firsts] for name in ("line", "product")}
        self._steps = [Sums.joined([*self._steps, Sums(keys, steps)]).summed()]

    def spreads(self, seen: Sums) -> Floats:
        """By the line's id. `seen` has the count and size of each line and product."""
        (steps,), lines = self._steps, len(self._has_items)
        theirs = seen.at(steps.keys)
        rates = ratio(theirs["count"], theirs["size"], 0)
        values = steps.values | {"room": steps.values["room"] * rates**2}
        sums = {name: add_up(steps.keys["line"], each, lines) for name, each in values.items()}
        lone = self._lone_products(steps)
        is_mostly_lone = lone["pairs"] > sums["pairs"]
        sums = {name: each + is_mostly_lone * lone[name] for name, each in sums.items()}
        # Few cells, or a few spikes among many, tell the spread only roughly. Satterthwaite's
        # degrees of freedom say how roughly, and Student's t what to allow for that.
        degrees = np.maximum(2 * ratio(sums["seen"] ** 2, sums["seen_squared"], 0), _LEAST_DEGREES)
        found = np.flatnonzero(sums["room"])
        allowance = (stdtrit(degrees[found], _TAIL) / ndtri(_TAIL)) ** 2
        sums["seen"][found] *= allowance
        return np.maximum(ratio(sums["seen"] - sums["chance"], sums["room"], 0), 0)

    def _lone_products(self, steps: Sums) -> dict[str, Floats]:
        """Where each product is made just once, its lot can only be held against other products."""
        cells = self._lasts[0].take(steps.values["pairs"] == 0)
        line, lines = cells.keys["line"], len(self._has_items)
        count, size = cells.values["count"], cells.values["size"]
        order = np.lexsort([count, size, cells.keys[QUARTER], line])
        used, lengths = np.unique(line, return_counts=True)
        sums = self._steps_between(cells, order, np.cumsum(lengths))
        squares = add_up(line, count**2 / size, lines) / np.maximum(
            add_up(line, size, lines), 1e-300
        )
        sums["room"] *= squares[used]
        return {name: add_up(used, each, lines) for name, each in sums.items()}

    def _steps_between(self, cells: Sums, order: Codes, ends: Codes) -> dict[str, Floats]:
        """Sums over each run of cells, in this order, of the steps from one to the next.

        A step's expected `seen` is its `chance`, and its `room` times spread p^2.
        """
        count, size = cells.values["count"][order], cells.values["size"][order]
        lengths = np.diff(ends, prepend=0)
        items = np.repeat(self._has_items[cells.keys["line"][order[ends - 1]]], lengths)
        count = np.where(items, np.minimum(count, size), count)  # a counter's may be above
        rate, both = count / size, size + np.roll(size, -1)
        weight = size * np.roll(size, -1) / both
        pooled = (count + np.roll(count, -1)) / both
        seen = weight * (rate - np.roll(rate, -1)) ** 2
        chance = np.where(items, pooled * (1 - pooled) * both / np.maximum(both - 1, 1), pooled)
        steps = {
            "seen": seen,
            "seen_squared": seen**2,
            "chance": chance,
            "room": 2 * weight - items,
        }
        for each in steps.values():
            each[ends - 1] = 0
        sums = {name: np.add.reduceat(each, ends - lengths) for name, each in steps.items()}
        return sums | {"pairs": lengths - 1.0}

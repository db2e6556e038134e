"""A cell is what one line counted of one product in one quarter hour. Its items vary together."""

from collections.abc import Mapping

import numpy as np

from defectwatch.analysis.reporting.sums import Codes, Sums, add_up
from defectwatch.grouping import group_by
from defectwatch.tallies.table import Tallies

QUARTER = " quarter"  # no key that can be asked for is so named


def cells_of(part: Tallies, split_by: Mapping[str, Codes]) -> Sums:
    """In the order of time, with a cell for each combination of `split_by` in it."""
    keys = {QUARTER: part.quarter, "line": part.line, "product": part.product}
    is_new = np.zeros(part.length, bool)
    is_new[:1] = True
    for column in keys.values():  # a cell's tallies are next to each other
        is_new[1:] |= column[1:] != column[:-1]
    keys |= split_by
    values = {"count": part.defects, "size": part.size}
    if is_new.all():
        return Sums(keys, values)
    firsts, cell = group_by([np.cumsum(is_new), *split_by.values()])
    return Sums(
        {name: column[firsts] for name, column in keys.items()},
        {name: add_up(cell, column, len(firsts)) for name, column in values.items()},
    )

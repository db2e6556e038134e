"""Tallies to report on, made without a service."""

import numpy as np

from defectwatch.engine.plant import Plant
from defectwatch.tallies.in_memory import TalliesInMemory
from defectwatch.tallies.names import Name, Names
from defectwatch.tallies.table import Tallies
from tests.harness.plant_data import read


def tallied(events, settings, source=None):
    plant, source = Plant(settings), source or TalliesInMemory(settings.service.max_new_values)
    for outcome in (plant.apply(read(events, settings.input)), plant.finish()):
        assert not outcome.problems
        for counted in outcome.counted:
            source.add(counted.events)
    return source


class InParts:
    """The same tallies, so many quarters at a time."""

    def __init__(self, source, quarters):
        self.names, self.span = source.names, source.span
        self._source, self._quarters = source, quarters

    def read(self, *bounds, **options):
        for part in self._source.read(*bounds, **options):
            block = part.quarter // self._quarters
            yield from (part.take(block == each) for each in np.unique(block))


class Simulated:
    """Line i has `defects[j, i]` in `sizes[j, i]`, in the quarter `quarters[j]`."""

    def __init__(self, quarters, defects, sizes, model="beta"):
        self.names = Names(2000)
        lines = [self.names.add(Name(model, str(line))) for line in range(defects.shape[1])]
        none = np.zeros(defects.size)
        keys = [np.repeat(quarters, len(lines)), np.tile(lines, len(quarters)), none, none, none]
        sums = [defects.ravel(), np.broadcast_to(sizes, defects.shape).ravel(), none + 1]
        self._all = Tallies.of(keys + sums)

    def span(self):
        return int(self._all.quarter[0]), int(self._all.quarter[-1]) + 1

    def read(self, start=None, end=None, lines=None, *, typed=False):
        if (found := self._all.within(start, end, lines, typed=typed)).length:
            yield found

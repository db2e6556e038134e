"""The simulated lines, and the changes that befall them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.units import Model

BLOCK_DEFECTS = 10  # streams come in blocks of this many expected defects, at the base rate
LEAD_IN_DEFECTS = 100  # every detector has run this long without an alert when a change comes
LONGEST_WAIT_DEFECTS = 200_000
SPIKES = 1 / 12  # of the lots of a spiky line
RAMP_DEFECTS = 1000  # a ramp adds the base rate again for each this many


class Defects(NamedTuple):
    """A stretch of `events` events, as the index and the count of those with defects."""

    at: NDArray[np.int64]
    counts: NDArray[np.int64]
    events: int


def joined(blocks: Sequence[Defects]) -> Defects:
    starts = np.cumsum([0, *(block.events for block in blocks)])
    at = np.concatenate([block.at + start for block, start in zip(blocks, starts, strict=False)])
    return Defects(at, np.concatenate([block.counts for block in blocks]), int(starts[-1]))


class Change(NamedTuple):
    """A jump to `factor` times the base rate, or a ramp up to it."""

    factor: float
    is_ramp: bool = False

    @property
    def name(self) -> str:
        return "ramp" if self.is_ramp else f"{self.factor:g}x"


JUMPS = tuple(Change(factor) for factor in (1.5, 2, 3, 5, 10))
RAMP = Change(3, is_ramp=True)


class Scenario(NamedTuple):
    name: str
    model: Model
    rate: float
    size: float  # of each event
    variation: float = 0  # the standard deviation of a lot's own rate, over the mean
    shape: Literal["gamma", "lognormal", "spiky"] = "gamma"

    @property
    def expected(self) -> float:
        """Defects in an event. Times are given in these, so that scenarios can be compared."""
        return self.rate * self.size

    @property
    def is_items(self) -> bool:
        return self.model == "beta" and self.size == 1

    @property
    def changes(self) -> list[Change]:
        possible = [j for j in JUMPS if self.model == "gamma" or j.factor * self.rate <= 1]
        return [*possible, RAMP]

    def events_for(self, expected_defects: float) -> int:
        return max(1, round(expected_defects / self.expected))

    def factors(self, rng: np.random.Generator, lots: int) -> NDArray[np.float64]:
        """Each lot's own rate over the process average."""
        square = self.variation**2
        if self.shape == "spiky":
            step = self.variation / math.sqrt(SPIKES * (1 - SPIKES))
            return 1 + step * ((rng.random(lots) < SPIKES) - SPIKES)
        if self.shape == "lognormal":
            return rng.lognormal(-math.log1p(square) / 2, math.sqrt(math.log1p(square)), lots)
        return rng.gamma(1 / square, square, lots)

    def counts(self, rng: np.random.Generator, events: int, factor: Any = 1) -> NDArray[np.int64]:
        """Of every event. `factor` may have a value for each."""
        rate = self.rate * factor * (self.factors(rng, events) if self.variation else 1)
        if self.model == "gamma":
            return rng.poisson(rate * self.size, events)
        return rng.binomial(int(self.size), np.minimum(rate, 1), events)

    def draw(self, rng: np.random.Generator, events: int, factor: float = 1) -> Defects:
        if events * self.expected > 1e5:  # in halves, to bound the memory
            halves = (events // 2, events - events // 2)
            return joined([self.draw(rng, half, factor) for half in halves])
        if self.is_items:  # drawing the gaps is far quicker than drawing each item
            rate = self.rate * factor
            most = events * rate
            at = np.cumsum(rng.geometric(rate, int(most + 8 * most**0.5 + 20))) - 1
            at = at[at < events]
            return Defects(at, np.ones_like(at), events)
        counts = self.counts(rng, events, factor)
        at = np.flatnonzero(counts)
        return Defects(at, counts[at], events)

    def after(self, rng: np.random.Generator, change: Change) -> Iterator[Defects]:
        """The stream from the change on, until the reader stops."""
        events = self.events_for(BLOCK_DEFECTS)
        for block in range(LONGEST_WAIT_DEFECTS // BLOCK_DEFECTS):
            ramped = 1 + (block + 0.5) * events * self.expected / RAMP_DEFECTS
            factor = min(ramped, change.factor) if change.is_ramp else change.factor
            yield self.draw(rng, events, factor)
        raise RuntimeError(f"{self.name}: a detector never found the {change.name}")


ITEMS = Scenario("items at 4%", "beta", 0.04, 1)
LOTS = Scenario("lots of 50 at 4%", "beta", 0.04, 50)
POISSON = Scenario("Poisson, 0.1 an event", "gamma", 0.1, 1)

VARYING = Scenario("lots of 400 at 1.5%, varying by 0.25", "beta", 0.015, 400, 0.25)
SKEWED = Scenario("lots of 400, varying by 1, lognormal", "beta", 0.015, 400, 1, "lognormal")
SPIKY = Scenario("lots of 200 at 0.4%, one in 12 at 25%", "beta", 0.0245, 200, 2.775, "spiky")

EVEN = Scenario("lots of 400 at 1.5%", "beta", 0.015, 400)
POISSON_VARYING = Scenario(
    "Poisson, 5, varying by 0.5, lognormal", "gamma", 0.5, 10, 0.5, "lognormal"
)

# The later ones are where the rate of false causes is furthest from the setting.
STEADY = (
    EVEN,
    VARYING,
    SKEWED,
    POISSON_VARYING,
    SPIKY,
    Scenario("lots of 400, varying by 1, spiky", "beta", 0.015, 400, 1, "spiky"),
    Scenario("lots of 150 at 1%, varying by 0.5, spiky", "beta", 0.01, 150, 0.5, "spiky"),
    Scenario("lots of 20,000 at 2%, varying by 0.25", "beta", 0.02, 20_000, 0.25),
)
ON_ITEMS = (
    Scenario("items at 0.1%", "beta", 1e-3, 1),
    ITEMS,
    Scenario("items at 20%", "beta", 0.2, 1),
)
ON_LOTS = (
    LOTS,
    Scenario("lots of 50 at 20%", "beta", 0.2, 50),
    VARYING,
    Scenario("lots of 400, varying by 0.5", "beta", 0.015, 400, 0.5),
    SKEWED,
    SPIKY,
    POISSON,
    Scenario("Poisson, 5 an event", "gamma", 0.5, 10),
    POISSON_VARYING,
)

"""One line, driven through the tracking interface."""

from typing import NamedTuple

import numpy as np

from defectwatch import tracking
from defectwatch.events import BETA
from defectwatch.settings.line import LineSettings


class Said(NamedTuple):
    rule: str
    seq: int
    resolved: bool
    unconfirmed: bool
    cause: int
    since: int


def said(signals):
    return [
        Said(
            tracking.RULES[s["rule"]],
            int(s["summary"]["seq"]),
            bool(s["resolved"]),
            bool(s["unconfirmed"]),
            int(s["cause_seq"]),
            int(s["since_seq"]),
        )
        for s in signals[signals["rule"] != tracking.SAMPLE]
    ]


def rules(alerts):
    return [alert.rule for alert in alerts]


def noisy_lots(rng, lots, size, rate, variation):
    """Defectives in lots whose own rates vary by `variation` of the mean."""
    return rng.binomial(size, rate * rng.lognormal(-(variation**2) / 2, variation, lots))


class Line:
    def __init__(self, model=BETA, prior=None, **settings):
        self.tracks = np.zeros(1, tracking.TRACK)
        self.tune(**settings)
        tracking.start(self.tracks, 0, model, *(prior or (0.5, 0.5 if model == BETA else 0)))

    def tune(self, **settings):
        self.settings = LineSettings(**settings)
        self.tunings = np.array([tracking.tuning_of(self.settings)])

    def retune(self, **settings):
        self.tune(**settings)
        return tracking.retune(self.tracks, self.tunings, [0])

    def reset(self):
        tracking.close(self.tracks, self.tunings, 0)
        tracking.start(self.tracks, 0, *self.tracks[0][["model", "prior_a", "prior_b"]].tolist())

    def signals(self, counts, sizes=1, times_s=np.nan, sample=False, late=False):
        columns = np.broadcast_arrays(0, np.asarray(counts, float), sizes, times_s, sample, late)
        return tracking.observe(self.tracks, self.tunings, *(c.copy() for c in columns))

    def feed(self, counts, sizes=1):
        """Everything that the events make the line say."""
        return said(self.signals(counts, sizes))

    def fired(self, counts, sizes=1):
        return [alert for alert in self.feed(counts, sizes) if not alert.resolved]

    def summaries(self, counts, sizes=1, sample=True):
        signals = self.signals(counts, sizes, sample=sample)
        return signals["summary"][signals["rule"] == tracking.SAMPLE]

    @property
    def now(self):
        return tracking.summarise(self.tracks, self.tunings, [0])[0]

    def copy(self):
        other = Line()
        other.tracks, other.tunings = self.tracks.copy(), self.tunings
        return other

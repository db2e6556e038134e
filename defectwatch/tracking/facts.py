"""What holds of a line whichever tracker follows it, and how a tracker goes on from that alone."""

import math
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from defectwatch.events import BETA
from defectwatch.records import Alert
from defectwatch.tracking import variation
from defectwatch.tracking.dtypes import NO_DEFECTS, RULES, STANDING_RULES, TRACK

RESUMED_DOUBT = 2.0  # one run cannot change its mind as the mixture could, so it is made less sure


class Facts(Struct, frozen=True, gc=False):
    """Each is also a field of TRACK. They are stored by name, so a new one needs a default."""

    model: int
    seq: int
    time_s: float
    prior_a: float
    prior_b: float
    count: float  # the totals, each with the part that it has no digits for
    count_rest: float
    size: float
    size_rest: float
    mean: float  # the last estimate, or 0 before the first
    variance: float
    variation: float  # from lot to lot: the variance of the log odds (Gamma: of the log rate)


_NAMES = list(Facts.__struct_fields__)
_FACTS = np.dtype([(name, TRACK[name]) for name in _NAMES])


def facts_of(tracks: NDArray[np.void], slots: NDArray[np.intp]) -> list[Facts]:
    return list(map(Facts, *(tracks[name][slots].tolist() for name in _NAMES)))


def put_facts(tracks: NDArray[np.void], facts: Sequence[Facts]) -> None:
    """One for each track."""
    tracks[_NAMES] = np.array(list(map(structs.astuple, facts)), _FACTS)


def resume(track: np.void, open_alerts: Iterable[Alert]) -> None:
    """Make a track that holds only its facts go on, as one run at the last estimate."""
    for alert in open_alerts:
        if alert.rule in RULES[:STANDING_RULES]:
            rule = RULES.index(alert.rule)
            since_s = datetime.fromisoformat(alert.since_ts).timestamp() if alert.since_ts else None
            track["firing"] |= 1 << rule
            track["episodes"][rule] = (alert.seq, alert.seq, alert.since_seq, since_s or math.nan)
    if track["firing"] >> NO_DEFECTS & 1:
        track["clean"] = sys.float_info.min  # so that it stays open until a defect comes
    mean, is_beta = track["mean"], track["model"] == BETA
    variance = track["variance"] * RESUMED_DOUBT
    if not (mean > 0 and 0 < variance < math.inf):
        return
    good = 1 - mean if is_beta else 1.0
    size = max(mean * good / variance - is_beta, float(is_beta))
    run = track["runs"][0]
    run["weight"], track["run_count"] = 1, 1
    run["a"] = track["baseline_a"] = track["clean_a"] = mean * size
    run["b"] = track["baseline_b"] = track["clean_b"] = good * size
    run["since_seq"] = track["first_seq"] = track["seq"]
    run["since_time_s"] = track["first_time_s"] = track["time_s"]
    variation.resume(track)

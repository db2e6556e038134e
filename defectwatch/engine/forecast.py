"""The pace and forecast of a `drift` signal, as a record."""

import math

import numpy as np

from defectwatch.rules import Drift, Moment
from defectwatch.units import format_time

_DAY_S = 86_400
_BURST_S = 300  # a drift that took less came in a backlog, dated by its arrival
_HORIZON_S = 100 * 365 * _DAY_S  # later than this is no forecast, and may be no date


def drift_of(signal: np.void) -> Drift:
    seq, time_s = int(signal["summary"]["seq"]), float(signal["summary"]["time_s"])
    rise = float(signal["rise_per_event"])
    is_timed = signal["event_s"] > 0 and time_s - signal["since_time_s"] >= _BURST_S
    event_s = float(signal["event_s"]) if is_timed else math.nan

    def moment(events: float) -> Moment | None:
        if not events < 1e15:
            return None
        wait_s = events * event_s
        ts = format_time(time_s + round(wait_s)) if wait_s < _HORIZON_S else None
        return Moment(seq + round(events), ts)

    per_day = rise / event_s * _DAY_S if event_s > 0 else None
    moments = map(moment, signal["events_to_limit"].tolist())
    return Drift(float(signal["rate_after"]), rise, per_day, *moments)

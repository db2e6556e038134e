"""Turns what the tracking loop signals into alerts."""

import math

import numpy as np
from numpy.typing import NDArray

from defectwatch import tracking
from defectwatch.engine.alerts import raise_alert, record_id
from defectwatch.engine.estimates import currents
from defectwatch.engine.forecast import drift_of
from defectwatch.engine.lines import Lines
from defectwatch.engine.wording import describe
from defectwatch.records import Alert


def alerts_from_signals(
    lines: Lines, signals: NDArray[np.void], now_s: float = math.nan
) -> list[Alert]:
    """`now_s` dates the signals that no event caused."""
    signals = signals[~lines.are_past(signals["slot"])]
    if not len(signals):
        return []
    summaries = signals["summary"]
    alerts = []
    for signal, current, true_current in zip(
        signals, currents(summaries), currents(summaries, "true_"), strict=True
    ):
        slot, by_event = int(signal["slot"]), bool(signal["event"] >= 0)
        rule, before = tracking.RULES[signal["rule"]], float(signal["rate_before"])
        alerts.append(
            raise_alert(
                lines,
                slot,
                rule,
                "resolved" if signal["resolved"] else "firing",
                by_event=by_event,
                seq=int(signal["summary"]["seq"]),
                cause=record_id(lines.name(slot), int(signal["cause_seq"])),
                since=(int(signal["since_seq"]), float(signal["since_time_s"])),
                time_s=float(signal["summary"]["time_s"]) if by_event else now_s,
                message=describe(lines.name(slot), signal, lines.profile(slot).settings),
                current=current,
                true_current=true_current,
                rate_before=None if math.isnan(before) else before,
                drift=drift_of(signal) if rule == "drift" else None,
                for_information=bool(signal["for_information"]),
                unconfirmed=bool(signal["unconfirmed"]),
            )
        )
    return alerts

"""Each alert in a sentence: what happened, from what rate to what rate, and since when."""

import math
from datetime import UTC, datetime

import numpy as np

from defectwatch.engine.forecast import drift_of
from defectwatch.events import MODEL_NAMES
from defectwatch.rules import Moment
from defectwatch.settings.line import LineSettings
from defectwatch.tracking import has_true_rate, judged
from defectwatch.tracking.dtypes import CLOSE, RETUNE, RULES
from defectwatch.units import Model, format_number, format_rate, printable

ROUGH = 0.8  # a rate whose range is wider than this share of it is given as that range


def describe(line: str, signal: np.void, settings: LineSettings) -> str:
    """The message of the alert that a tracking signal stands for."""
    return f"{printable(line)}: {_Sentence(signal, settings).text()}"


def _when(moment: Moment) -> str:
    if moment.ts is None:
        return f"event {moment.seq:,}"
    return f"{datetime.fromisoformat(moment.ts):%Y-%m-%d %H:%M} UTC"


class _Sentence:
    def __init__(self, signal: np.void, settings: LineSettings) -> None:
        self.signal, self.settings = signal, settings
        self.summary = signal["summary"]
        self.rule = RULES[signal["rule"]]
        self.model: Model = MODEL_NAMES[int(self.summary["model"])]
        self.subject = "true defect rate" if has_true_rate(self.summary) else "defect rate"
        self.before = float(signal["rate_before"])

    def text(self) -> str:
        if self.signal["action"] == CLOSE:
            return f"{self.rule} alert resolved, because the line was reset"
        if self.signal["resolved"] and self.rule in self.settings.rules_off:
            return f"{self.rule} alert resolved, because the rule was turned off"
        match self.rule:
            case "limit":
                return self._threshold("limit", self.settings.limit)
            case "warn":
                return self._threshold("warning level", self.settings.warn)
            case "shift_up" | "shift_down":
                return self._shift()
            case "drift":
                return self._drift()
            case "repaired":
                return self._repaired()
            case "no_defects":
                return self._clean_run()
            case _:
                return self._lot()

    def _threshold(self, name: str, threshold: float | None) -> str:
        if threshold is None:
            return f"{self.rule} alert resolved, because the {name} was removed"
        bound = f"its {name} of {format_rate(threshold, self.model, digits=4)}"
        now = f"{self.subject} {self._current(threshold)}"
        retuned = self.signal["action"] == RETUNE
        if self.signal["resolved"]:
            if not judged(self.summary, "mean") < threshold:
                # A vague true rate is lifted by the cut at 0, which the rule does not make.
                now = f"{self.subject} most likely"
            if retuned:
                return f"{now} is under {bound}, now that the settings have changed"
            return f"{now} is back under {bound}{self._doubt()}"
        if retuned:
            return f"{now} is above {bound}, now that the settings have changed"
        if self.before < judged(self.summary, "lower"):
            return f"{now} is above {bound}, up from {self._earlier_rate()} {self._since()}"
        return f"{now} is above {bound}, {self._since()}"

    def _shift(self) -> str:
        if self.signal["after_reset"]:
            return (
                f"{self.subject} is {self._later_rate()} since the reset, up from "
                f"{self._earlier_rate()} when the line was last healthy: the repair has not worked"
            )
        verb = "rose" if self.rule == "shift_up" else "fell"
        change = f"from {self._earlier_rate()} to {self._later_rate()}"
        return f"{self.subject} {verb} {change} {self._since()}{self._doubt()}"

    def _repaired(self) -> str:
        if math.isnan(self.before):
            limit = format_rate(self.settings.limit or 0, self.model, digits=4)
            against = f"under its limit of {limit}"
        else:
            against = f"against {self._earlier_rate()} when the line was last healthy"
        now = f"{self.subject} is {self._later_rate()} since the reset"
        return f"the repair worked: {now}, {against}{self._doubt()}"

    def _drift(self) -> str:
        drift = drift_of(self.signal)
        if drift.rise_per_day is None:
            events = 10 ** max(round(math.log10(drift.rate / drift.rise_per_event / 10 + 1)), 0)
            pace = f"{self._rise(drift.rise_per_event * events)} every {events:,} events"
            pace = pace.replace("every 1 events", "an event")
        elif drift.rise_per_day > drift.rate:
            pace = f"{self._rise(drift.rise_per_day / 24)} an hour"
        else:
            pace = f"{self._rise(drift.rise_per_day)} a day"
        text = (
            f"{self.subject} has crept up to about {self._rate(drift.rate)} {self._since()}, "
            f"and is rising by {pace}"
        )
        if not (drift.earliest and drift.likeliest):
            return text
        limit = format_rate(self.settings.limit or 0, self.model, digits=4)
        earliest, likeliest = _when(drift.earliest), _when(drift.likeliest)
        span = f"{earliest} to {_when(drift.latest)}" if drift.latest else f"not before {earliest}"
        return f"{text}; at that pace it reaches its limit of {limit} around {likeliest} ({span})"

    def _clean_run(self) -> str:
        if self.signal["resolved"]:
            return "the inspection is finding defects again"
        return (
            f"no defects {self._since()}, too long for a rate of {self._earlier_rate()}: "
            "check the inspection"
        )

    def _lot(self) -> str:
        count, size = float(self.signal["count"]), float(self.signal["size"])
        if self.model == "beta":
            found = f"{count:,.0f} defective of {size:,.0f}"
        else:
            found = f"{count:,.0f} defects in an exposure of {format_number(size, 4)}"
        lot = f"the lot at {self._moment()} had {found} ({self._rate(count / size)})"
        if self.rule == "outlier":
            side = "above" if count / size > self.before else "below"
            return f"{lot}, far {side} the usual rate of {self._earlier_rate()}"
        limit = self.settings.limit or 0
        usual = f"; the usual rate is {self._earlier_rate()}" if self.before < limit else ""
        return (
            f"{lot}, clearly above the limit of {format_rate(limit, self.model, digits=4)}{usual}"
        )

    def _current(self, threshold: float) -> str:
        mean, lower, upper = (
            float(judged(self.summary, end)) for end in ("mean", "lower", "upper")
        )
        # Add digits until the lower end no longer reads as the threshold itself.
        for digits in range(2, 6):
            texts = [
                format_rate(rate, self.model, like=mean, digits=digits)
                for rate in (mean, lower, upper, threshold)
            ]
            if texts[3] not in texts[:2]:
                break
        return "{} ({} to {})".format(*texts)

    def _rate(self, rate: float) -> str:
        return format_rate(rate, self.model)

    def _reads_no_higher(self, rate: float, other: float) -> bool:
        return rate <= other or self._rate(rate) == self._rate(other)

    def _rise(self, rise: float) -> str:
        return self._rate(rise).replace("%", " percentage points")

    def _later_rate(self) -> str:
        """A change is found as soon as it is sure, which is often before its size is."""
        lower, rate, upper = (
            float(self.signal[name]) for name in ("after_lower", "rate_after", "after_upper")
        )
        if upper - lower < ROUGH * (min(rate, 1 - rate) if self.model == "beta" else rate):
            return f"about {self._rate(rate)}"
        # A range that took in the earlier rate would read as no change.
        if self.rule == "shift_up" and self._reads_no_higher(lower, self.before):
            return f"at most {self._rate(upper)}"
        if self.rule == "shift_down" and self._reads_no_higher(self.before, upper):
            return f"no less than {self._rate(lower)}"
        if lower < upper / 20 and self.rule != "shift_up":
            return f"under {self._rate(upper)}"
        return f"between {self._rate(lower)} and {self._rate(upper)}"

    def _earlier_rate(self) -> str:
        if self.signal["defects_before"] == 0.5 and self.before > 0:
            # No defect yet, so the mean is only the reference prior's. This is the 97.5% bound.
            bound = 5 * self.before
            return f"under {self._rate(min(bound, 1) if self.model == 'beta' else bound)}"
        return self._rate(self.before)

    def _doubt(self) -> str:
        if not self.signal["unconfirmed"]:
            return ""
        return "; unconfirmed, as a failed inspection would also find no defects"

    def _since(self) -> str:
        return f"since {self._moment()}"

    def _moment(self) -> str:
        event, time_s = f"event {self.signal['since_seq']:,}", float(self.signal["since_time_s"])
        if math.isnan(time_s):
            return event
        return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC ({event})"

"""Prometheus series of every stored line."""

import heapq
from collections.abc import Callable, Container, Iterator, Sequence
from urllib.parse import quote

from defectwatch.records import Estimate
from stream.view import LineView

STATUS_LEVELS = {"ok": 0, "uncertain": 1, "warn": 2, "silent": 3, "alert": 4}


def most_important(views: list[LineView], most: int, named: Container[str]) -> list[LineView]:
    """Lines that the settings name, then those with open alerts, then the busiest."""
    if len(views) <= most:
        return views
    return heapq.nlargest(
        most, views, lambda v: (v.estimate.line in named, bool(v.open_alerts), v.estimate.seq)
    )


def _judged(field: str) -> Callable[[Estimate], float | None]:
    return lambda e: getattr(e.judged, field, None)


_LINE_SERIES: tuple[tuple[str, str, str, Callable[[Estimate], float | None]], ...] = (
    ("defect_rate", "gauge", "Mean of the current rate, which the rules judge", _judged("mean")),
    ("defect_rate_lower", "gauge", "Lower end of its credible interval", _judged("lower")),
    ("defect_rate_upper", "gauge", "Upper end of its credible interval", _judged("upper")),
    ("defect_rate_limit", "gauge", "The line's limit", lambda e: e.limit),
    ("defect_rate_warn", "gauge", "The line's warning threshold", lambda e: e.warn),
    (
        "line_status",
        "gauge",
        ", ".join(f"{level} {status}" for status, level in STATUS_LEVELS.items()),
        lambda e: STATUS_LEVELS[e.status],
    ),
    (
        "line_clock_offset_seconds",
        "gauge",
        "How far the line's clock is ahead, while it is known to be off",
        lambda e: e.clock_off_s,
    ),
    ("line_events_total", "counter", "Events that the line has accepted: its seq", lambda e: e.seq),
    ("line_defects_total", "counter", "Defects since the last reset", lambda e: e.total.count),
    ("line_inspected_total", "counter", "Items or exposure, likewise", lambda e: e.total.size),
)


def line_series(views: Sequence[LineView]) -> Iterator[str]:
    """Written directly, as prometheus-client is too slow for 100,000 samples a scrape."""
    labels = [f'line="{_escaped(view.estimate.line)}"' for view in views]
    estimates = [view.estimate for view in views]
    for name, kind, meaning, value_of in _LINE_SERIES:
        yield _heading(name, kind, meaning)
        yield "".join(
            [
                f"defectwatch_{name}{{{label}}} {value}\n"
                for label, value in zip(labels, map(value_of, estimates), strict=True)
                if value is not None
            ]
        )
    yield from _info_series(labels, estimates)
    yield from _firing_series(labels, estimates)
    yield from _unacknowledged_series(labels, views)


def _info_series(labels: list[str], estimates: list[Estimate]) -> Iterator[str]:
    """Grafana cannot quote every name for PromQL, but it can percent-encode one and look it up."""
    yield _heading("line_info", "gauge", "The line's model, and its name spelled for dashboards")
    for label, estimate in zip(labels, estimates, strict=True):
        in_url = quote(estimate.line, safe="")
        in_promql = _escaped(in_url.replace("%", r"\x"))
        yield (
            f'defectwatch_line_info{{{label},model="{estimate.model}",'
            f'in_url="{in_url}",in_promql="{in_promql}"}} 1\n'
        )


def _firing_series(labels: list[str], estimates: list[Estimate]) -> Iterator[str]:
    yield _heading("alert_firing", "gauge", "1 while the rule is open on the line")
    for label, estimate in zip(labels, estimates, strict=True):
        for rule, threshold in (("limit", estimate.limit), ("warn", estimate.warn)):
            if threshold and rule not in estimate.firing:
                yield f'defectwatch_alert_firing{{{label},rule="{rule}"}} 0\n'
        for rule in estimate.firing:
            yield f'defectwatch_alert_firing{{{label},rule="{rule}"}} 1\n'


def _unacknowledged_series(labels: list[str], views: Sequence[LineView]) -> Iterator[str]:
    seqs: dict[str, list[int]] = {}
    for label, view in zip(labels, views, strict=True):
        for alert in view.open_alerts:
            if alert.ack is None:
                seqs.setdefault(f'{label},rule="{alert.rule}"', []).append(alert.seq)
    yield _heading("alert_unacknowledged", "gauge", "Open alerts that nobody has acknowledged")
    for label, found in seqs.items():
        yield f"defectwatch_alert_unacknowledged{{{label}}} {len(found)}\n"
    yield _heading("alert_unacknowledged_seq", "gauge", "The seq of the newest of them")
    for label, found in seqs.items():
        yield f"defectwatch_alert_unacknowledged_seq{{{label}}} {max(found)}\n"


def _heading(name: str, kind: str, meaning: str) -> str:
    return f"# HELP defectwatch_{name} {meaning}\n# TYPE defectwatch_{name} {kind}\n"


def _escaped(label: str) -> str:
    return label.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")

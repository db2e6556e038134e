"""The dashboard of all lines, worst first."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.panels import Panel, Series, Style, above_zero, chart, line_table, number, page
from deploy.grafana.queries import STATUS, UNITS, Lines
from stream.web.line_series import STATUS_LEVELS

_LINES = Lines('job="$job"')
_RAISED = 'defectwatch_alerts_total{job="$job", state="firing"}'


def build() -> Dashboard:
    panels = [
        _count("alert", "Above their limit", "red"),
        _count("warn", "With a warning", "orange"),
        _count("silent", "Silent", "purple"),
        _count("uncertain", "Not yet surely under their limit", "blue"),
        _count("ok", "Surely under their limit", "green"),
        _unacknowledged(),
        _table("beta", "Lines that count defective items"),
        _table("gamma", "Lines that count defects per unit of exposure"),
        _nearest_to_limit(),
        chart(
            "Alerts raised",
            "Alerts of each rule in the ten minutes up to each point.",
            Series("{{rule}}", f"sum by (rule) (increase({_RAISED}[10m]))", {"decimals": 0}),
        ),
    ]
    return page("plant", "Every production line, worst first.", panels)


def _count(status: str, meaning: str, colour: str) -> Panel:
    """A sum of ones and zeros has no value while the service is down, where 0 would mislead."""
    expr = f"sum({_LINES.status()} == bool {STATUS_LEVELS[status]})"
    return number(f"Lines: {status}", f"{meaning}.", Series(status, expr, above_zero(colour)))


def _unacknowledged() -> Panel:
    expr = f"sum({_LINES.unacknowledged()}) or 0 * max({_LINES.selector('store_up')} == 1)"
    about = "Open alerts that nobody has acknowledged on the board."
    return number("Unacknowledged", about, Series("alerts", expr, above_zero("red")))


def _table(model: str, title: str) -> Panel:
    rate = {"unit": UNITS[model]}
    columns: list[tuple[str, str, Style]] = [
        (
            "Status",
            _LINES.status(),
            {**STATUS, "custom.cellOptions": {"type": "color-text"}},
        ),
        ("Rate", _LINES.once_defective("defect_rate"), rate),
        ("From", _LINES.once_defective("defect_rate_lower"), rate),
        ("To", _LINES.once_defective("defect_rate_upper"), rate),
        ("No defect yet: below", _LINES.below(), rate),
        ("Limit", _LINES.value("defect_rate_limit"), rate),
        ("Unacknowledged", f"sum by (line) ({_LINES.unacknowledged()})", {}),
    ]
    return line_table(
        title,
        "Each line's current rate, with the ends of its credible interval.",
        *(Series(name, _LINES.of_model(model, expr), style) for name, expr, style in columns),
    )


def _nearest_to_limit() -> Panel:
    share = f"({_LINES.once_defective('defect_rate')}) / {_LINES.value('defect_rate_limit')}"
    # Chosen once, at the end of the range. `topk` over the range would choose anew at each step.
    chosen = f"topk(10, {share.replace('}', '} @ end()')})"
    return chart(
        "Rate as a share of the limit",
        "The ten lines for which it is highest now. Above 100% is over the limit.",
        Series("{{line}}", f"{share} and {chosen}", {"unit": "percentunit"}),
    ).max_data_points(300)

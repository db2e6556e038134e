"""The dashboard of one line."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, QueryVariable
from grafana_foundation_sdk.models.common import BigValueTextMode
from grafana_foundation_sdk.models.dashboard import VariableHide

from deploy.grafana.panels import (
    Panel,
    Series,
    above_zero,
    chart,
    coloured,
    in_words,
    number,
    page,
    timeline,
    variable,
)
from deploy.grafana.queries import STATUS, UNITS, Lines

_LINE = Lines('job="$job", line="${line_in_promql:raw}"')


def build() -> Dashboard:
    status = Series("Status", _LINE.status(), STATUS)
    unacknowledged = f"sum({_LINE.unacknowledged()}) or 0 * sum({status.expr})"
    panels = [
        number("Status", "Ok only when the whole interval is under the limit.", status),
        _rate_now(),
        number(
            "Since the last reset",
            "Defects found, and items or exposure inspected.",
            Series("defects", _LINE.value("line_defects_total"), {"unit": "locale"}),
            Series("inspected", _LINE.value("line_inspected_total"), {"unit": "locale"}),
            width=6,
        ),
        number(
            "Unacknowledged",
            "Open alerts that nobody has acknowledged on the board.",
            Series("alerts", unacknowledged, above_zero("red")),
        ),
        _rate_over_time(),
        _alerts(status),
        chart(
            "Inspected per minute",
            "Items, or units of exposure.",
            Series("inspected", f"60 * {_LINE.per_second('line_inspected_total')}"),
        ),
        chart(
            "Defects per minute",
            "As counted, with no smoothing by the model.",
            Series("defects", f"60 * {_LINE.per_second('line_defects_total')}"),
        ),
    ]
    return page("line", "One production line over time.", panels, *_variables())


def _variables() -> list[QueryVariable]:
    """No format of Grafana's makes every name a PromQL string, so a hidden variable does."""
    line = variable("line", 'defectwatch_line_info{job="$job"}', "line").label("Line")
    chosen = 'defectwatch_line_info{job="$job", in_url="${line:percentencode}"}'
    in_promql = variable("line_in_promql", chosen, "in_promql").hide(VariableHide.HIDE_VARIABLE)
    in_promql.build().skip_url_sync = True
    return [line, in_promql]


def _in_the_lines_unit(*series: Series) -> list[Series]:
    """A copy for each model, of which the line's own has data."""
    return [
        Series(legend, _LINE.of_model(model, expr), {**style, "unit": unit})
        for model, unit in UNITS.items()
        for legend, expr, style in series
    ]


def _rate_now() -> Panel:
    series = _in_the_lines_unit(
        Series("rate", _LINE.once_defective("defect_rate")),
        Series("from", _LINE.once_defective("defect_rate_lower")),
        Series("to", _LINE.once_defective("defect_rate_upper")),
        Series("no defect yet: below", _LINE.below()),
        Series("limit", _LINE.value("defect_rate_limit")),
    )
    about = "The current rate, with the ends of its credible interval."
    return number("Rate now", about, *series, width=10).text_mode(BigValueTextMode.VALUE_AND_NAME)


def _rate_over_time() -> Panel:
    edge = {**coloured("blue"), "custom.lineWidth": 0}
    band = {**edge, "custom.fillBelowTo": "lower end", "custom.fillOpacity": 20}
    dashed = {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}}
    dotted = {"custom.lineStyle": {"fill": "dot", "dash": [0, 10]}, "custom.lineWidth": 2}
    series = _in_the_lines_unit(
        Series(
            "rate", _LINE.once_defective("defect_rate"), {**coloured("blue"), "custom.lineWidth": 2}
        ),
        Series("upper end", _LINE.once_defective("defect_rate_upper"), band),
        Series("lower end", _LINE.once_defective("defect_rate_lower"), edge),
        Series("no defect yet: below", _LINE.below(), {**edge, "custom.fillOpacity": 10}),
        Series("limit", _LINE.value("defect_rate_limit"), {**coloured("red"), **dashed}),
        Series("warning level", _LINE.value("defect_rate_warn"), {**coloured("orange"), **dotted}),
    )
    about = "The current rate in its credible band. A gap means that no worker could be read."
    return chart("Defect rate", about, *series, width=24).height(12)


def _alerts(status: Series) -> Panel:
    firing = f"max by (rule) ({_LINE.selector('alert_firing')})"
    return timeline(
        "Status and alerts",
        "When each rule was firing, and when an alert was waiting for someone to acknowledge it.",
        status,
        Series("{{rule}}", firing, in_words({0: ("", "transparent"), 1: ("firing", "red")})),
        Series(
            "{{rule}} (unacknowledged)",
            f"group by (rule) ({_LINE.selector('alert_unacknowledged')})",
            in_words({1: ("waiting", "orange")}),
        ),
    )

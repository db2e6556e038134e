"""The kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from grafana_foundation_sdk.builders import dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.builders.common import (
    ReduceDataOptions,
    VizLegendOptions,
    VizTooltipOptions,
)
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

_SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
_TAG = "defectwatch"

Panel = stat.Panel | timeseries.Panel | statetimeline.Panel | tables.Panel
_Panel = TypeVar("_Panel", stat.Panel, timeseries.Panel, statetimeline.Panel, tables.Panel)
Style = Mapping[str, object]  # field options, by Grafana's ids for them


class Series(NamedTuple):
    legend: str
    expr: str
    style: Style = {}


def page(
    name: str, about: str, panels: Sequence[Panel], *variables: dashboard.QueryVariable
) -> dashboard.Dashboard:
    """Of one deployment's metrics."""
    builder = (
        page_from("prometheus", "datasource", name, about, panels)
        .time("now-1h", "now")
        .refresh("30s")
        .with_variable(variable("job", "defectwatch_ready", "job").label("Deployment"))
    )
    for query in variables:
        builder.with_variable(query)
    return builder


def page_from(
    kind: str, source: str, name: str, about: str, panels: Sequence[Panel]
) -> dashboard.Dashboard:
    """The variable `source` chooses a data source of that kind. Panels fill rows of 24 columns."""
    others = (
        dashboard.DashboardLink("defectwatch")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags([_TAG])
        .keep_time(True)
        .include_vars(True)
    )
    # The SDK's default hides links in a menu.
    others.build().placement = None  # type: ignore[assignment]
    builder = (
        dashboard.Dashboard(f"defectwatch: {name}")
        .uid(f"defectwatch-{name}")
        .description(about)
        .tags([_TAG])
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others)
        .with_variable(dashboard.DatasourceVariable(source).label("Data source").type(kind))
    )
    for number, panel in enumerate(panels, 1):
        builder.with_panel(panel.id(number))
    return builder


def variable(name: str, selector: str, label: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .datasource(_SOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )


def number(title: str, about: str, *series: Series, width: int = 4) -> stat.Panel:
    """Instant queries, so that a value that has gone is not shown as the present one."""
    return (
        _with_series(_titled(stat.Panel(), title, about, width, 4), series, instant=True)
        .reduce_options(ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(common.BigValueGraphMode.NONE)
        .color_scheme(_fixed("text"))
        .no_value("unknown")
    )


def chart(title: str, about: str, *series: Series, width: int = 12) -> timeseries.Panel:
    return (
        _with_series(_titled(timeseries.Panel(), title, about, width, 9), series, instant=False)
        .legend(VizLegendOptions().show_legend(True).placement(common.LegendPlacement.BOTTOM))
        .tooltip(VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))
        .min(0)
    )


def timeline(title: str, about: str, *series: Series, height: int = 6) -> statetimeline.Panel:
    panel = _titled(statetimeline.Panel(), title, about, 24, height)
    return (
        _with_series(panel, series, instant=False)
        .legend(VizLegendOptions().show_legend(False))
        .color_scheme(_fixed("text"))
    )


def line_table(title: str, about: str, *columns: Series) -> tables.Panel:
    """A row for each line, which links to its dashboard, sorted by the first column."""
    # One query, turned into columns by Grafana. Merging several is slow once one of them is empty.
    expr = "\nor ".join(
        f'label_replace({column.expr}, "column", "{column.legend}", "", "")' for column in columns
    )
    matrix = {
        "rowField": "line",
        "columnField": "column",
        "valueField": "Value",
        "emptyValue": "null",
    }
    order = ["line\\column", *(column.legend for column in columns)]
    layout = {
        "indexByName": {name: index for index, name in enumerate(order)},
        "renameByName": {order[0]: "Line"},
    }
    link = {
        "title": "Open this line",
        "url": "/d/defectwatch-line?var-line=${__value.raw:percentencode}"
        "&${job:queryparam}&${datasource:queryparam}&${__url_time_range}",
    }
    panel = (
        _titled(tables.Panel(), title, about, 24, 10)
        .with_target(_query(expr, "A", instant=True).format(PromQueryFormat.TABLE))
        .with_transformation(model.DataTransformerConfig("groupingToMatrix", options=matrix))
        .with_transformation(model.DataTransformerConfig("organize", options=layout))
        .with_transformation(
            model.DataTransformerConfig(
                "sortBy", options={"sort": [{"field": columns[0].legend, "desc": True}]}
            )
        )
        .override_by_name("Line", _properties({"links": [link], "unit": "string"}))
    )
    for column in columns:
        if column.style:
            panel.override_by_name(column.legend, _properties(column.style))
    return panel


def coloured(colour: str) -> Style:
    return {"color": _fixed(colour).build()}


def above_zero(colour: str) -> Style:
    steps = [model.Threshold(None, "text"), model.Threshold(1, colour)]
    return {
        "color": model.FieldColor(model.FieldColorModeId.THRESHOLDS),
        "thresholds": model.ThresholdsConfig(model.ThresholdsMode.ABSOLUTE, steps),
    }


def in_words(words: Mapping[int, tuple[str, str]]) -> Style:
    """Each value as a word and a colour, so that nothing rests on colour alone."""
    results = {
        str(value): model.ValueMappingResult(word, colour)
        for value, (word, colour) in words.items()
    }
    return {"mappings": [model.ValueMap(results)]}


def _titled(panel: _Panel, title: str, about: str, width: int, height: int) -> _Panel:
    return panel.title(title).description(about).span(width).height(height).datasource(_SOURCE)


def _with_series(panel: _Panel, series: Sequence[Series], instant: bool) -> _Panel:
    for index, (legend, expr, style) in enumerate(series):
        name = chr(ord("A") + index)
        panel.with_target(_query(expr, name, instant).legend_format(legend))
        panel.override_by_query(name, _properties({"unit": "short", **style}))
    return panel


def _query(expr: str, name: str, instant: bool) -> prometheus.Dataquery:
    query = prometheus.Dataquery().datasource(_SOURCE).expr(expr).ref_id(name)
    return query.instant() if instant else query.range()


def _properties(style: Style) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in style.items()]


def _fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)

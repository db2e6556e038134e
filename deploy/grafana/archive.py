"""The dashboard of the archive, in PostgreSQL."""

from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.common import DataSourceRef
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue

from deploy.grafana.panels import Panel, page_from

_KIND = "grafana-postgresql-datasource"
_SOURCE = DataSourceRef(type_val=_KIND, uid="${archive}")
# By `quarter`, which the table is ordered by.
_IN_RANGE = "quarter BETWEEN $__unixEpochFrom() / 900 AND $__unixEpochTo() / 900"
_RECORDS_IN_RANGE = "time_s BETWEEN $__unixEpochFrom() AND $__unixEpochTo()"
_RATE = "sum(count) / nullif(sum(size), 0)"
_UNITS = {"beta": ("Defective", "Items", "percentunit"), "gamma": ("Defects", "Exposure", "short")}


class _Query(NamedTuple):
    """The SDK has no builder for this data source."""

    sql: str
    shape: str

    def build(self) -> Any:
        asked = {"rawSql": self.sql, "format": self.shape, "rawQuery": True, "editorMode": "code"}
        return {"refId": "A", "datasource": _SOURCE, **asked}


def build() -> Dashboard:
    panels = [
        _trend("beta", "Share of items defective"),
        _trend("gamma", "Defects per unit of exposure"),
        _rates("beta", "line", "Lines that count defective items"),
        _rates("gamma", "line", "Lines that count defects per unit of exposure"),
        _rates("beta", "product", "Products, on lines that count items"),
        _table(
            "Defect types",
            'SELECT defect_type AS "Type", sum(count) AS "Defects" FROM defect_tallies '
            f"WHERE {_IN_RANGE} GROUP BY 1 ORDER BY 2 DESC LIMIT 100",
        ),
        _table(
            "Alerts",
            'SELECT ts AS "Time", rule AS "Rule", message AS "Message" FROM alerts '
            f"WHERE state = 'firing' AND {_RECORDS_IN_RANGE} ORDER BY time_s DESC LIMIT 500",
        ),
        _table(
            "Who reacted",
            'SELECT ts AS "Time", line AS "Line", action AS "Action", person AS "By", why AS "Why" '
            f"FROM actions WHERE {_RECORDS_IN_RANGE} ORDER BY time_s DESC LIMIT 500",
        ),
    ]
    about = "Exact counts for any period, from the archive."
    return page_from(_KIND, "archive", "archive", about, panels).time("now-30d", "now")


def _placed(panel: Any, title: str, query: _Query) -> Panel:
    placed: Panel = panel.title(title).span(12).height(9).datasource(_SOURCE).with_target(query)
    return placed


def _table(title: str, sql: str) -> Panel:
    return _placed(table.Panel(), title, _Query(sql, "table"))


def _trend(model: str, title: str) -> Panel:
    sql = (
        f'SELECT $__unixEpochGroupAlias(start_s, $__interval), {_RATE} AS "All lines" FROM tallies '
        f"WHERE model = '{model}' AND {_IN_RANGE} GROUP BY 1 ORDER BY 1"
    )
    panel = timeseries.Panel().unit(_UNITS[model][2]).min(0).interval("15m").max_data_points(200)
    return _placed(panel, title, _Query(sql, "time_series"))


def _rates(model: str, key: str, title: str) -> Panel:
    count, size, unit = _UNITS[model]
    sql = (
        f'SELECT {key} AS "{key.title()}", sum(count) AS "{count}", sum(size) AS "{size}", '
        f"{_RATE} AS \"Rate\" FROM tallies WHERE model = '{model}' AND {_IN_RANGE} "
        "GROUP BY 1 ORDER BY 4 DESC NULLS LAST LIMIT 500"
    )
    return _table(title, sql).override_by_name("Rate", [DynamicConfigValue("unit", unit)])

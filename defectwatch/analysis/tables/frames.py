"""A pandas, Polars or Arrow table as an Arrow table that Parquet can hold, and the way back.

Whoever has a frame has imported its library, so neither is imported here.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import write_table

from defectwatch.input.fields import Fields
from defectwatch.input.files.header import match_header
from defectwatch.input.numbers import doubtful_mark_of

_NO_ARROW_TYPE = (pa.ArrowException, TypeError, ValueError, OverflowError)
_NESTED = {dict, list, tuple, np.ndarray}

_Columns = list[tuple[str, Any]]  # a name may come twice


def arrow_of(table: Any, fields: Fields) -> tuple[Any, Callable[[Any], Any]]:
    """Also returns what turns an Arrow table into one of the given kind."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(table, pandas.DataFrame):
        return _joined(_of_pandas(table, pandas, fields)), lambda arrow: arrow.to_pandas()
    if polars and isinstance(table, polars.DataFrame | polars.LazyFrame):
        return _joined(_of_polars(table.lazy().collect(), polars)), polars.from_arrow
    if not hasattr(table, "__arrow_c_stream__") or not hasattr(table, "schema"):
        raise TypeError(f"a pandas, Polars or Arrow table is needed, not {type(table).__name__}")
    table = pa.table(table)
    return _joined(list(zip(table.column_names, table.columns, strict=True))), lambda arrow: arrow


def _joined(columns: _Columns) -> Any:
    return pa.table([_storable(column) for _, column in columns], [name for name, _ in columns])


def _storable(column: Any) -> Any:
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(column), None, column)
    try:
        write_table(pa.table([column[:1]], ["trial"]), pa.MockOutputStream())
    except pa.ArrowException:
        return _as_text(column.to_pylist())
    return column


def _of_polars(frame: Any, polars: Any) -> _Columns:
    unknown_to_arrow = (polars.Object, polars.Int128)
    return [
        (
            each.name,
            _of_objects(each.to_list()) if each.dtype in unknown_to_arrow else each.to_arrow(),
        )
        for each in frame.get_columns()
    ]


def _of_pandas(frame: Any, pandas: Any, fields: Fields) -> _Columns:
    columns = [(_name_of(label), series) for label, series in frame.items()]
    levels = list(map(frame.index.get_level_values, range(frame.index.nlevels)))
    taken = {name for name, _ in columns}
    named = [(_name_of(level.name), level) for level in levels if level.name is not None]
    columns += [(name, level) for name, level in named if name not in taken]
    times = [x for x in levels if isinstance(x, pandas.DatetimeIndex | pandas.PeriodIndex)]
    found = match_header([name for name, _ in columns], fields, rows_used=0).candidates
    if times and len(fields.ts) == 1 and fields.ts[0] not in found:
        columns.append((fields.ts[0], times[0]))
    return [(name, _of_series(pandas.Series(values), pandas)) for name, values in columns]


def _name_of(label: object) -> str:
    """A label of several levels becomes a dotted path."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _of_series(series: Any, pandas: Any) -> Any:
    if isinstance(series.dtype, pandas.CategoricalDtype):
        series = pandas.Series(series.cat.categories.array.take(series.cat.codes, allow_fill=True))
    if isinstance(series.dtype, pandas.PeriodDtype):
        series = series.dt.start_time
    if series.dtype != object:
        with suppress(*_NO_ARROW_TYPE):
            return pa.array(series)
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return _of_objects([None if is_blank else value for value, is_blank in cells])


def _of_objects(values: list[Any]) -> Any:
    """Arrow would force mixed values into one type: a zone lost, or a number taken for a time."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= _NESTED or kinds in ({str}, {bytes}, {int}, {float}, {bool}):
        with suppress(*_NO_ARROW_TYPE):
            return pa.array(values, from_pandas=True)
    return _as_text(values)


def _as_text(values: list[Any]) -> Any:
    return pa.array([None if value is None else _text_of(value) for value in values], pa.string())


def _text_of(value: object) -> str:
    text = str(value)
    if isinstance(value, float | np.floating | Decimal):
        if text.lower() == "nan":
            return ""
        # 7.0 is the line "7", and 1.234 must not be taken for a thousand and more.
        return text + "0" if doubtful_mark_of(text) else text.removesuffix(".0")
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()

"""Records as Arrow tables, whose columns and types are the same whatever they hold."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from msgspec import Struct, inspect

from defectwatch.analysis.reporting.document import FIGURES, Report, field_of
from defectwatch.input.rejects import original_bytes
from defectwatch.records import Reject
from defectwatch.tallies.names import DEFECT_TYPE

# Only a service sets the first three, and the report has the defect types as rows.
_LEFT_OUT = {"ack", "repeats", "clock_off_s", "defect_types"}
_TYPES = {
    inspect.FloatType: pa.float64(),  # first, for what may be either kind of number
    inspect.IntType: pa.int64(),
    inspect.BoolType: pa.bool_(),
    inspect.StrType: pa.string(),
    inspect.LiteralType: pa.string(),
    inspect.ListType: pa.list_(pa.string()),
}


def records_table(records: Sequence[Struct], kind: type[Struct], zone: str) -> Any:
    return pa.table(dict(_columns(records, inspect.type_info(kind), "", zone)))


def _columns(
    values: Sequence[Any], kind: inspect.Type, name: str, zone: str
) -> Iterator[tuple[str, Any]]:
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    if struct := next((each for each in options if isinstance(each, inspect.StructType)), None):
        for field in struct.fields:
            if field.name not in _LEFT_OUT:
                inner = [getattr(value, field.name, None) for value in values]
                yield from _columns(inner, field.type, f"{name}_{field.name}".lstrip("_"), zone)
        return
    arrow_type = next(to for of, to in _TYPES.items() if of in map(type, options))
    column = _column(values, arrow_type)
    is_time = name.rpartition("_")[2] == "ts"
    yield name, column.cast(pa.timestamp("us", zone)) if is_time else column


def _column(values: Sequence[Any], arrow_type: Any) -> Any:
    if arrow_type == pa.float64():  # Arrow refuses an integer that a float may not hold exactly
        values = [None if value is None else float(value) for value in values]
    return pa.array(values, arrow_type)


def report_table(report: Report) -> Any:
    figures = [name for name in FIGURES if name != "share" or DEFECT_TYPE in report.by]
    types = dict.fromkeys(map(field_of, report.by), pa.string())
    types |= dict.fromkeys(figures, pa.float64()) | {"model": pa.string(), "count": pa.int64()}
    return pa.table({n: _column([row[n] for row in report.rows], to) for n, to in types.items()})


def rejects_table(rejects: Sequence[Reject]) -> Any:
    numbers = [reject.position.get("row") for reject in rejects]
    texts = [original_bytes(reject).decode(errors="backslashreplace") for reject in rejects]
    columns = {
        "row": pa.array([None if n is None else int(n) - 1 for n in numbers], pa.int64()),
        "reason": pa.array([reject.reason for reject in rejects], pa.string()),
        "raw": pa.array(texts, pa.string()),
    }
    return pa.table(columns).sort_by("row")

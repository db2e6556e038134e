"""Alerts and actions, each once by its id."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from defectwatch.records import Action, Alert
from defectwatch.rules import ONE_OFF_RULES
from defectwatch.tallies.names import without_nul
from state.archive.database import Database

Record = Alert | Action

_COLUMNS = "id type time_s line seq what state episode cause person why message record"
_PAGE = 5000
_LEFT_OPEN = f"""
    WITH left_open AS (
        SELECT min(id) AS id, min(cause) AS cause FROM alerts
        WHERE time_s < ? AND rule NOT IN ({", ".join("?" * len(ONE_OFF_RULES))})
        GROUP BY line, episode HAVING max(state) = 'firing')
    SELECT record, time_s FROM alerts WHERE id IN (SELECT id FROM left_open)
    UNION ALL
    SELECT record, time_s FROM actions WHERE time_s < ? AND cause IN (SELECT cause FROM left_open)
    ORDER BY time_s
"""

_decode = msgspec.json.Decoder(Record).decode


def add_records(database: Database, records: Sequence[Record], now_s: float) -> None:
    if rows := [_row(record, now_s) for record in records]:
        columns = dict(zip(_COLUMNS.split(), zip(*rows, strict=True), strict=True))
        database.insert("records", columns, "ON CONFLICT (id) DO NOTHING")


def _row(record: Record, now_s: float) -> list[object]:
    time_s = datetime.fromisoformat(record.ts).timestamp() if record.ts else now_s
    kind, what, state, person, why = (
        ("alert", record.rule, record.state, None, None)
        if isinstance(record, Alert)
        else ("action", record.action, None, record.by, record.why)
    )
    row = [record.id, kind, time_s, record.line, record.seq, what, state, record.episode]
    row += [record.cause, person, why, record.message, msgspec.json.encode(record).decode()]
    return [without_nul(value) if isinstance(value, str) else value for value in row]


def read_records(
    database: Database, from_s: float | None, to_s: float | None, line: str | None
) -> list[Record]:
    query = "SELECT record FROM records WHERE time_s >= ? AND time_s < ?"
    asked: list[object] = [
        -math.inf if from_s is None else from_s,
        math.inf if to_s is None else to_s,
    ]
    if line is not None:
        query, asked = f"{query} AND line = ?", [*asked, without_nul(line)]
    return [_decode(text) for (text,) in database.rows(f"{query} ORDER BY time_s, seq, id", *asked)]


def read_left_open(database: Database, at_s: float) -> list[Record]:
    return [_decode(text) for text, _ in database.rows(_LEFT_OPEN, at_s, *ONE_OFF_RULES, at_s)]


def all_records(database: Database) -> Iterator[list[Record]]:
    query, last = f"SELECT id, record FROM records WHERE id > ? ORDER BY id LIMIT {_PAGE}", ""
    while rows := database.rows(query, last):
        last = rows[-1][0]
        yield [_decode(text) for _, text in rows]

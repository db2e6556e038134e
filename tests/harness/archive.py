"""What an archive must hold, and what it holds by plain SQL."""

import sqlite3
from collections import Counter
from contextlib import closing


def expected(events):
    """By line and quarter hour; the defects also by type. Added up without the product's help."""
    sums = Counter()
    for event in events:
        count = event.get("defective", event.get("defects", event.get("result") == "fail"))
        key = (event["line"], int(event.get("ts", 0) // 900 * 900))
        sums[*key, "count"] += count
        sums[*key, "size"] += event.get("inspected", event.get("exposure", 1))
        sums[*key, "events"] += 1
        sums[*key, "type", event.get("defect_type")] += count * ("defect_type" in event)
    return +sums


def held(rows, schema=""):
    """`rows` answers a query."""
    sums = Counter()
    for *key, count, size, events in rows(
        f"SELECT line, start_s, count, size, events FROM {schema}tallies"
    ):
        sums.update({(*key, "count"): count, (*key, "size"): size, (*key, "events"): events})
    for *key, kind, count in rows(
        f"SELECT line, start_s, defect_type, count FROM {schema}defect_tallies"
    ):
        sums[*key, "type", kind] += count
    return +sums


def timeless(sums):
    """For events that have no time of their own."""
    merged = Counter()
    for (line, _, *what), amount in sums.items():
        merged[line, *what] += amount
    return merged


def rows_in(path):
    def rows(query, *parameters):
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True, timeout=30)) as db:
            return db.execute(query, parameters).fetchall()

    return rows


def held_by(worker):
    """In its default file, or None until it has made one."""
    try:
        (path,) = worker.folder.glob("*.archive.db")
        return held(rows_in(path))
    except (ValueError, sqlite3.OperationalError):
        return None

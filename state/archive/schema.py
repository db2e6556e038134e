"""The archive's tables, and the views that people's own queries read."""

from typing import NamedTuple

from defectwatch.tallies.table import QUARTER_S
from state.store import FORMAT


class Words(NamedTuple):
    """Where SQLite and PostgreSQL differ."""

    begin_writing: str
    begin_reading: str
    number: str
    bytes_: str
    clustered: str  # keeps a table's rows in its key's index
    time_of: str  # seconds since the epoch
    json_of: str


def statements(words: Words) -> list[str]:
    number, start_s = words.number, f"CAST(t.quarter AS BIGINT) * {QUARTER_S}"
    keys = f"""
        {words.time_of.format(start_s)} AS start, {start_s} AS start_s, t.quarter, l.text AS line,
        l.kind AS model, NULLIF(p.text, '') AS product,
        {words.json_of.format("NULLIF(g.text, '')")} AS tags"""
    named = """
        tally_rows t JOIN names l ON l.id = t.line JOIN names p ON p.id = t.product
        JOIN names g ON g.id = t.tags"""
    time = words.time_of.format("time_s")
    return f"""
        CREATE TABLE progress (
            format INTEGER NOT NULL, writes BIGINT NOT NULL, position TEXT NOT NULL,
            began_s DOUBLE PRECISION, complete_from_s DOUBLE PRECISION);
        INSERT INTO progress VALUES ({FORMAT}, 0, '', NULL, NULL);
        CREATE TABLE marks (series TEXT PRIMARY KEY, number BIGINT, quarter INTEGER);
        CREATE TABLE names (id INTEGER PRIMARY KEY, kind TEXT, text TEXT, month INTEGER);
        INSERT INTO names VALUES (0, '', '', 0);
        CREATE TABLE tally_rows (
            quarter INTEGER, line INTEGER, product INTEGER, tags INTEGER, defect_type INTEGER,
            defects {number}, size {number}, events BIGINT,
            PRIMARY KEY (quarter, line, product, tags, defect_type)) {words.clustered};
        CREATE TABLE blocks (block INTEGER PRIMARY KEY, whole {words.bytes_}, typed {words.bytes_});
        CREATE TABLE records (
            id TEXT PRIMARY KEY, type TEXT, time_s DOUBLE PRECISION, line TEXT, seq BIGINT,
            what TEXT, state TEXT, episode TEXT, cause TEXT, person TEXT, why TEXT, message TEXT,
            record TEXT);
        CREATE INDEX records_by_time ON records (time_s);
        CREATE INDEX records_by_line ON records (line, time_s);
        CREATE VIEW tallies AS
            SELECT {keys}, t.defects AS count, t.size, t.events
            FROM {named} WHERE t.defect_type = 0;
        CREATE VIEW defect_tallies AS
            SELECT {keys}, d.text AS defect_type, t.defects AS count
            FROM {named} JOIN names d ON d.id = t.defect_type WHERE t.defect_type > 0;
        CREATE VIEW alerts AS
            SELECT id, {time} AS ts, time_s, line, seq, what AS rule, state, episode, cause,
                message, record
            FROM records WHERE type = 'alert';
        CREATE VIEW actions AS
            SELECT id, {time} AS ts, time_s, line, seq, what AS action, episode, cause, person,
                why, message, record
            FROM records WHERE type = 'action'
    """.split(";")

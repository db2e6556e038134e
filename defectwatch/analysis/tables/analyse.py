"""One call from a table of inspections to tables of estimates, alerts and report rows."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace
from pyarrow.parquet import write_table

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.passed_over import PassedOver
from defectwatch.analysis.replaying import outcomes_of
from defectwatch.analysis.report import Question, make_report
from defectwatch.analysis.reporting.keys import Keys
from defectwatch.analysis.tables.frames import arrow_of
from defectwatch.analysis.tables.results import records_table, rejects_table, report_table
from defectwatch.engine.plant import Plant
from defectwatch.errors import DefectwatchError
from defectwatch.input.fields import Fields
from defectwatch.input.files.reading import OpenFile, open_file
from defectwatch.input.names import spelling_notes
from defectwatch.records import Alert, Estimate, Reject
from defectwatch.settings.input import InputSettings
from defectwatch.settings.load import Settings, load_settings, parse_settings
from defectwatch.tallies.in_memory import TalliesInMemory

# The reader's advice is worded for the commands.
_IN_A_CALL = {
    " in a settings file, and pass it with --config": " in `settings`",
    "--line NAME": 'line="NAME"',
    "--as-is": "as_is=True",
    "\n\nIf the file has no header row, name its columns in order: columns = [...]": "",
}


@dataclass(frozen=True)
class Analysis:
    """Each table is of the kind that was given."""

    estimates: Any
    alerts: Any
    report: Any
    rejects: Any
    notes: list[str]


def analyse(
    table: Any,
    settings: Settings | Mapping[str, Any] | str | PathLike[str] | None = None,
    *,
    line: str | None = None,
    by: str | Sequence[str] = "line",
    from_: str | date | None = None,
    to: str | date | None = None,
    day: str | date | None = None,
    week: str | None = None,
    month: str | None = None,
    shift: str | None = None,
    every: int | None = None,
    as_is: bool = False,
) -> Analysis:
    """What `replay` and `report --file` would say of a pandas, Polars or Arrow table.

    `line` is that of rows that name none. `by` and the period concern only the report. With
    `every`, there is also an estimate after each that many events of a line.
    """
    if every is not None and every < 1:
        raise ValueError(f"every must be at least 1, not {every}")
    settings = _settings_of(settings)
    topic = settings.kafka.topic
    mapping = settings.input.for_topic(topic)
    if line is not None:
        mapping = replace(mapping, default_line=line)
    period = {"from_": from_, "to": to, "day": day, "week": week, "month": month, "shift": shift}
    question = Question(
        by=by if isinstance(by, str) else ",".join(by),
        **{name: None if value is None else str(value) for name, value in period.items()},
    )
    tallies = TalliesInMemory(settings.service.max_new_values)
    now_s = time.time()  # only to tell which day or shift is the last to have ended
    # A slip in the question is told now, and not after a long table.
    question.period(calendar := Calendar(settings.plant), now_s)
    Keys(tallies.names, settings, calendar).check(question.keys)

    arrow, as_given = arrow_of(table, Fields(mapping))
    plant, passed_over = Plant(settings, every), PassedOver()
    records: list[object] = []
    rejects: list[Reject] = []
    if arrow.num_rows:
        with _opened(arrow, mapping, topic, as_is=as_is) as opened:
            for outcome in outcomes_of(opened, plant, rejects.append, passed_over):
                records += outcome.records
                for counted in outcome.counted:
                    tallies.add(counted.events)
    lasts = plant.estimates()
    estimates = {(r.line, r.seq): r for r in [*records, *lasts] if isinstance(r, Estimate)}
    alerts = [record for record in records if isinstance(record, Alert)]
    report = make_report(tallies, settings, question, now_s, file="table", with_summary=False)
    return Analysis(
        estimates=as_given(records_table([*estimates.values()], Estimate, report.timezone)),
        alerts=as_given(records_table(alerts, Alert, report.timezone)),
        report=as_given(report_table(report)),
        rejects=as_given(rejects_table(rejects)),
        notes=[*passed_over.notes(), *report.notes, *spelling_notes(e.line for e in lasts)],
    )


def _settings_of(given: Settings | Mapping[str, Any] | str | PathLike[str] | None) -> Settings:
    if isinstance(given, Settings):
        return given
    if isinstance(given, str | PathLike):
        return load_settings(Path(given))
    return parse_settings(given or {})


@contextmanager
def _opened(arrow: Any, mapping: InputSettings, topic: str, *, as_is: bool) -> Iterator[OpenFile]:
    """As a Parquet file, so that a table is read and put in order just as a file is."""
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "table.parquet"))
        write_table(arrow, path)
        try:
            with open_file(path, mapping, topic=topic, as_is=as_is) as opened:
                yield opened
        except DefectwatchError as error:
            message = str(error).replace(path, "the table")
            for words, instead in _IN_A_CALL.items():
                message = message.replace(words, instead)
            raise DefectwatchError(message) from None

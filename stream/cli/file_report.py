"""A report on a file, which goes through the same engine as the service's events."""

import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.report import Question, Report, make_report
from defectwatch.analysis.reporting.keys import Keys
from defectwatch.input.files.reading import open_file
from defectwatch.input.names import spelling_notes
from defectwatch.settings.load import load_settings
from defectwatch.settings.patterns import is_pattern
from defectwatch.tallies.in_memory import TalliesInMemory
from defectwatch.units import printable
from stream.cli import file_options
from stream.cli.passed_over import PassedOver
from stream.cli.reject_output import RejectTally
from stream.cli.replaying import outcomes_of, title_of


class FileReport:
    def __init__(self, config: Path | None, question: Question, as_json: bool) -> None:
        self.rejects = RejectTally(as_json)
        self._settings = settings = load_settings(config)
        self._question = question
        self._tallies = TalliesInMemory(settings.service.max_new_values)
        self._passed_over = PassedOver()
        self._title = ""
        # A slip in the question is told now, and not after a long file.
        question.period(calendar := Calendar(settings.plant), time.time())
        Keys(self._tallies.names, settings, calendar).check(question.keys)

    def read(self, file: str, topic: str | None, encoding: str | None, *, as_is: bool) -> None:
        settings, lines = self._settings, self._question.lines or []
        self._title = title_of(file)
        mapping = file_options.mapping_of(settings, topic, None)
        has_own_lines = mapping.line or mapping.default_line
        if len(lines) == 1 and not (has_own_lines or is_pattern(lines[0])):  # as in `replay`
            mapping = file_options.mapping_of(settings, topic, lines[0])
        with (
            redirect_stdout(sys.stderr),  # rejects in JSON must not be taken for rows
            open_file(
                file, mapping, encoding, topic or settings.kafka.topic, as_is=as_is
            ) as opened,
        ):
            # Only now, so that a wrong column name is reported without waiting for Numba.
            from defectwatch.engine.plant import Plant

            for outcome in outcomes_of(opened, Plant(settings), self.rejects, self._passed_over):
                for counted in outcome.counted:
                    self._tallies.add(counted.events)

    def report(self) -> Report:
        """Its notes account for the rows that are in no count."""
        tallies, passed_over = self._tallies, self._passed_over
        report = make_report(tallies, self._settings, self._question, time.time(), file=self._title)
        left_out = {
            "rejected": self.rejects.count,
            "repeated": passed_over.repeats,
            "skipped (filtered out, or with no count)": passed_over.skipped,
        }
        if counts := [f"{count:,} {why}" for why, count in left_out.items() if count]:
            report.notes.append(f"Rows of the file that are in no count: {', '.join(counts)}.")
        lines = {*tallies.names.of_kind("beta"), *tallies.names.of_kind("gamma")}
        report.notes += map(printable, spelling_notes(sorted(lines)))
        return report

"""Takes a file through the engine, and keeps account of the rows that did not count."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from defectwatch.input.files.reading import OpenFile
from defectwatch.input.rejects import rejects_of, skipped_rows
from stream.cli.file_progress import with_progress
from stream.cli.passed_over import PassedOver
from stream.cli.reject_output import RejectTally

if TYPE_CHECKING:
    from defectwatch.engine.plant import Outcome, Plant


def title_of(file: str) -> str:
    return "standard input" if file == "-" else click.format_filename(file, True)


def outcomes_of(
    opened: OpenFile, plant: "Plant", rejects: RejectTally, passed_over: PassedOver
) -> Iterator["Outcome"]:
    """Of each block, and last of what was still waiting at the file's end."""

    def accounted(outcome: "Outcome") -> Iterator["Outcome"]:
        yield outcome
        for reject in outcome.rejects:
            rejects.add(reject)
        passed_over.repeats += outcome.repeats
        passed_over.late += outcome.late

    for block in with_progress(opened):
        reading = block.read()
        passed_over.skipped += skipped_rows(reading, len(block.numbers))
        outcome = plant.apply(reading.events)
        yield from accounted(outcome)
        problems = sorted(reading.problems + outcome.problems)
        for reject in rejects_of(problems, outcome.accepted_events, partial(opened.reject, block)):
            rejects.add(reject)
    yield from accounted(plant.finish())

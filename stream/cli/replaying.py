"""Takes a file through the engine, showing progress and rejects."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from defectwatch.analysis import replaying
from defectwatch.input.files.reading import OpenFile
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
    shown = opened._replace(blocks=with_progress(opened))
    return replaying.outcomes_of(shown, plant, rejects.add, passed_over)

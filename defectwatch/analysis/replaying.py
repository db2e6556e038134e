"""Takes a file through the engine, and keeps account of the rows that did not count."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from defectwatch.analysis.passed_over import PassedOver
from defectwatch.input.files.reading import OpenFile
from defectwatch.input.rejects import rejects_of, skipped_rows
from defectwatch.records import Reject

if TYPE_CHECKING:
    from defectwatch.engine.plant import Outcome, Plant


def outcomes_of(
    opened: OpenFile, plant: "Plant", on_reject: Callable[[Reject], None], passed_over: PassedOver
) -> Iterator["Outcome"]:
    """Of each block, and last of what was still waiting at the file's end."""

    def accounted(outcome: "Outcome") -> Iterator["Outcome"]:
        yield outcome
        for reject in outcome.rejects:
            on_reject(reject)
        passed_over.repeats += outcome.repeats
        passed_over.late += outcome.late

    for block in opened.blocks:
        reading = block.read()
        passed_over.skipped += skipped_rows(reading, len(block.numbers))
        outcome = plant.apply(reading.events)
        yield from accounted(outcome)
        problems = sorted(reading.problems + outcome.problems)
        for reject in rejects_of(problems, outcome.accepted_events, partial(opened.reject, block)):
            on_reject(reject)
    yield from accounted(plant.finish())

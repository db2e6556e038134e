"""A progress bar over a file's blocks."""

from collections.abc import Iterator

from defectwatch.input.files.block import Block
from defectwatch.input.files.reading import OpenFile
from stream.cli.output import progress


def with_progress(opened: OpenFile) -> Iterator[Block]:
    input_file = opened.input_file
    if input_file.size is None:  # a pipe has no known end, and may be showing something itself
        yield from opened.blocks
        return
    with progress() as bar:
        task = bar.add_task("Reading", total=1)

        def show(doing: str, share: float) -> None:
            bar.update(task, description=doing, completed=share)

        input_file.on_progress = show
        for block in opened.blocks:
            yield block
            show("Reading", input_file.done)

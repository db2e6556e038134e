"""How many rows did not count in the usual way, though they were not rejected."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass
class PassedOver:
    repeats: int = 0
    skipped: int = 0
    late: int = 0

    def notes(self) -> Iterator[str]:
        kinds = [
            (self.repeats, "event", "a repeat", "repeats", ", and counted once"),
            (self.skipped, "row", "skipped", "skipped", ": filtered out, or with no count"),
            (self.late, "event", "late", "late", ": older than what the line had already seen"),
        ]
        for count, noun, one, many, why in kinds:
            if count:
                were = f"{noun} was {one}" if count == 1 else f"{noun}s were {many}"
                yield f"{count:,} {were}{why}."

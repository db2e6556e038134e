"""What one check found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warning", "fault"]
    found: str
    remedy: str = ""

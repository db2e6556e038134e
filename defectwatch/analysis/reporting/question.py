"""What a report is asked, in the words of both the command and the API."""

import csv
import math
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, field

from defectwatch.errors import ReportError
from defectwatch.values import Unreadable, shown, text_of

if TYPE_CHECKING:  # the command asks a service without waiting for NumPy
    from defectwatch.analysis.calendar import Calendar, Period

_TIME = "Such as 2027-03-01 or 2027-03-01T06:00, in the plant's zone"


class Question(Struct, kw_only=True, omit_defaults=True):
    from_: Annotated[str | None, Meta(description=_TIME)] = field(default=None, name="from")
    to: Annotated[str | None, Meta(description="Likewise, and itself left out")] = None
    day: Annotated[str | None, Meta(description="2027-03-31, last or current")] = None
    week: Annotated[str | None, Meta(description="2027-W13, last or current")] = None
    month: Annotated[str | None, Meta(description="2027-03, last or current")] = None
    shift: Annotated[str | None, Meta(description="A shift's name, last or current")] = None
    by: Annotated[str, Meta(description="Keys, with commas between")] = "line"
    line: Annotated[str | None, Meta(description="Only these lines or patterns")] = None
    route: Annotated[str | None, Meta(description="Stations, for their first-pass yield")] = None

    @property
    def keys(self) -> list[str]:
        return _listed("by", self.by)

    @property
    def stations(self) -> list[str]:
        return _listed("route", self.route)

    @property
    def lines(self) -> list[str] | None:
        """None for all."""
        lines = _listed("line", self.line)
        if lines and self.stations:
            raise ReportError("a `route` names its own lines, so give no `line` with it")
        return lines or self.stations or None

    def period(self, calendar: "Calendar", now_s: float, latest_s: float = math.inf) -> "Period":
        return calendar.period(
            from_=self.from_,
            to=self.to,
            shift=self.shift,
            day=self.day,
            week=self.week,
            month=self.month,
            now_s=now_s,
            latest_s=latest_s,
        )


def _listed(which: str, text: str | None) -> list[str]:
    """As in a row of CSV, so that a name in double quotes may hold a comma."""
    try:
        names = next(csv.reader([text or ""], skipinitialspace=True))
        return list(filter(None, map(text_of, names)))
    except (csv.Error, Unreadable):
        raise ReportError(f"`{which}` is {shown(text)}, not names with commas between") from None

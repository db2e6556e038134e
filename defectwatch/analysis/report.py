"""Reports on tallies, whether they are a file's or the archive's."""

from collections.abc import Sequence

from defectwatch.analysis.calendar import Period
from defectwatch.analysis.reporting.document import Row
from defectwatch.analysis.reporting.rows import rows_of
from defectwatch.analysis.reporting.survey import Survey
from defectwatch.settings.load import Settings
from defectwatch.tallies.table import TallySource

__all__ = ["Row", "report_rows"]


def report_rows(
    source: TallySource,
    settings: Settings,
    period: Period,
    by: Sequence[str],
    lines: Sequence[str] | None = None,
) -> list[Row]:
    """One for each combination of the keys `by`. Each of `lines` is a name or a pattern."""
    return rows_of(Survey(source, settings, period, lines), by)

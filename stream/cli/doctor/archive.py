"""Checks that the archive can be read, and says from when it is complete."""

from contextlib import closing
from pathlib import Path

from defectwatch.errors import DefectwatchError
from defectwatch.settings.service import ServiceSettings
from defectwatch.units import format_time
from state.archive.opening import archive_of
from stream.cli.doctor.finding import Finding


def check_archive(
    given: str | None, database: Path, redis: str | None, service: ServiceSettings
) -> Finding:
    try:
        with closing(archive_of(given, database, redis, service)) as archive:
            where = archive.writer.where
            if not archive.writer.exists():
                return Finding("archive", "ok", f"a worker will make it, at {where}")
            from_s = archive.progress().complete_from_s
    except DefectwatchError as error:
        remedy = "Mend it, or check --archive. Its entries wait meanwhile."
        return Finding("archive", "fault", str(error), remedy)
    since = f"from {format_time(int(from_s))}" if from_s else "from the start"
    return Finding("archive", "ok", f"{where}, complete {since}")

"""How far a line has counted each file that was sent to it."""

from collections.abc import Callable, Mapping

from msgspec import Struct, structs

from defectwatch.sent import FileInfo, Period, Stamp, checkpoint

MAX_FILES = 32

_LANDMARKS_THAT_TELL = 3


class OpenRow(Struct, frozen=True, gc=False):
    """A file's last row, which may have been half written, as it was counted."""

    place: int
    count: float
    size: float
    good: float
    time_s: float


class FileMark(Struct, frozen=True, omit_defaults=True):
    """One version of a file. In all versions of one `origin`, the same row has the same id."""

    origin: str
    file: FileInfo  # with only the prefix that a later version would have to match
    counted: int = 0  # the rows up to this place have been, by a `send` that came to its end
    # Earlier versions settled the rows up to this place, and in this period. A new one there is
    # an old one that has changed.
    settled: int = 0
    settled_period: Period | None = None
    open_row: OpenRow | None = None


Marks = Mapping[str, FileMark]  # by version, oldest first
HasCounted = Callable[[str, int], bool]  # whether the line remembers this row of this origin


def with_file(
    marks: Marks, stamp: Stamp, file: FileInfo, has_counted: HasCounted
) -> dict[str, FileMark]:
    """The marks, with one for this version of the file as the newest."""
    mark = marks.get(stamp.version) or _new_mark(
        list(marks.values()), stamp.origin, file, has_counted
    )
    others = [(version, m) for version, m in marks.items() if version != stamp.version]
    if len(others) >= MAX_FILES:
        # A later version can stand for an earlier one, so those go first.
        origins = [m.origin for _, m in others] + [mark.origin]
        del others[next((n for n, o in enumerate(origins) if o in origins[n + 1 :]), 0)]
    return dict([*others, (stamp.version, mark)])


def _new_mark(
    marks: list[FileMark], origin: str, file: FileInfo, has_counted: HasCounted
) -> FileMark:
    whole_rows = checkpoint(max(0, file.rows - file.is_open))
    prefixes = {whole_rows: file.prefixes.get(whole_rows, "")}
    kept = structs.replace(file, prefixes=prefixes, landmarks=[])
    # Plain rows are known only by their path, so those that were since overwritten there are gone.
    latest = {mark.file.path: mark for mark in marks}
    standing = [mark for mark in marks if not mark.file.is_plain or latest[mark.file.path] is mark]
    if shorter := [mark for mark in standing if _has_grown(mark.file, file)]:
        last = max(reversed(shorter), key=lambda mark: mark.file.rows)
        counted = max(mark.counted for mark in shorter)
        return structs.replace(last, file=kept, counted=counted, settled=counted)
    # Such as an export that was edited, or that holds only the last seven days.
    if alike := [m for m in marks if m.origin == origin or _shares_rows(m, file, has_counted)]:
        return FileMark(
            alike[-1].origin,
            kept,
            settled=0 if file.period else max(mark.counted for mark in alike),
            settled_period=_settled(alike, file.line_period),
        )
    return FileMark(origin, kept)


def _has_grown(old: FileInfo, new: FileInfo) -> bool:
    # Plain rows in a file that has been written again, and is no longer, are new ones.
    is_longer = new.rows >= old.rows and (new.size > old.size or not old.is_plain)
    return is_longer and old.prefixes.items() <= new.prefixes.items()


def _shares_rows(mark: FileMark, new: FileInfo, has_counted: HasCounted) -> bool:
    """The same times show that at one path. Elsewhere they may be another station's."""
    old = mark.file
    if not (old.period and old.line_period and new.period):
        return False
    ends = [[row for time_s, row in end if old.line_period.holds(time_s)] for end in new.landmarks]
    if old.path == new.path:
        return any(ends) or old.period.overlaps(new.period)
    return any(
        len(rows) >= _LANDMARKS_THAT_TELL and all(has_counted(mark.origin, row) for row in rows)
        for rows in ends
    )


def _settled(marks: list[FileMark], within: Period | None) -> Period | None:
    """As much of `within` as these files have been counted for, and perhaps more."""
    periods = [
        period
        for mark in marks
        if mark.counted and within and (period := mark.file.past_period)
        if period.first_s <= within.last_s and within.first_s <= period.last_s
    ]
    if not periods:
        return None
    last = max(periods, key=lambda period: (period.last_s, period.rows_at_last))
    return structs.replace(last, first_s=min(period.first_s for period in periods))


def grew_into(old: OpenRow, new: OpenRow) -> bool:
    """Whether one of the row's numbers has gained digits at its end, as 4 does to become 47."""
    was = (old.count, old.size, old.good, old.size - old.count)
    now = (new.count, new.size, new.good, new.size - new.count)
    return old.time_s == new.time_s and any(
        a != b and f"{b:.15g}".startswith(f"{a:.15g}") for a, b in zip(was, now, strict=True)
    )

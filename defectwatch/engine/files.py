"""How far a line has counted each file that was sent to it."""

from collections.abc import Mapping

from msgspec import Struct, structs

from defectwatch.sent import FileInfo, Stamp, checkpoint

MAX_FILES = 32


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
    # Earlier versions settled the rows up to this place, and before this time. A new one there is
    # an old one that has changed.
    settled: int = 0
    settled_s: float = 0
    open_row: OpenRow | None = None


Marks = Mapping[str, FileMark]  # by version, oldest first


def with_file(marks: Marks, stamp: Stamp, file: FileInfo) -> dict[str, FileMark]:
    """The marks, with one for this version of the file as the newest."""
    mark = marks.get(stamp.version) or _new_mark(list(marks.values()), stamp.origin, file)
    others = [(version, m) for version, m in marks.items() if version != stamp.version]
    if len(others) >= MAX_FILES:
        # A later version can stand for an earlier one, so those go first.
        origins = [m.origin for _, m in others] + [mark.origin]
        del others[next((n for n, o in enumerate(origins) if o in origins[n + 1 :]), 0)]
    return dict([*others, (stamp.version, mark)])


def _new_mark(marks: list[FileMark], origin: str, file: FileInfo) -> FileMark:
    whole_rows = checkpoint(max(0, file.rows - file.is_open))
    kept = structs.replace(file, prefixes={whole_rows: file.prefixes.get(whole_rows, "")})
    if shorter := [mark for mark in marks if _has_grown(mark.file, file)]:
        last = max(reversed(shorter), key=lambda mark: mark.file.rows)
        counted = max(mark.counted for mark in shorter)
        return structs.replace(last, file=kept, counted=counted, settled=counted)
    # Such as an export that was edited, or that holds only the last seven days.
    if alike := [mark for mark in marks if mark.origin == origin or _overlaps(mark.file, file)]:
        settled_s = max(mark.file.last_s if mark.counted else mark.settled_s for mark in alike)
        return FileMark(alike[-1].origin, kept, settled_s=settled_s)
    return FileMark(origin, kept)


def _has_grown(old: FileInfo, new: FileInfo) -> bool:
    # Plain rows in a file that has been written again, and is no longer, are new ones.
    is_longer = new.rows >= old.rows and (new.size > old.size or not old.is_plain)
    return is_longer and old.prefixes.items() <= new.prefixes.items()


def _overlaps(old: FileInfo, new: FileInfo) -> bool:
    return old.path == new.path and 0 < new.first_s < old.last_s and old.first_s < new.last_s


def grew_into(old: OpenRow, new: OpenRow) -> bool:
    """Whether one of the row's numbers has gained digits at its end, as 4 does to become 47."""
    was = (old.count, old.size, old.good, old.size - old.count)
    now = (new.count, new.size, new.good, new.size - new.count)
    return old.time_s == new.time_s and any(
        a != b and f"{b:.15g}".startswith(f"{a:.15g}") for a, b in zip(was, now, strict=True)
    )

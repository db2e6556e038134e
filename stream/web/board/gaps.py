"""Where a line's chart says "no events"."""

import numpy as np
from scipy.ndimage import median_filter

from defectwatch.tallies.table import QUARTER_S
from stream.web.board.counts import Counts
from stream.web.board.series import GAP_PAUSES, Span, Window

_NEIGHBOURS = 9


def gaps_of(
    pauses: list[Span],
    counts: Counts,
    window: Window,
    least_s: float,
    complete_from_s: float | None,
) -> list[Span]:
    """The history knows `pauses` to the second, but not old ones, nor late events that fell in one.

    The tallies know those, to the quarter hour.
    """
    empty = [pause for pause in pauses if not _holds_a_quarter(pause, counts)]
    known = [
        (start_s, end_s)
        for start_s, end_s in _long_pauses(counts, least_s)
        if complete_from_s is None or start_s >= complete_from_s
    ]
    gaps: list[Span] = []
    for start_s, end_s in sorted(empty + known):
        if gaps and start_s < gaps[-1][1]:
            gaps[-1] = (gaps[-1][0], max(end_s, gaps[-1][1]))
        elif end_s > window.start and start_s < window.end:
            gaps.append((start_s, end_s))
    return gaps


def _holds_a_quarter(pause: Span, counts: Counts) -> bool:
    start_s, end_s = pause
    return bool(((counts.start_s > start_s) & (counts.start_s + QUARTER_S <= end_s)).any())


def _long_pauses(counts: Counts, least_s: float) -> list[Span]:
    """Each is held against its neighbours, as a line's pace may have changed over the years."""
    starts_s, ends_s = counts.start_s[:-1] + counts.grain_s, counts.start_s[1:]
    pauses_s = ends_s - starts_s
    usual_s = median_filter(pauses_s, _NEIGHBOURS, mode="mirror") if len(pauses_s) > 2 else 0
    is_long = pauses_s > np.maximum(least_s, GAP_PAUSES * usual_s)
    return list(zip(starts_s[is_long].tolist(), ends_s[is_long].tolist(), strict=True))

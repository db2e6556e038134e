"""A line's worst lots, as its own measure of how bad a lot can be by chance.

The model of a lot knows only a spread and a skew. Where bad lots are habitual but all much alike,
it leaves room for far worse ones than ever come. The worst lots show that: their scores lie close
together. An exponential tail is fitted to them (peaks over a threshold), and a lot beyond it is
an outlier too.
"""

import math

from defectwatch.tracking import variation
from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.dtypes import WORST_LOTS, Track

FEWEST_LOTS = 20 * WORST_LOTS  # before that, the worst lots are hardly a tail
MEMORY_LOTS = 3000  # far more than the moments', as only one lot in hundreds tells of the tail
CLOSE_GAP = 0.75  # their mean excess over the least of them, which is 1 where the model is right
TAIL_GAIN = 1.7  # a tail that ends so soon is thinner than the exponential one
_ABOVE = WORST_LOTS - 1  # all but the least


@compiled
def _score(track: Track, count: float, size: float) -> float:
    """Half a high lot's deviance, for each item that a typical lot counts as.

    So lots of any size can be compared, and a score stays true as the variation is learned.
    """
    expected = variation.usual_rate(track) * size
    if not count > expected:
        return 0.0
    share = variation.worth(track, size) / variation.worth(track, track.lots_size)
    return float((count * math.log(count / expected) - count + expected) / size * share)


@compiled
def _excess(track: Track) -> float:
    """The sum of the scores above the least one."""
    total = 0.0
    for i in range(_ABOVE):
        total += track.worst[i] - track.worst[_ABOVE]
    return total


@compiled
def _lie_close(track: Track, doubt: float) -> bool:
    gap = _excess(track) / _ABOVE + doubt
    return bool(gap * variation.worth(track, track.lots_size) < CLOSE_GAP)


@compiled
def is_beyond(track: Track, count: float, size: float, allowed: float) -> bool:
    """Whether the worst lots lie close together, and give this one a tail under `allowed`."""
    # Whole counts tie, and so look closer than they are: there is one defect's worth of doubt.
    least, score = track.worst[_ABOVE], _score(track, count - 1, size)
    if not (0 < least < score and track.worst_of >= FEWEST_LOTS):
        return False
    if not _lie_close(track, _score(track, count, size) - score):
        return False
    # The predictive tail, which allows for the few lots that it is fitted to.
    tail = WORST_LOTS / (track.worst_of + 1) * (1 + (score - least) / _excess(track)) ** -_ABOVE
    return bool(tail < TAIL_GAIN * allowed)


@compiled
def forget(track: Track) -> None:
    track.worst_of = 0.0
    for i in range(WORST_LOTS):
        track.worst[i] = 0.0


@compiled
def note(track: Track, count: float, size: float) -> None:
    worst, score = track.worst, _score(track, count, size)
    if score > worst[_ABOVE]:
        for i in range(WORST_LOTS):
            if score > worst[i]:
                score, worst[i] = worst[i], score
    track.worst_of += 1
    if track.worst_of * min(variation.usual_rate(track) * track.lots_size, 1.0) <= MEMORY_LOTS:
        return
    if not _lie_close(track, 0.0):  # it may be for one freak
        forget(track)
        return
    # Forget half the lots. In an exponential tail, that lowers the worst ones all alike.
    fall = math.log(2) * _excess(track) / _ABOVE
    for i in range(WORST_LOTS):
        worst[i] = max(worst[i] - fall, 0.0)
    track.worst_of /= 2

"""When a message that failed is tried again, and when it is given up."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

_MAX_PAUSE_S = 30
# An outage pauses the whole address. After these failures only the message waits, and longer.
_FIRST_WAITS_S = {"refused": 30, "unanswered": 60}
_FIRST_WAIT_FOR_THE_REST_S = 2
_MAX_WAIT_S = 3600
_MAX_TRIES_FOR_THE_REST = 30  # about a day
# While fewer messages than this are failing, it may be they and not the address.
_FEW = 3


class Failure(NamedTuple):
    kind: Literal[
        "unreachable",  # no message would have got through
        "outage",  # it answered that it cannot take this now
        "refused",  # it answered that it will not take this
        "unanswered",  # it was handed the message, and may well have it
    ]
    reason: str
    reached: frozenset[str] = frozenset()  # the recipients that have the message nonetheless


@dataclass
class _Setback:
    failure: Failure
    tries: int
    not_before_s: float
    is_suspect: bool = False
    is_on_trial: bool = False  # another message has got through since it last failed


class Retries:
    """Of one address, by the messages' ids. Times are passed in."""

    def __init__(self) -> None:
        self._setbacks: dict[str, _Setback] = {}
        self._pause_s = 0.0
        self._paused_until_s = -math.inf

    @property
    def reason(self) -> str | None:
        """Why the message that failed last did so, while any has yet to get through."""
        return next((each.failure.reason for each in reversed(self._setbacks.values())), None)

    def due(self, waiting: Collection[str], now_s: float) -> set[str]:
        """Those of the waiting messages to try now. It forgets any that no longer wait."""
        self._setbacks = {id_: its for id_, its in self._setbacks.items() if id_ in waiting}
        failing = {id_ for id_, its in self._setbacks.items() if its.not_before_s <= now_s}
        untried = set(waiting) - self._setbacks.keys()
        if now_s >= self._paused_until_s or (untried and len(failing) < _FEW):
            return failing | untried
        return set()

    def tries(self, id_: str) -> int:
        return self._setbacks[id_].tries if id_ in self._setbacks else 0

    def is_suspect(self, id_: str) -> bool:
        """Whether it has failed where others have not, and so might spoil a digest."""
        return id_ in self._setbacks and self._setbacks[id_].is_suspect

    def next_s(self) -> float:
        soonest_s = min((its.not_before_s for its in self._setbacks.values()), default=math.inf)
        return max(soonest_s, self._paused_until_s)

    def got_through(self, ids: Collection[str]) -> None:
        """The address works, so what it would not take gets one more try at once."""
        has_mended = not self._setbacks.keys().isdisjoint(ids)
        self._setbacks = {id_: its for id_, its in self._setbacks.items() if id_ not in ids}
        self._pause_s, self._paused_until_s = 0.0, -math.inf
        for setback in self._setbacks.values():
            if not setback.failure.reached:
                setback.not_before_s = -math.inf
                setback.is_suspect, setback.is_on_trial = not has_mended, True

    def pause(self, now_s: float) -> None:
        if now_s >= self._paused_until_s:
            self._pause_s = min(_MAX_PAUSE_S, 2 * self._pause_s or 1)
            self._paused_until_s = now_s + self._pause_s

    def failed(self, id_: str, failure: Failure, now_s: float) -> bool:
        """Whether to try again. No message is given up unless the address is seen to work."""
        last = self._setbacks.pop(id_, None)
        tries = last.tries + 1 if last else 1
        is_suspect = bool(last and last.is_suspect)
        first_wait_s = _FIRST_WAITS_S.get(failure.kind, 0)
        if failure.reached:
            if failure.kind == "refused" or tries > _MAX_TRIES_FOR_THE_REST:
                return False
            first_wait_s = first_wait_s or _FIRST_WAIT_FOR_THE_REST_S
        elif not first_wait_s:
            self.pause(now_s)
        elif last and last.is_on_trial and last.failure.kind == failure.kind:
            return False
        wait_s = min(_MAX_WAIT_S, first_wait_s * 4 ** min(tries - 1, 10))
        self._setbacks[id_] = _Setback(failure, tries, now_s + wait_s, is_suspect)
        return True

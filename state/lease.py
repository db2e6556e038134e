"""Lets one worker at a time do a job."""

import time
from collections.abc import Callable
from contextlib import suppress

from state.store import Store, StoreUnavailableError


class Lease:
    def __init__(
        self,
        store: Store,
        name: str,
        worker: str,
        duration_s: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store = store
        self._name = name
        self._worker = worker
        self._duration_s = duration_s
        self._clock = clock
        self._renewed_s: float | None = None

    def hold(self) -> bool:
        """Take or keep the lease, asking the store about once a second."""
        now_s = self._clock()
        if self._renewed_s is None or now_s - self._renewed_s > 1:
            self._renewed_s = None
            if self._store.lease(self._name, self._worker, self._duration_s):
                self._renewed_s = now_s
        return self._renewed_s is not None

    def release(self) -> None:
        self._renewed_s = None
        with suppress(StoreUnavailableError):  # then it runs out by itself
            self._store.release(self._name, self._worker)

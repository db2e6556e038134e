"""What is wrong with this worker right now, for its log and `/readyz`."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaException

from state.store import StoreUnavailableError

_log = logging.getLogger(__name__)

_RETRY_S = 0.25
_REMIND_S = 60


class Health:
    def __init__(self, stopping: threading.Event | None = None) -> None:
        self.stopping = stopping or threading.Event()
        self.troubles: dict[str, str] = {}
        self.starting: set[str] = set()  # what is not done yet, and is no fault
        self._logged_at_s: dict[str, float] = {}

    def why_not_ready(self) -> list[str]:
        return [f"{job}: {why}" for job, why in list(self.troubles.items())] + list(self.starting)

    @contextmanager
    def surviving_outage(self, job: str) -> Iterator[None]:
        """Swallow an outage of a server and pause, so that the caller's loop tries again."""
        try:
            yield
        except (StoreUnavailableError, ConnectionError) as error:
            self.report(job, str(error))
            self.stopping.wait(_RETRY_S)
        except KafkaException as error:
            self.report(job, f"Kafka: {error.args[0].str()}")
            self.stopping.wait(_RETRY_S)
        else:
            self.clear(job)

    def report(self, job: str, trouble: str) -> None:
        now_s = time.monotonic()
        if job not in self.troubles or now_s - self._logged_at_s[job] > _REMIND_S:
            _log.warning("%s is held up: %s", job, trouble)
            self._logged_at_s[job] = now_s
        self.troubles[job] = trouble

    def clear(self, job: str) -> None:
        if self.troubles.pop(job, None):
            _log.info("%s has resumed", job)

"""Sends to a service's HTTP API."""

import time
from collections.abc import Sequence

from defectwatch.events import Problem
from stream.cli.client import Client, ServiceUnavailableError
from stream.cli.sending.destination import Delivery

# A service that has answered is given time to restart. One that never has is probably not there.
_PATIENCE_S = 60.0
_FIRST_PATIENCE_S = 2.0


class ServiceDestination:
    tells_rejects = True

    def __init__(self, url: str, topic: str | None) -> None:
        self.name = f"{url} (topic {topic})" if topic else url
        self._client = Client(url)
        self._topic = topic
        self._patience_s = _FIRST_PATIENCE_S

    def send(
        self,
        messages: Sequence[bytes],
        keys: Sequence[bytes | None],
        own_keys: Sequence[bytes | None] | None = None,
    ) -> Delivery:
        give_up_s, wait_s = time.monotonic() + self._patience_s, 0.1
        while True:
            try:
                receipt = self._client.post_events(messages, self._topic)
                break
            except ServiceUnavailableError:
                if time.monotonic() + wait_s > give_up_s:
                    raise
                time.sleep(wait_s)
                wait_s = min(2 * wait_s, 2.0)
        self._patience_s = _PATIENCE_S
        problems = [Problem(r.index, r.reason) for r in receipt.rejected]
        return Delivery(receipt.repeats, problems, receipt.late)

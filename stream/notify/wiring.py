"""The jobs that notify: one for each address in the settings, and one that reroutes."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Protocol

from stream.notify.notifier import Notifier
from stream.notify.rerouting import Rerouter
from stream.notify.routes import addresses
from stream.notify.summaries import SummaryNotifier
from stream.worker import Worker


class NotifyJob(Protocol):
    name: str

    def wait_for_alerts(self) -> bool | None: ...

    def tell(self, _: bool) -> None: ...

    def close(self) -> None: ...


def make_notifiers(worker: Worker, has_backlog: bool = False) -> list[NotifyJob]:
    """With `has_backlog`, events can wait to be counted, and a summary waits for them."""
    notifiers = [
        SummaryNotifier(to, worker, has_backlog) if to.is_for_summaries else Notifier(to, worker)
        for to in addresses(worker.settings.notify)
    ]
    return [*notifiers, Rerouter(worker)] if notifiers else []


def link_to(jobs: Sequence[NotifyJob], host: str, port: int) -> None:
    """Unless the settings say otherwise, messages link to where this worker listens."""
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    board_url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    for job in jobs:
        if isinstance(job, Notifier):
            job.wording.board_url = job.wording.board_url or board_url

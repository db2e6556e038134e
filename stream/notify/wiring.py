"""The jobs that notify: one for each address in the settings, and one that reroutes."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Protocol

from stream.notify.notifier import Notifier
from stream.notify.rerouting import Rerouter
from stream.notify.routes import addresses
from stream.worker import Worker


class NotifyJob(Protocol):
    name: str

    def wait_for_alerts(self) -> bool | None: ...

    def tell(self, _: bool) -> None: ...

    def close(self) -> None: ...


def make_notifiers(worker: Worker) -> list[NotifyJob]:
    notifiers = [Notifier(address, worker) for address in addresses(worker.settings.notify)]
    return [*notifiers, Rerouter(worker)] if notifiers else []


def link_to(jobs: Sequence[NotifyJob], host: str, port: int) -> None:
    """Unless the settings say otherwise, messages link to where this worker listens."""
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    board_url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    for job in jobs:
        if isinstance(job, Notifier):
            job.wording.board_url = job.wording.board_url or board_url

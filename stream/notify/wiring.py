"""The jobs that notify: one for each address in the settings, and one that reroutes."""

from collections.abc import Sequence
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


def make_notifiers(worker: Worker) -> list[Notifier]:
    return [Notifier(address, worker) for address in addresses(worker.settings.notify)]


def reroute_stranded(worker: Worker) -> None:
    rerouter = Rerouter(worker)
    for _ in range(2 * bool(worker.settings.notify)):
        rerouter.tell(True)


def link_to(jobs: Sequence[NotifyJob], board_url: str) -> None:
    """Where messages link to, if the settings do not say."""
    for job in jobs:
        if isinstance(job, Notifier):
            job.wording.board_url = job.wording.board_url or board_url

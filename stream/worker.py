"""What all parts of one worker share."""

import os
import socket
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import structs

from defectwatch.settings.load import Settings
from defectwatch.settings.service import ServiceSettings
from state.archive.archive import Archive
from state.archive.opening import open_archive
from state.forms.settings import decode_settings
from state.store import Store
from stream.health import Health
from stream.metrics import Metrics


@dataclass
class Backlog:
    """How far counting is behind. A source that can fall behind keeps it up to date."""

    events: Mapping[tuple[str, int], int] = field(default_factory=dict)  # by topic and partition
    # Every event written before this time has been counted, by whichever worker.
    caught_up_to_s: float = 0.0

    @property
    def total(self) -> int:
        return sum(self.events.values())

    @property
    def is_long(self) -> bool:
        return self.total >= 100_000  # a worker that keeps up has fewer waiting


def _new_name() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"


@dataclass(frozen=True)
class Worker:
    settings: Settings
    store: Store
    name: str = field(default_factory=_new_name)
    health: Health = field(default_factory=Health)
    metrics: Metrics = field(default_factory=Metrics)
    backlog: Backlog = field(default_factory=Backlog)
    archive: Archive = field(default_factory=lambda: open_archive(None, ServiceSettings()))

    def settings_in_force(self) -> Settings:
        """Its own, with the line tables that all workers follow. Asks the store, so it blocks."""
        stored = self.store.settings()
        tables = decode_settings(stored) if stored else self.settings
        return structs.replace(self.settings, defaults=tables.defaults, lines=tables.lines)

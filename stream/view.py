"""Reads lines from the store as estimates, whichever worker counted them."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from defectwatch.engine.estimates import estimates_of
from defectwatch.engine.lines import Lines
from defectwatch.records import Alert, Estimate, Repeats
from defectwatch.settings.lookup import LineTables
from state.forms.lines import StoredLine, read_lines
from state.forms.settings import decode_settings
from state.store import Store


class LineView(NamedTuple):
    version: bytes
    estimate: Estimate
    open_alerts: tuple[Alert, ...]
    home: str
    heard_s: float  # on the service's clock, when it last inspected something
    repeats: Mapping[str, Repeats]


class View:
    """Always up to date with the store. Only lines that have changed are worked out again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._generation = b""
        self._scratch = Lines(LineTables())
        self._scratch_lock = threading.Lock()
        self._cache: dict[str, LineView] = {}
        self._cache_generation = b""
        self._cache_lock = threading.Lock()

    def read(self, names: Sequence[str]) -> dict[str, LineView]:
        """Those of these lines that exist."""
        views = {}
        for stored in read_lines(self._store, names):
            with self.holding(stored) as lines:
                for slot, estimate in enumerate(estimates_of(lines, range(len(lines)))):
                    version, home, state = stored[estimate.line]
                    open_alerts = lines.notes(slot).open_alerts
                    views[estimate.line] = LineView(
                        version, estimate, open_alerts, home, state.heard_s, state.notes.repeats
                    )
        return views

    def all(self) -> list[LineView]:
        """Every line, by name."""
        with self._cache_lock:
            settings = self._store.settings()
            generation = settings.version if settings else b""
            cache = self._cache if generation == self._cache_generation else {}
            versions = self._store.versions()
            stale = [
                name
                for name, version in versions.items()
                if name not in cache or cache[name].version != version
            ]
            cache.update(self.read(stale))
            self._cache = {name: cache[name] for name in sorted(versions) if name in cache}
            self._cache_generation = generation
            return list(self._cache.values())

    @contextmanager
    def holding(self, stored: Mapping[str, StoredLine]) -> Iterator[Lines]:
        """Just these lines, in this order, under the settings that are in force."""
        with self._scratch_lock:
            settings = self._store.settings()
            if settings and settings.version != self._generation:
                self._scratch = Lines(decode_settings(settings))
                self._generation = settings.version
            self._scratch.clear()
            self._scratch.load({name: line.state for name, line in stored.items()})
            yield self._scratch

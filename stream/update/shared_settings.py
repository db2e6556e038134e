"""The line settings in the store: those of the worker that started last, which all then use."""

import logging

from msgspec import structs

from defectwatch.engine.lines import Lines
from defectwatch.errors import SettingsError
from defectwatch.events import MODEL_NAMES
from defectwatch.settings.load import Settings
from defectwatch.settings.lookup import LineTables
from state.forms.lines import read_lines
from state.forms.settings import decode_settings, encode_settings, upgraded_settings
from state.store import Store

_log = logging.getLogger(__name__)


class SharedSettings:
    """Making one puts these settings in force, and upgrades a store of an earlier format."""

    def __init__(self, store: Store, own: Settings) -> None:
        self._store = store
        self._own = own
        self._shared = encode_settings(own)
        store.put_settings(self._shared)

    @property
    def generation(self) -> bytes:
        return self._shared.version

    def in_force(self) -> Settings:
        """This worker's settings, with the line tables that the store has now."""
        stored = self._store.settings()
        if stored is None:
            _log.warning("the store has been emptied")
        elif (found := upgraded_settings(stored)) != self._shared:
            _log.warning("a worker started with other line settings; using those from now on")
            self._shared = found
        if stored != self._shared:  # emptied, or back at an earlier format after a failover
            self._store.put_settings(self._shared)
        tables = decode_settings(self._shared)
        return structs.replace(self._own, defaults=tables.defaults, lines=tables.lines)


def refuse_misfits(store: Store, tables: LineTables) -> None:
    """`limit = 2`, meant as 2%, is a valid Gamma limit, and would switch a Beta line's rule off.

    Settings that name another `model` outright are let through, and wait for a reset.
    """
    profile_for = Lines(tables).profile_for
    profiles = {name: profile_for(name) for name in store.versions()}
    at_risk = [name for name, p in profiles.items() if p.objections and p.settings.model is None]
    for stored in read_lines(store, at_risk):
        for name, line in stored.items():
            model = line.state.facts.model
            if objection := profiles[name].objections.get(model):
                raise SettingsError(
                    f"line {name!r} is a {MODEL_NAMES[model]} line, and in its settings "
                    f"{objection}. To change its model, set `model` and reset it."
                )

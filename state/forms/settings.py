"""The line settings that all workers of a deployment use."""

import logging
from typing import Any

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_digest

from defectwatch.settings.line import LineSettings
from defectwatch.settings.lookup import LineTables, Table
from state.store import FORMAT, Versioned

_log = logging.getLogger(__name__)


class _Form(Struct, kw_only=True):
    version: int = 1
    defaults: Table = {}
    lines: dict[str, Table] = {}


_decode = msgspec.json.Decoder(_Form).decode


def encode_settings(tables: LineTables) -> Versioned:
    """The generation covers the format. So a worker of an earlier release, whose commit compares
    only the generation, is shut out by the same write that upgrades the store."""
    form = _Form(version=FORMAT, defaults=tables.defaults, lines=tables.lines)
    written = msgspec.json.encode(form)
    return Versioned(xxh3_64_digest(written), written)


def decode_settings(stored: Versioned) -> LineTables:
    """Without what a newer worker wrote and this one does not know."""
    form = _decode(stored.state)
    lines = {name: _known(table) for name, table in form.lines.items()}
    return LineTables(defaults=_known(form.defaults), lines=lines)


def upgraded_settings(stored: Versioned) -> Versioned:
    """The same, if they are of the present format."""
    is_present = _decode(stored.state).version == FORMAT
    return stored if is_present else encode_settings(decode_settings(stored))


def _known(table: Table) -> Table:
    if _fits(table):
        return table
    known: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, list):
            value = [item for item in value if _fits({key: [item]})]
        if _fits({key: value}):
            known[key] = value
        if known.get(key) != table[key]:
            _log.warning("passing over a newer worker's %r = %r: upgrade this one", key, table[key])
    return known


def _fits(table: Table) -> bool:
    try:
        msgspec.convert(table, LineSettings)
    except msgspec.ValidationError:
        return False
    return True

"""Format 1 kept resets and notes only among the alerts, where newer alerts push them out."""

from collections import defaultdict
from contextlib import suppress

import msgspec

from defectwatch.records import Action
from state import keys
from state.store import Append, Commit, ConflictError, Store, slices

_decode = msgspec.json.Decoder(Action).decode


def keep_earlier_actions(store: Store) -> None:
    """Copies them to the logs of actions, if those are still empty."""
    settings, (kept,) = store.settings(), store.read_logs([keys.ACTIONS], 1)
    if kept or not settings:
        return
    found: dict[bytes, Action] = {}
    for logs in slices([keys.ALERTS, *map(keys.alerts_log, store.versions())]):
        records = (record for log in store.read_logs(logs) for record in log)
        found |= {r: _decode(r) for r in records if r.startswith(b'{"type":"action"')}
    by_log = defaultdict(list)
    for record, action in sorted(found.items(), key=lambda each: each[1].ts or ""):
        by_log[keys.ACTIONS].append(record)
        by_log[keys.actions_log(action.line)].append(record)
    appends = [Append(log, records, keys.ACTIONS_KEPT) for log, records in by_log.items()]
    with suppress(ConflictError):  # a worker with other settings has started, and does this too
        if appends:
            store.commit(
                Commit(worker="upgrade", read_generation=settings.version, appends=appends)
            )

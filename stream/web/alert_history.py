"""The alert history, put together from the logs that the sink writes and the lines' own state."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import msgspec
from msgspec import structs

from defectwatch.records import Action, Alert, Repeats
from state import keys
from state.store import Store
from stream.view import View

Record = Alert | Action

_decode = msgspec.json.Decoder(Record).decode


def alert_history(store: Store, view: View, line: str | None, limit: int | None) -> list[Record]:
    """Oldest first. The latest records are all there, and before them repeats are folded."""
    latest = _latest(store, line)
    if limit and len(latest) >= limit:
        return latest[-limit:]
    views = view.all() if line is None else list(view.read([line]).values())
    open_alerts = [alert for each in views for alert in each.open_alerts]
    repeats = {first: its for each in views for first, its in each.repeats.items()}
    folded = folded_history(store, line, open_alerts, repeats, limit)
    # Read again, so that whatever it lacks is older than all that it has.
    return _merged(folded, _latest(store, line))[-(limit or 0) :]


def folded_history(
    store: Store,
    line: str | None,
    open_alerts: Iterable[Alert],
    repeats: Mapping[str, Repeats],
    newest: int | None = None,
) -> list[Record]:
    """Oldest first, with one entry for an alert and its repeats. However many alerts have come
    since, it has the open alerts and the actions."""
    logs = [keys.ACTIONS, keys.ALERTS]
    if line is not None:
        logs = [keys.actions_log(line), keys.alerts_log(line)]
    actions, logged = (map(_decode, log) for log in store.read_logs(logs, newest))
    lasting = sorted(chain[Record](open_alerts, actions), key=lambda record: record.ts or "")
    return [
        structs.replace(record, repeats=repeats[record.id]) if record.id in repeats else record
        for record in _merged(lasting, logged)
    ]


def find_alert(
    store: Store, open_alerts: Sequence[Alert], line: str | None, alert_id: str
) -> Alert | None:
    def candidates() -> Iterable[Record]:
        yield from open_alerts
        yield from _latest(store, line)
        yield from folded_history(store, line, (), {})

    return next((a for a in candidates() if isinstance(a, Alert) and a.id == alert_id), None)


def _latest(store: Store, line: str | None) -> list[Record]:
    (log,) = store.read_logs([keys.LATEST_RECORDS])
    return [record for record in map(_decode, log) if line in (None, record.line)]


def _merged(reaching_further: Iterable[Record], fuller: Iterable[Record]) -> list[Record]:
    later = list(fuller)
    known = {record.id for record in later}
    earlier = {record.id: record for record in reaching_further if record.id not in known}
    return [*earlier.values(), *later]

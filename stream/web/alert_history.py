"""The alert history, put together from the logs that the sink writes and the lines' own state."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import msgspec
from msgspec import structs

from defectwatch.records import Action, Alert, Repeats
from state import keys
from state.store import Store
from stream.notify.readable import readable
from stream.view import View

Record = Alert | Action

REPEATS_LISTED = 200

_decode = msgspec.json.Decoder(Record).decode


def alert_history(store: Store, view: View, line: str | None, limit: int | None) -> list[Record]:
    """Oldest first. A program that keeps asking sees every record, as a cause's latest repeats are
    listed. Its first alert counts them all, once any is not."""
    if line is None and limit and limit <= REPEATS_LISTED:
        latest = _latest(store, None, limit)
        if len(latest) == limit:
            return latest
    views = view.all() if line is None else list(view.read([line]).values())
    open_alerts = [alert for each in views for alert in each.open_alerts]
    # In this order, so that whatever the latest records lack is older than all of them.
    records = _merged(folded_history(store, line, open_alerts, {}, limit), _latest(store, line))
    listed, seen = [], Counter[str | None]()
    for record in reversed(records):
        first = record.repeat_of if isinstance(record, Alert) else None
        seen[first] += 1
        if first is None or seen[first] <= REPEATS_LISTED:
            listed.append(record)
    unlisted = {
        first: repeats
        for each in views
        for first, repeats in each.repeats.items()
        if repeats.count > min(seen[first], REPEATS_LISTED)
    }
    return _counted(listed[:limit][::-1], unlisted)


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
    actions, logged = (readable(log, _decode) for log in store.read_logs(logs, newest))
    lasting = sorted(chain[Record](open_alerts, actions), key=lambda record: record.ts or "")
    return _counted(_merged(lasting, logged), repeats)


def find_alert(
    store: Store, open_alerts: Sequence[Alert], line: str | None, alert_id: str
) -> Alert | None:
    def candidates() -> Iterable[Record]:
        yield from open_alerts
        yield from _latest(store, line)
        yield from folded_history(store, line, (), {})

    return next((a for a in candidates() if isinstance(a, Alert) and a.id == alert_id), None)


def _latest(store: Store, line: str | None, newest: int | None = None) -> list[Record]:
    (log,) = store.read_logs([keys.LATEST_RECORDS], newest)
    # Inside a text the quotes would be escaped, so this can only be the field.
    field = b"" if line is None else b'"line":' + msgspec.json.encode(line)
    return list(readable((record for record in log if field in record), _decode))


def _counted(records: Iterable[Record], repeats: Mapping[str, Repeats]) -> list[Record]:
    return [structs.replace(r, repeats=repeats[r.id]) if r.id in repeats else r for r in records]


def _merged(reaching_further: Iterable[Record], fuller: Iterable[Record]) -> list[Record]:
    later = list(fuller)
    known = {record.id for record in later}
    earlier = {record.id: record for record in reaching_further if record.id not in known}
    return [*earlier.values(), *later]

"""A service's engine on a clock that the test sets, saved and loaded between any two calls."""

import tomllib

import numpy as np

from defectwatch.controls import Reset
from defectwatch.events import Messages, Tick
from defectwatch.input.files.reading import open_file
from defectwatch.input.reader import Reader
from defectwatch.settings.load import parse_settings
from state.sqlite_store import SqliteStore
from stream.cli.sending.destination import Delivery
from stream.cli.sending.rows import RowSender
from stream.sources.source import Batch, Parcel
from stream.view import View
from tests.harness.parts import updater_of
from tests.reading import encoded

NOW_S = 1_790_000_000.0
HOUR_S, DAY_S = 3600, 86_400


class ClockedService:
    """It is also a destination for `send`. `rejects` holds the reason of each."""

    name, tells_rejects = "the test's service", True

    def __init__(self, settings=""):
        self.settings = parse_settings(tomllib.loads(settings))
        self.now_s, self.store = NOW_S, SqliteStore(None)
        self.alerts, self.rejects = [], []
        self._reader = Reader(self.settings.input)
        self.restart()

    def restart(self):
        self._updater = updater_of(self.store, self.settings, clock=lambda: self.now_s)

    def apply(self, item, problems=()):
        committed = self._updater.commit(Batch(parcels=[Parcel(item, None, list(problems))]))
        (outcome,) = committed.outcomes
        self.alerts += [record for record in committed.records if hasattr(record, "rule")]
        self.rejects += [each.reason for each in (*outcome.problems, *outcome.rejects)]
        return outcome

    def post(self, *events, after_s=0):
        self.now_s += after_s
        arrival = np.full(len(events), self.now_s)
        messages = Messages(values=encoded(events), times_s=lambda: arrival)
        return self.apply(*self._reader.read(messages))

    def send(self, messages, keys, own_keys=None):
        outcome = self.post(*messages)
        return Delivery(outcome.repeats, outcome.problems, outcome.late)

    def wait(self, duration_s):
        self.now_s += duration_s
        self.apply(Tick(now_s=self.now_s, watching_since_s=NOW_S))

    def reset(self, line):
        self.apply(Reset(id="reset", line=line, time_s=self.now_s))

    def estimate(self, line="a"):
        return View(self.store).read([line])[line].estimate

    def totals(self):
        estimates = [view.estimate for view in View(self.store).all()]
        return {e.line: (e.total.count, e.total.size) for e in estimates}


def send_file(path, service, anew=False, skip=0):
    """What `send` does. Returns its totals."""
    mapping, window = service.settings.input, service.settings.service.id_window
    with open_file(str(path), mapping) as opened:
        sender = RowSender(opened.input_file, mapping, service, window)
        assert len(list(sender.send(opened.blocks, skip, anew=anew))) == sender.totals.rejected
    return sender.totals

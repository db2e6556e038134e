"""Alerts from earlier shifts, from a running service and both kinds of archive."""

import uuid
from datetime import UTC, datetime

import msgspec
import pytest

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.summary import Summary
from defectwatch.settings.load import parse_settings
from stream.notify.summary_wording import summary_message
from tests.harness.worker import Worker

START_S = datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def lots(line, *stretches):
    """A lot an hour. Each stretch is (hours, defective)."""
    counts = [defective for hours, defective in stretches for _ in range(hours)]
    lot = {"line": line, "inspected": 1000}
    return [lot | {"defective": k, "ts": START_S + 3600 * n} for n, k in enumerate(counts)]


@pytest.mark.parametrize("archive", ["sqlite", "postgres"])
def test_an_alert_that_was_open_when_the_shift_began_is_in_its_summary(archive, request):
    where = ["--deployment", f"t{uuid.uuid4().hex[:8]}"]
    if archive == "postgres":
        where += ["--archive", request.getfixturevalue("postgres").url]
    with Worker('[defaults]\nlimit = "2%"\nrules_off = ["bad_lot"]', *where) as worker:
        worker.send(lots("ignored", (30, 5), (90, 100)) + lots("seen", (31, 5), (89, 100)))
        worker.send(lots("passed", (32, 5), (48, 100), (40, 5)))
        worker.send(lots("over", (30, 5), (5, 100), (85, 5)))
        (alert, *_) = worker.json("/api/alerts?open=true&line=seen")
        worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "fitter", "why": "part ordered"})

        def told(day):
            summary = msgspec.convert(worker.json(f"/api/summary?day={day}"), Summary)
            causes = [cause for cause in summary.causes if cause.rules[0] == "limit"]
            return summary, [(c.line, c.state, [r.by for r in c.reactions]) for c in causes]

        summary, causes = told("2026-03-03")
        assert causes == [("ignored", "open", []), ("seen", "open", []), ("passed", "resolved", [])]
        assert all(cause.is_carried_over for cause in summary.causes)
        assert not any(cause.is_carried_over for cause in told("2026-03-02")[0].causes)
        assert told("2026-03-01")[1] == []
        # The acknowledgement bears the service's time, which is long after those shifts.
        later = worker.json("/api/summary?shift=current")
        assert [(c["line"], c["is_unattended"]) for c in later["causes"]] == [
            ("ignored", True),
            ("seen", False),
        ]
    body = summary_message(summary, Calendar(parse_settings({}).plant), None).body
    assert "- Since 2026-03-02 06:00, ignored: limit, still open. Nobody reacted." in body

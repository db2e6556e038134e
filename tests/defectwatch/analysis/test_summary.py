"""A night shift over the end of a month and of summer time, through the engine."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from defectwatch.analysis.calendar import Calendar
from defectwatch.analysis.reactions import causes_of
from defectwatch.analysis.summary import shift_named, summarise
from defectwatch.controls import Ack, Reset
from defectwatch.engine.plant import Plant
from defectwatch.errors import ReportError
from defectwatch.settings.load import parse_settings
from defectwatch.tallies.in_memory import TalliesInMemory
from tests.harness.plant_data import read

SETTINGS = parse_settings(
    {
        "plant": {
            "timezone": "America/Chicago",
            "shifts": {"early": "06:00-14:00", "late": "14:00-22:00", "night": "22:00-06:00"},
            "days": "mon-sat",
        },
        "defaults": {"limit": "2%"},
        "lines": {"press-*": {"area": "presses"}, "camera": {"false_reject_rate": "5%"}},
    }
)
CALENDAR = Calendar(SETTINGS.plant)
START_S = datetime(2026, 10, 31, 22, tzinfo=ZoneInfo("America/Chicago")).timestamp()
HOUR_S = 3600
NOW_S = START_S + 48 * HOUR_S


class Night:
    """Times are hours from its start. It lasts nine."""

    def __init__(self):
        self._plant, self._tallies, self._records = Plant(SETTINGS), TalliesInMemory(99), []

    def run(self, line, from_h, to_h, defective, **more):
        """Four lots of 1,000 an hour."""
        times_s = (START_S + 900 * n for n in range(4 * from_h, 4 * to_h))
        lot = {"line": line, "inspected": 1000, "defective": defective, **more}
        self._apply(read([lot | {"ts": time_s} for time_s in times_s]))

    def ack(self, line, at_h, by):
        alert = next(r for r in self._records[::-1] if r.line == line and r.cause)
        names = {"episode": alert.episode, "cause": alert.cause, "id": by, "by": by, "why": "seen"}
        self._apply(Ack(line=line, time_s=START_S + at_h * HOUR_S, **names))

    def reset(self, line, at_h, by):
        self._apply(Reset(id=by, line=line, time_s=START_S + at_h * HOUR_S, by=by, why="mended"))

    def _apply(self, item):
        outcome = self._plant.apply(item)
        self._records += outcome.records
        for counted in outcome.counted:
            self._tallies.add(counted.events)

    def summary(self, **options):
        records = [r for r in self._records if datetime.fromisoformat(r.ts).timestamp() >= START_S]
        shift = shift_named(CALENDAR, "2026-10-31", "night", NOW_S)
        return summarise(self._tallies, records, SETTINGS, shift, now_s=NOW_S, **options)


def told(summary):
    return [
        (c.line, c.state, [(r.action, r.by) for r in c.reactions])
        for c in summary.causes
        if c.rules[0] == "limit"
    ]


def test_totals_and_the_worst_lines_are_of_the_nine_hours():
    night = Night()
    for line, before, during in [
        ("press-1", 5, 9),  # worse than usual
        ("press-2", 30, 30),  # as ever, over its limit
        ("press-3", 15, 10),  # better than usual
        ("camera", 60, 60),  # false rejects
    ]:
        night.run(line, -24, 0, before)
        night.run(line, 0, 9, during, defect_type=f"of {line}")
        night.run(line, 9, 12, 500)
    summary = night.summary()
    assert (summary.start, summary.end) == (
        "2026-10-31T22:00:00-05:00",
        "2026-11-01T06:00:00-06:00",
    )
    assert [(row["count"], row["size"]) for row in summary.totals] == [(36 * 109, 4 * 36_000)]
    assert [(r["line"], r["excess"], r["limit"], r["defect_type"]) for r in summary.worst] == [
        ("press-2", 0, 0.02, "of press-2"),
        ("press-1", 36 * 4, 0.02, "of press-1"),
        ("camera", 0, None, "of camera"),
    ]
    assert [(row["area"], row["count"]) for row in summary.areas] == [
        ("presses", 1764),
        (None, 2160),
    ]
    assert (summary.earlier.shift, str(summary.later.day)) == ("late", "2026-11-02")  # a Monday
    assert told(summary) == []

    some = night.summary(wants=lambda line: line == "press-1", complete_from_s=START_S + HOUR_S)
    assert (some.lines, some.totals[0]["count"]) == (1, 36 * 9)
    assert some.complete_from == "2026-10-31T23:00:00-05:00"
    assert night.summary(wants=lambda _: False).totals == []


def test_each_cause_has_its_own_reactions_even_after_the_shift():
    night = Night()
    for hour, line in enumerate(["seen", "mended", "passed", "ignored", "yesterday"], 1):
        began_h = -2 if line == "yesterday" else hour
        night.run(line, -24, began_h, 5)
        night.run(line, began_h, 6, 100)
    night.ack("seen", 9.5, "early lead")
    night.reset("mended", 6, "fitter")
    night.run("passed", 6, 30, 5)
    night.run("passed", 30, 32, 100)
    night.reset("passed", 32, "for another fault")
    night.ack("yesterday", 3, "night lead")
    summary = night.summary()
    assert told(summary) == [
        ("seen", "open", [("ack", "early lead")]),
        ("mended", "resolved", [("reset", "fitter")]),
        ("passed", "resolved", []),
        ("ignored", "open", []),
    ]
    assert [c.line for c in summary.causes if c.is_unattended] == ["passed", "ignored"]
    (old,) = [cause for cause in summary.causes if cause.line == "yesterday"]
    assert ([r.by for r in old.reactions], summary.other_reactions) == (["night lead"], [])


def test_an_earlier_shifts_acknowledgement_stays_with_its_open_alert():
    night = Night()
    night.run("old", -24, -6, 5)
    night.run("old", -6, 9, 100)
    night.ack("old", -3, "late lead")
    (cause,), others = causes_of(night._records, START_S, START_S + 9 * HOUR_S)
    assert (cause.is_carried_over, cause.state, others) == (True, "open", [])
    assert [r.by for r in cause.reactions] == ["late lead"]


def test_a_reset_with_no_alert_is_listed_too():
    night = Night()
    night.run("quiet", -5, 5, 5)
    night.reset("quiet", 5, "new tool")
    assert [(r.line, r.by) for r in night.summary().other_reactions] == [("quiet", "new tool")]


@pytest.mark.parametrize(
    ("day", "name", "found"),
    [
        (None, None, "2026-11-02 early"),
        (None, "current", "2026-11-02 late"),
        (None, "night", "2026-10-31 night"),
        ("2026-10-30", None, "2026-10-30 night"),
        ("2026-11-02", None, "2026-11-02 late"),
    ],
)
def test_choosing_a_shift(day, name, found):
    shift = shift_named(CALENDAR, day, name, NOW_S)  # Monday, 21:00
    assert f"{shift.day} {shift.name}" == found


@pytest.mark.parametrize(
    ("day", "name", "said"),
    [
        ("2026-11-01", None, "no shift has begun on"),
        ("2026-11-02", "night", "there are early, late"),
        ("2026-12-02", None, "no shift has begun on"),
        (None, "swing", "early, late, night"),
        ("2026-11-02", "last", "not both"),
        ("Monday", None, "write it like"),
    ],
)
def test_a_shift_that_there_never_was(day, name, said):
    with pytest.raises(ReportError, match=said):
        shift_named(CALENDAR, day, name, NOW_S)

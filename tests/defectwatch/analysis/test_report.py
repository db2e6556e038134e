"""Reports against plain sums of the events."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from defectwatch.analysis.report import Question, make_report
from defectwatch.analysis.reporting import sums, survey
from defectwatch.errors import ReportError
from defectwatch.settings.load import parse_settings
from tests.harness.tallied import InParts, Simulated, tallied

ZONE = ZoneInfo("Europe/Berlin")  # its clocks go forward on 28 March 2027, and back on 31 October
SETTINGS = parse_settings(
    {
        "plant": {
            "timezone": ZONE.key,
            "shifts": {"early": "06:00-14:00", "night": "22:00-06:00"},
            "days": "thu-tue",
        },
        "input": {"product": "part", "tags": ["cavity", "model", "quarter"]},
        "lines": {"mould-*": {"area": "moulding", "cost": 2.5}, "cloth": {"cost": 10}},
    }
)
NOW_S = 1_900_000_000


def make_events():
    rng, events = random.Random(3), []
    for month, day in ((2, 20), (10, 25)):
        at = datetime(2027, month, day, tzinfo=UTC)
        for _ in range(4000):
            at += timedelta(seconds=rng.randrange(2000 if month == 2 else 500))
            line = rng.choice(["mould-2", "mould-10", "pack", "cloth"])
            bad, size = rng.randrange(6), rng.randrange(50, 200)
            event = {"line": line, "ts": at.isoformat(), "part": rng.choice(["a", "b", None])}
            event |= {"cavity": rng.choice("123"), "defect_type": rng.choice(["gap", "burr", None])}
            if line == "cloth":
                events.append(event | {"defects": bad, "exposure": size / 4})
            else:
                events.append(event | {"defective": bad, "inspected": size})
    return events


EVENTS = make_events()


def keys_of(event):
    clock = datetime.fromisoformat(event["ts"]).astimezone(ZONE)
    day, yesterday = clock.date(), clock.date() - timedelta(days=1)
    shift = None
    if clock.hour < 6:
        if yesterday.weekday() != 2:
            day, shift = yesterday, "night"
    elif day.weekday() != 2:
        shift = "early" if clock.hour < 14 else "night" if clock.hour >= 22 else None
    return event | {
        "area": "moulding" if event["line"].startswith("mould") else None,
        "product": event["part"],
        "shift": shift,
        "day": day.isoformat(),
        "week": "{}-W{:02}".format(*day.isocalendar()),
        "month": day.isoformat()[:7],
        "clock": clock.isoformat()[:16],
        "model": "gamma" if "exposure" in event else "beta",
        "count": event.get("defects", event.get("defective")),
        "size": event.get("exposure", event.get("inspected")),
    }


KEYED = [keys_of(event) for event in EVENTS]


def plain(by, wanted=lambda event: True):
    found = defaultdict(lambda: (0, 0))
    for event in filter(wanted, KEYED):
        key = tuple(event[name] for name in [*by, "model"])
        found[key] = (found[key][0] + event["count"], found[key][1] + event["size"])
    return dict(found)


def by_keys(rows, by, *figures):
    found = {tuple(r[name] for name in [*by, "model"]): tuple(map(r.get, figures)) for r in rows}
    assert len(found) == len(rows)
    return found


@pytest.fixture(scope="module")
def source():
    return tallied(EVENTS, SETTINGS)


def report(source, settings=SETTINGS, complete_from_s=None, **asked):
    return make_report(source, settings, Question(**asked), NOW_S, complete_from_s=complete_from_s)


@pytest.mark.parametrize(
    "by", ["", "line", "area,product", "day,shift", "week,line", "month,cavity", "shift,week,month"]
)
@pytest.mark.parametrize(
    ("asked", "wanted"),
    [
        ({}, lambda e: True),
        ({"month": "2027-10"}, lambda e: e["month"] == "2027-10"),
        ({"week": "2027-W12"}, lambda e: e["week"] == "2027-W12"),
        ({"day": "2027-10-30"}, lambda e: e["day"] == "2027-10-30"),
        ({"to": "2027-03-28T03:00"}, lambda e: e["clock"] < "2027-03-28T03:00"),
        (
            {"from_": "2027-03-01", "to": "2027-04-01T05:45"},
            lambda e: "2027-03-01" <= e["clock"] < "2027-04-01T05:45",
        ),
        (
            {"month": "2027-03", "shift": "night", "line": "mould-*,cloth"},
            lambda e: (e["month"], e["shift"]) == ("2027-03", "night") and e["line"] != "pack",
        ),
    ],
)
def test_rows_are_the_plain_sums(source, by, asked, wanted):
    found = report(source, by=by, **asked)
    assert by_keys(found.rows, found.by, "count", "size") == plain(found.by, wanted)
    assert by_keys(found.totals, [], "count", "size") == plain([], wanted)
    assert all(r["lower"] <= r["rate"] == r["count"] / r["size"] <= r["upper"] for r in found.rows)


@pytest.mark.parametrize("by", ["line", "day,cavity", "defect_type,week"])
def test_the_parts_that_tallies_come_in_change_nothing(source, by, monkeypatch):
    whole = report(source, by=by, month="2027-03")
    monkeypatch.setattr(survey, "_MOST_KEPT", 100)
    in_parts = report(InParts(source, 37), by=by, month="2027-03")
    assert in_parts.rows == [pytest.approx(row) for row in whole.rows]


def test_rows_are_in_a_natural_order_with_whole_numbers_and_costs(source):
    rows = report(source).rows
    assert [row["line"] for row in rows] == ["cloth", "mould-2", "mould-10", "pack"]
    assert [type(row[name]) for row in rows[1:] for name in ("count", "size")] == [int] * 6
    assert [r["cost"] and r["cost"] / r["count"] for r in rows] == [10, 2.5, 2.5, None]
    assert [row["ppm"] for row in rows] == [
        None,
        *(pytest.approx(r["rate"] * 1e6) for r in rows[1:]),
    ]
    assert [r["shift"] for r in report(source, by="shift", line="pack").rows] == [
        *("early", "night", None)
    ]


def test_defect_types_add_up_and_each_has_the_size_of_its_whole(source):
    found = report(source, by="line,defect_type", month="2027-03")
    counts, sizes = (plain(by, lambda e: e["month"] == "2027-03") for by in (found.by, ["line"]))
    before = [plain(by, lambda e: e["month"] == "2027-02") for by in (found.by, ["line"])]
    assert by_keys(found.rows, found.by, "count", "size", "share", "previous_rate") == {
        (line, kind, model): (
            count,
            sizes[line, model][1],
            count / sizes[line, model][0],
            before[0][line, kind, model][0] / before[1][line, model][1],
        )
        for (line, kind, model), (count, _) in counts.items()
    }
    of_items = [row["count"] for row in found.pareto if row["model"] == "beta"]
    assert of_items == sorted(of_items, reverse=True)
    assert sum(of_items) == found.totals[0]["count"]
    for cost, row in zip([10] * 3 + [2.5] * 6, found.rows, strict=False):
        assert row["cost"] == cost * row["count"]


@pytest.mark.parametrize(
    ("asked", "before"),
    [
        ({"month": "2027-03"}, lambda e: e["month"] == "2027-02"),
        ({"day": "2027-03-04"}, lambda e: e["day"] == "2027-03-02"),  # Wednesday is off
        (
            {"from_": "2027-03-28", "to": "2027-03-30"},
            lambda e: "2027-03-26" <= e["clock"] < "2027-03-28",
        ),
    ],
)
def test_the_change_is_from_the_period_before(source, asked, before):
    earlier = plain(["line"], before)
    for row in report(source, **asked).rows:
        count, size = earlier[row["line"], row["model"]]
        assert (row["previous_rate"], row["change"]) == (count / size, row["rate"] - count / size)


def test_a_row_of_a_week_is_held_against_the_week_before_even_outside_the_period(source):
    weeks = plain(["week"], lambda e: e["line"] == "pack")
    rows = report(source, by="week", line="pack", month="2027-03").rows
    earlier = [weeks[f"2027-W{number:02}", "beta"] for number in range(8, 13)]
    assert [row["previous_rate"] for row in rows] == [count / size for count, size in earlier]


def test_one_shift_is_held_against_the_shift_before_whatever_its_name(source):
    question = Question(shift="last", by="shift", line="pack")
    now_s = datetime(2027, 3, 2, 7, tzinfo=ZONE).timestamp()
    (row,) = make_report(source, SETTINGS, question, now_s).rows
    shifts = plain(["shift"], lambda e: (e["line"], e["day"]) == ("pack", "2027-03-01"))
    count, size = shifts["early", "beta"]
    assert (row["count"], row["size"]) == shifts["night", "beta"]
    assert row["previous_rate"] == count / size


def lots(line, day, bad, size=1000, **more):
    return {
        "line": line,
        "ts": f"2027-03-{day:02}T10:00",
        "defective": bad,
        "inspected": size,
    } | more


def test_the_worst_are_those_above_their_own_usual_for_the_product_that_they_made():
    events = []
    for day in range(1, 11):
        events += [lots("always-bad", day, 90), lots("slips", day, 10), lots("mended", day, 50)]
        events.append(lots("changes", day, *((80,) if day < 3 else (5,)), part="ab"[day < 3]))
    events += [lots("always-bad", 11, 92), lots("slips", 11, 40), lots("mended", 11, 5)]
    events += [lots("changes", 11, 80, part="b"), lots("new", 11, 70)]
    events += [lots("new-product", 10, 10), lots("new-product", 11, 25, part="c")]
    found = report(tallied(events, SETTINGS), day="2027-03-11")
    assert [(r["line"], r["usual"], r["excess"]) for r in found.worst] == [
        ("slips", 10, 30),
        ("new-product", 10, 15),
        ("always-bad", 90, 2),
    ]


def test_first_pass_yield_multiplies_stations_and_pools_lines_side_by_side():
    events = [lots("mould-1", 1, 10), lots("mould-2", 1, 110, 3000), lots("pack", 1, 50)]
    events += [
        lots("other", 1, 500),
        lots("pack", 2, 0),
        {"line": "cloth", "defects": 1, "exposure": 1},
    ]
    source = tallied(events, SETTINGS)
    found = report(source, route="mould-*,pack", day="2027-03-01")
    assert [s.rolled_yield for s in found.route.stations] == pytest.approx([0.97, 0.97 * 0.95])
    assert [row["line"] for row in found.rows] == ["mould-1", "mould-2", "pack"]
    assert found.route.lower < found.route.first_pass_yield < found.route.upper
    assert report(source, route="mould-*,pack", day="2027-03-02").route.first_pass_yield is None
    for route, said in (("pack,cloth", "has no yield"), ("mould-*,mould-1", "twice")):
        with pytest.raises(ReportError, match=said):
            report(source, route=route)


def test_a_line_that_changed_its_model_has_a_row_for_each():
    source = tallied([lots("a", 1, 3)], SETTINGS)
    from_exposure = [{"line": "a", "ts": "2027-03-02", "defects": 7, "exposure": 2.5}]
    tallied(from_exposure, SETTINGS, source)
    rows = report(source).rows
    assert [(r["model"], r["count"], r["size"]) for r in rows] == [
        ("beta", 3, 1000),
        ("gamma", 7, 2.5),
    ]


def test_a_tag_does_not_take_the_place_of_a_figure():
    source = tallied([lots("a", 1, 3, model="X5", quarter="Q1")], SETTINGS)
    (row,) = report(source, by="model,quarter").rows
    assert (row["tag_model"], row["model"], row["quarter"]) == ("X5", "beta", "Q1")


def test_nor_does_one_that_is_named_size_or_type():
    settings = parse_settings({"input": {"tags": ["size", "type", "Cost"]}})
    source = tallied([lots("a", 1, 3) | {"size": "XL", "type": "cap", "Cost": "low"}], settings)
    (row,) = report(source, settings, by="size,type,Cost").rows
    assert (row["tag_size"], row["tag_type"], row["Cost"]) == ("XL", "cap", "low")
    assert (row["size"], row["type"]) == (1000, "row")


def test_counters_whose_defects_and_items_come_apart_are_still_summed():
    defects, sizes = np.array([[1], [2], [3], [0]]), np.array([[100], [0], [1], [99]])
    source = Simulated(2_000_000 + 96 * np.arange(4), defects, sizes)
    (row,) = report(source).rows
    assert (row["count"], row["size"]) == (6, 200)
    assert row["lower"] < 0.03 < row["upper"]
    days = [(r["rate"], r["upper"]) for r in report(source, by="day").rows]
    assert days[1:3] == [(None, None), (3, None)]


def test_events_without_a_time_count_in_all_time_and_are_told_of_in_a_period():
    source = tallied([lots("a", 1, 3), {"line": "b", "defective": 4, "inspected": 9}], SETTINGS)
    rows = report(source, by="day,shift").rows
    assert by_keys(rows, ["day", "shift"], "count", "previous_rate") == {
        (None, None, "beta"): (4, None),
        ("2027-03-01", "early", "beta"): (3, None),
    }
    until = report(source, to="2028-01-01")
    assert [row["line"] for row in until.rows] == ["a"]
    assert until.notes == ["1 event has no time, and so no place in this period."]


@pytest.mark.parametrize("by", ["line", "day,shift,cavity", "defect_type"])
def test_a_period_or_a_plant_without_counts_has_no_rows(source, by):
    for found in (report(source, by=by, month="2020-01"), report(tallied([], SETTINGS), by=by)):
        assert found.rows == found.totals == found.pareto == found.worst == []


def test_it_says_from_when_the_archive_is_complete_unless_that_is_early_enough(source):
    since_s = datetime(2027, 3, 1, 6, tzinfo=ZONE).timestamp()
    for asked in ({}, {"from_": "2027-03-01"}):
        found = report(source, complete_from_s=since_s, **asked)
        assert found.complete_from == "2027-03-01T06:00:00+01:00"
        assert found.complete_from in found.notes[0]
    assert report(source, complete_from_s=since_s, month="2027-03").notes == []


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"by": "line,cavty"}, "there are line, area, .*defect_type, cavity, model"),
        ({"by": "day,day"}, "twice"),
        ({"line": "mould-3"}, 'there are "cloth", "mould-2", "mould-10", "pack"'),
        ({"line": "a\nb"}, "not names with commas between"),
        ({"line": "pack", "route": "pack"}, "names its own lines"),
        ({"by": "day,line"}, "more than 100 rows"),
        ({"by": "week,line,defect_type"}, "more than 100 rows"),
    ],
)
def test_a_bad_question_is_told_what_it_could_be(source, asked, said, monkeypatch):
    monkeypatch.setattr(sums, "MAX_ROWS", 100)
    with pytest.raises(ReportError, match=said):
        report(source, **asked)

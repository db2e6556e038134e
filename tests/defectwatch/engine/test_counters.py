"""Counters and panels in the running engine: wrong clocks, garbage, and readings in parts."""

import pytest

from defectwatch.engine.plant import Plant
from defectwatch.settings.load import parse_settings
from tests.harness.clocked import DAY_S, HOUR_S, NOW_S, ClockedService
from tests.harness.plant_data import LIMITS, read

COUNTERS = LIMITS + "[input]\ncumulative = true\n"
YEAR_S = 365 * DAY_S


def reading(inspected=None, defective=None, ts=None, **more):
    return {"line": "a", "inspected": inspected, "defective": defective, "ts": ts, **more}


def poll(service, values, off_s=0, every_s=60):
    for numbers in values:
        service.post(reading(*numbers, service.now_s + every_s + off_s), after_s=every_s)


def steady(first, last, pace=100):
    return [(1000 + pace * n, 10 + n) for n in range(first, last)]


def replayed(readings, **mapping):
    settings = parse_settings({"input": {"cumulative": True, **mapping}})
    plant = Plant(settings)
    rejects = plant.apply(read(readings, settings.input)).rejects + plant.finish().rejects
    total = plant.estimates()[0].total
    return total.count, total.size, len(rejects)


def test_a_first_reading_dated_a_year_ahead_stops_nothing():
    service = ClockedService(COUNTERS)
    poll(service, steady(0, 1), YEAR_S)
    service.restart()
    poll(service, steady(1, 4))
    assert service.totals() == {"a": (3, 300)}


@pytest.mark.parametrize("off_s", [YEAR_S, HOUR_S, -90, -HOUR_S, -20 * YEAR_S])
def test_a_clock_that_jumps_and_later_is_mended_loses_nothing_at_any_moment(off_s):
    service = ClockedService(COUNTERS)
    poll(service, steady(0, 1))
    for n in range(1, 15):
        poll(service, steady(n, n + 1), off_s * (5 <= n < 10))
        assert service.totals() == {"a": (n, 100 * n)}
    assert service.rejects == []


@pytest.mark.parametrize("from_s", [0, 2 * YEAR_S])
def test_a_controller_that_loses_its_counters_and_its_date_is_soon_followed(from_s):
    service = ClockedService(COUNTERS)
    poll(service, steady(0, 20), from_s)
    poll(service, [(100 * n, n) for n in range(1, 16)], from_s - YEAR_S)
    assert (service.totals(), service.rejects) == ({"a": (34, 3400)}, [])


def test_readings_that_come_again_across_a_reset_count_once():
    service = ClockedService(COUNTERS)
    values = [(100 * (n % 20), n % 20) for n in range(30)]
    readings = [reading(*each, NOW_S - HOUR_S + 60 * n) for n, each in enumerate(values)]
    for start in (0, 0, 5, 25, 29):
        service.post(*readings[start:], after_s=1)
        assert service.totals() == {"a": (28, 2800)}


@pytest.mark.parametrize("rollover", ["", "rollover = 65536"])
@pytest.mark.parametrize("at", [0, 1, 2, 7])
@pytest.mark.parametrize("which", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("garbage", [0xFFFFFFFF, 65_535, 6000])
def test_one_garbage_reading_is_rejected_and_alerts_nobody(garbage, which, at, rollover):
    service, values = ClockedService(COUNTERS + rollover), steady(0, 12)
    wrong = tuple(garbage if n in which else value for n, value in enumerate(values[at]))
    poll(service, [*values[:at], wrong])
    service.restart()
    poll(service, values[at + 1 :])
    count, size = service.totals()["a"]
    if at:
        assert (count, size) == (11, 1100)
    else:  # the first reading is only a baseline, so one step may go with it
        assert 10 <= count <= 11 and 1000 <= size <= 1100
    assert "limit" not in [alert.rule for alert in service.alerts]
    assert len(service.rejects) == 1 or (rollover and garbage > 6000) or not at


def test_a_register_that_stays_unreadable_does_not_bear_itself_out():
    service = ClockedService(COUNTERS)
    poll(service, [*steady(0, 3), *[(65_535, 65_535)] * 5, *steady(8, 10)])
    assert service.totals() == {"a": (9, 900)}


def test_a_true_leap_counts_when_the_next_reading_bears_it_out():
    service = ClockedService(COUNTERS)
    poll(service, [*steady(0, 3), (51_000, 500)])
    assert service.totals() == {"a": (2, 200)}
    poll(service, [(51_000, 500)])
    assert (service.totals(), service.rejects) == ({"a": (490, 50_000)}, [])


def test_a_bad_lot_that_is_possible_alerts_at_once():
    service = ClockedService(COUNTERS)
    poll(service, [*steady(0, 5, 1000), (6000, 900)])
    assert "bad_lot" in [alert.rule for alert in service.alerts]


@pytest.mark.parametrize("garbage", [(17, 14), (17, 3), (1400, 0), (1490 + 3000, 14)])
def test_a_garbage_reading_that_is_believed_is_made_up_for(garbage):
    pace = 2000 if garbage[0] > 4000 else 100
    values = steady(0, 12, pace)
    values[4] = (values[4][0] + 3000, 14) if pace == 2000 else garbage
    assert replayed([reading(*each) for each in values])[:2] == (11, 11 * pace)


@pytest.mark.parametrize(
    ("at", "garbage"),
    [(6, (13_464, 1300)), (4, (0, 1200)), (5, (464, 0))],
    ids=["too high", "zero before a rollover", "no defects at a rollover"],
)
def test_garbage_near_a_rollover_is_taken_for_no_reset_or_leap(at, garbage):
    values = [((41_000 + 5000 * n) % 65_536, 1000 + 50 * n) for n in range(12)]
    values[at] = garbage
    assert replayed([reading(*each) for each in values], rollover=65_536)[:2] == (550, 55_000)


def test_a_history_of_counters_that_comes_too_late_is_not_lost_unseen():
    service = ClockedService(COUNTERS)
    poll(service, steady(100, 105))
    service.post(*[reading(*v, NOW_S - DAY_S + 60 * n) for n, v in enumerate(steady(0, 50))])
    poll(service, steady(105, 106))
    assert (service.totals(), len(service.rejects)) == ({"a": (5, 500)}, 1)
    assert "oldest first" in service.rejects[0]


def test_a_files_last_reading_needs_time_enough_for_its_rise():
    start = [reading(*each, NOW_S + 60 * n) for n, each in enumerate(steady(0, 4))]
    assert replayed([*start, reading(9000, 90, NOW_S + 240)]) == (3, 300, 1)
    assert replayed([*start, reading(9000, 90, NOW_S + 5000)]) == (80, 8000, 0)
    assert replayed([reading(0, 0), reading(9000, 90)]) == (90, 9000, 0)


@pytest.mark.parametrize("apart_s", [0, 0.3])
@pytest.mark.parametrize("order", [1, -1])
def test_the_parts_of_a_moment_make_one_lot(order, apart_s):
    whole, in_parts = ClockedService(COUNTERS), ClockedService(COUNTERS)
    for n, (size, count) in enumerate([*steady(0, 20), (3000, 70), (3100, 71)]):
        time_s = NOW_S - HOUR_S + 60 * n
        whole.post(reading(size, count, time_s + apart_s))
        first, second = [reading(inspected=size), reading(defective=count)][::order]
        in_parts.post(first | {"ts": time_s})
        in_parts.restart()
        in_parts.post(second | {"ts": time_s + apart_s})
    assert whole.alerts
    assert (in_parts.alerts, in_parts.estimate()) == (whole.alerts, whole.estimate())


def test_only_what_changed_is_enough_and_counts_after_a_little_quiet():
    service = ClockedService(COUNTERS)
    poll(service, [(1000, 40), (1100, None), (None, 41), (1200, None)])
    service.wait(16)
    assert (service.totals(), service.rejects) == ({"a": (1, 200)}, [])


def test_defects_that_are_read_last_are_not_lost_at_the_end_of_a_file():
    values = [(1000, 40), (1100, None), (None, 47)]
    assert replayed([reading(*v, NOW_S + 60 * n) for n, v in enumerate(values)]) == (7, 100, 0)


def test_a_counter_that_is_never_sent_is_named():
    service = ClockedService(COUNTERS)
    poll(service, [(1000, None), (1100, None), (1200, None)])
    assert service.totals() == {"a": (0, 0)}
    assert "only one number" in service.rejects[0]


def test_a_historians_rows_are_lots_of_their_own_without_counters():
    service = ClockedService('[input]\npivot = { name = "tag", value = "v" }\ndefault_line = "a"')
    rows = [(0, "good", 98), (0, "defective", 2), (60, "good", 9), (120, "defective", 1)]
    rows += [(120, "good", 49)]
    service.post(*[{"ts": NOW_S - HOUR_S + s, "tag": tag, "v": v} for s, tag, v in rows])
    assert (service.totals(), len(service.rejects)) == ({"a": (3, 150)}, 1)


@pytest.mark.parametrize(("apart_s", "lots"), [(12, 12), (29, 12), (31, 96), (300, 96)])
@pytest.mark.parametrize("delay_s", [0, 5])
def test_panels_are_the_same_lots_live_and_in_a_replay(apart_s, lots, delay_s):
    service = ClockedService(LIMITS + '[input]\npanel = "board"')
    rows = [
        {"line": "a", "board": n // 8, "result": "NG" if n // 8 == 10 else "OK"}
        | {"ts": NOW_S + apart_s * (n + 1)}
        for n in range(96)
    ]
    for n, row in enumerate(rows):
        service.wait(row["ts"] + delay_s * (n % 2) - service.now_s)
        service.post(row)
    service.wait(41)
    plant = Plant(service.settings)
    alerts = plant.apply(read(rows, service.settings.input)).records + plant.finish().records
    assert alerts
    assert (service.alerts, [service.estimate()]) == (alerts, plant.estimates())
    assert service.estimate().seq == lots


@pytest.mark.parametrize("apart", [True, False])
def test_an_empty_first_event_fixes_no_model(apart):
    service = ClockedService()
    empty, rate = reading(0, 0), {"line": "a", "defects": 3, "exposure": 2.5}
    events = [empty, rate, empty, reading(5, 1)]
    for post in [[each] for each in events] if apart else [events]:
        service.post(*post)
        service.restart()
    assert (service.estimate().model, service.estimate().seq) == ("gamma", 3)
    assert (service.totals(), len(service.rejects)) == ({"a": (3, 2.5)}, 1)

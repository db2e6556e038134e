"""Late events and wrong clocks, as timelines."""

import itertools
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch.engine.plant import Plant
from tests.harness.clocked import DAY_S, HOUR_S, NOW_S, ClockedService
from tests.harness.plant_data import LIMITS, SETTINGS, read

YEAR_S = 365 * DAY_S


def lot(defective, ts=None, **more):
    return {"line": "a", "inspected": 500, "defective": defective, "ts": ts, **more}


def run_lots(service, defective, count, off_s=0, every_s=60):
    """Returns how many were late."""
    return sum(
        service.post(lot(defective, service.now_s + every_s + off_s), after_s=every_s).late
        for _ in range(count)
    )


@pytest.fixture
def service():
    return ClockedService(LIMITS)


@pytest.mark.parametrize("apart_s", [0, 1, 600])
@pytest.mark.parametrize("at_once", [True, False])
def test_old_good_lots_count_and_leave_a_live_alert_standing(service, apart_s, at_once):
    run_lots(service, 40, 5)
    before, alerts = service.estimate(), len(service.alerts)
    service.restart()
    old = [lot(0, NOW_S - 30 * DAY_S + n * apart_s) for n in range(30)]
    posts = [old] if at_once else [[each] for each in old]
    assert sum(service.post(*post, after_s=0.02).late for post in posts) == 30
    after = service.estimate()
    assert (after.status, after.current, after.ts) == ("alert", before.current, before.ts)
    assert (after.seq, after.total.size, len(service.alerts)) == (35, 17_500, alerts)
    assert after.clock_off_s is None


def test_old_bad_lots_raise_nothing_also_after_a_reset(service):
    run_lots(service, 2, 20)
    service.reset("a")
    service.post(*[lot(100, NOW_S - DAY_S + n) for n in range(20)])
    run_lots(service, 2, 5)
    assert (service.alerts, service.estimate().total.count) == ([], 2010)
    assert service.estimate().current.upper < 0.02


def test_undated_events_are_the_present(service):
    service.post(*[lot(40)] * 5)
    assert service.post(lot(0, NOW_S - HOUR_S), lot(40)).late == 1


def test_a_minute_out_of_order_is_not_late(service):
    assert service.post(lot(0, NOW_S), lot(0, NOW_S - 60), lot(0, NOW_S - 301)).late == 1


def test_one_time_far_ahead_sets_no_order_and_is_told_of(service):
    service.post(lot(1, NOW_S + YEAR_S))
    assert service.estimate().clock_off_s == YEAR_S
    assert "365 days ahead" in service.estimate().note
    assert run_lots(service, 40, 5) == 0
    assert (service.estimate().status, service.estimate().note) == ("alert", None)


@pytest.mark.parametrize("every_s", [0.1, 60, DAY_S])
@pytest.mark.parametrize("back_s", [6 * HOUR_S + DAY_S, 20 * YEAR_S])
def test_a_clock_that_steps_back_and_keeps_pace_steers_after_ten_events(service, back_s, every_s):
    run_lots(service, 2, 20)
    late = run_lots(service, 40, 6, -back_s, every_s)
    service.restart()
    late += run_lots(service, 40, 10, -back_s, every_s)
    assert late == (10 if every_s < DAY_S or back_s > YEAR_S else 1)
    assert service.estimate().status == "alert"
    assert service.estimate().clock_off_s == pytest.approx(-back_s, abs=1)
    assert run_lots(service, 40, 1) == 0
    assert service.estimate().clock_off_s is None


def test_a_clock_that_has_stopped_in_the_past_makes_no_line_deaf(service):
    run_lots(service, 2, 20)
    for _ in range(16):
        service.post(lot(40, "2000-01-01"), after_s=60)
    assert service.estimate().status == "alert"


def test_a_clock_that_went_back_is_followed_though_its_events_come_in_hourly_batches(service):
    run_lots(service, 2, 20)
    for _ in range(2):
        start_s = service.now_s - 7 * DAY_S
        service.post(*[lot(40, start_s + 60 * n) for n in range(60)], after_s=HOUR_S)
    assert service.estimate().status == "alert"


def test_of_two_stations_the_one_with_the_slow_clock_is_heard_too(service):
    late = [run_lots(service, 2, 1, off_s, 5) for off_s in [0, -HOUR_S] * 30]
    assert sum(late) == sum(late[:20]) == 10


def test_a_wrong_time_zone_is_told_of(service):
    assert run_lots(service, 2, 12, -6 * HOUR_S) == 0
    assert "6 hours behind" in service.estimate().note


def test_a_history_sent_in_order_steers_and_blames_no_clock(service):
    for day in range(30):
        start_s = NOW_S - (31 - day) * DAY_S
        assert not service.post(*[lot(40, start_s + n * HOUR_S) for n in range(24)], after_s=1).late
    assert (service.estimate().status, service.estimate().note) == ("alert", None)


@pytest.mark.parametrize("is_live", [True, False])
def test_the_hour_that_clocks_repeat_loses_nothing(is_live):
    service = ClockedService('plant.timezone = "Europe/Berlin"\ninput.cumulative = true')
    first_s = datetime(2026, 10, 25, 0, 20, tzinfo=UTC).timestamp()
    service.now_s = first_s + (0 if is_live else 60 * DAY_S)
    times = []
    for n, local in enumerate(["02:20", "02:40", "02:00", "02:20", "02:40", "03:00"]):
        reading = {"line": "a", "ts": f"2026-10-25 {local}", "inspected": 50 * n, "defective": n}
        service.post(reading, after_s=1200 * is_live * (n > 0))
        times.append(datetime.fromisoformat(service.estimate().ts).timestamp() - first_s)
    assert (service.totals(), times) == ({"a": (5, 250)}, [1200 * n for n in range(6)])


def test_with_no_clock_to_go_by_a_stray_time_makes_no_line_deaf():
    plant = Plant(SETTINGS)
    lots = [lot(1, NOW_S + YEAR_S), *(lot(40, NOW_S + 60 * n) for n in range(15))]
    assert plant.apply(read(lots)).late == 10
    assert plant.estimates()[0].status == "alert"


@given(
    st.lists(st.tuples(st.sampled_from([0, 40]), st.sampled_from([0, -200, -DAY_S, YEAR_S]))),
    st.lists(st.integers(0, 40), max_size=5),
)
def test_any_split_gives_the_same_records_with_late_events_among_them(lots, cuts):
    events = [lot(k, NOW_S - 100 + n + off_s) for n, (k, off_s) in enumerate([(0, 0), *lots])]

    def run(bounds):
        service = ClockedService(LIMITS)
        for start, end in itertools.pairwise([0, *bounds, len(events)]):
            service.post(*events[start:end])
            service.restart()
        return service.alerts, service.estimate()

    assert run(sorted(cuts)) == run([])

"""A file counts as far as it has not been counted, whatever has been done to it."""

import os
import time

import pytest

from defectwatch.engine.files import MAX_FILES
from defectwatch.errors import DefectwatchError
from stream.cli.sending.destination import Delivery
from tests.harness.clocked import NOW_S, ClockedService, send_file

HEADER = "line,ts,inspected,defective\n"


def lots(first, last, line="a", dated=True):
    return [
        f"{line},{NOW_S - 10**6 + 60 * n if dated else ''},100,{n * n % 7}\n"
        for n in range(first, last)
    ]


def total_of(rows):
    return sum(int(row.split(",")[-1]) for row in rows), 100 * len(rows)


@pytest.fixture
def service():
    return ClockedService()


@pytest.fixture
def send(service, tmp_path):
    def send(rows, name="report.csv", header=HEADER, to=service, **options):
        if rows is not None:
            (tmp_path / name).write_text(header + "".join(rows))
        to.restart()
        return send_file(tmp_path / name, to, **options)

    return send


@pytest.mark.parametrize("settings", ["", "service.id_window = 100"])
@pytest.mark.parametrize(("dated", "order"), [(True, 1), (True, -1), (False, 1)])
def test_a_file_that_grows_is_copied_or_comes_after_another(send, dated, order, settings):
    service, rows = ClockedService(settings), lots(0, 1500, dated=dated)
    for length, name in [(3, "a"), (1000, "a"), (1010, "a"), (1010, "copy"), (1200, "copy")]:
        send(rows[:length][::order], name, to=service)
        assert service.totals()["a"] == total_of(rows[:length])
    other = lots(2001, 2500, dated=dated)
    send(other, "other", to=service)
    assert send(None, "a", to=service).repeats == 1010
    assert (service.totals()["a"], service.rejects) == (total_of(rows[:1200] + other), [])


def test_a_dated_file_is_known_after_any_number_of_others(send, service):
    send(lots(0, 10))
    for n in range(MAX_FILES + 2):
        send(lots(100 + n, 101 + n), f"{n}.csv")
    assert send(lots(0, 12)).repeats == 10


def test_a_long_file_with_ids_of_its_own(send, service):
    rows = [f"{n},a,pass\n" for n in range(10_011)]
    send(rows[:10_001], header="id,line,result\n")
    send(rows, header="id,line,result\n")
    assert service.totals() == {"a": (0, 10_011)}


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("before", [0, 1, 50])
def test_a_half_written_last_row_is_made_whole(send, service, before, ids):
    rows = [*lots(0, before), f"a,{NOW_S},100,47\n", f"a,{NOW_S + 1},100,1\n"]
    rows = [f"{n},{row}" if ids else f",{row}" for n, row in enumerate(rows)]
    count, size = total_of(rows[:before])
    text, header = "".join(rows), f"id,{HEADER}"
    end = text.index(",47\n") + 2
    for length, more in [(end, (4, 100)), (end, (4, 100)), (end + 1, (47, 100))]:
        send([text[:length]], header=header)
        assert service.totals()["a"] == (count + more[0], size + more[1])
    for _ in range(2):
        send(rows, header=header)
    assert (service.totals()["a"], service.rejects) == ((count + 48, size + 200), [])


def test_files_that_only_begin_alike_count_in_full(send, service, tmp_path):
    header, passes = "line,result\n", ["a,pass\n"] * 50
    send([*passes, "a,fail\n"], "early.csv", header)
    send([*passes, "a,fail\n", *passes], "late.csv", header)
    send([*passes, "a,fail\n"], "night.csv", header)
    assert service.totals() == {"a": (3, 203)}
    for n, result in enumerate(["pass", "pass", "fail", "passed", "ok"]):
        (tmp_path / "board.csv").write_text(f"{header}b,{result}")
        os.utime(tmp_path / "board.csv", (n, n))
        send(None, "board.csv")
    assert (service.totals()["b"], service.rejects) == ((1, 5), [])


def test_each_panels_own_file_counts_though_most_are_the_same(send, service):
    for panel in range(6):
        rows = [f"a,{n},{'NG' if (panel, n) == (3, 5) else 'OK'}\n" for n in range(24)]
        send(rows, f"{panel}.csv", "line,position,result\n")
    assert send(None, "0.csv").repeats == 24
    assert (service.totals(), service.rejects) == ({"a": (1, 144)}, [])


def test_a_long_log_of_passes_with_serial_numbers_is_known_as_a_copy(send, service):
    for name in ("log.csv", "copy.csv"):
        send([f"a,SN{n},OK\n" for n in range(600)], name, "line,serial,result\n")
    assert service.totals() == {"a": (0, 600)}


def test_an_edit_to_a_file_with_no_times_does_not_count_it_all_again(send, service):
    rows = lots(0, 120, dated=False)
    send(rows[:100])
    send([*rows[:70], "a,,100,55\n", *rows[70:]])
    assert (service.totals()["a"], len(service.rejects)) == (total_of(rows), 1)


def test_two_shifts_of_one_day_in_one_file_name_both_count(send, service):
    header = "line,ts,result\n"
    for fails in ({60, 70}, {5, 90, 91}):
        send([f"a,2026-09-01,{'NG' if n in fails else 'OK'}\n" for n in range(100)], header=header)
    assert service.totals() == {"a": (5, 200)}


def test_an_export_of_the_last_days_or_by_line_counts_only_what_is_new(send, service):
    for day in range(4):
        send(lots(10 * day, 10 * day + 70) + lots(0, 5 * day + 5, "b"))
    assert service.totals() == {"a": total_of(lots(0, 100)), "b": total_of(lots(0, 20))}
    assert service.rejects == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((0, 50), (20, 80)),
        ((0, 80), (0, 50)),
        ((0, 80), (30, 40)),
        ((0, 50), (46, 80)),
        ((30, 80), (0, 50)),
    ],
)
@pytest.mark.parametrize("name", ["report.csv", "report (1).csv"])
@pytest.mark.parametrize("order", [1, -1])
def test_exports_that_overlap_count_once_under_any_name(send, service, first, second, name, order):
    send(lots(*first))
    send(lots(*second)[::order], name)
    assert (service.totals()["a"], service.rejects) == (total_of(lots(0, 80)), [])


def test_exports_that_overlap_count_once_though_they_arrive_in_one_batch(send, service):
    class Topic:
        name, tells_rejects, settings, waiting = "a topic", False, service.settings, ()
        restart = service.restart

        def send(self, messages, keys):
            self.waiting += tuple(messages)
            return Delivery(0, [])

    topic = Topic()
    send(lots(0, 50), to=topic)
    send(lots(20, 80), "next.csv", to=topic)
    service.post(*topic.waiting)
    assert (service.totals()["a"], service.rejects) == (total_of(lots(0, 80)), [])


def test_two_stations_of_one_line_both_count_though_many_of_their_rows_are_alike(send, service):
    start_s = NOW_S - 10**6
    for name, fails in (("left.csv", {70}), ("right.csv", {70, 90})):
        rows = [f"a,{start_s + 60 * n},{'NG' if n in fails else 'OK'}\n" for n in range(100)]
        send(rows, name, "line,ts,result\n")
    for name, step in (("left.csv", 3), ("right.csv", 5)):
        send([f"b,{start_s + 60 * n},100,{n % step}\n" for n in range(30)], name)
    for name in ("left.csv", "right.csv"):
        send(["c,2026-09-01 06:00,500,0\n"], name)
    assert service.totals() == {"a": (3, 200), "b": (90, 6000), "c": (0, 1000)}
    assert service.rejects == []


def test_exports_that_share_only_a_row_of_a_line_count_it_once(send, service):
    send(lots(0, 30) + lots(20, 21, "b"))
    send(lots(10, 40) + lots(20, 21, "b"))
    send(lots(39, 60))
    assert service.totals() == {"a": total_of(lots(0, 60)), "b": total_of(lots(20, 21))}


def test_an_export_that_reaches_further_back_counts_the_older_rows(send, service):
    send(lots(50, 80))
    send(lots(0, 90))
    assert (service.totals()["a"], service.rejects) == (total_of(lots(0, 90)), [])


def test_a_window_that_ends_within_a_minute_counts_the_rest_of_that_minute(send, service):
    rows = [f"a,{NOW_S - 10**6 + 60 * (n // 4)},OK\n" for n in range(60)]
    for window in (rows[:30], rows[8:]):
        send(window, header="line,ts,result\n")
    assert (service.totals()["a"], service.rejects) == ((0, 60), [])


def test_a_running_total_in_the_last_row_is_not_counted_a_second_time(send, service):
    rows = lots(0, 10)
    send(rows[:5])
    send([*rows[:4], rows[4].replace(",100,", ",250,"), *rows[5:]])
    assert (service.totals()["a"], len(service.rejects)) == (total_of(rows), 1)


def test_a_shifts_report_counts_once_when_it_is_saved_again_copied_or_corrected(send, service):
    rows = [f"{line},2026-09-01 06:00,500,{n}\n" for n, line in enumerate("abc")]
    send(rows)
    send(rows)
    send(rows, "copy.csv")
    send([*rows[:2], rows[2].replace("500", "600")])
    assert service.totals() == {"a": (0, 500), "b": (1, 500), "c": (2, 500)}
    assert len(service.rejects) == 1


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_row_dated_years_ahead_does_not_shut_out_later_exports(send, service, is_kept):
    stray = [f"a,{time.time() // 1 + 10**8},100,1\n"]
    send(lots(0, 50) + stray)
    send(lots(10, 80) + stray if is_kept else lots(50, 80))
    assert (service.totals()["a"], service.rejects) == (total_of(lots(0, 80) + stray), [])


def test_plain_rows_do_not_go_on_from_a_file_that_has_since_been_overwritten(send, service):
    passes, header = ["a,pass\n"], "line,result\n"
    for rows in (passes * 50, ["a,fail\n", *passes * 9], passes * 70):
        send(rows, header=header)
    assert service.totals() == {"a": (1, 130)}


@pytest.mark.parametrize("at", [0, 500, 998, 999])
def test_an_edited_row_is_rejected_and_the_new_ones_count(send, service, at):
    rows = lots(0, 1010)
    send(rows[:1000])
    send([row.replace(",100,", ",900,") if n == at else row for n, row in enumerate(rows)])
    assert (service.totals()["a"], len(service.rejects)) == (total_of(rows), 1)
    assert "correction" in service.rejects[0]


@pytest.mark.parametrize("dated", [True, False])
def test_a_file_whose_first_rows_are_left_out_is_still_known_when_it_grows(send, service, dated):
    rows = lots(0, 30, dated=dated)
    for length in (20, 25):
        send(rows[:length], skip=10)
    assert (service.totals()["a"], service.rejects) == (total_of(rows[10:25]), [])
    assert send(rows).rejected == 10
    assert service.totals()["a"] == total_of(rows[10:])


def test_anew_counts_a_file_again(send, service):
    send(lots(0, 20))
    send(None, anew=True)
    assert service.totals()["a"] == total_of(lots(0, 20) * 2)


def test_a_send_that_was_cut_off_goes_on_though_the_file_has_grown(send, service, monkeypatch):
    rows, whole, calls = lots(0, 2000), service.send, []

    def cut_off(*arguments):
        calls.append(whole(*arguments))
        if len(calls) == 2:
            raise DefectwatchError("gone")
        return calls[-1]

    monkeypatch.setattr(service, "send", cut_off)
    with pytest.raises(DefectwatchError, match="same command again"):
        send(rows[:1900])
    send(rows)
    assert (service.totals()["a"], service.rejects) == (total_of(rows), [])

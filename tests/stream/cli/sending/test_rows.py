"""A file counts as far as it has not been counted, whatever has been done to it."""

import os

import pytest

from defectwatch.engine.files import MAX_FILES
from defectwatch.errors import DefectwatchError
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


@pytest.mark.parametrize("at", [0, 500, 998, 999])
def test_an_edited_row_is_rejected_and_the_new_ones_count(send, service, at):
    rows = lots(0, 1010)
    send(rows[:1000])
    send([row.replace(",100,", ",900,") if n == at else row for n, row in enumerate(rows)])
    assert (service.totals()["a"], len(service.rejects)) == (total_of(rows), 1)
    assert "correction" in service.rejects[0]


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

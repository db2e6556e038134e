"""`report` on files and against a real service, and the API behind it."""

import csv
import io
import json
import subprocess
import sys
from collections import Counter
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from tests.harness.deployment import Deployment
from tests.harness.worker import Worker
from tests.reading import records, run
from tests.servers.browser import chromium
from tests.servers.process import wait_until

MOULDING = """
[lines."NO.0[1-4]"]
area = "small presses"
cost = 0.4
[input]
line = "machineNo"
ts = "recordDate"
inspected = "itemTotalQuantity"
good = "itemGoodQuantity"
product = "itemCode"
tags = { crew = "workingShift" }
defect_types = ["itemBlackSpot", "itemOilDeposit", "itemScratch", "itemCrack", "itemShort",
    "itemSinkMark", "itemBurst", "itemBend", "itemStain", "otherNG"]
"""
PLANT = """
[plant]
timezone = "America/Chicago"
shifts = { early = "06:00-14:00", late = "14:00-22:00", night = "22:00-06:00" }
[input]
product = "part"
"""
NAMES = ["=1+1", "+7", "-2", "@SUM(A1)", "{=A1}", "a;=1+1", "007", "1E3", "http://x.test/", 'q,"r"']
NAMES += ["<script>document.title='x'</script>", "<img src=x>", "<r><t>x</t></r>", "Öl 油"]
# Every hour, from the early shift of 31 October to that of 8 November: the clocks go back between.
HOURLY = [
    {"line": "a", "ts": 1_824_980_400 + 3600 * hour, "inspected": 100, "defective": 1}
    for hour in range(8 * 24 + 1)
]
NAMED = [
    {"line": name, "part": name, "defect_type": name, "ts": "2027-01-04T07:00"}
    | {"inspected": 10, "defective": 2}
    for name in NAMES
]


@pytest.fixture(scope="module")
def service():
    with Worker(PLANT) as worker:
        worker.send(NAMED + HOURLY)
        yield worker


@pytest.fixture(params=["file", "service"])
def report(request, tmp_path):
    if request.param == "service":
        where = ["--url", request.getfixturevalue("service").url]
    else:
        (tmp_path / "plant.toml").write_text(PLANT)
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, NAMED + HOURLY)))
        where = ["--file", tmp_path / "a.jsonl", "--config", tmp_path / "plant.toml"]
    return lambda *arguments: run("report", *where, *arguments)


def test_the_moulding_file_has_the_same_rows_by_file_and_through_a_service(shared_data, tmp_path):
    file, config = shared_data / "optimoldiq_monthlyReports_201811.csv", tmp_path / "plant.toml"
    config.write_text(MOULDING)
    bad, made = Counter(), Counter()
    with file.open() as text:
        for row in csv.DictReader(text):
            if total := int(row["itemTotalQuantity"] or 0):
                day = date(1899, 12, 30) + timedelta(int(row["recordDate"]))
                key = (row["machineNo"], f"2018-W{day.isocalendar().week}", row["workingShift"])
                bad[key] += total - int(row["itemGoodQuantity"])
                made[key] += total
    with Worker(MOULDING) as worker:
        assert run("send", file, "--config", config, "--url", worker.url).exit_code == 0
        found = {}
        for by in ("line", "line,week,crew", "area,product,defect_type"):
            by_file = run("report", "--file", file, "--config", config, "--by", by, "--json")
            found[by] = records(run("report", "--url", worker.url, "--by", by, "--json"), "row")
            assert found[by] == worker.json(f"/api/report?by={by}")
            assert records(by_file, "row") == [pytest.approx(row) for row in found[by]]
            assert "20 skipped" in by_file.stderr
    first = found["line"][0]
    assert (first["line"], first["count"], first["size"]) == ("NO.01", 18_277, 703_280)
    assert {
        (r["line"], r["week"], r["crew"]): (r["count"], r["size"]) for r in found["line,week,crew"]
    } == {key: (bad[key], made[key]) for key in made}


def test_two_workers_on_kafka_give_the_same_rows_from_postgres_and_from_a_file(
    kafka, redis_url, postgres
):
    """The worker that started last has the areas and costs that hold for both."""
    events = [
        event | {"line": f"l{n}", "id": at, "part": f"p{at // 50}", "defective": (at + n) % 4}
        for at, event in enumerate(HOURLY)
        for n in range(6)
    ]
    expected = Counter()
    for event in events:
        shown = datetime.fromtimestamp(event["ts"], ZoneInfo("America/Chicago"))
        since_six = shown - timedelta(hours=6)
        shift = ("early", "late", "night")[since_six.hour // 8]
        key = ("new", event["part"], str(since_six.date()), shift)
        expected.update({(*key, "count"): event["defective"], (*key, "size"): 100})
        expected[*key, "cost"] += 3 * event["defective"]

    def sums_of(worker):
        rows = worker.json("/api/report?by=area,product,day,shift")
        return {
            (row["area"], row["product"], row["day"], row["shift"], name): row[name]
            for row in rows
            for name in ("count", "size", "cost")
        }

    with Deployment(kafka, redis_url, f'{PLANT}[defaults]\narea = "old"\ncost = 1') as deployment:
        first = deployment.worker("--archive", postgres.url)
        first.send(events[:700])
        deployment.configure(f'{PLANT}[defaults]\narea = "new"\ncost = 3')
        second = deployment.worker()
        second.send(events[500:])
        for worker in (first, second):
            wait_until(lambda w=worker: sums_of(w) == expected, "the report")
        asked = "/api/report?month=2027-11&by=line,week"
        assert first.json(asked) == second.json(asked)


def test_a_night_over_a_months_end_and_one_with_an_extra_hour(report):
    rows = records(
        report(
            "--by", "month,day", "--line", "a", "--shift", "night", "--from", "2027-10-01", "--json"
        ),
        "row",
    )
    assert [(row["month"], row["day"][-2:], row["count"]) for row in rows] == [
        ("2027-10", "31", 8),
        *(("2027-11", f"0{day}", 9 if day == 6 else 8) for day in range(1, 8)),
    ]
    (october,) = records(report("--month", "2027-10", "--json"), "row")
    assert (october["count"], october["size"]) == (24, 2400)


def test_the_table_has_the_rows_and_what_sums_them_up(report):
    text = report("--month", "2027-11", "--route", "a").stdout
    assert ["a", "169", "16,900", "1%"] in [row.split()[:4] for row in text.splitlines()]
    assert "The period before: 2027-10" in text
    assert "First-pass yield: 99.00%" in text
    assert "Nothing was counted" in report("--month", "2020-01").stdout


def test_a_routes_yield_has_nothing_that_a_program_would_sum(report):
    *rows, last = map(json.loads, report("--route", '007,"q,""r"""', "--json").stdout.splitlines())
    assert [row["line"] for row in rows] == ["007", 'q,"r"']
    assert (last["type"], last["first_pass_yield"]) == ("yield", pytest.approx(0.64))
    assert not last.keys() & {"count", "size"}


def test_names_stay_text_in_excel(report, tmp_path):
    assert (
        report("--by", "line,product", "--month", "2027-01", "-o", tmp_path / "r.xlsx").exit_code
        == 0
    )
    workbook = openpyxl.load_workbook(tmp_path / "r.xlsx")
    headings, *rows = workbook["Rows"].values
    assert headings[:5] == ("line", "product", "model", "count", "size")
    assert sorted(row[:6] for row in rows) == sorted((n, n, "beta", 2, 10, 0.2) for n in NAMES)
    assert sorted(row[0] for row in list(workbook["Defect types"].values)[1:]) == sorted(NAMES)
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_no_cell_of_csv_starts_a_formula_whatever_separates_cells(report):
    text = report("--by", "product", "--month", "2027-01", "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sorted(row["product"].replace("'", "") for row in rows) == sorted(
        name.replace("'", "") for name in NAMES
    )
    assert {(row["count"], row["size"], row["rate"]) for row in rows} == {("2", "10", "0.2")}
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_the_page_shows_names_as_text_and_loads_nothing(service, tmp_path):
    (tmp_path / "r.html").write_bytes(service.get("/api/report?month=2027-01&format=html").data)
    with chromium() as browser:
        page, loaded = browser.new_page(), []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        assert page.title() == "Defect report: 2027-01"
        assert sorted(page.locator("td.name").all_inner_texts()) == sorted(NAMES * 2)
        assert page.locator("script, img").count() == 0
        assert len(loaded) == 1


def test_downloads_are_the_commands_files(service, tmp_path):
    for ending in ("csv", "xlsx", "html"):
        answer = service.get(f"/api/report?month=2027-01&format={ending}")
        assert answer.headers["Content-Disposition"] == (
            f'attachment; filename="defects-2027-01.{ending}"'
        )
        (tmp_path / f"got.{ending}").write_bytes(answer.data)
    run("report", "--url", service.url, "--month", "2027-01", "-o", tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes() == (tmp_path / "got.csv").read_bytes()
    assert (tmp_path / "r.csv").read_bytes().startswith(b"\xef\xbb\xbfline,")
    assert openpyxl.load_workbook(tmp_path / "got.xlsx")["Total"]["B2"].value == 2 * len(NAMES)


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("by", "prodcut", "there are line, area, product"),
        ("shift", "nite", "there are last, current, early, late, night"),
        ("from", "2027-03-01T06:10", "by the quarter hour"),
        ("month", "March", "like 2027-03"),
    ],
)
def test_a_bad_question_is_refused(report, service, option, value, said):
    result, answer = report(f"--{option}", value), service.get(f"/api/report?{option}={value}")
    assert (result.exit_code, answer.status) == (2, 400)
    assert said in result.stderr
    assert said in answer.json()["error"]


def test_rejects_are_told_apart_from_the_rows_and_on_the_page(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("id,inspected,defective\n1,50,2\n1,50,2\n2,50,70\n3,50,1\n")
    result = run("report", "--file", file, "--line", "a", "--json")
    assert result.exit_code == 1
    (row,) = map(json.loads, result.stdout.splitlines())
    assert (row["line"], row["count"], row["size"]) == ("a", 3, 100)
    assert json.loads(result.stderr.splitlines()[0])["position"]["row"] == 4
    run("report", "--file", file, "--line", "a", "-o", tmp_path / "a.html")
    assert "in no count: 1 rejected, 1 repeated." in (tmp_path / "a.html").read_text()


def test_the_output_is_not_written_over_the_file(tmp_path):
    (file := tmp_path / "a.csv").write_text("line,result\na,pass\n")
    for output in (file, tmp_path / "a.pdf", tmp_path / "absent" / "a.csv"):
        assert run("report", "--file", file, "-o", output).exit_code == 2
    assert file.read_text() == "line,result\na,pass\n"


def test_asking_a_service_does_not_wait_for_the_heavy_libraries(service):
    command = [sys.executable, "-X", "importtime", "-m", "stream", "report", "--url", service.url]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in imported
    assert not imported & {"numba", "scipy", "pyarrow", "numpy"}

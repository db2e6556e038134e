"""`suggest` on files and against a real service."""

import tomllib

from tests.harness.worker import Worker
from tests.reading import records, run

MOULDING = """
[input]
line = "machineNo"
ts = "recordDate"
inspected = "itemTotalQuantity"
good = "itemGoodQuantity"
product = "itemCode"
"""


def test_the_moulding_file_gives_the_same_by_file_and_through_a_service(shared_data, tmp_path):
    file, config = shared_data / "optimoldiq_monthlyReports_201811.csv", tmp_path / "plant.toml"
    config.write_text(MOULDING)
    asked = ["--false-alerts", "0.5", "--from", "2018-11-02"]
    by_file = run("suggest", "--file", file, "--config", config, *asked)
    assert by_file.exit_code == 0
    with Worker(MOULDING) as worker:
        assert "no counts" in run("suggest", "--url", worker.url).stderr
        assert run("send", file, "--config", config, "--url", worker.url).exit_code == 0
        assert run("suggest", "--url", worker.url, *asked).stdout == by_file.stdout
        assert worker.get("/api/suggest?false_alerts=0").status == 400
        assert "write it like" in run("suggest", "--url", worker.url, "--to", "May").stderr

    config.write_text(MOULDING + by_file.stdout)
    estimates = records(run("replay", file, "--config", config, "--json"), "estimate")
    assert len(estimates) == 9
    assert all(each["total"]["mean"] < each["limit"] < 0.2 for each in estimates)


def test_rejects_stay_out_of_the_settings(tmp_path):
    (file := tmp_path / "a.csv").write_text("inspected,defective\n" + "500,5\n" * 100 + "5,6\n")
    result = run("suggest", "--file", file, "--line", "press [1]")
    assert (result.exit_code, "1 row was rejected" in result.stderr) == (1, True)
    assert tomllib.loads(result.stdout)["lines"]["press [[]1]"]["limit"] == "2%"


def test_bad_calls():
    assert "from 0.001" in run("suggest", "--false-alerts", "nan").stderr
    assert "--line is only for --file" in run("suggest", "--line", "a").stderr

"""Each example, and each published data set, reads to its known totals with settings alone."""

import csv
from pathlib import Path

import pytest

from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from defectwatch.settings.load import load_settings
from tests.reading import counts, encoded, records, run, totals

EXAMPLES = Path(__file__).parents[1] / "examples"
UMH_TOPIC = "umh.v1.works.north.bottling.filler._analytics.product.add"


def replay_example(name, *arguments, with_settings=True):
    config = ["--config", EXAMPLES / name / "settings.toml"] if with_settings else []
    result = run("replay", *(EXAMPLES / name).glob("sample.*"), "--json", *config, *arguments)
    assert result.exit_code == 0
    return result


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("cfx", [], {"aoi-1": (2, 14), "spi-1": (1, 2)}),
        ("debezium", [], {"ict-1": (1, 3), "ict-2": (0, 2)}),
        ("plc_counters", [], {"press-4": (8, 618)}),
        ("shift_report", [], {"IM-01": (183, 19_250), "IM-02": (27, 4900)}),
        ("products", [], {"cell-7/bracket": (60, 6000), "cell-7/housing": (242, 3000)}),
        ("umh", ["--topic", UMH_TOPIC], {"bottling/filler": (3, 478)}),
    ],
)
def test_example(name, arguments, expected):
    assert totals(records(replay_example(name, *arguments), "estimate")) == expected


def test_a_changeover_alerts_only_when_the_products_share_a_line():
    assert records(replay_example("products"), "alert") == []
    shared = replay_example("products", "--line", "cell-7", with_settings=False)
    assert "shift_up" in [alert["rule"] for alert in records(shared, "alert")]


@pytest.fixture
def replay(shared_data, tmp_path):
    def replay(name, settings):
        (tmp_path / "settings.toml").write_text(f"[input]\n{settings}", encoding="utf-8")
        result = run("replay", shared_data / name, "--config", tmp_path / "settings.toml", "--json")
        return totals(records(result, "estimate")), len(records(result, "reject"))

    return replay


RATE = 'defects = "x"\nexposure = "size"'


@pytest.mark.parametrize(
    ("name", "settings", "expected", "rejected"),
    [
        ("qcc_orangejuice.txt", 'defective = "D"\ninspected = "size"', (480, 2700), 0),
        ("qcc_circuit.txt", RATE, (882, 4600), 0),
        ("qcc_dyedcloth.txt", RATE, (153, 107.5), 0),
        ("qcc_pcmanufact.txt", RATE, (193, 100), 0),
        (
            "pyscrew_s01_thread_degradation.csv",
            'result = "workpiece_result"\nts = "workpiece_date"\nid = "run_id"',
            (911, 5000),
            0,
        ),
        ("jasp_SPC_NP.csv", 'defective = "D"\ninspected = "size"', (208, 550), 9),
    ],
)
def test_published_single_lines(replay, name, settings, expected, rejected):
    assert replay(name, f'default_line = "a"\n{settings}') == ({"a": expected}, rejected)


def sums(path, delimiter, *columns):
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter))
    return [sum(float(row[column]) for row in rows) for column in columns]


def test_danish_data(replay, shared_data):
    name = "danish_spc_exampledata1.csv"
    settings = 'default_line = "a"\ndefective = "Tæller"\ninspected = "Nævner"\nts = "Dato"'
    expected = tuple(sums(shared_data / name, ";", "Tæller", "Nævner"))
    assert replay(name, f"{settings}\nday_first = true") == ({"a": expected}, 0)


def test_hospital_infections(replay, shared_data):
    name = "qicharts2_hospital_infections.csv"
    settings = 'line = ["hospital", "infection"]\nts = "month"\ndefects = "n"\nexposure = "days"'
    lines, rejected = replay(name, settings)
    assert (len(lines), rejected, "BOH/UTI" in lines) == (18, 0, True)
    found = list(map(sum, zip(*lines.values(), strict=True)))
    assert found == pytest.approx(sums(shared_data / name, ",", "n", "days"))


def test_moulding_reports(replay):
    settings = """
        line = "machineNo"
        ts = "recordDate"
        inspected = "itemTotalQuantity"
        good = "itemGoodQuantity"
        defect_types = ["itemBlackSpot", "itemOilDeposit", "itemScratch", "itemCrack", "itemShort",
            "itemSinkMark", "itemBurst", "itemBend", "itemStain", "otherNG"]
    """
    name = "optimoldiq_monthlyReports_201811"
    lines, rejected = replay(f"{name}.xlsb", settings)
    assert (lines["NO.01"], rejected) == ((18_277, 703_280), 0)
    assert replay(f"{name}.csv", settings) == (lines, 0)


def test_umh_core_has_the_line_and_the_tag_in_the_key():
    mapping = load_settings(EXAMPLES / "umh" / "settings.toml").input.for_topic("umh.messages")
    tags = {"total": 900, "rejects": 4, "heat": 61.5}
    keys = [f"umh.v1.works.north.bottling.capper._raw.{tag}".encode() for tag in tags]
    values = encoded({"timestamp_ms": 1_799_049_600_000, "value": v} for v in tags.values())
    events, problems = Reader(mapping).read(Messages(values=values, keys=lambda: keys))
    assert counts(events) == [("bottling/capper", None, 900), ("bottling/capper", 4, None)]
    assert problems == []

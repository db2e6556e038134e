import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from defectwatch.engine.plant import Plant
from defectwatch.events import BETA, Events, Messages
from defectwatch.input.reader import Reader
from stream.web.board import report as module
from stream.web.board.report import Report
from tests.harness.plant_data import SETTINGS

START_S = 1_800_000_000


def replayed(blocks, title="shift.csv"):
    report = Report(title, SETTINGS)
    plant = Plant(SETTINGS, history=report.history)
    for events in blocks:
        report.add(plant.apply(events))
    return report, plant


def read(rows):
    values = [json.dumps(row).encode() for row in rows]
    return [Reader(SETTINGS.input).read(Messages(values=values)).events]


def blocks_of(lines, line, count, size, time_s, rows=20_000):
    for start in range(0, len(line), rows):
        part = slice(start, start + rows)
        present, index = np.unique(line[part], return_inverse=True)
        yield Events(
            lines=[lines[each] for each in present],
            line=index,
            model=np.full(len(index), BETA, np.int8),
            count=count[part].astype(float),
            size=np.full(len(index), float(size)),
            time_s=time_s[part].astype(float),
            row=np.arange(len(index)),
        )


def test_a_long_file_is_covered_from_end_to_end_with_its_fault_and_its_gap():
    n = 400_000
    rate = np.where((np.arange(n) > 100_000) & (np.arange(n) < 104_000), 0.2, 0.005)
    count = np.random.default_rng(0).random(n) < rate
    time_s = START_S + np.arange(n) + 50_000 * (np.arange(n) >= 300_123)
    report, plant = replayed(blocks_of(["a"], np.zeros(n, int), count, 1, time_s))
    (page,) = report.contents(plant).pages
    curve = page.curve
    assert (curve.axis, curve.x[0], curve.x[-1]) == ("time_s", time_s[0], time_s[-1])
    assert curve.gaps == [(time_s[300_122], time_s[300_123])]
    assert len(curve.x) < 1000
    assert np.sort(np.diff(curve.x))[-3] < n / 100  # the two widest steps are the gap's halves
    in_fault = [m for x, m in zip(curve.x, curve.mean, strict=True) if 101e3 < x - START_S < 104e3]
    assert in_fault == pytest.approx([0.2] * len(in_fault), rel=0.5) != []
    assert (sum(page.observed.count), sum(page.observed.size)) == (count.sum(), n)


@pytest.mark.parametrize(
    "times_s", [[None] * 4, [1, None, 3, 4], [4, 3, 2, 1], [1, 1, 1, 1]], ids=str
)
def test_rows_without_usable_times_go_by_event_number(times_s):
    lots = [{"line": "a", "inspected": 50, "defective": n} for n in range(4)]
    rows = [lot | {"ts": t and START_S + t} for lot, t in zip(lots, times_s, strict=True)]
    report, plant = replayed(read(rows))
    (page,) = report.contents(plant).pages
    assert (page.curve.axis, page.curve.x) == ("seq", [1, 2, 3, 4])
    assert page.observed.count == [0, 1, 2, 3]


def test_its_size_is_bounded_and_it_keeps_the_worst_lines(tmp_path):
    lines, n = [f"line-{n}" for n in range(400)], 80_000
    line = np.arange(n) % len(lines)
    count = np.random.default_rng(0).binomial(200, np.where(line >= 370, 0.1, 0.005))
    report, plant = replayed(blocks_of(lines, line, count, 200, START_S + np.arange(n)))
    report.write(tmp_path / "report.html", plant)
    assert (tmp_path / "report.html").stat().st_size < 6e6
    contents = report.contents(plant)
    assert (len(contents.pages), len(contents.left_out)) == (module.MAX_LINES, 200)
    assert {page.tile.line for page in contents.pages[:30]} == set(lines[370:])
    assert contents.alerts[0] > len(contents.pages[0].records)
    assert "limit" in {alert.rule for alert in contents.pages[0].records}


@pytest.mark.parametrize("seed", range(4))
def test_bars_by_event_number_are_equal_and_exact_however_many_lines_share_the_points(seed):
    rng = np.random.default_rng(seed)
    n, lines = 60_000, [f"line-{each}" for each in range(rng.integers(1, 300))]
    # New lines keep coming, so that each is allowed ever fewer points.
    line = (rng.random(n) ** 4 * np.linspace(0, len(lines), n, endpoint=False)).astype(int)
    count = rng.binomial(20, 0.02, n)
    report, plant = replayed(blocks_of(lines, line, count, 20, np.full(n, np.nan), 7001))
    for page in report.contents(plant).pages:
        its, step = count[line == lines.index(page.tile.line)], page.observed.step
        assert page.observed.count == np.add.reduceat(its, range(0, len(its), step)).tolist()
        assert sum(page.observed.size) == 20 * len(its)


def test_a_search_names_the_lines_that_have_no_page(page, tmp_path):
    lines = [f"press-{n}" for n in range(module.MAX_LINES + 30)]
    report, plant = replayed(read([{"line": x, "inspected": 5000, "defective": 5} for x in lines]))
    report.write(tmp_path / "report.html", plant)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#statuses")).to_have_text("230 OK")
    page.get_by_role("searchbox").fill("press-229")
    expect(page.locator("#pager")).to_contain_text("which have pages: press-229 (OK).")
    page.get_by_role("searchbox").fill("press-230")
    expect(page.locator("#pager")).to_contain_text("No line matches.")


def test_in_a_browser_it_needs_no_other_file_and_names_stay_text(page, tmp_path, odd_names):
    rows = [
        {"line": name, "inspected": 200, "defective": defective, "defect_type": name}
        for name in odd_names
        for defective in [1] * 20 + [30] * 20
    ]
    title = "</title></script><img src=x>.csv"
    report, plant = replayed(read(rows), title)
    report.write(tmp_path / "report.html", plant, rejected=2)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#about")).to_contain_text(f"Report of {title}: 200 events on 5 lines.")
    expect(page.locator("#about")).to_contain_text("Not counted: 2 rejected rows.")
    for shown in odd_names.values():
        page.get_by_role("heading", name=shown, exact=True).click()
        expect(page.locator("#headline h1")).to_have_text(shown)
        expect(page.locator("#pareto tbody th")).to_have_text([shown])
        expect(page.locator("#alert-history")).to_contain_text("Over the limit")
        expect(page.get_by_role("button", name=re.compile("Reset|Acknowledge"))).to_have_count(0)
        page.locator("#rate-chart .u-over").hover()
        expect(page.locator("#readout")).to_contain_text(re.compile(r"Event 20: .* 1 in 200"))
        assert page.locator("img").count() == 0
        page.get_by_role("link", name="All lines").click()
    assert [url for url in requested if not url.startswith("data:")] == requested[:1]

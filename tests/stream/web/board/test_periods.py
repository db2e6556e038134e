"""Areas, the shift summary, reports and control charts, in a real browser on a real service."""

import csv
import io
import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from defectwatch.analysis.laney import laney_chart
from tests.harness.worker import Worker
from tests.servers.process import HOST, free_port
from tests.stream.web.board.using import lot, press, tile, visit

ODD = '=1+1, "<img src=x>"'
ZONE = ZoneInfo("America/Chicago")  # the browser's is Tokyo
PLANT = f"""
[plant]
timezone = "{ZONE.key}"
shifts = {{ early = "06:00-14:00", late = "14:00-22:00", night = "22:00-06:00" }}
[input]
product = "part"
tags = ["ppm"]  # which is also the name of a figure
[defaults]
limit = "4%"
[lines."press-*"]
area = "presses"
[lines."=*"]
area = '{ODD}'
[lines.coil]
limit = 5
"""
FIRST_DAY = datetime(2026, 3, 1, 6, tzinfo=ZONE)
FAULT = {"day": "2026-03-07", "shift": "night"}  # in which the clocks go forward
LINES = {f"press-{n}": 7 + n for n in range(1, 8)} | {ODD: 10, "press-8": 70}
UNLIKE = (20, 150, 700, 1500, 1750)
WRITER = {"Authorization": "Bearer write"}


def march():
    """A lot on each line every two hours by the clocks, for two weeks."""
    for step in range(14 * 12):
        ts = (FIRST_DAY + timedelta(hours=2 * step)).timestamp()
        for line, defective in LINES.items():
            is_faulty = line == ODD and 80 <= step < 84
            labels = {"part": ODD, "ppm": "XL", "defect_type": ODD}
            yield lot(line, 200 if is_faulty else defective + step % 5, 1000, ts=ts, **labels)
        yield {"line": "coil", "defects": 20 + step % 7, "exposure": 12.5, "ts": ts}


@pytest.fixture(scope="module")
def plant():
    with Worker(
        PLANT, env={"DEFECTWATCH_TOKEN": "write", "DEFECTWATCH_READ_TOKEN": "read"}
    ) as plant:
        assert plant.post("/api/events", list(march()), **WRITER).status == 200
        yield plant


def look(page, plant, **place):
    visit(page, plant, token="read", **place)


def card(page, title):
    return page.locator("section.card").filter(has=page.get_by_role("heading", name=title))


def test_an_area_has_its_own_lines_and_counts(page, plant):
    look(page, plant)
    expect(page.locator("#areas a")).to_have_text(["All areas", f"{ODD} 1 line", "presses 8 lines"])
    page.get_by_role("link", name=f"{ODD} 1 line").click()
    expect(page.locator(".tile h2")).to_have_text([ODD])
    expect(page.locator("#statuses b")).to_have_text(["1"])
    page.get_by_role("link", name="presses").click()
    page.get_by_role("searchbox").fill("1")
    expect(page.locator(".tile h2")).to_have_text(["press-1"])
    tile(page, "press-1").click()
    expect(page.locator("#axis-name")).to_have_text("Times in America/Chicago")


def test_the_summary_of_a_chosen_shift_by_keyboard_alone(page, plant):
    look(page, plant)
    page.get_by_role("link", name="Shift", exact=True).press("Enter")
    expect(page.locator("#result")).to_contain_text("Nothing was counted.")
    page.get_by_label("Day", exact=True).fill("2026-03-08")
    page.get_by_role("combobox", name="Shift").press_sequentially("early")
    page.get_by_role("button", name="Show").press("Enter")
    expect(page.locator("#result h1")).to_have_text("The early shift of 2026-03-08")
    page.get_by_role("link", name="Earlier").press("Enter")
    expect(page.locator("#result h1")).to_have_text("The night shift of 2026-03-07")
    expect(page.get_by_role("link", name="Earlier")).to_be_focused()
    expect(page.locator(".about")).to_contain_text(
        "7 Mar 2026, 22:00 to 8 Mar 2026, 06:00. 10 lines"
    )
    worst = card(page, "Worst lines").locator("tbody tr").first
    expect(worst.locator("a")).to_have_text(ODD)
    expect(worst).to_contain_text(re.compile("▲ 20%.*800 in 4,000"))
    expect(page.locator(".fired").first).to_contain_text(
        re.compile("Over the limit.*Nobody reacted")
    )
    assert page.locator("main img").count() == 0

    worst.locator("a").press("Enter")
    page.get_by_text("The bars as a table").press("Enter")
    expect(page.locator("#count-table tbody th").first).to_contain_text("7 Mar 2026, 22:00 to")
    expect(page.locator("#count-table td:first-of-type")).to_have_text(["200"] * 4)


def test_who_reacted_is_in_the_summary_of_the_running_shift(page, plant):
    plant.post("/api/events", [lot("now", 300, 1000, ts=time.time())] * 3, **WRITER)
    plant.post("/api/lines/now/reset", {"by": "<i>fitter</i>", "why": "new die"}, **WRITER)
    look(page, plant, view="summary", shift="current")
    expect(page.locator(".fired li").first).to_contain_text("Reset by <i>fitter</i>: new die")
    expect(page.get_by_role("link", name="Later")).to_have_count(0)


def test_a_report_by_any_keys_and_its_downloads_with_a_token(page, plant):
    look(page, plant, view="report")
    page.get_by_role("combobox", name="Period").select_option("")
    page.get_by_label("From", exact=True).fill("2026-03-07T22:00")
    page.get_by_label("Until before").fill("2026-03-08T06:00")
    page.get_by_role("checkbox", name="line").uncheck()
    page.get_by_role("checkbox", name="product").check()
    page.get_by_role("checkbox", name="ppm").check()
    press(page, "Show")
    start_s, end_s = (datetime(2026, 3, *at, tzinfo=ZONE).timestamp() for at in ((7, 22), (8, 6)))
    count = sum(e.get("defective", 0) for e in march() if start_s <= e["ts"] < end_s)
    row = card(page, "By product, ppm: items").locator("tbody tr")
    expect(row.locator("th")).to_have_text([ODD, "XL"])
    expect(row).to_contain_text(f"{count:,}36,000")
    page.reload()
    expect(page.get_by_label("Until before")).to_have_value("2026-03-08T06:00")
    expect(page.get_by_role("checkbox", name="ppm")).to_be_checked()

    files = {}
    for name in ("CSV", "Excel", "HTML"):
        with page.expect_download() as download:
            press(page, name)
        assert "read" not in download.value.url
        files[download.value.suggested_filename.rpartition(".")[2]] = download.value.path()
    rows = csv.DictReader(io.StringIO(files["csv"].read_text("utf-8-sig")))
    assert next(rows)["count"] == str(count)
    assert files["xlsx"].read_bytes().startswith(b"PK")
    assert f"{count:,}" in files["html"].read_text("utf-8")
    for path in ("report?format=csv", "summary", "funnel", "control-chart", "board/plant"):
        assert plant.get(f"/api/{path}").status == 401


def test_the_funnel_of_a_few_unlike_lines_still_shows_an_upper_limit(page):
    with Worker() as worker:
        worker.send([lot(f"l{k}", k, 100_000, ts=FIRST_DAY.timestamp()) for k in UNLIKE])
        visit(page, worker, view="report", month="2026-03")
        expect(card(page, "Funnel plot").locator(".inner.limit")).to_have_count(2)


def test_the_funnel_names_the_odd_line_and_leads_to_its_control_chart(page, plant):
    look(page, plant, view="report", month="2026-03", route="press-1, press-2")
    expect(card(page, "First-pass yield")).to_contain_text(
        f"{(1 - 1677 / 168_000) * (1 - 1845 / 168_000):.2%}"
    )
    look(page, plant, view="report", month="2026-03")
    funnel = card(page, "Funnel plot")  # the coil has none, being the only one of its kind
    expect(funnel).to_contain_text("1 of 9 lines outside the 99.8% limits.")
    expect(funnel.locator(".named")).to_have_text(["press-8"])
    card(page, "By line: items").get_by_role("link", name=ODD).click()
    expect(page.locator("#result h1")).to_have_text(f"Control chart of {ODD}, 2026-03")
    expect(card(page, "Laney p′ chart, by day").locator(".outside")).to_have_count(1)  # noqa: RUF001

    counts = [0] * 14
    for step, event in enumerate(e for e in march() if e["line"] == ODD):
        counts[step // 12] += event["defective"]
    upper = laney_chart([""] * 14, counts, [12_000] * 14, "beta").subgroups[0].upper
    fault = card(page, "Subgroups").locator("tr", has_text="outside").locator("> *")
    expect(fault).to_contain_text([FAULT["day"], str(counts[6]), "12,000", f"{100 * upper:.4g}%"])
    page.get_by_label("One point for each").select_option("shift")
    press(page, "Show")
    expect(fault.first).to_have_text("2026-03-07 night")
    look(page, plant, line="coil")
    page.get_by_role("link", name="Control chart").click()
    expect(card(page, "Laney u′ chart")).to_contain_text("0 of 14 subgroups outside")  # noqa: RUF001


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ({"view": "report", "by": "colour"}, "there are line, area, product"),
        ({"view": "report", "from": "soon"}, "write it like 2027-03-01"),
        ({"view": "summary", "area": "roof"}, "there is no area"),
        ({"view": "summary", "day": "2199-01-01"}, "no shift has begun"),
        ({"view": "control", "line": "absent"}, "has any counts"),
    ],
)
def test_what_cannot_be_shown_says_why_and_keeps_the_form(page, plant, place, said):
    look(page, plant, **place)
    expect(page.locator("#problem")).to_contain_text(said)
    expect(page.get_by_role("button", name="Show")).to_be_visible()


def test_each_page_fits_a_phone_and_prints_light_without_its_form(page, plant):
    page.set_viewport_size({"width": 340, "height": 740})
    for place, ready in [
        ({"view": "summary", **FAULT}, ".fired"),
        ({"view": "report", "month": "2026-03"}, ".named"),
        ({"view": "control", "line": ODD}, ".run"),
        ({"line": ODD, "range": "all"}, "canvas"),
    ]:
        page.emulate_media(color_scheme="dark", media="screen")
        look(page, plant, **place)
        expect(page.locator(ready).first).to_be_visible()
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        expect(page.locator("html")).to_have_css("color-scheme", "light")
        expect(page.locator("#choice")).to_be_hidden()
        # Nothing runs off the sheet, where no one could scroll to it.
        drawn = page.locator(".plot, canvas").all()
        assert all(each.bounding_box()["width"] <= 340 for each in drawn if each.is_visible())
        page.evaluate("dispatchEvent(new Event('afterprint'))")


@pytest.mark.parametrize("room", [7, 30, 110])
def test_the_bars_on_the_screen_are_equal_and_lose_nothing(page, plant, room):
    with page.expect_response("**/api/board/line?*") as answered:
        look(page, plant, line=ODD, range="all")
    bars = page.evaluate(
        """async ([{ observed, curve }, room]) =>
            (await import("./board/bars.js")).bars(observed, curve, room).all""",
        [answered.value.json(), room],
    )
    assert len({bar["end"] - bar["start"] for bar in bars[1:-1]}) == 1
    assert len(bars) <= room + 1
    assert sum(bar["count"] for bar in bars) == sum(
        e["defective"] for e in march() if e["line"] == ODD
    )


def test_without_its_archive_the_board_works_and_says_so(page):
    # Nothing listens on a port that was free a moment ago.
    with Worker("", "--archive", f"postgresql://{HOST}:{free_port()}/plant") as worker:
        worker.send([lot("a", 5, 1000)] * 3)
        visit(page, worker, line="a")
        expect(page.locator("#headline h1")).to_have_text("a")
        expect(page.locator("#count-notes")).to_contain_text("the archive cannot be read")
        expect(page.locator("#banner")).to_be_hidden()
        page.get_by_role("link", name="Shift", exact=True).click()
        expect(page.locator("#problem")).to_contain_text("The archive cannot be read")


def test_a_plant_that_is_older_than_its_archive_says_so(page):
    with Worker() as worker:
        worker.send([lot("a", 5, 1000)] * 3)
        worker.stop()
        for path in worker.folder.glob("*.archive.db*"):
            path.unlink()
        worker.start()
        worker.send([lot("a", 5, 1000)])
        for place in ({"line": "a"}, {"view": "summary"}, {"view": "report"}):
            page.goto("about:blank")
            visit(page, worker, **place)
            expect(page.locator(".caution:visible")).to_have_text([re.compile("is complete from")])

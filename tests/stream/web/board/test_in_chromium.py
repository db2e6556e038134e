"""The live board in a real browser, against the service as a process."""

import os
import re
import signal
import subprocess
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from defectwatch.units import format_rate
from state.sqlite_store import SqliteStore
from tests.harness.worker import Worker
from tests.stream.web.board.using import (
    LOST,
    SETTINGS,
    confirm,
    count_long_ago,
    fault,
    items,
    lot,
    tile,
    visit,
)


def test_an_alert_its_acknowledgement_and_a_reset(page, worker):
    worker.send(items("story-1", 2000, 200) + items("story-2", 2000, 200, defect_type="void"))
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    visit(page, worker, search="story")
    expect(page.locator(".tile h2")).to_have_text(["story-1", "story-2"])
    expect(page.locator(".tile .badge")).to_have_text(["OK", "OK"])

    worker.send(items("story-2", 200, 4, defect_type="bridge"))
    expect(page.locator(".tile h2")).to_have_text(["story-2", "story-1"])
    expect(tile(page, "story-2")).to_contain_text(re.compile("Alert.*limit 2%.*New Over the limit"))
    expect(page).to_have_title(re.compile("in alert"))

    tile(page, "story-2").click()
    expect(page.locator("#pareto tbody th")).to_have_text(["bridge", "void"])
    assert len(worker.json("/api/alerts?open=true&line=story-2")) > 1
    expect(page.locator(".open")).to_have_count(1)  # they have one cause
    page.get_by_role("button", name="Acknowledge…").click()
    confirm(page, by="early shift", why="stencil changed")
    expect(page.locator(".open")).to_contain_text("Acknowledged by early shift: stencil changed")
    (still_open,) = worker.json("/api/alerts?open=true&line=story-2")
    assert (still_open["rule"], still_open["ack"]["by"]) == ("limit", "early shift")
    page.get_by_role("link", name="All lines").click()
    expect(tile(page, "story-2")).to_contain_text("Over the limit · seen by early shift")

    tile(page, "story-2").click()
    page.get_by_role("button", name="Reset…").click()
    page.get_by_role("button", name="Cancel").click()
    assert worker.json("/api/lines/story-2")["total"]["size"] == 2200
    page.get_by_role("button", name="Reset…").click()
    confirm(page, why="repaired")
    expect(page.locator("#headline")).to_contain_text("no data")
    expect(page.locator(".open")).to_have_count(0)
    expect(page.locator("#alert-history .reset")).to_contain_text("By early shift: repaired")
    assert worker.json("/api/lines/story-2")["total"]["size"] == 0
    assert all(url.startswith(worker.url) for url in requested)


def test_each_kind_of_rate_reads_as_it_should(page, worker):
    worker.send(
        [
            lot("clean", 0, 1000),
            lot("rare", 200, 1_000_000),
            lot("camera", 6000, 100_000),
            {"line": "coil", "defects": 250, "exposure": 1000},
        ]
    )
    visit(page, worker)
    expect(tile(page, "clean").locator(".figure")).to_have_text(re.compile(r"^below 0\.2\d*%$"))
    expect(tile(page, "rare").locator(".figure")).to_have_text(re.compile(r"^20\d ppm$"))
    expect(tile(page, "coil").locator(".figure")).to_have_text(re.compile(r"^0\.25\d? per unit$"))
    true = worker.json("/api/lines/camera")["true_rate"]["current"]["mean"]
    assert true < 0.04
    expect(tile(page, "camera").locator(".figure")).to_have_text(format_rate(true, "beta"))
    expect(tile(page, "camera")).to_contain_text("true rate")

    rates = [0, 3e-9, 4.26e-5, 0.000999, 0.001, 0.00125, 0.0567, 0.0996, 0.1234, 1]
    for model in ("beta", "gamma"):
        shown = page.evaluate(
            """async ([rates, model]) => {
                const { rate } = await import("./board/format.js");
                return rates.map((value) => rate(value, model));
            }""",
            [rates, model],
        )
        assert shown == [format_rate(rate, model) for rate in rates]


def test_odd_names_stay_text(page, worker, odd_names):
    for name, shown in odd_names.items():
        worker.send(fault(name, defect_type=name))
        visit(page, worker, search=shown)
        tile(page, shown).click()
        expect(page.locator("#headline h1")).to_have_text(shown)
        expect(page.locator("#pareto tbody th")).to_have_text([shown])
        expect(page.locator(".open p")).to_have_text(re.compile("^Defect rate"))
        page.get_by_role("button", name="Reset…").click()
        confirm(page, by="<b>me</b>", why="<i>why</i>")
        expect(page.locator("#alert-history .reset")).to_contain_text("By <b>me</b>: <i>why</i>")
        assert page.locator("main img, main script, .entry span *").count() == 0
    reset = {line["line"] for line in worker.json("/api/lines") if not line["total"]["size"]}
    assert reset >= odd_names.keys()


def test_the_chart_can_be_read_and_zoomed_and_shows_a_gap(page, worker):
    now_s = time.time()
    minutes = [*range(59, 40, -1), *range(20, -1, -1)]
    worker.send([lot("gappy", 3, 300, ts=now_s - 60 * minute) for minute in minutes])
    visit(page, worker, line="gappy")
    expect(page.locator("#axis-name")).to_have_text("Times in Asia/Tokyo")
    plot = page.locator("#rate-chart .u-over")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()

    def point_at(share):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 50)

    point_at(0.5)
    expect(page.locator("#readout")).to_contain_text("no events")
    point_at(0.75)
    expect(page.locator("#readout")).to_have_text(
        re.compile(r"1(\.\d)?% \(.*observed \d+ in [\d,]+, ")
    )
    page.mouse.down()
    point_at(0.95)
    page.mouse.up()
    point_at(0.5)
    expect(page).to_have_url(re.compile(r"&from=\d+&to=\d+"))
    expect(page.locator("#ranges [aria-current=true]")).to_have_count(0)
    point_at(0.51)
    expect(page.locator("#readout")).to_contain_text("observed")
    page.get_by_role("button", name="Zoom out").click()
    expect(page.locator("#ranges [aria-current=true]")).to_have_text("Hour")
    point_at(0.5)
    expect(page.locator("#readout")).to_contain_text("no events")

    visit(page, worker, line="absent")
    expect(page.locator("#missing p")).to_have_text("Nothing to show: there is no line 'absent'.")


def test_it_fits_a_phone_in_light_and_dark(page, worker):
    name = "a_long_name_" * 16
    worker.send(fault(name, defect_type=name))
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    for place, ready in (({}, ".tile"), ({"line": name}, ".open")):
        visit(page, worker, **place)
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_a_service_that_hangs_is_reported(page, worker):
    # The page waits a hundredth as long as it would, once `impatient` is set.
    page.add_init_script(
        """const timeout = AbortSignal.timeout;
        AbortSignal.timeout = (ms) => timeout(window.impatient ? ms / 100 : ms);"""
    )
    visit(page, worker)
    expect(page.locator("#clock")).to_contain_text("Live")
    page.evaluate("window.impatient = true")
    os.kill(worker.pid, signal.SIGSTOP)
    try:
        expect(page.locator("#banner")).to_contain_text(LOST)
    finally:
        os.kill(worker.pid, signal.SIGCONT)
    page.evaluate("window.impatient = false")
    expect(page.locator("#banner")).to_be_hidden()


@pytest.mark.parametrize(
    ("freshness", "said"),
    [
        ({"troubles": ["intake: no broker"]}, "The service reports: intake: no broker"),
        ({"behind": 250_000}, "250,000 events wait to be counted"),
    ],
)
def test_a_service_in_trouble_is_reported(page, worker, freshness, said):
    answer = worker.json("/api/board")
    answer["freshness"] |= freshness
    page.route("**/api/board?*", lambda route: route.fulfill(json=answer))
    visit(page, worker)
    expect(page.locator("#banner")).to_contain_text(said)


def test_from_empty_through_stale_and_lost_to_restarted(page):
    with Worker(SETTINGS, env={"DEFECTWATCH_TOKEN": "secret"}) as worker:
        visit(page, worker)
        expect(page.get_by_role("heading", name="No events yet")).to_be_visible()
        first_event = page.locator("#first-event").inner_text()

        now_s = time.time()
        past = [lot("old", 1, 100, ts=now_s - age_s) for age_s in range(6 * 86_400, 1500, -120)]
        worker.stop()
        with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
            count_long_ago(store, past, 1500)
        worker.start()
        expect(page.locator("#banner")).to_contain_text(re.compile(r"any line came 2\d min ago"))
        expect(tile(page, "old")).to_contain_text(re.compile(r"Last event 2\d min ago"))

        shell = os.environ | {"DEFECTWATCH_TOKEN": "secret", "no_proxy": "*"}
        subprocess.run(first_event, shell=True, check=True, env=shell, capture_output=True)
        expect(tile(page, "smt-1")).to_be_visible()
        expect(page.locator("#banner")).to_be_hidden()

        def history():
            spans = ("hour", "shift", "week")
            return [worker.json(f"/api/board/line?line=old&range={s}")["curve"] for s in spans]

        before = history()
        for curve in before:
            assert curve["x"][0] - curve["start"] < (curve["end"] - curve["start"]) / 6
        worker.kill()
        expect(page.locator("#banner")).to_contain_text(LOST)
        expect(page.locator("#clock")).not_to_contain_text("Live")
        expect(tile(page, "old")).to_be_visible()
        worker.start()
        expect(page.locator("#banner")).to_be_hidden()
        for old, new in zip(before, history(), strict=True):
            assert len(new["x"]) > 12
            assert new["mean"] == old["mean"][-len(new["mean"]) :]

        tile(page, "smt-1").click()
        page.get_by_role("button", name="Reset…").click()
        confirm(page, by="me")
        expect(page.locator("#dialog-problem")).to_contain_text("needs its token")
        confirm(page, token="wrong")
        expect(page.locator("#dialog-problem")).to_have_text("That is not the service's token.")
        confirm(page, token="secret")
        expect(page.locator("#alert-history .reset")).to_have_count(1)
        page.reload()
        page.get_by_role("button", name="Reset…").click()
        confirm(page)
        expect(page.locator("#alert-history .reset")).to_have_count(2)


def test_ten_thousand_lines(page):
    with Worker(SETTINGS) as worker:
        worker.send([lot(f"press-{n}", 5, 1000) for n in range(10_000)])
        with page.expect_response("**/api/board?*") as answered:
            visit(page, worker)
        assert len(answered.value.body()) < 50_000
        expect(page.locator("#statuses")).to_have_text("10,000 OK")
        expect(page.locator(".tile h2")).to_have_text([f"press-{n}" for n in range(48)])
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".tile h2").first).to_have_text("press-48")
        assert page.evaluate("scrollY") == 0

        page.get_by_role("searchbox").press_sequentially("PRESS 9876")
        expect(page.locator(".tile h2")).to_have_text(["press-9876"])
        page.get_by_role("searchbox").fill("nothing")
        expect(page.locator("#pager")).to_contain_text("No line matches")
        page.get_by_role("link", name="Show all lines").click()

        worker.send([lot("press-7777", 200, 1000)] * 3)
        expect(page.locator(".tile h2").first).to_have_text("press-7777")
        page.get_by_role("link", name="1 Alert").click()
        expect(page.locator(".tile h2")).to_have_text(["press-7777"])

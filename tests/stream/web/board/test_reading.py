"""What the board says of an alert, a name, a limit and a clock, in a real browser."""

import re
import time
from contextlib import closing
from typing import get_args

import pytest
from playwright.sync_api import expect

from defectwatch.rules import GRAVEST_FIRST, Rule
from state.sqlite_store import SqliteStore
from tests.harness.worker import Worker
from tests.stream.web.board.using import SETTINGS, count_long_ago, fault, lot, tile, visit

YEAR_S = 365 * 86_400


def test_a_card_says_what_the_rate_was_and_is_and_since_when_in_one_zone(page, worker):
    start_s = 1_767_225_600  # midnight UTC on 1 January 2026, which is 09:00 in Tokyo
    counts = [5] * 60 + [100] * 10 + [150] * 30
    worker.send([lot("card", k, 1000, ts=start_s + 60 * n) for n, k in enumerate(counts)])
    visit(page, worker, line="card")
    card = page.locator(".open.limit")
    expect(card.locator("dd")).to_have_text(
        [re.compile(r"^0\.5\d?%$"), re.compile(r"^1[45](\.\d)?%$"), "1 Jan 2026, 10:00:00"]
    )
    expect(card.locator("p")).to_contain_text("since 1 Jan 2026, 10:00:00")
    expect(page.locator("#line")).not_to_contain_text("UTC")


def test_each_rule_has_a_name_and_good_news_is_marked_but_not_open(page, worker):
    worker.send([lot("lucky", k, 10_000) for k in [100] * 300 + [55] + [100] * 5])
    visit(page, worker, line="lucky")
    expect(page.locator(".entry.good b")).to_have_text(["Unusually good lot"])
    expect(page.locator(".open")).to_have_count(0)
    rules, marks = page.evaluate(
        """async (line) => [
            Object.keys((await import("./board/status.js")).RULES),
            (await import("./board/marks.js")).marksOf(line).map((mark) => mark.kind),
        ]""",
        worker.json("/api/board/line?line=lucky"),
    )
    assert (tuple(rules), set(rules), marks) == (GRAVEST_FIRST, set(get_args(Rule)), ["good"])


def test_a_narrow_tile_keeps_its_status_and_both_ends_of_a_long_name(page, worker):
    name = "Werk_Süd/" + "Halle_7/" * 20 + "Presse_12"
    worker.send(fault(name))
    (alert, *_) = worker.json("/api/alerts?open=true&line=" + name.replace("ü", "%C3%BC"))
    worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "Quality engineer of the night shift"})
    page.set_viewport_size({"width": 320, "height": 740})
    visit(page, worker, search="werk")
    expect(tile(page, name).locator("h2")).to_have_text(re.compile("^Werk_Süd/.*….*Presse_12$"))
    expect(tile(page, name)).to_contain_text(re.compile("Alert.*Over the limit · seen by Quality"))
    cut_off = tile(page, name).evaluate(
        """(tile) => [...tile.querySelectorAll("h2, .badge, .remark")].filter((part) =>
            part.scrollWidth > part.clientWidth || part.scrollHeight > part.clientHeight + 3 ||
            part.getBoundingClientRect().right > tile.getBoundingClientRect().right).length"""
    )
    assert cut_off == 0


@pytest.mark.parametrize("exposure", [1e6, 1e9])
def test_the_labels_of_a_tiny_rate_fit_their_charts(page, exposure):
    page.add_init_script(
        """window.labels = [];
        const { fillText } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
            const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } =
                this.measureText(text);
            labels.push([text, x - left >= 0 && x + right <= this.canvas.width]);
            fillText.call(this, text, x, y);
        };"""
    )
    with Worker() as unlimited:
        unlimited.send([{"line": "film", "defects": 20, "exposure": exposure}] * 5)
        visit(page, unlimited, line="film")
        page.wait_for_function("() => labels.filter(([text]) => /^0\\.0000/.test(text)).length > 8")
        assert [text for text, fits in page.evaluate("labels") if not fits] == []


def test_a_line_without_a_limit_is_not_called_ok(page):
    with Worker('lines.limited.limit = "2%"') as worker:
        worker.send([lot("limited", 50, 10_000), lot("free", 5000, 10_000)] * 20)
        visit(page, worker)
        expect(page.locator("#statuses a")).to_have_text(["1 OK", "1 No limit"])
        page.get_by_role("link", name="1 No limit").click()
        expect(page.locator(".tile .top")).to_have_text(["freeNo limit"])
        assert worker.json("/api/lines/free")["status"] == "ok"


def test_search_finds_a_name_with_or_without_its_joiner(page, worker):
    name = "ශ්\u200dරී-1"
    worker.send([lot(name, 5, 1000)])
    for typed in (name, name.replace("\u200d", "")):
        page.goto("about:blank")
        visit(page, worker, search=typed)
        expect(page.locator(".tile")).to_have_attribute("title", name)


def test_an_address_that_makes_no_sense_still_shows_the_board(page, worker):
    worker.send([lot("plain", 5, 1000)])
    page.goto(f"{worker.url}/#search=plain&page=two&status=constructor")
    expect(tile(page, "plain")).to_be_visible()
    visit(page, worker, line="plain", range="fortnight")
    expect(page.locator("#headline h1")).to_have_text("plain")
    visit(page, worker, line="x" * 20_000)
    page.locator("#missing").get_by_role("link", name="Show all lines").click()
    expect(tile(page, "plain")).to_be_visible()


def test_no_wrong_clock_makes_a_line_look_fresh_or_overdue(page):
    worker = Worker(SETTINGS)
    with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
        count_long_ago(store, [lot("ahead", 5, 1000, ts=time.time() + 86_400)], 1200)
    with worker:
        visit(page, worker)
        expect(page.locator("#banner")).to_contain_text("any line came 20 min ago")
        expect(tile(page, "ahead")).to_contain_text("Last event 20 min ago")
        worker.send([lot("behind", 5, 1000, ts=time.time() - 7200)])
        expect(tile(page, "behind")).to_be_visible()
        expect(page.locator("#banner")).to_be_hidden()
        expect(page.locator(".overdue h2")).to_have_text(["ahead"])


@pytest.mark.parametrize(("off_s", "said"), [(7200, "2 h ahead"), (-5 * 3600, "5 h behind")])
def test_a_wrong_clock_is_shown_and_the_chart_follows_it(page, off_s, said):
    worker, off_s = Worker(SETTINGS), off_s * 1.01
    with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
        for age_s in range(1200, -1, -60):
            count_long_ago(store, [lot("off", 5, 1000, ts=time.time() - age_s + off_s)], age_s)
    with worker:
        visit(page, worker)
        expect(tile(page, "off").locator(".remark")).to_have_text(f"Clock {said}")
        tile(page, "off").click()
        expect(page.locator("#headline")).to_contain_text(f"Its clock{said}")
        expect(page.locator("#banner")).to_be_hidden()
        curve = worker.json("/api/board/line?line=off&range=hour")["curve"]
        assert curve["end"] == pytest.approx(time.time() + off_s, abs=60)
        assert (len(curve["x"]), curve["gaps"]) == (21, [])


@pytest.mark.parametrize("stray_s", [-20 * YEAR_S, 20 * YEAR_S, 7200])
def test_a_stray_time_does_not_move_the_chart(worker, stray_s):
    now_s, name = time.time(), f"stray{stray_s}"
    times_s = [*(now_s - 60 * minute for minute in range(30, 0, -1)), now_s + stray_s]
    worker.send([lot(name, 5, 1000, ts=time_s) for time_s in times_s])
    for span in ("hour", "all"):
        curve = worker.json(f"/api/board/line?line={name}&range={span}")["curve"]
        assert now_s - 3700 < curve["start"] < curve["end"] < now_s + 60
        assert len(curve["x"]) >= 30

"""Acknowledging and resetting in a real browser, and the tokens that the board asks for."""

import re

from playwright.sync_api import expect

from tests.harness.worker import Worker
from tests.stream.web.board.using import (
    SETTINGS,
    actions,
    arriving,
    confirm,
    fault_in_lots,
    lot,
    press,
    tile,
    visit,
)


def test_an_acknowledgement_covers_the_next_bad_lots_and_a_second_note_adds_to_it(page, worker):
    worker.send(fault_in_lots("seen"))
    visit(page, worker, line="seen")
    press(page, "Acknowledge…")
    confirm(page, by="early shift", why="nozzle")
    expect(page.locator(".seen li")).to_have_count(1)
    worker.send([lot("seen", 100, 1000)])
    expect(page.locator(".open")).to_contain_text("Bad lot × 6")  # noqa: RUF001
    press(page, "Add a note…")
    confirm(page, by="late shift", why="part ordered")
    expect(page.locator(".seen li")).to_have_text(
        ["Acknowledged by early shift: nozzle", "Acknowledged by late shift: part ordered"]
    )
    assert len(actions(worker, "seen")) == 2
    expect(page.locator(".entry", has_text="Bad lot")).to_have_text([re.compile("5 more like it")])
    visit(page, worker, search="seen")
    expect(tile(page, "seen").locator(".remark")).to_have_text(
        "Over the limit · seen by late shift"
    )


def test_a_note_is_stored_although_its_alert_has_ended(page, worker):
    worker.send(fault_in_lots("ended"))
    visit(page, worker, line="ended")
    press(page, "Acknowledge…")
    worker.post("/api/lines/ended/reset")
    expect(page.locator(".open")).to_have_count(0)
    confirm(page, by="me", why="typed meanwhile")
    expect(page.locator("dialog")).to_be_hidden()
    press(page, "Note on Over the limit")
    confirm(page, why="and the next day")
    expect(page.locator(".cause", has_text="Over the limit").locator(".ack span")).to_have_text(
        ["By me: typed meanwhile", "By me: and the next day"]
    )


def test_what_grows_graver_while_the_note_is_typed_stays_new(page, worker):
    worker.send([lot("worse", 5, 1000)] * 100 + [lot("worse", 20, 1000)] * 2)
    visit(page, worker, line="worse")
    press(page, "Acknowledge…")
    worker.send([lot("worse", 26, 1000)] * 15)
    card = page.locator(".open.limit")
    expect(card).to_be_visible()
    confirm(page, by="me", why="watching it")
    expect(card).to_contain_text("Acknowledged by me: watching it")
    expect(card.get_by_role("button")).to_have_text("Acknowledge…")
    still_open = worker.json("/api/alerts?open=true&line=worse")
    assert [(alert["rule"], alert.get("ack")) for alert in still_open] == [("limit", None)]


def test_a_press_the_focus_and_an_opened_list_outlive_arriving_lots(page, worker):
    good, bad = [lot("busy", 5, 1000)] * 12, [lot("busy", 100, 1000)]
    worker.send(good * 10 + (bad + good * 3) * 12 + bad * 60)
    visit(page, worker, line="busy")
    button, card = (
        page.get_by_role("button", name="Acknowledge…").first,
        page.locator(".open").first,
    )

    expect(card).to_contain_text("Over the limit")

    def wait_for_a_refresh():
        expect(card).not_to_have_text(card.text_content())

    with arriving(lambda: worker.send(bad)):
        page.get_by_text("Earlier alerts").click()
        button.focus()
        wait_for_a_refresh()
        expect(button).to_be_focused()
        button.hover()
        page.mouse.down()
        wait_for_a_refresh()
        page.mouse.up()
        confirm(page, by="me")
        expect(card).to_contain_text("Acknowledged by me")
    expect(page.locator("details.cause")).to_have_attribute("open", "")


def test_a_slow_save_leaves_the_next_dialog_alone_and_comes_back_if_it_fails(page, worker):
    worker.send(fault_in_lots("slow"))
    visit(page, worker, line="slow")
    held = []
    page.route("**/ack?*", lambda route: held.append(route))
    for note in ("lost at first", "saved"):
        press(page, "Acknowledge…")
        confirm(page, by="me", why=note)
        press(page, "Close")
    press(page, "Reset…")
    held[0].abort()
    held[1].continue_()
    expect(page.locator(".seen li")).to_have_text(["Acknowledged by me: saved"])
    expect(page.locator("#confirm")).to_have_text("Reset")
    expect(page.locator("#confirm")).to_be_visible()
    expect(page.locator("#dialog-problem")).to_be_empty()
    press(page, "Cancel")
    expect(page.locator("#dialog-problem")).to_contain_text("No answer")
    expect(page.locator("dialog [name=why]")).to_have_value("lost at first")


def test_neither_enter_twice_nor_a_name_of_spaces_resets_a_line(page, worker):
    worker.send(fault_in_lots("kept"))
    page.add_init_script("localStorage.setItem('name', 'me')")
    visit(page, worker, line="kept")
    page.get_by_role("button", name="Reset…").press("Enter")
    expect(page.locator("dialog")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_be_hidden()
    press(page, "Reset…")
    confirm(page, by="   ")
    expect(page.locator("dialog [name=by]:invalid")).to_be_visible()
    confirm(page, by=" you ")
    expect(page.locator("dialog")).to_be_hidden()
    assert actions(worker, "kept") == [("reset", "you", "")]


def test_tokens_for_reading_and_writing(page):
    env = {"DEFECTWATCH_TOKEN": "ключ", "DEFECTWATCH_READ_TOKEN": "wall+screen/1="}
    with Worker(SETTINGS, env=env) as worker:
        bearer = "Bearer ключ".encode().decode("latin-1")
        worker.post("/api/events", fault_in_lots("a"), Authorization=bearer)
        visit(page, worker)
        page.get_by_label("Token", exact=True).fill("错的")
        press(page, "Show the board")
        expect(page.locator("#token-problem")).to_contain_text("did not take that token")
        expect(page.locator("#banner")).to_be_hidden()
        page.get_by_label("Token", exact=True).fill("ключ")
        press(page, "Show the board")
        expect(tile(page, "a")).to_be_visible()

        page.evaluate("sessionStorage.clear()")
        page.goto("about:blank")
        page.goto(f"{worker.url}/#line=a&token=wall+screen/1=")
        expect(page).to_have_url(f"{worker.url}/#line=a")
        page.reload()
        press(page, "Acknowledge…")
        confirm(page, by="me")
        expect(page.locator("#dialog-problem")).to_contain_text("needs its token")
        confirm(page, token="错的")
        expect(page.locator("#dialog-problem")).to_have_text("That is not the service's token.")
        page.reload()
        press(page, "Acknowledge…")
        confirm(page)
        confirm(page, token="ключ")
        expect(page.locator(".seen li")).to_have_text(["Acknowledged by me"])

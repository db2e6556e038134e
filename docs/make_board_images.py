"""Takes the pictures of board.md from the demo: `python -m docs.make_board_images`."""

from pathlib import Path

from playwright.sync_api import Browser, expect

from tests.harness.worker import COMMAND
from tests.servers.browser import chromium
from tests.servers.process import wait_until
from tests.servers.service import LocalService

IMAGES = Path(__file__).parent / "images"


def take(browser: Browser, url: str, name: str, size: tuple[int, int], scheme: str) -> None:
    page = browser.new_page(viewport={"width": size[0], "height": size[1]}, color_scheme=scheme)
    page.goto(url)
    expect(page.locator("#clock")).not_to_be_empty()
    page.screenshot(path=IMAGES / f"{name}.png")
    page.close()


def is_well_into_its_fault(demo: LocalService) -> bool:
    line = demo.get("/api/lines/smt-1").json()
    return line.get("status") == "alert" and line["current"]["lower"] > 0.09


if __name__ == "__main__":
    with chromium() as browser, LocalService(*COMMAND, "demo") as demo:
        wait_until(lambda: is_well_into_its_fault(demo), "the first fault")
        take(browser, demo.url, "board", (1600, 900), "dark")
        take(browser, f"{demo.url}/#line=smt-1", "board-phone", (390, 844), "dark")
        take(
            browser,
            f"{demo.url}/#view=summary&shift=current",
            "board-summary",
            (1280, 1000),
            "light",
        )
        take(browser, f"{demo.url}/#line=weld-1&range=shift", "board-line", (1440, 1095), "light")

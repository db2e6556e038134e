import pytest

from tests.harness.worker import Worker
from tests.servers.browser import chromium
from tests.stream.web.board.using import SETTINGS


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def worker():
    with Worker(SETTINGS) as worker:
        yield worker


@pytest.fixture
def page(browser):
    """A tab that fails the test if a script throws, opens an alert or breaks the page's policy."""
    context = browser.new_context(timezone_id="Asia/Tokyo")
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda said: "Policy" in said.text and problems.append(said.text))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def odd_names():
    """Each name, and how it is shown."""
    return {
        "</script><img src=x onerror=alert(1)>": "</script><img src=x onerror=alert(1)>",
        "<!-- report --> \"a\" 'b' &amp; \\1": "<!-- report --> \"a\" 'b' &amp; \\1",
        "cell/../7\\ %2F?x=1#y+z: w/reset": "cell/../7\\ %2F?x=1#y+z: w/reset",
        "two\nlines\u202e": "two\\nlines\\u202e",
        "__proto__": "__proto__",
    }

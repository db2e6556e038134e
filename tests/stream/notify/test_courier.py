"""Timelines of an address that fails, on a clock that the test moves."""

import time

import pytest

from defectwatch.settings.notify import Route
from state.forms.handled import Handled
from stream.metrics import Metrics
from stream.notify.courier import Courier
from stream.notify.merging import plan
from stream.notify.retries import Failure
from stream.notify.routes import addresses
from stream.notify.wording import Wording
from tests.stream.notify.test_merging import alert


class Timeline:
    """`answer` gives the kind of failure for a message's body, if any."""

    def __init__(self):
        self.now_s, self.answer = 0.0, lambda _: None
        self.waiting, self.handled, self.attempts, self.received = [], [], [], []

    def start(self):
        (address,) = addresses([Route(url="json://unused")])
        self.courier = Courier(address, Wording(), self.send, lambda: True, Metrics())
        return self

    def send(self, message):
        self.attempts.append(self.now_s)
        if kind := self.answer(message.body):
            return Failure(kind, kind)
        return self.received.append(message.title)

    def run(self, for_s, *new):
        self.waiting += new
        for second in range(for_s):
            if (new and not second) or self.now_s >= self.courier.next_round_s():
                for done in self.courier.deliver(plan(self.handled, self.waiting, bool)):
                    told = [each for notice in done for each in notice.alerts]
                    self.handled += map(Handled.of, told)
                    self.waiting = [each for each in self.waiting if each not in told]
            self.now_s += 1


@pytest.fixture
def timeline(monkeypatch):
    timeline = Timeline()
    monkeypatch.setattr(time, "monotonic", lambda: timeline.now_s)
    return timeline.start()


def limits(*lines):
    return [alert("limit", 1, line=str(line)) for line in lines]


@pytest.mark.parametrize("kind", ["unreachable", "outage", "refused", "unanswered"])
@pytest.mark.parametrize("lines", [3, 40])
def test_nothing_is_given_up_or_hammered_while_everything_fails(timeline, kind, lines):
    timeline.answer = lambda _: kind
    timeline.run(3600, *limits(*range(lines)))
    assert (len(timeline.waiting), timeline.courier.delivery.trouble) == (lines, kind)
    assert len(timeline.attempts) < 1500
    timeline.answer = lambda _: None
    timeline.run(60 if kind in ("unreachable", "outage") else 3700)
    assert (timeline.waiting, timeline.courier.delivery.trouble) == ([], None)


def test_an_outage_is_tried_at_doubling_intervals_and_keeps_the_order(timeline):
    timeline.answer = lambda _: "unreachable"
    timeline.run(100, *limits("a"), alert("limit", 9, "resolved"), *limits("b"))
    assert timeline.attempts == [0, 1, 3, 7, 15, 31, 61, 91]
    timeline.answer = lambda _: None
    timeline.run(30)
    assert timeline.received == ["a: limit alert", "a: limit resolved", "b: limit alert"]


def test_a_message_that_breaks_the_webhook_holds_up_only_its_own_all_clear(timeline):
    timeline.answer = lambda body: "odd limit firing" in body and "outage"
    timeline.run(100, *limits("odd"), alert("limit", 9, "resolved", line="odd"))
    timeline.run(1, *limits("b"))
    assert timeline.received == ["b: limit alert"]
    timeline.answer = lambda _: None
    timeline.run(31)
    assert timeline.received[1:] == ["odd: limit alert", "odd: limit resolved"]


@pytest.mark.parametrize("kind", ["outage", "refused"])
@pytest.mark.parametrize("odd", [1, 12])
def test_messages_that_spoil_a_digest_are_left_out_of_it(timeline, kind, odd):
    timeline.answer = lambda body: "odd" in body and kind
    timeline.run(200, *limits(*(f"odd-{n}" for n in range(odd)), *range(100)))
    assert [each.line for each in timeline.waiting if "odd" not in each.line] == []

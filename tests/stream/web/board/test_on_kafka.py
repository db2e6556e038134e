"""The board of two workers on Kafka, in a real browser, as the servers under it fail."""

import os
import signal

from confluent_kafka import Producer
from playwright.sync_api import expect

from tests.harness.deployment import Deployment
from tests.servers.kafka import LocalKafka
from tests.servers.redis import LocalRedis
from tests.stream.notify.receivers import local_webhook
from tests.stream.web.board.using import (
    LOST,
    SETTINGS,
    actions,
    arriving,
    confirm,
    count_long_ago,
    fault_in_lots,
    lot,
    press,
    tile,
    visit,
)


def acknowledge_and_reset_while_bad_lots_arrive(page, deployment, first, second):
    deployment.produce(fault_in_lots("fill"))
    bad, card = [lot("fill", 100, 1000)], page.locator(".open.limit")
    with deployment.producer() as producer, arriving(lambda: deployment.write(producer, bad)):
        visit(page, first, line="fill")
        press(page, "Acknowledge…")
        confirm(page, by="early shift", why="nozzle")
        expect(card).to_contain_text("Acknowledged by early shift: nozzle")
        expect(card.locator("h2")).not_to_have_text(card.locator("h2").text_content())
        expect(page.locator(".open")).to_have_count(1)

        visit(page, second)
        expect(tile(page, "fill").locator(".remark")).to_have_text(
            "Over the limit · seen by early shift"
        )
        tile(page, "fill").click()
        press(page, "Reset…")
        confirm(page, by="fitter", why="new nozzle")
        expect(page.locator(".entry.reset")).to_contain_text("By fitter: new nozzle")
        # The lots are as bad as before, which nobody has seen yet.
        expect(card.get_by_role("button")).to_have_text("Acknowledge…")
        expect(card.locator(".seen")).to_have_count(0)
    done = [("ack", "early shift", "nozzle"), ("reset", "fitter", "new nozzle")]
    assert actions(first, "fill") == actions(second, "fill") == done


def write_backlog(deployment):
    """Faster than a frozen worker loses its half of the partitions."""
    options = {"bootstrap.servers": deployment.kafka, "queue.buffering.max.messages": 0}
    producer = Producer(options)
    for partition in range(8):
        event = b'{"line": "backlog-%d", "result": "pass"}' % partition
        for _ in range(26_000):
            producer.produce(deployment.topic, event, partition=partition)
    assert producer.flush(30) == 0


def test_acting_while_lots_arrive_and_then_each_banner(page):
    with (
        LocalKafka() as broker,
        LocalRedis() as redis,
        local_webhook() as webhook,
        Deployment(broker.address, redis.url, SETTINGS + webhook.route("/")) as deployment,
    ):
        count_long_ago(deployment.store, [lot("idle", 5, 1000)], 1200)
        first, second = deployment.two_workers()
        banner, undelivered = page.locator("#banner"), page.locator("#undelivered")
        visit(page, first)
        expect(banner).to_contain_text("These figures are stale. The newest event of any line")

        webhook.status = 503
        acknowledge_and_reset_while_bad_lots_arrive(page, deployment, first, second)
        for worker in (second, first):
            visit(page, worker)
            expect(undelivered).to_contain_text("Messages are not reaching notify[0] (json)")
            expect(banner).to_be_hidden()
        webhook.status = 200
        expect(undelivered).to_be_empty(timeout=60_000)

        os.kill(second.pid, signal.SIGSTOP)
        try:
            write_backlog(deployment)
            expect(banner).to_contain_text("events wait to be counted")
        finally:
            os.kill(second.pid, signal.SIGCONT)
        expect(banner).to_be_hidden()

        broker.kill()
        expect(banner).to_contain_text("These figures may be stale. The service reports:")
        redis.kill()
        expect(banner).to_contain_text("The service cannot read its data.")
        first.kill()
        expect(banner).to_contain_text(LOST)
        second.kill()

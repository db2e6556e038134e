"""Workers that die, freeze, join and leave."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.harness import plant_data, sabotaged
from tests.harness.deployment import Deployment
from tests.servers.process import wait_until

EVENTS = plant_data.make_events(16_000)


def test_a_kill_at_each_step_of_the_commit_order(kafka, redis_url):
    faults = [fault for fault in sabotaged.FAULTS if fault.startswith("kill-")]
    # Side by side, as each spends its time waiting for the dead worker's session to end.
    with ExitStack() as stack:
        first = stack.enter_context(Deployment(kafka, redis_url))
        first.produce(EVENTS)
        deployments = {
            fault: stack.enter_context(Deployment(kafka, redis_url, topic=first.topic))
            for fault in faults
        }
        victims = [
            d.worker(program=sabotaged.program(f), waits=False) for f, d in deployments.items()
        ]
        for victim, deployment in zip(victims, deployments.values(), strict=True):
            assert victim.process.wait(120) == -signal.SIGKILL, victim.log
            deployment.worker(waits=False)
        for deployment in deployments.values():
            deployment.sent = EVENTS
            deployment.assert_exact()


def wake_a_zombie(deployment, *faults):
    """A worker freezes, another takes over and gets further, and then the first wakes."""
    deployment.produce(EVENTS[:8000])
    zombie = deployment.worker(program=sabotaged.program(*faults), waits=False)
    wait_until(lambda: psutil.Process(zombie.pid).status() == "stopped", "the worker to freeze")
    successor = deployment.worker(waits=False)
    deployment.produce(EVENTS[8000:])
    deployment.settle()
    successor.stop()
    os.kill(zombie.pid, signal.SIGCONT)
    return zombie


@pytest.mark.parametrize("fault", ["freeze-before-commit", "freeze-before-estimates"])
def test_a_zombie_changes_nothing(deployment, fault):
    wake_a_zombie(deployment, fault)
    deployment.produce([{"line": "after", "result": "pass"}])
    deployment.assert_exact()


def test_without_the_comparison_a_zombie_does_harm(deployment):
    """Shows that these checks can fail."""
    wake_a_zombie(deployment, "no-comparison", "freeze-before-commit")
    wait_until(lambda: deployment.counted() != len(EVENTS), "the zombie to undo counts", 20)


def test_a_commit_whose_reply_is_lost_counts_once(deployment):
    deployment.produce(EVENTS)
    worker = deployment.worker(program=sabotaged.program("lose-reply"))
    deployment.assert_exact()
    assert "the reply was lost" in worker.log
    assert worker.events == len(EVENTS)


def test_workers_join_and_leave_under_load_and_are_soon_taken_over(deployment):
    """The times are the promised ones, and are set by timeouts rather than by speed."""
    events = iter(plant_data.make_events(200_000, lines=48))
    is_loading = True

    def load():
        with deployment.producer() as producer:
            while is_loading:
                some = [next(events) for _ in range(100)]
                deployment.write(producer, some)
                deployment.sent += some
                time.sleep(0.05)

    def seconds_to_take_over(leave):
        wait_until(lambda: leaver.events, "the leaver to count")
        started_s = time.monotonic()
        leave()
        offsets = deployment.store.offsets().items()
        before = {part: at for part, at in offsets if part.startswith(deployment.topic)}
        wait_until(lambda: not before.items() & deployment.store.offsets().items(), "all to move")
        return time.monotonic() - started_s

    _, leaver = deployment.two_workers()
    with ThreadPoolExecutor(1) as background:
        loading = background.submit(load)
        try:
            after_term_s = seconds_to_take_over(
                lambda: (leaver.process.terminate(), leaver.wait_for_log("stopped after"))
            )
            leaver.kill()
            leaver = deployment.worker()
            after_kill_s = seconds_to_take_over(leaver.kill)
        finally:
            is_loading = False
        loading.result()
    deployment.assert_exact()
    print(f"taken over {after_term_s:.1f} s after SIGTERM and {after_kill_s:.1f} s after SIGKILL")
    assert after_term_s < 3
    assert after_kill_s < 15


def test_an_unkeyed_producer_gives_exact_counts_with_both_workers_progressing(deployment):
    workers = deployment.two_workers()
    deployment.produce(plant_data.make_events(40_000), keyed=False)
    deployment.assert_exact(same_alerts=False)
    assert [worker.events for worker in workers] == [20_000, 20_000]
    assert sum(worker.metric("defectwatch_commit_conflicts_total") for worker in workers) > 0

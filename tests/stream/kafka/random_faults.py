"""A long seeded run of faults on real servers, under load, after which all must be exact.

    python -m tests.stream.kafka.random_faults --seed 1 --faults 30

The seed fixes the events, and the order and length of the faults.
"""

import logging
import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import click
from kafka.errors import KafkaError

from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.servers.kafka import LocalKafka
from tests.servers.process import wait_until
from tests.servers.redis import LocalRedis

EVENTS_PER_FAULT = 10_000


def restart(server, stop, pause_s):
    stop()
    time.sleep(pause_s)
    server.start()


def freeze(server, pause_s):
    os.kill(server.pid, signal.SIGSTOP)
    time.sleep(pause_s)
    os.kill(server.pid, signal.SIGCONT)


def fill_up(redis, pause_s):
    redis.client().config_set("maxmemory", 1)
    time.sleep(pause_s)
    redis.client().config_set("maxmemory", 0)


def fail_over(redis, pause_s):
    """To a replica that stopped following `pause_s` ago, at the same address."""
    with redis.client() as client:
        client.save()
        time.sleep(pause_s)
    redis.kill()
    shutil.rmtree(redis.folder / "appendonlydir")
    redis.settings["appendonly"] = "no"  # or it would not read the older copy
    redis.start()
    redis.settings["appendonly"] = "yes"
    with redis.client() as client:
        client.config_set("appendonly", "yes")
        wait_until(lambda: not _is_rewriting(client.info()), "the new append-only file")


def _is_rewriting(info):
    return info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]


def load(deployment, poster, events):
    """A part whose delivery is in doubt is sent again, which its ids make safe. Every third is
    posted, so each line's events lie in two topics."""
    for start in range(0, len(events), 1000):
        part = events[start : start + 1000]
        while True:
            try:
                deployment.post(poster, part) if start % 3000 == 1000 else deployment.produce(part)
                break
            except (KafkaError, AssertionError, ConnectionError):
                time.sleep(1)
        time.sleep(0.25)


@click.command(help=__doc__)
@click.option("--seed", default=0)
@click.option("--faults", default=30)
def main(seed, faults):
    logging.disable()  # the clients' complaints about the broker that we kill
    rng = random.Random(seed)
    events = plant_data.make_events(faults * EVENTS_PER_FAULT, lines=50, seed=seed, ids=True)
    with (
        LocalKafka() as broker,
        LocalRedis() as redis,
        Deployment(broker.address, redis.url) as deployment,
        ThreadPoolExecutor(1) as background,
    ):
        workers, poster = deployment.two_workers(), deployment.poster()
        kinds = {
            "kill a worker": lambda worker, s: restart(worker, worker.kill, s),
            "stop a worker": lambda worker, s: restart(worker, worker.stop, s),
            "freeze a worker": lambda worker, s: freeze(worker, 3 * s),
            "kill Redis": lambda _, s: restart(redis, redis.kill, s),
            "fail Redis over": lambda _, s: fail_over(redis, s),
            "freeze Redis": lambda _, s: freeze(redis, 3 * s),
            "fill Redis": lambda _, s: fill_up(redis, s),
            "empty Redis": lambda *_: redis.client().flushall(),
            "kill the broker": lambda _, s: restart(broker, broker.kill, s),
        }
        for number in range(faults):
            part = events[number * EVENTS_PER_FAULT : (number + 1) * EVENTS_PER_FAULT]
            loading = background.submit(load, deployment, poster, part)
            time.sleep(rng.uniform(0, 2))
            kind = rng.choice(list(kinds))
            click.echo(f"{number + 1}: {kind}")
            kinds[kind](rng.choice(workers), rng.uniform(0, 4))
            loading.result()
            for worker in workers:
                # One that was starting when a server was down has refused to start.
                if worker.process.poll() is not None:
                    assert "listening on" not in worker.log, worker.log_without_alerts
                    restart(worker, worker.kill, 0)
        deployment.assert_exact()
    click.echo(f"{len(events):,} events ended exact, in the archives too, with replay's alerts")


if __name__ == "__main__":
    main()

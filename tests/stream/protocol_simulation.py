"""The real updater, publisher and store under a seeded schedule of faults, with no broker.

A fault can strike at any call to the store. A freeze there lets the other actors run on, so every
interleaving at that grain can occur.

Run many schedules with `python -m tests.stream.protocol_simulation N`.
"""

import json
import logging
import random
import sys
from contextlib import suppress
from functools import cache

from state import keys
from state.sqlite_store import SqliteStore
from state.store import StoreUnavailableError
from stream.publish.publisher import Publisher
from stream.publish.sink import TopicSink
from stream.sources.source import Batch, Parcel
from stream.update.updater import TryAgainError, Updater
from stream.worker import Worker
from tests.harness import plant_data
from tests.harness.plant_data import SETTINGS

_DEFECTIVES = (2, 2, 2, 2, 30, 31, 30, 1, 2, 1, 30, 31)


def _lots(*lines):
    """Lines "0" and "1" keep to their partition and alert; "both" is on both."""
    return [
        {"line": line, "inspected": 200, "defective": 0 if line == "both" else k}
        for k in _DEFECTIVES
        for line in lines
    ]


PARTITIONS = {"0": _lots("0", "both"), "1": _lots("1", "both")}
ALL_EVENTS = [event for events in PARTITIONS.values() for event in events]
EXPECTED_ALERTS = plant_data.by_line(plant_data.replayed(ALL_EVENTS, SETTINGS))


@cache
def _events(partition, start, end):
    return plant_data.read(PARTITIONS[partition][start:end])


class Killed(Exception):
    pass


class Faulty:
    """Passes calls on, with a chance of a fault before and after each."""

    def __init__(self, world, target):
        self._world, self._target = world, target

    def __getattr__(self, name):
        def call(*arguments):
            self._world.maybe_fault()
            result = getattr(self._target, name)(*arguments)
            self._world.maybe_fault()
            return result

        return call


class FencedTopics:
    def __init__(self, world):
        self._world = world

    def open(self):
        self._world.opener = self

    def send(self, records):
        if self._world.opener is not self:
            raise ConnectionError("fenced")
        for record in records:
            self._world.topics[record.topic].append(json.loads(record.value))

    def close(self):
        pass


class SimulatedWorker:
    """Believes that it owns both partitions, as a zombie would."""

    def __init__(self, world):
        self._world, name = world, f"worker-{world.rng.random()}"
        self._store = Faulty(world, world.store)
        worker = Worker(SETTINGS, self._store, name, metrics=None)
        self._updater = Updater(worker, TopicSink(SETTINGS), lambda: world.now_s)
        topics = Faulty(world, FencedTopics(world))
        self._publisher = Publisher(worker, topics, lambda: world.now_s)
        self._offsets = self._batch = None

    def update(self):
        if self._offsets is None:
            self._offsets = dict.fromkeys(PARTITIONS, b"") | self._store.offsets()
        if self._batch is None:
            partition = self._world.rng.choice(list(PARTITIONS))
            start = int(self._offsets[partition] or 0)
            end = min(len(PARTITIONS[partition]), start + self._world.rng.randint(5, 24))
            self._batch = Batch(
                parcels=[Parcel(_events(partition, start, end))] if end > start else [],
                starts={partition: self._offsets[partition]} if start < end else self._offsets,
                ends={partition: str(end).encode()},
            )
        batch = self._batch
        is_committed = self._updater.commit(batch)
        self._offsets = self._offsets | batch.ends if is_committed else None
        self._batch = None

    def publish(self):
        if self._publisher.lead():
            self._publisher.publish(self._store.peek(keys.OUTBOX, self._world.rng.randint(1, 3)))


class World:
    def __init__(self, seed, store_type=SqliteStore):
        self.rng = random.Random(seed)
        self.store = store_type(None)
        self.topics = {"alerts": [], "estimates": []}
        self.opener, self.now_s, self.fault_chance = None, 0.0, 0.0
        empty = self.store._db.serialize()
        self._workers = [SimulatedWorker(self), SimulatedWorker(self)]
        self._replica = self.rng.choice([empty, self.store._db.serialize()])
        self._busy = set()

    def maybe_fault(self):
        if self.rng.random() >= self.fault_chance:
            return
        fault = self.rng.choice(
            ["kill", "unreachable", "freeze", "freeze", "freeze", "sync", "failover"]
        )
        if fault == "kill":
            raise Killed
        if fault == "unreachable":
            raise StoreUnavailableError("unreachable")
        if fault == "freeze":
            self.let_leases_run_out()
            for _ in range(3):
                self.step()
        elif fault == "sync":
            self._replica = self.store._db.serialize()
        else:
            self._fail_over()

    def let_leases_run_out(self):
        self.now_s += 20
        self.store._leases.clear()

    def _fail_over(self):
        # Redis numbers queue entries by the time, so a failover does not reuse their ids.
        db = self.store._db
        (last_id,) = db.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()
        db.deserialize(self._replica)
        db.execute("DELETE FROM sqlite_sequence")
        db.execute("INSERT INTO sqlite_sequence VALUES ('queues', ?)", (last_id or 0,))

    def step(self):
        idle = [
            (n, job) for n in (0, 1) for job in ("update", "publish") if (n, job) not in self._busy
        ]
        if not idle:
            return
        number, job = actor = self.rng.choice(idle + [a for a in idle if a[1] == "update"])
        self._busy.add(actor)
        self.now_s += 1
        try:
            with suppress(StoreUnavailableError, TryAgainError, ConnectionError):
                getattr(self._workers[number], job)()
        except Killed:
            chance, self.fault_chance = self.fault_chance, 0
            self._workers[number] = SimulatedWorker(self)
            self.fault_chance = chance
        finally:
            self._busy.remove(actor)

    def is_finished(self):
        ends = {partition: str(len(events)).encode() for partition, events in PARTITIONS.items()}
        store = self.store
        return store.offsets() == ends and not store.marks() and not store.queue_length(keys.OUTBOX)


def run_schedule(seed, store_type=SqliteStore):
    """Faults first; then, left in peace, it must finish, and finish right."""
    world = World(seed, store_type)
    world.fault_chance = world.rng.choice([0.02, 0.05, 0.1])
    for _ in range(10):
        world.step()
    world.fault_chance = 0
    for step in range(300):
        if world.is_finished():
            break
        if step % 10 == 0:
            world.let_leases_run_out()
        world.step()
    estimates, alerts = world.topics["estimates"], world.topics["alerts"]
    last = {estimate["line"]: estimate for estimate in estimates}
    assert world.is_finished(), f"seed {seed} made no progress"
    assert plant_data.totals_of(estimates) == plant_data.totals(ALL_EVENTS), f"seed {seed}"
    assert plant_data.by_line(alerts) == EXPECTED_ALERTS, f"seed {seed}"
    assert plant_data.left_firing(alerts) == {
        (line, rule) for line, estimate in last.items() for rule in estimate["firing"]
    }, f"seed {seed}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for seed in range(int(sys.argv[1])):
        run_schedule(seed)
    print(f"{sys.argv[1]} schedules ended right")

"""`python sabotaged.py FAULT serve ...`: the service, with one fault at an exact step."""

import os
import signal
import sys
import time

from msgspec import structs

from state import keys
from state.redis_store import RedisStore
from state.store import StoreUnavailableError
from stream.cli.main import main
from stream.publish.output import Output
from stream.sources.kafka import merge, source


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def freeze(*_):
    os.kill(os.getpid(), signal.SIGSTOP)


def lose_reply(*_):
    raise StoreUnavailableError("the reply was lost")


def around(owner, method, when=lambda *_: True, before=None, after=None):
    """Do something before or after the first call that `when` picks."""
    original, spent = getattr(owner, method), []

    def wrapped(*arguments):
        if spent or not when(*arguments):
            return original(*arguments)
        spent.append(True)
        if before:
            before(*arguments)
        result = original(*arguments)
        if after:
            after(*arguments)
        return result

    setattr(owner, method, wrapped)


def has_alerts(_, commit):
    return any(enqueue.queue == keys.OUTBOX for enqueue in commit.enqueues)


def of_outbox(_, queue, *__):
    return queue == keys.OUTBOX


def sends(topic):
    return lambda _, records: any(record.topic == topic for record in records)


def die_in_transaction(output, records):
    output._producer.begin_transaction()
    for topic, key, value in map(structs.astuple, records):
        output._producer.produce(output._topics[topic], value, key)
    output._producer.flush()
    die()


def commit_without_comparing():
    original = RedisStore.commit

    def commit(store, commit):
        versions = store.versions()
        read = {name: versions.get(name, b"") for name in commit.states}
        original(store, structs.replace(commit, read_offsets={}, read_versions=read))

    RedisStore.commit = commit


def hold_little():
    """Not a fault, but bounds that a small backlog reaches."""
    merge._HELD_BYTES, source._BATCH_MESSAGES, source._CHUNK_MESSAGES = 2**17, 2000, 40


FAULTS = {
    "hold-little": hold_little,
    "kill-before-commit": lambda: around(RedisStore, "commit", has_alerts, before=die),
    "kill-after-commit": lambda: around(RedisStore, "commit", has_alerts, after=die),
    "kill-in-transaction": lambda: around(Output, "send", sends("alerts"), die_in_transaction),
    "kill-after-alerts": lambda: around(Output, "send", sends("alerts"), after=die),
    "kill-after-clearing": lambda: around(RedisStore, "remove", of_outbox, after=die),
    "kill-after-tallies": lambda: around(Output, "send", sends("tallies"), after=die),
    "kill-after-estimates": lambda: around(Output, "send", sends("estimates"), after=die),
    "freeze-before-commit": lambda: around(RedisStore, "commit", has_alerts, before=freeze),
    "freeze-before-estimates": lambda: around(Output, "send", sends("estimates"), before=freeze),
    "hang-in-backup": lambda: around(RedisStore, "log_names", before=lambda _: time.sleep(600)),
    "lose-reply": lambda: around(RedisStore, "commit", has_alerts, after=lose_reply),
    "no-comparison": commit_without_comparing,
}


def program(*faults):
    return (sys.executable, __file__, ",".join(faults))


if __name__ == "__main__":
    for fault in sys.argv.pop(1).split(","):
        FAULTS[fault]()
    main()

"""Ids: the budget, what is too old to tell, other content, and keeping them in the store."""

import random

import pytest

from defectwatch.engine import repeats
from state import keys
from state.forms import ids as stored_ids
from state.store import StoreUnavailableError
from stream.update.updater import TryAgainError
from tests.harness.clocked import NOW_S, ClockedService


def item(number, ts=None, result="pass", line="a"):
    return {"line": line, "id": number, "result": result, "ts": ts}


def test_a_long_snapshot_that_comes_twice_counts_once_across_a_restart():
    service, snapshot = ClockedService(), [item(n) for n in range(45_000)]
    for start in range(0, len(snapshot), 4000):
        service.post(*snapshot[start : start + 4000])
    service.restart()
    assert service.post(*snapshot, item("new")).repeats == 45_000
    assert service.totals() == {"a": (0, 45_001)}


@pytest.mark.parametrize("apart_s", [0.01, 60])
@pytest.mark.parametrize("settings", ["service.id_window = 100", ""])
def test_what_is_too_old_to_tell_is_rejected(settings, apart_s, monkeypatch):
    monkeypatch.setattr(repeats, "MAX_IDS_HELD", 160)
    service = ClockedService(settings)
    snapshot = [item(n, NOW_S - (500 - n) * apart_s) for n in range(500)]
    for _ in range(3):
        outcome = service.post(*snapshot, after_s=1)
        service.restart()
    assert outcome.repeats + len(outcome.problems) == 500
    assert "cannot be told from a repeat" in service.rejects[0]
    assert service.post(item("new", service.now_s)).accepted == 1
    assert service.totals() == {"a": (0, 501)}


def test_a_clock_that_goes_back_behind_forgotten_ids_is_followed():
    service = ClockedService("service.id_window = 100")
    service.post(*[item(n, NOW_S - 500 + n) for n in range(500)])
    for n in range(30):
        service.post(item(f"new {n}", service.now_s - 10**6), after_s=2)
    assert (service.totals(), len(service.rejects)) == ({"a": (0, 520)}, 10)


@pytest.mark.parametrize("other", [{"result": "fail"}, {"ts": NOW_S - 5}])
def test_an_id_with_other_content_is_rejected_unless_it_is_a_retest(other):
    first = item(7, NOW_S - 9)
    service, with_retests = ClockedService(), ClockedService("input.retests = true")
    assert service.post(first, first | other, first).repeats == 1
    assert all(word in service.rejects[0] for word in ('id = ""', "retests", "orrections"))
    assert (with_retests.post(first, first | other).repeats, with_retests.rejects) == (1, [])
    assert service.totals() == with_retests.totals() == {"a": (0, 1)}


def test_an_undated_retry_is_a_repeat_whenever_it_arrives():
    service = ClockedService()
    assert [service.post(item(1), after_s=1000).repeats for _ in range(2)] == [0, 1]


@pytest.mark.parametrize("window", [100, 1000])
@pytest.mark.parametrize("seed", range(10))
def test_two_workers_on_one_line_keep_its_window_through_failures(seed, window, monkeypatch):
    monkeypatch.setattr(stored_ids, "_BLOCK_IDS", 40)
    rng, service = random.Random(seed), ClockedService(f"service.id_window = {window}")
    updaters, store, counted = [service._updater], service.store, []
    service.restart()
    updaters.append(service._updater)
    replica = (store._db.serialize(), [])

    def fail(_):
        raise StoreUnavailableError("down")

    for step in range(60):
        ids = [f"{step}-{n}" for n in range(rng.choice([1, 30, 150]))]
        ids[:0] = rng.sample(counted[-window:], min(5, len(counted)))
        service._updater, fault = rng.choice(updaters), rng.random()
        if fault < 0.15:
            with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
                patch.setattr(store, "commit", fail)
                service.post(*map(item, ids))
        elif fault < 0.25:
            replica = (store._db.serialize(), counted.copy())
        elif fault < 0.3:
            store._db.deserialize(replica[0])
            ids, counted = counted[len(replica[1]) :][::-1] or ids[5:], replica[1].copy()
        try:
            outcome = service.post(*map(item, ids))
        except TryAgainError:
            outcome = service.post(*map(item, ids))
        new = [each for each in ids if each not in counted]
        assert outcome.accepted == len(new)
        counted += new
    blocks, newest = store.read_logs([keys.older_ids_log("a"), keys.ids_log("a")])
    assert sum(map(len, blocks + newest)) < 1.2 * (window + 80) * repeats.ID.itemsize

"""One suite for both databases. Entries come from real commits."""

import json
import random
import sqlite3
import tomllib
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from defectwatch.controls import Reset
from defectwatch.errors import DefectwatchError
from defectwatch.events import Tick
from defectwatch.settings.load import parse_settings
from defectwatch.settings.service import ServiceSettings
from state import keys
from state.archive.archive import Step
from state.archive.copying import fill, parts_of
from state.archive.opening import open_archive
from state.backup import back_up, restore
from state.forms.archive_entry import decode_archive_entry
from state.sqlite_store import SqliteStore
from state.store import StoreUnavailableError
from stream.sources.source import Batch, Parcel, Places
from tests.harness import plant_data
from tests.harness.archive import expected, held
from tests.harness.parts import updater_of

EVENTS = [e | {"ts": 1.8e9 + 37 * n} for n, e in enumerate(plant_data.make_events(6000, lines=8))]


class Partition:
    def __init__(self, name, first):
        self._name, self._first = name, first

    def homes(self, rows):
        return self._name

    def reject(self, problem):
        raise AssertionError(problem)

    def places(self, rows):
        return Places([self._name], np.zeros_like(rows), rows + self._first)


class Counting:
    """A worker on a store of its own, fed from named partitions."""

    def __init__(self, settings=plant_data.LIMITS, store=None):
        self.settings = parse_settings(tomllib.loads(settings))
        self.store, self.now_s = store or SqliteStore(None), 1.9e9
        self._updater = updater_of(self.store, self.settings, clock=lambda: self.now_s)

    def offset(self, part):
        return int(self.store.offsets().get(part, 0))

    def commit(self, item, part="p", messages=0, **more):
        first, offsets = self.offset(part), self.store.offsets()
        batch = Batch(
            parcels=[Parcel(item, Partition(part, first))],
            starts={name: offsets.get(name, b"") for name in "pq"},
            ends={part: b"%d" % (first + messages)},
            **more,
        )
        committed = self._updater.commit(batch)
        entries = self.store.peek(keys.ARCHIVE, 10)
        self.store.remove(keys.ARCHIVE, [entry.id for entry in entries])
        self.records = committed.records
        return [decode_archive_entry(entry.data) for entry in entries]

    def count(self, events, part="p", **more):
        return self.commit(plant_data.read(events, self.settings.input), part, len(events), **more)

    def copy(self, folder):
        back_up(self.store, path := folder / f"{random.random()}")
        restore(store := SqliteStore(None), path, publishes=False)
        return store


def by_sql(archive):
    with archive.reading() as snapshot:
        return held(snapshot.database.rows)


def by_snapshot(archive, *asked):
    sums = Counter()
    with archive.reading() as snapshot:
        for typed in (False, True):
            for part in snapshot.read(*asked, typed=typed):
                for quarter, line, _, _, kind, count, size, events in zip(*part, strict=True):
                    key = (snapshot.names.all[line].text, int(quarter) * 900)
                    if typed:
                        sums[*key, "type", snapshot.names.all[kind].text] += count
                    else:
                        sums.update({(*key, "count"): count, (*key, "size"): size})
                        sums[*key, "events"] += events
    return +sums


def test_rows_and_blocks_both_hold_the_plain_sums_in_any_order(opener):
    events, counting, archive = random.Random(1).sample(EVENTS, len(EVENTS)), Counting(), opener()
    for start in range(0, len(events), 1500):
        runs = [events[at : at + 500] for at in range(start, start + 1500, 500)]
        archive.add([entry for run in runs for entry in counting.count(run)])
    assert by_sql(archive) == by_snapshot(archive) == expected(EVENTS)

    start, end = 2_000_013, 2_000_150
    with archive.reading() as snapshot:
        assert snapshot.span() == (2_000_000, int(EVENTS[-1]["ts"] // 900) + 1)
        ids = snapshot.names.of_kind("beta") | snapshot.names.of_kind("gamma")
        assert snapshot.complete_from_s is None
    for lines in (["line-3"], [f"line-{n}" for n in range(6)], []):
        inside = [e for e in EVENTS if start <= e["ts"] // 900 < end and e["line"] in lines]
        assert by_snapshot(archive, start, end, [ids[n] for n in lines]) == expected(inside)


@pytest.mark.parametrize("seed", range(3))
def test_what_a_store_loses_and_counts_again_in_other_batches_is_added_once(opener, tmp_path, seed):
    """Each line is spread over both partitions, so its events also come in another order."""
    rng, archives, counting = random.Random(seed), [opener(), opener()], Counting()
    partitions, saved = {"p": EVENTS[:3000:2], "q": EVENTS[1:3000:2]}, None
    while left := [part for part, events in partitions.items() if counting.offset(part) < 1500]:
        first = counting.offset(part := rng.choice(left))
        entries = counting.count(partitions[part][first : first + rng.randrange(1, 300)], part)
        for _ in range(rng.choice([1, 1, 2])):
            rng.choice(archives).add(entries)
        if saved and rng.random() < 0.3:
            counting, saved = Counting(store=saved), None
        elif not saved:
            saved = counting.copy(tmp_path)
    assert by_sql(archives[0]) == by_snapshot(archives[1]) == expected(EVENTS[:3000])


COUNTERS = "[input]\ncumulative = true\n"


def readings(first, last):
    return [
        {"line": "a", "ts": 1.8e9 + 600 * n, "inspected": 100 * n, "defective": n // 2 * 2}
        for n in range(first, last)
    ]


def totals(archive):
    with archive.reading() as snapshot:
        return snapshot.database.rows("SELECT sum(count), sum(size) FROM tallies")[0]


def test_a_reading_that_time_closed_once_and_the_next_reading_later_is_added_once(opener, tmp_path):
    archive, counting = opener(), Counting(COUNTERS)
    messages = readings(0, 12)
    del messages[5]["defective"]
    archive.add(counting.count(messages[:6]))
    before = counting.copy(tmp_path)
    archive.add(counting.commit(Tick(now_s=2e9, watching_since_s=0)))
    assert totals(archive) == (4, 500)
    archive.add(Counting(COUNTERS, before).count(messages[6:]))
    assert totals(archive) == (10, 1100)


def test_counters_that_lost_their_state_go_on_where_the_archive_ends(opener):
    archive = opener()
    archive.add(Counting(COUNTERS).count(readings(0, 30)))
    reborn = Counting(COUNTERS)  # the topic has lost its first 20
    for first in range(20, 40, 4):
        archive.add(reborn.count(readings(first, first + 4)))
    assert totals(archive) == (38, 3900)


def test_offsets_that_kafka_gives_out_again_are_new_events(opener):
    archive = opener()
    archive.add(Counting().count(EVENTS[:100]))
    archive.add(Counting().count(EVENTS[100:150], reused={"p": 0}))
    assert by_sql(archive) == expected(EVENTS[:150])


def test_only_one_of_two_workers_moves_the_position(opener):
    entries = Counting().count(EVENTS[:100])
    assert opener().add(entries, Step("", "t:5"))
    assert not opener().add(Counting().count(EVENTS[:200]), Step("", "t:9"))
    assert (opener().progress().position, by_sql(opener())) == ("t:5", expected(EVENTS[:100]))


def test_it_says_from_when_it_is_complete(opener):
    counting, late, with_gap = Counting(), opener(), opener("b")
    with_gap.add(counting.count(EVENTS[:100]))
    (entry,) = counting.count(EVENTS[100:200])
    late.add([entry])
    with_gap.add([entry], Step("", "t:9", has_gap=True))
    for archive in (late, with_gap):
        archive.add(counting.count(EVENTS[200:300]))
        with archive.reading() as snapshot:
            assert snapshot.complete_from_s == entry.time_s


def test_records_are_kept_once_and_a_reset_leaves_the_tallies(opener):
    archive, counting = opener(), Counting()
    entries = counting.count(EVENTS)
    records = counting.records
    reset = Reset(id="r", line="line-1", time_s=1.9e9, by="O'Brien\0", why="100% ?; --")
    entries += counting.commit(reset)
    records += counting.records
    archive.add(entries)
    archive.add(entries)
    assert by_sql(archive) == expected(EVENTS)
    with archive.reading() as snapshot:
        assert sorted(snapshot.records(), key=str) == sorted(records, key=str)
        assert snapshot.records(1.9e9, None, "line-1")[-1].by == "O'Brien\0"
        assert snapshot.records(1.9e9, None, "line-2") == snapshot.records(None, 1.8e9) == []
        rows = snapshot.database.rows
        assert rows("SELECT action, person, why FROM actions") == [("reset", "O'Brien␀", reset.why)]
        assert len(rows("SELECT ts, rule FROM alerts")) == len(records) - 1 > 10


def test_any_name_is_kept_as_text(opener):
    counting = Counting('[input]\nproduct = "p"\ntags = ["t"]\n')
    names = ["a\0b", "'; DROP TABLE names; --", "%s ?", "ライン\n1", '"\\']
    events = [{"line": n, "p": n, "t": n, "defect_type": n, "result": "NG"} for n in names]
    for _ in range(2):
        opener().add(counting.count(events))
    with opener().reading() as snapshot:
        rows = snapshot.database.rows(
            "SELECT line, product, defect_type, tags, count FROM defect_tallies"
        )
    found = {
        (*r[:3], (json.loads(r[3]) if isinstance(r[3], str) else r[3])["t"], r[4]) for r in rows
    }
    assert found == {(*[name.replace("\0", "␀")] * 4, 2) for name in names}


def test_a_copy_is_whole_and_goes_on_where_the_original_was(opener):
    counting, original, copy = Counting(), opener(), opener("copy")
    original.add(entries := counting.count(EVENTS[:5000]), Step("", "t:7"))
    between = open_archive(None, ServiceSettings())
    for source, target in ((original, between), (between, copy)):
        with source.reading() as snapshot:
            assert fill(target, parts := list(parts_of(snapshot)))
    assert not fill(copy, parts)
    assert copy.add(entries + counting.count(EVENTS[5000:]), Step("t:7", "t:8"))
    assert by_sql(copy) == by_snapshot(copy) == expected(EVENTS)
    with copy.reading() as snapshot:
        assert len(snapshot.records()) == len(entries[0].records) + len(counting.records)


def test_a_connection_that_was_cut_while_idle_fails_no_report(postgres):
    archive = open_archive(
        f"{postgres.url}?application_name=cut", ServiceSettings(deployment="cut")
    )
    with closing(archive):
        for _ in range(2):
            with archive.reading() as snapshot:
                assert snapshot.span() is None
            assert postgres.rows(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE application_name = 'cut'"
            ) == [(True,)]


def test_a_newer_format_is_left_alone(opener):
    archive = opener()
    with archive.writer.transaction(writes=True):
        archive.writer.rows("UPDATE progress SET format = 99")
    with pytest.raises(StoreUnavailableError, match="format 99"):
        opener().add(Counting().count(EVENTS[:10]))


def test_another_program_s_file_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "theirs.db").execute("CREATE TABLE t (x)").connection.close()
    before = (tmp_path / "theirs.db").read_bytes()
    with pytest.raises(StoreUnavailableError, match="some other database"):
        open_archive(tmp_path / "theirs.db", ServiceSettings()).progress()
    assert (tmp_path / "theirs.db").read_bytes() == before


@pytest.mark.parametrize("url", ["mysql://u:s3cret@h/d", "postgresql://u:s3cret@[h/d"])
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(DefectwatchError, match="--archive must be") as refusal:
        open_archive(url, ServiceSettings())
    assert "s3cret" not in str(refusal.value)

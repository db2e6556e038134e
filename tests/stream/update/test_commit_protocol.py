import pytest
from msgspec import structs

from defectwatch.events import Tick
from defectwatch.settings.load import parse_settings
from state.sqlite_store import SqliteStore
from stream.publish.sink import TopicSink
from stream.sources.source import Batch, Parcel
from tests.harness.parts import updater_of
from tests.harness.plant_data import read
from tests.stream.protocol_simulation import EXPECTED_ALERTS, run_schedule


def test_two_thousand_schedules_of_faults_all_end_right():
    states = {state for alerts in EXPECTED_ALERTS.values() for _, (_, state, _) in alerts}
    assert states == {"firing", "resolved"}
    for seed in range(2000):
        run_schedule(seed)


class BlindToOffsets(SqliteStore):
    def commit(self, commit):
        super().commit(structs.replace(commit, read_offsets={}))


class BlindToVersions(SqliteStore):
    def commit(self, commit):
        now = dict.fromkeys(commit.states, b"") | self.versions()
        super().commit(structs.replace(commit, read_versions=now))


class ClearsAnyMark(SqliteStore):
    def unmark(self, published):
        now = self.versions()
        super().unmark({name: now.get(name, b"") for name in published})


@pytest.mark.parametrize("broken", [BlindToOffsets, BlindToVersions, ClearsAnyMark])
def test_the_checks_fail_without_each_comparison(broken):
    with pytest.raises(AssertionError, match="seed"):
        for seed in range(2000):
            run_schedule(seed, broken)


def test_a_silent_alert_that_a_failover_loses_is_raised_again_under_a_new_id():
    store, settings = SqliteStore(None), parse_settings({"defaults": {"silent_after": 10}})
    updater = updater_of(store, settings, TopicSink, clock=lambda: 0.0)

    def commit(item):
        return updater.commit(Batch(parcels=[Parcel(item)])).records

    commit(read([{"line": "a", "result": "pass"}]))
    replica = store._db.serialize()
    (first,) = commit(Tick(now_s=11, watching_since_s=0))
    assert commit(Tick(now_s=12, watching_since_s=0)) == []
    store._db.deserialize(replica)
    (second,) = commit(Tick(now_s=13, watching_since_s=0))
    assert (second.rule, second.state, second.id != first.id) == ("silent", "firing", True)

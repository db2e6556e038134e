"""State stored in each format version opens, whole, and can be carried on."""

import base64
import gzip
import json
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import numpy as np
import pytest

from defectwatch.engine.history import POINT
from defectwatch.records import Reject
from defectwatch.settings.input import InputSettings
from defectwatch.settings.load import Settings
from state import keys
from state.backup import restore
from state.forms.arrays import POINTS
from state.forms.settings import decode_settings
from state.redis_store import RedisStore
from state.sqlite_store import SqliteStore
from state.store import FORMAT
from stream.sources.source import Batch, Parcel
from stream.view import View
from stream.web.alert_history import alert_history
from tests.harness.parts import updater_of
from tests.harness.plant_data import read
from tests.servers.redis import LocalRedis
from tests.state.formats import make_sample

SAMPLES = Path(__file__).with_name("formats")


def sample(version, name):
    return gzip.decompress((SAMPLES / str(version) / f"{name}.gz").read_bytes())


def open_sample(stack, version, kind, folder):
    if kind == "redis":
        redis = stack.enter_context(LocalRedis())
        for key, dump in json.loads(sample(version, "redis.json")).items():
            redis.client().restore(key, 0, base64.b64decode(dump))
        return RedisStore(redis.url, "defectwatch")
    if kind == "sqlite":
        (folder / "state.db").write_bytes(sample(version, "sqlite.db"))
    store = stack.enter_context(closing(SqliteStore(folder / "state.db")))
    if kind == "backup":
        restore(store, SAMPLES / str(version) / "plant.backup", publishes=False)
    return store


def rounded(value):
    """As JSON, without the last digits, which differ between machines."""
    return json.loads(
        msgspec.json.encode(value), parse_float=lambda text: pytest.approx(float(text))
    )


def test_the_layout_of_the_stored_records_changes_only_with_the_format_version():
    assert json.loads(sample(FORMAT, "expected.json"))["layout"] == make_sample.layout()


@pytest.mark.parametrize("kind", ["sqlite", "redis", "backup"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_sample_opens_whole_and_goes_on(version, kind, tmp_path):
    expected = json.loads(sample(version, "expected.json"))
    with ExitStack() as stack:
        store = open_sample(stack, version, kind, tmp_path)
        views = View(store).all()
        rejects, points = store.read_logs([keys.REJECTS, keys.history_log(0, "line-0")])
        assert expected["shown"] == {
            "/api/lines": rounded([view.estimate for view in views]),
            "/api/alerts": rounded(alert_history(store, View(store), None, 10_000)),
            "/api/alerts?open=true": rounded([a for view in views for a in view.open_alerts]),
        }
        assert "no counts" in msgspec.json.decode(rejects[0], type=Reject).raw
        assert np.frombuffer(POINTS.decode(points[:1]), POINT)["seq"] == 1
        assert len(store.queue_names()) == 1

        tables = decode_settings(store.settings())
        updater = updater_of(store, Settings(defaults=tables.defaults, lines=tables.lines))
        counter = read(
            [{"line": "plc", "inspected": 1000, "defective": 10}], InputSettings(cumulative=True)
        )
        events = read([*expected["ids"], {"line": "quiet", "result": "pass"}])
        committed = updater.commit(Batch(parcels=[Parcel(counter), Parcel(events)]))
        assert (committed.accepted, committed.repeats) == (2, 40)
        assert [(a.rule, a.state, a.ack.why) for a in committed.records] == [
            ("silent", "resolved", "lunch")
        ]
        total = View(store).read(["plc"])["plc"].estimate.total
        assert (total.count, total.size) == (1, 100)

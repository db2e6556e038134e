"""Writes the sample of the present format: `python -m tests.state.formats.make_sample`.

Run it whenever a stored form changes. A sample that has been released is never written again.
"""

import base64
import gzip
import json
import shutil
from contextlib import closing
from pathlib import Path

from defectwatch import tracking
from defectwatch.engine.history import POINT
from state.backup import restore
from state.redis_store import RedisStore
from state.store import FORMAT
from tests.harness import plant_data
from tests.harness.worker import Worker, run
from tests.servers.process import HOST, free_port, wait_until
from tests.servers.redis import LocalRedis

SETTINGS = f"""
{plant_data.LIMITS}
[lines.quiet]
silent_after = "0.2s"
[input.topics.counters]
cumulative = true
"""
EVENTS = plant_data.make_events(3000, lines=4, ids=True)


def layout():
    return json.loads(json.dumps({"track": tracking.TRACK.descr, "point": POINT.descr}))


def main():
    folder = Path(__file__).with_name(str(FORMAT))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    nobody = f'[[notify]]\nurl = "json://{HOST}:{free_port()}"\nlines = "quiet"'
    with Worker(SETTINGS + nobody) as worker, LocalRedis() as redis:
        worker.send([*EVENTS, {"line": "quiet", "result": "fail"}, {"line": "no counts"}])
        worker.post("/api/events?topic=counters", {"line": "plc", "inspected": 900, "defective": 9})
        worker.post("/api/lines/line-1/reset", {"by": "QA"})
        (silent,) = wait_until(lambda: worker.json("/api/alerts?open=true&line=quiet"), "silence")
        worker.post(f"/api/alerts/{silent['id']}/ack", {"by": "QA", "why": "lunch"})
        paths = ("/api/lines", "/api/alerts", "/api/alerts?open=true")
        shown = {path: worker.json(path) for path in paths}
        worker.stop()
        run("backup", folder / "plant.backup", cwd=worker.folder, check=True)
        with closing(RedisStore(redis.url, "defectwatch")) as store:
            restore(store, folder / "plant.backup", publishes=True)
        client = redis.client()
        keys = {
            key.decode(): base64.b64encode(client.dump(key)).decode() for key in client.keys("*")
        }
        for name, content in {
            "sqlite.db": (worker.folder / "defectwatch.db").read_bytes(),
            "redis.json": json.dumps(keys).encode(),
            "expected.json": json.dumps(
                {"shown": shown, "layout": layout(), "ids": EVENTS[-40:]}
            ).encode(),
        }.items():
            (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()

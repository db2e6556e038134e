"""The service as a process, with the calls that tests make to it."""

import json
import subprocess
import sys

import urllib3

from tests.servers.process import clean_env, wait_until, without_pandas
from tests.servers.service import LocalService

COMMAND = (sys.executable, "-m", "stream")


def run(*arguments, env=None, **options):
    """Run a `defectwatch` command to its end."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        env=without_pandas(clean_env()) | (env or {}),
        **options,
    )


class Worker(LocalService):
    """`settings` is TOML. With `waits` false, `start` does not wait until it is ready."""

    def __init__(self, settings="", *arguments, env=None, program=COMMAND, waits=True):
        super().__init__(*program, "serve", "--config", "settings.toml", *arguments, env=env)
        self.configure(settings)
        self._waits = waits

    def configure(self, settings):
        (self.folder / "settings.toml").write_text(settings)

    def _has_started(self):
        return not self._waits or super()._has_started()

    def json(self, path):
        answer = self.get(path)
        assert answer.status == 200, answer.data
        return answer.json()

    def post(self, path, body=None, **headers):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        return urllib3.request(
            "POST", self.url + path, body=data, headers=headers, retries=False, timeout=60
        )

    def send(self, events):
        answer = self.post("/api/events", events)
        assert answer.status == 200, answer.data
        return answer.json()

    def metric(self, sample):
        lines = self.get("/metrics").data.decode().splitlines()
        return next(
            (float(x.rpartition(" ")[2]) for x in lines if x.startswith(f"{sample} ")), None
        )

    @property
    def events(self):
        return self.json("/healthz")["events"]

    @property
    def log_without_alerts(self):
        lines = self.log.splitlines()
        return "\n".join(x for x in lines if " (id " not in x and "more alerts" not in x)[-3000:]

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log, f"{text!r} in the log")

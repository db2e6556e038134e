"""The embedded service on the SQLite of long-lived distributions, in conda-forge's builds."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import plant_data
from tests.harness.worker import Worker, run
from tests.servers.maven import CACHE


def with_sqlite(version, tmp_path):
    """The environment in which Python loads that version."""
    folder = CACHE / f"sqlite-{version}"
    library = folder / "lib" / "libsqlite3.so.0"
    if not library.exists():
        if not shutil.which("micromamba"):
            pytest.skip("an old SQLite comes from conda-forge, which needs micromamba")
        create = ["micromamba", "create", "-qy", "--override-channels", "-p", folder]
        subprocess.run([*create, "-c", "conda-forge", f"sqlite={version}"], check=True)
    # Python was built against a newer one, so functions that are never called must stay unbound.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys; flags = sys.getdlopenflags(); sys.setdlopenflags(os.RTLD_LAZY);"
        "import sqlite3; sys.setdlopenflags(flags)"
    )
    env = {"LD_PRELOAD": str(library), "PYTHONPATH": f"{tmp_path}:{Path(__file__).parents[2]}"}
    ask = [sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)"]
    if subprocess.run(ask, env=env, capture_output=True, text=True).stdout.strip() != version:
        pytest.skip("this Python cannot load another SQLite")
    return env


@pytest.mark.parametrize("version", ["3.34.0", "3.26.0"])  # about those of RHEL 9 and 8
def test_it_counts_lists_rejects_and_is_backed_up(version, tmp_path):
    env = with_sqlite(version, tmp_path)
    events = plant_data.make_events(6000, lines=1500)
    with Worker(plant_data.LIMITS, env=env) as worker:
        worker.send([*events[:3000], {"line": "no counts"}])
        worker.send(events[3000:])
        assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(events)
        assert len(worker.json("/api/rejects")) == 1
        for command in (["doctor"], ["backup", "b"]):
            assert run(*command, env=env, cwd=worker.folder).returncode == 0


def test_one_that_is_too_old_is_named_by_serve_and_doctor(tmp_path):
    env = with_sqlite("3.22.0", tmp_path)
    serve, doctor = (run(*c, env=env, cwd=tmp_path) for c in (["serve", "--port", 0], ["doctor"]))
    assert (serve.returncode, "3.24 or later" in serve.stderr) == (2, True)
    assert (doctor.returncode, "3.24 or later" in doctor.stdout) == (1, True)

"""The last release, taken from the repository's history, as a program to run."""

import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "a15eb12"


def released_program(folder):
    archive = subprocess.run(
        ["git", "archive", RELEASE, "defectwatch", "state", "stream"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip(f"the history does not reach back to the release, {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return ("env", f"PYTHONPATH={folder}", sys.executable, "-m", "stream")

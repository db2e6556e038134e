"""A server as a child process that cannot outlive the program that started it."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

HOST = "127.0.0.1"


def free_port():
    """A port below the ephemeral range, so that no client takes it while its server restarts."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


def program(name):
    path = shutil.which(name)
    if path is None:
        raise RuntimeError(f"{name} is not on PATH. Run scripts/test, which installs it.")
    return path


def clean_env():
    """Our environment, less a real deployment's addresses, secrets and notification routes."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith("DEFECTWATCH_")
    }


def without_pandas(env):
    folders = [str(Path(__file__).with_name("without_pandas")), env.get("PYTHONPATH")]
    return env | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}


def wait_until(condition, what, timeout_s=60):
    """Poll until `condition()` is true, and return its value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(0.02)
    return value


class LocalServer:
    """A context manager with a scratch folder. Subclasses give `command()` and `is_ready()`."""

    env = None

    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory(prefix=f"defectwatch-{type(self).__name__}-")
        self.folder = Path(self._scratch.name)
        self.process = None
        self._reaper = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """What the server has printed since its last start."""
        return (self.folder / "server.log").read_text(errors="replace")

    def start(self):
        """Start, or start again on the same ports and data, and wait until it is ready."""
        if self._reaper is not None:
            raise RuntimeError("stop or kill the server before starting it again")
        with (self.folder / "server.log").open("wb") as log:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        # The pipe closes however we end, even by SIGKILL, and then the shell kills the server.
        self._reaper = subprocess.Popen(
            ["sh", "-c", f"read _; kill -KILL {self.pid}"],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            wait_until(self._has_started, "the server to start", timeout_s=180)
        except BaseException as error:
            self.kill()
            error.add_note(f"The log of {type(self).__name__} ends:\n{self.log[-4000:]}")
            raise

    def _has_started(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited with status {self.process.returncode}")
        return self.is_ready()

    def stop(self):
        """Shut down cleanly, by SIGTERM."""
        self.process.terminate()
        try:
            self.process.wait(timeout=60)
        finally:
            self.kill()

    def kill(self):
        """Crash, by SIGKILL."""
        if self._reaper is None:
            return
        self.process.kill()
        self._reaper.kill()
        self._reaper.communicate()
        self._reaper = None
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._scratch.cleanup()

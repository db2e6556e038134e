"""PostgreSQL as a local process."""

import os
import secrets
import signal
import subprocess
from pathlib import Path

import psycopg

from tests.servers.process import HOST, LocalServer, free_port, program

# It refuses to run as root.
_AS_SOMEBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.getuid() == 0)


def _program(name):
    """Debian keeps the server's programs off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return [*_AS_SOMEBODY, found[-1] if found else program(name)]


class LocalPostgres(LocalServer):
    def __init__(self):
        super().__init__()
        self.port, self.password = free_port(), secrets.token_hex(12)
        self.url = f"postgresql://plant:{self.password}@{HOST}:{self.port}/postgres"
        (self.folder / "password").write_text(self.password)
        if _AS_SOMEBODY:
            os.chown(self.folder, 65534, 65534)
        options = "-D data -U plant --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        subprocess.run(
            [*_program("initdb"), *options.split()],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )

    def command(self):
        return [*_program("postgres"), "-D", "data", "-h", HOST, "-p", str(self.port), "-k", ""]

    def rows(self, query, *parameters):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def is_ready(self):
        try:
            return bool(self.rows("SELECT 1"))
        except psycopg.Error:
            return False

    def kill(self):
        """By its own way of crashing, which takes its other processes with it."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(timeout=60)
        super().kill()

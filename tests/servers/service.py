"""A command that runs the service, as a local process."""

import urllib3

from tests.servers.process import HOST, LocalServer, clean_env, free_port, without_pandas


class LocalService(LocalServer):
    """Runs `arguments`, with a free port and `env` as its only `DEFECTWATCH_*` variables."""

    def __init__(self, *arguments, env=None):
        super().__init__()
        port = free_port()
        self.url = f"http://{HOST}:{port}"
        self.arguments = list(arguments)
        self.env = without_pandas(clean_env()) | {"DEFECTWATCH_PORT": str(port), **(env or {})}

    def command(self):
        return self.arguments

    def get(self, path):
        return urllib3.request("GET", self.url + path, retries=False, timeout=60)

    def is_ready(self):
        try:
            return self.get("/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

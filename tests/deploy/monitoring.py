"""Prometheus and Alertmanager on the settings in deploy/, and a webhook for them to call."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import urllib3
import yaml

from tests.servers.process import HOST, LocalServer, free_port, program

DEPLOY = Path(__file__).parents[2] / "deploy"


class _WebServer(LocalServer):
    def __init__(self):
        super().__init__()
        self.address = f"{HOST}:{free_port()}"

    def get(self, path, fields=None):
        return urllib3.request("GET", f"http://{self.address}{path}", fields=fields, retries=False)

    def is_ready(self):
        try:
            return self.get("/-/ready").status == 200
        except urllib3.exceptions.HTTPError:
            return False


class Prometheus(_WebServer):
    """Works once a second, and has loopback addresses in place of the compose file's names."""

    def __init__(self, workers, alertmanager):
        super().__init__()
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / path) for path in config["rule_files"]]
        (alerting,) = config["alerting"]["alertmanagers"]
        alerting["static_configs"] = [{"targets": [alertmanager.address]}]
        (job,) = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["authorization"]["credentials_file"] = "read-token"
        token = workers[0].env.get("DEFECTWATCH_READ_TOKEN", "not asked for")
        (self.folder / "read-token").write_text(f"{token}\n")
        job["static_configs"] = [{"targets": [w.url.removeprefix("http://") for w in workers]}]
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))

    def command(self):
        return [
            program("prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
        ]

    def api(self, path, fields=None):
        answer = self.get(f"/api/v1/{path}", fields).json()
        assert answer["status"] == "success", (answer, fields)
        return answer["data"]

    def query(self, expr):
        """Each series' labels and its value now."""
        found = self.api("query", {"query": expr})["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def query_last_minute(self, expr):
        """Each series' labels and its last value."""
        now_s = time.time()
        span = {"query": expr, "start": now_s - 60, "end": now_s, "step": 1}
        found = self.api("query_range", span)["result"]
        return [(series["metric"], float(series["values"][-1][1])) for series in found]

    def value(self, expr):
        return next((value for _, value in self.query(expr)), None)


class Alertmanager(_WebServer):
    """With the example's webhooks switched on, as its comment says, and pointed at `webhook`."""

    def __init__(self, webhook):
        super().__init__()
        text = (DEPLOY / "alertmanager/alertmanager.yml").read_text()
        text = re.sub(r"^    # (?=webhook_configs|  )", "    ", text, flags=re.MULTILINE)
        config = yaml.safe_load(text)
        for receiver in config["receivers"]:
            (hook,) = receiver["webhook_configs"]
            hook["url"] = webhook.url
        (self.folder / "alertmanager.yml").write_text(yaml.safe_dump(config))

    def command(self):
        return [
            program("prometheus-alertmanager"),
            "--config.file=alertmanager.yml",
            "--storage.path=data",
            "--cluster.listen-address=",
            f"--web.listen-address={self.address}",
        ]


class Webhook(HTTPServer):
    """`alerts` holds each alert delivered, with its `receiver`."""

    def __init__(self):
        super().__init__((HOST, 0), _Recorder)
        self.url = f"http://{HOST}:{self.server_port}/"
        self.alerts = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def named(self, alertname):
        return [alert for alert in self.alerts if alert["labels"]["alertname"] == alertname]


class _Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.alerts += [alert | {"receiver": body["receiver"]} for alert in body["alerts"]]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass

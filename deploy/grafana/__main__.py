"""Writes the dashboards' JSON: `python -m deploy.grafana [FOLDER]`."""

import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana import archive, line, plant, service

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("dashboards")
for name, page in {"plant": plant, "line": line, "service": service, "archive": archive}.items():
    text = JSONEncoder(sort_keys=True, indent=2).encode(page.build().build())
    (folder / f"{name}.json").write_text(text + "\n")

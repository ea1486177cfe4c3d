"""Debian's Prometheus, on loopback, scraping one gateway with the shipped alert rules."""

import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .client import request
from .poll import poll_until
from .program import ROOT, tool


class Prometheus:
    def __init__(self, directory: Path, cleanup: ExitStack, target: tuple[str, int]) -> None:
        (directory / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ROOT / "packaging/alerts.yml")],
            "scrape_configs": [{"job_name": "chatquota",
                                "static_configs": [{"targets": ["%s:%d" % target]}]}]}))
        log = directory / "prometheus.log"
        process = cleanup.enter_context(subprocess.Popen(
            [tool("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series",
             "--web.listen-address=127.0.0.1:0"],
            cwd=directory, env={}, stderr=cleanup.enter_context(log.open("w"))))
        cleanup.callback(process.kill)
        self.url = "http://" + poll_until(
            lambda: re.search(r"address=(127.0.0.1:[1-9]\d+)\s", log.read_text()),
            explain=log.read_text)[1]
        poll_until(lambda: request(self.url, "GET", "/-/ready").status == 200,
                   explain=log.read_text)

    def ask(self, path: str, parameters: dict[str, str] | None = None) -> Any:
        response = request(self.url, "GET", f"/api/v1/{path}?{urlencode(parameters or {})}")
        assert response.status == 200, f"{parameters}: {response.text}"
        return json.loads(response.text)["data"]

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and the value of each series, now."""
        return [(series["metric"], float(series["value"][1]))
                for series in self.ask("query", {"query": expression})["result"]]

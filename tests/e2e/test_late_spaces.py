"""A backlog is told while it happens."""

import re

import pytest

from support import poll_until

ASYNC = {"Prefer": "respond-async"}


def clear_in_s(gateway):
    text = gateway.request("GET", "/metrics").text
    return {name: float(value) for name, value
            in re.findall(r"^chatquota_(?:\w+_)?clear_in_seconds(\S*) (\S+)$", text, re.M)}


def test_the_metrics_project_the_time_to_clear(gateway):
    gateway.cli("throttle", "spaces/A", "30/min")
    gateway.cli("pause", "spaces/A")
    for _ in range(41):
        gateway.webhook("A", headers=ASYNC)
    gateway.webhook("B")
    gateway.wait_for_totals(waiting=41, delivered=1)
    paused = clear_in_s(gateway)
    assert (paused['{space="A"}'], paused['{space="B"}']) == (float("inf"), 0)

    gateway.cli("resume", "spaces/A")
    poll_until(lambda: [clear_in_s(gateway)[labels]
                        for labels in ("", '{project="webhooks"}', '{space="A"}')]
               == pytest.approx([70] * 3, abs=15), explain=lambda: clear_in_s(gateway))

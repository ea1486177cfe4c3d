"""POST /webhooks/NAME/alertmanager, from a script and from the real Alertmanager."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import datetime, timezone

import pytest
from support import ROOT, poll_until
from support.alertmanager import start_alertmanager
from support.client import in_background, request
from support.named import QUICK, named_webhook, notification


@pytest.fixture
def emulator(start_emulator):
    return start_emulator("--max-text", "4096", settings={"quota.space_writes": "1000/s"})


@pytest.fixture
def start(start_gateway, emulator, tmp_path):
    def start(**webhook):
        return start_gateway(emulator, settings={**QUICK, **named_webhook(tmp_path, **webhook)},
                             env={"TZ": "UTC"})

    return start


def notify(gateway, payload):
    response = gateway.request("POST", "/webhooks/ops/alertmanager", payload)
    assert response.status == 200, response.text
    return response.json


def titles(emulator):
    return [text.split("\n")[0].strip("*") for text in emulator.messages()]


def test_a_large_group_is_all_stored_before_it_is_answered(start, emulator):
    gateway = start()
    gateway.cli("pause", "all")
    notify(gateway, notification("Down", 2000))
    gateway.kill()
    gateway.start().cli("resume", "all")
    parts = gateway.wait_for_totals(waiting=0, dead=0)["delivered"]
    assert parts > 1 and titles(emulator)[-1].endswith(f"part {parts} of {parts}")
    assert re.findall(r"host-(\d+)", "".join(emulator.messages())) == list(map(str, range(2000)))


def test_only_a_recent_repeat_of_the_latest_state_is_a_retry(start, emulator):
    gateway = start()
    firing, resolved = notification("Down"), notification("Down", status="resolved")
    at_once = [in_background(notify, gateway, firing) for _ in range(5)]
    assert {answer.result()["id"] for answer in at_once} == {1}
    notify(gateway, notification("Other"))
    gateway.wait_for_totals(delivered=2)
    [name] = {answer.result()["name"] for answer in at_once}
    assert notify(gateway.restart(), firing) == {"id": 1, "status": "queued", "name": name,
                                                 "repeat": True}
    notify(gateway, resolved)
    notify(gateway, firing)
    gateway.stop()
    with closing(sqlite3.connect(gateway.db)) as database, database:
        database.execute("UPDATE alert_groups SET at_ms = at_ms - 60000")
    notify(gateway.start(), firing)
    gateway.wait_for_totals(accepted=5, delivered=5)
    assert titles(emulator) == ["FIRING: Down (1)", "FIRING: Other (1)", "RESOLVED: Down (1)",
                                "FIRING: Down (1)", "FIRING: Down (1)"]


def test_a_page_goes_first_and_takes_its_groups_earlier_messages_along(start, emulator):
    gateway = start()
    gateway.cli("pause", "all")
    for name, count in [("Noise", 1), ("Disk", 1), ("Noise", 2), ("Disk", 2)]:
        notify(gateway, notification(name, count, severity="warning"))
    notify(gateway.restart(), notification("Disk", 3, severity="critical"))
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=5)
    assert titles(emulator) == [f"FIRING: {name}" for name in (
        "Disk (1)", "Disk (2)", "Disk (3)", "Noise (1)", "Noise (2)")]


@pytest.mark.parametrize("thread", ["true", "false"])
def test_a_group_can_keep_to_one_thread(start, emulator, thread):
    gateway = start(thread=thread)
    for payload in (notification("A"), notification("B"), notification("A", status="resolved")):
        notify(gateway, payload)
    gateway.wait_for_totals(delivered=3)
    first, other, last = (arrival.get("thread_key") for arrival in emulator.arrivals())
    assert first == last and (first != other if thread == "true" else first is None)


def test_the_real_alertmanager_reaches_a_space_as_the_manual_says(
        start, emulator, tmp_path, cleanup):
    gateway = start()
    manual = (ROOT / "docs/alerting.md").read_text()
    settings = re.search(r"```yaml\n(.*?)```", manual, re.S)[1]
    url = start_alertmanager(
        tmp_path, cleanup, settings.replace("http://127.0.0.1:8429", gateway.url)
        .replace("route:\n", "route:\n  group_wait: 2s\n  group_interval: 200ms\n"))

    def fire(**more):
        alerts = [{"labels": {"alertname": "DiskFull", "job": "node", "instance": host},
                   "annotations": {"summary": f"<users/all> {host} is full"},
                   "generatorURL": f"http://prometheus.invalid/{host}", **more} for host in "ab"]
        assert request(url, "POST", "/api/v2/alerts", json.dumps(alerts).encode(),
                       {"Content-Type": "application/json"}).status == 200

    # Alertmanager sends an alert older than group_wait at once, perhaps without the second alert.
    started = datetime.now(timezone.utc)
    fire(startsAt=started.isoformat())
    assert emulator.wait_for_messages(1)[0].split("\n")[:5] == [
        "*FIRING: DiskFull (2)*", "job=node",
        f"since {started:%F %R} UTC",
        *(f"• instance={host} — <\u200busers/all> {host} is full "
          f"<http://prometheus.invalid/{host}|source>" for host in "ab")]
    fire(startsAt=started.isoformat(), endsAt=datetime.now(timezone.utc).isoformat())
    poll_until(lambda: titles(emulator)[-1].startswith("RESOLVED: DiskFull"))

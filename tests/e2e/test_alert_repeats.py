"""A notification is a repeat only of one that waits or was delivered."""

import pytest
from support.client import in_background
from support.disk import Disk
from support.named import QUICK, named_webhook, notification
from support.upstream import Reply, google_error


@pytest.fixture
def start(start_gateway, upstream, tmp_path):
    return lambda **options: start_gateway(
        upstream, settings={**QUICK, **named_webhook(tmp_path)}, **options)


def notify(gateway, payload=notification("Down")):
    return gateway.request("POST", "/webhooks/ops/alertmanager", payload)


@pytest.mark.parametrize("crash", [False, True])
def test_the_retry_after_a_disk_stall_is_sent(chatquota, start, upstream, crash):
    disk = Disk(chatquota)
    gateway = start(env=disk.env)
    with disk.stalled():
        answer = in_background(notify, gateway)
        disk.wait_for_sync()
        assert answer.result().status == 503
        if crash:
            gateway.kill()
    if crash:
        gateway.start()
    while (answer := notify(gateway)).status == 503:
        continue
    assert answer.status == 200 and "repeat" not in answer.json
    gateway.wait_for_totals(delivered=1, waiting=0)
    assert len(upstream.requests) == 1


def test_a_rejection_is_passed_on_and_the_next_try_is_sent(start, upstream):
    gateway = start()
    upstream.script(google_error(403, "Denied"))
    rejected = notify(gateway)
    assert (rejected.status, rejected.json["error"]["message"]) == (403, "Denied")
    assert "repeat" not in notify(gateway).json
    gateway.wait_for_totals(dead=1, delivered=1)
    assert notify(gateway).json["repeat"]


@pytest.mark.parametrize("loss", ["dropped", "dead"])
def test_a_notification_that_lost_one_part_is_sent_again(start, upstream, loss):
    gateway = start()
    large = notification("Down", 300, note="x" * 20)
    for number, alert in enumerate(large["alerts"]):
        alert["annotations"] = {"summary": "abcdefghijklmnopqrstuvwxyz"[number % 26] * 60}
    gateway.cli("pause", "all")
    notify(gateway, large)
    assert notify(gateway, large).json["repeat"]
    if loss == "dropped":
        gateway.cli("queue", "drop", "2", "--yes")
    else:
        upstream.script(Reply(), google_error(400))
    gateway.cli("resume", "all")
    gateway.wait_for_totals(waiting=0, **{loss: 1})
    assert "repeat" not in notify(gateway, large).json

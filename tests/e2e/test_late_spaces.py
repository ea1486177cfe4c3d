"""A backlog is told while it happens."""

import re

import pytest

from support import poll_until

ASYNC = {"Prefer": "respond-async"}


def clear_in_s(gateway):
    text = gateway.request("GET", "/metrics").text
    return {name: float(value) for name, value
            in re.findall(r"^chatquota_(?:\w+_)?clear_in_seconds(\S*) (\S+)$", text, re.M)}


def test_the_metrics_project_the_time_to_clear(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"merge.after": "off"})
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


def test_the_metrics_count_on_a_backlog_being_merged(gateway):
    gateway.cli("pause", "spaces/A", "--for", "100s")
    for _ in range(200):
        gateway.webhook("A", headers=ASYNC)
    gateway.wait_for_totals(waiting=200)
    assert list(clear_in_s(gateway).values()) == pytest.approx([85] * 3, abs=25)


def test_the_log_says_once_that_a_space_is_late_and_once_that_it_has_recovered(upstream,
                                                                               start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.late_after": "2s", "space.A.label": "ops"})
    gateway.cli("pause", "spaces/A")
    gateway.cli("pause", "spaces/B")
    for space in "AAAAAAB":
        gateway.webhook(space, headers=ASYNC)
    poll_until(lambda: gateway.row("spaces/B").get("oldest_s", 0) > 3)
    assert "is late" not in gateway.log

    gateway.cli("resume", "spaces/A")
    poll_until(lambda: "has recovered" in gateway.log)
    late, recovered = re.findall(r"spaces/\w+ .*(?:is late|has recovered).*", gateway.log)
    assert late.startswith("spaces/A (ops) is late: a call has waited for over 2s, held by the")
    assert re.fullmatch(r"spaces/A \(ops\) has recovered after \S+; the longest wait was \S+",
                        recovered)


@pytest.mark.parametrize("expire_after, counts", [("4s", "3 dead, 0 dropped"),
                                                  ("1h", "0 dead, 3 dropped")])
def test_a_space_whose_late_calls_are_lost_has_not_recovered(upstream, start_gateway,
                                                             expire_after, counts):
    gateway = start_gateway(upstream, settings={
        "gateway.late_after": "2s", "retry.expire_after": expire_after,
        "quota.space_writes": "1/min"})
    gateway.webhook("A")
    for _ in range(3):
        gateway.webhook("A", headers=ASYNC)
    poll_until(lambda: "is late" in gateway.log)
    if expire_after == "1h":
        gateway.cli("queue", "drop", "--yes")
    poll_until(lambda: "the longest wait" in gateway.log)
    assert f"but not all was delivered: {counts}, 0 failed, 0 delivered;" in gateway.log
    assert "recovered" not in gateway.log

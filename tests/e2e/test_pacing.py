"""Quotas on the real gateway, judged by the emulator's own count. Speed is for the benchmarks."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import holds_for, in_background, poll_until

ASYNC = {"Prefer": "respond-async"}
UNMERGED = {"merge.after": "off"}


def curl(url, text):
    return subprocess.run(
        ["curl", "--silent", "--noproxy", "*", "--max-time", "10", "--output", "/dev/null",
         "--write-out", "%{http_code}", "--header", "Content-Type: application/json",
         "--data", json.dumps({"text": text}), url],
        capture_output=True, text=True, check=True).stdout


def test_a_storm_of_webhooks_arrives_whole_and_in_order_with_no_429(start_emulator, start_gateway):
    emulator = start_emulator("--latency", "20ms-60ms")
    gateway = start_gateway(emulator, settings=UNMERGED)
    spaces = ["AAAA", "BBBB", "CCCC", "DDDD"]
    texts = [f"alert {number}" for number in range(25)]

    def storm(space):
        url = f"{gateway.url}/v1/spaces/{space}/messages?key=k&token=t"
        return [curl(url, text) for text in texts]

    with ThreadPoolExecutor(len(spaces)) as pool:
        assert list(pool.map(storm, spaces)) == [["200"] * 25] * 4
    emulator.wait_for_messages(100, timeout=90)
    assert [emulator.messages(space) for space in spaces] == [texts] * 4
    assert emulator.refusals() == 0
    gateway.wait_for_totals(accepted=100, delivered=100, attempts=100, http_429=0)


@pytest.mark.parametrize("window", ["sliding", "fixed", "bucket"])
def test_space_project_and_user_quotas_hold_at_once(start_emulator, start_gateway, window):
    quotas = {"quota.space_writes": "2/s", "quota.space_reads": "3/s",
              "space.SLOW.space_writes": "1/s", "project.small.project_message_writes": "3/s",
              "quota.user_emoji_reads": "4/s", "gateway.hold": "1m"}
    emulator = start_emulator("--window", window, "--latency", "1ms-10ms", settings=quotas)
    gateway = start_gateway(emulator, settings=quotas)
    # On a busy machine, a burst can make every first round trip slower than the pacer allows for.
    for number in range(4):
        assert gateway.call("GET", f"/v1/spaces/WARM{number}/messages").status == 200

    calls = []
    for project in ("small", "large"):
        for space in ("AAAA", "BBBB", "CCCC", "SLOW"):
            calls += [in_background(gateway.post, space, project=project) for _ in range(2)]
        for path in ("/v1/spaces/AAAA/messages", "/v1/customEmojis"):
            calls += [in_background(gateway.call, "GET", path, project=project) for _ in range(5)]

    assert [call.result().status for call in calls] == [200] * 36
    assert (len(emulator.arrivals()), emulator.refusals()) == (40, 0)


def test_direct_messages_pass_the_full_creation_caps(start_emulator, start_gateway):
    emulator = start_emulator()
    gateway = start_gateway(emulator)

    def set_up(kind, **options):
        return gateway.call("POST", "/v1/spaces:setup", {"space": {"spaceType": kind}}, **options)

    assert [set_up(kind).status for kind in ["SPACE", "GROUP_CHAT", 1] * 3] == [200] * 9
    assert set_up("SPACE", headers=ASYNC).status == 202
    assert [set_up(kind).status for kind in ("DIRECT_MESSAGE", 3)] == [200] * 2
    assert set_up("SPACE", project="other").status == 200

    gateway.wait_for_totals(delivered=12, waiting=1)
    assert (len(emulator.arrivals()), emulator.refusals()) == (12, 0)


def test_a_quiet_space_passes_the_backlog_at_a_projects_quota(start_emulator, start_gateway):
    quotas = {"quota.project_message_writes": "100/10s"}
    emulator = start_emulator(settings=quotas)
    gateway = start_gateway(emulator, settings={**quotas, **UNMERGED})
    gateway.cli("pause", "all")
    for space in range(30):
        for _ in range(6):
            assert gateway.post(f"S{space}", headers=ASYNC).status == 202
    gateway.cli("resume", "all")

    emulator.wait_for_messages(40)
    assert gateway.post("QUIET", headers=ASYNC).status == 202
    sent_before = len(emulator.arrivals())
    emulator.wait_for_messages(120)

    spaces = [arrival["space"] for arrival in emulator.arrivals()]
    assert spaces.index("QUIET") <= sent_before + 30
    assert len(set(spaces[:30])) == 30
    assert emulator.refusals() == 0


def test_projects_take_turns_in_a_space_and_a_full_one_holds_no_other(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/400ms", **UNMERGED,
                                                "project.full.project_message_writes": "1/h"})
    gateway.cli("pause", "all")
    for project in ("full", "a", "b"):
        for _ in range(4):
            gateway.post("AAAA", project, project=project, headers=ASYNC)
    gateway.cli("resume", "all")

    upstream.wait_for(9)
    holds_for(1, lambda: len(upstream.requests) == 9)
    assert [text for text in upstream.texts() if text != "full"] in (["a", "b"] * 4, ["b", "a"] * 4)


def backlog_under_a_hidden_limit(start_emulator, start_gateway, settings):
    quotas = {"quota.space_writes": "10/s"}
    emulator = start_emulator("--hidden-limit", "2/s", settings=quotas)
    gateway = start_gateway(emulator, settings={**quotas, **UNMERGED, **settings})
    gateway.cli("pause", "all")
    for number in range(100):
        gateway.webhook("AAAA", str(number), headers=ASYNC)
    gateway.cli("resume", "all")
    return emulator, gateway


def test_a_hidden_limit_is_learned_shown_and_kept_for_replay(start_emulator, start_gateway):
    emulator, gateway = backlog_under_a_hidden_limit(start_emulator, start_gateway, {})

    def once_learned():
        status = gateway.status()
        return any(space["learned_per_min"] for space in status["spaces"]) and status

    then = poll_until(once_learned, timeout=60)
    learned_per_min = then["spaces"][0]["learned_per_min"]
    assert 60 <= learned_per_min <= 150
    assert "learned limit" in gateway.cli("status").out
    assert emulator.wait_for_messages(24)[:24] == [str(number) for number in range(24)]
    assert emulator.refusals() <= 6  # backoff alone meets 11

    gateway.stop()
    assert gateway.status("--at", then["at"])["spaces"][0]["learned_per_min"] == learned_per_min


def test_learning_can_be_turned_off(start_emulator, start_gateway):
    emulator, gateway = backlog_under_a_hidden_limit(start_emulator, start_gateway,
                                                     {"retry.adaptive": "false"})
    poll_until(lambda: gateway.totals()["http_429"] >= 5, timeout=60)
    assert gateway.row("spaces/AAAA")["learned_per_min"] is None
    assert gateway.query("SELECT * FROM samples WHERE learned_per_hour") == []

"""`status`: its table, its JSON, and any past instant as it looked live."""

import pytest
from support import google_error, poll_until

INSTANT = "2026-03-01T14:05:30Z"


@pytest.fixture
def status(chatquota, afternoon):
    return lambda *flags, **options: chatquota("status", "--db", afternoon, *flags, **options)


def test_the_json_has_every_field(status):
    document = status("--json", "--at", INSTANT).json
    assert document["at"] == "2026-03-01T14:05:30.000Z"
    assert document["history_from"] == "2026-03-01T14:00:00.000Z"
    assert document["gateway"] == {"running": True}
    assert document["totals"] == {"accepted": 211, "delivered": 142, "waiting": 68, "failed": 0,
                                  "dead": 1, "dropped": 0, "attempts": 147, "http_429": 4,
                                  "merged": 0, "muted": 0, "urgent_waiting": 0,
                                  "offered_per_min": 173, "clear_in_s": None}
    assert document["spaces"][0].items() >= {
        "name": "spaces/AAAA", "label": "ops-alerts", "state": "backoff", "rate_per_min": 28,
        "waiting": 12, "oldest_s": 6.4, "delivered": 36, "http_429": 4, "http_429_per_min": 3,
        "backoff_ms": 2880, "retry": 3, "learned_per_min": None, "offered_per_min": 37,
        "clear_in_s": 14.88, "merged": 0,
        "quotas": [{"name": "space_writes", "used": 0, "limit": 1, "window_s": 1}]}.items()
    assert {row["name"][-4:]: row["state"] for row in document["spaces"]} == {
        "AAAA": "backoff", "BBBB": "paced", "CCCC": "paused", "DDDD": "throttled",
        "EEEE": "sending", "FFFF": "idle"}
    deploy = next(row for row in document["projects"] if row["name"] == "projects/deploy-bot")
    assert deploy.keys() == document["spaces"][0].keys()
    assert deploy["quotas"] == [
        {"name": "project_message_writes", "used": 40, "limit": 3000, "window_s": 60}]
    assert document["controls"][1].items() >= {
        "target": "spaces/CCCC", "action": "pause", "rate": None, "by": "oncall",
        "until": "2026-03-01T14:11:00.000Z", "reason": "cron is looping"}.items()


def test_the_table_the_json_and_the_console_explain_alike(status, open_terminal, afternoon):
    explanations = {row["label"]: row["explanation"]
                    for row in status("--json", "--at", INSTANT).json["spaces"]}
    assert explanations["ops-alerts"] == [
        "12 waiting, oldest 6.4s, clear in 14s: held by its backoff",
        "429s at 3/min, under every known quota: another app, or a hidden limit"]
    assert explanations["releases"] == [
        "26 waiting, oldest 22s, clear in 26s: held by its space_writes quota (1/s)"]
    assert explanations["noisy-cron"] == [
        "30 waiting, oldest 29s, growing: held by its pause (by oncall: cron is looping)"]

    table = status("--at", INSTANT).out
    console = open_terminal("replay", afternoon, "--at", INSTANT, columns=120, rows=40)
    for label in ("ops-alerts", "releases", "noisy-cron"):
        for sentence in explanations[label]:
            assert f"{label}: {sentence}" in table
            console.wait_for(sentence)


def test_a_gap_is_told_from_quiet(status):
    assert "gateway down since 2026-03-01 14:01:00" in status("--at", "14:02").out
    assert status("--at", "14:02", "--json").json["gateway"] == {"running": False}


def test_a_time_that_is_wrong_or_outside_the_history_is_refused(status, gateway):
    assert "'noon'" in status("--at", "noon", status=2).err
    assert "before the start" in status("--at", "2026-03-01 13:59", status=1).err
    assert "in the future" in gateway.cli("status", "--at", "2999-01-01 00:00", status=1).err


def test_a_row_is_listed_for_an_hour_unless_it_waits_or_has_a_control(status):
    def listed(at):
        return {row["name"][-4:] for row in status("--json", "--at", at).json["spaces"]}

    assert "FFFF" in listed("2026-03-01 15:04:00")
    assert listed("2026-03-01 15:10:00") == {"CCCC", "DDDD"}


def test_replay_shows_each_instant_as_it_was_live(upstream, start_gateway):
    upstream.script(google_error(429), google_error(503, delay=0.7), google_error(403))
    gateway = start_gateway(upstream, settings={
        "quota.space_writes": "2/s", "retry.max_backoff": "1s", "gateway.reply_wait": "10ms"})
    live = {}

    def watch(until):
        def look():
            status = gateway.status()
            live.setdefault(status["at"], status)
            return until(status)

        poll_until(look)

    for n in range(5):
        gateway.webhook("AAAA")
    watch(lambda status: status["totals"]["dead"])
    gateway.cli("pause", "spaces/BBBB", "--for", "2s", "--reason", "testing")
    gateway.cli("throttle", "all", "50%")
    for n in range(3):
        gateway.post("BBBB", project="bot", headers={"Prefer": "respond-async"})
    watch(lambda status: status["controls"] and status["totals"]["accepted"] == 8)
    gateway.cli("queue", "retry", "--dead", "--yes")
    watch(lambda status: not status["totals"]["dead"])
    gateway.stop()
    watch(lambda status: not status["gateway"]["running"])
    gateway.cli("resume", "all")
    gateway.settings["quota.space_writes"] = "5/s"
    gateway.start()
    watch(lambda status: status["totals"]["delivered"] == 8)

    spaces = [row for status in live.values() for row in status["spaces"]]
    assert {row["quotas"][0]["limit"] for row in spaces if row["quotas"]} == {2, 5}
    assert any(row["http_429_per_min"] for row in spaces)
    for at, status in live.items():
        assert gateway.status("--at", at) == status

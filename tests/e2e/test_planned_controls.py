"""The merge control, controls that are planned ahead, and the names that they take."""

import re
from datetime import datetime, timedelta, timezone

import pytest
from support import poll_until
from support.wire import ASYNC, QUICK


@pytest.fixture
def gateway(upstream, start_gateway):
    return start_gateway(upstream, settings={**QUICK, "space.AAAA.label": "ops"})


def listed(gateway, kind="controls"):
    return [(control["target"], control["action"], control["rate"])
            for control in gateway.status()[kind]]


def test_resume_lifts_a_pause_then_a_throttle_then_a_merge(gateway):
    assert "Merging ops (spaces/AAAA) for 1h." in gateway.cli("merge", "ops", "--for", "1h").out
    gateway.cli("pause", "ops")
    gateway.cli("throttle", "ops", "10/min")
    for action in ("pause", "throttle", "merge"):
        assert ("spaces/AAAA", action) in [control[:2] for control in listed(gateway)]
        assert f"its {action} is lifted" in gateway.cli("resume", "ops").out
    assert listed(gateway) == []


def test_m_merges_and_the_console_and_its_replay_show_it(gateway, open_terminal):
    gateway.webhook("AAAA")
    console = open_terminal("top", "--db", gateway.db)
    console.wait_for(">ops ")
    console.press("m")
    console.wait_for("Merge the backlog of ops (spaces/AAAA)?")
    console.type("10m alert storm\r")
    console.wait_for(re.compile(r"merging ops (10m|9m\w+) left *$", re.M))
    at = gateway.status()["at"]
    console.press("r")
    console.wait_for("Lifted the merge on ops")
    console.press("5")
    console.wait_for(re.compile(r"(?s)merge lifted by.* merge +ops +for 10m, by \S+: alert storm"))
    open_terminal("replay", gateway.db, "--at", at).wait_for("merging ops")


def test_a_planned_pause_holds_only_within_its_window(gateway, upstream):
    planned = gateway.cli("pause", "ops", "--at", "+4s", "--until", "+2s")
    assert "Planned to pause ops" in planned.out
    gateway.webhook("AAAA", "before")
    poll_until(lambda: listed(gateway) == [("spaces/AAAA", "pause", None)])
    assert listed(gateway, "planned") == []
    gateway.webhook("AAAA", "within")
    gateway.wait_for_totals(delivered=2)
    assert gateway.query("SELECT sent_ms < from_ms, sent_ms >= until_ms - 1, until_ms - from_ms"
                         " FROM attempts, controls ORDER BY sent_ms") == [
        (1, 0, 2000), (0, 1, 2000)]


def test_only_resume_planned_cancels_a_plan(gateway, open_terminal):
    gateway.cli("throttle", "ops", "1/min")
    gateway.cli("throttle", "ops", "2/min", "--at", "+1h", "--for", "2h", "--reason", "upgrade")
    gateway.cli("throttle", "ops", "3/min")
    plan = [("spaces/AAAA", "throttle", "2/min")]
    assert (listed(gateway), listed(gateway, "planned")) == ([(*plan[0][:2], "3/min")], plan)
    assert re.search(r"throttle 2/min +ops \(spaces/AAAA\) +planned from .* for 2h .* upgrade",
                     gateway.cli("status").out)
    console = open_terminal("top", "--db", gateway.db)
    console.wait_for(re.compile(r"throttled ops 3/min +will throttle ops 2/min at "))

    gateway.cli("resume", "ops")
    assert "has no pause or throttle" in gateway.cli("resume", "ops").out
    gateway.cli("pause", "ops")
    assert listed(gateway, "planned") == plan
    assert "Cancelled the throttle" in gateway.cli("resume", "ops", "--planned").out
    assert (listed(gateway), listed(gateway, "planned")) == ([("spaces/AAAA", "pause", None)], [])
    console.press("5")
    console.wait_for(re.compile(r"planned throttle cancelled.* plan +ops +throttle 2/min", re.S))


def test_a_time_of_day_is_the_next_one_and_the_end_follows_the_start(gateway):
    past = (datetime.now(timezone.utc) - timedelta(hours=1)).replace(second=0, microsecond=0)
    start, end = past + timedelta(days=1), past + timedelta(days=1, hours=3)
    gateway.cli("merge", "all", "--at", f"{start:%H:%M}", "--until", f"{end:%H:%M}")
    assert gateway.query("SELECT from_ms / 1000, until_ms / 1000 FROM controls") == [
        (start.timestamp(), end.timestamp())]


def test_wrong_times_are_named_and_write_nothing(gateway):
    for named, *flags in [("'noon'", "--at", "noon"), ("'-5m'", "--until", "-5m"),
                          ("in the past", "--at", "2020-01-01 00:00"),
                          ("not both", "--for", "1h", "--until", "+2h"),
                          ("not after", "--at", "2999-01-02 00:00", "--until", "2999-01-01 00:00")]:
        assert named in gateway.cli("pause", "all", *flags, status=2).err
    assert gateway.query("SELECT * FROM controls") == []


def test_any_name_that_is_shown_is_a_target_and_status_takes_one(gateway, open_terminal):
    for project, space in [("bot", "AAAA"), ("bot", "BBBB"), ("ops", "BBBB")]:
        gateway.post(space, project=project, headers=ASYNC)
    gateway.wait_for_totals(delivered=3)
    gateway.cli("pause", "spaces/BBBB")
    # The label comes before the project of that name, which is therefore shown in full.
    open_terminal("top", "--db", gateway.db).wait_for(re.compile(r"^ bot .*\n projects/ops ", re.M))

    for typed, name, delivered in [("bot", "projects/bot", 2), ("ops", "spaces/AAAA", 1),
                                   ("ops (spaces/AAAA)", "spaces/AAAA", 1),
                                   ("spaces/AAAA (ops)", "spaces/AAAA", 1),
                                   ("projects/ops", "projects/ops", 1)]:
        status = gateway.status(typed)
        assert [row["name"] for row in status["spaces"] + status["projects"]] == [name]
        assert status["totals"]["delivered"] == delivered
    table = gateway.cli("status", "ops").out
    assert "spaces/AAAA (ops)" in table and "BBBB" not in table and "1 accepted" in table
    assert "Paused projects/bot" in gateway.cli("pause", "bot").out
    assert "'bott' is not a target" in gateway.cli("status", "bott", status=2).err


def test_the_time_to_clear_counts_a_planned_pause(upstream, start_gateway, open_terminal):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/min",
                                                "merge.after": "off"})
    for _ in range(21):
        gateway.webhook("AAAA", headers=ASYNC)
    gateway.wait_for_totals(waiting=20)

    def clears_in(minutes):
        poll_until(lambda: gateway.row("spaces/AAAA")["clear_in_s"]
                   == pytest.approx(minutes * 60, abs=90))

    gateway.cli("pause", "all", "--at", "+5h", "--for", "1h")
    gateway.cli("pause", "spaces/BBBB", "--at", "+5m", "--for", "1h")
    clears_in(20)
    gateway.cli("pause", "spaces/AAAA", "--at", "+10m", "--for", "2h")
    clears_in(140)
    console = open_terminal("top", "--db", gateway.db)
    console.wait_for("waiting 20")
    console.press("4", "End")
    console.wait_for(re.compile(r" 21 +waiting +\S+ +2h\d+m "))

    gateway.cli("pause", "all", "--at", "+135m")
    console.wait_for(re.compile(r"(?s) 12 +waiting +\S+ +(2h)?\d+m.* 21 +waiting +\S+ +paused "))
    assert gateway.row("spaces/AAAA")["clear_in_s"] is None
    assert "not clear before a planned pause" in gateway.cli("status").out


def test_the_help_says_what_until_counts_from(chatquota):
    assert re.search("--until .*counts from --at", chatquota("pause", "--help").out)


@pytest.mark.parametrize("spaces", [("AAAA", "BBBB"), ("BBBB", "AAAA")])
def test_the_time_to_clear_everything_counts_the_longest_pause(upstream, start_gateway, spaces):
    gateway = start_gateway(upstream)
    gateway.cli("pause", "spaces/AAAA", "--for", "10m")
    gateway.cli("pause", "spaces/BBBB", "--for", "5h")
    gateway.cli("pause", "spaces/CCCC", "--for", "1m")
    for space in (*spaces, "CCCC", "CCCC", "CCCC"):
        gateway.webhook(space, headers=ASYNC)
    assert gateway.wait_for_totals(waiting=5)["clear_in_s"] == pytest.approx(5 * 3600, abs=60)
    gateway.cli("pause", "spaces/BBBB")
    poll_until(lambda: gateway.totals()["clear_in_s"] is None)

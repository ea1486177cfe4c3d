"""pause, throttle and resume, and what then reaches the upstream."""

import getpass
import signal

import pytest

from support import holds_for, poll_until
from support.wire import ASYNC, MESSAGES, QUICK, receipt


@pytest.fixture
def gateway(upstream, start_gateway):
    return start_gateway(upstream, settings={**QUICK, "space.AAAA.label": "ops"})


def controls(gateway):
    return sorted((control["target"], control["action"], control["rate"])
                  for control in gateway.status()["controls"])


def span(requests):
    return max(sent.time for sent in requests) - min(sent.time for sent in requests)


@pytest.mark.parametrize("target, passing", [
    ("all", []), ("spaces/AAAA", ["a BBBB", "b BBBB"]), ("ops", ["a BBBB", "b BBBB"]),
    ("projects/a", ["b AAAA", "b BBBB"])])
def test_a_pause_holds_its_target_and_nothing_else(gateway, upstream, target, passing):
    gateway.cli("pause", target)
    for project in "ab":
        for space in ("AAAA", "BBBB"):
            gateway.post(space, f"{project} {space}", project=project, headers=ASYNC)
    gateway.wait_for_totals(delivered=len(passing), waiting=4 - len(passing))
    assert sorted(upstream.texts()) == passing
    gateway.cli("resume", target)
    gateway.wait_for_totals(delivered=4)


def test_a_command_says_what_it_did_where_and_who_took_it(gateway):
    paused = gateway.cli("pause", "ops", "--for", "10m", "--reason", "noisy \x1b[2J'); --")
    assert "ops (spaces/AAAA) for 10m" in paused.out
    assert all(words in paused.out for words in ("wait it out", "an hour", "15s", str(gateway.db)))
    assert "no call to spaces/AAAA has been seen" in paused.err
    [control] = gateway.status()["controls"]
    assert control["by"] == getpass.getuser() and control["until"]
    assert gateway.query("SELECT reason, until_ms - from_ms FROM controls") == [
        ("noisy \x1b[2J'); --", 600000)]

    gateway.webhook("AAAA")
    gateway.wait_for_totals(waiting=1)
    throttled = gateway.cli("throttle", "ops", "50%")
    assert "the gateway took it" in throttled.out and not throttled.err
    remaining = gateway.cli("resume", "all").out
    assert "noisy" in remaining and "noisy" in gateway.log
    assert "\x1b" not in remaining + gateway.log

    gateway.signal(signal.SIGSTOP)
    try:
        assert "has not taken it yet" in gateway.cli("pause", "all").out
    finally:
        gateway.signal(signal.SIGCONT)
    gateway.stop()
    assert "no gateway is running" in gateway.cli("resume", "all", "--reason", "done").out
    assert gateway.query("SELECT lifted_by, lift_reason FROM controls WHERE target = 'all'") == [
        (getpass.getuser(), "done")]


def test_a_pause_ends_by_itself(gateway, upstream):
    gateway.cli("pause", "all", "--for", "2s")
    gateway.webhook("AAAA")
    gateway.wait_for_totals(delivered=1)
    assert gateway.query("SELECT sent_ms >= until_ms - 1 FROM attempts, controls") == [(1,)]
    assert controls(gateway) == []


def test_controls_survive_a_crash_and_can_be_set_while_it_is_down(gateway, upstream):
    gateway.cli("pause", "spaces/AAAA")
    gateway.cli("pause", "spaces/BBBB")
    gateway.cli("pause", "spaces/CCCC")
    for space in ("AAAA", "BBBB", "CCCC"):
        receipt(gateway.webhook(space, space))
    gateway.kill()
    gateway.cli("resume", "spaces/BBBB")
    gateway.cli("pause", "projects/webhooks")
    gateway.start()
    assert gateway.post("BBBB", "app").status == 200
    gateway.cli("resume", "spaces/CCCC")
    assert upstream.texts() == ["app"]
    gateway.cli("resume", "projects/webhooks")
    gateway.wait_for_totals(delivered=3, waiting=1)
    assert sorted(upstream.texts()) == ["BBBB", "CCCC", "app"]


@pytest.mark.parametrize("target", ["all", "projects/default"])
def test_a_throttles_rate_is_a_total_that_counts_reads_too(gateway, upstream, target):
    gateway.cli("throttle", target, "4/s")
    gateway.cli("throttle", "spaces/AAAA", "100/s")
    for space in ("AAAA", "BBBB", "CCCC"):
        gateway.post(space, headers=ASYNC)
        gateway.call("GET", f"/v1/spaces/{space}")
    gateway.wait_for_totals(delivered=6)
    sent_ms = [row[0] for row in gateway.query("SELECT sent_ms FROM attempts ORDER BY 1")]
    assert min(later - earlier for earlier, later in zip(sent_ms, sent_ms[1:])) >= 245


@pytest.mark.parametrize("rate, least_s", [("1000/s", 0.5), ("50%", 1)])
def test_a_throttle_can_only_slow(upstream, start_gateway, rate, least_s):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/500ms"})
    gateway.cli("throttle", "spaces/AAAA", rate)
    for _ in range(3):
        gateway.post("AAAA", headers=ASYNC)
    assert span(upstream.wait_for(3)) > 1.5 * least_s


def test_a_slow_throttle_is_remembered_across_a_restart(gateway, upstream):
    gateway.cli("throttle", "ops", "1/h")
    gateway.call("GET", MESSAGES)
    receipt(gateway.restart().webhook("AAAA"))
    holds_for(0.3, lambda: len(upstream.requests) == 1)
    gateway.cli("resume", "ops")
    upstream.wait_for(2)


def hold_samples(gateway):
    return gateway.query("SELECT s.at_ms, s.hold FROM samples s JOIN subjects t"
                         " ON t.id = s.subject_id WHERE t.name = 'spaces/AAAA' ORDER BY 1")


def sample_once_held(gateway, waiting):
    poll_until(lambda: gateway.row("spaces/AAAA").get("waiting") == waiting
               and hold_samples(gateway) and hold_samples(gateway)[-1][1])
    return hold_samples(gateway)[-1]


@pytest.mark.parametrize("event", [lambda gateway: gateway.restart(),
                                   lambda gateway: gateway.cli("queue", "drop", "1", "--yes")],
                         ids=["restart", "drop"])
def test_no_sample_shows_a_paused_space_as_free(gateway, event):
    gateway.cli("pause", "ops")
    for text in "ab":
        receipt(gateway.webhook("AAAA", text))
    since_ms, paused = sample_once_held(gateway, 2)
    event(gateway)
    assert {hold for at_ms, hold in hold_samples(gateway) if at_ms >= since_ms} == {paused}


def test_no_sample_shows_a_paused_space_as_free_when_a_call_expires(upstream, start_gateway,
                                                                    tmp_path):
    config = tmp_path / "chatquota.conf"
    config.write_text("")
    gateway = start_gateway(upstream, "--config", config,
                            settings={**QUICK, "quota.space_writes": "1/h"})
    for text in ("sent", "old"):
        gateway.webhook("AAAA", text, headers=ASYNC)
    holds_for(1.5, lambda: len(upstream.requests) <= 1)
    gateway.cli("pause", "all")
    receipt(gateway.webhook("AAAA", "young"))
    since_ms, paused = sample_once_held(gateway, 2)
    config.write_text("[retry]\nexpire_after = 1s\n")
    gateway.signal(signal.SIGHUP)
    gateway.wait_for_totals(dead=1)
    sample_once_held(gateway, 1)
    assert {hold for at_ms, hold in hold_samples(gateway) if at_ms >= since_ms} == {paused}


def test_resume_lifts_one_control_at_a_time(gateway):
    for control in (["pause", "all"], ["pause", "ops"], ["pause", "ops"],
                    ["throttle", "ops", "2/s"], ["throttle", "ops", "10/min"]):
        gateway.cli(*control)
    throttle, pause = ("spaces/AAAA", "throttle", "10/min"), ("spaces/AAAA", "pause", None)
    remaining = gateway.cli("resume", "all").out.partition("Still in force:")[2]
    assert remaining.count("spaces/AAAA") == 2
    assert controls(gateway) == [pause, throttle]
    gateway.cli("resume", "ops")
    assert controls(gateway) == [throttle]
    gateway.cli("resume", "ops")
    assert controls(gateway) == []
    assert "has no pause or throttle" in gateway.cli("resume", "ops").out


def test_wrong_usage_is_named_and_writes_nothing(gateway):
    for named, *arguments in [
            ("AAAA", "pause", "AAAA"), ("spaces/", "pause", "spaces/"), ("nop", "resume", "nop"),
            ("TARGET", "pause"), ("RATE", "throttle", "all"), ("'2'", "throttle", "all", "2"),
            ("0/s", "throttle", "all", "0/s"), ("150%", "throttle", "all", "150%"),
            ("soon", "pause", "all", "--for", "soon"), ("0s", "pause", "all", "--for", "0s"),
            ("--fro", "pause", "all", "--fro", "1m"), ("10m", "pause", "all", "10m"),
            ("reason", "pause", "all", "--reason", "x" * 5000), ("purge", "queue", "purge"),
            ("old", "queue", "drop", "--older-than", "old"), ("nop", "queue", "drop", "nop")]:
        error = gateway.cli(*arguments, status=2).err
        assert named in error and error.count("\n") == 1, arguments
    assert gateway.query("SELECT * FROM controls") == gateway.query("SELECT * FROM orders") == []


def test_no_control_lands_in_a_new_database(chatquota, tmp_path):
    for arguments in (["pause", "all"], ["throttle", "all", "1/s"], ["resume", "all"],
                      ["queue", "list"], ["queue", "drop", "--yes"]):
        assert "no database at typo.db" in chatquota(*arguments, "--db", "typo.db", status=1).err
    assert not list(tmp_path.glob("typo*"))

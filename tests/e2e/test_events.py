"""`chatquota events`."""

import getpass

from support.scene import Scene, bad_afternoon


def test_events_are_oldest_first_and_can_be_narrowed(chatquota):
    db = bad_afternoon().write(chatquota.directory / "afternoon.db")

    def kinds(*words):
        return [event["kind"] for event in chatquota("events", *words, "--db", db, "--json").json]

    assert kinds("--to", "14:05") == ["start", "429", "crash", "start", "throttle", "dead", "pause"]
    assert kinds("ops-alerts", "--from", "14:03") == ["429"] * 3 + ["stop"]
    assert kinds("projects/deploy-bot", "--from", "14:03") == ["dead", "stop"]
    pause, _ = chatquota("events", "noisy-cron", "--from", "14:03", "--db", db, "--json").json
    assert pause == {
        "at": "2026-03-01T14:05:00.000Z", "kind": "pause", "target": "spaces/CCCC", "by": "oncall",
        "text": "for 6m, by oncall: cron is looping"}
    assert "2026-03-01 14:05:00  pause     noisy-cron" in chatquota("events", "--db", db).out
    assert "swap" in chatquota("events", "--from", "14:05", "--to", "14:04", "--db", db,
                               status=2).err


def test_a_target_gets_the_actions_on_targets_that_share_its_calls(chatquota):
    scene = bad_afternoon()
    scene.control("projects/ci-bot", 310)
    scene.control("projects/deploy-bot", 311)
    db = scene.write(chatquota.directory / "afternoon.db")

    def aims(target):
        return [event["target"] for event in chatquota("events", target, "--db", db, "--json").json
                if event["by"]]

    assert aims("builds") == aims("projects/ci-bot") == ["spaces/DDDD", "projects/ci-bot"]
    assert aims("releases") == ["projects/deploy-bot"]
    assert aims("ops-alerts") == []


def test_an_audit_has_more_actions_than_the_console_shows(chatquota):
    scene = Scene(end=1000)
    scene.run(0, 1000)
    for at in range(1, 601):
        scene.control("spaces/A", at, until=at + 0.5)
    events = chatquota("events", "--db", scene.write(chatquota.directory / "a.db"), "--json").json
    assert [event["by"] for event in events if event["kind"] == "pause"] == ["oncall"] * 600
    assert [event["by"] for event in events if event["kind"] == "resume"] == [None] * 600


def test_an_action_is_listed_at_once_and_its_reason_stays_text(upstream, start_gateway):
    gateway = start_gateway(upstream)
    gateway.cli("pause", "spaces/A", "--reason", "a\x1b[2Jb")
    gateway.cli("resume", "spaces/A")
    assert [(event["kind"], event["by"]) for event in gateway.cli("events", "--json").json] == [
        ("start", None), ("pause", getpass.getuser()), ("resume", getpass.getuser())]
    assert "a?[2Jb" in gateway.cli("events").out

"""What `status` says of a backlog under the default settings: how it merges, or why it cannot."""

import re

import pytest
from support import Reply, google_error, poll_until
from support.scene import Call, Scene, Try
from support.wire import ASYNC, HOOK


def explanation(gateway):
    return "\n".join(gateway.row("spaces/AAAA").get("explanation", []))


@pytest.fixture
def explain(chatquota, tmp_path):
    """Of calls that have waited for `age` seconds, with those values in their columns."""
    def run(calls, age=5, gap=0, after="10s", **columns):
        scene = Scene(end=120)
        scene.run(0, 120)
        scene.settings["merge.after"] = after
        scene.calls = [Call("webhooks", "AAAA", 90 - age + n * gap) for n in range(calls)]
        scene.amend("INSERT INTO senders VALUES (1, '10.0.0.7 cron', 0)")
        columns = {"sender_id": 1, "merge_group": 1, "text_bytes": 80, "cards": 0,
                   "body_bytes": 92, **columns}
        scene.amend("UPDATE calls SET " + ", ".join(f"{n} = {v}" for n, v in columns.items()))
        # A call went just now, so the gateway is not waiting for an answer.
        scene.calls.append(Call("webhooks", "AAAA", 60, [Try(89)]))
        status = chatquota("status", "--db", scene.write(tmp_path / "scene.db"), "--json",
                           "--at", "14:01:30").json
        return "\n".join(status["spaces"][0]["explanation"])

    return run


@pytest.mark.parametrize("calls, options, prospect", [
    (4, {}, "clear in 4.0s: "),
    (7, {"age": 2, "gap": 0.25}, "growing: "),
    (4, {"age": 20}, "clear in 1.0s, merging: "),
    (40, {}, "clear in 1.0s, merging: "),
    (40, {"sender_id": "id % 4 + 1"}, "clear in 4.0s, merging: "),
    (40, {"sender_id": "id"}, "clear in 1.0s, merging: "),
])
def test_the_time_to_clear_follows_the_rules_of_merging(explain, calls, options, prospect):
    told = explain(calls, **options)
    assert prospect in told and "cannot merge" not in told


@pytest.mark.parametrize("options, cause", [
    ({"merge_group": "id", "thread": "id"}, "each has its own thread"),
    ({"merge_group": "id", "thread": "id", "after": "off"}, "each has its own thread"),
    ({"merge_group": "id", "thread": 5}, "they differ in token or in kind"),
    ({"merge_group": "id"}, "they differ in token or in kind"),
    ({"merge_group": "id", "body_bytes": "NULL"}, "each edits a different message"),
    ({"merge_group": "NULL"}, "they are not plain texts or cards"),
    ({"merge_group": "iif(id % 2, 1, NULL)"}, "they are not plain texts or cards"),
    ({"merge_group": "NULL", "queued": 0}, "they are relayed"),
    ({"text_bytes": 3000, "body_bytes": 3012}, "no two fit in one message"),
    ({"after": "off"}, "the settings turn merging off"),
])
def test_a_backlog_that_cannot_merge_says_why(explain, options, cause):
    told = explain(40, **options)
    assert f"cannot merge: {cause}" in told and "clear in 40s" in told and ", merging" not in told


def test_a_project_does_not_take_one_spaces_reason_for_all_its_calls(gateway):
    def told(*words):
        def find():
            projects = gateway.status()["projects"]
            return projects and "\n".join(projects[0]["explanation"]) or ""
        poll_until(lambda: all(word in find() for word in words), explain=find)

    gateway.cli("pause", "spaces/BBBB", "--for", "20s")
    gateway.webhook("BBBB", headers=ASYNC)
    told("1 waiting", ": held by the pause on spaces/BBBB")
    for number in range(60):
        gateway.request("POST", f"{HOOK}&threadKey={number}", {"text": "alert"}, ASYNC)
    told(": the oldest is held by the pause on spaces/BBBB",
         "cannot merge in spaces/AAAA: each has its own thread")


def test_no_cause_is_made_up_for_calls_recorded_before_groups_were(explain):
    assert "merg" not in explain(40, merge_group="NULL", sender_id="NULL")


def test_threaded_alerts_with_a_few_repeats_are_not_said_to_be_merging(gateway):
    for number in range(60):
        gateway.request("POST", f"{HOOK}&threadKey={number % 55}", {"text": "alert"}, ASYNC)
    poll_until(lambda: re.search(r"5\d waiting.*\ncannot merge: each has its own thread",
                                 explanation(gateway)), explain=lambda: explanation(gateway))
    assert "merging" not in gateway.cli("status").out


def test_a_call_that_keeps_drawing_500s_is_named_and_google_is_not_blamed(upstream, start_gateway):
    upstream.reply_to = lambda request: (google_error(500) if b"poison" in request.body
                                         else Reply())
    gateway = start_gateway(upstream, settings={
        "quota.space_writes": "20/s", "retry.max_backoff": "200ms", "retry.max_retries": "1000"})
    for text in ("good", "poison", "good too"):
        gateway.webhook("AAAA", text, headers=ASYNC)
    gateway.wait_for_totals(delivered=2)
    poll_until(lambda: "call 2 keeps drawing 500s" in explanation(gateway),
               explain=lambda: explanation(gateway))
    assert "Google" not in gateway.cli("status").out


@pytest.mark.parametrize("feeder", ["bot", "cron"])
@pytest.mark.parametrize("gap, clear_in_s", [(0.5, None), (2, 500)])
def test_a_project_clears_no_sooner_than_a_space_that_it_still_feeds(chatquota, tmp_path, feeder,
                                                                     gap, clear_in_s):
    scene = Scene(end=120)
    scene.run(0, 120)

    def queue(project, space, times):
        scene.calls += [Call(project, space, at, [Try(times[0] + n)] * (times[0] + n < 119))
                        for n, at in enumerate(times)]

    queue("bot", "LONG", [1 + n / 100 for n in range(500)])
    queue("bot", "SHORT", [2 + n / 100 for n in range(400)])
    queue(feeder, "FED", [10] * 300 + [10 + n * gap for n in range(int(100 / gap))])
    status = chatquota("status", "--db", scene.write(tmp_path / "scene.db"), "--json",
                       "--at", "14:01:30").json
    clear = {row["name"]: row["clear_in_s"] for row in status["spaces"] + status["projects"]}
    fed = clear["spaces/FED"]
    assert fed is None if clear_in_s is None else fed > clear_in_s
    assert clear[f"projects/{feeder}"] == status["totals"]["clear_in_s"] == fed
    assert feeder == "bot" or clear["projects/bot"] == clear["spaces/LONG"] == 411

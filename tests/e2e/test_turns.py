"""Senders take turns, the last word is true, and a storm merges, with the default settings."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import RESET, ROOT, Reply, google_error, poll_until, unfold
from support.disk import Disk
from support.named import named_webhook, notification
from support.wire import ASYNC, HOOK, undated

THREAD = "&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD&threadKey="
URGENT = "&chatquota_urgent=true"
FASTER = {"quota.space_writes": "5/s", "merge.after": "2s", "retry.max_backoff": "200ms"}


def post(gateway, text, more="", agent="cron"):
    body = text if isinstance(text, dict) else {"text": text}
    assert gateway.request("POST", HOOK + more, body, {**ASYNC, "User-Agent": agent}).status == 202


def numbers(texts):
    return [int(number) for text in unfold(texts) for number in re.findall(r"n-(\d+)", text)]


def backlog(gateway, count):
    gateway.cli("pause", "all")
    for number in range(count):
        post(gateway, f"n-{number} {chr(97 + number % 26)}")
    gateway.cli("resume", "all")


def test_a_storm_merges_and_a_quiet_senders_line_goes_alone(gateway, upstream):
    gateway.cli("pause", "all")
    for number in range(40):
        post(gateway, f"n-{number} {chr(97 + number % 26)}")
    post(gateway, "deployed", agent="ci")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=41, merged=40)
    assert upstream.texts()[0] == "deployed" and numbers(upstream.texts()) == list(range(40))


def test_a_message_and_a_relayed_call_pass_another_senders_threads(gateway, upstream):
    for number in range(60):
        post(gateway, f"n-{number}", f"{THREAD}{number}")
    post(gateway, "queued", agent="ci")
    before = len(upstream.requests)
    assert gateway.post("AAAA", "relayed", project="webhooks").status == 200
    assert {"queued", "relayed"} <= set(upstream.texts()[:before + 4])


def test_a_shared_name_is_one_sender(chatquota, start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream, settings={**named_webhook(tmp_path), "merge.after": "off",
                                                "quota.space_writes": "20/s"})
    gateway.cli("pause", "all")
    for number in range(4):
        post(gateway, f"n-{number}", "&chatquota_sender=db%20team", "first")
    post(gateway, "n-4", "&chatquota_sender=db%20team", "second")
    chatquota("send", "ops", "n-5", "--as", "db team", "--gateway", gateway.url)
    assert [(group["sender"], group["calls"]) for group in
            gateway.cli("queue", "list", "--group-by", "sender", "--json").json] == [("db team", 6)]
    gateway.restart().cli("resume", "all")
    gateway.wait_for_totals(delivered=6)
    assert numbers(upstream.texts()) == list(range(6))
    assert not any("chatquota" in request.target for request in upstream.requests)
    for name in ("", "%00", "10.0.0.7", "a%1Bb", "x" * 64):
        refusal = gateway.request("POST", f"{HOOK}&chatquota_sender={name}", {"text": "a"})
        assert refusal.status == 400 and "chatquota_sender" in refusal.text


@pytest.mark.parametrize("restart", [False, True])
def test_an_urgent_call_takes_its_thread_along(gateway, upstream, restart):
    gateway.cli("pause", "all")
    post(gateway, "noise", THREAD + "other")
    post(gateway, "DOWN", THREAD + "db" + URGENT, "monitor")
    post(gateway, {"text": "UP", "thread": {"threadKey": "db"}})
    post(gateway, "DOWN", THREAD + "db" + URGENT, "monitor")
    (gateway.restart() if restart else gateway).cli("resume", "all")
    gateway.wait_for_totals(delivered=4)
    assert undated(upstream.texts()) == ["DOWN", "UP", "DOWN", "noise"]


def test_a_groups_resolved_never_passes_its_firing(start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream, settings={**named_webhook(tmp_path), "merge.after": "off",
                                                "quota.space_writes": "20/s"})
    gateway.cli("pause", "all")
    for name in "ABCDEFG":
        gateway.request("POST", "/webhooks/ops/alertmanager", notification(name, severity="page"))
    gateway.request("POST", "/webhooks/ops/alertmanager", notification("G", status="resolved"),
                    {"User-Agent": "peer"})
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=8)
    assert "RESOLVED: G" in upstream.texts()[-1]


def test_a_late_message_says_when_it_was_sent(start_gateway, upstream):
    gateway = start_gateway(upstream, settings={"gateway.late_after": "1s"})
    gateway.cli("pause", "all")
    post(gateway, "```\nFIRING")
    poll_until(lambda: gateway.row("spaces/AAAA").get("oldest_s", 0) > 1.5)
    gateway.cli("resume", "all")
    assert re.fullmatch(r"```\nFIRING\n```\n_\(sent .*\d:\d\d:\d\d UTC\)_",
                        upstream.wait_for(1)[0].json["text"])


def delivered_numbers(upstream, bad):
    return numbers(text for text in upstream.texts() if bad not in numbers([text]))


def test_only_the_member_that_draws_500s_is_held_back(start_gateway, upstream):
    gateway = start_gateway(upstream, settings=FASTER)
    upstream.respond = lambda request: (
        google_error(500) if 29 in numbers([request.json["text"]]) else Reply())
    backlog(gateway, 30)
    gateway.wait_for_totals(delivered=29)
    assert delivered_numbers(upstream, 29) == list(range(29))
    gateway.wait_for_totals(dead=1)


def test_a_400_after_a_lost_reply_kills_only_its_cause(start_gateway, upstream):
    gateway = start_gateway(upstream, settings=FASTER)
    upstream.script(RESET)
    upstream.respond = lambda request: (
        google_error(400) if 7 in numbers([request.json["text"]]) else Reply())
    backlog(gateway, 20)
    gateway.wait_for_totals(delivered=19, dead=1)
    assert delivered_numbers(upstream, 7) == [number for number in range(20) if number != 7]


def test_while_the_disk_stalls_messages_go_alone(chatquota, start_gateway, upstream):
    disk = Disk(chatquota)
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/2s"}, env=disk.env)
    for number in range(12):
        post(gateway, f"n-{number}")
    with disk.stalled():
        sent = len(upstream.requests)
        alone = upstream.wait_for(sent + 2)[sent:]
    assert [len(numbers([request.json["text"]])) for request in alone] == [1, 1]
    gateway.wait_for_totals(delivered=12)
    assert numbers(upstream.texts()) == list(range(12))


def test_calls_that_waited_through_an_upgrade_keep_their_threads_order(
        start_gateway, upstream, tmp_path):
    db = shutil.copyfile(ROOT / "tests/data/record-002.db", tmp_path / "old.db")
    with closing(sqlite3.connect(db)) as database, database:
        database.execute("UPDATE outbox SET target = target || ? WHERE call_id = 7",
                         [THREAD + "db"])
    gateway = start_gateway(upstream, db=db, settings={"retry.expire_after": "3650d"})
    gateway.request("POST", f"/v1/spaces/HELD/messages?key=k&token=t{THREAD}db{URGENT}",
                    {"text": "UP"}, {"User-Agent": "monitor"})
    gateway.cli("resume", "spaces/HELD")
    assert undated(request.json["text"] for request in upstream.wait_for(2))[:2] == [
        "second waiting", "UP"]


def test_a_relayed_call_is_told_which_call_it_waited_for(start_gateway, upstream):
    gateway = start_gateway(upstream, settings={"gateway.hold": "300ms"})
    gateway.cli("pause", "projects/webhooks")
    post(gateway, "first", THREAD + "db")
    answer = gateway.call("POST", "/v1/spaces/AAAA/messages?threadKey=db", {"text": "reply"})
    assert answer.status == 429 and "behind call 1 " in answer.text and "a pause on" in answer.text

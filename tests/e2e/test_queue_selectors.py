"""Seeing what waits and acting on just that, from the command line."""

import getpass
import json
import threading

import pytest

from support import Reply, google_error
from support.wire import ASYNC, HOOK, QUICK, exchange, wire

CRON, PAGER = "127.0.0.7 cron", "127.0.0.1 Alertmanager"
CARD = {"cardsV2": [{"card": {"header": {"title": "Deploy done"}}}]}


def post(gateway, body, sender=CRON, path=HOOK):
    address, product = sender.split()
    body = json.dumps(body if isinstance(body, dict) else {"text": body}).encode()
    request = wire(path, body, f"User-Agent: {product}", "Prefer: respond-async",
                   "Content-Type: application/json")
    assert exchange(gateway, request, address).status == 202


@pytest.fixture
def gateway(upstream, start_gateway):
    """Calls 1 to 7 are one alert's repeats, 8 is the page, 9 a card, and 10 is urgent."""
    # With one slot at a time, different senders' calls cannot overtake each other on the way.
    gateway = start_gateway(upstream, settings={**QUICK, "quota.space_writes": "1/10ms",
                                                "space.AAAA.label": "ops"})
    gateway.cli("pause", "all")
    for percent in range(95, 102):
        post(gateway, f"disk {percent}% full")
    post(gateway, "database down\nsee \x1b[2J https://chat/x?key=k&token=s3cret", PAGER)
    post(gateway, CARD, PAGER, HOOK.replace("AAAA", "BBBB"))
    post(gateway, "disk on fire", path=HOOK + "&chatquota_urgent=true")
    return gateway


def queue(gateway, *arguments):
    return gateway.cli("queue", *arguments, "--json").json


def listed(gateway, *arguments):
    return [call["id"] for call in queue(gateway, "list", *arguments)]


def test_selectors_narrow_each_other(gateway):
    for arguments, ids in [
            (["9", "2", "2", "77"], [2, 9]), (["--match", "^disk 10[0-9]"], [6, 7]),
            (["--match", "Deploy|down"], [8, 9]), (["--sender", "ALERTMANAGER"], [8, 9]),
            (["ops", "--sender", "127.0.0.1"], [8]), (["--sender", "cron", "--match", "down"], []),
            (["8", "--newer-than", "1h", "--waiting"], [8]), (["--newer-than", "1ms"], [])]:
        assert listed(gateway, *arguments) == ids, arguments


def test_a_sender_is_a_whole_name_address_or_product_or_a_range(gateway):
    post(gateway, "backup done", "127.0.0.71 cronie")
    cron = [*range(1, 8), 10]
    for sender, ids in [("127.0.0.7", cron), ("127.0.0.7 ", cron), ("CRON", cron),
                        ("127.0.0.7 Cron", cron), ("127.0.0.64/26", [11]),
                        ("127.0.0.0/29", list(range(1, 11))), ("127.0.0.71 cron", [])]:
        assert listed(gateway, "--sender", sender) == ids, sender
    drop = gateway.cli("queue", "drop", "--sender", "127.0.0.7", "--urgent", "--yes")
    assert "Dropped 8 calls" in drop.out and not drop.err
    assert listed(gateway) == [8, 9, 11]
    assert not gateway.cli("queue", "list", "--sender", "127.0.0.7").err
    assert "not an address range" in gateway.cli("queue", "drop", "--sender", "127.0.0.0/33",
                                                 status=2).err


def test_a_sender_that_matches_nothing_gets_the_nearest_names(gateway):
    for sender, first, second in [("alertm", PAGER, CRON), ("Alertmanger", PAGER, CRON),
                                  ("crond", CRON, PAGER), ("127.0.1.7", CRON, PAGER)]:
        drop = gateway.cli("queue", "drop", "--sender", sender, "--yes", "--json")
        assert drop.json == {"dropped": 0}
        assert f"no sender matches '{sender}'; the nearest: '{first}', '{second}'" in drop.err


def test_text_is_shown_on_request_inert_and_without_tokens(gateway):
    plain = gateway.cli("queue", "list").out
    assert "spaces/AAAA (ops)" in plain and CRON in plain and "waiting, urgent" in plain
    assert "disk" not in plain + gateway.cli("queue", "list", "--json").out
    assert "disk" not in gateway.cli("queue", "show", "1").out
    shown = gateway.cli("queue", "list", "--text").out
    assert "database down see ?[2J" in shown and "Deploy done" in shown and "s3cret" not in shown
    [call] = queue(gateway, "list", "1", "--text")
    assert (call["text"], call["sender"], call["label"]) == ("disk 95% full", CRON, "ops")


def test_groups_are_counted_and_the_largest_is_first(gateway):
    assert [(group["sender"], group["calls"], group["urgent"])
            for group in queue(gateway, "list", "--group-by", "sender")] == [
        (CRON, 8, 1), (PAGER, 2, 0)]
    _, first, *_, count = gateway.cli("queue", "list", "--group-by", "text").out.splitlines()
    assert first.split()[0] == "7" and first.endswith("disk #% full") and count == "4 groups"


def test_a_drop_shows_a_sample_spares_urgent_calls_and_is_recorded(gateway):
    drop = gateway.cli("queue", "drop", "--sender", "cron", "--match", "disk", "--reason", "loop",
                       stdin="y\n")
    for words in ("disk 95% full", "disk 101% full", "and 2 more", "spares 1 urgent call",
                  "Drop 7 calls"):
        assert words in drop.err
    assert "Dropped 7 calls" in drop.out and "1 urgent call was spared" in drop.out
    assert queue(gateway, "drop", "9", "--yes") == {"dropped": 1}
    assert listed(gateway) == [8, 10]
    assert gateway.query("SELECT target, reason, pattern FROM orders") == [
        ("spaces/AAAA", "loop", ""), ("spaces/BBBB", "", None)]
    assert f"dropped by {getpass.getuser()}: loop" in gateway.cli("queue", "show", "3").out
    gateway.stop()
    report = gateway.cli("report", "--from", "-1h", "--to", "now").out
    assert "dropped 7 calls from cron matching a pattern in ops" in report and ": loop" in report
    assert "dropped call 9 in spaces/BBBB" in report and "disk" not in report


@pytest.mark.parametrize("naming", [["10"], ["--urgent", "--match", "fire"]])
def test_an_id_or_the_flag_drops_an_urgent_call(gateway, naming):
    assert queue(gateway, "drop", "--match", "fire", "--yes") == {"dropped": 0}
    assert "includes 1 urgent call" in gateway.cli("queue", "drop", *naming, stdin="y\n").err
    assert 10 not in listed(gateway)


def test_a_promoted_call_goes_first(gateway, upstream):
    assert queue(gateway, "promote", "--match", "database") == {"promoted": 1}
    assert "1 call was urgent already" in gateway.cli("queue", "promote", "8").out
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=10)
    assert [text[:8] for text in upstream.texts("AAAA")[:3]] == ["database", "disk on ", "disk 95%"]


def test_bad_usage_names_its_cause_and_changes_nothing(gateway):
    for words, *arguments in [
            ("--match", "drop", "--match", "a("), ("empty", "drop", "--match", ""),
            ("--sender", "drop", "--sender", ""), ("--sender", "drop", "--sender", "x" * 99),
            ("--newer-than", "drop", "--newer-than", "soon"), ("one target", "drop", "1", "ops"),
            ("too long", "drop", "--reason", "x" * 999), ("both", "drop", "--dead", "--waiting"),
            ("does not go with", "promote", "--urgent"), ("one call", "show"),
            ("one call", "show", "ops"), ("sender or text", "list", "--group-by", "day")]:
        assert words in gateway.cli("queue", *arguments, "--yes", status=2).err, arguments
    assert len(listed(gateway)) == 10 and gateway.query("SELECT * FROM orders") == []


def test_show_tells_how_any_call_ended(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    upstream.script(google_error(503), Reply(), google_error(403, "Not a member."))
    gateway.webhook("AAAA")
    gateway.webhook("AAAA")
    gateway.wait_for_totals(delivered=1, dead=1)
    story = queue(gateway, "show", "1")
    assert {"state": "delivered", "project": "projects/webhooks", "space": "spaces/AAAA",
            "urgent": False, "name": "spaces/AAAA/messages/2", "merged_into": None,
            "sender": "127.0.0.1"}.items() <= story.items()
    assert story["accepted"] <= story["ended"]
    assert [attempt["status"] for attempt in story["attempts"]] == [503, 200]
    assert "Not a member." in gateway.cli("queue", "show", "2").out
    assert "there is no call 3" in gateway.cli("queue", "show", "3", status=1).err


def test_a_retry_by_id_takes_a_dead_message_in_doubt_apart(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "merge.after": "0s"})
    gateway.cli("pause", "all")
    for text in "abc":
        gateway.webhook("AAAA", text, headers=ASYNC)
    release = threading.Event()
    upstream.script(Reply(reset=True, after=release), google_error(403))
    gateway.cli("resume", "all")
    upstream.wait_for(1)
    release.set()
    gateway.wait_for_totals(dead=3)
    story = queue(gateway, "show", "2")
    assert (story["merged_into"], len(story["attempts"])) == (1, 2)
    assert "into one message with call 1" in gateway.cli("queue", "show", "2").out
    assert "may show twice" in gateway.cli("queue", "retry", "2").out
    gateway.wait_for_totals(delivered=3)


def test_an_id_that_fails_a_selector_is_not_said_to_be_missing(gateway):
    for selector in (["--sender", "nobody"], ["--match", "nothing"], ["--older-than", "1h"]):
        error = gateway.cli("queue", "drop", "2", *selector, status=1).err
        assert "call 2 is queued, but does not meet the selectors" in error
        assert "no such queued call" in gateway.cli("queue", "drop", "77", *selector, status=1).err
    assert len(listed(gateway)) == 10

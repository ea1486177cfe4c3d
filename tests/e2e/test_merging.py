"""Merged messages, replaced edits and urgent calls, through the real gateway."""

import re
import threading
from collections import Counter

import pytest

from support import RESET, Reply, google_error, in_background, poll_until, unfold
from support.upstream import HANG
from support.wire import ASYNC, HOOK, MESSAGES, QUICK, receipt, refusal, undated

MERGING = {**QUICK, "merge.after": "0s"}


def backlog(gateway, *texts):
    """They all wait before any goes."""
    gateway.cli("pause", "all")
    ids = [receipt(gateway.webhook("AAAA", text)) for text in texts]
    gateway.cli("resume", "all")
    return ids


def alerts(texts):
    return [int(number) for text in unfold(texts)
            for number in re.findall(r"alert-(\d+)", text)]


def numbered(count):
    return [f"alert-{number}" for number in range(count)]


def test_a_short_backlog_merges_only_where_that_is_asked_for(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "space.BBBB.merge_after": "0s"})
    backlog(gateway, "one", "two")
    gateway.wait_for_totals(delivered=2, merged=0)
    assert upstream.texts() == ["one", "two"]


def test_the_control_merges_a_backlog_that_was_there_before_it(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    ids = [receipt(gateway.webhook("AAAA", text)) for text in numbered(10)]
    gateway.restart().cli("merge", "spaces/AAAA")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(accepted=10, delivered=10, merged=10, attempts=1)
    assert alerts(upstream.texts()) == list(range(10)) and "10 messages" in upstream.texts()[0]
    assert gateway.query("SELECT DISTINCT merged_into FROM calls") == [(ids[0],)]
    assert "\nchatquota_calls_merged_total 10\n" in gateway.request("GET", "/metrics").text

    alone = b'{ "text" :"caf\\u00e9" }'
    gateway.request("POST", HOOK, alone)
    assert upstream.wait_for(2)[1].body == alone


def test_each_alert_shows_once_through_kills_and_lost_replies(start_emulator, start_gateway):
    quota = {"quota.space_writes": "5/s"}
    emulator = start_emulator("--fault", "lost=30%", "--latency", "20ms-60ms", settings=quota)
    gateway = start_gateway(emulator, settings={**MERGING, **quota, "gateway.reply_wait": "0s"})
    for number, text in enumerate(numbered(90)):
        assert gateway.webhook("AAAA", text).status == 200
        if number % 20 == 19:
            gateway.kill()
            gateway.start()
    totals = gateway.wait_for_totals(delivered=90, waiting=0)
    assert alerts(emulator.messages()) == list(range(90)) and totals["merged"] > 0


def test_what_a_crash_cut_off_goes_again_alone_under_its_id(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "merge.after": "off"})
    upstream.script(HANG)
    backlog(gateway, *numbered(5))
    upstream.wait_for(1)
    gateway.kill()
    gateway.settings = MERGING
    gateway.start().wait_for_totals(delivered=5)
    cut_off, again, rest = upstream.requests
    assert (again.target, again.body) == (cut_off.target, cut_off.body)
    assert alerts([rest.json["text"]]) == [1, 2, 3, 4]


def test_a_message_in_doubt_keeps_its_body_and_id(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=MERGING)
    upstream.respond = lambda request: RESET
    backlog(gateway, *numbered(3))
    upstream.wait_for(1)
    receipt(gateway.webhook("AAAA", "later"))
    gateway.kill()
    upstream.respond = lambda request: Reply()
    gateway.start().wait_for_totals(delivered=4, merged=3)
    *repeats, last = upstream.requests
    assert len(repeats) > 1 and len({(sent.target, sent.body) for sent in repeats}) == 1
    assert last.json == {"text": "later"}


def test_a_message_that_was_never_carried_out_is_made_again(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**MERGING, "retry.max_retries": 100000})
    upstream.respond = lambda request: google_error(429)
    ids = backlog(gateway, *numbered(4))
    upstream.wait_for(1)
    gateway.cli("pause", "all")
    poll_until(lambda: gateway.query("SELECT count(merged_into) FROM calls") == [(0,)])
    assert gateway.cli("queue", "drop", str(ids[1]), "--yes", "--json").json["dropped"] == 1
    upstream.respond = lambda request: Reply()
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=3, dropped=1)
    assert alerts(upstream.texts()[-1:]) == [0, 2, 3]


def test_only_the_guilty_member_dies_and_each_part_has_its_own_id(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=MERGING)
    upstream.respond = lambda sent: google_error(400) if b"alert-5" in sent.body else Reply()
    ids = backlog(gateway, *numbered(8))
    gateway.wait_for_totals(delivered=7, dead=1)
    assert [call["id"] for call in gateway.cli("queue", "list", "--json").json] == [ids[5]]
    delivered = [text for text in upstream.texts() if "alert-5" not in text]
    assert alerts(delivered) == [0, 1, 2, 3, 4, 6, 7]
    assert len({sent.query["requestId"] for sent in upstream.requests}) == len(upstream.requests)


def test_cards_go_on_merging_below_a_limit_that_google_has_shown(start_emulator, start_gateway):
    emulator = start_emulator("--max-cards", "5", settings={"quota.space_writes": "1000/s"})
    gateway = start_gateway(emulator, settings=MERGING)
    gateway.cli("pause", "all")
    for number in range(10, 50):
        gateway.request("POST", HOOK, {"cards": [{"header": {"title": f"alert-{number}"}}]})
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=40, merged=40, attempts=9)
    assert "goes again in halves" in gateway.log


def test_a_403_ends_all_members_and_a_retry_takes_them_apart(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("merge", "all")
    upstream.script(google_error(403, "no access"))
    backlog(gateway, *numbered(3))
    gateway.wait_for_totals(dead=3, attempts=1)
    listed = gateway.cli("queue", "list", "--json").json
    assert ["no access" in call["last_error"] for call in listed] == [True] * 3
    gateway.cli("resume", "all")
    gateway.cli("queue", "retry", "all")
    gateway.wait_for_totals(delivered=3, merged=0)
    assert upstream.texts()[1:] == numbered(3)


def test_what_is_not_understood_goes_alone_and_keeps_its_place(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=MERGING)
    gateway.cli("pause", "all")
    odd = [(HOOK, b"{'text': 'loose'}"), (HOOK + "&requestId=own", b'{"text":"own id"}'),
           (HOOK, b'{"text":"x","accessoryWidgets":[{}]}')]
    for path, body in odd:
        gateway.request("POST", HOOK, {"text": "plain"})
        gateway.request("POST", path, body)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=6, merged=0)
    assert [sent.body for sent in upstream.requests[1::2]] == [body for _, body in odd]


@pytest.mark.parametrize("headers", [{}, ASYNC], ids=["relayed", "queued"])
def test_a_later_edit_replaces_those_that_wait(upstream, start_gateway, headers):
    gateway = start_gateway(upstream, settings={**MERGING, "gateway.hold": "1m"})
    upstream.respond = lambda sent: Reply(body=sent.json)
    gateway.cli("pause", "all")
    callers = []
    for step in range(1, 6):
        callers.append(in_background(gateway.call, "PATCH", f"{MESSAGES}/M?updateMask=text",
                                     {"text": f"{step}/5"}, headers))
        gateway.wait_for_totals(waiting=step)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=5, merged=4, attempts=1)
    assert upstream.texts() == ["5/5"]
    assert headers or [caller.result().json for caller in callers] == [{"text": "5/5"}] * 5


def test_each_way_of_being_urgent_goes_first_even_after_a_restart(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "space.AAAA.urgent_match": "^SEV ?1"})
    gateway.cli("pause", "all")
    ids = [receipt(gateway.webhook("AAAA", text)) for text in ("noise", "promoted", "SEV1 down")]
    gateway.request("POST", HOOK + "&chatquota_urgent=true&a=b", {"text": "flagged"})
    assert "\nchatquota_calls_urgent_total 2\n" in gateway.request("GET", "/metrics").text
    assert gateway.cli("queue", "promote", str(ids[1]), "--json").json["promoted"] == 1
    gateway.kill()
    gateway.start().cli("resume", "all")
    upstream.wait_for(4)
    assert undated(upstream.texts()) == ["promoted", "SEV1 down", "flagged", "noise"]
    assert ["_(sent " in text for text in upstream.texts()] == [False, False, False, True]
    assert upstream.requests[2].target.startswith(HOOK + "&a=b&requestId=")


def test_urgent_calls_merge_only_with_each_other(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**MERGING, "gateway.urgent_match": "alert-[13]"})
    backlog(gateway, *numbered(5))
    upstream.wait_for(2)
    assert [alerts([text]) for text in upstream.texts()] == [[1, 3], [0, 2, 4]]


def test_a_caller_can_wait_for_googles_own_reply(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**MERGING, "gateway.hold": "1m"})
    release = threading.Event()
    upstream.script(Reply(after=release), google_error(429))
    first = in_background(gateway.webhook, "AAAA", "first")
    upstream.wait_for(1)
    waiters = [in_background(gateway.request, "POST", HOOK + "&chatquota_wait=1m", {"text": "a"}),
               in_background(gateway.request, "POST", HOOK, {"text": "b"}, {"Prefer": "wait=60"})]
    gateway.wait_for_totals(waiting=3)
    release.set()
    names = [caller.result().json["name"] for caller in [first, *waiters]]
    assert all(re.fullmatch(r"spaces/AAAA/messages/\d", name) for name in names)
    assert Counter(upstream.texts()).keys() == {"first", "a", "b"}
    assert not any("chatquota" in sent.target for sent in upstream.requests)

    gateway.cli("pause", "all")
    late = gateway.request("POST", HOOK + "&chatquota_wait=50ms", {"text": "late"})
    assert late.json["name"] == f"spaces/AAAA/messages/chatquota-queued-{receipt(late)}"
    assert "name" not in gateway.post("AAAA", headers=ASYNC).json


@pytest.mark.parametrize("query, cause", [("chatquota_urgent=maybe", "true or false"),
                                          ("chatquota_wait=soon", "duration"),
                                          ("chatquota_urgnet=true", "own parameters")])
def test_a_wrong_parameter_of_the_gateways_own_is_named(gateway, query, cause):
    assert cause in refusal(gateway.request("POST", f"{HOOK}&{query}", {"text": "x"}), 400)

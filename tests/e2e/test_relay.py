"""What the gateway forwards, whose call it is, and what each kind of caller is told."""

import gzip
import json
import sqlite3
import threading
from contextlib import closing

import pytest

from support import HANG, RESET, Reply, google_error, holds_for, in_background, poll_until
from support.wire import (ASYNC, HOOK, MEMBERS, MESSAGES, QUICK, exchange, receipt, receive,
                          refusal, reserved_port, send, wire)


@pytest.fixture
def gateway(upstream, start_gateway):
    return start_gateway(upstream, settings=QUICK)


def test_a_request_is_forwarded_unchanged(gateway, upstream):
    body = b'{"text":  "caf\xc3\xa9\0\xff"}'
    path = "/v1/spaces/AAAA/messages/B%2EC?updateMask=text,cards&x=%2f+%zz&&y"
    for verb in ("PATCH", "PUT", "DELETE", "GET"):
        exchange(gateway, wire(path, body, "Authorization: Bearer t", "X-Twice: 1", "X-Empty:",
                               "X-Twice: 2", "Connection: X-Hop", "X-Hop: 1", "Keep-Alive: 5",
                               "Proxy-Authorization: p", verb=verb))
        sent = upstream.requests[-1]
        assert (sent.verb, sent.target, sent.body) == (verb, path, body)
        assert sent.headers.items() == [
            ("Host", upstream.url.removeprefix("http://")), ("Authorization", "Bearer t"),
            ("X-Twice", "1"), ("X-Empty", ""), ("X-Twice", "2"), ("Content-Length", str(len(body)))]
    assert gateway.call("HEAD", MESSAGES).status == 200
    assert [gateway.call("GET", MESSAGES).status, upstream.requests[-1].body] == [200, b""]


def test_a_relayed_caller_gets_googles_own_reply(gateway, upstream):
    packed = gzip.compress(b"{}")
    upstream.script(Reply(201, packed, {"Content-Encoding": "gzip", "ETag": "e"}),
                    google_error(404, "no such space"))
    created, missing = gateway.post("AAAA"), gateway.post("AAAA")
    assert (created.status, created.body, created.headers["ETag"]) == (201, packed, "e")
    assert created.headers["Content-Encoding"] == "gzip"
    assert (missing.status, missing.json["error"]["message"]) == (404, "no such space")
    assert "Chatquota-Status" not in created.headers
    gateway.wait_for_totals(delivered=1, failed=1, attempts=2)
    assert gateway.query("SELECT count(*) FROM outbox") == [(0,)]


def test_an_unknown_chat_path_goes_under_its_spaces_quota(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/h", "gateway.hold": "1s"})
    assert gateway.call("POST", "/v2/spaces/AAAA/polls", {}).status == 200
    assert "space_writes" in refusal(gateway.post("AAAA"), 429).replace(" ", "_")
    assert gateway.call("POST", "/v1/novelties", {}).status == 200
    assert [sent.target for sent in upstream.requests] == ["/v2/spaces/AAAA/polls", "/v1/novelties"]


def test_the_gateways_own_paths_and_errors(gateway, upstream):
    assert gateway.request("GET", "/healthz").status == 200
    assert "# TYPE chatquota_" in gateway.request("GET", "/metrics").text
    assert "/v1/" in refusal(gateway.request("GET", "/favicon.ico"), 404)
    assert "verb" in refusal(gateway.call("OPTIONS", MESSAGES), 501)
    assert "project's name" in refusal(gateway.post("AAAA", project="a b"), 400)
    assert "space's name" in refusal(gateway.post("A" * 200), 400)
    odd_header = wire(HOOK, b'{"text": "hello"}', "X-A: \x1b")
    assert "header" in refusal(exchange(gateway, odd_header), 400)
    assert "chunked" in refusal(exchange(gateway, wire(HOOK, b"", "Transfer-Encoding: gzip")), 400)
    assert not upstream.requests and gateway.totals()["accepted"] == 0


def test_a_calls_project_is_the_first_that_applies(upstream, start_gateway, cleanup):
    door = cleanup.enter_context(reserved_port()).getsockname()
    gateway = start_gateway(upstream, settings={**QUICK, "project.door.listen": "%s:%d" % door})
    named = {"X-Goog-User-Project": "header"}
    gateway.request("POST", HOOK, {"text": "hello"}, named)
    gateway.request("POST", HOOK, {"text": "hello"})
    gateway.call("POST", HOOK, {})
    gateway.url = "http://%s:%d" % door
    gateway.call("POST", MESSAGES, {}, named)
    gateway.call("POST", f"/projects/prefix{MESSAGES}", {}, named)
    gateway.wait_for_totals(delivered=5)
    assert gateway.query("SELECT substr(project, 10), kind FROM call_log ORDER BY id") == [
        ("header", "queued"), ("webhooks", "queued"), ("default", "relayed"), ("door", "relayed"),
        ("prefix", "relayed")]
    assert {sent.path for sent in upstream.requests} == {MESSAGES}


def test_a_webhook_counts_against_its_space_only(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "quota.project_message_writes": "1/h"})
    for space in ("AAAA", "BBBB", "CCCC"):
        assert gateway.webhook(space).json["name"].startswith(f"spaces/{space}/messages/")


def test_a_webhook_gets_a_receipt_unless_it_goes_at_once_and_ends_in_time(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/h",
                                                "gateway.reply_wait": "200ms"})
    release = threading.Event()
    upstream.script(Reply(after=release))
    slow, behind = gateway.webhook("AAAA"), gateway.webhook("AAAA")
    assert slow.seconds >= 0.2
    assert [receipt(slow), receipt(behind)] == [call["id"] for call in
                                                gateway.cli("queue", "list", "--json").json]
    release.set()
    gateway.wait_for_totals(delivered=1, waiting=1)


def test_respond_async_gets_202_at_once_but_only_for_a_write(gateway, upstream):
    release = threading.Event()
    upstream.script(Reply(after=release))
    receipt(gateway.post("AAAA", headers={"Prefer": "wait=5, Respond-Async"}), 202)
    receipt(gateway.webhook("AAAA", headers=ASYNC), 202)
    upstream.wait_for(1)
    assert "name" in gateway.call("GET", MESSAGES, headers=ASYNC).json
    release.set()
    gateway.wait_for_totals(delivered=3)


@pytest.mark.parametrize("lines, waits", [
    (['wait="20"'], True), (["wait = 20"], True), (["handling=lenient", "WAIT=20; x"], True),
    (["nowait=0, wait=20"], True), (["wait=-99999999999999999999"], False), (["wait"], False),
    (['note="a, wait=20"'], False), (["wait=0", "wait=20"], False)])
def test_a_preferred_wait_is_read_in_every_form(gateway, upstream, lines, waits):
    release = threading.Event()
    upstream.script(Reply(after=release))
    receipt(gateway.webhook("AAAA", headers=ASYNC), 202)
    headers = [f"Prefer: {line}" for line in lines]
    caller = in_background(exchange, gateway, wire(HOOK, b'{"text": "x"}', *headers))
    if waits:
        gateway.wait_for_totals(waiting=2)
        holds_for(0.2, lambda: not caller.done())
        release.set()
        assert caller.result().json["name"] == "spaces/AAAA/messages/2"
    else:
        receipt(caller.result())
        release.set()


def test_no_answer_comes_before_the_call_is_stored(gateway, upstream):
    with closing(sqlite3.connect(gateway.db, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        caller = in_background(gateway.webhook, "AAAA", headers=ASYNC)
        holds_for(0.5, lambda: not upstream.requests and not caller.done())
    receipt(caller.result(), 202)


def test_after_hold_a_relayed_call_is_refused_and_never_sent(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/3s",
                                                "gateway.hold": "100ms"})
    gateway.cli("pause", "spaces/AAAA", "--for", "10m")
    late = gateway.post("AAAA", "late")
    assert "pause" in refusal(late, 429) and "spaces/AAAA" in late.text
    assert late.seconds >= 0.1 and 500 < int(late.headers["Retry-After"]) <= 600
    gateway.cli("resume", "spaces/AAAA")
    gateway.post("AAAA", "next")
    gateway.wait_for_totals(delivered=1, failed=1)
    assert upstream.texts() == ["next"]


def test_after_hold_the_caller_gets_googles_last_reply(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.hold": "300ms"})
    upstream.script(google_error(429, "slow down", headers={"Retry-After": "77"}))
    refused = gateway.post("AAAA")
    assert (refused.status, refused.headers["Retry-After"]) == (429, "77")
    assert refused.json["error"]["message"] == "slow down"


def test_an_attempt_in_flight_outlasts_hold_and_the_idle_timeout(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.hold": "100ms",
                                                "gateway.idle_timeout": "1s"})
    upstream.script(Reply(delay=1.5))
    assert gateway.post("AAAA").status == 200


@pytest.mark.parametrize("fault", [RESET, HANG, google_error(500)], ids=["reset", "hang", "500"])
def test_a_call_that_may_have_been_carried_out_is_not_repeated(upstream, start_gateway, fault):
    gateway = start_gateway(upstream, settings={**QUICK, "gateway.timeout": "2s"})
    # The first call leaves a connection to reuse, which is when curl would resend by itself.
    upstream.script(Reply(), fault, Reply(), fault)
    gateway.call("GET", MEMBERS)
    relayed = gateway.call("POST", MEMBERS, {})
    assert "may have been carried out" in refusal(relayed, 504)
    assert relayed.headers["Chatquota-Status"] == "unknown"
    gateway.call("GET", MEMBERS)
    receipt(gateway.call("POST", MEMBERS, {}, ASYNC), 202)
    gateway.wait_for_totals(delivered=2, failed=1, dead=1, attempts=4)
    assert [call["cause"] for call in gateway.cli("queue", "list", "--json").json] == ["unknown"]
    assert len(upstream.requests) == 4


def test_without_a_request_id_a_webhook_in_doubt_is_marked(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.add_request_id": "false"})
    upstream.script(google_error(500))
    doubtful = gateway.request("POST", HOOK, {"text": "hello"})
    assert (doubtful.status, doubtful.headers["Chatquota-Status"]) == (500, "unknown")
    gateway.wait_for_totals(dead=1)
    assert [sent.target for sent in upstream.requests] == [HOOK]


def test_a_creation_keeps_one_request_id_across_retries(gateway, upstream):
    ids = []
    for path in (MESSAGES, HOOK, "/v1/spaces", "/v1/spaces:setup", f"{MESSAGES}?requestId=",
                 f"{MESSAGES}?requestId=mine"):
        upstream.requests.clear()
        upstream.script(RESET, google_error(500))
        (gateway.request if path == HOOK else gateway.call)("POST", path, {"text": "a"})
        first, *others = [sent.query.get("requestId") or sent.json.pop("requestId")
                          for sent in upstream.wait_for(3)]
        assert others == [first, first] and upstream.texts() == ["a"] * 3
        ids.append(first)
    assert len(set(ids)) == 6 and ids[-1] == "mine"


def test_a_gzipped_setup_gets_its_request_id_too(gateway, upstream):
    body = {"space": {"displayName": "caf\u00e9"}}
    gateway.call("POST", "/v1/spaces:setup", gzip.compress(json.dumps(body).encode()),
                 {"Content-Encoding": "gzip"})
    sent = upstream.requests[0]
    assert sent.json == {**body, "requestId": sent.json["requestId"]}
    assert "Content-Encoding" not in sent.headers


def test_a_hang_up_withdraws_only_a_relayed_call_that_is_not_sent(gateway, upstream):
    release = threading.Event()
    upstream.script(Reply(after=release))
    with send(gateway, wire(MESSAGES, b'{"text":"sent"}')):
        upstream.wait_for(1)
        with send(gateway, wire(MESSAGES, b'{"text":"withdrawn"}')):
            gateway.wait_for_totals(waiting=2)
    send(gateway, wire(f"/projects/default{HOOK}", b'{"text":"queued"}')).close()
    send(gateway, wire(HOOK, b'{"text":"cut short"}', "Content-Length: 99")).close()
    gateway.wait_for_totals(waiting=2, failed=1)
    release.set()
    gateway.wait_for_totals(accepted=3, delivered=2)
    assert upstream.texts() == ["sent", "queued"]


def test_a_pipelined_request_waits_for_the_held_one(gateway, upstream):
    gateway.cli("pause", "all")
    with send(gateway, wire(f"{MESSAGES}/1", verb="GET")) as connection:
        gateway.wait_for_totals(waiting=1)
        connection.sendall(wire(f"{MESSAGES}/2", b"", "Connection: close", verb="GET"))
        gateway.cli("resume", "all")
        answers = connection.makefile("rb").read()
    assert answers.index(b"messages/1/") < answers.index(b"messages/2/")


@pytest.mark.parametrize("status", [400, 403])
def test_a_final_refusal_kills_a_queued_call_and_the_lane_moves_on(gateway, upstream, status):
    upstream.script(google_error(status, "Cards are malformed."))
    refused = gateway.webhook("AAAA", "first")
    assert (refused.status, refused.json["error"]["message"]) == (status, "Cards are malformed.")
    assert gateway.webhook("AAAA", "second").status == 200
    gateway.wait_for_totals(dead=1, delivered=1, attempts=2)
    [dead] = gateway.cli("queue", "list", "--json").json
    assert dead["cause"] == "refused" and dead["last_error"].endswith(": Cards are malformed.")
    poll_until(lambda: f"call {dead['id']} to spaces/AAAA is dead" in gateway.log)


def test_one_projects_writes_go_singly_and_in_order_while_another_passes(gateway, upstream):
    release = threading.Event()
    upstream.script(google_error(503, after=release))
    gateway.post("AAAA", "1", headers=ASYNC)
    upstream.wait_for(1)
    with send(gateway, wire(MESSAGES, b'{"text":"2"}')) as relayed:
        gateway.wait_for_totals(waiting=2)
        gateway.post("AAAA", "3", headers=ASYNC)
        assert gateway.post("AAAA", "other", project="other").status == 200
        release.set()
        assert receive(relayed).status == 200
    gateway.wait_for_totals(delivered=4)
    assert upstream.texts() == ["1", "other", "1", "2", "3"]

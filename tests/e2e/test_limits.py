"""Each stated limit: what is within it goes, what is past it is refused, and memory is bounded."""

import gzip
from contextlib import suppress

import pytest

from support import Reply, in_background, poll_until
from support.wire import (ASYNC, HOOK, MESSAGES, QUICK, UPLOAD, exchange, is_closed, peak_mebibytes,
                          receipt, receive, refusal, send, wire)

MIB = 1 << 20
HELLO = b'{"text":"hello"}'


@pytest.fixture
def start(chatquota, upstream, start_gateway):
    # The sanitizer would otherwise hold on to freed memory.
    env = {"ASAN_OPTIONS": chatquota.env["ASAN_OPTIONS"] + ":quarantine_size_mb=1"}
    return lambda **limits: start_gateway(upstream, env=env, settings={
        **QUICK, "gateway.hold": "1m", "retry.max_backoff": "1s",
        **{f"gateway.{name}": value for name, value in limits.items()}})


def test_headers(start, upstream):
    gateway = start()
    assert exchange(gateway, wire(HOOK, HELLO, "X-Big: " + "x" * 63 * 1024)).status == 200
    assert exchange(gateway, wire(HOOK, HELLO, "X-Big: " + "x" * 64 * 1024)).status in (400, 413)
    assert exchange(gateway, wire(HOOK + "x" * MIB)).status in (400, 413)
    assert "200 headers" in refusal(exchange(gateway, wire(HOOK, HELLO, *["a:"] * 20000)), 431)
    assert len(upstream.requests) == 1


def test_bodies(start, upstream):
    gateway = start(max_body="2MiB")
    for path, most in ((MESSAGES, MIB), (UPLOAD, 2 * MIB)):
        assert gateway.call("POST", path, bytes(most)).status == 200
        assert gateway.call("POST", path, bytes(most + 1)).status == 413
        assert gateway.call("POST", path, iter([bytes(most), b"x"])).status == 413
    assert "1048576 bytes" in refusal(gateway.request("POST", HOOK, bytes(MIB + 1)), 413)
    assert exchange(gateway, wire(UPLOAD, b"", f"Content-Length: {1 << 40}")).status == 413
    assert [len(sent.body) for sent in upstream.requests] == [MIB, 2 * MIB]


def test_unpacked_size_and_depth(start, upstream):
    gateway = start()
    before = peak_mebibytes(gateway)
    packed = {"Content-Encoding": "gzip"}
    assert gateway.request("POST", HOOK, gzip.compress(HELLO.ljust(MIB)), packed).status == 200
    bomb = gzip.compress(bytes(100 * MIB), 1)
    assert "unpacks" in refusal(gateway.request("POST", HOOK, bomb, packed), 413)
    deep = b'{"cards":' + b"[" * 2047 + b"]" * 2047 + b"}"
    assert gateway.request("POST", HOOK, deep).status == 200
    assert gateway.webhook("AAAA", "[" * 9999).status == 200
    for path in (HOOK, "/v1/spaces:setup"):
        assert "2048 levels" in refusal(gateway.request("POST", path, b"[" * 2049), 400)
    assert len(upstream.requests) == 3 and peak_mebibytes(gateway) - before < 50


@pytest.mark.parametrize("limit, value", [("max_held", 2), ("max_held_bytes", "50KiB"),
                                          ("max_connections", 2)])
def test_held_calls(start, limit, value):
    gateway = start(**{limit: value})
    gateway.cli("pause", "all")
    callers = []
    for count in (1, 2):
        callers.append(in_background(gateway.post, "AAAA", "x" * 20000))
        gateway.wait_for_totals(waiting=count)
    refused = gateway.post("AAAA", "x" * 20000)
    assert f"gateway.{limit}" in refusal(refused, 503) and refused.headers["Retry-After"]
    gateway.cli("resume", "all")
    assert [caller.result().status for caller in callers] == [200, 200]
    assert gateway.post("AAAA", "x" * 20000).status == 200


def test_a_body_that_could_never_be_held_is_not_told_to_retry(start):
    gateway = start(max_held_bytes="1KiB")
    assert "gateway.max_held_bytes" in refusal(gateway.call("POST", UPLOAD, bytes(2000)), 413)


def test_large_replies_count_until_their_callers_have_read_them(start, upstream):
    gateway = start(max_held_bytes="24MiB")
    download = wire("/v1/media/file", verb="GET")
    upstream.respond = lambda request: Reply(body=bytes(20 * MIB if request.verb == "GET" else 0))
    with send(gateway, download) as unhurried:
        gateway.wait_for_totals(delivered=1)
        with send(gateway, download) as second:
            poll_until(lambda: "over gateway.max_held_bytes" in gateway.log)
            assert gateway.webhook("AAAA").status == 200
            assert receive(unhurried).body == receive(second).body == bytes(20 * MIB)
    with send(gateway, download):
        gateway.wait_for_totals(delivered=4)
        gateway.stop()


def test_waiting_calls_also_after_a_restart(start):
    gateway = start(max_waiting=3, max_waiting_per_space=2)
    gateway.cli("pause", "all")
    for space in ("AAAA", "AAAA"):
        receipt(gateway.webhook(space))
    assert refusal(gateway.webhook("AAAA"), 503).endswith("gateway.max_waiting_per_space")
    receipt(gateway.webhook("BBBB"))
    assert refusal(gateway.restart().post("CCCC"), 503).endswith("gateway.max_waiting")
    gateway.cli("queue", "drop", "1", "--yes")
    receipt(gateway.webhook("AAAA"))
    gateway.wait_for_totals(accepted=4, waiting=3)


def test_distinct_spaces_and_projects(start):
    gateway = start(max_spaces=2, max_projects=2)
    for space, project in (("AAAA", "a"), ("BBBB", "b")):
        assert gateway.post(space, project=project).status == 200
    assert "gateway.max_spaces" in refusal(gateway.post("CCCC", project="a"), 503)
    assert "gateway.max_projects" in refusal(gateway.post("AAAA", project="c"), 503)
    assert gateway.post("AAAA", project="b").status == 200
    gateway.wait_for_totals(accepted=3, delivered=3)


def test_the_longest_idle_connection_makes_room(start, cleanup):
    gateway = start(max_connections=10)
    gateway.cli("pause", "all")
    held = cleanup.enter_context(send(gateway, wire(MESSAGES, verb="GET")))
    gateway.wait_for_totals(waiting=1)
    idle = [cleanup.enter_context(send(gateway, b"POST /v1")) for _ in range(50)]
    poll_until(lambda: list(map(is_closed, idle)) == [True] * 41 + [False] * 9)
    receipt(gateway.webhook("AAAA"))
    gateway.cli("resume", "all")
    assert receive(held).status == 200


def test_a_silent_connection_is_closed(start, cleanup):
    gateway = start(idle_timeout="1s")
    silent = [cleanup.enter_context(send(gateway, data)) for data in (
        b"", b"POST /v1", wire(HOOK, b"{", "Content-Length: 2"), wire("/healthz", verb="GET"))]
    assert receive(silent[-1]).status == 200
    poll_until(lambda: all(map(is_closed, silent)))
    assert gateway.totals()["accepted"] == 0


def test_unfinished_uploads_fill_neither_the_memory_nor_the_way_of_messages(start, cleanup):
    gateway = start(max_body="4MiB", max_held_bytes="4MiB")
    before = peak_mebibytes(gateway)
    unfinished = wire(UPLOAD, bytes(3 * MIB), f"Content-Length: {4 * MIB}")
    uploads = []
    for _ in range(40):
        uploads.append(cleanup.enter_context(send(gateway)))
        with suppress(ConnectionError):
            uploads[-1].sendall(unfinished)
    assert gateway.webhook("AAAA", "x" * 30000).status == 200
    assert peak_mebibytes(gateway) - before < 60


def test_an_endless_chunk_line_is_cut_off(start):
    gateway = start(max_body="1MiB")
    before = peak_mebibytes(gateway)
    with send(gateway, wire(HOOK, b"", "Transfer-Encoding: chunked")) as caller:
        with suppress(ConnectionError):
            caller.sendall(b"0" * 64 * MIB)
        poll_until(lambda: is_closed(caller))
    assert peak_mebibytes(gateway) - before < 30


def test_waiting_bodies_are_on_disk_and_not_in_memory(start):
    gateway = start()
    gateway.cli("pause", "all")
    before = peak_mebibytes(gateway)
    for _ in range(100):
        receipt(gateway.call("POST", UPLOAD, bytes(MIB), ASYNC), 202)
    gateway.wait_for_totals(waiting=100)
    assert peak_mebibytes(gateway) - before < 60
    gateway.stop()
    gateway.db.unlink()

"""Callers and name servers that are slow must not hold up the rest, or fill the memory."""

import re
import ssl
import subprocess
import time
from contextlib import closing, suppress

import pytest

from support import ROOT, Reply, Upstream, in_background, make_certificate, poll_until
from support.wire import (HOOK, QUICK, UPLOAD, is_closed, peak_mebibytes, receipt, receive,
                          refusal, send, wire)

MIB = 1 << 20
HEALTH = wire("/healthz", verb="GET")


@pytest.fixture
def start(chatquota, upstream, start_gateway):
    # The sanitizer would otherwise hold on to freed memory.
    env = {"ASAN_OPTIONS": chatquota.env["ASAN_OPTIONS"] + ":quarantine_size_mb=1"}
    return lambda **limits: start_gateway(upstream, env=env, settings={
        **QUICK, **{f"gateway.{name}": value for name, value in limits.items()}})


def test_callers_that_read_no_answers_are_not_read_either(start, upstream, cleanup):
    gateway = start()
    upstream.respond = lambda request: Reply(body=bytes(8 * MIB if request.verb == "GET" else 0))
    callers = [cleanup.enter_context(send(gateway, wire("/v1/media/file", verb="GET")))
               for _ in range(4)]
    gateway.wait_for_totals(delivered=4)
    before = peak_mebibytes(gateway)
    for caller in callers:
        caller.settimeout(1)
        with pytest.raises(TimeoutError):
            caller.sendall(HEALTH * (24 * MIB // len(HEALTH)))
    assert gateway.webhook("AAAA").status == 200
    assert peak_mebibytes(gateway) - before < 10


def test_a_long_pipeline_is_answered_whole_in_little_memory(start, upstream):
    gateway = start()
    before = peak_mebibytes(gateway)
    padded = wire("/healthz", b"", "X-Padding: " + "x" * 2000, verb="GET")
    requests = (HEALTH * 1500 + wire(UPLOAD, bytes(MIB)) + padded * 10000 +
                wire("/healthz", b"", "Connection: close", verb="GET"))
    with send(gateway) as caller:
        sending = in_background(caller.sendall, requests)
        answers = caller.makefile("rb").read()
        sending.result()
    assert re.findall(rb"HTTP/1.1 (\d+)", answers) == [b"200"] * 11502
    assert upstream.requests[0].body == bytes(MIB)
    assert peak_mebibytes(gateway) - before < 20


def test_a_pipeline_over_tls_is_answered_whole(start, upstream, tmp_path):
    certificate, key = make_certificate(tmp_path)
    gateway = start(tls_cert=certificate, tls_key=key)
    tls = ssl.create_default_context(cafile=certificate)
    with tls.wrap_socket(send(gateway), server_hostname="127.0.0.1") as caller:
        caller.sendall(HEALTH * 800 + wire(UPLOAD, bytes(40000)) + HEALTH * 400 +
                       wire("/healthz", b"", "Connection: close", verb="GET"))
        assert re.findall(rb"HTTP/1.1 (\d+)", caller.makefile("rb").read()) == [b"200"] * 1202
    assert upstream.requests[0].body == bytes(40000)


@pytest.mark.parametrize("opening", [b"POST /v1", wire(HOOK, b"", "Content-Length: 9999"),
                                     HEALTH + b"GET /"], ids=["line", "body", "second"])
def test_a_caller_that_drips_is_cut_off(start, opening):
    with send(start(idle_timeout="1s"), opening) as caller:
        if opening.startswith(HEALTH):
            assert receive(caller).status == 200

        def drip():
            with suppress(ConnectionError):
                caller.send(b"x")
            return is_closed(caller)

        poll_until(drip, timeout=10)


def test_a_slow_upload_that_keeps_coming_is_taken(start, upstream):
    piece, pieces = bytes(8192), 20
    head = wire(UPLOAD, b"", f"Content-Length: {pieces * len(piece)}")
    with send(start(idle_timeout="2s"), head) as caller:
        for _ in range(pieces):
            caller.sendall(piece)
            time.sleep(0.15)
        assert receive(caller).status == 200


def test_other_spaces_get_in_while_one_holds_every_connection(start, cleanup):
    gateway = start(max_connections=16, hold="1m")
    gateway.cli("pause", "spaces/AAAA")
    for _ in range(16):
        cleanup.enter_context(send(gateway, wire("/v1/spaces/AAAA/messages", verb="GET")))
    gateway.wait_for_totals(waiting=16)
    newcomers = [cleanup.enter_context(send(gateway)) for _ in range(2)]
    for caller in reversed(newcomers):
        caller.sendall(wire("/v1/spaces/BBBB/messages", verb="GET"))
        assert receive(caller).status == 200
    assert "gateway.max_connections" in refusal(gateway.post("AAAA"), 503)


def test_unread_downloads_of_one_project_leave_room_for_another(start, upstream, cleanup):
    gateway = start(max_held_bytes="32MiB")
    upstream.respond = lambda request: Reply(body=bytes(int(request.query["mib"]) * MIB))
    cleanup.enter_context(send(gateway, wire("/v1/media/file?mib=32", verb="GET")))
    gateway.wait_for_totals(delivered=1)
    download = gateway.call("GET", "/v1/media/file?mib=4", project="other")
    assert (download.status, len(download.body)) == (200, 4 * MIB)
    assert "max_held_bytes" not in gateway.log


def test_a_lookup_that_hangs_stops_neither_the_loop_nor_a_stop(chatquota, start_gateway, tmp_path,
                                                               cleanup):
    """The shim gives loopback for the made-up name, and asks no name server."""
    shim, hanging = tmp_path / "slow_dns.so", tmp_path / "hanging"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim,
                    ROOT / "tests/e2e/slow_dns.c"], check=True)
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
                   "-subj /CN=slow.invalid -out both.pem -keyout both.pem".split(),
                   cwd=tmp_path, capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "both.pem")
    upstream = cleanup.enter_context(closing(Upstream(tls=tls)))
    hanging.touch()
    gateway = start_gateway(
        upstream.url.replace("127.0.0.1", "slow.invalid"),
        settings={**QUICK, "gateway.timeout": "1s", "gateway.upstream_ca": tmp_path / "both.pem"},
        env={"LD_PRELOAD": str(shim), "SLOW_DNS_WHILE": str(hanging),
             "ASAN_OPTIONS": chatquota.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})

    receipt(gateway.webhook("AAAA", "first", timeout=15))
    poll_until(lambda: gateway.totals()["attempts"] >= 2)
    assert gateway.request("GET", "/healthz", timeout=15).status == 200
    gateway.restart()
    hanging.unlink()
    gateway.wait_for_totals(delivered=1)
    assert upstream.texts() == ["first"]

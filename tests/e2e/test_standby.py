"""Two gateways behind the shipped HAProxy configuration, and callers that a proxy names."""

import itertools
import re
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from support import ROOT, Reply, poll_until, request, tool, unfold
from support.wire import (ASYNC, HOOK, MEMBERS, MESSAGES, QUICK, exchange, receipt, receive,
                          refusal, reserved_port, send, wire)

PROXIED = {**QUICK, "gateway.trusted_proxies": "127.0.0.1, 10.9.0.0/16",
           "gateway.allow": "10.1.0.0/16, fd00::/8"}


@pytest.fixture
def pair(upstream, start_gateway, tmp_path, cleanup):
    """Each gateway keeps its port through a restart."""
    front, *backs = [cleanup.enter_context(reserved_port()).getsockname() for _ in range(3)]
    first, standby = [start_gateway(upstream, "--listen", "%s:%d" % back, settings=PROXIED)
                      for back in backs]
    text = (ROOT / "packaging/haproxy.cfg").read_text()
    for host, address in zip(("1", "11", "12"), (front, *backs)):
        text = text.replace(f"192.0.2.{host}:8429", "%s:%d" % address)
    text = re.sub(r"(?m)^ *(user|group) .*", "", text).replace("/dev/log", "stderr")
    assert set(re.findall(r"\d+\.\d+\.\d+\.\d+", text)) == {"127.0.0.1"}
    (tmp_path / "haproxy.cfg").write_text(text)
    log = tmp_path / "haproxy.log"
    haproxy = cleanup.enter_context(subprocess.Popen(
        [tool("haproxy"), "-db", "-f", tmp_path / "haproxy.cfg"],
        stderr=cleanup.enter_context(log.open("w"))))
    cleanup.callback(haproxy.kill)
    url = "http://%s:%d" % front

    def is_up():
        assert haproxy.poll() is None, log.read_text()
        try:
            return request(url, "GET", "/healthz").status == 200
        except ConnectionError:
            return False

    poll_until(is_up)
    return SimpleNamespace(first=first, standby=standby, url=url, address=front, log=log)


def test_the_standby_takes_every_post_after_a_kill_and_the_backlog_follows(pair, upstream):
    def post(text):
        return request(pair.url, "POST", HOOK, {"text": text}, ASYNC).status

    backlog, later = ([f"{name} {number}" for number in range(60)] for name in ("early", "late"))
    pair.first.cli("pause", "all")
    assert list(map(post, backlog)) == [202] * 60
    pair.first.kill()
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(post, later)) == [202] * 60
    pair.standby.wait_for_totals(accepted=60, delivered=60)
    assert sorted(upstream.texts()) == sorted(later)

    pair.first.start().cli("resume", "all")
    pair.first.wait_for_totals(delivered=60)
    assert upstream.texts()[60:] == backlog
    poll_until(lambda: "first is UP" in pair.log.read_text())
    assert post("back") == 202
    pair.first.wait_for_totals(delivered=61)
    assert "token" not in pair.log.read_text()


def test_a_planned_restart_loses_no_post(pair, upstream):
    numbers, done = itertools.count(), threading.Event()

    def post_until_done():
        statuses = {}
        while not done.wait(0.02):
            text = str(next(numbers))
            statuses[text] = request(pair.url, "POST", HOOK, {"text": text}).status
        return statuses

    def wait_for_posts(gateway):
        before = gateway.totals()["accepted"]
        poll_until(lambda: gateway.totals()["accepted"] >= before + 10)

    with ThreadPoolExecutor(6) as pool:
        senders = [pool.submit(post_until_done) for _ in range(6)]
        try:
            for _ in range(2):
                wait_for_posts(pair.first)
                pair.first.stop()
                wait_for_posts(pair.standby)
                pair.first.start()
        finally:
            done.set()
    statuses = {text: status for sender in senders for text, status in sender.result().items()}
    assert set(statuses.values()) == {200}
    poll_until(lambda: len(unfold(upstream.texts())) >= len(statuses))
    assert sorted(unfold(upstream.texts())) == sorted(statuses)


def test_behind_a_proxy_a_stop_serves_those_connected_and_refuses_the_rest(upstream, start_gateway):
    def is_refused():
        try:
            socket.create_connection(gateway.address, timeout=0.1).close()
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
        return False

    gateway = start_gateway(upstream, settings=PROXIED)
    whole = wire(HOOK, b'{"text":"a"}')
    gateway.signal(signal.SIGSTOP)
    with send(gateway, whole) as in_queue, send(gateway, whole[:-5]) as begun:
        gateway.signal(signal.SIGTERM)
        gateway.signal(signal.SIGCONT)
        poll_until(is_refused)
        begun.sendall(whole[-5:])
        assert [receive(in_queue).status, receive(begun).status] == [200, 200]
    assert gateway.wait() == 0


def test_a_post_that_was_sent_is_not_replayed(pair, upstream):
    upstream.script(Reply(after=(release := threading.Event())))
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(request, pair.url, "POST", MEMBERS, {})
        upstream.wait_for(1)
        pair.first.kill()
        assert answer.result().status == 502
    release.set()
    assert pair.standby.totals()["accepted"] == 0 and len(upstream.requests) == 1


def test_a_relayed_call_whose_caller_hung_up_is_not_posted(pair, upstream):
    pair.first.cli("pause", "all")
    with send(pair, wire(MESSAGES, b'{"text":"withdrawn"}', "Authorization: Bearer t")):
        pair.first.wait_for_totals(waiting=1)
    pair.first.wait_for_totals(waiting=0)
    assert pair.first.query("SELECT failure FROM calls") == [("hung_up",)]
    pair.first.cli("resume", "all")
    assert request(pair.url, "POST", HOOK, {"text": "later"}).status == 200
    assert upstream.texts() == ["later"]


def test_haproxy_names_the_caller_whatever_the_caller_says(pair, upstream):
    sent = wire(HOOK, b'{"text":"a"}', "X-Forwarded-For: 203.0.113.9", "User-Agent: Gatus/1.0")
    assert exchange(pair, sent, "127.0.0.7").status == 200
    assert "X-Forwarded-For" not in upstream.wait_for(1)[0].headers
    poll_until(lambda: pair.first.query("SELECT name FROM senders") == [("127.0.0.7 Gatus",)])


def test_the_caller_is_the_rightmost_address_that_is_not_a_listed_proxy(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=PROXIED)

    def post(*chains, source="127.0.0.1", agent=""):
        headers = [f"X-Forwarded-For: {chain}" for chain in chains]
        return exchange(gateway, wire(HOOK, b'{"text":"a"}', *headers, f"User-Agent: {agent}",
                                      "Prefer: respond-async"), source)

    def sender(response):
        return gateway.query("SELECT name FROM calls JOIN senders ON senders.id = sender_id "
                             "WHERE calls.id = ?", receipt(response, 202))[0][0]

    assert sender(post()) == "127.0.0.1"
    assert sender(post("203.0.113.9, 10.1.0.1,10.9.0.1")) == "10.1.0.1"
    assert sender(post("junk", "10.1.0.2:4711", "10.9.0.1")) == "10.1.0.2"
    assert sender(post("[fd00::1]:80", agent="curl/8.0 (x)")) == "fd00::1 curl"
    assert sender(post("::ffff:10.1.0.3", agent="a" * 99)) == "10.1.0.3 " + "a" * 32
    assert sender(post("10.1.0.4", source="127.0.0.2", agent="(x)")) == "127.0.0.2"
    for chain in ("10.2.0.1", "127.0.0.1, 10.2.0.1", "10.1.0.1, 10.2.0.1, 10.9.0.1"):
        assert "10.2.0.1 is not in gateway.allow" in refusal(post(chain), 403)
    assert "does not give the caller" in refusal(post("10.1.0.1, unknown"), 403)

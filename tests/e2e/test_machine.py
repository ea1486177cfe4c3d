"""The gateway on a machine that fails it: the disk, the database, the clock and descriptors."""

import resource
import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from support import Reply, holds_for, in_background, poll_until
from support.clock import WallClock
from support.wire import (ASYNC, MEMBERS, MESSAGES, QUICK, pid, processor_seconds, receipt, receive,
                          refusal, send, wire)


@contextmanager
def limited(gateway, kind, most):
    old = resource.prlimit(pid(gateway), kind)
    resource.prlimit(pid(gateway), kind, (most, old[1]))
    try:
        yield
    finally:
        resource.prlimit(pid(gateway), kind, old)


def full_disk(gateway):
    return limited(gateway, resource.RLIMIT_FSIZE, 4096)


@contextmanager
def held_lock(gateway):
    with closing(sqlite3.connect(gateway.db, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def moved_file(gateway):
    elsewhere = gateway.db.rename(gateway.db.with_name("elsewhere"))
    try:
        yield
    finally:
        elsewhere.rename(gateway.db)


def health(gateway):
    return gateway.request("GET", "/healthz").status


@pytest.mark.parametrize("trouble", [full_disk, held_lock, moved_file])
def test_a_failing_database_refuses_queued_calls_and_recovers(upstream, start_gateway, trouble):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "spaces/AAAA")
    receipt(gateway.webhook("AAAA", "before"))
    with trouble(gateway):
        refused = gateway.webhook("AAAA", "refused")
        assert "not taken" in refusal(refused, 503) and refused.headers["Retry-After"]
        assert health(gateway) == 503
        assert gateway.post("BBBB", "relayed").status == 200
    poll_until(lambda: health(gateway) == 200)
    receipt(gateway.webhook("AAAA", "after"))
    gateway.cli("resume", "spaces/AAAA")
    gateway.wait_for_totals(accepted=3, delivered=3, attempts=3)
    assert upstream.texts() == ["relayed", "before", "after"]
    assert gateway.log.count("calls are turned away") == gateway.log.count("works again") == 1


def test_a_disk_that_fills_up_loses_nothing_acknowledged(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE, (700_000, 700_000))
    texts = [f"{number} {'x' * 20000}" for number in range(40)]
    acknowledged = []
    for text in texts:
        if gateway.webhook("AAAA", text).status != 200:
            break
        acknowledged.append(text)
    assert 0 < len(acknowledged) < len(texts)
    gateway.kill()
    gateway.start().cli("resume", "all")
    gateway.wait_for_totals(accepted=len(acknowledged), waiting=0)
    assert upstream.texts() == acknowledged


def test_with_a_full_disk_only_what_is_safe_to_repeat_is_sent(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 1})
    upstream.respond = lambda request: Reply(503)
    gateway.call("POST", MEMBERS, {"text": "member"}, ASYNC)
    gateway.webhook("BBBB", "message")
    with full_disk(gateway):
        poll_until(lambda: health(gateway) == 503)
        count = len(upstream.requests)
        upstream.wait_for(count + 4)
        upstream.respond = lambda request: Reply()
        count = len(upstream.requests)
        holds_for(3, lambda: gateway.call("GET", "/v1/spaces/CCCC").status == 200)
        assert {sent.space for sent in upstream.requests[count:]} - {"BBBB"} == {"CCCC"}
    gateway.wait_for_totals(waiting=0, dead=0)


def test_a_failing_database_does_not_keep_it_from_stopping(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    receipt(gateway.webhook("AAAA"))
    with held_lock(gateway):
        poll_until(lambda: health(gateway) == 503)
        gateway.signal(signal.SIGTERM)
        assert gateway.wait() == 1 and "not recorded" in gateway.log
    gateway.start().cli("resume", "all")
    gateway.wait_for_totals(delivered=1)


@pytest.mark.parametrize("offset_s", [2 * 86400, -2 * 86400], ids=["ahead", "back"])
def test_a_jump_of_the_wall_clock_causes_no_burst_or_stall(chatquota, start_emulator, start_gateway,
                                                           offset_s):
    emulator = start_emulator()
    clock = WallClock(chatquota)
    chatquota.env.update(clock.env)
    gateway = start_gateway(emulator)
    for text in "1234":
        gateway.webhook("AAAA", text)
    clock.jump(offset_s)
    emulator.wait_for_messages(2)
    gateway.cli("pause", "all", "--for", "1s")
    emulator.wait_for_messages(4)
    gateway.webhook("AAAA", "5")
    gateway.restart().wait_for_totals(delivered=5)
    assert emulator.messages() == list("12345") and emulator.refusals() == 0
    [(ahead_s,)] = gateway.query("SELECT history_to_ms / 1000 - ? FROM record", time.time())
    assert abs(ahead_s - max(offset_s, 0)) < 60
    assert gateway.query("SELECT clock_ahead_ms > 0 FROM record") == [(offset_s < 0,)]


def test_a_suspend_causes_no_burst_or_stall(start_emulator, start_gateway):
    emulator = start_emulator(settings={"quota.space_writes": "1/300ms"})
    gateway = start_gateway(emulator, settings={"quota.space_writes": "1/300ms"})
    for text in "123456":
        gateway.webhook("AAAA", text)
    gateway.signal(signal.SIGSTOP)
    time.sleep(2)
    gateway.signal(signal.SIGCONT)
    gateway.wait_for_totals(delivered=6)
    assert emulator.messages() == list("123456") and emulator.refusals() == 0


def test_running_out_of_descriptors_causes_no_spin(upstream, start_gateway, cleanup):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all", "--for", "1s")
    gateway.call("POST", MEMBERS, {}, ASYNC)
    with limited(gateway, resource.RLIMIT_NOFILE, 3):
        callers = [cleanup.enter_context(send(gateway, wire(MESSAGES, verb="GET")))
                   for _ in range(5)]
        before = processor_seconds(gateway)
        time.sleep(2)
        assert processor_seconds(gateway) - before < 0.4
    assert [receive(caller).status for caller in callers] == [200] * 5
    gateway.wait_for_totals(delivered=6)
    assert gateway.log.count("\n") < 20


def test_callers_cannot_take_the_descriptors_that_attempts_need(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "gateway.hold": "1m"},
                            wrapper=["prlimit", "--nofile=80"])
    gateway.cli("pause", "all")
    callers = [in_background(gateway.post, f"S{number}") for number in range(40)]
    gateway.wait_for_totals(waiting=40)
    assert "open-file limit" in refusal(gateway.post("AAAA"), 503)
    gateway.cli("resume", "all")
    assert [caller.result().status for caller in callers] == [200] * 40

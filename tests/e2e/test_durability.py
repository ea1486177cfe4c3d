"""Nothing is lost or doubled by a crash, a stop or a failing upstream."""

import http.client
import itertools
import os
import random
import signal
import threading
import time
from contextlib import closing

import pytest

from support import HANG, RESET, Reply, Upstream, google_error, holds_for, in_background, poll_until
from support.wire import ASYNC, MEMBERS, QUICK, receipt, refusal, reserved_port


def post_until_cut_off(gateway, space, numbers, acknowledged):
    for text in map(str, numbers):
        try:
            assert gateway.webhook(space, text).status == 200
        except (OSError, http.client.HTTPException):
            return
        acknowledged.append(text)
        time.sleep(0.02)


def test_kill_9_at_random_moments_loses_and_doubles_nothing(start_emulator, start_gateway):
    seed = int(os.environ.get("SEED", 1))
    chance = random.Random(seed)
    quotas = {name: rate for name, rate in QUICK.items() if name.startswith("quota.")}
    emulator = start_emulator("--latency", "1ms-10ms", "--fault", "lost=5%", "--fault", "503=5%",
                              "--seed", str(seed), settings=quotas)
    gateway = start_gateway(emulator, settings={**QUICK, "quota.space_writes": "50/100ms"})
    senders = {space: (itertools.count(), []) for space in ("AAAA", "BBBB", "CCCC")}
    for _ in range(10):
        posting = [in_background(post_until_cut_off, gateway, space, *sender)
                   for space, sender in senders.items()]
        count = len(senders["AAAA"][1])
        poll_until(lambda: len(senders["AAAA"][1]) > count)
        time.sleep(chance.uniform(0, 0.5))
        gateway.kill()
        for sender in posting:
            sender.result()
        gateway.totals()
        gateway.start()

    totals = gateway.wait_for_totals(timeout=60, waiting=0)
    assert totals["accepted"] == totals["delivered"] == len(emulator.messages())
    for space, (_, acknowledged) in senders.items():
        messages = emulator.messages(space)
        assert messages == sorted(set(messages), key=int)
        assert set(acknowledged) <= set(messages)
    assert gateway.query("PRAGMA integrity_check") == [("ok",)]


def test_after_a_crash_only_a_harmless_call_in_flight_goes_again(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    upstream.script(HANG, HANG, HANG)
    gateway.webhook("BBBB", headers=ASYNC)
    message = upstream.wait_for(1)[0]
    gateway.call("POST", MEMBERS, {}, ASYNC)
    in_background(gateway.post, "CCCC")
    upstream.wait_for(3)
    gateway.wait_for_totals(waiting=3)

    def results():
        return [attempt["result"]
                for attempt in gateway.cli("queue", "show", "1", "--json").json["attempts"]]

    assert results() == ["in flight"]
    gateway.kill()
    gateway.start().wait_for_totals(delivered=1, dead=1, failed=1)
    assert results() == ["no reply: the gateway stopped", "200"]
    assert [sent.target for sent in upstream.requests[3:]] == [message.target]
    assert "dead (unknown)" in gateway.cli("queue", "list").out
    assert "did not stop cleanly" in gateway.log


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_restarts_cause_no_429(start_emulator, start_gateway, end):
    emulator = start_emulator()
    gateway = start_gateway(emulator)
    for text in "1234":
        gateway.webhook("AAAA", text)
    for count in (1, 2, 3):
        emulator.wait_for_messages(count)
        getattr(gateway, end)()
        gateway.start()
    gateway.wait_for_totals(delivered=4)
    assert emulator.messages() == list("1234") and emulator.refusals() == 0


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_the_hourly_window_and_a_backoff_survive(upstream, start_gateway, end):
    gateway = start_gateway(upstream, settings={"quota.project_space_creations_hour": "2/h",
                                                "gateway.hold": "100ms"})
    upstream.script(google_error(429, headers={"Retry-After": "600"}))
    receipt(gateway.webhook("AAAA"))
    gateway.wait_for_totals(http_429=1)
    for _ in range(2):
        assert gateway.call("POST", "/v1/spaces", {"spaceType": "SPACE"}).status == 200
    getattr(gateway, end)()
    gateway.start()
    for late, least_s in ((gateway.call("POST", "/v1/spaces", {"spaceType": "SPACE"}), 3400),
                          (gateway.post("AAAA"), 400)):
        assert refusal(late, 429) and int(late.headers["Retry-After"]) > least_s
    assert len(upstream.requests) == 3
    gateway.wait_for_totals(accepted=5, waiting=1)


def test_a_lost_reply_makes_no_double(start_emulator, start_gateway):
    emulator = start_emulator("--fault", "lost=50%", settings={"quota.space_writes": "1000/s"})
    gateway = start_gateway(emulator, settings=QUICK)
    texts = list(map(str, range(10)))
    for text in texts:
        assert gateway.webhook("AAAA", text).status == gateway.post("BBBB", text).status == 200
    assert gateway.wait_for_totals(delivered=20)["attempts"] > 20
    assert emulator.messages("AAAA") == emulator.messages("BBBB") == texts


@pytest.mark.parametrize("fault", [
    HANG, RESET, Reply(200, b"{", {"Content-Length": "9", "Connection": "close"}),
    Reply(502, b"<html>\xff")], ids=["hung", "reset", "cut short", "not JSON"])
def test_a_faulty_attempt_leaves_no_lane_stuck(upstream, start_gateway, fault):
    gateway = start_gateway(upstream, settings={**QUICK, "gateway.timeout": "2s"})
    upstream.script(fault)
    for text in "12":
        gateway.webhook("AAAA", text, headers=ASYNC)
    gateway.wait_for_totals(delivered=2)
    assert upstream.texts() == ["1", "1", "2"]


def test_an_outage_kills_no_queued_call_however_many_tries_it_takes(start_gateway, cleanup):
    port = cleanup.enter_context(reserved_port()).getsockname()[1]
    gateway = start_gateway(f"http://127.0.0.1:{port}", settings={**QUICK, "retry.max_retries": 2})
    for text in "123":
        receipt(gateway.webhook("BBBB", text))
    gateway.call("POST", MEMBERS, {"text": "member"}, ASYNC)
    assert "no try got a reply" in refusal(gateway.post("CCCC"), 502)
    poll_until(lambda: gateway.totals()["attempts"] > 60)
    gateway.restart()

    upstream = cleanup.enter_context(closing(Upstream(port)))
    gateway.wait_for_totals(delivered=4, failed=1)
    assert upstream.texts("BBBB") == list("123") and upstream.texts("AAAA") == ["member"]

    upstream.respond = lambda request: google_error(500)
    receipt(gateway.webhook("BBBB"))
    upstream.wait_for(20)
    upstream.respond = lambda request: Reply()
    gateway.wait_for_totals(delivered=5, dead=0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_a_stop_finishes_attempts_and_answers_everyone(upstream, start_gateway, number):
    gateway = start_gateway(upstream, settings=QUICK)
    release = threading.Event()
    upstream.script(Reply(after=release), Reply(after=release))
    flying = [in_background(gateway.post, "AAAA"), in_background(gateway.webhook, "BBBB")]
    upstream.wait_for(2)
    held = in_background(gateway.post, "AAAA", "held")
    receipt(gateway.webhook("BBBB", "queued"))
    gateway.wait_for_totals(waiting=4)

    gateway.signal(number)
    assert "did not send" in refusal(held.result(), 503)
    assert "stopping" in refusal(gateway.webhook("CCCC"), 503)
    assert gateway.request("GET", "/healthz").status == 503
    release.set()
    assert all("name" in caller.result().json for caller in flying)
    assert gateway.wait() == 0 and len(upstream.requests) == 2
    gateway.wait_for_totals(delivered=2, failed=1, waiting=1)
    gateway.start().wait_for_totals(delivered=3)
    assert upstream.texts()[2:] == ["queued"] and "cleanly" not in gateway.log


@pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGTERM, signal.SIGINT]], ids=len)
def test_a_stop_does_not_wait_out_a_hung_attempt(upstream, start_gateway, signals):
    gateway = start_gateway(upstream, settings={**QUICK, "gateway.timeout": "1h"})
    upstream.script(HANG, HANG)
    relayed, queued = in_background(gateway.post, "AAAA"), in_background(gateway.webhook, "BBBB")
    upstream.wait_for(2)
    for number in signals:
        gateway.signal(number)
    assert gateway.wait() == 0
    assert "stopped before the reply" in refusal(relayed.result(), 504)
    receipt(queued.result())
    gateway.start().wait_for_totals(delivered=1, failed=1)


def test_sighup_takes_good_settings_and_keeps_the_old_for_bad(upstream, start_gateway, tmp_path):
    file = tmp_path / "chatquota.conf"
    file.write_text("[quota]\nspace_writes = 1/h\n")
    gateway = start_gateway(upstream, "--config", file)

    def reload(text, expected):
        before = len(gateway.log)
        file.write_text(text)
        gateway.signal(signal.SIGHUP)
        poll_until(lambda: expected in gateway.log[before:], explain=lambda: gateway.log)

    release = threading.Event()
    upstream.script(Reply(after=release))
    for text in "123":
        gateway.webhook("AAAA", text, headers=ASYNC)
    reload("[quota]\nspace_writes = 1/h\n[project a]\nlisten = 127.0.0.1:0\n", "needs a restart")
    release.set()
    gateway.wait_for_totals(delivered=1)
    reload("[quota]\nspace_writes = 100/s\nspace_reads = lots\n", "old settings: " + f"{file}:3")
    reload("[quota]\nspace_writes = 100/s\n[gateway]\ntls_cert = a\ntls_key = b\n", "old settings")
    holds_for(0.3, lambda: len(upstream.requests) == 1)
    reload("[quota]\nspace_writes = 100/s\n[gateway]\nmax_body = 1KiB\n", "reloaded")
    gateway.wait_for_totals(delivered=3, attempts=3)
    assert upstream.texts() == list("123")
    assert gateway.call("POST", "/upload/v1/spaces/A/attachments:upload", bytes(1025)).status == 413

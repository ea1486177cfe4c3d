"""`chatquota send --follow`."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import HANG, RESET, Reply, google_error, holds_for, in_background, poll_until
from support.named import QUICK, named_webhook

RECEIPT = Reply(202, headers={"Chatquota-Webhook": "ok"})


@pytest.fixture
def gateway(start_gateway, upstream, tmp_path):
    return start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path, mention="@ops")})


@pytest.fixture
def follow(chatquota, cleanup):
    def follow(url, *flags):
        log = chatquota.new_path("follow", ".log")
        # The sanitizer would otherwise hold on to freed memory.
        env = {"ASAN_OPTIONS": chatquota.env["ASAN_OPTIONS"] + ":quarantine_size_mb=1"}
        process = cleanup.enter_context(subprocess.Popen(
            chatquota.command(["send", "ops", "--follow", "--gateway", url, *flags]), bufsize=0,
            stdin=subprocess.PIPE, stderr=cleanup.enter_context(log.open("w")),
            env={**chatquota.env, **env}))
        cleanup.callback(process.kill)
        process.said = log.read_text
        return process

    return follow


@pytest.mark.parametrize("end", [None, signal.SIGTERM, signal.SIGINT])
def test_whole_lines_go_as_they_come_and_the_rest_at_the_end(follow, gateway, upstream, end):
    process = follow(gateway.url)
    process.stdin.write(b"one\n```\ntwo\n 5%\r10% \xe2\x82")
    upstream.wait_for(1)
    process.stdin.write(b"\xac\r99\n```\nunended")
    process.send_signal(end) if end else process.stdin.close()
    assert (process.wait(20), process.said()) == (0, "")
    upstream.wait_for(2)
    assert upstream.texts() == ["one\n```\ntwo\n```", "```\n99% €\n```\nunended"]


def test_only_the_first_urgent_batch_has_the_mention(follow, gateway, upstream):
    process = follow(gateway.url, "--urgent", "--code")
    for count, opening in ((1, "@ops\n"), (2, "")):
        process.stdin.write(b"down\n")
        assert upstream.wait_for(count)[-1].json["text"] == f"{opening}```\ndown\n```"


def test_a_restart_loses_and_doubles_nothing_and_the_messages_merge(follow, gateway, upstream):
    gateway.settings["gateway.listen"] = f"127.0.0.1:{gateway.address[1]}"
    gateway.cli("pause", "all")
    gateway.cli("merge", "all")
    process = follow(gateway.url)
    process.stdin.write(b"before\n")
    gateway.wait_for_totals(waiting=1)
    gateway.stop()
    process.stdin.write(b"during\n")
    poll_until(lambda: "cannot reach" in process.said())
    process.stdin.write(b"later\n")
    process.stdin.close()
    gateway.start()
    assert process.wait(20) == 0 and process.said().count("cannot reach") == 1
    gateway.cli("resume", "all")
    gateway.wait_for_totals(accepted=3, delivered=3)
    [digest] = upstream.texts()
    assert re.findall("^(before|during|later)$", digest, re.M) == ["before", "during", "later"]


def test_a_lost_answer_or_a_full_gateway_is_tried_again_and_a_refusal_is_not(follow, upstream):
    """Here the scripted server stands for the gateway."""
    upstream.script(RESET, google_error(503, "chatquota: full"), RECEIPT,
                    google_error(404, "chatquota: no such webhook"))
    process = follow(upstream.url)
    process.stdin.write(b"a\n")
    upstream.wait_for(3)
    process.stdin.write(b"b\n")
    assert process.wait(20) == 1 and upstream.texts() == ["a", "a", "a", "b"]
    assert "may have taken" in process.said() and "no such webhook" in process.said()
    assert upstream.requests[0].headers["Prefer"] == "respond-async"


def test_input_waits_in_the_pipe_for_a_hung_gateway_and_a_signal_ends_the_wait(follow, upstream):
    upstream.script(HANG)
    process = follow(upstream.url)
    written = []

    def flood():
        for _ in range(2000):
            written.append(os.write(process.stdin.fileno(), b"line\n" * 2000))

    flooding = in_background(flood)
    upstream.wait_for(1)
    holds_for(0.5, lambda: sum(written) < 500_000)
    process.terminate()
    assert process.wait(20) == 1 and "were not sent" in process.said()
    assert isinstance(flooding.exception(20), BrokenPipeError) and len(upstream.requests) == 1


def test_endless_redraws_take_no_memory(follow, gateway, upstream):
    def peak_kibibytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

    process = follow(gateway.url)
    process.stdin.write(b"start\n")
    upstream.wait_for(1)
    before = peak_kibibytes()
    process.stdin.write((b"\r\x1b]0;" + b"title " * 500 + b"\aworking") * 10_000 + b"\r\x1b[Kend\n")
    assert upstream.wait_for(2)[1].json["text"] == "end"
    assert peak_kibibytes() - before < 10_000


def test_a_mute_is_reported(follow, gateway):
    gateway.cli("mute", "spaces/AAAA", "--for", "1h")
    process = follow(gateway.url)
    process.stdin.write(b"a\n")
    process.stdin.close()
    assert process.wait(20) == 0 and "being muted" in process.said()


def test_text_cannot_be_followed(chatquota, upstream):
    result = chatquota("send", "ops", "a", "--follow", "--gateway", upstream.url, status=2)
    assert "standard input" in result.err

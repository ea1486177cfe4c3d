"""`chatquota send` and `chatquota selftest`, which post to a named webhook."""

import socket

import pytest
from support import ROOT, make_certificate
from support.named import QUICK, named_webhook
from support.upstream import google_error
from support.wire import undated


@pytest.fixture
def start(start_emulator, start_gateway, tmp_path):
    def start(*flags, **webhook):
        emulator = start_emulator(*flags, settings={"quota.space_writes": "1000/s"})
        return emulator, start_gateway(
            emulator, settings={**QUICK, **named_webhook(tmp_path, **webhook)})

    return start


def test_text_arrives_as_text(chatquota, start):
    emulator, gateway = start()
    chatquota("send", "ops", 'a "b" \\n \N{FIRE} <vector>', "--gateway", f"{gateway.url}/")
    chatquota("send", "ops", "--thread", "a&b c", env={"CHATQUOTA_URL": gateway.url},
              stdin="\x1b[1;31merror\x1b[0m: caf\udce9\0\r\n<users/all> ```open\n\n")
    chatquota("send", "ops", "--code", "a ``` b", "--set",
              f"gateway.listen=0.0.0.0:{gateway.address[1]}")
    assert emulator.wait_for_messages(3) == [
        'a "b" \\n \N{FIRE} <vector>', "error: caf\ufffd\ufffd\n<\u200busers/all> ```open\n```",
        "```\na ``\u200b` b\n```"]
    assert emulator.arrivals()[1]["thread_key"] == "a&b c"


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_the_thread_is_named_in_the_body(chatquota, start_gateway, upstream, tmp_path, flags):
    gateway = start_gateway(upstream, settings=named_webhook(tmp_path))
    send = ("send", "ops", "--gateway", gateway.url, *flags, "--thread")
    assert "not UTF-8" in chatquota(*send, "caf\udce9", stdin="hi\n", status=2).err
    chatquota(*send, "deploy", stdin="hi\n")
    gateway.wait_for_totals(delivered=1)
    request, = upstream.requests
    assert request.json == {"text": "hi", "thread": {"threadKey": "deploy"}}
    assert "threadKey" not in request.target and "messageReplyOption=" in request.target


def test_terminal_styles_are_dropped_and_no_words_with_them(chatquota, start):
    emulator, gateway = start()
    lines = {
        "\x1b[31mxterm\x1b(B\x1b[m \x1b[1mtmux\x1b[m\x0f": "xterm tmux",
        "[\x1b]8;;https://gcc.example/w\a-Wall\x1b]8;;\a]": "[-Wall]",
        "\x1b]8;;file:///a\x1b\\a.c\x1b]8;;\x1b\\": "a.c",
        "\x1b]8;;unended": "]8;;unended",
        "bell\a \x1b(": "bell (",
    }
    chatquota("send", "ops", "--code", "--gateway", gateway.url, stdin="\n".join(lines))
    assert emulator.wait_for_messages(1)[0].split("\n") == ["```", *lines.values(), "```"]


def test_output_reads_as_a_terminal_would_have_left_it(chatquota, start):
    def sample(name):
        return (ROOT / "tests/data" / name).read_bytes().decode()

    emulator, gateway = start()
    unchanged = "all:\n\tcc  a.c \t\n\n日本 e\u0301 \N{MAN}\u200d\N{ROCKET}" + "\nline" * 300
    outputs = {
        sample("commands.txt"): sample("commands.txt").rstrip("\n"),
        sample("output/progress.txt"):
            "Starting backup\n100%|####################| 100/100\nERROR: disk full",
        sample("output/cursor.txt"): "done\nwait ok",
        unchanged: unchanged,
        ("\r" + "#" * 400) * 3000 + "\r\x1b[Kover 1 MiB of redraws": "over 1 MiB of redraws",
        "downloading\rdone\r\r\n": "doneloading",
        "a: 1%\nb: 1%\n\x1b[2Aa: 100%\n\x1b[2Kb: ok\n": "a: 100%\nb: ok",
        "a\nb\nc\x1b[2F\x1b[Jd\x1b7 wait\x1b8\x1b[K!\x1b[6Ge": "d!   e",
        "old\nolder\x1b[H\x1b[2Jnew\x1b[2;3Hx": "old\nolder\nnew\n  x",
        "abcdef\r日本\n日本語\rabc\n_\bu B\bB": "日本ef\nabc 語\nu B",
    }
    for output in outputs:
        chatquota("send", "ops", "--code", "--gateway", gateway.url, stdin=output)
    assert emulator.wait_for_messages(len(outputs)) == [
        f"```\n{text}\n```" for text in outputs.values()]


def test_text_that_starts_with_a_dash_gets_a_hint(chatquota, start):
    emulator, gateway = start()
    command = ["send", "ops", "--gateway", gateway.url]
    for text in ("- item", "-5 degrees", "--- report ---", "-hot"):
        assert "put -- before" in chatquota(*command, text, status=2).err
    assert "put --" not in chatquota("status", "-5", status=2).err
    chatquota(*command, "--", "-5 degrees")
    assert emulator.wait_for_messages(1) == ["-5 degrees"]


def test_a_dash_is_standard_input(chatquota, start):
    emulator, gateway = start()
    chatquota("send", "ops", "-", "--gateway", gateway.url, stdin="piped\n")
    assert emulator.wait_for_messages(1) == ["piped"]


def test_a_certificate_that_is_not_trusted_names_the_variable(chatquota, start_gateway, upstream,
                                                              tmp_path):
    certificate, key = make_certificate(tmp_path)
    gateway = start_gateway(upstream, settings={
        "gateway.tls_cert": certificate, "gateway.tls_key": key, **named_webhook(tmp_path)})
    command = ["send", "ops", "a", "--gateway", gateway.url]
    for trusted, cause in [("", "not trusted"), ("missing.pem", "cannot read")]:
        error = chatquota(*command, env={"SSL_CERT_FILE": trusted}, status=1).err
        assert cause in error and "set SSL_CERT_FILE" in error
    chatquota(*command, env={"SSL_CERT_FILE": certificate})
    assert upstream.wait_for(1)[0].json["text"] == "a"


@pytest.mark.parametrize("flags, fence", [(["--code"], ""), ([], "```\n")])
def test_long_text_is_split_at_line_ends_with_code_blocks_closed(chatquota, start, flags, fence):
    emulator, gateway = start("--max-text", "4096")
    lines = [f"line {number} \N{EURO SIGN}" for number in range(2000)]
    lines[700] = "\N{EURO SIGN}" * 3000
    chatquota("send", "ops", "--gateway", gateway.url, *flags, stdin=fence + "\n".join(lines))
    gateway.wait_for_totals(waiting=0, dead=0)
    parts = emulator.messages()
    assert all(part.startswith("```\n") and part.endswith("\n```") for part in parts)
    shown = "\n".join(part[4:-4] for part in parts).split("\n")
    assert (shown[:700], shown[-1299:]) == (lines[:700], lines[701:])
    assert "".join(shown[700:-1299]) == lines[700]


def test_the_key_comes_from_the_environment_and_urgent_text_goes_first(chatquota, start):
    emulator, gateway = start(key="right")
    gateway.cli("pause", "all")
    env = {"CHATQUOTA_URL": gateway.url, "CHATQUOTA_KEY": "right"}
    chatquota("send", "ops", "calm", env=env)
    chatquota("send", "ops", "page", "--urgent", env=env)
    for key, cause in [("other", "CHATQUOTA_KEY is wrong"), ("", "set CHATQUOTA_KEY")]:
        assert cause in chatquota("send", "ops", "a", env={**env, "CHATQUOTA_KEY": key},
                                  status=1).err
    gateway.cli("resume", "all")
    assert undated(emulator.wait_for_messages(2)) == ["page", "calm"]


def test_each_failure_gets_one_line(chatquota, start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream,
                            settings={"gateway.max_waiting": 2, **named_webhook(tmp_path)})
    gateway.cli("pause", "all")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for name, url, text, status, cause in [
            ("ops", gateway.url, " \n", 1, "no text"),
            ("ops", gateway.url, "a" * (2**20 + 1), 1, "over 1 MiB"),
            ("ops", f"http://127.0.0.1:{unused.getsockname()[1]}", "a", 1, "cannot reach"),
            ("ops", upstream.url, "a", 1, "not a gateway's"),
            ("ops", "127.0.0.1", "a", 2, "malformed"),
            ("a/b", gateway.url, "a", 2, "[webhook NAME]"),
            ("other", gateway.url, "a", 1, "no webhook of that name"),
            ("ops", gateway.url, "a" * 9000, 1, "only 2 of 3 parts are stored"),
        ]:
            [line] = chatquota("send", name, "--gateway", url, stdin=text,
                               status=status).err.splitlines()
            assert cause in line


@pytest.mark.parametrize("flags, settings", [
    ([], (31000, 100, "true")),
    (["--max-text", "4096", "--max-cards", "12"], (4096, 10, "true")),
    (["--ignore-request-id", "--max-text", "999", "--max-cards", "1"], (500, 1, "false")),
])
def test_selftest_finds_each_behaviour_and_leaves_no_dead_call(
        chatquota, start, tmp_path, flags, settings):
    emulator, gateway = start(*flags)
    out = chatquota("selftest", "ops", "--gateway", gateway.url, stdin="y\n").out
    (tmp_path / "found.conf").write_text(out[out.index("[merge]"):])
    in_force = chatquota("check", "--config", "found.conf").out
    for name, value in zip(("max_text", "max_cards", "add_request_id"), settings):
        assert f"\n{name} = {value}\n" in in_force
    rejected = sum(arrival["status"] == 400 for arrival in emulator.arrivals())
    gateway.wait_for_totals(accepted=10, failed=rejected, dead=0, waiting=0)
    assert all(text.startswith("[chatquota selftest]") for text in emulator.messages())


def test_selftest_asks_first_and_stops_at_a_bad_token(chatquota, start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream, settings=named_webhook(tmp_path))
    command = ["selftest", "ops", "--gateway", gateway.url]
    for answer in ("", "n\n"):
        result = chatquota(*command, stdin=answer, status=1)
        assert "10 messages" in result.out and "nothing was posted" in result.err
    upstream.script(google_error(401, "Invalid token first-token"))
    assert "Google answered 401: Invalid token *" in chatquota(*command, "--yes", status=1).err
    assert len(upstream.requests) == 1


def test_a_rejection_fails_and_a_revoked_webhook_is_named(chatquota, start_gateway, upstream,
                                                          tmp_path):
    gateway = start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path)})
    upstream.respond = lambda request: google_error(403, f"No entry for {request.target}")
    command = ["send", "ops", "--gateway", gateway.url]
    said = chatquota(*command, "page", status=1).err
    assert "Google answered 403" in said and "first-token" not in said and "revoked" not in said
    assert "looks revoked" in chatquota(*command, stdin="line\n" * 2000, status=1).err
    gateway.wait_for_totals(dead=4)  # every part is kept for a retry
    gateway.cli("pause", "all")
    assert "looks revoked" in chatquota(*command, "page").err

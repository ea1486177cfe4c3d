"""`import --pattern` and `--time-format`, and entries with two statuses."""

import json
import re
import shlex

import pytest

from support.logs import SAMPLES, START_S, rows

AT, URL = "2026-03-01T14:00:00Z", "https://chat.googleapis.com/v1/spaces/OPS/messages?token=T"
BARS = r"^(?<time>[^|]+)\|(?<url>[^|]+)\|(?<status>[^|]*)"


@pytest.fixture
def run(chatquota):
    """Gives the warnings, and each call's ms after START_S, status and latency."""
    def import_log(log, *flags, status=0, zone="UTC"):
        if isinstance(log, str):
            text, log = log, chatquota.new_path("log", "")
            log.write_text(text + "\n")
        db = chatquota.new_path("log", ".db")
        result = chatquota("import", "--db", db, log, *flags, status=status, env={"TZ": zone})
        assert "token=" not in result.out + result.err
        return result.err, status or rows(
            db, f"SELECT sent_ms - {START_S * 1000}, status, latency_ms FROM attempts ORDER BY 1")

    return import_log


def test_a_status_in_quotes_is_refused_until_a_pattern_finds_it(run):
    log = SAMPLES / "status-in-quotes.log"
    assert re.search("it has no status.*--pattern '.*--time-format '", run(log, status=1)[0])
    pattern = r"^\[(?<time>.*?)\].*`(?<method>[A-Z]+) (?<url>\S+) ended in `(?<status>\d+)"
    assert run(log, "--pattern", pattern)[1] == [(300_000, 429, None)]


@pytest.mark.parametrize("pattern", [
    r'^t=(?<time>\S+) .*?(?<url>https:[^"]+)(.*statuscode="(?<status>\d+))?',
    r'(?J)t=(?<time>\S+) .*(Post \\"(?<url>\S+)|url="(?<url>\S+) statuscode="(?<status>[^"]+))'])
def test_a_line_that_matches_with_no_status_had_no_reply(run, pattern):
    log = SAMPLES / "timeout.log"
    assert re.search("--pattern .* Import into a new database", run(log)[0])
    assert run(log, "--pattern", pattern) == ("", [(300_000, 0, None), (301_000, 429, None)])


@pytest.mark.parametrize("first, growth", [(2, 0), (2, 1), (2, 2000), (2000, 1)])
def test_a_log_that_is_read_again_in_another_way_is_not_counted_twice(chatquota, first, growth):
    log, db = chatquota.directory / "log", chatquota.directory / "log.db"
    pattern = r"^(?<time>\S+) POST (?<url>\S+)( status=(?<status>\d+))?"

    def write(answered):
        log.write_text(f"{AT} POST {URL} timed out\n" + f"{AT} POST {URL} status=200\n" * answered)

    write(first)
    chatquota("import", "--db", db, log)
    write(first + growth)
    assert "new database" in chatquota("import", "--db", db, log, "--pattern", pattern,
                                       status=1).err
    assert rows(db, "SELECT count(*) FROM calls") == [(first,)]
    chatquota("import", "--db", db, log)
    assert rows(db, "SELECT count(*) FROM calls") == [(first + growth,)]


@pytest.mark.parametrize("line", [
    f"01.03.2026 14:00:00 `{URL} it got 429`", f"yesterday {URL} got 429",
    json.dumps({"time": "60/2026", "url": URL, "status": 429})], ids=["status", "time", "JSON"])
def test_the_example_in_a_refusal_works(run, line):
    examples = re.findall(r"--(?:pattern|time-format) '.*?'", run(line, status=1)[0])
    assert len(examples) == 2
    assert run(f"01.03.2026 14:00:00 to {URL} it got 429",
               *shlex.split(" ".join(examples)))[1] == [(0, 429, None)]


def test_every_group_is_taken_and_the_url_may_be_escaped(chatquota):
    escaped = URL.replace("?", r"?key=K\u0026").replace("/", r"\/")
    (chatquota.directory / "log").write_text(
        f"{AT} GET /v1/spaces/OPS/members\": bot 200 80\n{AT} POST {escaped} - - 1500\n")
    chatquota("import", "--db", "a.db", "log", "--field", "latency=latency:ms", "--pattern",
              r"(?<time>\S+) (?<method>\S+) (?<url>\S+) (?<project>\S+) (?<status>\S+)"
              r" (?<latency>\S+)")
    db = chatquota.directory / "a.db"
    assert sorted(rows(db, "SELECT status, latency_ms FROM attempts")) == [(0, 1500), (200, 80)]
    assert sorted(rows(db, "SELECT name FROM subjects")) == [
        ("all",), ("projects/bot",), ("projects/webhooks",), ("spaces/OPS",)]
    assert "space_reads" in chatquota("usage", "spaces/OPS", "--db", "a.db", "--json").out


@pytest.mark.parametrize("line, said", [
    (f"{AT} {URL} 200", "--pattern does not match it"),
    (f"{AT}|/hook|200|{URL}", "not in the group url"),
    (f"{AT}|{URL}|200|" + "x" * 40_000, "is over 32KiB"),
    (f"{AT}|{URL}|fine", "'fine' is not an HTTP status"),
    (f"noon|{URL}|200", "'noon' is not a time"),
], ids=["no match", "another URL", "long", "status", "time"])
def test_no_chat_call_is_passed_over_in_silence(run, line, said):
    assert said in run(line, "--pattern", BARS, status=1)[0]
    warnings, calls = run(f"{AT}|{URL}|200\n{line}\nstarting\n{AT}|/hook|500", "--pattern", BARS)
    assert "skipped 1 Chat call" in warnings and said in warnings and calls == [(0, 200, None)]


@pytest.mark.parametrize("flag, value, said", [
    ("--pattern", "(?<time>.", "is not a regular expression"),
    ("--pattern", "(?<time>.)", "no group named url"),
    ("--pattern", "(?<url>.)", "no group named time"),
    ("--pattern", "(?<time>.)(?<url>.)(?<staus>.)", "the group 'staus' is not"),
    ("--time-format", "%F %T.%f", "leave out the fraction"),
    ("--time-format", "%F %Q", "cannot follow"),
    ("--time-format", "%H:%M:%S", "does not give the month"),
    ("--time-format", "%F %I:%M", "%I needs %p"),
    ("--time-format", "%F %T" + " " * 100, "may have 99 bytes"),
])
def test_a_wrong_flag_is_refused(run, flag, value, said):
    assert said in run(f"{AT} POST {URL} 200", flag, value, status=2)[0]


@pytest.mark.parametrize("form, shown, at_ms", [
    ("%d|%m|%y %Hh%Mm%S", "01|03|26 23h00m01", 1000),
    ("%m/%d/%Y %I:%M:%S %p %z", "03/01/2026 03:00:01.25 PM +0100", 1250),
    ("%Y%m%d-%H%M%SZ", "20260301-140001,5Z", 1500),
    ("%a %d %b %T %Z %Y", "Sun 01 Mar 15:00:01.5 CET 2026", 1500),
    ("%T,%d.%m.%Y", "14:00:01,01.03.2026 UTC", 1000),
    ("@%s", f"@{START_S}.125", 125),
])
def test_a_time_format_reads_a_group_or_a_key(run, form, shown, at_ms):
    for log, flags in [(f"{shown};{URL}", ["--pattern", "(?<time>.*);(?<url>.*)"]),
                       (json.dumps({"time": shown, "url": URL, "status": 0}), [])]:
        assert run(log, "--time-format", form, *flags, zone="JST-9")[1] == [(at_ms, 0, None)]


def test_a_time_format_reads_text_and_guesses_nothing_else(run):
    warnings, calls = run(f"I0301/26 14:00:00.5 POST {URL} 200\n{AT} POST {URL} 200\n"
                          f"I0230/26 14:00:00 POST {URL} 200", "--time-format", "I%m%d/%y %T")
    assert calls == [(500, 200, None)] and "skipped 2 Chat calls" in warnings
    warnings, _ = run(f"I0301 14:00 POST {URL} 200", "--time-format", "I%m%d %H:%M")
    assert "with no year" in warnings and "have no seconds" in warnings


OWN = {"url": "/alert", "method": "GET", "status_code": 200, "duration_ms": 900}


@pytest.mark.parametrize("entry, latency_ms", [
    ({**OWN, "chat": {"url": URL, "status": 429}}, None),
    ({**OWN, "outbound": {"url": URL, "status": 429, "took_ms": 80}}, 80),
    ({"status": 200, "duration_ms": 80, "upstream": {"url": URL, "status": 429}}, 80),
    ({"http": OWN, "url": URL, "status": 429, "took_ms": 80}, 80),
    ({"http": OWN, "url": URL, "status": 429}, None),
    ({"req": {"url": "/alert", "method": "GET"}, "res": {"statusCode": 200},
      "err": {"config": {"url": URL}, "response": {"status": 429}}}, None),
    ({"log": json.dumps({**OWN, "call": {"url": URL, "status": 429}})}, None),
], ids=["chat", "outbound", "one URL", "outermost", "no latency", "cousins", "wrapped"])
def test_of_two_statuses_the_one_with_the_chat_url_is_taken(chatquota, run, entry, latency_ms):
    assert run(json.dumps({"time": AT, **entry})) == ("", [(0, 429, latency_ms)])
    db, = chatquota.directory.glob("*.db")
    assert "space_writes" in chatquota("usage", "spaces/OPS", "--db", db, "--json").out


def test_two_statuses_side_by_side_are_told_and_a_named_one_is_taken(run):
    line = json.dumps({"time": AT, "status": 200,
                       "chat": {"url": URL, "status": 429, "upstream_status": 503}})
    warnings, calls = run(line)
    assert calls == [(0, 429, None)] and "two statuses differ" in warnings
    assert run(line, "--field", "status=status")[1] == [(0, 200, None)]


def test_a_line_of_text_has_no_objects_but_its_json(run):
    assert run(f"{AT} POST {URL} http.status=429 Done (200)")[1] == [(0, 429, None)]
    line = f"{AT} GET /alert 200 " + json.dumps({"url": URL, "status": 429})
    assert run(line) == ("", [(0, 429, None)])

"""`import` never guesses silently, and suggests only cures that work."""

import json

import pytest

from support.logs import START_S, rows

AT, URL = "2026-03-01T14:00:00Z", "https://chat.googleapis.com/v1/spaces/OPS/messages?token=T"


@pytest.fixture
def run(chatquota):
    """Imports the lines, and gives the output and that column of the attempts."""
    def import_lines(lines, column="status", status=0, **how):
        log, db = chatquota.new_path("log", ""), chatquota.new_path("log", ".db")
        log.write_text("".join(
            (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False)) + "\n"
            for line in lines))
        result = chatquota("import", "--db", db, log, status=status, **how)
        return result.err, status or [row[0] for row in rows(db, f"SELECT {column} FROM attempts")]

    return import_lines


def test_a_number_of_something_else_is_no_status_and_a_guess_is_told(run):
    warnings, statuses = run(f"{AT} {text}" for text in [
        f"POST {URL} 200 success", f"POST {URL} failed: connection reset, 404 bytes sent",
        f"sending 200 alerts to {URL}", f"POST {URL} connection refused (worker 503)",
        f"POST {URL} 312 ms 429", f'POST {URL} text="down, status 502" -> 200',
        f"POST {URL} 404 bytes sent", f"POST {URL} failed with 503", f"<-- 201 {URL}"])
    assert sorted(statuses) == [200, 200, 201, 429, 503]
    assert "the first is at line 2: it has no status; also lines 3, 4, 7\n" in warnings
    assert "guessed the status of 2 calls" in warnings and "line 5: 429; also line 8\n" in warnings


@pytest.mark.parametrize("line, cure", [
    (f"{AT} POST {URL} timed out after 500 ms", "no status; say where the fields are"),
    (f"{AT} [notify.py:403] POST {URL} reset", "no status; say where the fields are"),
    ({"time": AT, "url": URL, "error": "timeout", "bytes": 502}, "--field status=NAME"),
    ({"time": AT, "url": URL, "took": 500, "answer": 429}, "--field status=answer"),
], ids=["latency", "source line", "size", "a true one"])
def test_a_field_is_suggested_only_where_it_can_help(run, line, cure):
    assert cure in run([line], status=1)[0]
    warnings, statuses = run([f"{AT} POST {URL} 200", line])
    assert statuses == [200] and "line 2: it has no status\n" in warnings


def test_a_calls_start_is_better_than_the_time_of_its_line(run):
    line = {"time": "2026-03-01T14:00:03Z", "StartUTC": AT, "url": URL, "status": 200}
    assert run([line], "sent_ms")[1] == [START_S * 1000]


def test_a_latency_of_a_few_seconds_or_milliseconds_is_left_out(run):
    warnings, latencies = run([{"time": AT, "url": URL, "status": 200, "responseTime": 4.13}],
                              "latency_ms")
    assert latencies == [None] and "--field latency=responseTime:UNIT" in warnings


def test_a_load_balancers_status_comes_before_its_request(run):
    assert run((f'https {AT} app/lb/5 192.0.2.1:2817 192.0.2.2:80 {reply} 404 500 "POST {URL}'
                ' HTTP/1.1" "curl/7" - -'
                for reply in ("0.000 0.080 0.001 429 429", "-1 -1 -1 504 -")),
               "status || ' ' || ifnull(latency_ms, '-')") == ("", ["429 80", "504 -"])


@pytest.mark.parametrize("shown, local, sure", [
    ("06:00:00 PST", "UTC", True), ("15:00:00.000 CET", "UTC", True),
    ("22:00:00 PST", "PST-8", True), ("19:30:00 IST", "IST-5:30", True),
    ("14:00:00 IST", "UTC", False),
])
def test_a_zone_may_be_an_abbreviation(run, shown, local, sure):
    at = f"2026-03-01 {shown}"
    warnings, times = run([f"{at} POST {URL} 200", {"time": at, "url": URL, "status": 200}],
                          "sent_ms", env={"TZ": local})
    assert times == [START_S * 1000] * 2
    assert warnings == "" if sure else "may mean several zones" in warnings


def test_two_spellings_of_an_accent_are_told(run):
    warnings, _ = run({"time": AT, "url": URL, "status": 200, "project": name}
                      for name in ("Caf\u00e9", "Cafe\u0301"))
    assert "a name in 1 call has its accents as separate" in warnings and "line 2" in warnings


def test_usage_of_webhooks_points_to_their_spaces(chatquota):
    chatquota.directory.joinpath("log").write_text(f"{AT} POST {URL} 200\n")
    chatquota("import", "--db", "a.db", "log")
    assert "quotas of their spaces" in chatquota("usage", "projects/webhooks", "--db", "a.db").out

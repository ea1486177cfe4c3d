"""/metrics, the alert rules and the log."""

import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import RESET, ROOT, Reply, google_error, poll_until, tool
from support.clock import WallClock

AT_ONCE = {"gateway.reply_wait": "0s"}


def promtool(*arguments, stdin=""):
    done = subprocess.run([tool("promtool"), *arguments], input=stdin, capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def scrape(gateway):
    """Each series, less the "chatquota_" that all begin with, and its value."""
    response = gateway.request("GET", "/metrics")
    assert (response.status, response.headers.get_content_type()) == (200, "text/plain")
    promtool("check", "metrics", stdin=response.text)
    lines = [line for line in response.text.splitlines() if not line.startswith("#")]
    series = dict(re.fullmatch(r"chatquota_(.+) (\S+)", line).groups() for line in lines)
    assert len(series) == len(lines)
    return {name: float(value) for name, value in series.items()}


def in_parallel(call, arguments):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(call, arguments))


def test_an_idle_gateway_has_every_series_that_the_alerts_use(gateway):
    metrics = scrape(gateway)
    used = set(re.findall(r"chatquota_(\w+)", (ROOT / "packaging/alerts.yml").read_text()))
    of_rows = {name for name in used if re.match("(space|project)_", name)}
    assert used - of_rows and used - of_rows <= metrics.keys()
    assert of_rows <= set(re.findall(r"# TYPE chatquota_(\w+)",
                                     gateway.request("GET", "/metrics").text))
    assert metrics.pop("last_recorded_timestamp_seconds") == pytest.approx(time.time(), abs=60)
    assert metrics.pop("disk_free_bytes") > metrics.pop("disk_reserve_bytes") == 16 << 20
    assert set(metrics.values()) == {0}


def test_the_alert_rules():
    promtool("test", "rules", ROOT / "tests/data/alerts-test.yml")


def test_the_manual_names_every_metric(gateway):
    served = re.findall(r"^# TYPE chatquota_(\w+)", gateway.request("GET", "/metrics").text, re.M)
    manual = (ROOT / "docs/production.md").read_text().split("| metric |")[1].split("\n\n")[0]
    assert set(re.findall(r"^\| `(\w+)", manual, re.M)) == {
        re.sub("^(space|project)_(?!info)", "", name) for name in served}


def test_the_metrics_tell_what_happened(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**AT_ONCE, "quota.space_writes": "4/h"})
    upstream.script(Reply(delay=0.3), google_error(400),
                    google_error(429, headers={"Retry-After": "600"}))
    assert gateway.post("SENT", project="bot").status == 200
    gateway.webhook("DEAD")
    upstream.wait_for(2)
    gateway.webhook("RESTING")
    gateway.cli("pause", "spaces/PAUSED")
    gateway.webhook("PAUSED")
    gateway.webhook("PAUSED")
    assert gateway.request("GET", "/nowhere").status == 404
    gateway.wait_for_totals(delivered=1, dead=1, waiting=3, http_429=1)
    poll_until(lambda: gateway.row("spaces/RESTING")["backoff_ms"])

    metrics = scrape(gateway)
    expected = {
        'attempts_total{project="bot",status="200"}': 1,
        'attempts_total{project="webhooks",status="400"}': 1,
        'attempts_total{project="webhooks",status="429"}': 1,
        'refusals_total{status="404"}': 1,
        "calls_accepted_total": 5,
        'calls_ended_total{outcome="delivered"}': 1,
        "waiting_calls": 3,
        'project_waiting_calls{project="webhooks"}': 3,
        'space_waiting_calls{space="PAUSED"}': 2,
        "dead_calls": 1,
        'space_dead_calls{space="DEAD"}': 1,
        'space_quota_used_ratio{space="SENT",quota="space_writes"}': 0.25,
        'space_backoff_seconds{space="PAUSED"}': 0,
        'space_calls_accepted_total{space="PAUSED"}': 2,
        'space_attempts_total{space="PAUSED"}': 0,
        'space_attempts_total{space="DEAD"}': 1,
        'space_http_429_total{space="DEAD"}': 0,
        'space_http_429_total{space="RESTING"}': 1,
        'project_calls_accepted_total{project="webhooks"}': 4,
        'space_info{space="SENT",label=""}': 1,
        'controls{action="pause"}': 1,
        'controls{action="throttle"}': 0,
        "spaces_active": 4,
        "wait_seconds_count": 3,
        'attempt_duration_seconds_bucket{le="+Inf"}': 3,
    }
    assert {name: metrics.get(name) for name in expected} == expected
    assert 500 < metrics['space_backoff_seconds{space="RESTING"}'] == metrics["backoff_seconds"]
    assert 0 < metrics['space_oldest_waiting_seconds{space="RESTING"}'] < 100
    assert metrics["oldest_waiting_seconds"] == metrics[
        'space_oldest_waiting_seconds{space="RESTING"}']
    assert metrics['attempt_duration_seconds_bucket{le="0.25"}'] < 3
    assert metrics["attempt_duration_seconds_sum"] >= 0.3


def test_a_retry_is_an_attempt_but_no_second_wait(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"retry.max_backoff": "50ms"})
    upstream.script(RESET)
    assert gateway.call("GET", "/v1/spaces/A").status == 200
    metrics = scrape(gateway)
    assert metrics['attempts_total{project="default",status="0"}'] == 1
    assert (metrics["attempt_duration_seconds_count"], metrics["wait_seconds_count"]) == (2, 1)


def test_only_the_spaces_with_most_calls_waiting_have_series(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=AT_ONCE)
    gateway.cli("pause", "all")
    in_parallel(gateway.webhook, [f"S{number}" for number in range(300)] + ["ZZ"] * 2)
    gateway.wait_for_totals(waiting=302)
    metrics = scrape(gateway)
    assert (metrics["spaces_active"], metrics["waiting_calls"]) == (301, 302)
    assert len(set(re.findall(r'space="(\w+)"', " ".join(metrics)))) == 100
    assert metrics['space_waiting_calls{space="ZZ"}'] == 2


def test_a_spaces_counters_outlast_its_series_and_a_restart(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**AT_ONCE, "retry.max_backoff": "10ms"})
    upstream.script(google_error(429))
    gateway.webhook("A")
    gateway.wait_for_totals(delivered=1)
    gateway.cli("pause", "all")
    in_parallel(gateway.webhook, [f"S{number}" for number in range(100)])
    gateway.wait_for_totals(waiting=100)
    assert 'space="A"' not in " ".join(scrape(gateway))

    gateway.restart()
    in_parallel(gateway.webhook, ["A"] * 2)
    gateway.wait_for_totals(waiting=102)
    metrics = scrape(gateway)
    assert [metrics[f'space_{name}_total{{space="A"}}']
            for name in ("calls_accepted", "attempts", "http_429")] == [3, 2, 1]


def test_a_spaces_use_of_its_quota_is_over_a_minute(gateway):
    for _ in range(3):
        assert gateway.post("A").status == 200
    poll_until(lambda: scrape(gateway).get(
        'space_quota_used_ratio{space="A",quota="space_writes"}') == 3 / 60)


def test_a_quiet_space_keeps_its_series_while_it_has_dead_calls(upstream, start_gateway, chatquota):
    clock = WallClock(chatquota)
    gateway = start_gateway(upstream, settings={"space.DEAD.label": "On call"}, env=clock.env)
    upstream.script(google_error(400))
    gateway.webhook("DEAD")
    gateway.webhook("SENT")
    gateway.wait_for_totals(dead=1, delivered=1)
    gateway.stop()
    clock.jump(2 * 3600)
    gateway.start()
    poll_until(lambda: scrape(gateway)["spaces_active"] == 0)
    metrics = scrape(gateway)
    assert metrics['space_dead_calls{space="DEAD"}'] == 1
    assert [name for name in metrics if name.startswith("space_info")] == [
        'space_info{space="DEAD",label="On call"}']


def test_only_an_urgent_call_has_an_urgent_age(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=AT_ONCE)
    gateway.cli("pause", "all")
    gateway.webhook("A")
    poll_until(lambda: scrape(gateway)["oldest_waiting_seconds"] > 0)
    assert scrape(gateway)["oldest_urgent_seconds"] == 0
    gateway.webhook("B")
    gateway.cli("queue", "promote", "2")
    poll_until(lambda: scrape(gateway)["oldest_urgent_seconds"] > 0)
    metrics = scrape(gateway)
    assert metrics["oldest_urgent_seconds"] < metrics["oldest_waiting_seconds"]


def test_attempts_past_the_cap_on_series_are_counted_together(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.max_projects": 5000})
    in_parallel(lambda number: gateway.call("GET", "/v1/spaces", project=f"p{number}"),
                range(1010))
    attempts = {name: count for name, count in scrape(gateway).items()
                if name.startswith("attempts_total")}
    assert len(attempts) == 1001
    assert attempts['attempts_total{project="(others)",status="200"}'] == 10


def test_callers_text_cannot_forge_a_series_or_a_line_of_the_log(upstream, start_gateway):
    forged = '"} 1\nchatquota_forged{a="\\'
    gateway = start_gateway(upstream, settings={"space.A.label": 'a"b\\c'})
    encoded = "".join(f"%{byte:02X}" for byte in forged.encode())
    refused = [gateway.post(encoded),
               gateway.call("GET", f"/projects/{encoded}/v1/spaces"),
               gateway.post("A", project=forged.replace("\n", " ")),
               gateway.post("A", project="(others)")]
    assert [response.status for response in refused] == [400] * 4
    gateway.cli("throttle", "all", "5/s", "--reason", forged)
    assert gateway.post("A", "MARKER", project="example.com:a-b_c", token="MARKER").status == 200
    gateway.wait_for_totals(delivered=1)

    metrics = scrape(gateway)
    assert metrics['attempts_total{project="example.com:a-b_c",status="200"}'] == 1
    assert metrics[r'space_info{space="A",label="a\"b\\c"}'] == 1
    assert not re.search("forged|MARKER", " ".join(metrics))
    assert all(line.startswith("chatquota: ") for line in gateway.log.splitlines())


def test_scrapes_may_overlap_and_hang_up(gateway):
    for _ in range(20):
        with socket.create_connection(gateway.address) as connection:
            connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: gateway\r\n\r\n")
    for response in in_parallel(lambda _: gateway.request("GET", "/metrics"), range(32)):
        assert response.text.count("\nchatquota_waiting_calls 0\n") == 1


def test_a_storm_gets_a_few_lines_and_a_count_of_the_rest(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**AT_ONCE, "retry.max_backoff": "10ms",
                                                "retry.max_retries": 1,
                                                "quota.space_writes": "100/s"})
    upstream.respond = lambda request: google_error(429)
    in_parallel(gateway.webhook, [f"S{number}" for number in range(100)])
    in_parallel(lambda _: gateway.request("GET", "/nowhere"), range(100))
    gateway.wait_for_totals(dead=100, http_429=200)
    gateway.stop()

    assert gateway.log.count("\n") < 45
    for line, kind, events in [("backing off", "backoffs", 200), ("is dead", "dead calls", 100),
                               ("turned away a caller", "callers turned away", 100)]:
        logged = gateway.log.count(line)
        left_out = sum(map(int, re.findall(rf"(\d+) more {kind}", gateway.log)))
        assert (logged >= 5, logged + left_out) == (True, events), kind


def test_the_journal_is_told_each_lines_level(upstream, start_gateway):
    as_systemd_does = 'export JOURNAL_STREAM=$(stat -Lc %d:%i /dev/stderr); exec "$@"'
    gateway = start_gateway(upstream, wrapper=["sh", "-c", as_systemd_does, "sh"])
    gateway.request("GET", "/nowhere")
    gateway.stop()
    assert re.findall(r"^(<\d>\w+)", gateway.log, re.M) == [
        "<6>listening", "<4>turned", "<6>stopped"]

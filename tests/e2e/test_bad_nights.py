"""Incidents with no 429 in them, their reports, and `status --check`."""

import re
import shutil

import pytest

from support import ROOT, google_error, poll_until
from support.logs import imported, post
from support.scene import Call, Scene, Try, instant

ASYNC = {"Prefer": "respond-async"}


def storm(space, at, calls, paced_from=None):
    """Ten come in a second, and one goes."""
    return [Call("webhooks", space, at + n / 10, [Try((paced_from or at) + n)])
            for n in range(calls)]


def rejected(space, at, status=403, project="webhooks"):
    return Call(project, space, at, [Try(at, status)])


@pytest.fixture
def night(chatquota):
    """Writes a record, and gives a function that runs a command on it."""
    def write(calls, end=1000, runs=None, amend=lambda scene: None):
        scene = Scene(end=end)
        for run in runs or [(0, end)]:
            scene.run(*run)
        scene.calls = calls
        amend(scene)
        db = scene.write(chatquota.new_path("night", ".db"))
        return lambda *words, **options: chatquota(*words, "--db", db, **options)

    return write


def found(run, *fields):
    return [tuple(incident[field] for field in fields)
            for incident in run("incidents", "--json").json]


def test_a_late_night_with_no_429_is_one_incident_with_a_report(night):
    run = night(storm("A", 100, 200) + storm("B", 110, 100) + storm("QUIET", 120, 5))
    assert found(run, "id", "cause", "spaces", "late", "http_429", "end") == [
        ("20260301-140246", "backlog", ["spaces/A", "spaces/B"], 166, 0,
         "2026-03-01T14:04:59.080Z")]
    report = run("report", "last").out
    for fact in ("166 late calls in spaces/A and 1 more", "calls waited for up to 2m59s",
                 "spaces/A had 133 calls waiting at 14:02:46", "200 came and 67 were delivered",
                 "held by the space\\_writes quota",
                 "Waits of the 300 calls", "| 1m6s | 2m45s | 2m59s | 166 |", "=" * 40):
        assert fact in report
    assert "gateway.hold" not in report and "QUIET" not in report


def test_late_after_is_the_records_unless_it_is_set_here(night):
    run = night(storm("A", 100, 10), amend=lambda scene: scene.insert(
        "settings", instant(0), "gateway.late_after", "5s"))
    assert found(run, "late") == [(4,)]
    assert run("incidents", "--json", "--set", "gateway.late_after=10s").json == []


@pytest.mark.parametrize("target, calls, late", [
    ("spaces/A", 50, []), ("all", 80, [(13,)]), ("spaces/OTHER", 50, [(50,)])])
def test_time_paused_does_not_count(night, target, calls, late):
    def pause_twice(scene):
        scene.control(target, 90, until=300)
        scene.control(target, 200, until=400)

    run = night(storm("A", 100, calls, paced_from=400 if calls == 50 else 393.5), amend=pause_twice)
    assert found(run, "late") == late


def test_downtime_counts_if_calls_waited_or_it_was_a_crash(night):
    run = night(storm("A", 390, 67, paced_from=475), end=1200,
                runs=[(0, 100), (110, 400), (475, 900, False), (903, 1200)])
    assert found(run, "id", "cause", "spaces", "waited", "late") == [
        ("20260301-140640", "gateway_down", ["spaces/A"], 67, 67),
        ("20260301-141500", "gateway_down", [], 0, 0)]
    listed = run("incidents").out
    assert "the gateway stopped and was down for 1m15s" in listed
    assert "No call waited: the gateway crashed and was down for 3" in listed
    crash = run("report", "last").out
    assert "service manager" in crash and "whatif" not in crash


def test_a_storm_after_a_restart_is_not_blamed_on_it(night):
    run = night(storm("A", 99, 1, paced_from=101) + storm("A", 110, 100),
                runs=[(0, 100), (101, 1000)])
    assert found(run, "cause", "late") == [("gateway_down", 0), ("backlog", 33)]


def test_unrelated_deaths_are_apart_and_one_broken_sender_is_together(night):
    run = night([rejected("CRON", 10 + n * 300) for n in range(13)]
                + [rejected("B", 20), rejected("C", 21, 404), rejected("CRON", 22, 400),
                   rejected("CRON", 9500), rejected("D", 30, 401, "bot"),
                   rejected("E", 31, 401, "bot")], end=10000)
    assert found(run, "spaces", "dead") == [
        (["spaces/CRON"], 13), (["spaces/B"], 1), (["spaces/C"], 1), (["spaces/CRON"], 1),
        (["spaces/D", "spaces/E"], 2), (["spaces/CRON"], 1)]
    report = run("report", "20260301-140010").out
    assert "13 calls ended with HTTP 403" in report and "HTTP 400" not in report
    assert "Google denied permission" in report and "whatif" not in report


def test_a_call_that_dies_twice_counts_once_and_is_not_late(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "100/s"})
    upstream.respond = lambda request: google_error(403)
    for _ in range(3):
        gateway.webhook("A")
    gateway.wait_for_totals(dead=3)
    gateway.cli("queue", "retry")
    gateway.wait_for_totals(dead=3, attempts=6)
    assert found(gateway.cli, "cause", "dead") == [("dead_calls", 3)]
    assert "| spaces/A | 3 | 0 of 3 |" in gateway.cli("report", "last").out


def test_time_dead_does_not_count_as_waiting(night):
    def died_and_was_retried(scene):
        scene.insert("deaths", None, 1, instant(11), "refused", 403, instant(500))

    run = night([Call("webhooks", "A", 10, [Try(501)])], amend=died_and_was_retried)
    assert found(run, "cause", "late") == [("dead_calls", 0)]


def test_relayed_calls_fail_for_two_reasons_with_advice_for_each(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.hold": "200ms"})
    upstream.script(google_error(404), google_error(403))
    assert gateway.call("GET", "/v1/spaces/A/messages/none").status == 404
    assert gateway.post("A").status == 403
    gateway.cli("throttle", "spaces/B", "3/min")
    assert [gateway.post("B").status for _ in range(3)] == [200, 429, 429]
    gateway.wait_for_totals(failed=4)
    denied, given_up = gateway.cli("incidents", "--json").json
    assert [(one["cause"], one["spaces"], one["failed"]) for one in (denied, given_up)] == [
        ("failed_calls", ["spaces/A"], 1), ("failed_calls", ["spaces/B"], 2)]
    assert "gateway.hold" not in gateway.cli("report", denied["id"]).out
    assert "--set gateway.hold=55s" in gateway.cli("report", given_up["id"]).out


def test_a_logs_rejections_are_an_incident_whichever_hour_they_fall_in(chatquota):
    db = imported(chatquota, [(0, post("A"), 200), (3599.9, post("A"), 403), (3600, post("A"), 403),
                              (7300, post("A"), 403), (90000, post("B"), 404)])
    assert found(lambda *words: chatquota(*words, "--db", db), "cause", "failed") == [
        ("failed_calls", 3)]


def test_the_new_causes_are_found_in_a_released_record_as_it_is(chatquota, tmp_path):
    db = shutil.copyfile(ROOT / "tests/data/record-001.db", tmp_path / "old.db")
    listed = chatquota("incidents", "--json", "--db", db, "--set", "gateway.late_after=1ms").json
    by_cause = {incident["cause"]: incident for incident in listed}
    assert by_cause["failed_calls"]["spaces"] == ["spaces/GONE"]
    assert (by_cause["gateway_down"]["waited"], by_cause["gateway_down"]["ongoing"]) == (2, True)
    assert sum(incident["late"] for incident in listed) > 0
    assert "| not recorded | 3 |" in chatquota("report", "last", "--db", db).out


def test_a_range_lists_its_incidents_and_actions_in_time_order(night):
    def act(scene):
        scene.control("spaces/X", 50, reason="first")
        scene.control("spaces/Y", 70, rate="6/min")
        scene.amend(f"UPDATE controls SET lifted_ms = {instant(80)}, lifted_by = 'ann'"
                    " WHERE target = 'spaces/X'")
        scene.amend("INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id,"
                    f" before_ms, dead_only, done_ms, calls) VALUES ({instant(60)}, 'drop', 'bob',"
                    f" 'all', 0, 9, 0, 1, {instant(60)}, 2)")

    run = night(storm("A", 100, 100) + [rejected("B", 20), rejected("C", 700)], amend=act)
    report = run("report", "--from", "14:00:10", "--to", "14:10").out
    assert re.findall(r"Incident \S+, `(\w+)`", report) == ["dead_calls", "backlog"]
    assert re.findall(r"^- \S+ 14:\S+ (\w+ \w+)", report, re.M) == [
        "oncall paused", "bob dropped", "oncall throttled", "ann resumed"]
    assert "spaces/C" not in report and "whatif --from 2026-03-01T14:00:10.000Z --to" in report
    assert "There was no incident." in run("report", "--from", "14:08", "--to", "14:09").out


def test_the_report_names_senders_as_text(night):
    def name_senders(scene):
        scene.amend("INSERT INTO senders (id, name) VALUES (1, '10.0.0.1 cron|<b>'),"
                    " (2, '10.0.0.2 Grafana')")
        scene.amend("UPDATE calls SET sender_id = iif(outcome = 3, 1, 2)")

    report = night(storm("A", 100, 5) + [rejected("A", 110)], amend=name_senders)("report", "last")
    assert ("| 10.0.0.1 cron\\|&lt;b&gt; | 1 | 0 | 1 | 0.0s |\n"
            "| 10.0.0.2 Grafana | 5 | 5 | 0 | 3.6s |\n") in report.out


def test_the_timeline_draws_the_backlog_and_marks_deaths_and_drops(chatquota, open_terminal):
    scene = Scene(end=600)
    scene.run(0, 600)
    scene.calls = storm("A", 100, 100) + [rejected("B", 305), *storm("C", 505, 1)]
    scene.amend(f"UPDATE samples SET dropped = 1 WHERE at_ms >= {instant(505)}")
    db = scene.write(chatquota.new_path("night", ".db"))
    screen = open_terminal("replay", db, "--at", "14:00:30").wait_for(re.compile("─X─+D─"))
    assert re.search(r"^  waiting ▁+[▂-▇]*▇[▂-▇]+▁+ max +88$", screen, re.M), screen


def check(gateway):
    result = gateway.cli("status", "--check", status=None)
    assert result.out.count("\n") == 1 and result.err == ""
    assert result.status == (0 if result.out.startswith("OK: ") else 1)
    return result.out


def test_check_fails_for_a_late_call_a_dead_one_and_a_gateway_that_is_down(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.late_after": "1s", "space.A.label": "ops",
                                                "merge.after": "off"})
    gateway.cli("pause", "ops")
    gateway.cli("throttle", "ops", "1/min")
    for _ in range(3):
        gateway.webhook("A", headers=ASYNC)
    poll_until(lambda: gateway.row("spaces/A").get("oldest_s", 0) > 2)
    assert check(gateway) == "OK: gateway up, 3 calls waiting, none late or dead\n"

    gateway.cli("resume", "ops")
    poll_until(lambda: re.match(r"PROBLEM: 2 late calls, .* in ops$", check(gateway)))
    gateway.cli("resume", "ops")
    poll_until(lambda: check(gateway).startswith("OK"))

    upstream.script(google_error(400))
    gateway.webhook("B")
    poll_until(lambda: check(gateway) == "PROBLEM: 1 dead call in spaces/B\n")
    gateway.stop()
    assert re.match("PROBLEM: gateway down since .*; 1 dead call in spaces/B$", check(gateway))

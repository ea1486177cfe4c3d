"""`whatif` and `report`."""

import re
import shlex
from functools import partial

import pytest

from support import google_error
from support.logs import HIDDEN, SAMPLES, STORM, imported, post

ASYNC = {"Prefer": "respond-async"}
PACING_ALONE = ("--set", "merge.after=off")


@pytest.fixture
def history(chatquota):
    return imported(chatquota, SAMPLES / "storm.csv")


@pytest.fixture
def ask(chatquota, history):
    return lambda *arguments: chatquota("whatif", "--db", history, "--json", *arguments).json


def test_pacing_delivers_the_storm_in_a_little_over_two_minutes(ask):
    answer = ask(STORM, *PACING_ALONE)
    assert answer["recorded"] == {"calls": 187, "delivered": 85, "http_429": 102,
                                  "max_wait_s": None, "drain_s": None}
    worst = answer["spaces"][0]
    assert (worst["name"], worst["simulated"]["delivered"]) == ("spaces/OPSALERTS", 120)
    assert answer["simulated"]["http_429"] == 0 and 120 < answer["simulated"]["drain_s"] < 130


def test_it_is_repeatable_changes_nothing_and_says_what_it_assumed(chatquota, history):
    before = history.read_bytes()
    first, second = (chatquota("whatif", "--db", history, HIDDEN).out for _ in range(2))
    assert first == second and history.read_bytes() == before
    assert re.search(r"spaces/RELEASES +20 +10 -> 20 +10 -> \d+", first)
    assert "This is an estimate" in first
    assert "spaces/RELEASES had a hidden limit of about 1/6s" in first


def test_throttles_and_settings_change_the_gateway_but_not_google(ask):
    paced = partial(ask, STORM, *PACING_ALONE)
    for slower in (["--throttle", "spaces/OPSALERTS=30/min"], ["--throttle", "all=50%"],
                   ["--set", "space.OPSALERTS.space_writes=1/2s"]):
        assert paced(*slower)["simulated"]["drain_s"] == pytest.approx(240, rel=0.05)
    reckless = paced("--set", "quota.space_writes=5/s")
    assert reckless["changes"] == ["merge.after = off", "quota.space_writes = 5/s"]
    assert reckless["simulated"]["http_429"] > 0 and reckless["simulated"]["drain_s"] > 119
    assert paced("--set", "retry.expire_after=30s")["simulated"]["delivered"] < 130


def test_a_gateways_settings_file_and_a_label_are_taken(chatquota, ask):
    (chatquota.directory / "own.conf").write_text("[gateway]\nurgent_match = SEV1\nhold = 1s\n")
    answer = ask(STORM, "--config", "own.conf", "--set", "space.OPSALERTS.label=ops")
    assert answer["changes"] == ["gateway.hold = 1s"]


def test_a_setting_takes_effect_or_is_remarked_on(chatquota, history):
    def whatif(setting, *arguments, status=0):
        return chatquota("whatif", "--db", history, "--set", setting, *arguments, status=status)

    for setting, target in [("space.NOPE.space_writes=2/s", "spaces/NOPE"),
                            ("space.NOPE.label=x", "spaces/NOPE"),
                            ("project.a.b.expire_after=1h", "projects/a.b")]:
        assert f"the record has no call to {target}" in whatif(setting).err
    labelled = whatif("space.OPSALERTS.label=pager")
    assert re.search("^pager ", labelled.out, re.M) and not labelled.err
    assert "cannot try gateway.late_after" in whatif("gateway.late_after=1s", status=2).err
    whatif("gateway.late_after=1s", STORM)


def test_the_saved_run_is_the_one_that_was_printed(chatquota, ask):
    simulated = ask(HIDDEN, "-o", "run.db")["simulated"]
    totals = chatquota("status", "--db", "run.db", "--json").json["totals"]
    assert (totals["delivered"], totals["http_429"]) == (82, simulated["http_429"])
    assert chatquota("whatif", "--db", "run.db", "--json").json["recorded"] == simulated


@pytest.mark.parametrize("arguments, status, cause", [
    (["--throttle", "all"], 2, "TARGET=RATE"),
    (["--throttle", "all=fast"], 2, "'fast'"),
    (["--throttle", "all=1/s", "--throttle", "all=2/s"], 2, "only one"),
    (["--set", "gateway.urgent_match=SEV1"], 2, "cannot try gateway.urgent_match, since"),
    (["--set", "space.A.urgent_match=SEV1"], 2, "cannot try space.A.urgent_match, since"),
    (["--set", "gateway.max_waiting=5"], 2, "cannot try gateway.max_waiting"),
    (["--set", "gateway.timeout=1s"], 2, "cannot try gateway.timeout"),
    (["--set", "retry.keep_dead=1s"], 2, "cannot try retry.keep_dead"),
    (["--from", "14:00:05", "--to", "14:00:06"], 1, "no call came"),
])
def test_a_wrong_question_is_refused(chatquota, history, arguments, status, cause):
    assert cause in chatquota("whatif", "--db", history, "-o", "run.db", *arguments,
                              status=status).err
    assert not list(chatquota.directory.glob("run.db*"))


def test_unchanged_settings_give_the_real_drain_time(start_emulator, start_gateway):
    emulator = start_emulator("--latency", "20ms-60ms")
    gateway = start_gateway(emulator, settings={"merge.after": "off"})
    for n in range(30):
        gateway.webhook("A", headers=ASYNC)
    emulator.wait_for_messages(30, timeout=120)
    gateway.wait_for_totals(delivered=30)
    answer = gateway.cli("whatif", "--json").json
    assert answer["simulated"]["delivered"] == 30 and len(emulator.arrivals()) < 35
    assert answer["simulated"]["drain_s"] == pytest.approx(answer["recorded"]["drain_s"], rel=0.05)


def test_the_report_tells_the_storm(chatquota, history):
    report = chatquota("report", "--db", history, STORM, env={"TZ": "JST-9"}).out
    assert re.findall("^## (.*)", report, re.M) == [
        "What happened", "Cause", "Spaces and projects hit", "Delays and losses",
        "Operators' actions", "What the what-if suggests"]
    for fact in ("Start: 2026-03-01 14:05:00 UTC", "120 attempts in the 21s up to 14:05:20",
                 "`space_writes` quota of 1/s", "| spaces/OPSALERTS | 102 | 18 of 120 |",
                 "Delivered: 18 of 120 calls", "delivered 120 of 120 calls, with no 429"):
        assert fact in report
    bars = re.findall(r"^\d\d:\d\d:\d\d +(\d+) +(\d+) ", report, re.M)
    assert len(bars) > 8 and [sum(map(int, column)) for column in zip(*bars)] == [120, 102]


def test_the_reports_suggestion_can_be_run_and_helps(chatquota, history):
    report = chatquota("report", "--db", history, HIDDEN).out
    command = shlex.split(re.search("^chatquota (whatif.*--throttle.*)", report, re.M)[1])
    simulated = chatquota(*command, "--json").json["simulated"]
    assert (simulated["delivered"], simulated["http_429"]) == (82, 0)


def test_the_report_suggests_a_longer_hold_for_callers_who_gave_up(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.hold": "500ms"})
    upstream.script(google_error(429))
    assert gateway.post("A").status == 429
    gateway.wait_for_totals(failed=1)
    report = gateway.cli("report", "last").out
    assert "Relayed calls that failed: 1" in report and "--set gateway.hold=55s" in report


def test_a_long_incident_still_fits_a_page(chatquota):
    db = imported(chatquota, ((n * 100, post(f"S{n % 30}"), 503) for n in range(2000)))
    report = chatquota("report", "--db", db, "last").out
    assert "| and 10 more |" in report and report.count("\n") < 130


def test_names_and_reasons_stay_text_in_the_report(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"space.A.label": "a|b*c"})
    upstream.script(google_error(429))
    gateway.cli("throttle", "spaces/A", "30/min", "--reason", "<b>[x](http://y) `z`")
    gateway.webhook("A")
    gateway.wait_for_totals(delivered=1)
    gateway.cli("resume", "spaces/A")
    report = gateway.cli("report", "last").out
    assert r"a\|b\*c (spaces/A) to 30/min: &lt;b&gt;\[x\](http\://y) \`z\`" in report
    assert r"resumed a\|b\*c" in report and "a|b" not in report

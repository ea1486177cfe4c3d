"""The demo, in a real terminal."""

import os
import re
import signal
from pathlib import Path

import pytest
from support import poll_until
from support.logs import rows


def temporary_files(chatquota):
    return list(Path(chatquota.env["TMPDIR"]).iterdir())


def stage_of(terminal):
    return int(Path(f"/proc/{terminal.pid}/task/{terminal.pid}/children").read_text())


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_it_shows_a_storm_a_backoff_and_a_past_incident(chatquota, open_terminal):
    home = Path(chatquota.env["HOME"])
    at_home = set(home.rglob("*"))
    terminal = open_terminal("demo")
    terminal.wait_for(re.compile(r"releases .* paced"))
    screen = terminal.wait_for(re.compile(r"ops-alerts .* backoff"))
    for text in ("DEMO", "webhooks", "deploy-bot", "helpdesk", "builds"):
        assert text in screen

    db = temporary_files(chatquota)[0] / "demo.db"
    incidents = chatquota("incidents", "--json", "--db", db).json
    past, *_, live = sorted(incidents, key=lambda incident: incident["start"])
    assert past["cause"] == live["cause"] == "hidden_limit"
    assert past["http_429"] > 20
    totals = chatquota("status", "--json", "--db", db).json["totals"]
    assert totals["failed"] == totals["dead"] == totals["dropped"] == 0

    stage = stage_of(terminal)
    terminal.press("q")
    assert terminal.wait_for_exit() == 0
    assert has_ended(stage)
    assert temporary_files(chatquota) == []
    assert set(home.rglob("*")) == at_home


def test_it_says_why_two_backlogs_stay_and_m_clears_one(open_terminal):
    terminal = open_terminal("demo", columns=140, rows=50)
    terminal.wait_for("cannot merge: each has its own thread")
    terminal.wait_for(re.compile(r"releases: .*; merged, about .*\s+"
                                 r"\d+% from .*\s+cannot merge: the settings turn merging off"))
    terminal.type("/releases\r")
    terminal.wait_for(">releases ")
    terminal.press("m")
    terminal.wait_for("waiting clear in about")
    terminal.press("Enter")
    terminal.wait_for(re.compile(r">releases .* (idle|sending), merging"), timeout=15)


def test_it_names_a_flooding_sender_and_has_another_throttled(open_terminal):
    terminal = open_terminal("demo", columns=80, rows=24)
    terminal.wait_for("throttled 127.0.0.1 nightly-cron in noisy-cron 10/min")
    terminal.type("/releases\r")
    terminal.wait_for(re.compile(r"\d+% from 127.0.0.1 release-notes; f to act on it"))
    terminal.press("f")
    terminal.wait_for(">127.0.0.1 release-notes ")
    terminal.press("t")
    terminal.wait_for("Throttle 127.0.0.1 release-notes in releases")
    terminal.type("6/min\r")
    terminal.wait_for(re.compile(r"^>127.0.0.1 release-notes .* throttled 6/min", re.M))


def test_a_storm_is_merged_and_a_page_passes_it(chatquota, open_terminal):
    terminal = open_terminal("demo")
    terminal.wait_for(re.compile(r"on-call .* 1\d\d .* paced"))
    terminal.wait_for("an urgent call went first", timeout=30)
    terminal.press("5")
    terminal.wait_for(re.compile(r"urgent +on-call +call \d+: delivered after"))
    db = temporary_files(chatquota)[0] / "demo.db"

    def live_calls():
        return rows(db, """SELECT urgent, merged_into IS NOT NULL FROM calls
                           WHERE space_id = (SELECT id FROM subjects WHERE name LIKE '%GeR2v')
                           AND accepted_ms >= (SELECT max(started_ms) FROM runs) AND outcome = 1
                           ORDER BY accepted_ms + took_ms""")

    poll_until(lambda: len(live_calls()) == 151, timeout=60)
    delivered = live_calls()
    assert delivered.index((1, 0)) < 15 and delivered.count((0, 1)) > 120


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_it_leaves_nothing_however_it_ends(chatquota, open_terminal, number):
    terminal = open_terminal("demo")
    terminal.wait_for("ops-alerts")
    stage = stage_of(terminal)
    assert temporary_files(chatquota)
    os.kill(terminal.pid, number)
    poll_until(lambda: has_ended(stage))
    assert temporary_files(chatquota) == []


def test_it_needs_a_terminal(chatquota):
    assert "terminal" in chatquota("demo", status=1).err
    assert temporary_files(chatquota) == []


def test_it_says_when_it_has_nowhere_to_write(open_terminal, tmp_path):
    terminal = open_terminal("demo", env={"TMPDIR": str(tmp_path / "absent")}, columns=200)
    assert terminal.wait_for_exit() == 1
    assert "cannot make a directory for the demo" in terminal.transcript()


@pytest.mark.parametrize("flags", [("--db", "mine.db"),
                                   ("--set", "gateway.upstream=http://127.0.0.1:1")])
def test_it_takes_no_database_or_upstream(chatquota, flags):
    assert " ".join(flags) in chatquota("demo", *flags, status=2).err

"""The live console in front of a real gateway."""

import re
import signal
import sqlite3
from contextlib import closing

import pytest
from support import google_error, holds_for, poll_until

QUICK = {"quota.space_writes": "20/s", "space.AAAA.label": "ops", "gateway.reply_wait": "10ms"}


@pytest.fixture
def gateway(request, upstream, start_gateway):
    return start_gateway(upstream, settings={**QUICK, **getattr(request, "param", {})})


@pytest.fixture
def open_console(gateway, open_terminal):
    def start(*flags):
        terminal = open_terminal("top", "--db", gateway.db, *flags, columns=100, rows=30)
        terminal.wait_for("LIVE")
        return terminal

    return start


def row(name, rest=""):
    return re.compile(rf"^.{name} .*{rest}", re.M)


def choose(console, name):
    console.wait_for(row(name))
    console.type(f"/{name}\r")
    console.wait_for(f">{name} ")


@pytest.mark.parametrize("gateway", [{"merge.after": "off"}], indirect=True)
def test_pause_throttle_and_resume_reach_the_upstream(gateway, upstream, open_console):
    console = open_console()
    assert gateway.url in console.wait_for("To point an app")
    gateway.webhook("AAAA", "first")
    choose(console, "ops")

    console.press("p")
    console.wait_for("Pause ops (spaces/AAAA)?")
    console.type("10m cron is looping\r")
    console.wait_for(re.compile(r"paused ops (10m|9m\w+) left *$", re.M))
    texts = [f"held {n}" for n in range(30)]
    for text in texts:
        gateway.webhook("AAAA", text)
    gateway.webhook("BBBB", "free")
    assert "cron is looping" in console.wait_for("30 waiting, oldest")
    poll_until(lambda: upstream.texts("BBBB"))
    assert upstream.texts("AAAA") == ["first"]

    console.type("t1/s")
    console.wait_for("At 1/s the 30 waiting drain in 30s")
    console.press("Enter")
    console.wait_for(re.compile(r"throttled ops 1/s(?! \(pending)"))
    console.press("r")
    console.wait_for("Lifted the pause on ops (spaces/AAAA). The throttle on spaces/AAAA still")
    upstream.wait_for(2 + 4)
    sent = [ms for ms, in gateway.query("SELECT sent_ms FROM attempts WHERE call_id > 1 AND"
                                        " call_id <= 4 ORDER BY sent_ms")]
    assert all(later - earlier >= 990 for earlier, later in zip(sent, sent[1:]))
    assert upstream.requests[5].time - upstream.requests[2].time > 2

    console.press("r")
    console.wait_for("no pause or throttle")
    upstream.wait_for(32)
    assert upstream.texts("AAAA") == ["first", *texts]
    console.press("5")
    console.wait_for(re.compile(r"throttle lifted by.*pause lifted by.*1/s until resumed, by"
                                r".*for 10m, by \S+.*: cron is looping.*gateway started", re.S))
    console.press("q")
    assert console.wait_for_exit() == 0


def test_pause_all_is_seen_by_every_console_and_lifted_by_the_same_key(gateway, open_console):
    first, second = open_console(), open_console()
    first.press("P")
    first.wait_for("Pause all?")
    first.press("Enter")
    second.wait_for("paused all")
    second.press("P")
    second.wait_for("Resume all?")
    assert gateway.query("SELECT lifted_ms FROM controls") == [(None,)]
    second.press("y")
    first.wait_for("no pause or throttle")
    assert gateway.query("SELECT target, lifted_ms > 0 FROM controls") == [("all", 1)]


def test_a_mistake_keeps_the_prompt_open_and_escape_sets_nothing(gateway, open_console):
    gateway.webhook("AAAA")
    console = open_console()
    choose(console, "ops")
    for typed, complaint in [("tfast", "'fast'"), ("t1/s 5x", "'5x'"), ("p0s", "no time at all")]:
        console.type(typed)
        console.wait_for(f"]: {typed[1:]}")
        console.press("Enter")
        assert "ops (spaces/AAAA)" in console.wait_for(complaint)
        console.press("Escape")
        console.wait_until_gone(complaint)
    assert gateway.query("SELECT * FROM controls") == []


def test_a_key_hits_the_selected_space_after_another_overtakes_it(gateway, open_console):
    gateway.webhook("AAAA")
    console = open_console()
    console.wait_for(">ops ")
    gateway.cli("pause", "spaces/ZZZZ")
    gateway.webhook("ZZZZ")
    console.wait_for(re.compile(r"^ spaces/ZZZZ .*\n>ops ", re.M))
    console.wait_for(re.compile(r"Why ─+\n ops: not held up\n spaces/ZZZZ: (?s:.*)min of ops"))
    console.press("p")
    console.wait_for("Pause ops")
    console.press("Enter")
    console.wait_for("Paused ops")
    assert gateway.query("SELECT target FROM controls") == [("spaces/ZZZZ",), ("spaces/AAAA",)]


def test_a_backoff_counts_down_and_says_why(gateway, upstream, open_console):
    upstream.respond = lambda request: google_error(429, headers={"Retry-After": "6"})
    console = open_console()
    gateway.webhook("AAAA")
    console.wait_for("under every known quota: another app, or a hidden limit")
    seen = set()

    def count_down():
        seen.update(re.findall(r"^.ops .* backoff (\d\.\d)s", console.screen(), re.M))
        return len({text[-1] for text in seen}) > 4

    poll_until(count_down, explain=lambda: seen)


def test_a_silent_gateway_is_stale_and_its_controls_pend(gateway, open_console):
    console = open_console()
    # Stopped inside a write, it would keep the console from writing too.
    with closing(sqlite3.connect(gateway.db, timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        gateway.signal(signal.SIGSTOP)
    try:
        console.wait_for(re.compile(r"STALE +since \d\d:\d\d:\d\d +gateway silent"))
        console.press("P")
        console.wait_for("Pause all?")
        console.press("Enter")
        console.wait_for("paused all (pending)")
    finally:
        gateway.signal(signal.SIGCONT)
    console.wait_for(re.compile(r"LIVE.*paused all *$", re.S | re.M))
    gateway.kill()
    console.wait_for("gateway died")
    gateway.start()
    console.wait_for("LIVE")


def test_the_queue_retries_and_drops_after_asking(gateway, upstream, open_console):
    upstream.script(google_error(403, "not a member"), google_error(404, "no such space"))
    gateway.webhook("AAAA", "one")
    gateway.webhook("AAAA", "two")
    console = open_console()
    console.press("4")
    console.wait_for(re.compile(r"> +2 +dead .*404.*\n +1 +dead .*403(?s:.*)no such space"))
    console.press("d")
    console.wait_for("Drop call 2 to ops?")
    console.press("n")
    console.wait_until_gone("Drop call")
    console.press("d")
    console.wait_for("Drop call 2 to ops?")
    assert gateway.totals()["dead"] == 2
    console.press("y")
    console.wait_for(re.compile(r"> +1 +dead"))
    console.press("Enter", "r")
    console.wait_for("Retry call 1 to ops?")
    console.press("y")
    console.wait_for(re.compile(r"dead: rejected.*retried.*try \d.*: 200.*delivered", re.S))
    assert upstream.texts() == ["one", "two", "one"]
    gateway.wait_for_totals(delivered=1, dropped=1, dead=0)


def test_read_only_turns_the_controls_off(gateway, open_console):
    gateway.webhook("AAAA")
    console = open_console("--read-only")
    screen = console.wait_for(">ops ")
    assert "read-only: controls off" in screen and "p pause" not in screen
    console.press("p")
    console.wait_for("This console is read-only: it was started with --read-only")


def test_replay_is_entered_and_left_and_holds_no_transaction(gateway, open_console):
    gateway.webhook("AAAA")
    console = open_console()
    console.wait_for(">ops ")
    console.press("R")
    console.wait_for("REPLAY")
    gateway.webhook("BBBB")
    gateway.wait_for_totals(delivered=2)
    holds_for(1.2, lambda: "BBBB" not in console.screen())
    with closing(sqlite3.connect(gateway.db)) as database:
        poll_until(lambda: database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
    console.press("L")
    console.wait_for(re.compile("LIVE.*BBBB", re.S))

"""The console's prompts take the command line's words, and say what Enter will do."""

import re

import pytest
from support import poll_until

HOUR_MS = 3_600_000
CONTROL = ("SELECT action, rate, planned_ms > 0, from_ms, until_ms, coalesce(reason, '')"
           " FROM controls ORDER BY id DESC")


@pytest.fixture
def console(gateway, open_terminal):
    gateway.webhook("AAAA")
    terminal = open_terminal("top", "--db", gateway.db, columns=80, rows=24)
    terminal.wait_for(">ops ")
    return terminal


@pytest.fixture
def gateway(upstream, start_gateway):
    return start_gateway(upstream, settings={"space.AAAA.label": "ops"})


def type_at(console, key, words, preview):
    """`preview` is a regular expression, in which a space may be the end of a line."""
    console.press(key)
    console.wait_for(re.compile(r"(reason\]?|time): *$", re.M))
    console.type(words)
    console.wait_for(re.compile(rf": {re.escape(words)} *$", re.M))
    console.wait_for(re.compile(preview.replace(" ", r"\s+")))


def enter(gateway, console, key, words, preview):
    """Gives the control that was set."""
    before = len(gateway.query(CONTROL))
    type_at(console, key, words, preview)
    assert len(gateway.query(CONTROL)) == before
    console.press("Enter")
    poll_until(lambda: len(gateway.query(CONTROL)) > before, explain=console.screen)
    console.wait_until_gone("Enter will")
    return gateway.query(CONTROL)[0]


def test_a_duration_is_read_in_every_form_and_the_rest_is_the_reason(gateway, console):
    for words, reason in [
            ("for 10m", ""), ("--for=10m --reason 'a  b'", "a  b"), ("10m 429s", "429s"),
            ("Bob's deploy for 10m", "Bob's deploy"), ("10m for the deploy", "for the deploy"),
            ("--reason waiting for Bob --for 10m", "waiting for Bob"),
            ('10m "until 02:00"', "until 02:00")]:
        ending = f" Reason: {' '.join(reason.split())}" if reason else " "
        action, _, planned, from_ms, until_ms, kept = enter(
            gateway, console, "p", words, rf"Enter will pause ops for 10m\.{ending}")
        assert (action, bool(planned), until_ms - from_ms, kept) == (
            "pause", False, 600_000, reason), words


def test_everyday_words_for_a_time_are_read_as_meant(gateway, console):
    for words, reason in [("for 1h 30m", ""), ("1 h 30 min to fix it", "to fix it"),
                          ("flood from 10.0.0.7 for 1h 30m", "flood from 10.0.0.7")]:
        *_, from_ms, until_ms, kept = enter(gateway, console, "p", words, "ops for 1h30m")
        assert (until_ms - from_ms, kept) == (1.5 * HOUR_MS, reason)
    for words, reason in [("from 22:00 to 02:00", ""), ("move from 22:00 till 02:00", "move")]:
        *_, from_ms, until_ms, kept = enter(gateway, console, "p", words, "22:00:00 for 4h")
        assert (from_ms % (24 * HOUR_MS), until_ms - from_ms, kept) == (
            22 * HOUR_MS, 4 * HOUR_MS, reason)
    *_, until_ms, kept = enter(gateway, console, "p", "till 02:00", "Enter will pause ops")
    assert (until_ms % (24 * HOUR_MS), kept) == (2 * HOUR_MS, "")


def test_times_mean_what_they_do_on_the_command_line(gateway, console):
    *_, until_ms, reason = enter(gateway, console, "m", "until 02:00", "Enter will merge ops")
    assert (until_ms % (24 * HOUR_MS), reason) == (2 * HOUR_MS, "")

    gateway.cli("pause", "all", "--at", "2099-01-01 22:00", "--until", "02:00")
    commanded = gateway.query(CONTROL)[0]
    assert enter(gateway, console, "P", "at 2099-01-01 22:00 until 02:00",
                 "Enter will pause all from 2099-01-01 22:00:00 for 4h") == commanded

    action, rate, planned, from_ms, until_ms, reason = enter(
        gateway, console, "t", "6/min --at 22:00 --until 02:00",
        r"Enter will throttle ops to 6/min from \S+ 22:00:00 for 4h")
    assert (action, rate, planned, reason) == ("throttle", "6/min", True, "")
    assert (from_ms % (24 * HOUR_MS), until_ms - from_ms) == (22 * HOUR_MS, 4 * HOUR_MS)
    console.wait_for("Planned to throttle ops")


def test_a_mistake_shows_as_it_is_typed_and_is_never_kept_as_the_reason(gateway, console):
    for key, words, complaint in [
            ("p", "until tomorrow", "'tomorrow' is not a time"), ("p", "for", "needs a value"),
            ("p", "--untill 02:00", "--untill is not a flag"), ("m", "10m for 1h", "given twice"),
            ("p", "10m until 02:00", "not both"), ("t", "for 10m", "Type a rate"),
            ("p", "before 02:00", "'02:00' looks like a time"), ("p", "1h 30", "not a duration"),
            ("p", "1h and 30m", "'30m' looks like a time"), ("p", "till noon", "not a time"),
            ("p", "until 2:00 pm", "'pm' looks like a time")]:
        type_at(console, key, words, complaint)
        console.press("Enter", "Escape")
        console.wait_until_gone("reason]:")
    assert gateway.query(CONTROL) == []


def test_a_drops_reason_and_a_time_to_go_to_take_their_flags(gateway, console):
    gateway.cli("pause", "all")
    gateway.webhook("AAAA", headers={"Prefer": "respond-async"})
    console.press("4")
    console.wait_for(re.compile(r"> +2 +waiting"))
    type_at(console, "D", '--reason "cron loop"', r"Enter will drop call 2\. Reason: cron loop")
    console.press("Enter")
    gateway.wait_for_totals(dropped=1)
    assert gateway.query("SELECT reason FROM orders") == [("cron loop",)]

    console.press("R")
    console.wait_for("REPLAY")
    type_at(console, "g", "--at now", r"Enter will go to \d{4}-")
    console.press("Enter")
    console.wait_until_gone("time:")

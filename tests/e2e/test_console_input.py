"""Pastes, bursts of keys and the keypad do only what the operator meant."""

import re

import pytest


@pytest.fixture
def gateway(upstream, start_gateway):
    """With one call waiting behind a pause on ops."""
    gateway = start_gateway(upstream, settings={"space.AAAA.label": "ops",
                                                "gateway.reply_wait": "10ms"})
    gateway.cli("pause", "ops")
    gateway.webhook("AAAA")
    gateway.wait_for_totals(waiting=1)
    return gateway


@pytest.fixture
def console(gateway, open_terminal):
    terminal = open_terminal("top", "--db", gateway.db, columns=100, rows=30)
    terminal.wait_for(">ops ")
    return terminal


def paste(terminal, text):
    """tmux brackets it only if the program has asked for that."""
    terminal.tmux("set-buffer", "--", text, ";", "paste-buffer", "-p")


def assert_nothing_was_done(gateway):
    assert gateway.query("SELECT target, lifted_ms FROM controls") == [("spaces/AAAA", None)]
    assert gateway.query("SELECT * FROM orders") == []


def test_a_paste_is_text_in_a_prompt_and_nothing_elsewhere(gateway, console):
    paste(console, "POST failed with 429\n")
    paste(console, "4 body quit\n" * 500)
    console.press("t")
    assert ">ops " in console.wait_for("Throttle ops")
    paste(console, "10/min first line\nsecond\x1b[A\tline\n")
    console.wait_for(re.compile(r"\]: 10/min first line second line *$", re.M))
    assert_nothing_was_done(gateway)

    console.press("Enter")
    console.wait_for("Throttled ops")
    assert gateway.query("SELECT reason FROM controls WHERE rate = '10/min'") == [
        ("first line second line",)]


def test_a_paste_does_not_answer_a_question(gateway, console):
    console.press("4", "d")
    console.wait_for("Drop ")
    paste(console, "yes\n")
    console.press("Escape", "5")
    console.wait_for("TARGET")
    assert_nothing_was_done(gateway)


def test_a_burst_of_keys_confirms_nothing_and_does_not_quit(gateway, console):
    for burst in ["POST failed with 429\r", "4body", "1 query error: sorry", "p\r"]:
        console.type(burst)
        console.wait_for("Those keys came at once")
        assert_nothing_was_done(gateway)
        console.press("Escape")
        console.wait_until_gone("Those keys")

    console.press("P")
    console.wait_for("Pause all?")
    console.type("two\rlines\r")
    console.wait_for("Those keys came at once")
    assert_nothing_was_done(gateway)
    console.press("Enter")
    console.wait_for("Paused all")


def test_the_answer_to_a_frame_is_no_part_of_the_burst_before_it(console):
    console.press("P")
    console.wait_for("Pause all?")
    console.type("one\r" + "x\b" * 400 + " two\r")
    assert "]: one two" in console.wait_for("Those keys came at once")
    console.press("Enter")
    console.wait_for("Paused all")


@pytest.mark.parametrize("term", ["screen-256color", "xterm-256color", "vt100"])
def test_the_keypad_types_digits_and_enter(gateway, open_terminal, term):
    console = open_terminal("top", "--db", gateway.db, env={"TERM": term})
    console.wait_for(">ops ")
    console.press("P")
    console.wait_for("Pause all?")
    console.press("KP1", "KP0", "m", "Space", *(f"KP{key}" for key in "23456789+-*/."))
    console.wait_for("]: 10m 23456789+-*/.")
    console.press("KPEnter")
    console.wait_for("Paused all for 10m")


def test_a_detail_opens_in_a_wide_short_terminal(console):
    for rows in (20, 15):
        console.resize(200, rows)
        console.wait_for(re.compile(rf"\A(.*\n){{{rows - 1}}}.{{190}}.*\? help"))
        console.press("Enter")
        console.wait_for("ops (spaces/AAAA)")
        console.press("Escape")
        console.wait_for(">ops ")

"""Seeing what waits and acting on just that, in a real terminal."""

import json
import re
import sqlite3
from contextlib import ExitStack, closing

import pytest

from support import google_error
from support.terminal import Terminal
from support.wire import HOOK, receive, send, wire

CRON, PAGER, CI = "127.0.0.7 cron", "127.0.0.2 Alertmanager", "127.0.0.3 Jenkins"
PAGE = "PAGE: the database is down"


def post(gateway, sender, texts, path=HOOK):
    address, product = sender.split()
    with send(gateway, source=address) as connection:
        for text in texts:
            connection.sendall(wire(path, json.dumps({"text": text}).encode(),
                                    f"User-Agent: {product}", "Prefer: respond-async"))
            assert receive(connection).status == 202


@pytest.fixture
def gateway(request, upstream, start_gateway):
    return start_gateway(upstream, settings={"space.AAAA.label": "ops", "retry.adaptive": "false",
                                             "quota.space_writes": "1/min",
                                             **getattr(request, "param", {})})


@pytest.fixture
def open_console(gateway):
    with ExitStack() as stack:
        def start(waiting, *flags, columns=80, rows=24):
            console = stack.enter_context(closing(Terminal(
                gateway.program, "top", "--db", gateway.db, *flags, columns=columns, rows=rows)))
            console.wait_for(re.compile(rf"waiting {waiting}\b"))
            return console

        yield start


def step(console, keys, wanted):
    __tracebackhide__ = True
    console.press(*keys.split())
    return console.wait_for(re.compile(wanted, re.S))


def waiting_texts(gateway):
    return [call["text"] for call in gateway.cli("queue", "list", "--text", "--json").json]


def test_an_operator_drops_a_floods_repeats_and_promotes_the_page(gateway, open_console):
    gateway.cli("pause", "all")
    others = []
    for turn in range(10):
        post(gateway, CRON, [f"disk {n}% full on db{turn}" for n in range(100)])
        own = [f"backup {turn} finished"]
        builds = [f"build {turn}.{n} passed" for n in range(18)] + ["disk 5% full on db1"]
        post(gateway, CRON, own)
        post(gateway, CI, builds)
        others += own + builds
    post(gateway, PAGER, [PAGE])
    console = open_console(1201)

    session = [
        ("w", r"1201 of 1201 in ops"),
        ("b", rf">\s+1010 [^\n]*{CRON}\n\s+190 [^\n]*{CI}\n\s+1 [^\n]*{PAGER}"),
        ("Enter", rf"1010 of 1201 in ops from {CRON}"),
        ("b", r">\s+1000 [^\n]*disk #% full on db#\n\s+10 [^\n]*backup # finished"),
        ("d", r"Sample: 5 of the 1000 calls.*disk 0% full on db0.*Drop 1000 calls to ops\?"),
        ("y", r"Dropped 1000 calls\."),
        ("Escape", r">\s+190 .*201 of 201"),
        ("End", rf">\s+1 [^\n]*{PAGER}"),
        ("v", PAGE),
        ("u", r"Sample.*PAGE: the.*Promote call 1201 to ops\?"),
        ("y", r"Promoted call 1201\."),
    ]
    for key, wanted in session:
        step(console, key, wanted)
    assert len(session) < 20 and waiting_texts(gateway) == [*others, PAGE]
    assert gateway.cli("queue", "show", "1201", "--json").json["urgent"]
    step(console, "5", r"promote +ops +call 1201.*drop +ops +1000 calls")


def test_marked_calls_are_dropped_with_a_reason_and_urgent_ones_are_spared(gateway, open_console):
    gateway.cli("pause", "all")
    post(gateway, CRON, ["one", "x" * 300 + " Disk", "disk", "four"])
    post(gateway, PAGER, ["disk fire"], HOOK + "&chatquota_urgent=true")
    console = open_console(5)
    assert "four" not in step(console, "4", r"waiting.* paused +ops +127.0.0.7 cron.*urgent")
    step(console, "/ d i s k Enter", "3 of 5")
    step(console, "X", "3 marked")
    step(console, "X", "─ 3 of 5")
    step(console, "X", r"\*2 .*\*3 .*\*5 ")
    step(console, "D", r"Drop 2 marked calls to ops\?.*spares 1 urgent\s+call")
    step(console, "l o o p", "reason: loop")
    step(console, "Enter", r"Dropped 2 calls\. 1 urgent call was spared")
    assert waiting_texts(gateway) == ["one", "four", "disk fire"]
    assert gateway.query("SELECT target, reason FROM orders") == [("spaces/AAAA", "loop")]

    console.wait_for(re.compile("> +5 +urgent"))
    step(console, "d", r"Drop call 5 to ops\? It is urgent")
    step(console, "y", "Dropped call 5")
    step(console, "Escape", "0 dead, 2 waiting")
    step(console, "x", r"\*1 .*> +4 .*1 marked")
    step(console, "u", "Promote marked call 1 ")


@pytest.mark.parametrize("gateway", [{"merge.after": "off"}], indirect=True)
def test_any_call_is_in_reach_and_says_when_it_will_go(gateway, upstream, open_console):
    post(gateway, CRON, [f"alert {n}" for n in range(1, 602)])
    post(gateway, PAGER, ["page"], HOOK + "&chatquota_urgent=true")
    console = open_console(601)
    step(console, "4 End", r" 601 +waiting +\S+ +10h\d*m? .*> +602 +urgent +\S+ +(next|\d+s) ")
    step(console, "Up Enter", rf"Call 601.*sender +{CRON}")
    step(console, "v", "text +alert 601")
    step(console, "2 Enter", f"used by +100% webhooks at {CRON}")


@pytest.mark.parametrize("gateway, goes_in", [
    ({"merge.after": "off"}, ["31m", "next", "1m"]),
    ({"merge.after": "5m"}, ["2m", "next", "1m"]),
    ({}, ["1m", "next", "next"]),  # turns are so slow that the quiet senders share a message
], indirect=["gateway"])
def test_goes_in_follows_turns_and_merged_messages(gateway, open_console, goes_in):
    post(gateway, CRON, ["first"])
    gateway.wait_for_totals(delivered=1)
    post(gateway, CRON, [f"alert {n}" for n in range(30)])
    post(gateway, CI, ["built"])
    post(gateway, PAGER, ["paged"])
    console = open_console(32)
    step(console, "4 End", ".*".join(rf" {call} +waiting +\S+ +{time}"
                                     for call, time in enumerate(goes_in, 31)))


@pytest.mark.parametrize("columns, rows", [(80, 24), (200, 15)])
def test_text_is_inert_and_shows_no_token(gateway, upstream, open_console, columns, rows):
    upstream.script(google_error(403))
    post(gateway, CI, ["red \x1b[31m %s\nsecond line /x?token=s3cret"])
    gateway.wait_for_totals(dead=1)
    console = open_console(0, "--set", "console.show_text=true", columns=columns, rows=rows)
    screen = step(console, "4", r"red \?\[31m %s.* second line /x\?token=\*")
    assert "s3cret" not in screen and "hook-token" not in screen
    console.press("v")
    console.wait_until_gone("second line")


def test_a_burst_of_keys_marks_but_does_not_drop(gateway, open_console):
    gateway.cli("pause", "all")
    post(gateway, CRON, ["one", "two"])
    console = open_console(2)
    step(console, "4", "2 waiting")
    console.type("Xdy")
    console.wait_for("nothing was done")
    step(console, "Escape", "2 marked")
    assert waiting_texts(gateway) == ["one", "two"]


def test_a_prompt_says_that_it_means_the_marks_and_how_many_are_hidden(gateway, open_console):
    gateway.cli("pause", "all")
    post(gateway, CRON, ["one", "two", "three", "disk"])
    console = open_console(4)
    step(console, "4", "4 waiting")
    step(console, "X", "4 marked")
    step(console, "/ d i s k Enter", "1 of 4")
    step(console, "d", r"Drop 4 marked calls to ops\? 3 of them are not shown\.")


def test_a_flooder_whose_calls_all_wait_leads_used_by(gateway, open_console):
    post(gateway, CI, ["sent"])
    gateway.wait_for_totals(delivered=1)
    gateway.cli("pause", "all")
    post(gateway, CRON, ["flood"] * 9)
    console = open_console(9, rows=40)
    wanted = rf"used by +90% webhooks at {CRON} \S+  9 calls.*10% webhooks at {CI}"
    step(console, "2 Enter", wanted)

    # The calls that wait still count once they are older than the chart.
    gateway.stop()
    with closing(sqlite3.connect(gateway.db)) as db, db:
        db.execute("UPDATE calls SET accepted_ms = accepted_ms - 7200000")
        for table in ("samples", "subjects"):
            db.execute(f"UPDATE {table} SET oldest_ms = oldest_ms - 7200000 WHERE oldest_ms")
    step(open_console(9), "2 Enter", rf"used by +100% webhooks at {CRON} \S+  9 calls")


def test_tokens_are_hidden_however_they_are_written(gateway):
    gateway.cli("pause", "all")
    shown = {"?TOKEN=s3cret&a": "?TOKEN=*&a", "%26token%3ds3cret b": "%26token%3d* b",
             "token%253Ds3cret": "token%253D*", "Bearer ya29.s3cret": "Bearer ya29.*",
             "bearer eyJhbGciOi.s3cret.sig c": "bearer * c", "bearer of news": "bearer of news"}
    post(gateway, CI, shown)
    assert waiting_texts(gateway) == list(shown.values())

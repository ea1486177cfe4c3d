"""What the console and commands say of urgent calls, merged messages and a silent gateway."""

import os
import re
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest
from support import Reply, google_error, poll_until, unfold
from support.wire import ASYNC, HOOK, MESSAGES, QUICK

MERGING = {**QUICK, "merge.after": "0s"}
SILENT = "The gateway runs but cannot record. Look at its log and the disk."


def test_a_gateway_that_cannot_record_is_not_said_to_be_down(gateway, open_terminal):
    gateway.cli("throttle", "all", "1/h")
    for _ in range(3):
        gateway.webhook("AAAA", headers=ASYNC)
    gateway.wait_for_totals(waiting=2)
    gateway.cli("pause", "all")
    console = open_terminal("top", "--db", gateway.db, columns=80, rows=24)
    with closing(sqlite3.connect(gateway.db, timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        console.wait_for(SILENT)
        status = gateway.cli("status").out
        assert SILENT in status and "no gateway" not in status
    gateway.stop()
    status = gateway.cli("status").out
    assert "no gateway is running" in status and "cannot record" not in status


def test_an_urgent_call_shows_in_its_own_space_and_in_events(upstream, start_gateway,
                                                             open_terminal):
    gateway = start_gateway(upstream, settings={"merge.after": "off"})
    for space in ["AAAA", "BBBB"] * 30:
        gateway.webhook(space, headers=ASYNC)
    assert "urgent" not in gateway.cli("status").out
    gateway.request("POST", HOOK + "&chatquota_urgent=true", {"text": "page"})
    console = open_terminal("top", "--db", gateway.db)
    console.wait_for(re.compile(r"an urgent call went first, after \d"))
    assert re.findall(r"(\S+): an urgent call", gateway.cli("status").out) == ["spaces/AAAA"]
    console.press("5")
    console.wait_for(re.compile(r"urgent +spaces/AAAA +call 61: delivered after \d"))


def test_the_forecast_follows_a_size_that_google_rejected(upstream, start_gateway):
    upstream.respond = lambda sent: google_error(400) if len(sent.body) > 700 else Reply()
    gateway = start_gateway(upstream, settings={"quota.space_writes": "4/s", "merge.after": "0s"})
    gateway.cli("pause", "all")
    for number in range(10):
        gateway.webhook("AAAA", f"{number:0100}")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=10)
    gateway.cli("pause", "all")
    for number in range(250):
        gateway.webhook("AAAA", f"{number:0100}")
    gateway.cli("resume", "all")
    poll_until(lambda: gateway.totals()["waiting"] < 170, timeout=30)
    row = gateway.row("spaces/AAAA")
    # At most six fit in a message that Google takes, and at most four messages go in a second.
    assert row["clear_in_s"] >= row["waiting"] / 24 * 0.7 > 2


@pytest.mark.parametrize("pattern, left", [("alert 1", ["0", "2"]), ("alert", [])])
def test_a_drop_of_part_of_a_message_in_doubt_warns_that_the_rest_may_show_twice(
        upstream, start_gateway, pattern, left):
    gateway = start_gateway(upstream, settings=MERGING)
    gateway.cli("pause", "all")
    for number in range(3):
        gateway.webhook("AAAA", f"alert {number}")
    release = threading.Event()
    upstream.script(Reply(reset=True, after=release))
    gateway.cli("resume", "all")
    upstream.wait_for(1)
    gateway.cli("pause", "all")
    release.set()
    assert "Promoted 1 call" in gateway.cli("queue", "promote", "3").out
    said = gateway.cli("queue", "drop", "--match", pattern, "--urgent", "--yes").out
    assert ("may show twice" in said) == bool(left)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dropped=3 - len(left), delivered=len(left))
    assert sorted(unfold(upstream.texts()[1:])) == [f"alert {number}" for number in left]


def test_an_edit_is_said_to_be_replaced(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=MERGING)
    gateway.cli("pause", "all")
    for text in "ab":
        gateway.call("PATCH", f"{MESSAGES}/M?updateMask=text", {"text": text}, ASYNC)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=2, attempts=1)
    story = gateway.cli("queue", "show", "1").out
    assert re.search(r"replaced +by call 2, a later edit", story) and "merged" not in story


@pytest.mark.skipif(os.geteuid() != 0 or subprocess.call(["unshare", "--mount", "true"]) != 0,
                    reason="it needs root, and a mount of its own")
def test_a_read_only_mount_is_named_as_the_cause(gateway, chatquota):
    gateway.stop()
    # The mount is private to the command.
    mounted = ["unshare", "--mount", "sh", "-ec", 'mount --bind -o ro "$0" "$0"; exec "$@"',
               gateway.db.parent]
    done = subprocess.run(mounted + chatquota.command(["pause", "all", "--db", gateway.db]),
                          env=chatquota.env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "is on a read-only file system" in done.stderr, done.stderr

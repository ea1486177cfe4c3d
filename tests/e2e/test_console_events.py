"""Events tells when a space was late, and how the calls of a drop were chosen."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import datetime, timezone

import pytest
from support import poll_until
from support.wire import ASYNC, HOOK, receive, send, wire

CRON, CI = "127.0.0.7 cron", "127.0.0.3 Jenkins"


def export(gateway, path):
    gateway.cli("export", "--from", "-1h", "-o", path)
    return path


def test_events_has_a_line_when_a_space_is_late_and_when_it_recovers(upstream, start_gateway,
                                                                     open_terminal, tmp_path):
    gateway = start_gateway(upstream, settings={"gateway.late_after": "1s", "merge.after": "off",
                                                "space.A.label": "ops"})
    gateway.cli("throttle", "spaces/B", "1/h")
    for space in "AAAAABB":
        gateway.webhook(space, headers=ASYNC)
    console = open_terminal("top", "--db", gateway.db, columns=80, rows=24)
    console.wait_for("LIVE")
    console.press("5")
    late = r"late +ops +a call has waited for over 1s"
    recovered = re.compile(rf"recovered +ops +late for \S+; the longest wait.*{late}", re.S)
    console.wait_for(recovered)
    gateway.cli("queue", "drop", "spaces/B", "--yes")
    console.wait_for(re.compile(r"recovered +spaces/B +[12] calls? not delivered"))

    [(ended_ms,)] = gateway.query("SELECT at_ms FROM late_changes WHERE target = 'spaces/A'"
                                  " AND NOT late")
    before = datetime.fromtimestamp((ended_ms - 1) // 1000, timezone.utc).strftime("%F %T")
    replay = open_terminal("replay", export(gateway, tmp_path / "night.db"), "--at", before)
    replay.wait_for(before)
    replay.press("5")
    assert "recovered" not in replay.wait_for(re.compile(late))
    replay.press(">")
    replay.wait_for(recovered)


def test_the_lines_of_lateness_are_pruned_with_the_history(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.late_after": "1s", "merge.after": "off",
                                                "history.keep": "2s"})
    for _ in range(4):
        gateway.webhook("A", headers=ASYNC)
    poll_until(lambda: gateway.query("SELECT 1 FROM late_changes WHERE NOT late"))
    poll_until(lambda: not gateway.query("SELECT 1 FROM late_changes"))


@pytest.mark.parametrize("steps, subject", [
    ([("b", "SENDER")], f"3 calls from {CRON}"),
    ([("b", "SENDER"), ("x", "3 marked"), ("x", "5 marked")], "5 calls chosen by sender"),
    ([("b b", "any number")], "3 calls with like text"),
    ([("/ q u o k k a Enter", "3 of 5"), ("X", "3 marked"), ("Escape", "0 dead")],
     "3 calls matching a filter"),
    ([("/ c r o n Enter", "3 of 5"), ("X", "3 marked")], f"3 calls from {CRON} matching a filter"),
    ([("X", "5 marked")], "5 calls"),
    ([("X", "5 marked"), ("x", "4 marked")], "4 calls chosen by id"),
])
def test_a_drop_is_recorded_with_what_chose_it(gateway, open_terminal, tmp_path, steps, subject):
    gateway.cli("pause", "all")
    for sender, text in [(CRON, "quokka 1"), (CRON, "quokka 2"), (CRON, "done"),
                         (CI, "quokka 3"), (CI, "built")]:
        address, product = sender.split()
        with send(gateway, source=address) as connection:
            connection.sendall(wire(HOOK, json.dumps({"text": text}).encode(),
                                    f"User-Agent: {product}", "Prefer: respond-async"))
            assert receive(connection).status == 202
    console = open_terminal("top", "--db", gateway.db, columns=120)
    console.wait_for("waiting 5")
    for keys, wanted in [("4", "5 waiting ─"), *steps, ("d", "y drops"), ("y", "Dropped"),
                         ("5", f" {subject}, by ")]:
        console.press(*keys.split())
        console.wait_for(wanted)
    assert gateway.totals()["dropped"] == int(subject[0])
    assert "quokka" not in str(gateway.query("SELECT * FROM orders"))

    exported = export(gateway, tmp_path / "night.db")
    assert not re.search(rb"quokka|127\.0\.0\.7", exported.read_bytes())
    with closing(sqlite3.connect(exported)) as database:
        assert database.execute("SELECT host FROM runs").fetchall() == [(None,)]
        assert database.execute("SELECT chosen_by FROM orders").fetchall() == gateway.query(
            "SELECT chosen_by FROM orders")

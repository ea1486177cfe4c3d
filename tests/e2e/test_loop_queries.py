"""The queries on a real gateway's event loop cost the same however much the tables hold."""

import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing

from support import ROOT, poll_until
from support.clock import WallClock
from support.named import QUICK, named_webhook, notification

FEW_ROWS, MANY_ROWS = 2000, 8000  # even the few fill several slices of an order
FIRST_ID = 100  # of the added rows, after any that the gateway made
DAY_MS = 86_400_000
TALLY = "at_ms, waiting, delivered, failed, dead, dropped, attempts, http_429"
# Columns, and their values in row i. History ended at `old`; the calls have just died, in pairs.
FILLINGS = {
    "subjects": (f"id, name, first_ms, {TALLY}", "i, 'spaces/S' || i, old, old, 0,0,0,0,0,0,0"),
    "samples": (f"subject_id, {TALLY}", "1 + i % 3, old, 0,0,0,0,0,0,0"),
    "methods": ("id, name", "i, 'method' || i"),
    "senders": ("id, name, call_count", "i, 'sender' || i, 1"),
    "settings": ("from_ms, name, value", "old, 'history.keep', '30d'"),
    "runs": ("id, started_ms, seen_ms, url, version", "-i, old, old, '', ''"),
    "gaps": ("from_ms, to_ms", "old, old + 1"),
    "usage": ("minutes, start_minute, subject_id, quota_id, attempts, offered, http_429, peak,"
              " peak_minute, limit_per_min, peak_offered, minutes_over_80",
              "60, old / 3600000 * 60, i, 0, 0,0,0,0,0,0,0,0"),
    "controls": ("target, action, from_ms, until_ms, set_by, reason, taken_ms",
                 "'all', 'pause', old, old + 1, '', '', old"),
    "orders": ("id, at_ms, action, given_by, target, first_id, last_id, before_ms, dead_only,"
               " done_ms", "i, old, 'drop', '', 'all', 0, 0, 0, 0, old"),
    "order_ids": ("order_id, call_id", "i, i"),
    "late_changes": ("at_ms, target, late, wait_ms, lasted_ms, lost_calls",
                     "old, 'all', 1, 0, 0, 0"),
    "calls": ("id, accepted_ms, project_id, space_id, method_id, quotas, writes, repeatable,"
              " queued, outcome, took_ms, sender_id, merged_into",
              "i, :now, (SELECT project_id FROM calls WHERE id = 1),"
              " (SELECT space_id FROM calls WHERE id = 1), 1, 1, 1, 1, 1, 3, 1, i,"
              " iif(i % 100 < 2, i - i % 2, NULL)"),
    "attempts": ("sent_ms, call_id, number, project_id, quotas, status", "old, i, 1, 2, 0, 400"),
    "deaths": ("call_id, died_ms, cause", "i, :now, 'refused'"),
    "outbox": ("call_id, queued_ms, verb, target, headers, body, alert_group",
               "i, :now, 'POST', '/v1/spaces/AAAA/messages', '', CAST('{\"text\":\"a\"}' AS BLOB),"
               " (SELECT alert_group FROM outbox WHERE call_id = 1)"),
    "alert_groups": ("id, summary, since_id, call_id, at_ms, weight, marks",
                     "i, i, i, i, :now, 1, zeroblob(16)"),
}
TABLES_THAT_NO_GATEWAY_GROWS = {"destinations",
                                "record", "quotas", "usage_extent", "imports", "sqlite_sequence"}


def fill(db, rows):
    with closing(sqlite3.connect(db)) as database, database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        assert {name for (name,) in tables} == {*FILLINGS, *TABLES_THAT_NO_GATEWAY_GROWS}
        for table, (columns, values) in FILLINGS.items():
            database.execute(
                f"WITH n (i, old) AS (SELECT {FIRST_ID}, :now - {20 * DAY_MS} UNION ALL"
                f" SELECT i + 1, old + 2 FROM n LIMIT {rows})"
                f" INSERT INTO {table} ({columns}) SELECT {values} FROM n",
                {"now": int(time.time() * 1000)})
        database.execute("UPDATE record SET last_call_id = ?", [FIRST_ID + rows])
        database.execute("UPDATE subjects SET dead = ? WHERE waiting", [rows])


def notify(gateway, **changes):
    answer = gateway.request("POST", "/webhooks/ops/alertmanager", notification("Down", **changes))
    assert answer.status == 200, answer.text
    return answer.json


def exercise(gateway, clock, rows):
    """Makes the gateway do all that reads the database. Add any new kind of work here."""
    ids = range(FIRST_ID, FIRST_ID + rows)
    gateway.cli("throttle", "spaces/AAAA", "1/h")
    gateway.cli("merge", "spaces/BBBB")
    for text in "123":
        gateway.webhook("BBBB", text)
    gateway.cli("resume", "all")
    gateway.program("reload", "--db", gateway.db)
    notify(gateway, status="resolved")
    notify(gateway, severity="critical")
    assert notify(gateway, severity="critical")["repeat"]
    notify(gateway, status="resolved")
    poll_until(lambda: "is late" in gateway.log)

    gateway.cli("pause", "spaces/AAAA")
    gateway.cli("queue", "retry", *map(str, ids[::2]), "--yes")
    gateway.cli("queue", "promote", *map(str, ids[:10]), "--match", "a", "--yes")
    gateway.cli("queue", "drop", "spaces/AAAA", "--urgent", "--yes")
    # An order whose calls are all gone still has its ids to get through.
    with closing(sqlite3.connect(gateway.db)) as database, database:
        [(order,)] = database.execute("UPDATE orders SET done_ms = NULL, next_id = 0"
                                      " WHERE action = 'retry' RETURNING id")
        database.executemany(f"REPLACE INTO order_ids VALUES ({order}, ?)", zip(ids))
    poll_until(lambda: not gateway.query("SELECT 1 FROM orders WHERE done_ms IS NULL"))
    poll_until(lambda: "no more late calls" in gateway.log)
    clock.jump(30)
    poll_until(lambda: gateway.query("SELECT 1 FROM runs WHERE seen_ms > ?",
                                     (time.time() + 20) * 1000))


def dearest_transactions(log):
    """The most that each statement cost in any one transaction, in steps and in pages."""
    dearest, current = Counter(), Counter()
    with log.open() as lines:
        for line in lines:
            steps, pages, is_over, sql = line.rstrip().split(" ", 3)
            current["steps", sql] += int(steps)
            current["pages", sql] += int(pages)
            if is_over == "1":
                dearest |= current
                current.clear()
    return dearest


def test_four_times_the_rows_cost_the_loop_no_more(chatquota, upstream, start_gateway, tmp_path):
    library = tmp_path / "loop_queries.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library,
                    ROOT / "tests/e2e/support/loop_queries.c", "-lsqlite3", "-levent"], check=True)
    settings = {**QUICK, **named_webhook(tmp_path), "gateway.late_after": "1s"}

    def costs_with(rows):
        clock, log = WallClock(chatquota), tmp_path / f"{rows}.log"
        gateway = start_gateway(upstream, settings=settings, env={
            **clock.env, "LD_PRELOAD": f"{clock.env['LD_PRELOAD']} {library}",
            "LOOP_QUERIES": str(log)})
        gateway.cli("pause", "all")
        notify(gateway)
        gateway.stop()
        fill(gateway.db, rows)
        exercise(gateway.start(), clock, rows)
        gateway.stop()
        return dearest_transactions(log)

    few, many = costs_with(FEW_ROWS), costs_with(MANY_ROWS)
    for table in ("order_ids", "alert_groups", "controls", "subjects", "runs", "outbox", "deaths"):
        assert any(f"FROM {table}" in sql for _, sql in many), table
    # A deeper tree costs a page more for each seek, and timing decides what shares a transaction.
    slack = {"steps": 1000, "pages": 20}
    grown = [f"{few[unit, sql]} then {cost} {unit}: {sql}" for (unit, sql), cost in many.items()
             if cost > 2 * few[unit, sql] + slack[unit]]
    assert not grown, "\n".join(grown)

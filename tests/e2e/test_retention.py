"""Old history goes, what is still owed stays, and neither the file nor its WAL grows for ever."""

import select
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from support import Reply, google_error, poll_until

ASYNC = {"Prefer": "respond-async"}
ROOMY = {"quota.space_writes": "10000/s", "quota.project_message_writes": "10000/s"}
BRIEF = {**ROOMY, "history.keep": "1s"}
WAL_LIMIT = 16 << 20


def count(gateway, rows):
    return gateway.query(f"SELECT count(*) FROM {rows}")[0][0]


def wait_until_pruned(gateway, calls_left=0):
    """Each space and project keeps one sample, for its counters."""
    poll_until(lambda: count(gateway, "calls") == calls_left
               and count(gateway, "samples") == count(gateway, "subjects"),
               explain=lambda: gateway.query("SELECT * FROM call_log"))


def test_pruning_keeps_the_totals_and_every_waiting_or_dead_call(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**BRIEF, "retry.max_backoff": "10ms"})
    began = gateway.status()["at"]
    gateway.cli("pause", "spaces/HELD")
    gateway.webhook("HELD", "held", headers=ASYNC)
    upstream.script(google_error(404), google_error(429), Reply(), google_error(400))
    gateway.webhook("GONE", "dead")
    gateway.wait_for_totals(dead=1)
    assert [gateway.post("AAAA").status for _ in range(3)] == [200, 400, 200]
    totals = gateway.wait_for_totals(accepted=5, delivered=2, waiting=1, failed=1, dead=1,
                                     attempts=5, http_429=1)

    wait_until_pruned(gateway, calls_left=2)
    assert gateway.query("SELECT space, status FROM attempt_log") == [("spaces/GONE", 404)]
    assert "before the start of the history" in gateway.cli("status", "--at", began, status=1).err
    gateway.restart()
    del totals["offered_per_min"]  # a rate, which moves on
    assert gateway.totals().items() >= totals.items()
    assert [gateway.row("spaces/AAAA")[name] for name in ("delivered", "http_429")] == [2, 1]
    assert gateway.row("spaces/HELD")["state"] == "paused"

    gateway.cli("resume", "spaces/HELD")
    gateway.cli("queue", "retry", "--dead")
    gateway.wait_for_totals(accepted=5, delivered=4, attempts=7)
    assert sorted(upstream.texts()[5:]) == ["dead", "held"]
    wait_until_pruned(gateway)
    for table in ("attempts", "deaths", "controls", "orders"):
        assert count(gateway, table) == 0, table

    receipt = gateway.webhook("AAAA", headers=ASYNC).json
    assert int(receipt["id"]) == 6


def test_a_dead_call_stays_in_history_for_the_time_that_it_was_dead(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**ROOMY, "history.keep": "2s"})
    upstream.script(google_error(404))
    gateway.webhook("GONE")
    gateway.wait_for_totals(dead=1)
    poll_until(lambda: count(gateway, "record, deaths WHERE died_ms < history_from_ms"))
    before_drop_ms, = gateway.query("SELECT history_to_ms FROM record")[0]
    gateway.cli("queue", "drop", "--dead", "--yes")

    poll_until(lambda: count(gateway, "calls") == 0)
    assert gateway.query("SELECT history_from_ms FROM record")[0][0] >= before_drop_ms


def post_as(gateway, product, space="AAAA"):
    assert gateway.webhook(space, headers={**ASYNC, "User-Agent": product}).status == 202


def senders_of_calls(gateway):
    return [name for name, in gateway.query(
        "SELECT name FROM calls LEFT JOIN senders s ON s.id = sender_id ORDER BY calls.id")]


def test_a_sender_is_pruned_with_its_last_call_and_may_come_back(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=BRIEF)
    gateway.cli("pause", "spaces/HELD")
    for product, space in [("cron", "HELD"), ("cron", "AAAA"), ("once", "AAAA")]:
        post_as(gateway, product, space)
    wait_until_pruned(gateway, calls_left=1)
    assert gateway.query("SELECT name FROM senders") == [("127.0.0.1 cron",)]

    post_as(gateway, "new", "HELD")
    post_as(gateway, "once", "HELD")
    assert senders_of_calls(gateway) == ["127.0.0.1 cron", "127.0.0.1 new", "127.0.0.1 once"]
    gateway.cli("resume", "spaces/HELD")
    wait_until_pruned(gateway)
    assert count(gateway, "senders") == 0


def test_the_limit_on_senders_counts_only_those_that_are_kept(upstream, gateway):
    with closing(sqlite3.connect(gateway.db)) as shell, shell:
        shell.executemany("INSERT INTO senders (id, name, call_count) VALUES (?, ?, 1)",
                          ((2 * number, str(number)) for number in range(1, 100_000)))
    poll_until(lambda: gateway.request("GET", "/healthz").status == 200)
    for product in ("last", "over", "further", "last"):
        post_as(gateway, product)
    assert senders_of_calls(gateway) == ["127.0.0.1 last", "(others)", "(others)", "127.0.0.1 last"]


def test_the_file_stops_growing(start_emulator, start_gateway):
    gateway = start_gateway(start_emulator(settings=ROOMY), settings=BRIEF)
    pages = []
    for rounds in range(1, 6):
        for number in range(300):
            gateway.post(f"S{number % 10}")
        gateway.wait_for_totals(delivered=300 * rounds, attempts=300 * rounds)
        wait_until_pruned(gateway)
        pages += gateway.query("PRAGMA page_count")[0]
    assert pages[-1] <= pages[0] + 12, pages  # unpruned, each round adds 7


def wal_size(gateway):
    return Path(f"{gateway.db}-wal").stat().st_size


def largest_wal_under_load(gateway):
    """Writes more than twice WAL_LIMIT."""
    sizes = []
    for _ in range(400):
        assert gateway.webhook("LOAD", "x" * 30_000, headers=ASYNC).status == 202
        sizes.append(wal_size(gateway))
    return max(sizes)


def test_idle_consoles_and_pagers_leave_the_wal_bounded(start_emulator, start_gateway, chatquota,
                                                        open_terminal, cleanup):
    gateway = start_gateway(start_emulator(settings=ROOMY), settings=ROOMY)
    gateway.cli("pause", "projects/held")
    for number in range(100):
        gateway.post(f"S{number}", project="held", headers=ASYNC)
    gateway.wait_for_totals(waiting=100)

    for command in (["status", "--json"], ["queue", "list", "--json"]):
        paged = cleanup.enter_context(subprocess.Popen(
            chatquota.command([*command, "--db", gateway.db]), env=chatquota.env,
            stdout=subprocess.PIPE, pipesize=4096))
        poll_until(lambda: select.select([paged.stdout], [], [], 0)[0])

    terminal = open_terminal("top", "--db", gateway.db)
    terminal.wait_for("LIVE")
    terminal.press("R")
    terminal.wait_for("REPLAY")

    # Only a shell's job can be suspended.
    terminal.tmux("new-window", "bash", "--norc")
    terminal.type(shlex.join(chatquota.command(["top", "--db", gateway.db])) + "\n")
    terminal.wait_for("LIVE")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    try:
        assert largest_wal_under_load(gateway) < WAL_LIMIT
    finally:
        terminal.tmux("kill-window")


def test_the_wal_shrinks_once_an_open_transaction_ends(start_emulator, start_gateway):
    gateway = start_gateway(start_emulator(settings=ROOMY), settings=ROOMY)
    with closing(sqlite3.connect(gateway.db)) as shell:
        shell.executescript("BEGIN; SELECT count(*) FROM calls")
        assert largest_wal_under_load(gateway) > 2 * WAL_LIMIT
        gateway.wait_for_totals(delivered=400)
    poll_until(lambda: wal_size(gateway) <= WAL_LIMIT)

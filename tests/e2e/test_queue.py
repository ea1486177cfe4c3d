"""The queue commands, expiry and the end of dead calls."""

import getpass
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from support import Reply, google_error, holds_for, poll_until
from support.wire import ASYNC, QUICK, receipt


@pytest.fixture
def gateway(upstream, start_gateway):
    """Calls 1 and 2 are dead; 3, 4 and 5 wait behind a pause. The odd ones are to AAAA."""
    gateway = start_gateway(upstream, settings={**QUICK, "space.AAAA.label": "ops"})
    upstream.script(google_error(403, "Not a member."), google_error(404, "No such space."))
    gateway.webhook("AAAA", "1")
    gateway.webhook("BBBB", "2")
    gateway.cli("pause", "all")
    gateway.webhook("AAAA", "3")
    gateway.webhook("BBBB", "4")
    gateway.post("AAAA", "5", headers=ASYNC)
    upstream.requests.clear()
    return gateway


def listed(gateway, *arguments):
    return [call["id"] for call in gateway.cli("queue", "list", "--json", *arguments).json]


def test_list_selects_by_id_target_state_and_age(gateway):
    for arguments, ids in [([], [1, 2, 3, 4, 5]), (["4"], [4]), (["9"], []), (["ops"], [1, 3, 5]),
                           (["projects/default"], [5]), (["--dead"], [1, 2]),
                           (["spaces/BBBB", "--dead"], [2]), (["--older-than", "1h"], []),
                           (["--older-than", "1ms", "spaces/BBBB"], [2, 4])]:
        assert listed(gateway, *arguments) == ids, arguments
    titles, first, *_, count = gateway.cli("queue", "list").out.splitlines()
    assert titles.split()[:2] == ["ID", "STATE"] and count == "5 calls"
    assert all(words in first for words in ("dead (refused)", "spaces/AAAA", "Not a member."))
    nothing = gateway.cli("queue", "list", "spaces/AAAB")
    assert nothing.out == f"No calls to list in {gateway.db}.\n"
    assert "no call to spaces/AAAB has been seen" in nothing.err


def test_drop_shows_the_count_and_asks(gateway):
    for answer in ("", "\n", "no\n"):
        asked = gateway.cli("queue", "drop", "ops", stdin=answer, status=1)
        assert "3 calls (2 waiting, 1 dead)" in asked.err and "nothing was dropped" in asked.err
    assert "Dropped 3 calls" in gateway.cli("queue", "drop", "ops", stdin="y\n").out
    assert listed(gateway) == [2, 4]


@pytest.mark.parametrize("running", [True, False], ids=["running", "crashed"])
def test_dropped_calls_never_go_and_retried_ones_go_in_their_place(gateway, upstream, running):
    if not running:
        gateway.kill()
    assert gateway.cli("queue", "drop", "3", "--yes", "--json").json == {"dropped": 1}
    assert gateway.cli("queue", "retry", "ops", "--json").json == {"retried": 1}
    assert "Dropped 1 call " in gateway.cli("queue", "drop", "--dead", "--yes").out
    assert "Dropped 0 calls" in gateway.cli("queue", "drop", "--older-than", "1h").out
    gateway.wait_for_totals(waiting=3, dead=0, dropped=2)
    assert gateway.query("SELECT action, given_by, calls FROM orders") == [
        (action, getpass.getuser(), 1) for action in ("drop", "retry", "drop")]
    if not running:
        gateway.start()
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=3, waiting=0)
    assert sorted(upstream.texts()) == ["1", "4", "5"] and listed(gateway) == []


def test_a_retried_call_keeps_its_place_and_may_die_again(gateway, upstream):
    gateway.cli("queue", "drop", "projects/default", "--yes")
    gateway.cli("queue", "drop", "spaces/BBBB", "--yes")
    upstream.script(google_error(400, "Still wrong."))
    gateway.cli("queue", "retry", "1")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=1, dead=1, dropped=3)
    [dead] = gateway.cli("queue", "list", "--json").json
    assert upstream.texts() == ["1", "3"] and dead["tries"] == 2
    assert dead["last_error"] == "400 INVALID_ARGUMENT: Still wrong."
    assert "no such dead call as 3" in gateway.cli("queue", "retry", "3", status=1).err
    assert "no such queued call as 9" in gateway.cli("queue", "drop", "9", status=1).err


def test_an_order_that_a_crash_left_undone_comes_before_any_sending(gateway, upstream):
    gateway.stop()
    gateway.cli("resume", "all")
    with closing(sqlite3.connect(gateway.db, isolation_level=None)) as database:
        database.execute("INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id,"
                         " before_ms, dead_only) VALUES (?1, 'drop', 'me', 'all', 0, 4, ?1, 0)",
                         [int(time.time() * 1000)])
    gateway.start().wait_for_totals(dropped=4, delivered=1)
    assert upstream.texts() == ["5"]


@pytest.mark.parametrize("status, delivered", [(200, 1), (503, 0)])
def test_a_call_in_flight_is_dropped_if_that_attempt_fails(upstream, start_gateway, status,
                                                           delivered):
    gateway = start_gateway(upstream, settings=QUICK)
    release = threading.Event()
    upstream.script(Reply(status, after=release))
    for _ in range(3):
        gateway.post("AAAA", headers=ASYNC)
    upstream.wait_for(1)
    dropped = gateway.cli("queue", "drop", "--yes").out
    assert "Dropped 2 calls" in dropped
    assert "1 call is being sent, and is dropped if that attempt fails" in dropped
    release.set()
    gateway.wait_for_totals(delivered=delivered, dropped=3 - delivered, waiting=0)
    assert len(upstream.requests) == 1


def test_an_expired_call_is_dead_and_a_retry_gives_it_new_time(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.expire_after": "1s"})
    upstream.respond = lambda request: google_error(503)
    gateway.cli("pause", "spaces/BBBB")
    receipt(gateway.webhook("BBBB", "paused"))
    receipt(gateway.webhook("AAAA", "failing"))
    gateway.wait_for_totals(dead=1, waiting=1)
    [dead] = gateway.cli("queue", "list", "--dead", "--json").json
    assert (dead["space"], dead["cause"]) == ("spaces/AAAA", "expired")
    assert "is dead (expired)" in gateway.log

    upstream.respond = lambda request: Reply()
    gateway.cli("pause", "all")
    gateway.cli("queue", "retry")
    gateway.restart()
    holds_for(1.2, lambda: gateway.query("SELECT * FROM deaths WHERE ended_ms IS NULL") == [])
    gateway.cli("resume", "spaces/BBBB")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=2)


def test_a_call_that_uses_up_its_retries_is_dead(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 2})
    upstream.respond = lambda request: google_error(429, "Too fast.")
    receipt(gateway.webhook("AAAA"))
    gateway.wait_for_totals(dead=1, attempts=3, http_429=3)
    assert "dead (exhausted)" in gateway.cli("queue", "list").out


def test_a_dead_call_is_dropped_after_keep_dead(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.keep_dead": "1s"})
    upstream.script(google_error(400))
    gateway.webhook("AAAA")
    gateway.wait_for_totals(dead=0, dropped=1)
    assert poll_until(lambda: gateway.query("SELECT given_by FROM orders")) == [
        ("retry.keep_dead",)]
    assert gateway.query("SELECT ended_ms - died_ms >= 1000 FROM deaths") == [(1,)]
    assert listed(gateway) == []

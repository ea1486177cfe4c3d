"""A wall clock that jumps destroys nothing, is logged and shown, and can be come back from."""

import sqlite3
import time
from contextlib import closing

import pytest

from support import google_error, holds_for, poll_until
from support.clock import WallClock
from support.wire import QUICK, receipt

FORTY_DAYS_S = 40 * 86400 + 1800  # and a little, so that it is shown as 40d


@pytest.fixture
def clock(chatquota):
    clock = WallClock(chatquota)
    chatquota.env.update(clock.env)
    return clock


@pytest.fixture
def gateway(clock, upstream, start_gateway):
    """With a dead call, a delivered one and a waiting one."""
    gateway = start_gateway(upstream, settings={**QUICK, "retry.expire_after": "100d"})
    upstream.script(google_error(404))
    gateway.webhook("GONE")
    gateway.webhook("AAAA")
    gateway.cli("pause", "spaces/HELD")
    receipt(gateway.webhook("HELD", "held"))
    gateway.wait_for_totals(dead=1, delivered=1, waiting=1)
    return gateway


def lead_s(gateway):
    """Of the record on the true time."""
    return gateway.query("SELECT history_to_ms / 1000 - ? FROM record", time.time())[0][0]


def nothing_is_lost(gateway):
    return gateway.query("SELECT id, outcome FROM calls WHERE id <= 3") == [(1, 3), (2, 1), (3, 0)]


def test_a_brief_jump_ahead_is_not_followed(clock, gateway, open_terminal):
    console = open_terminal("top", "--db", gateway.db)
    console.wait_for("LIVE")
    clock.jump(FORTY_DAYS_S)
    # Before the gateway has seen the jump, and after.
    gateway.cli("pause", "spaces/ONE", "--for", "1h")
    poll_until(lambda: "the system clock jumped 40d" in gateway.log, explain=lambda: gateway.log)
    gateway.cli("pause", "spaces/TWO", "--for", "1h")
    assert "LIVE" in console.wait_for("system clock 40d")
    assert "system clock 40d" in gateway.cli("status").out
    shown = gateway.status()["gateway"]
    assert shown["running"] and shown["clock_ahead_s"] == pytest.approx(FORTY_DAYS_S, abs=5)
    holds_for(1.2, lambda: nothing_is_lost(gateway) and abs(lead_s(gateway)) < 30)

    clock.jump(0)
    poll_until(lambda: "agrees with the system clock again" in gateway.log)
    console.wait_until_gone("system clock")
    for space in ("ONE", "TWO"):
        receipt(gateway.webhook(space))
    gateway.wait_for_totals(dead=1, delivered=1, waiting=3)


@pytest.mark.parametrize("noted", [True, False], ids=["noted", "as 0.1.0 left it"])
def test_a_start_far_ahead_ages_nothing_and_the_record_comes_back(clock, gateway, upstream, noted):
    before = gateway.query("SELECT * FROM attempts")
    clock.jump(FORTY_DAYS_S)
    gateway.restart()
    assert "does not count toward retry.keep_dead" in gateway.log
    gateway.webhook("AAAA", "while ahead")
    gateway.cli("throttle", "spaces/AAAA", "500/s", "--for", "1h")
    holds_for(1.2, lambda: nothing_is_lost(gateway))
    gateway.cli("resume", "spaces/HELD")
    totals = gateway.wait_for_totals(dead=1, delivered=3)
    assert lead_s(gateway) == pytest.approx(FORTY_DAYS_S, abs=30)

    clock.jump(0)
    poll_until(lambda: "restart the gateway to move the record back" in gateway.log)
    gateway.stop()
    if not noted:
        with closing(sqlite3.connect(gateway.db)) as database, database:
            database.execute("DELETE FROM gaps")
    assert "was moved back by" in gateway.start().log
    # All four calls are now within the last minute.
    assert abs(lead_s(gateway)) < 30
    assert gateway.totals() == {**totals, "offered_per_min": 4}
    assert gateway.query("SELECT * FROM attempts LIMIT 2") == before
    assert gateway.query("SELECT count(*), max(took_ms) < 60000, max(accepted_ms) / 1000 < ?"
                         " FROM calls", time.time() + 30) == [(4, 1, 1)]
    assert gateway.query("SELECT action, until_ms - from_ms, from_ms / 1000 < ? FROM controls"
                         " WHERE lifted_ms IS NULL", time.time() + 30) == [("throttle", 3600000, 1)]
    gateway.cli("queue", "retry")
    gateway.wait_for_totals(dead=0, delivered=4)
    assert gateway.query("PRAGMA integrity_check") == [("ok",)]


def test_a_pause_set_by_a_wrong_clock_with_the_gateway_down_holds(clock, gateway):
    gateway.stop()
    clock.jump(FORTY_DAYS_S)
    gateway.cli("pause", "spaces/AAAA", "--for", "1h")
    gateway.cli("resume", "spaces/HELD")
    clock.jump(0)
    receipt(gateway.start().webhook("AAAA"))
    gateway.wait_for_totals(delivered=2, waiting=1)
    assert gateway.row("spaces/AAAA")["state"] == "paused"


def test_a_clock_that_is_wrongly_behind_does_not_move_the_record(clock, gateway):
    before = gateway.query("SELECT * FROM attempts")
    clock.jump(-FORTY_DAYS_S)
    gateway.restart()
    poll_until(lambda: "behind the record" in gateway.log)
    assert "behind" in gateway.cli("status").out
    assert gateway.query("SELECT * FROM attempts") == before and abs(lead_s(gateway)) < 30


def test_time_after_a_jump_still_ages_dead_calls(clock, gateway):
    clock.jump(FORTY_DAYS_S)
    gateway.settings["retry.keep_dead"] = "3s"
    gateway.restart().wait_for_totals(dead=0, dropped=1)


def test_no_usage_is_left_in_the_future_when_the_record_comes_back(clock, gateway):
    clock.jump(FORTY_DAYS_S)
    gateway.settings["history.keep"] = "1s"
    gateway.restart().post("LATER")
    ahead = "SELECT 1 FROM usage WHERE start_minute * 60 > ?", time.time() + 86400
    poll_until(lambda: gateway.query(*ahead))
    gateway.stop()
    clock.jump(0)
    assert "was moved back by" in gateway.start().log
    assert not gateway.query(*ahead)
    assert [line["attempts"] for line in gateway.cli("usage", "spaces/AAAA", "--json").json] == [1]

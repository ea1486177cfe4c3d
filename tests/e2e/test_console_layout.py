"""What the console makes of its room: nothing that matters is cut, repeated or pushed off."""

import re
import socket

import pytest
from support.scene import PAUSE, Call, Scene, Try
from support.wire import ASYNC

BUSY, PAUSED = "AAAAq3xT9bM", "AAAAk7Lw2cE"


@pytest.fixture
def show(open_terminal, tmp_path):
    """One space is paced, one paused, and the others idle."""
    def start(columns, rows, idle=21, projects=1):
        scene = Scene(end=120)
        scene.run(0, 120)
        scene.control(f"spaces/{PAUSED}", 1, until=600, reason="the nightly job is looping again")
        scene.calls = [
            *(Call("bot", BUSY, 70 + n / 10, [Try(70 + n)] * (n < 49)) for n in range(100)),
            Call("cron", PAUSED, 60, hold=PAUSE),
            *(Call(f"app{n % projects}", f"IDLE{n:02}", 10, [Try(10)]) for n in range(idle))]
        scene.amend("INSERT INTO senders (id, name) VALUES (1, '10.0.0.7 nightly-cron')")
        scene.amend("UPDATE calls SET sender_id = 1")
        return open_terminal("replay", scene.write(tmp_path / "scene.db"), "--at",
                             "2026-03-01 14:01:30", columns=columns, rows=rows)

    return start


@pytest.mark.parametrize("projects", [1, 21])
def test_idle_rows_fold_before_the_chart_goes(show, projects):
    console = show(160, 45, projects=projects)
    screen = console.wait_for(f"Calls/min of spaces/{BUSY}")
    folded = int(re.findall(r"↓ (\d+) more, all idle", screen)[-1])
    assert folded + screen.count(" spaces/IDLE") == 21
    console.press("End")
    console.wait_for(re.compile(r"^>spaces/IDLE20 .*Calls/min of spaces/IDLE20", re.M | re.S))


def test_idle_rows_stay_where_folding_would_bring_no_chart(show):
    screen = show(200, 15, idle=1).wait_for("spaces/IDLE00")
    assert "all idle" not in screen and "Calls/min" not in screen


@pytest.mark.parametrize("columns", [80, 200])
def test_a_short_detail_gives_up_its_chart_for_rows_under_its_headings(show, columns):
    console = show(columns, 15, idle=0)
    console.wait_for(">spaces/AAAAq")
    console.press("Enter")
    console.wait_for(re.compile(r"SENT .*RESULT.*\n.*14:01:30 +22 "))


def test_no_column_of_the_help_ends_in_a_heading(show):
    console = show(80, 24)
    console.wait_for("? help")
    console.press("?")
    assert "─" not in console.wait_for("↓ for more").split("↓ for more")[0].splitlines()[-2]


def test_idle_spaces_leave_room_for_the_projects(show):
    screen = show(80, 24).wait_for("more, all idle")
    assert re.findall(r"^.(bot|cron|app0) ", screen, re.M) == ["bot", "cron", "app0"]


@pytest.mark.parametrize("columns", [160, 200])
def test_a_wide_row_says_once_when_it_clears_and_in_full_what_holds_it(show, columns):
    tables, why = show(columns, 45).wait_for("Calls/min").split("─ Why ")
    assert "…" not in tables and "clear in" not in tables
    assert re.search(rf"^ bot .* paced .* 1m20s +the .*quota on spaces/{BUSY}", tables, re.M)
    assert re.search(rf"^ cron .* the pause on spaces/{PAUSED}", tables, re.M)
    assert why.count("clear in 1m20s") == 1 and "the nightly job is looping again" in why


def test_the_queue_tells_spaces_apart_at_80_columns(show):
    console = show(80, 24)
    console.wait_for("Why")
    console.press("4")
    console.wait_for(re.compile(rf"spaces/{PAUSED} +10.0.0.7 .*\n.* spaces/{BUSY} +10.0.0.7 "))
    console.press("v")
    console.wait_for(re.compile(rf"TEXT.*\n.* {PAUSED} +10.0.0.7 .*\n.* {BUSY} +10.0.0.7 "))


def test_end_stays_on_the_newest_call_until_the_selection_is_moved(gateway, open_terminal):
    def add(count):
        for _ in range(count):
            gateway.webhook("AAAA", headers=ASYNC)

    gateway.cli("pause", "all")
    console = open_terminal("top", "--db", gateway.db, columns=80, rows=24)
    console.wait_for("LIVE")
    console.press("4", "End")
    console.wait_for("No call is waiting")
    for newest in (20, 40):
        add(20)
        console.wait_for(re.compile(rf"^> +{newest} ", re.M))
    console.press("Up")
    console.wait_for(re.compile(r"^> +39 ", re.M))
    add(2)
    assert re.search(r"^> +39 ", console.wait_for("0 dead, 42 waiting"), re.M)


def test_the_header_names_the_host_at_80_columns(gateway, open_terminal):
    host = re.escape(socket.gethostname()[:15])
    console = open_terminal("top", "--db", gateway.db, "--read-only", columns=80, rows=24)
    console.wait_for(re.compile(rf"LIVE .* on {host}.* read-only: controls off"))
    gateway.stop()
    console.wait_for(re.compile(rf"STALE .* gateway stopped on {host}"))

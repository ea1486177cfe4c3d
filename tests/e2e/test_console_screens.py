"""Every view, at a fixed size and instant, against the screens kept in screens/.

After a deliberate change, run these with UPDATE_SCREENS=1 and read the diff.
"""

import os
import re
from pathlib import Path

import pytest
from support import poll_until
from support.scene import Call, Scene, Try, bad_afternoon

SCREENS = Path(__file__).with_name("screens")
INSTANT = "2026-03-01 14:05:30"


@pytest.fixture
def replay(open_terminal, afternoon):
    def start(at=INSTANT, db=afternoon, columns=80, rows=24, **options):
        terminal = open_terminal("replay", db, "--at", at, columns=columns, rows=rows, **options)
        terminal.wait_for(at)
        return terminal

    return start


def expect_screen(terminal, name):
    __tracebackhide__ = True
    path = SCREENS / f"{name}.txt"
    if os.environ.get("UPDATE_SCREENS"):
        # Keys are taken in order, so once the help has come and gone the screen is final.
        for shown in (name != "help-80x24", name == "help-80x24"):
            terminal.press("?")
            poll_until(lambda: ("Controls" in terminal.screen()) == shown)
        path.write_text(terminal.screen())
    poll_until(lambda: terminal.screen() == path.read_text(),
               explain=lambda: f"{path} differs from:\n{terminal.screen()}")


def selected(screen):
    return re.search(r"^>\s*(\S+)", screen, re.M)[1]


def wait_for_selection(terminal, name):
    __tracebackhide__ = True
    return terminal.wait_for(re.compile(rf"^>\s*{re.escape(name)} ", re.M))


def test_every_view_at_80x24(replay):
    terminal = replay()
    for name, keys in [("overview", []), ("detail", ["Enter"]), ("call", ["Enter"]),
                       ("spaces", ["2"]), ("projects", ["3", "Down"]), ("queue", ["4"]),
                       ("events", ["5"]), ("incidents", ["6"]), ("help", ["?"])]:
        for key in keys:
            terminal.press(key)
        expect_screen(terminal, f"{name}-80x24")


def test_the_senders_view(replay, tmp_path):
    scene = bad_afternoon()
    scene.amend("INSERT INTO senders (id, name) VALUES (1, '10.0.0.7 nightly-cron'),"
                " (2, '10.0.0.8 Alertmanager'), (3, '10.0.0.9 deploy')")
    scene.amend("""UPDATE calls SET sender_id = (SELECT iif(name = 'spaces/CCCC', 1,
                   iif(name = 'spaces/AAAA', 2, 3)) FROM subjects WHERE id = space_id)""")
    scene.amend("UPDATE controls SET sender = 'nightly-cron' WHERE action = 'pause'")
    terminal = replay(db=scene.write(tmp_path / "senders.db"))
    terminal.press("8", "Down")
    expect_screen(terminal, "senders-80x24")


def test_a_large_terminal_is_filled(replay):
    terminal = replay(columns=200, rows=50)
    expect_screen(terminal, "overview-200x50")
    terminal.press("Enter", "z")
    expect_screen(terminal, "detail-200x50")


def test_a_vt100_in_the_c_locale_gets_ascii(replay):
    terminal = replay(env={"TERM": "vt100", "LC_ALL": "C"})
    expect_screen(terminal, "overview-ascii")
    assert terminal.screen().isascii()
    for keys, text in [(["Enter"], "Calls/min"), (["?"], "Controls")]:
        terminal.press(*keys)
        screen = terminal.wait_for(text)
        assert screen.isascii() and "?" not in re.sub(r"\? +(this )?help", "", screen)


def test_time_without_a_gateway_is_a_gap_and_not_zero(replay):
    terminal = replay("2026-03-01 14:02:20")
    expect_screen(terminal, "gap-80x24")
    screen = terminal.screen()
    assert "gateway down" in screen and "sent - " in screen and "0/min" not in screen


def test_no_color_leaves_the_words_and_marks_the_selection(replay):
    colour = re.compile(r"\x1b\[(\d+;)*[34][0-8][;m]")
    assert colour.search(replay().screen(colours=True))
    plain = replay(env={"NO_COLOR": "1"})
    expect_screen(plain, "overview-80x24")
    assert not colour.search(plain.screen(colours=True))


def test_sorting_moves_the_selection_with_its_space(replay):
    terminal = replay()
    terminal.press("2", "Down", "Down")
    wait_for_selection(terminal, "releases")
    for title, first in [("SPACE▼", "builds"), ("▼IN/m", "noisy-cron"),
                         ("▼OUT/m", "noisy-cron"), ("▼429", "ops-alerts")]:
        terminal.press("s")
        screen = terminal.wait_for(re.compile(rf"{title}.*\n.{first} "))
        assert selected(screen) == "releases"


def test_the_filter_narrows_as_it_is_typed(replay):
    terminal = replay()
    terminal.type("/RELEA")
    assert "noisy-cron  " not in wait_for_selection(terminal, "releases")
    terminal.press("Escape")
    terminal.wait_for("noisy-cron  ")
    terminal.type("/paused\r")
    wait_for_selection(terminal, "noisy-cron")
    terminal.type("/nonesuch\r")
    terminal.wait_for("Nothing matches the filter")


def test_the_mouse_selects_scrolls_and_changes_view(replay):
    terminal = replay()

    def mouse(button, text):
        lines = terminal.screen().splitlines()
        y = max(n for n, line in enumerate(lines[:14]) if text in line)
        place = bytes([33 + lines[y].index(text), 33 + y]).decode()
        terminal.type(f"\x1b[M{chr(32 + button)}{place}" + (f"\x1b[M#{place}" * (button == 0)))

    mouse(0, "spaces/FFFF")
    wait_for_selection(terminal, "spaces/FFFF")
    mouse(64, "builds")
    wait_for_selection(terminal, "ops-alerts")
    mouse(0, "Events")
    terminal.wait_for("TARGET")


def test_keys_that_curses_does_not_know_do_nothing(replay):
    terminal = replay(env={"TERM": "vt100"})
    terminal.type("\x1b[1;5C\x1b[24~j")
    wait_for_selection(terminal, "noisy-cron")


def test_hostile_text_stays_text(replay, chatquota, tmp_path):
    hostile = "\x1b[2J\x1b]2;owned\x07%n\u202e\x9b31m"
    scene = Scene(end=60)
    scene.run(0, 60)
    scene.label("AAAA", "\u202eops%s")
    scene.control("spaces/AAAA", 1, reason=hostile)
    scene.calls = [Call("bot", "AAAA", 0.5, [Try(0.5, 403)]), Call("bot", "AAAA", 2)]
    scene.amend("UPDATE controls SET reason = reason || CAST(x'ff' AS TEXT)")
    scene.amend("UPDATE outbox SET last_error = (SELECT reason FROM controls)")
    db = scene.write(tmp_path / "hostile.db")
    inert = "?[2J?]2;owned?%n??31m?"

    terminal = replay("2026-03-01 14:00:30", db, columns=140)
    for key, title in [("1", "Why"), ("4", "LAST ERROR"), ("5", "TARGET")]:
        terminal.press(key)
        terminal.wait_for(re.compile(f"{title}.*{re.escape(inert)}", re.S))
    assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")
    assert inert in chatquota("status", "--db", db).out
    assert chatquota("status", "--db", db, "--json").json["controls"][0]["reason"] == inert


def test_replay_steps_plays_and_jumps(replay):
    terminal = replay()
    for keys, text in [(["Left"], "14:05:29  stopped 1x"), (["<"], "14:04:29"),
                       (["+", "+", "Right"], "14:04:34  stopped 5x"),
                       (["n"], "Incident 20260301-140450"), (["N"], "Incident 20260301-140100"),
                       (["N"], "Incident 20260301-140020"),
                       (["N"], "no earlier incident"), (["-"] * 9, "stopped 0.25x"),
                       (["Space"], "playing 0.25x"), (["+"] * 12, "14:06:00  stopped 600x"),
                       (["g", "13:00", "Enter"], "is outside the history"),
                       (["C-u", "14:03", "Enter"], "14:03:00"),
                       (["6", "Enter"], "14:05:24"), (["P"], "Controls are off in replay")]:
        terminal.press(*keys)
        terminal.wait_for(text)

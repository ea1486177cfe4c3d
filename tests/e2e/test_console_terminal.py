"""The console takes over any terminal, and always gives it back."""

import copy
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
from contextlib import closing

import pytest
from support import Terminal, holds_for, poll_until
from support.poll import PATIENCE_S

LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


class Line:
    """The console on a bare pseudo-terminal, where its bytes and modes can be seen."""

    def __init__(self, chatquota, *arguments):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        self.output = b""
        self.process = subprocess.Popen(
            ["env", "--ignore-signal=HUP", "setsid", "--ctty", *chatquota.command(arguments)],
            env={**chatquota.env, "TERM": "xterm-256color"},
            stdin=self.slave, stdout=self.slave, stderr=self.slave)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)
        return self.output

    def wait_for(self, text):
        poll_until(lambda: text in self.read(), explain=self.read)


@pytest.fixture
def line(chatquota, afternoon, cleanup):
    line = Line(chatquota, "replay", afternoon, "--at", "2026-03-01 14:05:30")
    cleanup.callback(line.process.wait)
    cleanup.callback(line.process.kill)
    line.wait_for(b"help")
    return line


@pytest.mark.parametrize("ending", [b"q", b"\x03", b"/\x03", signal.SIGTERM, signal.SIGINT])
def test_the_terminal_is_restored(line, ending):
    assert termios.tcgetattr(line.slave) != line.modes
    if isinstance(ending, bytes):
        os.write(line.master, ending)
    else:
        line.process.send_signal(ending)
    line.wait_for(LEAVE_ALTERNATE_SCREEN)
    assert line.process.wait(PATIENCE_S) == 0
    assert termios.tcgetattr(line.slave) == line.modes
    assert line.read().rindex(b"\x1b[?2004l") > line.read().rindex(b"\x1b[?2004h")


def test_it_ends_when_its_terminal_goes_away_though_sighup_is_ignored(line):
    os.close(line.master)
    assert line.process.wait(PATIENCE_S) == 0


def test_only_changes_are_sent_until_ctrl_l(line):
    line.output = b""
    holds_for(1.5, lambda: not line.read())
    os.write(line.master, b"+")
    line.wait_for(b"2")
    assert len(line.read()) < 100
    os.write(line.master, b"\x0c")
    line.wait_for(b"PROJECT")


@pytest.fixture
def open_under(chatquota, cleanup):
    """Like open_terminal, with the program run by another command."""
    def start(wrapper, *arguments):
        wrapped = copy.copy(chatquota)
        wrapped.command = lambda words: [*wrapper, *chatquota.command(words)]
        return cleanup.enter_context(closing(Terminal(wrapped, *arguments)))

    return start


def test_a_database_that_cannot_be_written_turns_the_controls_off(gateway, open_under):
    gateway.stop()
    gateway.db.chmod(0o400)
    # Root too must go by the file's mode.
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    console = open_under(wrapper, "top", "--db", gateway.db)
    console.wait_for("read-only: controls off")
    console.press("P")
    console.wait_for("you may not write to")


def test_ctrl_z_gives_the_shell_its_terminal_until_fg(open_under, afternoon):
    shell = ["bash", "--norc", "-ic", '"$@"; read -rp "shell> " line; echo "got $line"; fg', "-"]
    terminal = open_under(shell, "replay", afternoon)
    terminal.wait_for("REPLAY")
    terminal.press("C-z")
    assert "REPLAY" not in terminal.wait_for("shell>")
    terminal.type("hello\r")
    terminal.wait_for("REPLAY")
    terminal.press("5")
    terminal.wait_for("TARGET")
    terminal.press("q")
    assert terminal.wait_for_exit() == 0


def test_every_view_survives_any_size_with_a_prompt_open(open_terminal, afternoon):
    terminal = open_terminal("replay", afternoon, "--at", "2026-03-01 14:05:30")
    terminal.wait_for("REPLAY")
    tour = ["1", "Enter", "Enter", "?", "End", "2", "NPage", "3", "4", "5", "6", "g", "障害"]
    for columns, rows in [(1, 1), (2, 50), (200, 2), (9, 9), (23, 12), (45, 14), (165, 11)]:
        terminal.resize(columns, rows)
        terminal.press("Escape", *tour)
        terminal.resize(columns + 1, rows)
    terminal.resize(80, 24)
    terminal.wait_for("time: 障害")
    terminal.press("Escape", "1")
    poll_until(lambda: terminal.screen().splitlines()[23].endswith("? help"),
               explain=terminal.screen)


def test_without_a_usable_terminal_it_says_so_in_one_line(chatquota, open_terminal, afternoon):
    error = chatquota("--db", afternoon, status=1).err
    assert "needs a terminal" in error and error.count("\n") == 1
    terminal = open_terminal("top", "--db", afternoon, env={"TERM": "dumb"})
    assert terminal.wait_for_exit() == 1
    assert "TERM is 'dumb'" in terminal.transcript()

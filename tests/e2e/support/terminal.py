"""chatquota in a real terminal: a tmux server of the test's own."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .poll import PATIENCE_S, poll_until
from .program import SANITIZER_STATUS, Program

# Without escape-time, tmux holds each Escape back to see whether a sequence follows.
CONFIGURATION = """
set -g remain-on-exit on
set -g status off
set -g default-terminal screen-256color
set -s escape-time 0
"""


class Terminal:
    def __init__(self, program: Program, *arguments: str | Path, columns: int = 100, rows: int = 30,
                 env: Mapping[str, str] | None = None) -> None:
        self._program = program
        # What is preloaded is meant for the program alone: tmux can hang under libfaketime.
        self._tmux_env = {**program.env, "LD_PRELOAD": ""}
        # pytest's own directories can be too long for a socket's name.
        self._directory = tempfile.TemporaryDirectory(prefix="tmux-")
        self._socket = Path(self._directory.name, "socket")
        configuration = Path(self._directory.name, "tmux.conf")
        configuration.write_text(CONFIGURATION)
        variables = [f"{name}={value}" for name, value in {**program.env, **(env or {})}.items()]
        self.pid = int(self.tmux("-f", str(configuration), "new-session", "-d", "-P", "-F",
                                 "#{pane_pid}", "-x", str(columns), "-y", str(rows),
                                 "env", *variables, *program.command(arguments)))

    def tmux(self, *arguments: str) -> str:
        return subprocess.run(["tmux", "-u", "-S", self._socket, *arguments], env=self._tmux_env,
                              cwd=self._program.directory, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, encoding="utf-8", errors="replace",
                              check=True, timeout=PATIENCE_S).stdout

    def press(self, *keys: str) -> None:
        """By tmux's names: "p", "Enter", "Escape", "Down", "NPage", "C-c"."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def resize(self, columns: int, rows: int) -> None:
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def screen(self, colours: bool = False) -> str:
        return self.tmux("capture-pane", "-pe" if colours else "-p")

    def transcript(self) -> str:
        """With what has scrolled off, as the top line does when the program ends."""
        return self.tmux("capture-pane", "-p", "-S", "-")

    def wait_for(self, wanted: str | re.Pattern[str], timeout: float = PATIENCE_S) -> str:
        """Gives the first screen that shows the text or matches the pattern."""
        __tracebackhide__ = True
        pattern = re.escape(wanted) if isinstance(wanted, str) else wanted
        return poll_until(lambda: re.search(pattern, self.screen()), timeout,
                          lambda: f"wanted {wanted!r} in:\n{self.screen()}").string

    def wait_until_gone(self, text: str, timeout: float = PATIENCE_S) -> None:
        __tracebackhide__ = True
        poll_until(lambda: text not in self.screen(), timeout, self.screen)

    def exit_status(self) -> int | None:
        """None while the program runs; minus the signal's number if one ended it."""
        server, status, number = self.tmux(
            "display-message", "-p", "#{pid},#{pane_dead_status},#{pane_dead_signal}",
        ).strip().split(",")
        # tmux misses a SIGCHLD that comes while it clears the pane's utmp entry.
        os.kill(int(server), signal.SIGCHLD)
        return int(status) if status else -int(number) if number else None

    def wait_for_exit(self) -> int | None:
        poll_until(lambda: self.exit_status() is not None, explain=self.screen)
        return self.exit_status()

    def _signal(self, number: int) -> None:
        if self.exit_status() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def close(self) -> None:
        try:
            self._signal(signal.SIGTERM)
            assert self.wait_for_exit() not in (SANITIZER_STATUS, -signal.SIGABRT), self.screen()
        finally:
            self._signal(signal.SIGKILL)
            self.tmux("kill-server")
            self._directory.cleanup()

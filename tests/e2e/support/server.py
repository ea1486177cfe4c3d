"""What `serve` and `emulate` share: a process that speaks the Chat API on a port."""

import re
import signal
import ssl
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .client import Body, Response, request
from .poll import PATIENCE_S, poll_until
from .program import Program, set_flags

S = TypeVar("S", bound="Server")


class Server:
    process: subprocess.Popen[bytes] | None = None
    url = ""
    tls: ssl.SSLContext | None = None  # whom to trust, if the server speaks HTTPS

    def __init__(self, program: Program, arguments: Sequence[str | Path],
                 settings: Mapping[str, object] | None = None,
                 env: Mapping[str, str] | None = None, wrapper: Sequence[str] = ()) -> None:
        """`wrapper` is a command that execs the server, such as ["prlimit", "--nofile=64"]."""
        self.program = program
        self.arguments = list(arguments)
        self.settings = dict(settings or {})
        self.env = {**program.env, **(env or {})}
        self.wrapper = list(wrapper)
        self._log = program.new_path(str(arguments[0]), ".log")
        self._log.touch()

    @property
    def log(self) -> str:
        """Standard output and error, of every run so far."""
        return self._log.read_text(errors="replace")

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return str(parts.hostname), int(parts.port or 0)

    def start(self: S) -> S:
        """Takes a free port each time, since another test may have taken the last one."""
        earlier = len(self.log)
        has_address = "--listen" in self.arguments or "gateway.listen" in self.settings
        listen = [] if has_address else ["--listen", "127.0.0.1:0"]
        command = self.program.command([*self.arguments, *listen, *set_flags(self.settings)])
        with self._log.open("ab") as log:
            self.process = subprocess.Popen([*self.wrapper, *command], stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log, env=self.env,
                                            cwd=self.program.directory)

        def listening() -> re.Match[str] | None:
            assert self.process and self.process.poll() is None, self.log
            return re.search(r"listening on (https?://\S+:\d+)\D", self.log[earlier:])

        self.url = poll_until(listening, explain=lambda: self.log)[1]
        return self

    def signal(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def wait(self) -> int:
        """Gives the exit status, which the test then answers for."""
        assert self.process
        process, self.process = self.process, None
        try:
            return process.wait(PATIENCE_S)
        finally:
            process.kill()
            process.wait()

    def stop(self) -> None:
        self.signal(signal.SIGTERM)
        assert self.wait() == 0, self.log + self.program.sanitizer_reports()

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        assert self.wait() == -signal.SIGKILL, self.log

    def restart(self: S) -> S:
        self.stop()
        return self.start()

    def close(self) -> None:
        print(self.log)  # pytest shows it if the test failed
        if self.process:
            self.stop()

    def request(self, verb: str, path: str, body: Body = None,
                headers: Mapping[str, str] | None = None, **options: Any) -> Response:
        return request(self.url, verb, path, body, headers, tls=self.tls, **options)

    def call(self, verb: str, path: str, body: Body = None,
             headers: Mapping[str, str] | None = None, token: str = "app-token",
             project: str | None = None, **options: Any) -> Response:
        """A request as an app makes it, with a bearer token."""
        own = {"Authorization": f"Bearer {token}"}
        if project:
            own["X-Goog-User-Project"] = project
        return self.request(verb, path, body, {**own, **(headers or {})}, **options)

    def post(self, space: str, text: str = "hello", **options: Any) -> Response:
        """An app's new message."""
        return self.call("POST", f"/v1/spaces/{space}/messages", {"text": text}, **options)

    def webhook(self, space: str, text: str = "hello", token: str = "hook-token",
                **options: Any) -> Response:
        return self.request("POST", f"/v1/spaces/{space}/messages?key=hook-key&token={token}",
                            {"text": text}, **options)

"""What the benchmarks share: the release build, its peers, and ways to measure a process."""

import fcntl
import os
import pty
import re
import select
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("CHATQUOTA_PROGRAM", str(ROOT / "build/release/chatquota"))
sys.path.append(str(ROOT / "tests/e2e"))

from support import Emulator, Gateway, Program, poll_until, request  # noqa: E402

__all__ = ["Emulator", "Gateway", "Program", "poll_until", "request"]

RAISED_QUOTAS = {"quota.space_writes": "100000/s", "quota.project_message_writes": "1000000/s"}
WEBHOOK = "?key=k&token=t"
ALERT = "The disk of db-HOST is 97% full, and has grown by 4% in the last hour."

NGINX_CONF = """
daemon off; pid {stem}.pid; error_log stderr crit; worker_processes 1;
events {{ worker_connections 4096; }}
http {{
    access_log off; keepalive_requests 100000000;
    client_body_temp_path .; proxy_temp_path .;
    fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    {http}
    server {{ listen 127.0.0.1:{port}; location / {{ {location} }} }}
}}
"""

WRK_SCRIPT = """
local requests, turn = {{}}, 0
function init()
    for host in ("abcdefghi"):gmatch(".") do -- no digits, so that the texts do not fold
        for space = 1, {spaces} do
            table.insert(requests, wrk.format("POST", "/v1/spaces/S" .. space .. "/messages{query}",
                {{ ["Content-Type"] = "application/json", {headers} }},
                (string.gsub('{{"text": "{alert}"}}', "HOST", host))))
        end
    end
end
function request()
    turn = turn % #requests + 1
    return requests[turn]
end
function done(summary, latency)
    local e = summary.errors
    print("result", summary.requests, summary.duration, latency:percentile(50),
          latency:percentile(99), e.status + e.connect + e.read + e.write + e.timeout)
end
"""


@contextmanager
def workplace() -> Iterator[Program]:
    with tempfile.TemporaryDirectory() as directory, closing(Program(Path(directory))) as program:
        yield program


@contextmanager
def serving(program: Program, upstream: str,
            settings: Mapping[str, object] | None = None) -> Iterator[Gateway]:
    gateway = Gateway(program, upstream, settings=settings).start()
    try:
        yield gateway
    finally:
        gateway.stop()


@contextmanager
def nginx(program: Program, location: str, http: str = "") -> Iterator[str]:
    """One worker on loopback. Gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    conf = program.new_path("nginx", ".conf")
    conf.write_text(NGINX_CONF.format(stem=conf.stem, port=address[1], http=http,
                                      location=location))

    def listening() -> bool:
        with socket.socket() as caller:
            return caller.connect_ex(address) == 0

    command = [which("nginx") or "/usr/sbin/nginx", "-e", "stderr", "-p", conf.parent, "-c", conf]
    with subprocess.Popen(command) as process:
        try:
            poll_until(listening)
            yield f"http://127.0.0.1:{address[1]}"
        finally:
            process.terminate()


@contextmanager
def instant_upstream(program: Program) -> Iterator[str]:
    """Answers every call at once, and costs as little as a server can."""
    answer = """default_type application/json; return 200 '{"name": "spaces/S/messages/M"}';"""
    with nginx(program, answer) as url:
        yield url


@dataclass
class Load:
    requests: int
    per_s: float
    p50_ms: float
    p99_ms: float


def wrk(program: Program, url: str, connections: int, seconds: int, spaces: int = 1000,
        query: str = "", headers: Mapping[str, str] | None = None) -> Load:
    """Posts messages to the spaces in turn. Every answer must be a success."""
    script = program.new_path("load", ".lua")
    script.write_text(WRK_SCRIPT.format(
        spaces=spaces, query=query, alert=ALERT,
        headers=", ".join(f'["{name}"] = "{value}"' for name, value in (headers or {}).items())))
    output = subprocess.run(["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s",
                             "-s", script, url], capture_output=True, text=True, check=True).stdout
    requests, took_us, p50_us, p99_us, errors = map(float, output.split("result")[1].split())
    assert errors == 0, output
    return Load(int(requests), requests / took_us * 1e6, p50_us / 1000, p99_us / 1000)


def processor_s(pid: int) -> float:
    """Of all its threads."""
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


@dataclass
class Cost:
    seconds: float
    peak_mib: float


def run_to_end(command: Sequence[str]) -> Cost:
    """Uses GNU time, because the peak of Python's own child would include Python's memory."""
    done = subprocess.run(["time", "-f", "%e %M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    seconds, peak_kib = map(float, done.stderr.splitlines()[-1].split())
    return Cost(seconds, peak_kib / 1024)


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(repeats))


class Screen:
    """A full-screen program on a terminal of 120 x 40 that only takes its bytes."""

    def __init__(self, program: Program, command: Sequence[str]) -> None:
        self.terminal, side = pty.openpty()
        fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self.process = subprocess.Popen(command, stdin=side, stdout=side, stderr=side,
                                        env={**program.env, "TERM": "xterm-256color"})
        os.close(side)

    def read(self, timeout_s: float) -> bytes:
        ready = select.select([self.terminal], [], [], timeout_s)[0]
        return os.read(self.terminal, 1 << 16) if ready else b""

    def wait_for(self, text: bytes) -> None:
        seen, deadline = b"", time.monotonic() + 60
        while text not in seen:
            assert time.monotonic() < deadline, seen
            seen += self.read(1)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def first_frame_s(program: Program, *arguments: str | Path) -> float:
    """From starting the console to the footer of its first screen."""
    def show() -> None:
        with closing(Screen(program, program.command(arguments))) as screen:
            screen.wait_for(b"help")

    return seconds_of(show, 11)


def figure(name: str, text: str) -> None:
    print(f"  {name:36}{text}", flush=True)

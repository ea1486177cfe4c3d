"""Running chatquota apart from the user's own files, and catching sanitizer reports."""

import itertools
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
EXECUTABLE = Path(os.environ.get("CHATQUOTA_PROGRAM", ROOT / "build/checked/chatquota")).resolve()
SANITIZER_STATUS = 86


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


def tool(name: str) -> str:
    """Where a server's program is: installed, or unpacked by scripts/dependencies."""
    unpacked = ROOT / "build/tools/usr"
    places = f"{os.environ['PATH']}:/usr/sbin:{unpacked}/bin:{unpacked}/sbin"
    found = shutil.which(name, path=places)
    assert found, f"{name} is missing; run scripts/dependencies test"
    return found


def set_flags(settings: Mapping[str, object] | None) -> list[str]:
    return [word for name, value in (settings or {}).items()
            for word in ("--set", f"{name}={value}")]


class Program:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._numbers = itertools.count(1)
        for name in ("home/.config/chatquota", "tmp"):
            (directory / name).mkdir(parents=True)
        # It hides the machine's own settings, which may name a database that is in service.
        (directory / "home/.config/chatquota/chatquota.conf").touch()
        sanitizing = f"exitcode={SANITIZER_STATUS}:log_path={directory}/sanitizer"
        # Made from nothing, so no proxy, XDG or CHATQUOTA_DB variable of the user's gets in.
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory / "home"),
            "TMPDIR": str(directory / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "ASAN_OPTIONS": sanitizing,
            "UBSAN_OPTIONS": f"{sanitizing}:print_stacktrace=1",
        }

    def new_path(self, stem: str, suffix: str) -> Path:
        return self.directory / f"{stem}-{next(self._numbers)}{suffix}"

    def command(self, arguments: Sequence[str | Path]) -> list[str]:
        words = [str(argument) for argument in arguments]
        assert words[:1] != ["serve"] or {"--upstream", "--help"} & set(words), \
            "the default upstream is Google's: give serve a loopback --upstream"
        return [str(EXECUTABLE), *words]

    def __call__(self, *arguments: str | Path, status: int | None = 0, stdin: str = "",
                 env: Mapping[str, str] | None = None, timeout: float = 60) -> Result:
        """Runs a command to its end. It must exit with `status`, unless that is None."""
        __tracebackhide__ = True
        done = subprocess.run(self.command(arguments), input=stdin, capture_output=True,
                              encoding="utf-8", errors="surrogateescape", cwd=self.directory,
                              env={**self.env, **(env or {})}, timeout=timeout)
        assert done.returncode != SANITIZER_STATUS, done.stderr + self.sanitizer_reports()
        assert status in (None, done.returncode), f"{arguments}\n{done.stdout}{done.stderr}"
        return Result(done.returncode, done.stdout, done.stderr)

    def sanitizer_reports(self) -> str:
        return "".join(path.read_text(errors="replace")
                       for path in self.directory.glob("sanitizer.*"))

    def close(self) -> None:
        if reports := self.sanitizer_reports():
            raise AssertionError(reports)

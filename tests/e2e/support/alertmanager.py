"""Debian's Alertmanager, on loopback."""

import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

from .poll import poll_until
from .program import tool


def relocated_alertmanager(directory: Path) -> Path:
    """Debian's build has the path of its templates fixed, so an unpacked one cannot start.

    This copy differs only in that path, which is of the same length and relative to `directory`.
    """
    program = Path(tool("prometheus-alertmanager")).resolve()
    (directory / "share").symlink_to(program.parents[1] / "share")
    copy = directory / "alertmanager"
    copy.write_bytes(program.read_bytes().replace(b"/usr/share/prometheus/alertmanager",
                                                  b".////share/prometheus/alertmanager"))
    copy.chmod(0o700)
    return copy


def start_alertmanager(directory: Path, cleanup: ExitStack, settings: str) -> str:
    """Gives its URL."""
    (directory / "alertmanager.yml").write_text(settings)
    log = directory / "alertmanager.log"
    process = cleanup.enter_context(subprocess.Popen(
        [relocated_alertmanager(directory), "--config.file=alertmanager.yml", "--storage.path=data",
         "--web.listen-address=127.0.0.1:0", "--cluster.listen-address="],
        cwd=directory, env={}, stderr=cleanup.enter_context(log.open("w"))))
    cleanup.callback(process.kill)
    address = poll_until(lambda: re.search(r"address=(127.0.0.1:[1-9]\d+)\s", log.read_text()),
                         explain=log.read_text)[1]
    return f"http://{address}"

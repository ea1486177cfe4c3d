"""A disk whose syncs and reads can be made to hang."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .poll import poll_until
from .program import Program


class Disk:
    """Governs the processes that get `env`: start_gateway(upstream, env=disk.env)."""

    def __init__(self, program: Program) -> None:
        library = program.new_path("disk", ".so")
        subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
                        Path(__file__).with_suffix(".c")], check=True)
        self._stall = program.new_path("disk", ".stall")
        self._read_stall = program.new_path("disk", ".read-stall")
        self.env = {"LD_PRELOAD": str(library), "SYNC_STALL": str(self._stall),
                    "READ_STALL": str(self._read_stall),
                    "ASAN_OPTIONS": program.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """Every fsync and fdatasync hangs until the block ends."""
        self._stall.touch()
        try:
            yield
        finally:
            self._stall.unlink()

    @contextmanager
    def reads_stalled(self) -> Iterator[None]:
        """Every read of the database hangs until the block ends."""
        self._read_stall.touch()
        try:
            yield
        finally:
            self._read_stall.unlink()

    def wait_for_sync(self) -> None:
        """Inside `stalled`: waits until a process hangs in a sync."""
        __tracebackhide__ = True
        poll_until(lambda: self._stall.stat().st_size, explain=lambda: "nothing was synced")

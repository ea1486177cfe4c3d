"""`chatquota serve` on a database of its own, and the commands that work on that."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .poll import PATIENCE_S, poll_until
from .program import Program, Result, set_flags
from .server import Server

OUTCOMES = ("delivered", "waiting", "failed", "dead", "dropped")


class Gateway(Server):
    def __init__(self, program: Program, upstream: str, *flags: str, db: Path | None = None,
                 **options: Any) -> None:
        # Only slow_dns.c can resolve the last, and it gives a loopback address.
        assert urlsplit(upstream).hostname in ("127.0.0.1", "::1", "localhost", "slow.invalid")
        self.db = db or program.new_path("gateway", ".db")
        super().__init__(program, ["serve", "--db", self.db, "--upstream", upstream, *flags],
                         **options)

    def cli(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """A command on this gateway's database, with its settings: cli("pause", "all")."""
        __tracebackhide__ = True
        return self.program(command, "--db", self.db, *set_flags(self.settings), *arguments,
                            **options)

    def status(self, *arguments: str) -> dict[str, Any]:
        """`status --json`. Every reading must account for every call."""
        status = self.cli("status", "--json", *arguments).json
        totals = status["totals"]
        assert totals["accepted"] == sum(totals[outcome] for outcome in OUTCOMES), totals
        return status

    def totals(self) -> dict[str, int]:
        return self.status()["totals"]

    def row(self, name: str) -> dict[str, Any]:
        """The status of "spaces/AAAA" or "projects/NAME"; empty if it is not listed."""
        status = self.status()
        return next((row for row in status["spaces"] + status["projects"]
                     if row["name"] == name), {})

    def wait_for_totals(self, timeout: float = PATIENCE_S, **expected: int) -> dict[str, int]:
        """wait_for_totals(delivered=3, waiting=0)"""
        __tracebackhide__ = True

        def reached() -> dict[str, int] | None:
            totals = self.totals()
            return totals if expected.items() <= totals.items() else None

        return poll_until(reached, timeout, lambda: f"wanted {expected}, got {self.totals()}")

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with closing(sqlite3.connect(f"file:{self.db}?mode=ro", uri=True)) as database:
            return database.execute(sql, parameters).fetchall()

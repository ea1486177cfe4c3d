"""How fast a month of quota use opens, and how that grows with the calls."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

from rig import Program, figure, seconds_of, workplace

SPACES = 200
START_S, MONTH_S = 1767225600, 30 * 86_400  # from 2026-01-01
SIZES = (200_000, 2_000_000)
PERIODS = {"all history": [], "20 days, to the minute": ["--from", "2026-01-10T09:41:00Z"]}


def month(program: Program, calls: int) -> Path:
    chance = random.Random(429)
    log, db = program.new_path("log", ".csv"), program.new_path("month", ".db")
    with log.open("w") as lines:
        lines.write("time,status,space,project\n")
        for call in range(calls):
            space = chance.randrange(SPACES)
            lines.write(f"{START_S + call * MONTH_S / calls:.3f},200,S{space},bot-{space % 5}\n")
    program("import", log, "--db", db, timeout=600)
    log.unlink()
    return db


def rollup_share(db: Path) -> float:
    with closing(sqlite3.connect(db)) as database:
        rollup, whole = database.execute(
            "SELECT sum(pgsize * (name = 'usage')), sum(pgsize) FROM dbstat").fetchone()
    return float(rollup / whole)


def measure(program: Program) -> None:
    months = [month(program, calls) for calls in SIZES]
    for calls, db in zip(SIZES, months):
        lines = program("usage", "--json", "--db", db).json
        assert sum(line["attempts"] for line in lines) == 2 * calls  # a space's and a project's
        figure(f"rollup of {calls:,} calls", f"{rollup_share(db):.1%} of the file")
    for name, flags in PERIODS.items():
        small, large = (seconds_of(lambda: program("usage", "--json", "--db", db, *flags), 11)
                        for db in months)
        figure(name, f"{small * 1000:.0f} ms; with ten times the calls {large / small:.2f} x")


def main() -> None:
    print(f"Usage: a month of {SPACES} spaces")
    with workplace() as program:
        measure(program)


if __name__ == "__main__":
    main()

"""Import beside the sqlite3 shell's, what history costs a reader, and the speed of a what-if."""

import random
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from statistics import median

from rig import Program, figure, first_frame_s, run_to_end, seconds_of, workplace

SMALL, LARGE = 1_000_000, 10_000_000
SPACES = 200
STEP = timedelta(milliseconds=250)  # so the larger history is 29 days long
START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def write_log(path: Path, lines: int, spaces: int, step: timedelta) -> None:
    """Steady traffic, with half a minute of 429s every six hours."""
    chance = random.Random(429)
    with path.open("w") as log:
        log.write("time,status,space,project,latency_ms\n")
        for line in range(lines):
            troubled = line % 86_400 < 120
            space = 0 if troubled else chance.randrange(spaces)
            log.write(f"{(START + line * step).isoformat(timespec='milliseconds')},"
                      f"{429 if troubled and line % 4 else 200},spaces/S{space},bot-{space % 5},"
                      f"{chance.randrange(40, 120)}\n")


def imported(program: Program, lines: int, step: timedelta, rounds: int) -> Path:
    log, db = program.new_path("log", ".csv"), program.new_path("history", ".db")
    write_log(log, lines, SPACES, step)
    peer, ours, peaks_mib = [], [], []
    for _ in range(rounds):
        db.unlink(missing_ok=True)
        peer.append(run_to_end(["sqlite3", str(db), f".import --csv {log} log"]).seconds)
        db.unlink()
        cost = run_to_end(program.command(["import", log, "--db", db]))
        ours.append(cost.seconds)
        peaks_mib.append(cost.peak_mib)
    assert program("status", "--json", "--db", db).json["totals"]["attempts"] == lines
    figure(f"import of {lines:,} at {timedelta(seconds=1) / step:.0f}/s",
           f"{median(ours):.1f} s, {median(ours) / median(peer):.1f} x sqlite3; "
           f"{max(peaks_mib):.0f} MiB; {db.stat().st_size / lines:.0f} bytes an attempt")
    log.unlink()
    return db


def readers(program: Program) -> dict[str, Callable[[Path, str], float]]:
    def status_s(db: Path, *flags: str) -> float:
        return seconds_of(lambda: program("status", "--json", "--db", db, *flags), 21)

    return {
        "snapshot": lambda db, middle: status_s(db),
        "seek": lambda db, middle: status_s(db, "--at", middle),
        "first frame": lambda db, middle: first_frame_s(program, "replay", db, "--at", middle),
    }


def busy_history(program: Program, spaces: int, per_s: int, seconds: int) -> Path:
    log, db = program.new_path("log", ".csv"), program.new_path("history", ".db")
    write_log(log, per_s * seconds, spaces, timedelta(seconds=1) / per_s)
    program("import", log, "--db", db)
    return db


def crowded_frame(program: Program) -> None:
    """Replay, a minute back, must look up two samples for each space, where live needs one."""
    db = busy_history(program, spaces=10_000, per_s=1000, seconds=600)
    assert len(program("status", "--json", "--db", db).json["spaces"]) == 10_000
    frame_s = first_frame_s(program, "replay", db, "--at", "-1m")
    figure("first frame, 10,000 active spaces", f"{frame_s * 1000:.0f} ms")


def whatif(program: Program) -> None:
    hour_s = 3600
    db = busy_history(program, SPACES, per_s=50, seconds=hour_s)
    for name, flags in [("what-if, an hour at 50 calls/s", []), ("the same, saved", ["-o", "run"])]:
        took_s = seconds_of(lambda: program("whatif", "--db", db, *flags), 3)
        figure(name, f"{took_s:.2f} s, {hour_s / took_s:,.0f} x real time")


def main() -> None:
    print(f"History: {SMALL:,} and {LARGE:,} attempts over {SPACES} spaces")
    with workplace() as program:
        histories = [(imported(program, lines, STEP, rounds),
                      (START + lines // 2 * STEP).isoformat())
                     for lines, rounds in ((SMALL, 3), (LARGE, 1))]
        for name, cost_s in readers(program).items():
            small, large = (cost_s(db, middle) for db, middle in histories)
            figure(name, f"{small * 1000:.1f} ms and {large * 1000:.1f} ms, {large / small:.2f} x")
        imported(program, SMALL, timedelta(milliseconds=20), rounds=3)
        crowded_frame(program)
        whatif(program)


if __name__ == "__main__":
    main()

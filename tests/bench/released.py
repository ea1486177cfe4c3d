"""What the other benchmarks measure, beside the first release, which is built from git's history.

The two builds take turns, and a figure is the median of the ratios of the pairs. That shows a
difference of a few percent on a machine whose speed changes by far more from minute to minute.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import TypeVar

import backlog
import history
import pacing
import relay
import resting
from rig import (EXECUTABLE, ROOT, Gateway, Program, figure, first_frame_s, instant_upstream,
                 peak_mib, seconds_of, serving, workplace)

T = TypeVar("T")
Figures = Mapping[str, float]
RELEASE = "1cca536"


def build_release() -> Path:
    source = ROOT / "build" / RELEASE
    if not source.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        source.mkdir()
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    subprocess.run([source / "scripts/build", "release"], capture_output=True, check=True)
    return source / "build/release/chatquota"


def compare(rounds: int, trial: Callable[[T], Figures], builds: Sequence[T]) -> None:
    """`builds` has the release and then this one. Each goes first in every other round."""
    results: tuple[list[Figures], list[Figures]] = [], []
    for number in range(rounds):
        for index in (number % 2, 1 - number % 2):
            results[index].append(trial(builds[index]))
    for name in results[0][0]:
        old, new = ([figures[name] for figures in result] for result in results)
        ratios = [ours / theirs for theirs, ours in zip(old, new)]
        low, _, high = quantiles(ratios, method="inclusive") if rounds > 1 else ratios * 3
        figure(name, f"{median(old):9.5g} {median(new):9.5g} {median(ratios):6.2f} x"
                     f"  ({low:.2f}-{high:.2f}, {rounds} pairs)")


@contextmanager
def gateways(programs: Sequence[Program],
             settings: Mapping[str, object] | None = None) -> Iterator[list[Gateway]]:
    with ExitStack() as stack:
        upstream = stack.enter_context(instant_upstream(programs[0]))
        yield [stack.enter_context(serving(program, upstream, settings)) for program in programs]


def rates(programs: Sequence[Program]) -> None:
    with instant_upstream(programs[0]) as upstream:
        compare(31, lambda program: {
            "relayed, calls/s": relay.relayed(program, upstream, relay.CALLERS, 2).per_s}, programs)
        compare(31, lambda program: {
            "queued, calls/s": relay.queued(program, upstream, relay.CALLERS, 2).per_s}, programs)
        compare(61, lambda program: {
            "one caller, p99 ms": relay.relayed(program, upstream, 1, 3).p99_ms}, programs)


def waiting(programs: Sequence[Program]) -> None:
    def restart(gateway: Gateway) -> Figures:
        gateway.kill()
        return {"ready after kill -9, s": seconds_of(partial(backlog.become_ready, gateway))}

    with gateways(programs, backlog.SETTINGS) as full:
        backlog.fill(*full)
        compare(1, lambda gateway: {"a million waiting, MiB": peak_mib(gateway.process.pid)}, full)
        compare(21, lambda gateway: {
            "a free space, median ms": backlog.free_space_ms(gateway, 1000)[0]}, full)
        compare(11, lambda gateway: {
            "first frame, ms": 1000 * first_frame_s(gateway.program, "top", "--db", gateway.db)},
            full)
        compare(15, restart, full)


def importing(log: Path, lines: int, title: str, program: Program) -> Figures:
    db = program.directory / "history.db"
    db.unlink(missing_ok=True)
    peaks_mib = []
    took_s = seconds_of(
        lambda: peaks_mib.append(history.run(program.command(["import", log, "--db", db]))))
    return {f"import {title}, s": took_s, f"import {title}, MiB": peaks_mib[0],
            f"import {title}, bytes an attempt": db.stat().st_size / lines}


def imports(programs: Sequence[Program]) -> None:
    log = programs[0].new_path("log", ".csv")
    for per_s in (50, 4):
        history.write_log(log, history.SMALL, history.SPACES, timedelta(seconds=1) / per_s)
        compare(15, partial(importing, log, history.SMALL, f"at {per_s}/s"), programs)


def readers(programs: Sequence[Program]) -> None:
    seconds = history.SMALL // 4
    middle = (history.START + timedelta(seconds=seconds // 2)).isoformat()
    dbs = {program: history.busy_history(program, history.SPACES, 4, seconds)
           for program in programs}
    compare(41, lambda program: {f"{name}, ms": 1000 * cost_s(dbs[program], middle)
                                 for name, cost_s in history.readers(program).items()}, programs)

    dbs = {program: history.busy_history(program, 10_000, 1000, 600) for program in programs}
    compare(11, lambda program: {"first frame, 10,000 spaces, ms": 1000 * first_frame_s(
        program, "replay", dbs[program], "--at", "-1m")}, programs)


def whatifs(programs: Sequence[Program]) -> None:
    dbs = {program: history.busy_history(program, history.SPACES, 50, 3600) for program in programs}
    for name, flags in [("what-if, s", []), ("what-if, saved, s", ["-o", "run"])]:
        compare(21, lambda program: {
            name: seconds_of(lambda: program("whatif", "--db", dbs[program], *flags))}, programs)


def at_rest(programs: Sequence[Program]) -> None:
    with gateways(programs) as idle:
        compare(11, lambda gateway: {
            "idle, % of a core": 100 * resting.share_of_a_core([gateway.process.pid], [], 3)[0]},
            idle)
        compare(3, lambda gateway: {
            "console, % of a core": 100 * resting.console_and_htop(gateway)[0]}, idle)


def record(programs: Sequence[Program]) -> None:
    compare(1, lambda program: {"bytes an attempt": pacing.bytes_an_attempt(program)}, programs)


def main(names: Sequence[str]) -> None:
    print(f"{'Beside the release:':38}{RELEASE:>9} {'this':>9}  ratio  (its quartiles)")
    release = build_release()
    for part in (rates, waiting, imports, readers, whatifs, at_rest, record):
        if not names or part.__name__ in names:
            with workplace(release) as old, workplace(EXECUTABLE) as new:
                part([old, new])


if __name__ == "__main__":
    main(sys.argv[1:])

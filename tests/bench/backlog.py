"""A million waiting calls over 10,000 spaces: memory, restart, a free space, and the report."""

from statistics import median, quantiles

from rig import (WEBHOOK, Gateway, figure, first_frame_s, instant_upstream, peak_mib, request,
                 run_to_end, seconds_of, serving, workplace, wrk)

CALLS, SPACES = 1_000_000, 10_000
# The backlog stays, held by its quota; the free space is never held.
SETTINGS = {"quota.space_writes": "1/h", "space.FREE.space_writes": "100000/s",
            "quota.project_message_writes": "1000000/s", "gateway.max_waiting": 2 * CALLS}


def free_space_ms(gateway: Gateway) -> tuple[float, float]:
    """The median and the 99th percentile of a relayed post."""
    replies = [gateway.post("FREE") for _ in range(10_000)]
    assert {reply.status for reply in replies} == {200}
    times_ms = [reply.seconds * 1000 for reply in replies]
    return median(times_ms), quantiles(times_ms, n=100)[-1]


def fill(gateway: Gateway) -> None:
    """wrk runs for whole seconds, so fewer callers bring the last calls."""
    lacking = CALLS + SPACES
    while lacking > 0:
        callers, seconds = (64, 1 + lacking // 100_000) if lacking > 15_000 else (2, 1)
        lacking -= wrk(gateway.program, gateway.url, callers, seconds, SPACES, WEBHOOK).requests


def become_ready(gateway: Gateway) -> None:
    gateway.start()
    assert request(gateway.url, "GET", "/healthz").status == 200


def main() -> None:
    print(f"Backlog: {CALLS:,} waiting calls over {SPACES:,} spaces")
    with workplace() as program, instant_upstream(program) as upstream, \
            serving(program, upstream, SETTINGS) as gateway:
        empty = free_space_ms(gateway)
        fill(gateway)
        full = free_space_ms(gateway)
        figure("waiting", f"{gateway.totals()['waiting']:,}")
        figure("peak resident", f"{peak_mib(gateway.process.pid):.0f} MiB")
        for name, before, after in zip(("median", "p99"), empty, full):
            figure(f"a free space, {name}", f"{after:.2f} ms; {before:.2f} ms with no backlog")
        figure("first frame", f"{first_frame_s(program, 'top', '--db', gateway.db) * 1000:.0f} ms")
        gateway.kill()
        figure("ready after kill -9", f"{seconds_of(lambda: become_ready(gateway)):.2f} s")
        figure("peak resident after that", f"{peak_mib(gateway.process.pid):.0f} MiB")
        for name in ("whatif", "report"):
            cost = run_to_end(program.command([name, "--from", "-1h", "--db", gateway.db]))
            figure(f"{name} of them all", f"{cost.seconds:.0f} s, {cost.peak_mib:.0f} MiB")


if __name__ == "__main__":
    main()

"""How long a post waits while a million calls are retried or dropped."""

from collections.abc import Callable
from statistics import quantiles

from rig import (WEBHOOK, Gateway, figure, instant_upstream, peak_mib, poll_until, serving,
                 workplace, wrk)
from support import in_background

CALLS, SPACES = 1_000_000, 100
SETTINGS = {"quota.space_writes": "1/h", "space.FREE.space_writes": "100000/s",
            "space.FREE.expire_after": "1h", "gateway.max_waiting": 2 * CALLS}


def posts_during(gateway: Gateway, work: Callable[[], object]) -> str:
    working = in_background(work)
    waits_ms: list[float] = []
    while not working.done() or len(waits_ms) < 1000:
        answer = gateway.webhook("FREE", headers={"Prefer": "respond-async"})
        assert answer.status == 202
        waits_ms.append(answer.seconds * 1000)
    working.result()
    return (f"99th percentile {quantiles(waits_ms, n=100)[-1]:.0f} ms, "
            f"longest {max(waits_ms):.0f} ms, over {sum(waits_ms) / 1000:.0f} s")


def main() -> None:
    print(f"Orders: posts to a free space while {CALLS:,} calls change")
    with workplace() as program, instant_upstream(program) as upstream, \
            serving(program, upstream, SETTINGS) as gateway:
        def order(*words: str) -> Callable[[], object]:
            return lambda: gateway.cli("queue", *words, "--yes", timeout=600)

        def all_dead() -> bool:
            return gateway.totals()["dead"] >= taken - 2 * SPACES

        taken = 0
        while taken < CALLS:
            taken += wrk(program, gateway.url, 64, 2, SPACES, WEBHOOK).requests
        figure("nothing", posts_during(gateway, lambda: None))
        gateway.settings["retry.expire_after"] = "1s"
        figure("expiry", posts_during(gateway.restart(), lambda: poll_until(all_dead, 600)))
        del gateway.settings["retry.expire_after"]
        figure("retry", posts_during(gateway.restart(), order("retry", "all")))
        figure("drop", posts_during(gateway, order("drop", "all")))
        figure("peak resident", f"{peak_mib(gateway.process.pid):.0f} MiB")


if __name__ == "__main__":
    main()

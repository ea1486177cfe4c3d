"""How much of a quota the gateway uses, and how well it finds a hidden limit, beside its peers.

usage: scripts/build release && python3 tests/bench/pacing.py

Each sender has an emulator of its own on loopback, whose log of arrivals gives every figure. The
trials mostly wait, so they run side by side.
"""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from rig import WEBHOOK, Emulator, Program, figure, nginx, poll_until, request, serving, workplace
from support.upstream import Reply, Request, Upstream

SPACES = ("AAAA", "BBBB", "CCCC", "DDDD")
POSTS = 25
UNMERGED = {"merge.after": "off"}  # this is about pacing alone
JITTERY = ("--latency", "20ms-60ms")
NETWORKS = {
    "20-60 ms each way": JITTERY,
    "200-400 ms replies": ("--work", "200ms-400ms"),
    "40-41 ms each way": ("--latency", "40ms-41ms"),
    "20-60 ms, fixed windows": (*JITTERY, "--window", "fixed"),
    "20-60 ms, buckets": (*JITTERY, "--window", "bucket"),
}

STATED_PER_S = 10
# The emulator's flags, and the posts a second that they leave.
SHORTFALLS = {
    "hidden limit of 3/s": (("--hidden-limit", "3/s"), 3),
    "rival that takes 5/s": (("--rival", "5/s"), 5),
}
SETTLING_S, MEASURED_S, LONGEST_RECOVERY_S = 15, 60, 300
BACKLOG = 2000

FAST_TRIP_S, SLOW_TRIP_S = 0.05, 0.8

CROWD, CROWD_POSTS, QUIET_CALLS = 30, 20, 10
PROJECT_PER_S = 10
ASYNC = {"Prefer": "respond-async"}

Post = Callable[[str], object]  # sends one message to a space
Sender = Callable[[Emulator, int], AbstractContextManager[Post]]
Arrivals = Sequence[Mapping[str, Any]]


def webhook(url: str, space: str, headers: Mapping[str, str] | None = None) -> int:
    path = f"/v1/spaces/{space}/messages{WEBHOOK}"
    return request(url, "POST", path, {"text": "alert"}, headers).status


@contextmanager
def chatquota(emulator: Emulator, per_s: int, adaptive: str = "true") -> Iterator[Post]:
    settings = {"quota.space_writes": f"{per_s}/s", "retry.adaptive": adaptive, **UNMERGED}
    with serving(emulator.program, emulator.url, settings) as gateway:
        yield partial(webhook, gateway.url, headers=ASYNC)


@contextmanager
def limit_req(emulator: Emulator, per_s: int) -> Iterator[Post]:
    """Its callers wait as long as it takes, which real ones do not."""
    with nginx(emulator.program, f"limit_req zone=spaces burst=1000; proxy_pass {emulator.url};",
               f"limit_req_zone $uri zone=spaces:1m rate={per_s}r/s;") as url:
        yield partial(webhook, url)


@contextmanager
def backoff(emulator: Emulator, per_s: int) -> Iterator[Post]:
    """Google's recommended retries, with no pacing, one post after another."""
    def post(space: str) -> None:
        for refusals in range(10):
            if webhook(emulator.url, space) != 429:
                return
            time.sleep(min(2 ** refusals + random.random(), 64))

    yield post


SENDERS: dict[str, Sender] = {"chatquota": chatquota, "nginx limit_req": limit_req,
                              "backoff alone": backoff}


@contextmanager
def emulated(flags: Sequence[str], **quotas: str) -> Iterator[Emulator]:
    settings = {f"quota.{name}": rate for name, rate in quotas.items()}
    with workplace() as program:
        emulator = Emulator(program, *flags, settings=settings).start()
        try:
            yield emulator
        finally:
            emulator.stop()


@dataclass
class Score:
    delivered: int
    refused: int
    share: float  # of what was available
    remark: str = ""


def count(arrivals: Arrivals, status: int) -> int:
    return sum(arrival["status"] == status for arrival in arrivals)


def storm(flags: Sequence[str], sender: Sender) -> Score:
    """The share is the time that the deliveries need at the quota, over the time they took."""
    with emulated(flags, space_writes="1/s") as emulator, sender(emulator, 1) as post:
        with ThreadPoolExecutor(len(SPACES)) as pool:
            list(pool.map(lambda space: [post(space) for _ in range(POSTS)], SPACES))
        if sender is chatquota:
            emulator.wait_for_messages(len(SPACES) * POSTS, timeout=120)
        arrivals = emulator.arrivals()
        took_s = sum(lane[-1]["time"] - lane[0]["time"] for lane in map(emulator.arrivals, SPACES))
    delivered = count(arrivals, 200)
    return Score(delivered, count(arrivals, 429), (delivered - len(SPACES)) / took_s)


def between(arrivals: Arrivals, start: float, end: float) -> Arrivals:
    return [arrival for arrival in arrivals if start <= arrival["time"] < end]


def recovery(emulator: Emulator, lifted: float) -> str:
    """Waits for 5 s at 93% of the stated quota."""
    while (now := time.time()) < lifted + LONGEST_RECOVERY_S:
        if count(between(emulator.arrivals(), now - 5, now), 200) >= 0.93 * 5 * STATED_PER_S:
            return f"full rate {now - lifted:.0f} s after it lifts"
        time.sleep(1)
    return f"NOT at the full rate {LONGEST_RECOVERY_S} s after it lifts"


def shortfall(flags: Sequence[str], available_per_s: int, sender: Sender) -> Score:
    lift = ("--lift-after", f"{SETTLING_S + MEASURED_S}s")
    with emulated((*JITTERY, *flags, *lift), space_writes=f"{STATED_PER_S}/s") as emulator:
        with sender(emulator, STATED_PER_S) as post:
            start = time.time() + SETTLING_S
            end = start + MEASURED_S
            for _ in range(BACKLOG):
                if time.time() < end:
                    post(SPACES[0])
            time.sleep(max(0, end - time.time()))
            remark = recovery(emulator, end) if sender is chatquota else ""
        arrivals = between(emulator.arrivals(), start, end)
    delivered = count(arrivals, 200)
    return Score(delivered, count(arrivals, 429), delivered / (available_per_s * MEASURED_S),
                 remark)


def changing_network() -> None:
    """The emulator's speed is fixed, so a relay in front of it adds the delay each way."""
    print(f"\nChanging network: a backlog at 1/s; round trips of {FAST_TRIP_S * 1000:.0f} ms, "
          f"then {SLOW_TRIP_S * 1000:.0f} ms, then {FAST_TRIP_S * 1000:.0f} ms again")
    with emulated((), space_writes="1/s") as emulator, closing(Upstream()) as network:
        trip_s = FAST_TRIP_S

        def carry(call: Request) -> Reply:
            time.sleep(trip_s / 2)
            reply = request(emulator.url, call.verb, call.target, call.body)
            return Reply(reply.status, reply.body, delay=trip_s / 2)

        network.respond = carry
        with serving(emulator.program, network.url, UNMERGED) as gateway:
            for _ in range(250):
                webhook(gateway.url, SPACES[0], ASYNC)
            emulator.wait_for_messages(3)
            for name, trip_s in (("slows down", SLOW_TRIP_S), ("speeds up", FAST_TRIP_S)):
                changed = time.time()
                time.sleep(90)
                arrivals = between(emulator.arrivals(), changed, changed + 90)
                last = between(arrivals, changed + 60, changed + 90)
                used = (count(last, 200) - 1) / (last[-1]["time"] - last[0]["time"])
                figure(f"used, a minute after it {name}",
                       f"{used:.1%}, with {count(arrivals, 429)} 429s since the change")


def fairness() -> None:
    print(f"\nFairness: {CROWD} backlogged spaces on {PROJECT_PER_S * 10} calls per 10 s")
    with emulated(JITTERY, project_message_writes=f"{PROJECT_PER_S * 10}/10s") as emulator, \
            serving(emulator.program, emulator.url, {**emulator.settings, **UNMERGED}) as gateway:
        for number in range(CROWD * CROWD_POSTS):
            gateway.post(f"S{number % CROWD}", headers=ASYNC)
        waits_s = []
        for number in range(QUIET_CALLS):
            time.sleep(random.uniform(2, 4))
            posted = time.time()
            gateway.post(f"QUIET{number}", headers=ASYNC)
            waits_s.append(poll_until(lambda: emulator.arrivals(f"QUIET{number}"))[0]["time"]
                           - posted)
        arrivals = emulator.arrivals()
    start = arrivals[0]["time"]
    used = count(between(arrivals, start, start + 20), 200) / (20 * PROJECT_PER_S)
    figure("used, over the first 20 s", f"{used:.1%}, with {count(arrivals, 429)} 429s")
    figure("a quiet space's call arrives in", f"{max(waits_s):.2f} s at most, of {QUIET_CALLS}")


def bytes_an_attempt(program: Program) -> float:
    """A backlog costs most, since each attempt has a sample of its space to itself."""
    with emulated(JITTERY) as emulator, serving(program, emulator.url, UNMERGED) as gateway:
        def bytes_in_use() -> int:
            return gateway.query("SELECT sum(pgsize) FROM dbstat")[0][0]

        empty = bytes_in_use()
        for number in range(3000):
            webhook(gateway.url, f"S{number % 100}", ASYNC)
        attempts = gateway.wait_for_totals(120, delivered=3000)["attempts"]
        return (bytes_in_use() - empty) / attempts


def report(title: str, trials: Mapping[tuple[str, str], Callable[[], Score]]) -> None:
    print(f"\n{title}\n{'':25}{'':24}{'used':>7}{'delivered':>11}{'429s':>6}{'a delivery':>12}",
          flush=True)
    with ThreadPoolExecutor(len(trials)) as pool:
        futures = []
        for trial in trials.values():
            futures.append(pool.submit(trial))
            time.sleep(0.3)  # so that their starts do not compete for the processor
        for (case, sender), future in zip(trials, futures):
            score = future.result()
            print(f"{case:25}{sender:24}{score.share:7.1%}{score.delivered:11}{score.refused:6}"
                  f"{score.refused / score.delivered:12.3f}  {score.remark}".rstrip(), flush=True)


def main() -> None:
    report(f"Quota used: {len(SPACES)} spaces x {POSTS} posts at 1/s",
           {(case, name): partial(storm, flags, sender)
            for case, flags in NETWORKS.items() for name, sender in SENDERS.items()})

    senders = {**SENDERS, "chatquota, not learning": partial(chatquota, adaptive="false")}
    report(f"Hidden limit: a backlog at a stated {STATED_PER_S}/s, 20-60 ms each way, "
           f"from {SETTLING_S} s to {SETTLING_S + MEASURED_S} s",
           {(case, name): partial(shortfall, flags, available_per_s, sender)
            for case, (flags, available_per_s) in SHORTFALLS.items()
            for name, sender in senders.items()})
    changing_network()
    fairness()
    print("\nRecord: 100 spaces x 30 posts at 1/s")
    with workplace() as program:
        figure("bytes an attempt", f"{bytes_an_attempt(program):.0f}")


if __name__ == "__main__":
    main()

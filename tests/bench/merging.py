"""How late alerts are, with merging on and off, at 1/s and 20-60 ms each way."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise
from statistics import median
from typing import Any

from rig import (ALERT, WEBHOOK, Emulator, Gateway, figure, peak_mib, poll_until, processor_s,
                 serving, workplace, wrk)
from support.upstream import Reply, Request, Upstream

Post = tuple[float, str, str, dict[str, Any]]  # when, verb, path and body
TEXT_BYTES, CARD_BYTES = 80, 1200
ROUNDS, MESSAGES_A_ROUND = 41, 7
BACKLOGS = (100, 1), (20_000, 10), (1_000_000, 10), (1_000_000, 10_000)  # calls, spaces
MERGING = {"on": {"merge.after": "0s"}, "off": {}}


def text(name: str) -> dict[str, Any]:
    return {"text": f"[{name}] The disk is full ".ljust(TEXT_BYTES, ".")}


def card(name: str) -> dict[str, Any]:
    words = f"[{name}] The disk is full ".ljust(CARD_BYTES - 70, ".")
    return {"sections": [{"widgets": [{"textParagraph": {"text": words}}]}]}


def hook(space: str = "AAAA") -> str:
    return f"/v1/spaces/{space}/messages{WEBHOOK}"


def storm(flag: str = "&chatquota_urgent=true") -> Iterator[Post]:
    for number in range(600):
        yield number / 10, "POST", hook(), text(f"a{number}")
        if number == 450:
            yield 45.05, "POST", hook() + flag, text("page")


def three_kinds() -> Iterator[Post]:
    for number in range(300):
        name = f"a{number}"
        bodies = text(name), {"cards": [card(name)]}, {"cardsV2": [{"card": card(name)}]}
        yield number / 10, "POST", hook(), bodies[number % 3]


def four_spaces() -> Iterator[Post]:
    return ((0, "POST", hook(f"S{number % 4}"), text(f"a{number}")) for number in range(100))


def edits() -> Iterator[Post]:
    path = "/v1/spaces/AAAA/messages/M?updateMask=text"
    return ((step / 5, "PATCH", path, text("last" if step == 99 else f"e{step}"))
            for step in range(100))


@contextmanager
def emulated(merging: str) -> Iterator[tuple[Emulator, Gateway]]:
    with workplace() as program:
        emulator = Emulator(program, "--latency", "20ms-60ms").start()
        try:
            with serving(program, emulator.url, MERGING[merging]) as gateway:
                yield emulator, gateway
        finally:
            emulator.stop()


def names_in(body: object) -> list[str]:
    return re.findall(r"\[(\w+)\] The disk", json.dumps(body))


def play(posts: Iterable[Post], merging: str) -> str:
    with emulated(merging) as (emulator, gateway), ThreadPoolExecutor(100) as callers:
        start, posted = time.time(), {}
        for at_s, verb, path, body in posts:
            time.sleep(max(start + at_s - time.time(), 0))
            posted[names_in(body)[0]] = time.time()
            bearer = {"Authorization": "Bearer app", "Prefer": "respond-async"}
            callers.submit(gateway.request, verb, path, body, bearer if verb == "PATCH" else {})
        poll_until(lambda: time.sleep(1) or gateway.totals()["delivered"] == len(posted), 900)
        shown = [(name, arrival["time"] - posted[name]) for arrival in emulator.arrivals()
                 if arrival["status"] == 200
                 for name in names_in([arrival["text"], arrival.get("cards")])]
        counts, waits_s = Counter(name for name, _ in shown), dict(shown)
        if "last" in posted:
            return f"the last shows after {waits_s['last']:.1f} s; {emulator.refusals()} 429s"
        page = f", the page {waits_s['page']:.1f} s" if "page" in posted else ""
        once = sum(counts[name] == 1 for name in posted)
        return (f"longest wait {max(waits_s.values()):.1f} s{page}; {once} of {len(posted)} shown "
                f"once, in {len(emulator.messages())} messages; {emulator.refusals()} 429s")


class Backlog:
    """Only the first space may send, and each of its messages has room for about a dozen calls."""

    SETTINGS = {"quota.space_writes": "1/h", "space.S1.space_writes": "1000/s", "merge.after": "0s",
                "quota.project_message_writes": "1000000/s", "merge.max_text": 1000,
                "gateway.max_waiting": 2_000_000, "gateway.max_waiting_per_space": 200_000}

    def __init__(self, stack: ExitStack, calls: int, spaces: int) -> None:
        self.costs_s: list[float] = []
        self.readings_s: list[float] = []
        program = stack.enter_context(workplace())
        upstream = stack.enter_context(closing(Upstream()))
        self.gateway = stack.enter_context(serving(program, upstream.url, self.SETTINGS))
        self.gateway.cli("pause", "spaces/S1")
        taken = 0
        while taken < calls - 100:
            taken += wrk(program, self.gateway.url, 64, 1, spaces, WEBHOOK).requests
        self.name = f"{taken + 100:,} waiting in {spaces:,}"
        upstream.wait_for(spaces - 1)
        upstream.respond = self.read_processor

    def read_processor(self, request: Request) -> Reply:
        """The gateway has one message of a space in flight, so it does nothing for it meanwhile."""
        time.sleep(0.02)
        self.readings_s.append(processor_s(self.gateway.process.pid))
        return Reply()

    def send_some(self) -> None:
        """A hundred calls like those of wrk come, and about as many go."""
        for number in range(100):
            self.gateway.webhook("S1", ALERT.replace("HOST", str(number % 9 + 1)))
        self.readings_s = []
        self.gateway.cli("resume", "spaces/S1")
        poll_until(lambda: len(self.readings_s) >= MESSAGES_A_ROUND)
        self.gateway.cli("pause", "spaces/S1")
        self.costs_s += [after - before
                         for before, after in pairwise(self.readings_s[:MESSAGES_A_ROUND])]


def main() -> None:
    print("Merging: each alert's wait, with merging on and off")
    works: dict[str, Callable[[], Iterator[Post]]] = {
        "600 texts in 60 s, and a page": storm, "10 a second in three kinds": three_kinds,
        "100 texts into 4 spaces at once": four_spaces, "100 edits at 5/s": edits}
    with ThreadPoolExecutor(2 * len(works) + 1) as pool:
        results = {(name, merging): pool.submit(play, work(), merging)
                   for name, work in works.items() for merging in MERGING}
        unmarked = pool.submit(play, storm(flag=""), "off")
        for (name, merging), result in results.items():
            figure(name if merging == "on" else "", f"{merging:4}{result.result()}")
        figure("the 600, and a page not urgent", f"off {unmarked.result()}")


def costs() -> None:
    with ExitStack() as stack:
        backlogs = [Backlog(stack, calls, spaces) for calls, spaces in BACKLOGS]
        for _ in range(ROUNDS):
            for backlog in backlogs:
                backlog.send_some()
        for backlog in backlogs:
            cost_s, totals = median(backlog.costs_s), backlog.gateway.totals()
            figure(backlog.name,
                   f"{cost_s * 1000:.2f} ms of processor a message of "
                   f"{totals['merged'] / backlog.gateway.row('spaces/S1')['attempts']:.0f} calls, "
                   f"{cost_s / median(backlogs[0].costs_s):.2f} x; "
                   f"peak {peak_mib(backlog.gateway.process.pid):.0f} MiB")


if __name__ == "__main__":
    main()
    costs()

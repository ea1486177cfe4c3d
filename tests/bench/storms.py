"""How late alerts are with no settings, beside posting straight to the emulator.

The emulator takes one write a second in a space, and is 20-60 ms away in each direction.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from rig import WEBHOOK, Emulator, figure, poll_until, serving, workplace
from support import unfold

TEXT_BYTES, CARD_BYTES = 80, 1200
THREAD = "&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD&threadKey="
APP = {"Authorization": "Bearer app"}
# Only the wait of an alert with this name is measured, where a load has one.
WATCHED = "watched"


@dataclass
class Post:
    at_s: float
    name: str
    query: str = WEBHOOK
    headers: dict[str, str] = field(default_factory=dict)
    space: str = "AAAA"
    kind: str = "text"

    def body(self) -> dict[str, Any]:
        words = f"[{self.name}] The disk is full "
        card = {"sections": [{"widgets": [{"textParagraph": {
            "text": words.ljust(CARD_BYTES - 70, ".")}}]}]}
        return {"cards": {"cards": [card]}, "cardsV2": {"cardsV2": [{"card": card}]}}.get(
            self.kind, {"text": words.ljust(TEXT_BYTES, ".")})

    def request(self) -> tuple[str, str, dict[str, Any], dict[str, str]]:
        verb, message = ("PATCH", "/M") if self.kind == "edit" else ("POST", "")
        return (verb, f"/v1/spaces/{self.space}/messages{message}{self.query}", self.body(),
                self.headers)


def letters(number: int) -> str:
    """A name with no digit in it, so that no two texts fold into one entry."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def storm() -> Iterator[Post]:
    for number in range(600):
        yield Post(number / 10, letters(number))
        if number == 450:
            yield Post(45.05, "page")


def behind_threads(query: str, headers: dict[str, str]) -> Iterator[Post]:
    yield from (Post(0, letters(number), f"{WEBHOOK}{THREAD}{number}", {"User-Agent": "cron"})
                for number in range(60))
    yield Post(2, WATCHED, query, {"User-Agent": "deploy", **headers})


def hosts() -> Iterator[Post]:
    return (Post(number / 10, letters(number), headers={"X-Forwarded-For": f"127.0.1.{number}"})
            for number in range(200))


def three_kinds() -> Iterator[Post]:
    return (Post(number / 10, letters(number), kind=("text", "cards", "cardsV2")[number % 3])
            for number in range(300))


def four_spaces() -> Iterator[Post]:
    return (Post(0, letters(number), space=f"S{number % 4}") for number in range(100))


def edits() -> Iterator[Post]:
    return (Post(step / 5, WATCHED if step == 99 else letters(step), "?updateMask=text",
                 {**APP, "Prefer": "respond-async"}, kind="edit") for step in range(100))


def play(posts: Iterable[Post], through_gateway: bool) -> str:
    with ExitStack() as stack:
        program = stack.enter_context(workplace())
        server = emulator = Emulator(program, "--latency", "20ms-60ms").start()
        stack.callback(emulator.stop)
        if through_gateway:
            # One machine can stand for many hosts only as their proxy.
            server = stack.enter_context(
                serving(program, emulator.url, {"gateway.trusted_proxies": "127.0.0.1"}))
        start, posted = time.time(), {}
        with ThreadPoolExecutor(100) as callers:
            for post in posts:
                time.sleep(max(start + post.at_s - time.time(), 0))
                posted[post.name] = time.time()
                callers.submit(server.request, *post.request())
        if through_gateway:
            poll_until(lambda: time.sleep(1) or server.totals()["delivered"] == len(posted), 900)
        return describe(emulator, posted)


def describe(emulator: Emulator, posted: dict[str, float]) -> str:
    shown = [(name, arrival["time"] - posted[name]) for arrival in emulator.arrivals()
             if arrival["status"] == 200
             for name in re.findall(r"\[(\w+)\] The disk", json.dumps(
                 [unfold([arrival["text"] or ""]), arrival.get("cards")]))]
    counts, waits_s = Counter(name for name, _ in shown), dict(shown)
    wait = (f"{waits_s[WATCHED]:.1f} s" if WATCHED in waits_s else "lost" if WATCHED in posted
            else f"longest wait {max(waits_s.values()):.1f} s")
    if "page" in posted:
        wait += f", the page {waits_s['page']:.1f} s" if "page" in waits_s else ", the page lost"
    return (f"{wait}; {sum(counts[name] == 1 for name in posted)} of {len(posted)} shown once, in "
            f"{len(emulator.messages())} messages; {emulator.refusals()} 429s")


def main() -> None:
    print("Storms: each alert's wait, through chatquota as installed and straight to the emulator")
    loads: dict[str, Callable[[], Iterator[Post]]] = {
        "600 texts in 60 s, and a page": storm,
        "a message behind 60 threads": lambda: behind_threads(WEBHOOK, {}),
        "a relayed call behind them": lambda: behind_threads(
            "", {**APP, "X-Goog-User-Project": "webhooks"}),
        "200 hosts, a text each in 20 s": hosts, "10 a second in three kinds": three_kinds,
        "100 texts into 4 spaces at once": four_spaces, "the last of 100 edits at 5/s": edits}
    with ThreadPoolExecutor(2 * len(loads)) as pool:
        results = {name: [pool.submit(play, load(), through) for through in (True, False)]
                   for name, load in loads.items()}
        for name, (ours, straight) in results.items():
            figure(name, f"chatquota: {ours.result()}")
            figure("", f"straight:  {straight.result()}")


if __name__ == "__main__":
    main()

"""The Queue view behind 100,000 waiting calls, by the processor time that the console takes."""

import re
import time
from contextlib import closing

from rig import (WEBHOOK, figure, instant_upstream, peak_mib, processor_s, seconds_of, serving,
                 workplace, wrk)
from support.terminal import Terminal

CALLS, SPACES, IDLE_S = 100_000, 10, 5
SETTINGS = {"quota.space_writes": "1/h"}
# Keys, the figure's name, and what shows that they have taken effect.
STEPS = [
    ("4", "opening it, over several frames", r"0 dead, \d+ waiting"),
    ("End", "to the last call", r"↑ \d+-\d+ of"),
    ("b", "group by sender", "OLDEST  SENDER"),
    ("b", "group by text, reading each", "is any number"),
    ("b", "no grouping", "GOES IN"),
    ("/ 9 7 %", "a filter, with the texts read", r"filter: 97%"),
    ("Enter X", "mark all", "marked"),
    ("d", "the prompt for a drop", "y drops"),
]


def main() -> None:
    print(f"Queue view: {CALLS:,} waiting calls over {SPACES} spaces")
    with workplace() as program, instant_upstream(program) as upstream, \
            serving(program, upstream, SETTINGS) as gateway:
        taken = 0
        while taken < CALLS + SPACES:
            taken += wrk(program, gateway.url, 64, 1, SPACES, WEBHOOK,
                         {"Prefer": "respond-async"}).requests
        figure("waiting", f"{gateway.totals()['waiting']:,}")

        def open_console() -> Terminal:
            console = Terminal(program, "top", "--db", gateway.db, columns=120, rows=40)
            console.wait_for("help")
            return console

        def measure(console: Terminal, keys: str, name: str, shown: str) -> None:
            before_s = processor_s(console.pid)
            console.press(*keys.split())
            console.wait_for(re.compile(shown))
            figure(name, f"{(processor_s(console.pid) - before_s) * 1000:.0f} ms")

        with closing(open_console()) as console:
            measure(console, "4", "the first frame", "GOES IN")
            console.wait_for(re.compile(STEPS[0][2]))
            before_s = processor_s(console.pid)
            time.sleep(IDLE_S)
            figure("keeping up, for each second",
                   f"{(processor_s(console.pid) - before_s) / IDLE_S * 1000:.0f} ms")
            measure(console, "/ q q", "a filter, reading every text", "filter: qq")
            figure("peak resident", f"{peak_mib(console.pid):.0f} MiB")

        def drop() -> None:
            console.press("y")
            console.wait_for("Dropped", timeout=300)

        with closing(open_console()) as console:
            for step in STEPS:
                measure(console, *step)
            figure("the drop, by the clock", f"{seconds_of(drop):.1f} s")


if __name__ == "__main__":
    main()

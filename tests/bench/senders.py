"""The Senders view under a flood, among 100,000 senders, by the console's processor time."""

import re
import subprocess
import time
from contextlib import closing

from rig import WEBHOOK, figure, instant_upstream, peak_mib, processor_s, serving, workplace
from support.terminal import Terminal

SENDERS, IDLE_S = 100_000, 5
# Of three calls, two are the flood's and one is from a new sender.
SCRIPT = """
local turn = 0
function request()
    turn = turn + 1
    local name = turn % 3 > 0 and "flood" or "job-{stem}-" .. turn
    return wrk.format("POST", "/v1/spaces/S" .. turn % 10 .. "/messages{query}",
        {{ Prefer = "respond-async", ["User-Agent"] = name }}, '{{"text": "the disk is full"}}')
end
"""


def main() -> None:
    print(f"Senders view: one flood among {SENDERS:,} senders, over 10 spaces")
    with workplace() as program, instant_upstream(program) as upstream, \
            serving(program, upstream) as gateway:
        gateway.cli("pause", "all")
        while gateway.query("SELECT count(*) FROM senders")[0][0] < SENDERS:
            script = program.new_path("load", ".lua")
            script.write_text(SCRIPT.format(stem=script.stem, query=WEBHOOK))
            subprocess.run(["wrk", "-t1", "-c64", "-d5s", "-s", script, gateway.url], check=True,
                           capture_output=True)
        totals = gateway.totals()
        figure("waiting", f"{totals['waiting']:,}")
        figure("offered in the last minute", f"{totals['offered_per_min']:,}")
        flood = gateway.status()["senders"][0]
        exact, = gateway.query("SELECT call_count FROM senders WHERE name = ?", flood["name"])[0]
        figure("the flood's calls, estimated / exact", f"{flood['waiting']:,} / {exact:,}")

        with closing(Terminal(program, "top", "--db", gateway.db, columns=120, rows=40)) as console:
            console.wait_for("f to act on it")
            for key, name, shown in [("1", "Overview", "Why"), ("8", "Senders", "The busiest")]:
                before_s = processor_s(console.pid)
                console.press(key)
                console.wait_for(re.compile(shown))
                time.sleep(IDLE_S)
                figure(f"{name}, for each second",
                       f"{(processor_s(console.pid) - before_s) / IDLE_S * 1000:.0f} ms")
            figure("peak resident", f"{peak_mib(console.pid):.0f} MiB")


if __name__ == "__main__":
    main()

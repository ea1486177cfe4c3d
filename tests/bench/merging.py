"""What making one merged message costs, with few calls waiting and with a million."""

import time
from contextlib import ExitStack, closing
from itertools import pairwise
from statistics import median

from rig import ALERT, WEBHOOK, figure, peak_mib, poll_until, processor_s, serving, workplace, wrk
from support.upstream import Reply, Request, Upstream

ROUNDS, MESSAGES_A_ROUND = 41, 7
BACKLOGS = (100, 1), (20_000, 10), (1_000_000, 10), (1_000_000, 10_000)  # calls, spaces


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
            self.gateway.webhook("S1", ALERT.replace("HOST", "abcdefghi"[number % 9]))
        self.readings_s = []
        self.gateway.cli("resume", "spaces/S1")
        poll_until(lambda: len(self.readings_s) >= MESSAGES_A_ROUND)
        self.gateway.cli("pause", "spaces/S1")
        self.costs_s += [after - before
                         for before, after in pairwise(self.readings_s[:MESSAGES_A_ROUND])]


def main() -> None:
    print("Merging: the processor time of one message")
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

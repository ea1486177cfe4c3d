"""Pages to other spaces, while a pause on 300,000 calls in 3,000 spaces is lifted."""

import time

from rig import WEBHOOK, figure, instant_upstream, poll_until, serving, workplace, wrk

CALLS, SPACES, PAGES = 300_000, 3000, 50


def main() -> None:
    print(f"Release: {PAGES} pages while {CALLS:,} calls in {SPACES:,} spaces are released")
    with workplace() as program, instant_upstream(program) as upstream, \
            serving(program, upstream) as gateway:
        gateway.cli("pause", "projects/webhooks")
        taken = 0
        while taken < CALLS:
            taken += wrk(program, gateway.url, 64, 1, SPACES, WEBHOOK).requests
        began = time.monotonic()
        gateway.cli("resume", "projects/webhooks")
        answers = []
        for page in range(PAGES):
            answers.append(gateway.webhook(f"PAGE{page}"))
            time.sleep(0.1)
        poll_until(lambda: gateway.totals()["delivered"] >= taken + PAGES, 300)
        figure("all delivered after", f"{time.monotonic() - began:.1f} s")
        [(longest_ms,)] = gateway.query(
            "SELECT max(took_ms) FROM call_log WHERE space LIKE '%PAGE%'")
        figure("pages", f"{sum(answer.status != 200 for answer in answers)} turned away; longest "
               f"answer {max(answer.seconds for answer in answers):.2f} s, "
               f"longest delivery {longest_ms / 1000:.2f} s")


if __name__ == "__main__":
    main()

"""Relay rate, added delay and durable intake, beside nginx with limit_req and an access log."""

from collections.abc import Callable
from statistics import median
from urllib.parse import urlsplit

from rig import (RAISED_QUOTAS, WEBHOOK, Load, Program, figure, instant_upstream, nginx, poll_until,
                 serving, workplace, wrk)

ROUNDS, SECONDS, CALLERS = 3, 5, 64
APP = {"Authorization": "Bearer token"}


def through_nginx(program: Program, upstream: str, callers: int) -> Load:
    http = f"""limit_req_zone $uri zone=spaces:10m rate=100000r/s;
               upstream chat {{ server {urlsplit(upstream).netloc}; keepalive {CALLERS};
                                keepalive_requests 100000000; }}"""
    location = """limit_req zone=spaces burst=1000 nodelay; access_log access.log;
                  proxy_pass http://chat; proxy_http_version 1.1; proxy_set_header Connection "";"""
    with nginx(program, location, http) as url:
        return wrk(program, url, callers, SECONDS, headers=APP)


def relayed(program: Program, upstream: str, callers: int) -> Load:
    with serving(program, upstream, RAISED_QUOTAS) as gateway:
        load = wrk(program, gateway.url, callers, SECONDS, headers=APP)
    assert gateway.query("SELECT count(*) FROM attempts WHERE status = 200")[0][0] >= load.requests
    return load


def queued(program: Program, upstream: str, callers: int) -> Load:
    """At the published quota, so the gateway also delivers a thousand calls a second."""
    with serving(program, upstream) as gateway:
        load = wrk(program, gateway.url, callers, SECONDS, query=WEBHOOK)
        poll_until(lambda: gateway.totals()["accepted"] >= load.requests)
    return load


def in_turns(*trials: tuple[Callable[[Program, str, int], Load], int]) -> list[Load]:
    """The median of each figure. Taking turns spreads the machine's moods over all trials."""
    rounds = []
    for _ in range(ROUNDS):
        with workplace() as program, instant_upstream(program) as upstream:
            rounds.append([trial(program, upstream, callers) for trial, callers in trials])
    return [Load(*map(median, zip(*(vars(load).values() for load in loads))))
            for loads in zip(*rounds)]


def main() -> None:
    print(f"Relay: 1,000 spaces, median of {ROUNDS} rounds of {SECONDS} s")
    peer, ours, durable, peer_alone, ours_alone = in_turns(
        (through_nginx, CALLERS), (relayed, CALLERS), (queued, CALLERS), (through_nginx, 1),
        (relayed, 1))
    figure(f"nginx, {CALLERS} callers", f"{peer.per_s:,.0f}/s")
    figure("relay rate", f"{ours.per_s:,.0f}/s, {ours.per_s / peer.per_s:.2f} x nginx")
    figure("durable intake", f"{durable.per_s:,.0f}/s, {durable.per_s / peer.per_s:.2f} x nginx")
    figure("added delay, one caller", f"p99 {ours_alone.p99_ms:.2f} ms, "
           f"{ours_alone.p99_ms - peer_alone.p99_ms:+.2f} ms on nginx")


if __name__ == "__main__":
    main()

"""The processor time of an idle gateway, and of a console beside htop."""

import threading
import time
from contextlib import closing

from rig import Gateway, Screen, figure, instant_upstream, processor_s, serving, workplace

SPACES, SECONDS = 200, 20
POSTS_PER_S = 40
REFRESH_TENTHS = 10  # the console draws once a second while no timer runs


def share_of_a_core(pids: list[int], screens: list[Screen]) -> list[float]:
    before = [processor_s(pid) for pid in pids]
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        time.sleep(0.05)
        for screen in screens:
            screen.read(0)
    return [(processor_s(pid) - start) / SECONDS for pid, start in zip(pids, before)]


def keep_active(gateway: Gateway, done: threading.Event) -> None:
    for number in range(2 * SECONDS * POSTS_PER_S):
        if not done.wait(1 / POSTS_PER_S):
            gateway.webhook(f"S{number % SPACES}")


def console_and_htop(gateway: Gateway) -> list[float]:
    for number in range(SPACES):
        gateway.webhook(f"S{number}")
    done = threading.Event()
    traffic = threading.Thread(target=keep_active, args=(gateway, done))
    traffic.start()
    program = gateway.program
    with closing(Screen(program, program.command(["top", "--db", gateway.db]))) as console, \
            closing(Screen(program, ["htop", "-d", str(REFRESH_TENTHS)])) as htop:
        console.wait_for(b"help")
        htop.wait_for(b"Quit")
        shares = share_of_a_core([console.process.pid, htop.process.pid], [console, htop])
    done.set()
    traffic.join()
    return shares


def main() -> None:
    print(f"At rest: {SECONDS} s each")
    with workplace() as program, instant_upstream(program) as upstream, \
            serving(program, upstream) as gateway:
        figure("idle gateway", f"{share_of_a_core([gateway.process.pid], [])[0]:.2%} of a core")
        ours, peer = console_and_htop(gateway)
        figure(f"console, {SPACES} active spaces",
               f"{ours:.2%} of a core, {ours / peer:.2f} x htop's {peer:.2%}")


if __name__ == "__main__":
    main()

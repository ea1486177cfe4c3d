"""Kills, a filling disk, orders and outages at once. Nothing acknowledged may be lost or doubled.

Two kinds of double are allowed, and counted: a message that went while the database could not be
written, and the rest of a message in doubt from which a member was dropped.

usage: scripts/soak [KILLS [SEED]]
"""

import random
import re
import resource
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPException
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from support import Gateway, Program, Reply, Upstream, google_error, poll_until  # noqa: E402
from support.digest import unfold  # noqa: E402
from support.upstream import Request  # noqa: E402

SETTINGS = {"quota.space_writes": "10/100ms", "retry.max_backoff": "20ms",
            "retry.adaptive": "false", "retry.max_retries": 100000, "gateway.reply_wait": "0s"}
SPACES = "ABC"
ROOM_BYTES = 1 << 20  # on a disk that is about to fill


class Google:
    """Honours requestIds, loses some replies, and rejects a few messages until they are retried."""

    def __init__(self, chance: random.Random) -> None:
        self.chance, self.lock = chance, threading.Lock()
        self.shown: Counter[int] = Counter()
        self.ids: set[str] = set()
        self.first_messages: dict[int, list[int]] = {}  # all that showed with each alert
        self.unrecorded: set[int] = set()
        self.down = self.calm = self.disk_is_short = False

    def respond(self, request: Request) -> Reply:
        with self.lock:
            luck = 1 if self.calm else self.chance.random()
            if self.down:
                return google_error(503)
            if request.query["requestId"] not in self.ids:
                if luck < 0.02:
                    return google_error(403)
                self.ids.add(request.query["requestId"])
                alerts = [int(number) for text in unfold([request.json["text"]])
                          for number in re.findall(r"alert-(\d+)", text)]
                self.shown.update(alerts)
                for alert in alerts:
                    self.first_messages.setdefault(alert, alerts)
                if self.disk_is_short and len(alerts) == 1:
                    self.unrecorded.update(alerts)
            return Reply(reset=luck < 0.07)


class Sender(threading.Thread):
    def __init__(self, gateway: Gateway, chance: random.Random) -> None:
        super().__init__(daemon=True)
        self.gateway, self.chance, self.going = gateway, chance, True
        self.receipts: dict[int, int | None] = {}  # each alert's call, if the answer named it
        self.turned_away: set[int] = set()

    def run(self) -> None:
        for number in range(10_000_000):
            if not self.going:
                return
            padding = "x" * self.chance.choice([10, 10, 10, 30000]) + "aab"[number % 3]
            agent = {"User-Agent": self.chance.choice(["cron", "cron", "ci"])}
            try:
                answer = self.gateway.webhook(self.chance.choice(SPACES),
                                              f"alert-{number} {padding}", headers=agent,
                                              timeout=30)
            except (OSError, HTTPException):
                time.sleep(0.005)
                continue
            if answer.status == 503:
                self.turned_away.add(number)
            else:
                self.receipts[number] = answer.json.get("id")
            time.sleep(0.002)


def make_trouble(gateway: Gateway, google: Google, chance: random.Random) -> None:
    choice = chance.randrange(12)
    target = f"spaces/{chance.choice(SPACES)}"
    if choice == 0:
        google.down = not google.down and chance.random() < 0.5
    elif choice in (1, 2):
        used = max(path.stat().st_size for path in gateway.db.parent.glob(f"{gateway.db.name}*"))
        limit = used + ROOM_BYTES if choice == 1 else 4096
        google.disk_is_short = True
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
    elif choice == 3:
        gateway.cli("queue", "retry", "all")
    elif choice == 4:
        gateway.cli("queue", chance.choice(["drop", "promote"]), target, "--yes",
                    "--match", f"alert-[0-9]*{chance.randrange(10)} ")
    elif choice == 5:
        gateway.cli(chance.choice(["pause", "merge"]), target, "--for", "1s")


def main(kills: int = 1000, seed: int = 1) -> None:
    chance = random.Random(seed)
    google = Google(random.Random(seed + 1))
    with tempfile.TemporaryDirectory() as directory, closing(Program(Path(directory))) as program, \
            closing(Upstream()) as upstream:
        upstream.respond = google.respond
        gateway = Gateway(program, upstream.url, settings=SETTINGS).start()
        try:
            sender = Sender(gateway, random.Random(seed + 2))
            sender.start()
            for _ in range(kills):
                make_trouble(gateway, google, chance)
                time.sleep(chance.uniform(0, 0.2))
                gateway.kill()
                upstream.requests.clear()
                gateway.start()
                google.disk_is_short = False
            sender.going, google.down, google.calm = False, False, True
            sender.join()
            gateway.wait_for_totals(600, waiting=0)
            gateway.cli("queue", "retry", "all")
            totals = gateway.wait_for_totals(600, waiting=0, dead=0)
            poll_until(lambda: gateway.request("GET", "/healthz").status == 200)
            dropped = {id for id, in gateway.query("SELECT id FROM calls WHERE outcome = 4")}
        finally:
            gateway.stop()

    lost = [alert for alert, id in sender.receipts.items()
            if not google.shown[alert] and id is not None and id not in dropped]

    def is_allowed(alert: int) -> bool:
        ids = [sender.receipts.get(other) for other in google.first_messages[alert]]
        return alert in google.unrecorded or (len(ids) > 1 and not dropped.isdisjoint(ids))

    repeats = [alert for alert, count in google.shown.items() if count > 1]
    doubled = [alert for alert in repeats if not is_allowed(alert)]
    sent_anyway = [alert for alert in sender.turned_away if google.shown[alert]]
    print(f"{kills} kills: {len(sender.receipts)} acknowledged, {len(sender.turned_away)} turned "
          f"away, {totals['merged']} merged, {totals['dropped']} dropped by order; "
          f"{len(lost)} lost, {len(doubled)} doubled, {len(sent_anyway)} sent after a 503; "
          f"{len(repeats) - len(doubled)} allowed doubles")
    assert not (lost or doubled or sent_anyway), (lost[:10], doubled[:10], sent_anyway[:10])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

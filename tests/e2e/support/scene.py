"""A database written from a script of calls, so that screens do not change when pacing does."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from .program import ROOT

START_MS = 1772373600000  # 2026-03-01 14:00:00 UTC; a scene's times are seconds from then
SPACE_WRITES, PROJECT_MESSAGE_WRITES = 0, 4
QUOTA, BACKOFF, PAUSE = 1, 4, 5
OUTCOMES = ("waiting", "delivered", "failed", "dead", "dropped")
LATENCY_S = 0.08


def instant(seconds: float) -> int:
    return START_MS + round(seconds * 1000)


@dataclass
class Try:
    sent: float
    status: int = 200
    backoff: float = 0

    @property
    def answered(self) -> float:
        return self.sent + LATENCY_S


@dataclass
class Call:
    project: str
    space: str
    accepted: float
    tries: list[Try] = field(default_factory=list)
    hold: int = QUOTA

    def outcome(self, at: float) -> str:
        last = self.tries[-1] if self.tries else None
        if not last or last.backoff or last.answered > at:
            return "waiting"
        return "delivered" if last.status == 200 else "dead"

    @property
    def quotas(self) -> int:
        return 1 << SPACE_WRITES | (self.project != "webhooks") << PROJECT_MESSAGE_WRITES

    def moments(self) -> Iterator[float]:
        yield self.accepted
        for attempt in self.tries:
            yield from (attempt.sent, attempt.answered, attempt.answered + attempt.backoff)


def tally(name: str, calls: list[Call], at: float) -> list[object]:
    """The columns that subjects and samples share."""
    calls = [call for call in calls if call.accepted <= at]
    outcomes = [call.outcome(at) for call in calls]
    sent = [(call, n, attempt) for call in calls for n, attempt in enumerate(call.tries, 1)
            if attempt.sent <= at]
    quota = SPACE_WRITES if name.startswith("spaces/") else PROJECT_MESSAGE_WRITES
    charged = sum(call.quotas >> quota & 1 for call, _, _ in sent if name != "all")
    backoff = max(((instant(attempt.answered + attempt.backoff), n) for _, n, attempt in sent
                   if attempt.answered <= at < attempt.answered + attempt.backoff),
                  default=(None, None))
    oldest = next((call for call in calls if call.outcome(at) == "waiting"), None)
    hold = ([instant(oldest.accepted), oldest.hold, SPACE_WRITES, f"spaces/{oldest.space}"]
            if oldest else [None] * 4)
    return [instant(at), *(outcomes.count(outcome) for outcome in OUTCOMES), len(sent),
            sum(attempt.status == 429 and attempt.answered <= at for _, _, attempt in sent),
            f"{quota}:{charged}" if charged else None, *hold, *backoff, None]


class Scene:
    def __init__(self, end: float, origin: str = "export") -> None:
        self.end, self.origin = end, origin
        self.calls: list[Call] = []
        # A scene's calls go one by one, as they do with this setting.
        self.settings = {"merge.after": "off"}
        self._amendments: list[str] = []
        self._rows: list[tuple[str, list[object]]] = []

    def insert(self, table: str, *values: object) -> None:
        self._rows.append((table, list(values)))

    def amend(self, sql: str) -> None:
        """Runs once all else is written."""
        self._amendments.append(sql)

    def run(self, start: float, end: float, stopped: bool = True) -> None:
        self.insert("runs", None, instant(start), instant(end), stopped, "http://127.0.0.1:8429",
                    "")

    def label(self, space: str, label: str) -> None:
        self.settings[f"space.{space}.label"] = label

    def control(self, target: str, at: float, rate: str | None = None, until: float | None = None,
                reason: str = "") -> None:
        self.insert("controls", None, target, "throttle" if rate else "pause", rate, instant(at),
                    until and instant(until), "oncall", reason, instant(at), *[None] * 4)

    def _subject_rows(self, number: int, name: str, calls: list[Call]) -> None:
        halves = sorted({-(-moment // 0.5) / 2 for call in calls for moment in call.moments()})
        tallies = [tally(name, calls, at) for at in halves if at <= self.end]
        self.insert("subjects", number, name, instant(calls[0].accepted), *tallies[-1])
        for columns in tallies:
            self.insert("samples", number, *columns)

    def _call_rows(self, number: int, call: Call, project: int, space: int) -> None:
        outcome = call.outcome(self.end)
        took = None if outcome == "waiting" else (
            instant(call.tries[-1].answered) - instant(call.accepted))
        self.insert("calls", number, instant(call.accepted), project, space, 1, call.quotas, None,
                    1, 1, 1, OUTCOMES.index(outcome), took)
        for n, attempt in enumerate(call.tries, 1):
            refused = attempt.status == 429
            trouble = (["hidden_limit", "RESOURCE_EXHAUSTED", round(attempt.backoff * 1000), n,
                        SPACE_WRITES] if refused else [None] * 5)
            self.insert("attempts", instant(attempt.sent), number, n, project, space, call.quotas,
                        round(LATENCY_S * 1000), attempt.status, *trouble)
        if outcome == "dead":
            self.insert("deaths", None, number, instant(call.tries[-1].answered), "refused",
                        call.tries[-1].status, None)
        if outcome != "delivered":
            self.insert("outbox", number, instant(call.accepted), len(call.tries), 0,
                        "403 PERMISSION_DENIED: The app is not a member of this space"
                        if outcome == "dead" else None, "POST", "/v1/", "", b"")

    def write(self, path: Path) -> Path:
        self.calls.sort(key=lambda call: call.accepted)
        subjects: dict[str, list[Call]] = defaultdict(list)
        for call in self.calls:
            for name in ("all", f"projects/{call.project}", f"spaces/{call.space}"):
                subjects[name].append(call)
        ids = {name: number for number, name in enumerate(subjects, 1)}
        for name, calls in subjects.items():
            self._subject_rows(ids[name], name, calls)
        for number, call in enumerate(self.calls, 1):
            self._call_rows(number, call, ids[f"projects/{call.project}"],
                            ids[f"spaces/{call.space}"])
        self.insert("methods", 1, "spaces.messages.create")
        self.insert("record", 1, self.origin, START_MS, instant(self.end), 0, len(self.calls))

        migrations = sorted(ROOT.glob("schema/*.sql"))
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA application_id = 0x43515441;"
                                   f"PRAGMA user_version = {len(migrations)};"
                                   + "".join(file.read_text() for file in migrations))
            for table, values in self._rows:
                # The values are for a table's first columns. Later ones take their defaults.
                columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
                database.execute(f"INSERT INTO {table} ({','.join(columns[:len(values)])})"
                                 f" VALUES ({','.join('?' * len(values))})", values)
            database.executemany(f"INSERT OR IGNORE INTO settings VALUES ({START_MS}, ?, ?)",
                                 self.settings.items())
            for sql in self._amendments:
                database.execute(sql)
        return path


def bad_afternoon(origin: str = "export") -> Scene:
    """At 14:05:30 it has a row in each state, a dead call, and a crash behind it."""
    scene = Scene(end=360, origin=origin)
    scene.run(0, 60, stopped=False)
    scene.run(150, 360)
    for space, label in (("AAAA", "ops-alerts"), ("BBBB", "releases"), ("CCCC", "noisy-cron"),
                         ("DDDD", "builds"), ("EEEE", "障害対応 🔥 cafe\u0301")):
        scene.label(space, label)
    scene.control("spaces/DDDD", 200, rate="10/min")
    scene.control("spaces/CCCC", 300, until=660, reason="cron is looping")

    def send(project: str, space: str, times: range) -> None:
        scene.calls += [Call(project, space, at + 0.1, [Try(at + 0.1)]) for at in times]

    send("webhooks", "AAAA", range(30, 58, 3))
    send("webhooks", "AAAA", range(270, 320, 2))
    send("webhooks", "CCCC", range(270, 300))
    send("ci-bot", "DDDD", range(204, 360, 6))
    send("deploy-bot", "EEEE", range(249, 360, 4))
    send("deploy-bot", "FFFF", range(160, 170))
    scene.calls += [
        Call("webhooks", "AAAA", 20, [Try(20, 429, 1.5), Try(21.6)], BACKOFF),
        Call("webhooks", "AAAA", 323.6, [Try(323.6, 429, 1.4), Try(325.1, 429, 2.7),
                                         Try(327.9, 429, 4.9), Try(332.9)], BACKOFF),
        *(Call("webhooks", "AAAA", 324 + n / 10, [Try(334 + n)]) for n in range(11)),
        *(Call("deploy-bot", "BBBB", 305 + n / 10, [Try(305.1 + n * 1.05)]) for n in range(50)),
        *(Call("webhooks", "CCCC", 300.1 + n, hold=PAUSE) for n in range(40)),
        Call("deploy-bot", "FFFF", 290, [Try(290, 403)]),
    ]
    return scene

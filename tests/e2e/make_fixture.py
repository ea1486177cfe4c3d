"""Saves a file of each kind. test_old_databases.py and test_upgrade.py know what is in them."""

import shutil
import tempfile
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

from support import ROOT, Gateway, Program, Reply, Upstream, google_error
from support.logs import SAMPLES, STORM, imported, rows

SETTINGS = {"space.OPS.label": "ops-alerts", "retry.max_backoff": "1s", "gateway.reply_wait": "0s"}


def live(gateway: Gateway, upstream: Upstream) -> None:
    upstream.script(google_error(429), google_error(429), Reply(), google_error(404),
                    google_error(400, "No such thread."), Reply())
    gateway.webhook("OPS", "delivered at the third try")
    gateway.wait_for_totals(delivered=1)
    gateway.post("GONE", "failed", project="bot")
    gateway.webhook("OPS", "dead")
    gateway.wait_for_totals(failed=1, dead=1)
    gateway.post("BUILDS", "delivered", project="bot")

    gateway.cli("throttle", "projects/bot", "10/min")
    gateway.cli("pause", "spaces/HELD", "--reason", "noisy cron")
    gateway.webhook("HELD", "dropped")
    gateway.cli("queue", "drop", "spaces/HELD", "--yes")
    gateway.webhook("HELD", "first waiting")
    gateway.webhook("HELD", "second waiting")
    gateway.wait_for_totals(delivered=2, dropped=1, waiting=2)


def record(program: Program) -> Path:
    """A short life of a gateway, which uses every table."""
    with (closing(Upstream()) as upstream,
          closing(Gateway(program, upstream.url, settings=SETTINGS)) as gateway):
        live(gateway.start(), upstream)
        gateway.stop()
        whole = program.new_path("record", ".db")
        gateway.query("VACUUM INTO ?", str(whole))
        shutil.copyfile(f"{gateway.db}-key", f"{whole}-key")
    return whole


def save(kind: str, made: Path) -> Path:
    """A fixture that exists is never replaced: it may be what a released version wrote."""
    [(version,)] = rows(made, "PRAGMA user_version")
    fixture = ROOT / f"tests/data/{kind}-{version:03}.db"
    if fixture.exists():
        print(f"Kept {fixture}. If its schema is unreleased, delete it to have it made again")
    else:
        for path in made.parent.glob(f"{made.name}-key"):  # seals only made-up tokens
            shutil.copyfile(path, f"{fixture}-key")
        shutil.copyfile(made, fixture)
        print(f"Saved {fixture}")
    return shutil.copyfile(fixture, made)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, closing(Program(Path(name))) as program:
        export, whatif = Path(name, "export.db"), Path(name, "whatif.db")
        recorded = save("record", record(program))
        [(start_ms,)] = rows(recorded, "SELECT history_from_ms FROM record")
        start = datetime.fromtimestamp(start_ms / 1000, timezone.utc)
        program("export", "--db", recorded, "-o", export,
                "--from", start.isoformat(timespec="milliseconds"),
                "--to", (start + timedelta(minutes=1)).isoformat(timespec="milliseconds"))
        save("export", export)
        history = save("import", imported(program, SAMPLES / "storm.csv"))
        program("whatif", "--db", history, STORM, "-o", whatif)
        save("whatif", whatif)


if __name__ == "__main__":
    main()

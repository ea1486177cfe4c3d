"""Data that lasts: databases of each schema version, backups, and the manual's queries."""

import re
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from support import ROOT, in_background, unfold
from support.logs import rows
from support.wire import undated

FIXTURES = sorted((ROOT / "tests/data").glob("record-*.db"))
TOTALS = {"accepted": 7, "delivered": 2, "waiting": 2, "failed": 1, "dead": 1, "dropped": 1,
          "attempts": 6, "http_429": 2, "merged": 0}
LONGEST = dict.fromkeys(["history.keep", "retry.keep_dead", "retry.expire_after"], "3650d")
SHAPE = """SELECT s.type, s.name, c.name, c.type FROM sqlite_schema s
           LEFT JOIN pragma_table_info(s.name) c WHERE s.name NOT LIKE 'sqlite%' ORDER BY 2, 3"""


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def old(request, upstream, start_gateway, tmp_path):
    """A gateway on a copy of a database that scripts/make-fixture made."""
    db = shutil.copyfile(request.param, tmp_path / "old.db")
    for key in request.param.parent.glob(f"{request.param.name}-key"):  # from schema 3 on
        shutil.copyfile(key, tmp_path / "old.db-key").chmod(0o600)
    return start_gateway(upstream, db=db, settings=LONGEST)


def test_each_released_version_has_its_fixture():
    versions = sorted(path.name[:3] for path in (ROOT / "schema").glob("*.sql"))
    if "(unreleased)" in (ROOT / "CHANGELOG.md").read_text():
        versions = versions[:max(len(FIXTURES), len(versions) - 1)]
    assert [path.name[7:10] for path in FIXTURES] == versions, "run scripts/make-fixture"


def test_an_upgrade_counts_each_senders_calls_and_deletes_senders_with_none(chatquota, tmp_path):
    db = shutil.copyfile(ROOT / "tests/data/record-002.db", tmp_path / "old.db")
    with closing(sqlite3.connect(db)) as database, database:
        database.execute("INSERT INTO senders (name) VALUES ('10.0.0.1 long-gone')")
    chatquota("pause", "all", "--db", db)
    counts = rows(db, "SELECT id, call_count FROM senders ORDER BY id")
    assert counts and counts == rows(db, "SELECT sender_id, count(*) FROM calls GROUP BY 1")


def test_it_ends_up_shaped_like_a_new_one(old, gateway):
    assert old.query(SHAPE) == gateway.query(SHAPE), "see Versions in docs/schema.md"
    assert old.query("PRAGMA integrity_check") == [("ok",)]


def test_its_history_is_whole(old):
    status = old.status()
    assert {name: status["totals"][name] for name in TOTALS} == TOTALS
    assert {(control["target"], control["rate"], control["reason"])
            for control in status["controls"]} == {
        ("projects/bot", "10/min", ""), ("spaces/HELD", None, "noisy cron")}

    incidents = {incident["cause"]: incident for incident in old.cli("incidents", "--json").json}
    assert incidents.keys() == {"hidden_limit", "dead_calls", "failed_calls", "gateway_down"}
    incident = incidents["hidden_limit"]
    assert (incident["spaces"], incident["http_429"]) == (["spaces/OPS"], 2)
    just_after = datetime.fromisoformat(incident["end"]) + timedelta(seconds=1)
    then = old.status("--at", just_after.isoformat(timespec="milliseconds"))
    assert [(row["label"], row["http_429"]) for row in then["spaces"]
            if row["name"] == "spaces/OPS"] == [("ops-alerts", 2)]
    assert "No such thread." in old.cli("queue", "list", "--dead", "--json").out


def test_its_queue_is_delivered(old, upstream):
    old.cli("resume", "spaces/HELD")
    old.cli("queue", "retry")
    old.wait_for_totals(delivered=5, waiting=0, dead=0)
    assert re.findall(r"\w+ waiting", "\n".join(unfold(upstream.texts("HELD")))) == [
        "first waiting", "second waiting"]
    assert undated(upstream.texts("OPS")) == ["dead"]
    assert {request.query["token"] for request in upstream.requests} == {"hook-token"}


def test_the_manual_lists_every_table_and_its_queries_work(gateway):
    manual = (ROOT / "docs/schema.md").read_text()
    with closing(sqlite3.connect(f"{FIXTURES[-1].as_uri()}?immutable=1", uri=True)) as database:
        refused, outcomes, slowest, controls = (
            database.execute(sql).fetchall() for sql in re.findall("```sql(.*?)```", manual, re.S))
    tables = {name for kind, name, *_ in gateway.query(SHAPE) if kind in ("table", "view")}
    assert set(re.findall(r"^\| `(\w+)`", manual, re.M)) == tables
    assert refused == [("spaces/OPS", 2)]
    assert outcomes == [("projects/bot", "delivered", 1), ("projects/bot", "failed", 1),
                        ("projects/webhooks", "dead", 1), ("projects/webhooks", "delivered", 1),
                        ("projects/webhooks", "dropped", 1), ("projects/webhooks", "waiting", 2)]
    assert [row[1] for row in slowest] == ["spaces/OPS", "spaces/BUILDS"]
    assert [row[:4] for row in controls] == [("projects/bot", "throttle", "10/min", ""),
                                             ("spaces/HELD", "pause", None, "noisy cron")]


def test_the_manuals_backup_of_a_busy_gateway_restores(upstream, start_gateway, tmp_path):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1000/s"})
    gateway.cli("pause", "all")
    texts = [str(number) for number in range(60)]
    for text in texts[:10]:
        gateway.webhook("A", text)
    sending = in_background(lambda: [gateway.webhook("A", text) for text in texts[10:]])
    commands = re.search("## Backup.*?```sh(.*?)```", (ROOT / "docs/production.md").read_text(),
                         re.S)[1].replace("/var/lib/chatquota/chatquota.db", gateway.db.name)
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True)
    sending.result()
    assert stat.S_IMODE((tmp_path / "backup.db").stat().st_mode) == 0o600

    # The new host's gateway has run, and has a key of its own that must not be lost.
    host, apart = tmp_path / "host", tmp_path / "apart"
    start_gateway(upstream, db=host / "chatquota.db").stop()
    own_key = (host / "chatquota.db-key").read_text()
    apart.mkdir()
    shutil.copy(f"{gateway.db}-key", apart / "chatquota.db-key")
    shutil.copy(tmp_path / "backup.db", apart)
    steps = re.findall(r"^sudo ((?:rm|install) .*/var/lib/chatquota/.*)",
                       (ROOT / "docs/production.md").read_text(), re.M)
    script = "\n".join(steps).replace("-o chatquota -g chatquota", "")
    subprocess.run(["sh", "-ec", script.replace("/var/lib/chatquota", str(host))], cwd=apart,
                   check=True)
    assert [spare.read_text() for spare in host.glob("*-key-spare*")] == [own_key]

    restored = start_gateway(upstream, db=host / "chatquota.db", settings=gateway.settings)
    restored.cli("resume", "all")
    delivered = restored.wait_for_totals(waiting=0)["delivered"]
    assert delivered >= 10 and upstream.texts() == texts[:delivered]

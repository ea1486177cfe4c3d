"""Files from an older version: reading leaves them alone, and only the lock's holder migrates."""

import fcntl
import os
import re
import shutil
import signal
import sqlite3
import struct
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from support import ROOT, Gateway, Program, Terminal, poll_until
from support.disk import Disk
from support.logs import SAMPLES, post, rows, write_log

DATA = ROOT / "tests/data"
NEWEST = len(list(ROOT.glob("schema/*.sql")))
LONGEST = dict.fromkeys(["history.keep", "retry.keep_dead", "retry.expire_after"], "3650d")
# Of each kind of file: calls accepted, delivered, and in the queue.
CONTENTS = {"record": (7, 2, 3), "export": (7, 2, 3), "import": (324, 212, 0),
            "whatif": (187, 187, 0)}


def copy(kind, directory, schema=1):
    """Copies a released file. The fixture of a gateway's database is a backup, which has no log."""
    directory.mkdir(exist_ok=True)
    db = shutil.copyfile(DATA / f"{kind}-{schema:03}.db", directory / f"{kind}.db")
    if kind == "record":
        with closing(sqlite3.connect(db)) as database:
            database.execute("PRAGMA journal_mode = WAL")
    return db


def version(db):
    return rows(db, "PRAGMA user_version")[0][0]


@pytest.fixture
def old(tmp_path):
    return copy("record", tmp_path / "old")


class Restricted(Program):
    """Goes by the modes of files, even as root."""

    def command(self, arguments):
        wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        return [*wrapper, *super().command(arguments)]


@contextmanager
def read_only(directory):
    for path in directory.iterdir():
        path.chmod(0o400)
    directory.chmod(0o500)
    try:
        yield
    finally:
        directory.chmod(0o700)


@contextmanager
def older_gateway(db):
    """Holds the lock of versions 0.1.0 and 0.2.0, and has the database open."""
    with open(f"{db}-lock", "w") as lock, closing(sqlite3.connect(db)) as database:
        database.execute("SELECT * FROM record").fetchall()
        fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0))
        yield


def read_with_every_command(program, db, kind):
    def run(command, *arguments):
        return program(command, "--db", db, *arguments)

    accepted, delivered, queued = CONTENTS[kind]
    totals = run("status", "--json").json["totals"]
    assert (totals["accepted"], totals["delivered"]) == (accepted, delivered)
    assert "spaces/" in run("status").out or kind == "record"  # whose calls are long past
    assert len(run("queue", "list", "--json").json) == queued
    assert sum(row["attempts"] for row in run("usage", "--json").json) > 0
    assert run("queue", "show", "2", "--json").json["id"] == 2
    incidents = run("incidents", "--json").json
    assert incidents[0]["id"] in run("report", incidents[0]["id"]).out
    assert run("whatif", "--json", "-o", "simulated.db").json["recorded"]["calls"] == accepted
    run("export", "-o", "exported.db", incidents[0]["id"])
    assert version(program.directory / "exported.db") == NEWEST
    assert program("status", "--db", "exported.db", "--json").json["totals"]["delivered"] > 0

    for command in (["top", "--db", db], ["replay", db]):
        with closing(Terminal(program, *command)) as console:
            console.wait_for("chatquota")
            for key, title in (("4", "STATE"), ("5", "EVENT"), ("6", "CAUSE")):
                console.press(key)
                assert ".db:" not in console.wait_for(title)
            console.press("q")
            assert console.wait_for_exit() == 0


@pytest.mark.parametrize("schema", [1, 2])
@pytest.mark.parametrize("kind", CONTENTS)
def test_every_reading_command_leaves_an_old_file_unchanged(chatquota, tmp_path, kind, schema):
    db = copy(kind, tmp_path / "old", schema)
    before = db.read_bytes()
    read_with_every_command(chatquota, db, kind)
    assert db.read_bytes() == before and version(db) == schema


@pytest.mark.parametrize("schema", [1, 2])
@pytest.mark.parametrize("kind", CONTENTS)
def test_every_reading_command_works_where_nothing_can_be_written(tmp_path, kind, schema):
    db = copy(kind, tmp_path / "old 100%?", schema)
    with closing(Restricted(tmp_path)) as program, read_only(db.parent):
        read_with_every_command(program, db, kind)
        program("pause", "all", "--db", db, status=1)
        assert list(db.parent.iterdir()) == [db]


@pytest.mark.parametrize("fixture", sorted(DATA.glob("*-[0-9][0-9][0-9].db")),
                         ids=lambda path: path.name)
def test_the_files_of_every_version_hold_the_same_calls(chatquota, tmp_path, fixture):
    db = shutil.copy(fixture, tmp_path)
    totals = chatquota("status", "--json", "--db", db).json["totals"]
    queued = chatquota("queue", "list", "--json", "--db", db).json
    assert (totals["accepted"], totals["delivered"], len(queued)) == CONTENTS[fixture.name[:-7]]


@pytest.mark.parametrize("kept", [["-wal"], ["-wal", "-shm"]], ids="".join)
def test_a_read_only_copy_is_read_with_its_log(tmp_path, old, kept):
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    with closing(sqlite3.connect(old)) as database:
        with database:
            database.execute("UPDATE controls SET reason = 'only in the log'")
        for suffix in ("", *kept):
            shutil.copy(f"{old}{suffix}", snapshot)
    with closing(Restricted(tmp_path)) as program, read_only(snapshot):
        assert "only in the log" in program("status", "--db", snapshot / old.name).out


@pytest.mark.parametrize("kind", ["export", "import", "whatif"])
def test_a_command_that_may_not_change_an_old_file_does_not_migrate_it(chatquota, tmp_path, kind):
    db = copy(kind, tmp_path / "old")
    before = db.read_bytes()
    for command in (["pause", "all"], ["resume", "all"], ["queue", "drop", "--yes"],
                    ["serve", "--upstream", "http://127.0.0.1:1", "--listen", "127.0.0.1:0"]):
        assert db.name in chatquota(*command, "--db", db, status=1).err
    assert db.read_bytes() == before


def test_an_import_adds_to_an_old_import_and_to_nothing_else(chatquota, tmp_path, old):
    db = copy("import", tmp_path / "old")
    assert "already imported" in chatquota("import", "--db", db, SAMPLES / "storm.csv").out
    log = write_log(chatquota, [(7200, post("NEW"), 200)])
    chatquota("import", "--db", db, log)
    totals = chatquota("status", "--db", db, "--json").json["totals"]
    assert totals["accepted"] == CONTENTS["import"][0] + 1
    chatquota("import", "--db", old, log, status=1)
    assert version(old) == 1


@pytest.mark.parametrize("command, sql", [
    (["pause", "all"], "SELECT count(*) = 3 FROM controls"),
    (["resume", "spaces/HELD"], "SELECT count(lifted_ms) = 1 FROM controls"),
    (["queue", "retry"], "SELECT count(*) = 3 FROM calls WHERE outcome = 0"),
    (["queue", "drop", "--yes"], "SELECT count(*) = 0 FROM outbox"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_with_the_gateway_down_a_change_migrates_first(chatquota, old, command, sql):
    chatquota(*command, "--db", old)
    assert version(old) == NEWEST and rows(old, sql) == [(1,)]


@pytest.mark.parametrize("schema", [1, 2])
def test_beside_an_older_gateway_a_command_says_to_restart_it(chatquota, tmp_path, schema):
    db = copy("record", tmp_path / "old", schema)
    with older_gateway(db):
        before = dump(db)
        for command in (["status"], ["queue", "list"], ["pause", "all"], ["resume", "spaces/HELD"],
                        ["queue", "drop", "--yes"], ["queue", "retry"], ["reload"],
                        ["serve", "--upstream", "http://127.0.0.1:1", "--listen", "127.0.0.1:0"]):
            assert "restart it" in chatquota(*command, "--db", db, status=1).err
        assert version(db) == schema and dump(db) == before


def test_the_copy_of_a_large_old_file_is_private_and_has_no_name(chatquota, tmp_path, old):
    with closing(sqlite3.connect(old)) as database, database:
        database.execute("UPDATE outbox SET body = zeroblob(5000000)")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    chatquota.env["SQLITE_TMPDIR"] = str(scratch)
    with closing(Terminal(chatquota, "top", "--db", old)) as console:
        console.wait_for("spaces/HELD")
        [held] = [fd for fd in Path(f"/proc/{console.pid}/fd").iterdir()
                  if os.readlink(fd).startswith(str(scratch))]
        assert (held.stat().st_mode & 0o777, held.stat().st_nlink) == (0o600, 0)
        assert not list(scratch.iterdir())


def test_an_export_has_the_new_columns_but_nothing_secret_from_them(chatquota, gateway):
    gateway.cli("pause", "all")
    gateway.request("POST", "/v1/spaces/A/messages?key=k&token=t&chatquota_urgent=true",
                    {"text": "hello"}, {"User-Agent": "cron/1.0"})
    gateway.webhook("B")
    gateway.cli("queue", "drop", "spaces/B", "--yes")
    gateway.stop()
    with closing(sqlite3.connect(gateway.db)) as database, database:
        database.execute("UPDATE orders SET pattern = 'SECRET', sender = '127.0.0.1'")
        database.execute("UPDATE calls SET merge_group = 0x1234567890")
    [(request_id, credential)] = gateway.query("SELECT request_id, credential FROM outbox")
    gateway.cli("export", "--from", "-1h", "-o", "out.db")
    export = chatquota.directory / "out.db"
    assert not re.search(f"SECRET|127.0.0.1|{request_id}".encode(), export.read_bytes())
    assert credential and rows(export, "SELECT credential FROM outbox") == [(0,)]
    [(sender, *facts)] = rows(export, "SELECT s.name, urgent, merge_group, (SELECT count(*) FROM"
                                      " orders) FROM calls JOIN senders s ON s.id = sender_id"
                                      " WHERE calls.id = 1")
    assert sender.startswith("sender-1 cron") and facts == [1, 0x7890, 1]


def test_an_open_console_follows_a_migration(upstream, start_gateway, open_terminal, old):
    console = open_terminal("top", "--db", old, columns=160)
    console.wait_for("spaces/HELD")
    gateway = start_gateway(upstream, db=old, settings=LONGEST)
    gateway.webhook("FRESH")
    console.wait_for(re.compile("LIVE.*FRESH", re.S))
    # Only a new column says that a control is planned.
    gateway.cli("pause", "spaces/FRESH", "--at", "2099-01-01T00:00:00Z")
    console.wait_for("will pause")
    console.press("P")
    console.wait_for("ause all")
    console.press("y", "Enter")
    poll_until(lambda: gateway.query("SELECT 1 FROM controls WHERE target = 'all'"),
               explain=console.screen)


def test_a_queued_call_keeps_its_request_id(upstream, start_gateway, old):
    ids = [parse_qs(urlsplit(target).query)["requestId"]
           for (target,) in rows(old, "SELECT target FROM outbox")]
    gateway = start_gateway(upstream, db=old, settings=LONGEST)
    gateway.cli("resume", "spaces/HELD")
    gateway.cli("queue", "retry")
    assert sorted(parse_qs(urlsplit(request.target).query)["requestId"]
                  for request in upstream.wait_for(3)) == sorted(ids)


def test_an_unfinished_order_by_ids_survives_the_migration(upstream, start_gateway, tmp_path):
    db = copy("record", tmp_path / "old", 2)
    first, middle, last = (call for (call,) in rows(db, "SELECT call_id FROM outbox ORDER BY 1"))
    with closing(sqlite3.connect(db)) as database, database:
        database.execute("INSERT INTO controls (target, action, from_ms, set_by, reason)"
                         " VALUES ('all', 'pause', 1, '', '')")
        database.execute("INSERT INTO orders (at_ms, action, given_by, target, first_id, last_id,"
                         " before_ms, dead_only, ids) VALUES (1, 'drop', '', 'all', ?, ?, ?, 0, ?)",
                         [first, last, 2 ** 62, f"{first} {last}"])
    gateway = start_gateway(upstream, db=db, settings=LONGEST)
    poll_until(lambda: gateway.query("SELECT call_id FROM outbox") == [(middle,)])
    poll_until(lambda: not gateway.query("SELECT 1 FROM order_ids"))


def dump(db):
    with closing(sqlite3.connect(db)) as database:
        return list(database.iterdump())


def test_a_kill_during_the_migration_leaves_the_old_database_whole(chatquota, upstream, old):
    before, disk = dump(old), Disk(chatquota)
    with disk.stalled(), subprocess.Popen(chatquota.command(["pause", "all", "--db", old]),
                                          env={**chatquota.env, **disk.env}) as command:
        try:
            disk.wait_for_sync()
        finally:
            command.send_signal(signal.SIGKILL)
    assert version(old) == 1 and dump(old) == before
    with closing(Gateway(chatquota, upstream.url, db=old, settings=LONGEST)) as gateway:
        assert gateway.start().totals()["waiting"] == 2


def test_without_room_nothing_is_migrated(chatquota, old):
    before = dump(old)
    done = subprocess.run(["prlimit", f"--fsize={old.stat().st_size + 100_000}",
                           *chatquota.command(["pause", "all", "--db", old])],
                          env=chatquota.env, capture_output=True, text=True)
    assert done.returncode == 1 and "is unchanged: upgrading it takes" in done.stderr
    assert version(old) == 1 and dump(old) == before

"""The database's files under a live gateway: deleted, replaced, or held open by a reader."""

import fcntl
import http.client
import os
import signal
import sqlite3
import struct
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from support import in_background, poll_until
from support.disk import Disk
from support.logs import rows
from support.wire import QUICK, receipt

LOCK_BYTE, CLAIM_BYTE = 0, 1  # of the database; see src/store/db/files.c
SQLITE_SHARED_BYTE = 2 ** 30 + 2


def paused(start_gateway, upstream, **options):
    gateway = start_gateway(upstream, settings=QUICK, **options)
    gateway.cli("pause", "all")
    for text in "12":
        receipt(gateway.webhook("AAAA", text))
    return gateway


def delete(gateway, suffixes):
    for suffix in suffixes:
        Path(f"{gateway.db}{suffix}").unlink()


def is_acknowledged(gateway, text):
    with suppress(OSError, http.client.HTTPException):
        return gateway.webhook("AAAA", text).status == 200
    return False


def delivered_after_a_restart(gateway, upstream):
    gateway.start().cli("resume", "all")
    gateway.wait_for_totals(waiting=0)
    assert gateway.query("PRAGMA integrity_check") == [("ok",)]
    return upstream.texts()


@contextmanager
def open_reader(db):
    with closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM record").fetchall()
        yield


@pytest.mark.parametrize("suffixes", [["-wal"], ["-shm"], ["-wal", "-shm"], [""],
                                      ["", "-wal", "-shm"]],
                         ids=["wal", "shm", "both", "database", "all"])
def test_a_deleted_file_ends_the_gateway_and_loses_nothing(upstream, start_gateway, suffixes):
    gateway = paused(start_gateway, upstream)
    delete(gateway, suffixes)
    assert not is_acknowledged(gateway, "3")
    assert gateway.wait() == 1 and "all that was acknowledged is saved" in gateway.log
    assert delivered_after_a_restart(gateway, upstream) == ["1", "2"]


def test_a_deleted_log_is_saved_past_an_open_reader(upstream, start_gateway):
    gateway = paused(start_gateway, upstream)
    with open_reader(gateway.db):
        receipt(gateway.webhook("AAAA", "3"))
        delete(gateway, ["-wal"])
        assert gateway.wait() == 1
    assert delivered_after_a_restart(gateway, upstream) == ["1", "2", "3"]


def test_a_command_right_after_the_deletion_does_no_harm(upstream, start_gateway):
    gateway = paused(start_gateway, upstream)
    delete(gateway, ["-wal", "-shm"])
    gateway.cli("throttle", "all", "500/s")
    assert gateway.wait() == 1
    assert delivered_after_a_restart(gateway, upstream) == ["1", "2"]
    assert [control["rate"] for control in gateway.status()["controls"]] == ["500/s"]


def test_a_log_deleted_during_a_sync_keeps_what_the_caller_was_told(chatquota, upstream,
                                                                    start_gateway):
    disk = Disk(chatquota)
    gateway = paused(start_gateway, upstream, env=disk.env)
    with disk.stalled():
        caller = in_background(is_acknowledged, gateway, "3")
        disk.wait_for_sync()
        delete(gateway, ["-wal"])
    expected = ["1", "2", "3"] if caller.result() else ["1", "2"]
    assert gateway.wait() == 1
    assert delivered_after_a_restart(gateway, upstream) == expected


def test_a_database_put_in_its_place_is_left_alone(upstream, start_gateway, tmp_path):
    gateway = paused(start_gateway, upstream)
    gateway.query("VACUUM INTO ?", str(tmp_path / "backup.db"))
    receipt(gateway.webhook("AAAA", "3"))
    (tmp_path / "backup.db").replace(gateway.db)
    assert gateway.wait() == 1 and "saved beside it" in gateway.log
    [saved] = tmp_path.glob(f"{gateway.db.name}-saved*")
    assert rows(saved, "SELECT count(*) FROM outbox") == [(3,)]
    assert delivered_after_a_restart(gateway, upstream) == ["1", "2"]


def test_an_open_reader_does_not_fail_a_clean_stop(upstream, start_gateway):
    gateway = paused(start_gateway, upstream)
    with open_reader(gateway.db):
        receipt(gateway.webhook("AAAA", "3"))
        gateway.stop()
    assert "may remain in its -wal file" in gateway.log
    assert delivered_after_a_restart(gateway, upstream) == ["1", "2", "3"]


def test_a_command_without_the_lock_never_checkpoints(upstream, start_gateway):
    gateway = paused(start_gateway, upstream)
    gateway.kill()
    before = gateway.db.read_bytes()
    gateway.cli("throttle", "all", "1/s")
    assert len(gateway.status()["controls"]) == 2
    assert gateway.db.read_bytes() == before


def test_no_checkpoint_follows_a_commit_that_met_another_writer(upstream, start_gateway):
    gateway = paused(start_gateway, upstream)
    with closing(sqlite3.connect(gateway.db)) as shell:
        shell.execute("BEGIN IMMEDIATE")
        before = gateway.db.stat()  # reading the file would release this process's locks
        poll_until(lambda: "database is locked" in gateway.log)
        after = gateway.db.stat()
    assert (after.st_size, after.st_mtime_ns) == (before.st_size, before.st_mtime_ns)
    poll_until(lambda: gateway.request("GET", "/healthz").status == 200)


def is_locked(file, byte):
    asked = struct.pack("hhqqi", fcntl.F_WRLCK, 0, byte, 1, 0)
    return struct.unpack("hhqqi", fcntl.fcntl(file, fcntl.F_OFD_GETLK, asked))[0] != fcntl.F_UNLCK


def test_serving_metrics_keeps_the_gateways_locks(gateway):
    """Without SQLite's shared lock, the next sqlite3 shell to close would delete the log."""
    assert gateway.request("GET", "/metrics").status == 200
    with gateway.db.open() as file:
        assert is_locked(file, LOCK_BYTE) and is_locked(file, SQLITE_SHARED_BYTE)


def test_a_starting_gateway_takes_an_order_over_from_a_command(upstream, start_gateway, chatquota,
                                                               cleanup):
    gateway = paused(start_gateway, upstream)
    gateway.stop()
    file = cleanup.enter_context(gateway.db.open())
    # The order is written while the lock is held. The command then gets the lock, but cannot write.
    with closing(sqlite3.connect(gateway.db)) as shell:
        with gateway.db.open("r+b") as lock:
            fcntl.fcntl(lock, fcntl.F_OFD_SETLK,
                        struct.pack("hhqqi", fcntl.F_WRLCK, 0, LOCK_BYTE, 1, 0))
            command = cleanup.enter_context(subprocess.Popen(
                chatquota.command(["queue", "drop", "all", "--yes", "--db", gateway.db]),
                env=chatquota.env, stdout=subprocess.PIPE, text=True))
            cleanup.callback(command.kill)
            poll_until(lambda: shell.execute("SELECT 1 FROM orders").fetchall())
            shell.execute("BEGIN IMMEDIATE")
        poll_until(lambda: is_locked(file, LOCK_BYTE))
        command.send_signal(signal.SIGSTOP)
        os.waitpid(command.pid, os.WUNTRACED)
    starting = in_background(gateway.start)
    poll_until(lambda: is_locked(file, CLAIM_BYTE) or starting.done())
    command.send_signal(signal.SIGCONT)
    starting.result()
    assert "Dropped 2 calls" in command.communicate()[0] and command.returncode == 0
    assert "queue drop on spaces/AAAA" in gateway.log
    gateway.wait_for_totals(waiting=0, dropped=2)

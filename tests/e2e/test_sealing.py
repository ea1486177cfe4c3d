"""Whoever can read the database, or a backup, gets no token."""

import os
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support import RESET, ROOT, Gateway, Reply, google_error, poll_until
from support.disk import Disk
from support.logs import rows
from support.named import named_webhook
from support.wire import ASYNC, MESSAGES, QUICK

SECRET = "Zq7xSecret"
LONGEST = dict.fromkeys(["history.keep", "retry.keep_dead", "retry.expire_after"], "3650d")


def key_of(gateway):
    return Path(f"{gateway.db}-key")


def leaks(directory, *secrets):
    return [path.name for path in directory.rglob("*") if path.is_file()
            and any(secret.encode() in path.read_bytes() for secret in secrets or [SECRET])]


def causes(gateway):
    return [cause for (cause,) in gateway.query("SELECT cause FROM deaths WHERE ended_ms IS NULL")]


def test_no_file_holds_a_credential_and_each_call_leaves_as_it_came(gateway, upstream, tmp_path):
    headers = {name: f"Bearer {SECRET}-{name}" for name in
               ("Authorization", "X-Goog-Api-Key", "Cookie", "X-Unheard-Of")}
    query = (f"threadKey=db&key={SECRET}1&token={SECRET}%3D&access_token={SECRET}3"
             f"&%74oken={SECRET}4&oauth_token={SECRET}5&requestId=mine")
    gateway.cli("pause", "all")
    gateway.request("POST", f"{MESSAGES}?{query}", {"text": "app"},
                    {**headers, **ASYNC, "Proxy-Authorization": SECRET})
    gateway.webhook("BBBB", "hook", SECRET)
    gateway.query("VACUUM INTO ?", str(tmp_path / "backup.db"))
    assert leaks(tmp_path) == []
    gateway.kill()

    upstream.respond = lambda request: google_error(400, f"{request.target} {request.headers}")
    gateway.start().cli("resume", "all")
    gateway.wait_for_totals(dead=2)
    app, hook = sorted(upstream.requests, key=lambda request: request.space)
    assert app.target == f"{MESSAGES}?{query}" and hook.query["token"] == SECRET
    assert {name: app.headers[name] for name in headers} == headers
    assert leaks(tmp_path) == []


def old_database(tmp_path, schema):
    """A released database, with tokens in its rows, its free pages and its log."""
    db = shutil.copyfile(ROOT / f"tests/data/record-{schema:03}.db", tmp_path / "source.db")
    old = tmp_path / "old"
    old.mkdir()
    with closing(sqlite3.connect(db, isolation_level=None)) as database:
        database.executescript(f"""
            PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF;
            UPDATE outbox SET target = target || '&access_token={SECRET}',
                              headers = headers || 'Cookie: {SECRET}' || char(10);
            UPDATE outbox SET body = CAST(body || printf('%*c', 1100000, ' ') AS BLOB)
            WHERE call_id = (SELECT min(call_id) FROM outbox);  -- a slice by itself
            CREATE TABLE gone AS WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000)
                SELECT target FROM n, outbox;
            PRAGMA wal_checkpoint; DROP TABLE gone""")
        for suffix in ("", "-wal"):
            shutil.copyfile(f"{db}{suffix}", old / f"chatquota.db{suffix}")
        targets = sorted(target for (target,) in database.execute("SELECT target FROM outbox"))
    assert sorted(leaks(old)) == ["chatquota.db", "chatquota.db-wal"]
    return old / "chatquota.db", targets


def send_all(gateway, upstream):
    gateway.cli("resume", "spaces/HELD")
    gateway.cli("queue", "retry")
    return sorted(request.target for request in upstream.wait_for(3))


@pytest.mark.parametrize("schema", [1, 2])
@pytest.mark.parametrize("migrated_by", ["gateway", "command"])
def test_an_upgrade_leaves_no_copy(chatquota, upstream, start_gateway, tmp_path, schema,
                                   migrated_by):
    db, targets = old_database(tmp_path, schema)
    if migrated_by == "command":
        chatquota("pause", "spaces/OTHER", "--db", db)
    gateway = start_gateway(upstream, db=db, settings=LONGEST)
    assert leaks(db.parent, SECRET, "token=", "key=", "Bearer") == []
    assert all(map(str.startswith, send_all(gateway, upstream), targets))


def test_a_kill_during_the_sealing_loses_nothing(chatquota, upstream, tmp_path):
    """One start is killed as it syncs its new key, and the next as it works on the database."""
    db, targets = old_database(tmp_path, 2)
    chatquota("pause", "spaces/OTHER", "--db", db)
    key, disk = Path(f"{db}-key"), Disk(chatquota)
    serve = chatquota.command(["serve", "--db", db, "--upstream", upstream.url,
                               "--listen", "127.0.0.1:0", *(f"--set={name}=3650d"
                                                            for name in LONGEST)])

    def kill_at_first_sync():
        with disk.stalled(), subprocess.Popen(serve, env={**chatquota.env, **disk.env}) as process:
            try:
                disk.wait_for_sync()
            finally:
                process.kill()

    kill_at_first_sync()
    assert not key.exists() and rows(db, "SELECT count(sealed) FROM outbox") == [(0,)]
    key.touch(0o600)
    key.write_text(os.urandom(32).hex())
    kill_at_first_sync()
    assert rows(db, "SELECT has_clear_tokens FROM record") == [(1,)]
    with closing(Gateway(chatquota, upstream.url, db=db, settings=LONGEST)) as gateway:
        gateway.start()
        assert leaks(db.parent) == []
        assert all(map(str.startswith, send_all(gateway, upstream), targets))


def test_copies_that_a_reader_keeps_are_erased_at_the_next_start(upstream, start_gateway, tmp_path):
    db, _ = old_database(tmp_path, 2)
    with closing(sqlite3.connect(db, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM record").fetchall()
        gateway = start_gateway(upstream, db=db, settings=LONGEST)
        assert "copies of tokens may remain" in gateway.log
        gateway.kill()
    gateway.start()
    assert leaks(db.parent) == []


def test_with_no_room_to_rewrite_the_file_it_starts_and_warns(chatquota, upstream, start_gateway,
                                                              tmp_path):
    db, _ = old_database(tmp_path, 2)
    chatquota("pause", "all", "--db", db)
    chatquota("queue", "retry", "--db", db)  # which empties the log of the migration
    gateway = start_gateway(upstream, db=db, settings=LONGEST,
                            wrapper=["prlimit", f"--fsize={2 * db.stat().st_size}"])
    assert "KiB of disk" in gateway.log
    assert gateway.query("SELECT count(sealed), has_clear_tokens FROM outbox, record") == [(3, 1)]


@pytest.mark.parametrize("stand_in", [None, "", "f" * 64], ids=["missing", "empty", "another"])
def test_nothing_is_lost_while_the_key_is_away(upstream, start_gateway, stand_in):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    gateway.webhook("AAAA", "before", "old-token")
    gateway.stop()
    key = key_of(gateway)
    right = key.read_text()
    key.unlink() if stand_in is None else key.write_text(stand_in)

    gateway.start().cli("pause", "spaces/BBBB")
    gateway.webhook("BBBB", "meanwhile", "new-token")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=1, waiting=1)
    assert causes(gateway) == ["no_key"] and str(key) in gateway.log
    assert "key_file" in gateway.cli("queue", "show", "1").out
    assert (key.read_text() if key.exists() else None) == stand_in

    key.touch()
    key.write_text(right)
    key.chmod(0o644)
    gateway.cli("queue", "retry", "1")
    poll_until(lambda: "chmod 600" in gateway.log)
    gateway.wait_for_totals(dead=1)
    key.chmod(0o600)
    gateway.cli("queue", "retry", "1")
    gateway.wait_for_totals(delivered=1)
    gateway.restart().cli("resume", "spaces/BBBB")
    assert [sent.query["token"] for sent in upstream.wait_for(2)] == ["old-token", "new-token"]


def test_status_warns_while_waiting_calls_lack_their_key(upstream, start_gateway, tmp_path):
    gateway = start_gateway(upstream, settings=named_webhook(tmp_path))
    gateway.cli("pause", "all")
    gateway.webhook("AAAA", "page", SECRET)
    gateway.request("POST", "/webhooks/ops", {"text": "needs no key"}, ASYNC)
    gateway.stop()
    away = key_of(gateway).rename(tmp_path / "away")
    gateway.start().webhook("BBBB", "under the spare key", SECRET)
    cure = "put gateway.key_file back"
    assert cure in gateway.cli("status", "--check", status=1).out
    assert cure in gateway.cli("status").out and gateway.status()["gateway"]["lacks_key"]

    away.rename(key_of(gateway))
    poll_until(lambda: cure not in gateway.cli("status").out)
    gateway.cli("status", "--check")

    gateway.stop()
    key_of(gateway).unlink()
    gateway.start().cli("status", "--check", status=1)
    gateway.cli("queue", "drop", "1", "--yes")
    poll_until(lambda: cure not in gateway.cli("status").out)


def test_queue_show_tells_the_whole_of_why_a_call_was_not_sent(upstream, start_gateway):
    gateway = start_gateway(upstream)
    upstream.respond = lambda request: google_error(401)
    gateway.request("POST", MESSAGES, {"text": "app"}, {**ASYNC, "Authorization": "Bearer old"})
    gateway.wait_for_totals(dead=1)
    gateway.stop()
    key_of(gateway).unlink()
    gateway.start().cli("queue", "retry")
    poll_until(lambda: causes(gateway) == ["no_key"])
    shown = gateway.cli("queue", "show", "1").out
    assert "no reply: Not sent: its token's key is missing or refused" in shown
    assert "dead: its token's key is missing or refused; put" in shown


def test_without_the_key_a_call_goes_via_a_webhook_in_its_thread(upstream, start_gateway, tmp_path):
    gateway = start_gateway(upstream, settings=named_webhook(tmp_path))
    gateway.cli("pause", "all")
    gateway.request("POST", f"{MESSAGES}?key=k&token=own&threadKey=db", {"text": "page"})
    gateway.request("POST", "/webhooks/ops", {"text": "named"})
    gateway.stop()
    key_of(gateway).unlink()
    assert "page" in gateway.cli("queue", "list", "--text").out
    gateway.start().cli("resume", "all")
    gateway.wait_for_totals(dead=1, delivered=1)
    gateway.cli("queue", "retry", "--via", "ops")
    named, retried = upstream.wait_for(2)
    assert (retried.query["token"], retried.query["threadKey"]) == (named.query["token"], "db")
    gateway.wait_for_totals(delivered=2)
    assert key_of(gateway.restart()).exists(), "nothing needs the lost key now"


def test_a_merged_message_in_doubt_outlasts_a_missing_key(upstream, start_gateway):
    gateway = start_gateway(upstream)
    gateway.cli("pause", "all")
    gateway.cli("merge", "spaces/AAAA")
    for text in ("one", "two", "three"):
        gateway.webhook("AAAA", text, SECRET)
    upstream.respond = lambda request: RESET
    gateway.cli("resume", "all")
    first = upstream.wait_for(1)[0]
    gateway.kill()
    upstream.respond = lambda request: Reply()
    away = key_of(gateway).rename(gateway.db.with_name("away"))
    gateway.start().wait_for_totals(dead=3)
    away.rename(key_of(gateway))
    gateway.cli("queue", "retry")
    gateway.wait_for_totals(delivered=3)
    assert "three" in first.json["text"]
    assert {(sent.target, sent.body) for sent in upstream.requests} == {(first.target, first.body)}


def test_a_key_that_is_not_the_gateways_alone_is_refused(chatquota, upstream, start_gateway,
                                                         tmp_path):
    key = tmp_path / "apart.key"
    gateway = start_gateway(upstream, settings={"gateway.key_file": key},
                            wrapper=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    gateway.stop()
    made = key.read_text()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600 and not key_of(gateway).exists()

    def refusal(path):
        return chatquota("serve", "--db", gateway.db, "--upstream", upstream.url, "--listen",
                         "127.0.0.1:0", "--set", f"gateway.key_file={path}", status=1).err

    for mode in (0o640, 0o604, 0o620):
        key.chmod(mode)
        assert f"chmod 600 {key}" in refusal(key)
        assert f"chmod 600 {key}" in chatquota("check", "--db", gateway.db, "--set",
                                               f"gateway.key_file={key}", status=1).err
    assert "is a directory" in refusal(tmp_path).lower()
    assert "cannot make the key" in refusal(tmp_path / "no" / "key")
    key.chmod(0o600)
    if os.geteuid() == 0:
        os.chown(key, 12345, -1)
        assert f"chown 0 {key}" in refusal(key)
    chatquota("check", "--db", gateway.db, "--set", f"gateway.key_file={key}")  # as any user
    assert key.read_text() == made

"""Tokens and message text are kept only while a queued call needs them."""

import gzip
import json
import random
import stat

from support import Reply, google_error, unfold
from support.wire import ASYNC, HOOK, MESSAGES, QUICK, UPLOAD, exchange, wire

MARKER = "Zq7xMarker"


def echo(request):
    """Refuses a call as its space's name says, and quotes all that it can."""
    body = gzip.decompress(request.body) if request.headers["Content-Encoding"] else request.body
    quoted = f"Invalid: {request.target} {request.headers['Authorization']} {body[:99]!r}"
    error = {"message": quoted, "status": MARKER, "details": [{"reason": MARKER}]}
    return Reply(int(request.space), {"error": error}, {"X-Echo": MARKER})


def files_with_marker(directory):
    return [path.name for path in directory.rglob("*")
            if path.is_file() and MARKER.encode() in path.read_bytes()]


def test_nothing_remains_of_a_finished_call(upstream, start_gateway, tmp_path):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 1})
    upstream.respond = echo
    text, token = f"the {MARKER}-text", f"{MARKER}-token"
    for space in ("200", "400", "429"):
        gateway.webhook(space, text, token)
        gateway.post(space, text, token=token)
        gateway.post(space, text * 999, token=token, headers=ASYNC)
        gateway.call("POST", MESSAGES.replace("AAAA", space),
                     gzip.compress(json.dumps({"text": text}).encode()),
                     {"Content-Encoding": "gzip", **ASYNC})
        gateway.call("POST", UPLOAD.replace("AAAA", space), text.encode(), ASYNC)
    for path in (f"/{MARKER}?token={token}", f"/v1/spaces/../{MARKER}", f"http://x/{MARKER}"):
        assert exchange(gateway, wire(path, text.encode())).status in (400, 404)
    gateway.wait_for_totals(delivered=5, failed=2, dead=8)

    listing = gateway.cli("queue", "list", "--json").out
    assert listing.count("Invalid: ") == 8
    shown = [listing, gateway.request("GET", "/metrics").text, gateway.log]
    shown += [gateway.cli(*command).out for command in (["queue", "list"], ["status"])]
    assert MARKER not in "".join(shown)
    assert files_with_marker(tmp_path), "the dead calls are still kept"
    gateway.cli("queue", "drop", "--yes")
    gateway.stop()
    assert files_with_marker(tmp_path) == []


def test_nothing_remains_among_waiting_calls_or_after_a_crash(upstream, start_gateway, tmp_path):
    """Rows of mixed sizes that grow and go make SQLite move their neighbours about."""
    gateway = start_gateway(upstream, settings=QUICK)
    chance = random.Random(1)
    gateway.cli("pause", "all")
    for number in range(150):
        space = chance.choice(["SENT", "DROPPED", "KEPT"])
        word = "kept-as-is" if space == "KEPT" else MARKER
        gateway.webhook(space, word * chance.choice([1, 9, 60, 900]), word)
    kept = gateway.cli("queue", "list", "spaces/KEPT", "--json").json
    upstream.script(*[google_error(503, "later " * 50), Reply()] * 10)
    gateway.cli("pause", "spaces/KEPT")
    gateway.cli("pause", "spaces/DROPPED")
    gateway.cli("resume", "all")
    dropped = len(gateway.cli("queue", "list", "spaces/DROPPED", "--json").json)
    gateway.wait_for_totals(waiting=len(kept) + dropped)
    gateway.kill()
    gateway.cli("queue", "drop", "spaces/DROPPED", "--yes")
    assert files_with_marker(tmp_path) == []

    gateway.start().cli("resume", "spaces/KEPT")
    gateway.wait_for_totals(waiting=0)
    assert len(unfold(upstream.texts("KEPT"))) == len(kept)


def test_the_database_is_private_whatever_the_umask(upstream, start_gateway, tmp_path):
    db = tmp_path / "state" / "new" / "chatquota.db"
    gateway = start_gateway(upstream, db=db, wrapper=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    gateway.request("POST", HOOK, {})
    assert {path.name: stat.S_IMODE(path.stat().st_mode)
            for path in (tmp_path / "state").rglob("*")} == {
        "new": 0o700, **{f"chatquota.db{end}": 0o600 for end in ("", "-wal", "-shm", "-key")}}

"""`queue retry --token-file` sends an app's calls whose bearer token ran out."""

import shutil
from pathlib import Path

import pytest

from support import ROOT, Reply, google_error
from support.wire import ASYNC, MESSAGES, QUICK

FRESH = "ya29.Zq7xFresh-token"


@pytest.fixture
def expired(upstream, start_gateway):
    """Calls 1 and 2 are an app's, and call 3 is a webhook's. All are dead."""
    def respond(request):
        is_fresh = request.headers.get_all("Authorization") == [f"Bearer {FRESH}"]
        return Reply() if is_fresh else google_error(401)

    upstream.respond = respond
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.post("AAAA", "in a header", token="stale", headers=ASYNC)
    gateway.request("POST", f"{MESSAGES}?access_token=stale&threadKey=db", {"text": "in the URL"},
                    ASYNC)
    gateway.webhook("AAAA")
    gateway.wait_for_totals(dead=3)
    return gateway


@pytest.mark.parametrize("gateway_is", ["running", "stopped"])
def test_dead_calls_go_under_a_fresh_token(expired, upstream, tmp_path, gateway_is):
    assert "queue retry 1 --token-file" in expired.cli("queue", "show", "1").out
    assert "--token-file" not in expired.cli("queue", "show", "3").out
    expired.cli("pause", "all")
    key = Path(f"{expired.db}-key")
    if gateway_is == "stopped":
        expired.stop()
    away = key.rename(tmp_path / "away")
    said = expired.cli("queue", "retry", "spaces/AAAA", "--token-file", "-", stdin=f"{FRESH}\n").out
    assert "Retrying 2 dead calls" in said and "1 call was left: it had no bearer token" in said
    assert expired.query("SELECT length(token) FROM orders") == [(0,)]
    assert not [path for path in tmp_path.rglob("*")
                if path.is_file() and FRESH.encode() in path.read_bytes()]
    away.rename(key)
    if gateway_is == "stopped":
        expired.start()
    expired.cli("resume", "all")
    expired.wait_for_totals(delivered=2, dead=1)
    first_ids = {request.query["requestId"] for request in upstream.requests[:3]}
    for again in upstream.requests[3:]:
        assert "stale" not in again.target and again.query["requestId"] in first_ids


def test_a_later_retry_keeps_or_replaces_the_fresh_token(expired, upstream, tmp_path):
    upstream.script(google_error(400, "bad: wrong-Zq7xToken"))
    expired.cli("queue", "retry", "1", "--token-file", "-", stdin="Bearer wrong-Zq7xToken")
    upstream.wait_for(4)
    expired.wait_for_totals(dead=3)
    assert "Zq7x" not in expired.cli("queue", "show", "1").out
    expired.cli("queue", "retry", "1")
    assert upstream.wait_for(5)[4].headers["Authorization"] == "Bearer wrong-Zq7xToken"
    expired.wait_for_totals(dead=3)
    (tmp_path / "token").write_text(FRESH)
    expired.cli("queue", "retry", "1", "--token-file", "token")
    expired.wait_for_totals(delivered=1)


def test_what_cannot_take_a_token_is_refused(expired):
    for arguments, token, cause in [
        ([], FRESH, "not all"), (["all"], FRESH, "not all"),
        (["3"], FRESH, "no bearer token"), (["1", "3"], FRESH, "no bearer token"),
        (["spaces/AAAA", "--match", "hello"], FRESH, "no bearer token"),
        (["1", "--via", "ops"], FRESH, "--via"),
        (["1"], "", "one bearer token"), (["1"], f"{FRESH}\nX-More: 1", "one bearer token"),
        (["1"], f"{FRESH}\0x", "one bearer token"), (["1"], '{"a":"b"}', "one bearer token"),
        (["1"], "x" * 5000, "at most"),
    ]:
        done = expired.cli("queue", "retry", *arguments, "--token-file", "-", stdin=token,
                           status=None)
        assert done.status and cause in done.err and FRESH not in done.err, arguments
    said = expired.cli("queue", "retry", "1", "--token-file", FRESH, status=1).err
    assert "cannot read" in said and FRESH not in said
    said = expired.cli("queue", "drop", "1", "--token-file", "-", status=2).err
    assert "does not go with" in said
    assert expired.query("SELECT count(*) FROM orders") == [(0,)]


def test_an_older_database_needs_a_gateway_first(chatquota, tmp_path):
    db = shutil.copyfile(ROOT / "tests/data/record-002.db", tmp_path / "old.db")
    assert "start the gateway first" in chatquota(
        "queue", "retry", "spaces/HELD", "--token-file", "-", "--db", db, stdin=FRESH, status=1).err

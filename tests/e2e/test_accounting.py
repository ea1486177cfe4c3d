"""What callers are told is true: a receipt follows a sync, and the tallies match the rows."""

import threading
from collections import Counter

import pytest

from support import Reply, google_error, holds_for, in_background
from support.disk import Disk
from support.gateway import OUTCOMES
from support.wire import ASYNC, QUICK, receipt, refusal

OUTCOME_CODES = ("waiting", "delivered", "failed", "dead", "dropped")


@pytest.mark.parametrize("headers, status", [({}, 200), (ASYNC, 202)], ids=["webhook", "async"])
def test_a_receipt_waits_for_a_sync(chatquota, upstream, start_gateway, headers, status):
    disk = Disk(chatquota)
    gateway = start_gateway(upstream, settings=QUICK, env=disk.env)
    gateway.cli("pause", "all")
    # A new log syncs its header whatever the setting, so the first call proves nothing.
    receipt(gateway.webhook("AAAA", "first"))
    with disk.stalled():
        caller = in_background(gateway.webhook, "AAAA", "second", headers=headers)
        disk.wait_for_sync()
        holds_for(0.7, lambda: not caller.done())
    receipt(caller.result(), status)


def test_a_queued_call_is_not_sent_before_its_sync(chatquota, upstream, start_gateway):
    disk = Disk(chatquota)
    gateway = start_gateway(upstream, settings=QUICK, env=disk.env)
    gateway.webhook("AAAA", "first")
    with disk.stalled():
        caller = in_background(gateway.webhook, "BBBB", "second")
        disk.wait_for_sync()
        holds_for(0.7, lambda: upstream.texts() == ["first"] and not caller.done())
    assert caller.result().status == 200 and upstream.texts() == ["first", "second"]


def outcomes_in_rows(gateway):
    """By subject, counted from `calls` alone."""
    counts = {}
    for project, space, outcome in gateway.query(
            "SELECT p.name, s.name, outcome FROM calls JOIN subjects p ON p.id = project_id"
            " JOIN subjects s ON s.id = space_id"):
        for name in ("all", project, space):
            counts.setdefault(name, Counter())[OUTCOME_CODES[outcome]] += 1
    return counts


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_the_tallies_match_the_rows_and_what_callers_were_told(upstream, start_gateway, end):
    gateway = start_gateway(upstream, settings={
        **QUICK, "gateway.hold": "300ms", "gateway.max_waiting_per_space": 4})
    limited_once = threading.Event()

    def respond(request):
        if request.space == "BUSY" and not limited_once.is_set():
            limited_once.set()
            return google_error(429)
        return google_error(403) if request.space == "BAD" else Reply()

    upstream.respond = respond
    gateway.cli("pause", "spaces/HELD")
    gateway.cli("pause", "spaces/GONE")
    told = Counter()
    for _ in range(3):
        assert "name" in gateway.post("GOOD", project="bot").json
        assert "name" in gateway.webhook("GOOD").json
        assert gateway.post("BAD", project="bot").status == 403
        assert gateway.webhook("BAD").status == 403
        receipt(gateway.webhook("GONE"))
        told.update(delivered=2, failed=1, dead=1, dropped=1)
    assert "name" in gateway.post("BUSY").json
    assert refusal(gateway.post("HELD"), 429)
    held = [receipt(gateway.webhook("HELD")) for _ in range(4)]
    told.update(delivered=1, failed=1, waiting=4)
    # Requests that were turned away are in no total.
    assert refusal(gateway.webhook("HELD"), 503)
    assert gateway.webhook("GOOD", headers={f"X-{n}": "1" for n in range(201)}).status == 431
    assert gateway.cli("queue", "drop", "spaces/GONE", "--yes", "--json").json["dropped"] == 3
    gateway.wait_for_totals(**told)
    getattr(gateway, end)()

    status = gateway.start().status()
    rows = outcomes_in_rows(gateway)
    assert rows["all"] == told and status["totals"]["accepted"] == told.total()
    shown = {"all": status["totals"],
             **{row["name"]: row for row in status["spaces"] + status["projects"]}}
    assert {name: +Counter({outcome: row[outcome] for outcome in OUTCOMES})
            for name, row in shown.items()} == rows

    stored = gateway.query("SELECT id, outcome FROM calls WHERE outcome IN (0, 3) ORDER BY id")
    assert [(id,) for id, _ in stored] == gateway.query("SELECT call_id FROM outbox ORDER BY 1")
    assert [id for id, outcome in stored if OUTCOME_CODES[outcome] == "waiting"] == held
    assert gateway.query("SELECT count(*), sum(status = 429) FROM attempts") == [
        (len(upstream.requests), 1)] == [(status["totals"]["attempts"],
                                          status["totals"]["http_429"])]

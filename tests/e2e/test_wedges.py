"""A full or stalled disk, a bad message and a crowded space: none may stop the rest for long."""

import resource
import signal
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from support import Reply, google_error, holds_for, in_background, poll_until
from support.disk import Disk
from support.wire import ASYNC, HOOK, MEMBERS, QUICK, pid, receipt, refusal

FILE_LIMIT = 3 << 20


def health(gateway):
    return gateway.request("GET", "/healthz")


def change(gateway, script):
    with closing(sqlite3.connect(gateway.db, timeout=30)) as database:
        database.executescript(script)


def fill_disk(gateway):
    """Gives the texts that were acknowledged."""
    resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE, (FILE_LIMIT, FILE_LIMIT))
    texts = []
    for number in range(FILE_LIMIT // 30000 + 1):
        answer = gateway.webhook("AAAA", text := f"{number} {'x' * 30000}")
        if answer.status != 200:
            assert "gateway.disk_reserve" in refusal(answer, 503) and len(texts) > 20
            return texts
        texts.append(text)
    raise AssertionError("the disk never filled")


def test_a_queue_that_fills_its_disk_drains_and_takes_calls_again(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "gateway.reply_wait": "0s"})
    delivered = []
    upstream.respond = lambda request: google_error(503)
    texts = fill_disk(gateway)
    receipt(gateway.webhook("QUIET", "a quiet space still gets in"))
    poll_until(lambda: "disk is nearly full" in gateway.log and health(gateway).status == 503)
    poll_until(lambda: "nearly full" in gateway.cli("status").out)
    assert "\nchatquota_disk_reserve_bytes 1" in gateway.request("GET", "/metrics").text

    upstream.respond = lambda request: delivered.append(request) or Reply()
    gateway.wait_for_totals(delivered=len(texts) + 1, waiting=0)
    poll_until(lambda: health(gateway).status == 200)
    assert gateway.restart().webhook("AAAA", "after").status == 200
    gateway.wait_for_totals(waiting=0)
    assert [sent.json["text"] for sent in delivered if sent.space == "AAAA"] == [*texts, "after"]


def test_a_drop_larger_than_the_free_space_is_carried_out(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    texts = fill_disk(gateway)
    assert gateway.cli("queue", "drop", "all", "--yes", "--json").json["dropped"] == len(texts)
    poll_until(lambda: gateway.webhook("AAAA", "x" * 30000).status == 200)
    assert not upstream.requests


def test_room_is_held_until_a_commit_fails(upstream, start_gateway):
    def held_bytes():
        total = 0
        for path in Path(f"/proc/{pid(gateway)}/fd").iterdir():
            with suppress(FileNotFoundError):
                total += path.stat().st_blocks * 512 * str(path.readlink()).endswith("(deleted)")
        return total

    gateway = start_gateway(upstream, settings={"gateway.disk_reserve": "2MiB"})
    assert held_bytes() >= 1 << 20
    limits = resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE)
    resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE, (4096, limits[1]))
    poll_until(lambda: health(gateway).status == 503)
    assert held_bytes() == 0
    resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE, limits)
    poll_until(lambda: health(gateway).status == 200 and held_bytes())


def test_a_moved_database_is_not_replaced_beside_its_log(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    receipt(gateway.webhook("AAAA"))
    gateway.kill()
    moved = gateway.db.rename(gateway.db.with_name("elsewhere"))
    start = gateway.cli("serve", "--listen", "127.0.0.1:0", "--upstream", upstream.url, status=1)
    assert "put the database back" in start.err
    moved.rename(gateway.db)
    gateway.start().wait_for_totals(waiting=1)


def test_no_receipt_follows_an_emptied_log(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    receipt(gateway.webhook("AAAA"))
    Path(f"{gateway.db}-wal").write_bytes(b"")
    with suppress(ConnectionError):  # its next heartbeat may end it first
        assert gateway.webhook("AAAA").status == 503
    assert gateway.wait() == 1 and "no retry can mend" in gateway.log


def test_calls_are_taken_between_the_slices_of_an_order(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    receipt(gateway.webhook("AAAA"))
    gateway.stop()
    change(gateway, """
        CREATE TEMP TABLE n AS WITH RECURSIVE n (id) AS
            (SELECT 2 UNION ALL SELECT id + 1 FROM n WHERE id < 20000) SELECT id FROM n;
        INSERT INTO calls (id, accepted_ms, project_id, space_id, method_id, quotas, writes,
                           repeatable, queued, outcome)
        SELECT n.id, accepted_ms, project_id, space_id, method_id, quotas, 1, 1, 1, 0 FROM n, calls;
        INSERT INTO outbox (call_id, queued_ms, verb, target, headers, body)
        SELECT n.id, queued_ms, verb, target, headers, body FROM n, outbox;
        UPDATE subjects SET waiting = 20000; UPDATE record SET last_call_id = 20000""")
    drop = in_background(gateway.start().cli, "queue", "drop", "spaces/AAAA", "--yes", "--json")
    partly_dropped = set()
    while not drop.done():
        receipt(gateway.webhook("BBBB"))
        partly_dropped |= set(gateway.query("SELECT calls FROM orders WHERE done_ms IS NULL"))
    assert drop.result().json["dropped"] == 20000 and len(partly_dropped) > 3


def test_a_fault_that_no_retry_can_mend_ends_the_gateway(upstream, start_gateway):
    gateway = start_gateway(upstream)
    change(gateway, "DROP TABLE outbox")
    refusal(gateway.webhook("AAAA"), 503)
    assert gateway.wait() == 1
    assert "no retry can mend" in gateway.log and "outbox" in gateway.log


@pytest.mark.parametrize("ending", ["the disk comes back", "a stop"])
def test_a_stalled_disk_is_told_and_what_it_held_is_never_sent(chatquota, upstream, start_gateway,
                                                               ending):
    disk = Disk(chatquota)
    gateway = start_gateway(upstream, settings=QUICK, env=disk.env)
    with disk.stalled():
        held = in_background(gateway.webhook, "AAAA", "in the stalled commit")
        disk.wait_for_sync()
        behind = in_background(gateway.webhook, "AAAA", "behind it")
        assert "stalled" in refusal(held.result(), 503) and behind.result().status == 503
        assert "stalled" in refusal(health(gateway), 503) and "disk has stalled" in gateway.log
        assert gateway.post("BBBB", "relayed").status == 200
        if ending == "a stop":
            gateway.signal(signal.SIGTERM)
            assert gateway.wait() == 1
    if ending == "a stop":
        gateway.start()
    poll_until(lambda: health(gateway).status == 200)
    gateway.webhook("AAAA", "after")
    gateway.restart().wait_for_totals(waiting=0)
    assert upstream.texts() == ["relayed", "after"]


def test_a_stall_shows_in_the_health_check_with_no_call_coming(chatquota, upstream, start_gateway):
    disk = Disk(chatquota)
    gateway = start_gateway(upstream, env=disk.env)
    with disk.stalled():
        poll_until(lambda: health(gateway).status == 503)


def test_a_message_that_always_draws_a_500_is_passed(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 3})
    upstream.respond = lambda sent: google_error(500) if b"poison" in sent.body else Reply()
    gateway.cli("pause", "all")
    for text in ("poison", *"12345"):
        gateway.webhook("AAAA", text)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=5, dead=1)
    assert upstream.texts()[:4] == ["poison"] * 3 + ["1"] and upstream.texts().count("poison") == 4
    assert [text for text in upstream.texts() if text != "poison"] == list("12345")


def test_each_further_bad_message_costs_one_attempt(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 3})
    upstream.respond = lambda sent: google_error(500) if b"bad" in sent.body else Reply()
    gateway.cli("pause", "all")
    for text in ("bad 1", "bad 2", "bad 3", "good"):
        gateway.webhook("AAAA", text)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=1, dead=3)
    assert upstream.texts()[:6] == ["bad 1"] * 3 + ["bad 2", "bad 3", "good"]


@pytest.mark.parametrize("status", [502, 503, 504])
def test_an_outage_keeps_the_order_and_kills_nothing(upstream, start_gateway, status):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 3})
    upstream.script(*[google_error(status)] * 10)
    gateway.webhook("AAAA", "1")
    gateway.webhook("AAAA", "2")
    gateway.wait_for_totals(delivered=2)
    assert upstream.texts() == ["1"] * 11 + ["2"]


def test_a_call_that_is_always_aborted_runs_out_of_retries(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 3})
    aborted = Reply(409, {"error": {"code": 409, "status": "ABORTED"}})
    upstream.respond = lambda sent: aborted if b"contested" in sent.body else Reply()
    gateway.webhook("AAAA", "contested")
    gateway.webhook("AAAA", "next")
    gateway.wait_for_totals(delivered=1, dead=1, attempts=5)


@pytest.mark.parametrize("limit", ["max_held", "max_waiting"])
@pytest.mark.parametrize("crowd", ["spaces/AAAA", "projects/busy"])
def test_one_crowded_space_or_project_leaves_room_for_others(upstream, start_gateway, limit, crowd):
    gateway = start_gateway(upstream, settings={**QUICK, f"gateway.{limit}": 8,
                                                "gateway.hold": "1m"})
    gateway.cli("pause", crowd)
    spaces = ["AAAA" if crowd.startswith("spaces") else f"S{number}" for number in range(9)]
    callers = [in_background(gateway.post, space, project="busy") for space in spaces[:8]]
    gateway.wait_for_totals(waiting=8)
    assert limit in refusal(gateway.post(spaces[8], project="busy"), 503)
    other = "busy" if crowd.startswith("spaces") else "quiet"
    assert gateway.post("BBBB", project=other).status == 200
    gateway.cli("resume", crowd)
    assert [caller.result().status for caller in callers] == [200] * 8


def test_dead_calls_that_are_dropped_for_their_age_share_one_order(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.keep_dead": "0s"})
    upstream.respond = lambda request: google_error(404)
    for count in (1, 2, 3):
        gateway.webhook("AAAA")
        gateway.wait_for_totals(dropped=count)
    assert gateway.query("SELECT given_by, calls FROM orders") == [("retry.keep_dead", 3)]


def test_a_web_page_is_no_delivery_of_a_queued_call(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    page = Reply(body=b"<html>Please log in</html>", headers={"Content-Type": "text/html"})
    upstream.script(page, Reply(), page)
    receipt(gateway.webhook("AAAA"))
    gateway.wait_for_totals(delivered=1, attempts=2)
    assert gateway.post("AAAA").body == page.body


def test_a_request_that_cannot_be_read_ends_alone_and_is_no_outage(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    lost, _ = (receipt(gateway.webhook("AAAA", text)) for text in ("lost", "next"))
    change(gateway, f"DELETE FROM outbox WHERE call_id = {lost}")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=1, delivered=1)
    assert upstream.texts() == ["next"]
    assert f"call {lost} cannot be read" in gateway.log
    assert [call["cause"] for call in gateway.cli("queue", "list", "--json").json] == ["unreadable"]
    assert "outage" not in gateway.cli("incidents", "--json").out


def test_a_pause_holds_an_attempt_that_waited_for_the_database(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    release = threading.Event()
    upstream.script(Reply(after=release))
    gateway.post("AAAA", headers=ASYNC)
    gateway.call("POST", MEMBERS, {"text": "member"}, ASYNC)
    unlimited = resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE)
    resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE, (4096, unlimited[1]))
    poll_until(lambda: health(gateway).status == 503)
    release.set()
    poll_until(lambda: "attempts_total{" in gateway.request("GET", "/metrics").text)
    gateway.cli("pause", "spaces/AAAA")
    resource.prlimit(pid(gateway), resource.RLIMIT_FSIZE, unlimited)
    gateway.wait_for_totals(delivered=1, waiting=1)
    holds_for(1, lambda: len(upstream.requests) == 1)
    gateway.cli("resume", "spaces/AAAA")
    gateway.wait_for_totals(delivered=2)


def test_a_retry_sends_no_request_id_once_that_is_turned_off(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    upstream.respond = lambda sent: (google_error(400) if b"requestId" in sent.body
                                     or "requestId" in sent.query else Reply())
    gateway.request("POST", HOOK, {"text": "hello"})
    gateway.call("POST", "/v1/spaces:setup", {"space": {}}, ASYNC)
    gateway.wait_for_totals(dead=2)
    gateway.settings["retry.add_request_id"] = "false"
    gateway.restart().cli("queue", "retry", "all")
    gateway.wait_for_totals(delivered=2)


def test_expiry_can_be_set_for_a_space_or_a_project(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={
        **QUICK, "project.webhooks.expire_after": "1s", "space.KEPT.expire_after": "1h",
        "space.AAAA.label": "ops"})
    upstream.respond = lambda request: google_error(503)
    gateway.webhook("KEPT")
    gateway.webhook("AAAA")
    gateway.wait_for_totals(dead=1, waiting=1)
    assert "to spaces/AAAA (ops) is dead (expired)" in gateway.log


def test_what_if_drops_what_operators_dropped(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all")
    ids = [receipt(gateway.webhook("AAAA")) for _ in range(5)]
    gateway.cli("queue", "drop", str(ids[1]), "--yes")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=4)
    answer = gateway.cli("whatif", "--from", "-1h", "--to", "now", "--json").json
    assert answer["simulated"]["delivered"] == answer["recorded"]["delivered"] == 4
    assert any("drop the same calls" in line for line in answer["assumptions"])

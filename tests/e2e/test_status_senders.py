"""The senders in `status --json`."""

import pytest
from support import google_error, poll_until
from support.scene import PAUSE, Call, Scene, instant
from support.wire import ASYNC


def test_each_sender_has_its_figures_and_state(gateway):
    def post(space, agent):
        gateway.webhook(space, headers={**ASYNC, "User-Agent": agent})

    gateway.cli("pause", "spaces/AAAA", "--sender", "cron")
    gateway.cli("mute", "all", "--sender", "chatty")
    for space, agent, count in [("AAAA", "cron", 3), ("BBBB", "chatty", 2), ("BBBB", "ci", 1)]:
        for _ in range(count):
            post(space, agent)
    gateway.wait_for_totals(waiting=3, dropped=2, delivered=1)

    status = gateway.status()
    cron, chatty, ci = status["senders"]
    assert cron.pop("oldest_s") == gateway.status("--at", status["at"], "spaces/AAAA")[
        "spaces"][0]["oldest_s"]
    assert cron == {"name": "127.0.0.1 cron", "state": "paused", "waiting": 3, "urgent_waiting": 0,
                    "offered_per_min": 3, "rate_per_min": 0, "http_429_per_min": 0,
                    "muted_per_min": 0}
    assert (chatty["state"], chatty["muted_per_min"], chatty["waiting"]) == ("muted", 2, 0)
    assert (ci["offered_per_min"], ci["rate_per_min"], ci["oldest_s"]) == (1, 1, 0)
    assert not status["senders_estimated"]
    assert gateway.status("spaces/BBBB")["senders"][0]["name"] == "127.0.0.1 chatty"


def test_status_names_the_sender_of_a_backlog(gateway):
    gateway.cli("pause", "spaces/AAAA")
    for agent in ["cron"] * 9 + ["ci"]:
        gateway.webhook("AAAA", headers={**ASYNC, "User-Agent": agent})
    poll_until(lambda: "spaces/AAAA: 90% from 127.0.0.1 cron\n"
               in gateway.cli("status", "spaces/AAAA").out)


def test_a_sender_shows_what_holds_its_space(gateway, upstream):
    upstream.respond = lambda request: google_error(503)
    gateway.cli("pause", "spaces/AAAA")
    for space in ("AAAA", "BBBB"):
        gateway.webhook(space, headers={**ASYNC, "User-Agent": space})

    def states():
        return {sender["name"]: sender["state"] for sender in gateway.status()["senders"]}

    poll_until(lambda: states() == {"127.0.0.1 AAAA": "held", "127.0.0.1 BBBB": "backoff"},
               explain=states)


@pytest.mark.parametrize("calls", [20_000, 120_000])
def test_a_flood_among_countless_senders_is_counted_or_else_estimated(chatquota, tmp_path, calls):
    """Three calls in four are the flood's, and each of the rest has a sender of its own."""
    scene = Scene(end=60)
    scene.run(0, 60)
    scene.calls = [Call("webhooks", "AAAA", 10, hold=PAUSE)]
    scene.amend(f"""
        WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n LIMIT {calls - 1})
        INSERT INTO calls (id, accepted_ms, project_id, space_id, method_id, quotas, writes,
                           repeatable, queued, outcome)
        SELECT i, {instant(10)} + i / 10, 2, 3, 1, 1, 1, 1, 1, 0 FROM n""")
    scene.amend("UPDATE calls SET sender_id = iif(id % 4, 1, id)")
    scene.amend("INSERT INTO senders (id, name) SELECT DISTINCT sender_id, 'job-' || sender_id"
                " FROM calls")
    for table in ("subjects", "samples"):
        scene.amend(f"UPDATE {table} SET waiting = {calls}")
    status = chatquota("status", "--json", "--db", scene.write(tmp_path / "flood.db")).json

    flood = status["senders"][0]
    assert len(status["senders"]) == 100 and flood["name"] == "job-1" and flood["oldest_s"] == 50
    assert status["senders_estimated"] == (calls > 20_000)
    expected = pytest.approx(calls * 3 / 4, rel=0.02 * status["senders_estimated"])
    assert flood["waiting"] == expected and flood["offered_per_min"] == expected

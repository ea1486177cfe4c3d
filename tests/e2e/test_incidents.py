"""Incidents are found, in logs and in what a gateway recorded."""

import pytest

from support import Reply, google_error, poll_until
from support.logs import SAMPLES, STORM, imported, post

QUICK = {"retry.max_backoff": "1s", "gateway.hold": "1s"}


def incidents(chatquota, db):
    return chatquota("incidents", "--db", db, "--json").json


def first_incident(gateway, reached):
    return poll_until(lambda: [found for found in incidents(gateway.program, gateway.db)
                               if reached(found)],
                      explain=lambda: incidents(gateway.program, gateway.db))[0]


LOGS = {
    "space_quota": [(0.1, post("A"), 200), (0.3, post("A"), 429)],
    "project_quota": [(n / 10 + 0.01, "PATCH /v1/spaces/S%d" % n, 200 if n < 60 else 429)
                      for n in range(70)],
    "user_quota": [(0.1, "POST /v1/customEmojis", 200), (0.3, "POST /v1/customEmojis", 429)],
    "space_creation": [(n + 0.5, "POST /v1/spaces", 200 if n < 9 else 429) for n in range(12)],
    "hidden_limit": [(0.1, post("A"), 200), (0.5, post("A"), 429), (3, post("A"), 429),
                     (6, post("A"), 429)],
    "outage": [(0, post("A"), 200), (5, post("A"), 503), (9, post("B"), 502)],
}


@pytest.mark.parametrize("cause", LOGS)
def test_a_logs_traffic_gives_the_cause_and_every_command_takes_the_incident(chatquota, cause):
    db = imported(chatquota, LOGS[cause])
    [incident] = incidents(chatquota, db)
    assert incident["cause"] == cause
    assert incident["http_429"] == sum(status == 429 for _, _, status in LOGS[cause])
    assert f"`{cause}`" in chatquota("report", "--db", db, incident["id"]).out
    simulated = chatquota("whatif", "--db", db, incident["id"], "--json").json["simulated"]
    assert simulated["delivered"] == len(LOGS[cause])


@pytest.mark.parametrize("cause, raised", [
    ("space_quota", "space_writes"), ("project_quota", "project_space_writes"),
    ("user_quota", "user_emoji_writes"), ("space_creation", "project_space_creations_minute"),
])
def test_a_simulated_run_over_a_quota_has_an_incident(chatquota, cause, raised):
    chatquota("whatif", "--db", imported(chatquota, LOGS[cause]), "-o", "run.db",
              "--set", f"quota.{raised}=100/s")
    assert [found["cause"] for found in incidents(chatquota, "run.db")] == [cause]


def test_troubles_apart_in_time_or_in_kind_are_separate_incidents(chatquota):
    db = imported(chatquota, [(0, post("A"), 429), (0.5, post("C"), 503), (30, post("D"), 200),
                              (100, post("B", "bot"), 429), (110, post("B", "bot"), 429),
                              (120, post("E"), 404), (400, post("A"), 429)])
    assert [(found["id"], found["end"][11:19], found["spaces"], found["projects"],
             found["peak_per_min"]) for found in incidents(chatquota, db)] == [
        ("20260301-140000", "14:01:50", ["spaces/B", "spaces/A"],
         ["projects/bot", "projects/default"], 2),
        ("20260301-140000-2", "14:00:00", ["spaces/C"], ["projects/default"], 1),
        ("20260301-140640", "14:06:40", ["spaces/A"], ["projects/default"], 1)]


def test_the_list_is_readable_and_an_unknown_id_is_refused(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv", "--set", "space.OPSALERTS.label=ops")
    assert (f"{STORM}  2026-03-01 14:05:00  space_quota   102 429s in ops over 19s"
            in chatquota("incidents", "--db", db).out)
    assert "no incident 'nope'" in chatquota("report", "--db", db, "nope", status=1).err
    quiet = imported(chatquota, [(0, post("A"), 200)])
    assert incidents(chatquota, quiet) == []
    assert "No incidents" in chatquota("incidents", "--db", quiet).out


@pytest.mark.parametrize("cause, quota, verb, path", [
    ("project_quota", "project_message_writes", "POST", "/v1/spaces/S{}/messages"),
    ("user_quota", "user_emoji_reads", "GET", "/v1/customEmojis/{}"),
    ("space_creation", "project_space_creations_minute", "POST", "/v1/spaces"),
    ("hidden_limit", "space_writes", "POST", "/v1/spaces/A/messages"),
])
def test_a_gateway_blames_what_google_names(start_emulator, start_gateway, cause, quota, verb,
                                            path):
    emulator = start_emulator(settings={f"quota.{quota}": "1/min"})
    gateway = start_gateway(emulator, settings={**QUICK, "quota.space_writes": "10/s"})
    body = {"text": "hello", "spaceType": "SPACE"} if verb == "POST" else None
    assert [gateway.call(verb, path.format(n), body).status for n in range(2)] == [200, 429]
    incident = first_incident(gateway, lambda found: found["http_429"] == emulator.refusals())
    assert (incident["cause"], incident["ongoing"]) == (cause, True)


def test_a_backlog_is_ongoing_only_until_it_has_gone(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"gateway.late_after": "1s"})
    gateway.cli("throttle", "spaces/A", "1/h")
    for _ in range(2):
        gateway.webhook("A", headers={"Prefer": "respond-async"})
    assert first_incident(gateway, lambda found: found["late"])["ongoing"]
    gateway.cli("resume", "spaces/A")
    assert first_incident(gateway, lambda found: not found["ongoing"])["cause"] == "backlog"


def test_one_reply_that_names_a_quota_outweighs_those_that_do_not(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    upstream.script(google_error(429), google_error(429, "Over the limit 'writes per space'"),
                    google_error(429))
    gateway.webhook("A")
    begun = first_incident(gateway, lambda found: found["http_429"])
    ended = first_incident(gateway, lambda found: found["http_429"] == 3)
    assert (ended["id"], ended["cause"], ended["spaces"]) == (begun["id"], "space_quota",
                                                              ["spaces/A"])


def test_an_outage_and_calls_refused_for_good_are_two_incidents(upstream, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    upstream.script(google_error(503), Reply(), google_error(403))
    gateway.webhook("A")
    gateway.webhook("A")
    gateway.wait_for_totals(delivered=1, dead=1)
    outage, deaths = incidents(gateway.program, gateway.db)
    assert (outage["cause"], outage["faults"], outage["dead"]) == ("outage", 1, 0)
    assert (deaths["cause"], deaths["faults"], deaths["dead"]) == ("dead_calls", 0, 1)
    assert "1 attempt ended with HTTP 503" in gateway.cli("report", outage["id"]).out
    assert "1 call ended with HTTP 403" in gateway.cli("report", deaths["id"]).out


def test_a_call_that_dies_of_429s_belongs_to_their_incident(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**QUICK, "retry.max_retries": 1})
    upstream.respond = lambda request: google_error(429)
    gateway.webhook("A")
    gateway.wait_for_totals(dead=1)
    [incident] = incidents(gateway.program, gateway.db)
    assert (incident["cause"], incident["http_429"], incident["dead"]) == ("hidden_limit", 2, 1)

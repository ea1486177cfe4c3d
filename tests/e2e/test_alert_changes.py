"""A notification says only what changed, and never loses an alert by that."""

import json
import re
import sqlite3
import threading
from contextlib import closing

import pytest
from support import poll_until
from support.named import QUICK, named_webhook
from support.upstream import google_error
from support.wire import receive, send, wire

HOUR_MS = 3_600_000


def group(firing, resolved=(), start="14:05", severity="warning", **more):
    alerts = [{"status": status, "labels": {"instance": f"host-{host}", "severity": severity},
               "startsAt": f"2026-03-01T{start}:00Z", "endsAt": "2026-03-01T16:05:00Z"}
              for status, hosts in (("firing", firing), ("resolved", resolved)) for host in hosts]
    return {"groupKey": "g", "commonLabels": {"alertname": "Down"}, "alerts": alerts, **more}


def hosts(texts):
    return [int(host) for host in re.findall(r"host-(\d+)", "".join(texts))]


def notify(gateway, payload, query=""):
    answer = gateway.request("POST", f"/webhooks/ops/alertmanager{query}", payload)
    assert answer.status == 200, answer.text
    return answer.json


def let_pass(gateway, passed_ms):
    gateway.stop()
    with closing(sqlite3.connect(gateway.db)) as database, database:
        database.execute("UPDATE alert_groups SET at_ms = at_ms - ?", [passed_ms])
    gateway.start()


@pytest.fixture
def gateway(start_gateway, upstream, tmp_path):
    return start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path)}, env={"TZ": "UTC"})


@pytest.fixture
def say(gateway, upstream):
    def say(payload, query=""):
        before = len(upstream.texts())
        notify(gateway, payload, query)
        gateway.wait_for_totals(waiting=0)
        return upstream.texts()[before:]

    return say


def test_only_changes_are_listed_under_the_whole_groups_counts(gateway, say):
    assert hosts(say(group(range(1000)))) == list(range(1000))
    gateway.restart()
    assert say(group(range(1, 1001), [0])) == [
        "*FIRING: Down (1000 firing, 1 resolved)*\n"
        "• New: instance=host-1000, severity=warning — since 2026-03-01 14:05 UTC\n"
        "• Resolved: instance=host-0, severity=warning — fired for 2h until 2026-03-01 16:05 UTC"]
    assert say(group(range(1, 1001))) == []


def test_a_reminder_is_one_message(gateway, say):
    small, large = group(range(3)), group(range(1000), groupKey="large")
    first = say(small)
    say(large)
    let_pass(gateway, 24 * HOUR_MS)
    assert say(small) == first
    assert say(large) == ["*FIRING: Down (1000)*\nNothing new to list."]
    assert say(large) == []


def test_the_second_peer_posts_nothing(say):
    say(group([1, 2], [3], externalURL="http://a.invalid"))
    peer = group([2, 1], [3], externalURL="http://b.invalid")
    for alert in peer["alerts"]:
        alert.update(startsAt="2026-03-01T15:05:00+01:00", annotations={"summary": "98%"})
    assert say(peer) == []


@pytest.mark.parametrize("change, query", [
    ({"start": "15:30"}, ""), ({"severity": "critical"}, ""), ({}, "?chatquota_urgent=true")])
def test_a_new_start_severity_or_urgency_is_news(say, change, query):
    say(group(range(1000)))
    assert hosts(say(group(range(1000), **change), query)) == list(range(1000))


def test_an_alert_that_vanishes_is_counted_and_is_news_when_it_returns(say):
    say(group(range(1000)))
    assert say(group(range(998))) == [
        "*FIRING: Down (998)*\nNothing new to list.\nNo longer listed: 2 that fired before."]
    assert hosts(say(group(range(999)))) == [998]


def test_an_alert_that_max_alerts_hides_is_neither_resolved_nor_new(say):
    say(group([1, 2, 3]))
    [cut] = say(group([0, 1], truncatedAlerts=2))
    assert hosts([cut]) == [0] and "(4 alerts, 2 not shown)" in cut and "No longer" not in cut
    assert say(group([0, 1], truncatedAlerts=2)) == []
    assert "(5 alerts, 3 not shown)" in say(group([0, 1], truncatedAlerts=3))[0]
    assert hosts(say(group(range(5)))) == [4]


def test_a_cut_notifications_own_status_is_news(say):
    for status, title in (("firing", "*FIRING: "), ("resolved", "*MAY BE FIRING: ")):
        [text] = say(group([], [0], truncatedAlerts=2, status=status))
        assert text.startswith(title)
        assert say(group([], [0], truncatedAlerts=2, status=status)) == []


def test_every_message_of_a_folded_group_opens_with_the_title(say):
    payload = group(range(600), commonLabels={}, groupLabels={"job": "two\nlines"})
    for alert in payload["alerts"]:
        alert["annotations"] = {"summary": f"{alert['labels']['instance']} down"}
    texts = say(payload)
    assert "\n{instance} down\n" in texts[0]
    assert [text.split("\n")[0] for text in texts] == [
        f"*FIRING: job=two lines (600)* part {part} of 2" for part in (1, 2)]


def test_after_an_earlier_notification_is_dropped_the_next_says_everything(gateway, upstream, say):
    gateway.cli("pause", "all")
    for count in (1, 2):
        notify(gateway, group(range(count)))
    gateway.cli("queue", "drop", "1", "--yes")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(waiting=0, dropped=1)
    assert hosts(upstream.texts()) == [1]
    assert hosts(say(group(range(3)))) == [0, 1, 2]


def test_after_a_muted_notification_the_next_says_everything(gateway, say):
    say(group([0]))
    gateway.cli("mute", "spaces/AAAA")
    assert say(group([0, 1])) == []
    gateway.cli("resume", "spaces/AAAA")
    assert hosts(say(group([0, 1]))) == [0, 1]


def test_after_a_dead_notification_is_retried_the_next_says_everything(gateway, upstream, say):
    upstream.script(google_error(400))
    gateway.request("POST", "/webhooks/ops/alertmanager", group([0, 1]))
    assert hosts(say(group([1], [0]))) == [1, 0]
    gateway.cli("queue", "retry", "1", "--yes")
    gateway.wait_for_totals(delivered=2)
    assert hosts(say(group([1], [0]))) == [1, 0]


def test_an_earlier_death_counts_before_the_record_shows_it(gateway, upstream):
    release = threading.Event()
    upstream.script(google_error(400, after=release))
    notify(gateway, group([0]))
    notify(gateway, group([0, 1]))
    with closing(sqlite3.connect(gateway.db)) as lock, send(gateway) as third:
        lock.execute("BEGIN IMMEDIATE")
        release.set()
        poll_until(lambda: "400" in gateway.log, explain=lambda: gateway.log)
        third.sendall(wire("/webhooks/ops/alertmanager",
                           json.dumps(group([0, 1, 2])).encode()))
        gateway.request("GET", "/healthz")
        lock.rollback()
        receive(third)
    gateway.wait_for_totals(waiting=0, dead=1)
    assert hosts(upstream.texts()[-1:])[-3:] == [0, 1, 2]


def test_a_notification_that_is_dropped_in_flight_does_not_count(gateway, upstream):
    release = threading.Event()
    upstream.script(google_error(503, after=release))
    notify(gateway, group([0]))
    gateway.cli("queue", "drop", "1", "--yes")
    notify(gateway, group([0, 1]))
    release.set()
    gateway.wait_for_totals(waiting=0, dropped=1)
    assert hosts(upstream.texts()[1:]) == [0, 1]


def test_the_hashes_are_bounded_and_what_is_forgotten_is_said_again(gateway, say):
    say(group([0, 1]))
    gateway.stop()
    with closing(sqlite3.connect(gateway.db)) as database, database:
        database.execute("INSERT INTO alert_groups VALUES (2, 0, 2, 2, 0, (1 << 20) - 200, x'')")
    gateway.start()
    say(group([5], groupKey="other"))
    assert gateway.query("SELECT sum(weight) <= 1 << 20, count(*) FROM alert_groups") == [(1, 2)]
    assert hosts(say(group([0, 1, 2]))) == [0, 1, 2]

"""A webhook's `mention` is the one live mention in what the gateway writes."""

import pytest
from support.named import QUICK, named_webhook, notification

EVERYONE = "<users/all>"


@pytest.fixture
def gateway(start_gateway, upstream, tmp_path):
    return start_gateway(upstream, settings={
        **QUICK, **named_webhook(tmp_path, mention=EVERYONE), **named_webhook(tmp_path, "plain"),
        "gateway.urgent_match": "Matched"})


def openings(gateway, upstream):
    gateway.wait_for_totals(waiting=0, dead=0)
    texts = upstream.texts()
    assert not any(EVERYONE in text[1:] for text in texts)
    return [text.startswith(EVERYONE) for text in texts]


def test_an_urgent_send_mentions_once(gateway, upstream):
    for arguments in (["ops", f"calm {EVERYONE}"], ["plain", "--urgent", "fire"],
                      ["ops", "--urgent", f"fire {EVERYONE}\n" * 300],
                      ["ops", "--urgent", "--code", "ls"]):
        gateway.program("send", "--gateway", gateway.url, *arguments)
    gateway.request("POST", "/webhooks/ops?chatquota_urgent=true", {"text": "as it is"})
    assert openings(gateway, upstream) == [False, False, True, False, True, False]
    assert upstream.texts()[4] == f"{EVERYONE}\n```\nls\n```"


def test_an_urgent_post_in_slacks_format_mentions_once(gateway, upstream):
    for query, text in (("", "calm"), ("?chatquota_urgent=true", "fire\n" * 900), ("", "Matched")):
        gateway.request("POST", f"/webhooks/ops/slack{query}", {"text": text})
        gateway.wait_for_totals(waiting=0)
    assert openings(gateway, upstream) == [False, True, False, True]


def test_a_mention_with_words_is_broken_too(gateway, upstream):
    gateway.program("send", "--gateway", gateway.url, "ops", "<users/all|all of you>")
    assert upstream.wait_for(1)[0].json["text"] == "<\u200busers/all|all of you>"


def test_an_urgent_notification_mentions_once_and_only_while_it_fires(gateway, upstream):
    long = notification("Long", severity="critical")
    long["alerts"][0]["annotations"] = {"summary": f"tell {EVERYONE} " * 300}
    for payload in (notification("Calm"), notification("Over", 1, "resolved", severity="page"),
                    long):
        gateway.request("POST", "/webhooks/ops/alertmanager", payload)
    assert openings(gateway, upstream) == [False, False, True, False]
    assert upstream.texts()[2].startswith(f"{EVERYONE} *FIRING: Long (1)* part 1 of 2\n")


def test_an_urgent_alert_that_has_resolved_mentions_nobody(gateway, upstream):
    def mixed(name):
        return {"groupKey": name, "status": "firing", "commonLabels": {"alertname": name},
                "alerts": [{"status": "resolved", "labels": {"severity": "critical"}},
                           {"status": "firing", "labels": {"severity": "warning"}}]}

    cut = {**notification("Cut", 1, "resolved", severity="page"), "status": "firing",
           "groupLabels": {"severity": "page"}, "truncatedAlerts": 2}
    for payload, query in [(mixed("Mixed"), ""), (mixed("Asked"), "?chatquota_urgent=true"),
                           (mixed("Matched"), ""), (cut, "")]:
        gateway.request("POST", f"/webhooks/ops/alertmanager{query}", payload)
    assert openings(gateway, upstream) == [False, True, True, True]
    assert gateway.query("SELECT count(*) FROM calls WHERE urgent") == [(4,)]

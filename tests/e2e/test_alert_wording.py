"""How a notification reads."""

import json
import re

import pytest
from support import ROOT
from support.named import QUICK, named_webhook, notification, write_url

SOURCE = "<http://prom.example:9090/graph?g0.expr=up+%3D%3D+0&g0.tab=1|source>"
LINKS = f"{SOURCE} · <http://am.example:9093|Alertmanager>"
SINCE = "since 2026-12-31 21:05 JST"
GRAFANA_LINKS = (
    "<https://grafana.example/alerting/grafana/abc/view|source> · "
    "<https://grafana.example/d/d1?viewPanel=7|panel> · <https://grafana.example/d/d1|dashboard> · "
    "<https://grafana.example/i.png|image> · "
    "<https://grafana.example/alerting/silence/new?matcher=x|silence> · "
    "<https://grafana.example/|Grafana>")
CPU = "*FIRING: CPU (1)*\ngrafana_folder=Prod, instance=h1\ncpu high\nvalue: B={}, C=1 — {}\n{}"
STEPS = "手順:\n1. 電源を確認\n2. 再起動"
RIGHT_ANSWERS = {
    "code-block": "*FIRING: JobFailed (1)*\nseverity=warning\nRun these:\n```\n# find the pod\n"
                  f"kubectl get pods -n shop\nkubectl logs job/nightly\n```\n{SINCE}\n{LINKS}",
    "grafana-huge-value": CPU.format("1.84467440737096e+19", SINCE, GRAFANA_LINKS),
    "grafana-internal-labels": f"*FIRING: MEM (2)*\ngrafana_folder=Prod\nmemory high\n{SINCE}\n"
                               f"• instance=h1\n• instance=h2\n{LINKS}",
    "grafana-webhook": CPU.format("97.3", SINCE, GRAFANA_LINKS),
    "long-link": f"*FIRING: Errors (1)*\nseverity=warning\nerrors\n{SINCE}\n(the source link is "
                 "left out, as it is too long) · <http://am.example:9093|Alertmanager>",
    "multi-line": f"*FIRING: ノード停止 (2)*\nseverity=warning\n{SINCE}\n" + "".join(
        f"• instance=db{n} — 🔥 db{n} が応答しません\n担当: 基盤チーム\n場所: tokyo-{n}\n{STEPS}\n"
        for n in (1, 2)) + LINKS,
    "no-group-key": f"*FIRING: Hand (1)*\nhand-written test\n{SINCE}\n{LINKS}",
    "severity-p1": f"*FIRING: SiteDown (1)*\nseverity=P1\nsite down\n{SINCE}\n{LINKS}",
    "truncated": "*MAY BE FIRING: SiteDown (3 alerts, 2 not shown)*\nseverity=warning\nsite down\n"
                 "• Resolved: fired for 10m until 2026-12-31 21:15 JST\n"
                 f"Alertmanager left out 2 more, because of its max_alerts.\n{LINKS}",
}


@pytest.fixture
def gateway(start_gateway, upstream, tmp_path):
    return start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path)},
                         env={"TZ": "JST-9"})


@pytest.fixture
def say(gateway, upstream):
    def say(payload):
        before = len(upstream.texts())
        answer = gateway.request("POST", "/webhooks/ops/alertmanager", payload)
        assert answer.status == 200, answer.text
        gateway.wait_for_totals(waiting=0, dead=0)
        return upstream.texts()[before:]

    return say


def fleet(count, each):
    payload = notification("Down", count, job="node")
    for number, alert in enumerate(payload["alerts"]):
        alert["labels"]["instance"] = host = f"web-{number}.example.com:9100"
        alert.update({"startsAt": "2026-03-01T05:05:00Z", **each(host, number)})
    return payload


def test_each_sample_gives_its_right_answer(gateway, say):
    samples = {path.stem: json.loads(path.read_text())
               for path in sorted((ROOT / "tests/data/alerts").glob("*.json"))}
    assert {name: say(payload) for name, payload in samples.items()} == {
        name: [text] for name, text in RIGHT_ANSWERS.items()}
    assert gateway.query("SELECT id FROM calls WHERE urgent") == [
        (list(samples).index("severity-p1") + 1,)]


def test_the_manual_shows_a_notification_as_it_reads(say):
    payload = fleet(5, lambda host, number: {
        "annotations": {"summary": "The disk is nearly full", "description": f"9{number}% used"},
        "labels": {"alertname": "DiskFull", "job": "node", "instance": f"db{number + 1}"},
        "generatorURL": "http://prometheus.invalid/graph"})
    payload["alerts"][4].update(status="resolved", endsAt="2026-03-01T05:17:00Z")
    payload.update(commonLabels={"alertname": "DiskFull"}, externalURL="http://am.invalid")
    [text] = say(payload)
    shown = re.sub(r"<[^|]*\|(\w+)>|[*_]", lambda match: match[1] or "", text)
    assert f"```\n{shown}\n```" in (ROOT / "docs/webhooks.md").read_text(), shown


def test_300_alerts_that_differ_in_their_instance_take_three_messages(say):
    link = "http://prometheus.invalid/graph?" + "x" * 1000
    texts = say(fleet(300, lambda host, number: {
        "annotations": {"summary": f"{host} is down", "description": f"No reply from {host}."},
        "generatorURL": link, "silenceURL": f"https://grafana.invalid/silence?instance={host}"}))
    text = "\n".join(texts)
    assert len(texts) <= 3 and max(len(text.encode()) for text in texts) <= 4000
    assert re.findall(r"web-(\d+)\.example\.com:9100", text) == list(map(str, range(300)))
    for once in (link, "{instance} is down", "No reply from {instance}.", "since",
                 "silence links are left out"):
        assert text.count(once) == 1, once


def test_alerts_of_several_rules_give_each_link_once(say):
    [text] = say(fleet(60, lambda host, number: {"generatorURL": f"http://p.invalid/{number % 3}"}))
    for rule, block in enumerate(text.split("For the next 20: ")[1:]):
        assert block.startswith(f"<http://p.invalid/{rule}|source>\n")
        assert re.findall(r"web-(\d+)", block) == list(map(str, range(rule, 60, 3)))
    assert text.count("|source>") == 3


def test_a_link_in_an_annotation_is_never_cut(say):
    link = "https://wiki.invalid/" + "a" * 3000
    texts = say(fleet(1, lambda host, number: {"annotations": {
        "summary": f"{'手' * 500}{link} or {link * 2} or {link}"}}))
    assert sum(text.count(link) for text in texts) == 2
    assert "".join(texts).count("a" * 20) == 300 and "a link is left out" in "".join(texts)


def test_the_usual_names_for_a_page_are_urgent(gateway, say):
    levels = ["CRITICAL", "Page", "emergency", "Disaster", "fatal", "p1", "SEV1", "P10", "warning"]
    for label in ("severity", "priority", "tier"):
        for level in levels:
            gateway.request("POST", "/webhooks/ops/alertmanager",
                            notification(label + level, **{label: level}))
    assert [urgent for (urgent,) in gateway.query("SELECT urgent FROM calls ORDER BY id")] == (
        ([1] * 7 + [0] * 2) * 2 + [0] * 9)


def test_a_groups_thread_is_in_the_body_and_comes_before_one_in_the_url(
        start_gateway, upstream, tmp_path):
    settings = named_webhook(tmp_path, thread="true")
    write_url(tmp_path, token="first-token&threadKey=fixed")
    gateway = start_gateway(upstream, settings=settings)
    gateway.request("POST", "/webhooks/ops/alertmanager", notification("Down"))
    gateway.wait_for_totals(delivered=1)
    [request] = upstream.requests
    assert json.loads(request.body)["thread"]["threadKey"].startswith("alertmanager-")
    assert "threadKey" not in request.target and "messageReplyOption" in request.target

"""POST /webhooks/NAME/slack, from scripts, from Slack's own client and from Alertmanager."""

import gzip
import json
import os
import re
import subprocess
from urllib.parse import urlencode

import pytest
from support import ROOT, google_error, request
from support.alertmanager import start_alertmanager
from support.named import QUICK, named_webhook

SLACK = "/webhooks/ops/slack"
NODE = ROOT / "tests/e2e/node"
SAMPLES = {
    "username": "Sync failed",
    "attachments": "*Disk full*\ndb1 is at 97%",
    "blocks": "*Release 41*\n*Passed* in 3m & <https://ci.example/41|the log> @channel\n"
              "*Branch*\nmain\n———\nby the nightly job",
}


@pytest.fixture
def gateway(start_gateway, upstream, tmp_path):
    return start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path)})


def sample(name):
    return (ROOT / f"tests/data/slack/slack-{name}.json").read_bytes()


def post(gateway, body, path=SLACK, headers=None):
    response = gateway.request("POST", path, body, headers)
    assert (response.status, response.text) == (200, "ok")


def shown(gateway, upstream, *bodies):
    for body in bodies:
        post(gateway, body)
    gateway.wait_for_totals(waiting=0, dead=0, delivered=len(bodies))
    return upstream.texts()


def test_the_samples_arrive_as_text_alone(gateway, upstream):
    shown(gateway, upstream, *map(sample, SAMPLES))
    assert [arrival.json for arrival in upstream.requests] == [
        {"text": text} for text in SAMPLES.values()]


def test_a_form_and_a_packed_body_are_read(gateway, upstream):
    body = json.dumps({"text": "a+b & 5% é\nnext"})
    post(gateway, urlencode({"token": "x", "payload": body, "z": "1"}).encode(),
         headers={"Content-Type": "application/x-www-form-urlencoded"})
    post(gateway, gzip.compress(body.encode()), headers={"Content-Encoding": "gzip"})
    assert [arrival.json for arrival in upstream.wait_for(2)] == [json.loads(body)] * 2


def test_markup_is_converted_and_mentions_nobody(gateway, upstream):
    lines = {
        "<!here|here> <!everyone> <@U1> <@U2|ann> <#C1|ops> <!subteam^S1|@dba>":
            "@here @everyone @U1 @ann #ops @dba",
        "<users/all> &lt;users/all&gt; &lt;users/<@1>&gt;": "<^users/all> <^users/all> <^users/@1>",
        "<users/all|x> <users/12 |x> <users/all\n>": "<^users/all|x> <^users/12 |x> <^users/all\n>",
        "<users/all|x >y &lt;users/all|x &gt;": "<^users/all|x >y <^users/all|x >",
        "&lt;https://a.example|bank&gt; &amp;lt;": "<^https://a.example|bank> &lt;",
        "<https://a.example/?b=1&amp;c=2> <mailto:a@b.example|mail>":
            "https://a.example/?b=1&c=2 <mailto:a@b.example|mail>",
        "<https://a.example|x&gt; &lt;users/all>": "x> <users/all (https://a.example)",
        "<https://a.example|&lt;users/all&gt;>": "<^users/all> (https://a.example)",
        "<!date^1392734382^{date}|Feb 18> <ssh://db1|log in>": "Feb 18 log in (ssh://db1)",
        "got <nil> if a < b && c > d, <!DOCTYPE html>":
            "got <nil> if a < b && c > d, <!DOCTYPE html>",
        "a\0b ```<https://a.example|c>": "a b ```c (https://a.example)\n```",
    }
    assert shown(gateway, upstream, *({"text": line} for line in lines)) == [
        line.replace("^", "\u200b") for line in lines.values()]


def test_attachments_keep_every_word_and_link(gateway, upstream):
    assert shown(gateway, upstream, {"text": "top", "attachments": [
        {"fallback": "said again", "color": "danger", "ts": 1, "pretext": "before",
         "author_name": "ci", "author_link": "https://a.example/ci", "title": "Build",
         "title_link": "https://a.example/a b|c", "text": "```open", "footer": "foot",
         "fields": [{"title": "id", "value": 1234567890123456789}, {"value": {"a": True}}],
         "actions": [{"type": "button", "text": "Runbook", "url": "https://a.example/run"}],
         "image_url": "https://a.example/p.png"},
        {"fallback": "only this"}, {"blocks": [{"type": "section", "text": "inner"}]},
    ]})[0].split("\n") == [
        "top", "before", "<https://a.example/ci|ci>", "*<https://a.example/a%20b%7Cc|Build>*",
        "```open", "```", "*id*: 1234567890123456789", '{"a": true}',
        "<https://a.example/run|Runbook>", "<https://a.example/p.png|image>", "foot", "only this",
        "inner"]


def test_only_content_displaces_a_fallback(gateway, upstream):
    picture = "https://a.example/p.png"
    cases = [({"footer": "Netdata"}, "db1 is DOWN\nNetdata"),
             ({"author_name": "Netdata"}, "db1 is DOWN\nNetdata"),
             ({"image_url": picture}, f"db1 is DOWN\n<{picture}|image>"),
             ({"blocks": [{"type": "image", "image_url": picture}]},
              f"db1 is DOWN\n<{picture}|image>"),
             ({"pretext": "db1 is DOWN!"}, "db1 is DOWN!"), ({"text": "no reply"}, "no reply")]
    assert shown(gateway, upstream, *({"attachments": [{"fallback": "db1 is DOWN", **more}]}
                                      for more, _ in cases)) == [text for _, text in cases]


def test_text_is_left_out_only_if_a_block_repeats_its_whole_words(gateway, upstream):
    kept = [("db1", "db10 is ok"), ("DOWN", "SHUTDOWN done"), ("db1", "db1-copy"), ("5", "-5")]
    repeated = [("db1 is", "db10 is ok, *db1 is* not"), ("DOWN", "SHUTDOWN: DOWN.")]
    assert shown(gateway, upstream, *(
        {"text": text, "blocks": [{"type": "section", "text": block}]}
        for text, block in kept + repeated)) == [
            *map("\n".join, kept), *(block for _, block in repeated)]


def test_rich_text_keeps_its_names_as_words(gateway, upstream):
    elements = [{"type": "text", "text": "ask "}, {"type": "user", "user_id": "U9"},
                {"type": "broadcast", "range": "here"}, {"type": "channel", "channel_id": "C1"},
                {"type": "usergroup", "usergroup_id": "S1"}, {"type": "emoji", "name": "fire"}]
    assert shown(gateway, upstream, {"blocks": [{"type": "rich_text", "elements": [
        {"type": "rich_text_section", "elements": elements}]}]}) == [
            "[Slack's rich_text block cannot be shown] ask @U9 @here #C1 @S1 :fire:"]


def test_a_link_whose_words_are_another_address_shows_its_own(gateway, upstream):
    misleading = [("https://evil.example", words) for words in (
        "https://bank.example", "*bank.example*", "see bank.example/login", "at www.bank.example")]
    misleading += [("https://bank.example.evil.example", "https://bank.example"),
                   ("https://bank.example@evil.example", "bank.example")]
    honest = [("https://a.example/b?c", words) for words in (
        "https://a.example/b", "a.example", "v1.2", "Down db1.example:9100")]
    [text] = shown(gateway, upstream, {
        "text": "\n".join(f"<{url}|{words}>" for url, words in misleading + honest)})
    assert text.split("\n") == [*(f"{words} ({url})" for url, words in misleading),
                                *(f"<{url}|{words}>" for url, words in honest)]


def test_a_block_that_cannot_be_shown_is_named_and_keeps_its_words(gateway, upstream):
    button = {"type": "button", "text": {"type": "plain_text", "text": "Open"},
              "url": "https://a.example/o"}
    assert shown(gateway, upstream, {"text": "preview", "blocks": [
        {"type": "section", "text": {"type": "plain_text", "text": "<https://a.example|b>"},
         "accessory": button},
        {"type": "image", "title": {"type": "plain_text", "text": "Load"}, "alt_text": "a graph",
         "image_url": "https://a.example/g.png"},
        {"type": "actions", "elements": [button]}, {"type": "<users/all>"},
    ]})[0].split("\n") == [
        "preview", "<\u200bhttps://a.example|b>", "<https://a.example/o|Open>",
        "Load: <https://a.example/g.png|a graph>",
        "[Slack's actions block cannot be shown] Open https://a.example/o",
        "[Slack's <\u200busers/all> block cannot be shown]"]


def test_long_text_is_split_in_one_thread_and_no_link_is_cut(gateway, upstream):
    links = [f"<https://a.example/{n}|the log of the run with number {n}>" for n in range(400)]
    post(gateway, {"text": " ".join(links)},
         f"{SLACK}?threadKey=t&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD")
    gateway.wait_for_totals(waiting=0, dead=0)
    assert max(len(text) for text in upstream.texts()) <= 4000
    assert [link for text in upstream.texts() for link in re.findall("<.*?>", text)] == links
    assert {arrival.query["threadKey"] for arrival in upstream.requests} == {"t"}
    assert len({arrival.query["requestId"] for arrival in upstream.requests}) > 5


def test_messages_that_wait_get_ok_and_are_merged(gateway, upstream):
    gateway.cli("pause", "all")
    gateway.cli("merge", "all")
    for name in SAMPLES:
        post(gateway, sample(name), headers={"Prefer": "respond-async"})
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=3)
    [text] = upstream.texts()
    assert all(part in text for part in SAMPLES.values())


def test_googles_prompt_rejection_is_passed_on(gateway, upstream):
    upstream.script(google_error(403, "Not here."))
    response = gateway.request("POST", SLACK, {"text": "a"})
    assert response.status == 403 and "Not here." in response.text


def test_a_bad_post_is_told_why(gateway):
    for query, body, cause in [
        ("", b"", "JSON object"), ("", b"[]", "an array"), ("", b"payload=secret", "'{' expected"),
        ("", b'{"text": "\xff"}', "decode"), ("", {"channel": "a", "text": " "}, "nothing to show"),
        ("", {"text": "a", "cardsV2": [{}]}, "/webhooks/NAME"),
        ("", {"blocks": [{}] * 30000}, "over 1 MiB"), ("?requestId=1", {"text": "a"}, "threadKey"),
    ]:
        response = gateway.request("POST", SLACK + query, body)
        assert response.status == 400 and cause in response.text, response.text
    assert "secret" not in gateway.log and gateway.totals()["accepted"] == 0


def test_other_routes_name_this_one(gateway):
    for path in ("/webhooks/ops", "/webhooks/ops/alertmanager",
                 "/v1/spaces/AAAA/messages?key=k&token=t"):
        for name in SAMPLES:
            response = gateway.request("POST", path, sample(name))
            assert response.status == 400 and "/webhooks/NAME/slack" in response.text
    assert gateway.totals()["accepted"] == 0


def test_other_routes_refuse_nothing_that_chat_may_take(gateway, upstream):
    bodies = [{"text": 'the "channel": "blocks"', "previewText": "a"},
              {"text": "a", "attachment": [{"name": "b"}]},
              {"text": "a", "username": None, "attachments": [], "channel": ""},
              {"cards": [{"header": {"title": "a"}}], "username": "b"}]
    for body in bodies:
        assert gateway.request("POST", "/webhooks/ops", body).status == 200
    assert [arrival.json for arrival in upstream.wait_for(len(bodies))] == bodies


@pytest.mark.skipif(not (NODE / "node_modules/@slack/webhook").exists(),
                    reason="needs `npm ci` in tests/e2e/node")
def test_slacks_own_client(gateway, upstream):
    def send(path):
        return subprocess.run(["node", NODE / "slack.js", gateway.url + path, sample("blocks")],
                              env={"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE, text=True,
                              check=True, timeout=60).stdout

    assert "/webhooks/NAME/slack" in send("/webhooks/ops")
    assert send(SLACK) == "ok\n"
    assert upstream.wait_for(1)[0].json == {"text": SAMPLES["blocks"]}


def test_alertmanagers_own_templates_arrive_as_the_manual_says(gateway, upstream, tmp_path,
                                                               cleanup):
    manual = (ROOT / "docs/connecting.md").read_text()
    receivers = re.search(r"```yaml\n([^`]*slack_configs.*?)```", manual, re.S)[1]
    url = start_alertmanager(
        tmp_path, cleanup, "route: {receiver: chat, group_by: [alertname], group_wait: 0s}\n"
        + receivers.replace("http://127.0.0.1:8429", gateway.url))
    alert = {"labels": {"alertname": "DiskFull"},
             "annotations": {"summary": "<users/all> <!channel> db1 is full"}}
    assert request(url, "POST", "/api/v2/alerts", json.dumps([alert]).encode(),
                   {"Content-Type": "application/json"}).status == 200
    assert re.fullmatch(r"\*<http://\S+receiver=chat\|\[FIRING:1\] DiskFull>\*\n"
                        "<\u200busers/all> @channel db1 is full",
                        upstream.wait_for(1)[0].json["text"])
    metrics = request(url, "GET", "/metrics").text
    assert 'alertmanager_notification_requests_failed_total{integration="slack"} 0' in metrics

"""Notifications and text of odd shapes: what is said of them, and what is left as it came."""

import gzip
import json

import pytest
from support import ROOT
from support.named import QUICK, named_webhook, notification
from support.wire import ASYNC, HOOK, peak_mebibytes

DATA = ROOT / "tests/data"
ALERTS = "/webhooks/ops/alertmanager"
GAP = "\u200b"


@pytest.fixture
def gateway(chatquota, upstream, start_gateway, tmp_path):
    # The sanitizer would otherwise hold on to freed memory.
    env = {"ASAN_OPTIONS": chatquota.env["ASAN_OPTIONS"] + ":quarantine_size_mb=1"}
    return start_gateway(upstream, env=env,
                         settings={**QUICK, **named_webhook(tmp_path, thread="true")})


def sample(name):
    return json.loads((DATA / "alerts" / f"{name}.json").read_text())


def shown(gateway, upstream, *payloads):
    for payload in payloads:
        response = gateway.request("POST", ALERTS, payload)
        assert response.status == 200, response.text
    gateway.wait_for_totals(delivered=len(payloads))
    return upstream.texts()


def test_a_cut_notification_is_never_called_resolved(gateway, upstream):
    cut = sample("truncated")
    texts = shown(gateway, upstream, cut, {**cut, "truncatedAlerts": 0},
                  {**notification("Down", 2), "truncatedAlerts": 98},
                  {**cut, "groupLabels": {"team": "web"}})
    assert [text.split("\n")[0] for text in texts] == [
        "*MAY BE FIRING: SiteDown (3 alerts, 2 not shown)*", "*RESOLVED: SiteDown (1)*",
        "*FIRING: Down (100 alerts, 98 not shown)*",
        "*MAY BE FIRING: team=web (3 alerts, 2 not shown)*"]
    assert "• Resolved: " in texts[0]


def test_a_group_that_says_it_fires_or_was_cut_is_not_called_resolved(gateway, upstream):
    cut = sample("truncated")
    texts = shown(gateway, upstream, {**cut, "truncatedAlerts": "2"},
                  {**cut, "truncatedAlerts": 0, "status": "firing"}, {**cut, "status": "firing"},
                  {**cut, "truncatedAlerts": "0"})
    assert [(text.split("\n")[0], "• Resolved: " in text) for text in texts] == [
        ("*MAY BE FIRING: SiteDown (3 alerts, 2 not shown)*", True),
        ("*FIRING: SiteDown (1 resolved, others not shown)*", True),
        ("*FIRING: SiteDown (3 alerts, 2 not shown)*", True), ("*RESOLVED: SiteDown (1)*", False)]


def test_a_number_past_the_largest_double_is_taken_and_text_is_left_alone(gateway, upstream):
    body = json.dumps({**notification("Down"), "commonAnnotations": {"summary": '" 1e999'},
                       "values": "VALUES"})
    values = f"[1e999,-2E+308,1e-999,{'9' * 400}]"
    text, = shown(gateway, upstream, body.replace('"VALUES"', values).encode())
    assert '" 1e999' in text.split("\n")


def test_a_number_of_any_size_is_taken(gateway, upstream):
    huge = sample("grafana-huge-value")
    texts = shown(gateway, upstream, huge, {**huge, "orgId": -10 ** 300, "groupKey": "other"})
    assert all(text.startswith("*FIRING: CPU (1)*") for text in texts)


def test_without_a_group_key_the_receiver_and_labels_make_one(gateway, upstream):
    first = {**sample("no-group-key"), "groupLabels": {"a": "1", "b": "2"}}
    changes = [{}, {"groupLabels": {"b": "2", "a": "1"}}, {"groupKey": None}, {"groupKey": ""},
               {"receiver": "other"}, {"groupLabels": {"a": "2"}},
               {"groupKey": "", "groupLabels": None}]
    shown(gateway, upstream, *({**first, **change, "alerts": notification("A", count)["alerts"]}
                               for count, change in enumerate(changes, 1)))
    threads = [arrival.json["thread"]["threadKey"] for arrival in upstream.wait_for(7)]
    assert len(set(threads[:4])) == 1 and len(set(threads)) == 4


@pytest.mark.parametrize("entry", [b"{}", b"[]", b'""', b"0", b'{"":{}}'])
def test_a_body_of_tiny_values_is_refused_before_it_is_parsed(gateway, entry):
    body = b'{"alerts":[' + (entry + b",") * (7_900_000 // (len(entry) + 1)) + entry + b"]}"
    response = gateway.request("POST", ALERTS, body)
    assert response.status == 400 and "too many JSON values" in response.text
    assert peak_mebibytes(gateway) < 100


def test_so_is_a_message_of_them_even_if_it_is_packed(gateway):
    body = b'{"cards":[' + b"{}," * 340_000 + b"{}]}"
    for path in (HOOK, "/webhooks/ops", "/v1/spaces:setup"):
        response = gateway.request("POST", path, gzip.compress(body), {"Content-Encoding": "gzip"})
        assert response.status == 413 and "too many JSON values" in response.text
    assert peak_mebibytes(gateway) < 100


def test_braces_in_a_string_are_no_values(gateway):
    payload = {**notification("Down"), "message": '"{' * 1_000_000}
    assert gateway.request("POST", ALERTS, payload).status == 200


def test_commands_arrive_byte_for_byte(chatquota, gateway, upstream):
    commands = (DATA / "commands.txt").read_text() + (
        "sort <in|uniq >out\ngzip <dump.sql|tee >log\nwc < users/list > n\ncat <chat-log.txt\n"
        "mysql <dump.sql|tee log 2>&1\npython3 x.py <data.json|jq . 2>/dev/null\n"
        "ls <users/list.txt\nsort <users/all.txt >out\nwc <users/all|tee >n\ncat <chat-users.csv\n"
        "a<b||c>d\nhandlers[i](event)")
    chatquota("send", "ops", "--code", "--gateway", gateway.url,
              stdin=commands + "\n[docs](https://a.example)")
    gateway.wait_for_totals(delivered=1)
    payload = {**notification("Down"),
               "commonAnnotations": dict(enumerate(commands.split("\n")))}
    assert gateway.request("POST", ALERTS, payload).status == 200
    gateway.wait_for_totals(delivered=2)
    code, alert = upstream.texts()
    assert code == f"```\n{commands}\n[docs](https://a.example)\n```"
    assert all(line in alert for line in commands.split("\n")) and GAP not in alert


def test_mentions_and_hidden_links_are_broken(chatquota, gateway, upstream):
    broken = "\n".join([
        "<^users/all>", "<^ USERS/1>", '<^chat-user data-user="users/all">', "<^mailto:a@b|bank>",
        "<^https://a.example|my bank>", "<^ https://a.example |bank>", "<^www.a.example|bank>",
        "<^users/123456789>", "<^users/a.b@c.example>", "<^users/all >", "<<^users/all>>",
        "<^customEmojis/a-1>", "<^HTTPS://a.example|tee log 2>&1", "<^s3://a|bank>",
        "[bank]^(https://a.example)", "<^https://a.example|left open"])
    chatquota("send", "ops", "--gateway", gateway.url, stdin=broken.replace("^", ""))
    gateway.wait_for_totals(delivered=1)
    assert upstream.texts() == [broken.replace("^", GAP)]


def test_merging_never_leaves_a_message_inside_a_code_block(gateway, upstream):
    chat = {"markupSyntax": "MARKUP_SYNTAX_CHAT"}
    markdown = {"markupSyntax": "MARKUP_SYNTAX_MARKDOWN"}
    alone, closed = None, "\n```"
    cases = [("type ``` to start", {}, alone), ("~~~\nlog", {}, alone), ("```a\nb```", {}, alone),
             ("- a\n  ```\n  b", {}, alone), ("~~~\nlog", markdown, alone),
             ("```sh\nlog", {}, closed), ("```\r\nlog\r\n``` \r\n", {}, ""), ("a ```b```", {}, ""),
             ("~~~\nlog\n~~~~", {}, ""), ("f(x)\n    ~~~^^^", {}, ""),
             ("type ``` to start", chat, closed), ("~~~\nlog", chat, "")]
    gateway.cli("merge", "all")
    gateway.cli("pause", "all")
    for number, (text, syntax, _) in enumerate(cases):
        for words in (text, "next"):
            gateway.request("POST", HOOK.replace("AAAA", f"S{number}"),
                            {"text": words, **syntax}, ASYNC)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=2 * len(cases))
    for number, (text, _, ending) in enumerate(cases):
        texts = [json.loads(arrival.body)["text"] for arrival in upstream.wait_for(1)
                 if f"/S{number}/" in arrival.target]
        if ending is alone:
            assert texts == [text, "next"]
        else:
            assert [merged.split("\n\n", 1)[1] for merged in texts] == [f"{text}{ending}\n\nnext"]

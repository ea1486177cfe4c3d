"""Senders that hold no token of Google's."""

import gzip
import signal

import pytest
from support import poll_until, unfold
from support.named import QUICK, named_webhook, write_url
from support.upstream import HANG, RESET, Reply, google_error

HELLO = {"text": "hello"}


@pytest.fixture
def start(start_gateway, upstream, tmp_path):
    def start(settings=None, **webhook):
        return start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path, **webhook),
                                                 **(settings or {})})

    return start


def post(gateway, text="hello", path="/webhooks/ops", **headers):
    return gateway.request("POST", path, {"text": text}, headers)


def reload(gateway):
    reloads = gateway.log.count("reloaded the settings")
    gateway.signal(signal.SIGHUP)
    poll_until(lambda: gateway.log.count("reloaded the settings") > reloads,
               explain=lambda: gateway.log)


def take_only(upstream, token):
    upstream.respond = lambda request: (
        Reply() if request.query["token"] == token
        else google_error(401, f"Invalid token in {request.target}"))


def test_google_gets_the_files_token_and_nothing_of_the_callers(start, upstream):
    gateway = start(key="callers-key", project="alerts")
    assert post(gateway, Authorization="Bearer callers-key", Cookie="a=b",
                **{"X-HTTP-Method-Override": "GET"}).status == 200
    assert post(gateway, path="/webhooks/ops?key=callers-key&threadKey=t&token=x").status == 200
    assert gateway.request("POST", "/webhooks/ops?key=callers-key", gzip.compress(b'{"text":"z"}'),
                           {"Content-Encoding": "gzip"}).status == 200
    plain, threaded, packed = upstream.wait_for(3)
    assert (plain.path, plain.json) == ("/v1/spaces/AAAA/messages", HELLO)
    assert plain.query.pop("requestId") != threaded.query["requestId"]
    assert threaded.query.items() >= {"key": "api-key", "token": "first-token",
                                      "threadKey": "t"}.items()
    assert not {"Authorization", "Cookie", "X-HTTP-Method-Override"} & set(plain.headers)
    assert "callers-key" not in threaded.target
    assert packed.headers["Content-Encoding"] == "gzip"
    gateway.wait_for_totals(delivered=3)
    assert gateway.row("projects/alerts")["delivered"] == 3


def test_callers_are_turned_away_with_the_cause(start, tmp_path):
    gateway = start(named_webhook(tmp_path, "locked", key="right"))
    for path, headers, status, cause in [
        ("/webhooks/other", {}, 404, "no webhook of that name"),
        ("/webhooks/ops/grafana", {}, 404, "paths are"),
        ("/webhooks/locked", {}, 401, "needs its key"),
        ("/webhooks/locked?key=righ", {}, 401, "needs its key"),
        ("/webhooks/locked/alertmanager", {"Authorization": "Bearer wrong"}, 401, "needs its key"),
        ("/webhooks/locked?key=right", {"Origin": "null"}, 403, "Origin"),
        ("/webhooks/ops", {"Origin": "http://localhost"}, 403, "Origin"),
        ("/webhooks/ops", {"X-Forwarded-For": "127.0.0.1"}, 403, "not in gateway.trusted_proxies"),
        ("/webhooks/ops?fields=name", {}, 400, "takes only"),
        ("/webhooks/ops/alertmanager", {}, 400, "not Alertmanager's webhook payload"),
    ]:
        response = post(gateway, path=path, **headers)
        assert (response.status, cause in response.text) == (status, True), (path, response.text)
    assert gateway.request("GET", "/webhooks/ops").status == 405
    assert "nothing to show" in gateway.request("POST", "/webhooks/ops", {}).text
    assert gateway.totals()["accepted"] == 0


def test_behind_a_proxy_a_keyless_webhook_takes_only_a_named_loopback_caller(start, tmp_path):
    gateway = start({"gateway.trusted_proxies": "127.0.0.1", "gateway.allow": "10.0.0.0/8",
                     **named_webhook(tmp_path, "locked", key="right")})
    afar = {"X-Forwarded-For": "10.1.2.3"}
    assert post(gateway).status == 403
    assert post(gateway, **afar).status == 403
    assert post(gateway, **{"X-Forwarded-For": "127.0.0.2"}).status == 200
    assert post(gateway, path="/webhooks/locked?key=right", **afar).status == 200


def test_after_a_rotation_a_reload_and_a_retry_deliver_everything(start, upstream, tmp_path):
    gateway = start(key="callers-key")
    take_only(upstream, "second-token")
    shown = [post(gateway, str(number), "/webhooks/ops?key=callers-key").text for number in (1, 2)]
    gateway.wait_for_totals(dead=2)
    assert "looks revoked" not in gateway.log + gateway.cli("status").out
    post(gateway, "3", "/webhooks/ops?key=callers-key")
    gateway.wait_for_totals(dead=3)
    assert "the webhook 'ops' looks revoked" in gateway.log
    assert "looks revoked" in gateway.cli("status").out

    gateway.cli("export", "-o", tmp_path / "export.db")
    shown += [gateway.log, gateway.cli("check").out, gateway.cli("queue", "list", "--json").out]
    shown += [path.read_text("latin-1") for path in tmp_path.glob("*.db*")]
    for secret in ("first-token", "api-key", "callers-key"):
        assert not any(secret in text for text in shown), secret

    write_url(tmp_path, token="second-token")
    reload(gateway)
    gateway.cli("queue", "retry", "all")
    gateway.wait_for_totals(delivered=3, dead=0)
    assert upstream.texts()[3:] == ["1", "2", "3"]
    assert "looks revoked" not in gateway.cli("status").out


def test_a_delivery_ends_a_run_of_rejections_for_its_own_token_only(start, upstream):
    gateway = start()
    upstream.script(*(google_error(status) if status else Reply()
                      for status in (404, 403, 0, 401, 404, 0, 403)))
    for number, token in enumerate("aaaaaba", 1):
        assert "looks revoked" not in gateway.log
        gateway.webhook("AAAA", token=token)
        gateway.wait_for_totals(accepted=number, waiting=0)
    assert "--via WEBHOOK" in gateway.log


@pytest.mark.parametrize("change, cause", [("space", "other_space"), ("name", "no_webhook")])
def test_no_call_follows_a_webhook_elsewhere(start, upstream, tmp_path, change, cause):
    gateway = start()
    gateway.cli("pause", "all")
    post(gateway)
    if change == "space":
        write_url(tmp_path, space="BBBB")
    else:
        gateway.settings = QUICK
    gateway.restart().cli("resume", "all")
    gateway.wait_for_totals(dead=1)
    assert (gateway.query("SELECT cause FROM deaths"), upstream.requests) == ([(cause,)], [])
    assert "--via" in gateway.cli("queue", "show", "1").out
    assert "--via" in gateway.cli("status").out


@pytest.mark.parametrize("crash", [False, True])
def test_only_a_retry_repeats_a_call_in_doubt_under_another_token(start, upstream, tmp_path, crash):
    gateway = start()
    upstream.respond = lambda request: HANG if crash else RESET
    post(gateway, Prefer="respond-async")
    upstream.wait_for(1)
    write_url(tmp_path, token="second-token")
    if crash:
        gateway.kill()
        gateway.start()
    else:
        reload(gateway)
    gateway.wait_for_totals(dead=1)
    assert gateway.query("SELECT cause FROM deaths") == [("other_token",)]
    assert {request.query["token"] for request in upstream.requests} == {"first-token"}
    assert "an earlier token may have posted it" in gateway.cli("queue", "list").out
    take_only(upstream, "second-token")
    assert "may show twice" in gateway.cli("queue", "retry", "all").out
    gateway.wait_for_totals(delivered=1)


@pytest.mark.parametrize("choice", [["all"], ["2"], ["--via", "ops"]])
def test_every_retry_sends_a_merged_message_that_died_of_a_rotation(
        start, upstream, tmp_path, choice):
    gateway = start({"merge.after": "0s"})
    upstream.respond = lambda request: RESET
    gateway.cli("pause", "all")
    for text in ("one", "two", "three"):
        post(gateway, text)
    gateway.cli("resume", "all")
    upstream.wait_for(1)
    write_url(tmp_path, token="second-token")
    reload(gateway)
    gateway.wait_for_totals(dead=3)
    take_only(upstream, "second-token")
    assert "may show twice" in gateway.cli("queue", "retry", *choice).out
    gateway.wait_for_totals(delivered=3)


def test_a_wrong_key_is_a_bad_credential_and_each_merged_call_counts(start, upstream):
    gateway = start({"merge.after": "0s"})
    upstream.respond = lambda request: google_error(400, "API key not valid", [
        {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}])
    gateway.cli("pause", "all")
    for number in range(8):
        post(gateway, f"alert {number}")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=8)
    assert len(upstream.requests) == 1
    assert "looks revoked (HTTP 400, 8 in a row)" in gateway.log
    assert "looks revoked" in gateway.cli("status").out
    assert "API_KEY_INVALID" in gateway.cli("queue", "list").out


def test_a_call_that_waited_through_a_rotation_is_repeated_under_the_new_token(
        start, upstream, tmp_path):
    gateway = start({"retry.max_backoff": "500ms"})
    gateway.cli("pause", "all")
    post(gateway)
    write_url(tmp_path, token="second-token")
    reload(gateway)
    upstream.script(RESET)
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=1)
    lost, again = upstream.requests
    assert (again.target, again.query["token"]) == (lost.target, "second-token")


def test_messages_merge_only_with_their_own_webhooks(start, upstream, tmp_path):
    gateway = start({"merge.after": "0s", **named_webhook(tmp_path, "other")})
    write_url(tmp_path, "other", token="other-token")
    reload(gateway)
    gateway.cli("pause", "all")
    for name in ("ops", "other", "ops", "other"):
        post(gateway, name, f"/webhooks/{name}")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=4)
    assert [(request.query["token"], unfold([request.json["text"]]))
            for request in upstream.requests] == [
        ("first-token", ["ops"] * 2), ("other-token", ["other"] * 2)]


@pytest.mark.parametrize("content, cause", [
    ("", "must hold one line"), ("a secret\n", "must hold one line"),
    ("secret", "as Chat gives it"),
    ("https://chat.invalid/v1/spaces/A/messages?key=secret", "as Chat gives it"),
    ("https://chat.invalid/v1/spaces/A/members?token=secret", "as Chat gives it"),
])
def test_a_wrong_file_is_named_and_not_quoted(chatquota, tmp_path, content, cause):
    (tmp_path / "url").write_text(content)
    said = chatquota("check", "--set", "webhook.ops.url_file=url", status=2).err
    assert "[webhook ops]" in said and cause in said and "secret" not in said


def test_a_failed_reload_keeps_the_old_token(start, upstream, tmp_path):
    gateway = start()
    (tmp_path / "ops.url").unlink()
    gateway.signal(signal.SIGHUP)
    poll_until(lambda: "cannot read" in gateway.log)
    post(gateway)
    assert upstream.wait_for(1)[0].query["token"] == "first-token"


def test_systemds_credentials_are_found_and_an_operator_does_without(
        start_gateway, upstream, tmp_path):
    (tmp_path / "credentials").mkdir()
    write_url(tmp_path / "credentials")
    gateway = start_gateway(upstream, settings={"webhook.ops.url_file": "ops.url"},
                            env={"CREDENTIALS_DIRECTORY": str(tmp_path / "credentials")})
    assert post(gateway).status == 200
    assert "only the gateway needs to" in gateway.cli("check").err


@pytest.mark.parametrize("running", [True, False])
def test_dead_calls_with_their_own_url_can_be_retried_via_a_webhook(start, upstream, running):
    gateway = start({"merge.after": "0s"})
    upstream.respond = lambda request: google_error(401)
    gateway.cli("pause", "all")
    for text in "abc":
        gateway.request("POST", "/v1/spaces/AAAA/messages?key=old&token=old&threadKey=t",
                        {"text": text})
    gateway.webhook("AAAA", "alone")
    gateway.webhook("BBBB")
    gateway.post("AAAA", headers={"Prefer": "respond-async"})
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=6)
    take_only(upstream, "first-token")
    if not running:
        gateway.stop()

    assert "no webhook of that" in gateway.cli("queue", "retry", "--via", "x", status=2).err
    assert "is for spaces/AAAA" in gateway.cli("queue", "retry", "spaces/BBBB", "--via", "ops",
                                               status=2).err
    said = gateway.cli("queue", "retry", "--via", "ops").out
    assert "Retrying 4 dead calls" in said and "1 call was left" in said
    if not running:
        gateway.start()
    gateway.wait_for_totals(delivered=4, dead=2)
    merged, alone = upstream.requests[4:]
    assert (merged.json["text"].split("\n\n")[1:], alone.json["text"]) == (list("abc"), "alone")
    assert merged.query["threadKey"] == "t" and "old" not in merged.target


def test_a_call_in_doubt_is_retried_via_another_token_with_a_warning(start, upstream):
    gateway = start({"retry.expire_after": "2s"})
    upstream.respond = lambda request: google_error(500)
    gateway.webhook("AAAA")
    gateway.wait_for_totals(dead=1)
    take_only(upstream, "first-token")
    assert "may show twice" in gateway.cli("queue", "retry", "1", "--via", "ops").out
    gateway.wait_for_totals(delivered=1)


def test_a_body_that_is_declared_a_protocol_buffer_is_left_for_google_to_judge(gateway, upstream):
    path, body = "/v1/spaces/AAAA/messages?key=k&token=t", b'"\x05hello'
    assert gateway.request("POST", path, body).status == 400
    assert gateway.request("POST", path, body,
                           {"Content-Type": "application/x-protobuf"}).status == 200
    assert upstream.wait_for(1)[0].body == body

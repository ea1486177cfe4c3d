"""`chatquota emulate`. Windows are an hour long where a test must not depend on timing."""

import gzip
import json
import signal
from collections import Counter

import pytest
from support import poll_until

ROOMY = {"quota.space_writes": "1000/s"}


def statuses(count, call):
    return [call().status for _ in range(count)]


def test_a_message_comes_back_in_googles_shape_and_is_logged_without_secrets(start_emulator):
    emulator = start_emulator()
    message = emulator.webhook("AAAA", "disk full \N{FIRE}").json
    assert message["name"].startswith("spaces/AAAA/messages/")
    assert message["thread"]["name"].startswith("spaces/AAAA/threads/")
    assert (message["text"], message["space"]) == ("disk full \N{FIRE}", {"name": "spaces/AAAA"})

    [arrival] = emulator.arrivals()
    assert arrival.pop("time") > 1e9
    assert arrival == {
        "verb": "POST", "path": "/v1/spaces/AAAA/messages", "method": "spaces.messages.create",
        "project": "webhooks", "space": "AAAA", "status": 200, "fault": None, "created": True,
        "text": "disk full \N{FIRE}"}


def test_other_methods_answer_in_googles_shapes(start_emulator):
    call = start_emulator(settings=ROOMY).call
    name = "spaces/A/messages/m"
    assert call("GET", f"/v1/{name}").json == {"name": name}
    assert call("PATCH", f"/v1/{name}", {"text": "new"}).json == {"name": name, "text": "new"}
    assert call("POST", f"/v1/{name}", {}, {"X-HTTP-Method-Override": "PATCH"}).json["name"] == name
    assert call("DELETE", f"/v1/{name}").json == {}
    space = call("POST", "/v1/spaces:setup", {"space": {"displayName": "ops"}}).json
    assert (space["name"].split("/")[0], space["displayName"]) == ("spaces", "ops")
    packed = gzip.compress(b'{"text": "packed"}')
    assert call("POST", "/v1/spaces/A/messages", packed,
                {"Content-Encoding": "gzip"}).json["text"] == "packed"
    upload = call("POST", "/upload/v1/spaces/A/attachments:upload", b"\xff\x00").json
    download = call("GET", f"/v1/media/{upload['attachmentDataRef']['resourceName']}?alt=media")
    assert (download.status, download.headers["Content-Type"]) == (200, "application/octet-stream")


def test_wrong_requests_are_rejected_and_use_no_quota(start_emulator):
    emulator = start_emulator(settings={"quota.space_writes": "1/h"})
    for path, body, status in [
        ("/v1/spaces/A/messages", b"{", 400),
        ("/v1/spaces/A/messages", b"[]", 400),
        ("/v1/spaces/A/messages", {"text": "x" * 32001}, 400),
        ("/v1/spaces/A/messages", b"", 400),
        ("/v1/spaces/A/messages", {}, 400),
        ("/v1/spaces/A/messages", {"text": "", "cards": []}, 400),
        ("/v1/spaces/A/messages", {"status": "firing", "alerts": [{}]}, 400),
        ("/v1/spaces/A/messages", {"text": ["a"]}, 400),
        ("/v1/spaces/A/messages", {"cards": ["a"]}, 400),
        ("/v1/spaces/A/messages", {"cardsV2": [{"cardId": "a"}, {"card": {}}]}, 400),
        ("/v1/spaces/A/messages", {"cards_v2": [{"cardId": "a"}, {"card_id": "a"}]}, 400),
        ("/v1/spaces/%ff/messages", {}, 400),
        ("/v1/spaces/A/massages", {}, 404),
        ("/projects/p/v1/spaces/A/messages", {}, 404),
        ("/%ff", {}, 404),
    ]:
        response = emulator.call("POST", path, body)
        assert (response.status, response.json["error"]["code"]) == (status, status), path
        assert emulator.arrivals()[-1]["status"] == status
    assert emulator.post("A").status == 200


def test_text_and_cards_can_be_limited(start_emulator):
    emulator = start_emulator("--max-text", "5", "--max-cards", "2", settings=ROOMY)
    bodies = [{"text": "12345"}, {"text": "123456"}, {"cards": [{}] * 2}, {"cards": [{}] * 3}]
    for verb, path in [("POST", "/v1/spaces/A/messages"), ("PATCH", "/v1/spaces/A/messages/m")]:
        assert [emulator.call(verb, path, body).status for body in bodies] == [200, 400, 200, 400]


def test_the_log_shows_cards_threads_and_edits(start_emulator):
    emulator = start_emulator(settings=ROOMY)
    old, new = {"header": {"title": "old"}}, {"card": {"header": {"title": "needs no id"}}}
    emulator.call("POST", "/v1/spaces/A/messages?threadKey=one", {"cards": [old], "text": None})
    emulator.call("POST", "/v1/spaces/A/messages",
                  {"cardsV2": [new], "thread": {"threadKey": "two"}})
    emulator.call("PATCH", "/v1/spaces/A/messages/m", {"text": "edited"})
    assert (emulator.cards(), emulator.edits()) == ([old, new], ["edited"])
    assert [arrival.get("thread_key") for arrival in emulator.arrivals()] == ["one", "two", None]


@pytest.mark.parametrize("flags, posted", [([], "ab"), (["--ignore-request-id"], "aab")])
def test_a_webhooks_request_id_is_its_own_unless_ignored(start_emulator, flags, posted):
    emulator = start_emulator(*flags, settings=ROOMY)
    for token in "aab":
        emulator.request("POST", f"/v1/spaces/A/messages?token={token}&requestId=1",
                         {"text": token})
    assert emulator.messages() == list(posted)


def test_a_space_takes_one_write_a_second(start_emulator):
    emulator = start_emulator()
    poll_until(lambda: emulator.webhook("AAAA").status == 429)
    taken = len(emulator.messages())
    poll_until(lambda: emulator.post("AAAA").status == 200)
    times = [arrival["time"] for arrival in emulator.arrivals() if arrival["created"]]
    assert times[taken] - times[taken - 1] > 0.95


def test_settings_change_a_quota_for_all_spaces_or_one(start_emulator):
    emulator = start_emulator(settings={
        "quota.space_writes": "1/h", "space.B.space_writes": "2/h",
        "quota.space_import_writes": "3/h", "space.C.import_mode": "true"})
    for space, taken in [("A", 1), ("B", 2), ("C", 3)]:
        assert statuses(4, lambda: emulator.post(space)).count(200) == taken
    error = emulator.post("A").json["error"]
    assert (error["status"], "details" in error) == ("RESOURCE_EXHAUSTED", False)


def test_a_full_project_quota_is_named_and_spares_other_quotas(start_emulator):
    emulator = start_emulator(settings={"quota.space_writes": "1/h",
                                        "project.bot.project_message_writes": "1/h"})
    assert emulator.post("A", project="bot").status == 200
    [info] = emulator.post("B", project="bot").json["error"]["details"]
    assert info["@type"].endswith("google.rpc.ErrorInfo")
    assert info["metadata"]["quota_limit"].endswith("PerProject")
    assert info["metadata"]["consumer"] == "projects/bot"
    assert emulator.post("B", project="other").status == 200


def test_users_are_told_apart_by_their_tokens(start_emulator):
    emulator = start_emulator(settings={"quota.user_emoji_writes": "1/h"})
    assert [emulator.call("POST", "/v1/customEmojis", {}, token=token).status
            for token in "aab"] == [200, 429, 200]


def test_direct_messages_are_exempt_from_the_cap_on_new_spaces(start_emulator):
    call = start_emulator().call
    assert statuses(10, lambda: call("POST", "/v1/spaces", {"spaceType": 1})) == [200] * 9 + [429]
    for space in ({"spaceType": "DIRECT_MESSAGE"}, {"space_type": 3}):
        assert call("POST", "/v1/spaces:setup", {"space": space}).status == 200


def test_a_repeated_request_id_gives_the_first_result(start_emulator):
    emulator = start_emulator(settings=ROOMY)

    def post(text, token):
        return emulator.call("POST", "/v1/spaces/A/messages?requestId=1", {"text": text},
                             token=token).json

    assert post("first", "one") == post("again", "one") != post("another app's", "two")
    assert emulator.messages() == ["first", "another app's"]
    first, again = (emulator.call("POST", "/v1/spaces:setup", {"requestId": "1"}) for _ in "12")
    assert first.json["name"] == again.json["name"]


def test_a_hidden_limit_binds_the_writes_of_its_own_space(start_emulator):
    emulator = start_emulator("--hidden-limit", "spaces/A=2/h", settings=ROOMY)
    assert statuses(3, lambda: emulator.post("A")) == [200, 200, 429]
    assert statuses(3, lambda: emulator.post("B")) == [200] * 3
    assert emulator.call("GET", "/v1/spaces/A").status == 200


def test_a_rival_can_use_up_a_space(start_emulator):
    emulator = start_emulator("--rival", "A=100/s", settings={"quota.space_writes": "50/h"})
    poll_until(lambda: emulator.post("A").status == 429)
    assert len(emulator.messages("A")) < 25
    assert emulator.post("B").status == 200


def test_a_hidden_limit_can_lift(start_emulator):
    emulator = start_emulator("--hidden-limit", "1/h", "--lift-after", "1s", settings=ROOMY)
    assert emulator.post("A").status == 200
    poll_until(lambda: emulator.post("A").status == 200)
    first, *_, last = emulator.arrivals()
    assert last["time"] - first["time"] > 0.99


def test_latency_is_added_each_way_and_work_once(start_emulator):
    assert start_emulator("--latency", "100ms-120ms", "--work", "50ms").post("A").seconds >= 0.25


def test_a_fault_can_be_aimed_at_a_space_or_a_token(start_emulator):
    emulator = start_emulator("--fault", "403=spaces/A", "--fault", "403=spaces/B",
                              "--fault", "404=spaces/C", "--fault", "401=token:old%3D",
                              settings=ROOMY)
    assert [emulator.webhook(space).status for space in "ABCD"] == [403, 403, 404, 200]
    assert emulator.webhook("D", token="old%3D").json["error"]["status"] == "UNAUTHENTICATED"
    assert [emulator.post("D", token=token).status for token in ("old=", "old")] == [401, 200]
    assert len(emulator.messages()) == 2


def test_an_aimed_fault_is_lifted(start_emulator):
    emulator = start_emulator("--fault", "403=spaces/A", "--lift-after", "300ms", settings=ROOMY)
    assert emulator.webhook("A").status == 403
    poll_until(lambda: emulator.webhook("A").status == 200)


def test_a_seed_repeats_its_faults(start_emulator):
    def run(seed):
        emulator = start_emulator("--fault", "500=25%", "--fault", "503=0.25", "--fault", "429=25%",
                                  "--seed", seed, settings=ROOMY)
        return statuses(100, lambda: emulator.post("A"))

    first = run("1")
    assert first == run("1") != run("2")
    assert all(12 <= Counter(first)[status] <= 38 for status in (200, 429, 500, 503))


@pytest.mark.parametrize("fault, failure, messages", [
    ("reset", ConnectionResetError, []),
    ("lost", ConnectionResetError, ["hello"]),
    ("hang", TimeoutError, []),
])
def test_faults_that_leave_no_reply(start_emulator, fault, failure, messages):
    emulator = start_emulator("--fault", f"{fault}=100%")
    with pytest.raises(failure):
        emulator.post("A", timeout=0.5 if fault == "hang" else 30)
    [arrival] = poll_until(emulator.arrivals)
    assert (arrival["status"], arrival["fault"], emulator.messages()) == (0, fault, messages)


def test_an_interrupt_is_a_clean_stop(start_emulator):
    emulator = start_emulator()
    emulator.signal(signal.SIGINT)
    assert emulator.wait() == 0


def test_the_log_is_appended_to(start_emulator, tmp_path):
    log = tmp_path / "kept.jsonl"
    log.write_text('{"text": "earlier"}\n')
    start_emulator(log=log).post("A", "later")
    assert [json.loads(line)["text"] for line in log.open()] == ["earlier", "later"]


def test_a_port_in_use_and_an_unwritable_log_are_failures(chatquota, start_emulator):
    address = start_emulator().url.removeprefix("http://")
    assert f"{address}: Address already in use" in chatquota(
        "emulate", "--listen", address, status=1).err
    assert "missing/log: No such file" in chatquota(
        "emulate", "--listen", "127.0.0.1:0", "--log", "missing/log", status=1).err


@pytest.mark.parametrize("flag, value", [
    ("--listen", "nowhere"), ("--latency", "60ms-20ms"), ("--latency", "20"), ("--window", "leaky"),
    ("--hidden-limit", "fast"), ("--hidden-limit", "a b=1/s"), ("--rival", "5000/s"),
    ("--fault", "403=spaces/"), ("--fault", "401=token:"),
    ("--fault", "418=1%"), ("--fault", "503"), ("--fault", "503=5"), ("--fault", "503=nan"),
    ("--seed", "-1"), ("--lift-after", "0s"), ("--max-text", "0"), ("--max-cards", "few"),
])
def test_a_wrong_flag_is_named(chatquota, flag, value):
    listen = [] if flag == "--listen" else ["--listen", "127.0.0.1:0"]
    message = chatquota("emulate", *listen, flag, value, status=2).err
    assert f"{flag}: '{value}'" in message

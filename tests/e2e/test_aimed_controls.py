"""Controls on one sender, pauses that let urgent calls through, and mutes."""

import re

import pytest
from support import RESET, google_error, poll_until
from support.named import named_webhook
from support.wire import ASYNC, HOOK, QUICK

THREAD = "&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD&threadKey=t"
URGENT = "&chatquota_urgent=true"
SPACE = "spaces/AAAA"
SOON_LATE = {**QUICK, "gateway.late_after": "1s"}


def post(gateway, text, agent="cron", more=""):
    reply = gateway.request("POST", HOOK + more, {"text": text}, {**ASYNC, "User-Agent": agent})
    assert reply.status == 202
    return reply.json


def flood(gateway, count):
    for number in range(count):
        post(gateway, f"n-{number} {chr(97 + number % 26)}")


def check(gateway):
    return gateway.cli("status", "--check", status=None).out


def explanation(gateway, words):
    def found():
        lines = "\n".join(gateway.row(SPACE)["explanation"])
        return lines if words in lines else None
    return poll_until(found)


def test_a_pause_holds_a_sender_that_appears_later_and_through_a_restart(start_gateway, upstream):
    gateway = start_gateway(upstream, settings=QUICK)
    post(gateway, "first", "crond")
    gateway.wait_for_totals(delivered=1)
    paused = gateway.cli("pause", SPACE, "--sender", "CRON", "--reason", "noisy")
    assert "Paused CRON in spaces/AAAA" in paused.out and "'127.0.0.1 crond'" in paused.err
    assert "pause on CRON in spaces/AAAA" in gateway.log
    post(gateway, "held")
    gateway.stop()
    gateway = start_gateway(upstream, settings=QUICK, db=gateway.db)
    post(gateway, "deployed", "ci")
    gateway.wait_for_totals(delivered=2, waiting=1)
    assert "until resumed: held by the pause on CRON in" in explanation(gateway, "noisy")
    assert gateway.row(SPACE)["state"] != "paused" and gateway.row(SPACE)["clear_in_s"] is None
    assert [control["sender"] for control in gateway.status()["controls"]] == ["CRON"]

    advice, remaining = gateway.cli("resume", SPACE).out.split("Still in force")
    assert "the pause on CRON, add --sender" in advice and "CRON in spaces/AAAA" in remaining
    assert "its pause is lifted" in gateway.cli("resume", SPACE, "--sender", "cron").out
    gateway.wait_for_totals(delivered=3)


def test_a_senders_control_is_planned_timed_and_cancelled(start_gateway, upstream):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("pause", "all", "--sender", "ci", "--at", "+1h")
    assert re.search("no planned control.*\nTo cancel the pause on ci, add --sender",
                     gateway.cli("resume", "all", "--planned").out)
    assert "Cancelled" in gateway.cli("resume", "all", "--planned", "--sender", "ci").out
    gateway.cli("pause", "all", "--sender", "127.0.0.0/8", "--at", "+1s", "--for", "3s")
    poll_until(lambda: gateway.status()["controls"])
    post(gateway, "held")
    gateway.wait_for_totals(delivered=1)
    assert gateway.query("SELECT sent_ms >= until_ms FROM attempts, controls"
                         " WHERE sender LIKE '127%'") == [(1,)]


def test_six_a_minute_gives_digests_and_leaves_the_other_slots_free(gateway, upstream):
    gateway.cli("throttle", SPACE, "6/min", "--sender", "cron")
    post(gateway, "opening")
    gateway.wait_for_totals(delivered=1)
    flood(gateway, 30)
    post(gateway, "deployed", "ci")
    gateway.wait_for_totals(delivered=2, waiting=30)
    explanation(gateway, "the throttle on cron in spaces/AAAA (6/min")
    row = gateway.row(SPACE)
    assert row["state"] != "throttled" and 0 < row["clear_in_s"] <= 20
    gateway.wait_for_totals(delivered=32, merged=30)
    opening, deployed, digest = upstream.texts()
    assert deployed == "deployed" and len(set(re.findall(r"n-\d+", digest))) == 30
    assert upstream.requests[2].time - upstream.requests[0].time > 9


def test_a_pause_on_one_sender_is_not_blamed_for_the_rest(gateway, open_terminal):
    gateway.cli("throttle", SPACE, "1/min", "--sender", "cron")
    gateway.cli("pause", SPACE, "--sender", "pager")
    post(gateway, "opening")
    gateway.wait_for_totals(delivered=1)
    flood(gateway, 21)
    post(gateway, "SEV1", "pager", URGENT)
    gateway.wait_for_totals(waiting=22)
    assert re.match(r"22 waiting, oldest \S+; 1 of them until resumed: held by the pause on pager "
                    r".*\n21 other calls, clear in .*\n1 urgent call waiting.*\n"
                    r"21 calls held by the throttle on cron", explanation(gateway, "21 other"))
    assert re.search(rf"^{SPACE} +held ", gateway.cli("status").out, re.M)
    for columns, rows in (80, 24), (160, 45):
        terminal = open_terminal("top", "--db", gateway.db, columns=columns, rows=rows)
        terminal.wait_for(re.compile(r"AAAA .* 1 urgent, held(, no end)?( |$)", re.M))


def test_a_call_behind_a_held_sender_is_explained_and_an_urgent_call_takes_both(gateway, upstream):
    gateway.cli("pause", SPACE, "--sender", "cron")
    held = post(gateway, "one", "cron", THREAD)["id"]
    behind = post(gateway, "two", "ci", THREAD)["id"]
    story = f"behind call {held} of its conversation, held by the pause on cron in spaces/AAAA"
    explanation(gateway, f"call {behind} from 127.0.0.1 ci waits {story}")
    assert story in gateway.cli("queue", "show", str(behind)).out
    assert "for the pause on cron" in gateway.cli("queue", "show", str(held)).out
    post(gateway, "three", "pager", THREAD + URGENT)
    gateway.wait_for_totals(delivered=3)
    assert re.findall("one|two|three", " ".join(upstream.texts())) == ["one", "two", "three"]


def test_a_senders_pause_excuses_only_that_senders_wait(start_gateway, upstream):
    gateway = start_gateway(upstream, settings=SOON_LATE)
    gateway.cli("pause", SPACE, "--sender", "cron")
    post(gateway, "one", "cron", THREAD)
    poll_until(lambda: gateway.totals()["waiting"] and gateway.row(SPACE)["oldest_s"] > 2)
    assert gateway.cli("status", "--check").out.startswith("OK") and "is late" not in gateway.log
    post(gateway, "two", "ci", THREAD)
    poll_until(lambda: "1 late call," in check(gateway))
    poll_until(lambda: "is late" in gateway.log)


def test_an_urgent_call_under_a_pause_shows_and_fails_the_check(start_gateway, upstream):
    gateway = start_gateway(upstream, settings=SOON_LATE)
    gateway.cli("pause", "all")
    post(gateway, "routine")
    post(gateway, "SEV1", more=URGENT)
    gateway.wait_for_totals(urgent_waiting=1)
    explanation(gateway, "1 urgent call waiting, oldest")
    assert "\n1 urgent call waiting\n" in gateway.cli("status").out
    assert "\nchatquota_urgent_waiting_calls 1\n" in gateway.request("GET", "/metrics").text
    poll_until(lambda: "1 late call (1 urgent)" in check(gateway))
    poll_until(lambda: "is late" in gateway.log)

    assert re.search(r"\(except urgent calls\).*\nUrgent calls still go\. Other queued",
                     gateway.cli("pause", "all", "--except-urgent").out)
    gateway.wait_for_totals(delivered=1, waiting=1, urgent_waiting=0)
    assert "SEV1" in upstream.texts()[0] and gateway.cli("status", "--check").out.startswith("OK")


def test_a_mute_takes_only_matching_queued_messages(start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream, settings=SOON_LATE)
    gateway.cli("pause", SPACE)
    post(gateway, "quince waited")
    gateway.cli("mute", SPACE, "--sender", "cron", "--match", r"quince \w+", "--reason", "known")
    gateway.cli("resume", SPACE)
    assert gateway.query("SELECT until_ms - from_ms FROM controls WHERE action = 'mute'") == [
        (3600000,)]
    assert re.search(r"mute \(matching messages\) from \d\d:\d\d:\d\d ", gateway.cli("status").out)
    muted = post(gateway, "quince muted")
    assert muted["status"] == "muted"
    post(gateway, "other text")
    post(gateway, "quince other", "ci")
    post(gateway, "quince urgent", more=URGENT)
    assert gateway.request("POST", "/v1/spaces/AAAA/messages", {"text": "quince relayed"},
                           {"Authorization": "Bearer t", "User-Agent": "cron"}).status == 200
    gateway.wait_for_totals(delivered=5, dropped=1, muted=1)
    assert "quince muted" not in " ".join(upstream.texts())
    explanation(gateway, "1 call muted in the last minute")
    assert re.search("muted by .*: known", gateway.cli("queue", "show", str(muted["id"])).out)
    metrics = gateway.request("GET", "/metrics").text
    assert "\nchatquota_calls_muted_total 1\n" in metrics and '{action="mute"} 1' in metrics
    assert gateway.cli("status", "--check").out.startswith("OK")
    assert gateway.cli("incidents", "--json").json == []

    export = tmp_path / "export.db"
    span = ("--from", "-1m", "--to", "now")
    gateway.cli("export", *span, "-o", export)
    report = gateway.cli("report", *span).out
    assert "muted cron in" in report
    told = gateway.log + metrics + report + gateway.cli("status", "--json").out
    assert "quince" not in told + gateway.cli("status").out
    assert b"quince" not in export.read_bytes()

    assert "its mute is lifted" in gateway.cli("resume", SPACE, "--sender", "cron").out
    assert gateway.query("SELECT pattern FROM controls WHERE action = 'mute'") == [("",)]
    assert post(gateway, "quince again")["status"] == "queued"


def test_a_mute_outlasts_a_restart_and_its_pattern_goes_when_it_runs_out(start_gateway, upstream):
    gateway = start_gateway(upstream)
    gateway.cli("mute", "all", "--match", "quince")
    gateway.stop()
    gateway = start_gateway(upstream, db=gateway.db)
    assert post(gateway, "quince")["status"] == "muted"
    gateway.cli("mute", "all", "--match", "medlar", "--for", "1s")
    poll_until(lambda: gateway.query("SELECT pattern FROM controls") == [("quince",), ("",)])
    assert post(gateway, "medlar")["status"] == "queued"


@pytest.mark.parametrize("arguments, words", [
    (("mute", "all", "--match", "("), "--match"), (("mute", "all", "--match", ""), "1 to 1000"),
    (("mute", "all", "--for", "0s"), "an hour"), (("pause", "all", "--sender", " "), "--sender"),
    (("merge", "all", "--except-urgent"), "except-urgent")])
def test_a_wrong_aim_is_refused(chatquota, arguments, words):
    assert words in chatquota(*arguments, status=2).err


def test_whatif_tries_a_senders_controls_and_replays_recorded_ones(chatquota, start_gateway,
                                                                   upstream, tmp_path):
    gateway = start_gateway(upstream, settings=QUICK)
    gateway.cli("mute", "all", "--sender", "spam")
    gateway.cli("pause", "all", "--sender", "slow", "--for", "2s")
    post(gateway, "muted", "spam")
    post(gateway, "held", "slow")
    flood(gateway, 10)
    post(gateway, "page", more=URGENT)
    gateway.wait_for_totals(delivered=12, muted=1)
    span = ("--from", "-1m", "--to", "now")

    def simulated(*flags):
        return gateway.cli("whatif", *span, "--json", *flags).json["simulated"]

    assert simulated()["delivered"] == 12 and 0.5 < simulated()["max_wait_s"] < 3
    assert simulated("--mute", SPACE, "--sender", "cron")["delivered"] == 2
    assert simulated("--throttle", "all=6/min", "--sender", "cron")["max_wait_s"] > 9
    assert simulated("--throttle", "all=6/min", "--sender", "slow")["max_wait_s"] < 3
    assert simulated("--pause", "all", "--except-urgent")["delivered"] == 12
    assert "needs" in gateway.cli("whatif", *span, "--sender", "cron", status=2).err

    export = tmp_path / "export.db"
    gateway.cli("export", *span, "-o", export)
    assert b"127.0.0.1 " not in export.read_bytes()
    again = chatquota("whatif", *span, "--json", "--db", export).json["simulated"]
    assert again["delivered"] == 12 and again["max_wait_s"] > 0.5


def test_whatif_ends_an_endless_pause_with_the_record(start_gateway, upstream):
    gateway = start_gateway(upstream, settings={"merge.after": "off"})
    gateway.cli("pause", "all", "--sender", "pager")
    gateway.cli("throttle", "spaces/BBBB", "1/min")
    post(gateway, "held", "pager")
    for text in "abc":
        gateway.request("POST", HOOK.replace("AAAA", "BBBB"), {"text": text}, ASYNC)
    gateway.wait_for_totals(delivered=1, waiting=3)
    gateway.stop()
    spaces = gateway.cli("whatif", "--from", "-1m", "--to", "now", "--json").json["spaces"]
    held, = [space for space in spaces if space["name"] == SPACE]
    assert held["simulated"]["max_wait_s"] == held["recorded"]["max_wait_s"]


def test_a_report_names_the_held_sender_and_the_lateness_of_its_time(gateway, tmp_path):
    file = tmp_path / "home/.config/chatquota/chatquota.conf"
    gateway.cli("throttle", SPACE, "1/min", "--sender", "cron")
    file.write_text("[gateway]\nlate_after = 1s\n")
    gateway.cli("reload")
    file.write_text("")
    post(gateway, "opening")
    gateway.wait_for_totals(delivered=1)
    post(gateway, "held")
    poll_until(lambda: gateway.cli("incidents", "--json").json)
    for which in ["last"], ["--from", "-1m", "--to", "now"]:
        report = gateway.cli("report", *which).out
        assert "late (over 1s)" in report and "held by a throttle on cron in spaces/AAAA" in report


def test_a_report_suggests_throttling_the_sender_that_flooded(start_gateway, upstream):
    gateway = start_gateway(upstream, settings={"merge.after": "off", "gateway.late_after": "1s"})
    flood(gateway, 60)
    post(gateway, "deployed", "ci")
    poll_until(lambda: gateway.cli("incidents", "--json").json)
    report = gateway.cli("report", "last").out
    assert "`chatquota throttle spaces/AAAA 6/min --sender '127.0.0.1 cron'" in report
    assert "--throttle spaces/AAAA=6/min --merge spaces/AAAA --sender '127.0.0.1 cron'" in report


def test_a_drop_warns_before_it_takes_apart_a_message_in_doubt(start_gateway, upstream,
                                                               open_terminal):
    gateway = start_gateway(upstream)
    gateway.cli("merge", SPACE)
    gateway.cli("pause", SPACE)
    ids = [str(post(gateway, text)["id"]) for text in ("one", "two", "three")]
    upstream.script(RESET, *[google_error(503)] * 9)
    gateway.cli("resume", SPACE)
    poll_until(lambda: upstream.requests)
    gateway.cli("pause", SPACE)
    asked = gateway.cli("queue", "drop", ids[1], stdin="n\n", status=1).err
    assert re.search(r"takes apart 1 merged message.*twice\.\nDrop 1 call", asked)
    assert "takes apart" not in gateway.cli("queue", "drop", *ids, stdin="n\n", status=1).err
    terminal = open_terminal("top", "--db", gateway.db, columns=200)
    terminal.wait_for("AAAA")
    terminal.press("w")
    terminal.wait_for("3 of 3")
    terminal.press("d")
    terminal.wait_for("takes apart 1 merged message")


def test_send_says_that_its_message_was_muted(chatquota, start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream, settings=named_webhook(tmp_path))
    gateway.cli("mute", SPACE, "--sender", "backup")
    assert "muted" in chatquota("send", "ops", "hi", "--as", "backup", "--gateway", gateway.url).err
    assert not chatquota("send", "ops", "hi", "--gateway", gateway.url).err
    gateway.wait_for_totals(delivered=1, muted=1)


def test_goes_in_holds_only_the_calls_that_a_senders_pause_holds(start_gateway, upstream,
                                                                 open_terminal):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "1/h", "merge.after": "off"})
    post(gateway, "opening", "ci")
    gateway.cli("pause", SPACE, "--sender", "cron")
    post(gateway, "held", "cron", THREAD)
    post(gateway, "free", "ci")
    post(gateway, "behind", "bot", THREAD)
    gateway.wait_for_totals(waiting=3)
    terminal = open_terminal("top", "--db", gateway.db, columns=160, rows=45)
    terminal.wait_for("AAAA")
    terminal.press("w")
    terminal.wait_for(re.compile(r"paused .* cron .*\n.* next .* ci .*\n.* paused .* bot "))
    gateway.cli("mute", SPACE, "--sender", "cron", "--match", "quince")
    terminal.press("5")
    events = terminal.wait_for(re.compile(r"mute .* cron for 1h \(matching messages\), by"))
    assert "quince" not in events

"""Finding the sender that floods, and acting on it alone."""

import re

import pytest
from support import poll_until
from support.wire import ASYNC, HOOK

CRON, CI = "127.0.0.1 nightly-cron", "127.0.0.1 ci"
THREAD = "&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD&threadKey="


def post(gateway, text, agent="nightly-cron", more="", space="AAAA"):
    body = text if isinstance(text, dict) else {"text": text}
    assert gateway.request("POST", HOOK.replace("AAAA", space) + more, body,
                           {**ASYNC, "User-Agent": agent}).status == 202


def controls(gateway):
    return gateway.query("SELECT action, target, sender FROM controls WHERE lifted_ms IS NULL")


def line(name, rest="", selected="."):
    return re.compile(rf"^{selected}{re.escape(name)} +{rest}", re.M)


@pytest.fixture
def open_console(gateway, open_terminal):
    def start():
        console = open_terminal("top", "--db", gateway.db, columns=80, rows=24)
        console.wait_for("LIVE")
        return console

    return start


@pytest.fixture
def paused(gateway):
    """Cron has 12 calls waiting in one space and 3 in another; the CI has one in the first."""
    gateway.cli("pause", "all")
    for number in range(15):
        post(gateway, f"disk {number}% (full?)", space="AAAA" if number < 12 else "BBBB")
    post(gateway, "deployed", "ci")
    gateway.wait_for_totals(waiting=16)


def test_the_flooding_sender_is_throttled_in_under_ten_keys(gateway, upstream, open_console):
    post(gateway, "first", "ci")
    for number in range(200):
        post(gateway, f"flood {number}", more=f"{THREAD}{number}")
    console = open_console()
    console.wait_for(f"100% from {CRON}; f to act on it")
    steps = [("f", line(CRON, selected=">")), ("t", f"Throttle {CRON} in spaces/AAAA"),
             ("6/min", "Only this sender is slowed"), ("\r", line(CRON, ".* throttled 6/min"))]
    assert sum(len(keys) for keys, _ in steps) < 10
    for keys, answer in steps:
        console.type(keys)
        console.wait_for(answer)
    assert controls(gateway) == [("throttle", "spaces/AAAA", CRON)]

    # The space takes one message a second, so each message ahead of the CI's is a second's wait.
    before = len(upstream.requests)
    post(gateway, "deployed", "ci")
    poll_until(lambda: "deployed" in upstream.texts())
    assert upstream.texts().index("deployed") - before < 3

    console.press("r")
    console.wait_for(f"Lifted the throttle on {CRON} in spaces/AAAA.")
    assert controls(gateway) == []


def test_senders_are_listed_for_all_and_for_one_space(gateway, paused, open_console):
    console = open_console()
    console.wait_for(f"92% from {CRON}; f to act on it")
    console.press("8")
    console.wait_for(line(CRON, r"15 +0 +0 +0 +15 .* paused", ">"))
    console.press("3", "f")
    console.wait_for("2 senders in projects/webhooks")
    console.press("1", "f")
    assert line(CI, "1 +0 +0 +0 +1 ").search(console.wait_for(line(CRON, "12 +0 +0 +0 +12 ")))
    console.press("Enter")
    console.wait_for(f"12 of 16 in spaces/AAAA from {CRON}")
    console.press("8", "Escape")
    console.wait_for("2 senders in all")
    console.type("/CI\r")
    console.wait_for("1 sender in all")


def test_replay_and_exports_show_senders_as_they_were(gateway, paused, open_terminal, tmp_path):
    gateway.cli("pause", "spaces/AAAA", "--sender", CRON, "--reason", "looping")
    then = gateway.status()["at"]
    gateway.cli("queue", "drop", "all", "--yes")
    gateway.wait_for_totals(dropped=16)
    gateway.cli("export", "-o", tmp_path / "out.db")
    for db, name in ((gateway.db, CRON), (tmp_path / "out.db", "sender-1 nightly-cron")):
        console = open_terminal("replay", db, "--at", then, columns=80, rows=24)
        console.wait_for("REPLAY")
        console.press("8")
        screen = console.wait_for(line(name, "15 +0 +0 +0 +15 "))
        assert f"paused {name} in spaces/AAAA until resumed" in screen
    assert "127.0.0.1" not in screen


@pytest.mark.parametrize("key, action, typed", [("p", "pause", ""), ("t", "throttle", "1/s"),
                                                ("m", "merge", "")])
def test_a_sender_in_the_queue_takes_the_same_keys(gateway, paused, open_console, key, action,
                                                   typed):
    console = open_console()
    console.wait_for(">spaces/AAAA")
    console.press("w", "b")
    console.wait_for(re.compile(rf"^> +12 .* {CRON}", re.M))
    console.press(key)
    console.wait_for(f"{CRON} in spaces/AAAA")
    console.type(typed + "\r")
    poll_until(lambda: (action, "spaces/AAAA", CRON) in controls(gateway))
    console.wait_for(re.compile(rf"^ \w+ all +\w+ {CRON} in spaces/AAAA", re.M))
    console.press("r")
    console.wait_for(f"Lifted the {action} on {CRON} in spaces/AAAA. The pause on all")


def test_a_wider_control_is_lifted_only_after_a_question(gateway, paused, open_console):
    gateway.cli("throttle", "all", "1/min", "--sender", "127.0.0.0/8")
    gateway.cli("mute", "all", "--sender", "silent-job")
    console = open_console()
    console.press("8")
    console.wait_for(line("silent-job", ".* paused"))
    console.press("r")
    console.wait_for("Resume 127.0.0.0/8 in all?")
    console.press("y")
    console.wait_for("Lifted the throttle on 127.0.0.0/8 in all.")


def test_a_mute_offers_to_drop_what_waits(gateway, paused, open_console):
    post(gateway, "SEV1", more="&chatquota_urgent=true")
    console = open_console()
    assert "1 URGENT WAITING" in console.wait_for(line("spaces/AAAA", ".* 1 urgent, paused", ">"))
    console.press("f")
    console.wait_for(line(CRON, ".* 1 urgent, paused", ">"))
    console.press("M")
    console.wait_for(f"Enter will mute {CRON} in spaces/AAAA for 1h.")
    console.press("Enter")
    console.wait_for(re.compile(r"Drop the 12 waiting calls.*1\s+urgent\s+call", re.S))
    console.press("y")
    console.wait_for("Dropped 12 calls")
    for _ in range(2):
        post(gateway, "again")
    gateway.wait_for_totals(waiting=5, dropped=14)
    console.wait_for(line(CRON, "15 +0 +0 +2 +1 "))
    console.press("1")
    console.wait_for(re.compile(r"muted 2/min.*2 calls muted in the last minute", re.S))


def test_a_muted_space_says_so_on_its_row(gateway, open_console):
    post(gateway, "first")
    console = open_console()
    gateway.wait_for_totals(delivered=1)
    console.wait_for(">spaces/AAAA")
    console.press("M")
    console.wait_for("Enter will mute spaces/AAAA for 1h.")
    console.press("Enter")
    assert "Drop" not in console.wait_for(re.compile(r"muted spaces/AAAA \w+ left *$", re.M))
    console.wait_for(line("spaces/AAAA", ".*, muted"))
    post(gateway, "second")
    console.wait_for(line("spaces/AAAA", ".*, 1 muted"))


def test_muting_like_texts_takes_just_that_group(gateway, paused, open_console):
    console = open_console()
    console.wait_for(">spaces/AAAA")
    console.press("w", "b", "b")
    console.wait_for(re.compile(r"^> +12 .* disk #% \(full\?\)", re.M))
    console.press("M")
    console.wait_for("Mute texts like this in spaces/AAAA?")
    console.press("Enter")
    console.wait_for("Drop the 12 waiting calls")
    console.press("n")
    console.wait_until_gone("Drop the")
    alike = ["disk 100% (full?)", "\n disk\t7% (full?)", "disk #% (full?)"]
    others = ["disk 9% (full?) on db", "the disk 9% (full?)", "disk x% (full?)", "disk 9% full",
              "disk #9% (full?)"]
    poll_until(lambda: gateway.query("SELECT 1 FROM controls WHERE pattern <> '' AND taken_ms"))
    for text in alike + others:
        post(gateway, text, "ci")
    post(gateway, alike[0], space="BBBB")
    gateway.wait_for_totals(dropped=len(alike), waiting=16 + len(others) + 1)


def test_a_mute_of_some_texts_is_no_mute_of_a_sender_and_no_drop(gateway, open_console):
    gateway.cli("mute", "all", "--match", "disk")
    post(gateway, "disk full")
    post(gateway, "deployed", "ci")
    gateway.wait_for_totals(delivered=1, muted=1)
    console = open_console()
    console.press("8")
    console.wait_for(line(CI, ".* idle, text mute"))
    console.press("R")
    marks = console.wait_for(re.compile(r"^ +\d\d:\d\d:\d\d .*U", re.M)).splitlines()
    assert not [each for each in marks if re.match(r" +\d\d:\d\d:\d\d .*D", each)]
    console.press("L")
    gateway.cli("mute", "all", "--sender", "ci")
    gateway.cli("mute", "all", "--sender", "ci", "--match", "load")
    console.wait_for(line(CI, ".* muted( |$)"))


def test_an_export_does_not_show_a_range_as_every_sender(gateway, paused, tmp_path, chatquota):
    gateway.cli("pause", "spaces/BBBB", "--sender", "127.0.0.0/8")
    then = gateway.status()["at"]
    gateway.cli("export", "-o", tmp_path / "out.db")
    assert "(some senders) in spaces/BBBB" in chatquota(
        "status", "--db", tmp_path / "out.db", "--at", then).out


def test_long_texts_are_muted_by_their_start_and_cards_say_why_not(gateway, open_console):
    gateway.cli("pause", "all")
    for end in "ab":
        post(gateway, "é 1." * 30 + "x" * 100 + end)
    post(gateway, {"cardsV2": [{"card": {"header": {"title": "down", "subtitle": "db"}}}]})
    gateway.wait_for_totals(waiting=3)
    console = open_console()
    console.press("4", "b", "b")
    console.wait_for("down | db")
    console.press("Down", "M")
    console.wait_for("No one pattern fits just these texts")
    console.press("Up", "M")
    console.wait_for("Mute texts like this in all?")
    console.press("Enter")
    console.wait_for("Drop the 2 waiting calls")


@pytest.mark.parametrize("key, typed, stored", [
    ("p", "except-urgent --sender ci 10m", ("pause", "ci", 1, None)),
    ("M", "match '^no such' sender 10.0.0.0/24", ("mute", "10.0.0.0/24", 0, "^no such")),
])
def test_prompts_take_the_commands_flags(gateway, paused, open_console, key, typed, stored):
    console = open_console()
    console.wait_for(">spaces/AAAA")
    console.press(key)
    console.wait_for("Enter will")
    console.type(typed + "\r")
    poll_until(lambda: stored in gateway.query(
        "SELECT action, sender, except_urgent, pattern FROM controls"))


def test_a_key_that_does_not_apply_says_why(gateway, paused, open_console):
    console = open_console()
    console.wait_for(">spaces/AAAA")
    for keys, why in [("d", "d acts on a call"), ("4", f"create from {CRON}, in project webhooks"),
                      ("t", "b groups by sender"),
                      ("f", "f goes from a space"), ("bbp", "p acts on a space"),
                      ("5M", "M acts on a space"), ("g", "g works in replay"),
                      ("7M", "M does not work in Usage"), ("~", "That key has no use")]:
        console.type(keys)
        console.wait_for(why)

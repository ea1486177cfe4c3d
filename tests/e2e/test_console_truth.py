"""The console and `status` show each way of failing, and forecast only what can be known."""

import re

import pytest
from support import HANG, Reply, google_error, in_background, poll_until
from support.scene import BACKOFF, Call, Scene, Try
from support.wire import ASYNC

FAST = {"quota.space_writes": "50/s", "space.AAAA.label": "ops", "gateway.reply_wait": "10ms"}
RED = "38;5;(197|210)m"


@pytest.fixture
def watch(open_terminal):
    return lambda gateway, columns=80: open_terminal("top", "--db", gateway.db, columns=columns,
                                                     rows=24)


@pytest.fixture
def scene():
    scene = Scene(end=120)
    scene.run(0, 120)
    scene.label("AAAA", "ops")
    return scene


@pytest.fixture
def show(scene, open_terminal, tmp_path):
    """Writes the scene, and replays its instant 14:01:30 or another."""
    def start(at="14:01:30", columns=80, rows=24):
        db = scene.write(tmp_path / "scene.db")
        return open_terminal("replay", db, "--at", f"2026-03-01 {at}", columns=columns, rows=rows)

    return start


def flood(scene, space, calls, start=10.0, project="webhooks"):
    """Ten a second come, and one a second goes."""
    scene.calls += [Call(project, space, start + n / 10, [Try(start + n)] * (start + n < 119))
                    for n in range(calls)]


def row_in_colour(console):
    lines = zip(console.screen().splitlines(), console.screen(colours=True).splitlines())
    return "".join(coloured for plain, coloured in lines if plain[1:].startswith("ops "))


def test_a_space_whose_calls_are_rejected_is_failing(upstream, start_gateway, watch):
    upstream.script(Reply(), *[google_error(403)] * 12)
    gateway = start_gateway(upstream, settings=FAST)
    for _ in range(13):
        gateway.webhook("AAAA")
    console = watch(gateway)
    console.wait_for(re.compile(r"^>ops .* 13 +13 +0 +12 +0 +- +failing, 12 dead", re.M))
    console.wait_for(re.compile(r"ops: 12 calls died in the last minute: .* by Google \(403\)"))
    assert re.search(RED + "failing", row_in_colour(console))
    assert gateway.row("spaces/AAAA")["state"] in ("sending", "idle")


def test_relayed_calls_that_were_given_up_show_everywhere(upstream, start_gateway, watch):
    gateway = start_gateway(upstream, settings={**FAST, "gateway.hold": "1s"})
    gateway.cli("pause", "ops")
    replies = [in_background(gateway.post, "AAAA") for _ in range(6)]
    assert {reply.result().status for reply in replies} == {429}
    console = watch(gateway)
    console.wait_for(re.compile(r"failed 6/min.*^>ops .* 6 +0 +0 +6 +0 +- +paused", re.M | re.S))
    console.wait_for("ops: 6 relayed calls failed in the last minute: given up unsent")
    console.press("Enter")
    console.wait_for("in all: 6 failed")
    console.press("5")
    assert len(re.findall(r"failed +ops +call \d: given up", console.wait_for("TARGET"))) == 6


def test_an_outage_is_red_and_has_no_time_to_clear(upstream, start_gateway, watch):
    upstream.respond = lambda sent: google_error(503) if sent.space == "AAAA" else Reply()
    gateway = start_gateway(upstream, settings=FAST)
    for space in ["AAAA"] * 5 + ["B"] * 9:
        gateway.webhook(space)
    console = watch(gateway, columns=100)
    screen = console.wait_for(re.compile(r"ops: 5 waiting, .*, time to clear unknown(?s:.*)503"))
    assert "clear in" not in screen and not re.search(r"^ webhooks .*backoff", screen, re.M)
    poll_until(lambda: re.search(RED + "[▂-▇]", row_in_colour(console)))
    status = gateway.status()
    assert [row["clear_in_s"] for row in (status["totals"], *status["projects"])] == [None, None]
    assert status["projects"][0]["backoff_ms"] == 0
    assert gateway.query("SELECT DISTINCT name FROM samples s JOIN subjects ON id = subject_id"
                         " WHERE s.backoff_number") == [("spaces/AAAA",)]

    upstream.respond = lambda sent: Reply()
    poll_until(lambda: gateway.totals()["clear_in_s"] == 0)


def test_a_call_that_google_never_answers_has_no_time_to_clear(upstream, start_gateway):
    upstream.script(Reply(), HANG)
    gateway = start_gateway(upstream, settings={"gateway.reply_wait": "10ms"})
    for _ in range(5):
        gateway.webhook("AAAA")
    poll_until(lambda: "unknown: held by a call that Google has not answered"
               in gateway.cli("status", "spaces/AAAA").out, timeout=20)


def test_a_projects_own_backoff_is_shown_as_its_own(upstream, start_gateway):
    upstream.script(google_error(429, headers={"Retry-After": "30"}, details=[{
        "@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "RATE_LIMIT_EXCEEDED",
        "metadata": {"quota_limit": "MessageWritesPerMinutePerProject"}}]))
    gateway = start_gateway(upstream)
    gateway.post("AAAA", project="bot", headers=ASYNC)
    poll_until(lambda: gateway.row("projects/bot").get("state") == "backoff")


def test_a_long_backlog_comes_first_and_says_when_it_clears(scene, show, chatquota, tmp_path):
    flood(scene, "AAAA", 700)
    scene.calls += [Call("webhooks", "BBBB", 85, [Try(85, 429, 30)], BACKOFF),
                    *(Call("webhooks", "BBBB", 86, hold=BACKOFF) for _ in range(4))]
    console = show()
    screen = console.wait_for(re.compile(
        r"^ webhooks .* paced, clear in 10m(?s:.*)^>ops .* 499 +60 +0 +0 +620 .*"
        r" paced, clear in 10m.*\n spaces/BBBB .* backoff", re.M))
    assert "merged" not in screen
    status = chatquota("status", "--db", tmp_path / "scene.db", "--json", "--at", "14:01:30").json
    # The other space's backoff, which the scene gives the project too, is not added.
    assert [(row["clear_in_s"], row["backoff_ms"]) for row in status["projects"]] == [(620, 0)]
    console.press("Enter")
    console.wait_for("offered up to 600/min")


@pytest.mark.parametrize("group, change, forecast", [
    ("1", "", r"clear in 10m20s; merged, about 1[3-5]s: "),
    ("id % 3 + 1", "", r"clear in 10m20s; merged, about 1[3-6]s: "),
    ("id", "", r"clear in 10m20s: "),
    ("iif(id % 2, 1, NULL)", "", r"clear in 10m20s: "),
    ("1", "UPDATE calls SET text_bytes = 0, cards = 1, body_bytes = 1200",
     r"clear in 10m20s; merged, about 1m2s: "),
    ("1", "UPDATE calls SET (text_bytes, cards, body_bytes) = (NULL, NULL, NULL)",
     r"clear in 10m20s; merged, about 1.0s: "),
    ("1", "INSERT INTO settings VALUES (1772373600000, 'space.AAAA.merge_after', '0s')",
     r"clear in 1[3-5]s, merging: "),
    ("1", "DELETE FROM settings WHERE name = 'merge.after'", r"clear in 1[3-5]s, merging: "),
    ("1", "UPDATE settings SET value = '2m' WHERE name = 'merge.after'",
     r"clear in 1[3-5]s, merging: "),
    ("1", "UPDATE settings SET value = '1h' WHERE name = 'merge.after'",
     r"clear in 10m20s; merged, about 1[3-5]s: "),
    ("1", "INSERT INTO settings VALUES (1772373700000, 'merge.after', '10s')",
     r"clear in 10m20s; merged, about 1[3-5]s: "),
    ("1", "INSERT INTO controls (target, action, from_ms, set_by, reason)"
          " VALUES ('projects/webhooks', 'merge', 1772373600000, 'oncall', '')",
     r"clear in 1[3-5]s, merging: "),
])
def test_the_forecast_knows_merging(scene, chatquota, tmp_path, group, change, forecast):
    flood(scene, "AAAA", 700)
    scene.amend(f"UPDATE calls SET merge_group = {group}, text_bytes = 80, cards = 0,"
                " body_bytes = 92")
    scene.amend(change or "SELECT 1")
    status = chatquota("status", "--db", scene.write(tmp_path / "scene.db"), "--json",
                       "--at", "14:01:30").json
    for row in status["spaces"] + status["projects"]:
        assert re.search(forecast, row["explanation"][0])


def test_a_project_clears_with_its_slowest_space_and_not_its_fullest(scene, chatquota, tmp_path):
    for space, calls, start in [("OLDEST", 90, 9), ("AAAA", 700, 10), ("SLOWEST", 200, 10)]:
        flood(scene, space, calls, start)
    scene.insert("settings", 1772373600000, "space.AAAA.merge_after", "0s")
    scene.amend("UPDATE calls SET merge_group = 1, text_bytes = 80, cards = 0, body_bytes = 92")
    scene.amend("UPDATE samples SET hold_owner = 'spaces/OLDEST' WHERE subject_id < 3")
    status = chatquota("status", "--db", scene.write(tmp_path / "scene.db"), "--json",
                       "--at", "14:01:30").json
    assert [row["clear_in_s"] for row in (status["totals"], *status["projects"])] == [120, 120]


def test_the_limit_line_follows_a_throttle(scene, show):
    scene.control("spaces/AAAA", 60, rate="20/min")
    scene.calls = [Call("webhooks", "AAAA", at, [Try(at)]) for at in (1, 2)]
    console = show(rows=40)
    screen = console.wait_for("╌ throttle 20/min")
    assert re.search(r"^ +20 ┤ {30,40}╌+$", screen, re.M)


def test_a_days_chart_keeps_the_busiest_minute(scene, show):
    scene.end = 7200
    scene.run(121, 7200)
    scene.insert("settings", 1772373600000, "quota.space_writes", "100/s")
    scene.calls = [Call("webhooks", "AAAA", 301 + n / 2, [Try(301 + n / 2)]) for n in range(86)]
    console = show("15:00:00", rows=40)
    console.wait_for(">ops ")
    console.press("Enter", "z", "z", "z")
    screen = console.wait_for("Peak calls/min, last 24 h")
    assert max(map(int, re.findall(r"^ +(\d+) ┤.*[▁-█]", screen, re.M))) in range(70, 101)


def test_a_throttle_above_the_quota_is_said_to_do_nothing(gateway, watch):
    gateway.webhook("AAAA")
    gateway.wait_for_totals(delivered=1)
    assert "no effect" not in gateway.cli("throttle", "spaces/AAAA", "30/min").out
    assert "no effect: the quota allows only 1/s" in gateway.cli("throttle", "spaces/AAAA",
                                                                 "5/s").out
    console = watch(gateway)
    screen = console.wait_for(re.compile(r"5/s \(no effect\).*has no effect", re.S))
    assert not re.search(r"^>.*throttled", screen, re.M)
    assert "throttle 5/s (no effect)" in gateway.cli("status").out
    console.type("t2/s")
    console.wait_for("2/s would have no effect")


def test_the_offer_to_merge_comes_true(upstream, start_gateway, watch):
    gateway = start_gateway(upstream, settings={"gateway.reply_wait": "1ms", "merge.after": "off"})
    for n in range(150):  # texts that do not fold, since the offer goes by sizes
        gateway.webhook("AAAA", f"alert {n:03} " + "xy"[n % 2] * 70)
    console = watch(gateway)
    console.wait_for(re.compile(r"clear in 2m\w*; merged, about [34]\.0s"))
    console.press("m")
    console.wait_for(re.compile(r"waiting clear in about [34]\.0s"))
    console.press("Enter")
    assert gateway.wait_for_totals(delivered=150)["merged"] > 100
    assert sum(text.count("alert ") > 1 for text in upstream.texts()) in (3, 4)

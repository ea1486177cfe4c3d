"""`usage` and the Usage view: exact peaks, however much of the history is in the rollup."""

import csv
import random
import re
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from datetime import datetime, timezone

import pytest

from support import ROOT, google_error, poll_until
from support.logs import SAMPLES, START_S, imported, post, rows

DAY = 86_400
ROOMY = {"quota.space_writes": "1000/s"}
FIELDS = ("attempts", "peak_per_min", "peak_at", "peak_offered_per_min", "minutes_over_80",
          "http_429")


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%FT%T}.000Z"


def usage(chatquota, db, *flags):
    return {(line["target"], line["quota"]): tuple(line[field] for field in FIELDS)
            for line in chatquota("usage", "--db", db, "--json", *flags).json}


def counted(calls, attempts, limit=60):
    """What `usage` must say of the spaces, from (second, space) and (second, space, status)."""
    sent, offered, limited = defaultdict(Counter), defaultdict(Counter), Counter()
    for second, space in calls:
        offered[space][second // 60] += 1
    for second, space, status in attempts:
        sent[space][second // 60] += 1
        limited[space] += status == 429
    right = {}
    for space in offered.keys() | sent.keys():
        minutes = sent[space]
        peak = max(minutes.values(), default=0)
        right[space, "space_writes"] = (
            minutes.total(), peak,
            iso(min(at for at in minutes if minutes[at] == peak) * 60) if peak else None,
            max(offered[space].values(), default=0),
            sum(count > 0.8 * limit for count in minutes.values()), limited[space])
    return right


def counted_in(db, limit=60):
    spaces = " JOIN subjects s ON s.id = space_id WHERE quotas & 1"
    return counted(rows(db, "SELECT accepted_ms / 1000, name FROM calls" + spaces),
                   rows(db, "SELECT sent_ms / 1000, name, status FROM attempts" + spaces), limit)


def of_spaces(lines):
    return {key: line for key, line in lines.items() if key[1] == "space_writes"}


def amend(db, script):
    with closing(sqlite3.connect(db)) as database:
        database.executescript(script)


def bursts(days):
    chance = random.Random(14)
    return [(start + chance.randrange(90), space, chance.choice([200, 200, 429]))
            for start, space, size in ((chance.randrange(days * DAY), chance.choice("ABC"),
                                        chance.randrange(120)) for _ in range(60))
            for _ in range(size)]


def import_of(chatquota, lines, *flags):
    return imported(chatquota, [(at, post(space), status) for at, space, status in lines], *flags)


def right_for(lines):
    attempts = [(START_S + at, f"spaces/{space}", status) for at, space, status in lines]
    return counted([attempt[:2] for attempt in attempts], attempts)


def test_the_storm_comes_first(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv", "--set", "space.OPSALERTS.label=ops")
    lines = chatquota("usage", "--db", db, "--json").json
    assert lines[0] == {
        "target": "spaces/OPSALERTS", "quota": "space_writes", "limit_per_min": 60, "attempts": 120,
        "peak_per_min": 120, "peak_at": "2026-03-01T14:05:00.000Z", "peak_offered_per_min": 120,
        "minutes_over_80": 1, "http_429": 102, "label": "ops", "previous_peak_per_min": None,
        "previous_attempts": None}
    shares = [line["peak_per_min"] / line["limit_per_min"] for line in lines]
    assert shares == sorted(shares, reverse=True)
    assert re.search(r"\nops \(spaces/OPSALERTS\) +space_writes +60 +120 +200% +2026-03-01 14:05"
                     r" +120 +1 +102 +-\n$", chatquota("usage", "ops", "--db", db).out)


def test_any_period_is_exact_with_the_rollup_and_without(chatquota):
    lines = bursts(days=4)
    db = import_of(chatquota, lines)
    bare = shutil.copy(db, chatquota.new_path("bare", ".db"))
    amend(bare, "DELETE FROM usage; DELETE FROM usage_extent")
    assert of_spaces(usage(chatquota, db)) == right_for(lines)
    chance = random.Random(1)
    for _ in range(12):
        start, end = sorted(at // 60 * 60 for at, _, _ in chance.sample(lines, 2))
        period = "--from", iso(START_S + start), "--to", iso(START_S + end + 60)
        found = usage(chatquota, db, *period)
        assert of_spaces(found) == right_for(
            [line for line in lines if start <= line[0] < end + 60])
        assert usage(chatquota, bare, *period) == found


def test_a_second_import_adds_to_the_same_minutes(chatquota):
    lines = bursts(days=2)
    db = import_of(chatquota, lines[::2])
    chatquota("import", "--db", db, "-", stdin="time,space,status\n" + "".join(
        f"{START_S + at},{space},{status}\n" for at, space, status in lines[1::2]))
    assert of_spaces(usage(chatquota, db)) == right_for(lines)


def test_limits_are_those_of_the_time_and_a_project_has_its_own(chatquota):
    db = import_of(chatquota, [(1, space, 200) for space in "AB" * 9],
                   "--set", "space.A.space_writes=10/min", "--set", "space.B.import_mode=true")
    assert [(line["target"], line["quota"], line["limit_per_min"], line["peak_offered_per_min"],
             line["minutes_over_80"])
            for line in chatquota("usage", "--db", db, "--json").json] == [
        ("spaces/A", "space_writes", 10, 9, 1), ("spaces/B", "space_import_writes", 600, 9, 0),
        ("projects/default", "project_message_writes", 3000, 18, 0)]


def test_the_change_is_against_the_period_before(chatquota):
    db = import_of(chatquota, [(0, "A", 200)] * 30 + [(DAY, "A", 200)] * 4
                   + [(2 * DAY, "A", 200)] * 5 + [(2 * DAY, "B", 200)])
    table = chatquota("usage", "--db", db, "--from", "2026-03-03", "--to", "2026-03-04").out
    assert re.search(r"spaces/A .* \+25%\nspaces/B .* new\n", table)


def test_names_stay_text_in_a_spreadsheet(chatquota):
    labels = {"A": '=HYPERLINK("x","y")', "B": "007", "C": "plain, too"}
    db = import_of(chatquota, [(0, space, 200) for space in labels],
                   *(f"--set=space.{space}.label={label}" for space, label in labels.items()))
    table = list(csv.DictReader(chatquota("usage", "--db", db, "--csv").out.splitlines()))
    assert [(line["target"], line["label"], line["peak_per_min"]) for line in table[:3]] == [
        ("spaces/A", "'" + labels["A"], "1"), ("spaces/B", "'007", "1"),
        ("spaces/C", labels["C"], "1")]


@pytest.mark.parametrize("flags, cause", [
    (["--from", "soon"], "--from: 'soon' is not a time"), (["nowhere"], "is not a target"),
    (["--from", "14:10", "--to", "14:05"], "--from must be before --to"),
    (["--json", "--csv"], "not both")])
def test_a_wrong_question_is_explained(chatquota, flags, cause):
    db = imported(chatquota, SAMPLES / "storm.csv")
    assert cause in chatquota("usage", "--db", db, *flags, status=2).err


def test_an_export_and_a_what_if_have_their_own_use(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv")
    chatquota("export", "20260301-140500", "--db", db, "-o", "export.db")
    chatquota("whatif", "20260301-140500", "--db", db, "-o", "whatif.db")
    storm = "spaces/OPSALERTS", "space_writes"
    assert usage(chatquota, "export.db")[storm] == usage(chatquota, db)[storm]
    paced = usage(chatquota, "whatif.db")
    assert of_spaces(paced) == counted_in(chatquota.directory / "whatif.db")
    assert paced[storm][1] <= 60 and paced[storm][3] == 120


def test_a_released_database_is_read_and_then_rolled_up(chatquota, upstream, start_gateway):
    db = chatquota.new_path("old", ".db")
    shutil.copy(ROOT / "tests/data/record-001.db", db)
    before = db.read_bytes()
    found = usage(chatquota, db)
    assert found and db.read_bytes() == before
    assert {key: line[:4] for key, line in of_spaces(found).items()} == {
        key: line[:4] for key, line in counted_in(db).items()}
    [(end_s,)] = rows(db, "SELECT history_to_ms / 60000 * 60 + 60 FROM record")
    amend(db, "DELETE FROM outbox; UPDATE calls SET outcome = 4 WHERE outcome IN (0, 3)")
    gateway = start_gateway(upstream, db=db, settings={"history.keep": "1s"})
    poll_until(lambda: gateway.query("SELECT 1 FROM usage_extent WHERE to_ms >= ?", end_s * 1000))
    assert usage(chatquota, db) == found


def test_a_gateway_rolls_up_a_long_history_in_steps_and_drops_it_after_400_days(
        chatquota, upstream, start_gateway):
    now = int(datetime.now().timestamp()) - START_S
    old = [(now - 402 * DAY, "OLD", 200)]
    lines = [(now - 3 * DAY + n // 100, "AB"[n % 2], 200) for n in range(12_000)]
    db = import_of(chatquota, old + lines)
    amend(db, "DELETE FROM usage; DELETE FROM usage_extent; UPDATE record SET origin = 'gateway',"
              f" history_to_ms = {(START_S + now) * 1000}")
    gateway = start_gateway(upstream, db=db, settings={"history.keep": "1d"})
    poll_until(lambda: gateway.query("SELECT count(*) FROM calls") == [(0,)], timeout=60)
    poll_until(lambda: of_spaces(usage(chatquota, db)) == right_for(lines))
    assert "kept by the hour" in gateway.cli(
        "usage", "--from", iso((START_S + now - 2 * DAY) // 3600 * 3600 + 90)).err


def test_peaks_outlive_the_history_and_a_crash_in_mid_minute(upstream, start_gateway):
    gateway = start_gateway(upstream, settings={**ROOMY, "retry.max_backoff": "10ms"})
    chatquota, calls, attempts = gateway.program, [], []
    for size in (7, 5):
        upstream.script(google_error(429))
        assert {gateway.post("AAAA").status for _ in range(size)} == {200}
        gateway.wait_for_totals(delivered=len(calls) + size)
        calls += gateway.query("SELECT accepted_ms / 1000, 'spaces/AAAA' FROM calls")
        attempts += gateway.query("SELECT sent_ms / 1000, 'spaces/AAAA', status FROM attempts")
        right = counted(calls, attempts, limit=60_000)
        assert of_spaces(usage(chatquota, gateway.db)) == right
        for keep in ("1s", "7d"):
            gateway.kill()
            gateway.settings["history.keep"] = keep
            gateway.start()
            poll_until(lambda: gateway.query("SELECT count(*) FROM attempts") == [(0,)])
            assert of_spaces(usage(chatquota, gateway.db)) == right
    assert len(attempts) == 14


def test_the_view_maps_the_month_and_replays_the_peak(chatquota, open_terminal):
    db = import_of(chatquota, [(0, "A", 200)] * 90 + [(2 * DAY - 7200, "A", 200)] * 55
                   + [(3 * DAY, "A", 200)] * 6 + [(3 * DAY + 3600, "B", 200)] * 20)
    terminal = open_terminal("replay", db, columns=80, rows=45, env={"LANG": "C"})
    terminal.wait_for("7 Usage")
    terminal.press("7")
    terminal.wait_for(re.compile(r"spaces/A +writes +150% +90 .*03-01 14:00 +90 +2 "))
    screen = terminal.wait_for("busiest minute:")
    assert re.search(r"^ 12:00 (\. ){28}@@\.$", screen, re.M), screen
    assert re.search(r"^ 14:00 (\. ){26}!!\. \. __$", screen, re.M), screen
    terminal.press("Down")
    terminal.wait_for(re.compile(r"^ 15:00 (\. ){29}==$", re.M))
    for size in ((20, 6), (36, 14), (80, 24)):
        terminal.resize(*size)
    terminal.press("Up", "Enter")
    assert "14:00:59" in terminal.wait_for("The end of its busiest minute, 2026-03-01 14:00.")


def test_the_view_is_live_and_says_when_a_peak_cannot_be_replayed(
        chatquota, upstream, start_gateway, open_terminal):
    now = int(datetime.now().timestamp()) - START_S
    db = import_of(chatquota, [(now - DAY, "OLD", 200)] * 30)
    amend(db, "UPDATE record SET origin = 'gateway'")
    gateway = start_gateway(upstream, db=db, settings={"history.keep": "1h"})
    poll_until(lambda: gateway.query("SELECT count(*) FROM calls") == [(0,)])
    terminal = open_terminal("top", "--db", db)
    terminal.wait_for("7 Usage")
    terminal.press("7")
    terminal.wait_for(re.compile(r"spaces/OLD +writes +50% "))
    gateway.post("NEW")
    terminal.wait_for(re.compile(r"spaces/NEW +writes +2% "))
    terminal.press("Enter")
    terminal.wait_for("it is older than history.keep")

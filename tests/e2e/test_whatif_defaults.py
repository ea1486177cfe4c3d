"""What-if and reports know turns, threads, the default of merging, and the settings of the time."""

import re
import shlex
import shutil

import pytest
from support import ROOT
from support.logs import SAMPLES, STORM, imported, post, rows, write_log
from support.scene import START_MS, Call, Scene, Try, instant
from support.wire import ASYNC

DATA = ROOT / "tests/data"
THREAD = "&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD&threadKey="
ATTEMPTS = "SELECT call_id FROM attempts ORDER BY sent_ms"
CARRIERS = "SELECT id, merged_into FROM calls ORDER BY id"


def send(gateway, agent, text, more="", space="A"):
    assert gateway.request("POST", f"/v1/spaces/{space}/messages?key=k&token=t{more}",
                           {"text": text}, {**ASYNC, "User-Agent": agent}).status == 202


def whatif(chatquota, db, *flags):
    return chatquota("whatif", "--db", db, "--json", *flags).json


def storms(chatquota, settings, *starts):
    """A record in which 100 calls to a new space went one by one, at each start."""
    scene = Scene(end=1000)
    scene.run(0, 1000)
    scene.calls = [Call("webhooks", f"S{at}", at + n / 10, [Try(at + n)])
                   for at in starts for n in range(100)]
    scene.amend("DELETE FROM settings")
    for at_ms, name, value in settings:
        scene.amend(f"INSERT INTO settings VALUES ({at_ms}, '{name}', '{value}')")
    return scene.write(chatquota.new_path("storms", ".db"))


def test_a_real_run_and_its_export_come_out_as_that_run_did(chatquota, start_emulator,
                                                            start_gateway):
    gateway = start_gateway(start_emulator("--latency", "20ms-60ms"))
    gateway.cli("pause", "all")
    for n in range(40):
        send(gateway, "cron", f"disk {n} is full")
    for n in range(4):
        send(gateway, "grafana", f"alert {n}", f"{THREAD}{n % 3}")
    send(gateway, "ci", "looking into it", f"{THREAD}2")
    send(gateway, "deploy", "deployed")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=46)
    gateway.cli("export", "-o", "export.db")
    assert {name for name, in rows(chatquota.directory / "export.db",
                                   "SELECT substr(name, 1, 7) FROM senders")} == {"sender-"}
    for db in (gateway.db, "export.db"):
        run = chatquota.new_path("run", ".db")
        answer = whatif(chatquota, db, "-o", run)
        assert rows(run, ATTEMPTS) == gateway.query(ATTEMPTS)
        assert rows(run, CARRIERS) == gateway.query(CARRIERS)
        assert (answer["changes"], answer["simulated"]["delivered"]) == ([], 46)


@pytest.mark.parametrize("name", ["record-001", "record-002", "export-001", "export-002",
                                  "whatif-001", "whatif-002"])
def test_an_old_record_and_its_export_are_replayed_with_merging_off(chatquota, name):
    db = shutil.copyfile(DATA / f"{name}.db", chatquota.directory / "old.db")
    chatquota("export", "--db", db, "-o", "export.db")
    for file in (db, "export.db"):
        assert whatif(chatquota, file, "--set", "merge.after=off")["changes"] == []
        answer = whatif(chatquota, file, "--set", "merge.after=10s")
        assert answer["changes"] == ["merge.after = 10s"]
        if name.endswith("1"):
            assert any("is from chatquota 0.1.0" in line for line in answer["assumptions"])


@pytest.mark.parametrize("name", [None, "import-001", "import-002"])
def test_a_log_meets_chatquota_as_installed_whichever_version_imported_it(chatquota, name):
    db = (shutil.copyfile(DATA / f"{name}.db", chatquota.directory / "old.db") if name
          else imported(chatquota, SAMPLES / "storm.csv"))
    installed = whatif(chatquota, db, STORM)
    assert installed["changes"] == [] and installed["simulated"]["max_wait_s"] < 3
    for assumed in ("chatquota as installed", "200 bytes of text", "--set merge.after=off"):
        assert any(assumed in line for line in installed["assumptions"])
    assert whatif(chatquota, db, STORM, "--set", "merge.after=off")["simulated"]["max_wait_s"] > 100
    report = chatquota("report", "--db", db, STORM).out
    assert re.search(r"\| chatquota as installed \| 120 of 120 \| 0 \| \d\.\ds", report)
    assert re.search(r"\| Pacing alone.* \| 120 of 120 \| 0 \| 1m4\ds", report)
    assert "chatquota merge" not in report and "--merge" not in report


def test_a_logs_thread_keys_keep_its_messages_apart(chatquota):
    def storm(space, key):
        return [(n / 10, f"{post(space)}?threadKey={key(n)}", 429) for n in range(60)]

    db = imported(chatquota, storm("MANY", lambda n: f"private-{n}"))
    chatquota("import", "--db", db, write_log(chatquota, storm("ONE", lambda n: "private")))
    many, one = whatif(chatquota, db)["spaces"]
    assert (many["name"], one["name"]) == ("spaces/MANY", "spaces/ONE")
    assert one["simulated"]["max_wait_s"] < 3 and many["simulated"]["max_wait_s"] > 50
    assert b"private" not in db.read_bytes()


@pytest.mark.parametrize("first, then", [("off", "10s"), ("10s", "off")])
def test_settings_change_inside_the_range_as_they_did(chatquota, first, then):
    db = storms(chatquota, [(START_MS, "merge.after", first), (instant(400), "merge.after", then)],
                100, 500)

    def slow(*flags):
        return {space["name"] for space in whatif(chatquota, db, *flags)["spaces"]
                if space["simulated"]["max_wait_s"] > 60}

    assert slow("-o", "run.db") == {"spaces/S100" if first == "off" else "spaces/S500"}
    assert rows(chatquota.directory / "run.db", "SELECT from_ms, value FROM settings WHERE"
                " name = 'merge.after' ORDER BY 1") == [(START_MS, first), (instant(400), then)]
    assert slow("--set", "merge.after=off") == {"spaces/S100", "spaces/S500"}
    assert slow("--set", "merge.after=10s") == set()
    answer = whatif(chatquota, db, "--set", f"merge.after={first}")
    assert answer["changes"] == [f"merge.after = {first}"]
    assert "The settings change when they did (1 time)." in answer["assumptions"]


def test_a_quota_that_was_raised_inside_the_range_had_been_granted(chatquota):
    db = storms(chatquota, [(START_MS, "merge.after", "off"), (instant(400), "merge.after", "off"),
                            (instant(400), "quota.space_writes", "5/s")], 100, 500)
    before, after = (space["simulated"] for space in whatif(chatquota, db)["spaces"])
    assert before["max_wait_s"] > 60 > after["max_wait_s"] and after["http_429"] == 0


@pytest.mark.parametrize("name, value, after", [
    ("merge.after", "off", None), ("merge.after", "5m", None),
    ("space.S100.merge_after", "off", "10s"), ("project.webhooks.merge_after", "off", "10s")])
def test_the_report_names_the_setting_that_held_merging_back(chatquota, name, value, after):
    settings = {"merge.after": after, name: value, "space.S1.merge_after": "off"}
    db = storms(chatquota, [(START_MS, *setting) for setting in settings.items()], 100)
    report = chatquota("report", "last", "--db", db).out
    command = shlex.split(re.search("^chatquota (whatif.*--set.*)", report, re.M)[1])
    answer = chatquota(*command, "--json").json
    assert answer["changes"] == [f"{name} = 10s"] and answer["simulated"]["max_wait_s"] < 10


@pytest.mark.parametrize("after", ["500ms", "off"])
def test_the_report_says_why_a_backlog_could_not_merge(upstream, start_gateway, after):
    gateway = start_gateway(upstream, settings={"quota.space_writes": "15/s", "merge.after": after,
                                                "gateway.late_after": "1s"})
    gateway.cli("pause", "all")
    for n in range(50):
        send(gateway, "grafana", f"alert {n}", f"{THREAD}{n}")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(delivered=50)
    advice = gateway.cli("report", "last").out.partition("## What the what-if suggests")[2]
    assert "spaces/A could not merge: each has its own thread." in advice
    assert "one `threadKey`" in advice
    assert not re.search(r"Nothing that|Merging|chatquota merge|merge\.after", advice)

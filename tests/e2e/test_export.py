"""`export`, and `replay` of what it and the other commands make."""

import re

import pytest

from support import google_error
from support.logs import HIDDEN, SAMPLES, STORM, imported, rows


@pytest.fixture
def history(chatquota):
    return imported(chatquota, SAMPLES / "storm.csv")


def status_at(chatquota, db, at):
    status = chatquota("status", "--db", db, "--json", "--at", at).json
    del status["history_from"]
    return status


def test_an_incident_is_exported_with_its_margins_and_the_counters(chatquota, history):
    chatquota("export", "--db", history, HIDDEN, "-o", "out.db")
    file = chatquota.directory / "out.db"
    assert [path.name for path in chatquota.directory.glob("out.db*")] == ["out.db"]
    assert file.stat().st_size < 150_000 and rows(file, "SELECT count(*) FROM calls")[0][0] < 90

    end = chatquota("status", "--db", file, "--json").json
    assert (end["history_from"][11:19], end["at"][11:19]) == ("14:15:03", "14:25:57")
    assert end["totals"]["http_429"] == 112
    for at in (end["history_from"], "14:20:30", end["at"]):
        assert status_at(chatquota, file, at) == status_at(chatquota, history, at)
    for command in (["report", HIDDEN], ["whatif", HIDDEN]):
        whole = chatquota(*command, "--db", history).out
        assert chatquota(*command, "--db", file).out == whole.replace(str(history), str(file))
    incidents = chatquota("incidents", "--db", file, "--json").json
    assert [found["id"] for found in incidents] == [HIDDEN]
    assert "before the start" in chatquota("status", "--db", file, "--at", "14:05", status=1).err


def test_a_gateways_export_has_no_secret_and_opens_for_every_reading_command(
        chatquota, upstream, start_gateway):
    gateway = start_gateway(upstream, settings={"space.A.label": "ops"})
    upstream.script(google_error(429), google_error(400, "SECRET-words"))
    gateway.webhook("A", "SECRET-text", token="SECRET-token")
    gateway.wait_for_totals(dead=1)
    gateway.cli("pause", "ops", "--reason", "looping")
    gateway.post("A", "SECRET-text", token="SECRET-bearer", headers={"Prefer": "respond-async"})
    gateway.wait_for_totals(waiting=1)
    live = gateway.status()
    gateway.cli("export", "--from", "-1h", "-o", "out.db")
    content = (chatquota.directory / "out.db").read_bytes()
    assert not re.search(b"SECRET|hook-key|127.0.0.1", content)

    exported, original = (status_at(chatquota, db, live["at"]) for db in ("out.db", gateway.db))
    assert [status["senders"][0].pop("name") for status in (exported, original)] == [
        "sender-1", "127.0.0.1"]
    assert exported == original
    assert chatquota("incidents", "--db", "out.db").out.count("\n") == 3
    for flags in ([], ["--dead"]):
        listed = [[call["id"] for call in chatquota("queue", "list", "--json", *flags,
                                                    "--db", db).json]
                  for db in ("out.db", gateway.db)]
        assert listed[0] == listed[1] != []
    assert "paused ops (spaces/A): looping" in chatquota("report", "last", "--db", "out.db").out
    chatquota("whatif", "--db", "out.db")
    chatquota("export", "--db", "out.db", "-o", "again.db")
    for command in (["pause", "all"], ["queue", "drop", "--yes"],
                    ["serve", "--upstream", upstream.url]):
        chatquota(*command, "--db", "out.db", status=1)
    assert (chatquota.directory / "out.db").read_bytes() == content


@pytest.mark.parametrize("choice", [[], ["last"], ["--from", "now"]])
def test_an_export_up_to_now_ends_with_the_gateway_running(chatquota, upstream, gateway, choice):
    upstream.script(google_error(429))
    gateway.webhook("A", "hello")
    gateway.wait_for_totals(http_429=1)
    gateway.cli("export", *choice, "-o", "out.db")
    assert chatquota("status", "--db", "out.db", "--json").json["gateway"] == {"running": True}


@pytest.mark.parametrize("arguments, status, cause", [
    ([STORM], 2, "add -o FILE"),
    ([STORM, "--from", "14:00", "-o", "out.db"], 2, "not both"),
    (["--from", "14:10", "--to", "14:05", "-o", "out.db"], 2, "later than --to"),
    (["--from", "soon", "-o", "out.db"], 2, "--from"),
    (["--to", "2020-01-01 00:00", "-o", "out.db"], 1, "outside the history"),
    (["-o", "missing/out.db"], 1, "cannot create"),
])
def test_a_wrong_request_writes_nothing(chatquota, history, arguments, status, cause):
    assert cause in chatquota("export", "--db", history, *arguments, status=status).err
    assert not list(chatquota.directory.glob("out.db*"))


def test_only_an_earlier_export_is_replaced(chatquota, history):
    notes = chatquota.directory / "notes.txt"
    notes.write_text("mine")
    assert "exists" in chatquota("export", "--db", history, "-o", notes, status=1).err
    assert "being read" in chatquota("export", "--db", history, "-o", history, status=1).err
    assert notes.read_text() == "mine"
    for incident in (HIDDEN, STORM):
        chatquota("export", "--db", history, incident, "-o", "out.db")
    assert chatquota("incidents", "--db", "out.db", "--json").json[0]["id"] == STORM


def test_replay_opens_an_incident_five_minutes_early_and_plays(history, open_terminal):
    terminal = open_terminal("replay", HIDDEN, "--db", history)
    assert "REPLAY" in terminal.wait_for("14:15:03")
    terminal.press("q")
    assert terminal.wait_for_exit() == 0
    terminal = open_terminal("replay", "--db", history, "--at", "14:25", "--speed", "600")
    terminal.wait_for(re.compile("REPLAY.*14:29:58"))


def test_replay_opens_an_export_a_simulated_run_and_a_log(chatquota, history, open_terminal):
    chatquota("export", "--db", history, STORM, "-o", "export")
    chatquota("whatif", "--db", history, STORM, "--set", "merge.after=off", "-o", "run.db")
    for file, row in (("export", "OPSALERTS.* 102 "), ("run.db", "OPSALERTS.* paced"),
                      (SAMPLES / "storm.nginx.log", "OPSALERTS.* 102 ")):
        terminal = open_terminal("replay", file, "--at", "14:05:30")
        assert re.search("REPLAY.*14:05:30", terminal.wait_for(re.compile(row)))
    assert not list(chatquota.directory.glob("home/**/*.db"))


@pytest.mark.parametrize("arguments, status, cause", [
    (["nope"], 1, "no incident 'nope'"),
    (["gone.db"], 1, "gone.db: cannot open it"),
    (["gone.db", "--db", "other.db"], 2, "either a file or --db"),
    (["--date-order", "dmy"], 2, "no log is given"),
    (["--at", "2020-01-01 00:00"], 1, "outside the history"),
    (["--speed", "1000"], 2, "from 0.25 to 600"),
])
def test_replay_says_what_is_wrong(history, open_terminal, arguments, status, cause):
    terminal = open_terminal("replay", *arguments, columns=200, env={"CHATQUOTA_DB": str(history)})
    assert terminal.wait_for_exit() == status
    assert cause in terminal.tmux("capture-pane", "-p", "-S", "-")

"""`import`: logs as people have them."""

import csv
import gzip
import json
import os
import random
import re
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support import poll_until
from support.logs import HIDDEN, SAMPLES, START_S, STORM, imported, post, rows, write_log

CSV = (SAMPLES / "storm.csv").read_text()
NGINX = (SAMPLES / "storm.nginx.log").read_text()
CLOUD = json.loads((SAMPLES / "storm.cloud-logging.json").read_text())
CALLS = list(csv.DictReader(CSV.splitlines()))


def when(call):
    return datetime.fromisoformat(call["time"].replace("Z", "+00:00"))


def space_of(call):
    return re.search(r"spaces/\w+", call["url"])[0]


def expected(step_ms=1):
    return sorted((round(when(call).timestamp() * 1000) // step_ms * step_ms, space_of(call),
                   int(call["status"])) for call in CALLS)


def attempts(db):
    return sorted(rows(db, "SELECT sent_ms, name, status FROM attempts"
                           " JOIN subjects s ON s.id = space_id"))


def with_times(spell):
    return "time,url,status\n" + "".join(
        f'"{spell(when(call))}",{call["url"]},{call["status"]}\n' for call in CALLS)


def saved(chatquota, content):
    log = chatquota.new_path("log", "")
    log.write_bytes(content if isinstance(content, bytes) else content.encode())
    return log


@pytest.mark.parametrize("name", ["storm.csv", "storm.nginx.log", "storm.cloud-logging.json"])
def test_each_sample_gives_the_known_answers_and_keeps_no_secret(chatquota, name):
    db = imported(chatquota, SAMPLES / name)
    assert chatquota("status", "--db", db, "--json").json["totals"].items() >= {
        "accepted": 324, "delivered": 212, "waiting": 0, "failed": 112, "dead": 0, "dropped": 0,
        "attempts": 324, "http_429": 112, "merged": 0, "clear_in_s": 0}.items()
    assert [(found["id"], found["spaces"], found["projects"], found["http_429"], found["cause"])
            for found in chatquota("incidents", "--db", db, "--json").json] == [
        (STORM, ["spaces/OPSALERTS"], ["projects/webhooks"], 102, "space_quota"),
        (HIDDEN, ["spaces/RELEASES"], ["projects/webhooks"], 10, "hidden_limit")]
    assert b"EXAMPLE" not in db.read_bytes()


FORMS = {
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "titles and empty rows": "Chat calls,,\n\n Time , Method,URL,Status Code,Latency (ms)\n"
                             + CSV.partition("\n")[2].replace("\n", "\n,,,,\n\n"),
    "status with an exponent": CSV.replace(",429,", ",4.29E+02,"),
    "gzip": gzip.compress(CSV.encode()),
    "shuffled": "\n".join([CSV.split()[0], *random.Random(1).sample(CSV.split()[1:], 324)]),
    "epoch seconds": with_times(lambda at: f"{at.timestamp():.3f}"),
    "epoch milliseconds": with_times(lambda at: round(at.timestamp() * 1000)),
    "zone offsets": with_times(lambda at: at.astimezone(timezone(-timedelta(hours=9.5)))),
    "JSON Lines with spaces": "\n".join(json.dumps(
        {"time": call["time"], "space": space_of(call), "status": int(call["status"])})
        for call in CALLS),
    "Cloud Logging lines": "\n".join(map(json.dumps, CLOUD)),
    "Cloud Logging indented": json.dumps(CLOUD, indent=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_same_calls(chatquota, form):
    assert attempts(imported(chatquota, saved(chatquota, FORMS[form]))) == expected()


def test_other_lines_are_counted_and_unreadable_calls_are_named(chatquota):
    line = '192.0.2.7 - bob [01/Mar/2026:{} +0000] "GET {} HTTP/1.1" 200 5\n'
    log = saved(chatquota, NGINX + line.format("14:30:00", "/v1/users") + "nginx: reloaded\n"
                + line.format("25:61:00", "/v1/spaces/A"))
    result = chatquota("import", "--db", "a.db", log)
    assert "imported 324 calls (access log); skipped 2 lines that are not Chat calls" in result.out
    assert "skipped 1 Chat call that could not be read; the first is at line 327" in result.err
    assert attempts(chatquota.directory / "a.db") == expected(step_ms=1000)


def test_optional_fields_are_kept(chatquota):
    db = imported(chatquota, saved(chatquota, "time,space,status,method,project,latency\n"
                                              f"{START_S},AAAA,200,GET,Deploy bot,0.25s\n"))
    assert rows(db, "SELECT c.project, method, latency_ms FROM call_log c, attempts") == [
        ("projects/Deploy-bot", "spaces.messages.list", 250)]


def test_an_ambiguous_date_needs_its_order_and_a_time_with_no_zone_is_local(chatquota):
    log = saved(chatquota, with_times(lambda at: f"{at + timedelta(hours=1):%d/%m/%Y %T.%f}"))
    refusal = chatquota("import", "--db", "a.db", log, status=1).err
    assert "line 2: the date '01/03/2026" in refusal and "--date-order dmy" in refusal
    result = chatquota("import", "--db", "a.db", log, "--date-order", "dmy", env={"TZ": "CET-1"})
    assert "taken as local" in result.err
    assert attempts(chatquota.directory / "a.db") == expected()


BAD = {
    "is empty": "",
    "has no entries": "time,url,status\n",
    "found no Chat calls in 1 line": f"time,url,status\n{START_S},/index.html,200\n",
    "has no CSV header": "a,b\n1,2\n",
    "not UTF-8": CSV.encode("utf-16"),
    "gzip data is damaged": gzip.compress(CSV.encode())[:-200],
    "cut short": json.dumps(CLOUD)[:-200],
    "quote that never closes": CSV + '"' + "x" * 100,
    "is not an HTTP status": f"time,status,space\n{START_S},/v1?token=EXAMPLETOKEN,A\n",
}


@pytest.mark.parametrize("cause", BAD)
def test_one_bad_log_means_that_none_is_imported(chatquota, cause):
    bad = saved(chatquota, BAD[cause])
    error = chatquota("import", "--db", "a.db", SAMPLES / "storm.csv", bad, status=1).err
    assert cause in error and bad.name in error and "EXAMPLE" not in error
    assert not list(chatquota.directory.glob("a.db*"))


def test_a_failed_import_leaves_earlier_ones_as_they_were(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv")
    before = db.read_bytes()
    chatquota("import", "--db", db, SAMPLES / "storm.nginx.log", "missing.log", status=1)
    assert db.read_bytes() == before


def test_a_log_adds_only_the_calls_that_it_has_gained(chatquota):
    lines = CSV.splitlines(keepends=True)
    db = imported(chatquota, saved(chatquota, "".join(lines[:101])))
    grown = chatquota("import", "--db", db, SAMPLES / "storm.csv", SAMPLES / "storm.csv").out
    assert "imported 224 calls (CSV), after 100 calls imported before" in grown
    assert "adds nothing" in chatquota("import", "--db", db, saved(chatquota, FORMS["gzip"])).out
    assert attempts(db) == expected()


def test_logs_imported_out_of_order_give_the_same_history(chatquota):
    lines = NGINX.splitlines(keepends=True)
    db = imported(chatquota, saved(chatquota, "".join(lines[90:])))
    chatquota("import", "--db", db, "-", stdin="".join(lines[:90]))
    whole = imported(chatquota, SAMPLES / "storm.nginx.log")
    for command in (["incidents"], ["status", "--at", "14:05:15"]):
        assert chatquota(*command, "--db", db).out == chatquota(*command, "--db", whole).out


def long_log(chatquota):
    """Newest first, and more than is sorted in memory or fits SQLite's cache."""
    return write_log(chatquota, ((-n, post(f"S{n % 50}"), 200) for n in range(1, 50_001)))


def test_a_long_log_is_sorted_and_shows_progress_on_a_terminal(chatquota):
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as errors:
        subprocess.run(chatquota.command(["import", "--db", "a.db", long_log(chatquota)]),
                       cwd=chatquota.directory, env=chatquota.env, stderr=errors, check=True)
        assert re.search(rb"reading +\d+%.*recording +\d+%", shown.read(4096))
    assert rows(chatquota.directory / "a.db",
                f"SELECT count(*) FROM calls WHERE accepted_ms / 1000 = {START_S} - 50001 + id"
                ) == [(50_000,)]


def test_the_sorts_temporary_file_has_no_name_and_no_token(chatquota):
    """The log is far longer than what import reads ahead, and its end never comes."""
    request = post("ROOM") + "?key=SECRET&token=" + "SECRET" * 20
    log = write_log(chatquota, ((n, request, 200) for n in range(50_000)))
    temporary = chatquota.env["TMPDIR"]
    command = chatquota.command(["import", "--db", chatquota.directory / "a.db", "-"])
    with subprocess.Popen(command, env=chatquota.env, stdin=subprocess.PIPE) as process:
        def spilled():
            return b"".join(file.read_bytes() for file in Path(f"/proc/{process.pid}/fd").iterdir()
                            if os.readlink(file).startswith(temporary))

        process.stdin.write(log.read_bytes())
        process.stdin.flush()
        poll_until(lambda: b"ROOM" in spilled())
        assert b"SECRET" not in spilled()
        process.kill()
    assert os.listdir(temporary) == []


def test_no_room_for_the_sort_is_named_and_nothing_is_imported(chatquota):
    command = chatquota.command(["import", "--db", "a.db", long_log(chatquota)])
    done = subprocess.run(["sh", "-c", 'trap "" XFSZ; ulimit -f 1024; exec "$@"', "sh", *command],
                          cwd=chatquota.directory, env=chatquota.env, capture_output=True)
    assert done.returncode == 1
    assert re.search(rb"cannot sort the calls.*set TMPDIR.*Nothing was imported", done.stderr)
    assert not (chatquota.directory / "a.db").exists()


def test_an_import_that_is_killed_changes_nothing(chatquota):
    db = imported(chatquota, SAMPLES / "storm.csv")
    size = db.stat().st_size
    command = chatquota.command(["import", "--db", db, long_log(chatquota)])
    with subprocess.Popen(command, env=chatquota.env) as process:
        poll_until(lambda: db.stat().st_size > size, timeout=90)
        process.kill()
    assert chatquota("status", "--db", db, "--json").json["totals"]["accepted"] in (324, 50_324)


def test_a_gateways_database_is_refused(chatquota, gateway):
    error = gateway.cli("import", SAMPLES / "storm.csv", status=1).err
    assert "is a gateway's database" in error
    assert gateway.totals()["accepted"] == 0

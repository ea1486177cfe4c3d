"""`import`: the same six calls in many layouts, and logs that are easy to misread."""

import csv
import json
from datetime import datetime, timedelta, timezone
from http import HTTPStatus
from types import SimpleNamespace

import pytest

from support.logs import SAMPLES, imported, rows

LAYOUTS, TRAPS = SAMPLES / "layouts", SAMPLES / "traps"


def call_of(row):
    at = datetime.fromisoformat(row["time"].replace("Z", "+00:00"))
    target = row["url"].removeprefix("https://chat.googleapis.com")
    path, _, query = target.partition("?")
    return SimpleNamespace(
        at=at, iso=row["time"], epoch_ms=round(at.timestamp() * 1000), verb=row["method"],
        url=row["url"], target=target, path=path, query=query, status=int(row["status"]),
        ms=int(row["latency_ms"]), s=int(row["latency_ms"]) / 1000,
        reason=HTTPStatus(int(row["status"])).phrase,
        nginx=f'192.0.2.7 - - [{at:%d/%b/%Y:%T %z}] "{row["method"]} {target} HTTP/1.1"'
              f' {row["status"]} 200 "-" "Go"')


CALLS = [call_of(row) for row in csv.DictReader((LAYOUTS / "reference.csv").read_text().split())]


def expected(lacks):
    return sorted((c.epoch_ms // 1000 * 1000 if "ms" in lacks else c.epoch_ms,
                   "spaces/" + c.path.split("/")[3],
                   "spaces.messages." + ("list" if c.verb == "GET" else "create"),
                   "projects/" + ("default" if "token" in lacks or c.verb == "GET" else "webhooks"),
                   c.status, None if "latency" in lacks else c.ms) for c in CALLS)


def recorded(db):
    return sorted(rows(db, "SELECT sent_ms, space, method, project, status, latency_ms"
                           " FROM attempts JOIN call_log ON id = call_id"))


def run(chatquota, text, *flags, **how):
    log = chatquota.new_path("log", "")
    log.write_text(text)
    return chatquota("import", "--db", "a.db", log, *flags, **how)


def lines(spell, header=None):
    spelled = [spell(call) for call in CALLS]
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n"
                   for line in ([header] if header else []) + spelled)


# What each file does not hold.
FILES = {
    "app-json-code-zero.log": "latency", "app-json-go-escaped.log": "",
    "app-json-status-word.log": "latency", "caddy.log": "", "capture.har": "",
    "datadog.csv": "latency token", "grafana-logfmt.log": "latency", "haproxy-httplog.log": "",
    "httpx.log": "latency", "ingress-nginx-docker.log": "latency", "istio-json.log": "",
    "kibana-ecs.csv": "latency", "kibana-flat.csv": "latency",
    "nginx-format-changed.log": "ms latency", "nginx-host-between.log": "ms",
    "nginx-json-cri.log": "latency", "nginx-json-msec-second.log": "",
    "nginx-json-response-time.log": "ms", "nginx-json-uri-first.log": "ms", "reference.csv": "",
}


@pytest.mark.parametrize("name", sorted(path.name for path in LAYOUTS.iterdir()))
def test_each_sample_layout_gives_the_reference_calls(chatquota, name):
    result = chatquota("import", "--db", "a.db", LAYOUTS / name)
    assert "skipped" not in result.out + result.err
    if name == "grafana-logfmt.log":  # it has no method
        assert "with no method, all are POST" in result.out
        right = [(*call[:2], "spaces.messages.create", *call[3:]) for call in expected("latency")]
        assert recorded(chatquota.directory / "a.db") == right
    else:
        assert recorded(chatquota.directory / "a.db") == expected(FILES[name])


def har(entries):
    return {"log": {"creator": {"name": "x"}, "pages": [{"id": "1"}], "entries": entries}}


def har_entry(c, body=""):
    return {"startedDateTime": c.iso, "time": c.ms + 0.25, "timings": {"wait": 1},
            "request": {"method": c.verb, "url": c.url, "headers": [{"name": "a", "value": "b"}]},
            "response": {"status": c.status, "content": {"text": body}, "redirectURL": ""}}


OTHERS = {
    "Envoy": ("", lines(lambda c: f'[{c.iso}] "{c.verb} {c.target} HTTP/1.1" {c.status} - via_up'
                                  f'stream - "-" 200 429 {c.ms} 7 "-" "Go" "chat.googleapis.com"')),
    "ingress-nginx": ("ms", lines(
        lambda c: f"{c.nginx} 512 {c.s:.3f} [chat-443] [] 192.0.2.9:443 214 0.001 {c.status} 9f")),
    "nginx through syslog": ("ms latency", lines(lambda c: f"{c.at:%b %e %T} lb nginx: {c.nginx}")),
    "Traefik": ("", lines(lambda c: {
        "DownstreamStatus": c.status, "Duration": c.ms * 10**6, "OriginDuration": 5,
        "RequestMethod": c.verb, "RequestPath": c.target, "StartUTC": c.iso, "level": "info",
        "time": f"{c.at:%FT%TZ}"})),
    "Gin": ("ms", lines(lambda c: f"[GIN] {c.at:%Y/%m/%d - %T} | {c.status} | {c.ms}.2ms |"
                                  f' 192.0.2.7 | {c.verb}   "{c.target}"')),
    "morgan": ("", lines(lambda c: f"{c.iso} {c.verb} {c.target} {c.status} {c.ms}.123 ms - 200")),
    "colours and no-break spaces": ("latency", lines(
        lambda c: f"{c.iso}\u00a0\x1b[1;32m{c.verb}\x1b[0m {c.url} \x1b[31m{c.status}\x1b[0m")),
    "Squid": ("", lines(lambda c: f"{c.epoch_ms / 1000:.3f} {c.ms:6} 192.0.2.7 TCP_MISS/{c.status}"
                                  f" 500 {c.verb} {c.url} - HIER_DIRECT/192.0.2.9 text/json")),
    "urllib3": ("latency", lines(
        lambda c: f"{c.iso} DEBUG urllib3.connectionpool: https://chat.googleapis.com:443"
                  f' "{c.verb} {c.target} HTTP/1.1" {c.status} None')),
    "prose": ("", lines(lambda c: f"{c.iso} INFO {c.verb} to {c.url} returned {c.status} after"
                                  f" {c.ms} ms, retrying in 500 ms", "Python 3.11, notifier")),
    "a Python dict": ("", lines(lambda c: f"{c.iso} sent " + repr(
        {"method": c.verb, "url": c.url, "status": c.status, "elapsed": c.s}))),
    "logfmt with a line inside": ("latency", lines(
        lambda c: f"ts={c.iso} level=info msg={json.dumps(c.nginx)}")),
    "pino": ("", lines(lambda c: {
        "time": c.epoch_ms, "responseTime": c.ms + 0.25, "res": {"statusCode": c.status},
        "req": {"method": c.verb, "url": c.target, "headers": {"status": "500", "date": "x"}}})),
    "ECS": ("", lines(lambda c: {
        "@timestamp": c.iso, "event": {"duration": c.ms * 10**6}, "log": {"file": {"path": "/x"}},
        "http": {"request": {"method": c.verb}, "response": {"status_code": c.status}},
        "url": {"path": c.path, "query": c.query}, "trace": 2**64 - 1})),
    "seconds, some of them whole": ("", lines(lambda c: {
        "ts": c.iso, "method": c.verb, "url": c.url, "status": c.status,
        "duration": 2 if c.s == 2 else c.s})),
    "microseconds by name": ("", lines(lambda c: f"{c.iso},{c.verb},{c.url},{c.status},{c.ms}000",
                                       "time,method,url,status,Latency (µs)")),
    "Cloud Logging text": ("latency", json.dumps([{
        "textPayload": c.nginx, "timestamp": c.iso, "receiveTimestamp": "2026-03-01T14:06:00.5Z",
        "resource": {"labels": {"project_id": "logs"}}} for c in CALLS], indent=1)),
    "JSON in JSON in a prefix": ("", lines(lambda c: "pod/a " + json.dumps({
        "status": "info", "path": "/var/log/a", "message": json.dumps(
            {"t": c.iso, "verb": c.verb, "uri": c.url, "code": c.status, "took_ms": c.ms})}))),
    "Elasticsearch": ("latency", json.dumps({"took": 3, "hits": {"hits": [
        {"_source": {"@timestamp": c.iso, "message": c.nginx}} for c in CALLS]}})),
    "Loki": ("latency", json.dumps({"status": "success", "data": {"result": [
        {"values": [[f"{c.epoch_ms}000000", c.nginx] for c in CALLS]}]}})),
    "Splunk": ("latency", lines(lambda c: f'{c.iso},"' + c.nginx.replace('"', '""') + '"',
                                "_time,_raw")),
    "W3C": ("ms", lines(lambda c: f"{c.at:%F %T} {c.verb} {c.path} {c.query} {c.status} 0 {c.ms}",
                        "#Date: 2026-03-01 14:00:00\n#Fields: date time cs-method cs-uri-stem"
                        " cs-uri-query sc-status sc-win32-status time-taken")),
    "a HAR file of over 1MiB": ("", json.dumps(
        har([har_entry(c, "x" * 600_000) for c in CALLS]), indent=1)),
    "a local time in a wrapper that has a zone": ("latency", lines(lambda c: {
        "time": c.iso, "log": f"{c.at.astimezone(timezone(timedelta(hours=9))):%F %T.%f}"
                              f' {c.verb} {c.url} "HTTP/1.1 {c.status} {c.reason}"'})),
}


@pytest.mark.parametrize("layout", OTHERS)
def test_other_layouts_give_them_too(chatquota, layout):
    lacks, text = OTHERS[layout]
    assert "skipped" not in run(chatquota, text).err
    assert recorded(chatquota.directory / "a.db") == expected(lacks)


def test_it_says_which_field_it_took_for_what(chatquota):
    assert ("  took time from ts, status from status, url from request.uri, method from"
            " request.method, latency from duration (as seconds, by its size)\n"
            ) in chatquota("import", "--db", "a.db", LAYOUTS / "caddy.log").out


GERMAN = lines(lambda c: f"{c.iso};{c.verb};{c.url};{c.status};{c.ms}000;200",
               "Zeit;Art;Adresse;Antwort;Dauer;status")


def test_fields_can_be_named(chatquota):
    fields = ["time=zeit", "method=Art", "url=Adresse", "status=Antwort", "latency=Dauer:us"]
    run(chatquota, GERMAN, *(word for field in fields for word in ("--field", field)))
    assert recorded(chatquota.directory / "a.db") == expected("")


@pytest.mark.parametrize("text, flags, status, cure", [
    (GERMAN, [], 1, "--field time=Zeit"),
    (lines(lambda c: {"time": c.iso, "url": c.url, "reply": {"n": c.status}}), [], 1,
     "line 1: it has no status; if a column or key holds the status, name it with"
     " --field status=reply.n"),
    (lines(lambda c: {"time": c.iso, "url": c.url, "status": "ok", "code": 0}), [], 1,
     "'ok' is not an HTTP status"),
    (lines(lambda c: f"{c.iso},OPS,{c.status}", "time,room,status"), [], 1, "--field space=NAME"),
    (lines(lambda c: f"{c.iso} 200 429 {c.url}"), [], 1, "it has no status"),
    (GERMAN, ["--field", "time=Zeit", "--field", "project=Konto"], 1, "no column or key of that"),
    (GERMAN, ["--field", "colour=Zeit"], 2, "is not FIELD=NAME"),
], ids=["time", "status", "code 0", "space", "two numbers", "no such name", "no such field"])
def test_a_refusal_names_the_field_and_the_cure(chatquota, text, flags, status, cure):
    error = run(chatquota, text, *flags, status=status).err
    assert cure in error and "token=" not in error


ONE = {"time": CALLS[0].iso, "url": CALLS[0].url, "status": 200}


@pytest.mark.parametrize("line", [
    json.dumps(ONE)[:-9], json.dumps(ONE)[20:-16], CALLS[0].nginx.partition(" HTTP")[0],
    json.dumps({**ONE, "url": "/v1/spaces/{id}/messages"}),
    json.dumps({**ONE, "url": "/hook", "body": "POST " + ONE["url"]}),
    json.dumps({**ONE, "pad": "x" * 4_000_000}),
], ids=["no end", "no start", "no status", "template", "another request", "too long"])
def test_a_line_that_names_a_chat_path_never_passes_as_something_else(chatquota, line):
    result = run(chatquota, f"{json.dumps(ONE)}\n{line}\n{json.dumps(ONE)}\n")
    assert "imported 2 calls (JSON)\n" in result.out
    assert "skipped 1 Chat call that could not be read; the first is at line 2" in result.err


@pytest.mark.parametrize("more, warning", [
    ({"status_code": 429}, "line 1: 429 from status_code was taken, not 200 from status"),
    ({"status": 0}, "every status is 0"),
    ({"duration": 30000}, "--field latency=duration:UNIT"),
    ({"latency": "3 ticks"}, "line 1: '3 ticks' is not a latency"),
    ({"latency": "about 3s"}, "line 1: 'about 3s' is not a latency"),
    ({"time": "Mar  1 14:05:00"}, "1 date with no year"),
])
def test_a_doubt_is_told(chatquota, more, warning):
    assert warning in run(chatquota, json.dumps({**ONE, **more})).err
    assert rows(chatquota.directory / "a.db", "SELECT latency_ms FROM attempts") == [(None,)]


def test_lines_of_broken_json_are_named(chatquota):
    result = chatquota("import", "--db", "a.db", TRAPS / "nginx-json-unescaped.log")
    assert "skipped 3 Chat calls that could not be read; the first is at line 2" in result.err
    assert "not Chat calls" not in result.out


def test_spaces_with_names_stay_apart(chatquota):
    result = chatquota("import", "--db", "a.db", TRAPS / "space-display-names.csv")
    assert "line 3: 'Ops Alerts' is spaces/Ops-Alerts" in result.err
    assert rows(chatquota.directory / "a.db", "SELECT space FROM call_log") == [
        ("spaces/Ops",), ("spaces/Ops-Alerts",), ("spaces/Ops-Builds",), ("spaces/quipe-94949a27",)]


def test_projects_stay_apart(chatquota):
    count = "SELECT count(DISTINCT project) FROM call_log"
    assert rows(imported(chatquota, TRAPS / "project-names-merge.csv"), count) == [(2,)]
    names = ["a b", "a-b", "a/b", "a b", "x" * 70, "x" * 71]
    run(chatquota, "".join(json.dumps({**ONE, "project": name}) + "\n" for name in names))
    assert rows(chatquota.directory / "a.db", count) == [(5,)]


def test_times_with_no_seconds_are_too_coarse_and_each_reader_says_so(chatquota):
    warning = "too coarse to name a cause"
    assert warning in chatquota("import", "--db", "a.db", TRAPS / "excel-minutes.csv").err
    chatquota("import", "--db", "a.db", LAYOUTS / "reference.csv")
    chatquota("export", "last", "--db", "a.db", "-o", "b.db")
    fine = imported(chatquota, TRAPS / "hidden-limit-seconds.csv")
    assert [found["cause"] for found in chatquota("incidents", "--json", "--db", fine).json] == [
        "hidden_limit"]
    for command in ("whatif", "report"):
        assert [warning in " ".join(chatquota(command, "last", "--db", db).out.split())
                for db in ("a.db", "b.db", fine)] == [True, True, False]


def test_thousands_are_read_unless_they_are_ambiguous(chatquota):
    result = chatquota("import", "--db", "a.db", TRAPS / "latency-thousands.csv")
    assert "line 3: '1.280' is ambiguous" in result.err
    assert rows(chatquota.directory / "a.db", "SELECT latency_ms FROM attempts") == [
        (1280,), (None,)]


def test_tunnels_are_explained(chatquota):
    why = "a tunnel hides the space and the status"
    assert why in chatquota("import", "--db", "a.db", TRAPS / "squid-connect.log", status=1).err
    assert why in run(chatquota, (TRAPS / "squid-connect.log").read_text() + CALLS[0].nginx).err

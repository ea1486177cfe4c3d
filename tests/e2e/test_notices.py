"""[notify]: the gateway tells of its own troubles. The spacing of notices is in test_troubles.c."""

import glob
import re
import resource
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import Upstream, holds_for, poll_until
from support.certificate import make_certificate
from support.disk import Disk
from support.named import QUICK, named_webhook, write_url
from support.upstream import HANG, Reply, google_error

SECRET = "T000/B000/notify-secret"
URGENT = "?chatquota_urgent=true"


class Pager(Upstream):
    """The second server, at the URL in notify.url_file."""

    def aim(self, directory, secret=SECRET):
        (directory / "notify.url").write_text(f"{self.url}/services/{secret}\n")
        return {"notify.url_file": directory / "notify.url"}

    def notice(self, words, **options):
        __tracebackhide__ = True
        return poll_until(lambda: self.notices(words), explain=self.texts, **options)[0]

    def notices(self, words):
        return [text for text in self.texts() if words in text]


@pytest.fixture
def pager(cleanup):
    return cleanup.enter_context(closing(Pager()))


@pytest.fixture
def start(start_gateway, upstream, pager, tmp_path):
    def start_with(settings=(), **options):
        return start_gateway(upstream, **options, settings={
            **QUICK, **named_webhook(tmp_path), **pager.aim(tmp_path), **dict(settings)})

    return start_with


@pytest.fixture
def fast(chatquota):
    """Options under which all of the gateway's clocks run 30 times as fast."""
    return {"env": {"LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
                    "FAKETIME": "+0 x30", "FAKETIME_DONT_FAKE_MONOTONIC": "0",
                    "FAKETIME_FORCE_MONOTONIC_FIX": "0",
                    "ASAN_OPTIONS": chatquota.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}}


def page(gateway, text, query=URGENT, webhook="ops"):
    response = gateway.request("POST", f"/webhooks/{webhook}{query}", {"text": text},
                               {"Prefer": "respond-async"})
    assert response.status == 202, response.body


def reload(gateway):
    gateway.program("reload", "--db", gateway.db)


def wait_for_greeting(gateway):
    poll_until(lambda: gateway.query("SELECT 1 FROM destinations WHERE greeted"))


def revoke(upstream, space="AAAA"):
    upstream.respond = lambda request: google_error(403) if request.space == space else Reply()


def test_a_revoked_webhooks_page_reaches_the_second_server(start, upstream, pager):
    gateway = start({"space.AAAA.label": "on-call"})
    revoke(upstream)
    for text in ("db-1 is down", "db-2 is down"):
        page(gateway, text)
    page(gateway, "routine chatter", "")
    dead = pager.notice("calls are dead", timeout=5)
    assert "on-call (spaces/AAAA): " in dead and "rejected by Google (403)" in dead
    assert "db-1 is down" in dead and "`chatquota queue retry spaces/AAAA`" in dead
    assert "url_file of [webhook ops]" in pager.notice("looks revoked")

    gateway.wait_for_totals(dead=3)
    assert gateway.cli("status", "--check", status=1).out == (
        "PROBLEM: 3 dead calls in on-call (2 urgent, a token looks revoked)\n")
    gateway.stop()
    assert "db-2 is down" in "".join(pager.texts())
    for request in pager.requests:
        assert (request.verb, request.path, list(request.json)) == (
            "POST", f"/services/{SECRET}", ["text"])
        assert not re.search("routine|first-token|api-key", request.json["text"])


def test_the_cure_for_a_401_is_a_fresh_token_only_if_the_call_had_one(start, upstream, pager):
    gateway = start()
    upstream.respond = lambda request: google_error(401)
    page(gateway, "by webhook")
    for _ in range(3):
        gateway.request("POST", "/v1/spaces/APP/messages", {"text": "by an app"},
                        {"Prefer": "respond-async", "Authorization": "Bearer old"})
    gateway.wait_for_totals(dead=4)
    gateway.stop()
    dead = "".join(pager.notices("calls are dead"))
    cure = "`chatquota queue retry spaces/APP --token-file FILE`"
    assert cure in dead and "`chatquota queue retry spaces/APP`" not in dead
    assert "`chatquota queue retry spaces/AAAA`" in dead
    assert cure in pager.notice("looks revoked")


def test_a_notice_gives_the_cure_for_a_missing_key_once(start, pager):
    gateway = start()
    gateway.cli("pause", "all")
    for text in ("one", "two"):
        gateway.webhook("BBBB", text, "own-token")
    gateway.stop()
    gateway.db.with_name(f"{gateway.db.name}-key").unlink()
    gateway.start().cli("resume", "all")
    assert ("2 calls died. Last cause: its token's key is missing or refused. See `chatquota "
            "queue list spaces/BBBB --dead`, put gateway.key_file back with mode 600, and run "
            "`chatquota queue retry spaces/BBBB`.") in pager.notice("calls are dead")


def test_a_page_stays_text_and_loses_its_tokens(start, upstream, pager):
    gateway = start({"space.AAAA.label": "<!here>"})
    revoke(upstream)
    page(gateway, "<!channel> @channel @\x1b[0mall &#64;here <users/all> <@U1> me@example.com\n"
                  "<https://example.com|click> [click](https://example.com) "
                  "https://chat.invalid/?key=AIzaSECRET&token=SECRET Bearer SECRETSECRETSECRET "
                  'https://hooks.slack.com/services/SECRET {"token": "SECRET"} the end')
    text = pager.notice("the end")
    assert not re.search(r"<|@(channel|all|U1)|&#|\]\(|SECRET|\x1b", text), text
    assert "channel" in text and "me@example.com" in text


def test_a_thousand_deaths_make_two_notices_and_a_later_page_is_not_lost(start, upstream, pager):
    gateway = start({"merge.after": "off"})
    upstream.respond = lambda request: google_error(400)
    page(gateway, "first page")
    pager.notice("first page")
    gateway.cli("pause", "all")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: gateway.webhook(f"S{number % 50}"), range(1000)))
    page(gateway, "second page")
    gateway.cli("resume", "all")
    gateway.wait_for_totals(dead=1002)
    gateway.cli("queue", "drop", "spaces/AAAA", "--dead", "--urgent", "--yes")
    gateway.wait_for_totals(dead=1000)
    gateway.stop()
    _, second = pager.notices("calls are dead")
    assert "second page" in second and len(second.encode()) <= 4000
    assert sum(map(int, re.findall(r"(\d+) calls? died", second))) == 1001


def test_the_end_of_each_trouble_is_told(start, upstream, pager, fast):
    gateway = start({"gateway.timeout": "1h", "gateway.idle_timeout": "1h",
                     "retry.max_retries": 100000}, **fast)
    revoke(upstream)
    for number in range(3):
        page(gateway, f"page {number}")
    pager.notice("looks revoked")
    gateway.wait_for_totals(dead=3)
    upstream.respond = lambda request: google_error(503)
    gateway.cli("queue", "retry", "spaces/AAAA")
    pager.notice("no call is dead")  # perhaps along with deaths that missed the first notice
    assert "page 0" in pager.notice("urgent calls are held")
    assert "3 calls waiting" in pager.notice("calls are late")
    upstream.respond = lambda request: Reply()
    for words in ("Google takes its messages again", "no urgent call is overdue",
                  "no call is late"):
        assert "ops (spaces/AAAA)" in pager.notice(words)


def test_a_project_near_its_quota_is_told_of(start, pager, fast):
    gateway = start({"project.busy.project_message_writes": "5/m", "gateway.timeout": "1h",
                     "gateway.idle_timeout": "1h", "merge.after": "off"}, **fast)
    for _ in range(30):
        gateway.post("BBBB", project="busy", headers={"Prefer": "respond-async"})
    assert re.search(r"projects/busy: over 80% of the project_message_writes quota of 5/m",
                     pager.notice("nearly used up"))
    pager.notice("a quota has room again")


def test_a_paused_page_is_passed_on(start, pager):
    gateway = start({"gateway.late_after": "500ms"})
    gateway.cli("pause", "all")
    page(gateway, "db-1 is down")
    page(gateway, "routine chatter", "")
    text = pager.notice("db-1 is down")
    assert "1 urgent call waiting for over 500ms, held by a pause on all" in text
    assert "`chatquota resume all`" in text and "routine" not in text


def test_a_senders_pause_is_blamed_for_the_oldest_call_alone(start, pager):
    gateway = start({"gateway.late_after": "500ms"})
    gateway.cli("pause", "spaces/AAAA", "--sender", "cron")
    gateway.request("POST", f"/webhooks/ops{URGENT}", {"text": "db-1 is down"},
                    {"User-Agent": "cron", "Prefer": "respond-async"})
    assert ("The oldest has waited for over 500ms, held by a pause on a sender in spaces/AAAA. "
            "`chatquota status spaces/AAAA` names the sender") in pager.notice("calls are late")


def test_a_stalled_disk_is_told_of_while_it_stalls(start, pager, chatquota, upstream, tmp_path):
    disk = Disk(chatquota)
    gateway = start({**named_webhook(tmp_path, "admin", "ADMIN"), "notify.webhook": "admin"},
                    env=disk.env)
    gateway.wait_for_totals(delivered=1)
    with disk.stalled():
        assert gateway.webhook("AAAA").status == 503
        pager.notice("the disk has stalled")
        poll_until(lambda: "a notice to notify.webhook failed" in gateway.log)
    poll_until(lambda: any("the disk has stalled" in text for text in upstream.texts("ADMIN")))
    gateway.stop()
    pager.notice("the database has recovered")


def test_a_failing_database_is_told_of(start, pager):
    gateway = start()
    unlimited = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE,
                                 (4096, resource.RLIM_INFINITY))
    assert "Queued calls are turned away" in pager.notice("is failing")
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, unlimited)
    poll_until(lambda: "the database works again" in gateway.log)


def test_a_trouble_that_ends_after_a_restart_has_its_end_told(start, upstream, pager, tmp_path):
    gateway = start()
    revoke(upstream)
    for number in range(3):
        page(gateway, f"page {number}")
    gateway.wait_for_totals(dead=3)
    gateway.stop()
    upstream.respond = lambda request: Reply()
    write_url(tmp_path, token="second-token")
    gateway.start()
    gateway.cli("queue", "retry", "spaces/AAAA")
    pager.notice("a credential works again")
    pager.notice("dead calls are cleared")
    assert len(pager.notices("looks revoked")) == 1


def test_the_check_names_the_worst_spaces_first(gateway, upstream):
    upstream.respond = lambda request: google_error(400)
    for space in "ABCDEFGG":
        gateway.webhook(space)
    gateway.request("POST", f"/v1/spaces/Z/messages{URGENT}&token=t", {"text": "page"})
    gateway.wait_for_totals(dead=9)
    assert gateway.cli("status", "--check", status=1).out == (
        "PROBLEM: 9 dead calls: 1 in spaces/Z (1 urgent), 2 in spaces/G, 1 in spaces/A, "
        "1 in spaces/B, 1 in spaces/C, and the rest in 3 more spaces\n")
    assert gateway.cli("status", "spaces/G", "--check", status=1).out == (
        "PROBLEM: 2 dead calls in spaces/G\n")


def test_a_loop_that_hangs_is_told_of(start, pager, chatquota):
    disk = Disk(chatquota)
    gateway = start(env=disk.env)
    wait_for_greeting(gateway)
    with disk.reads_stalled():
        pager.notice("the gateway hangs")
    pager.notice("now takes and sends calls again")


def test_a_crash_is_told_of_but_not_each_of_a_series(start, pager):
    gateway = start()
    gateway.kill()
    gateway.start()
    pager.notice("started after a crash")
    gateway.kill()
    gateway.start()
    holds_for(1.5, lambda: len(pager.notices("crash")) == 1)


@pytest.mark.parametrize("ending", ["crash", "stop"])
def test_a_page_that_dies_as_the_gateway_ends_is_passed_on(start, upstream, pager, ending):
    gateway = start()
    revoke(upstream)
    page(gateway, "first page")
    pager.notice("first page")
    upstream.script(google_error(403, delay=0.5))
    page(gateway, "last page")
    upstream.wait_for(2)
    if ending == "crash":
        gateway.wait_for_totals(dead=2)
        gateway.kill()
        gateway.start()
    else:
        gateway.stop()
    pager.notice("last page")


@pytest.mark.parametrize("reply", [Reply(503), HANG], ids=["refused", "unanswered"])
def test_a_page_whose_notice_did_not_arrive_is_told_after_a_stop(start, upstream, pager, reply):
    gateway = start()
    wait_for_greeting(gateway)
    pager.respond = lambda request: reply
    revoke(upstream)
    page(gateway, "db-1 is down")
    pager.notice("db-1 is down")
    gateway.stop()
    tries = len(pager.notices("db-1 is down"))
    pager.respond = lambda request: Reply()
    gateway.start()
    poll_until(lambda: len(pager.notices("db-1 is down")) > tries, timeout=10)
    gateway.restart().stop()
    assert len(pager.notices("db-1 is down")) == tries + 1


@pytest.mark.parametrize("trouble", ["dead", "held"])
def test_a_notice_gives_the_command_for_the_pages_that_it_leaves_out(start, upstream, pager,
                                                                     trouble):
    gateway = start({"merge.after": "off"})
    upstream.respond = lambda request: google_error(400)
    gateway.cli("pause", "all")
    for number in range(25):
        gateway.request("POST", f"/v1/spaces/S{number}/messages{URGENT}&token=t",
                        {"text": f"host{number} is down"}, {"Prefer": "respond-async"})
    if trouble == "dead":
        gateway.cli("resume", "all")
    else:
        gateway.stop()
        gateway = start({"gateway.late_after": "1ms"}, db=gateway.db)
    command = re.search(r"Not quoted: 5 more urgent calls\. See `chatquota (.*)`\.$",
                        pager.notice("Not quoted"))[1]
    poll_until(lambda: len(set(re.findall(r"host\d+", gateway.cli(*command.split()).out))) == 25)


def test_a_dead_notice_is_shown_but_not_kept_for_a_retry(start, upstream, pager, tmp_path):
    upstream.respond = lambda request: google_error(403)
    gateway = start({**named_webhook(tmp_path, "admin", "ADMIN"), "notify.webhook": "admin"})
    page(gateway, "db-1 is down")
    poll_until(lambda: len(gateway.query("SELECT 1 FROM deaths")) == 3)
    assert gateway.cli("status", "--check", status=1).out == (
        "PROBLEM: 1 dead call in ops (1 urgent); "
        "notices to notify.webhook fail: rejected by Google (403)\n")
    upstream.respond = lambda request: Reply()
    assert "Retrying 1 dead call " in gateway.cli("queue", "retry", "all").out
    gateway.wait_for_totals(delivered=1)
    gateway.stop()
    assert ["cleared" in text for text in upstream.texts("ADMIN")[2:]] in ([], [True])


def test_each_destination_is_greeted_once(start, upstream, pager, tmp_path):
    gateway = start({"notify.webhook": "ops", "webhook.ops.mention": "<users/all>"})
    pager.notice("will come here")
    gateway.wait_for_totals(delivered=1)
    assert gateway.query("SELECT name, urgent FROM calls JOIN senders s ON s.id = sender_id") == [
        ("chatquota notices", 1)]
    reload(gateway)
    gateway.restart().restart().stop()
    assert upstream.texts() == pager.texts() and len(pager.texts()) == 1

    gateway.start()
    pager.aim(tmp_path, "another")
    write_url(tmp_path, token="second-token")
    reload(gateway)
    assert pager.wait_for(2)[1].path == "/services/another"
    assert upstream.wait_for(2)[1].query["token"] == "second-token"


def test_the_webhook_gets_trouble_with_its_mention(start, upstream, tmp_path):
    gateway = start({**named_webhook(tmp_path, "admin", "ADMIN", mention="<users/all>"),
                     "notify.webhook": "admin", "notify.url_file": ""})
    revoke(upstream)
    page(gateway, "db-1 is down")
    poll_until(lambda: len(upstream.texts("ADMIN")) == 2)
    assert re.match("<users/all> chatquota on .*db-1 is down$", upstream.texts("ADMIN")[1], re.S)


def test_a_notice_never_causes_a_notice(start, upstream, pager):
    upstream.respond = lambda request: google_error(503)
    gateway = start({"notify.webhook": "ops", "gateway.late_after": "100ms",
                     "retry.max_retries": 100000})
    poll_until(lambda: "notices to notify.webhook fail: 503" in gateway.cli("status").out)
    holds_for(1, lambda: gateway.totals()["accepted"] == 1)
    gateway.stop()
    revoke(upstream)
    gateway.start()
    gateway.wait_for_totals(dropped=1)
    assert "a notice to notify.webhook failed: rejected by Google (403)" in gateway.log
    gateway.stop()
    assert gateway.totals()["accepted"] == len(pager.texts()) == 1


def test_no_caller_may_pass_for_the_gateway(gateway):
    response = gateway.request("POST", "/v1/spaces/A/messages?token=t"
                               "&chatquota_sender=Chatquota%20notices", {"text": "hello"})
    assert response.status == 400 and b"the gateway's own" in response.body


def test_a_failing_url_is_retried_and_shown_but_never_quoted(start, pager):
    pager.respond = lambda request: Reply(500, f"no route to {SECRET}".encode())
    gateway = start()
    poll_until(lambda: gateway.status()["gateway"].get("notice_failures"))
    assert gateway.status()["gateway"]["notice_failures"] == {"notify.url_file": "HTTP 500"}
    shown = gateway.cli("status", "--check", status=1).out + gateway.cli("status").out
    assert shown.count("notices to notify.url_file fail: HTTP 500") == 2
    first, second = pager.wait_for(2)[:2]
    assert second.time - first.time >= 1
    pager.respond = lambda request: Reply()
    poll_until(lambda: "notice_failures" not in gateway.status()["gateway"])
    assert gateway.log.count("a notice to notify.url_file failed") == 1
    files = b"".join(path.read_bytes() for path in gateway.db.parent.glob(f"{gateway.db.name}*"))
    assert b"notify-secret" not in files + (shown + gateway.log + gateway.cli("check").out).encode()


def test_a_url_that_hangs_holds_up_nothing(start, pager):
    pager.script(HANG)
    gateway = start()
    pager.wait_for(1)
    assert gateway.webhook("AAAA").status == 200 and len(pager.requests) == 1
    gateway.signal(signal.SIGTERM)
    gateway.signal(signal.SIGINT)
    assert gateway.wait() == 0 and "1 notice never reached notify.url_file" in gateway.log


def test_an_untrusted_certificate_gets_no_notice(start_gateway, upstream, cleanup, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*make_certificate(tmp_path))
    pager = cleanup.enter_context(closing(Pager(tls=tls)))
    gateway = start_gateway(upstream, settings=pager.aim(tmp_path))
    poll_until(lambda: re.search("notify.url_file failed.*certificate", gateway.log))
    assert not pager.requests


@pytest.mark.parametrize("setting, content, words", [
    ("notify.webhook=nobody", "", "there is no [webhook nobody]"),
    ("notify.url_file=https://127.0.0.1/SECRET", "", "a URL does not belong here"),
    ("notify.url_file={}", "http://pager.invalid/SECRET", "must hold an https URL"),
    ("notify.url_file={}", "ftp://127.0.0.1/SECRET", "must hold an https URL"),
    ("notify.url_file={}", "SECRET words", "must hold one line"),
    ("notify.url_file={}.missing", "", "No such file"),
])
def test_a_wrong_setting_is_named(chatquota, tmp_path, setting, content, words):
    (tmp_path / "url").write_text(content)
    complaint = chatquota("check", "--set", setting.format(tmp_path / "url"), status=2).err
    assert words in complaint and "SECRET" not in complaint


def test_a_reload_with_a_wrong_url_keeps_the_old(start, upstream, pager, tmp_path):
    gateway = start()
    (tmp_path / "notify.url").write_text("nonsense")
    gateway.signal(signal.SIGHUP)
    poll_until(lambda: "must hold an https URL" in gateway.log)
    revoke(upstream)
    page(gateway, "db-1 is down")
    pager.notice("db-1 is down")

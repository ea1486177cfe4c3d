"""Who may call, where calls may go, and what `serve` refuses to start on."""

import ipaddress
import signal
import sqlite3
import ssl
import subprocess
from contextlib import closing

import pytest

from support import Reply, Upstream, make_certificate, poll_until
from support.wire import (HOOK, MESSAGES, QUICK, exchange, receipt, refusal, reserved_port, wire)


@pytest.fixture
def elsewhere(cleanup):
    """A server that nothing should reach."""
    server = cleanup.enter_context(closing(Upstream()))
    yield server
    assert not server.requests


@pytest.fixture
def refuses_to_serve(chatquota, upstream):
    def run(*flags, status):
        defaults = [f"{flag}={value}" for flag, value in
                    [("--listen", "127.0.0.1:0"), ("--db", "new.db")] if flag not in flags]
        error = chatquota("serve", "--upstream", upstream.url, *defaults, *flags, status=status).err
        assert error.count("\n") == 1, error
        return error

    return run


def test_no_request_chooses_the_upstream(upstream, elsewhere, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK, env={"all_proxy": elsewhere.url})
    host = elsewhere.url.removeprefix("http://")
    for target in (elsewhere.url + HOOK, f"//{host}{HOOK}", f"@{host}{HOOK}",
                   f"/projects/a/@{host}{HOOK}", f"/projects/a//{host}{HOOK}", f"/v1/../..{HOOK}"):
        assert exchange(gateway, wire(target, b"{}")).status in (400, 404), target
    assert "not a proxy" in refusal(exchange(gateway, wire(host, verb="CONNECT")), 400)
    assert not upstream.requests
    assert gateway.request("POST", HOOK, {"text": "hello"}, {"Host": host}).status == 200
    assert upstream.requests[0].headers.get_all("Host") == [upstream.url.removeprefix("http://")]


def test_a_redirect_is_not_followed(upstream, elsewhere, start_gateway):
    gateway = start_gateway(upstream, settings=QUICK)
    upstream.respond = lambda request: Reply(307, headers={"Location": elsewhere.url + MESSAGES})
    for answer in (gateway.post("AAAA"), gateway.webhook("AAAA")):
        assert (answer.status, answer.headers["Location"]) == (307, elsewhere.url + MESSAGES)
    gateway.wait_for_totals(failed=1, dead=1, attempts=2)


def test_exposure_must_be_asked_for(chatquota):
    """Through `check`, which shares the rules with `serve` but opens no socket."""
    for setting, cure in [("gateway.upstream=http://chat.example", "loopback"),
                          ("gateway.upstream=http://127.0.0.1.example", "loopback"),
                          ("gateway.listen=0.0.0.0:8429", "gateway.allow"),
                          ("project.a.listen=[::]:8429", "gateway.allow")]:
        assert cure in chatquota("check", "--set", setting, status=2).err


def test_only_allowed_addresses_are_let_in(upstream, start_gateway):
    """The caller binds to this machine's own outer address, and still calls loopback."""
    own = subprocess.run(["hostname", "-I"], capture_output=True, text=True).stdout.split()
    source = next((ipaddress.ip_address(name) for name in own if "." in name), None)
    if not source:
        pytest.skip("this machine has no IPv4 address but loopback")
    gateway = start_gateway(upstream, settings={"gateway.allow": f"{source + 1}/32, fd00::/8"})
    for request in (wire(HOOK, b"{}", "X-Forwarded-For: 127.0.0.1"), wire("/metrics", verb="GET")):
        assert "gateway.allow" in refusal(exchange(gateway, request, str(source)), 403)
    assert not upstream.requests and gateway.webhook("BBBB").status == 200
    gateway.settings["gateway.allow"] = f"fd00::/8, {source}/32"
    assert exchange(gateway.restart(), wire(HOOK, b'{"text": "hi"}'), str(source)).status == 200


def test_https_is_served_and_sighup_renews_the_certificate(upstream, start_gateway, tmp_path):
    certificate, key = make_certificate(tmp_path)
    gateway = start_gateway(upstream, settings={**QUICK, "gateway.tls_cert": certificate,
                                                "gateway.tls_key": key})
    gateway.tls = ssl.create_default_context(cafile=certificate)
    assert gateway.url.startswith("https:") and gateway.webhook("AAAA").status == 200
    with pytest.raises(OSError):
        exchange(gateway, wire(HOOK, b"{}"))

    gateway.cli("pause", "all")
    with pytest.raises(TimeoutError):
        gateway.post("AAAA", timeout=1)
    gateway.wait_for_totals(accepted=2, failed=1)
    make_certificate(tmp_path)
    gateway.signal(signal.SIGHUP)
    poll_until(lambda: "reloaded" in gateway.log)
    gateway.tls = ssl.create_default_context(cafile=certificate)
    receipt(gateway.webhook("AAAA"))


def test_a_bad_certificate_is_named(refuses_to_serve, tmp_path):
    certificate, key = make_certificate(tmp_path)
    subprocess.run(["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:word", "-out",
                    tmp_path / "locked.pem"], check=True)
    for files, named in [(("missing.pem", key), "missing.pem as gateway.tls_cert: No such"),
                         ((key, key), "not a PEM certificate"),
                         ((certificate, "locked.pem"), "locked.pem as gateway.tls_key")]:
        assert named in refuses_to_serve("--set", f"gateway.tls_cert={files[0]}",
                                         "--set", f"gateway.tls_key={files[1]}", status=2)
    assert "both" in refuses_to_serve("--set", f"gateway.tls_key={key}", status=2)
    assert "no.pem" in refuses_to_serve("--set", "gateway.upstream_ca=no.pem", status=2)


def test_a_port_in_use_is_named_and_no_database_made(refuses_to_serve, cleanup, tmp_path):
    holder = cleanup.enter_context(reserved_port())
    holder.listen()
    address = "%s:%d" % holder.getsockname()
    assert f"{address}: Address already in use" in refuses_to_serve("--listen", address, status=1)
    assert not (tmp_path / "new.db").exists()


def test_a_second_gateway_leaves_the_first_alone(refuses_to_serve, gateway, tmp_path):
    (tmp_path / "link.db").symlink_to(gateway.db)
    for name in (gateway.db, "link.db"):
        assert "another gateway is using" in refuses_to_serve("--db", name, status=1)
    assert gateway.webhook("AAAA").status == 200
    assert gateway.query("SELECT count(*) FROM runs") == [(1,)]


def test_a_file_that_is_not_ours_is_left_as_it_is(refuses_to_serve, gateway, chatquota, tmp_path):
    gateway.stop()
    (tmp_path / "cut.db").write_bytes(gateway.db.read_bytes()[:20000])
    (tmp_path / "notes.txt").write_text("Buy milk.\n" * 99)
    (tmp_path / "short.txt").write_text("\n")
    for name, change in ((gateway.db, "PRAGMA user_version = 99"), ("app.db", "CREATE TABLE t(a)")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(change)
    for name, named in [("notes.txt", "not a chatquota"), ("app.db", "not a chatquota"),
                        ("short.txt", "not a chatquota"), (gateway.db, "newer version"),
                        ("cut.db", "malformed")]:
        before = (tmp_path / name).read_bytes()
        assert named in refuses_to_serve("--db", name, status=1)
        assert named in chatquota("pause", "all", "--db", name, status=1).err
        assert (tmp_path / name).read_bytes() == before
    assert "directory" in refuses_to_serve("--db", "home", status=1)

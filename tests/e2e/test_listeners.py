"""HTTPS beside plain HTTP, and sockets and messages that pass between systemd and the gateway."""

import http.client
import os
import re
import select
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import closing

import pytest

from support import Gateway, in_background, make_certificate, poll_until, request
from support.disk import Disk
from support.poll import PATIENCE_S
from support.wire import HOOK, MESSAGES, QUICK, is_closed, receive, reserved_port, send, wire


@pytest.fixture
def certificate(tmp_path):
    return dict(zip(("gateway.tls_cert", "gateway.tls_key"), make_certificate(tmp_path)))


def trusting(certificate):
    return ssl.create_default_context(cafile=certificate["gateway.tls_cert"])


def spelled(listener):
    return "%s:%d" % listener.getsockname()


class Activated(Gateway):
    """Started as systemd does it: the test keeps the sockets, and passes them to each run."""

    def __init__(self, program, upstream, listeners, **options):
        super().__init__(program, upstream.url, **options)
        self.fds = [listener.fileno() for listener in listeners]
        self.url = f"http://{spelled(listeners[0])}"

    def start(self):
        # By way of high numbers, since one may already have the number that another needs.
        moves = "".join(f" {fd + 100}<&{fd}" for fd in self.fds) + "".join(
            f" {3 + place}<&{fd + 100}-" for place, fd in enumerate(self.fds))
        script = f'LISTEN_PID=$$ LISTEN_FDS={len(self.fds)} exec "$@"{moves}'
        flags = [f"--set={name}={value}" for name, value in self.settings.items()]
        command = self.program.command([*self.arguments, *flags])
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(["bash", "-c", script, "bash", *command], stdout=log,
                                            stderr=log, env=self.env, pass_fds=self.fds)
        return self


@pytest.fixture
def listen(cleanup):
    return lambda: cleanup.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1024))


@pytest.fixture
def activate(chatquota, upstream, cleanup):
    def start(*listeners, **settings):
        gateway = Activated(chatquota, upstream, listeners, settings={**QUICK, **settings})
        return cleanup.enter_context(closing(gateway)).start()

    return start


@pytest.fixture
def notices(cleanup):
    """A stand-in for systemd's end of $NOTIFY_SOCKET."""
    receiver = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    receiver.bind("")
    receiver.settimeout(PATIENCE_S)
    return receiver


def notifying(notices):
    return {"NOTIFY_SOCKET": "@" + os.fsdecode(notices.getsockname()[1:])}


def test_https_is_served_beside_plain_http(upstream, start_gateway, certificate):
    gateway = start_gateway(upstream, settings={**QUICK, **certificate,
                                                "gateway.tls_listen": "127.0.0.1:0"})
    secure = poll_until(lambda: re.search(r"https://127.0.0.1:\d+(?=\D)", gateway.log))[0]
    assert gateway.url.startswith("http:") and gateway.webhook("AAAA", "plain").status == 200
    assert request(secure, "POST", HOOK, {"text": "tls"}, tls=trusting(certificate)).status == 200
    assert upstream.texts() == ["plain", "tls"]


def test_tls_listen_obeys_the_rules_of_listen(chatquota, certificate):
    assert "needs gateway.tls_cert" in chatquota(
        "check", "--set", "gateway.tls_listen=127.0.0.1:8443", status=2).err
    files = [f"--set={name}={path}" for name, path in certificate.items()]
    assert "gateway.allow" in chatquota(
        "check", *files, "--set", "gateway.tls_listen=0.0.0.0:8443", status=2).err


def test_systemd_socket_activate_starts_it_for_the_first_caller(chatquota, upstream, cleanup):
    address = spelled(cleanup.enter_context(reserved_port()))
    command = chatquota.command(["serve", "--db", "a.db", "--upstream", upstream.url])
    variables = [f"--setenv={name}" for name in chatquota.env]
    process = cleanup.enter_context(subprocess.Popen(
        ["systemd-socket-activate", "--listen", address, *variables, *command],
        stderr=subprocess.PIPE, text=True, env=chatquota.env, cwd=chatquota.directory))
    cleanup.callback(process.kill)
    assert "Listening on" in process.stderr.readline()
    assert request(f"http://{address}", "POST", HOOK, {"text": "first"}).status == 200
    process.terminate()
    assert f"listening on http://{address}," in process.stderr.read() and process.wait() == 0


def test_each_passed_socket_serves_the_setting_with_its_address(activate, listen, certificate):
    secure, own, main = listen(), listen(), listen()
    gateway = activate(secure, own, main, **certificate, **{
        "gateway.tls_listen": spelled(secure), "project.billing.listen": spelled(own)})
    for url in (f"https://{spelled(secure)}", f"http://{spelled(own)}", f"http://{spelled(main)}"):
        assert request(url, "GET", MESSAGES, tls=trusting(certificate)).status == 200
    gateway.wait_for_totals(delivered=3)
    assert gateway.row("projects/billing")["delivered"] == 1
    assert f"listening on http://{spelled(main)}" in gateway.log


def test_a_passed_socket_of_the_wrong_kind_is_named(activate, cleanup):
    datagrams = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    datagrams.bind(("127.0.0.1", 0))
    gateway = activate(datagrams)
    assert gateway.wait() == 1 and "does not listen on TCP" in gateway.log


@pytest.mark.parametrize("habit", ["a connection each", "one kept connection"])
def test_no_webhook_is_turned_away_through_three_restarts(activate, listen, upstream, habit):
    gateway, done = activate(listen()), threading.Event()
    kept = http.client.HTTPConnection(*gateway.address, timeout=PATIENCE_S)

    def post_and_go_on(body):
        connection = send(gateway, wire(HOOK, body))
        return in_background(lambda: (receive(connection).status, connection.close())[0]).result

    def post_and_wait(body):
        kept.request("POST", HOOK, body)
        answer = kept.getresponse()
        answer.read()
        return lambda: answer.status

    def storm():
        post, answers = post_and_wait if "kept" in habit else post_and_go_on, []
        while not done.wait(1 / 25):
            answers.append(post(b'{"text":"%d"}' % len(answers)))
        return [answer() for answer in answers]

    with closing(kept):
        statuses = in_background(storm)
        for _ in range(3):
            upstream.wait_for(len(upstream.requests) + 15)
            gateway.restart()
        upstream.wait_for(len(upstream.requests) + 15)
        done.set()
        assert set(statuses.result()) == {200}
    count = len(statuses.result())
    gateway.wait_for_totals(accepted=count, delivered=count)
    assert upstream.texts() == [str(number) for number in range(count)]


def test_a_stop_finishes_a_request_that_has_begun_and_leaves_new_ones(activate, listen, upstream):
    gateway = activate(listen())
    whole = wire(HOOK, b'{"text":"begun"}')
    with send(gateway, whole[:-5]) as begun, send(gateway) as silent:
        assert gateway.request("GET", "/healthz").status == 200
        gateway.signal(signal.SIGTERM)
        poll_until(lambda: "stopping" in gateway.log)
        with send(gateway, wire(HOOK, b'{"text":"new"}')) as new:
            begun.sendall(whole[-5:])
            answer = receive(begun)
            assert (answer.status, answer.headers["Connection"]) == (200, "close")
            assert gateway.wait() == 0 and is_closed(silent) and not is_closed(new)
            gateway.start()
            assert receive(new).status == 200
    assert [sent.json["text"] for sent in upstream.wait_for(2)] == ["begun", "new"]


def test_systemd_is_told_of_the_start_a_reload_and_the_stop(upstream, start_gateway, notices):
    gateway = start_gateway(upstream, env=notifying(notices))
    assert notices.recv(99) == b"READY=1"
    gateway.signal(signal.SIGHUP)
    assert [notices.recv(99), notices.recv(99)] == [b"RELOADING=1", b"READY=1"]
    gateway.stop()
    assert notices.recv(99) == b"STOPPING=1"


def test_the_watchdog_is_fed_only_while_the_disk_answers(chatquota, upstream, start_gateway,
                                                         notices):
    disk = Disk(chatquota)
    start_gateway(upstream, env={**disk.env, **notifying(notices), "WATCHDOG_USEC": "400000"})
    assert [notices.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    with disk.stalled():
        poll_until(lambda: not select.select([notices], [], [], 1.5)[0] or not notices.recv(99))
    assert notices.recv(99) == b"WATCHDOG=1"

"""The gateway as an HTTPS client, with nginx and Node for upstreams that speak HTTP/2."""

import os
import select
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support import ROOT, Reply, in_background, make_certificate, poll_until, tool
from support.wire import ASYNC, MEMBERS, MESSAGES, QUICK, receipt

NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; keepalive_requests 50;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen unix:%s ssl http2;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location / { proxy_pass %s; proxy_set_header Via $server_protocol; }
    }
}
"""


class Link(socketserver.BaseRequestHandler):
    """One connection through the network, which can go silent as after a lost NAT entry."""

    def handle(self):
        self.silent = False
        self.server.links.append(self)
        with socket.socket(socket.AF_UNIX) as far, suppress(ConnectionError):
            far.connect(self.server.far_end)
            other = {far: self.request, self.request: far}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    if not self.silent:
                        with suppress(ConnectionError):
                            other[end].sendall(data)

    def finish(self):
        """Lingers as nginx does, since a reset would destroy replies that are not yet read."""
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_WR)
            while self.request.recv(1 << 16):
                pass


@pytest.fixture
def network(upstream, tmp_path, tmp_path_factory, cleanup):
    """Leads to `upstream` through nginx."""
    server = cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Link))
    server.daemon_threads, server.links = True, []
    server.far_end = str(tmp_path_factory.mktemp("n") / "s")  # a socket's path must be short
    server.url = "https://%s:%d" % server.server_address
    server.settings = {**QUICK, "gateway.upstream_ca": make_certificate(tmp_path)[0]}
    (tmp_path / "nginx.conf").write_text(NGINX % (server.far_end, upstream.url))
    nginx = cleanup.enter_context(subprocess.Popen(
        [tool("nginx"), "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]))
    cleanup.callback(nginx.kill)
    poll_until(lambda: (tmp_path / "nginx.pid").exists() and os.path.exists(server.far_end))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    cleanup.callback(server.shutdown)
    return server


def test_calls_share_one_http2_connection(upstream, network, start_gateway):
    gateway = start_gateway(network.url, settings=network.settings)
    release = threading.Event()
    upstream.respond = lambda request: Reply(after=release)
    callers = [in_background(gateway.post, f"S{number}") for number in range(30)]
    upstream.wait_for(30)
    release.set()
    assert [caller.result().status for caller in callers] == [200] * 30
    target = f"{MESSAGES}/B%2EC?updateMask=text,cards&x=%2f+"
    assert gateway.call("PATCH", target, bytes(200_000)).status == 200
    assert (upstream.requests[-1].target, upstream.requests[-1].body) == (target, bytes(200_000))
    assert {sent.headers["Via"] for sent in upstream.requests} == {"HTTP/2.0"}
    assert len(network.links) == 1


def test_a_connection_that_goes_silent_is_left_behind(upstream, network, start_gateway):
    gateway = start_gateway(network.url, settings={**network.settings, "gateway.timeout": "2s"})
    assert gateway.webhook("AAAA").status == 200
    network.links[0].silent = True
    for space in ("AAAA", "BBBB"):
        gateway.webhook(space, headers=ASYNC)
    gateway.wait_for_totals(delivered=3)


@pytest.mark.parametrize("wrong", ["authority", "name"])
def test_an_upstream_that_fails_verification_gets_nothing(upstream, network, start_gateway, wrong):
    gateway = (start_gateway(network.url, settings=QUICK) if wrong == "authority" else
               start_gateway(network.url.replace("127.0.0.1", "localhost"),
                             settings=network.settings))
    receipt(gateway.webhook("AAAA"))
    poll_until(lambda: "certificate" in gateway.cli("queue", "list").out)
    assert not upstream.requests
    gateway.wait_for_totals(waiting=1)


def test_calls_that_cross_a_goaway_are_carried_out_once(upstream, network, start_gateway):
    """nginx ends each connection after 50 requests. These are of a kind that is never repeated."""
    gateway = start_gateway(network.url, settings={
        **network.settings, "quota.project_membership_writes": "1000/s"})

    def add_member(number):
        return gateway.call("POST", f"/v1/spaces/S{number % 20}/members", {"text": number}).status

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(add_member, range(600))) == [200] * 600
    assert sorted(upstream.texts()) == list(range(600))
    assert len(network.links) >= 12


def test_only_what_the_server_disowns_is_sent_again(start_gateway, tmp_path, cleanup):
    certificate, key = make_certificate(tmp_path)
    node = cleanup.enter_context(subprocess.Popen(
        ["node", ROOT / "tests/e2e/node/http2_upstream.js", certificate, key],
        stdout=subprocess.PIPE, text=True))
    cleanup.callback(node.kill)
    gateway = start_gateway(f"https://127.0.0.1:{int(node.stdout.readline())}", settings={
        **QUICK, "quota.project_membership_writes": "1000/s", "gateway.upstream_ca": certificate})
    statuses = {"refuse": 200, "go away before": 200, "reset": 504, "reset and close": 504,
                "go away after": 504, "close": 504, "vanish": 504}
    for treatment, status in statuses.items():
        assert gateway.call("POST", MEMBERS, b"warm").status == 200
        assert gateway.call("POST", MEMBERS, treatment.encode()).status == status, treatment
    refused = [f"refuse #{number}" for number in range(8)]
    for body in ("warm", *refused):
        assert gateway.call("POST", MEMBERS, body.encode()).status == 200
    node.kill()
    assert [body for body in node.stdout.read().splitlines() if body != "warm"] == [
        *statuses, *refused]

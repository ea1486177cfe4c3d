"""Raw sockets and the kernel's view of a server, for what an HTTP client would hide."""

import http.client
import os
import re
import socket
from pathlib import Path

from .client import Response
from .poll import PATIENCE_S
from .server import Server

HOOK = "/v1/spaces/AAAA/messages?key=k&token=t"
MESSAGES = "/v1/spaces/AAAA/messages"
UPLOAD = "/upload/v1/spaces/AAAA/attachments:upload?uploadType=media"
MEMBERS = "/v1/spaces/AAAA/members"  # a POST here has no requestId, so a repeat could do harm
ASYNC = {"Prefer": "respond-async"}
# For tests that are not about pacing.
QUICK = {"quota.space_writes": "1000/s", "quota.project_message_writes": "1000/s",
         "retry.max_backoff": "50ms", "retry.adaptive": "false", "gateway.reply_wait": "30s"}


def wire(path: str, body: bytes = b"", *headers: str, verb: str = "POST") -> bytes:
    """A request's bytes. It gets a Content-Length unless `headers` frame the body."""
    if not any(header.startswith(("Content-Length", "Transfer-Encoding")) for header in headers):
        headers += (f"Content-Length: {len(body)}",)
    return "\r\n".join([f"{verb} {path} HTTP/1.1", "Host: x", *headers, "", ""]).encode() + body


def send(server: Server, data: bytes = b"", source: str = "") -> socket.socket:
    connection = socket.create_connection(server.address, PATIENCE_S, (source, 0))
    connection.sendall(data)
    return connection


def receive(connection: socket.socket) -> Response:
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return Response(reply.status, reply.headers, reply.read(), 0)


def exchange(server: Server, data: bytes, source: str = "") -> Response:
    with send(server, data, source) as connection:
        return receive(connection)


def is_closed(connection: socket.socket) -> bool:
    connection.setblocking(False)
    try:
        return not connection.recv(1, socket.MSG_PEEK)
    except BlockingIOError:
        return False
    except ConnectionError:
        return True
    finally:
        connection.settimeout(PATIENCE_S)


def reserved_port() -> socket.socket:
    """Refuses connections until a server binds the same port, and no other test is given it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def pid(server: Server) -> int:
    assert server.process
    return server.process.pid


def processor_seconds(server: Server) -> float:
    fields = Path(f"/proc/{pid(server)}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mebibytes(server: Server) -> float:
    status = Path(f"/proc/{pid(server)}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def refusal(response: Response, status: int) -> str:
    """The message of one of the gateway's own errors, which must have Google's shape."""
    __tracebackhide__ = True
    assert response.status == status, response.body
    error = response.json["error"]
    assert error["code"] == status and error["status"].isupper()
    assert error["message"].startswith("chatquota: ")
    return error["message"]


def receipt(response: Response, status: int = 200) -> int:
    """The id of the call that was queued."""
    __tracebackhide__ = True
    assert (response.status, response.headers["Chatquota-Status"]) == (status, "queued")
    return response.json["id"]


def undated(texts):
    """Without the last line by which a late or overtaken message says when it was sent."""
    return [re.sub(r"\n_\(sent .*\)_$", "", text) for text in texts]

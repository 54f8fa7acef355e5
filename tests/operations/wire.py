"""Requests written by hand, for what an HTTP library would not send."""

import http.client
import json
import socket
from pathlib import Path

from refusals import assert_problem
from server import ADMIN_TOKEN


def head(method, path, *headers):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {ADMIN_TOKEN}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def connect(server, opening=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(opening)
    return connection


def read_answer(connection):
    with http.client.HTTPResponse(connection) as answer:
        answer.begin()
        return answer.status, answer.headers, answer.read()


def assert_refused_on(connection, status, code, naming):
    found, headers, body = read_answer(connection)
    assert_problem(found, headers, json.loads(body), status, code, naming)


def kernel_sockets():
    """The local port, the remote port and the queued bytes of each TCP socket."""
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, local, remote, _, queues = line.split()[:5]
        yield int(local[-4:], 16), int(remote[-4:], 16), sum(int(size, 16) for size in queues.split(":"))


def bytes_under_way(server):
    return sum(queued for local, remote, queued in kernel_sockets() if server.port in (local, remote))


def holds_connection(server, client_port):
    return any((local, remote) == (server.port, client_port) for local, remote, _ in kernel_sockets())

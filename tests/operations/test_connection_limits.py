"""Large headers, slow clients and too many of them."""

import contextlib
import resource
import select
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from limits import limit
from refusals import QUICK_SECONDS, assert_refused
from server import PROGRAM, Server, wait_for
from wire import assert_refused_on, bytes_under_way, connect, head, holds_connection, read_answer

ASK = f"{PROGRAM}/patients/p/recommendations"


@pytest.fixture(autouse=True, scope="module")
def enough_files():
    """The servers inherit this."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < 2 * limit("CONNECTIONS"):
        pytest.skip(f"only {most} open files are allowed")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def head_of_size(size):
    return head("GET", PROGRAM, "X-Padding: " + "a" * (size - len(head("GET", PROGRAM, "X-Padding: "))))


def test_the_size_of_the_headers(server):
    most = limit("HEADER_BYTES")
    with connect(server, head_of_size(most)) as connection:
        assert read_answer(connection)[0] == 200
    # The HTTP library answers before there is a request to route, so there is no problem document.
    with connect(server, head_of_size(most + 1)) as connection:
        assert read_answer(connection)[0] == 431


def has_news(connection, seconds):
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def hold_out(connection, drip, allowed):
    """Sends `drip` now and then until the server reacts, which it must do once the allowed time is over."""
    started = time.monotonic()
    while not has_news(connection, 0.7):
        assert time.monotonic() - started < allowed + QUICK_SECONDS
        connection.sendall(drip)
    assert time.monotonic() - started > allowed - 2


def send_slow_headers(server, opening, drip):
    with connect(server, opening) as connection, contextlib.suppress(ConnectionResetError):
        hold_out(connection, drip, limit("HEADER_TIME"))
        assert connection.recv(12) in (b"", b"HTTP/1.1 408")


def send_slow_body(server, drip):
    with connect(server, head("POST", ASK, "Content-Length: 1000")) as connection:
        hold_out(connection, drip, limit("BODY_TIME"))
        assert_refused_on(connection, 408, "too_slow", "body")


def send_long_body_at_the_allowed_pace(server):
    pace, seconds = limit("BODY_BYTES_A_SECOND"), limit("BODY_TIME") + 2
    with connect(server, head("POST", ASK, f"Content-Length: {pace * seconds + 2}")) as connection:
        for _ in range(seconds):
            connection.sendall(b" " * pace)
            time.sleep(1)
        connection.sendall(b"{}")
        assert read_answer(connection)[0] == 201


def leave_answers_unread(server):
    """Asks for more than the kernel's buffers hold, and takes none of it."""
    with connect(server, head("GET", "/docs/viewer/swagger-ui-bundle.js") * 20) as connection:
        client_port, allowed = connection.getsockname()[1], limit("UNREAD_ANSWER_TIME")
        started = time.monotonic()
        wait_for(lambda: not holds_connection(server, client_port), "the server to let go", allowed + QUICK_SECONDS)
        assert time.monotonic() - started > allowed - 2


def test_slow_clients_are_cut_off_and_steady_ones_are_not(server):
    # Together, so that the wait is paid once.
    with ThreadPoolExecutor(6) as pool:
        clients = [
            pool.submit(send_slow_headers, server, b"", b""),
            pool.submit(send_slow_headers, server, b"GET /healthz HTTP/1.1\r\nX-Slow: ", b"a"),
            pool.submit(send_slow_body, server, b""),
            pool.submit(send_slow_body, server, b" "),
            pool.submit(send_long_body_at_the_allowed_pace, server),
            pool.submit(leave_answers_unread, server),
        ]
        server.check_serving()
        for client in clients:
            client.result()


def test_requests_in_flight_are_shed_at_the_limit_and_not_below(server, tmp_path):
    most = limit("REQUESTS_IN_FLIGHT")
    openings = [head("POST", f"{PROGRAM}/patients/p{n}/recommendations", "Content-Length: 2") for n in range(most)]
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(connect(server, opening)) for opening in openings]
        wait_for(lambda: bytes_under_way(server) == 0, "the headers to be read")
        assert server.requests_in_flight() == 0

        with contextlib.closing(sqlite3.connect(tmp_path / "regimen.db")) as other_program:
            other_program.execute("BEGIN IMMEDIATE")
            for connection in held[:-1]:
                connection.sendall(b"{}")
            wait_for(lambda: server.requests_in_flight() == most - 1, "the requests to be admitted")
            server.expect(200, "GET", PROGRAM)

            held[-1].sendall(b"{}")
            wait_for(lambda: server.requests_in_flight() == most, "the last request to be admitted")
            assert_refused(server.call("GET", PROGRAM), 429, "overloaded", most)
            assert_refused(server.ask("p"), 429, "overloaded", most)
            for path in ("/healthz", "/readyz"):
                server.expect(200, "GET", path)

        assert {read_answer(connection)[0] for connection in held} == {201}


def test_the_most_silent_connection_gives_way_at_the_limit_and_not_below(server):
    def is_served(connection):
        connection.sendall(head("GET", "/healthz"))
        return read_answer(connection)[0] == 200

    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(connect(server)) for _ in range(limit("CONNECTIONS"))]
        assert is_served(held[-1])
        # It is the oldest, and no longer the most silent.
        assert is_served(held[0])
        assert not any(has_news(connection, 0) for connection in held)

        assert is_served(stack.enter_context(connect(server)))
        assert [number for number, connection in enumerate(held) if has_news(connection, 0)] == [1]
        assert held[1].recv(1) == b""


@pytest.mark.parametrize(
    "opening",
    [
        b"",
        head("GET", "/healthz"),
        head("GET", PROGRAM)[:-10],
        head("GET", "/healthz") + head("GET", PROGRAM)[:-10],
        head("POST", ASK, "Content-Length: 1000") + b"{",
    ],
    ids=["idle", "idle after a request", "half the headers", "half the headers after a request", "a stalled body"],
)
def test_more_silent_clients_than_open_files_hold_up_nobody(tmp_path, opening):
    # Waiting for the silent ones to time out would take twice this.
    prompt = min(limit("HEADER_TIME"), limit("BODY_TIME")) / 2
    with Server(tmp_path, open_files=1_024) as server, contextlib.ExitStack() as stack:
        for _ in range(1_500):
            stack.enter_context(connect(server, opening))
        started = time.monotonic()
        for request, status in [
            (head("GET", "/healthz"), 200),
            (head("GET", "/readyz"), 200),
            (head("POST", ASK, "Content-Length: 2") + b"{}", 201),
            (head("GET", f"{PROGRAM}/patients/p"), 200),
        ]:
            assert read_answer(stack.enter_context(connect(server, request)))[0] == status
        assert time.monotonic() - started < prompt

        # Files are left for a job's process too.
        job = server.expect(202, "POST", "/admin/train", json={"simulator": "alzheimer", "patients": 10, "visits": 2})
        assert server.finished_job(job)["status"] == "succeeded"


def test_more_clients_that_read_nothing_than_open_files_hold_up_nobody(tmp_path):
    # Few, since the kernel holds megabytes for each.
    with Server(tmp_path, open_files=128) as server, contextlib.ExitStack() as stack:
        for _ in range(50):
            connection = stack.enter_context(connect(server, head("GET", "/docs/viewer/swagger-ui-bundle.js") * 20))
            assert has_news(connection, limit("HEADER_TIME") / 2)
        server.expect(200, "GET", "/healthz", timeout=limit("HEADER_TIME") / 2)

"""Large headers, slow clients and too many of them."""

import contextlib
import resource
import select
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from limits import limit
from refusals import QUICK_SECONDS, assert_refused
from server import PROGRAM, wait_for
from wire import assert_refused_on, connect, head, holds_connection, read_answer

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


def test_requests_in_flight_are_shed_at_the_limit_and_not_below(server):
    most, unfinished = limit("REQUESTS_IN_FLIGHT"), head("POST", f"{PROGRAM}/recommendations", "Content-Length: 2")
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(connect(server, unfinished)) for _ in range(most - 1)]
        wait_for(lambda: server.requests_in_flight() == most - 1, "the requests to be admitted")
        assert server.ask("p").status_code == 201

        held.append(stack.enter_context(connect(server, unfinished)))
        wait_for(lambda: server.requests_in_flight() == most, "the last request to be admitted")
        assert_refused(server.call("GET", PROGRAM), 429, "overloaded", most)
        server.expect(200, "GET", "/healthz")

        for connection in held:
            connection.sendall(b"{}")
        assert {read_answer(connection)[0] for connection in held} == {200}


def test_a_connection_past_the_limit_waits_for_a_place(server):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(connect(server)) for _ in range(limit("CONNECTIONS"))]
        held[-1].sendall(head("GET", "/healthz"))
        assert read_answer(held[-1])[0] == 200
        waiting = stack.enter_context(connect(server, head("GET", "/healthz")))
        assert not has_news(waiting, 0.5)
        held[0].close()
        assert read_answer(waiting)[0] == 200

"""The size and shape of request bodies."""

import contextlib
import json

import pytest
from limits import limit
from refusals import assert_refused
from server import PROGRAM, wait_for
from wire import assert_refused_on, bytes_under_way, connect, head

ASK = f"{PROGRAM}/patients/p/recommendations"
MEBIBYTE = 1 << 20
ROUTES = {
    "JSON_BYTES": ASK,
    "CHECKPOINT_BYTES": "/admin/models",
    "TABLE_BYTES": "/admin/datasets?treatment=drug&outcome=score&goal=minimize&features=",
}


@pytest.mark.parametrize("name", ROUTES)
def test_a_stated_length_past_the_limit_is_refused_before_the_body_is_sent(server, name):
    with connect(server, head("POST", ROUTES[name], f"Content-Length: {limit(name) + 1}")) as connection:
        assert_refused_on(connection, 413, "too_large", f"{limit(name) // MEBIBYTE} MiB")


@pytest.mark.parametrize("name", ROUTES)
def test_a_body_of_unstated_length_is_refused_one_byte_past_the_limit(server, name):
    with connect(server, head("POST", ROUTES[name], "Transfer-Encoding: chunked")) as connection:
        for _ in range(limit(name) // MEBIBYTE):
            connection.sendall(b"%x\r\n%s\r\n" % (MEBIBYTE, b" " * MEBIBYTE))
        connection.sendall(b"1\r\n \r\n")
        assert_refused_on(connection, 413, "too_large", f"{limit(name) // MEBIBYTE} MiB")


def test_json_at_the_limit_is_served(server):
    assert server.call("POST", ASK, data=b"{}".ljust(limit("JSON_BYTES"))).status_code == 201


@pytest.mark.parametrize("depth", [128, limit("JSON_CONTAINERS") - 2])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_deep_nesting_is_refused(server, opening, closing, depth):
    answer = server.call("POST", ASK, data='{"context":{"tau":' + opening * depth + "1" + closing * depth + "}}")
    # Either the parser's depth or the feature's type may stop it first.
    if answer.status_code == 400:
        assert_refused(answer, 400, "malformed_json", "recursion limit")
    else:
        assert_refused(answer, 422, answer.json()["code"], "tau")


def test_json_of_many_tiny_objects_does_not_swell(server):
    objects = [{"": 0}] * (limit("JSON_BYTES") // 8)
    answer = server.call("POST", ASK, data=json.dumps({"context": {"tau": objects}}, separators=(",", ":")))
    assert_refused(answer, 422, "too_large", limit("JSON_CONTAINERS"))
    assert server.peak_memory() < limit("BODY_BYTES_IN_FLIGHT")


def test_a_long_confirmed_list_does_not_multiply_with_a_long_history(server):
    body = {"history": [{"treatment": "none"}] * limit("HISTORY_VISITS"), "confirmed": ["tau"] * 400_000}
    assert server.call("POST", f"{PROGRAM}/recommendations", json=body, timeout=10).status_code in (200, 422)


@contextlib.contextmanager
def room_for_bodies_filled(server):
    """Holds uploads that lack their last byte, and that together take all the room."""
    size, room = limit("CHECKPOINT_BYTES"), limit("BODY_BYTES_IN_FLIGHT")
    opening = head("POST", "/admin/models", f"Content-Length: {size}") + bytes(size - 1)
    with contextlib.ExitStack() as held:
        for _ in range(room // size):
            held.enter_context(connect(server, opening))
        yield


def assert_no_room_for_an_upload(server):
    with connect(server, head("POST", "/admin/models", f"Content-Length: {MEBIBYTE}")) as connection:
        # The refusal may close the connection before all is sent.
        with contextlib.suppress(ConnectionError):
            connection.sendall(bytes(MEBIBYTE))
        assert_refused_on(connection, 429, "overloaded", "bodies")


def test_large_bodies_wait_their_turn_and_small_ones_do_not(server):
    with room_for_bodies_filled(server):
        wait_for(lambda: bytes_under_way(server) == 0, "the uploads to be read")
        assert_no_room_for_an_upload(server)
        assert server.ask("p", context={"tau": 300}).status_code == 201
    wait_for(
        lambda: 'route="/admin/models",status="400"} 5' in server.call("GET", "/metrics").text, "the uploads to end"
    )
    assert_refused(server.call("POST", "/admin/models", data=bytes(MEBIBYTE)), 422, "invalid_checkpoint", "checkpoint")

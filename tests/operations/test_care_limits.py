"""Names, values, histories, pages, jobs and the wait for the database."""

import contextlib
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from limits import limit
from refusals import assert_refused
from server import PROGRAM

VISIT = {"treatment": "none", "outcome": 20}


def active_model(server):
    return server.expect(200, "GET", PROGRAM)["model"]


@pytest.mark.parametrize("letter", ["a", "é"])
def test_a_patients_name_is_limited_in_characters(server, letter):
    most = limit("NAME_CHARS")
    assert server.ask(letter * most).status_code == 201
    assert_refused(server.ask(letter * (most + 1)), 422, "invalid_name", f"patient is longer than {most}")


def test_a_category_value_in_a_context(server):
    most = limit("NAME_CHARS")
    assert server.ask("p", context={"diagnosis": "a" * most}).status_code == 201
    assert_refused(server.ask("p", context={"diagnosis": "a" * (most + 1)}), 422, "invalid_name", "diagnosis")


def test_a_programs_name(server):
    most, body = limit("PROGRAM_NAME_CHARS"), {"model": active_model(server)}
    server.expect(200, "PUT", "/admin/programs/" + "a" * most, json=body)
    assert_refused(server.call("PUT", "/admin/programs/" + "a" * (most + 1), json=body), 422, "invalid_name", most)


@pytest.mark.parametrize(
    ("method", "path", "field"),
    [("POST", "/admin/train", "dataset"), ("POST", "/admin/train", "program"), ("PUT", "/admin/programs/p", "model")],
)
def test_an_identifier_that_postgres_cannot_hold(server_on_each_database, method, path, field):
    answer = server_on_each_database.call(method, path, json={field: "a\0"})
    assert_refused(answer, 422, answer.json()["code"], field)


def test_the_magnitude_of_a_confirmed_value(server):
    most = limit("MAGNITUDE")
    assert server.ask("p", context={"tau": -most}, confirmed=["tau"]).status_code == 201
    assert_refused(server.ask("p", context={"tau": -most - 1}, confirmed=["tau"]), 422, "out_of_range", "tau")


def test_a_stored_history(server):
    most, visits = limit("HISTORY_VISITS"), f"{PROGRAM}/patients/p/visits"
    assert_refused(server.call("PUT", visits, json=[VISIT] * (most + 1)), 422, "history_too_long", most)
    server.expect(200, "PUT", visits, json=[VISIT] * (most - 1))
    assert server.ask("p").json()["visit"] == most
    server.expect(200, "PATCH", f"{visits}/{most}", json=VISIT)
    assert_refused(server.ask("p"), 422, "history_too_long", most)


def test_a_history_that_the_caller_keeps(server):
    most, path = limit("HISTORY_VISITS"), f"{PROGRAM}/recommendations"
    server.expect(200, "POST", path, json={"history": [VISIT] * most})
    assert_refused(server.call("POST", path, json={"history": [VISIT] * (most + 1)}), 422, "history_too_long", most)


def test_standing_exclusions(server):
    most, path = limit("EXCLUSIONS"), f"{PROGRAM}/patients/p/exclusions"
    names = [f"part-{number}" for number in range(most + 1)]
    activation = {"model": active_model(server), "ingredients": {"combination": names[:50], "none": names[50:]}}
    server.expect(200, "PUT", "/admin/programs/alzheimer", json=activation)
    server.expect(200, "PUT", path, json=names[:most])
    assert_refused(server.call("PUT", path, json=names), 422, "too_many_exclusions", most)


def test_draws(server):
    most, path, model = limit("DRAWS"), "/admin/programs/alzheimer", active_model(server)
    server.expect(200, "PUT", path, json={"model": model, "draws": most})
    assert_refused(server.call("PUT", path, json={"model": model, "draws": most + 1}), 422, "invalid_setting", "draws")


def test_the_page_size_of_every_list(server):
    most = limit("PAGE_ITEMS")
    admin_lists = [f"/admin/{name}" for name in ["audit", "datasets", "jobs", "models"]]
    for path in ["/v1/programs", f"{PROGRAM}/patients", *admin_lists]:
        server.expect(200, "GET", path, params={"limit": most})
        for size in [0, most + 1]:
            assert_refused(server.call("GET", path, params={"limit": size}), 422, "invalid_parameter", most)


@pytest.mark.parametrize(
    ("kind", "size", "name"),
    [
        ("simulate", {"patients": 2, "rounds": limit("SIMULATED_ROUNDS") + 1}, "SIMULATED_ROUNDS"),
        ("simulate", {"patients": limit("SIMULATED_VISITS") + 1, "rounds": 1}, "SIMULATED_VISITS"),
        ("train", {"patients": 5, "visits": limit("SIMULATED_ROUNDS") + 1}, "SIMULATED_ROUNDS"),
        ("train", {"patients": limit("TABLE_ROWS") + 1, "visits": 1}, "TABLE_ROWS"),
    ],
)
def test_the_size_of_a_job(server, kind, size, name):
    answer = server.call("POST", f"/admin/{kind}", json={"simulator": "alzheimer", **size})
    assert_refused(answer, 422, "invalid_setting", limit(name))


def test_queued_jobs(server):
    most, rounds = limit("QUEUED_JOBS"), limit("SIMULATED_ROUNDS")
    # The largest simulation keeps the worker busy, so the queue cannot drain.
    largest = {"patients": limit("SIMULATED_VISITS") // rounds, "rounds": rounds}
    body = {"simulator": "alzheimer", "model": active_model(server), **largest}
    jobs = [server.expect(202, "POST", "/admin/simulate", json=body) for _ in range(most)]
    assert_refused(server.call("POST", "/admin/simulate", json=body), 429, "too_many_jobs", most)
    assert server.expect(200, "DELETE", f"/admin/jobs/{jobs[-1]['id']}")["status"] == "cancelled"
    server.expect(202, "POST", "/admin/simulate", json=body)


def test_a_write_gives_up_on_a_locked_database(server, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "regimen.db")) as other_program, ThreadPoolExecutor() as pool:
        other_program.execute("BEGIN IMMEDIATE")
        asking = pool.submit(server.ask, "p")
        # The write waits on one of the threads that serve requests, and the others must carry on.
        for path in ("/healthz", PROGRAM) * 3:
            time.sleep(0.1)
            server.expect(200, "GET", path)
        assert not asking.done()
        answer = asking.result()
    assert_refused(answer, 503, "database_unavailable", "retry")
    assert answer.elapsed.total_seconds() > limit("DATABASE_TIME") - 1

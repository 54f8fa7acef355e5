"""Postgres that keeps its connections open and answers nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import schemathesis
from postgres import running_cluster
from refusals import QUICK_SECONDS, assert_refused
from server import AUTHORIZATION, PROGRAM, Server, wait_for
from sound_cases import Records

NEED_NO_DATABASE = {
    "GET /healthz",
    "GET /metrics",
    "GET /caller",
    "GET /admin/simulators",
    "POST /admin/datasets/preview",
}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def server(cluster, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), cluster.url()) as server:
        yield server


@pytest.fixture(scope="module")
def sound_requests(server):
    """By operation."""
    schema, records = schemathesis.openapi.from_url(f"{server.url}/openapi.yaml"), Records(server)
    cases = (records.sound_request(found.ok()) for found in schema.get_all_operations())
    return {case.operation.label: case.as_transport_kwargs(server.url, AUTHORIZATION) for case in cases}


def send(request):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(**request, timeout=QUICK_SECONDS)


def use_every_connection(server):
    """One that was used a moment ago is not checked, so the next statement itself meets the silence."""
    for _ in range(15):
        server.expect(200, "GET", "/admin/jobs", params={"limit": 1})


def assert_answered(operation, answer):
    if operation in NEED_NO_DATABASE:
        assert answer.status_code == 200
    elif operation == "GET /readyz":
        assert_refused(answer, 503, "not_ready", "not ready")
    else:
        assert_refused(answer, 503, "database_unavailable", "retry")


def assert_resumes(server):
    wait_for(lambda: server.call("GET", "/readyz").ok, "the server to be ready")
    server.check_serving()
    server.expect(200, "GET", f"{PROGRAM}/patients/bystander")
    server.expect(200, "GET", "/admin/audit")


# These allow their statements the time that bulky data needs.
@pytest.mark.parametrize(
    "operation",
    ["GET /admin/audit", "GET /admin/models/{id}/checkpoint", "POST /admin/models", "POST /admin/datasets"],
)
def test_the_first_request_to_meet_it_is_refused(cluster, server, sound_requests, operation):
    use_every_connection(server)
    with cluster.frozen():
        assert_answered(operation, send(sound_requests[operation]))
    assert_resumes(server)


def test_every_route_answers(cluster, server, sound_requests, subtests):
    use_every_connection(server)
    with cluster.frozen(), ThreadPoolExecutor(len(sound_requests)) as pool:
        answers = {operation: pool.submit(send, request) for operation, request in sound_requests.items()}
        assert server.metric("regimen_database_up") == 0
    for operation, answer in answers.items():
        with subtests.test(operation):
            assert_answered(operation, answer.result())
    assert_resumes(server)
    job = server.expect(202, "POST", "/admin/train", json={"simulator": "alzheimer", "patients": 10, "visits": 2})
    assert server.finished_job(job)["status"] == "succeeded"

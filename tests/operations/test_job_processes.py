"""Each job's process of its own, and `regimen worker`."""

import contextlib
import os
import signal
import time

import pytest
from care import care_going_on
from limits import limit
from postgres import running_cluster
from processes import children_of, is_running
from server import PROGRAM, Server, start, wait_for

SMALL = {"simulator": "alzheimer", "patients": 10, "visits": 2}
KDS = {"simulator": "alzheimer", "method": "kds"}
# A second is promised. The rest is for a busy machine.
STOP_SECONDS = 3


def submit_endless_job(server):
    rounds, model = limit("SIMULATED_ROUNDS"), server.expect(200, "GET", PROGRAM)["model"]
    body = {"simulator": "alzheimer", "model": model, "patients": limit("SIMULATED_VISITS") // rounds, "rounds": rounds}
    return server.expect(202, "POST", "/admin/simulate", json=body)


def now(server, job):
    return server.expect(200, "GET", f"/admin/jobs/{job['id']}")


def process_of(server, job, worker=None, attempt=1):
    def started():
        found = now(server, job)
        return (found["status"], found["attempts"]) == ("running", attempt) and children_of(parent)

    parent = (worker or server.process).pid
    [process] = wait_for(started, "the job's process")
    return process


def assert_runs_a_job(server):
    job = server.finished_job(server.expect(202, "POST", "/admin/train", json=SMALL))
    assert job["status"] == "succeeded", job
    server.expect(200, "GET", f"/admin/models/{job['result']['model']}")


@contextlib.contextmanager
def running_worker(server, *options):
    worker = start(["worker", *options], server.log.with_name("worker.log"), {"DATABASE_URL": server.database_url})
    try:
        yield worker
    finally:
        worker.kill()
        worker.wait()


def test_a_job_whose_process_is_killed_starts_again_and_fails_the_third_time(server):
    with care_going_on(server):
        job = submit_endless_job(server)
        for attempt in (1, 2, 3):
            os.kill(process_of(server, job, attempt=attempt), signal.SIGKILL)
        assert server.finished_job(job)["error"]["code"] == "workers_died"
        assert_runs_a_job(server)


@pytest.mark.parametrize("kind", ["simulate", "train"])
def test_cancelling_ends_the_process(server, kind):
    with care_going_on(server):
        if kind == "simulate":
            job = submit_endless_job(server)
        else:
            job = server.expect(202, "POST", "/admin/train", json={**KDS, "patients": 100_000})
        process = process_of(server, job)
        time.sleep(1)
        assert server.expect(200, "DELETE", f"/admin/jobs/{job['id']}")["status"] == "cancelled"
        wait_for(lambda: not is_running(process), "the process to end", STOP_SECONDS)
        assert_runs_a_job(server)
    assert now(server, job)["status"] == "cancelled"
    wait_for(lambda: not children_of(server.process.pid), "the server to wait for its children")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_jobs_process_does_not_outlive_the_server(tmp_path, ending):
    with Server(tmp_path) as server:
        job = submit_endless_job(server)
        process = process_of(server, job)
        time.sleep(0.5)
        assert is_running(process)
        server.process.send_signal(ending)
        server.process.wait(timeout=30)
        wait_for(lambda: not is_running(process), "the process to end", STOP_SECONDS)
    with Server(tmp_path, options=["--worker=false"]) as server:
        # A killed server hands nothing back, and its lease runs out.
        assert now(server, job)["status"] == ("running" if ending == signal.SIGKILL else "queued")


@pytest.fixture(params=["sqlite", "postgres"])
def server_without_worker(request, tmp_path):
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(running_cluster()).url() if request.param == "postgres" else None
        yield stack.enter_context(Server(tmp_path, url, options=["--worker=false"]))


def test_a_worker_runs_the_jobs_of_a_server_that_runs_none(server_without_worker):
    server = server_without_worker
    with care_going_on(server):
        job = submit_endless_job(server)
        time.sleep(1.5)
        assert now(server, job)["status"] == "queued"

        with running_worker(server) as worker:
            process = process_of(server, job, worker)
            worker.terminate()
            assert worker.wait(timeout=30) == 0
            wait_for(lambda: not is_running(process), "the process to end", STOP_SECONDS)
        assert now(server, job)["status"] == "queued"

        with running_worker(server) as worker:
            process = process_of(server, job, worker, attempt=2)
            assert children_of(server.process.pid) == []
            server.expect(200, "DELETE", f"/admin/jobs/{job['id']}")
            wait_for(lambda: not is_running(process), "the process to end", STOP_SECONDS)
            assert_runs_a_job(server)

            # Only the worker knows what fits where it runs.
            too_large = server.expect(202, "POST", "/admin/train", json={**KDS, "patients": 833_333})
            assert server.finished_job(too_large)["error"]["code"] == "not_enough_memory"

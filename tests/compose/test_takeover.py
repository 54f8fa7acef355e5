"""A replica is killed, frozen or stopped while it works."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from client import PATIENTS, Client, wait_for
from stack import REPLICAS, Stack


class Job:
    """A training job that one replica has begun."""

    def __init__(self, stack: Stack, seed: int) -> None:
        self.stack, admin = stack, stack.admin("regimen")
        self.models_before = {model["id"] for model in admin.items("/admin/models")}
        training = {"simulator": "alzheimer_six", "patients": 6000, "seed": seed}
        self.id = admin.call("POST", "/admin/train", training)["id"]
        self.owner = wait_for("a replica to begin", lambda: next(filter(self.events, REPLICAS), None))
        (self.other,) = set(REPLICAS) - {self.owner}
        self.admin = Client(stack.ports[self.other], admin.token)

    def events(self, replica: str) -> list[str]:
        lines = [json.loads(line) for line in self.stack.log(replica).splitlines() if self.id in line]
        return [line["message"] for line in lines if line.get("job") == self.id]

    def state(self) -> Any:
        return self.admin.call("GET", f"/admin/jobs/{self.id}")

    def lost_leases(self) -> int:
        return int(self.stack.sql(f"SELECT lost_leases FROM jobs WHERE id = '{self.id}'"))

    def assert_finishes_once_on_the_other(self) -> None:
        wait_for("the job to end", lambda: self.state()["status"] not in ("queued", "running"), 180)
        state = self.state()
        assert (state["status"], state["attempts"]) == ("succeeded", 2)
        assert self.events(self.other) == ["job started", "job finished"]
        assert "job finished" not in self.events(self.owner)
        models = {model["id"] for model in self.admin.items("/admin/models")}
        assert models - self.models_before == {state["result"]["model"]}


def test_the_job_of_a_killed_replica_finishes_once_on_the_other(replicas: Stack) -> None:
    job = Job(replicas, seed=101)
    replicas.docker("kill", job.owner)
    job.assert_finishes_once_on_the_other()
    assert job.lost_leases() == 1
    replicas.docker("start", job.owner)


def test_the_job_of_a_frozen_replica_finishes_once_on_the_other(replicas: Stack) -> None:
    job = Job(replicas, seed=102)
    replicas.docker("pause", job.owner)
    try:
        wait_for("the other replica to take over", lambda: job.state()["attempts"] == 2)
    finally:
        # It wakes while the other works, still believing that the job is its own.
        replicas.docker("unpause", job.owner)
    job.assert_finishes_once_on_the_other()
    assert job.events(job.owner) == ["job started", "job let go"]


def test_sigterm_drains_a_request_and_hands_the_job_back(replicas: Stack) -> None:
    job, body = Job(replicas, seed=103), b'{"context": {"tau": 310}}'
    headers = {
        "Authorization": f"Bearer {job.admin.token}",
        "Content-Type": "application/json",
        "Content-Length": str(len(body)),
    }
    connection = http.client.HTTPConnection("127.0.0.1", replicas.ports[job.owner], timeout=20)
    # A first exchange proves that the replica has accepted this connection.
    connection.request("GET", "/healthz")
    connection.getresponse().read()
    connection.request("POST", f"{PATIENTS}/drained/recommendations", body[:5], headers)

    with ThreadPoolExecutor(1) as pool:
        stopping = pool.submit(replicas.docker, "stop", job.owner)
        wait_for("the replica to let go", lambda: "job let go" in job.events(job.owner))
        connection.send(body[5:])
        response = connection.getresponse()
        assert response.status == 201
        answer = json.load(response)
        stopping.result()

    assert replicas.inspect(job.owner)["State"]["ExitCode"] == 0
    assert job.admin.call("GET", f"{PATIENTS}/drained")["visits"][0]["recommendation"]["id"] == answer["id"]
    job.assert_finishes_once_on_the_other()
    assert job.lost_leases() == 0
    replicas.docker("start", job.owner)

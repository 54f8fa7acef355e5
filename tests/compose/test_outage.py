"""Postgres is out of reach, and comes back."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from client import PATIENTS, Answer, Client, wait_for
from stack import PROJECT, REPLICAS, Stack

QUICK_SECONDS = 6
OUTAGES = {
    "disconnected": (f"network disconnect {PROJECT}_database", f"network connect --alias postgres {PROJECT}_database"),
    "frozen": ("pause", "unpause"),
    "stopped": ("stop", "start"),
}


def timed(client: Client, method: str, path: str) -> tuple[Answer, float]:
    start = time.monotonic()
    answer = client.send(method, path, {"context": {}} if method == "POST" else None)
    return answer, time.monotonic() - start


def accepts_a_write(client: Client, path: str) -> bool:
    return client.send("POST", path, {"context": {}}).status in (200, 201)


@pytest.mark.parametrize("outage", OUTAGES)
def test_requests_get_a_quick_503_and_service_resumes_without_a_restart(replicas: Stack, outage: str) -> None:
    (cut, mend), path = OUTAGES[outage], f"{PATIENTS}/{outage}/recommendations"
    clients = [replicas.admin(service) for service in (*REPLICAS, "proxy")]
    requests = [(client, *request) for client in clients for request in (("POST", path), ("GET", "/readyz"))]
    started = [replicas.inspect(replica)["State"]["StartedAt"] for replica in REPLICAS]

    replicas.docker(cut, "postgres")
    try:
        # The first round meets open connections, and the second has to make new ones.
        with ThreadPoolExecutor(len(requests)) as pool:
            results = [result for _ in range(2) for result in pool.map(lambda request: timed(*request), requests)]
        assert [client.send("GET", "/healthz").status for client in clients[:2]] == [200, 200]
    finally:
        replicas.docker(mend, "postgres")
    mended = time.monotonic()

    for answer, seconds in results:
        assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
        assert answer.body["code"] in ("database_unavailable", "not_ready")
        assert seconds < QUICK_SECONDS
    for client in clients:
        wait_for("a write to succeed", partial(accepts_a_write, client, path), 30)
    resumed = time.monotonic() - mended
    assert len(clients[0].call("GET", f"{PATIENTS}/{outage}")["visits"]) == 1
    assert [replicas.inspect(replica)["State"]["StartedAt"] for replica in REPLICAS] == started
    print(f"slowest 503 after {max(seconds for _, seconds in results):.1f} s; resumed after {resumed:.1f} s")

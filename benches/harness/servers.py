"""Starts regimen or the Python service on loopback, by default with a new SQLite file."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from http.client import HTTPConnection
from time import perf_counter, sleep
from typing import Any

from harness.client import Client
from harness.processes import family_memory_mb, forget_peak_memory
from harness.regimen import BENCHES, Regimen

HOST = "127.0.0.1"
# Both a simulator and the demonstration program that was trained on it.
PROGRAM = "alzheimer"
PATIENTS = f"/v1/programs/{PROGRAM}/patients"
START_SECONDS = 30


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int) -> None:
        self.process, self.port = process, port
        # A job's process takes its peak with it when it ends, so that is noted while it runs.
        self.peak_with_job_mb = 0.0

    def connect(self, timeout: float = 120) -> closing[HTTPConnection]:
        return closing(HTTPConnection(HOST, self.port, timeout))

    @contextmanager
    def client(self) -> Iterator[Client]:
        with self.connect() as connection:
            yield Client(connection)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        with self.client() as client:
            return client.call(method, path, body)

    def resident_mb(self) -> float:
        return family_memory_mb(self.process.pid, "VmRSS")

    def peak_mb(self) -> float:
        return max(family_memory_mb(self.process.pid, "VmHWM"), self.peak_with_job_mb)

    def forget_peak(self) -> None:
        forget_peak_memory(self.process.pid)
        self.peak_with_job_mb = 0.0

    def wait_for_a_recommendation(self) -> None:
        deadline = perf_counter() + START_SECONDS
        while self.process.poll() is None and perf_counter() < deadline:
            try:
                self.call("POST", f"{PATIENTS}/first/recommendations", {"context": {}})
                return
            except ConnectionError:
                sleep(0.002)
        sys.exit(f"the server did not start: {self.process.args!r}")

    def wait_for_job(self, job: dict[str, Any], *, past: tuple[str, ...] = ("queued", "running")) -> Any:
        while job["status"] in past:
            sleep(0.02)
            self.peak_with_job_mb = self.peak_mb()
            job = self.call("GET", f"/admin/jobs/{job['id']}")
        if job["status"] == "failed":
            sys.exit(f"a job failed: {job['error']}")
        return job


def regimen_server(regimen: Regimen, **options: object) -> AbstractContextManager[Server]:
    port, database = free_port(), regimen.new_folder() / "regimen.db"
    usual = {"listen": f"{HOST}:{port}", "database_url": f"sqlite://{database}"}
    return running(regimen.command("serve", **usual | options), port, {})


def python_server(regimen: Regimen, workers: int = 1) -> AbstractContextManager[Server]:
    port, database = free_port(), regimen.new_folder() / "peer.db"
    options = f"--host {HOST} --port {port} --workers {workers} --loop uvloop --http httptools --no-access-log"
    # Its matrices are too small to gain from threads.
    settings = {"PEER_DB": str(database), "OMP_NUM_THREADS": "1"}
    return running([sys.executable, "-m", "uvicorn", "peers.service:app", *options.split()], port, settings)


@contextmanager
def running(command: list[str], port: int, settings: dict[str, str]) -> Iterator[Server]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("REGIMEN_", "DATABASE_"))}
    discard = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=BENCHES, env=inherited | settings, stdout=discard, stderr=discard) as process:
        try:
            server = Server(process, port)
            server.wait_for_a_recommendation()
            yield server
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]

"""A real `regimen serve` process on a free loopback port."""

import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import requests

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("REGIMEN_BINARY", ROOT / "target/debug/regimen")).resolve()
ADMIN_TOKEN = "admin-secret-for-tests"
API_TOKEN = "api-secret-for-tests"
AUTHORIZATION = {"Authorization": f"Bearer {ADMIN_TOKEN}"}

# It counts address space and not resident memory, so a buffer that doubles as it grows counts several times.
MEMORY_CAP = 1536 << 20
PROGRAM = "/v1/programs/alzheimer"


def wait_for(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class StartFailed(Exception):
    """Holds the log of a server that exited before it listened."""


def start(arguments, log, variables, open_files=None):
    """The limits are in force from the first instruction, since regimen sizes itself by them."""
    environment = {
        # Each thread's stack counts towards the cap, which must not depend on the number of cores.
        "TOKIO_WORKER_THREADS": "2",
        "RAYON_NUM_THREADS": "1",
        # By default the allocator reserves a gibibyte at once, which would count too.
        "MIMALLOC_ARENA_RESERVE": "32MiB",
        **variables,
    }
    limits = [f"--data={MEMORY_CAP}", "--core=0", *([f"--nofile={open_files}"] if open_files else [])]
    with log.open("w") as file:
        return subprocess.Popen(["prlimit", *limits, BINARY, *arguments], env=environment, stderr=file)


class Server:
    def __init__(self, folder, database_url=None, tokens=True, options=(), open_files=None):
        self.log = folder / "server.log"
        self.database_url = database_url or f"sqlite://{folder}/regimen.db"
        variables = {"DATABASE_URL": self.database_url}
        self.has_tokens = tokens
        if tokens:
            variables["REGIMEN_ADMIN_TOKENS"] = f"tester:{ADMIN_TOKEN}"
            variables["REGIMEN_API_TOKENS"] = f"ward:{API_TOKEN}"
        arguments = ["serve", "--demo", "--listen", "127.0.0.1:0", *options]
        self.process = start(arguments, self.log, variables, open_files)
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers.update(AUTHORIZATION)

    def __enter__(self):
        try:
            address = wait_for(self._logged_address, "the server to listen")
        except BaseException:
            self.kill()
            raise
        self.url, self.port = f"http://{address}", int(address.rpartition(":")[2])
        return self

    def __exit__(self, *_):
        self.kill()

    def _logged_address(self):
        if self.process.poll() is not None:
            raise StartFailed(self.log.read_text())
        whole_lines = self.log.read_text().split("\n")[:-1]
        return next((json.loads(line)["address"] for line in whole_lines if '"address"' in line), None)

    def kill(self):
        self.session.close()
        self.process.kill()
        self.process.wait()

    def call(self, method, path, timeout=60, **options):
        return self.session.request(method, self.url + path, timeout=timeout, **options)

    def expect(self, status, method, path, **options):
        """The JSON of an answer that must have this status."""
        answer = self.call(method, path, **options)
        assert answer.status_code == status, answer.text[:600]
        return answer.json()

    def ask(self, patient, **body):
        return self.call("POST", f"{PROGRAM}/patients/{patient}/recommendations", json=body)

    def check_serving(self):
        assert self.process.poll() is None, f"the server died: {self.log.read_text()[-600:]}"
        assert self.call("GET", "/readyz", timeout=10).status_code == 200
        assert self.ask("bystander", context={"tau": 300}).ok

    def metric(self, name):
        return int(re.search(rf"^{name} (\d+)", self.call("GET", "/metrics").text, re.M)[1])

    def requests_in_flight(self):
        return self.metric("regimen_http_requests_in_flight")

    def peak_memory(self):
        return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self.process.pid}/status").read_text())[1]) << 10

    def finished_job(self, job, seconds=30):
        def finished():
            found = self.expect(200, "GET", f"/admin/jobs/{job['id']}")
            return found["status"] not in ("queued", "running") and found

        return wait_for(finished, "the job to finish", seconds)

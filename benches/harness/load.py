"""Many requests at once, sent by wrk."""

import json
import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.client import record_of
from harness.population import COPY, STRIDE, Population
from harness.regimen import Regimen
from harness.servers import HOST, PATIENTS, PROGRAM, Server
from harness.tables import histories_of

WARM_UP_SECONDS = 1


@dataclass(frozen=True)
class Answers:
    seconds: float
    median_ms: float
    p99_ms: float
    socket_errors: int
    statuses: dict[int, int]

    @classmethod
    def of(cls, wrk: subprocess.Popen[bytes]) -> "Answers":
        printed, _ = wrk.communicate()
        if wrk.returncode:
            sys.exit("wrk failed")
        summary = json.loads(printed.splitlines()[-1])
        return cls(**summary | {"statuses": dict(summary["statuses"])})

    @property
    def created_a_second(self) -> float:
        return self.statuses.get(201, 0) / self.seconds


@contextmanager
def wrk_running(
    server: Server, connections: int, seconds: int, script: str, arguments: Sequence[object]
) -> Iterator[subprocess.Popen[bytes]]:
    # One thread leaves the most for the server. wrk leaves answers past the timeout out of its latencies.
    options = f"--threads 1 --connections {connections} --duration {seconds}s --timeout 30s".split()
    command = ["wrk", *options, "--script", script, f"http://{HOST}:{server.port}", "--", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parent) as wrk:
        try:
            yield wrk
        finally:
            wrk.terminate()


class Load:
    def __init__(self, regimen: Regimen) -> None:
        folder = regimen.new_folder()
        self.questions, self.records = folder / "questions.jsonl", folder / "records.jsonl"
        visits = [visit for (visit,) in histories_of(regimen.sample(PROGRAM, patients=1_000, visits=1))]
        self.questions.write_text("".join(json.dumps({"context": visit["context"]}) + "\n" for visit in visits))
        self.records.write_text("".join(json.dumps(record_of(visit)) + "\n" for visit in visits))

    @contextmanager
    def started(
        self, server: Server, connections: int, seconds: int, returning: Population | None = None, turn: int = 0
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Asks about new patients, or asks and records for the `returning` ones from this turn on."""
        if returning:
            script = "returning.lua"
            arguments = [self.questions, self.records, f"{PATIENTS}/{COPY}", returning.patients, STRIDE, turn]
        else:
            script, arguments = "recommend.lua", [self.questions, f"{PATIENTS}/{uuid.uuid4().hex[:8]}-"]
        with wrk_running(server, connections, seconds, script, arguments) as wrk:
            yield wrk

    def empty_request_ms(self, server: Server) -> float:
        with wrk_running(server, 1, 1, "health.lua", []) as wrk:
            return Answers.of(wrk).median_ms

    def measure(
        self, server: Server, connections: int, seconds: int, returning: Population | None = None, turn: int = 0
    ) -> Answers:
        """Warms the server up first. Each question must get 201, and each record 200."""
        for duration in (WARM_UP_SECONDS, seconds):
            with self.started(server, connections, duration, returning, turn) as wrk:
                answers = Answers.of(wrk)
            created, recorded = answers.statuses.get(201, 0), answers.statuses.get(200, 0)
            # A connection may end between a question and its record.
            records_fit = created - connections <= recorded <= created if returning else not recorded
            if answers.socket_errors or not created or not records_fit or set(answers.statuses) - {200, 201}:
                sys.exit(f"not every request was stored: {answers}")
            turn += created + connections + 1
        return answers

"""Requests for new patients' recommendations, sent by wrk."""

import json
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.regimen import Regimen
from harness.servers import HOST, PATIENTS, PROGRAM, Server
from peers.diseases import DISEASES

SCRIPT = Path(__file__).with_name("recommend.lua")
OUTCOME = DISEASES[PROGRAM].outcome


def features_of(table: Path) -> list[str]:
    return list(pd.read_csv(table, nrows=0).columns.drop(["patient", "visit", "treatment", OUTCOME, "propensity"]))


def sample_visits(regimen: Regimen, patients: int, visits: int) -> list[dict[str, Any]]:
    """Simulated visits with every feature, as the API takes them."""
    table = regimen.sample(PROGRAM, patients=patients, visits=visits)
    features, rows = features_of(table), pd.read_csv(table).round(3).to_dict("records")
    return [
        {"context": {name: row[name] for name in features}, "treatment": row["treatment"], "outcome": row[OUTCOME]}
        for row in rows
    ]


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


class Load:
    def __init__(self, regimen: Regimen) -> None:
        self.bodies = regimen.new_folder() / "bodies.jsonl"
        visits = sample_visits(regimen, patients=1_000, visits=1)
        self.bodies.write_text("".join(json.dumps({"context": visit["context"]}) + "\n" for visit in visits))

    @contextmanager
    def started(self, server: Server, connections: int, seconds: int) -> Iterator[subprocess.Popen[bytes]]:
        # One thread leaves the most for the server. wrk leaves answers past the timeout out of its latencies.
        options = f"--threads 1 --connections {connections} --duration {seconds}s --timeout 30s".split()
        arguments = [f"{PATIENTS}/{uuid.uuid4().hex[:8]}", str(self.bodies)]
        command = ["wrk", *options, "--script", str(SCRIPT), f"http://{HOST}:{server.port}", "--", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as wrk:
            try:
                yield wrk
            finally:
                wrk.terminate()

    def measure(self, server: Server, connections: int, seconds: int) -> Answers:
        """Warms the server up for a second first, and accepts no answer but 201."""
        for duration in (1, seconds):
            with self.started(server, connections, duration) as wrk:
                answers = Answers.of(wrk)
            if answers.socket_errors or set(answers.statuses) != {201}:
                sys.exit(f"not every answer was 201: {answers}")
        return answers

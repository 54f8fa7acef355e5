"""Single requests, and how long they take."""

import json
from collections import defaultdict
from contextlib import suppress
from http.client import HTTPConnection
from statistics import median
from time import perf_counter
from typing import Any

from harness.tables import Visit


class Refused(Exception):
    def __init__(self, method: str, path: str, status: int, answer: bytes) -> None:
        super().__init__(f"{method} {path} answered {status}: {answer.decode()}")
        self.status = status


class Client:
    """One connection, which keeps the milliseconds of each request that is given a `label`."""

    def __init__(self, connection: HTTPConnection) -> None:
        self.connection, self.times = connection, defaultdict[str, list[float]](list)

    def call(self, method: str, path: str, body: Any = None, label: str | None = None) -> Any:
        """Sends bytes as a file, and anything else as JSON. Writing and reading JSON are not timed."""
        is_file = isinstance(body, bytes)
        content = body if is_file or body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/octet-stream" if is_file else "application/json"}
        started = perf_counter()
        # A server may refuse a large body without reading it, and its answer says why.
        with suppress(BrokenPipeError):
            self.connection.request(method, path, content, headers)
        response = self.connection.getresponse()
        answer, milliseconds = response.read(), 1e3 * (perf_counter() - started)
        if response.status >= 300:
            raise Refused(method, path, response.status, answer)
        if label:
            self.times[label].append(milliseconds)
        return json.loads(answer) if "json" in response.getheader("Content-Type", "") else answer

    def ask(self, patient: str, visit: Visit, label: str | None = None) -> Any:
        """`patient` is a path, here and below."""
        return self.call("POST", f"{patient}/recommendations", {"context": visit["context"]}, label)

    def ask_and_record(self, patient: str, visit: Visit, label: str | None = None) -> Any:
        """Keeps the time of the two together."""
        answer = self.ask(patient, visit, label)
        self.call("PATCH", f"{patient}/visits/{answer['visit']}", record_of(visit), label)
        if label:
            self.times[label][-2:] = [sum(self.times[label][-2:])]
        return answer

    def enter(self, patient: str, history: list[Visit], label: str | None = None) -> None:
        self.call("PUT", f"{patient}/visits", {"visits": history}, label)

    def median_ms(self, label: str) -> float:
        return median(self.times[label])


def record_of(visit: Visit) -> dict[str, Any]:
    return {"treatment": visit["treatment"], "outcome": visit["outcome"]}

"""HTTP calls to the stack's ports on loopback."""

import http.client
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
CONNECTION_ERRORS = (OSError, http.client.HTTPException)
PATIENTS = "/v1/programs/alzheimer/patients"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: Any


@dataclass(frozen=True)
class Client:
    port: int
    token: str = ""

    def send(self, method: str, path: str, body: Any = None, timeout: float = 20) -> Answer:
        """Sends bytes as CSV, and any other body as JSON."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if isinstance(body, bytes):
            headers["Content-Type"] = "text/csv"
        elif body is not None:
            headers["Content-Type"], body = "application/json", json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        is_json = "json" in response.headers.get("Content-Type", "")
        return Answer(response.status, response.headers, json.loads(content) if is_json else content)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """The body of an answer that must be a success."""
        answer = self.send(method, path, body)
        assert 200 <= answer.status < 300, f"{method} {path}: {answer.status} {answer.body}"
        return answer.body

    def items(self, path: str) -> list[Any]:
        """Every page of a list."""
        page = self.call("GET", f"{path}?limit=1000")
        items = list(page["items"])
        while page["next"]:
            page = self.call("GET", f"{path}?limit=1000&after={page['next']}")
            items += page["items"]
        return items

    def is_ready(self) -> bool:
        try:
            return self.send("GET", "/readyz").status == 200
        except CONNECTION_ERRORS:
            return False


def wait_for(what: str, look: Callable[[], T | None], seconds: float = 60) -> T:
    """The first true value of `look`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return found

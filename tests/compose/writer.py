"""A frontend that writes patients through the proxy, and retries each request until it is acknowledged."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from client import CONNECTION_ERRORS, PATIENTS, Answer, Client

PRIOR_VISITS = 5
NEW_VISITS = 3


@dataclass
class Writer:
    client: Client
    name: str
    charts: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """What each patient's visits must hold, by the acknowledgements."""
    acknowledged: int = 0
    retries: int = 0

    def write_until(self, stop: threading.Event) -> None:
        for number in itertools.takewhile(lambda _: not stop.is_set(), range(10_000)):
            self.write_patient(f"{self.name}-{number}")

    def write_patient(self, patient: str) -> None:
        path = f"{PATIENTS}/{patient}"
        history = [facts(number) for number in range(1, PRIOR_VISITS + 1)]
        self.write("PUT", f"{path}/visits", {"visits": history}, lambda: self.check_whole_or_absent(path))
        chart = self.charts[patient] = [{**visit, "recommendation": None} for visit in history]
        for number in range(PRIOR_VISITS + 1, PRIOR_VISITS + NEW_VISITS + 1):
            visit = facts(number)
            answer = self.write("POST", f"{path}/recommendations", {"context": visit["context"]})
            assert answer["visit"] == number, f"{patient}: asked at visit {number}, answered for {answer['visit']}"
            self.write("PATCH", f"{path}/visits/{number}", {key: visit[key] for key in ("treatment", "outcome")})
            chart.append({**visit, "recommendation": answer["id"]})

    def check_whole_or_absent(self, path: str) -> None:
        """Looks before the retry, which would repair a half-written history."""
        answer = self.persist("GET", path)
        assert answer.status == 404 or len(answer.body["visits"]) == PRIOR_VISITS, f"{path}: {answer.body}"

    def write(self, method: str, path: str, body: Any, before_retry: Callable[[], None] = lambda: None) -> Any:
        answer = self.persist(method, path, body, before_retry)
        assert answer.status in (200, 201), f"{method} {path}: {answer.status} {answer.body}"
        self.acknowledged += 1
        return answer.body

    def persist(
        self, method: str, path: str, body: Any = None, before_retry: Callable[[], None] = lambda: None
    ) -> Answer:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                answer = self.client.send(method, path, body, timeout=5)
                if answer.status not in (502, 503, 504):
                    return answer
            except CONNECTION_ERRORS:
                pass
            self.retries += 1
            time.sleep(0.1)
            before_retry()
        raise TimeoutError(f"{method} {path} got no answer")


def facts(visit: int) -> dict[str, Any]:
    return {"context": {"tau": 300 + visit}, "treatment": "donepezil_10mg", "outcome": 15.5 + visit}

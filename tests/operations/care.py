"""A ward that keeps working while a test does something heavy."""

import contextlib
import itertools
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import requests
from server import API_TOKEN, PROGRAM


def treat_patients(server, stop):
    """Returns the seconds that each request took."""
    seconds, ward = [], uuid.uuid4().hex
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {API_TOKEN}"
        for number in itertools.count():
            chart = f"{server.url}{PROGRAM}/patients/{ward}-{number}"
            for method, url, body, status in [
                ("POST", f"{chart}/recommendations", {"context": {"tau": 300}}, 201),
                ("PATCH", f"{chart}/visits/1", {"treatment": "none", "outcome": 20}, 200),
                ("GET", chart, None, 200),
                ("GET", f"{server.url}/readyz", None, 200),
            ]:
                answer = session.request(method, url, json=body, timeout=30)
                assert answer.status_code == status, f"care failed: {answer.text[:600]}"
                seconds.append(answer.elapsed.total_seconds())
            if stop.wait(0.05):
                return seconds


@contextlib.contextmanager
def care_going_on(server):
    """Fails if any of the ward's requests does."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        ward = pool.submit(treat_patients, server, stop)
        try:
            yield
        finally:
            stop.set()
        seconds = ward.result()
    print(f"the slowest of {len(seconds)} care requests took {max(seconds):.3f} s")

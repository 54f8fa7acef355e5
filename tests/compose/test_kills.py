"""SIGKILL under concurrent writes."""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from client import PATIENTS, wait_for
from stack import Stack
from writer import NEW_VISITS, Writer

VICTIMS = ["postgres"] * 8 + ["regimen"] * 6 + ["regimen-2"] * 6


def test_twenty_kills_lose_double_and_tear_nothing(replicas: Stack) -> None:
    proxy, chance, stop = replicas.admin("proxy"), random.Random(1), threading.Event()
    writers = [Writer(proxy, f"killed-{number}") for number in range(6)]

    def acknowledged() -> int:
        return sum(writer.acknowledged for writer in writers)

    with ThreadPoolExecutor(len(writers)) as pool:
        tasks = [pool.submit(writer.write_until, stop) for writer in writers]

        def wait_for_writes() -> None:
            enough = acknowledged() + 50
            wait_for("writes to flow", lambda: acknowledged() >= enough or any(task.done() for task in tasks))

        try:
            for victim in chance.sample(VICTIMS, len(VICTIMS)):
                wait_for_writes()
                time.sleep(chance.uniform(0, 0.2))
                replicas.docker("kill", victim)
                assert replicas.inspect(victim)["State"]["ExitCode"] == 137
                replicas.docker("start", victim)
                replicas.wait_until_ready()
        finally:
            stop.set()
        for task in tasks:
            task.result()

    charts = {patient: chart for writer in writers for patient, chart in writer.charts.items()}
    for patient, chart in charts.items():
        stored = [
            {
                **{key: visit.get(key) for key in ("context", "treatment", "outcome")},
                "recommendation": (visit.get("recommendation") or {}).get("id"),
            }
            for visit in proxy.call("GET", f"{PATIENTS}/{patient}")["visits"]
        ]
        assert stored == chart, patient

    # A write that was applied twice leaves the same chart, but shows twice here.
    audited: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for event in proxy.items("/admin/audit"):
        if (event["patient"] or "").startswith("killed-") and event["action"] != "read":
            audited[event["patient"]][event["action"]] += 1
    assert audited == dict.fromkeys(charts, Counter(enter_history=1, recommend=NEW_VISITS, record=NEW_VISITS))

    retries = sum(writer.retries for writer in writers)
    assert retries >= VICTIMS.count("postgres"), "the kills interrupted too little to prove anything"
    print(f"{len(VICTIMS)} kills, {acknowledged()} acknowledged writes, {len(charts)} patients, {retries} retries")

"""The requests that `routes` times. Each stop labels those that count, and can be made again and again."""

import itertools
from collections.abc import Callable
from time import perf_counter

from harness.client import Client, Refused, record_of
from harness.hooks import patient_view
from harness.population import Population
from harness.regimen import Regimen
from harness.servers import PATIENTS, PROGRAM, Server
from harness.tables import histories_of

PLAIN = "a plain ask"
LONG = 1_000
CARE, ADMIN = f"/v1/programs/{PROGRAM}", f"/admin/programs/{PROGRAM}"


class Tour:
    def __init__(self, regimen: Regimen, server: Server, population: Population) -> None:
        self.population, self.turns = population, itertools.count()
        self.table = regimen.sample(PROGRAM, patients=2_000, visits=5)
        self.history, (self.visit, *_), *_ = histories_of(regimen.sample(PROGRAM, patients=5, visits=LONG))
        self.long_patients: list[str] = []
        other = server.call("POST", "/admin/models", regimen.train(PROGRAM, patients=2_000).read_bytes())
        self.models = [server.call("GET", CARE)["model"], other["id"]]
        simulation = {"simulator": PROGRAM, "model": other["id"], "patients": 100}
        self.job = server.wait_for_job(server.call("POST", "/admin/simulate", simulation))

    def stops(self) -> list[tuple[Callable[[Client], None], int]]:
        """Each with how often to make it."""
        return [
            (self.plain_ask, 200),
            (self.care, 20),
            (self.lists, 20),
            (self.audit, 5),
            (self.long_history, 10),
            (self.cds_hooks, 10),
            (self.model_switch, 10),
            (self.admin, 10),
            (self.model_card, 10),
            (self.monitoring, 3),
            (self.preview, 5),
            (self.erasure, 1),
        ]

    def next_name(self) -> str:
        return self.population.name(next(self.turns))

    def next_patient(self) -> str:
        return f"{PATIENTS}/{self.next_name()}"

    def plain_ask(self, client: Client) -> None:
        client.ask(self.next_patient(), self.visit, PLAIN)

    def care(self, client: Client) -> None:
        name, treatment = self.next_name(), self.visit["treatment"]
        patient = f"{PATIENTS}/{name}"
        answer = client.ask(patient, self.visit)
        visit = f"{patient}/visits/{answer['visit']}"
        client.call("PATCH", visit, record_of(self.visit), "Record a visit")
        client.call("GET", patient, label="Read a patient")
        client.call("GET", f"{ADMIN}/patients/{name}/recommendations/{answer['id']}", label="Replay a recommendation")
        client.call("POST", f"{patient}/forecasts", {"plans": [[treatment] * 5] * 3}, "Forecast 3 plans × 5 steps")
        client.call("PUT", f"{patient}/exclusions", {"exclusions": [treatment]}, "Set exclusions")
        client.call("DELETE", visit, label="Void a visit")
        question = {"history": self.history[:5], "context": self.visit["context"]}
        client.call("POST", f"{CARE}/recommendations", question, "Ask with a history of 5 visits")

    def lists(self, client: Client) -> None:
        for path in ("/v1/programs", PATIENTS, "/admin/models", "/admin/datasets", "/admin/jobs"):
            client.call("GET", path, label=f"List {path.rpartition('/')[2]}")
        client.call("GET", f"{PATIENTS}?after={self.next_name()}&limit=1000", label="List 1,000 patients from midway")

    def audit(self, client: Client) -> None:
        filters = {
            "newest first": "",
            "by patient": f"patient={self.next_name()}",
            "by a common action": "action=recommend",
            "by a rare action": "action=activate",
        }
        for name, query in filters.items():
            client.call("GET", f"/admin/audit?{query}", label=f"Audit trail, {name}")

    def long_history(self, client: Client) -> None:
        patient = f"{PATIENTS}/long-{next(self.turns)}"
        self.long_patients.append(patient)
        client.enter(patient, self.history, f"Enter a history of {LONG:,} visits")
        client.ask_and_record(patient, self.visit)
        client.call("GET", patient, label=f"Read a patient with {LONG:,} visits")
        correction = {"outcome": self.history[0]["outcome"] + 1}
        client.call("PATCH", f"{patient}/visits/1", correction, f"Correct visit 1 of {LONG:,}")
        client.ask(patient, self.visit, "The ask after that correction")

    def cds_hooks(self, client: Client) -> None:
        service, new, long = f"/cds-services/{PROGRAM}", f"new-{next(self.turns)}", f"long-{next(self.turns)}"
        client.enter(f"{PATIENTS}/{long}", self.history)
        client.call("POST", service, patient_view(new), "A CDS Hooks call, for a new patient")
        client.call("POST", service, patient_view(long), f"A CDS Hooks call, with {LONG:,} visits")

    def model_switch(self, client: Client) -> None:
        patient, long_patient = self.next_patient(), self.long_patients[0]
        for each in (patient, long_patient):
            client.ask_and_record(each, self.visit)
        self.models.reverse()
        client.call("PUT", ADMIN, {"model": self.models[0]}, "Switch the model")
        client.ask(patient, self.visit, "The ask after that switch")
        client.ask(long_patient, self.visit, f"The ask after that switch, with {LONG:,} visits")

    def admin(self, client: Client) -> None:
        model = f"/admin/models/{self.models[0]}"
        paths = {
            "Describe a program": CARE,
            "Describe a model": model,
            "Download a checkpoint": f"{model}/checkpoint",
            "Read a job": f"/admin/jobs/{self.job['id']}",
            "Read a report page": self.job["result"]["report"],
            "Readiness": "/readyz",
            "Metrics": "/metrics",
        }
        for label, path in paths.items():
            client.call("GET", path, label=label)

    def model_card(self, client: Client) -> None:
        client.call("GET", f"/admin/models/{self.models[0]}/card", label="Read a model's card")

    def monitoring(self, client: Client) -> None:
        client.call("GET", f"{ADMIN}/monitoring", label="Monitor a program")

    def preview(self, client: Client) -> None:
        content = self.table.read_bytes()
        client.call("POST", "/admin/datasets/preview", content, "Preview a table of 10,000 rows")

    def erasure(self, client: Client) -> None:
        """SQLite's file may still be being rewritten after the answer, and writes are then turned away."""
        client.call("DELETE", self.next_patient(), label="Erase a patient")
        patient, started = self.next_patient(), perf_counter()
        while True:
            try:
                client.ask(patient, self.visit)
                break
            except Refused as refusal:
                if refusal.status != 503:
                    raise
        client.times["The ask after that erasure, retried until stored"].append(1e3 * (perf_counter() - started))

"""A sound request for each operation of the served OpenAPI description."""

from cryptography.hazmat.primitives.asymmetric import ec
from health_record import SERVICE, Signer, client_with, feedback_on, hook
from server import PROGRAM

TABLE = b"drug,score,age\n" + b"a,1,50\nb,2,60\na,3,70\n" * 10
MEANING = {"treatment": "drug", "outcome": "score", "goal": "minimize", "features": "age"}
VISIT = {"context": {"tau": 310, "diagnosis": "mci"}, "treatment": "none", "outcome": 22}
MAPPING = "/admin/programs/alzheimer/mapping"
CLIENT = client_with(Signer("ES384", ec.generate_private_key(ec.SECP384R1()), "key").jwk())


class Records:
    """Things that exist, since generated names would find nothing but 404."""

    def __init__(self, server):
        self.server, self.patients = server, 0
        self.model = server.expect(200, "GET", PROGRAM)["model"]
        self.checkpoint = server.call("GET", f"/admin/models/{self.model}/checkpoint").content
        self.simulation = {"simulator": "alzheimer", "model": self.model, "patients": 3, "rounds": 2}
        self.training = {"simulator": "alzheimer", "patients": 10, "visits": 2}
        dataset = server.expect(201, "POST", "/admin/datasets", params=MEANING, data=TABLE)["id"]
        self.evaluation = {"dataset": dataset, "policy": {"always": "a"}}
        self.comparison = {"program": "alzheimer", "model": self.model}
        self.mapping = server.expect(200, "GET", MAPPING)
        [self.card] = server.expect(200, "POST", SERVICE, json=hook())["cards"]
        server.expect(200, "PUT", f"{PROGRAM}/patients/treated/visits", json={"visits": [VISIT, VISIT]})
        self.jobs = [
            self.finished("simulate", self.simulation),
            self.finished("train", self.training),
            self.finished("evaluate", self.evaluation),
            self.finished("compare", self.comparison),
        ]
        spare = server.expect(200, "GET", f"/admin/jobs/{self.jobs[1]}")["result"]["model"]
        self.spare_checkpoint = server.call("GET", f"/admin/models/{spare}/checkpoint").content

    def finished(self, kind, body):
        job = self.server.finished_job(self.server.expect(202, "POST", f"/admin/{kind}", json=body))
        assert job["status"] == "succeeded", job
        return job["id"]

    def path_parameters(self, path):
        """What a request may delete is made afresh."""
        real = {"program": "alzheimer", "visit": 1, "name": "rounds.csv", "id": self.model}
        if "{patient}" in path:
            self.patients += 1
            real["patient"] = f"p{self.patients}"
            real["id"] = self.server.ask(real["patient"], context=VISIT["context"]).json()["id"]
        elif path.startswith("/admin/datasets/"):
            real["id"] = self.server.expect(201, "POST", "/admin/datasets", params=MEANING, data=TABLE)["id"]
        elif path == "/admin/models/{id}":
            real["id"] = self.server.call("POST", "/admin/models", data=self.spare_checkpoint).json()["id"]
        elif path == "/admin/programs/{program}":
            real["program"] = "spare"
            self.server.expect(200, "PUT", "/admin/programs/spare", json={"model": self.model})
        elif path.startswith("/admin/jobs/"):
            real["id"] = self.jobs[0]
        elif path.startswith("/admin/cds-clients/"):
            real["name"] = "ward"
            self.server.expect(200, "PUT", "/admin/cds-clients/ward", json=CLIENT)
        elif path.startswith("/cds-services/") or path.endswith("/mapping"):
            self.server.expect(200, "PUT", MAPPING, json=self.mapping)
        return {name: value for name, value in real.items() if f"{{{name}}}" in path}

    def sound_request(self, operation):
        bodies = {
            "activate_model": {"model": self.model},
            "call_service": hook(),
            "compare": self.comparison,
            "enter_history": {"visits": [VISIT]},
            "evaluate": self.evaluation,
            "forecast": {"plans": [["none", "combination"]]},
            "patch_visit": VISIT,
            "preview_table": TABLE,
            "recommend": {"context": {"tau": 200}},
            "recommend_from_history": {"history": [VISIT]},
            "send_feedback": feedback_on(self.card),
            "set_client": CLIENT,
            "set_exclusions": {"exclusions": ["memantine"]},
            "set_mapping": self.mapping,
            "set_preferences": {"weights": {}},
            "simulate": self.simulation,
            "train": self.training,
            "upload_dataset": TABLE,
            "upload_model": self.checkpoint,
            "walk_through": {"rounds": 2},
        }
        name = operation.definition.raw["operationId"]
        parts = {"body": bodies[name]} if name in bodies else {}
        query = MEANING if name == "upload_dataset" else None
        return operation.Case(path_parameters=self.path_parameters(operation.path), query=query, **parts)

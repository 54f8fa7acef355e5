"""Generated requests for every operation of the served OpenAPI description."""

import hypothesis
import schemathesis
from cryptography.hazmat.primitives.asymmetric import ec
from health_record import SERVICE, Signer, client_with, feedback_on, hook
from hypothesis import strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from server import AUTHORIZATION, PROGRAM

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
SETTINGS = hypothesis.settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    # Each request changes the server, so a failure cannot be replayed to shrink it.
    phases=[hypothesis.Phase.generate],
    suppress_health_check=list(hypothesis.HealthCheck),
)
JOB_SIZES = {"patients", "visits", "rounds"}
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

    def finished(self, kind, body):
        job = self.server.finished_job(self.server.expect(202, "POST", f"/admin/{kind}", json=body))
        assert job["status"] == "succeeded", job
        return job["id"]

    def path_parameters(self, path):
        """Patients, datasets, clients and the mapping are made afresh, as a request may delete them."""
        real = {"program": "alzheimer", "visit": 1, "name": "rounds.csv", "id": self.model}
        if "{patient}" in path:
            self.patients += 1
            real["patient"] = f"p{self.patients}"
            real["id"] = self.server.ask(real["patient"], context=VISIT["context"]).json()["id"]
        elif path.startswith("/admin/datasets/"):
            real["id"] = self.server.expect(201, "POST", "/admin/datasets", params=MEANING, data=TABLE)["id"]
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


def send(server, case):
    answer = case.call(session=server.session, headers=AUTHORIZATION, timeout=30)
    if answer.status_code == 202:
        server.expect(200, "DELETE", f"/admin/jobs/{answer.json()['id']}")
    case.validate_response(answer, checks=CHECKS)
    return answer


def fuzz(server, records, operation):
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)
    kept_small = JOB_SIZES if operation.path in ("/admin/train", "/admin/simulate") else set()

    @SETTINGS
    @hypothesis.given(case=valid | invalid, at_real_records=strategies.booleans())
    def whole_requests(case, at_real_records):
        if at_real_records:
            case.path_parameters = records.path_parameters(operation.path)
            case.headers.pop("If-Match", None)
        send(server, case)

    # A wholly generated body seldom passes the first check, so its members are also tried one at a time.
    @hypothesis.settings(SETTINGS, max_examples=10)
    @hypothesis.given(case=valid)
    def single_members(case):
        for name in sorted(case.body.keys() - kept_small):
            sound = records.sound_request(operation)
            sound.body = {**sound.body, name: case.body[name]}
            send(server, sound)

    whole_requests()
    if "application/json" in operation.get_request_payload_content_types():
        single_members()


def test_no_answer_is_a_server_error_or_breaks_the_schema(server_on_each_database, subtests):
    server = server_on_each_database
    schema, records = schemathesis.openapi.from_url(f"{server.url}/openapi.yaml"), Records(server)
    for job in records.jobs:
        send(server, schema["/admin/jobs/{id}"]["GET"].Case(path_parameters={"id": job}))
    for operation in (found.ok() for found in schema.get_all_operations()):
        with subtests.test(operation.label):
            # Shows that the operation is reached, and checks the schema of its success.
            answer = send(server, records.sound_request(operation))
            assert answer.status_code < 300, answer.text
            fuzz(server, records, operation)

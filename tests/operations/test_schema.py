"""Generated requests for every operation of the served OpenAPI description."""

import hypothesis
import schemathesis
from hypothesis import strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from server import AUTHORIZATION
from sound_cases import Records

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

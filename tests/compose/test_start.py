"""The manual's way from a fresh checkout to a stored visit, and through a restart."""

import json

from client import PATIENTS, Client
from manual import follow
from stack import PROJECT, Stack

SECRET_FILES = ("admin_tokens", "api_tokens", "postgres_password")


def test_one_command_serves_curl_and_the_records_survive_down_and_up(stack: Stack) -> None:
    stack.remove()
    # So that the command has to build it, which it does from cached layers.
    stack.run("docker", "image", "rm", "--force", "--no-prune", PROJECT)

    follow(stack, "Start")
    assert stack.running() == {"postgres", "regimen"}
    printed = follow(stack, "Get a token", "Ask and record")
    recommendation, end = json.JSONDecoder().raw_decode(printed)
    assert (recommendation["visit"], recommendation["synthetic"]) == (1, True)
    assert json.loads(printed[end:])["outcome"] == 22

    port, secrets = stack.ports["regimen"], [stack.secret(file) for file in SECRET_FILES]
    frontend = Client(port, stack.secret("api_tokens"))
    assert Client(port).send("GET", f"{PATIENTS}/p-001").status == 401
    assert frontend.send("GET", "/admin/models").status == 403
    assert len(set(secrets)) == 3 and min(map(len, secrets)) >= 32
    chart = frontend.call("GET", f"{PATIENTS}/p-001")
    assert chart["visits"][0]["recommendation"]["id"] == recommendation["id"]

    follow(stack, "Stop")
    assert stack.running() == set()
    assert json.loads(follow(stack, "Run two replicas")) == {"status": "ready"}
    assert [stack.secret(file) for file in SECRET_FILES] == secrets
    assert stack.admin("proxy").call("GET", f"{PATIENTS}/p-001") == chart


def test_the_public_url_begins_the_link_of_a_card(blank: Stack) -> None:
    blank.environment["REGIMEN_PUBLIC_URL"] = "https://regimen.example"
    follow(blank, "Start")
    patient = {"resourceType": "Patient", "id": "p7", "gender": "female", "birthDate": "1951-04-02"}
    prefetch = {"patient": patient, "observations": None, "medications": None, "allergies": None}
    view = {"hook": "patient-view", "context": {"patientId": "p7"}, "prefetch": prefetch}
    (card,) = blank.admin("regimen").call("POST", "/cds-services/alzheimer", view)["cards"]
    assert card["links"][0]["url"].startswith("https://regimen.example/")

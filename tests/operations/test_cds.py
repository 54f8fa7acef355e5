"""CDS Hooks as outside libraries see it: signing in with PyJWT, and cards read by fhir.resources."""

import hmac
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from fhir.resources.R4B import get_fhir_model_class
from health_record import BASE_URL, SERVICE, Signer, client_with, feedback_on, hook
from jwt.utils import base64url_encode
from markdown_it import MarkdownIt
from server import API_TOKEN, BINARY, PROGRAM, Server

CLIENTS = "/admin/cds-clients"
CLIENT = f"{CLIENTS}/ward"
CURVED = Signer("ES384", ec.generate_private_key(ec.SECP384R1()), "curved")
RSA = Signer("RS384", rsa.generate_private_key(65537, 2048), "rsa")
SMALL_CURVE = Signer("ES256", ec.generate_private_key(ec.SECP256R1()), CURVED.kid)


def trusting(server):
    server.expect(200, "PUT", CLIENT, json=client_with(CURVED.jwk(), RSA.jwk()))
    return server


def send(server, token, path=SERVICE, body=None, method="POST"):
    """On a connection of its own, without the admin's token."""
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {token}"}
        body = (body or hook()) if method == "POST" else None
        return session.request(method, server.url + path, json=body, headers=headers, timeout=30)


def keyed_with_the_public_key(signer):
    """PyJWT refuses to make this token, so it is signed again here."""
    message = Signer("HS384", 48 * b"-", signer.kid).token().rpartition(".")[0]
    secret = signer.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    return f"{message}.{base64url_encode(hmac.digest(secret, message.encode(), 'sha384')).decode()}"


def test_a_client_signs_in_with_either_algorithm_and_is_named_in_the_audit_trail(server_on_each_database):
    server, feedback = trusting(server_on_each_database), f"{SERVICE}/feedback"
    for signer in (CURVED, RSA):
        assert send(server, signer.token("/cds-services"), "/cds-services", method="GET").json()["services"]
        [card] = send(server, signer.token(), body=hook(signer.kid)).json()["cards"]
        assert send(server, signer.token(feedback), feedback, feedback_on(card)).status_code == 200
    assert send(server, API_TOKEN).json()["cards"]
    trail = server.expect(200, "GET", "/admin/audit")["items"]
    assert [(entry["actor"], entry["action"]) for entry in reversed(trail) if entry["patient"]] == [
        *2 * [("cds:ward", "recommend"), ("cds:ward", "feedback")],
        ("ward", "recommend"),
    ]


def test_a_faulty_token_is_refused_for_its_fault(server, subtests):
    now, stranger = int(time.time()), Signer("ES384", ec.generate_private_key(ec.SECP384R1()), CURVED.kid)
    faults = {
        "wrong key": (stranger.token(), "signature"),
        "unknown kid": (CURVED.token(header={"kid": "other"}), "`kid`"),
        "unknown issuer": (CURVED.token(iss="https://other.example"), "valid token"),
        "another host": (CURVED.token(aud=f"https://other.example{SERVICE}"), "`aud`"),
        "another service": (CURVED.token("/cds-services/hiv"), "`aud`"),
        "no path": (CURVED.token(aud=BASE_URL), "`aud`"),
        "no audience": (CURVED.token(aud=None), "needs"),
        "none": (Signer("none", None, CURVED.kid).token(), "algorithm"),
        "HS384": (keyed_with_the_public_key(RSA), "algorithm"),
        "RS256": (Signer("RS256", RSA.key, RSA.kid).token(), "algorithm"),
        "ES256": (SMALL_CURVE.token(), "algorithm"),
        "expired": (CURVED.token(iat=now - 300, exp=now - 2), "expired"),
        "no expiry": (CURVED.token(exp=None), "needs"),
        "from the future": (CURVED.token(iat=now + 3600, exp=now + 3900), "not valid yet"),
        "no jti": (CURVED.token(jti=None), "needs"),
    }
    trusting(server)
    for fault, (token, reason) in faults.items():
        with subtests.test(fault):
            answer = send(server, token)
            assert answer.status_code == 401
            assert reason in answer.json()["detail"]
    assert server.expect(200, "GET", f"{PROGRAM}/patients")["items"] == []


def test_a_token_is_good_for_one_call(server_on_each_database):
    server, token = trusting(server_on_each_database), CURVED.token()
    with ThreadPoolExecutor(8) as threads:
        statuses = threads.map(lambda _: send(server, token).status_code, range(8))
    assert sorted(statuses) == [200] + 7 * [401]
    replay = send(server, token)
    assert replay.status_code == 401 and "used before" in replay.json()["detail"]


def test_a_jwt_opens_no_other_route(server):
    trusting(server)
    for path in (f"{PROGRAM}/patients", CLIENTS, "/metrics", "/cds-services-and-more"):
        assert send(server, CURVED.token(path), path, method="GET").status_code == 401, path


def test_a_deleted_client_is_refused(server_on_each_database):
    server = trusting(server_on_each_database)
    assert send(server, CURVED.token()).status_code == 200
    assert server.call("DELETE", CLIENT).status_code == 204
    assert send(server, CURVED.token()).status_code == 401


def test_weak_and_symmetric_keys_are_refused(server):
    short = Signer("RS384", rsa.generate_private_key(65537, 1024), "short")
    symmetric = {"kty": "oct", "kid": "shared", "k": 64 * "A"}
    for key in (short.jwk(), SMALL_CURVE.jwk(), symmetric):
        assert "keys[1]" in server.expect(422, "PUT", CLIENT, json=client_with(CURVED.jwk(), key))["detail"]
    assert server.expect(200, "GET", CLIENTS)["items"] == []


@pytest.mark.parametrize("signer", [CURVED, RSA], ids=lambda signer: signer.algorithm)
def test_the_secret_members_of_a_key_are_neither_stored_nor_shown(server, tmp_path, signer):
    private, public = signer.jwk(private=True), signer.jwk()
    answers = [server.call("PUT", CLIENT, json=client_with(private))]
    answers += [server.call("GET", path) for path in (CLIENTS, "/admin/audit")]
    shown = b"".join(answer.content for answer in answers)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    for content in (shown, stored):
        assert public.get("x", public.get("n")).encode() in content
        assert not [name for name in private.keys() - public.keys() if private[name].encode() in content]


def test_a_preflight_succeeds_only_for_a_named_origin(tmp_path, monkeypatch):
    named, launcher = "https://chart.example", tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\nexec "{BINARY}" "$@" --cors-origins {named}\n')
    launcher.chmod(0o700)
    monkeypatch.setattr("server.BINARY", launcher)
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    with Server(tmp_path) as server:
        allowed, other = (
            server.call("OPTIONS", SERVICE, headers=asked | {"Origin": origin, "Authorization": None})
            for origin in (named, f"{named}.other.example")
        )
    assert allowed.ok and allowed.headers["Access-Control-Allow-Origin"] == named
    assert "POST" in allowed.headers["Access-Control-Allow-Methods"]
    assert {"authorization", "content-type"} <= set(allowed.headers["Access-Control-Allow-Headers"].split(","))
    assert "Access-Control-Allow-Origin" not in other.headers


def test_no_address_in_a_call_is_contacted(server):
    trusting(server)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        whole = hook() | {"fhirServer": url, "fhirAuthorization": {"access_token": "granted", "token_type": "Bearer"}}
        calls = [(200, CURVED.kid, whole), (412, CURVED.kid, whole | {"prefetch": {}}), (401, "unknown", whole)]
        for status, kid, body in calls:
            assert send(server, CURVED.token(header={"jku": url, "kid": kid}), body=body).status_code == status
        assert select.select([listener], [], [], 0)[0] == []


def validated(resource):
    return get_fhir_model_class(resource["resourceType"]).model_validate(resource)


def assert_nothing_is_empty(value):
    assert value not in (None, "", [], {})
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            assert_nothing_is_empty(member)


def card_for(server, program, treatment):
    """Rules out the other treatments, and checks what holds of every card."""
    path = f"/v1/programs/{program}"
    others = [other for other in server.expect(200, "GET", path)["treatments"] if other != treatment]
    assert server.call("POST", f"{path}/patients/p/recommendations", json={"exclude": others}).ok
    [card] = server.expect(200, "POST", f"/cds-services/{program}", json=hook())["cards"]
    assert_nothing_is_empty(card)
    assert len(card["summary"]) < 140
    assert card["suggestions"][0]["label"] == treatment
    return card


def test_the_resources_that_these_tests_send_are_valid():
    for resource in hook()["prefetch"].values():
        validated(resource)


@pytest.mark.parametrize("program", ["alzheimer", "alzheimer-thesis", "hiv"])
def test_the_draft_orders_of_every_medication_are_valid(server, program):
    mapping, drafted = server.expect(200, "GET", f"/admin/programs/{program}/mapping"), set()
    for treatment in server.expect(200, "GET", f"/v1/programs/{program}")["treatments"]:
        medications = mapping["treatments"].get(treatment, treatment.split("+"))
        if medications and drafted.issuperset(medications):
            continue
        [suggestion] = card_for(server, program, treatment)["suggestions"]
        orders = [validated(action["resource"]) for action in suggestion.get("actions", [])]
        assert all((order.status, order.subject.reference) == ("draft", "Patient/p") for order in orders)
        codings = [order.medicationCodeableConcept.coding[0] for order in orders]
        assert [f"{coding.system}|{coding.code}" for coding in codings] == [
            mapping["medications"][medication][0] for medication in medications
        ]
        drafted.update(medications)
    assert drafted == mapping["medications"].keys()


def serve_model_of(server, treatment, feature="age", outcome="score"):
    """As the program `own`, with an empty mapping."""
    rows = "".join(f"{treatment if row % 2 else 'plain'},{row % 7},{row % 5}\n" for row in range(120))
    meaning = {"treatment": "drug", "outcome": outcome, "goal": "maximize", "features": feature}
    table = f"drug,{feature},{outcome}\n{rows}".encode()
    dataset = server.expect(201, "POST", "/admin/datasets", params=meaning, data=table)["id"]
    job = server.finished_job(server.expect(202, "POST", "/admin/train", json={"dataset": dataset}))
    server.expect(200, "PUT", "/admin/programs/own", json={"model": job["result"]["model"]})
    server.expect(200, "PUT", "/admin/programs/own/mapping", json={})


def test_markup_in_names_stays_text(server):
    names = [f"<img src={word}> ![a](b) *c* `d` &amp;" for word in ("treatment", "feature", "outcome")]
    serve_model_of(server, *names)
    card = card_for(server, "own", names[0])
    assert "img src=treatment" in card["summary"] and "<" not in card["summary"]
    pieces = [piece for block in MarkdownIt().parse(card["detail"]) for piece in block.children or []]
    assert {piece.type for piece in pieces} == {"text", "strong_open", "strong_close"}
    for name in names:
        assert any(name in piece.content for piece in pieces), name


@pytest.mark.parametrize("letter", ["x", "é"])
def test_a_long_name_is_cut_only_in_the_summary(server, letter):
    serve_model_of(server, 200 * letter)
    card = card_for(server, "own", 200 * letter)
    assert card["summary"].endswith(f"{letter}…") and 200 * letter in card["detail"]

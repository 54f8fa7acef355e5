"""What the containers may do, who can reach them, and what their logs hold."""

import json

import pytest
from client import PATIENTS, wait_for
from stack import PROJECT, SERVICES, Stack, container


@pytest.mark.parametrize("service", SERVICES)
def test_the_main_process_is_not_root_and_has_no_capability(replicas: Stack, service: str) -> None:
    lines = replicas.run("docker", "exec", container(service), "cat", "/proc/1/status").splitlines()
    status = {name: value.split() for name, value in (line.split(":", 1) for line in lines)}
    assert "0" not in status["Uid"]
    assert int(status["CapBnd"][0], 16) == 0


def test_postgres_can_read_the_password_but_no_token(replicas: Stack) -> None:
    readable = replicas.run("docker", "exec", container("postgres"), "find", "/secrets", "-type", "f", "-readable")
    assert readable.split() == ["/secrets/postgres_password"]


def test_ports_are_on_loopback_and_postgres_has_none(replicas: Stack) -> None:
    published = {
        (service, binding["HostIp"], int(binding["HostPort"]))
        for service in SERVICES
        for bindings in replicas.inspect(service)["NetworkSettings"]["Ports"].values()
        for binding in bindings or []
    }
    assert published == {(service, "127.0.0.1", port) for service, port in replicas.ports.items()}


def test_the_image_holds_no_secret_and_checks_its_own_health(stack: Stack) -> None:
    assert stack.run("docker", "run", "--rm", "--network=none", "--entrypoint=ls", PROJECT, "-A", "/secrets") == ""
    image = json.loads(stack.run("docker", "image", "inspect", PROJECT))[0]
    assert image["Config"]["Healthcheck"]["Test"] == ["CMD", "regimen", "health"]
    print(f"the image takes {image['Size'] / 1e6:.0f} MB")


def test_no_log_or_container_setting_holds_a_patient_a_value_or_a_secret(replicas: Stack) -> None:
    proxy, patient, value = replicas.admin("proxy"), "mrn-private", "317.123456"
    path, question = f"{PATIENTS}/{patient}/recommendations", {"context": {"tau": float(value)}}
    # Postgres quotes the row in the first error's detail, and in the second's message.
    for statement in (f"INSERT INTO settings VALUES ('{patient}', NULL)", f"SELECT '{patient}'::bigint"):
        with pytest.raises(AssertionError, match="ERROR"):
            replicas.sql(statement)
    assert proxy.send("GET", f"{PATIENTS}/{patient}").status == 404
    answer = proxy.send("POST", path, question)
    assert answer.status == 201
    wait_for("the proxy to log the request", lambda: answer.headers["X-Request-Id"] in replicas.log("proxy"))

    private = [patient, value, *map(replicas.secret, ("admin_tokens", "api_tokens", "postgres_password"))]
    for service in SERVICES:
        visible = replicas.log(service) + json.dumps(replicas.inspect(service))
        assert [text for text in private if text in visible] == [], service

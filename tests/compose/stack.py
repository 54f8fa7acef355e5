"""The compose project under test, and its containers."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from client import Client, wait_for

REPOSITORY = Path(__file__).resolve().parents[2]
PROJECT = "regimen-compose-test"
REPLICAS = ("regimen", "regimen-2")
SERVICES = ("postgres", *REPLICAS, "proxy")
PORT_VARIABLES = {"regimen": "REGIMEN_PORT", "regimen-2": "REGIMEN_2_PORT", "proxy": "REGIMEN_PROXY_PORT"}


def container(service: str) -> str:
    return f"{PROJECT}-{service}-1"


def free_ports(count: int) -> list[int]:
    """Ports below the range that outgoing connections use, so that none is taken while its container is down."""
    ports: list[int] = []
    with ExitStack() as held:
        for port in range(18_600, 19_000):
            try:
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            except OSError:
                continue
            ports.append(port)
            if len(ports) == count:
                return ports
    raise RuntimeError("no free ports")


class Stack:
    def __init__(self) -> None:
        self.ports = dict(zip(PORT_VARIABLES, free_ports(len(PORT_VARIABLES)), strict=True))
        self.environment = {
            **os.environ,
            **{PORT_VARIABLES[service]: str(port) for service, port in self.ports.items()},
            "COMPOSE_PROJECT_NAME": PROJECT,
            "COMPOSE_FILE": str(REPOSITORY / "docker-compose.yml"),
            "COMPOSE_PROFILES": "",
            "REGIMEN_DEMO": "",
            "REGIMEN_IMAGE": PROJECT,
            "REGIMEN_PUBLIC_URL": "",
            # The manual's commands run under another HOME.
            "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker")),
            "no_proxy": "127.0.0.1",
        }

    def attempt(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=REPOSITORY,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def run(self, *command: str) -> str:
        done = self.attempt(*command)
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def compose(self, *arguments: str) -> str:
        return self.run("docker", "compose", "--profile", "replicas", *arguments)

    def docker(self, command: str, *services: str) -> None:
        """Runs a command such as `kill` on containers, whatever depends on them."""
        self.run("docker", *command.split(), *map(container, services))

    def inspect(self, service: str) -> Any:
        return json.loads(self.run("docker", "inspect", container(service)))[0]

    def log(self, service: str) -> str:
        done = self.attempt("docker", "logs", container(service))
        return done.stdout + done.stderr

    def sql(self, statement: str, role: str = "regimen") -> str:
        """Runs in the database of the role's name."""
        psql = ("psql", "-U", role, "-Atc", statement)
        return self.run("docker", "exec", container("postgres"), *psql).strip()

    def secret(self, file: str) -> str:
        """Reads in a container of its own, since any replica may be down."""
        options = ("--rm", "--network=none", f"--volume={PROJECT}_secrets:/secrets:ro", "--entrypoint=cat")
        return self.run("docker", "run", *options, PROJECT, f"/secrets/{file}").strip().split(":")[-1]

    def admin(self, service: str) -> Client:
        return Client(self.ports[service], self.secret("admin_tokens"))

    def running(self) -> set[str]:
        return set(self.compose("ps", "--services", "--status", "running").split())

    def wait_until_ready(self) -> None:
        for service, port in self.ports.items():
            wait_for(f"{service} to be ready", Client(port).is_ready)

    def remove(self) -> None:
        self.compose("down", "--volumes", "--remove-orphans", "--timeout", "0")

"""The service's role in Postgres, and where the data is kept."""

from pathlib import Path

import pytest
from client import PATIENTS
from manual import follow
from stack import PROJECT, Stack, container
from writer import Writer

# What the official images declare, to lay over whichever image is under test.
LAYOUTS = {
    "17": "ENV PGDATA=/var/lib/postgresql/data\nVOLUME /var/lib/postgresql/data",
    "18": "RUN rmdir /var/lib/postgresql/data || true\n"
    "ENV PGDATA=/var/lib/postgresql/18/docker\nVOLUME /var/lib/postgresql",
}


def postgres_image(stack: Stack) -> str:
    return stack.environment.get("POSTGRES_IMAGE") or "postgres:17-bookworm"


def in_the_volume(stack: Stack, script: str) -> str:
    options = ("--rm", "--network=none", "--user=postgres", f"--volume={PROJECT}_database:/volume", "--workdir=/volume")
    return stack.run("docker", "run", *options, "--entrypoint=bash", postgres_image(stack), "-ec", script).strip()


def start_with_a_superuser(stack: Stack) -> None:
    folder = stack.run("docker", "run", "--rm", "--entrypoint=printenv", postgres_image(stack), "PGDATA")
    if folder.strip() != "/var/lib/postgresql/data":
        pytest.skip("that compose file cannot run this image")
    stack.run("docker", "compose", "--file", "tests/compose/superuser-compose.yml", "up", "--wait")
    assert stack.sql("SHOW is_superuser") == "on"


def assert_the_service_only_owns_its_database(stack: Stack) -> None:
    powers = "rolsuper OR rolcreatedb OR rolcreaterole OR rolreplication OR rolbypassrls"
    for query, expected in {
        "SELECT DISTINCT usename FROM pg_stat_activity WHERE datname = 'regimen' AND client_port > 0": "regimen",
        f"SELECT rolname FROM pg_authid WHERE {powers}": "postgres",
        "SELECT rolname FROM pg_authid WHERE rolpassword IS NOT NULL": "regimen",
        "SELECT count(*) FROM pg_auth_members WHERE member = 'regimen'::regrole": "0",
        "SELECT datdba::regrole FROM pg_database WHERE datname = 'regimen'": "regimen",
    }.items():
        assert stack.sql(query, "postgres") == expected, query
    owners = "SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace"
    assert stack.sql(owners) == "regimen"

    file = "SELECT pg_relation_filenode('patients')"
    before = stack.sql(file)
    stack.sql("VACUUM FULL patients")
    assert stack.sql(file) != before

    def sign_in(role: str) -> str:
        psql = f"PGPASSWORD=$(</secrets/postgres_password) psql -h postgres -U {role} -Atc 'SELECT user' regimen"
        done = stack.attempt("docker", "exec", container("postgres"), "bash", "-c", psql)
        return (done.stdout + done.stderr).strip()

    assert sign_in("regimen") == "regimen"
    assert "no pg_hba.conf entry" in sign_in("postgres")


def test_the_service_only_owns_its_database(replicas: Stack) -> None:
    assert_the_service_only_owns_its_database(replicas)


@pytest.mark.parametrize("ending", ["left running", "killed"])
def test_a_volume_whose_service_was_the_superuser_comes_up_whole(blank: Stack, ending: str) -> None:
    start_with_a_superuser(blank)
    admin = blank.admin("regimen")
    Writer(admin, "old").write_patient("old")
    chart, models = admin.call("GET", f"{PATIENTS}/old"), admin.items("/admin/models")
    blank.sql("CREATE DATABASE replaced")
    if ending == "killed":
        blank.docker("rm --force", "postgres", "regimen")

    for patient in ("after-the-change", "after-a-restart"):
        follow(blank, "Start")
        assert admin.call("GET", f"{PATIENTS}/old") == chart
        assert admin.items("/admin/models") == models
        Writer(admin, patient).write_patient(patient)
        assert_the_service_only_owns_its_database(blank)
        assert blank.sql("SELECT datdba::regrole FROM pg_database WHERE datname = 'replaced'") == "regimen"
        follow(blank, "Stop")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_data_lands_in_the_named_volume(blank: Stack, layout: str, tmp_path: Path) -> None:
    image = f"{PROJECT}-postgres-layout:{layout}"
    (tmp_path / "Dockerfile").write_text(f"FROM {postgres_image(blank)}\n{LAYOUTS[layout]}\n")
    blank.run("docker", "build", "--tag", image, str(tmp_path))
    blank.environment["POSTGRES_IMAGE"] = image

    blank.compose("up", "--wait", "postgres")
    blank.sql("CREATE TABLE kept AS SELECT 'row'")
    # This takes the unnamed volumes with it.
    blank.compose("rm", "--stop", "--force", "--volumes")
    blank.compose("up", "--wait", "postgres")
    assert blank.sql("TABLE kept") == "row"


@pytest.mark.parametrize("folder", [".", "cluster", "14/docker"])
def test_a_volume_of_another_version_is_refused_and_left_alone(blank: Stack, folder: str) -> None:
    blank.compose("create", "postgres")
    in_the_volume(blank, f"mkdir -p {folder} && echo 14 >{folder}/PG_VERSION")

    assert blank.attempt("docker", "compose", "up", "--wait").returncode != 0
    assert "The volume holds data of Postgres 14" in blank.log("postgres")
    assert "regimen" not in blank.running()
    assert in_the_volume(blank, "find . -type f -printf %P") == str(Path(folder, "PG_VERSION"))

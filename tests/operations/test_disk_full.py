"""SQLite on a disk that fills up."""

import contextlib
import errno
import shutil
import sqlite3
import subprocess

import pytest
from care import care_going_on
from refusals import assert_refused
from server import PROGRAM, Server, wait_for

DISK_BYTES = 16 << 20


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True, text=True, check=False)
    if mounted.returncode:
        pytest.skip(f"a tmpfs cannot be mounted here: {mounted.stderr.strip()}")
    yield folder
    subprocess.run(["umount", folder], check=True)


def fill(ballast, leaving):
    with ballast.open("wb", buffering=0) as file:
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            while True:
                file.write(bytes(1 << 16))
        file.truncate(file.tell() - leaving)


def ask_until_refused(server, acknowledged):
    for number in range(1_000):
        answer = server.ask(f"p{number}", context={"tau": 300})
        if not answer.ok:
            return f"p{number}", answer
        acknowledged[f"p{number}"] = answer.json()
    pytest.fail("the disk never filled")


def assert_holds_exactly(server, acknowledged):
    listed = server.expect(200, "GET", f"{PROGRAM}/patients", params={"limit": 1_000})["items"]
    assert {item["patient"] for item in listed} == set(acknowledged)
    for patient, answer in acknowledged.items():
        visits = server.expect(200, "GET", f"{PROGRAM}/patients/{patient}")["visits"]
        assert [(visit["treatment"], visit["recommendation"]) for visit in visits] == [(None, answer)]


def test_a_full_disk_refuses_writes_loses_none_and_needs_no_restart(disk, tmp_path):
    url, ballast, acknowledged = f"sqlite://{disk}/regimen.db", disk / "ballast", {}
    with Server(tmp_path, url) as server:
        fill(ballast, leaving=512 << 10)
        refused_patient, refusal = ask_until_refused(server, acknowledged)
        assert acknowledged
        assert_refused(refusal, 503, "database_unavailable", "retry")

        history = [{"treatment": "none", "outcome": 20}] * 500
        for method, path, body in [
            ("PUT", f"{PROGRAM}/patients/newcomer/visits", {"json": history}),
            ("PUT", f"{PROGRAM}/patients/p0/visits", {"json": history}),
            (
                "POST",
                "/admin/datasets?treatment=drug&outcome=score&goal=minimize&features=",
                {"data": "drug,score\n" + "a,1\nb,2\nb,3\n" * 5_000},
            ),
        ]:
            assert_refused(server.call(method, path, **body), 503, "database_unavailable", "retry")
        for _ in range(3):
            assert_refused(server.call("GET", "/readyz"), 503, "not_ready", "database")
        server.expect(200, "GET", "/healthz")

        ballast.unlink()
        server.expect(200, "GET", "/readyz")
        assert_holds_exactly(server, acknowledged)
        retried = server.ask(refused_patient, context={"tau": 300})
        assert retried.status_code == 201
        acknowledged[refused_patient] = retried.json()

    # The first was killed, so this one sees only what reached the files.
    with Server(tmp_path, url) as server:
        assert_holds_exactly(server, acknowledged)


def test_a_small_write_that_still_fits_does_not_make_the_server_ready(disk, tmp_path):
    with Server(tmp_path, f"sqlite://{disk}/regimen.db") as server:
        assert server.ask("first").status_code == 201
        # Room for the audit entry of a read, and not for a visit.
        fill(disk / "ballast", leaving=16 << 10)
        assert server.ask("second").status_code == 503
        server.call("GET", f"{PROGRAM}/patients/first")
        assert_refused(server.call("GET", "/readyz"), 503, "not_ready", "database")


def resize(disk, size):
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)


def files_holding(disk, traces):
    return sorted(file.name for file in disk.iterdir() if any(trace in file.read_bytes() for trace in traces))


def grow(file, size):
    """With an audit trail of other people's reads."""
    with contextlib.closing(sqlite3.connect(file)) as database:
        while file.stat().st_size < size:
            with database:
                insert = "INSERT INTO audit (at, actor, action, detail) VALUES ('2026-01-01T00:00:00Z', 'a', 'read', ?)"
                database.executemany(insert, [[f'"{"-" * 900}"']] * 1_000)
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@pytest.mark.parametrize("restarts", [False, True], ids=["running on", "restarted"])
def test_an_erasure_on_a_tight_disk_says_that_it_is_unfinished_and_finishes_by_itself(disk, tmp_path, restarts):
    url, patient, context = f"sqlite://{disk}/regimen.db", "erased-7f3a9c", {"tau": 317.04213, "diagnosis": "rare-5e1d"}
    traces = [str(value).encode() for value in (patient, *context.values())]
    resize(disk, 400_000_000)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server(tmp_path, url))
        assert server.ask(patient, context=context).status_code == 201
        kept = {"kept": server.ask("kept", context={"tau": 300}).json()}
        grow(disk / "regimen.db", 104_000_000)
        # Now the patient is in the WAL too.
        server.expect(200, "PATCH", f"{PROGRAM}/patients/{patient}/visits/1", json={"treatment": "none", "outcome": 20})
        assert server.ask(patient, context=context).status_code == 201
        assert {"regimen.db", "regimen.db-wal"} <= set(files_holding(disk, traces))
        used = shutil.disk_usage(disk).used
        resize(disk, used + 80_000_000)

        erasure = server.expect(200, "DELETE", f"{PROGRAM}/patients/{patient}")
        assert shutil.disk_usage(disk).used <= used
        assert erasure["finished"] is False
        assert "disk" in erasure["unfinished"]
        if restarts:
            server.kill()
            server = stack.enter_context(Server(tmp_path, url))
        assert server.metric("regimen_erasure_unfinished") == 1
        server.expect(404, "GET", f"{PROGRAM}/patients/{patient}")
        assert_holds_exactly(server, kept)
        server.check_serving()

        with care_going_on(server):
            resize(disk, 400_000_000)
            wait_for(lambda: server.metric("regimen_erasure_unfinished") == 0, "the erasure to finish")
        assert files_holding(disk, traces) == []
        [visit] = server.expect(200, "GET", f"{PROGRAM}/patients/kept")["visits"]
        assert visit["recommendation"] == kept["kept"]

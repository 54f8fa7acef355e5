"""Heavy work under the cap on memory. It is served or refused, and care goes on meanwhile."""

import contextlib
import gzip
import re
import sqlite3

import pytest
import requests
from care import care_going_on
from limits import limit
from processes import children_of
from refusals import assert_refused
from server import AUTHORIZATION, MEMORY_CAP, Server, wait_for
from wire import connect, head

MEBIBYTE = 1 << 20
FOR_HEAVY_WORK = MEMORY_CAP // MEBIBYTE - MEMORY_CAP // MEBIBYTE // 5 - 1
MEANING = {"treatment": "drug", "outcome": "score", "goal": "minimize"}
BLOCK_ROWS = 1_000
# For a debug build.
LONG_SECONDS = 300


@pytest.fixture
def server(server):
    with care_going_on(server):
        yield server


def upload(server, rows, columns, packed=False):
    """A table of digits, whose cells take the most memory for their text."""
    features = [f"x{number}" for number in range(columns - 2)]
    cells = (["ab"[row % 2], *(str(row * (3 + n) // 7 % 10) for n in range(columns - 1))] for row in range(BLOCK_ROWS))
    pack = gzip.compress if packed else bytes
    header = pack(",".join(["drug", "score", *features]).encode() + b"\n")
    block = pack("".join(",".join(row) + "\n" for row in cells).encode())
    query, file = {**MEANING, "features": ",".join(features)}, header + block * (rows // BLOCK_ROWS)
    return server.call("POST", "/admin/datasets", params=query, data=file, timeout=LONG_SECONDS)


def assert_too_large(answer):
    assert (answer.status_code, answer.json().get("code")) == (413, "not_enough_memory"), answer.text[:600]


def test_a_job_that_cannot_fit_is_refused_at_once(server):
    answer = server.call("POST", "/admin/train", json={"simulator": "alzheimer", "method": "kds", "patients": 833_333})
    assert_refused(answer, 422, "not_enough_memory", f"{FOR_HEAVY_WORK} MiB")
    assert server.expect(200, "GET", "/admin/jobs")["items"] == []


@pytest.mark.parametrize("columns", [20, limit("FEATURES") + 2])
def test_a_table_at_the_limits_is_refused_and_one_of_the_size_that_the_refusal_names_is_served(server, columns):
    refusal = upload(server, min(limit("TABLE_ROWS"), limit("TABLE_CELLS") // columns), columns)
    assert_too_large(refusal)
    most = int(re.search(r"more than (\d+) rows", refusal.json()["detail"])[1])
    served = upload(server, most, columns)
    assert served.status_code == 201, served.text[:600]
    assert served.json()["visits"] == most // BLOCK_ROWS * BLOCK_ROWS


def test_the_most_rows_are_served_where_they_are_narrow(server):
    served = upload(server, limit("TABLE_ROWS"), 3, packed=True)
    assert served.status_code == 201, served.text[:600]
    assert served.json()["visits"] == limit("TABLE_ROWS")


def test_a_table_that_needs_the_memory_of_a_running_job_may_be_sent_again(server):
    job = server.expect(
        202, "POST", "/admin/train", json={"simulator": "alzheimer", "method": "kds", "patients": 300_000}
    )
    wait_for(lambda: children_of(server.process.pid), "the job's process")
    assert_refused(upload(server, 1_500_000, 20), 429, "overloaded", "job")
    assert upload(server, BLOCK_ROWS, 20).status_code == 201
    assert server.expect(200, "DELETE", f"/admin/jobs/{job['id']}")["status"] == "cancelled"
    wait_for(lambda: not children_of(server.process.pid), "the job's process to end")
    assert upload(server, 1_500_000, 20).status_code == 201


def test_a_job_that_outgrows_its_estimate_fails_by_name(tmp_path):
    with Server(tmp_path) as server:
        dataset = upload(server, 1_000_000, 20).json()["id"]
    # The estimate is made from the summary.
    with contextlib.closing(sqlite3.connect(tmp_path / "regimen.db")) as database, database:
        database.execute("UPDATE datasets SET summary = json_set(summary, '$.visits', 10)")
    with Server(tmp_path, options=["--memory-mib=200"]) as server, care_going_on(server):
        job = server.finished_job(server.expect(202, "POST", "/admin/train", json={"dataset": dataset}))
        assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, "not_enough_memory")
        assert "100 MiB" in job["error"]["detail"]
        wait_for(lambda: not children_of(server.process.pid), "the job's process to end")


def barely_trained(server, **settings):
    job = server.expect(202, "POST", "/admin/train", json={"latent": "discrete", "max_epochs": 1, **settings})
    job = server.finished_job(job, LONG_SECONDS)
    assert job["status"] == "succeeded", job
    return job["result"]["model"]


def test_slow_downloads_of_a_large_checkpoint_are_served_or_refused(server):
    model = barely_trained(server, simulator="alzheimer", patients=10, visits=2, width=1_000, latent_size=100)
    path = f"/admin/models/{model}/checkpoint"
    checkpoint = server.call("GET", path).content
    with contextlib.ExitStack() as stack:
        statuses = set()
        for _ in range(MEMORY_CAP // len(checkpoint) + 1):
            connection = stack.enter_context(connect(server, head("GET", path)))
            statuses.add(connection.recv(len("HTTP/1.1 200")))
        assert statuses - {b"HTTP/1.1 429"} == {b"HTTP/1.1 200"}
    wait_for(lambda: server.call("GET", path).content == checkpoint, "a download to be served")


def program_with_treatments(server, count):
    rows = (f"drug_{row % count},{row % 7},{row % 11}\n" for row in range(3 * count))
    query, file = {**MEANING, "features": "age"}, "drug,score,age\n" + "".join(rows)
    dataset = server.expect(201, "POST", "/admin/datasets", params=query, data=file)["id"]
    model = barely_trained(server, dataset=dataset, width=8, latent_size=2)
    server.expect(200, "PUT", "/admin/programs/wide", json={"model": model, "min_support": 1})
    return "/v1/programs/wide"


def repeat_the_first_visit(file, patient, visits):
    with contextlib.closing(sqlite3.connect(file, timeout=30)) as database:
        [[pseudonym]] = database.execute("SELECT pseudonym FROM patients WHERE name = ?", [patient])
        columns = "voided, at, undated, context, treatment, outcome, question, answer"
        copy = f"""
            INSERT INTO visits (patient, visit, version, asked_in, {columns})
            SELECT patient, :visit, version + 2 * :visit, asked_in + 2 * :visit, {columns}
            FROM visits WHERE patient = :patient AND visit = 1"""
        note = """
            INSERT INTO audit (at, actor, action, program, patient, visit, detail)
            SELECT at, actor, action, program, patient, :visit, detail FROM audit WHERE id = :entry"""
        [[entry]] = database.execute("SELECT id FROM audit WHERE patient = ? AND action = 'recommend'", [pseudonym])
        copies = [{"patient": pseudonym, "visit": visit, "entry": entry} for visit in range(2, visits + 1)]
        # Without a WAL it is all written once.
        database.executescript("PRAGMA journal_mode = off; PRAGMA synchronous = off")
        with database:
            database.executemany(copy, copies)
            database.executemany(note, copies)
            update = "UPDATE patients SET last_visit = ?1, version = version + 2 * ?1 WHERE pseudonym = ?2"
            database.execute(update, [visits, pseudonym])


def count_in_answer(server, path, word):
    with requests.Session() as session:
        session.trust_env = False
        answer = session.get(server.url + path, headers=AUTHORIZATION, stream=True, timeout=LONG_SECONDS)
        assert answer.status_code == 200
        count, rest = 0, b""
        for piece in answer.iter_content(MEBIBYTE):
            text = rest + piece
            count, rest = count + text.count(word), text[1 - len(word) :]
        assert rest.endswith(b"]}")
        return count


@pytest.fixture
def longest_chart(tmp_path):
    """Its path, in a database that no server has open. Each of its recommendations has the most options."""
    file, treatments = tmp_path / "regimen.db", limit("TREATMENTS")
    with Server(tmp_path) as server:
        chart = f"{program_with_treatments(server, treatments)}/patients/long"
        assert len(server.expect(201, "POST", f"{chart}/recommendations", json={})["options"]) == treatments
        server.expect(200, "PATCH", f"{chart}/visits/1", json={"treatment": "drug_1", "outcome": 3})
    repeat_the_first_visit(file, "long", limit("HISTORY_VISITS"))
    yield chart
    # They hold more than a gigabyte, and pytest keeps the folder.
    for large in tmp_path.glob("regimen.db*"):
        large.unlink()


def test_the_longest_chart_is_read_and_monitored(longest_chart, tmp_path):
    with Server(tmp_path) as server, care_going_on(server):
        options = count_in_answer(server, longest_chart, b'"expected_outcome"')
        assert options == limit("HISTORY_VISITS") * limit("TREATMENTS")
        monitoring = server.expect(200, "GET", "/admin/programs/wide/monitoring", timeout=LONG_SECONDS)
        assert monitoring["visits"] == limit("MONITORED_VISITS")
        assert server.peak_memory() < MEMORY_CAP // 5


def test_the_longest_chart_is_erased(longest_chart, tmp_path):
    with Server(tmp_path) as server, care_going_on(server):
        server.expect(200, "DELETE", longest_chart, timeout=LONG_SECONDS)
        server.expect(404, "GET", longest_chart)

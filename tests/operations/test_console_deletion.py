"""Erasing patients, and deleting datasets, models and programs, in the console."""

import re
import sqlite3
from contextlib import closing, contextmanager

from console import train, upload_table
from playwright.sync_api import expect
from server import PROGRAM

pytest_plugins = ["browser"]

PATIENT_PAGE = ("programs", "alzheimer", "patients", "p1")
UNFINISHED = "The database's files are not clean yet: a long read"
ERASE_ALL = "Erase patients and delete program"


@contextmanager
def long_read(folder):
    """As a backup does, this keeps deleted rows in the database's files."""
    with closing(sqlite3.connect(folder / "regimen.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM programs").fetchall()
        yield


def erase(console):
    console.in_dialog("Erase", "Erase patient", {"Type the patient's id": "p1"})
    expect(console.card("Patients")).to_contain_text("no patients yet")


def test_a_clinician_is_not_offered_erasure(console):
    console.server.ask("p1")
    console.open(*PATIENT_PAGE)
    expect(console.button("Standing exclusions")).to_be_visible()
    expect(console.button("Erase")).to_have_count(0)


def test_an_erasure_says_what_is_left_to_do(console, tmp_path):
    model = train(console.server, ["a", "b"], method="kernel")
    console.server.ask("p1")
    console.open_as_admin(*PATIENT_PAGE)
    with long_read(tmp_path):
        erase(console)
    main = console.page.locator("main")
    expect(main).to_contain_text(UNFINISHED)
    expect(main).to_contain_text(f"retrain and then delete them: {model[:8]}")
    console.follow(model[:8])
    expect(console.heading(f"Model {model[:8]}")).to_be_visible()
    expect(main).not_to_contain_text(UNFINISHED)


def test_an_erasure_links_to_the_jobs_that_it_concerns(console):
    def with_jobs(route):
        """Real jobs would have to stay unfinished for just long enough."""
        answer = route.fetch()
        assert answer.json().items() >= {"jobs": [], "restarted_jobs": []}.items()
        route.fulfill(response=answer, json=answer.json() | {"jobs": ["a1", "a2"], "restarted_jobs": ["b1"]})

    console.server.ask("p1")
    console.open_as_admin(*PATIENT_PAGE)
    console.button("Erase").wait_for()
    console.page.route(f"**{PROGRAM}/patients/p1", with_jobs)
    erase(console)
    expect(console.page.get_by_text("on an uploaded table").get_by_role("link")).to_have_text(["a1", "a2"])
    expect(console.page.get_by_text("started again").get_by_role("link")).to_have_attribute("href", "#/jobs/b1")


def test_a_dataset_is_deleted_at_once_or_with_the_reason_why_not(console, tmp_path):
    first, second = upload_table(console.server, ["a", "b"]), upload_table(console.server, ["c", "d"])
    console.open_as_admin("datasets", first)
    console.in_dialog("Delete", "Delete dataset")
    expect(console.heading("Data")).to_be_visible()
    expect(console.page.get_by_text(UNFINISHED)).to_have_count(0)

    console.go("datasets", second)
    with long_read(tmp_path):
        console.in_dialog("Delete", "Delete dataset")
    expect(console.page.get_by_text(UNFINISHED)).to_be_visible()
    assert console.server.expect(200, "GET", "/admin/datasets")["items"] == []


def test_a_model_is_deleted_only_after_the_program_that_serves_it(console, tmp_path):
    server = console.server
    model = train(server, ["a", "b"])
    server.expect(200, "PUT", "/admin/programs/own", json={"model": model})
    evaluation = {"model": model, "dataset": upload_table(server, ["b", "a"])}
    job = server.finished_job(server.expect(202, "POST", "/admin/evaluate", json=evaluation))
    console.open_as_admin("models", model)
    console.submit("Delete")
    console.submit_refused(409, "Delete model")
    expect(console.front.get_by_role("alert")).to_contain_text('is served by "own"')

    console.go("programs", "own", "monitoring")
    expect(console.card("In use")).to_be_visible()
    console.in_dialog("Delete", "Delete program")
    expect(console.heading("Programs")).to_be_visible()
    expect(console.card("own")).to_have_count(0)

    console.go("models", model)
    with long_read(tmp_path):
        console.in_dialog("Delete", "Delete model")
    expect(console.page.get_by_text(UNFINISHED)).to_be_visible()
    server.expect(404, "GET", f"/admin/models/{model}")

    console.expected_refusals.append(404)
    console.go("jobs", job["id"])
    expect(console.report).to_contain_text(re.compile("effective sample size", re.I))


def test_a_programs_patients_are_erased_only_once_its_name_is_typed(console, tmp_path):
    server, label = console.server, "Type the program's name"
    console.open_as_admin("programs", "alzheimer", "monitoring")
    console.submit("Delete")
    # The page was drawn before this patient came.
    server.ask("p1")
    console.submit_refused(409, "Delete program")
    console.submit(ERASE_ALL, {label: "hiv"})
    expect(console.field(label)).to_have_accessible_description("That is not this program's name.")
    server.expect(200, "GET", f"{PROGRAM}/patients/p1")

    console.page.reload()
    with long_read(tmp_path):
        console.in_dialog("Delete", ERASE_ALL, {label: "alzheimer"})
    expect(console.page.get_by_text(UNFINISHED)).to_be_visible()
    server.expect(404, "GET", PROGRAM)

"""The console, for an analyst."""

import json
import os
import re
from pathlib import Path

import pytest
from console import MADE_UP, train, with_and_without_tokens
from playwright.sync_api import expect
from server import PROGRAM

pytest_plugins = ["browser"]


def public_file(name):
    folder = os.environ.get("REGIMEN_TEST_DATA") or pytest.skip("REGIMEN_TEST_DATA is not set")
    return (Path(folder) / name).read_bytes()


def choose_roles(console, roles):
    console.fill({f"Role of {column}": role for column, role in roles.items()})


def train_and_open_the_model(console):
    console.in_dialog("Train a model", "Train")
    expect(console.page.get_by_text("succeeded")).to_be_visible()
    expect(console.page.get_by_role("img", name="Loss").locator("polyline").first).to_be_visible()
    console.follow("Read the model card")


@with_and_without_tokens
def test_an_analyst_goes_from_a_trial_to_a_served_recommendation(console):
    console.open_as_admin()
    console.follow("Data")
    console.choose_file("ACTG175.txt", public_file("actg175/ACTG175.txt"))
    expect(console.card("What the columns mean")).to_contain_text("2,139 rows, 27 columns")
    features = dict.fromkeys(["age", "cd40", "cd80"], "Feature") | {"strat": "Feature, as categories"}
    choose_roles(console, {"pidnum": "Patient", "arms": "Treatment", "cd420": "Outcome", **features})
    console.submit("Save dataset")
    expect(console.field("A better outcome is")).to_have_accessible_description("This is needed.")
    console.submit("Save dataset", {"A better outcome is": "Higher"})
    expect(console.rows("Treatments")).to_have_count(4)

    train_and_open_the_model(console)
    expect(console.report).to_contain_text("cd420")
    console.in_dialog("Evaluate", "Evaluate")
    expect(console.report).to_contain_text(re.compile("effective sample size", re.I))
    console.follow("Back to the model")
    console.in_dialog("Activate", "Activate", {"Program": "actg"})

    console.follow("Patients")
    console.submit("Open chart", {"Patient id": "p1"})
    console.submit("Recommend", {"age": 35, "cd40": 350, "cd80": 900, "strat": 1})
    # The trial's best arm.
    expect(console.rows("Recommendation").get_by_role("rowheader").first).to_have_text(re.compile("^1"))
    expect(console.page.get_by_text(MADE_UP)).to_be_hidden()


def test_a_candidate_is_simulated_compared_activated_and_rolled_back(console):
    server = console.server
    first = server.expect(200, "GET", PROGRAM)["model"]
    settings = {"selection": "greedy", "draws": 7, "min_support": 3}
    server.expect(200, "PUT", "/admin/programs/alzheimer", json={"model": first, **settings})
    for patient in ["p1", "p2", "p3"]:
        given = {"treatment": server.ask(patient, context={"tau": 300}).json()["treatment"], "outcome": 21}
        server.expect(200, "PATCH", f"{PROGRAM}/patients/{patient}/visits/1", json=given)
    job = server.expect(202, "POST", "/admin/train", json={"simulator": "alzheimer", "patients": 100})
    candidate = server.finished_job(job)["result"]["model"]

    console.open_as_admin("models", candidate)
    simulation = {"Patients from": "Simulator alzheimer", "Patients": 5, "Visits each": 3}
    console.in_dialog("Simulate", "Simulate", simulation)
    # The report's colours survive the content security policy.
    expect(console.report.locator(".legend i").first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(console.page.locator("#made-up")).to_be_visible()
    console.follow("Back to the model")
    console.in_dialog("Compare", "Compare", {"Compare on": "The patients of alzheimer"})
    expect(console.card("Verdict")).to_contain_text("3 patients")

    console.in_dialog("Activate the candidate", "Activate")
    expect(console.card("In use")).to_contain_text("3 of 3")
    assert server.expect(200, "GET", PROGRAM).items() >= {"model": candidate, **settings}.items()
    console.in_dialog("Roll back", "Roll back")
    expect(console.rows("Model")).to_have_count(3)
    assert server.expect(200, "GET", PROGRAM).items() >= {"model": first, **settings}.items()


def test_settings_change_only_what_was_edited(console):
    server, address = console.server, "/admin/programs/own"
    first, second = train(server, ["a", "b"]), train(server, ["a", "b", "c"])
    server.expect(200, "PUT", address, json={"model": first, "draws": 7})
    console.open_as_admin("programs", "own", "monitoring")
    console.submit("Settings")
    expect(console.field("Draws")).to_have_value("7")

    meanwhile = {"model": second, "selection": "greedy", "min_support": 3}
    server.expect(200, "PUT", address, json=meanwhile)
    console.submit("Save settings", {"Draws": ""})
    expect(console.card("Model")).to_contain_text("Selection: greedy")
    program = server.expect(200, "GET", "/v1/programs/own")
    assert program.items() >= meanwhile.items() and "draws" not in program


def test_a_model_with_other_features_is_activated_only_once_that_is_accepted(console):
    server = console.server
    rows = "".join(f"{'ab'[row % 2]},{row % 7},{row % 5 < 2}\n" for row in range(120))
    meaning = {"treatment": "drug", "outcome": "cured", "goal": "maximize", "features": "age"}
    dataset = server.expect(
        201, "POST", "/admin/datasets", params=meaning | {"features": ""}, data="drug,age,cured\n" + rows
    )
    job = server.finished_job(server.expect(202, "POST", "/admin/train", json={"dataset": dataset["id"]}))
    server.expect(200, "PUT", "/admin/programs/cure", json={"model": job["result"]["model"]})

    console.open_as_admin("programs", "cure", "patients", "p1")
    console.submit("Recommend")
    expect(console.card("Recommendation")).to_contain_text(re.compile(r"chance that cured is True: \d+%", re.I))
    console.submit("Record visit", {"Outcome (cured)": "false"})
    expect(console.heading("Visit 2")).to_be_visible()
    assert server.expect(200, "GET", "/v1/programs/cure/patients/p1")["visits"][0]["outcome"] is False

    dataset = server.expect(201, "POST", "/admin/datasets", params=meaning, data="drug,age,cured\n" + rows)
    console.go("datasets", dataset["id"])
    train_and_open_the_model(console)
    console.submit("Activate")
    console.submit_refused(409, "Activate", {"Program": "cure"})
    expect(console.field("Program")).to_have_accessible_description(re.compile("adds features"))
    console.field("Accept these changes").check()
    console.submit("Activate")
    expect(console.card("In use")).to_be_visible()
    assert [feature["name"] for feature in server.expect(200, "GET", "/v1/programs/cure")["features"]] == ["age"]


def test_a_refused_table_keeps_the_chosen_columns(console):
    console.open_as_admin("datasets")
    console.choose_file("visits.csv", b"drug,score\na,1\nb,high\na,low\nb,4\n")
    choose_roles(console, {"drug": "Treatment", "score": "Outcome"})
    console.submit_refused(422, "Save dataset", {"A better outcome is": "Lower"})
    expect(console.field("Role of score")).to_have_attribute("aria-invalid", "true")

    console.choose_file("mended.csv", b"drug,score\na,1\nb,2\na,3\nb,4\na,5\n")
    expect(console.card("What the columns mean")).to_contain_text("5 rows")
    console.submit("Save dataset")
    expect(console.card("As it was read")).to_contain_text("lower is better")


def test_a_dropped_table_with_a_leaking_feature_trains_only_once_that_is_confirmed(console):
    rows = "".join(f"{'ab'[row % 2]},{row % 2},{row % 11}\n" for row in range(200))
    console.open_as_admin("datasets")
    dropped = console.page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'visits.csv')); return data; }",
        "drug,ward,score\n" + rows,
    )
    console.page.get_by_text("Drop a file here").dispatch_event("drop", {"dataTransfer": dropped})
    choose_roles(console, {"drug": "Treatment", "ward": "Feature", "score": "Outcome"})
    console.submit("Save dataset", {"A better outcome is": "Lower"})
    console.in_dialog("Train a model", "Train")
    expect(console.page.get_by_role("alert")).to_contain_text('"ward" gives away')
    console.submit("It is known before choosing: train again")
    expect(console.page.get_by_text("succeeded")).to_be_visible()


def test_a_policy_is_evaluated_against_another(console):
    model = train(console.server, ["a", "b"])
    console.open_as_admin("models", model)
    console.in_dialog("Evaluate", "Evaluate", {"Policy": "Always a", "Against": "Always b"})
    expect(console.report).to_contain_text(re.compile(r"always b: the difference is \S+ \(\S+ to \S+\)"))

    console.go("models", model)
    console.button("Evaluate").click()
    choices = {"Policy": "Always a", "Against": "A table of chances", "Against: the table": "{"}
    console.submit("Evaluate", choices)
    expect(console.page.get_by_role("dialog")).to_contain_text("Enter JSON")
    table = {"feature": "age", "chances": {age: {"b": 1} for age in range(7)}}
    console.submit("Evaluate", {"Against: the table": json.dumps(table)})
    expect(console.report).to_contain_text("Against a table of chances by age")

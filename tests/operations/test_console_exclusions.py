"""No exclusion is lost, lifted or overlooked through the console."""

import re

from console import train
from playwright.sync_api import expect

pytest_plugins = ["browser"]

ADMIN = "/admin/programs/own"
PATIENT = "/v1/programs/own/patients/p1"
PATIENT_PAGE = ("programs", "own", "patients", "p1")
LEAVE_OUT = "Leave out at this visit"
LIFT = "Yes, that no longer holds"


def serve(server, treatments, **settings):
    server.expect(200, "PUT", ADMIN, json={"model": train(server, treatments), "accept_changes": True, **settings})


def stored(console):
    return console.server.expect(200, "GET", PATIENT)


def question_sent(console, button, values=None):
    with console.page.expect_request("**/recommendations") as sent:
        console.submit(button, values)
    expect(console.heading("Recommendation")).to_be_focused()
    return sent.value.post_data_json


def test_a_visits_exclusion_outlasts_its_answer_and_is_sent_only_when_changed(console):
    server = console.server
    serve(server, ["a", "b", "c"])
    server.expect(201, "POST", f"{PATIENT}/recommendations", json={"exclude": ["a"]})
    server.expect(200, "PUT", f"{PATIENT}/visits", json=[{"treatment": "b", "outcome": 2}])
    console.open(*PATIENT_PAGE)
    expect(console.button("Remove a")).to_be_visible()
    assert "exclude" not in question_sent(console, "Recommend")
    expect(console.card("Recommendation")).to_contain_text("Excluded: a.")

    assert question_sent(console, "Recommend again", {LEAVE_OUT: "B"})["exclude"] == ["a", "B"]
    console.submit("Remove a")
    console.submit("Remove b")
    assert question_sent(console, "Recommend again")["exclude"] == []
    assert stored(console)["exclude"] == []


def test_a_visits_exclusion_holds_under_a_model_that_names_it_otherwise(console):
    server = console.server
    serve(server, ["alpha", "beta", "gamma", "delta"])
    server.expect(201, "POST", f"{PATIENT}/recommendations", json={"exclude": ["alpha", "beta"]})
    serve(server, ["ALPHA", "beta_10", "gamma", "delta"])
    console.open(*PATIENT_PAGE)
    expect(console.field(LEAVE_OUT)).to_have_accessible_description(re.compile(r"no treatment named beta\."))
    question_sent(console, "Recommend again")
    expect(console.card("Recommendation")).to_contain_text("Excluded: ALPHA and beta_10.")

    console.submit_refused(422, "Recommend again", {LEAVE_OUT: "gamma"})
    expect(console.field(LEAVE_OUT)).to_have_accessible_description(re.compile('There is no treatment "beta"'))
    console.field(LEAVE_OUT).press("Enter")
    console.submit("Remove beta")
    question_sent(console, "Recommend again", {LEAVE_OUT: "beta_10"})
    assert set(stored(console)["exclude"]) == {"ALPHA", "beta_10", "gamma"}


def test_a_standing_exclusion_is_lifted_only_once_its_name_is_confirmed(console):
    serve(console.server, ["a", "b", "c", "d"])
    console.server.expect(200, "PUT", f"{PATIENT}/exclusions", json=["a", "b", "c"])
    console.open(*PATIENT_PAGE)
    for button in ["Standing exclusions", "Remove a", "Save exclusions", "Save exclusions"]:
        console.submit(button)
    field = console.field("Treatment or ingredient")
    expect(field).to_have_accessible_description(re.compile(r"lifts the exclusion of a\."))

    # A yes for one is no yes for two.
    console.field(LIFT).check()
    console.submit("Remove b")
    console.submit("Save exclusions")
    expect(field).to_have_accessible_description(re.compile(r"lifts the exclusion of a and b\."))
    assert stored(console)["exclusions"] == ["a", "b", "c"]

    console.field(LIFT).check()
    console.submit("Save exclusions")
    expect(console.page.locator("dialog")).to_have_count(0)
    assert stored(console)["exclusions"] == ["c"]


def test_an_open_answer_is_hidden_once_an_ingredient_rules_out_one_of_its_options(console):
    server = console.server
    serve(server, ["Augmentin", "duo", "plain"], ingredients={"Augmentin": ["amoxicillin"]})
    server.expect(200, "PUT", f"{PATIENT}/exclusions", json=["amoxicillin"])
    server.expect(201, "POST", f"{PATIENT}/recommendations", json={})
    console.open(*PATIENT_PAGE)
    expect(console.options).to_have_count(2)

    mapping = {"medications": {"augmentin 1g": ["urn:test|1"]}, "treatments": {"duo": ["augmentin 1g"]}}
    server.expect(200, "PUT", f"{ADMIN}/mapping", json=mapping)
    console.page.reload()
    expect(console.card("Recommendation")).to_contain_text("Recommend again")
    expect(console.options).to_have_count(0)
    expect(console.field("Treatment given")).to_have_value("")
    console.submit("Compare plans")
    expect(console.field("Now").get_by_role("option")).to_have_text(["plain"])
    console.submit("Recommend again")
    expect(console.options).to_contain_text(["plain"])


def test_a_switch_that_could_loosen_an_exclusion_is_refused_with_the_reason(console):
    server = console.server
    serve(server, ["Augmentin", "plain"])
    server.expect(200, "PUT", f"{PATIENT}/exclusions", json=["Augmentin"])
    before = server.expect(200, "GET", "/v1/programs/own")
    console.open_as_admin("models", train(server, ["co-amoxiclav", "plain"]))
    console.submit("Activate")
    console.submit_refused(409, "Activate", {"Program": "own"})
    console.field("Accept these changes").check()
    console.submit_refused(409, "Activate")
    expect(console.front.get_by_role("alert")).to_contain_text(re.compile('"Augmentin" is excluded.*through the API'))
    assert server.expect(200, "GET", "/v1/programs/own") == before

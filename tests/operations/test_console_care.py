"""The console, for a clinician and for a newcomer."""

import re

from console import MADE_UP, with_and_without_tokens
from playwright.sync_api import expect
from server import PROGRAM

pytest_plugins = ["browser"]

PATIENT = f"{PROGRAM}/patients/p1"
PATIENT_PAGE = ("programs", "alzheimer", "patients", "p1")
OUTCOME = "Outcome (adas13)"


def stored_visits(console):
    return console.server.expect(200, "GET", PATIENT)["visits"]


def enter_history(console, count):
    visits = [{"context": {"tau": 300}, "treatment": "none", "outcome": 20 + index % 5} for index in range(count)]
    console.server.expect(200, "PUT", f"{PATIENT}/visits", json={"visits": visits})


def recommend(console, values=None):
    console.submit("Recommend", values)
    expect(console.heading("Recommendation")).to_be_focused()
    return stored_visits(console)[-1]["recommendation"]


@with_and_without_tokens
def test_a_clinician_sees_a_patient_three_times(console):
    console.open()
    console.card("alzheimer").get_by_role("link", name="Patients").click()
    console.submit("Open chart", {"Patient id": "p1"})

    first = recommend(console, {"age": 74, "sex": "female", "tau": 310, "latest_adas13": 24, "diagnosis": "mci"})
    expect(console.page.get_by_text(MADE_UP)).to_be_visible()
    expect(console.card("Recommendation")).to_contain_text("No value for ptau, fdg and av45")
    expect(console.rows("Recommendation")).to_contain_text([option["treatment"] for option in first["options"]])
    console.submit("Record visit")
    console.submit("Record outcome", {OUTCOME: 19})
    expect(console.button("Record outcome")).to_be_hidden()

    recommend(console, {"tau": 335})
    console.submit("Record visit", {"Treatment given": "none", OUTCOME: 26.5})
    expect(console.heading("Visit 3")).to_be_focused()

    third = recommend(console, {"tau": 340})
    reasons = console.card("Recommendation").get_by_role("listitem")
    assert third["reasons"]
    expect(reasons).to_contain_text([f"Visit {reason['visit']}:" for reason in third["reasons"]])
    console.submit("Record visit", {OUTCOME: 18})
    expect(console.heading("Visit 4")).to_be_visible()
    expect(console.card("History").get_by_role("img")).to_have_count(3)

    assert [(visit["context"]["tau"], visit["treatment"], visit["outcome"]) for visit in stored_visits(console)] == [
        (310, first["treatment"], 19),
        (335, "none", 26.5),
        (340, third["treatment"], 18),
    ]


def test_every_interval_is_drawn_on_one_axis(console):
    console.open(*PATIENT_PAGE)
    options = recommend(console, {"tau": 310})["options"]
    bars = console.rows("Recommendation").locator(".whisker")
    places = bars.evaluate_all("bars => bars.flatMap(bar => [bar.x1.baseVal.value, bar.x2.baseVal.value])")
    ends = [end for option in options for end in option["interval"]]
    slope = (max(places) - min(places)) / (max(ends) - min(ends))
    assert slope > 0
    for place, end in zip(places, ends, strict=True):
        assert abs(place - min(places) - slope * (end - min(ends))) < 0.5


def test_errors_appear_beside_their_field_and_a_far_value_can_be_confirmed(console):
    console.open(*PATIENT_PAGE)
    console.submit("Recommend", {"age": "7o", "tau": 31000})
    expect(console.field("age")).to_have_accessible_description(re.compile("Enter a number"))

    console.submit_refused(422, "Recommend", {"age": 70})
    expect(console.field("tau")).to_have_accessible_description(re.compile("far outside"))
    expect(console.field("tau")).to_be_focused()
    expect(console.field("age")).to_have_value("70")

    console.field("It is right").check()
    recommend(console)
    assert stored_visits(console)[0]["context"] == {"age": 70, "tau": 31000}


def test_an_exclusion_replaces_the_recommendation_on_the_screen(console):
    console.open(*PATIENT_PAGE)
    console.page.get_by_text("Leave out a treatment").click()
    recommend(console, {"tau": 310, "Leave out at this visit": "none"})
    donepezil = console.rows("Recommendation").filter(has_text="donepezil")
    expect(donepezil).to_have_count(2)

    console.in_dialog("Standing exclusions", "Save exclusions", {"Treatment or ingredient": "donepezil"})
    expect(donepezil).to_have_count(0)
    assert {"none", "donepezil_5mg"} <= set(stored_visits(console)[0]["recommendation"]["excluded"])

    console.server.expect(200, "PUT", f"{PATIENT}/exclusions", json={"exclusions": ["donepezil", "galantamine"]})
    console.page.reload()
    expect(console.card("Recommendation")).to_contain_text("Recommend again")
    expect(console.rows("Recommendation")).to_have_count(0)


def test_a_visit_is_corrected_and_voided_and_the_patient_erased(console):
    enter_history(console, 3)
    console.open_as_admin(*PATIENT_PAGE)
    console.in_dialog("Correct visit 1", "Save correction", {OUTCOME: 30, "tau": "", "age": 81})
    console.in_dialog("Void visit 3", "Void visit")
    console.page.reload()
    assert recommend(console)["visit"] == 4
    facts = [(visit["context"], visit["outcome"]) for visit in stored_visits(console)]
    assert facts == [({"age": 81}, 30), ({"tau": 300}, 21), ({}, None)]

    console.in_dialog("Erase", "Erase patient", {"Type the patient's id": "p1"})
    expect(console.card("Patients")).to_contain_text("no patients yet")


def test_a_far_date_can_be_confirmed_in_a_question_and_in_a_correction(console):
    console.open(*PATIENT_PAGE)
    console.page.get_by_text("or set the time").click()
    console.submit_refused(422, "Recommend", {"When": "2150-06-15T12:00"})
    expect(console.field("When")).to_have_accessible_description(re.compile("This is in 2150, over 50 years"))
    console.field("It is right").check()
    recommend(console)
    # Asking again, as an exclusion does, needs no second confirmation.
    console.in_dialog("Standing exclusions", "Save exclusions", {"Treatment or ingredient": "donepezil"})
    assert stored_visits(console)[0]["at"].startswith("2150-06")

    console.submit("Record visit", {OUTCOME: 20})
    console.submit("Correct visit 1")
    console.submit_refused(422, "Save correction", {"When": "1950-06-15T12:00"})
    expect(console.field("When")).to_be_focused()
    console.field("It is right").check()
    console.submit("Save correction")
    expect(console.rows("History")).to_contain_text(["15 Jun 1950"])


def test_an_undated_visit_shows_no_date_until_it_is_given_one(console):
    console.server.expect(200, "PUT", f"{PATIENT}/visits", json=[{"treatment": "none"}, {"context": {"tau": 300}}])
    console.open(*PATIENT_PAGE)
    expect(console.rows("History")).to_contain_text(["undated", "undated"])
    expect(console.card("What happened after visit 1?")).to_contain_text("none was given.")
    expect(console.field("When")).to_have_value("")

    console.submit("Correct visit 1")
    expect(console.field("When")).to_have_value("")
    console.submit("Save correction", {OUTCOME: 20})
    expect(console.page.locator("dialog")).to_have_count(0)
    assert stored_visits(console)[0]["undated"]

    console.in_dialog("Correct visit 1", "Save correction", {"When": "2024-06-15T12:00"})
    expect(console.rows("History")).to_contain_text(["undated", "15 Jun 2024"])
    assert "undated" not in stored_visits(console)[0]


def test_an_id_that_looks_like_another_needs_confirming_on_either_first_write(console):
    console.server.ask("ab1")
    console.open("programs", "alzheimer", "patients", "AB1")
    console.submit_refused(409, "Recommend", {"tau": 310})
    expect(console.page.get_by_role("alert")).to_contain_text('"AB1" is new, and looks like "ab1", who has a chart.')
    expect(console.field("This is another person")).to_be_in_viewport()
    console.submit_refused(409, "Recommend")
    expect(console.page.locator("form[aria-busy]")).to_have_count(0)
    console.field("This is another person").check()
    console.submit("Recommend")
    expect(console.heading("Recommendation")).to_be_focused()

    console.go("programs", "alzheimer", "patients", "ab 1")
    expect(console.heading("ab 1")).to_be_visible()
    console.submit("Standing exclusions")
    console.submit_refused(409, "Save exclusions", {"Treatment or ingredient": "donepezil"})
    console.field("This is another person").check()
    # The confirmation outlasts a refusal of something else.
    console.submit_refused(422, "Save exclusions", {"Treatment or ingredient": "donepezl"})
    expect(console.field("Treatment or ingredient")).to_have_attribute("aria-invalid", "true")
    console.submit("Save exclusions", {"Treatment or ingredient": "donepezil"})
    expect(console.page.get_by_text("excluded: donepezil")).to_be_visible()
    assert len(console.server.expect(200, "GET", f"{PROGRAM}/patients")["items"]) == 3


def test_a_stale_page_overwrites_nothing(console):
    console.open(*PATIENT_PAGE)
    recommend(console)
    console.server.expect(200, "PATCH", f"{PATIENT}/visits/1", json={"treatment": "none", "outcome": 22})
    console.submit_refused(412, "Record visit", {OUTCOME: 19})
    expect(console.field(OUTCOME)).to_have_value("19")
    console.submit("Reload the chart")
    expect(console.heading("Visit 2")).to_be_visible()
    assert stored_visits(console)[0]["outcome"] == 22


def test_a_long_chart_is_found_and_shown_a_page_at_a_time(console):
    enter_history(console, 1000)
    console.server.ask("q1")
    console.open("programs", "alzheimer")
    console.fill({"Patient id": "p"})
    expect(console.rows("Patients")).to_have_count(1)
    console.follow("p1")
    numbers = console.rows("History").get_by_role("rowheader")
    expect(numbers).to_have_text([str(visit) for visit in range(1000, 980, -1)])
    console.fill({"Visits": "1 to 20"})
    expect(numbers).to_have_text([str(visit) for visit in range(20, 0, -1)])


def test_a_planner_shows_its_many_options_and_forecasts_plans(console):
    console.open("programs", "hiv", "patients", "p1")
    console.submit("Fill in an example")
    console.submit("Recommend")
    expect(console.card("Recommendation")).to_contain_text("Long term")
    [visit] = console.server.expect(200, "GET", "/v1/programs/hiv/patients/p1")["visits"]
    options = [option["treatment"] for option in visit["recommendation"]["options"]]
    console.submit(f"Show all {len(options)} options")
    expect(console.rows("Recommendation")).to_have_count(len(options))

    for button in ["Compare plans", "Add a visit", "Forecast"]:
        console.submit(button)
    steps = console.card("Forecasts").get_by_role("rowheader")
    expect(steps).to_have_text([treatment for treatment in options[:3] for _ in range(4)])


def test_one_click_treats_a_simulated_patient(console):
    console.open()
    console.follow("Treat a simulated patient")
    summary = console.card("Simulated patient 10")
    expect(summary.get_by_text(re.compile(r"^([2-9]|\d\d) of 30$"))).to_be_visible()
    console.page.get_by_role("slider").press("End")
    expect(summary).to_contain_text("30 of 30")

    rounds = console.server.expect(200, "POST", f"{PROGRAM}/walkthroughs", json={"seed": 10, "rounds": 30})["rounds"]
    expect(summary).to_contain_text(f"Truly best{rounds[-1]['best_treatment']}")
    expect(console.card("What the model believes").locator(".truth")).to_have_count(len(rounds[-1]["options"]))
    assert console.server.expect(200, "GET", f"{PROGRAM}/patients")["items"] == []

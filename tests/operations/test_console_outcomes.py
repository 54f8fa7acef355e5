"""The console, with other kinds of outcome and with several at once. The tables are made up."""

import random
import re

from playwright.sync_api import expect

pytest_plugins = ["browser"]

LEVELS = ["none", "mild", "severe"]


def trial():
    """`strong` puts off the event, and is the more toxic."""
    chance, lines = random.Random(1), ["drug,days,died,tox"]
    for drug, mean, toxicity in [("strong", 300, [1, 2, 7]), ("gentle", 100, [7, 2, 1])] * 80:
        time, end = chance.expovariate(1 / mean), chance.uniform(200, 600)
        lines.append(f"{drug},{min(time, end) + 1:.0f},{int(time < end)},{chance.choices(LEVELS, toxicity)[0]}")
    return "\n".join(lines).encode()


def ranking(console):
    return console.options.get_by_role("rowheader")


def test_a_time_and_a_scale_go_from_a_table_to_a_chart(console):
    def stored():
        visit = console.server.expect(200, "GET", "/v1/programs/trial/patients/p1")["visits"][0]
        return visit["outcome"], visit.get("event"), visit.get("outcomes")

    console.open_as_admin("datasets")
    console.choose_file("trial.csv", trial())
    roles = {"Role of drug": "Treatment", "Role of days": "Outcome", "A better outcome is": "Higher"}
    console.submit_refused(422, "Save dataset", roles)
    expect(console.field("Kind of outcome")).to_be_focused()
    console.fill({"Role of died": "Event, of a time outcome", "Horizon": 365})
    console.fill({"Role of tox": "Secondary outcome, lower is better", "tox: Kind of outcome": "Ordered scale"})
    console.submit("Save dataset", {"tox: Levels": "none, mild, severe"})
    kinds = [re.compile("Time to an event.*Horizon: 365"), re.compile("Ordered scale.*none < mild < severe")]
    expect(console.rows("As it was read")).to_contain_text(kinds)

    console.in_dialog("Train a model", "Train")
    console.follow("Read the model card")
    expect(console.rows("Outcomes")).to_contain_text(kinds)
    console.submit("Activate")
    console.submit("Activate", {"Program": "trial"})
    expect(console.field("Weight of tox")).to_have_accessible_description(re.compile("This is needed"))
    console.submit("Activate", {"Weight of tox": 5})
    expect(console.card("Model")).to_contain_text("Weights: tox 5")

    console.go("programs", "trial", "patients", "p1")
    console.submit("Recommend")
    expect(ranking(console)).to_contain_text(["strong", "gentle"])
    for text in ["Risk of died by 365", "Chance of each level of tox"]:
        expect(console.card("Recommendation")).to_contain_text(text)
    console.submit("Record visit", {"Event (died)": "Censored"})
    expect(console.field("Event (died)")).to_have_accessible_description(re.compile("needs its time"))
    console.submit("Record visit", {"Time (days)": 120})
    console.submit("Record outcome", {"Outcome (tox)": "mild"})
    expect(console.rows("History")).to_contain_text(["120 (censored)mild"])
    assert stored() == (120, False, {"tox": "mild"})

    correction = {"Time (days)": 150, "Event (died)": "Event happened", "Outcome (tox)": ""}
    console.in_dialog("Correct visit 1", "Save correction", correction)
    assert stored() == (150, True, None)


def test_a_moved_weight_ranks_as_the_server_does_once_it_is_saved(console):
    def chart():
        return console.server.expect(200, "GET", "/v1/programs/depression/patients/p1")

    def treatments(found):
        return [option["treatment"] for option in found["visits"][-1]["recommendation"]["options"]]

    console.open("programs", "depression", "patients", "p1")
    console.submit("Fill in an example")
    console.submit("Recommend")
    expect(ranking(console)).to_have_count(5)
    before, card = chart(), console.card("Recommendation")

    console.page.get_by_role("slider").press("End")
    expect(card).to_contain_text("belong to the stored weights: side_effects 1")
    expect(ranking(console)).not_to_contain_text(treatments(before))
    console.submit("Reset")
    expect(ranking(console)).to_contain_text(treatments(before))

    console.fill({"Weight of side_effects": 20})
    tried = [name.removesuffix("recommended") for name in ranking(console).all_text_contents()]
    assert chart() == before
    console.submit("Save for this patient")
    expect(console.page.get_by_text("own weights: side_effects 20")).to_be_visible()
    expect(card).not_to_contain_text("stored weights")
    assert treatments(chart()) == tried

    console.in_dialog("Weights", "Save weights", {"Weight of side_effects": ""})
    expect(console.field("Weight of side_effects")).to_have_value("1")
    assert "weights" not in chart()


def test_a_side_effect_is_confirmed_and_shows_in_reasons_forecasts_and_monitoring(console):
    console.open_as_admin("programs", "depression", "patients", "p1")
    console.submit("Recommend")
    console.submit_refused(422, "Record visit", {"Outcome (side_effects)": 500})
    expect(console.field("Outcome (side_effects)")).to_be_focused()
    console.field("It is right").check()
    console.submit("Record visit")
    console.in_dialog("Correct visit 1", "Save correction", {"Outcome (side_effects)": 9})
    console.submit("Recommend")
    expect(console.card("Recommendation").get_by_role("listitem")).to_contain_text(["Visit 1: side_effects 9 on"])
    console.submit("Compare plans")
    console.submit("Forecast")
    expect(console.card("Forecasts").get_by_role("row", name="2 visits later")).to_contain_text(" to ")

    console.go("programs", "depression", "monitoring")
    expect(console.rows("Secondary outcomes")).to_contain_text(["9.00"])
    console.in_dialog("Settings", "Save settings", {"Weight of side_effects": 2.5})
    expect(console.card("Model")).to_contain_text("Weights: side_effects 2.5")

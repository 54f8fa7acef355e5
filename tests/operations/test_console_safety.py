"""The console's roles, its handling of other people's text, and other origins."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from console import with_and_without_tokens
from playwright.sync_api import expect
from server import API_TOKEN, PROGRAM

pytest_plugins = ["browser"]


def markup(word):
    return f"<img src=x onerror=alert({word})>"


def test_a_link_to_a_patient_survives_signing_in_by_keyboard(console):
    patient = "ward 7/bed #2 100%?"
    console.go("programs", "alzheimer", "patients", patient)
    token = console.field("Token")
    expect(token).to_be_focused()
    token.fill("wrong")
    token.press("Enter")
    expect(console.page.get_by_text("does not know that token")).to_be_visible()
    token.fill(API_TOKEN)
    token.press("Enter")
    expect(console.heading(patient)).to_be_focused()

    console.field("tau").press("Enter")
    expect(console.heading("Recommendation")).to_be_focused()
    assert [item["patient"] for item in console.server.expect(200, "GET", f"{PROGRAM}/patients")["items"]] == [patient]

    console.submit("Sign out")
    expect(token).to_be_visible()
    expect(console.heading(patient)).to_be_hidden()
    assert console.page.evaluate("sessionStorage.length + localStorage.length + document.cookie.length") == 0


def test_a_clinicians_token_opens_no_page_for_admins(console):
    console.open("models")
    expect(console.heading("For admins only")).to_be_visible()
    expect(console.page.get_by_role("navigation").get_by_role("link")).to_have_text(["Programs"])


def test_markup_in_names_shows_as_text(console):
    patient, feature, outcome, treatment = map(markup, ["patient", "feature", "outcome", "treatment"])

    def expect_as_text(name):
        expect(console.page.locator("main").get_by_text(name).locator("visible=true").first).to_be_visible()
        expect(console.page.locator("main img")).to_have_count(0)

    rows = "".join(f"{treatment if row % 2 else 'plain'},{row % 7},{row % 5 + 9 * (row % 2)}\n" for row in range(120))
    console.open_as_admin("datasets")
    console.choose_file(markup("file"), f"drug,{feature},{outcome}\n{rows}".encode())
    expect_as_text(treatment)
    roles = {"Role of drug": "Treatment", f"Role of {feature}": "Feature", f"Role of {outcome}": "Outcome"}
    console.submit("Save dataset", roles | {"A better outcome is": "Higher"})
    expect(console.rows("Features")).to_contain_text([feature])
    console.in_dialog("Train a model", "Train")
    console.follow("Read the model card")
    expect(console.report).to_contain_text(treatment)
    expect_as_text(treatment)
    console.in_dialog("Activate", "Activate", {"Program": "marked"})
    expect_as_text(outcome)

    console.follow("Patients")
    console.submit("Open chart", {"Patient id": patient})
    console.submit("Recommend", {feature: 3})
    expect(console.rows("Recommendation").first).to_contain_text(treatment)
    console.submit("Record visit", {"Treatment given": treatment, f"Outcome ({outcome})": 11})
    expect(console.rows("History")).to_contain_text([treatment])
    expect_as_text(patient)
    console.follow("marked")
    expect(console.rows("Patients")).to_contain_text([patient])


@pytest.fixture
def other_site(tmp_path):
    """A folder, and the address at which another loopback port serves it."""
    folder = tmp_path / "site"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


@with_and_without_tokens
def test_another_origin_cannot_submit_a_form(console, other_site):
    console.open_as_admin()
    folder, address = other_site
    target = f"{console.server.url}{PROGRAM}/patients/p1/recommendations"
    # Sent as plain text, this field is a valid question: {"context": {"sex": "="}}.
    field = """<input name='{"context": {"sex": "' value='"}}'>"""
    (folder / "index.html").write_text(f"<form method=post enctype=text/plain action={target}>{field}<button>Send")

    page = console.page.context.new_page()
    page.goto(address)
    with page.expect_response(target) as answer:
        page.get_by_role("button").click()
    assert answer.value.status == (401 if console.server.has_tokens else 403)
    assert console.server.expect(200, "GET", f"{PROGRAM}/patients")["items"] == []

"""The console, used as a person uses it: by labels, roles and visible text."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from server import ADMIN_TOKEN, API_TOKEN

MADE_UP = "Trained on made-up patients"

with_and_without_tokens = pytest.mark.parametrize("console", [True, False], ids=["tokens", "no_tokens"], indirect=True)


def upload_table(server, treatments):
    """The id of a dataset in which these were given in turn."""
    rows = "".join(f"{name},{row % 7},{row % 5}\n" for row, name in enumerate(treatments * 60))
    meaning = {"treatment": "drug", "outcome": "score", "goal": "maximize", "features": "age"}
    return server.expect(201, "POST", "/admin/datasets", params=meaning, data=f"drug,age,score\n{rows}".encode())["id"]


def train(server, treatments, **settings):
    """The id of a model of these treatments."""
    request = {"dataset": upload_table(server, treatments), **settings}
    return server.finished_job(server.expect(202, "POST", "/admin/train", json=request))["result"]["model"]


class Console:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.errors, self.urls, self.expected_refusals = [], [], []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.urls.append(request.url))
        page.on("framenavigated", lambda frame: self.urls.append(frame.url))

    def go(self, *parts):
        self.page.goto(f"{self.server.url}/#/" + "/".join(quote(part, safe="") for part in parts))

    def open(self, *parts, token=API_TOKEN):
        self.go(*parts)
        if self.server.has_tokens:
            self.submit("Sign in", {"Token": token})
            expect(self.button("Sign out")).to_be_visible()

    def open_as_admin(self, *parts):
        self.open(*parts, token=ADMIN_TOKEN)

    @property
    def front(self):
        """The dialog if one is open, and otherwise the page."""
        return self.page.locator("body:not(:has(dialog[open])), dialog[open]")

    @property
    def report(self):
        return self.page.get_by_role("article").locator("body:visible")

    @property
    def options(self):
        """The recommendation's rows, without those of a scale's levels."""
        return self.card("Recommendation").locator(".options tbody tr")

    def field(self, label):
        return self.front.get_by_label(label, exact=True)

    def button(self, name):
        return self.front.get_by_role("button", name=name, exact=True)

    def heading(self, name):
        return self.page.get_by_role("heading", name=name, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def rows(self, title):
        return self.card(title).locator("tbody tr")

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def fill(self, values):
        for label, value in values.items():
            field = self.field(label)
            if field.evaluate("control => control.tagName") == "SELECT":
                field.select_option(str(value))
            else:
                field.fill(str(value))

    def submit(self, button, values=None):
        # The form before it may still be showing, with a field of the same name.
        self.button(button).wait_for()
        self.fill(values or {})
        self.button(button).click()

    def in_dialog(self, opener, button, values=None):
        self.button(opener).click()
        self.submit(button, values)
        expect(self.page.locator("dialog")).to_have_count(0)

    def submit_refused(self, status, button, values=None):
        """Chromium logs every refusal as an error, so each must be foreseen."""
        self.expected_refusals.append(status)
        with self.page.expect_response(lambda response: response.status == status):
            self.submit(button, values)

    def choose_file(self, name, content):
        self.page.locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "text/plain", "buffer": content}
        )

    def check_conduct(self):
        assert len(self.errors) == len(self.expected_refusals), self.errors
        for error, status in zip(self.errors, self.expected_refusals, strict=True):
            assert f"status of {status}" in error
        assert [url for url in self.urls if not url.startswith(f"{self.server.url}/")] == []
        assert [url for url in self.urls if ADMIN_TOKEN in url or API_TOKEN in url] == []

"""Fixtures that open the console in the system's Chromium. No browser is downloaded."""

import shutil

import pytest
from console import Console
from playwright.sync_api import expect, sync_playwright
from server import Server

PATIENCE_MS = 30_000
# A request for another host is still recorded, and never leaves the machine.
ARGUMENTS = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=ARGUMENTS)


@pytest.fixture
def console(request, chromium, tmp_path):
    """Every test ends by checking for errors, for requests to other hosts, and for a token in a URL."""
    with Server(tmp_path, tokens=getattr(request, "param", True)) as server, chromium.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        console = Console(context.new_page(), server)
        yield console
        console.check_conduct()

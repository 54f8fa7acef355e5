"""The API's viewer, in a real browser."""

import json
import re
import shutil
import subprocess

import pytest


def render(url, folder):
    """The page once its scripts have run, and every address that it asked for."""
    log = folder / "network.json"
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
    # A request for another host is still logged, and never leaves the machine.
    command += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    command += ["--disable-background-networking", f"--user-data-dir={folder / 'profile'}", f"--log-net-log={log}"]
    command += ["--virtual-time-budget=10000", "--dump-dom", url]
    page = subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout
    requests = [event.get("params", {}) for event in json.loads(log.read_text())["events"]]
    # The browser's own background requests have no origin.
    return page, {request["url"] for request in requests if request.get("initiator", "").startswith("http")}


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_docs_show_every_route_and_ask_only_the_server(server, tmp_path):
    page, asked = render(f"{server.url}/docs", tmp_path)
    routes = set(re.findall(r"^  (/\S+):$", server.call("GET", "/openapi.yaml").text, re.MULTILINE))
    assert routes
    assert set(re.findall(r'data-path="([^"]+)"', page)) == routes
    assert f"{server.url}/openapi.yaml" in asked
    assert [url for url in asked if not url.startswith(f"{server.url}/")] == []

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sightbench as sb


@pytest.fixture(scope="session")
def answers():
    """A plain table for task_size with the first `right` of its 1,000 answers right."""
    data = sb.load_dataset("cvr", "task_size", split="test")
    key = pd.DataFrame({"id": data["id"][:], "choice": data["label"][:], "train_size": 0})

    def write(path, right, rows=1000):
        wrong = key.index >= right
        key.assign(choice=(key["choice"] + wrong) % 4)[:rows].to_csv(path, index=False)
        return path

    return write


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The address of `sightbench serve`, with an empty store."""
    folder = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-m", "sightbench", "serve", "--store", folder / "store"]
    # Should a test send it search predictions, no download may leave this machine.
    environment = os.environ | {"SIGHTBENCH_MIRROR": "http://127.0.0.1:9"}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = os.environ.get("SIGHTBENCH_CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("no chromium on PATH; set SIGHTBENCH_CHROMIUM to a browser")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(server, browser):
    """Open the page, on the shared server or on the one `at` another address.

    A request to another host, an HTTP 500, an error in the console or a dialog fails the test,
    unless it matches one of the patterns that the test adds to `visit.expected`.
    """
    contexts, mishaps = [], []

    def refuse(route):
        mishaps.append(f"request to {route.request.url}")
        route.abort()

    def dismiss(dialog):
        mishaps.append(f"dialog {dialog.message}")
        dialog.dismiss()

    def check_status(response):
        if response.status >= 500:
            mishaps.append(f"HTTP {response.status} from {response.url}")

    def check_console(message):
        if message.type == "error":
            mishaps.append(f"console error {message.text} at {message.location.get('url')}")

    def open_page(query="", phone=False, dark=False, at=server):
        context = browser.new_context(
            viewport={"width": 390, "height": 844} if phone else {"width": 1280, "height": 900},
            color_scheme="dark" if dark else "light",
            permissions=["clipboard-read", "clipboard-write"],
        )
        contexts.append(context)
        context.set_default_timeout(60_000)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: mishaps.append(f"script error {error}"))
        page.on("dialog", dismiss)
        page.on("response", check_status)
        page.on("console", check_console)
        page.goto(at + query)
        return page

    open_page.expected = []
    yield open_page
    for context in contexts:
        context.close()
    assert not [text for text in mishaps if not any(re.search(p, text) for p in open_page.expected)]


@pytest.fixture
def page(visit):
    return visit()


@pytest.fixture
def slow_down():
    """From now on, each of a page's requests takes a third of a second or more."""

    def throttle(page):
        speeds = {"downloadThroughput": 400_000, "uploadThroughput": 100_000}
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        session.send(
            "Network.emulateNetworkConditions", {"offline": False, "latency": 350, **speeds}
        )

    return throttle


@pytest.fixture
def screenshot():
    """Check that a page does not scroll sideways, and save it under SIGHTBENCH_SCREENSHOTS."""

    def take(page, name):
        if folder := os.environ.get("SIGHTBENCH_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)
        # Gradio's container hides what overflows it, so the document's width would not tell.
        excess = page.evaluate(
            """Math.max(...[...document.querySelectorAll("html, .gradio-container")].map(
                (each) => each.scrollWidth - each.clientWidth))"""
        )
        assert excess <= 0, f"{name} is {excess} pixels wider than the screen"

    return take

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import sightbench as sb


@pytest.fixture(scope="session")
def answers():
    """A plain table for task_size with the first `right` of its 1,000 answers right."""
    data = sb.load_dataset("cvr", "task_size", split="test")
    key = pd.DataFrame({"id": data["id"][:], "choice": data["label"][:]})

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


@pytest.fixture
def page(server):
    from playwright.sync_api import expect, sync_playwright

    chromium = os.environ.get("SIGHTBENCH_CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("no chromium on PATH; set SIGHTBENCH_CHROMIUM to a browser")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1400, "height": 1600})
        page.goto(server)
        yield page
        browser.close()

"""Write the README's picture of the leaderboard: python docs/screenshot.py

It needs the dev extra, and Chromium on PATH or in SIGHTBENCH_CHROMIUM.
"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from sightbench.board import Leaderboard
from sightbench.space.server import launch

PICTURE = Path(__file__).parent / "pictures" / "leaderboard.png"
WIDTH = 1200
MARGIN = 8


def first_screen(address: str) -> bytes:
    chromium = os.environ.get("SIGHTBENCH_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200})
        page.goto(address)
        cards = page.locator("#view-overview .sb-cards").bounding_box(timeout=60_000)
        height = cards["y"] + cards["height"] + MARGIN
        return page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as uploads:
        server = launch(Leaderboard(), Path(uploads))
        try:
            png = first_screen(server.local_url)
        finally:
            server.close()
    Image.open(io.BytesIO(png)).quantize(method=Image.Quantize.FASTOCTREE).save(
        PICTURE, optimize=True
    )

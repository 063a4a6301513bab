"""Starter kits: a config's stimuli and a template table in one zip, for users without Python."""

from __future__ import annotations

import zipfile
from pathlib import Path

from sightbench.core import files
from sightbench.core.version import VERSION
from sightbench.views import starter_kits

_SENDING = """
Sending it in

Save the table as CSV or xlsx. On the leaderboard's Submit tab, choose that file and type your
model's name. You see your scores before anything is stored. For a rank, answer every item.
"""


def kit_path(track: str, config: str) -> Path:
    return files.home() / "kits" / f"{track}-{config}-{VERSION}.zip"


def write_kit(track: str, config: str) -> None:
    with files.whole_file(kit_path(track, config)) as draft, zipfile.ZipFile(draft, "w") as kit:
        for name, content in starter_kits(track)[config](config):
            ending = _SENDING.encode() if name == "README.txt" else b""
            kit.writestr(f"{track}-{config}/{name}", content + ending)

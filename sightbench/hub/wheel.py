"""A wheel of the sightbench that is running. It needs no clone and no network."""

from __future__ import annotations

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Mapping
from functools import cache
from importlib import metadata, util
from pathlib import Path

from sightbench.core.errors import SightbenchError
from sightbench.core.version import VERSION

WHEEL_NAME = f"sightbench-{VERSION}-py3-none-any.whl"

_MAPPED = ("loaders", "metrics", "baselines", "space")
_CODE = ("**/*.py", "**/*.pyi", "**/*.css", "**/*.js", "**/*.svg", "**/*.jinja")
# Data files are named, so that data which someone keeps inside a clone stays there.
_DATA = (
    "py.typed",
    "core/references.bib",
    "loaders/brightness/betz2015.csv",
    "loaders/brightness/illusion_game.csv",
    "loaders/search/burden2025.csv",
    "loaders/search/pinned.json",
    "loaders/*/README.md",
    "metrics/*/README.md",
    "tracks/search/reported.json",
    "views/search/shelves.png",
)
_TAGS = "Wheel-Version: 1.0\nGenerator: sightbench\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def package_folders() -> Mapping[str, Path]:
    """Where each part lies, by its path in a wheel. In a clone they lie side by side."""
    specs = [util.find_spec(name) for name in ("sightbench", *(f"sightbench.{m}" for m in _MAPPED))]
    return {s.name.replace(".", "/"): Path(s.origin).parent for s in specs if s and s.origin}


def package_files() -> dict[str, bytes]:
    """The code and its data, without the leaderboard's rows."""
    found = {}
    for prefix, folder in package_folders().items():
        inside = [f"sightbench/{each}" for each in _DATA]
        data = [each.removeprefix(f"{prefix}/") for each in inside if each.startswith(f"{prefix}/")]
        for path in (path for pattern in (*_CODE, *data) for path in folder.glob(pattern)):
            found[f"{prefix}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    return found


def build_wheel(contents: Mapping[str, bytes]) -> bytes:
    """These files with the installation's own metadata. The same contents give the same bytes."""
    installed, info = _distribution(), f"sightbench-{VERSION}.dist-info"
    members = dict(sorted(contents.items()))
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        # An editable installation still has the version at which it was made.
        text = re.sub(r"(?m)^Version: .*", f"Version: {VERSION}", installed.read_text(name) or "")
        members[f"{info}/{name}"] = text.encode()
    members[f"{info}/WHEEL"] = _TAGS.encode()
    record = [f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return wheel.getvalue()


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def licence_text() -> bytes:
    return (_distribution().read_text("licenses/LICENSE") or "").encode()


def _distribution() -> metadata.Distribution:
    # A clone's own egg-info is found too, and lacks the licence.
    for installed in metadata.distributions(name="sightbench"):
        if installed.read_text("licenses/LICENSE"):
            return installed
    raise SightbenchError(
        "Publishing reads sightbench's requirements and licence from its installation, and there "
        "is none. In the sightbench folder, run: pip install ."
    )

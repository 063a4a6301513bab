"""A wheel of the sightbench that is running. It needs no clone, no build tool and no network."""

from __future__ import annotations

import base64
import hashlib
import io
import zipfile
from collections.abc import Mapping
from functools import cache
from importlib import metadata, util
from pathlib import Path

from sightbench.core.errors import SightbenchError
from sightbench.core.version import VERSION

WHEEL_NAME = f"sightbench-{VERSION}-py3-none-any.whl"

_MAPPED = ("loaders", "metrics", "baselines", "space")
_CODE = ("**/*.py", "**/*.css", "**/*.js", "**/*.svg")
# Data files are named, so that data which someone keeps inside a clone stays there.
_DATA = (
    "py.typed",
    "loaders/search/pinned.json",
    "metrics/*/README.md",
    "tracks/search/reported.json",
)
_FIELDS = ("Summary", "License-Expression", "Requires-Python", "Requires-Dist", "Provides-Extra")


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
    """The same contents give the same bytes."""
    installed, info = _distribution(), f"sightbench-{VERSION}.dist-info"
    fields = [("Metadata-Version", "2.4"), ("Name", "sightbench"), ("Version", VERSION)]
    fields += [
        (name, value) for name in _FIELDS for value in installed.metadata.get_all(name) or ()
    ]
    wheel = "Wheel-Version: 1.0\nGenerator: sightbench\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    members = {
        **dict(sorted(contents.items())),
        f"{info}/METADATA": "".join(f"{name}: {value}\n" for name, value in fields).encode(),
        f"{info}/WHEEL": wheel.encode(),
        f"{info}/entry_points.txt": (installed.read_text("entry_points.txt") or "").encode(),
        f"{info}/licenses/LICENSE": licence_text(),
    }
    record = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in members.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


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


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()

"""A wheel of the sightbench that is running. It needs no clone and no network."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from functools import cache
from importlib import metadata, util
from pathlib import Path

import tomlkit
from build import ProjectBuilder
from pyproject_hooks import quiet_subprocess_runner

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.version import VERSION

WHEEL_NAME = f"sightbench-{VERSION}-py3-none-any.whl"

_MAPPED = ("loaders", "metrics", "baselines", "space")
_CODE = ("**/*.py", "**/*.pyi", "**/*.css", "**/*.js", "**/*.svg", "**/*.jinja")
# Data files are named, so that data which someone keeps inside a clone stays there.
_DATA = (
    "py.typed",
    "loaders/brightness/betz2015.csv",
    "loaders/brightness/illusion_game.csv",
    "loaders/search/burden2025.csv",
    "loaders/search/pinned.json",
    "metrics/*/README.md",
    "tracks/search/reported.json",
)
_FIXED_TIME = 1_700_000_000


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
    installed = _distribution()
    extras: dict[str, list[str]] = {}
    for line in installed.requires or ():
        requirement, _, extra = line.partition("; extra == ")
        extras.setdefault(extra.strip("'\""), []).append(requirement.strip())
    project = {
        "name": "sightbench",
        "version": VERSION,
        "description": installed.metadata["Summary"],
        "license": installed.metadata["License-Expression"],
        "license-files": ["LICENSE"],
        "requires-python": installed.metadata["Requires-Python"],
        "dependencies": sorted(extras.pop("")),
        "optional-dependencies": {name: sorted(extras[name]) for name in sorted(extras)},
        "scripts": {point.name: point.value for point in installed.entry_points},
    }
    backend = {"requires": ["flit_core"], "build-backend": "flit_core.buildapi"}
    settings = tomlkit.dumps({"build-system": backend, "project": project}).encode()
    with tempfile.TemporaryDirectory() as source:
        for name, data in {
            **contents,
            "pyproject.toml": settings,
            "LICENSE": licence_text(),
        }.items():
            files.write_bytes(Path(source, name), data)
            os.utime(Path(source, name), (_FIXED_TIME, _FIXED_TIME))
        builder = ProjectBuilder(source, runner=quiet_subprocess_runner)
        return Path(builder.build("wheel", Path(source, "dist"))).read_bytes()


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

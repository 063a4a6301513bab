"""The tracks, by name. Each is a package here, with a module `track`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sightbench.core.errors import unknown_name

if TYPE_CHECKING:
    from sightbench.tracks.base import Track

TRACK_NAMES = ("cvr", "brightness", "search")


def get_track(name: str) -> Track[Any]:
    if name not in TRACK_NAMES:
        raise unknown_name("track", name, TRACK_NAMES)
    return import_module(f"{__name__}.{name}.track").TRACK


def all_tracks() -> list[Track[Any]]:
    return [get_track(name) for name in TRACK_NAMES]

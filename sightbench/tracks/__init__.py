"""The tracks, by name. Each is a package in which the same modules do the same jobs.

track        its name, configs and glossary, its data, and the way to the next two
jobs         what the runner has a model learn and answer
scoring      from a submission to a result

options      what a user may set
protocol     what a model gets, returns and may declare
submissions  what a submission holds

prediction_files
             optional. `recognises`, `config_of` and `read_plain`: from a user's own files to a
             submission

The modules beside the packages serve all tracks. How a track is shown is in `views`.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sightbench.core.errors import unknown_name

if TYPE_CHECKING:
    from sightbench.tracks.base import Track

TRACKS = {name: f"{__name__}.{name}" for name in ("cvr", "brightness", "search")}
"""Each track's package."""


def get_track(name: str) -> Track[Any]:
    if name not in TRACKS:
        raise unknown_name("track", name, TRACKS)
    return import_module(f"{TRACKS[name]}.track").TRACK


def all_tracks() -> list[Track[Any]]:
    return [get_track(name) for name in TRACKS]

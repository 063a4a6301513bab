"""The tracks, by name. Each is a package here, in which the same modules do the same jobs.

track        implements `base.Track`, through which everything else reaches it
options      what a user may set
protocol     what a model gets and returns
submissions  what a submission holds
running      from a model to a submission
plain        from a user's own files to a submission
scoring      from a submission to a result
figures      results, in matplotlib
pictures     the data, in matplotlib
gallery      items with the entries' answers, for Explore and `compare`
playground   what a visitor can try by hand
drawings     the SVG of those two

The modules beside the packages serve all tracks.
"""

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

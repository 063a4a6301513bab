"""A folder with one saliency map an image, which predicts every fixation on that image."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.core.text import NameFinder
from sightbench.loaders.search.data import SearchData
from sightbench.metrics.search.maps import PriorityMap, check_covers
from sightbench.readers.array_files import grey, read_array
from sightbench.readers.plain_files import MAP_SUFFIXES
from sightbench.tracks.search.next_fixation import follow
from sightbench.tracks.search.submissions import Outcome


def map_paths(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in MAP_SUFFIXES]


def find_maps(folder: Path, data: SearchData) -> dict[str, Path]:
    """By image. The map of `room.jpg` may be `room.png`, `room.jpg.npy` and so on."""
    images = NameFinder([*data.trials, *data.set_aside], f"image of {data.title}:")
    found: dict[str, Path] = {}
    for path in map_paths(folder):
        image = images.find(path.name, path)
        if (first := found.setdefault(image, path)) != path:
            raise SightbenchError(f"{first} and {path} are both maps of {image}. Remove one.")
    return {image: path for image, path in found.items() if image in data.trials}


def read_saliency(
    path: Path, image: str, data: SearchData, subjects: Collection[str], log_density: bool
) -> Outcome | None:
    """What the map gives each fixation of these subjects, or None if they made no saccade."""
    item, values = data.trials[image], read_array(path)
    if log_density and values.dtype.kind in "bu":
        raise SightbenchError(
            f"{path} holds grey levels, not log densities. Leave out --log-density, or save the "
            "log densities as .npy files."
        )
    while values.ndim > 2 and len(values) == 1:  # A network's batch and channel axes.
        values = values[0]
    if values.ndim == 3 and values.shape[2] <= 4:
        values = grey(values, str(path))
    if np.iscomplexobj(values):
        raise SightbenchError(f"{path} holds complex numbers. Save their magnitude.")
    priority = PriorityMap(values, str(path), log_density)
    check_covers(priority.shape, item.size, str(path))
    people = [each for each in data.people.get(image, ()) if each.subject in subjects]
    frame, window = item.size, data.receptive_size
    readings = follow(people, frame, window, lambda _: priority, str(path), ignores_history=True)
    return Outcome(image, frame, window, readings=readings) if readings else None

"""Where a model's search ends, and its claim to have found the target, by its fixations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError, listed, warn
from sightbench.loaders.search.data import Item, SearchData
from sightbench.metrics.search.scanpaths import GRID, Scanpath, hits, move_box


def checked_finds(
    scanpaths: Mapping[str, Sequence[Scanpath]], data: SearchData, source: object, recount: bool
) -> dict[str, list[Scanpath]]:
    """The scanpaths by image, each ended at its find or at the dataset's limit, as in a run.

    One that claims a find and makes none is refused, since its coordinates may be misread. With
    `recount` it becomes a failed search.
    """
    checked: dict[str, list[Scanpath]] = {image: [] for image in scanpaths}
    untrue = []
    for image, paths in scanpaths.items():
        for path in paths:
            item = data.trials[image]
            if path.found and not on_target(path, item, data).any():
                untrue.append(image)
            cut = replace(path, fixations=path.fixations[: data.limit])
            checked[image].append(ended(path, item, data) if path.found else cut)
    claim = (
        f"{source}: {len(untrue):,} of the searches marked as found have no fixation on the "
        f"dataset's target ({listed(dict.fromkeys(untrue), most=3)})"
    )
    if untrue and not recount:
        raise SightbenchError(
            f"{claim}. Check that X is the column and Y the row, and the frame and receptive size. "
            "If those are right, give --recount-finds to count these searches as failed."
        )
    if untrue:
        warn(f"{claim}, and count as failed.")
    return checked


def ended(path: Scanpath, item: Item, data: SearchData) -> Scanpath:
    """The search up to its find, or else to the dataset's limit."""
    finds = np.flatnonzero(on_target(path, item, data)[: data.limit])
    end = finds[0] + 1 if len(finds) else data.limit
    return replace(path, fixations=path.fixations[:end], found=len(finds) > 0)


def on_target(path: Scanpath, item: Item, data: SearchData) -> NDArray[np.bool_]:
    """A model states its own frame and window, so a second test bounds what those can gain it.

    The widest published window is IVSN's, with a margin of half a mean target. We allow twice that,
    but not on the classic displays, where finds decide the rank.
    """
    cell = item.size[0] // GRID[0], item.size[1] // GRID[1]
    rise, reach = map(max, data.receptive_size, data.mean_target_size, cell)
    slack = 1 if data.cells else 2
    stated = hits(path.fixations, move_box(item.box, item.size, path.frame), path.receptive_size)
    near = hits(path.in_pixels(item.size), item.box, (slack * rise, slack * reach))
    return stated & near

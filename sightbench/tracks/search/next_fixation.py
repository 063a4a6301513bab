"""Follow people's scanpaths, and record what the model's maps give each next fixation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightbench.core.errors import SightbenchError
from sightbench.core.stats import Floats
from sightbench.metrics.search.maps import PriorityMap
from sightbench.metrics.search.scanpaths import CELL, GRID, Fixations, Scanpath, Size, cells

READINGS = ("probability", "rank", "z", "cell_probability")


@dataclass(frozen=True)
class MapSummary:
    """What scoring needs of a map too large to keep: its reading at one entry, and its grid."""

    shape: Size
    cell: int
    reading: Floats
    on_grid: Floats
    source: str = ""

    def at(self, cells: NDArray[np.intp]) -> tuple[Floats, Floats, Floats]:
        if (cells != self.cell).any():
            raise SightbenchError(
                f"{self.source} was made for another scanpath than this person's in the maps' "
                "frame. Run the model again, following the dataset's own scanpaths."
            )
        probability, rank, z = np.repeat(self.reading[:, None], len(cells), axis=1)
        return probability, rank, z


Map = PriorityMap | MapSummary


@dataclass(frozen=True)
class Steps:
    """The fixations of one person that are scored, by their `index` in the recorded scanpath.

    The published scores use the scanpath in the model's frame, and `gain` uses it on the grid.
    Merging and cropping differ between the two, so a fixation may count for only one of them.
    """

    index: NDArray[np.intp]
    own: Fixations
    """The scanpath in the model's frame. `number` is each step's place in it, or 0 for none."""
    number: NDArray[np.intp]
    grid: Fixations
    """The scanpath on the grid. `grid_number` is each step's place in it, or 0 for none."""
    grid_number: NDArray[np.intp]


def steps_of(path: Scanpath, frame: Size, receptive_size: Size) -> Steps:
    grid, grid_firsts = path.followed(GRID, CELL)
    if (frame, receptive_size) == (GRID, CELL):
        number = np.arange(1, len(grid))
        return Steps(grid_firsts[1:], grid, number, grid, number)
    own, firsts = path.followed(frame, receptive_size)
    numbers = np.zeros((2, len(path)), dtype=np.intp)
    numbers[0, firsts] = np.arange(len(own))
    numbers[1, grid_firsts] = np.arange(len(grid))
    index = np.flatnonzero(numbers.any(axis=0))
    return Steps(index, own, numbers[0, index], grid, numbers[1, index])


@dataclass(frozen=True)
class Readings:
    """A row a scored fixation. `values` has the columns READINGS, and NaN where one is unused."""

    steps: list[tuple[str, int]]
    """The subject, and the fixation's index in that person's scanpath."""
    values: NDArray[np.float32]
    frame: Size
    receptive_size: Size
    map_shape: Size


def follow(
    paths: Sequence[Scanpath],
    frame: Size,
    receptive_size: Size,
    map_after: Callable[[Fixations], Map | None],
    place: str,
    *,
    ignores_history: bool = False,
    keep: Callable[[str, int, Any], None] | None = None,
) -> Readings | None:
    """Ask for one map a distinct history, and hold no more than one at a time.

    Fixations for which `map_after` gives None are left out. `keep` gets each map with the
    subject and the number of the fixation that it predicts. None if nothing was read.
    """
    plans = [steps_of(path, frame, receptive_size) for path in paths]
    steps = [
        (path.subject, index)
        for path, plan in zip(paths, plans, strict=True)
        for index in plan.index.tolist()
    ]
    if not steps:
        return None
    number = np.concatenate([plan.number for plan in plans])
    positions = np.concatenate([plan.own[plan.number] for plan in plans])
    grid_cells = cells(np.concatenate([plan.grid[plan.grid_number] for plan in plans]), GRID, GRID)
    values = np.full((len(steps), len(READINGS)), np.nan)
    was_read = np.zeros(len(steps), dtype=bool)
    shape = None
    for history, rows in _requests(paths, plans, frame, receptive_size, ignores_history):
        if (priority := map_after(history)) is None:
            continue
        if shape is None:
            shape, own_cells = priority.shape, cells(positions, frame, priority.shape)
        check_shape(priority.shape, shape, place)
        was_read[rows] = True
        own = [row for row in rows if number[row]]
        if own:
            values[own, :3] = np.transpose(priority.at(own_cells[own]))
        if not is_grid(frame, receptive_size, shape):
            values[rows, 3] = priority.on_grid[grid_cells[rows]]
        if keep:
            for row in own:
                keep(steps[row][0], int(number[row]), priority)
    if shape is None:
        return None
    values[np.concatenate([plan.grid_number for plan in plans]) == 0, 3] = np.nan
    kept = values[was_read].astype(np.float32)
    return Readings([*compress(steps, was_read)], kept, frame, receptive_size, shape)


def is_grid(frame: Size, receptive_size: Size, map_shape: Size) -> bool:
    """Whether `probability` is that of the grid's cell, so `cell_probability` is left empty."""
    return (frame, receptive_size, map_shape) == (GRID, CELL, GRID)


def check_shape(shape: Size, earlier: Size, place: str) -> None:
    if shape != earlier:
        raise SightbenchError(
            f"{place}: one map has shape {earlier} and another {shape}. "
            "Give all maps of a trial one shape."
        )


def _requests(
    paths: Sequence[Scanpath],
    plans: Sequence[Steps],
    frame: Size,
    receptive_size: Size,
    ignores_history: bool,
) -> list[tuple[Fixations, list[int]]]:
    """Each distinct history, with the rows that its map predicts."""
    requests: dict[bytes, tuple[Fixations, list[int]]] = {}
    row = 0
    for path, plan in zip(paths, plans, strict=True):
        for index, number in zip(plan.index.tolist(), plan.number.tolist(), strict=True):
            if number or ignores_history:
                history = plan.own[: max(number, 1)]
            else:
                so_far = replace(path, fixations=path.fixations[:index])
                history = so_far.followed(frame, receptive_size)[0]
            key = b"" if ignores_history else history.tobytes()
            requests.setdefault(key, (history, []))[1].append(row)
            row += 1
    return list(requests.values())


def joined(parts: Sequence[Readings | None], place: str) -> Readings | None:
    """Several people's readings of one trial."""
    present = [part for part in parts if part is not None]
    if not present:
        return None
    for part in present:
        check_shape(part.map_shape, present[0].map_shape, place)
    steps = [step for part in present for step in part.steps]
    return replace(present[0], steps=steps, values=np.concatenate([p.values for p in present]))

"""Checks of the inputs that the three search `evaluate` modules share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from sightbench.core.errors import SightbenchError
from sightbench.metrics.search.scanpaths import Fixations, Size, as_fixations
from sightbench.metrics.wrapping import finite_numbers, whole_numbers


def fixations(values: Any, name: str) -> Fixations:
    """From a list of [x, y], or from a scanpath of a dataset's row, which has `x` and `y`."""
    if isinstance(values, Mapping):
        x, y = (finite_numbers(values.get(axis), f"{name}[{axis!r}]") for axis in "xy")
        if x.ndim != 1 or x.shape != y.shape:
            raise SightbenchError(f"{name} must have the lists x and y, of one length.")
        values = np.column_stack([x, y])
    points = finite_numbers(values, name)
    if points.shape != (0,) and points.shape[1:] != (2,):
        raise SightbenchError(f"{name} must be a list of [x, y] fixations.")
    return as_fixations(points)


def scanpaths(values: Any, name: str) -> list[Fixations]:
    if not isinstance(values, list | tuple | np.ndarray):
        raise SightbenchError(f"{name} must be a list of scanpaths.")
    return [fixations(path, f"{name}[{index}]") for index, path in enumerate(values)]


def size(value: Any, name: str) -> Size:
    """[height, width], or one number for both."""
    if value is None or np.size(value) not in (1, 2):
        raise SightbenchError(f"Give {name} as [height, width].")
    sides = whole_numbers(np.ravel(value), name, 1)
    return int(sides[0]), int(sides[-1])


def item_names(count: int) -> list[str]:
    """Names that sort as the items stand."""
    return [f"{index:09}" for index in range(count)]

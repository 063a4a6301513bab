"""The image-blind mixture that sets the zero of `gain`, on the 24 × 32 grid.

Its four parts are the uniform distribution, a Gaussian at the centre, and a narrow and a wide
Gaussian at the last fixation.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sightbench.metrics.search.scanpaths import GRID, Fixations, cells, folds

EQUAL_WEIGHTS = np.full(4, 0.25)
_CELLS = GRID[0] * GRID[1]
_MOST_STEPS = 2000
_SETTLED = 1e-7


def _gaussian(row: float, column: float, sd_rows: float, sd_columns: float) -> NDArray[np.float64]:
    down = np.exp(-0.5 * ((np.arange(GRID[0]) - row) / sd_rows) ** 2)
    across = np.exp(-0.5 * ((np.arange(GRID[1]) - column) / sd_columns) ** 2)
    return np.outer(down / down.sum(), across / across.sum()).ravel()


@cache
def _parts() -> NDArray[np.float64]:
    """Probabilities indexed by last cell, part and next cell."""
    parts = np.empty((_CELLS, 4, _CELLS))
    parts[:, 0] = 1 / _CELLS
    parts[:, 1] = _gaussian(11.5, 15.5, 5, 7)
    for cell, (row, column) in enumerate(np.ndindex(GRID)):
        parts[cell, 2] = _gaussian(row, column, 2, 3)
        parts[cell, 3] = _gaussian(row, column, 5, 9)
    return parts


def _likelihoods(scanpaths: Iterable[Fixations]) -> NDArray[np.float64]:
    """What each part gives each fixation after the first, shaped (fixations, 4)."""
    visited = [cells(fixations, GRID, GRID) for fixations in scanpaths]
    if not visited:
        return np.empty((0, 4))
    last = np.concatenate([path[:-1] for path in visited])
    following = np.concatenate([path[1:] for path in visited])
    return _parts()[last, :, following]


def fit_blind(scanpaths: Iterable[Fixations]) -> NDArray[np.float64]:
    """The four weights, by EM on scanpaths of grid cells. Equal where there is no saccade."""
    likelihoods = _likelihoods(scanpaths)
    weights = EQUAL_WEIGHTS
    for _ in range(_MOST_STEPS if len(likelihoods) else 0):
        before = weights
        weights = before * ((1 / (likelihoods @ before)) @ likelihoods) / len(likelihoods)
        if np.abs(weights - before).max() < _SETTLED:
            break
    return weights


def blind_map(weights: NDArray[np.float64], fixations: Fixations) -> NDArray[np.float64]:
    """The distribution of the next cell after `fixations`, shaped (24, 32)."""
    return (weights @ _parts()[cells(fixations[-1:], GRID, GRID)[0]]).reshape(GRID)


def held_out_blind(
    scanpaths: Mapping[str, Sequence[Fixations]],
) -> dict[str, list[NDArray[np.float64]]]:
    """For each image and scanpath, the probability of every fixation after the first.

    Each image is scored with the weights of the other fold.
    """
    fold = folds(scanpaths)
    weights = [
        fit_blind(path for name in sorted(fold) if fold[name] != scored for path in scanpaths[name])
        for scored in (0, 1)
    ]
    return {
        name: [_likelihoods([path]) @ weights[fold[name]] for path in paths]
        for name, paths in scanpaths.items()
    }

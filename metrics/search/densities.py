"""Densities of fixations against which models are measured.

The blind mixture is the zero of `gain`. On the 24 × 32 grid, it mixes the uniform distribution, a
Gaussian at the centre, and a narrow and a wide Gaussian at the last fixation. The centre bias and
the gold standard are Gaussian kernel estimates.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from sightbench.core.stats import Floats
from sightbench.metrics.search.scanpaths import GRID, Fixations, Size, cells, folds

EQUAL_WEIGHTS = np.full(4, 0.25)
_CELLS = GRID[0] * GRID[1]
_MOST_STEPS = 2000
_SETTLED = 1e-7
FREE_VIEWING_SCREEN: Size = (1080, 1920)
_FOLDS = 5
_STRIDE = 5
_FEW_POINTS = 2000
_SMALL_MAP_BANDWIDTHS = np.logspace(-1, 1, 100)
_LARGE_MAP_BANDWIDTHS = np.linspace(15, 70, 200)
# The candidates behind ViSioNS's own centre-bias maps, so that IGhsp stays comparable.
_PUBLISHED_BANDWIDTHS = {
    (24, 32): _SMALL_MAP_BANDWIDTHS[15],
    (20, 32): _SMALL_MAP_BANDWIDTHS[12],
    (508, 564): _LARGE_MAP_BANDWIDTHS[18],
    (768, 1024): _LARGE_MAP_BANDWIDTHS[69],
}


def _gaussian(row: float, column: float, sd_rows: float, sd_columns: float) -> Floats:
    down = np.exp(-0.5 * ((np.arange(GRID[0]) - row) / sd_rows) ** 2)
    across = np.exp(-0.5 * ((np.arange(GRID[1]) - column) / sd_columns) ** 2)
    return np.outer(down / down.sum(), across / across.sum()).ravel()


@cache
def _blind_parts() -> Floats:
    """Probabilities indexed by last cell, part and next cell."""
    parts = np.empty((_CELLS, 4, _CELLS))
    parts[:, 0] = 1 / _CELLS
    parts[:, 1] = _gaussian(11.5, 15.5, 5, 7)
    for cell, (row, column) in enumerate(np.ndindex(GRID)):
        parts[cell, 2] = _gaussian(row, column, 2, 3)
        parts[cell, 3] = _gaussian(row, column, 5, 9)
    return parts


def _likelihoods(scanpaths: Iterable[Fixations]) -> Floats:
    """What each part gives each fixation after the first, shaped (fixations, 4)."""
    visited = [cells(fixations, GRID, GRID) for fixations in scanpaths]
    if not visited:
        return np.empty((0, 4))
    last = np.concatenate([path[:-1] for path in visited])
    following = np.concatenate([path[1:] for path in visited])
    return _blind_parts()[last, :, following]


def fit_blind(scanpaths: Iterable[Fixations]) -> Floats:
    """The blind mixture's weights, by EM on scanpaths of cells. Equal if there is no saccade."""
    likelihoods = _likelihoods(scanpaths)
    weights = EQUAL_WEIGHTS
    for _ in range(_MOST_STEPS if len(likelihoods) else 0):
        before = weights
        weights = before * ((1 / (likelihoods @ before)) @ likelihoods) / len(likelihoods)
        if np.abs(weights - before).max() < _SETTLED:
            break
    return weights


def blind_map(weights: Floats, fixations: Fixations) -> Floats:
    """The distribution of the next cell after `fixations`, shaped (24, 32)."""
    return (weights @ _blind_parts()[cells(fixations[-1:], GRID, GRID)[0]]).reshape(GRID)


def held_out_blind(
    scanpaths: Mapping[str, Sequence[Fixations]],
) -> dict[str, list[Floats]]:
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


def _kernel(at: Floats, centres: Floats, bandwidth: float) -> Floats:
    return np.exp(-0.5 * ((at[:, None] - centres) / bandwidth) ** 2)


def _density(points: Fixations, x: Floats, y: Floats, bandwidth: float) -> Floats:
    """The unnormalised estimate at every row of `y` and column of `x`."""
    columns, column_of = np.unique(points[:, 0], return_inverse=True)
    rows, row_of = np.unique(points[:, 1], return_inverse=True)
    counts = sparse.csr_array((np.ones(len(points)), (row_of, column_of)))
    return _kernel(y, rows, bandwidth) @ (counts @ _kernel(columns, x, bandwidth))


def kernel_density(points: Fixations, size: Size, bandwidth: float) -> Floats:
    """The estimate from (x, y) points at the centres of a map's entries, adding up to 1."""
    density = _density(points, np.arange(size[1]) + 0.5, np.arange(size[0]) + 0.5, bandwidth)
    total = density.sum()
    return density / total if total else np.full(size, 1 / density.size)


def _log_sums(tested: Fixations, fitted: Fixations) -> Callable[[float], Floats]:
    """The log of each tested point's sum of kernels, as a function of the bandwidth."""
    squares = ((tested[:, None] - fitted) ** 2).sum(axis=2)
    nearest = squares.min(axis=1)
    beyond = nearest[:, None] - squares
    return lambda width: (
        np.log(np.exp(beyond / (2 * width**2)).sum(axis=1)) - nearest / (2 * width**2)
    )


def _log_sums_of_many(tested: Fixations, fitted: Fixations) -> Callable[[float], Floats]:
    """The same by rows and columns, for points too many to take in pairs."""
    x, column_of = np.unique(tested[:, 0], return_inverse=True)
    y, row_of = np.unique(tested[:, 1], return_inverse=True)

    def log_sums(width: float) -> Floats:
        sums = _density(fitted, x, y, width)[row_of, column_of]
        logs = np.log(np.maximum(sums, 1e-300))
        for remote in np.flatnonzero(sums < 1e-250):
            logs[remote] = _log_sums(tested[remote, None], fitted)(width)[0]
        return logs

    return log_sums


def best_bandwidth(points: Fixations, size: Size) -> float:
    """The bandwidth with the best held-out likelihood in five contiguous folds.

    The candidates are ViSioNS's. They are searched by bisection, not tried one by one.
    """
    small = math.log(size[0] * size[1]) < 10
    candidates = _SMALL_MAP_BANDWIDTHS if small else _LARGE_MAP_BANDWIDTHS
    if len(points) < 2:
        return float(candidates[len(candidates) // 2])
    prepare = _log_sums if len(points) <= _FEW_POINTS else _log_sums_of_many
    parts = np.array_split(np.arange(len(points)), min(_FOLDS, len(points)))
    held_out = [prepare(points[part], np.delete(points, part, axis=0)) for part in parts]

    @cache
    def likelihood(index: int) -> float:
        width = float(candidates[index])
        return sum(sums(width).sum() for sums in held_out) - 2 * len(points) * math.log(width)

    low, high = 0, len(candidates) - 1
    if small:
        # Points that share a cell give the likelihood a second peak at narrow bandwidths.
        peak = max(range(0, len(candidates), _STRIDE), key=likelihood)
        low, high = max(low, peak - _STRIDE), min(high, peak + _STRIDE)
    best = bisect_left(
        range(high), True, low, key=lambda at: not likelihood(at) < likelihood(at + 1)
    )
    return float(candidates[best])


def center_bias(free_viewing: Fixations, size: Size) -> Floats:
    """The centre bias of that size, from CAT2000's fixations on their 1080 × 1920 screen."""
    screen = (FREE_VIEWING_SCREEN[1], FREE_VIEWING_SCREEN[0])
    points = np.trunc(free_viewing / screen * (size[1], size[0]))
    bandwidth = _PUBLISHED_BANDWIDTHS.get(size) or best_bandwidth(points, size)
    return kernel_density(points, size, bandwidth)

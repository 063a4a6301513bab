"""Gaussian kernel estimates of where people look: the centre bias and the gold standard."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sightbench.metrics.search.scanpaths import Fixations, Size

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

Floats = NDArray[np.float64]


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

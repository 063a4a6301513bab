"""A log-linear model of the next cell, from maps of the scene and the fixations so far.

A cell's log odds are a sum of entries of a few tables: by the length and direction of the saccade
that would reach it, by the turn that it would make, by its distance from each earlier fixation,
and, times each map's value there, by its distance from the eye and by the time in the trial.
The tables are linear between knots, and the values at the knots are the weights that are learned.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import njit
from scipy import sparse

from sightbench.baselines.search.grid import CELLS, COLUMNS, ROWS
from sightbench.metrics.search.scanpaths import GRID, Fixations, cells

_RING_RADII = np.array([0, 1, 2**0.5, 2, 5**0.5, 3, 3.6, *range(4, 12), *range(12, 40, 2)])
_RINGS = len(_RING_RADII)
_HEADINGS = 32
_TURNS = _HEADINGS // 2 + 1
_MEMORY = 12  # earlier fixations that still count
_STEPS = 12  # later saccades are treated as this one

_DOWN, _ACROSS = ROWS - ROWS[:, None], COLUMNS - COLUMNS[:, None]
_RING = np.searchsorted((_RING_RADII[1:] + _RING_RADII[:-1]) / 2, np.hypot(_DOWN, _ACROSS))
_HEADING = np.rint(np.arctan2(_DOWN, _ACROSS) / (2 * np.pi) * _HEADINGS).astype(int) % _HEADINGS
_GEOMETRY = np.stack([_RING, _HEADING]).astype(np.uint8)
"""By fixated cell and cell: the ring that it lies in, and its heading."""

# Where each table starts, in the order of `_knots_to_tables`.
_PACE = _RINGS * _HEADINGS
_TURN = _PACE + _STEPS * _RINGS
_RETURN = _TURN + _RINGS * _RINGS * _TURNS
_MAPS = _RETURN + _MEMORY * _RINGS

_LENGTH_KNOTS = (0, 1, 2, 3, 4.5, 7, 10, 15, 22, 38)
_NEARNESS_KNOTS = (1, 3, 6, 11, 22)
_RETURN_KNOTS = (0, 1, 2, 4, 8, 16, 38)
_AGE_KNOTS = (0, 1, 3, 11)
_STEP_KNOTS = (0, 1, 3, 11)

_EPOCHS, _BATCH, _RATE = 12, 128, 0.03
_RIDGE = 4.0


def _basis_functions(at: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """Linear interpolation from the knots to the points `at`, as a matrix."""
    return np.column_stack([np.interp(at, knots, unit) for unit in np.eye(len(knots))])


@cache
def _knots_to_tables(maps: int) -> sparse.csr_array:
    angle = np.arange(_HEADINGS) * 2 * np.pi / _HEADINGS
    direction = np.column_stack([np.cos(2 * angle), np.cos(4 * angle), np.sin(angle)])
    length, nearness = (
        _basis_functions(_RING_RADII, _LENGTH_KNOTS),
        _basis_functions(_RING_RADII, _NEARNESS_KNOTS),
    )
    step = _basis_functions(np.arange(_STEPS), _STEP_KNOTS)
    turn = _basis_functions(np.arange(_TURNS), (0, 2, 5, 11, 14, 16))
    tables = [
        np.hstack([np.kron(length, np.ones((_HEADINGS, 1))), np.kron(nearness, direction)]),
        np.kron(step, nearness),
        np.kron(_basis_functions(_RING_RADII, (1, 5, 14)), np.kron(nearness, turn)),
        np.kron(
            _basis_functions(np.arange(_MEMORY), _AGE_KNOTS),
            _basis_functions(_RING_RADII, _RETURN_KNOTS),
        ),
        np.kron(nearness, np.eye(maps)),
        np.kron(step, np.eye(maps)),
    ]
    return sparse.block_diag([sparse.csr_array(table) for table in tables], format="csr")


class LogLinear:
    """Before it is fitted, it prefers short saccades and new places, and has `map_weights`."""

    def __init__(self, map_weights: Sequence[float]) -> None:
        self._maps = len(map_weights)
        by_length = -1.5 * np.log1p(_LENGTH_KNOTS)
        by_length[0] = -8
        by_return = np.tile(np.interp(_RETURN_KNOTS, (0, 4), (-1, 0)), len(_AGE_KNOTS))
        by_map = np.tile(map_weights, len(_NEARNESS_KNOTS))
        last = np.concatenate([by_return, by_map, np.zeros(len(_STEP_KNOTS) * self._maps)])
        between = _knots_to_tables(self._maps).shape[1] - len(by_length) - len(last)
        self._initial = np.concatenate([by_length, np.zeros(between), last])
        self._adopt(self._initial)

    def _adopt(self, weights: np.ndarray) -> None:
        self.weights = weights
        self._tables = (_knots_to_tables(self._maps) @ weights).astype(np.float32)

    def predict(self, maps: np.ndarray, fixations: Fixations) -> np.ndarray:
        """The distribution of the next cell. `maps` is float32, shaped (768, maps)."""
        visited = cells(np.asarray(fixations), GRID, GRID)
        entries = np.empty((_MEMORY + 3, CELLS), np.uint16)
        probabilities, _ = _probabilities(self._tables, maps, visited, _GEOMETRY, entries)
        return probabilities.reshape(GRID)

    def fit(self, maps: Sequence[np.ndarray], scanpaths: Sequence[Sequence[Fixations]]) -> None:
        """Maximum likelihood by Adam, from each scene's maps and the scanpaths on it.

        A ridge draws the weights toward the initial ones. The order of the batches is fixed.
        """
        visited: list[int] = []
        spans = []
        for scene, paths in enumerate(scanpaths):
            for path in paths:
                first = len(visited)
                visited += cells(path, GRID, GRID).tolist()
                spans += [(scene, first, last) for last in range(first + 1, len(visited))]
        self._adopt(self._initial)
        if not spans:
            return
        saccades, stacked, all_visited = np.array(spans), np.stack(maps), np.array(visited)
        rng, tables_to_knots = np.random.default_rng(0), _knots_to_tables(self._maps).T
        batches = [
            batch
            for _ in range(max(_EPOCHS, 200 * _BATCH // max(len(spans), _BATCH)))
            for batch in np.array_split(rng.permutation(saccades), -(-len(spans) // _BATCH))
        ]
        mean, square = np.zeros_like(self.weights), np.zeros_like(self.weights)
        for done, batch in enumerate(batches, 1):
            by_entry = _gradient(self._tables, stacked, all_visited, batch, _GEOMETRY)
            gradient = tables_to_knots @ by_entry / len(batch)
            gradient += _RIDGE / len(spans) * (self.weights - self._initial)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**done) / (np.sqrt(square / (1 - 0.99**done)) + 1e-8)
            self._adopt(self.weights - _RATE * (1 - done / len(batches)) * direction)


@njit(cache=True, fastmath=True)
def _probabilities(
    tables: np.ndarray,
    maps: np.ndarray,
    visited: np.ndarray,
    geometry: np.ndarray,
    entries: np.ndarray,
) -> tuple[np.ndarray, int]:
    """The distribution, and how many rows of `entries` now say which table entries it used."""
    eye, step = visited[-1], min(len(visited), _STEPS) - 1
    ring, heading = geometry[0, eye], geometry[1, eye]
    for cell in range(CELLS):
        entries[0, cell] = ring[cell] * _HEADINGS + heading[cell]
        entries[1, cell] = _PACE + step * _RINGS + ring[cell]
    used = 2
    if len(visited) > 1:
        last_ring, last_heading = geometry[:, visited[-2], eye]
        for cell in range(CELLS):
            turn = abs(np.int32(heading[cell]) - np.int32(last_heading))
            rings = last_ring * _RINGS + ring[cell]
            entries[2, cell] = _TURN + rings * _TURNS + min(turn, _HEADINGS - turn)
        used = 3
    for age in range(min(len(visited) - 1, _MEMORY)):
        around = geometry[0, visited[-2 - age]]
        for cell in range(CELLS):
            entries[used, cell] = _RETURN + age * _RINGS + around[cell]
        used += 1

    by_map = tables[_MAPS:].reshape(_RINGS + _STEPS, -1)
    weights = by_map[:_RINGS] + by_map[_RINGS + step]
    logs = np.empty(CELLS)
    for cell in range(CELLS):
        total = np.float32(0)
        for index in range(maps.shape[1]):
            total += weights[ring[cell], index] * maps[cell, index]
        for row in range(used):
            total += tables[entries[row, cell]]
        logs[cell] = total
    odds = np.exp(logs - logs.max())
    return odds / odds.sum(), used


@njit(cache=True, fastmath=True)
def _gradient(
    tables: np.ndarray,
    maps: np.ndarray,
    visited: np.ndarray,
    saccades: np.ndarray,
    geometry: np.ndarray,
) -> np.ndarray:
    """The gradient of the saccades' summed negative log-likelihood, by table entry."""
    by_entry = np.zeros(len(tables))
    by_map = by_entry[_MAPS:].reshape(_RINGS + _STEPS, -1)
    entries = np.empty((_MEMORY + 3, CELLS), np.uint16)
    for scene, first, last in saccades:
        errors, used = _probabilities(tables, maps[scene], visited[first:last], geometry, entries)
        errors[visited[last]] -= 1
        ring = geometry[0, visited[last - 1]]
        by_ring = np.zeros((_RINGS, maps.shape[2]))
        for cell in range(CELLS):
            for row in range(used):
                by_entry[entries[row, cell]] += errors[cell]
            for index in range(maps.shape[2]):
                by_ring[ring[cell], index] += errors[cell] * maps[scene, cell, index]
        by_map[:_RINGS] += by_ring
        by_map[_RINGS + min(last - first, _STEPS) - 1] += by_ring.sum(axis=0)
    return by_entry

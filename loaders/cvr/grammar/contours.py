"""Closed outlines grown by midpoint displacement, and how unlike two of them look."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

BEARINGS = 72
_UNIT_RADIUS = 256
_MOST_VERTICES = 4096

# Outlines are visibly unlike when their radii differ by this share of the mean radius (RMS).
VISIBLE_DIFFERENCE = 0.09


class Kind(NamedTuple):
    """A family of contours: the longest edge on either axis, and the radius kept clear."""

    step: float
    core: float


FINE = Kind(0.007, 0.05)
ROOMY = Kind(0.07, 0.2)
EXTRA_ROOMY = Kind(0.06, 0.25)


def _disc(reach: int = 24) -> np.ndarray:
    """An even grid over the unit disc. Picking from it is quicker than rejection sampling."""
    steps = [(k + 0.5) / reach for k in range(-reach, reach)]
    return np.array([(u, v) for u in steps for v in steps if u * u + v * v <= 1])


_DISC = _disc()


@njit(cache=True)
def uniform_at(counter: int) -> float:
    """The SplitMix64 stream at one position, so that compiled code keeps no random state."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@njit(cache=True)
def _roughen(out: np.ndarray, at: int, step: float, core: float) -> tuple[int, int]:
    """Grow one polygon into `out`. Returns its vertex count (0: discarded) and the next `at`."""
    top = _MOST_VERTICES  # Vertices still to be reached wait at the far end of `out`.
    for quadrant in range(4):
        x = y = 0.0
        while not core * core <= x * x + y * y <= 0.25:
            x, y = 0.5 * uniform_at(at), 0.5 * uniform_at(at + 1)
            at += 2
        top -= 1
        out[top, 0] = x if quadrant == 0 or quadrant == 3 else -x
        out[top, 1] = y if quadrant < 2 else -y
    x, y = out[_MOST_VERTICES - 1, 0], out[_MOST_VERTICES - 1, 1]
    count = 0
    while top < _MOST_VERTICES:
        dx, dy = out[top, 0] - x, out[top, 1] - y
        if abs(dx) <= step and abs(dy) <= step:
            x, y = out[top, 0], out[top, 1]
            out[count, 0], out[count, 1] = x, y
            count += 1
            top += 1
            continue
        reach = 0.2 * math.sqrt(dx * dx + dy * dy)
        while True:
            spot = np.uint32(uniform_at(at) * len(_DISC))
            at += 1
            mx, my = x + 0.5 * dx + reach * _DISC[spot, 0], y + 0.5 * dy + reach * _DISC[spot, 1]
            if mx * mx + my * my <= 0.25:
                break
        top -= 1
        if mx * mx + my * my < core * core or top <= count:
            return 0, at
        out[top, 0], out[top, 1] = mx, my
    return count, at


@njit(cache=True)
def grow(at: int, step: float, core: float) -> np.ndarray:
    """The vertices of a new contour, turned at random and stretched to fill the unit box."""
    grown = np.empty((_MOST_VERTICES, 2))
    count = 0
    while count == 0:
        count, at = _roughen(grown, at, step, core)
    angle = 2 * math.pi * uniform_at(at)
    cos, sin = math.cos(angle), math.sin(angle)
    vertices = np.empty((count, 2))
    left = top = 1.0
    right = bottom = -1.0
    for i in range(count):
        x, y = cos * grown[i, 0] - sin * grown[i, 1], sin * grown[i, 0] + cos * grown[i, 1]
        vertices[i, 0], vertices[i, 1] = x, y
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    for i in range(count):
        vertices[i, 0] = (vertices[i, 0] - left) / (right - left) - 0.5
        vertices[i, 1] = (vertices[i, 1] - top) / (bottom - top) - 0.5
    return vertices


@njit(cache=True)
def _radii(vertices: np.ndarray) -> np.ndarray:
    """The outline's reach from its centroid by bearing: row 0 clockwise, row 1 anticlockwise.

    Each row goes round twice, so that any turn of it is a plain slice.
    """
    # The centroid is the line's, since a contour that crosses itself can enclose no net area.
    length = cx = cy = 0.0
    for i in range(len(vertices)):
        x0, y0, x1, y1 = vertices[i - 1, 0], vertices[i - 1, 1], vertices[i, 0], vertices[i, 1]
        edge = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        length, cx, cy = length + edge, cx + (x0 + x1) * edge, cy + (y0 + y1) * edge
    cx, cy = cx / (2 * length), cy / (2 * length)
    reach = np.zeros(BEARINGS)
    sector = 2 * math.pi / BEARINGS
    stride = 1 + len(vertices) // 100
    x0, y0 = vertices[0, 0] - cx, vertices[0, 1] - cy
    before = math.atan2(y0, x0) / sector
    for i in range(stride, len(vertices) + stride, stride):
        end = i if i < len(vertices) else 0
        x1, y1 = vertices[end, 0] - cx, vertices[end, 1] - cy
        after = math.atan2(y1, x1) / sector
        sweep = after - before - BEARINGS * math.floor((after - before) / BEARINGS + 0.5)
        first = math.ceil(min(before, before + sweep))
        for bearing in range(first, math.ceil(max(before, before + sweep))):
            share = (bearing - before) / sweep
            x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
            reach[bearing % BEARINGS] = max(reach[bearing % BEARINGS], math.sqrt(x * x + y * y))
        x0, y0, before = x1, y1, after
    total = 0.0
    for bearing in range(BEARINGS):
        total += reach[bearing]
    radii = np.empty((2, 2 * BEARINGS), np.int32)
    scale = _UNIT_RADIUS * BEARINGS / total
    for i in range(BEARINGS):
        # Smoothing keeps a spike from counting as a difference when it slips by one bearing.
        radius = int(scale * (reach[i - 1] + reach[i] + reach[(i + 1) % BEARINGS]) / 3)
        flipped = (BEARINGS // 2 - i) % BEARINGS
        radii[0, i] = radii[0, i + BEARINGS] = radius
        radii[1, flipped] = radii[1, flipped + BEARINGS] = radius
    return radii


@njit(cache=True)
def _least_difference(a: np.ndarray, b: np.ndarray, row: int, first: int, last: int) -> float:
    least = 1 << 60
    for turn in range(first, last + 1):
        turned = b[row, turn % BEARINGS :]
        total = 0
        for i in range(BEARINGS):
            step = a[0, i] - turned[i]
            total += step * step
        least = min(least, total)
    return math.sqrt(least / BEARINGS) / _UNIT_RADIUS


class Contour:
    """A closed polygon that fills the box from -0.5 to 0.5 on both axes."""

    __slots__ = ("_asymmetric", "_radii", "vertices")

    def __init__(self, vertices: np.ndarray) -> None:
        self.vertices = vertices
        self._radii: np.ndarray | None = None
        self._asymmetric: bool | None = None

    def difference(
        self, other: Contour, flip: bool = False, least: float = 0, most: float = 355
    ) -> float:
        """How unlike `other` this is at best, with `other` flipped or not and then turned
        anticlockwise by `least` to `most` degrees."""
        if self._radii is None:
            self._radii = _radii(self.vertices)
        if other._radii is None:
            other._radii = _radii(other.vertices)
        first, last = round(least * BEARINGS / 360), round(most * BEARINGS / 360)
        return _least_difference(self._radii, other._radii, int(flip), first, last)

    def unlike(self, other: Contour) -> bool:
        """Whether no turn or flip makes the two look alike."""
        return min(self.difference(other), self.difference(other, True)) >= VISIBLE_DIFFERENCE

    @property
    def asymmetric(self) -> bool:
        """Whether every flip, and every turn of 30° or more, visibly changes it."""
        if self._asymmetric is None:
            nearest = min(self.difference(self, True), self.difference(self, False, 30, 180))
            self._asymmetric = nearest >= VISIBLE_DIFFERENCE
        return self._asymmetric

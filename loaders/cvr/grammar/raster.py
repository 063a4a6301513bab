"""Compiled work on drawn pixels: tracing outlines, relating them, finding room and painting.

A *path* is an outline's pixels in order, as (column, row) offsets from the object's centre.
Its *zones* say, for each pixel around it, where that pixel lies with respect to the outline.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from sightbench.loaders.cvr.grammar.contours import uniform_at

GRID = 128
GAP = 2  # White pixels between outlines that do not touch.
FAR, NEAR, ON, JUST_INSIDE, DEEP_INSIDE = 1, 2, 4, 8, 16


@njit(cache=True)
def _share(length: int, step: int, steps: int) -> int:
    """`length * step / steps`, rounded alike in both directions so that mirror images match."""
    rounded = (2 * abs(length) * step + steps) // (2 * steps)
    return rounded if length > 0 else -rounded


@njit(cache=True)
def _join(corners: np.ndarray) -> np.ndarray:
    """The 8-connected closed path through whole-pixel corners."""
    total = 0
    for i in range(len(corners)):
        total += max(abs(corners[i, 0] - corners[i - 1, 0]), abs(corners[i, 1] - corners[i - 1, 1]))
    path = np.empty((max(total, 1), 2), np.int32)
    path[0, 0], path[0, 1] = corners[0, 0], corners[0, 1]
    count = 0
    for i in range(len(corners)):
        x, y = corners[i - 1, 0], corners[i - 1, 1]
        dx, dy = corners[i, 0] - x, corners[i, 1] - y
        steps = max(abs(dx), abs(dy))
        for step in range(1, steps):
            path[count, 0] = x + _share(dx, step, steps)
            path[count, 1] = y + _share(dy, step, steps)
            count += 1
        if steps:
            path[count, 0], path[count, 1] = x + dx, y + dy
            count += 1
    return path


@njit(cache=True)
def trace(
    vertices: np.ndarray, size: float, angle: float, flip: bool
) -> tuple[np.ndarray, int, int, int, int]:
    """A contour's path at a size and pose, with its leftmost, top, rightmost and bottom offset."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    cos = 0.0 if abs(cos) < 1e-12 else cos * size * GRID
    sin = 0.0 if abs(sin) < 1e-12 else sin * size * GRID
    hand = -1.0 if flip else 1.0
    corners = np.empty((len(vertices), 2), np.int32)
    left = top = 1 << 30
    right = bottom = -left
    count = 0
    last_x = last_y = left
    for i in range(len(vertices)):
        u, v = hand * vertices[i, 0], vertices[i, 1]
        x, y = int(cos * u - sin * v), int(sin * u + cos * v)
        corners[count, 0], corners[count, 1] = x, y
        count += (x != last_x) | (y != last_y)
        last_x, last_y = x, y
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return _join(corners[:count]), left, top, right, bottom


@njit(cache=True)
def map_zones(path: np.ndarray, left: int, top: int, right: int, bottom: int) -> np.ndarray:
    """The zones over a path's box, widened by `GAP` on every side."""
    height, width = bottom - top + 1 + 2 * GAP, right - left + 1 + 2 * GAP
    zones = np.zeros((height, width), np.uint8)
    crossings = np.zeros((height, width), np.int8)
    for i in range(len(path)):
        x, y = path[i, 0] - left + GAP, path[i, 1] - top + GAP
        for row in range(2 * GAP + 1):
            for column in range(2 * GAP + 1):
                zones[np.uint32(y + row - GAP), np.uint32(x + column - GAP)] = NEAR
        rise = path[i, 1] - path[i - 1, 1]
        if rise > 0:
            crossings[y, x] += 1
        elif rise < 0:
            crossings[y + 1, path[i - 1, 0] - left + GAP] -= 1
    for y in range(height):
        winding = 0
        for x in range(width):
            winding += crossings[y, x]
            if winding:
                zones[y, x] = JUST_INSIDE if zones[y, x] else DEEP_INSIDE
            else:
                zones[y, x] = NEAR if zones[y, x] else FAR
    for i in range(len(path)):
        zones[path[i, 1] - top + GAP, path[i, 0] - left + GAP] = ON
    return zones


@njit(cache=True)
def zones_met(zones: np.ndarray, path: np.ndarray, column: int, row: int, stop: int) -> int:
    """The zones that a path centred at (column, row) runs through, until it meets one of `stop`."""
    met = 0
    for i in range(len(path)):
        x, y = path[i, 0] + column, path[i, 1] + row
        met |= zones[y, x] if 0 <= y < zones.shape[0] and 0 <= x < zones.shape[1] else FAR
        if met & stop:
            break
    return met


@njit(cache=True)
def slide(
    zones: np.ndarray, column: int, row: int, path: np.ndarray, dx: int, dy: int
) -> tuple[int, int]:
    """Bring a path from the offset (dx, dy) straight towards (column, row) until it first touches.

    It moves along one axis at a time, which cannot carry one outline through another.
    """
    x, y = dx, dy
    while (x or y) and not zones_met(zones, path, column + x, row + y, np.int64(ON)) & ON:
        if y == 0 or (x and (2 * abs(x) - 1) * abs(dy) > (2 * abs(y) - 1) * abs(dx)):
            x -= 1 if x > 0 else -1
        else:
            y -= 1 if y > 0 else -1
    return x, y


@njit(cache=True)
def find_room(
    zones: np.ndarray, path: np.ndarray, width: int, height: int, dx: float, dy: float, at: int
) -> tuple[int, int]:
    """A random place deep inside `zones` for a path measured from its box's top left corner.

    Given a direction, it is the farthest that way of many. The place is then marked as taken.
    Returns (-1, -1) where there is none.
    """
    columns, rows = zones.shape[1] - width - 4 * GAP, zones.shape[0] - height - 4 * GAP
    best_x = best_y = -1
    best = -1e9
    for attempt in range(250 if min(columns, rows) > 0 else 0):
        x = 2 * GAP + int(uniform_at(at + 2 * attempt) * columns)
        y = 2 * GAP + int(uniform_at(at + 2 * attempt + 1) * rows)
        score = x * dx + y * dy
        if score > best and zones_met(zones, path, x, y, np.int64(~DEEP_INSIDE)) == DEEP_INSIDE:
            best, best_x, best_y = score, x, y
            if dx == 0 and dy == 0:
                break
    if best_x >= 0:
        for y in range(best_y - GAP, best_y + height + GAP):
            for x in range(best_x - GAP, best_x + width + GAP):
                zones[y, x] = NEAR
    return best_x, best_y


@njit(cache=True)
def scatter_boxes(boxes: np.ndarray, width: int, height: int, gap: int, at: int) -> bool:
    """Fill in the corners of `boxes` (rows of width, height, left, top) so that all lie apart.

    Whole layouts are rejected first, which is exactly uniform. Crowded scenes then fall back on
    retrying one box at a time.
    """
    for layout in range(340):
        placed = 0
        tries = 0
        while placed < len(boxes) and tries < (1 if layout < 300 else 60):
            w, h = boxes[placed, 0], boxes[placed, 1]
            if w > width or h > height:
                return False
            x = int(uniform_at(at) * (width - w + 1))
            y = int(uniform_at(at + 1) * (height - h + 1))
            at += 2
            tries += 1
            for j in range(placed):
                if (
                    -w - gap < x - boxes[j, 2] < boxes[j, 0] + gap
                    and -h - gap < y - boxes[j, 3] < boxes[j, 1] + gap
                ):
                    break
            else:
                boxes[placed, 2], boxes[placed, 3] = x, y
                placed += 1
                tries = 0
        if placed == len(boxes):
            return True
    return False


@njit(cache=True)
def paint(canvas: np.ndarray, path: np.ndarray, column: int, row: int, ink: int) -> None:
    """Draw a path, which must lie wholly on the canvas."""
    for i in range(len(path)):
        canvas[path[i, 1] + row, path[i, 0] + column] = ink


@njit(cache=True)
def enlarge(path: np.ndarray, column: int, row: int, uses: np.ndarray, size: int) -> np.ndarray:
    """The path on a larger canvas, in that canvas's own coordinates.

    Each pixel becomes a corner within its own enlarged cell, so gaps can only widen. Corners are
    eased towards their neighbours to hide the grid, except where `uses` shows a point of contact.
    """
    corners = np.empty((len(path), 2), np.int32)
    play = 0.5 - 0.5 * GRID / size if size >= 2 * GRID else 0.0
    for i in range(len(path)):
        free = play if uses[path[i, 1] + row, path[i, 0] + column] < 2 else 0.0
        for axis in range(2):
            pull = 0.0
            for step in range(-2, 3):
                pull += (path[(i + step) % len(path), axis] - path[i, axis]) / 5
            centre = path[i, axis] + (row if axis else column) + 0.5
            corners[i, axis] = int((centre + max(-free, min(free, pull))) * size / GRID)
    return _join(corners)

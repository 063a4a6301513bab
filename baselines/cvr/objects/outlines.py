"""From pixels to objects. An object is a closed line on white, with all that it encloses."""

from __future__ import annotations

import numpy as np
from numba import njit

MOST_OBJECTS = 48  # In a panel. An object's contacts are the bits of one integer.
RINGS, HARMONICS = 4, 8
OBJECT = np.dtype(
    [
        ("panel", np.int64),
        ("container", np.int64),  # Its number within the panel, or -1.
        ("contacts", np.int64),
        ("centre", np.complex64),  # Of its bounding box, as x + iy in pixels.
        ("centroid", np.complex64),
        ("width", np.float32),  # The longer side of its bounding box.
        ("radius", np.float32),  # The root mean square distance of its pixels from the centroid.
        ("rgb", np.uint8, (3,)),
        ("shape", np.complex64, (RINGS, HARMONICS)),
    ],
    align=True,
)
# What a cell of a figure's grid holds. The enclosed white regions are numbered after these.
_WHITE, _INK, _FRAME, _OUTSIDE, _FIRST_HOLE = range(5)
_MARGIN = 3
_MOST_HOLES = 200
_FEW_PIXELS = 300


@njit(cache=True)
def find_objects(panels: np.ndarray) -> np.ndarray:
    """`OBJECT` records for uint8 RGB panels, in order. A blank panel gets one object, a point."""
    count, height, width, _ = panels.shape
    found = np.zeros(count * MOST_OBJECTS, OBJECT)
    stride = width + 2
    around = np.array([-1, 1, -stride, stride, -stride - 1, -stride + 1, stride - 1, stride + 1])
    ink = np.zeros((height + 2) * stride, np.int16)
    inked = np.empty(height * width, np.int64)
    queue = np.empty((height + 2 * _MARGIN) * (width + 2 * _MARGIN), np.int64)
    total = 0
    for k in range(count):
        own, number = found[total : total + MOST_OBJECTS], 0
        covered_by = np.full((height, width), -1, np.int8)
        for start in inked[: _mark_ink(panels[k], ink, inked)]:
            if ink[start]:
                figure = queue[: _flood(ink, start, 0, around, queue)]
                ys, xs = figure // stride - 1, figure % stride - 1
                number = _add_figure(panels[k], xs, ys, own, number, covered_by, queue)
        if number == 0:
            own[0].container, own[0].width, own[0].radius, number = -1, 1, 1, 1
        for each in own[:number]:
            each.panel = k
        total += number
    return found[:total].copy()


@njit(cache=True)
def _mark_ink(panel: np.ndarray, ink: np.ndarray, inked: np.ndarray) -> int:
    height, width, _ = panel.shape
    count = 0
    for y in range(height):
        line, lightest = panel[y].reshape(-1), np.uint8(255)
        for i in range(len(line)):
            lightest &= line[i]
        for x in range(width if lightest != 255 else 0):
            if panel[y, x, 0] & panel[y, x, 1] & panel[y, x, 2] != 255:
                inked[count] = (y + 1) * (width + 2) + x + 1
                ink[inked[count]] = 1
                count += 1
    return count


@njit(cache=True)
def _flood(grid: np.ndarray, start: int, value: int, steps: np.ndarray, queue: np.ndarray) -> int:
    """Fill the region around `start` with `value`, list its cells in `queue` and count them."""
    old, grid[start], queue[0] = grid[start], value, start
    done, count = 0, 1
    while done < count:
        for step in steps:
            cell = np.uint64(queue[done] + step)
            if grid[cell] == old:
                grid[cell], queue[count] = value, cell
                count += 1
        done += 1
    return count


@njit(cache=True)
def _add_figure(
    panel: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    objects: np.ndarray,
    first: int,
    covered_by: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Add the objects in one connected figure of ink, and return the panel's new count.

    Figures come from the top down, so a container is in `covered_by` before its contents are.
    """
    if first == MOST_OBJECTS:
        return first
    left, top = xs.min() - _MARGIN, ys.min() - _MARGIN
    rows, stride = ys.max() + _MARGIN + 1 - top, xs.max() + _MARGIN + 1 - left
    around = np.array([-1, 1, -stride, stride, -stride - 1, -stride + 1, stride - 1, stride + 1])
    line = (ys - top) * stride + xs - left
    grid = _draw(xs - left, ys - top, rows, stride, -left, -top, panel.shape[1], panel.shape[0])
    areas = _number_holes(grid, around[:4], queue)
    owners, inside = _judge_holes(grid, line, areas, around[:4], MOST_OBJECTS - first)
    owner = _share_out(grid, line, owners, around, queue)
    outer = covered_by[ys[0], xs[0]]
    for number in range(len(inside)):
        own = objects[first + number]
        own.container = outer if inside[number] < 0 else first + inside[number]
        size = 0
        for y in range(_MARGIN, rows - _MARGIN):
            for x in range(_MARGIN, stride - _MARGIN):
                here = owner[y * stride + x]
                if here == number or (here >= 0 and inside[here] == number):
                    covered_by[y + top, x + left] = first + here
                    queue[size] = (y + top) << 16 | (x + left)
                    size += 1
        _measure(queue[:size], own)
        votes = 0
        for k in range(len(line)):
            if owner[line[k]] == number:
                votes = _vote(own.rgb, panel[ys[k], xs[k]], votes)
                for step in around[: 8 * (len(inside) > 1)]:
                    other = owner[line[k] + step]
                    if other >= 0 and other != number:
                        own.contacts |= 1 << (first + other)
    return first + len(inside)


@njit(cache=True)
def _draw(
    xs: np.ndarray,
    ys: np.ndarray,
    rows: int,
    stride: int,
    x0: int,
    y0: int,
    width: int,
    height: int,
) -> np.ndarray:
    """A figure alone on a flat grid. Where the panel's edge cuts it, a line closes the cut."""
    grid = np.full((rows, stride), _OUTSIDE, np.int16)
    grid[1:-1, 1:-1] = _WHITE
    for k in range(len(xs)):
        grid[ys[k], xs[k]] = _INK
    for edge, beyond in ((x0, x0 - 1), (x0 + width - 1, x0 + width)):
        if 0 < edge < stride and (xs == edge).any():
            grid[ys[xs == edge].min() : ys[xs == edge].max() + 1, beyond] = _FRAME
    for edge, beyond in ((y0, y0 - 1), (y0 + height - 1, y0 + height)):
        if 0 < edge < rows and (ys == edge).any():
            grid[beyond, xs[ys == edge].min() : xs[ys == edge].max() + 1] = _FRAME
    return grid.reshape(-1)


@njit(cache=True)
def _number_holes(grid: np.ndarray, sides: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """Number the white regions, of which the first is the outside, and give their areas."""
    areas = np.zeros(_MOST_HOLES, np.int64)
    region = _OUTSIDE
    for cell in range(len(grid)):
        if grid[cell] == _WHITE and region < _MOST_HOLES:
            areas[region] = _flood(grid, cell, region, sides, queue)
            region += 1
    return areas[:region]


@njit(cache=True)
def _judge_holes(
    grid: np.ndarray, line: np.ndarray, areas: np.ndarray, sides: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's object (-1 for a scrap, -2 for none), and the object that each object is in.

    What lies across a hole's wall tells what it is. It is an object if that is the outside, a
    content that touches its container if that is one other object, and else a gap between objects.
    """
    owners = np.full(len(areas), -2)
    if len(areas) <= _FIRST_HOLE + 1:
        owners[_FIRST_HOLE:] = 0
        return owners, np.full(1, -1)
    across = np.zeros((len(areas), len(areas)))
    for cell in line:
        for side in sides:
            across[grid[cell + side], grid[cell - side]] += 1
    for cell in np.flatnonzero(grid == _FRAME):
        for side in sides:
            across[grid[cell + side], _FRAME] += 1
    inside: list[int] = []
    holes = _FIRST_HOLE + np.argsort(-areas[_FIRST_HOLE:])
    largest = areas[holes[0]]
    for hole in holes:
        is_large = areas[hole] >= min(max(4, 0.2 * largest), 8 + 0.01 * largest)
        faces_out = across[hole, _OUTSIDE] > 0.4 * across[hole, _OUTSIDE:].sum()
        by_object = across[hole] * (owners >= 0)
        beyond = by_object.argmax()
        others = by_object.sum() - by_object[beyond] + across[hole, _FRAME]
        is_within = by_object[beyond] > 8 * others + (1 if len(inside) == 1 else 5)
        if len(inside) < room and (hole == holes[0] or (is_large if faces_out else is_within)):
            inside.append(owners[beyond] if is_within and not faces_out else -1)
            owners[hole] = len(inside) - 1
        elif faces_out or areas[hole] < 3:
            owners[hole] = -1
    return owners, np.array(inside)


@njit(cache=True)
def _share_out(
    grid: np.ndarray, line: np.ndarray, owners: np.ndarray, around: np.ndarray, queue: np.ndarray
) -> np.ndarray:
    """Each cell's object. Ink and scraps go to the object whose hole is the nearest."""
    owners[_INK] = -1 if owners.max() > 0 else 0
    if owners[_INK] == 0:
        owners[owners == -1] = 0
    owner = owners[grid]
    count = 0
    for cell in line[: len(line) * (owners[_INK] < 0)]:
        for side in around[:4]:
            if grid[cell + side] >= _FIRST_HOLE and owner[cell] < 0 <= owners[grid[cell + side]]:
                owner[cell], queue[count] = owner[cell + side], cell
                count += 1
    done = 0
    while done < count:
        for step in around:
            if owner[queue[done] + step] == -1:
                owner[queue[done] + step], queue[count] = owner[queue[done]], queue[done] + step
                count += 1
        done += 1
    return owner


@njit(cache=True)
def _vote(leader: np.ndarray, colour: np.ndarray, lead: int) -> int:
    """One step of the Boyer-Moore majority vote, since a neighbour may paint over some pixels."""
    if lead == 0:
        leader[0], leader[1], leader[2] = colour[0], colour[1], colour[2]
    agrees = leader[0] == colour[0] and leader[1] == colour[1] and leader[2] == colour[2]
    return lead + 1 if agrees else lead - 1


@njit(cache=True, fastmath=True)
def _measure(pixels: np.ndarray, own: np.ndarray) -> None:
    """Fill in an object's place, size and shape from its pixels, each given as y << 16 | x.

    The shape is the Fourier series of the filled area along rings about the centroid. Turning the
    object by an angle multiplies harmonic m by exp(i m angle), and mirroring conjugates it.
    """
    xs, ys = (pixels & 0xFFFF).astype(np.float32), (pixels >> 16).astype(np.float32)
    own["centre"] = complex(xs.min() + xs.max(), ys.min() + ys.max()) / 2
    own["width"] = max(xs.max() - xs.min(), ys.max() - ys.min()) + 1
    own["centroid"] = complex(xs.mean(), ys.mean())
    xs -= np.float32(own["centroid"].real)
    ys -= np.float32(own["centroid"].imag)
    if len(pixels) < _FEW_PIXELS:  # Four samples a pixel, or the grid would show in the shape.
        step = np.float32(0.25)
        xs = np.concatenate((xs - step, xs + step, xs - step, xs + step))
        ys = np.concatenate((ys - step, ys - step, ys + step, ys + step))
    distance = np.sqrt(xs * xs + ys * ys) + np.float32(1e-6)
    own["radius"] = np.sqrt((distance * distance).mean())
    xs /= distance
    ys /= distance
    distance /= own["radius"]
    for ring in range(RINGS):
        middle = np.float32(0.6 + 0.4 * ring)
        reach = np.minimum(distance, middle) if ring == RINGS - 1 else distance
        real = np.maximum(np.float32(0), np.float32(1) - np.abs(reach - middle) * np.float32(2.5))
        imag = np.zeros_like(real)
        for harmonic in range(HARMONICS):
            a = b = np.float32(0)
            for k in range(len(real)):
                u, v = real[k], imag[k]
                a, b = a + u, b + v
                real[k], imag[k] = u * xs[k] - v * ys[k], u * ys[k] + v * xs[k]
            own["shape"][ring, harmonic] = complex(a, b) / len(real)

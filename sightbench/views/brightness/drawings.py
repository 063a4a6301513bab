"""Drawings in SVG, for the gallery and the playground: stimuli, maps and their profiles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

from sightbench.views.drawings import BLUE, ORANGE, Bitmap, Drawing, Line, Mark

PROFILES_MOST = 6

_COLOURS = (BLUE, ORANGE)
_BLOCKY_BELOW_PX = 400
_PROFILE = (300, 1000)


def grey_drawing(values: np.ndarray, caption: str, marks: Sequence[Mark] = ()) -> Drawing:
    """0 is black and 1 is white."""
    return _drawing(_levels(values), caption, marks)


def marked_drawing(image: np.ndarray, mask: np.ndarray) -> Drawing:
    """The stimulus with its targets in colour, the first of each pair in blue."""
    pixels = np.dstack([_levels(image)] * 3)
    for target in range(1, int(mask.max()) + 1):
        pixels[mask == target] = ImageColor.getrgb(target_colour(target))
    captions = {1: "The target is blue", 2: "Target 1 is blue, and 2 orange"}
    more = "Targets 1 and 3 are blue, and 2 and 4 orange"
    return _drawing(pixels, captions.get(int(mask.max()), more))


def profile_drawing(values: np.ndarray, mask: np.ndarray, what: str) -> Drawing:
    """The values along a row through each target, with the targets' own stretches in colour."""
    rows = rows_through_targets(mask)
    low, high = float(values[rows].min()), float(values[rows].max())
    height, width = _PROFILE
    x = (np.arange(values.shape[1]) + 0.5) * width / values.shape[1]

    def y_of(value: np.ndarray) -> np.ndarray:
        return height * (0.5 - 0.84 * (value - (low + high) / 2) / (high - low or 1))

    curves, targets = [], []
    for row in rows:
        points = np.column_stack([x, y_of(values[row])])
        crossed = np.unique(mask[row][mask[row] > 0])
        colour = target_colour(crossed[0]) if len(crossed) == 1 else "currentColor"
        curves.append(Line(points, colour, width=1, opacity=0.7))
        for target in crossed:
            own, colour = points[mask[row] == target], target_colour(target)
            level = float(y_of(values[mask == target].mean()))
            targets.append(Line([(0, level), (width, level)], colour, width=1, dashed=True))
            targets.append(Line(own, colour, width=4))
    caption = f"{what}, from {low:z.3g} to {high:z.3g}".replace("-", "−")
    return Drawing(_PROFILE, caption, marks=[*curves, *targets], caption=caption)


def rows_through_targets(mask: np.ndarray) -> list[int]:
    """Few rows that cross every target, each in the middle of those that cross the most."""
    targets = range(1, min(int(mask.max()), PROFILES_MOST) + 1)
    crossings = [(mask == target).any(axis=1) for target in targets]
    rows = []
    while crossings:
        counts = np.sum(crossings, axis=0)
        best = np.flatnonzero(counts == counts.max())
        first_run = np.split(best, np.flatnonzero(np.diff(best) > 1) + 1)[0]
        rows.append(int(first_run[len(first_run) // 2]))
        crossings = [crossing for crossing in crossings if not crossing[rows[-1]]]
    return rows or [len(mask) // 2]


def target_colour(target: int) -> str:
    return _COLOURS[(int(target) - 1) % 2]


def _levels(values: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)


def _drawing(pixels: np.ndarray, caption: str, marks: Sequence[Mark] = ()) -> Drawing:
    height, width = pixels.shape[:2]
    bitmap = Bitmap.of(pixels, blocky=width < _BLOCKY_BELOW_PX)
    return Drawing((height, width), caption, bitmap, marks, caption)

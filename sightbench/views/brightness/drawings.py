"""Drawings of stimuli, of models' maps, and of their profiles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor
from scipy import ndimage

from sightbench.views.drawings import BLUE, ORANGE, YELLOW, Bitmap, Dot, Drawing, Line, Mark, frame

PROFILE_KEY = "The profiles follow the yellow line, and their dashed levels are the targets' means."

_MOST_TARGETS = 6
_COLOURS = (BLUE, ORANGE)
_BLOCKY_BELOW_PX = 400
_PROFILE = (300, 1000)


def grey_drawing(values: np.ndarray, caption: str, marks: Sequence[Mark] = ()) -> Drawing:
    """0 is black and 1 is white."""
    return _drawing(_levels(values), caption, marks)


def marked_drawing(image: np.ndarray, mask: np.ndarray, caption: str) -> Drawing:
    """The stimulus with its targets outlined, the first of each pair in blue."""
    pixels = np.dstack([_levels(image)] * 3)
    outlines = ndimage.maximum_filter(mask, 3 + 2 * (max(mask.shape) // 120)) * (mask == 0)
    for target in range(1, int(mask.max()) + 1):
        pixels[outlines == target] = ImageColor.getrgb(_colour(target))
    return _drawing(pixels, caption)


def response_drawings(
    image: np.ndarray, brightness: np.ndarray, mask: np.ndarray, framed: bool = False
) -> list[Drawing]:
    """The stimulus, a model's map, and the profile of each.

    Unless its targets are `framed` the stimulus stays unmarked, since marks change an illusion.
    """
    height, width = image.shape
    radius = 0.03 * max(height, width)
    frames: list[Mark] = []
    labels: list[Mark] = []
    for target in map(int, np.unique(mask[mask > 0])[:_MOST_TARGETS]):
        inside = np.argwhere(mask == target)
        top, left = inside.min(axis=0).tolist()
        bottom, right = (inside.max(axis=0) + 1).tolist()
        frames.append(frame((top, left, bottom, right), _colour(target)))
        y = top - 1.3 * radius if top > 2.3 * radius else bottom + 1.3 * radius
        x, y = (left + right) / 2, min(y, height - radius)
        labels.append(Dot(x, y, radius, _colour(target), target))
    rows = [
        Line([(0, row + 0.5), (width, row + 0.5)], YELLOW, width=1, dashed=True)
        for row in _rows_through_targets(mask)
    ]
    stretched = (brightness - brightness.min()) / (np.ptp(brightness) or 1)
    caption = _with_range("The model's map", brightness.min(), brightness.max())
    return [
        grey_drawing(image / max(image.max(), 1), "The stimulus", (frames + labels) * framed),
        grey_drawing(stretched, caption, [*rows, *frames * framed, *labels]),
        _profile(image, mask, "Intensity"),
        _profile(brightness, mask, "Brightness"),
    ]


def _with_range(what: str, low: float, high: float) -> str:
    return f"{what}, from {low:z.3g} to {high:z.3g}".replace("-", "−")


def _profile(values: np.ndarray, mask: np.ndarray, what: str) -> Drawing:
    """The values along a row through each target, with the targets' own stretches in colour."""
    rows = _rows_through_targets(mask)
    low, high = float(values[rows].min()), float(values[rows].max())
    height, width = _PROFILE
    x = (np.arange(values.shape[1]) + 0.5) * width / values.shape[1]

    def y_of(value: np.ndarray) -> np.ndarray:
        return height * (0.5 - 0.84 * (value - (low + high) / 2) / (high - low or 1))

    curves, targets = [], []
    for row in rows:
        points = np.column_stack([x, y_of(values[row])])
        crossed = np.unique(mask[row][mask[row] > 0])
        colour = _colour(crossed[0]) if len(crossed) == 1 else "currentColor"
        curves.append(Line(points, colour, width=1, opacity=0.7))
        for target in crossed:
            own, colour = points[mask[row] == target], _colour(target)
            level = float(y_of(values[mask == target].mean()))
            targets.append(Line([(0, level), (width, level)], colour, width=1, dashed=True))
            targets.append(Line(own, colour, width=4))
    caption = _with_range(what, low, high)
    return Drawing(_PROFILE, caption, marks=[*curves, *targets], caption=caption)


def _rows_through_targets(mask: np.ndarray) -> list[int]:
    """Few rows that cross every target, each in the middle of those that cross the most."""
    targets = range(1, min(int(mask.max()), _MOST_TARGETS) + 1)
    crossings = [(mask == target).any(axis=1) for target in targets]
    rows = []
    while crossings:
        counts = np.sum(crossings, axis=0)
        best = np.flatnonzero(counts == counts.max())
        first_run = np.split(best, np.flatnonzero(np.diff(best) > 1) + 1)[0]
        rows.append(int(first_run[len(first_run) // 2]))
        crossings = [crossing for crossing in crossings if not crossing[rows[-1]]]
    return rows or [len(mask) // 2]


def _colour(target: int) -> str:
    return _COLOURS[(int(target) - 1) % 2]


def _levels(values: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)


def _drawing(pixels: np.ndarray, caption: str, marks: Sequence[Mark] = ()) -> Drawing:
    height, width = pixels.shape[:2]
    bitmap = Bitmap(pixels, blocky=width < _BLOCKY_BELOW_PX)
    return Drawing((height, width), caption, bitmap, marks, caption)

"""The pictures that a vision-language model is shown.

None is shrunk, and all are square, so a processor that crops to the centre cuts nothing off.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

Picture = NDArray[np.uint8]
Mask = NDArray[np.bool_]

LETTERS = "ABCD"
# Red for A and blue for B, of equal luminance in sRGB.
MARK_COLOURS = ((224, 32, 32), (32, 110, 224))
_WHITE, _SHEET_GREY, _LINE_GREY, _MID_GREY = 255, 200, 170, 128
_SMALLEST_SIDE = 512
_EDGE_STEP = 8
_TAGS_A_SIDE = 16


def panel_sheet(panels: Picture) -> Picture:
    """Four panels at their own size in a square of two by two, each under its letter."""
    height, width = panels.shape[1:3]
    gap = max(32, max(height, width) // 4)
    cell = max(height, width) + gap
    sheet = np.full((2 * cell + gap, 2 * cell + gap, 3), _SHEET_GREY, np.uint8)
    for place, panel in enumerate(panels):
        top, left = gap + cell * (place // 2), gap + cell * (place % 2)
        sheet[top : top + height, left : left + width] = panel
        side = gap * 3 // 4
        tag = _tag(LETTERS[place], side, (0, 0, 0), (_SHEET_GREY,) * 3)
        start = left + (width - side) // 2
        sheet[top - side - 1 : top - 1, start : start + side] = tag
    return sheet


def stimulus_picture(image: NDArray[np.floating]) -> Picture:
    """The stimulus with no mark on it, in 256 greys."""
    grey = np.rint(np.clip(image, 0, 1) * 255).astype(np.uint8)
    return np.repeat(_framed(grey, _MID_GREY)[..., None], 3, axis=2)


def locator_picture(image: NDArray[np.floating], mask_a: Mask, mask_b: Mask) -> Picture:
    """A line drawing of `stimulus_picture`, with each target in a colour and its letter nearby.

    Arrows on the stimulus itself would change what surrounds a target, and could not single out a
    thin ring or the parts of two targets that alternate. The drawing keeps none of the greys.
    """
    grey = stimulus_picture(image)[..., 0].astype(np.int16)
    edges = np.zeros(grey.shape, bool)
    for axis in (0, 1):
        edges |= np.abs(np.diff(grey, axis=axis, prepend=grey.take([0], axis))) >= _EDGE_STEP
    drawing = np.full((*grey.shape, 3), _WHITE, np.uint8)
    drawing[ndimage.maximum_filter(edges, len(grey) // _SMALLEST_SIDE)] = _LINE_GREY
    targets = [_framed(np.asarray(mask, bool), False) for mask in (mask_a, mask_b)]
    side = len(grey) // _TAGS_A_SIDE
    corners = _tag_corners(targets, side, clearance=2 * _enlargement(image.shape) + side // 8)
    for letter, colour, target, (top, left) in zip(
        "AB", MARK_COLOURS, targets, corners, strict=True
    ):
        drawing[target] = colour
        drawing[top : top + side, left : left + side] = _tag(letter, side, colour, (_WHITE,) * 3)
    return drawing


def _enlargement(shape: tuple[int, ...]) -> int:
    return math.ceil(_SMALLEST_SIDE / max(shape))


def _framed(array: np.ndarray, fill: int) -> np.ndarray:
    """Centred in a square. A small one has its pixels repeated, or a processor would blur them."""
    spare = [max(array.shape) - length for length in array.shape]
    square = np.pad(array, [(n // 2, n - n // 2) for n in spare], constant_values=fill)
    factor = _enlargement(array.shape)
    return square.repeat(factor, axis=0).repeat(factor, axis=1)


def _tag_corners(targets: list[Mask], side: int, clearance: int) -> list[tuple[int, int]]:
    """For each target, a free square that is near it and far from the other, as (top, left)."""
    step, size = max(1, side // 8), len(targets[0])
    cells = math.ceil(size / step)
    coarse = [
        np.pad(target, (0, cells * step - size)).reshape(cells, step, cells, step).any(axis=(1, 3))
        for target in targets
    ]
    distances = [ndimage.distance_transform_edt(~target) for target in coarse]
    reach = math.ceil((side / 2 + clearance) / step)
    taken = ndimage.maximum_filter(coarse[0] | coarse[1], 2 * reach + 1, mode="constant", cval=1)
    rows, columns = np.indices(taken.shape)
    corners = []
    # Targets choose in order of place, not of letter, so exchanging the letters moves no tag.
    order = sorted((0, 1), key=lambda index: targets[index].argmax())
    for own in order:
        row, column = ndimage.center_of_mass(coarse[own])
        off_centre = np.hypot(rows - row, columns - column)
        cost = distances[own] - distances[1 - own] / 4 + off_centre / 4
        row, column = np.unravel_index(np.where(taken, np.inf, cost).argmin(), cost.shape)
        taken |= (abs(rows - row) <= 2 * reach) & (abs(columns - column) <= 2 * reach)
        top, left = (max(0, int(cell) * step + (step - side) // 2) for cell in (row, column))
        corners.append((top, left))
    return [corners[order.index(index)] for index in (0, 1)]


def _tag(letter: str, side: int, ink: tuple[int, ...], paper: tuple[int, ...]) -> Picture:
    tag = Image.new("RGB", (side, side), paper)
    font = ImageFont.load_default(side)
    middle = (side / 2, side / 2)
    ImageDraw.Draw(tag).text(middle, letter, ink, font, "mm", stroke_width=side // 32)
    return np.asarray(tag)

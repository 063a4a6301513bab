"""Generated search displays: one target bar among distractors. They have no human data."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
from PIL import Image, ImageDraw

from sightbench.loaders.search.data import Item, SearchData

CONDITIONS = ("color", "orientation", "conjunction")
SET_SIZES = (4, 8, 16, 32)
REPEATS = 6

_SEED = 1980
_SIZE = (768, 1024)
_SLOT = 128
_BOX = 72
_HALF_LENGTH, _HALF_WIDTH = 28, 8
_BACKGROUND = (128, 128, 128)
_COLORS = {"red": (200, 30, 40), "blue": (130, 210, 255)}
_ORIENTATIONS = ("vertical", "horizontal")
# The four slots round the starting point stay empty.
_SLOTS = [(row, col) for row, col in np.ndindex(6, 8) if not (row in (2, 3) and col in (3, 4))]

Bar = tuple[int, int, str, str]
"""The centre's x and y, the colour and the orientation."""


def make_arrays() -> SearchData:
    items = [_item(*kind) for kind in product(CONDITIONS, SET_SIZES, range(REPEATS))]
    return SearchData(
        name="Arrays",
        size=_SIZE,
        limit=16,
        receptive_size=(32, 32),
        mean_target_size=(_BOX, _BOX),
        trials={item.id: item for item in items},
    )


def _item(condition: str, set_size: int, repeat: int) -> Item:
    # A bit generator's stream is the same in every NumPy release.
    bits = np.random.PCG64([_SEED, CONDITIONS.index(condition), set_size, repeat])
    slots = np.argsort(bits.random_raw(len(_SLOTS)))[:set_size]
    jitter = (bits.random_raw((set_size, 2)) % 49).astype(int) - 24
    color, other_color = list(_COLORS)[:: -1 if repeat % 2 else 1]
    orientation, other_orientation = _ORIENTATIONS[:: -1 if repeat // 2 % 2 else 1]
    distractors = {
        "color": [(other_color, orientation)],
        "orientation": [(color, other_orientation)],
        "conjunction": [(other_color, orientation), (color, other_orientation)],
    }[condition]
    looks = [(color, orientation), *(distractors * set_size)]
    centres = np.array(_SLOTS)[slots, ::-1] * _SLOT + _SLOT // 2 + jitter
    bars = [(x, y, *look) for (x, y), look in zip(centres.tolist(), looks, strict=False)]
    x, y = bars[0][:2]
    half = _BOX // 2
    return Item(
        id=f"{condition}_{set_size:02}_{repeat}.png",
        size=_SIZE,
        box=(y - half, x - half, y + half, x + half),
        start=(_SIZE[1] // 2, _SIZE[0] // 2),
        scene=partial(_draw, _SIZE[::-1], bars),
        target=partial(_draw, (_BOX, _BOX), [(half, half, color, orientation)]),
        category=f"{color} {orientation} bar",
        condition=condition,
        set_size=set_size,
    )


def _draw(width_height: tuple[int, int], bars: Sequence[Bar]) -> Image.Image:
    image = Image.new("RGB", width_height, _BACKGROUND)
    pen = ImageDraw.Draw(image)
    for x, y, color, orientation in bars:
        across, down = (_HALF_WIDTH, _HALF_LENGTH)[:: 1 if orientation == "vertical" else -1]
        pen.rectangle((x - across, y - down, x + across - 1, y + down - 1), _COLORS[color])
    return image

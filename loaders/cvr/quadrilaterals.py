"""Odd one out among 11 quadrilaterals, and how often people found it.

The shapes, the design and people's results are from Sablé-Meyer and others (2026), "A geometric
shape regularity effect in the human brain", eLife 14, doi:10.7554/eLife.106464. People chose among
nine shapes, and the pictures here are our own.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sightbench.loaders.cvr.order import DATASET_VERSION, stream
from sightbench.loaders.cvr.png import encode_pixels
from sightbench.loaders.cvr.sources import PANEL_SIZE, Source

PEOPLE = 342
POSES = 20

# The corners after the first, which is 0, as x + iy with y running up. The authors call the rhombus
# "losange", and the irregular shape "random".
CORNERS = {
    "square": (1.2602, 1.2602 + 1.2602j, 0 + 1.2602j),
    "rectangle": (1.5, 1.5 + 1j, 0 + 1j),
    "isosceles_trapezoid": (0.7445, 1.1351 + 1.3617j, -0.3648 + 1.3617j),
    "parallelogram": (1.5, 2.0172 + 0.8958j, 0.5172 + 0.8958j),
    "rhombus": (1.3, 2.2076 + 0.9306j, 0.9076 + 0.9306j),
    "kite": (1.0427, 1.0557 + 1.0426j, -0.3882 + 1.4488j),
    "right_kite": (1.0376, 1.4035 + 0.9709j, 0 + 1.5j),
    "rusted_hinge": (1.5, 1.1266 + 1.4394j, -0.1021 + 0.579j),
    "hinge": (1.5, 1.3594 + 1.3339j, 0 + 0.7j),
    "trapezoid": (0.951, 1.727 + 1.2j, 0.227 + 1.2j),
    "irregular": (0.7, 1.6092 + 1.5269j, 0.1604 + 1.1387j),
}
# How many of the people found the intruder (column) among copies of the reference (row).
_FOUND = (
    (  0, 326, 330, 332, 338, 333, 335, 328, 334, 335, 337),
    (330,   0, 334, 334, 336, 338, 334, 334, 339, 329, 338),
    (340, 338,   0, 337, 336, 328, 329, 275, 321, 326, 335),
    (312, 281, 325,   0, 192, 314, 324, 326, 322, 307, 315),
    (319, 317, 319, 207,   0, 313, 319, 324, 325, 301, 316),
    (320, 329, 287, 312, 319,   0, 168, 302, 287, 246, 291),
    (327, 333, 294, 324, 324, 154,   0, 296, 283, 257, 289),
    (337, 339, 211, 335, 337, 330, 326,   0, 204, 326, 332),
    (332, 322, 233, 316, 326, 299, 288, 128,   0, 275, 291),
    (324, 314, 263, 312, 307, 251, 249, 291, 263,   0, 221),
    (335, 337, 310, 330, 317, 291, 304, 313, 300, 221,   0),
)  # fmt: skip
PAIRS = tuple(permutations(CORNERS, 2))
"""(reference, intruder)"""
PAIR_NAMES = tuple(f"{intruder} among {reference}" for reference, intruder in PAIRS)
PEOPLES_ACCURACY = np.array(_FOUND)[~np.eye(len(CORNERS), dtype=bool)] / PEOPLE
"""By pair."""

_REVISION = 1
_PIXELS_A_UNIT = 36
_ANGLES, _SCALES = np.radians(np.linspace(-25, 25, 10)), np.linspace(0.85, 1.15, 10)


@dataclass(frozen=True)
class Quadrilaterals(Source):
    """The problems go through the pairs in turn, so the first so many cover them evenly."""

    extra_columns: ClassVar = {"pair": "string", "human_accuracy": "float64"}

    @property
    def edition(self) -> str:
        return f"v{DATASET_VERSION}r{_REVISION}"

    def extras(self, index: int) -> dict[str, Any]:
        pair = index % len(PAIRS)
        return {"pair": PAIR_NAMES[pair], "human_accuracy": PEOPLES_ACCURACY[pair]}

    def odd_last(self, index: int) -> list[bytes]:
        reference, intruder = PAIRS[index % len(PAIRS)]
        poses = self._permutation("poses", index, POSES)[:4].tolist()
        return list(map(_png, [reference] * 3 + [intruder], poses))

    def labels(self) -> NDArray[np.int64]:
        return np.array([self._label(index) for index in range(self.size)])

    def shuffled(self, index: int) -> tuple[list[bytes], int]:
        *panels, odd = self.odd_last(index)
        panels.insert(label := self._label(index), odd)
        return panels, label

    def _label(self, index: int) -> int:
        """Each four problems of a pair use all places, so a liking for one place has no pattern."""
        repeat, pair = divmod(index, len(PAIRS))
        return int(self._permutation("answer", repeat // 4 * len(PAIRS) + pair, 4)[repeat % 4])

    def _permutation(self, purpose: str, index: int, count: int) -> NDArray[np.intp]:
        keys = stream(purpose, self.task, self.split, self.seed, index, 8 * count)
        return np.frombuffer(keys, "<u8").argsort()


def panel(shape: str, pose: int) -> NDArray[np.uint8]:
    """The shape in black on white, turned and scaled. Its edges are antialiased."""
    angle, twin = divmod(pose, 2)
    corners = np.array([0, *CORNERS[shape]])
    scale = _PIXELS_A_UNIT * _SCALES[(3 * angle + 5 * twin + 1) % len(_SCALES)]
    corners = (corners - corners.mean()) * scale * np.exp(1j * _ANGLES[angle])
    across = np.arange(PANEL_SIZE) + 0.5 - PANEL_SIZE / 2
    pixels, covered = across - 1j * across[:, None], np.ones((PANEL_SIZE, PANEL_SIZE))
    # Every shape is convex, and lies to the left of its sides.
    for corner, side in zip(corners, np.roll(corners, -1) - corners, strict=True):
        covered *= np.clip(0.5 + ((pixels - corner) * abs(side) / side).imag, 0, 1)
    return np.rint(255 * (1 - covered)).astype(np.uint8)[..., None].repeat(3, axis=2)


@cache
def _png(shape: str, pose: int) -> bytes:
    return encode_pixels(panel(shape, pose))

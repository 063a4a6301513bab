"""Choices between unequal targets in the Illusion Game, by Makowski and others.

`illusion_game.csv` has each image's four 8-bit grey levels, and how many of 9 observers chose its
first target as the lighter. The study ran online, so we assume sRGB and an image 20° wide.
"""

from __future__ import annotations

import numpy as np

SOURCE = "Makowski et al., the Illusion Game"
PPD = 20
CEILING = 0.411
"""Bits per choice of four fitted slopes: on the targets' and on the carriers' difference, in each
illusion."""

_SIDE_PX = 400
_STRIPES = 9


def linear(grey: float) -> float:
    """The intensity of an 8-bit sRGB level."""
    value = grey / 255
    return value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4


def game_image(
    illusion: str, targets: tuple[float, float], carriers: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """`illusion` is "contrast" or "white". `carriers` are what the two targets lie on."""
    mask = np.zeros((_SIDE_PX, _SIDE_PX), np.uint8)
    rows = np.arange(_SIDE_PX)
    if illusion == "contrast":
        carrier = rows // (_SIDE_PX // 2)
        mask[50:150, 100:300], mask[250:350, 100:300] = 1, 2
    else:
        carrier = ((rows + 0.5) * _STRIPES // _SIDE_PX).astype(int) % 2
        mask[carrier == 0, 50:150], mask[carrier == 1, 250:350] = 1, 2
    ground = np.array(carriers, np.float32)[carrier, None]
    return np.where(mask, np.array([0, *targets], np.float32)[mask], ground), mask

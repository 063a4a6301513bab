"""Two trivial rows that look only at the one-pixel border round each target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sightbench.loaders.brightness.checks import checked_image
from sightbench.metrics.brightness import border_mean, difference


@dataclass(frozen=True)
class BorderAssimilation:
    """The target with the lighter border is the brighter."""

    role: ClassVar[str] = "trivial"
    direction: ClassVar[int] = 1

    def judge(
        self, image: np.ndarray, ppd: float, first_mask: np.ndarray, second_mask: np.ndarray
    ) -> int:
        """1 where the first target is the brighter, −1 where the second is, and 0 for a tie."""
        pixels = checked_image(image)
        borders = border_mean(pixels, first_mask), border_mean(pixels, second_mask)
        return self.direction * int(np.sign(difference(*borders)))


@dataclass(frozen=True)
class BorderContrast(BorderAssimilation):
    """The target with the darker border is the brighter."""

    direction: ClassVar[int] = -1

"""The high-pass model of Shapiro and Lu (2011), at the size that Murray (2020) found best."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import convolve1d

from sightbench.baselines.brightness.checks import require_positive
from sightbench.loaders.brightness.checks import checked_image, checked_ppd


@dataclass(frozen=True, kw_only=True)
class Highpass:
    """The image minus its mean in a square of side `size_deg`. Outside lies the image's mean."""

    size_deg: float = 1.5
    parallel: ClassVar[bool] = True
    needs_ppd: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_positive(self, "size_deg")

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The brightness map of an image in [0, 1]: signed, in units of intensity."""
        pixels = checked_image(image).astype(np.float64)
        side = self.size_deg * checked_ppd(ppd)
        if np.ptp(pixels) == 0:
            return np.zeros(pixels.shape, np.float32)
        # Pixels on the square's edge count by the share that it covers, so it stays centred.
        reach = min(int(side / 2) + 1, max(pixels.shape))
        distance = np.abs(np.arange(-reach, reach + 1))
        box = (np.minimum(distance + 0.5, side / 2) - np.maximum(distance - 0.5, -side / 2)) / side
        contrast = local = pixels - pixels.mean()
        for axis in (0, 1):
            local = convolve1d(local, np.maximum(box, 0), axis=axis, mode="constant")
        return (contrast - local).astype(np.float32)

"""Models of a few lines: trivial rows, a high-pass filter, and a filter tuned to one test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import convolve1d, gaussian_filter

from sightbench.loaders.brightness.checks import checked_image, checked_ppd, require_positive
from sightbench.metrics.brightness import border_mean, difference


@dataclass(frozen=True)
class Pixels:
    """The image itself, which has no illusion."""

    role: ClassVar[str] = "trivial"

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The intensities of an image in [0, 1]."""
        return checked_image(image).copy()


@dataclass(frozen=True)
class TunedFilter:
    """A blur of 1°, plus the remaining detail divided by its own local contrast."""

    tuned_on: ClassVar[str] = "illusions"
    notes: ClassVar[str] = "It was picked among 21,840 such filters for its agreement on illusions."
    parallel: ClassVar[bool] = True

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The brightness map of an image in [0, 1], in the model's own units."""
        pixels, degree_px = checked_image(image).astype(np.float64), checked_ppd(ppd)
        blurred = gaussian_filter(pixels, degree_px)
        detail = pixels - blurred
        return blurred + 0.25 * detail / np.sqrt(gaussian_filter(detail**2, 2 * degree_px) + 1e-4)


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


@dataclass(frozen=True, kw_only=True)
class Highpass:
    """The model of Shapiro and Lu (2011), at the size that Murray (2020) found best.

    It is the image minus its mean in a square of side `size_deg`. Outside lies the image's mean.
    """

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

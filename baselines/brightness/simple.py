"""Two rows that show what a score is worth: the image itself, and a filter tuned to one test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from sightbench.loaders.brightness.checks import checked_image, checked_ppd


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

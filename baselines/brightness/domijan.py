"""Domijan's (2015) filling-in model, with the constants of the author's own scripts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sightbench.baselines.brightness.banded import Convolution, span
from sightbench.core.errors import SightbenchError
from sightbench.loaders.brightness.checks import checked_image, require_positive

ACTIVE_ABOVE = 3.0
FEATURE_CEILING = 14.0


@dataclass(frozen=True, kw_only=True)
class Domijan:
    """Brightness spreads until a boundary stops it, and weak boundaries beside strong ones vanish.

    The model is defined in pixels, so it ignores `ppd`. `padding_px` is the original's S. A contour
    is a boundary where it has more than `boundary_threshold` of the strength that reaches it in
    `boundary_steps` steps. `boundary_strength` weakens what crosses one, and brightness travels at
    most `fill_steps` pixels.
    """

    padding_px: int = 20
    boundary_threshold: float = 0.6
    boundary_steps: int = 20
    boundary_strength: float = 10.0
    fill_steps: int = 300
    parallel: ClassVar[bool] = True
    needs_ppd: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_positive(self, "padding_px", "boundary_steps", "fill_steps", whole=True)
        require_positive(self, "boundary_threshold", "boundary_strength")
        if self.padding_px % 2:
            raise SightbenchError(f"padding_px (S) is {self.padding_px}. Give an even number.")

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The brightness map of an image in [0, 1], itself in [0, 1]. A uniform image gives 0.5."""
        from sightbench.baselines.brightness.loops import fill_in

        pixels = checked_image(image).astype(np.float64)
        if np.ptp(pixels) == 0:
            return np.full(pixels.shape, 0.5, np.float32)
        contrast, feature_on, feature_off = self._retina(pixels)
        boundary = self._boundaries(contrast)
        layers = []
        for feature in (feature_on, feature_off):
            start = np.where(feature > ACTIVE_ABOVE, np.minimum(feature, FEATURE_CEILING), 0)
            filled = fill_in(start, boundary, self.boundary_strength, self.fill_steps)
            layers.append(np.maximum(filled - ACTIVE_ABOVE, 0))
        brightness = layers[0] - layers[1]
        brightness += abs(brightness.min())
        brightness /= brightness.max() or 1
        first = self.padding_px // 2 - 1
        return brightness[first : first + pixels.shape[0], first : first + pixels.shape[1]].copy()

    def _retina(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Signed contrast and the ON and OFF feature signals, on the working domain."""
        stretched = 1 + 8 * (pixels - pixels.min()) / np.ptp(pixels)
        padded = np.pad(stretched, (self.padding_px - 1, self.padding_px + 1), constant_values=5)
        domain = (slice(self.padding_px // 2, -(self.padding_px // 2)),) * 2
        centre, surround = (_blurred(padded, sigma)[domain] for sigma in (0.5, 1.5))
        contrast = _shunted(centre, 1.03361 * surround)
        luminance = _shunted(1.6 * centre, 0.5 * surround)
        feature_on = 3 * np.maximum(contrast, 0) + np.maximum(luminance, 0)
        feature_off = 3 * np.maximum(-contrast, 0) + np.maximum(10 - luminance, 0)
        return contrast, feature_on, feature_off

    def _boundaries(self, contrast: np.ndarray) -> np.ndarray:
        """How many of the horizontal and vertical channels mark each pixel."""
        vertical = self._horizontal_boundaries(contrast.T).T
        return self._horizontal_boundaries(contrast).astype(np.uint8) + vertical

    def _horizontal_boundaries(self, contrast: np.ndarray) -> np.ndarray:
        contours = _complex_cells(contrast)
        marked = np.zeros(contours.shape, bool)
        box = span(contours.any(axis=1)), span(contours.any(axis=0))
        local, support = contours[box], contours[box] > 0
        # The original's local maximum stops short of the last rows and columns.
        short = contours[:-9, :-6][box]
        short[:] = _window_maximum(short, 3, 9)
        local *= support
        strongest = local.astype(np.float32)
        for _ in range(self.boundary_steps):
            previous, strongest = strongest, _window_maximum(strongest, 11, 31) * support
            if np.array_equal(previous, strongest):
                break
        marked[box] = local / (0.01 + strongest) > self.boundary_threshold
        return marked


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian with the analytic factor, whose samples do not quite sum to one."""
    kernel = np.exp(-(np.arange(-7, 8) ** 2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))
    return _centred(values.shape[1], kernel).across(_centred(len(values), kernel).times(values))


def _centred(size: int, kernel: np.ndarray) -> Convolution:
    """Weights that are lost in double precision are left out."""
    return Convolution(size, np.where(kernel > 1e-17 * kernel.max(), kernel, 0), len(kernel) // 2)


def _shunted(excitation: np.ndarray, inhibition: np.ndarray) -> np.ndarray:
    return 100 * (excitation - inhibition) / (100 + excitation + inhibition)


def _complex_cells(contrast: np.ndarray) -> np.ndarray:
    """The response to horizontal edges of either polarity."""
    offsets = np.arange(-10, 11)
    along = _centred(contrast.shape[1], np.exp(-0.5 * (offsets / 1.5) ** 2)).across(contrast.copy())
    across = np.sin(0.5 * offsets) * np.exp(-0.5 * (offsets / 0.5) ** 2)
    one, other = (_centred(len(along), lobe).times(along) for lobe in (across, -across))
    # The rising and the falling response are never both above zero.
    either = np.maximum(np.minimum(one, -other), np.minimum(other, -one))
    return np.maximum(2 * either - 0.05, 0)


def _window_maximum(values: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The maximum of non-negative values in a centred window, by doubling the span covered."""
    if not values.size:
        return values
    result = np.pad(values, ((rows // 2,) * 2, (columns // 2,) * 2))
    for size in (rows, columns):
        covered = 1
        while covered < size:
            shift = min(covered, size - covered)
            result = np.maximum(result[shift:], result[:-shift])
            covered += shift
        result = result.T
    return result

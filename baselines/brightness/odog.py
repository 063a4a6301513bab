"""ODOG (Blakeslee & McCourt, 1999), and LODOG and FLODOG (Robinson, Hammon & de Sa, 2007)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sightbench.baselines.brightness.banded import aligned, in_fours, span
from sightbench.baselines.brightness.filters import SIGMAS_DEG, Grid, responses
from sightbench.baselines.brightness.windows import window
from sightbench.core.errors import SightbenchError
from sightbench.loaders.brightness.checks import checked_image, checked_ppd, require_positive

EPSILON = 1e-6
BRENCH_EXTENT = (-16.0, 16.0, -16.0, 16.0)


@dataclass(frozen=True, kw_only=True)
class _OrientedModel(ABC):
    """A model that normalises and sums the responses of oriented filters.

    `visextent` is (top, bottom, left, right) in degrees from the centre. Left out, it is the
    image's own size at its pixels per degree. "brench" is ±16° whatever the image, as in BRENCH.
    """

    visextent: tuple[float, ...] | None = None
    parallel: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.visextent is not None:
            object.__setattr__(self, "visextent", _checked_extent(self.visextent))

    @property
    def needs_ppd(self) -> bool:
        return self.visextent is None

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The brightness map of an image in [0, 1]: signed, in the model's own units."""
        pixels = checked_image(image)
        height, width = pixels.shape
        extent = self.visextent
        if extent is None:
            half_height, half_width = (size / checked_ppd(ppd) / 2 for size in pixels.shape)
            extent = (-half_height, half_height, -half_width, half_width)
        return self._brightness(pixels, Grid((height, width), extent))

    @abstractmethod
    def _brightness(self, image: np.ndarray, grid: Grid) -> np.ndarray: ...


@dataclass(frozen=True, kw_only=True)
class Odog(_OrientedModel):
    """Each orientation is divided by its root mean square over the whole image."""

    def _brightness(self, image: np.ndarray, grid: Grid) -> np.ndarray:
        brightness = np.zeros(grid.shape, np.float32)
        for (response,) in responses(image, grid, by_scale=False):
            energy = float(np.square(response).mean())
            if energy > 0:
                brightness += response / energy**0.5
        return brightness


@dataclass(frozen=True, kw_only=True)
class Lodog(_OrientedModel):
    """Each orientation is divided by its root mean square in a Gaussian window."""

    window_deg: float = 2.0
    as_published: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "window_deg")

    def _brightness(self, image: np.ndarray, grid: Grid) -> np.ndarray:
        local = window(grid, self.window_deg, self.as_published, compiled=False)
        brightness = np.zeros(grid.shape, np.float32)
        for (response,) in responses(image, grid, by_scale=False):
            divisor = np.sqrt(local.mean(np.square(response)) + EPSILON)
            brightness += response / (divisor + EPSILON * self.as_published)
        return brightness


@dataclass(frozen=True, kw_only=True)
class LodogPaper(Lodog):
    """LODOG with its authors' settings."""

    window_deg: float = 4.0
    as_published: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class Flodog(_OrientedModel):
    """Each filter is divided by the local energy of its neighbours in scale.

    The window is `window_factor` times the filter's own sigma. `mixing_width` is the standard
    deviation, in octaves, of the weights that mix neighbouring scales.
    """

    window_factor: float = 1.0
    mixing_width: float = 0.5
    as_published: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "window_factor", "mixing_width")

    def _brightness(self, image: np.ndarray, grid: Grid) -> np.ndarray:
        from sightbench.baselines.brightness.loops import add_divided, squared_mix

        mixing = self._mixing()
        windows = [
            window(grid, self.window_factor * sigma, self.as_published, compiled=True)
            for sigma in SIGMAS_DEG
        ]
        brightness = np.zeros(grid.shape, np.float32)
        pool = aligned(grid.shape)
        epsilons = np.float32(EPSILON), np.float32(EPSILON * self.as_published)
        for scales in responses(image, grid, by_scale=True):
            flat = scales.reshape(len(scales), -1)
            for response, weights, local in zip(flat, mixing, windows, strict=True):
                used = span(weights > 1e-7)
                squared_mix(
                    flat.ravel(), used.start, used.stop - 1, in_fours(weights[used]), pool.ravel()
                )
                add_divided(brightness.ravel(), response, local.mean(pool).ravel(), *epsilons)
        return brightness

    def _mixing(self) -> np.ndarray:
        steps = np.arange(len(SIGMAS_DEG))
        weights = np.exp(-((steps[:, None] - steps) ** 2) / (2 * self.mixing_width**2))
        if self.as_published:
            weights /= weights.sum(axis=1, keepdims=True)
        else:
            weights /= self.mixing_width * np.sqrt(2 * np.pi)
        return weights.round(12).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class FlodogPaper(Flodog):
    """FLODOG with its authors' settings."""

    window_factor: float = 4.0
    as_published: ClassVar[bool] = True


def _checked_extent(extent: Any) -> tuple[float, ...]:
    if isinstance(extent, str) and extent.lower() == "brench":
        return BRENCH_EXTENT
    parts = extent.strip("()[]").replace(",", " ").split() if isinstance(extent, str) else extent
    try:
        top, bottom, left, right = bounds = tuple(float(part) for part in parts)
    except (TypeError, ValueError):
        pass
    else:
        if np.isfinite(bounds).all() and top < bottom and left < right:
            return bounds
    raise SightbenchError(
        f"visextent is {extent!r}. Give four numbers in degrees, (top, bottom, left, right), with "
        "top < bottom and left < right, such as (-16, 16, -16, 16)."
    )

"""ODOG (Blakeslee & McCourt, 1999), and LODOG and FLODOG (Robinson, Hammon & de Sa, 2007)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sightbench.baselines.brightness.checks import require_positive
from sightbench.baselines.brightness.filters import SIGMAS_DEG, Grid, Responses
from sightbench.baselines.brightness.windows import window
from sightbench.core.errors import SightbenchError
from sightbench.loaders.brightness.checks import checked_image, checked_ppd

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
        return self.predict_sharing(image, ppd, {})

    def predict_sharing(
        self, image: ArrayLike, ppd: float | None, shared: dict[Any, Any]
    ) -> np.ndarray:
        """As `predict`. Models given one `shared` for one image filter it only once."""
        pixels = checked_image(image)
        height, width = pixels.shape
        extent = self.visextent
        if extent is None:
            half_height, half_width = (size / checked_ppd(ppd) / 2 for size in pixels.shape)
            extent = (-half_height, half_height, -half_width, half_width)
        grid = Grid((height, width), extent)
        if grid not in shared:
            shared[grid] = Responses(pixels, grid)
        return self._normalise(shared[grid])

    @abstractmethod
    def _normalise(self, responses: Responses) -> np.ndarray: ...


@dataclass(frozen=True, kw_only=True)
class Odog(_OrientedModel):
    """Each orientation is divided by its root mean square over the whole image."""

    def _normalise(self, responses: Responses) -> np.ndarray:
        brightness = np.zeros(responses.grid.shape, np.float32)
        for response in responses.summed:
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

    def _normalise(self, responses: Responses) -> np.ndarray:
        local = window(responses.grid, self.window_deg, self.as_published)
        brightness = np.zeros(responses.grid.shape, np.float32)
        for response in responses.summed:
            brightness += _divided(response, local.mean(np.square(response)), self.as_published)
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

    def _normalise(self, responses: Responses) -> np.ndarray:
        grid, mixing = responses.grid, self._mixing()
        windows = [
            window(grid, self.window_factor * sigma, self.as_published) for sigma in SIGMAS_DEG
        ]
        brightness = np.zeros(grid.shape, np.float32)
        mixed = np.empty_like(responses.by_scale[0])
        for scales in responses.by_scale:
            np.matmul(mixing, scales.reshape(len(scales), -1), out=mixed.reshape(len(scales), -1))
            for response, pool, local in zip(scales, mixed, windows, strict=True):
                energy = local.mean(np.square(pool, out=pool))
                brightness += _divided(response, energy, self.as_published)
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


def _divided(response: np.ndarray, energy: np.ndarray, as_published: bool) -> np.ndarray:
    """The response over the root of its local energy, written over `energy`."""
    energy += EPSILON
    np.sqrt(energy, out=energy)
    if as_published:
        energy += EPSILON
    return np.divide(response, energy, out=energy)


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

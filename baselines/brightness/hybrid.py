"""Our own model: edges are weakened by nearby edges of their orientation, and then integrated."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import gaussian_filter

from sightbench.loaders.brightness.checks import checked_image, checked_ppd, require_positive

NODE_SPACING_DEG = 0.5
"""Pooled energy varies slowly, so it is computed this far apart and interpolated."""

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Hybrid:
    """A blurred image, which gives assimilation, plus integrated edges, which give contrast.

    The image is taken to its cube root, and mirrored at its sides. Its gradient is divided, in
    each orientation, by the energy that a band of frequencies has nearby in that orientation.

    Args:
        band_cpd: The band's centre, in cycles per degree.
        band_octaves: Its full width at half height.
        pool_deg: The standard deviation of the window in which its energy is pooled.
        floor: The band's amplitude at which division sets in.
        exponent: The power of the amplitude by which the gradient is divided.
        reach_deg: The distance over which an edge's influence fades.
        edge_weight: The weight of an undivided edge, where the blurred image has 1.
        blur_deg: The standard deviation of the blur.

    Example:
        >>> Hybrid(pool_deg=2).predict(np.eye(64), ppd=16).shape
        (64, 64)
    """

    band_cpd: float = 3.0
    band_octaves: float = 0.7
    pool_deg: float = 4.0
    floor: float = 0.001
    exponent: float = 1.0
    reach_deg: float = 8.0
    edge_weight: float = 128.0
    blur_deg: float = 2.0
    parallel: ClassVar[bool] = True
    tuned_on: ClassVar[str] = "battery"
    notes: ClassVar[str] = (
        "Its eight numbers were fitted on the battery, so its scores there are optimistic. "
        "The manual gives the cross-validated ones."
    )

    def __post_init__(self) -> None:
        require_positive(self, *(field.name for field in fields(self)))

    def predict(self, image: ArrayLike, ppd: float | None = None) -> np.ndarray:
        """The brightness map of an image in [0, 1], in the model's own units."""
        lightness = np.cbrt(checked_image(image).astype(np.float32))
        field = Field.of(lightness.shape, checked_ppd(ppd))
        spectrum = fft.dctn(lightness, norm="ortho")
        energy = field.band_energy(spectrum, self.band_cpd, self.band_octaves)
        strongest, weakest, cos, sin = principal_axes(field.pooled(energy, self.pool_deg))
        low, high = (gain(each, self.floor, self.exponent) for each in (strongest, weakest))
        both, apart = (low + high) / 2, (low - high) / 2
        yy, xx, xy = map(field.to_pixels, (both + apart * cos, both - apart * cos, apart * sin))
        down, across = gradient(lightness)
        sources = fft.dctn(_sources(yy * down + xy * across, xy * down + xx * across), norm="ortho")
        edges = self.edge_weight * field.spread(self.reach_deg) * sources
        return fft.idctn(spectrum * field.blur(self.blur_deg) + edges, norm="ortho")


class Field:
    """The frequencies of an image's cosine transform, and the coarse nodes that lie over it."""

    def __init__(self, shape: tuple[int, ...], ppd: float) -> None:
        self.ppd = ppd
        down, across = (np.arange(size, dtype=np.float32) * ppd / size / 2 for size in shape)
        self.cpd = np.hypot(down[:, None], across)
        counts = [int(np.clip(round(size / ppd / NODE_SPACING_DEG), 1, size)) for size in shape]
        self._node_deg = [size / ppd / count for size, count in zip(shape, counts, strict=True)]
        self._down, self._across = map(_interpolation, shape, counts)

    @staticmethod
    @lru_cache(maxsize=8)
    def of(shape: tuple[int, ...], ppd: float) -> Field:
        return Field(shape, ppd)

    def blur(self, sigma_deg: float) -> np.ndarray:
        return np.exp(-np.minimum(2 * (np.pi * sigma_deg * self.cpd) ** 2, 40))

    def spread(self, reach_deg: float) -> np.ndarray:
        """Undoes the Laplacian, except over distances beyond the reach."""
        return self.ppd**2 / ((2 * np.pi * self.cpd) ** 2 + reach_deg**-2)

    def band_energy(self, spectrum: np.ndarray, cpd: float, octaves: float) -> np.ndarray:
        """At the nodes, the means of the products yy, xx and xy of the band's two odd responses."""
        frequency = np.maximum(self.cpd, 1e-6)
        band = np.exp2(-np.minimum((2 * np.log2(frequency / cpd) / octaves) ** 2, 40))
        band[0, 0] = 0
        down, across = gradient(
            fft.idctn(spectrum * band * (self.ppd / 2 / np.pi) / frequency, norm="ortho")
        )
        sums = [self.to_nodes(a * b) for a, b in ((down, down), (across, across), (down, across))]
        return np.array(sums) / np.outer(self._down.sum(0), self._across.sum(0)).clip(1e-6)

    def pooled(self, energy: np.ndarray, sigma_deg: float) -> np.ndarray:
        return gaussian_filter(energy, [sigma_deg / step for step in self._node_deg], axes=(-2, -1))

    def to_nodes(self, values: np.ndarray) -> np.ndarray:
        return self._down.T @ values @ self._across

    def to_pixels(self, values: np.ndarray) -> np.ndarray:
        return self._down @ (values @ self._across.T)


def _interpolation(size: int, nodes: int) -> np.ndarray:
    """Linear weights from evenly spaced nodes to the corners between pixels."""
    corners = np.clip(np.arange(1, size) * nodes / size - 0.5, 0, nodes - 1)
    return np.maximum(1 - np.abs(corners[:, None] - np.arange(nodes)), 0).astype(np.float32)


def gradient(values: np.ndarray) -> Pair:
    """Down and across, at the corners between pixels."""
    falling, rising = values[1:, 1:] - values[:-1, :-1], values[1:, :-1] - values[:-1, 1:]
    return (falling + rising) / 2, (falling - rising) / 2


def _sources(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The transpose of `gradient`: minus the divergence."""
    falling, rising = np.pad((down + across) / 2, 1), np.pad((down - across) / 2, 1)
    return falling[:-1, :-1] - falling[1:, 1:] + rising[:-1, 1:] - rising[1:, :-1]


def principal_axes(energy: np.ndarray) -> tuple[np.ndarray, ...]:
    """The most and the least energy, and the cosine and sine of twice the angle of the most."""
    yy, xx, xy = energy
    mean, half_gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
    divisor = np.where(half_gap > 0, half_gap, 1)
    return mean + half_gap, np.maximum(mean - half_gap, 0), (yy - xx) / 2 / divisor, xy / divisor


def gain(energy: np.ndarray, floor: float, exponent: float) -> np.ndarray:
    return (1 + energy / floor**2) ** (-exponent / 2)

"""Gaussian local means, as matrix products with weights that are never negative.

A transform's rounding error is a share of the largest energy in the image, which swamps the small
energies that the models divide by. Sums of non-negative terms are accurate everywhere.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sightbench.baselines.brightness.filters import Grid, unit_gaussian

REACH_SIGMAS = 6.5
BLOCK_PX = 32
# From this width on, going through coarse nodes is quicker than multiplying by the band.
COARSE_FROM_PX = 12.0


@dataclass(frozen=True)
class _Axis:
    """The window along one axis: `offset` is the kernel sample that lies on the output pixel."""

    positions: np.ndarray
    sigma: float
    offset: int

    @property
    def sigma_px(self) -> float:
        return float(self.sigma / (self.positions[1] - self.positions[0]))

    @property
    def is_smooth(self) -> bool:
        """Whether the window is wide, and fades before the grid cuts it off."""
        margin = min(-self.positions[0], self.positions[-1])
        return bool(self.sigma_px >= COARSE_FROM_PX and margin >= REACH_SIGMAS * self.sigma)

    def bands(self) -> list[tuple[slice, slice, np.ndarray]]:
        """The non-zero blocks of the convolution matrix, as (outputs, inputs, weights)."""
        size = len(self.positions)
        kernel = unit_gaussian(self.positions**2 / (2 * self.sigma**2))
        kernel[kernel < kernel.max() * np.exp(-(REACH_SIGMAS**2) / 2)] = 0
        padded = np.pad(kernel, size).astype(np.float32)
        block_px = BLOCK_PX * (1 if self.sigma_px < COARSE_FROM_PX else 4)
        bands = []
        for start in range(0, size, block_px):
            outputs = np.arange(start, min(start + block_px, size))
            weights = padded[size + self.offset + outputs[:, None] - np.arange(size)]
            used = np.flatnonzero(weights.any(axis=0))
            inputs = slice(used[0], used[-1] + 1) if used.size else slice(0, 0)
            bands.append((slice(start, start + block_px), inputs, weights[:, inputs].copy()))
        return bands

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Matrices (to nodes, from nodes) whose product is the convolution matrix.

        A Gaussian is two narrower ones convolved. With nodes half a sigma apart, the sum over
        nodes equals that integral to 5e-9 of its value.
        """
        pixels, sigma = np.arange(len(self.positions)), self.sigma_px
        shift = self.positions[self.offset] / self.sigma * sigma
        margin = 3 * sigma + abs(shift)
        nodes = np.arange(-margin, len(pixels) + margin, sigma / 2)

        def half(distance: np.ndarray) -> np.ndarray:
            near = np.abs(distance) < REACH_SIGMAS * sigma * 0.75
            return np.where(near, np.exp(-((distance / sigma) ** 2)), 0)

        to_nodes = half(nodes[:, None] - pixels) / (sigma * np.sqrt(np.pi))
        from_nodes = half(pixels[:, None] + shift - nodes) / (2 * np.sqrt(np.pi))
        return to_nodes.astype(np.float32), from_nodes.astype(np.float32)


class Window:
    """A Gaussian mean that takes the image to be zero outside, as the original does."""

    def __init__(self, grid: Grid, sigma_deg: float, aligned: bool) -> None:
        axes = [
            _Axis(grid.positions(axis), sigma_deg, size // 2 if aligned else (size - 1) // 2)
            for axis, size in enumerate(grid.shape)
        ]
        smooth = all(axis.is_smooth for axis in axes)
        self._factors = [axis.factors() for axis in axes] if smooth else []
        self._bands = [] if smooth else [axis.bands() for axis in axes]

    def mean(self, energy: np.ndarray) -> np.ndarray:
        if self._factors:
            (to_rows, from_rows), (to_columns, from_columns) = self._factors
            return from_rows @ ((to_rows @ energy @ to_columns.T) @ from_columns.T)
        down, both = np.empty_like(energy), np.empty_like(energy)
        for outputs, inputs, weights in self._bands[0]:
            np.matmul(weights, energy[inputs], out=down[outputs])
        for outputs, inputs, weights in self._bands[1]:
            np.matmul(down[:, inputs], weights.T, out=both[:, outputs])
        return both


@lru_cache(maxsize=24)
def window(grid: Grid, sigma_deg: float, aligned: bool) -> Window:
    """`aligned` centres an even-sized window as the filters are centred, not a pixel away."""
    return Window(grid, sigma_deg, aligned)

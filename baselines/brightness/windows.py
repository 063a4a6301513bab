"""Gaussian local means, as matrix products with weights that are never negative.

A transform's rounding error is a share of the largest energy in the image, which swamps the small
energies that the models divide by. Sums of non-negative terms are accurate everywhere.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sightbench.baselines.brightness.banded import (
    NODES_PER_SIGMA,
    REACH_SIGMAS,
    Banded,
    Convolution,
    half_gaussian,
)
from sightbench.baselines.brightness.filters import Grid, unit_gaussian

_NODES_FROM_PX = 3.0
_CUT_BLOCK_PX = 64
_WIDE_FROM_PX = 16.0


class _Axis:
    """The window along one axis: `centre` is the kernel sample that lies on the output pixel."""

    def __init__(self, positions: np.ndarray, sigma_deg: float, centre: int) -> None:
        self.size, self.centre = len(positions), centre
        self.sigma = sigma_deg / (positions[1] - positions[0])
        self.shift = positions[centre] / sigma_deg * self.sigma
        self.is_whole = min(-positions[0], positions[-1]) >= REACH_SIGMAS * sigma_deg
        self.has_peak = positions[0] < 0 < positions[-1]
        self.kernel = unit_gaussian(positions**2 / (2 * sigma_deg**2))
        self.kernel[self.kernel < self.kernel.max() * np.exp(-(REACH_SIGMAS**2) / 2)] = 0

    def factors(self) -> tuple[Banded, Banded]:
        """To coarse nodes, and back from them. Their product is the whole window."""
        pixels, spacing = np.arange(self.size), self.sigma / NODES_PER_SIGMA
        margin = 3 * self.sigma + abs(self.shift)
        nodes = np.arange(-margin, self.size + margin, spacing)
        return (
            half_gaussian(nodes, pixels, self.sigma),
            half_gaussian(pixels + self.shift, nodes, self.sigma),
        )

    def direct(self) -> Convolution | _CutOff:
        if self.sigma >= _WIDE_FROM_PX and self.has_peak:
            return _CutOff(self)
        return Convolution(self.size, self.kernel, self.centre)


class _Step(NamedTuple):
    """All of the `outputs` see the `new` inputs, and only some see those at the `edge`."""

    outputs: slice
    new: slice
    edge: slice
    to_nodes: np.ndarray
    from_nodes: np.ndarray
    cut: np.ndarray


class _CutOff:
    """A wide window that ends where the original's kernel does, half an image from its centre.

    It always reaches one end of the image. So from each end to the middle, every block of outputs
    sees the inputs of the block before it, which are kept summed at coarse nodes, and a few more.
    """

    def __init__(self, axis: _Axis) -> None:
        size, pixels = axis.size, np.arange(axis.size)
        to_nodes, from_nodes = (factor.dense for factor in axis.factors())
        peak = axis.kernel.argmax()
        distance = (peak - axis.centre + axis.shift) / axis.sigma
        from_nodes *= axis.kernel[peak] * axis.sigma * np.sqrt(2 * np.pi) * np.exp(distance**2 / 2)
        padded, middle = np.pad(axis.kernel, size).astype(np.float32), size - axis.centre
        self._sweeps: list[list[_Step]] = []
        for outputs, inputs in ((pixels[:middle], pixels), (pixels[middle:][::-1], pixels[::-1])):
            steps, summed = [], 0
            for start in range(0, len(outputs), _CUT_BLOCK_PX):
                rows = _slice(outputs[start : start + _CUT_BLOCK_PX])
                samples = pixels[rows, None] + axis.centre - inputs
                seen = (samples >= 0) & (samples < size)
                by_all, by_some = seen.all(axis=0).sum(), seen.any(axis=0).sum()
                new, edge = _slice(inputs[summed:by_all]), _slice(inputs[by_all:by_some])
                cut = padded[size + axis.centre + pixels[rows, None] - pixels[edge]]
                steps.append(_Step(rows, new, edge, to_nodes[:, new].copy(), from_nodes[rows], cut))
                summed = by_all
            self._sweeps.append(steps)

    def times(self, values: np.ndarray) -> np.ndarray:
        out = np.empty_like(values)
        for steps in self._sweeps:
            nodes = np.zeros((), values.dtype)
            for step in steps:
                nodes = nodes + step.to_nodes @ values[step.new]
                block = out[step.outputs]
                np.matmul(step.from_nodes, nodes, out=block)
                block += np.matmul(step.cut, values[step.edge], out=np.empty_like(block))
        return out

    def across(self, values: np.ndarray) -> np.ndarray:
        return self.times(values.T).T


def _slice(run: np.ndarray) -> slice:
    return slice(run.min(), run.max() + 1) if run.size else slice(0, 0)


class Window:
    """A Gaussian mean that takes the image to be zero outside, as the original does."""

    def __init__(self, grid: Grid, sigma_deg: float, aligned: bool, compiled: bool) -> None:
        down, across = (
            _Axis(grid.positions(axis), sigma_deg, size // 2 if aligned else (size - 1) // 2)
            for axis, size in enumerate(grid.shape)
        )
        is_smooth = all(axis.is_whole and axis.sigma >= _NODES_FROM_PX for axis in (down, across))
        self._factors = (*down.factors(), *across.factors()) if is_smooth else None
        self._is_dense = not compiled and min(down.sigma, across.sigma) >= _WIDE_FROM_PX
        self._direct = None if is_smooth else (down.direct(), across.direct())

    def mean(self, energy: np.ndarray) -> np.ndarray:
        """The local mean. `energy` is used up."""
        if self._factors and self._is_dense:
            into_rows, onto_rows, into_columns, onto_columns = (f.dense for f in self._factors)
            return onto_rows @ (into_rows @ energy @ into_columns.T @ onto_columns.T)
        if self._factors:
            to_rows, from_rows, to_columns, from_columns = self._factors
            nodes = to_columns.times(to_rows.times(energy).T)
            return from_rows.times(from_columns.times(nodes).T, energy)
        assert self._direct
        down, across = self._direct
        return down.times(across.across(energy))


@lru_cache(maxsize=24)
def window(grid: Grid, sigma_deg: float, aligned: bool, compiled: bool) -> Window:
    """`aligned` centres an even-sized window as the filters are centred, not a pixel away.

    Without `compiled`, a wide window does without the loops that take seconds to compile.
    """
    return Window(grid, sigma_deg, aligned, compiled)

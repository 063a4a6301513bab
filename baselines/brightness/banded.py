"""Filters along one axis of an image, as banded matrices."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

REACH_SIGMAS = 5.7
"""A Gaussian is cut off here, at 1e-7 of its peak."""
NODES_PER_SIGMA = 1.85
"""A Gaussian is two narrower ones convolved. Summed over nodes this close, that holds to 1e-7."""


class Banded:
    """The matrix with the entries `weight(output − input)`, for evenly spaced positions of both.

    Entries are zero unless that difference lies between the two ends of `reach`.
    """

    def __init__(
        self,
        outputs: np.ndarray,
        inputs: np.ndarray,
        weight: Callable[[np.ndarray], np.ndarray],
        reach: tuple[float, float],
    ) -> None:
        self.shape = len(outputs), len(inputs)
        starts = np.searchsorted(inputs, outputs - reach[1])
        self._starts = starts[::2].repeat(2)[: len(starts)]
        ends = np.searchsorted(inputs, outputs - reach[0], "right")
        used = self._starts[:, None] + np.arange((ends - self._starts).max())
        rows, tap = np.nonzero((starts[:, None] <= used) & (used < ends[:, None]))
        self._weights = in_fours(np.zeros(used.shape))
        self._weights[rows, tap] = weight(outputs[rows] - inputs[used[rows, tap]])

    @cached_property
    def dense(self) -> np.ndarray:
        matrix = np.zeros(self.shape, np.float32)
        rows, taps = np.nonzero(self._weights)
        matrix[rows, self._starts[rows] + taps] = self._weights[rows, taps]
        return matrix

    def times(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        from sightbench.baselines.brightness.loops import mix_rows, transpose

        if values.flags.f_contiguous:
            values, columns = aligned(values.shape, values.dtype), values.T
            transpose(columns, values)
        out = aligned((self.shape[0], values.shape[1]), values.dtype) if out is None else out
        mix_rows(values.ravel(), self._starts[::2].copy(), self._weights.astype(values.dtype), out)
        return out


class Convolution(Banded):
    """With zeros outside. `centre` is the kernel's sample that lies on the output pixel."""

    def __init__(self, size: int, kernel: np.ndarray, centre: int) -> None:
        used, pixels = span(kernel != 0), np.arange(size)
        reach = min(used.start - centre, 0), max(used.stop - 1 - centre, 0)
        self._lead = reach[1]
        self._flipped = in_fours(kernel[centre + np.arange(reach[1], reach[0] - 1, -1)])
        super().__init__(pixels, pixels, lambda offsets: kernel[centre + offsets], reach)

    def across(self, values: np.ndarray) -> np.ndarray:
        """Filter the rows, in place."""
        from sightbench.baselines.brightness.loops import filter_rows

        line = np.zeros(values.shape[1] + len(self._flipped), values.dtype)
        filter_rows(values, self._flipped.astype(values.dtype), line, self._lead)
        return values


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """An empty array that begins on a cache line, which makes the compiled loops a fifth faster."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def in_fours(weights: np.ndarray) -> np.ndarray:
    """The compiled loops take weights four at a time, so zeros are added to the last axis."""
    return np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, -weights.shape[-1] % 4)])


def half_gaussian(outputs: np.ndarray, inputs: np.ndarray, sigma: float) -> Banded:
    """The blur that gives a Gaussian of `sigma` when it is applied twice."""
    gain, reach = (inputs[1] - inputs[0]) / sigma / np.pi**0.5, REACH_SIGMAS * sigma / 2**0.5
    return Banded(outputs, inputs, lambda x: gain * np.exp(-((x / sigma) ** 2)), (-reach, reach))


def span(inside: ArrayLike) -> slice:
    where = np.flatnonzero(inside)
    return slice(where[0], where[-1] + 1) if where.size else slice(0, 0)

"""The 42 oriented difference-of-Gaussians filters, and an image's responses to them.

Kernels are as large as the image, so they are applied as spectra. The spectra depend only on the
grid and are kept between calls.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

ORIENTATIONS_DEG = (0, 30, 60, 90, 120, 150)
SIGMAS_DEG = tuple(3 / 2**0.5 * 2.0 ** (scale - 6) for scale in range(7))
# The original rounds these weights, and the rounding shows in the fifth digit of its outputs.
SCALE_WEIGHTS = tuple(round(2 ** (-0.1 * (scale - 3)), 5) for scale in range(7))
MID_GREY = 0.5
# Room for two grids of 1024 × 1024, as a comparison of two extents needs.
SPECTRA_BUDGET_BYTES = 480 * 2**20


@dataclass(frozen=True)
class Grid:
    """Where an image's pixels lie: `extent` is (top, bottom, left, right) in degrees."""

    shape: tuple[int, int]
    extent: tuple[float, ...]

    def positions(self, axis: int) -> np.ndarray:
        return np.linspace(self.extent[2 * axis], self.extent[2 * axis + 1], self.shape[axis])

    @property
    def centred(self) -> bool:
        return self.extent[0] == -self.extent[1] and self.extent[2] == -self.extent[3]

    @property
    def padded(self) -> tuple[int, ...]:
        """The smallest quick transform whose wrap-around misses the part that is kept."""
        return tuple(fft.next_fast_len(size + size // 2, real=True) for size in self.shape)


def unit_gaussian(exponent: np.ndarray) -> np.ndarray:
    """exp(−exponent) with a sum of one, even where it is far narrower than a pixel."""
    weights = np.exp(np.maximum(exponent.min() - exponent, -80.0))
    return weights / weights.sum()


def _kernels(grid: Grid, orientation_deg: float) -> Iterator[np.ndarray]:
    """One orientation's weighted kernels, from the finest scale to the coarsest."""
    y, x = grid.positions(0)[:, None], grid.positions(1)[None, :]
    cos, sin = np.cos(np.deg2rad(orientation_deg)), np.sin(np.deg2rad(orientation_deg))
    elongated = (x * cos - y * sin) ** 2 + ((x * sin + y * cos) / 2) ** 2
    nearest = elongated.min()
    for sigma, weight in zip(SIGMAS_DEG, SCALE_WEIGHTS, strict=True):
        spread = 2 * sigma**2
        # Beyond this box the kernel is below 1e-13 of its peak.
        reach = 4 * (nearest + 30 * spread)
        rows, columns = (_span(axis.ravel() ** 2 <= reach) for axis in (y, x))
        centre = unit_gaussian(y[rows] ** 2 / spread) * unit_gaussian(x[:, columns] ** 2 / spread)
        kernel = np.zeros(grid.shape)
        kernel[rows, columns] = weight * (centre - unit_gaussian(elongated[rows, columns] / spread))
        yield kernel


def _span(inside: np.ndarray) -> slice:
    where = np.flatnonzero(inside)
    return slice(where[0], where[-1] + 1)


def _transform(values: np.ndarray, grid: Grid) -> np.ndarray:
    rows, columns = grid.padded
    return fft.fft(fft.rfft(values, columns, axis=1), rows, axis=0, overwrite_x=True)


def _delay(grid: Grid) -> np.ndarray:
    """The phase that a kernel's spectrum owes to its centre lying mid-grid."""
    rows, columns = grid.padded
    down = np.exp(-1j * np.pi * (grid.shape[0] - 1) * np.arange(rows) / rows)
    across = np.exp(-1j * np.pi * (grid.shape[1] - 1) * np.arange(columns // 2 + 1) / columns)
    return np.outer(down, across)


@dataclass(frozen=True)
class _Spectra:
    """Kernel spectra by orientation and scale. Without `delay` they are real on a centred grid."""

    delay: np.ndarray
    kernels: np.ndarray

    @classmethod
    def build(cls, grid: Grid, by_scale: bool) -> _Spectra:
        delay = _delay(grid)
        advance = delay.conj()
        shape = (len(ORIENTATIONS_DEG), len(SIGMAS_DEG) if by_scale else 1, *delay.shape)
        spectra = np.empty(shape, np.float32 if grid.centred else np.complex64)
        for index, orientation in enumerate(ORIENTATIONS_DEG):
            kernels = _kernels(grid, orientation)
            for scale, kernel in enumerate(kernels if by_scale else [sum(kernels, np.zeros(()))]):
                spectrum = _transform(kernel, grid) * advance
                # Rounding would leave subnormal numbers, which slow every later product.
                spectrum = (spectrum.real if grid.centred else spectrum).round(20)
                spectra[index, scale] = spectrum
        return cls(delay.astype(np.complex64), spectra)


_kept: OrderedDict[tuple[Grid, bool], _Spectra] = OrderedDict()
_kept_lock = threading.Lock()


def _spectra(grid: Grid, by_scale: bool) -> _Spectra:
    key = (grid, by_scale)
    with _kept_lock:
        if key not in _kept:
            _kept[key] = _Spectra.build(grid, by_scale)
        _kept.move_to_end(key)
        while len(_kept) > 1 and _kept_bytes() > SPECTRA_BUDGET_BYTES:
            _kept.popitem(last=False)
        return _kept[key]


def _kept_bytes() -> int:
    return sum(spectra.kernels.nbytes + spectra.delay.nbytes for spectra in _kept.values())


class Responses:
    """One image's filter responses, each computed when a model first asks for it."""

    def __init__(self, image: np.ndarray, grid: Grid) -> None:
        self.grid = grid
        # Filters sum to zero, so padding the contrast with zeros is padding with mid grey.
        self._spectrum = _transform((image - MID_GREY).astype(np.float32), grid)

    @cached_property
    def summed(self) -> np.ndarray:
        """Responses summed over scales: (orientation, row, column)."""
        return self._filter(_spectra(self.grid, by_scale=False))[:, 0]

    @cached_property
    def by_scale(self) -> np.ndarray:
        """Weighted responses: (orientation, scale, row, column)."""
        return self._filter(_spectra(self.grid, by_scale=True))

    def _filter(self, spectra: _Spectra) -> np.ndarray:
        height, width = self.grid.shape
        rows, columns = (slice(size // 2, size // 2 + size) for size in self.grid.shape)
        delayed = self._spectrum * spectra.delay
        product = np.empty_like(delayed)
        responses = np.empty((*spectra.kernels.shape[:2], height, width), np.float32)
        for index in np.ndindex(responses.shape[:2]):
            np.multiply(delayed, spectra.kernels[index], out=product)
            kept = fft.ifft(product, axis=0, overwrite_x=True)[rows]
            responses[index] = fft.irfft(kept, self.grid.padded[1], axis=1)[:, columns]
        return responses

"""The 42 oriented difference-of-Gaussians filters, and an image's responses to them.

Kernels are as large as the image, so they are applied as spectra. The spectra depend only on the
grid and are kept between calls.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from sightbench.baselines.brightness.banded import (
    NODES_PER_SIGMA,
    REACH_SIGMAS,
    aligned,
    half_gaussian,
    span,
)

ORIENTATIONS_DEG = (0, 30, 60, 90, 120, 150)
SIGMAS_DEG = tuple(3 / 2**0.5 * 2.0 ** (scale - 6) for scale in range(7))
# The original rounds these weights, and the rounding shows in the fifth digit of its outputs.
SCALE_WEIGHTS = tuple(round(2 ** (-0.1 * (scale - 3)), 5) for scale in range(7))
MID_GREY = 0.5
SPECTRA_BUDGET_BYTES = 256 * 2**20

_NODES_FROM_PX = 3.0
_STRIP_ROWS = 128
_NEGLIGIBLE = 5e-8
"""A gain below this share of a filter's largest is lost in single precision."""
_FINE_SIGMA_DEG = SIGMAS_DEG[2]
"""Filters up to this scale share a transform with hardly any padding."""

Shape = tuple[int, ...]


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
    def steps(self) -> list[float]:
        """Degrees per pixel, down and across."""
        return [float(np.diff(self.positions(axis)[:2])[0]) for axis in (0, 1)]

    def holds(self, sigma_deg: float) -> bool:
        """Whether the filters of this scale fade before the grid cuts them off."""
        return self.centred and min(self.extent[1::2]) >= 2 * REACH_SIGMAS * sigma_deg

    def padded(self, sigma_deg: float) -> Shape:
        """The size of a quick transform whose wrap-around misses the part that is kept."""
        margins = [size // 2 for size in self.shape]
        if sigma_deg <= _FINE_SIGMA_DEG and self.holds(_FINE_SIGMA_DEG):
            margins = [int(2 * REACH_SIGMAS * _FINE_SIGMA_DEG / step) + 2 for step in self.steps]
        sizes = zip(self.shape, margins, strict=True)
        return tuple(fft.next_fast_len(size + margin, real=True) for size, margin in sizes)


def unit_gaussian(exponent: np.ndarray) -> np.ndarray:
    """exp(−exponent) with a sum of one, even where it is far narrower than a pixel."""
    weights = np.exp(np.maximum(exponent.min() - exponent, -80.0))
    return weights / weights.sum()


def _squares(y: np.ndarray, x: np.ndarray, orientation_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """Of the coordinates across a filter's surround, and along it."""
    cos, sin = np.cos(np.deg2rad(orientation_deg)), np.sin(np.deg2rad(orientation_deg))
    return (x * cos - y[:, None] * sin) ** 2, (x * sin + y[:, None] * cos) ** 2


def _kernel(grid: Grid, orientation_deg: float, scales: Sequence[int]) -> np.ndarray:
    """The weighted sum of one orientation's kernels at these scales."""
    y, x = grid.positions(0), grid.positions(1)
    nearest = (y**2).min() + (x**2).min()
    kernel = np.zeros(grid.shape)
    for scale in scales:
        spread = 2 * SIGMAS_DEG[scale] ** 2
        # Beyond this box the kernel is below 1e-13 of its peak.
        rows, columns = (span(axis**2 <= 4 * (nearest + 30 * spread)) for axis in (y, x))
        across, along = _squares(y[rows], x[columns], orientation_deg)
        centre = np.outer(*(unit_gaussian(axis**2 / spread) for axis in (y[rows], x[columns])))
        surround = unit_gaussian((across + along / 4) / spread)
        kernel[rows, columns] += SCALE_WEIGHTS[scale] * (centre - surround)
    return kernel


def _transform(values: np.ndarray, padded: Shape) -> np.ndarray:
    return fft.fft(fft.rfft(values, padded[1], axis=1), padded[0], axis=0, overwrite_x=True)


def _phases(padded: Shape, shifts_px: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """What a spectrum's rows and columns are multiplied by, to move the image up and left."""
    down, across = (
        np.exp(2j * np.pi * shift * np.arange(size) / size)
        for shift, size in zip(shifts_px, padded, strict=True)
    )
    return down[:, None], across[: padded[1] // 2 + 1]


class _AtPixels:
    """The six orientations' kernels, summed over some scales, as whole spectra."""

    def __init__(self, grid: Grid, scales: Sequence[int]) -> None:
        self.shape, self.padded = grid.shape, grid.padded(SIGMAS_DEG[max(scales)])
        down, across = _phases(self.padded, [(size - 1) / 2 for size in grid.shape])
        self.spectra = []
        for orientation in ORIENTATIONS_DEG:
            spectrum = _transform(_kernel(grid, orientation, scales), self.padded)
            spectrum *= down
            spectrum *= across
            gains = np.abs(spectrum).max(axis=0)
            columns = max(span(gains > _NEGLIGIBLE * gains.max()).stop, 1)
            # Rounding would leave subnormal numbers, which slow every later product.
            kept = (spectrum.real if grid.centred else spectrum)[:, :columns].round(20)
            self.spectra.append(kept.astype(np.float32 if grid.centred else np.complex64))

    def apply(self, spectrum: np.ndarray, orientation: int, out: np.ndarray) -> None:
        kernel = self.spectra[orientation]
        product = spectrum[:, : kernel.shape[1]] * kernel
        rows = fft.ifft(product, axis=0, overwrite_x=True)[: self.shape[0]]
        for strip in (slice(top, top + _STRIP_ROWS) for top in range(0, len(out), _STRIP_ROWS)):
            out[strip] = fft.irfft(rows[strip], self.padded[1], axis=1)[:, : self.shape[1]]


class _AtNodes:
    """A smooth scale: filtered at coarse nodes, and finished by the blur that interpolates them."""

    def __init__(self, grid: Grid, scale: int) -> None:
        sigma_deg = SIGMAS_DEG[scale]
        self.padded = grid.padded(sigma_deg)
        sigmas = [sigma_deg / step for step in grid.steps]
        self._nodes = [
            fft.next_fast_len(int(size * NODES_PER_SIGMA / sigma) + 1, real=True)
            for size, sigma in zip(self.padded, sigmas, strict=True)
        ]
        self._rows = np.rint(fft.fftfreq(self._nodes[0]) * self._nodes[0]).astype(int)
        self._columns = self._nodes[1] // 2 + 1
        down, across = self._rows / self.padded[0], np.arange(self._columns) / self.padded[1]
        # The nodes begin this far before the image, so that none that it needs wraps round.
        margins = [(whole - size) // 2 for whole, size in zip(self.padded, grid.shape, strict=True)]
        # The image's spectrum is moved by half a pixel for `_AtPixels`, whose rows count upward.
        unsigned = np.where(self._rows < 0, -1, 1) if grid.shape[0] % 2 == 0 else 1
        phases = np.outer(
            np.exp(-2j * np.pi * margins[0] * down) * unsigned,
            np.exp(-2j * np.pi * margins[1] * across),
        )
        gain = SCALE_WEIGHTS[scale] * np.prod(self._nodes) / np.prod(self.padded)
        spread = 2 * (np.pi * sigma_deg) ** 2
        self.spectra = []
        for orientation in ORIENTATIONS_DEG:
            u, v = _squares(down / grid.steps[0], across / grid.steps[1], orientation)
            rest = np.exp(-spread * (u + v) / 2) * -np.expm1(-3 * spread * v)
            self.spectra.append((gain * rest * phases).round(20).astype(np.complex64))
        self._from_nodes = [
            half_gaussian(np.arange(size) + margin, np.arange(n) * whole / n, sigma)
            for size, margin, n, whole, sigma in zip(
                grid.shape, margins, self._nodes, self.padded, sigmas, strict=True
            )
        ]

    def apply(self, spectrum: np.ndarray, orientation: int, out: np.ndarray) -> None:
        product = spectrum[self._rows, : self._columns] * self.spectra[orientation]
        nodes = fft.irfft2(product, self._nodes, overwrite_x=True)
        down, across = self._from_nodes
        down.times(across.times(nodes.T).T, out)


_Bank = list[_AtPixels | _AtNodes]
_kept: OrderedDict[tuple[Grid, bool], _Bank] = OrderedDict()
_kept_lock = threading.Lock()


def _build_bank(grid: Grid, by_scale: bool) -> _Bank:
    if not by_scale:
        return [_AtPixels(grid, range(len(SIGMAS_DEG)))]
    return [
        _AtNodes(grid, scale)
        if grid.holds(sigma) and sigma >= _NODES_FROM_PX * max(grid.steps)
        else _AtPixels(grid, [scale])
        for scale, sigma in enumerate(SIGMAS_DEG)
    ]


def _bank(grid: Grid, by_scale: bool) -> _Bank:
    key = (grid, by_scale)
    with _kept_lock:
        if key not in _kept:
            _kept[key] = _build_bank(grid, by_scale)
        _kept.move_to_end(key)
        while len(_kept) > 1 and _kept_bytes() > SPECTRA_BUDGET_BYTES:
            _kept.popitem(last=False)
        return _kept[key]


def _kept_bytes() -> int:
    return sum(each.nbytes for bank in _kept.values() for own in bank for each in own.spectra)


def responses(image: np.ndarray, grid: Grid, by_scale: bool) -> Iterator[np.ndarray]:
    """Each orientation's weighted responses, as (scale, row, column), in one reused array.

    Without `by_scale` there is one scale, the sum of all seven.
    """
    bank = _bank(grid, by_scale)
    # Filters sum to zero, so padding the contrast with zeros is padding with mid grey.
    contrast = (image - MID_GREY).astype(np.float32)
    spectra = {}
    for padded in {filters.padded for filters in bank}:
        spectra[padded] = _transform(contrast, padded)
        # On an even size, the original's responses are centred half a pixel down and right.
        for phase in _phases(padded, [0.5 - size % 2 / 2 for size in grid.shape]):
            spectra[padded] *= phase.astype(np.complex64)
    scales = aligned((len(bank), *grid.shape))
    for orientation in range(len(ORIENTATIONS_DEG)):
        for filters, out in zip(bank, scales, strict=True):
            filters.apply(spectra[filters.padded], orientation, out)
        yield scales

"""Zero-mean normalised cross-correlation of a target with a scene."""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy import fft


def correlation_map(scene: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The correlation of `target` with the patch centred on each pixel of one 8-bit plane.

    The scene is black beyond its edges, and a patch or target of one grey scores 0.
    """
    (height, width), (rows, columns) = scene.shape, target.shape
    pattern = target - target.mean()
    energy = float(np.square(pattern).sum())
    if energy == 0:
        return np.zeros(scene.shape)
    tall = fft.next_fast_len(max(height + rows // 2, rows), real=True)
    wide = fft.next_fast_len(max(width + columns // 2, columns), real=True)
    padded = np.zeros((height + rows, width + columns), np.uint8)
    padded[rows // 2 : rows // 2 + height, columns // 2 : columns // 2 + width] = scene
    spectrum = fft.rfft2(padded[:tall, :wide].astype(np.float64), (tall, wide))
    kernel = fft.fft(fft.rfft(pattern / np.sqrt(energy), wide), tall, axis=0)
    spectrum *= np.conjugate(kernel, out=kernel)
    products = fft.irfft2(spectrum, (tall, wide), overwrite_x=True)
    return _normalised(products, padded, rows, columns)


@njit(cache=True, nogil=True, error_model="numpy")
def _normalised(products: np.ndarray, padded: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Divides by each patch's spread, from running sums of whole numbers, which are exact."""
    height, width = padded.shape[0] - rows, padded.shape[1] - columns
    result = np.empty((height, width))
    sums, squares = np.zeros(padded.shape[1]), np.zeros(padded.shape[1])
    spread = np.empty(width)
    for y in range(-rows + 1, height):
        for x in range(padded.shape[1]):
            entering = float(padded[y + rows - 1, x])
            leaving = float(padded[y - 1, x]) if y > 0 else 0.0
            sums[x] += entering - leaving
            squares[x] += entering * entering - leaving * leaving
        if y < 0:
            continue
        total, square = sums[:columns].sum(), squares[:columns].sum()
        for x in range(width):
            spread[x] = square * (rows * columns) - total * total
            total += sums[x + columns] - sums[x]
            square += squares[x + columns] - squares[x]
        for x in range(width):
            scaled = products[y, x] * np.sqrt(rows * columns / spread[x])
            result[y, x] = scaled if spread[x] > 0 else 0.0
    return result

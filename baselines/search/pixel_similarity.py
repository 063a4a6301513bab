"""Normalised cross-correlation and structural similarity (SSIM) of a target with a scene."""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy import fft
from scipy.ndimage import uniform_filter

_SIDE = 7
_AREA = _SIDE * _SIDE
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_LANES = 128  # patches side by side: few enough for their running sums to stay in the first cache
_OUTSIDE = 1e25  # as a variance, it makes a window that leaves the scene count for nothing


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


def ssim_map(scene: np.ndarray, target: np.ndarray) -> np.ndarray:
    """SSIM in 7 × 7 windows of one 8-bit plane, over the part of the target that is on the scene.

    An overlap of fewer than 7 pixels either way scores 0.
    """
    (height, width), (rows, columns) = scene.shape, target.shape
    if min(height, width, rows, columns) < _SIDE:
        return np.zeros(scene.shape)
    down = (rows // 2, rows - rows // 2)
    across = (columns // 2, columns - columns // 2 + -width % _LANES)
    mean, variance = _window_moments(scene)
    totals = _summed_ssim(
        np.pad(scene, (down, across)).astype(np.float32),
        np.pad(mean, (down, across)),
        np.pad(variance, (down, across), constant_values=_OUTSIDE),
        target.astype(np.float32),
        *_window_moments(target),
    )
    windows = np.outer(_windows_inside(height, rows), _windows_inside(width, columns))
    return np.where(windows > 0, totals[:, :width] / np.maximum(windows, 1), 0.0)


def _window_moments(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the sample variance of every whole window, by its top left corner."""
    values, inner = plane.astype(np.float64), slice(_SIDE // 2, -(_SIDE // 2))
    mean = uniform_filter(values, _SIDE)[inner, inner]
    squares = uniform_filter(values * values, _SIDE)[inner, inner]
    variance = (squares - mean * mean) * _AREA / (_AREA - 1)
    return mean.astype(np.float32), variance.astype(np.float32)


def _windows_inside(length: int, side: int) -> np.ndarray:
    start = np.arange(length) - side // 2
    return np.maximum(np.minimum(start + side, length) - np.maximum(start, 0) - _SIDE + 1, 0)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _summed_ssim(
    scene: np.ndarray,
    scene_mean: np.ndarray,
    scene_variance: np.ndarray,
    target: np.ndarray,
    target_mean: np.ndarray,
    target_variance: np.ndarray,
) -> np.ndarray:
    """A window's sum of products stays below 2²⁴, so single precision keeps it exact."""
    rows, columns = target.shape
    height, width = scene.shape[0] - rows, scene.shape[1] - columns
    totals = np.zeros((height, width))
    strips = np.empty((columns + 1, _LANES), np.float32)
    window, line = np.empty(_LANES, np.float32), np.empty(_LANES, np.float32)
    c1, c2 = np.float32(_C1), np.float32(_C2)
    twice_sample = np.float32(2 / (_AREA - 1))
    for x in range(0, width, _LANES):
        for y in range(height):
            strips[:] = 0
            for row in range(rows):
                top = row - _SIDE + 1
                window[:] = 0
                line[:] = 0
                for column in range(columns):
                    strip, at = strips[column + 1], x + column
                    new, new_pixels = target[row, column], scene[y + row, at:]
                    old = target[top - 1, column] if top > 0 else np.float32(0)
                    old_pixels = scene[y + max(top - 1, 0), at:]
                    for lane in range(_LANES):
                        strip[lane] += new * new_pixels[lane] - old * old_pixels[lane]
                if top < 0:
                    continue
                for column in range(_SIDE):
                    for lane in range(_LANES):
                        window[lane] += strips[column, lane]
                for left in range(columns - _SIDE + 1):
                    mean = target_mean[top, left]
                    twice_mean, square = np.float32(2) * mean, mean * mean + c1
                    cross = mean * np.float32(_AREA) * twice_sample
                    variance = target_variance[top, left] + c2
                    means = scene_mean[y + top, x + left :]
                    variances = scene_variance[y + top, x + left :]
                    for lane in range(_LANES):
                        products = window[lane] + (strips[left + _SIDE, lane] - strips[left, lane])
                        window[lane] = products
                        other = means[lane]
                        line[lane] += (
                            (twice_mean * other + c1)
                            * (twice_sample * products - cross * other + c2)
                            / ((other * other + square) * (variances[lane] + variance))
                        )
                for lane in range(_LANES):
                    totals[y, x + lane] += line[lane]
    return totals

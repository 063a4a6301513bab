"""Filling-in, compiled: each step visits only the runs of pixels beside the last step's changes."""

from __future__ import annotations

import numpy as np
from numba import njit

RUN_PX = 64


def fill_in(start: np.ndarray, boundary: np.ndarray, strength: float, steps: int) -> np.ndarray:
    """Spread each value to its four neighbours, weakened across boundaries, for `steps` steps.

    Pixels that start at zero take no part.
    """
    height, width = start.shape
    runs = -(-width // RUN_PX)
    margins = ((1, 1), (1, 1 + runs * RUN_PX - width))
    old = np.pad(start.astype(np.float32), margins)
    new = old.copy()
    gates = np.pad((boundary * np.sqrt(strength)).astype(np.float32), margins).ravel()
    changed = np.pad(np.ones((height, runs), bool), 1)
    for _ in range(steps):
        front = changed[1:-1, 1:-1] | changed[:-2, 1:-1] | changed[2:, 1:-1]
        front |= changed[1:-1, :-2] | changed[1:-1, 2:]
        _step(old.ravel(), new.ravel(), gates, front, changed)
        old, new = new, old
        if not changed.any():
            break
    return old[1 : height + 1, 1 : width + 1]


@njit(cache=True, nogil=True, fastmath={"nnan", "ninf", "nsz"}, error_model="numpy")
def _step(
    old: np.ndarray, new: np.ndarray, gates: np.ndarray, front: np.ndarray, changed: np.ndarray
) -> None:
    # A run that changed is in the next front, so outside the front the two buffers agree.
    # Unsigned indices spare the check for negative ones, which lets the inner loop vectorise.
    stride = np.uint64(front.shape[1] * RUN_PX + 2)
    step, one = np.uint64(1), np.float32(1)
    for row in range(front.shape[0]):
        for run in range(front.shape[1]):
            grown = 0
            if front[row, run]:
                first = np.uint64(row + 1) * stride + np.uint64(run * RUN_PX + 1)
                for pixel in range(RUN_PX):
                    at = first + np.uint64(pixel)
                    own, gate = old[at], gates[at]
                    left = old[at - step] / (one + gate * gates[at - step])
                    right = old[at + step] / (one + gate * gates[at + step])
                    above = old[at - stride] / (one + gate * gates[at - stride])
                    below = old[at + stride] / (one + gate * gates[at + stride])
                    best = max(max(left, right), max(above, below))
                    grows = (own > 0) & (best > own)
                    new[at] = best if grows else own
                    grown += grows
            changed[row + 1, run + 1] = grown > 0

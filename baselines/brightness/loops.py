"""The compiled loops of the filters. Unsigned indices spare a check, so that they vectorise."""

from __future__ import annotations

import numpy as np
from numba import njit, uint64

compiled = njit(
    cache=True, nogil=True, fastmath={"nnan", "ninf", "nsz", "contract"}, error_model="numpy"
)

_RUN = 1024


@compiled
def _weighted_sum(
    values: np.ndarray, first: int, stride: int, last: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """Sum runs of `values`, `stride` apart, four at once. Those past `last` must have no weight."""
    for x in range(len(out)):
        out[x] = 0
    for tap in range(0, len(weights), 4):
        w0, w1, w2, w3 = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
        at = first + tap * stride
        a, b = uint64(min(at, last)), uint64(min(at + stride, last))
        c, d = uint64(min(at + 2 * stride, last)), uint64(min(at + 3 * stride, last))
        for x in range(uint64(len(out))):
            out[x] += (
                w0 * values[a + x] + w1 * values[b + x] + w2 * values[c + x] + w3 * values[d + x]
            )


@compiled
def mix_rows(values: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Rows of `out` are weighted sums of the rows of `values`. Each two in turn share a start."""
    width, last = out.shape[1], len(values) - out.shape[1]
    for pair in range(len(out) // 2):
        one, two, u, v = out[2 * pair], out[2 * pair + 1], weights[2 * pair], weights[2 * pair + 1]
        for x in range(width):
            one[x] = two[x] = 0
        for tap in range(0, len(u), 4):
            u0, u1, u2, u3 = u[tap], u[tap + 1], u[tap + 2], u[tap + 3]
            v0, v1, v2, v3 = v[tap], v[tap + 1], v[tap + 2], v[tap + 3]
            at = (starts[pair] + tap) * width
            a, b = uint64(min(at, last)), uint64(min(at + width, last))
            c, d = uint64(min(at + 2 * width, last)), uint64(min(at + 3 * width, last))
            for x in range(uint64(width)):
                p, q, r, s = values[a + x], values[b + x], values[c + x], values[d + x]
                one[x] = one[x] + u0 * p + u1 * q + u2 * r + u3 * s
                two[x] = two[x] + v0 * p + v1 * q + v2 * r + v3 * s
    if len(out) % 2:
        _weighted_sum(values, starts[-1] * width, width, last, weights[-1], out[-1])


@compiled
def transpose(values: np.ndarray, out: np.ndarray) -> None:
    """Eight rows at a time, which stay in the cache whatever their length."""
    for start in range(0, len(values), 8):
        for x in range(uint64(values.shape[1])):
            for y in range(uint64(start), uint64(min(start + 8, len(values)))):
                out[x, y] = values[y, x]


@compiled
def filter_rows(values: np.ndarray, weights: np.ndarray, line: np.ndarray, lead: int) -> None:
    """Filter each row in place. `line` is zeros, as long as a row and the filter together."""
    width, first = uint64(values.shape[1]), uint64(lead)
    for row in range(len(values)):
        for x in range(width):
            line[first + x] = values[row, x]
        _weighted_sum(line, 0, 1, len(weights), weights, values[row])


@compiled
def squared_mix(
    values: np.ndarray, first: int, last: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """The square of a weighted sum of the maps `first` to `last`, which lie end to end."""
    size = len(out)
    for start in range(0, size, _RUN):
        run = out[start : start + _RUN]
        _weighted_sum(values, first * size + start, size, last * size + start, weights, run)
        for x in range(len(run)):
            run[x] *= run[x]


@compiled
def add_divided(
    total: np.ndarray, response: np.ndarray, energy: np.ndarray, inner: float, outer: float
) -> None:
    for x in range(len(total)):
        total[x] += response[x] / (np.sqrt(energy[x] + inner) + outer)

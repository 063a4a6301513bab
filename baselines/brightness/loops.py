"""Compiled filters and filling-in. Unsigned indices spare a check, so that loops vectorise."""

from __future__ import annotations

import numpy as np
from numba import njit, uint64

compiled = njit(
    cache=True, nogil=True, fastmath={"nnan", "ninf", "nsz", "contract"}, error_model="numpy"
)

_RUN = 1024
RUN_PX = 32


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


def fill_in(start: np.ndarray, boundary: np.ndarray, strength: float, steps: int) -> np.ndarray:
    """Spread each value to its four neighbours, weakened across boundaries, for `steps` steps.

    Pixels that start at zero take no part. A step visits only runs beside the last one's changes.
    """
    height, width = start.shape
    runs = -(-width // RUN_PX)
    # A margin of one run on each side, and one row, so that every run has four neighbours.
    margins = ((1, 1), (RUN_PX, (runs + 1) * RUN_PX - width))
    values = np.pad(start.astype(np.float32, copy=False), margins)
    gates = np.pad(boundary * np.float32(strength**0.5), margins)
    is_gated = np.pad(boundary, margins).reshape(-1, RUN_PX).any(axis=1)
    front = np.flatnonzero(np.pad(np.ones((height, runs), bool), 1))
    work = (
        np.empty(values.size, np.float32),
        np.empty_like(front),
        np.zeros(is_gated.size, np.int64),
    )
    _spread(values.ravel(), gates.ravel(), is_gated, runs + 2, steps, front, *work)
    return values[1 : height + 1, RUN_PX : RUN_PX + width]


@compiled
def _spread(
    values: np.ndarray,
    gates: np.ndarray,
    is_gated: np.ndarray,
    runs_per_row: int,
    steps: int,
    front: np.ndarray,
    grown: np.ndarray,
    changed: np.ndarray,
    queued_at: np.ndarray,
) -> None:
    """Each step computes the runs in `front` into `grown`, and only then writes them back."""
    stride, step, one = uint64(runs_per_row * RUN_PX), uint64(1), np.float32(1)
    # Given a constant length, the compiler would unroll the loops and not vectorise them.
    length, waiting = uint64(RUN_PX + min(steps, 0)), len(front)
    for time in range(1, steps + 1):
        count = 0
        for run in front[:waiting]:
            first, out, growth = uint64(run * RUN_PX), uint64(count * RUN_PX), np.int32(0)
            if is_gated[run]:
                for pixel in range(length):
                    at = first + pixel
                    own, gate = values[at], gates[at]
                    left = values[at - step] / (one + gate * gates[at - step])
                    right = values[at + step] / (one + gate * gates[at + step])
                    above = values[at - stride] / (one + gate * gates[at - stride])
                    below = values[at + stride] / (one + gate * gates[at + stride])
                    best = max(max(left, right), max(above, below))
                    grows = (own > 0) & (best > own)
                    grown[out + pixel] = best if grows else own
                    growth |= np.int32(grows)
            else:
                for pixel in range(length):
                    at = first + pixel
                    own, beside = values[at], max(values[at - step], values[at + step])
                    best = max(beside, max(values[at - stride], values[at + stride]))
                    grows = (own > 0) & (best > own)
                    grown[out + pixel] = best if grows else own
                    growth |= np.int32(grows)
            changed[count] = run
            count += int(growth)
        waiting = 0
        for index in range(count):
            run = changed[index]
            first, out = uint64(run * RUN_PX), uint64(index * RUN_PX)
            to_left = grown[out] > values[first] and values[first - step] > 0
            to_right = grown[out + length - step] > values[first + length - step]
            to_right = to_right and values[first + length] > 0
            for pixel in range(length):
                values[first + pixel] = grown[out + pixel]
            for near in (
                run - runs_per_row,
                run - to_left,
                run,
                run + to_right,
                run + runs_per_row,
            ):
                if queued_at[near] < time and runs_per_row <= near < len(queued_at) - runs_per_row:
                    queued_at[near] = time
                    front[waiting] = near
                    waiting += 1

"""Filling-in, compiled: each step visits only the runs of pixels beside the last step's changes."""

from __future__ import annotations

import numpy as np
from numba import uint64

from sightbench.baselines.brightness.loops import compiled

RUN_PX = 32


def fill_in(start: np.ndarray, boundary: np.ndarray, strength: float, steps: int) -> np.ndarray:
    """Spread each value to its four neighbours, weakened across boundaries, for `steps` steps.

    Pixels that start at zero take no part.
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

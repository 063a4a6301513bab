"""Four low-level cues that can give the odd panel away without any reasoning."""

from __future__ import annotations

import numpy as np
from numba import njit

from sightbench.core.errors import SightbenchError

CUES = ("ink", "centroid", "colour", "components")
_MEASURES = (slice(0, 1), slice(1, 3), slice(3, 6), slice(6, 7))


@njit(cache=True)
def _measure(panels: np.ndarray) -> np.ndarray:
    """For each panel: inked pixels, their mean x, y, red, green and blue, and their pieces."""
    count, height, width, _ = panels.shape
    measures = np.zeros((count, 7))
    stride = width + 2
    unseen = np.zeros((height + 2) * stride, np.bool_)
    inked = np.empty(height * width, np.int64)
    stack = np.empty(height * width, np.int64)
    for k in range(count):
        ink = 0
        for y in range(height):
            line = panels[k, y].reshape(-1)
            lightest = np.uint8(255)
            for i in range(len(line)):
                lightest &= line[i]
            for x in range(width if lightest != 255 else 0):
                if panels[k, y, x, 0] & panels[k, y, x, 1] & panels[k, y, x, 2] != 255:
                    inked[ink] = (y + 1) * stride + x + 1
                    unseen[inked[ink]] = True
                    ink += 1
                    measures[k, 1] += x
                    measures[k, 2] += y
                    for channel in range(3):
                        measures[k, 3 + channel] += panels[k, y, x, channel]
        measures[k, 0] = ink
        for column in range(1, 6):
            measures[k, column] /= max(ink, 1)
        for i in range(ink):
            if not unseen[inked[i]]:
                continue
            measures[k, 6] += 1
            unseen[inked[i]] = False
            stack[0], waiting = inked[i], 1
            while waiting:
                waiting -= 1
                here = stack[waiting]
                for dy in range(-1, 2):
                    for there in range(here + dy * stride - 1, here + dy * stride + 2):
                        if unseen[there]:
                            unseen[there] = False
                            stack[waiting] = there
                            waiting += 1
    return measures


def cue_scores(panels: np.ndarray) -> np.ndarray:
    """Each panel's distance from the mean of the other three, by each of `CUES`.

    `panels` is uint8 RGB of shape (n, 4, height, width, 3); the result has shape (n, cue, panel).
    Ink is the share of pixels that are not white, the centroid is in panel sides, colour is the
    mean RGB of the ink from 0 to 1, and components are 8-connected. Ties are exact.
    """
    panels = np.asarray(panels)
    if panels.dtype != np.uint8 or panels.ndim != 5 or panels.shape[1::3] != (4, 3):
        raise SightbenchError(
            f"The panels are {panels.dtype} of shape {panels.shape}. "
            "Pass uint8 of shape (problems, 4, height, width, 3)."
        )
    count, _, height, width, _ = panels.shape
    measures = _measure(np.ascontiguousarray(panels).reshape(4 * count, height, width, 3))
    measures = measures.reshape(count, 4, 7)
    differences = np.sort(measures[:, :, None] - measures[:, None], axis=2).sum(axis=2) / 3
    differences /= (height * width, width, height, 255, 255, 255, 1)
    scores = [np.linalg.norm(differences[..., columns], axis=-1) for columns in _MEASURES]
    return np.stack(scores, axis=1).round(12)

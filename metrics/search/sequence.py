"""The Sequence Score (Borji et al., 2013), as papers on COCO-Search18 use it.

People's fixations on a scene are clustered, each scanpath becomes a string of clusters, and two
strings score the length of their longest common subsequence over the longer length.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from sightbench.core.stats import Floats
from sightbench.metrics.search.scanpaths import Fixations

FIXATIONS = 7
"""The starting fixation and six saccades."""
BANDWIDTH = 1 / 16
"""As a share of the scene's width."""
_MOST_SHIFTS = 300


def mean_shift(points: Fixations, bandwidth: float) -> Fixations:
    """Cluster centres, by mean shift with a flat kernel from every point.

    Of two centres within one bandwidth, the one with more points round it is kept.
    """
    # On so fine a grid every sum is exact. Otherwise its rounding, which differs from one
    # processor to the next, would decide ties between centres.
    step = 2.0 ** (np.floor(np.log2(bandwidth)) - 30)
    points = np.round(points / step) * step
    modes: list[tuple[float, ...]] = []
    moving = np.unique(points, axis=0)
    for _ in range(_MOST_SHIFTS):
        near = cdist(moving, points) <= bandwidth
        shifted = near @ points / near.sum(axis=1, keepdims=True)
        settled = abs(shifted - moving).max(axis=1) < 1e-9 * bandwidth
        modes += zip(near[settled].sum(axis=1), *shifted[settled].T, strict=True)
        # Complex numbers, because np.unique is slow on rows.
        moving = np.unique(shifted[~settled] @ [1, 1j]).view(np.float64).reshape(-1, 2)
        if not len(moving):
            break
    centres = np.array(sorted(set(modes), reverse=True))[:, 1:]
    apart = cdist(centres, centres) > bandwidth
    kept: list[int] = []
    for index in range(len(centres)):
        kept += [index] * bool(apart[index, kept].all())
    return centres[kept]


def string_similarity(first: NDArray[np.intp], second: NDArray[np.intp]) -> Floats:
    """The score of every pair of strings. A row is a string of labels, padded with -1."""
    same = (first[:, None, :, None] == second[None, :, None, :]) & (first >= 0)[:, None, :, None]
    longest = np.zeros((first.shape[1] + 1, second.shape[1] + 1, *same.shape[:2]), np.int16)
    for i, j in np.ndindex(same.shape[2:]):
        skipping = np.maximum(longest[i, j + 1], longest[i + 1, j])
        longest[i + 1, j + 1] = np.maximum(skipping, longest[i, j] + same[..., i, j])
    lengths = np.maximum.outer((first >= 0).sum(axis=1), (second >= 0).sum(axis=1))
    return np.asarray(longest[-1, -1] / lengths)


def sequence_scores(
    model: Sequence[Fixations], people: Sequence[Fixations], width: float
) -> tuple[float, float]:
    """On one scene, the model's mean score against people, and people's against each other.

    Fixations are in the units of `width`. A value is NaN where there is no pair to compare.
    """
    theirs = [path[:FIXATIONS] for path in people if len(path)]
    if not theirs:
        return np.nan, np.nan
    centres = mean_shift(np.concatenate(theirs), BANDWIDTH * width)
    paths = [*theirs, *(path[:FIXATIONS] for path in model)]
    strings = np.full((len(paths), FIXATIONS), -1)
    for string, path in zip(strings, paths, strict=True):
        string[: len(path)] = cdist(path, centres).argmin(axis=1)
    scores = string_similarity(strings, strings[: len(theirs)])
    among = scores[np.triu_indices(len(theirs), 1)]
    return float(scores[len(theirs) :].mean()), float(among.mean()) if among.size else np.nan

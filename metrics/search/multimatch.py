"""MultiMatch without simplification, compiled, and its averages over a dataset."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from sightbench.core.stats import Floats, Score, correlation_score, mean_score
from sightbench.metrics.search.scanpaths import Fixations, Scanpath, Size

DIMENSIONS = ("MMvec", "MMdir", "MMlen", "MMpos")
FEWEST_FIXATIONS = 3


def multimatch_pairs(scanpaths: Sequence[Fixations], pairs: ArrayLike, frame: Size) -> Floats:
    """Vector, direction, length and position similarity for pairs of indices.

    A pair with fewer than three fixations on either side gives four NaNs.
    """
    wanted = np.ascontiguousarray(pairs, dtype=np.int64).reshape(-1, 2)
    if not len(wanted):
        return np.empty((0, 4))
    points = np.concatenate(scanpaths, dtype=np.float64)
    lengths = np.array([len(path) for path in scanpaths], dtype=np.int64)
    # A row a fixation, with the saccade that leaves it. A scanpath's last one is never read.
    rows = np.zeros((len(points), 6))
    rows[:, :2] = points
    rows[:-1, 2:4] = np.diff(points, axis=0)
    rows[:, 4] = np.hypot(rows[:, 2], rows[:, 3])
    rows[:, 5] = np.arctan2(rows[:, 3], rows[:, 2])
    longest = int(lengths.max())
    medians = np.full((len(wanted), 4), np.nan)
    scratch = np.empty((longest, longest)), np.empty((4, 2 * longest))
    _aligned_medians(rows, np.cumsum(lengths) - lengths, lengths, wanted, *scratch, medians)
    diagonal = math.hypot(*frame)
    return 1 - medians / (2 * diagonal, math.pi, diagonal, diagonal)


@njit(cache=True)
def _aligned_medians(
    rows: Floats,
    starts: NDArray[np.int64],
    lengths: NDArray[np.int64],
    pairs: NDArray[np.int64],
    cost: Floats,
    along: Floats,
    medians: Floats,
) -> None:
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        if min(lengths[first], lengths[second]) < FEWEST_FIXATIONS:
            continue
        u, v = starts[first], starts[second]
        n, m = lengths[first] - 1, lengths[second] - 1
        for i in range(n):
            for j in range(m):
                if i and j:
                    before = min(cost[i - 1, j - 1], cost[i - 1, j], cost[i, j - 1])
                else:
                    before = cost[max(i - 1, 0), max(j - 1, 0)]
                cost[i, j] = before + _apart(rows, u + i, v + j, 2) if i or j else 0.0
        i, j, steps = n - 1, m - 1, 0
        while i >= 0:
            a, b = u + i, v + j
            turn = abs(rows[a, 5] - rows[b, 5])
            differences = (
                _apart(rows, a, b, 2),
                min(turn, 2 * math.pi - turn),
                abs(rows[a, 4] - rows[b, 4]),
                _apart(rows, a, b, 0),
            )
            for k in range(4):
                # Routes are short, so inserting in order beats sorting afterwards.
                at = steps
                while at and along[k, at - 1] > differences[k]:
                    along[k, at] = along[k, at - 1]
                    at -= 1
                along[k, at] = differences[k]
            steps += 1
            if j == 0:
                i -= 1
            elif i == 0:
                j -= 1
            else:
                # Ties fall as in multimatch-gaze, where Dijkstra's search settles the later of
                # equally cheap entries first, unless it is only reached through the earlier.
                diagonal, above, left = cost[i - 1, j - 1], cost[i - 1, j], cost[i, j - 1]
                if left <= min(above, diagonal) and (
                    left < min(above, diagonal) or _apart(rows, a, b - 1, 2) > 0
                ):
                    j -= 1
                elif above < diagonal or (above == diagonal and _apart(rows, a - 1, b, 2) > 0):
                    i -= 1
                else:
                    i, j = i - 1, j - 1
        for k in range(4):
            medians[pair, k] = (along[k, (steps - 1) // 2] + along[k, steps // 2]) / 2


@njit(cache=True)
def _apart(rows: Floats, a: int, b: int, column: int) -> float:
    across, down = rows[a, column] - rows[b, column], rows[a, column + 1] - rows[b, column + 1]
    return math.sqrt(across * across + down * down)


def comparable(scanpaths: Sequence[Scanpath], frame: Size, receptive_size: Size) -> list[Fixations]:
    """The scanpaths that count: marked found, and with three fixations left in the frame."""
    moved = (path.in_frame(frame, receptive_size) for path in scanpaths if path.found)
    return [path.fixations for path in moved if len(path) >= FEWEST_FIXATIONS]


def within(scanpaths: Sequence[Fixations], frame: Size) -> Floats:
    """The four similarities of every unordered pair."""
    pairs = np.transpose(np.triu_indices(len(scanpaths), 1))
    return multimatch_pairs(scanpaths, pairs, frame)


def between(first: Sequence[Fixations], second: Sequence[Fixations], frame: Size) -> Floats:
    pairs = [(i, len(first) + j) for i in range(len(first)) for j in range(len(second))]
    return multimatch_pairs([*first, *second], pairs, frame)


@dataclass(frozen=True)
class Similarity:
    """Per image, the four mean similarities of the model to people and of people to each other."""

    images: list[str]
    to_people: Floats
    among_people: Floats
    pairs: int

    def scores(self) -> dict[str, Score]:
        scores = mean_scores(self.to_people)
        means = self.to_people.mean(axis=1), self.among_people.mean(axis=1)
        if correlation := correlation_score(*means, "images"):
            scores["Corr"] = correlation
        return scores

    def human(self) -> dict[str, Score]:
        return mean_scores(self.among_people)


def similarity(
    model: Mapping[str, Sequence[Scanpath]], people: Mapping[str, Sequence[Scanpath]]
) -> Similarity | None:
    """Compare in the model's frame, on the images that have both values. None if there is none."""
    images, to_people, among_people, pairs = [], [], [], 0
    for image in sorted(model):
        frame, receptive_size = model[image][0].frame, model[image][0].receptive_size
        own = comparable(model[image], frame, receptive_size)
        theirs = comparable(people.get(image, ()), frame, receptive_size) if own else []
        if len(theirs) > 1:
            images.append(image)
            to_people.append(between(own, theirs, frame).mean(axis=0))
            among_people.append(within(theirs, frame).mean(axis=0))
        pairs += len(own) * len(theirs)
    return (
        Similarity(images, np.array(to_people), np.array(among_people), pairs) if images else None
    )


def mean_scores(values: Floats) -> dict[str, Score]:
    columns = {"AvgMM": values.mean(axis=1), **dict(zip(DIMENSIONS, values.T, strict=True))}
    return {name: mean_score(column, "images") for name, column in columns.items()}
